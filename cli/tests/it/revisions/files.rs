//! What `diff` makes of everything that a root reads besides its own code.

use std::fs;
use std::os::unix::fs::symlink;

use expect_test::expect;

use super::{diff, edit, outline};
use crate::fixture::Repo;

#[test]
fn roots_come_and_go_and_the_repository_is_left_as_it_was() {
    let repo = Repo::new("#- gone/main.tf kept/main.tf\nresource \"a\" \"b\" {}").commit();
    fs::remove_dir_all(repo.path().join("gone")).unwrap();
    repo.write("new/main.tf", "resource \"a\" \"b\" { c = 1 }");
    let listing = || repo.shell("find . -type f -printf '%p %T@\\n' | sort").output().unwrap().stdout;
    let before = listing();
    expect![[r#"
        gone: removed
          remove a.b
        kept: same
        new: added
          add a.b
            c: null -> 1
    "#]]
    .assert_eq(&diff(&repo));
    assert_eq!(listing(), before);
    assert_eq!(repo.run("diff HEAD gone --json").statuses(), ["gone: removed"]);
    assert_eq!(
        ["", "--detailed-exitcode", "kept --detailed-exitcode"].map(|it| repo.run(&format!("diff HEAD {it}")).status),
        [0, 2, 0]
    );
}

#[test]
fn the_base_revision_has_its_own_files_links_and_settings_at_the_same_paths() {
    let repo = Repo::new(
        r#"
#- .gitignore
secret.auto.tfvars
#- tfwave.toml
[[settings]]
match = "configured"
vars = { v = "one" }
#- configured/main.tf ignored/main.tf tfvars/main.tf
variable "v" {}
output "o" { value = [var.v, abspath(path.root), path.cwd] }
#- ignored/secret.auto.tfvars tfvars/terraform.tfvars
v = "one"
#- listed/main.tf
output "o" { value = fileset(path.module, "data/**") }
#- listed/data/deep/a
#- linked/main.tf
output "o" { value = file("current") }
#- template/main.tf
resource "aws_vpc" "a" {}
output "o" { value = templatefile("t.tpl", { id = aws_vpc.a.id }) }
#- template/t.tpl
one ${id}
#- texts/one
one
#- texts/two
two
"#,
    );
    let link = repo.path().join("linked/current");
    symlink("../texts/one", &link).unwrap();
    let repo = repo.commit();
    ["tfwave.toml", "tfvars/terraform.tfvars", "template/t.tpl"]
        .iter()
        .for_each(|path| edit(&repo, path, "one", "two"));
    edit(&repo, "ignored/main.tf", "variable", "# A comment.\nvariable");
    fs::remove_dir_all(repo.path().join("listed/data/deep")).unwrap();
    repo.write("listed/data/b", "");
    fs::remove_file(&link).unwrap();
    symlink("../texts/two", &link).unwrap();
    expect![[r#"
        configured: changed
          change output.o
            value[0]: "one" -> "two"
        ignored: same
        linked: changed
          change output.o
            value: "one\n" -> "two\n\n"
        listed: changed
          change output.o
            value: ["data/deep/a"] -> ["data/b"]
        template: changed
          change output.o
            value: "templatestring(\"one $${id}\\n\", { id = aws_vpc.a.id })" -> "templatestring(\"two $${id}\\n\", { id = aws_vpc.a.id })"
        tfvars: changed
          change output.o
            value[0]: "one" -> "two"
    "#]]
    .assert_eq(&diff(&repo));
}

#[test]
fn a_file_that_a_provider_may_open_is_a_doubt() {
    let repo = Repo::new(
        r#"
#- beside/main.tf prose/main.tf
resource "helm_release" "r" {}
#- named/main.tf
data "archive_file" "zip" { source_dir = "${path.module}/../code" }
#- script/main.tf
data "external" "e" { program = ["python3", "../tools/list.py"] }
#- unknown/main.tf
variable "name" {}
output "o" { value = file(var.name) }
#- whole/main.tf
data "archive_file" "zip" { source_dir = path.module }
"#,
    )
    .commit();
    for path in ["beside/values.yaml", "prose/README.md", "code/index.js", "tools/list.py", "whole/empty.tf"] {
        repo.write(path, "");
    }
    expect![[r#"
        beside: changed
          ? a provider may open beside/values.yaml, which has changed
        named: changed
          ? a provider may open code/index.js, which has changed
        prose: same
        script: changed
          ? a provider may open tools/list.py, which has changed
        unknown: changed
          ? it reads a file whose path is unknown, which may be beside/values.yaml and 3 more
        whole: changed
          ? a provider may open whole/empty.tf, which has changed
    "#]]
    .assert_eq(&diff(&repo));
}

#[test]
fn a_lock_file_and_a_missing_module_count() {
    let repo = Repo::new(
        r#"
#- locked/main.tf
resource "aws_vpc" "a" {}
#- locked/.terraform.lock.hcl
provider "registry.terraform.io/hashicorp/aws" { version = "5.0.0" }
#- argument/main.tf bumped/main.tf commented/main.tf
module "m" {
  source = "git::https://example.test/m.git?ref=v1"
  size   = 1
}
"#,
    )
    .commit();
    edit(&repo, "locked/.terraform.lock.hcl", "5.0.0", "5.1.0");
    edit(&repo, "argument/main.tf", "= 1", "= 2");
    edit(&repo, "bumped/main.tf", "v1", "v2");
    edit(&repo, "commented/main.tf", "= 1", "= 1 # Small.");
    expect![[r#"
        argument: changed
          change module.m
            arguments.size: 1 -> 2
          ? the source of module.m is not to be had, so its resources cannot be compared
        bumped: changed
          change module.m
            source: "git::https://example.test/m.git?ref=v1" -> "git::https://example.test/m.git?ref=v2"
          ? the source of module.m is not to be had, so its resources cannot be compared
        commented: same
        locked: changed
          change terraform.required_providers["registry.terraform.io/hashicorp/aws"]
            locked: "5.0.0" -> "5.1.0"
    "#]]
    .assert_eq(&diff(&repo));
}

#[test]
fn a_fetched_module_differs_by_its_code_and_by_the_files_that_it_names() {
    let module =
        Repo::new("#- main.tf\ndata \"archive_file\" \"zip\" { source_dir = \"${path.module}/code\" }\n#- code/a\n1")
            .commit();
    module.git("tag v1");
    edit(&module, "main.tf", "data", "# A comment.\ndata");
    let module = module.commit();
    module.git("tag v2");
    module.write("code/a", "2");
    let module = module.commit();
    module.git("tag v3");
    let call = format!("module \"m\" {{ source = \"git::file://{}?ref=v1\" }}", module.path().display());
    let repo = Repo::new(&format!("#- comment/main.tf code/main.tf\n{call}")).commit();
    edit(&repo, "comment/main.tf", "=v1", "=v2");
    edit(&repo, "code/main.tf", "=v1", "=v3");
    expect![[r#"
        code: changed
          ? a provider may open .terraform/modules/m/code, which has changed
        comment: same
    "#]]
    .assert_eq(&outline(&repo.run("diff HEAD --json")));
}

#[test]
fn a_unit_is_compared_by_what_it_hands_to_terraform() {
    let repo = Repo::new(
        r#"
#- modules/m/main.tf
variable "v" {}
output "o" { value = var.v }
#- input/terragrunt.hcl renamed/terragrunt.hcl role/terragrunt.hcl
terraform { source = "../modules/m" }
locals { name = "one" }
inputs = { v = local.name }
#- reader/terragrunt.hcl commented/terragrunt.hcl wrapped/terragrunt.hcl
terraform { source = "../modules/m" }
dependency "d" { config_path = "../renamed" }
inputs = { v = dependency.d.outputs.o }
"#,
    );
    edit(&repo, "reader/terragrunt.hcl", "renamed", "input");
    let repo = repo.commit();
    edit(&repo, "input/terragrunt.hcl", "one", "two");
    edit(&repo, "renamed/terragrunt.hcl", "name", "title");
    edit(&repo, "role/terragrunt.hcl", "inputs", "iam_role = \"admin\"\ninputs");
    edit(&repo, "commented/terragrunt.hcl", "inputs", "# A comment.\n\ninputs");
    edit(&repo, "wrapped/terragrunt.hcl", "dependency.d.outputs.o", "upper(dependency.d.outputs.o)");
    expect![[r#"
        commented: same
        input: changed
          change output.o
            value: "one" -> "two"
        reader: changed
          ? dependency.d reads output.o of input, which may change
        renamed: same
        role: changed
          ? Terragrunt's `iam_role` differs
        wrapped: changed
          ? wrapped/terragrunt.hcl has changed, and Terragrunt makes values of it that are unknown here
    "#]]
    .assert_eq(&diff(&repo));
}

#[test]
fn no_program_that_the_repository_names_is_run() {
    let repo = Repo::new("#- unit/main.tf\nvariable \"v\" {}\n#- unit/terragrunt.hcl\ninputs = { v = 1 }").commit();
    edit(&repo, "unit/terragrunt.hcl", "1", "run_cmd(\"touch\", \"ran\")");
    assert_eq!(repo.run("diff HEAD --json --allow-run-cmd").statuses(), ["unit: changed"]);
    assert!(!repo.path().join("unit/ran").exists());
}
