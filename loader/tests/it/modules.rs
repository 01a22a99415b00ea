use std::process::Command;

use expect_test::expect;
use tfwave_core::ir::ModuleTree;
use tfwave_loader::Loaded;

use crate::fixture::Fixture;

fn paths(loaded: &Loaded<'_>) -> String {
    fn below(tree: &ModuleTree<'_>, prefix: &str) -> String {
        let line = |(id, child): (_, &Result<ModuleTree<'_>, &str>)| {
            let key = format!("{prefix}{}", tree.module.declared.calls.at(id).name);
            match child {
                Ok(child) => format!("{key} = {}\n{}", child.path, below(child, &format!("{key}."))),
                Err(reason) => format!("{key} is lacking: {reason}\n"),
            }
        };
        tree.children.iter().map(line).collect()
    }
    below(loaded.tree, "")
}

#[test]
fn a_local_path_is_cleaned_and_its_links_are_followed() {
    let fixture = Fixture::new(
        r#"
#- app/main.tf
module "a" { source = "./link/" }
#- app/link -> ../modules/deep/a
#- modules/deep/a/main.tf
module "b" { source = "..\\a/../b" }
#- modules/deep/b/README.md
#- broken/main.tf
module "gone" { source = "./gone" }
module "loop" { source = "./loop" }
module "bare" { source = "modules/a" }
module "bad" { source = "../modules/bad" }
module "bad_again" { source = "../modules/bad" }
#- broken/loop -> loop
#- modules/bad/main.tf
output "x" {}
"#,
    );
    expect![[r#"
        app: a = ../modules/deep/a
        app: a.b = ../modules/deep/b
        broken: Error at ../modules/bad/main.tf:1*: Missing argument
        broken: Error at main.tf:1*: Unreadable module folder
        broken: Error at main.tf:2*: Invalid module source
        broken: Error at main.tf:3*: Invalid module source
    "#]]
    .assert_eq(&fixture.load(paths));
}

#[test]
fn equal_text_is_lowered_once() {
    let root = "module \"a\" { source = \"./modules/a\" }\n";
    let fixture =
        Fixture::new(&format!("#- x/a.tf\n{root}#- x/modules/a/a.tf\n#- y/a.tf\n{root}#- y/modules/a/a.tf\n"));
    let addresses =
        fixture.load(|loaded| format!("{:p} {:p}", loaded.tree.module, loaded.tree.children.rows[0].unwrap().module));
    let addresses: Vec<_> = addresses.lines().map(|line| &line[1..]).collect();
    assert!(matches!(*addresses, [x, y] if x == y));
}

#[test]
fn endless_and_doubling_trees_meet_a_limit() {
    let fixture = Fixture::new(
        "#- own/a.tf\nmodule \"a\" { source = \"./\" }\n#- wide/a.tf\nmodule \"a\" { source = \"../modules/0\" }",
    );
    for level in 0..40 {
        let call = |name| format!("module \"{name}\" {{ source = \"../{}\" }}\n", level + 1);
        fixture.write(&format!("modules/{level}/a.tf"), call("a") + &call("b"));
    }
    fixture.write("modules/40/a.tf", "");
    expect![[r#"
        own: Error at a.tf:1*: Modules nested too deeply
        wide: Error at ../modules/37/a.tf:1*: Too many module calls
    "#]]
    .assert_eq(&fixture.load(paths));
}

#[test]
fn a_source_may_be_made_of_const_variables() {
    let mut fixture = Fixture::new(
        r#"
#- modules/pick/main.tf
variable "name" { const = true }
locals { folder = "../${lower(var.name)}" }
module "picked" { source = try(local.folder, "../fallback") }
#- modules/leaf/main.tf
#- passes/main.tf
module "m" {
  source = "../modules/pick"
  name   = "LEAF"
}
#- plain/main.tf
variable "name" { default = "leaf" }
module "m" {
  source = "../modules/pick"
  name   = var.name
}
#- cycle/main.tf
locals {
  a = local.b
  b = local.a
}
module "m" { source = local.a }
#- unset/main.tf
variable "name" { const = true }
module "m" { source = "./${var.name}" }
"#,
    );
    fixture.inputs.expand = true;
    expect![[r#"
        cycle: Error at main.tf:5*: Value is not constant
        passes: m = ../modules/pick
        passes: m.picked = ../modules/leaf
        plain: Error at main.tf:4*: Value is not constant
        unset: m is lacking: No value is given for var.name.
    "#]]
    .assert_eq(&fixture.load(paths));
}

#[test]
fn only_expand_goes_on_without_a_module() {
    let mut fixture =
        Fixture::new("#- main.tf\nmodule \"m\" { source = \"git::https://me:secret@example.invalid/m.git\" }");
    fixture.inputs.offline = true;
    expect![[r#"
        .: Error at main.tf:1: Module cannot be fetched
    "#]]
    .assert_eq(&fixture.load(paths));
    fixture.inputs.expand = true;
    expect![[r#"
        .: m is lacking: It is not in the cache, and --offline forbids fetching it from https://example.invalid/m.git.
    "#]]
    .assert_eq(&fixture.load(paths));
}

#[test]
fn a_fetched_module_has_terraforms_path_and_its_files_are_found_there() {
    let fixture = Fixture::new(
        r#"
#- tfwave.toml
[module_mirrors]
"acme/queue/aws" = ".mirror"
#- .mirror/outer/main.tf
module "inner" { source = "../inner" }
#- .mirror/inner/main.tf
#- .mirror/inner/policy.json
{}
#- .mirror/escapes/main.tf
module "up" { source = "../../x" }
#- app/main.tf
module "q" {
  source  = "acme/queue/aws//outer"
  version = "~> 1.0"
}
#- escapes/main.tf
module "q" { source = "acme/queue/aws//escapes" }
"#,
    );
    for arguments in ["init -q", "add .", "-c user.name=a -c user.email=a@example.com commit -qm a", "tag v1.2.0"] {
        let mut git = Command::new("git");
        git.env_clear().envs(&fixture.environment.variables).current_dir(fixture.top.join(".mirror"));
        assert!(git.args(arguments.split(' ')).status().unwrap().success());
    }
    let described = fixture.load(|loaded| {
        let files = loaded.files;
        let absolute = format!("{}/.terraform/modules/q/outer/../inner/policy.json", files.folder());
        assert_eq!(files.read(&absolute).unwrap(), b"{}\n");
        assert!(!files.exists(".terraform/modules/other/inner/policy.json").unwrap());
        assert!(files.exists(".terraform/modules/q/inner").is_err());
        assert_eq!(files.list(".terraform/modules/q/outer", 1).unwrap(), ["main.tf"]);
        paths(loaded)
    });
    expect![[r#"
        app: q = .terraform/modules/q/outer
        app: q.inner = .terraform/modules/q/inner
        escapes: Error at .terraform/modules/q/escapes/main.tf:1*: Invalid module source
    "#]]
    .assert_eq(&described);
}

#[test]
fn what_terraform_installed_is_used_while_it_matches() {
    let mut fixture = Fixture::new(
        r#"
#- main.tf
module "git" { source = "github.com/acme/a//sub?ref=v1" }
module "moved" { source = "github.com/acme/a?ref=v2" }
module "old" {
  source  = "acme/b/aws"
  version = ">= 2"
}
module "registry" {
  source  = "acme/b/aws"
  version = "~> 1.0"
}
#- .terraform/modules/modules.json
{"Modules": [
  {"Key": "", "Source": "", "Dir": "."},
  {"Key": "git", "Source": "git::https://github.com/acme/a.git//sub?ref=v1", "Dir": ".terraform/modules/git/sub"},
  {"Key": "moved", "Source": "git::https://github.com/acme/a.git?ref=v1", "Dir": ".terraform/modules/git"},
  {"Key": "old", "Source": "registry.terraform.io/acme/b/aws", "Version": "1.1.0", "Dir": ".terraform/modules/registry"},
  {"Key": "registry", "Source": "registry.terraform.io/acme/b/aws", "Version": "1.1.0", "Dir": ".terraform/modules/registry"}
]}
#- .terraform/modules/git/sub/main.tf
#- .terraform/modules/registry/main.tf
"#,
    );
    fixture.inputs.offline = true;
    fixture.inputs.expand = true;
    expect![[r#"
        .: git = .terraform/modules/git/sub
        .: moved is lacking: It is not in the cache, and --offline forbids fetching it from https://github.com/acme/a.git.
        .: old is lacking: It is not in the cache, and --offline forbids fetching it from registry.terraform.io.
        .: registry = .terraform/modules/registry
    "#]].assert_eq(&fixture.load(paths));
}

#[test]
fn provider_requirements_are_gathered_from_the_whole_tree() {
    let fixture = Fixture::new(
        r#"
#- app/main.tf
terraform {
  required_providers { aws = { version = ">= 5" } }
}
resource "terraform_data" "a" {}
module "m" { source = "./m" }
#- app/m/main.tf
terraform {
  required_providers { cloud = { source = "hashicorp/aws", version = "< 7" } }
}
resource "random_id" "a" {}
#- app/.terraform.lock.hcl
provider "registry.terraform.io/hashicorp/aws" {
  version = "6.1.0"
  hashes  = ["h1:a", "zh:b"]
}
#- damaged/main.tf
#- damaged/.terraform.lock.hcl
provider "registry.terraform.io/hashicorp/aws" {
  version = "newest"
}
"#,
    );
    let described = fixture.load(|loaded| match loaded.providers(&["registry.terraform.io/hashicorp/tls"]) {
        Ok(needed) => {
            let line = |needed: &tfwave_loader::Needed| {
                let locked =
                    needed.locked.as_ref().map(|locked| format!(" locked {} {:?}", locked.version, locked.hashes));
                format!("{} {}{}\n", needed.source, needed.constraints, locked.unwrap_or_default())
            };
            needed.iter().map(line).collect()
        }
        Err(error) => crate::fixture::brief(&error),
    });
    expect![[r#"
        app: registry.terraform.io/hashicorp/aws >= 5, < 7 locked 6.1.0 ["h1:a", "zh:b"]
        app: registry.terraform.io/hashicorp/random any version
        app: registry.terraform.io/hashicorp/tls any version
        damaged: Error at .terraform.lock.hcl:2*: Invalid lock file
    "#]]
    .assert_eq(&described);
}
