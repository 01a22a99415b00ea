//! Terragrunt units.

use std::fs;
use std::path::PathBuf;

use crate::fixture::Repo;

const UNITS: &str = r#"
#- modules/echo/main.tf
variable "value" {}
resource "terraform_data" "it" { input = var.value }
output "value" { value = terraform_data.it.output }
#- root.hcl
terraform { source = "${get_parent_terragrunt_dir()}/modules/echo" }
remote_state {
  backend  = "local"
  config   = { path = "${get_terragrunt_dir()}/terraform.tfstate" }
  generate = { path = "backend.tf", if_exists = "overwrite" }
}
#- live/network/terragrunt.hcl
include { path = find_in_parent_folders("root.hcl") }
inputs = { value = "real" }
#- live/app/terragrunt.hcl
include { path = find_in_parent_folders("root.hcl") }
dependency "network" {
  config_path                             = "../network"
  mock_outputs                            = { value = "mock" }
  mock_outputs_allowed_terraform_commands = ["plan"]
}
inputs = { value = dependency.network.outputs.value }
"#;

#[test]
fn a_unit_gets_its_dependencys_final_outputs() {
    let repo = Repo::new(UNITS);
    repo.apply("--cascade");
    assert_eq!(repo.state("live/app")["outputs"]["value"]["value"], "real");
    assert_eq!(repo.apply("--destroy").done().len(), 2);
}

#[test]
fn a_plan_that_rests_on_mock_outputs_is_not_applied() {
    let repo = Repo::new(UNITS);
    repo.save_plan("live/app");
    assert_eq!(repo.apply_saved("").statuses(), ["live/app: error"]);
    repo.save_plan("");
    assert_eq!(repo.apply_saved("").errors(), ["Outputs changed since the plan"]);
    assert!(repo.objects("live/app").is_empty());
}

#[test]
fn a_unit_is_left_alone_where_terragrunt_would_do_more_or_less() {
    for (setting, flags) in [
        ("prevent_destroy = true", "--destroy"),
        ("exclude {\n if = true\n actions = [\"apply\"]\n}", "--replace terraform_data.it"),
        (
            "terraform {\n before_hook \"h\" {\n commands = [\"apply\"]\n execute = [\"true\"]\n}\n}",
            "--replace terraform_data.it",
        ),
    ] {
        let repo = Repo::new(UNITS);
        repo.apply("live/network");
        repo.edit("live/network/terragrunt.hcl", "inputs", &format!("{setting}\ninputs"));
        repo.save_plan(&format!("live/network {flags}"));
        assert_eq!(repo.apply_saved("").errors(), ["Unit cannot be applied"], "{setting}");
    }
}

/// One unit with `config`, whose object runs `script` when it is created.
fn scripted(config: &str, script: &str) -> Repo {
    let module = format!(
        "variable \"size\" {{ default = 1 }}\nresource \"terraform_data\" \"it\" {{\ninput = var.size\n\
         provisioner \"local-exec\" {{ command = {script:?} }}\n}}\n\
         output \"made\" {{ value = try(file(\"made\"), \"\") }}"
    );
    Repo::new(&format!("#- unit/terragrunt.hcl\n{config}\n#- unit/main.tf\n{module}"))
}

/// The names in the unit's working folder, which is two levels down in its cache.
fn working_files(repo: &Repo) -> Vec<String> {
    let inside = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    let files = inside(repo.path().join("unit/.terragrunt-cache")).flat_map(inside).flat_map(inside);
    let mut names: Vec<_> = files.map(|file| file.file_name().unwrap().to_string_lossy().into_owned()).collect();
    names.retain(|name| !name.contains("tfstate"));
    names.sort();
    names
}

#[test]
fn what_an_apply_writes_lasts_until_its_original_changes_and_no_copy_stays() {
    let repo = scripted("", "cp seed other; echo applied >made");
    repo.write("unit/seed", "");
    repo.write("unit/made", "committed");
    let made = || repo.run("plan --json").lines()[0]["plan"]["output_changes"]["made"]["after"].clone();
    repo.edit("unit/main.tf", "try(file(\"made\"), \"\")", "1");
    repo.apply("");
    assert_eq!(working_files(&repo), ["made", "other"]);
    repo.edit("unit/main.tf", "value = 1", "value = [file(\"made\"), fileset(\".\", \"o*\")]");
    assert_eq!(made().to_string(), r#"["applied\n",["other"]]"#);
    repo.write("unit/made", "edited");
    assert_eq!(made()[0], "edited");
}

#[test]
fn hooks_run_around_an_apply_and_what_they_did_for_the_plan_is_kept() {
    let hook = |kind: &str, command: &str, more: &str| {
        let script =
            format!("echo {kind} ${{get_terraform_command()}} $TG_CTX_COMMAND >>${{get_terragrunt_dir()}}/log{more}");
        format!(
            "{kind}_hook \"{command}\" {{\ncommands = [\"{command}\"]\nexecute = [\"sh\", \"-c\", \"{script}\"]\n}}\n"
        )
    };
    let hooks = [
        hook("before", "init", "; echo '# patched' >>main.tf"),
        hook("before", "apply", "; touch built"),
        hook("after", "apply", ""),
    ];
    let repo = scripted(&format!("terraform {{\n{}}}", hooks.concat()), "test -e built");
    repo.save_plan("--allow-run-cmd");
    assert_eq!(repo.apply_saved("").errors(), ["Unit cannot be applied"]);
    assert_eq!(repo.apply_saved("--allow-run-cmd").statuses(), ["unit: applied"]);
    assert_eq!(repo.read("unit/log"), "before plan init\nbefore apply apply\nafter apply apply\n");
}

#[test]
fn extra_arguments_for_an_apply_are_obeyed_or_refused() {
    let extra = |command: &str, setting: &str| {
        format!("extra_arguments \"{command}\" {{\ncommands = [\"{command}\"]\n{setting}\n}}\n")
    };
    for (setting, errors) in [
        ("arguments = [\"-auto-approve\", \"-lock-timeout=5m\", \"-parallelism=1\", \"-var=size=1\"]", &[][..]),
        ("arguments = [\"-var=size=2\"]", &["Unit cannot be applied"]),
        ("env_vars = { TF_VAR_size = 2 }", &["Unit cannot be applied"]),
        ("env_vars = { TF_WORKSPACE = \"other\" }", &["Workspace differs"]),
        ("arguments = [\"-target=a.b\"]", &["Unsupported: -target in `extra_arguments`"]),
        ("arguments = [\"-state=other\"]", &["Invalid Terragrunt setting"]),
    ] {
        let repo = scripted(&format!("terraform {{\n{}}}", extra("apply", setting)), "true");
        repo.edit("unit/main.tf", "default = 1", "\ntype = number\ndefault = 1\n");
        repo.save_plan("");
        assert_eq!(repo.apply_saved("").errors(), errors, "{setting}");
    }
    let blocks = [extra("plan", "env_vars = { READER = 1 }"), extra("apply", "env_vars = { WRITER = 1 }")];
    scripted(&format!("terraform {{\n{}}}", blocks.concat()), "test -z \"$READER\" -a -n \"$WRITER\"").apply("");
}
