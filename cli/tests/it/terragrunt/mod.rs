//! What tfwave adds to Terragrunt's answers, which are in `corpora/terragrunt`: finding units, `expand`, refusals.

mod credentials;
mod hooks;
mod selection;
mod stacks;

use expect_test::expect;

use crate::fixture::{Repo, Run};

const MODULE: &str = "variable \"size\" { default = 1 }\nresource \"terraform_data\" \"r\" { count = var.size }";

/// Units with the given files, beside a module that each may use as it is or as `../modules/m`.
fn units(files: &[(&str, &str)]) -> Repo {
    let repo = Repo::new("");
    repo.write("modules/m/main.tf", MODULE);
    for (name, text) in files {
        repo.write(&format!("{name}/terragrunt.hcl"), text);
        repo.write(&format!("{name}/main.tf"), MODULE);
    }
    repo
}

/// Each root's status, instances, diagnostics and deferred blocks.
fn digest(run: &Run) -> String {
    let mut text = String::new();
    for line in run.lines() {
        let list = |field: &str| line[field].as_array().cloned().unwrap_or_default();
        text += &format!("{}: {} {}\n", line["root"], line["status"], list("instances").len());
        for said in list("diagnostics") {
            let range = &said["range"];
            text += &format!(
                "  {}:{} {}. {}\n",
                range["filename"], range["start"]["line"], said["summary"], said["detail"]
            );
        }
        list("deferred")
            .iter()
            .for_each(|it| text += &format!("  {} {} {}\n", it["address"], it["cause"], it["origins"]));
    }
    text.replace("\\\"", "'").replace('"', "")
}

/// The planned value of one output of `root`, as JSON.
#[track_caller]
fn output(run: &Run, root: &str, name: &str) -> String {
    let line = run.lines().into_iter().find(|line| line["root"] == root && line["status"] != "error");
    line.unwrap_or_else(|| panic!("{run:?}"))["plan"]["output_changes"][name]["after"].to_string()
}

