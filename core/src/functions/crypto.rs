//! UUIDs and `bcrypt`.

use base64::Engine;
use base64::engine::general_purpose::{GeneralPurpose, NO_PAD};
use sha1::{Digest, Sha1};

use super::{Answer, Call, Function, bad_argument, failure, number, string};
use crate::apply::format_uuid;
use crate::value::Type;

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("bcrypt", &[string("str")], &Type::String, bcrypt)
        .variadic(number("cost"))
        .not_null()
        .reads_surroundings(),
    Function::new("uuid", &[], &Type::String, uuid).not_null().reads_surroundings(),
    Function::new("uuidv5", &[string("namespace"), string("name")], &Type::String, uuidv5).not_null(),
];

/// What a function that answers differently each time gives until a plan is applied.
pub(super) fn unpredictable<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    Ok(call.arena.unknown(&Type::String))
}

fn uuid<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let Some(moment) = call.around.moment() else { return unpredictable(call) };
    Ok(call.arena.string(&format_uuid(moment.dice.roll())))
}

fn bcrypt<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    const LONGEST: usize = 72;
    let Some(moment) = call.around.moment() else { return unpredictable(call) };
    let cost = match call.arguments.len() {
        1 => 10,
        2 => match call.int(1)? {
            ..4 => 10,
            cost @ 4..32 => cost as u32,
            _ => return Err(bad_argument(1, "It must be at most 31.")),
        },
        _ => return Err(failure("It takes at most two arguments.")),
    };
    if call.str(0).len() > LONGEST {
        return Err(bad_argument(0, "It must be at most 72 bytes long."));
    }
    let salt = moment.dice.roll();
    let password = call.str(0).bytes().chain([0]).take(LONGEST).collect::<Vec<_>>();
    let encode = |bytes: &[u8]| GeneralPurpose::new(&base64::alphabet::BCRYPT, NO_PAD).encode(bytes);
    // The format leaves out the hash's last byte.
    let hash = encode(&bcrypt::bcrypt(cost, salt, &password)[..23]);
    Ok(call.arena.string(&format!("$2a${cost:02}${}{hash}", encode(&salt))))
}

fn uuidv5<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let namespace = match call.str(0) {
        "dns" => 0x6ba7b810_9dad_11d1_80b4_00c04fd430c8,
        "url" => 0x6ba7b811_9dad_11d1_80b4_00c04fd430c8,
        "oid" => 0x6ba7b812_9dad_11d1_80b4_00c04fd430c8,
        "x500" => 0x6ba7b814_9dad_11d1_80b4_00c04fd430c8,
        other => parse_uuid(other).ok_or_else(|| bad_argument(0, "It must be dns, url, oid, x500 or a UUID."))?,
    };
    let mut digest = Sha1::new().chain_update(namespace.to_be_bytes()).chain_update(call.str(1)).finalize();
    // The version and the variant: RFC 9562, section 5.5.
    digest[6] = digest[6] & 0x0f | 0x50;
    digest[8] = digest[8] & 0x3f | 0x80;
    Ok(call.arena.string(&format_uuid(std::array::from_fn(|index| digest[index]))))
}

/// Terraform takes the usual form, alone, as a URN or between any two characters; and 32 bare digits.
fn parse_uuid(text: &str) -> Option<u128> {
    let text = match text.len() {
        38 => text.get(1..37)?,
        45 => text.split_at_checked(9).filter(|(scheme, _)| scheme.eq_ignore_ascii_case("urn:uuid:"))?.1,
        _ => text,
    };
    let grouped = text.split('-').map(str::len).eq([8, 4, 4, 4, 12]);
    let digits = if grouped { text.replace('-', "") } else { text.to_owned() };
    u128::from_str_radix(&digits, 16).ok().filter(|_| digits.len() == 32 && !digits.starts_with('+'))
}
