//! Changes that cross from root to root, and `--changed`.

use expect_test::expect;

use super::{diff, edit, outline};
use crate::fixture::Repo;

fn linked() -> Repo {
    let reader = |name: &str, upstream: &str, output: &str| {
        format!(
            r#"
#- {name}/main.tf
data "terraform_remote_state" "up" {{
  backend = "local"
  config  = {{ path = "../{upstream}/terraform.tfstate" }}
}}
locals {{ outputs = data.terraform_remote_state.up.outputs }}
resource "terraform_data" "r" {{ input = local.outputs.{output} }}
output "passed" {{ value = terraform_data.r.output }}"#
        )
    };
    let source = r#"
#- source/main.tf
resource "terraform_data" "r" { triggers_replace = "one" }
resource "terraform_data" "other" { input = "a" }
output "id" { value = terraform_data.r.id }
output "name" { value = "fixed" }"#;
    let readers = [reader("id", "source", "id"), reader("name", "source", "name"), reader("far", "id", "passed")];
    Repo::new(&(source.to_owned() + &readers.concat())).commit()
}

#[test]
fn a_change_reaches_only_the_roots_that_read_an_output_which_it_may_change() {
    let repo = linked();
    edit(&repo, "source/main.tf", "one", "two");
    expect![[r#"
        far: changed
          ? data.terraform_remote_state.up reads output.passed of id, which may change
        id: changed
          ? data.terraform_remote_state.up reads output.id of source, which may change
        name: same
        source: changed
          change terraform_data.r
            triggers_replace: "one" -> "two"
    "#]]
    .assert_eq(&diff(&repo));
    expect![[r#"
        far: changed
          ? data.terraform_remote_state.up reads output.passed of id, which may change
    "#]]
    .assert_eq(&outline(&repo.run("diff HEAD far --json")));
    repo.run("roots --changed HEAD").check(expect![[r#"
        Root    Workspace  Why                         Depends on  Affected as it
        far     default    nothing calls it (guessed)  id          is in doubt, since data.terraform_remote_state.up reads output.passed of id, which may change
        id      default    nothing calls it (guessed)  source      is in doubt, since data.terraform_remote_state.up reads output.id of source, which may change
        source  default    nothing calls it (guessed)              changes terraform_data.r

        3 roots; 3 guessed, with no backend or provider block.
        [exit 0]
    "#]]);
}

#[test]
fn a_refactoring_plans_nothing() {
    let repo = linked();
    edit(&repo, "source/main.tf", "\"one\" }", "local.version }\nlocals { version = \"one\" }");
    let run = repo.run("plan --changed HEAD --cascade --out saved --json");
    assert_eq!((run.status, &*run.stdout), (0, ""), "{run:?}");
    assert_eq!(repo.run("show saved").status, 0);
    assert_eq!(repo.run("drift --changed HEAD --json").stdout, "");
}

#[test]
fn changes_that_the_branch_does_not_account_for_are_marked_as_already_pending() {
    let repo = Repo::new(
        r#"
#- main.tf
resource "terraform_data" "edited" { input = "one" }
resource "terraform_data" "reader" { input = terraform_data.edited.output }
"#,
    );
    assert_eq!([repo.run("plan --out saved").status, repo.run("apply saved --auto-approve").status], [0, 0]);
    repo.write("merged.tf", "resource \"terraform_data\" \"merged\" {}\noutput \"o\" { value = 1 }");
    let repo = repo.commit();
    edit(&repo, "main.tf", "one", "two");
    let pending = serde_json::json!(["output.o", "terraform_data.merged"]);
    assert_eq!(repo.run("plan --changed HEAD --json").lines()[0]["already_pending"], pending);
    for format in ["text", "markdown", "html"] {
        let report = repo.run(&format!("plan --changed HEAD --format {format}")).stdout;
        assert!(report.contains("will be created (already pending)"), "{report}");
        assert!(!report.contains("in place (already pending)"), "{report}");
    }
    assert!(!repo.run("plan --affected HEAD").stdout.contains("already pending"));
}
