//! The AWS provider, against moto.

use serde_json::json;

use crate::fixture::{Repo, Run};
use crate::{change, counted, plan};

const QUEUE: &str = r#"
data "aws_caller_identity" "me" {}
resource "aws_sqs_queue" "it" { name = "for-${data.aws_caller_identity.me.account_id}" }
"#;

const GONE: &str = r#"{"version": 4, "serial": 1, "lineage": "l", "terraform_version": "1.15.5", "resources": [{
  "mode": "managed", "type": "aws_iam_role", "name": "gone", "provider": "provider[\"registry.terraform.io/hashicorp/aws\"]",
  "instances": [{"schema_version": 0, "attributes": {"id": "gone", "name": "gone", "since_removed": 1}}]}]}"#;

/// One test, since the provider takes seconds to describe itself.
#[test]
fn roots_with_equal_configurations_share_a_process() {
    let repo = Repo::new("");
    let regions = ["eu-west-1", "us-east-1", "eu-west-1", "us-east-1", "eu-west-1"];
    for (index, region) in regions.iter().enumerate() {
        repo.write(&format!("r{index}/main.tf"), format!("provider \"aws\" {{ region = \"{region}\" }}\n{QUEUE}"));
    }
    repo.write("r0/terraform.tfstate", GONE);
    repo.write("r0/gone.tf", r#"resource "aws_iam_role" "gone" { assume_role_policy = "{}" }"#);
    let run = plan(&repo, "--timings");

    let lines = run.lines();
    assert_eq!(lines.len(), regions.len());
    for (line, region) in lines.iter().zip(regions) {
        let after = &change(line, "aws_sqs_queue.it")["after"];
        assert_eq!([&after["name"], &after["region"]], ["for-123456789012", region]);
    }
    assert_eq!(lines[0]["plan"]["resource_drift"][0]["change"]["actions"], json!(["delete"]));
    // One for each region, and perhaps one that only validates.
    assert!(counted(&run, "launches") <= 3, "{}", run.stderr);
}

#[test]
fn a_lookup_is_shared_across_default_tags_but_not_ignored_tags() {
    let repo = Repo::new("");
    let lookups = r#"
data "aws_vpc" "it" { default = true }
data "aws_default_tags" "it" {}
output "team" { value = data.aws_default_tags.it.tags.team }
"#;
    let roots = [("a", ""), ("b", ""), ("c", r#"ignore_tags { keys = ["Name"] }"#)];
    for (root, more) in roots {
        let provider = format!("provider \"aws\" {{\ndefault_tags {{ tags = {{ team = \"{root}\" }} }}\n{more}\n}}");
        repo.write(&format!("{root}/main.tf"), provider + lookups);
    }
    let run = plan(&repo, "--timings a b c");
    let teams: Vec<_> =
        run.lines().iter().map(|line| line["plan"]["output_changes"]["team"]["after"].clone()).collect();
    assert_eq!(teams, ["a", "b", "c"]);
    assert_eq!(counted(&run, "reused"), 1, "{}", run.stderr);
}

#[test]
fn an_import_may_leave_out_the_optional_parts_of_an_identity() {
    let repo = Repo::new(
        "#- main.tf\nresource \"aws_iam_role\" \"it\" {\nname = \"by-identity\"\nassume_role_policy = \"{}\"\n}",
    );
    assert_eq!(plan(&repo, "--out .plan").status, 0);
    assert_eq!(Run::of(&mut repo.command_with_providers("apply .plan --auto-approve")).status, 0);
    repo.write("terraform.tfstate", "");
    repo.write("import.tf", "import {\nto = aws_iam_role.it\nidentity = { name = \"by-identity\" }\n}");

    let lines = plan(&repo, "").lines();
    let identity = &change(&lines[0], "aws_iam_role.it")["importing"]["identity"];
    assert_eq!(*identity, json!({"account_id": "123456789012", "name": "by-identity"}));
}

const TAGGED: &str = r#"
resource "aws_ssm_parameter" "it" {
  name  = "/leases/${basename(abspath(path.root))}"
  type  = "String"
  value = "1"
  tags  = { own = "1" }
}
data "aws_ssm_parameter" "it" { name = aws_ssm_parameter.it.name }
resource "aws_cloudwatch_log_group" "it" { name = aws_ssm_parameter.it.name }
data "aws_cloudwatch_log_group" "it" { name = aws_cloudwatch_log_group.it.name }
data "aws_default_tags" "it" {}
"#;

#[test]
fn a_leased_process_refreshes_reads_and_plans_as_a_new_one_does() {
    let repo = Repo::new("");
    let configure = |root: &str, blocks: &str| {
        repo.write(&format!("{root}/main.tf"), format!("provider \"aws\" {{\n{blocks}\n}}{TAGGED}"));
    };
    let changed = [
        ("a", r#"default_tags { tags = { team = "new" } }"#),
        ("b", "default_tags { tags = { team = \"b\", cost = \"1\" } }\nignore_tags { keys = [\"cost\"] }"),
        ("c", r#"ignore_tags { key_prefixes = ["te"] }"#),
    ];
    for (root, _) in changed {
        configure(root, &format!(r#"default_tags {{ tags = {{ team = "{root}", cost = "1" }} }}"#));
    }
    assert_eq!(plan(&repo, "--out .plan a b c").status, 0);
    let applied = Run::of(&mut repo.command_with_providers("apply .plan --auto-approve"));
    assert_eq!(applied.status, 0, "{}", applied.stderr);
    for (root, blocks) in changed {
        configure(root, blocks);
    }

    let leased = plan(&repo, "--timings --provider-memory 1MB a b c");
    assert_eq!((counted(&leased, "launches"), leased.lines().len()), (1, 3), "{}", leased.stderr);
    for ((root, _), leased) in changed.iter().zip(leased.lines()) {
        let alone = plan(&repo, root).lines().remove(0);
        assert!(alone["plan"]["prior_state"].is_object(), "{alone}");
        for part in ["prior_state", "resource_drift", "resource_changes"] {
            assert_eq!(leased["plan"][part], alone["plan"][part], "{root}: {part}");
        }
    }
}

#[test]
fn a_root_whose_plan_lacks_the_tags_of_its_lease_is_planned_again() {
    let repo = Repo::new("");
    let object = r#"
resource "aws_s3_object" "it" {
  bucket = "b"
  key    = "k"
  tags   = { own = "1" }
  override_provider {
    default_tags { tags = {} }
  }
}
"#;
    for root in ["a", "b"] {
        let provider = format!("provider \"aws\" {{\ndefault_tags {{ tags = {{ team = \"{root}\" }} }}\n}}");
        repo.write(&format!("{root}/main.tf"), provider + object);
    }
    let run = plan(&repo, "--timings --provider-memory 1MB a b");
    let lines = run.lines();
    let tags: Vec<_> = lines.iter().map(|line| &change(line, "aws_s3_object.it")["after"]["tags_all"]).collect();
    assert_eq!(tags, [&json!({"own": "1"}); 2]);
    assert_eq!([counted(&run, "leases"), counted(&run, "launches")], [1, 2], "{}", run.stderr);
}
