//! Actions in reports and in an apply. The recorded cases hold their JSON to Terraform's.

use expect_test::expect;

use crate::fixture::{Repo, Run};
use crate::plan;

const ANNOUNCED: &str = r#"
#- main.tf
variable "announce" { type = bool }
action "local_command" "announce" {
  config {
    command   = "touch"
    arguments = ["invoked", sensitive("hunter2")]
    stdin     = terraform_data.it.id
  }
}
resource "terraform_data" "it" {
  lifecycle {
    action_trigger {
      events    = [after_create]
      condition = var.announce
      actions   = [action.local_command.announce]
    }
  }
}
"#;

#[test]
fn a_plan_shows_each_invocation_and_no_secret() {
    let run = Run::of(&mut Repo::new(ANNOUNCED).command_with_providers("plan --var announce=true"));
    let shown: Vec<_> =
        run.stdout.lines().skip_while(|line| !line.contains("* action.")).take(7).map(|line| &line[2..]).collect();
    expect![[r#"
        * action.local_command.announce will be invoked after terraform_data.it is created
            + arguments = [
                + "invoked",
                + (sensitive value),
              ]
            + command   = "touch"
            + stdin     = (known after apply)"#]]
    .assert_eq(&shown.join("\n"));
    assert!(run.stdout.contains("1 action to invoke"), "{run:?}");
}

#[test]
fn an_apply_refuses_only_a_plan_that_invokes_an_action() {
    let repo = Repo::new(ANNOUNCED);
    let apply = |announce: bool| {
        assert_eq!(plan(&repo, &format!("--out .plan --var announce={announce}")).status, 0);
        Run::of(&mut repo.command_with_providers("apply .plan --auto-approve --json"))
    };
    let refused = apply(true);
    assert_eq!(refused.status, 1);
    assert!(refused.stdout.contains("The plan invokes action.local_command.announce"), "{refused:?}");
    assert_eq!(plan(&repo, "--var announce=true").statuses(), [".: changes"]);

    assert_eq!(apply(false).statuses(), [".: applied"]);
    assert_eq!(plan(&repo, "--var announce=true").statuses(), [".: clean"]);
    assert!(!repo.path().join("invoked").exists());
}
