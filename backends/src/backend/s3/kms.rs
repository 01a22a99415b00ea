//! Calls to AWS KMS, which wraps the keys of encrypted states.

use serde_json::Value as Json;
use tfwave_fetch::http::Request;

use super::session::Session;
use crate::access::ServiceReply;
use crate::error::{Error, ErrorKind};

impl Session {
    pub fn call_kms(&self, action: &str, request: &Json) -> Result<Json, Error> {
        let kms = &self.services.kms;
        let request = Request::post(&format!("{}/", kms.url), "application/x-amz-json-1.1", request.to_string());
        let reply = kms.send(request.header("x-amz-target", &format!("TrentService.{action}")), &self.keys()?)?;
        if reply.status == 200 {
            return reply.json();
        }
        let body: Json = serde_json::from_slice(&reply.body).unwrap_or_default();
        Err(match body["__type"].as_str().and_then(|name| name.rsplit('#').next()) {
            Some("IncorrectKeyException" | "InvalidCiphertextException") => {
                Error::new(ErrorKind::Encrypted, "It cannot be decrypted, since `kms_key_id` is the wrong key.")
            }
            Some("ThrottlingException") => reply.error(Some("Throttling")),
            code => reply.error(code),
        })
    }
}
