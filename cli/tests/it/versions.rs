//! `required_version`.

use expect_test::expect;
use serde_json::Value;

use crate::fixture::Repo;

fn pinned(constraints: &str, rest: &str) -> String {
    format!("terraform {{ required_version = \"{constraints}\" }}\n{rest}\n")
}

/// Each root's status and errors, and then what the run said.
fn outcomes(repo: &Repo) -> String {
    let run = repo.run("plan --json");
    let describe = |line: &Value| {
        let details = line["diagnostics"].as_array().into_iter().flatten().map(|it| it["detail"].as_str().unwrap());
        let [root, status] = ["root", "status"].map(|key| line[key].as_str().unwrap());
        format!("{root}: {}\n", [status].into_iter().chain(details).collect::<Vec<_>>().join(" | "))
    };
    run.lines().iter().map(describe).collect::<String>() + &run.stderr
}

#[test]
fn the_pins_of_a_root_and_its_modules_must_leave_one_release() {
    let repo = Repo::new("");
    let call = "module \"m\" { source = \"../modules/m\" }";
    repo.write("modules/m/main.tf", pinned(">= 1.9", ""));
    repo.write("agrees/main.tf", pinned("~> 1.10.0", call));
    repo.write("conflicts/main.tf", pinned("~> 1.6.0", call));
    repo.write("json/main.tf.json", r#"{"terraform": {"required_version": "1.5.7"}}"#);
    repo.write("later/main.tf", pinned("1.15.6", ""));
    repo.write("none/main.tf", pinned("> 1.9, < 1.3", ""));
    repo.write("ours/main.tf", pinned("~> 1.6", call));
    repo.write("overridden/main.tf", pinned("~> 1.6.0", call));
    repo.write("overridden/a_override.tf", pinned(">= 1", ""));
    repo.write("tofu/main.tofu", pinned("~> 1.8.0", ""));
    expect![[r#"
        agrees: clean
        conflicts: error | No release 1.x of Terraform meets all of "~> 1.6.0, >= 1.9".
        json: clean
        later: clean
        none: error | No release 1.x of Terraform meets "> 1.9, < 1.3".
        ours: clean
        overridden: clean
        tofu: clean
        4 roots pin a release other than Terraform 1.15.5 or OpenTofu 1.11.5, whose rules tfwave follows.
    "#]]
    .assert_eq(&outcomes(&repo));
}

#[test]
fn a_later_release_is_named_when_something_is_unknown() {
    let repo = Repo::new("#- modules/m/main.tf\nlocals { a = yet_to_come() }");
    repo.write("block/main.tf", pinned(">= 1.17", "yet_to_come {}"));
    repo.write("caller/main.tf", pinned("~> 1.16.0", "module \"m\" { source = \"../modules/m\" }"));
    repo.write("older/main.tf", pinned("~> 1.6.0", "yet_to_come {}"));
    expect![[r#"
        block: error | Terraform has no top-level `yet_to_come` block. If this is new in Terraform 1.17.0, which `required_version` asks for, that version is the likely cause: tfwave follows 1.15.5.
        caller: error | Unknown function. No function is called `yet_to_come`. If this is new in Terraform 1.16.0, which `required_version` asks for, that version is the likely cause: tfwave follows 1.15.5.
        older: error | Terraform has no top-level `yet_to_come` block.
        1 root pins a release other than Terraform 1.15.5, whose rules tfwave follows.
    "#]].assert_eq(&outcomes(&repo));
}