#[test]
fn a_unit_is_a_root_and_neither_its_parent_nor_its_source_is() {
    let repo = Repo::new(
        r#"
#- live/terragrunt.hcl
inputs = {}
#- live/variables.tf
#- live/app/terragrunt.hcl
include { path = find_in_parent_folders() }
terraform { source = get_env("PINNED") == "" ? "../../stacks//app" : "git::https://example.com/stacks.git" }
#- live/app/nested/terragrunt.hcl
terraform { source = "../../../stacks//app" }
#- stacks/app/main.tf
terraform {
  backend "s3" {}
}
#- stacks/unused/main.tf
#- plain/main.tf
#- json/terragrunt.hcl.json
#- stack/terragrunt.stack.hcl
"#,
    );
    repo.run("roots").check(expect![[r#"
        Root             Workspace  Why
        json             default    has a terragrunt.hcl
        live/app         default    has a terragrunt.hcl
        live/app/nested  default    has a terragrunt.hcl
        plain            default    nothing calls it (guessed)
        stack            default    has a terragrunt.hcl

        5 roots; 1 guessed, with no backend or provider block.
        [exit 0]
    "#]]);
}

#[test]
fn expand_takes_what_it_lacks_for_unknown() {
    let generate =
        "generate \"g\" {\npath = \"g.tf\"\nif_exists = \"error\"\ncontents = run_cmd(\"touch\", \"ran\")\n}";
    let repo = units(&[
        ("command", "inputs = { size = run_cmd(\"touch\", \"ran\") }"),
        (
            "dependency",
            "dependency \"d\" {\nconfig_path = \"../known\"\nmock_outputs = { n = 5 }\n}\ninputs = { size = dependency.d.outputs.n + 1 }",
        ),
        ("environment", "inputs = merge({ size = 2 }, jsondecode(get_env(\"MORE\")))"),
        ("generated", generate),
        ("generated-alias", generate),
        ("generated-variable", generate),
        ("known", "inputs = { size = 2, other = get_env(\"OTHER\") }"),
        ("secrets", "inputs = jsondecode(read_tfvars_file(\"secret.tfvars\"))"),
        ("source", "terraform { source = \"../modules/${get_env(\"WHICH\")}\" }"),
        ("unfetched", "terraform { source = \"tfr:///acme/thing/aws?version=1.0.0\" }"),
    ]);
    repo.write("generated-alias/more.tf", "resource \"aws_vpc\" \"v\" { provider = aws.west }");
    repo.write("generated-variable/more.tf", "locals { x = var.generated }");
    expect![[r#"
        command: partial 0
          terraform_data.r data [run_cmd()]
        dependency: partial 0
          terraform_data.r data [dependency.d.outputs]
        environment: partial 0
          terraform_data.r variable [get_env('MORE')]
        generated: partial 1
          generate.g.contents data [run_cmd()]
        generated-alias: partial 2
          generate.g.contents data [run_cmd()]
        generated-variable: partial 0
          generate.g.contents data [run_cmd()]
        known: complete 2
        secrets: partial 0
          terraform_data.r variable [read_tfvars_file('secret.tfvars')]
        source: partial 0
          terraform.source variable [get_env('WHICH')]
        unfetched: partial 0
          terraform.source module [terraform.source]
    "#]]
    .assert_eq(&digest(&repo.run("expand --json --offline --allow-run-cmd")));
    assert!(!repo.path().join("command/ran").exists());
}

#[test]
fn what_is_not_supported_is_refused_by_name_and_mistakes_have_places() {
    let arguments = "terraform {\nextra_arguments \"a\" {\ncommands = [\"plan\"]\narguments = [\"-target=x.y\"]\n}\n}";
    let repo = units(&[
        ("argument", "skip = true"),
        ("block", "terraform {\nretry {}\n}"),
        ("command", "locals { x = try(run_cmd(\"touch\", \"ran\"), 1) }"),
        ("cycle-a", "dependencies { paths = [\"../cycle-b\"] }"),
        ("cycle-b", "dependency \"a\" { config_path = \"../cycle-a\" }"),
        ("environment", "inputs = { size = get_env(\"UNSET\") }"),
        ("flag", arguments),
        ("function", "locals { x = try(get_the_future(), 1) }"),
        ("include", "include { path = \"../nothing.hcl\" }"),
        (
            "include-twice",
            "include { path = \"../block/terragrunt.hcl\" }\ninclude { path = \"../block/terragrunt.hcl\" }",
        ),
        ("locals", "locals {\na = local.b\nb = local.a\n}"),
        ("no-backend", "remote_state {\nbackend = \"local\"\nconfig = {}\n}"),
        ("ordered", "dependencies { paths = [\"../renamed\"] }"),
        ("reads-itself", "locals { x = read_terragrunt_config(\".\") }"),
        ("syntax", "inputs = {"),
        ("upstream", "dependency \"d\" { config_path = \"../syntax\" }"),
    ]);
    expect![[r#"
        argument: error 0
          terragrunt.hcl:1 Unknown argument. Terragrunt 1.0, whose rules tfwave follows, has no argument `skip` here.
        block: error 0
          terragrunt.hcl:2 Unknown block. Terragrunt 1.0, whose rules tfwave follows, has no block `retry` here.
        command: error 0
          terragrunt.hcl:1 run_cmd is not allowed. It runs a program, so it needs --allow-run-cmd.
        cycle-a: error 0
          null:null Cycle of roots. None of these can be planned first, since each waits for another: cycle-a, cycle-b.
        cycle-b: error 0
          null:null Cycle of roots. None of these can be planned first, since each waits for another: cycle-a, cycle-b.
        environment: error 0
          terragrunt.hcl:1 Terragrunt function failed. The environment variable UNSET is not set.
        flag: error 0
          terragrunt.hcl:4 Unsupported: -target in `extra_arguments`. tfwave cannot run a Terragrunt unit that uses -target in `extra_arguments`.
        function: error 0
          terragrunt.hcl:1 Unknown function. Terragrunt 1.0, whose rules tfwave follows, has no function `get_the_future` here.
        include: error 0
          terragrunt.hcl:1 Invalid Terragrunt setting. include.path names ../nothing.hcl, which is not a file.
        include-twice: error 0
          terragrunt.hcl:2 Invalid Terragrunt setting. include has no label, and only one include block may go without.
        locals: error 0
          terragrunt.hcl:3 Cycle in Terragrunt files. local.a depends on itself.
        no-backend: error 0
          terragrunt.hcl:2 Missing backend block. Without `generate`, remote_state needs a backend 'local' block.
        ordered: error 0
          terragrunt.hcl:1 Invalid Terragrunt setting. dependencies.paths has ../renamed, which is not a folder.
        reads-itself: error 0
          terragrunt.hcl:1 Cycle in Terragrunt files. terragrunt.hcl depends on itself.
        syntax: error 0
          terragrunt.hcl:1 Syntax error. Expected an expression, but found the end of the text.
        upstream: error 0
          ../syntax/terragrunt.hcl:1 Syntax error. Expected an expression, but found the end of the text.
    "#]].assert_eq(&digest(&repo.run("plan --json")));
    assert!(!repo.path().join("command/ran").exists());
}

#[test]
fn a_unit_in_json_may_build_on_an_exposed_dependency_of_the_same_name() {
    let repo = Repo::new(
        r#"
#- shared.hcl
dependency "net" {
  config_path  = "${get_terragrunt_dir()}/../net"
  mock_outputs = { zone = "south", from = basename(abspath(".")) }
}
#- net/terragrunt.hcl
#- net/main.tf unit/main.tf
variable "value" { default = {} }
output "value" { value = var.value }
#- unit/terragrunt.hcl.json
{
  "include": { "path": "../shared.hcl", "expose": true, "merge_strategy": "no_merge" },
  "locals": { "zone": "${upper(\"north\")}" },
  "dependency": {
    "net": {
      "config_path": "${include.dependency.net.config_path}",
      "mock_outputs": "${merge(include.dependency.net.mock_outputs, { zone = local.zone })}"
    }
  },
  "inputs": { "value": "${dependency.net.outputs}" }
}
"#,
    );
    repo.write("unit/main.tf", "variable \"value\" { type = any }\noutput \"value\" { value = var.value }");
    assert_eq!(output(&repo.run("plan --json unit"), "unit", "value"), r#"{"from":"unit","zone":"NORTH"}"#);
}

#[test]
fn env_vars_choose_the_workspace_and_may_hold_a_dependencys_outputs() {
    let repo = units(&[
        (
            "unit",
            r#"
dependency "d" {
  config_path  = "../other"
  mock_outputs = { size = 3 }
}
terraform {
  extra_arguments "a" {
    commands = ["plan"]
    env_vars = { TF_WORKSPACE = "blue", TF_VAR_size = dependency.d.outputs.size }
  }
}"#,
        ),
        ("other", ""),
    ]);
    repo.write("unit/more.tf", "output \"both\" { value = [terraform.workspace, var.size] }");
    assert_eq!(output(&repo.run("plan --json unit"), "unit", "both"), r#"["blue","3"]"#);
}

#[test]
fn a_dependency_is_read_in_its_own_workspace_and_not_in_its_readers() {
    let workspace = |name: &str| {
        format!(
            "terraform {{\nextra_arguments \"a\" {{\ncommands = [\"plan\", \"apply\", \"output\"]\n\
             env_vars = {{ TF_WORKSPACE = \"{name}\" }}\n}}\n}}\n"
        )
    };
    let reading =
        "dependency \"d\" { config_path = \"../b-net\" }\ninputs = { size = length(dependency.d.outputs.name) }";
    let repo = units(&[("a-app", &(workspace("blue") + reading)), ("b-net", &workspace("green"))]);
    repo.write("b-net/more.tf", "output \"name\" { value = terraform.workspace }");
    repo.write("a-app/more.tf", "output \"size\" { value = var.size }");
    assert_eq!(repo.run("plan --cascade --out .plan").status, 0);
    assert_eq!(repo.run("apply .plan --auto-approve --json").statuses(), ["a-app: applied", "b-net: applied"]);
    assert_eq!(output(&repo.run("plan --json a-app"), "a-app", "size"), "\"5\"");
}

#[test]
fn a_git_source_keeps_its_hidden_files_and_a_generated_file_reaches_a_called_module() {
    let repo = Repo::new(
        r#"
#- app/main.tf
module "lib" { source = "../lib" }
output "seen" { value = [fileexists(".hidden"), module.lib.word] }
#- app/.hidden
#- lib/main.tf
output "word" { value = "plain" }
#- local/terragrunt.hcl
include { path = "../patch.hcl" }
terraform { source = "..//app" }
#- remote/terragrunt.hcl
include { path = "../patch.hcl" }
terraform { source = "git::file://${get_repo_root()}//app" }
#- patch.hcl
generate "patch" {
  path      = "../lib/patch_override.tf"
  if_exists = "error"
  contents  = "output \"word\" { value = \"patched\" }"
}
"#,
    );
    let run = repo.commit().run("plan --json local remote");
    assert_eq!(
        ["local", "remote"].map(|unit| output(&run, unit, "seen")),
        [r#"[false,"patched"]"#, r#"[true,"patched"]"#]
    );
}

#[test]
fn a_local_state_is_found_where_terragrunt_runs_terraform() {
    let repo = Repo::of_corpus("chain");
    repo.write("unit/terragrunt.hcl", "terraform { source = \"..//network\" }\ninputs = { zones = [] }");
    repo.write("unit/cwd.tf", "output \"cwd\" { value = path.cwd }");
    let plan = || repo.run("plan --json unit").lines()[0]["plan"].clone();
    assert!(plan()["prior_state"]["values"]["root_module"]["resources"].is_null());
    let folder = plan()["output_changes"]["cwd"]["after"].as_str().unwrap().to_owned();
    repo.write(
        &format!("{folder}/terraform.tfstate"),
        std::fs::read(repo.path().join("network/terraform.tfstate")).unwrap(),
    );
    assert_eq!(plan()["prior_state"]["values"]["root_module"]["resources"].as_array().unwrap().len(), 2);
}
