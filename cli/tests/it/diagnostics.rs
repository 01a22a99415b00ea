//! The codes of diagnostics.

use serde_json::json;
use tfwave::{Code, Diagnostic};

use crate::fixture::{Repo, Run};

fn codes(run: &Run) -> Vec<String> {
    let lines = run.lines();
    let diagnostics = lines.iter().flat_map(|line| line["diagnostics"].as_array().unwrap());
    diagnostics.map(|diagnostic| diagnostic["code"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn the_manual_lists_every_code_and_no_other() {
    let rows = include_str!("../../../docs/diagnostics.md").lines().filter(|line| line.starts_with("| `"));
    let mut listed: Vec<_> = rows.map(str::to_owned).collect();
    for code in Code::ALL {
        let row = format!("| `{code}` | {} |", code.summary());
        let position = listed.iter().position(|listed| *listed == row);
        listed.remove(position.unwrap_or_else(|| panic!("docs/diagnostics.md lacks the row\n{row}")));
    }
    assert!(listed.is_empty(), "these are not codes: {listed:?}");
}

#[test]
fn each_phase_gives_its_diagnostics_a_code() {
    let repo = Repo::new("");
    repo.write("a/main.tf", "locals { a = }");
    repo.write("b/main.tf", "locals { a = local.b }");
    repo.write("c/main.tf", "locals { a = [][0] }");
    repo.write("d/main.tf", r#"resource "terraform_data" "a" { output = 1 }"#);
    repo.write("e/main.tf", "locals {}");
    repo.write("e/terraform.tfstate", "{");
    let expected = ["syntax_error", "undeclared_reference", "invalid_index", "read_only_attribute", "damaged_state"];
    assert_eq!(codes(&repo.run("plan --json")), expected);
}

#[test]
fn a_sweep_that_was_saved_without_codes_shows_them() {
    let sample = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/samples/sweep-v1-second");
    let run = Run::of(Repo::new("").command("show --json").arg(sample));
    assert_eq!(codes(&run), ["invalid_index", "unknown_instances"]);
}

#[test]
fn a_saved_code_prevails_over_its_summary_unless_it_is_of_a_later_release() {
    let read = |summary: &str, code: Option<&str>| {
        let saved = json!({"severity": "error", "summary": summary, "detail": "", "code": code});
        serde_json::from_value::<Diagnostic>(saved).unwrap().code
    };
    assert_eq!(read("Invalid index", Some("from_provider")), Code::FromProvider);
    assert_eq!(read("Invalid index", Some("not_yet_invented")), Code::InvalidIndex);
    assert_eq!(read("creating S3 bucket: denied", None), Code::FromProvider);
}
