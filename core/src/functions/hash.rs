//! Hashes of strings and of files.

use md5::Md5;
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha512};

use super::text::Text;
use super::{Answer, Call, Function, declaration::Body, string};
use crate::value::Type;

pub(super) const FUNCTIONS: &[Function] = &[
    of_string("base64sha256", |call| call.base64(&Sha256::digest(call.str(0)))),
    of_string("base64sha512", |call| call.base64(&Sha512::digest(call.str(0)))),
    of_string("md5", |call| hex(call, &Md5::digest(call.str(0)))),
    of_string("sha1", |call| hex(call, &Sha1::digest(call.str(0)))),
    of_string("sha256", |call| hex(call, &Sha256::digest(call.str(0)))),
    of_string("sha512", |call| hex(call, &Sha512::digest(call.str(0)))),
    of_file("filebase64sha256", |call| call.base64(&Sha256::digest(call.file()?))),
    of_file("filebase64sha512", |call| call.base64(&Sha512::digest(call.file()?))),
    of_file("filemd5", |call| hex(call, &Md5::digest(call.file()?))),
    of_file("filesha1", |call| hex(call, &Sha1::digest(call.file()?))),
    of_file("filesha256", |call| hex(call, &Sha256::digest(call.file()?))),
    of_file("filesha512", |call| hex(call, &Sha512::digest(call.file()?))),
];

const fn of_string(name: &'static str, body: Body) -> Function {
    Function::new(name, const { &[string("str")] }, &Type::String, body).not_null()
}

const fn of_file(name: &'static str, body: Body) -> Function {
    Function::new(name, const { &[string("path")] }, &Type::String, body).not_null().reads_surroundings()
}

fn hex<'a>(call: &Call<'_, 'a>, digest: &[u8]) -> Answer<'a> {
    call.build(|out| {
        push_hex(out, digest);
        Ok(())
    })
}

fn push_hex(out: &mut Text, bytes: &[u8]) {
    let digit = |nibble: u8| b"0123456789abcdef"[usize::from(nibble)];
    out.bytes.extend(bytes.iter().flat_map(|byte| [digit(byte >> 4), digit(byte & 15)]));
}
