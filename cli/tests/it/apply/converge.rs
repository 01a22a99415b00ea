//! Plans with deferred blocks.

use crate::fixture::Repo;

const STAIRS: &str = r#"
#- main.tf
variable "size" {}
resource "terraform_data" "a" { input = var.size }
resource "terraform_data" "b" {
  count = terraform_data.a.output
  input = "x${count.index}"
}
resource "terraform_data" "c" { for_each = toset(terraform_data.b[*].output) }
"#;

#[test]
fn one_command_goes_through_every_round_with_the_plans_variables() {
    let repo = Repo::new(STAIRS);
    repo.save_plan("--allow-deferred --var size=2");
    let run = repo.apply_saved("--converge");
    assert_eq!((run.status, run.statuses()), (0, vec![".: applied".into()]));
    assert_eq!(repo.objects("."), ["a", "b[0]", "b[1]", "c[\"x0\"]", "c[\"x1\"]"]);
    assert_eq!(repo.apply("--destroy --var size=2").done().len(), 5);
    let destroyed = repo.read("terraform.tfstate");
    assert_eq!(repo.apply("--destroy --var size=2").statuses(), [".: clean"]);
    assert_eq!(repo.read("terraform.tfstate"), destroyed);
}

#[test]
fn without_converge_a_deferred_root_is_not_finished() {
    let repo = Repo::new(STAIRS);
    repo.run("plan --out .plan --var size=2");
    assert_eq!(
        (repo.apply_saved("--converge").errors(), repo.objects(".")),
        (vec!["The plan is deferred".into()], vec![])
    );
    repo.save_plan("--allow-deferred --var size=2");
    let run = repo.apply_saved("");
    assert_eq!((run.status, run.statuses(), repo.objects(".")), (1, vec![".: deferred".into()], vec!["a".into()]));
}

#[test]
fn a_replacement_that_was_asked_for_is_made_once() {
    let repo = Repo::new(STAIRS);
    repo.save_plan("--allow-deferred --var size=1");
    repo.apply_saved("--converge");
    repo.save_plan("--allow-deferred --var size=1 --replace terraform_data.a");
    let run = repo.apply_saved("--converge");
    assert_eq!((run.status, run.done()), (0, vec!["delete a".into(), "create a".into()]));
}

#[test]
fn a_round_without_progress_stops_with_its_cause() {
    let repo = Repo::new(
        r#"
#- main.tf
resource "terraform_data" "restless" { triggers_replace = uuid() }
resource "terraform_data" "never" { count = length(terraform_data.restless.id) }
"#,
    );
    repo.save_plan("--allow-deferred");
    let run = repo.apply_saved("--converge");
    assert_eq!((run.status, &*run.errors()[0], run.done()), (1, "No progress", vec!["create restless".into()]));
    assert!(run.stdout.contains("waits for terraform_data.restless.id"), "{run:?}");
}
