//! Proves an application's identity to Microsoft Entra with its client certificate.

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use p12_keystore::{KeyStore, Pkcs12ImportPolicy};
use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use ring::signature::RsaKeyPair;
use serde_json::json;

use crate::access::sign_with_rsa;
use crate::error::Error;
use crate::uuid::new_uuid;

/// The longest that Microsoft advises.
const LIFETIME_SECONDS: i64 = 600;

/// A PKCS #12 archive, which holds a certificate and its private key.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Certificate {
    pub archive: Vec<u8>,
    pub password: String,
}

impl Certificate {
    /// A JSON Web Token in which the application `client` vouches for itself to `token_url`.
    pub fn assertion(&self, client: &str, token_url: &str) -> Result<String, Error> {
        let unusable = |problem: &str| Error::credentials(format!("The client certificate {problem}."));
        let store = KeyStore::from_pkcs12(&self.archive, &self.password, Pkcs12ImportPolicy::Strict)
            .map_err(|_| unusable("is not in PKCS #12 form, or `client_certificate_password` is wrong"))?;
        let pair =
            store.private_key_chain().and_then(|(_, chain)| Some((chain.key(), chain.certs().first()?.as_der())));
        let (key, certificate) = pair.ok_or_else(|| unusable("does not come with its private key"))?;

        let thumbprint = BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA1_FOR_LEGACY_USE_ONLY, certificate));
        let header =
            json!({"alg": "RS256", "typ": "JWT", "x5t": thumbprint, "x5c": [BASE64_STANDARD.encode(certificate)]});
        let now = jiff::Timestamp::now().as_second();
        let claims = json!({
            "aud": token_url, "iss": client, "sub": client, "jti": new_uuid(), "nbf": now, "exp": now + LIFETIME_SECONDS,
        });
        let message = [header, claims].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        let signature =
            RsaKeyPair::from_pkcs8(key.as_der()).ok().and_then(|key| sign_with_rsa(&key, message.as_bytes()));
        let signature = signature.ok_or_else(|| unusable("does not have an RSA key of 2048 to 4096 bits"))?;
        Ok(format!("{message}.{}", BASE64_URL_SAFE_NO_PAD.encode(signature)))
    }
}
