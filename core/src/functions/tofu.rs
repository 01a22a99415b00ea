//! The functions that OpenTofu adds, or defines in another way.

use std::io::Read;

use flate2::bufread::MultiGzDecoder;

use super::{Answer, Call, Function, any, bad_argument, cidr, string, template};
use crate::limits::Limit;
use crate::value::Type;

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("base64gunzip", &[string("str")], &Type::String, base64gunzip).not_null(),
    Function::new("cidrcontains", &[string("prefix"), string("address")], &Type::Bool, cidr::cidrcontains),
    Function::new("templatestring", &[string("template"), any("vars")], &Type::Any, templatestring)
        .reads_surroundings(),
    Function::new("urldecode", &[string("str")], &Type::String, urldecode).not_null(),
];

fn base64gunzip<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let mut bytes = Vec::new();
    let read =
        MultiGzDecoder::new(&*call.bytes(0)?).take(call.limits()[Limit::ValueSize] as u64 + 1).read_to_end(&mut bytes);
    let length = read.map_err(|_| bad_argument(0, "The bytes that it holds are not a whole gzip stream."))?;
    call.limits().check(Limit::ValueSize, length)?;
    Ok(call.arena.string(&String::from_utf8_lossy(&bytes)))
}

/// Unlike Terraform's, its template may read files, and give a value of any type.
fn templatestring<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    template::render_any(call, call.str(0))
}

fn urldecode<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let mut rest = call.str(0).bytes();
    let mut bytes = Vec::new();
    while let Some(byte) = rest.next() {
        let mut digit = || {
            let digit = rest.next().and_then(|digit| char::from(digit).to_digit(16));
            digit.ok_or_else(|| bad_argument(0, "Each % must be followed by two hexadecimal digits."))
        };
        bytes.push(match byte {
            b'+' => b' ',
            b'%' => (digit()? << 4 | digit()?) as u8,
            _ => byte,
        });
    }
    Ok(call.arena.string(&String::from_utf8_lossy(&bytes)))
}
