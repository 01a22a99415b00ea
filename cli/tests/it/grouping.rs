//! What a reviewer is shown: losses first, and each edit once.

use expect_test::expect;

use crate::fixture::Repo;

const SERVICE: &str = r#"
#- modules/service/main.tf
variable "name" {}
variable "size" { default = 1 }
resource "terraform_data" "task" {
  count = 2
  input = { name = "${var.name}-${count.index}", memory = 512 * var.size, tags = { Team = var.name } }
}
resource "terraform_data" "queue" { triggers_replace = "v1" }
"#;

/// Applied and committed roots that each call the service, by one of two names. The second is twice as large.
fn services(count: usize) -> Repo {
    let repo = Repo::new(SERVICE);
    for root in 0..count {
        let call = if root % 2 == 0 { "app" } else { "web" };
        let size = if root == 1 { 2 } else { 1 };
        let module = format!(
            "module \"{call}\" {{\n source = \"../../modules/service\"\n name = \"r{root}\"\n size = {size}\n}}"
        );
        repo.write(&format!("live/r{root:02}/main.tf"), module + "\nresource \"terraform_data\" \"alarm\" {}\n");
    }
    repo.applied().commit()
}

#[test]
fn one_edit_is_shown_once_with_the_values_that_differ() {
    let repo = services(3);
    repo.edit("modules/service/main.tf", "512", "768");
    repo.edit("modules/service/main.tf", "v1", "v2");
    repo.run("plan --affected main").check(expect![[r#"
        3 roots: 3 with changes.
        Plan: 0 to add, 6 to change, 3 to replace, 0 to destroy.

        ── Destroyed or replaced ───────────────────────────────────────────────────────────────────────────

        -/+ module.app.terraform_data.queue in live/r00 will be replaced, as triggers_replace changes
        -/+ module.web.terraform_data.queue in live/r01 will be replaced, as triggers_replace changes
        -/+ module.app.terraform_data.queue in live/r02 will be replaced, as triggers_replace changes

        ── Roots ───────────────────────────────────────────────────────────────────────────────────────────

        Root      Status   Add  Change  Replace  Destroy
        live/r00  changes    -       2        1        -
        live/r01  changes    -       2        1        -
        live/r02  changes    -       2        1        -
        Total                -       6        3        -

        ── Why these roots were chosen ─────────────────────────────────────────────────────────────────────

          · loads modules/service/main.tf
          3 roots     live/r00, live/r01, live/r02

        ── Changes in each of 3 roots ──────────────────────────────────────────────────────────────────────

          live/r00, live/r01, live/r02

        -/+ module.*.terraform_data.queue will be replaced: 3 instances in 3 roots
              ~ id = (known after apply)
              ~ triggers_replace = "v1" -> "v2" # forces replacement
          instances   module.app.terraform_data.queue, module.web.terraform_data.queue

          ~ module.*.terraform_data.task[*] will be updated in place: 6 instances in 3 roots
              ~ input.memory = 512 -> 768
              ~ output = (known after apply)
          instances   module.app.terraform_data.task[0], module.app.terraform_data.task[1],
                      module.web.terraform_data.task[0], module.web.terraform_data.task[1]
          shown for   module.app.terraform_data.task[0] in live/r00
          differs in  module.web.terraform_data.task[0] in live/r01: ~ input.memory = 1024 -> 1536

        Some lists are cut short; --verbose shows them whole.
        3 roots: 3 with changes.
        Plan: 0 to add, 6 to change, 3 to replace, 0 to destroy.
        [stderr]
        Root      Affected as it
        live/r00  loads modules/service/main.tf
        live/r01  loads modules/service/main.tf
        live/r02  loads modules/service/main.tf
        [exit 0]
    "#]]);
    repo.run("plan --affected main --format markdown").check(expect![[r###"
        ## Plan

        **3 roots: 3 with changes.**

        - Plan: 0 to add, 6 to change, 3 to replace, 0 to destroy.

        ### Destroyed or replaced

        ```diff
        - module.app.terraform_data.queue in live/r00 will be replaced, as triggers_replace changes
        - module.web.terraform_data.queue in live/r01 will be replaced, as triggers_replace changes
        - module.app.terraform_data.queue in live/r02 will be replaced, as triggers_replace changes
        ```

        ### Roots

        | Root | Status | Add | Change | Replace | Destroy |
        |---|---|--:|--:|--:|--:|
        | `live/r00` | 🔵&nbsp;changes | | 2 | 1 | |
        | `live/r01` | 🔵&nbsp;changes | | 2 | 1 | |
        | `live/r02` | 🔵&nbsp;changes | | 2 | 1 | |

        ### Why these roots were chosen

        <details><summary>1 reason</summary><ul><li><code>loads modules/service/main.tf</code>: <code>live/r00</code>, <code>live/r01</code>, <code>live/r02</code></li></ul></details>

        ### Changes

        <details open><summary><code>live/r00</code>, <code>live/r01</code>, <code>live/r02</code> (9 in all)</summary>

        ```diff
        - module.*.terraform_data.queue will be replaced: 3 instances in 3 roots
        !   id = (known after apply)
        !   triggers_replace = "v1" -> "v2" # forces replacement
        #   instances: module.app.terraform_data.queue, module.web.terraform_data.queue

        ! module.*.terraform_data.task[*] will be updated in place: 6 instances in 3 roots
        !   input.memory = 512 -> 768
        !   output = (known after apply)
        #   instances: module.app.terraform_data.task[0], module.app.terraform_data.task[1], module.web.terraform_data.task[0], module.web.terraform_data.task[1]
        #   shown for: module.app.terraform_data.task[0] in live/r00
        #   differs in: module.web.terraform_data.task[0] in live/r01: ~ input.memory = 1024 -> 1536
        ```

        </details>
        [stderr]
        Root      Affected as it
        live/r00  loads modules/service/main.tf
        live/r01  loads modules/service/main.tf
        live/r02  loads modules/service/main.tf
        [exit 0]
    "###]]);

    let whole = repo.run("plan --verbose").stdout;
    assert_eq!((whole.matches("── Changes in live/r0").count(), whole.matches("~ memory").count()), (3, 6), "{whole}");
}

#[test]
fn blocks_of_different_modules_and_different_attributes_stay_apart() {
    let call = |source| format!("module \"m\" {{ source = \"../modules/{source}\" }}");
    let repo = Repo::new(
        "#- modules/x/main.tf\nresource \"terraform_data\" \"r\" { input = 1 }
#- modules/y/main.tf\nresource \"terraform_data\" \"r\" { input = 2 }
#- c/main.tf\nresource \"terraform_data\" \"r\" { input = 1 }
#- d/main.tf\nresource \"terraform_data\" \"r\" { triggers_replace = 1 }",
    );
    repo.write("a/main.tf", call("x"));
    repo.write("b/main.tf", call("y"));
    assert_eq!(repo.run("plan").stdout.matches("will be created").count(), 4);
}

#[test]
fn a_module_edit_in_a_hundred_roots_gives_a_short_comment_that_leads_with_the_loss() {
    let repo = services(100);
    repo.edit("modules/service/main.tf", "Team = var.name", "Team = var.name, Managed = true");
    repo.edit("live/r57/main.tf", "alarm", "alert");
    for flags in ["--affected main", "--affected main --format markdown", "--changed main --format markdown"] {
        let report = repo.run(&format!("plan {flags}")).stdout;
        let loss = report.lines().position(|line| line.contains("terraform_data.alarm in live/r57 will be destroyed"));
        assert!(loss.is_some_and(|line| line < 12) && report.lines().count() < 100, "{report}");
        assert_eq!(report.matches("Managed").count(), 1, "{report}");
    }
}

#[test]
fn every_lost_instance_is_named_with_its_root() {
    let repo = services(20);
    repo.edit("modules/service/main.tf", "count = 2", "count = 0");
    for format in ["markdown", "text"] {
        let report = repo.run(&format!("plan --format {format}")).stdout;
        let losses = report.split_once("Destroyed or replaced").unwrap().1.split_once("Status").unwrap().0;
        assert!(losses.contains("as its index is beyond the count: 40 instances in 20 roots"), "{losses}");
        assert!((0..20).all(|root| losses.contains(&format!("live/r{root:02}"))), "{losses}");
        assert!(losses.contains("module.web.terraform_data.task[1]"), "{losses}");
    }
}

#[test]
fn warnings_are_left_out_first_and_losses_last() {
    let blocks = |name: &str| {
        let block = |n| format!("resource \"terraform_data\" \"{name}{n}\" {{ input = \"{}\" }}\n", "x".repeat(150));
        (0..400).map(block).collect::<String>()
    };
    let repo = Repo::new("");
    repo.write("main.tf", blocks("old"));
    let repo = repo.applied();
    repo.write("main.tf", blocks("new"));
    repo.write("terraform.tfvars", "undeclared = 1");
    let comment = repo.run("plan --format markdown").stdout;
    let losses = comment.split_once("| Root").unwrap().0;
    assert!(comment.len() <= 65_000 && (0..400).all(|n| losses.contains(&format!("old{n} will be destroyed"))));
    assert!(comment.contains("under Changes; 1 item under Warnings") && !comment.contains("### Warnings"), "{comment}");
}

#[test]
fn a_diff_hides_what_is_empty_pairs_a_sets_elements_and_marks_a_long_line() {
    let repo = Repo::new(
        r#"
#- main.tf
resource "terraform_data" "gone" { input = { name = "a", note = "", rules = [], owner = null, off = false } }
output "rules" { value = toset([{ port = 22, from = "office" }, { port = 80, from = "anywhere" }]) }
output "image" { value = "123456789012.dkr.ecr.eu-west-1.example.com/platform/payments/checkout-service:1.41.7-alpine" }
"#,
    )
    .applied();
    repo.edit("main.tf", "resource", "# resource");
    repo.edit("main.tf", "port = 80", "port = 443");
    repo.edit("main.tf", "41.7", "42.7");
    let report = repo.run("plan").stdout;
    let changes = report.split_once("── Changes").unwrap().1.lines().skip(2).filter(|line| !line.contains("- id "));
    expect![[r#"
          - terraform_data.gone will be destroyed, as it is no longer in the configuration
              - input  = {
                  - name = "a"
                  - off  = false
                }
              - output = {
                  - name = "a"
                  - off  = false
                }

          ~ output.image = "123456789012.dkr.ecr.eu-west-1.example.com/platform/payments/checkout-service:1.41.7-alpine" -> "123456789012.dkr.ecr.eu-west-1.example.com/platform/payments/checkout-service:1.42.7-alpine"
                # changed: …service:1.[-41-]{+42+}.7-alpine
          ~ output.rules = [
              ~ {
                    from = "anywhere"
                  ~ port = 80 -> 443
                },
                # 1 unchanged element
            ]

        1 root: 1 with changes.
        Plan: 0 to add, 0 to change, 1 to destroy, 2 outputs to set or remove."#]].assert_eq(&changes.collect::<Vec<_>>().join("\n"));
}
