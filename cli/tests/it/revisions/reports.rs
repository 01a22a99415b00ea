//! The formats of `diff`.

use expect_test::expect;

use super::edit;
use crate::fixture::Repo;

const FORMATS: [&str; 4] = ["text", "json", "markdown", "html"];

#[test]
fn equal_changes_are_grouped_and_removals_come_first() {
    let repo = Repo::new(
        r#"
#- modules/db/main.tf
resource "aws_db_instance" "db" { engine_version = "15" }
resource "aws_iam_policy" "access" {}
#- a/main.tf b/main.tf
module "db" { source = "../modules/db" }
#- c/main.tf
module "replica" { source = "../modules/db" }
#- d/main.tf
"#,
    )
    .commit();
    edit(&repo, "modules/db/main.tf", "15", "16");
    edit(&repo, "modules/db/main.tf", "\"aws_iam_policy\" \"access\" {}", "\"aws_kms_key\" \"key\" { rotate = true }");
    repo.run("diff HEAD").check(expect![[r#"
        ── Removed ─────────────────────────────────────────────────────────────────────────────────────────

          - module.db.aws_iam_policy.access is removed in 3 places
              also as module.replica.aws_iam_policy.access
              in a, b, c

        ── Changed ─────────────────────────────────────────────────────────────────────────────────────────

          ~ module.db.aws_db_instance.db changes in 3 places
              engine_version: "15" → "16"
              also as module.replica.aws_db_instance.db
              in a, b, c

        ── Added ───────────────────────────────────────────────────────────────────────────────────────────

          + module.db.aws_kms_key.key is added in 3 places
              rotate: true
              also as module.replica.aws_kms_key.key
              in a, b, c

        Compared with HEAD. 4 roots: 3 changed, 1 same. In all, 3 removals, 3 changes, 3 additions.
        [exit 0]
    "#]]);
    repo.run("diff HEAD --format markdown").check(expect![[r###"
        ## tfwave diff

        Compared with <code>HEAD</code>. 4 roots: 3 changed, 1 same. In all, 3 removals, 3 changes, 3 additions.

        ### Removed

        <details><summary><code>module.db.aws_iam_policy.access</code> is removed in 3 places</summary>

        <p>In <code>a</code>, <code>b</code>, <code>c</code>.</p>
        <p>Also as <code>module.replica.aws_iam_policy.access</code>.</p>
        </details>

        ### Changed

        <details><summary><code>module.db.aws_db_instance.db</code> changes in 3 places</summary>

        ```text
        engine_version: "15" → "16"
        ```

        <p>In <code>a</code>, <code>b</code>, <code>c</code>.</p>
        <p>Also as <code>module.replica.aws_db_instance.db</code>.</p>
        </details>

        ### Added

        <details><summary><code>module.db.aws_kms_key.key</code> is added in 3 places</summary>

        ```text
        rotate: true
        ```

        <p>In <code>a</code>, <code>b</code>, <code>c</code>.</p>
        <p>Also as <code>module.replica.aws_kms_key.key</code>.</p>
        </details>
        [exit 0]
    "###]]);
}

#[test]
fn no_format_shows_a_secret() {
    let repo = Repo::new(
        r#"
#- main.tf
terraform {
  backend "http" { address = "https://user:hunter1@example.test" }
}
variable "v" {
  default   = "hunter1"
  sensitive = true
}
data "a" "b" {}
provider "aws" { secret_key = "hunter1" }
resource "aws_db_instance" "db" {
  password = "hunter1"
  joined   = "${var.v}-${data.a.b.c}"
  looped   = [for it in data.a.b.c : var.v]
  tried    = try(data.a.b.c[var.v], var.v)
  nested   = [{ a = var.v }]
  keyed    = { (var.v) = 1 }
}
resource "kubernetes_secret" "s" { data = { a = "hunter1", b = aws_db_instance.db.password } }
resource "terraform_data" "copy" { input = aws_db_instance.db.password }
output "o" {
  value     = "hunter1"
  sensitive = true
}
"#,
    )
    .commit();
    edit(&repo, "main.tf", "hunter1", "hunter2");
    repo.write("added/main.tf", std::fs::read(repo.path().join("main.tf")).unwrap());
    for format in FORMATS {
        let run = repo.run(&format!("diff HEAD --verbose --format {format}"));
        assert!(run.status == 0 && run.stdout.contains("sensitive") && !run.stdout.contains("hunter"), "{run:?}");
    }
}

#[test]
fn users_text_stays_text() {
    let repo = Repo::new("#- main.tf").commit();
    let for_each = r#"{ "<script>@all" = "\u001b[31m```</details>" }"#;
    repo.write("main.tf", format!("resource \"a\" \"b\" {{\nfor_each = {for_each}\nv = each.value\n}}"));
    for format in FORMATS {
        let run = repo.run(&format!("diff HEAD --format {format}"));
        assert!(run.status == 0 && run.stdout.contains("@all") && !run.stdout.contains('\x1b'), "{run:?}");
        assert_eq!(run.stdout.contains("<script>"), matches!(format, "text" | "json"), "{run:?}");
    }
}

#[test]
fn markdown_fits_a_comment() {
    let repo = Repo::new("#- main.tf").commit();
    repo.write("main.tf", (0..2_000).map(|it| format!("resource \"a\" \"r{it}\" {{ b = 1 }}\n")).collect::<String>());
    let report = repo.run("diff HEAD --format markdown").stdout;
    assert!(report.len() < 65_536 && report.contains("left out to fit a comment"));
}
