//! Hooks around a plan. Those around an apply are tested with `apply`.

use std::fs;

use expect_test::expect;

use super::{digest, output, units};
use crate::fixture::{Repo, Run};

/// A hook that runs `script` for `command`.
fn hook(kind: &str, name: &str, command: &str, script: &str, more: &str) -> String {
    format!("{kind}_hook {name:?} {{\ncommands = [{command:?}]\nexecute = [\"sh\", \"-c\", {script:?}]\n{more}\n}}\n")
}

/// One that writes its name in the unit's `log`.
fn logging(kind: &str, name: &str, command: &str, more: &str) -> String {
    hook(kind, name, command, "echo $TG_CTX_HOOK_NAME $TG_CTX_COMMAND >>${get_terragrunt_dir()}/log", more)
}

fn terraform(hooks: &[String]) -> String {
    format!("terraform {{\n{}}}\n", hooks.concat())
}

fn log(repo: &Repo, unit: &str) -> String {
    fs::read_to_string(repo.path().join(unit).join("log")).unwrap_or_default().trim().replace('\n', ", ")
}

#[test]
fn without_leave_only_a_hook_that_cannot_change_the_plan_is_done_without() {
    let one = |kind, command, more| terraform(&[logging(kind, "h", command, more)]);
    let repo = units(&[
        ("after-init", &one("after", "init", "")),
        ("after-plan", &one("after", "plan", "")),
        ("before-apply", &one("before", "apply", "")),
        ("before-init", &one("before", "init", "")),
        ("before-plan", &one("before", "plan", "")),
        ("disabled", &one("before", "plan", "if = false")),
    ]);
    expect![[r#"
        after-init: error 0
          terragrunt.hcl:2 Hook is not allowed. It has after_hook.h for `init`, and tfwave runs hooks only with --allow-run-cmd.
        after-plan: changes 0
          terragrunt.hcl:2 Hooks are not run. Without --allow-run-cmd, tfwave skips after_hook.h. That cannot change a plan.
        before-apply: changes 0
        before-init: error 0
          terragrunt.hcl:2 Hook is not allowed. It has before_hook.h for `init`, and tfwave runs hooks only with --allow-run-cmd.
        before-plan: error 0
          terragrunt.hcl:2 Hook is not allowed. It has before_hook.h for `plan`, and tfwave runs hooks only with --allow-run-cmd.
        disabled: changes 0
    "#]].assert_eq(&digest(&repo.run("plan --json")));
    assert_eq!(repo.run("drift --json before-plan").statuses(), ["before-plan: error"]);
    expect![[r#"
        after-init: partial 1
          after_hook.h data [after_hook.h]
        after-plan: complete 1
        before-apply: complete 1
        before-init: partial 1
          before_hook.h data [before_hook.h]
        before-plan: partial 1
          before_hook.h data [before_hook.h]
        disabled: complete 1
    "#]]
    .assert_eq(&digest(&repo.run("expand --json --allow-run-cmd")));
    assert_eq!(fs::read_dir(repo.path().join("before-plan")).unwrap().count(), 2);
}

#[test]
fn hooks_run_in_terragrunts_order() {
    let steps = ["plan", "init", "init-from-module", "terragrunt-read-config", "apply"];
    let hooks = steps
        .into_iter()
        .flat_map(|step| ["after", "before"].map(|kind| logging(kind, &format!("{kind}-{step}"), step, "")));
    let repo = units(&[("unit", &terraform(&hooks.collect::<Vec<_>>()))]);
    assert_eq!(repo.run("plan --json --allow-run-cmd").statuses(), ["unit: changes"]);
    let log = log(&repo, "unit");
    let names: Vec<_> = log.split(", ").filter_map(|line| line.split(' ').next()).collect();
    assert_eq!(
        names.join(" "),
        "after-terragrunt-read-config before-init-from-module after-init-from-module before-init after-init \
         before-plan after-plan"
    );
}

#[test]
fn a_failure_skips_the_hooks_that_do_not_ask_for_it() {
    let others = [
        logging("before", "skipped", "plan", ""),
        logging("after", "skipped", "plan", ""),
        logging("after", "always", "plan", "run_on_error = true"),
        logging("error", "matching", "plan", "on_errors = [\"quota\"]"),
        logging("error", "other", "plan", "on_errors = [\"throttled\"]"),
    ];
    let failing = |kind| hook(kind, "failing", "plan", "echo over quota; exit 3", "");
    let repo = units(&[
        ("after", &terraform(&[&[failing("after")], &others[1..]].concat())),
        ("before", &terraform(&[&[failing("before")], &others[..]].concat())),
        ("plan", &terraform(&others[1..])),
    ]);
    repo.write("plan/more.tf", "output \"o\" { value = file(\"quota\") }");
    let run = repo.run("plan --json --allow-run-cmd");
    assert_eq!(run.statuses(), ["after: error", "before: error", "plan: error"]);
    assert!(run.stderr.contains("over quota") && !run.stdout.contains("over quota"), "{run:?}");
    let logs = ["after", "before", "plan"].map(|unit| log(&repo, unit));
    assert_eq!(logs, ["always plan", "always plan, matching plan", "always plan, matching plan"]);
}

#[test]
fn the_plan_is_of_the_files_that_hooks_leave_and_each_plan_starts_afresh() {
    let script =
        "echo >>main.tf; echo 'output \"size\" { value = '$TF_VAR_size' }' >>main.tf; rm broken.tf; echo made >made";
    let hooks = terraform(&[hook("before", "h", "plan", script, "")]);
    let repo = units(&[("unit", &format!("{hooks}inputs = {{ size = 2 }}"))]);
    repo.write("unit/broken.tf", "{");
    repo.write("unit/more.tf", "output \"made\" { value = file(\"made\") }");
    for _ in 0..2 {
        let run = repo.run("plan --json --allow-run-cmd");
        assert_eq!([output(&run, "unit", "size"), output(&run, "unit", "made")], ["2", "\"made\\n\""]);
    }
    assert_eq!(fs::read_to_string(repo.path().join("unit/main.tf")).unwrap(), super::MODULE);
}

#[test]
fn expand_does_not_fail_a_unit_for_what_its_hooks_might_make() {
    let hooks = terraform(&[logging("before", "h", "plan", "")]);
    let repo = units(&[("file", &hooks), ("module", &hooks)]);
    repo.write("file/more.tf", "output \"o\" { value = filemd5(\"package.zip\") }");
    repo.write("module/more.tf", "module \"m\" { source = \"./built\" }");
    let run = repo.run("expand --json");
    assert_eq!(run.statuses(), ["file: partial", "module: partial"]);
    assert_eq!(run.stdout.matches("A hook of the unit may see to this").count(), 2);
}

#[test]
fn a_workspace_that_a_hook_selects_must_be_the_one_that_is_planned() {
    let script = "mkdir -p .terraform; printf blue >.terraform/environment";
    let repo = units(&[("unit", &terraform(&[hook("before", "h", "plan", script, "")]))]);
    let plan = |flags| Run::of(&mut repo.command(&format!("plan --json --allow-run-cmd {flags}")));
    assert!(plan("").stdout.contains("Workspace differs"));
    assert_eq!(plan("").lines()[0]["workspace"], "blue");
    assert_eq!(plan("--workspace blue").statuses(), ["unit: changes"]);
}

#[test]
fn the_errors_block_has_a_hook_or_a_plan_tried_again_but_hides_no_failure() {
    let retry = |pattern: &str| {
        format!(
            "errors {{\nretry \"r\" {{\nretryable_errors = [{pattern}]\nmax_attempts = 3\nsleep_interval_sec = 0\n}}\n}}"
        )
    };
    let flaky = terraform(&[hook("before", "h", "plan", "echo >>tries; echo busy; test $(wc -l <tries) = 3", "")]);
    let counting = terraform(&[logging("before", "try", "plan", "")]);
    let ignore = "errors {\nignore \"i\" { ignorable_errors = [\".*\"] }\n}";
    let repo = units(&[
        ("hook", &format!("{flaky}{}", retry("\"busy\""))),
        ("ignored", ignore),
        ("negated", &format!("{counting}{}", retry("\"!absent\", \".*\""))),
        ("plan", &format!("{counting}{}", retry("\"absent\""))),
    ]);
    for unit in ["ignored", "negated", "plan"] {
        repo.write(&format!("{unit}/more.tf"), "output \"o\" { value = file(\"absent\") }");
    }
    let run = repo.run("plan --json --allow-run-cmd");
    assert_eq!(run.statuses(), ["hook: changes", "ignored: error", "negated: error", "plan: error"]);
    assert!(run.stdout.contains("Error is not ignored"));
    assert_eq!(["negated", "plan"].map(|unit| log(&repo, unit).matches("try").count()), [1, 3]);
}
