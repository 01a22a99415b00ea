//! Terragrunt units.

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
