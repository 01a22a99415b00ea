//! Drift as text, Markdown and JSON, from two nights that were saved in format 1.

use std::fs;

use expect_test::expect;
use serde_json::json;

use crate::fixture::{Repo, Run};

/// `first` was saved the night before `second`, and was its baseline.
fn show(arguments: &str) -> Run {
    let arguments = arguments.replace("first", "sweep-v1-first").replace("second", "sweep-v1-second");
    let samples = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/samples");
    Run::of(Repo::new("").command(&format!("show {arguments}")).current_dir(samples))
}

#[test]
fn text_tells_new_continuing_resolved_and_unchecked_apart() {
    show("second").check(expect![[r#"
        Root          Status    Drifted  New  Resolved  Unchecked  Add  Deferred
        live/billing  error           ?    ?         ?          1    ?         ?
        live/dns      deferred        -    -         -          -    1         1
        live/edge     drifted         2    1         1          -    -         -
        live/queue    changes         -    -         -          -    1         -
        live/quiet    clean           -    -         -          -    -         -
        Total                         2    1         1          1    2         1

        ── Errors ──────────────────────────────────────────────────────────────────────────────────────────

        error: Invalid index
         --> live/billing/main.tf:5:25
          |
        5 | output "rate" { value = [][0] }
          |                         ^^^^^
          This is a tuple of length 0, so it has no index 0.
          root        live/billing

        ── Deferred ────────────────────────────────────────────────────────────────────────────────────────

        deferred: the for_each of terraform_data.record is unknown until apply
         --> live/dns/main.tf:5:49
          |
        5 | resource "terraform_data" "record" { for_each = toset(local.names) }
          |                                                 ^^^^^^^^^^^^^^^^^^
          born in     terraform_data.certificate.id
          passes      terraform_data.certificate.id  live/dns/main.tf:1
                      local.names                    live/dns/main.tf:3  split() loses the keys
                      terraform_data.record          live/dns/main.tf:5  through toset()
          apply first -target=terraform_data.certificate
          or rewrite  Use keys that are written in the configuration, and keep what is unknown in the
                      values, as in `for_each = { for name, item in var.items : name => item.id }`.
          root        live/dns

        ── New drift in live/edge ──────────────────────────────────────────────────────────────────────────

          ! aws_ssm_parameter.route["</script><script>alert(1)</script>```|\u001b[2J"] was changed outside Terraform
              + tags.Note = "<img src=x onerror=alert(2)> @team"
              + tags_all.Note = "<img src=x onerror=alert(2)> @team"
              ~ value = (sensitive value)
              ~ version = 1 -> 2
            The next apply would undo this.

        ── Continuing drift in live/edge ───────────────────────────────────────────────────────────────────

          ! aws_ssm_parameter.route["api"] was changed outside Terraform, reported since 2026-12-25
              ~ tags.Owner = "edge" -> "someone"
              ~ tags_all.Owner = "edge" -> "someone"
            The next apply would undo this.

        ── Not checked again ───────────────────────────────────────────────────────────────────────────────

          ? local_file.rates had been deleted, first found on 2026-12-25
          root        live/billing

        ── Resolved ────────────────────────────────────────────────────────────────────────────────────────

          = aws_ssm_parameter.route["old"] had drifted in tags.Owner, tags_all.Owner, first found on 2026-12-25
          root        live/edge

        ── Unapplied changes in live/dns ───────────────────────────────────────────────────────────────────

          + terraform_data.certificate will be created
              + id = (known after apply)

        ── Unapplied changes in live/queue ─────────────────────────────────────────────────────────────────

          + terraform_data.jobs will be created
              + id     = (known after apply)
              + input  = {
                  + retries = 3
                }
              + output = (known after apply)

        5 roots: 1 failed, 1 deferred, 1 drifted, 1 with changes, 1 clean.
        Drift: 2 objects drifted, 1 new, 1 resolved.
        Unapplied: 2 to add, 1 block deferred.
        Not checked: 1 root, 1 earlier finding.
        [exit 1]
    "#]]);
}

#[test]
fn markdown_keeps_users_text_inside_code() {
    show("second --format markdown").check(expect![[r###"
        ## Drift sweep

        **5 roots: 1 failed, 1 deferred, 1 drifted, 1 with changes, 1 clean.**

        - Drift: 2 objects drifted, 1 new, 1 resolved.
        - Unapplied: 2 to add, 1 block deferred.
        - Not checked: 1 root, 1 earlier finding.

        ### Errors

        <details open><summary><code>live/billing</code> (1)</summary>

        ```diff
        - Invalid index
        #   This is a tuple of length 0, so it has no index 0.
        #   at: main.tf:5
        #   source: output "rate" { value = [][0] }
        ```

        </details>

        ### Roots

        | Root | Status | Drifted | New | Resolved | Unchecked | Add | Deferred |
        |---|---|--:|--:|--:|--:|--:|--:|
        | `live/billing` | 🔴&nbsp;error | ? | ? | ? | 1 | ? | ? |
        | `live/dns` | 🟣&nbsp;deferred | | | | | 1 | 1 |
        | `live/edge` | 🟠&nbsp;drifted | 2 | 1 | 1 | | | |
        | `live/queue` | 🔵&nbsp;changes | | | | | 1 | |
        | `live/quiet` | 🟢&nbsp;clean | | | | | | |

        ### New drift

        <details open><summary><code>live/edge</code> (1)</summary>

        ````diff
        ! aws_ssm_parameter.route["</script><script>alert(1)</script>```|\u001b[2J"] was changed outside Terraform
        +   tags.Note = "<img src=x onerror=alert(2)> @team"
        +   tags_all.Note = "<img src=x onerror=alert(2)> @team"
        !   value = (sensitive value)
        !   version = 1 -> 2
        #   The next apply would undo this.
        ````

        </details>

        ### Continuing drift

        <details open><summary><code>live/edge</code> (1)</summary>

        ```diff
        ! aws_ssm_parameter.route["api"] was changed outside Terraform, reported since 2026-12-25
        !   tags.Owner = "edge" -> "someone"
        !   tags_all.Owner = "edge" -> "someone"
        #   The next apply would undo this.
        ```

        </details>

        ### Deferred

        <details><summary><code>live/dns</code> (1)</summary>

        ```diff
        ! the for_each of terraform_data.record is unknown until apply
        #   at: main.tf:5
        #   source: resource "terraform_data" "record" { for_each = toset(local.names) }
        #   born in: terraform_data.certificate.id
        #   apply first: -target=terraform_data.certificate
        #   or rewrite: Use keys that are written in the configuration, and keep what is unknown in the values, as in `for_each = { for name, item in var.items : name => item.id }`.
        #   passes: terraform_data.certificate.id (main.tf:1)
        #   passes: local.names (main.tf:3) split() loses the keys
        #   passes: terraform_data.record (main.tf:5) through toset()
        ```

        </details>

        ### Unapplied changes

        <details><summary><code>live/dns</code> (1)</summary>

        ```diff
        + terraform_data.certificate will be created
        +   id = (known after apply)
        ```

        </details>

        <details><summary><code>live/queue</code> (1)</summary>

        ```diff
        + terraform_data.jobs will be created
        +   id     = (known after apply)
        +   input  = {
        +     retries = 3
            }
        +   output = (known after apply)
        ```

        </details>

        ### Not checked again

        <details><summary><code>live/billing</code> (1)</summary>

        ```diff
        ! local_file.rates had been deleted, first found on 2026-12-25
        ```

        </details>

        ### Resolved

        <details><summary><code>live/edge</code> (1)</summary>

        ```diff
        + aws_ssm_parameter.route["old"] had drifted in tags.Owner, tags_all.Owner, first found on 2026-12-25
        ```

        </details>
        [exit 1]
    "###]]);
}

#[test]
fn only_json_has_the_secrets_and_only_in_its_plans() {
    for format in ["text", "markdown", "html"] {
        let report = show(&format!("second --format {format}")).stdout;
        assert!(report.contains("(sensitive value)") && !report.contains(['\x1b']) && !report.contains("hunter"));
    }
    let mut line = show("second --json").lines().swap_remove(2);
    assert!(line["plan"].take().to_string().contains("hunter"));
    expect![[r#"
        {
          "deferred": [],
          "diagnostics": [],
          "drift": [
            {
              "action": "update",
              "address": "aws_ssm_parameter.route[\"</script><script>alert(1)</script>```|\\u001b[2J\"]",
              "attributes": [
                {
                  "after": "<img src=x onerror=alert(2)> @team",
                  "before": null,
                  "path": "tags.Note",
                  "sensitive": false,
                  "undone": true
                },
                {
                  "after": "<img src=x onerror=alert(2)> @team",
                  "before": null,
                  "path": "tags_all.Note",
                  "sensitive": false,
                  "undone": true
                },
                {
                  "after": null,
                  "before": null,
                  "path": "value",
                  "sensitive": true,
                  "undone": true
                },
                {
                  "after": 2,
                  "before": 1,
                  "path": "version",
                  "sensitive": false,
                  "undone": false
                }
              ],
              "new": true,
              "next_apply": "undo",
              "paths": [
                "tags.Note",
                "tags_all.Note",
                "value",
                "version"
              ],
              "since": null
            },
            {
              "action": "update",
              "address": "aws_ssm_parameter.route[\"api\"]",
              "attributes": [
                {
                  "after": "someone",
                  "before": "edge",
                  "path": "tags.Owner",
                  "sensitive": false,
                  "undone": true
                },
                {
                  "after": "someone",
                  "before": "edge",
                  "path": "tags_all.Owner",
                  "sensitive": false,
                  "undone": true
                }
              ],
              "new": false,
              "next_apply": "undo",
              "paths": [
                "tags.Owner",
                "tags_all.Owner"
              ],
              "since": "2026-12-25T07:59:03Z"
            }
          ],
          "format_version": "1.0",
          "ignored": 0,
          "owners": [],
          "plan": null,
          "resolved": [
            {
              "action": "update",
              "address": "aws_ssm_parameter.route[\"old\"]",
              "paths": [
                "tags.Owner",
                "tags_all.Owner"
              ],
              "since": "2026-12-25T07:59:03Z"
            }
          ],
          "root": "live/edge",
          "status": "drifted",
          "unchecked": [],
          "workspace": "default"
        }"#]]
    .assert_eq(&format!("{line:#}"));
}

#[test]
fn a_finding_outlives_a_night_on_which_its_root_failed() {
    // As a third night, the first finds again the file that the second could not check.
    let command = "first --baseline second --allow-deferred --detailed-exitcode";
    let lines = show(&format!("{command} --json")).lines();
    let age = |finding: &serde_json::Value| json!([finding["new"], finding["since"].as_str().map(|it| &it[..10])]);
    assert_eq!(age(&lines[0]["drift"][0]), json!([false, "2026-12-25"]));
    assert_eq!([0, 1].map(|at| age(&lines[2]["drift"][at])), [json!([false, "2026-12-25"]), json!([true, null])]);
    assert_eq!((lines[2]["resolved"].as_array().unwrap().len(), show(command).status), (1, 2));
}

#[test]
fn markdown_fits_a_comment_and_says_what_it_left_out() {
    for (roots, instances, lines) in [(300, 3, 60), (1, 2_000, 1), (1, 1, 20_000)] {
        let repo = Repo::new("#- z/main.tf\noutput \"x\" { value = [][0] }");
        for root in 0..roots {
            let input = format!("{:?}", format!("é`{root}{}\n", "-".repeat(100)).repeat(lines));
            let block = |n| format!("resource \"terraform_data\" \"a{root}_{n}\" {{ input = {input} }}\n");
            repo.write(&format!("r{root}/main.tf"), (0..instances).map(block).collect::<String>());
        }
        let text = repo.run("plan --format markdown").stdout;
        assert!(text.len() <= 65_536 && text.contains("Invalid index") && text.contains("Left out to fit"), "{text}");
        assert_eq!(text.matches("<details").count(), text.matches("```\n\n</details>").count());
        let shown = text.matches("will be created").count();
        let hidden = text.split_once(" items under Changes").map(|(before, _)| before.rsplit(' ').next().unwrap());
        let hidden: usize = hidden.map_or(0, |count| count.replace(',', "").parse().unwrap());
        assert!(shown > 0 && shown + hidden == roots * instances, "{shown} and {hidden}");
    }
}

#[test]
fn a_hostile_root_name_stays_text_in_markdown() {
    let repo = Repo::new("");
    let folder = repo.path().join("`a|<b>@c\n# d");
    fs::create_dir(&folder).unwrap();
    fs::write(folder.join("main.tf"), "output \"o\" { value = 1 }").unwrap();
    repo.run("plan --format markdown").check(expect![[r#"
        ## Plan

        **1 root: 1 with changes.**

        - Plan: 0 to add, 0 to change, 0 to destroy, 1 output to set or remove.

        | Root | Status | Add | Change | Destroy | Outputs |
        |---|---|--:|--:|--:|--:|
        | `` `a\u007c<b>@c\n# d `` | 🔵&nbsp;changes | | | | 1 |

        - No state for `` `a\u007c<b>@c\n# d `` at `` `a\u007c<b>@c\n# d/terraform.tfstate ``

        ### Changes

        <details><summary><code>`a|&lt;b&gt;@c\n# d</code> (1)</summary>

        ```diff
        ! output.o
        +   output.o = 1
        ```

        </details>
        [exit 0]
    "#]]);
}
