//! States that are encrypted with a key from moto's KMS.

use std::process::Command;

use serde_json::Value;

use crate::fixture::{Repo, Run};
use crate::plan;

fn new_kms_key() -> String {
    let script = r#"
import os, urllib.request
headers = {
    "x-amz-target": "TrentService.CreateKey",
    "content-type": "application/x-amz-json-1.1",
    "authorization": "AWS4-HMAC-SHA256 Credential=testing/20260101/eu-west-1/kms/aws4_request",
}
opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
print(opener.open(urllib.request.Request(os.environ["TFWAVE_TEST_AWS"], b"{}", headers)).read().decode())
"#;
    let reply: Value = serde_json::from_str(&Run::of(Command::new("python3").args(["-c", script])).stdout).unwrap();
    reply["KeyMetadata"]["KeyId"].as_str().unwrap().to_owned()
}

#[test]
fn roots_that_share_a_kms_key_share_one_data_key() {
    let repo = Repo::new(&format!(
        r#"
#- a/main.tofu b/main.tofu
terraform {{
  encryption {{
    key_provider "aws_kms" "main" {{
      kms_key_id         = "{}"
      key_spec           = "AES_256"
      encryption_context = {{ team = "platform" }}
    }}
    method "aes_gcm" "main" {{ keys = key_provider.aws_kms.main }}
    state {{ method = method.aes_gcm.main }}
  }}
}}
output "secret" {{ value = "in-the-state" }}
"#,
        new_kms_key()
    ));
    assert_eq!(plan(&repo, "--out .plan").statuses(), ["a: changes", "b: changes"]);
    assert_eq!(Run::of(&mut repo.command_with_providers("apply --auto-approve .plan")).status, 0);
    let [a, b] = ["a", "b"].map(|root| repo.read(&format!("{root}/terraform.tfstate")));
    assert!(!a.contains("in-the-state"));
    let metadata =
        |state: &str| serde_json::from_str::<Value>(state).unwrap()["meta"]["key_provider.aws_kms.main"].take();
    assert!(metadata(&a).is_string() && metadata(&a) == metadata(&b));
    assert_eq!(plan(&repo, "").statuses(), ["a: clean", "b: clean"]);

    let without_kms = Run::of(repo.command_with_providers("plan --json a").env_remove("AWS_REGION"));
    assert_eq!(without_kms.statuses(), ["a: error"]);
}
