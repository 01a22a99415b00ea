//! `--affected`.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;

use expect_test::expect;
use fastrand::Rng;
use serde_json::Value;

use crate::fixture::Repo;

/// Each root that is chosen, with its reasons.
fn affected(repo: &Repo, arguments: &str) -> String {
    let run = repo.run(&format!("roots --json --affected {arguments}"));
    let describe = |line: &Value| {
        let reasons = line["affected"].as_array().unwrap().iter().map(|it| format!("{} {}", it["route"], it["cause"]));
        format!("{}: {}\n", line["root"], reasons.collect::<Vec<_>>().join(", ")).replace('"', "")
    };
    run.lines().iter().map(describe).collect::<String>() + &run.stderr
}

fn append(repo: &Repo, path: &str, text: &str) {
    repo.write(path, fs::read_to_string(repo.path().join(path)).unwrap_or_default() + text);
}

#[test]
fn an_edit_to_a_leaf_module_of_the_demo_selects_its_callers_and_their_downstream_roots() {
    let after_edit = |path| {
        let repo = Repo::of_corpus("demo").commit();
        append(&repo, path, "\n# edited\n");
        affected(&repo, "HEAD")
    };
    expect![[r#"
        live/prod/payments: module modules/service/main.tf
        live/prod/storefront: module modules/service/main.tf
        live/staging: module modules/service/main.tf
    "#]]
    .assert_eq(&after_edit("modules/service/main.tf"));
    expect![[r#"
        live/prod/network: module modules/network/main.tf
        live/prod/payments: link live/prod/network
        live/prod/storefront: link live/prod/network
        live/staging: module modules/network/main.tf
    "#]]
    .assert_eq(&after_edit("modules/network/main.tf"));
    assert_eq!(after_edit("README.md"), "");
}

#[test]
fn changes_count_from_the_merge_base_whether_committed_staged_or_new() {
    let repo = Repo::new("#- committed/main.tf moved-on/main.tf new/main.tf staged/main.tf still/main.tf").commit();
    repo.git("branch work");
    append(&repo, "moved-on/main.tf", "# on main");
    let repo = repo.commit();
    repo.git("checkout -q work");
    append(&repo, "committed/main.tf", "# on work");
    let repo = repo.commit();
    repo.git("mv staged/main.tf staged/moved.tf");
    repo.write("new/ünï code.auto.tfvars", "");
    expect![[r#"
        committed: own committed/main.tf
        new: own new/ünï code.auto.tfvars
        staged: own staged/main.tf, own staged/moved.tf
    "#]]
    .assert_eq(&affected(&repo, "main"));
    repo.run("plan --affected main").check(expect![[r#"
        Root       Status  Add  Change  Destroy
        committed  clean     -       -        -
        new        clean     -       -        -
        staged     clean     -       -        -
        Total                -       -        -

        No state for committed at committed/terraform.tfstate
        No state for new at new/terraform.tfstate
        No state for staged at staged/terraform.tfstate

        ── Why these roots were chosen ─────────────────────────────────────────────────────────────────────

          · has committed/main.tf
          root        committed

          · has new/ünï code.auto.tfvars
          root        new

          · has staged/main.tf
          · has staged/moved.tf
          root        staged

        3 roots: 3 clean.
        Plan: 0 to add, 0 to change, 0 to destroy.
        [stderr]
        Root       Affected as it
        committed  has committed/main.tf
        new        has new/ünï code.auto.tfvars
        staged     has staged/main.tf, has staged/moved.tf
        [exit 0]
    "#]]);
    let nothing = repo.run("plan still --json --affected main");
    assert_eq!((nothing.status, &*nothing.stdout, &*nothing.stderr), (0, "", "No root is affected.\n"));
    assert!(repo.run("plan --affected=--nonsense").stderr.contains("no merge base of --nonsense"));
    assert!(Repo::new("#- main.tf").run("plan --affected main").stderr.contains("not in a git work tree"));
}

#[test]
fn a_root_is_in_when_what_it_reads_is_in_doubt() {
    let repo = Repo::new(
        r#"
#- broken/main.tf
output {{
#- known/main.tf
resource "terraform_data" "r" { input = templatefile("t.tpl", { id = timestamp() }) }
#- known/t.tpl
${id}
#- nested/main.tf
resource "terraform_data" "r" { input = templatefile("t.tpl", { id = timestamp() }) }
#- nested/t.tpl
${file(id)}
#- provider/main.tf
data "archive_file" "zip" { source_dir = "${path.module}/../code" }
#- unknown/main.tf
data "external" "names" {}
locals { texts = [for name in data.external.names.result : file(name)] }
"#,
    )
    .commit();
    assert_eq!(affected(&repo, "HEAD"), "");
    for path in ["code/index.js", "provider/script.sh", "provider/README.md", "known/notes.txt"] {
        repo.write(path, "");
    }
    expect![[r#"
        broken: doubt it cannot be loaded
        nested: doubt the file that main.tf:1 reads is unknown
        provider: file code/index.js, beside provider/script.sh
        unknown: doubt the file that main.tf:2 reads is unknown
    "#]]
    .assert_eq(&affected(&repo, "HEAD"));
}

#[test]
fn a_change_reaches_units_through_their_includes_sources_and_dependencies() {
    let after_edit = |path| {
        let repo = Repo::of_corpus("terragrunt");
        _ = ["functions", "escaping", "clobbering", "git"]
            .map(|unit| fs::remove_dir_all(repo.path().join("live").join(unit)).unwrap());
        let repo = repo.commit();
        append(&repo, path, "\n");
        let mut command = repo.command("roots --json --affected HEAD");
        let lines = crate::fixture::Run::of(command.env("TFWAVE_STAGE", "test")).lines();
        let roots: Vec<_> =
            lines.iter().map(|line| line["root"].as_str().unwrap().trim_start_matches("live/")).collect();
        format!("{path}: {}\n", roots.join(" "))
    };
    let paths = [
        "shared/banner.txt",
        "modules/label/main.tf",
        "live/common.tfvars",
        "live/variables/absent.tfvars",
        "live/files/source.txt",
        "live/own-backend/main.tf",
    ];
    expect![[r#"
        shared/banner.txt: deep shallow
        modules/label/main.tf: deep mocks network shallow unapplied unmocked
        live/common.tfvars: variables
        live/variables/absent.tfvars: variables
        live/files/source.txt: files
        live/own-backend/main.tf: mocks own-backend
    "#]]
    .assert_eq(&paths.map(after_edit).concat());
}

/// Makes repositories in which any text may end up in a plan, by each of the ways that there are.
struct Generator<'r> {
    repo: &'r Repo,
    random: Rng,
}

const ROOTS: usize = 8;
const MODULES: usize = 5;
const FILES: usize = 6;
const EDITS: usize = 12;

impl Generator<'_> {
    fn pick(&mut self, count: usize) -> usize {
        self.random.usize(..count)
    }

    /// An expression for a root or module that lies two folders down.
    fn reading(&mut self) -> String {
        let top = "${path.module}/../..";
        let n = self.pick(FILES);
        match self.pick(8) {
            0 => format!("try(file(\"{top}/data/{}/f{n}\"), \"gone\")", n % 2),
            1 => format!("fileexists(\"{top}/data/{}/f{n}\")", n % 2),
            2 => format!(
                "[for name in fileset(\"{top}/data/{}\", \"f*\") : filemd5(\"{top}/data/{0}/${{name}}\")]",
                n % 2
            ),
            3 => format!("try(templatefile(\"{top}/templates/t{}\", {{ top = \"{top}\" }}), \"gone\")", n % 2),
            4 => format!("try(file(\"{top}/links/file\"), \"gone\")"),
            5 => format!("fileset(\"{top}/links/folder\", \"*\")"),
            6 => format!("try(file(\"{top}/data/${{var.n % 2}}/f${{var.n}}\"), \"gone\")"),
            _ => self.random.u16(..).to_string(),
        }
    }

    /// It may call the modules from `first_module` on.
    fn body(&mut self, first_module: usize) -> String {
        let mut text = format!("variable \"n\" {{ default = {} }}\n", self.pick(FILES));
        let mut parts = vec![self.reading(), "var.n".to_owned()];
        if first_module < MODULES && self.random.bool() {
            let called = first_module + self.pick(MODULES - first_module);
            let source = if first_module == 0 && self.pick(4) == 0 {
                "links/module".to_owned()
            } else {
                format!("modules/m{called}")
            };
            let count = self.pick(3);
            let n = self.pick(FILES - 2);
            text +=
                &format!("module \"m\" {{\nsource = \"../../{source}\"\ncount = {count}\nn = count.index + {n}\n}}\n");
            parts.push("module.m[*].value".to_owned());
        }
        text + &format!("output \"value\" {{ value = jsonencode([{}]) }}\n", parts.join(", "))
    }

    fn root(&mut self, root: usize) {
        let mut text = self.body(0);
        if root > 0 && self.pick(3) == 0 {
            let config = format!("config = {{ path = \"../r{}/terraform.tfstate\" }}", self.pick(root));
            text += &format!("data \"terraform_remote_state\" \"up\" {{\nbackend = \"local\"\n{config}\n}}\n");
            text += "output \"up\" { value = data.terraform_remote_state.up.outputs }\n";
        }
        self.repo.write(&format!("live/r{root}/main.tf"), text);
    }

    fn link(&self, path: &str, target: &str) {
        let path = self.repo.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        _ = fs::remove_file(&path);
        symlink(target, path).unwrap();
    }

    /// Writes the `kind` of thing numbered `n`, anew.
    fn write(&mut self, kind: usize, n: usize) {
        let repo = self.repo;
        let noise = self.random.u16(..);
        let other = self.pick(FILES);
        match kind {
            0 => self.root(n % ROOTS),
            1 => repo.write(&format!("modules/m{}/main.tf", n % MODULES), self.body(n % MODULES + 1)),
            2 => repo.write(&format!("data/{}/f{}", n % 2, n % FILES), noise.to_string()),
            3 => repo.write(
                &format!("templates/t{}", n % 2),
                format!("${{file(\"${{top}}/data/{}/f{other}\")}}", other % 2),
            ),
            4 => repo.write(&format!("variables/v{}.tfvars", n % 2), format!("n = {other}")),
            5 => repo.write("shared/shared.tf", format!("output \"shared\" {{ value = {noise} }}")),
            6 => self.link("links/file", &format!("../data/{}/f{other}", other % 2)),
            7 => self.link("links/folder", &format!("../data/{}", other % 2)),
            8 => self.link("links/module", &format!("../modules/m{}", other % MODULES)),
            9 => {
                let entry = format!("match = \"live/r{other}\"\nvar_files = [\"../../variables/v{}.tfvars\"]", n % 2);
                repo.write(
                    "tfwave.toml",
                    format!("[[roots]]\nmatch = \"live/*\"\nskip_if_exists = \"SKIP\"\n[[roots]]\n{entry}"),
                );
            }
            10 => self.link(&format!("live/r{other}/shared.tf"), "../../shared/shared.tf"),
            11 => repo.write(&format!("live/r{other}/terraform.tfvars"), format!("n = {}", n % FILES)),
            12 => repo.write(&format!("live/r{other}/SKIP"), ""),
            _ => {
                let paths = [format!("data/{}/f{other}", other % 2), "shared/shared.tf".to_owned()].into_iter();
                let own = ["shared.tf", "terraform.tfvars", "SKIP"].map(|name| format!("live/r{other}/{name}"));
                if let Some(path) = paths.chain(own).nth(n % 5) {
                    _ = fs::remove_file(repo.path().join(path));
                }
            }
        }
    }
}

#[test]
fn every_root_whose_plan_changes_is_affected() {
    let mut changed = 0;
    let mut chosen = 0;
    let mut all = 0;
    for seed in 0..std::env::var("TFWAVE_TEST_SEEDS").map_or(15, |seeds| seeds.parse().unwrap()) {
        let repo = Repo::new("");
        let mut generator = Generator { repo: &repo, random: Rng::with_seed(seed) };
        (0..10).for_each(|kind| (0..ROOTS).for_each(|n| generator.write(kind, n)));
        (10..13).for_each(|kind| generator.write(kind, seed as usize));
        let plans = || {
            let outcome = |line: Value| {
                (
                    line["root"].as_str().unwrap().to_owned(),
                    (line["status"].clone(), line["plan"]["output_changes"].clone()),
                )
            };
            repo.run("plan --json --cascade").lines().into_iter().map(outcome).collect::<BTreeMap<_, _>>()
        };
        repo.git("init -q");
        let mut before = plans();
        for edit in 0..EDITS {
            ["add -A", "commit -q --allow-empty -m edit"].into_iter().for_each(|step| repo.git(step));
            let kind = generator.pick(16);
            let n = generator.pick(100);
            generator.write(kind, n);
            let after = plans();
            let affected = repo.run("roots --json --affected HEAD").lines();
            for (root, _) in after.iter().filter(|(root, plan)| before.get(*root) != Some(plan)) {
                assert!(
                    affected.iter().any(|line| line["root"] == *root),
                    "seed {seed}, edit {edit} of kind {kind}: {root}"
                );
                changed += 1;
            }
            chosen += affected.len();
            all += after.len();
            before = after;
        }
    }
    println!("{changed} plans changed and {chosen} roots were chosen, of {all}");
    assert!(changed * 10 > all && chosen * 2 < all, "{changed} plans changed and {chosen} roots were chosen, of {all}");
}

#[test]
fn a_path_that_a_provider_opens_and_that_is_unknown_is_a_doubt() {
    let repo = Repo::new(
        r#"
#- known/main.tf
data "local_file" "policy" { filename = "policy.json" }
#- unknown/main.tf
data "local_file" "pointer" { filename = "current.txt" }
data "local_file" "policy" { filename = data.local_file.pointer.content }
#- policies/v2.json
"#,
    )
    .commit();
    repo.write("policies/v2.json", "{}");
    assert_eq!(affected(&repo, "main"), "unknown: doubt the file that main.tf:2 reads is unknown\n");
}
