//! OpenPGP signatures.

use pgp::composed::{Deserializable, DetachedSignature, SignedPublicKey};

/// Whether a key in `armored_keys`, or a subkey bound to one, made the detached `signature` of `document`.
///
/// Expiry is not checked: the registry vouches for the key today, and old releases outlive the keys that signed them.
pub(super) fn is_valid(armored_keys: &str, signature: &[u8], document: &[u8]) -> bool {
    let Ok((signature, _)) = DetachedSignature::from_reader_single(signature) else { return false };
    let Ok((keys, _)) = SignedPublicKey::from_string_many(armored_keys) else { return false };
    keys.flatten().any(|key| {
        let mut subkeys = key.public_subkeys.iter().filter(|subkey| subkey.verify_bindings(&key.primary_key).is_ok());
        signature.verify(&key, document).is_ok() || subkeys.any(|subkey| signature.verify(subkey, document).is_ok())
    })
}
