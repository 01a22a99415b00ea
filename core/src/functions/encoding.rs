//! Base64 and URL encoding.

use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};

use super::{Answer, Call, Function, Param, bad_argument, gzip, string};
use crate::diagnostic::EvalError;
use crate::value::Type;

const STR: &[Param] = &[string("str")];

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("base64decode", STR, &Type::String, base64decode).not_null(),
    Function::new("base64encode", STR, &Type::String, |call| call.base64(call.str(0).as_bytes())).not_null(),
    Function::new("base64gzip", STR, &Type::String, |call| call.base64(&gzip::compress(call.str(0).as_bytes())))
        .not_null(),
    Function::new("urlencode", STR, &Type::String, urlencode).not_null(),
];

/// Go ignores the unused bits of the last symbol.
const BASE64: GeneralPurpose =
    GeneralPurpose::new(&base64::alphabet::STANDARD, GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true));

impl<'a> Call<'_, 'a> {
    /// A string of `bytes` in Base64.
    pub fn base64(&self, bytes: &[u8]) -> Answer<'a> {
        Ok(self.arena.string(&BASE64.encode(bytes)))
    }

    /// The bytes that a string argument holds in Base64.
    pub fn bytes(&self, index: usize) -> Result<Vec<u8>, EvalError> {
        decode_base64(self.str(index)).ok_or_else(|| bad_argument(index, "It is not valid Base64, with padding."))
    }
}

/// Line breaks may come anywhere in `text`.
pub(super) fn decode_base64(text: &str) -> Option<Vec<u8>> {
    BASE64.decode(text.replace(['\r', '\n'], "")).ok()
}

fn base64decode<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let text =
        String::from_utf8(call.bytes(0)?).map_err(|_| bad_argument(0, "The bytes that it holds are not UTF-8."))?;
    Ok(call.arena.string(&text))
}

fn urlencode<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    call.build(|out| {
        for byte in call.str(0).bytes() {
            match byte {
                b' ' => out.push("+"),
                _ if byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte) => out.bytes.push(byte),
                _ => write!(out, "%{byte:02X}"),
            }
        }
        Ok(())
    })
}
