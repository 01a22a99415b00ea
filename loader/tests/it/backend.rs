use expect_test::expect;
use tfwave_loader::Loaded;

use crate::fixture::{Fixture, show};

fn backend(loaded: &Loaded<'_>) -> String {
    loaded.backend.map_or("none".to_owned(), |(kind, settings)| format!("{kind} {}", show(settings)))
}

#[test]
fn settings_and_flags_complete_the_block() {
    let mut fixture = Fixture::new(
        r#"
#- tfwave.toml
[[roots]]
match = "{name}"
backend = { c = "{name}/state", d = "toml", retries = 3 }
backend_files = ["../shared.hcl"]
#- shared.hcl
b = <<END
file
END
c = "file"
workspaces { name = "x" }
#- app/main.tf
terraform {
  backend "s3" {
    a = "block"
    b = "block"
    nested { deep = [true] }
  }
}
#- local/main.tf
"#,
    );
    fixture.inputs.backend_config = vec!["d={flag=1}".to_owned(), "assume_role={role_arn=\"r\"}".to_owned()];
    expect![[r#"
        app: s3 {a="block" assume_role={role_arn="r"} b="file\n" c="app/state" d="{flag=1}" nested={deep=[true]} retries=3 workspaces={name="x"}}
        local: Warning: Backend settings are not used
        local: none
    "#]].assert_eq(&fixture.load(backend));
}

#[test]
fn a_reference_in_the_block_is_an_error() {
    let fixture = Fixture::new("#- main.tf\nvariable \"k\" {}\nterraform {\n backend \"s3\" {\n key = var.k\n }\n}");
    expect![[r#"
        .: Error at main.tf:4*: Invalid expression
    "#]]
    .assert_eq(&fixture.load(backend));
}

/// What Terraform 1.15.5 recorded of `BLOCK` and `-backend-config=key=k`, with each null setting in `NULLS`.
fn initialized() -> Fixture {
    const NULLS: &str = "access_key acl assume_role_with_web_identity custom_ca_bundle dynamodb_endpoint dynamodb_table \
        ec2_metadata_service_endpoint ec2_metadata_service_endpoint_mode endpoint endpoints forbidden_account_ids \
        force_path_style http_proxy https_proxy iam_endpoint insecure kms_key_id no_proxy profile region \
        retry_mode secret_key shared_config_files shared_credentials_file shared_credentials_files \
        skip_credentials_validation skip_metadata_api_check skip_region_validation skip_requesting_account_id \
        skip_s3_checksum sse_customer_key sts_endpoint sts_region token use_dualstack_endpoint use_fips_endpoint \
        use_lockfile workspace_key_prefix";
    let nulls: String = NULLS.split(' ').map(|name| format!("{name:?}: null, ")).collect();
    Fixture::new(&format!(
        r#"
#- .terraform/terraform.tfstate
{{"version": 3, "backend": {{"type": "s3", "hash": 2830228044, "config": {{{nulls}
  "bucket": "tfstate", "key": "k", "encrypt": true, "max_retries": 3, "use_path_style": true,
  "allowed_account_ids": ["111111111111", "123456789012"],
  "assume_role": {{"duration": null, "external_id": null, "policy": null, "policy_arns": null, "session_name": null,
    "role_arn": "arn:aws:iam::123456789012:role/x", "source_identity": null, "tags": {{"a": "b"}}, "transitive_tag_keys": null}}
}}}}}}
"#
    ))
}

const BLOCK: &str = r#"
terraform {
  backend "s3" {
    bucket              = "tfstate"
    encrypt             = "true"
    max_retries         = 3
    use_path_style      = true
    allowed_account_ids = ["123456789012", "111111111111"]
    assume_role         = { role_arn = "arn:aws:iam::123456789012:role/x", tags = { a = "b" } }
  }
}"#;

#[test]
fn what_terraform_was_initialized_with_counts_until_the_block_changes() {
    let fixture = initialized();
    let key_with = |block: &str| {
        fixture.write("main.tf", block);
        fixture.load(|loaded| show(loaded.backend.unwrap().1.as_record().unwrap().get("key").unwrap()))
    };
    assert_eq!(key_with(BLOCK), ".: \"k\"\n");
    assert_eq!(key_with(&BLOCK.replace("max_retries", "key = \"k\"\n max_retries")), ".: \"k\"\n");
    for changed in [
        BLOCK.replace("\"tfstate\"", "\"other\""),
        BLOCK.replace("max_retries", "# max_retries"),
        BLOCK.replace("a = \"b\"", ""),
        BLOCK.replace("\"s3\"", "\"gcs\""),
        "locals {}".to_owned(),
    ] {
        assert!(key_with(&changed).ends_with("Backend changed since init\n"), "{changed}");
    }
}
