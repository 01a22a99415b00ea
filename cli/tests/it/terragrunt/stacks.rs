//! Stacks, beyond the answers in `corpora/terragrunt`.

use expect_test::expect;

use super::{digest, output};
use crate::fixture::Repo;

const STACK: &str = r#"
#- catalog/echo/terragrunt.hcl
dependency "other" {
  config_path  = "../first"
  enabled      = values.reads
  mock_outputs = { word = "mock" }
}
inputs = { word = "${values.word} ${dependency.other.outputs.word}" }
#- catalog/echo/main.tf
variable "word" {}
output "word" { value = var.word }
#- live/terragrunt.stack.hcl
unit "first" {
  source = "../catalog/echo"
  path   = "first"
  values = { word = "one", reads = false }
}
unit "second" {
  source = "../catalog/echo"
  path   = "second"
  values = { word = get_env("WORD", "two"), reads = true }
}
"#;
const SECOND: &str = "live/.terragrunt-stack/second";

#[test]
fn a_stack_is_planned_without_being_generated_and_whatever_was_generated_before() {
    let repo = Repo::new(STACK);
    assert_eq!(output(&repo.run("plan --json --cascade"), SECOND, "word"), "\"two one mock\"");
    assert_eq!(output(&repo.run(&format!("plan --json {SECOND}")), SECOND, "word"), "\"two mock\"");
    assert!(!repo.path().join("live/.terragrunt-stack").exists());

    repo.write(&format!("{SECOND}/terragrunt.values.hcl"), "word = \"stale\"");
    repo.write(&format!("{SECOND}/main.tf"), "{");
    repo.write(&format!("{SECOND}/gone.tf"), "{");
    repo.write(&format!("{SECOND}/.terragrunt-stack-manifest"), format!("/{SECOND}/gone.tf\0"));
    assert_eq!(output(&repo.run("plan --json live"), SECOND, "word"), "\"two mock\"");
}

#[test]
fn a_stack_is_applied_in_order() {
    let repo = Repo::new(STACK);
    assert_eq!(repo.run("plan --cascade --out .plan").status, 0);
    let run = repo.run("apply .plan --auto-approve --json");
    assert_eq!(run.statuses(), ["live/.terragrunt-stack/first: applied".to_owned(), format!("{SECOND}: applied")]);
    assert_eq!(repo.run(&format!("plan --json {SECOND}")).statuses(), [format!("{SECOND}: clean")]);
}

#[test]
fn a_change_to_the_stack_or_to_a_template_reaches_its_units() {
    for (path, reached) in [("live/terragrunt.stack.hcl", 2), ("catalog/echo/more.tf", 2), ("README.md", 0)] {
        let repo = Repo::new(STACK).commit();
        repo.write(path, std::fs::read_to_string(repo.path().join(path)).unwrap_or_default() + "\n");
        assert_eq!(repo.run("roots --json --affected HEAD").lines().len(), reached, "{path}");
    }
}

#[test]
fn only_a_filter_for_stacks_keeps_one_from_being_generated() {
    let repo = Repo::new(STACK);
    for (filter, units) in [("!./live", 2), ("!./live | type=stack", 0), ("!second", 1)] {
        repo.write(".terragrunt-filters", filter);
        assert_eq!(repo.run("roots --json").lines().len(), units, "{filter}");
    }
}

#[test]
fn what_keeps_a_stack_from_being_read_is_reported_as_a_root() {
    let unit = |source: &str, path: &str| format!("unit \"u\" {{\nsource = {source}\npath = {path}\n}}");
    let repo = Repo::new("#- catalog/terragrunt.hcl\ninputs = values\n#- catalog/main.tf");
    for (stack, text) in [
        ("empty", String::new()),
        ("escaping", unit("\"../catalog\"", "\"../../u\"")),
        ("missing", unit("\"../nothing\"", "\"u\"")),
        ("no-values", unit("\"../catalog\"", "\"u\"")),
        ("remote", unit("\"git::https://example.com/units.git//u?ref=v1\"", "\"u\"")),
        ("unknown", unit("\"../catalog\"", "get_env(\"UNSET\")")),
    ] {
        repo.write(&format!("{stack}/terragrunt.stack.hcl"), text);
    }
    expect![[r#"
        empty: error 0
          terragrunt.stack.hcl:1 Empty stack. A stack needs at least one `unit` or `stack` block.
        escaping: error 0
          terragrunt.stack.hcl:3 Invalid Terragrunt setting. unit.u.path must be a relative path that stays inside the stack.
        missing/.terragrunt-stack/u: error 0
          ../../terragrunt.stack.hcl:2 Invalid Terragrunt setting. unit.u.source names no folder.
        no-values/.terragrunt-stack/u: complete 0
        remote/.terragrunt-stack/u: partial 0
          unit.u.source module [unit.u.source]
        unknown: partial 0
          unit.u.path variable [get_env('UNSET')]
    "#]].assert_eq(&digest(&repo.run("expand --json --offline")));
    let run = repo.run("plan --json --offline");
    assert!(run.statuses().iter().all(|status| status.ends_with("error")) && run.stdout.contains("UNSET is not set"));
}

#[test]
fn a_stack_that_includes_itself_is_refused() {
    let block = |name| format!("stack \"{name}\" {{\nsource = get_env(\"HERE\")\npath = \"{name}\"\n}}\n");
    let repo = Repo::new(&format!("#- terragrunt.stack.hcl\n{}{}{}", block("a"), block("b"), block("c")));
    let run = crate::fixture::Run::of(repo.command("plan --json").env("HERE", repo.path()));
    assert!(run.stdout.contains("Stack includes itself"), "{run:?}");
}
