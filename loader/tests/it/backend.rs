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

#[test]
fn what_terraform_was_initialized_with_counts_until_the_block_changes() {
    let fixture = Fixture::new(
        r#"
#- .terraform/terraform.tfstate
{"version": 3, "backend": {"type": "s3", "config": {"bucket": "b", "key": "old", "profile": null}}}
"#,
    );
    let with_key = |key: &str| {
        fixture.write("main.tf", format!("terraform {{\n backend \"s3\" {{ key = \"{key}\" }}\n}}"));
        fixture.load(backend)
    };
    assert_eq!(with_key("old"), ".: s3 {bucket=\"b\" key=\"old\"}\n");
    assert_eq!(with_key("new"), ".: s3 {key=\"new\"}\n");
}
