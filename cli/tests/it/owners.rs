//! Drift that reaches someone: owners, the filters of `show`, `--fail-on`, Slack messages and `plan --from`.

use expect_test::expect;
use serde_json::Value;

use crate::fixture::{Repo, Run};

const ROOTS: &str = "#- live/a/main.tf live/b/main.tf live/b/deep/main.tf other/main.tf
resource \"terraform_data\" \"r\" {}";

fn owners(run: &Run) -> Vec<String> {
    run.lines().iter().map(|line| format!("{} {}", line["root"].as_str().unwrap(), line["owners"])).collect()
}

/// A repository with the two nights of drift that the release saved, as `first` and `second`.
fn nights(files: &str) -> Repo {
    let repo = Repo::new(files);
    let samples = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/samples/sweep-v1");
    let copy = format!("cp -R '{samples}-first' first && cp -R '{samples}-second' second");
    assert_eq!(Run::of(&mut repo.shell(&copy)).status, 0);
    repo
}

#[test]
fn owners_come_from_the_first_codeowners_file_and_its_last_matching_rule() {
    let repo = Repo::new(ROOTS).commit();
    repo.write("CODEOWNERS", "* @unread");
    repo.write("live/a/iam.tf", "");
    let rules = [
        "\u{feff}* @all",
        "/live/ @org/live ops@example.com # and a comment",
        "live/b/* @b",
        "iam.tf @security",
        "/other",
        "/live/a/ not-an-owner",
        "!live/b @nobody",
    ];
    repo.write(".github/CODEOWNERS", rules.join("\r\n"));
    let expected = [
        r#"live/a ["@security","@org/live","ops@example.com"]"#,
        r#"live/b ["@b"]"#,
        r#"live/b/deep ["@org/live","ops@example.com"]"#,
        "other []",
    ];
    for command in ["roots", "plan", "drift"] {
        assert_eq!(owners(&repo.run(&format!("{command} --json"))), expected);
    }
    let from_below = Run::of(repo.command("roots --json").current_dir(repo.path().join("live/b")));
    assert_eq!(owners(&from_below)[0], r#". ["@b"]"#);
    let from_outside = Run::of(Repo::new("").command("roots --json").arg(repo.path().join("live/b")));
    assert_eq!(from_outside.lines()[0]["owners"][0], "@b");
}

#[test]
fn settings_outrank_codeowners() {
    let repo = Repo::new(ROOTS);
    repo.write("CODEOWNERS", "* @all");
    repo.write("tfwave.toml", "[[settings]]\nmatch = 'live/{team}'\nowners = ['@org/{team}']");
    let expected = [r#"live/a ["@org/a"]"#, r#"live/b ["@org/b"]"#, r#"live/b/deep ["@all"]"#, r#"other ["@all"]"#];
    assert_eq!(owners(&repo.run("roots --json")), expected);
}

#[test]
fn show_filters_by_owner_root_and_status() {
    let repo = Repo::new(ROOTS);
    repo.write("CODEOWNERS", "/live/a @Org/A\n/live/b @b");
    repo.write("live/b/main.tf", "output \"o\" { value = [][0] }");
    repo.run("plan --out saved");
    let show = |filters: &str| {
        let run = repo.run(&format!("show saved --json {filters}"));
        (run.statuses().join(", "), run.status)
    };
    assert_eq!(show("--owner org/a"), ("live/a: changes".into(), 0));
    assert_eq!(show("--owner @b --status changes"), ("live/b/deep: changes".into(), 0));
    assert_eq!(show("--root live/* --root other"), ("live/a: changes, live/b: error, other: changes".into(), 1));
    assert_eq!(show("--root live/** --status error,clean"), ("live/b: error".into(), 1));
    repo.run("show saved --owner @typo").check(expect![[r#"
        0 roots (4 other roots filtered out).
        [stderr]
        warning: A filter matches no root
          No root of this sweep matches --owner @typo.
        [exit 0]
    "#]]);
    expect![[r#"
        Owner       Roots  Need attention
        @Org/A          1  live/a (changes)
        @b              2  live/b (error), live/b/deep (changes)
        (no owner)      1  other (changes)"#]]
    .assert_eq(repo.run("show saved").stdout.split("\n\n").nth(1).unwrap());
}

#[test]
fn drift_is_reported_under_its_owners() {
    let repo = nights("");
    let edge = "second/summaries/live_edge-114dc6ed2b3730c2.json";
    repo.edit(edge, r#""root":"live/edge","#, r#""root":"live/edge","owners":["@org/edge"],"#);
    assert!(repo.run("show second").stdout.contains("── New drift for @org/edge in live/edge ─"));
    let markdown = repo.run("show second --format markdown").stdout;
    assert!(markdown.contains("<summary><code>@org/edge</code> · <code>live/edge</code> (1)"), "{markdown}");
    let message: Value = serde_json::from_str(&repo.run("show second --format slack").stdout).unwrap();
    let texts = message["blocks"].as_array().unwrap().iter().map(|block| block["text"]["text"].as_str().unwrap());
    expect![[r#"
        Drift sweep

        5 roots: 1 failed, 1 deferred, 1 drifted, 1 with changes, 1 clean.
        Drift: 2 objects drifted, 1 new, 1 resolved.
        Unapplied: 2 to add, 1 block deferred.
        Not checked: 1 root, 1 earlier finding.

        Owned by @org/edge
        • live/edge: drifted, 2 objects drifted, 1 new, 1 resolved
            aws_ssm_parameter.route["&lt;/script&gt;&lt;script&gt;alert(1)&lt;/script&gt;```|\u001b[2J"] was changed outside Terraform (new)
            aws_ssm_parameter.route["api"] was changed outside Terraform (since 2026-12-25)

        With no owner
        • live/billing: error, 1 not checked again
            Invalid index
        • live/dns: deferred, 1 to add, 1 block deferred
        • live/queue: changes, 1 to add"#]].assert_eq(&texts.collect::<Vec<_>>().join("\n\n"));
}

#[test]
fn fail_on_new_passes_drift_that_the_baseline_has() {
    let repo = nights("");
    let status = |flags: &str| repo.run(&format!("show second --root live/edge {flags}")).status;
    assert_eq!(status("--fail-on new --baseline first"), 2);
    assert_eq!(status("--fail-on new --baseline second"), 0);
    assert_eq!(status("--fail-on any --baseline second"), 2);
    assert_eq!(status("--fail-on new --baseline second --root live/billing"), 1);
    assert_eq!(repo.run("show first --root live/edge --fail-on new").status, 2, "with no baseline, all drift is new");
}

#[test]
fn a_slack_message_is_within_the_limits_and_mentions_nobody() {
    let repo = Repo::new("");
    let mut rules = String::new();
    for root in 0..120 {
        let name = format!("r{root}<!channel>&{}", "<".repeat(100));
        repo.write(&format!("{name}/main.tf"), "output \"o\" { value = [][0] }");
        rules += &format!("/r{root}<* @team{}\n", root % 60);
    }
    for rules in [&rules, ""] {
        repo.write("CODEOWNERS", rules);
        let printed = repo.run("plan --format slack").stdout;
        assert!(printed.len() < 13_000 && !printed.contains(['<', '>']) && !printed.contains("mrkdwn"), "{printed}");
        assert!(printed.contains("&lt;!channel&gt;&amp;") && printed.contains("more root"), "{printed}");
        let message: Value = serde_json::from_str(&printed).unwrap();
        assert_eq!(message["text"], "Plan: 120 roots: 120 failed.");
        let blocks = message["blocks"].as_array().unwrap();
        assert!(blocks.len() <= 50 && blocks.iter().all(|block| block["text"].to_string().len() < 3_000));
    }
}

#[test]
fn plan_from_takes_the_roots_that_drifted_or_have_changes() {
    let repo = nights("#- live/billing/main.tf live/edge/main.tf live/queue/main.tf live/quiet/main.tf\nlocals {}");
    let run = repo.run("plan --from second --json");
    assert_eq!(run.statuses(), ["live/edge: clean", "live/queue: clean"]);
    assert_eq!(run.lines()[0]["affected"][0]["route"], "sweep");
    expect![[r#"
        warning: Some roots are not planned
          These roots had drift or changes in the sweep, but were not found now: live/dns.
        warning: Some roots are not planned
          These roots failed in the sweep, so nothing is known about them: live/billing.
        Root        Affected as it
        live/edge   drifted in second
        live/queue  has changes in second
    "#]]
    .assert_eq(&run.stderr);

    std::fs::remove_file(repo.path().join("second/summaries/live_edge-114dc6ed2b3730c2.json")).unwrap();
    let run = repo.run("plan --from second");
    assert!(run.status == 1 && run.stdout.is_empty() && run.stderr.contains("The sweep is incomplete"), "{run:?}");
}

#[test]
fn an_ignore_rule_needs_a_subject_and_a_real_date() {
    let repo = Repo::new(ROOTS);
    for (rule, message) in [
        ("reason = 'x'", "needs an `address`, a `root`, or both"),
        ("root = 'a'\nuntil = 'soon'", "`until` must be a date"),
        ("root = 'a'\nuntil = '2026-02-30'", "`until` must be a date"),
    ] {
        repo.write("tfwave.toml", format!("[[drift.ignore]]\n{rule}"));
        let run = repo.run("drift");
        assert!(run.status == 1 && run.stderr.contains(message), "{run:?}");
    }
}
