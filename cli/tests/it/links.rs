//! The links that `tfwave roots` finds.

use expect_test::expect;

use crate::fixture::Repo;

/// Each link as `root <- upstream@workspace through`, with `?` after one that is not certain.
fn links(repo: &Repo, arguments: &str) -> String {
    let mut listed = String::new();
    for line in repo.run(&format!("roots --json {arguments}")).lines() {
        for link in line["links"].as_array().unwrap() {
            let [root, upstream, workspace, through] =
                [&line["root"], &link["root"], &link["workspace"], &link["through"]].map(|text| text.as_str().unwrap());
            listed += &format!(
                "{root} <- {upstream}@{workspace} {through}{}\n",
                if link["certain"] == true { "" } else { "?" }
            );
        }
    }
    listed
}

#[test]
fn a_remote_state_is_matched_to_its_owner_in_each_backend() {
    let block = |kind: &str, settings: &str| format!("terraform {{\nbackend \"{kind}\" {{\n{settings}\n}}\n}}");
    let repo = Repo::new(
        r#"
#- tfwave.toml
[[roots]]
match = "*"
[[roots]]
match = "s3"
workspaces = ["default", "blue"]
backend = { bucket = "b" }
#- cloud/main.tf
terraform {
  cloud {
    organization = "o"
    workspaces { name = "w" }
  }
}
#- reader/main.tf
data "terraform_remote_state" "s3" {
  for_each  = toset(["default", "blue", "nobodys"])
  backend   = "s3"
  workspace = each.key
  config    = { bucket = "b", key = "k", region = "anywhere" }
}
data "terraform_remote_state" "by_prefix" {
  backend = "s3"
  config  = { bucket = "b", key = "env:/blue/k" }
}
data "terraform_remote_state" "gcs" {
  backend = "gcs"
  config  = { bucket = "b", prefix = "p/" }
}
data "terraform_remote_state" "azure" {
  backend = "azurerm"
  config  = { storage_account_name = "a", container_name = "c", key = "k" }
}
data "terraform_remote_state" "http" {
  backend = "http"
  config  = { address = "https://user:word@example.com/k" }
}
data "terraform_remote_state" "cloud" {
  backend = "remote"
  config  = { organization = "o", workspaces = { name = "w" } }
}
"#,
    );
    repo.write("s3/main.tf", block("s3", "key = \"k\""));
    repo.write("other-bucket/main.tf", block("s3", "key = \"k\"\nbucket = \"other\""));
    repo.write("gcs/main.tf", block("gcs", "bucket = \"b\"\nprefix = \"p\""));
    repo.write("azure/main.tf", block("azurerm", "storage_account_name = \"a\"\ncontainer_name = \"c\"\nkey = \"k\""));
    repo.write("http/main.tf", block("http", "address = \"https://example.com/k\""));
    expect![[r#"
        reader <- azure@default data.terraform_remote_state.azure
        reader <- cloud@default data.terraform_remote_state.cloud
        reader <- gcs@default data.terraform_remote_state.gcs
        reader <- http@default data.terraform_remote_state.http
        reader <- s3@blue data.terraform_remote_state.by_prefix
        reader <- s3@blue data.terraform_remote_state.s3["blue"]
        reader <- s3@default data.terraform_remote_state.s3["default"]
    "#]]
    .assert_eq(&links(&repo, ""));
}

const NESTED: &str = r#"
#- a/main.tf b/main.tf
output "name" { value = "x" }
#- modules/read/main.tf
variable "names" { type = list(string) }
data "terraform_remote_state" "this" {
  count   = length(var.names)
  backend = "local"
  config  = { path = "${path.root}/../${var.names[count.index]}/terraform.tfstate" }
}
#- c/main.tf
module "read" {
  source   = "../modules/read"
  for_each = { some = ["a", "b", "c"], none = [] }
  names    = each.value
}
#- d/main.tf
variable "which" {}
data "terraform_remote_state" "any" {
  backend = "local"
  config  = { path = "../${var.which}/terraform.tfstate" }
}
"#;

#[test]
fn links_pass_through_modules_and_variables_and_may_leave_the_paths() {
    let repo = Repo::new(NESTED);
    expect![[r#"
        c <- a@default module.read["some"].data.terraform_remote_state.this[0]
        c <- b@default module.read["some"].data.terraform_remote_state.this[1]
        d <- a@default data.terraform_remote_state.any?
        d <- b@default data.terraform_remote_state.any?
        d <- c@default data.terraform_remote_state.any?
    "#]]
    .assert_eq(&links(&repo, ""));
    expect![[r#"
        d <- b@default data.terraform_remote_state.any
    "#]]
    .assert_eq(&links(&repo, "d --var which=b"));
}

#[test]
fn links_are_shown_as_text_and_as_a_graph_in_which_names_stay_text() {
    let repo = Repo::new(NESTED);
    repo.write("e\"]-->x<b>/main.tf", "");
    repo.run("roots").check(expect![[r#"
        Root        Workspace  Why                         Depends on
        a           default    nothing calls it (guessed)
        b           default    nothing calls it (guessed)
        c           default    nothing calls it (guessed)  a, b
        d           default    nothing calls it (guessed)  a (perhaps), b (perhaps), c (perhaps), e"]-->x<b> (perhaps)
        e"]-->x<b>  default    nothing calls it (guessed)

        5 roots; 5 guessed, with no backend or provider block.
        [exit 0]
    "#]]);
    repo.run("roots --format mermaid").check(expect![[r#"
        flowchart LR
          r0["a"]
          r1["b"]
          r2["c"]
          r3["d"]
          r4["e#34;#93;--#62;x#60;b#62;"]
          r0 --> r2
          r1 --> r2
          r0 -.-> r3
          r1 -.-> r3
          r2 -.-> r3
          r4 -.-> r3
        [exit 0]
    "#]]);
    repo.run("plan --format mermaid").check(expect![[r#"
        [stderr]
        error: Unsupported format
          Only `tfwave roots` prints a Mermaid graph.
        [exit 1]
    "#]]);
}
