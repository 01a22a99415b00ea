//! `tfwave inventory`.

use expect_test::expect;
use serde_json::{Value, json};

use crate::fixture::Repo;

const DATABASES: &str = r#"
#- modules/db/main.tf
variable "encrypted" { default = true }
resource "aws_db_instance" "this" {
  engine            = "postgres"
  storage_encrypted = var.encrypted
}
#- prod/main.tf
module "db" {
  source    = "../modules/db"
  for_each  = { orders = true, logs = false }
  encrypted = each.value
}
resource "aws_security_group" "db" {
  vpc_id = aws_vpc.main.id
  tags   = { "kubernetes.io/role" = "db", Token = sensitive("hush") }
  egress { port = 0 }
  dynamic "ingress" {
    for_each = [5432, 5433]
    content { port = ingress.value }
  }
}
resource "aws_vpc" "main" {}
data "aws_db_instance" "old" {}
#- stage/main.tf
data "aws_subnets" "all" {}
resource "aws_db_instance" "each" {
  for_each          = toset(data.aws_subnets.all.ids)
  identifier        = each.key
  storage_encrypted = !true
}
module "db" {
  source = "../modules/db"
  count  = length(data.aws_subnets.all.ids)
}
resource "aws_db_instance" "none" { count = 0 }
"#;

fn row<'l>(lines: &'l [Value], address: &str) -> &'l Value {
    lines.iter().find(|line| line["address"] == address).unwrap_or_else(|| panic!("no row for {address}"))
}

