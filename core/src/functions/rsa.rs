//! `rsadecrypt`.
//!
//! Terraform fails when the key is the wrong one. The `rsa` crate returns random text instead, as a server must,
//! so the arithmetic is done here. It is not constant-time: it serves only the user, who holds the key.

use dashu_int::UBig;
use dashu_int::fast_div::ConstDivisor;
use pkcs1::der::Decode;

use super::encoding::decode_base64;
use super::{Answer, Call, Function, bad_argument, failure, string};
use crate::value::Type;

pub(super) const FUNCTIONS: &[Function] =
    &[Function::new("rsadecrypt", &[string("ciphertext"), string("privatekey")], &Type::String, rsadecrypt).not_null()];

/// 16,384 bits, and a sign byte.
const MAX_KEY_BYTES: usize = 2049;

fn rsadecrypt<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let ciphertext = call.bytes(0)?;
    let key = Key::from_pem(call.str(1)).ok_or_else(|| {
        bad_argument(1, "It must be an RSA private key with no passphrase, in PKCS #1, PKCS #8 or OpenSSH form.")
    })?;
    let plain = key.decrypt(&ciphertext).ok_or_else(|| failure("The key does not decrypt the text."))?;
    // Terraform keeps such bytes, which no string here can hold.
    let text = str::from_utf8(&plain).map_err(|_| failure("The decrypted bytes are not UTF-8 text."))?;
    Ok(call.arena.string(text))
}

struct Key {
    modulus: UBig,
    private_exponent: UBig,
}

impl Key {
    fn new(modulus: &[u8], private_exponent: &[u8]) -> Option<Self> {
        (modulus.len().max(private_exponent.len()) <= MAX_KEY_BYTES).then(|| Self {
            modulus: UBig::from_be_bytes(modulus),
            private_exponent: UBig::from_be_bytes(private_exponent),
        })
    }

    /// The key in the first PEM block of `text`.
    fn from_pem(text: &str) -> Option<Self> {
        let (label, rest) = text.split_once("-----BEGIN ")?.1.split_once("-----")?;
        let bytes = decode_base64(&rest.split_once("-----END ")?.0.replace([' ', '\t'], ""))?;
        match label {
            "RSA PRIVATE KEY" => Self::from_pkcs1(&bytes),
            "PRIVATE KEY" => Self::from_pkcs1(pkcs8::PrivateKeyInfoRef::from_der(&bytes).ok()?.private_key.as_bytes()),
            "OPENSSH PRIVATE KEY" => Self::from_openssh(&bytes),
            _ => None,
        }
    }

    fn from_pkcs1(bytes: &[u8]) -> Option<Self> {
        let key = pkcs1::RsaPrivateKeyRef::from_der(bytes).ok()?;
        Self::new(key.modulus.as_bytes(), key.private_exponent.as_bytes())
    }

    /// The layout is in OpenSSH's PROTOCOL.key.
    fn from_openssh(bytes: &[u8]) -> Option<Self> {
        let ([b"none", _kdf, _options], rest) = fields(bytes.strip_prefix(b"openssh-key-v1\0")?)? else { return None };
        let ([_public, private], _) = fields(rest.strip_prefix(&1u32.to_be_bytes())?)?;
        let (_check_numbers, private) = private.split_at_checked(8)?;
        let ([b"ssh-rsa", modulus, _public_exponent, private_exponent], _) = fields(private)? else { return None };
        Self::new(modulus, private_exponent)
    }

    /// RFC 8017, section 7.2.2.
    fn decrypt(self, ciphertext: &[u8]) -> Option<Vec<u8>> {
        let length = self.modulus.to_be_bytes().len();
        let number = Some(UBig::from_be_bytes(ciphertext)).filter(|number| *number < self.modulus)?;
        let padded = ConstDivisor::new(self.modulus).reduce(number).pow(&self.private_exponent).residue().to_be_bytes();
        // The message starts with a zero byte, which a number does not keep.
        let padded = padded.strip_prefix(&[2]).filter(|rest| rest.len() + 2 == length)?;
        let padding = padded.iter().position(|&byte| byte == 0).filter(|&padding| padding >= 8)?;
        Some(padded[padding + 1..].to_vec())
    }
}

/// The first `N` fields, each of which follows its length, and the bytes after them.
fn fields<const N: usize>(mut bytes: &[u8]) -> Option<([&[u8]; N], &[u8])> {
    let mut fields = [&[][..]; N];
    for field in &mut fields {
        let (length, rest) = bytes.split_first_chunk()?;
        (*field, bytes) = rest.split_at_checked(u32::from_be_bytes(*length) as usize)?;
    }
    Some((fields, bytes))
}
