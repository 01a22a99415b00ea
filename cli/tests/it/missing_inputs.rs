//! What `expand` makes of a root that only a workspace or a state could decide.

use serde_json::json;

use crate::fixture::Repo;

const SIZES: &str = "#- counted/sizes.tf named/sizes.tf broken/sizes.tf\nlocals { sizes = { dev = 1, prod = 3 } }";

fn by_workspace() -> Repo {
    Repo::new(&format!(
        r#"{SIZES}
#- counted/main.tf
resource "terraform_data" "it" {{ count = local.sizes[terraform.workspace] }}
#- named/main.tf
resource "terraform_data" "it" {{ input = local.sizes[terraform.workspace] }}
#- broken/main.tf
resource "terraform_data" "it" {{ input = local.sizes[terraform.workspace] }}
output "test" {{ value = local.sizes["test"] }}
#- fine/main.tf
resource "terraform_data" "it" {{ for_each = toset([terraform.workspace]) }}
"#
    ))
}

#[test]
fn a_root_that_fails_in_the_implied_workspace_is_partial() {
    let run = by_workspace().run("expand --json");
    assert_eq!(run.statuses(), ["broken: error", "counted: partial", "fine: complete", "named: partial"]);
    let [broken, counted, fine, named] = &run.lines()[..] else { panic!("{run:?}") };
    assert_eq!(broken["diagnostics"].as_array().unwrap().len(), 1, "only the error that no workspace would mend");
    for (line, address) in [(counted, "terraform_data.it"), (named, "terraform.workspace")] {
        let block = &line["deferred"][0];
        assert_eq!([&block["address"], &block["cause"]], [address, "workspace"]);
        assert_eq!(block["origins"], json!(["terraform.workspace"]));
    }
    assert_eq!(named["instances"], json!(["terraform_data.it"]));
    assert_eq!(fine["instances"], json!([r#"terraform_data.it["default"]"#]));
}

#[test]
fn a_workspace_that_was_chosen_is_held_to() {
    let repo = by_workspace();
    assert_eq!(repo.run("expand --json --workspace default counted").statuses(), ["counted: error"]);
    assert_eq!(repo.run("expand --json --workspace prod counted").statuses(), ["counted: complete"]);
    assert_eq!(repo.run("plan --json counted").statuses(), ["counted: error"]);
}

#[test]
fn an_import_that_rests_on_a_stored_object_is_no_error() {
    let repo = Repo::new(
        r#"
#- main.tf
resource "terraform_data" "stored" {}
resource "terraform_data" "one" {}
resource "terraform_data" "many" { count = 1 }
import {
  to = terraform_data.one
  id = terraform_data.stored.id
}
import {
  for_each = split(",", terraform_data.stored.id)
  to       = terraform_data.many[each.key]
  id       = each.value
}
"#,
    );
    assert_eq!(repo.run("expand --json").statuses(), [".: complete"]);
    assert_eq!(repo.run("plan --json").statuses(), [".: error"]);
}
