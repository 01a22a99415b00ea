//! Roots whose plans read outputs that the same apply then changes.

use crate::fixture::Repo;

const UPSTREAM: &str = r#"
#- up/main.tf
output "changing" { value = "old" }
output "steady" { value = "same" }
"#;

fn reading(root: &str, repeat: &str) -> String {
    let config = format!(r#"config = {{ path = "../{root}/terraform.tfstate" }}"#);
    format!("data \"terraform_remote_state\" \"it\" {{\n{repeat}\nbackend = \"local\"\n{config}\n}}\n")
}

#[test]
fn only_a_root_that_uses_a_changed_output_is_skipped() {
    let uses = [
        ("", "data.terraform_remote_state.it.outputs.NAME"),
        ("", r#"lookup(local.all.outputs, "NAME", "")"#),
        ("", r#"try(local.all["outputs"], {})["NAME"]"#),
        ("", "module.relay.given.outputs.NAME"),
        ("count = 1", "local.all[0].outputs.NAME"),
        ("count = 1", "one(local.all[*].outputs.NAME)"),
        ("", r#"[for name, value in local.all.outputs : value if name == "NAME"]"#),
    ];
    let repo = Repo::new(UPSTREAM);
    repo.write("modules/relay/main.tf", "variable \"given\" {}\noutput \"given\" { value = var.given }");
    repo.apply("up");
    repo.edit("up/main.tf", "old", "new");
    let mut expected = Vec::new();
    for (number, (repeat, expression)) in uses.iter().enumerate() {
        for name in ["changing", "steady"] {
            let body = format!(
                "locals {{ all = data.terraform_remote_state.it }}\n\
                 module \"relay\" {{\nsource = \"../modules/relay\"\ngiven = local.all\n}}\n\
                 resource \"terraform_data\" \"it\" {{ input = {} }}",
                expression.replace("NAME", name)
            );
            repo.write(&format!("{number}{name}/main.tf"), reading("up", repeat) + &body);
            let is_spared = name == "steady" && !expression.starts_with("[for");
            expected.push(format!("{number}{name}: {}", if is_spared { "applied" } else { "skipped" }));
        }
    }
    expected.push("up: applied".to_owned());
    repo.save_plan("");
    let run = repo.apply_saved("");
    assert_eq!((run.status, run.statuses()), (1, expected));
    assert!(run.stdout.contains("data.terraform_remote_state.it.outputs.changing"));
    assert!(repo.objects("0changing").is_empty());
}

#[test]
fn a_chain_converges_and_a_cascade_needs_no_second_round() {
    for (plan_flags, apply_flags) in [("", "--converge"), ("--cascade", "")] {
        let repo = Repo::new(UPSTREAM);
        let pass_on = r#"output "changing" { value = data.terraform_remote_state.it.outputs.changing }"#;
        repo.write("middle/main.tf", reading("up", "") + pass_on);
        repo.write("down/main.tf", reading("middle", "") + pass_on);
        repo.apply("--cascade");
        repo.edit("up/main.tf", "old", "new");
        repo.save_plan(plan_flags);
        assert_eq!(repo.apply_saved(apply_flags).statuses(), ["down: applied", "middle: applied", "up: applied"]);
        assert_eq!(repo.state("down")["outputs"]["changing"]["value"], "new");
    }
}

#[test]
fn roots_that_read_each_other_take_turns() {
    let repo = Repo::new("#- a/main.tf b/main.tf\noutput \"it\" { value = \"old\" }");
    repo.apply("");
    for (root, other) in [("a", "b"), ("b", "a")] {
        let own = r#"resource "terraform_data" "it" { input = data.terraform_remote_state.it.outputs.it }"#;
        repo.write(&format!("{root}/more.tf"), reading(other, "") + own);
        repo.edit(&format!("{root}/main.tf"), "old", "new");
    }
    repo.save_plan("");
    assert_eq!(repo.apply_saved("").statuses(), ["a: applied", "b: skipped"]);
}

const UNITS: &str = r#"
#- up/terragrunt.hcl
#- input/main.tf file/main.tf steady/main.tf
variable "value" {}
output "value" { value = var.value }
#- input/terragrunt.hcl
dependency "up" { config_path = "../up" }
inputs = { value = dependency.up.outputs.changing }
#- steady/terragrunt.hcl
dependency "up" { config_path = "../up" }
inputs = { value = dependency.up.outputs.steady }
#- file/terragrunt.hcl
dependency "up" { config_path = "../up" }
generate "values" {
  path      = "terraform.tfvars"
  if_exists = "overwrite"
  contents  = "value = \"${dependency.up.outputs.changing}\""
}
#- up/terraform.tfstate
{"version": 4, "serial": 1, "lineage": "l", "outputs": {
  "changing": {"value": "older", "type": "string"}, "steady": {"value": "same", "type": "string"}}}
"#;

#[test]
fn a_unit_is_outdated_by_its_dependency() {
    let planned = || {
        let repo = Repo::new(&format!("{UPSTREAM}{UNITS}"));
        repo.save_plan("");
        repo
    };
    assert_eq!(
        planned().apply_saved("").statuses(),
        ["file: skipped", "input: skipped", "steady: applied", "up: applied"]
    );

    let repo = planned();
    assert_eq!(repo.apply_saved("--converge").status, 0);
    assert_eq!(repo.run("plan --json").statuses(), ["file: clean", "input: clean", "steady: clean", "up: clean"]);

    let repo = planned();
    repo.write("input/unplanned.tf", r#"resource "terraform_data" "it" {}"#);
    assert_eq!(repo.apply_saved("--converge").errors(), ["Configuration changed since the plan"]);
}