#[test]
fn a_table_has_a_row_for_each_instance_and_for_each_block_whose_instances_are_unknown() {
    let repo = Repo::new(DATABASES);
    repo.run("inventory --type aws_db_* --column engine --column storage_encrypted").check(expect![[r#"
        Root   Address                                             engine    storage_encrypted
        prod   module.db["logs"].aws_db_instance.this              postgres  false
        prod   module.db["orders"].aws_db_instance.this            postgres  true
        stage  aws_db_instance.each (instances unknown)                      false
        stage  module.db.aws_db_instance.this (instances unknown)  postgres  (unknown)

        4 resources in 2 of 2 roots.
        [exit 0]
    "#]]);
    repo.run("inventory prod --type aws_vpc --type aws_security_group").check(expect![[r#"
        Root  Address                Declared in
        prod  aws_security_group.db  main.tf:6
        prod  aws_vpc.main           main.tf:15

        2 resources in 1 of 1 root.
        [exit 0]
    "#]]);
    repo.run("inventory --type none").check(expect![[r#"
        0 resources in 0 of 2 roots.
        [exit 0]
    "#]]);
}

#[test]
fn json_has_the_values_and_their_masks() {
    let lines = Repo::new(DATABASES).run("inventory --json").lines();
    let group = row(&lines, "aws_security_group.db");
    let tags = json!({"Token": null, "kubernetes.io/role": "db"});
    let ingress = json!([{"port": 5432}, {"port": 5433}]);
    assert_eq!(group["values"], json!({"egress": [{"port": 0}], "ingress": ingress, "tags": tags, "vpc_id": null}));
    assert_eq!([&group["unknown"]["vpc_id"], &group["sensitive"]["vpc_id"]], [true, false]);
    assert_eq!([&group["unknown"]["tags"]["Token"], &group["sensitive"]["tags"]["Token"]], [false, true]);
    assert_eq!((&group["module"], &group["instances_unknown"]), (&Value::Null, &json!(false)));

    let logs = row(&lines, r#"module.db["logs"].aws_db_instance.this"#);
    assert_eq!([&logs["type"], &logs["module"]], ["aws_db_instance", r#"module.db["logs"]"#]);
    assert_eq!(logs["range"]["filename"], "../modules/db/main.tf");
    assert_eq!(row(&lines, "aws_db_instance.each")["instances_unknown"], true);
}

#[test]
fn the_rows_are_the_instances_that_expand_lists() {
    let repo = Repo::of_corpus("demo");
    let named = |root: &Value, address: &Value| format!("{root} {address}");
    let expanded = repo.run("expand --json").lines();
    let instances = expanded
        .iter()
        .flat_map(|line| line["instances"].as_array().unwrap().iter().map(|it| named(&line["root"], it)));
    let rows = repo.run("inventory --json").lines();
    let known: Vec<_> = rows
        .iter()
        .filter(|row| row["instances_unknown"] == false)
        .map(|row| named(&row["root"], &row["address"]))
        .collect();
    assert!(!known.is_empty());
    assert_eq!(known, instances.collect::<Vec<_>>());
}

#[test]
fn a_column_is_a_path_into_the_values() {
    let repo = Repo::new(DATABASES);
    let paths = [
        r#"tags["kubernetes.io/role"]"#,
        "ingress[1].port",
        "ingress.0.port",
        "tags.Token",
        "vpc_id.deeper",
        "absent[0]",
    ];
    let run = repo.run(&format!("inventory --json --type aws_security_group --column {}", paths.join(" --column ")));
    let line = &run.lines()[0];
    assert_eq!(json!(paths.map(|path| &line["values"][path])), json!(["db", 5433, 5432, null, null, null]));
    assert_eq!(paths.map(|path| line["sensitive"][path] == true), [false, false, false, true, false, false]);
    assert_eq!(paths.map(|path| line["unknown"][path] == true), [false, false, false, false, true, false]);
    for flags in [
        "--column a..b",
        "--column a[",
        "--column a[*]",
        r#"--column a["b]"#,
        "--of modules --column a",
        "--format html",
    ] {
        let run = repo.run(&format!("inventory {flags}"));
        assert!(run.status == 1 && run.stdout.is_empty(), "{run:?}");
    }
    assert_eq!(repo.run("expand --format csv").status, 1);
}

#[test]
fn text_in_csv_is_never_a_formula() {
    let repo = Repo::new(
        r#"
#- =root/main.tf
resource "terraform_data" "it" {
  input = { a = "=1+1", b = " @SUM(A1)", c = -5, d = "-5", e = "say \"hi\",\nthen", f = "", g = ["+x", uuid()] }
}"#,
    );
    let columns = ["a", "b", "c", "d", "e", "f", "g", "h"].map(|key| format!("--column input.{key}"));
    repo.run(&format!("inventory --format csv {}", columns.join(" "))).check(expect![[r#"
        "root","workspace","module","file","line","address","type","instances_unknown","input.a","input.b","input.c","input.d","input.e","input.f","input.g","input.h"
        "'=root","default",,"main.tf",1,"terraform_data.it","terraform_data",false,"'=1+1","' @SUM(A1)",-5,"'-5","say ""hi"",
        then","","[""+x"",""(unknown)""]",
        [exit 0]
    "#]]);
}

#[test]
fn no_format_shows_a_secret() {
    let repo = Repo::new(
        r#"
#- main.tf
variable "key" {
  default   = { hush-name = "hush-value" }
  sensitive = true
}
resource "aws_db_instance" "it" {
  password = "hush-literal"
  tags     = var.key
  name     = "db-${var.key.hush-name}"
  dynamic "option" {
    for_each = var.key
    content { name = option.key }
  }
  login { client_secret = "hush-nested" }
}
resource "kubernetes_secret" "it" { data = { url = "hush-content" } }
"#,
    );
    for format in ["text", "json", "csv"] {
        for columns in
            ["", "--column password --column tags --column name --column option --column login --column data.url"]
        {
            let run = repo.run(&format!("inventory --format {format} {columns}"));
            assert!(
                run.status == 0 && run.stdout.contains("kubernetes_secret") && !run.stdout.contains("hush"),
                "{run:?}"
            );
        }
    }
}

#[test]
fn a_root_that_fails_and_a_module_that_is_missing_are_not_passed_over_in_silence() {
    let repo = Repo::new(
        r#"
#- bad/main.tf
resource "terraform_data" "it" { input = [][0] }
#- lacking/main.tf
module "far" { source = "git::https://me:hush@example.invalid/far.git?ref=v1&sshkey=hush" }
resource "terraform_data" "it" {}
"#,
    );
    repo.run("inventory --offline").check(expect![[r#"
        Root     Address            Declared in
        lacking  terraform_data.it  main.tf:2

        1 resource in 1 of 2 roots.
        [stderr]
        error: Invalid index
         --> bad/main.tf:1:42
          |
        1 | resource "terraform_data" "it" { input = [][0] }
          |                                          ^^^^^
          This is a tuple of length 0, so it has no index 0.
          Roots       bad

        warning: The inventory is incomplete
        --> lacking/main.tf:1:1
          What the module far holds is left out. It is not in the cache, and --offline forbids fetching it
          from https://example.invalid/far.git.
          Roots       lacking
        [exit 1]
    "#]]);
    repo.run("inventory --offline --of modules --format csv").check(expect![[r#"
        "root","workspace","module","file","line","address","source","constraint","version"
        "lacking","default",,"main.tf",1,"module.far","git::https://example.invalid/far.git?ref=v1",,"v1"
        [stderr]
        warning: The inventory is incomplete
        --> lacking/main.tf:1:1
          What the module far holds is left out. It is not in the cache, and --offline forbids fetching it
          from https://example.invalid/far.git.
          Roots       lacking
        [exit 0]
    "#]]);
}

#[test]
fn modules_have_their_source_constraint_and_version() {
    let library = Repo::new("#- main.tf\nmodule \"inner\" { source = \"./inner\" }\n#- inner/main.tf\n").commit();
    ["tag v1.2.0", "tag v1.3.1", "tag v2.0.0"].into_iter().for_each(|tag| library.git(tag));
    let repo = Repo::new(
        r#"
#- app/main.tf
module "by_range" {
  source  = "acme/net/aws"
  version = "~> 1.2"
}
module "by_tag" { source = "github.com/acme/net?ref=v2.0.0" }
#- unit/terragrunt.hcl
terraform { source = "git::https://github.com/acme/net.git//inner?ref=v1.2.0" }
"#,
    );
    let path = library.path().display();
    repo.write(
        "tfwave.toml",
        format!("[module_mirrors]\n\"acme/net/aws\" = \"{path}\"\n\"github.com/acme/net\" = \"{path}\""),
    );
    repo.run("inventory --offline --of modules").check(expect![[r#"
        Root  Address                       Source                                                  Constraint  Version
        app   module.by_range               acme/net/aws                                            ~> 1.2      1.3.1
        app   module.by_tag                 github.com/acme/net?ref=v2.0.0                                      v2.0.0
        app   module.by_range.module.inner  ./inner
        app   module.by_tag.module.inner    ./inner
        unit  terraform.source              git::https://github.com/acme/net.git//inner?ref=v1.2.0              v1.2.0

        5 module calls in 2 of 2 roots.
        [exit 0]
    "#]]);
    let lines = repo.run("inventory --offline --of modules --json --type acme/net/*").lines();
    assert_eq!(lines.iter().map(|line| &line["version"]).collect::<Vec<_>>(), ["1.3.1"]);
}

#[test]
fn providers_have_each_modules_constraint_and_the_locked_version() {
    let repo = Repo::new(
        r#"
#- app/main.tf
terraform {
  required_providers {
    cloud = { source = "hashicorp/aws", version = "~> 5.0" }
  }
}
module "db" { source = "../db" }
resource "terraform_data" "it" {}
#- app/.terraform.lock.hcl
provider "registry.terraform.io/hashicorp/aws" { version = "5.31.0" }
#- db/main.tf
resource "aws_db_instance" "it" {}
resource "random_id" "it" {}
"#,
    );
    repo.run("inventory --offline --of providers").check(expect![[r#"
        Root  Module     Source                                  Constraint  Version
        app              registry.terraform.io/hashicorp/aws     ~> 5.0      5.31.0
        app   module.db  registry.terraform.io/hashicorp/aws                 5.31.0
        app   module.db  registry.terraform.io/hashicorp/random

        3 requirements in 1 of 1 root.
        [exit 0]
    "#]]);
    let lines = repo.run("inventory --offline --of providers --json --type aws").lines();
    assert_eq!(
        json!(lines.iter().map(|line| [&line["name"], &line["locked"]]).collect::<Vec<_>>()),
        json!([["cloud", true], ["aws", true]])
    );
}
