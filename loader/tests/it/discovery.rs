use std::path::PathBuf;

use expect_test::expect;
use tfwave_loader::Repository;

use crate::fixture::{Fixture, brief};

fn roots(fixture: &Fixture, paths: &[&str], workspace: Option<&str>) -> String {
    let repository = fixture.repository();
    let roots = repository.discover(&paths.iter().map(PathBuf::from).collect::<Vec<_>>(), workspace).unwrap();
    let line = |root: &tfwave_loader::Root| {
        let guessed = if repository.is_guessed(root) { " guessed" } else { "" };
        let env: String = root.env.iter().map(|(name, value)| format!(" {name}={value}")).collect();
        let error = root.error.as_ref().map_or(String::new(), |error| format!(" {}", brief(error)));
        format!("{} {} {}{guessed}{env}{error}\n", root.name, root.workspace, root.reason.key())
    };
    roots.iter().map(line).collect()
}

#[test]
fn evidence_tells_roots_from_modules() {
    let fixture = Fixture::new(
        r#"
#- app/main.tf
provider "aws" {}
module "a" { source = "../alias" }
module "b" { source = "../stateful" }
#- app/shared.tf -> ../common/shared.tf
#- app-2/main.tf.json
{"terraform": {"cloud": {}}}
#- app/nested/main.tf
module "self" { source = "./" }
#- alias -> called
#- called/main.tf
#- common/shared.tf
terraform {
  backend "s3" {}
}
#- stateful/main.tf
#- stateful/terraform.tfstate
#- modules/unused/main.tf
#- x/_modules/locked/main.tf
#- x/_modules/locked/.terraform.lock.hcl
#- leftovers/main.tf~
#- leftovers/.#main.tf
#- .hidden/main.tf
#- loop -> .
"#,
    );
    expect![[r#"
        app default backend
        app-2 default backend
        app/nested default uncalled guessed
        stateful default state_file guessed
        x/_modules/locked default lock_file guessed
    "#]]
    .assert_eq(&roots(&fixture, &[], None));
}

#[test]
fn ignored_and_excluded_folders_are_skipped_unless_named() {
    let fixture = Fixture::new(
        r#"
#- .git/info/exclude
scratch
#- .gitignore
build*/
#- tfwave.toml
exclude = ["**/examples/**"]
#- a/.gitignore
!build-kept
#- a/build/main.tf
#- a/build-kept/main.tf
#- a/scratch/main.tf
#- a/examples/main.tf
#- a/examples/one/main.tf
"#,
    );
    expect![[r#"
        a/build-kept default uncalled guessed
    "#]]
    .assert_eq(&roots(&fixture, &[], None));
    expect![[r#"
        a/build default named guessed
        a/build-kept default named guessed
        a/examples/one default named guessed
    "#]]
    .assert_eq(&roots(&fixture, &["a", "./a/build/", "a/examples/one", "a/build-kept"], None));
}

const CONFIGURED: &str = r#"
#- tfwave.toml
[[roots]]
match = "teams/*/{name}/resources"
skip_if_exists = "../SKIP"
env = { TEAM = "{name}-{workspace}-{{name}}-${name}" }

[[roots]]
match = "teams/x/web/*"
workspaces = ["prod", "dev"]

[[roots]]
match = "teams/x/web/*"
workspaces = ["prod"]
env = { TEAM = "on-call" }
#- teams/x/web/resources/main.tf
#- teams/x/db/resources/main.tf
#- teams/x/db/resources/.terraform/environment
blue
#- teams/x/old/resources/main.tf
#- teams/x/old/SKIP
#- teams/x/empty/resources/README.md
#- teams/x/bare/README.md
#- other/main.tf
"#;

#[test]
fn entries_decide_what_is_a_root() {
    expect![[r#"
        teams/x/db/resources blue configured TEAM=db-blue-{name}-${name}
        teams/x/web/resources dev configured TEAM=web-dev-{name}-${name}
        teams/x/web/resources prod configured TEAM=on-call
    "#]]
    .assert_eq(&roots(&Fixture::new(CONFIGURED), &[], None));
}

#[test]
fn a_named_folder_is_a_root_with_the_settings_that_match_it() {
    let mut fixture = Fixture::new(CONFIGURED);
    fixture.environment.current_folder.push("teams/x/old/resources");
    expect![[r#"
        . default configured TEAM=old-default-{name}-${name}
        ../../../../other default named guessed
    "#]]
    .assert_eq(&roots(&fixture, &[".", "../../../../other"], None));
}

#[test]
fn a_chosen_workspace_leaves_out_roots_that_list_only_others() {
    let mut fixture = Fixture::new(CONFIGURED);
    fixture.set("TF_WORKSPACE", "qa");
    expect![[r#"
        teams/x/db/resources qa configured TEAM=db-qa-{name}-${name}
    "#]]
    .assert_eq(&roots(&fixture, &[], None));
    expect![[r#"
        teams/x/db/resources dev configured TEAM=db-dev-{name}-${name}
        teams/x/web/resources dev configured TEAM=web-dev-{name}-${name}
    "#]]
    .assert_eq(&roots(&fixture, &[], Some("dev")));
}

#[test]
fn a_wrong_path_or_workspace_is_refused() {
    let repository = Fixture::new("#- main.tf");
    let refusal =
        |path: &str, workspace| repository.repository().discover(&[path.into()], workspace).unwrap_err().summary;
    assert_eq!(refusal("missing", None), "Invalid path");
    assert_eq!(refusal("main.tf", None), "Invalid path");
    assert_eq!(refusal(".", Some("../up")), "Invalid workspace name");
}

#[test]
fn mistakes_in_the_settings_give_their_line() {
    let refusal = |text: &str| {
        let fixture = Fixture::new(&format!("#- tfwave.toml\n{text}"));
        let error = Repository::open(fixture.environment.clone(), None).err().unwrap();
        format!("{}: {}\n", error.place.unwrap().start.line, error.detail)
    };
    let mistakes = [
        "\nexclud = []",
        "[[roots]]\nmatch = '*'\nvar_file = []",
        "[[roots]]\nmatch = '{name}'\nbackend = { key = '{nmae}' }",
        "exclude = ['a[']",
        "[[drift.ignore]]\npaths = []",
        "[module_mirrors]\n'github.com/a/b//c' = 'x'",
    ];
    expect![[r#"
        2: In tfwave.toml: unknown field `exclud`, expected one of `engine`, `exclude`, `roots`, `settings`, `module_mirrors`, `drift`, `limits`, `policy`.
        3: In tfwave.toml: unknown field `var_file`, expected one of `match`, `skip_if_exists`, `engine`, `workspaces`, `vars`, `var_files`, `backend`, `backend_files`, `env`, `after`, `owners`.
        2: In tfwave.toml: this entry uses {nmae}, which its match does not capture. For the text itself, write {{nmae}}.
        1: In tfwave.toml: "a[" is not a valid pattern.
        1: In tfwave.toml: this entry needs an `address`, a `root`, or both.
        2: In tfwave.toml: A mirror stands for a whole repository, so its address has no //folder or ?ref.
    "#]].assert_eq(&mistakes.map(refusal).concat());
}

#[test]
fn settings_may_have_a_byte_order_mark_and_crlf() {
    let fixture = Fixture::new("#- tfwave.toml\n\u{feff}[[drift.ignore]]\r\naddress = '*'\r\npaths = ['tags']\r\n");
    assert_eq!(fixture.repository().config.drift_ignores[0].paths, ["tags"]);
}

#[test]
fn a_file_that_cannot_be_read_fails_its_root_alone() {
    let fixture =
        Fixture::new("#- dangling/a.tf -> gone\n#- loop/a.tf -> a.tf\n#- fine/a.tf\n#- pipe/a.tf\n#- huge/a.tf");
    fixture.write("latin/a.tf", b"\n# caf\xe9");
    fixture.write("wide/a.tf", b"\xff\xfe#\0");
    std::fs::File::create(fixture.top.join("huge/a.tf")).unwrap().set_len(65 << 20).unwrap();
    assert!(std::process::Command::new("mkfifo").arg(fixture.top.join("pipe/b.tf")).status().unwrap().success());
    expect![[r#"
        dangling: Error at a.tf:1: Unreadable file
        fine: loaded
        huge: Error at a.tf:1: File too large
        latin: loaded
        loop: Error at a.tf:1: Unreadable file
        pipe: Error at b.tf:1: Unreadable file
        wide: Error at a.tf:1: Invalid text encoding
    "#]]
    .assert_eq(&fixture.load(|_| "loaded".to_owned()));
}
