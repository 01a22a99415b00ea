//! Flags and exit statuses.

use expect_test::expect;

use crate::fixture::{Repo, Run};

const ECHO: &str = r#"
#- main.tf
variable "x" { default = "default" }
output "x" { value = var.x }
#- a.vars
x = "file"
"#;

fn echoed(run: &Run) -> String {
    run.lines()[0]["plan"]["output_changes"]["x"]["after"].as_str().unwrap().to_owned()
}

#[test]
fn flags_take_one_dash_or_two_and_a_space_or_an_equals_sign() {
    let repo = Repo::new(ECHO);
    for flags in
        ["-json -var x=1", "--json --var x=1", "-var=x=1 -format=json", "--var=x=1 -refresh=false -no-color -json"]
    {
        assert_eq!(echoed(&repo.run(&format!("plan {flags}"))), "1", "{flags}");
    }
    assert_eq!(echoed(&repo.run("--json plan -var x=-var")), "-var");
}

#[test]
fn the_last_of_var_and_var_file_wins() {
    let repo = Repo::new(ECHO);
    assert_eq!(echoed(&repo.run("plan --json -var x=flag -var-file a.vars")), "file");
    assert_eq!(echoed(&repo.run("plan --json -var-file a.vars -var x=flag")), "flag");
    assert_eq!(echoed(&repo.run("plan --json -var x=1 -var-file a.vars -var x=2")), "2");
    assert_eq!(echoed(&Run::of(repo.command("plan --json").env("TF_VAR_x", "environment"))), "environment");
}

#[test]
fn a_var_fails_every_root_only_if_none_declares_it() {
    let repo = Repo::new("#- a/main.tf\nvariable \"x\" {}\n#- b/main.tf\nlocals {}");
    assert_eq!(repo.run("plan --json -var x=1").statuses(), ["a: clean", "b: clean"]);
    assert_eq!(repo.run("plan --json -var x=1 -var y=1").statuses(), ["a: error", "b: error"]);
}

#[test]
fn a_wrong_command_line_exits_1_and_prints_no_result() {
    let repo = Repo::new(ECHO);
    for arguments in [
        "",
        "frobnicate",
        "plan --nope",
        "plan --jobs 0",
        "plan --format xml",
        "plan -refresh=maybe",
        "plan -destroy -refresh-only",
        "plan -refresh-only -refresh=false",
        "plan -destroy -replace a.b",
        "plan -target a",
        "plan -replace data.a.b",
        "plan -replace module.m",
        "plan missing",
        "plan --config missing.toml",
        "expand -destroy",
        "explain .",
        "explain --expand -destroy . var.x",
    ] {
        let run = repo.run(arguments);
        assert!(run.status == 1 && run.stdout.is_empty() && !run.stderr.is_empty(), "{arguments}: {run:?}");
    }
}

#[test]
fn a_malformed_var_is_not_repeated() {
    Repo::new(ECHO).run("plan -var hunter2").check(expect![[r#"
        [stderr]
        error: --var takes NAME=VALUE

        Usage: tfwave [OPTIONS] <COMMAND>

        For more information, try '--help'.
        [exit 1]
    "#]]);
}

#[test]
fn help_and_version_succeed() {
    let repo = Repo::new("");
    for arguments in ["--help", "-help", "plan -h", "-version"] {
        let run = repo.run(arguments);
        assert!(run.status == 0 && run.stdout.contains("tfwave"), "{arguments}: {run:?}");
    }
}

#[test]
fn finding_no_roots_is_not_success() {
    Repo::new("#- README.md\nNothing here.").run("plan").check(expect![[r#"
        [stderr]
        error: No roots found
          No folder under the given paths is a Terraform root. A folder of .tf files is always one when it
          is named on the command line.
        [exit 1]
    "#]]);
}

#[test]
fn the_exit_status_is_that_of_the_worst_root() {
    let repo = Repo::new(
        r#"
#- clean/main.tf
locals {}
#- changes/main.tf
resource "terraform_data" "a" {}
#- deferred/main.tf
resource "terraform_data" "a" {}
resource "terraform_data" "b" { count = length(terraform_data.a.id) }
#- error/main.tf
output "x" { value = upper(null) }
#- partial/main.tf
variable "n" {}
resource "terraform_data" "a" { count = var.n }
"#,
    );
    for (arguments, status) in [
        ("plan clean changes", 0),
        ("plan -detailed-exitcode clean", 0),
        ("plan -detailed-exitcode clean changes", 2),
        ("plan -detailed-exitcode changes error", 1),
        ("plan -detailed-exitcode changes deferred", 1),
        ("plan --allow-deferred deferred", 0),
        ("plan --allow-deferred -detailed-exitcode deferred", 2),
        ("plan --allow-deferred deferred error", 1),
        ("plan partial", 1),
        ("expand changes partial", 0),
        ("expand deferred", 1),
        ("expand --allow-deferred deferred", 0),
        ("roots", 0),
    ] {
        for format in ["text", "json"] {
            assert_eq!(repo.run(&format!("{arguments} --format {format}")).status, status, "{arguments} as {format}");
        }
    }
}

#[test]
fn the_library_writes_what_the_binary_prints() {
    let repo = Repo::new("#- main.tf\nresource \"terraform_data\" \"a\" {}");
    let (mut out, mut err) = (Vec::new(), Vec::new());
    let exit = tfwave::run(["plan", "-detailed-exitcode", repo.path().to_str().unwrap()], &mut out, &mut err);
    assert_eq!((exit, err.as_slice()), (tfwave::Exit::Changes, &[][..]));
    assert!(String::from_utf8(out).unwrap().contains("+ terraform_data.a will be created"));
}

#[test]
fn man_makes_its_folder_and_a_page_for_each_command() {
    let repo = Repo::new("");
    assert_eq!(repo.run("man share/man1").status, 0);
    for page in ["tfwave.1", "tfwave-plan.1", "tfwave-drift.1"] {
        assert!(std::fs::read_to_string(repo.path().join("share/man1").join(page)).unwrap().contains(".SH SYNOPSIS"));
    }
}
