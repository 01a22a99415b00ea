//! `tfwave drift` on objects that really change.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;

use serde_json::{Value, json};

use crate::fixture::{Repo, Run};
use crate::{change, plan};

fn ssm(action: &str, body: Value) {
    let moto = std::env::var("TFWAVE_TEST_AWS").unwrap().replace("http://", "");
    let mut stream = TcpStream::connect(&moto).unwrap();
    let body = body.to_string();
    let mut reply = String::new();
    let head = [
        format!("POST / HTTP/1.0\r\nHost: {moto}\r\nContent-Length: {}", body.len()),
        format!("X-Amz-Target: AmazonSSM.{action}\r\nContent-Type: application/x-amz-json-1.1"),
        "Authorization: AWS4-HMAC-SHA256 Credential=testing/20260101/eu-west-1/ssm/aws4_request, Signature=0".into(),
    ];
    stream.write_all(format!("{}\r\n\r\n{body}", head.join("\r\n")).as_bytes()).unwrap();
    stream.read_to_string(&mut reply).unwrap();
    assert!(reply.contains(" 200 "), "{reply}");
}

fn put(name: &str, value: &str) {
    ssm(
        "PutParameter",
        json!({"Name": format!("/drift/{name}"), "Value": value, "Type": "SecureString", "Overwrite": true}),
    );
}

fn tag(name: &str, key: &str) {
    let tags = json!([{"Key": key, "Value": "by hand"}]);
    ssm(
        "AddTagsToResource",
        json!({"ResourceType": "Parameter", "ResourceId": format!("/drift/{name}"), "Tags": tags}),
    );
}

fn configure(repo: &Repo, name: &str, extra: &str) {
    let arguments = format!("name = \"/drift/{name}\"\ntype = \"SecureString\"\nvalue = \"hunter1\"\n{extra}");
    let import = format!("import {{\nto = aws_ssm_parameter.it\nid = \"/drift/{name}\"\n}}");
    repo.write(
        &format!("{name}/main.tf"),
        format!("resource \"aws_ssm_parameter\" \"it\" {{\n{arguments}\n}}\n{import}\n"),
    );
}

/// One root for each name, with a parameter that exists and a state that has null for its empty tags, as after apply.
fn applied(names: &[&str]) -> Repo {
    let repo = Repo::new("");
    for name in names {
        put(name, "hunter1");
        configure(&repo, name, "");
    }
    for line in plan(&repo, "").lines() {
        let mut attributes = change(&line, "aws_ssm_parameter.it")["after"].clone();
        attributes["tags"] = Value::Null;
        let resource = json!({
            "mode": "managed", "type": "aws_ssm_parameter", "name": "it",
            "provider": "provider[\"registry.terraform.io/hashicorp/aws\"]",
            "instances": [{"schema_version": 0, "attributes": attributes}],
        });
        let state =
            json!({"version": 4, "terraform_version": "1.15.5", "serial": 1, "lineage": "l", "resources": [resource]});
        repo.write(&format!("{}/terraform.tfstate", line["root"].as_str().unwrap()), state.to_string());
    }
    repo
}

#[test]
fn drift_is_told_from_unapplied_changes_and_from_noise() {
    let repo = applied(&["deleted", "edited", "ignored", "overwritten", "tagged", "untouched"]);
    ssm("DeleteParameter", json!({"Name": "/drift/deleted"}));
    configure(&repo, "edited", "description = \"new\"");
    configure(&repo, "ignored", "lifecycle { ignore_changes = [tags, tags_all] }");
    repo.write("tfwave.toml", "[[drift.ignore]]\naddress = \"*\"\npaths = [\"tags.Scanned\"]");
    tag("ignored", "Scanned");
    put("overwritten", "hunter2");
    tag("tagged", "Owner");

    let run = Run::of(&mut repo.command_with_providers("drift --json --out night"));
    let told = run.lines().into_iter().map(|line| {
        let findings =
            line["drift"].as_array().unwrap().iter().map(|it| json!([it["action"], it["paths"], it["next_apply"]]));
        json!([line["root"], line["status"], line["ignored"], findings.collect::<Value>()])
    });
    let expected = json!([
        ["deleted", "drifted", 0, [["delete", [], "undo"]]],
        ["edited", "changes", 0, []],
        ["ignored", "clean", 1, []],
        ["overwritten", "drifted", 0, [["update", ["value", "version"], "undo"]]],
        ["tagged", "drifted", 0, [["update", ["tags.Owner", "tags_all.Owner"], "undo"]]],
        ["untouched", "clean", 0, []],
    ]);
    assert_eq!((told.collect::<Value>(), run.status), (expected, 2));
    assert_eq!(run.lines()[5]["plan"]["resource_drift"].as_array().unwrap().len(), 1, "Terraform's plan has the noise");
    for format in ["text", "markdown", "html"] {
        let report = repo.run(&format!("show night --format {format}")).stdout;
        assert!(report.contains("by hand") && report.contains("1 to change") && !report.contains("hunter"), "{report}");
    }
}

#[test]
fn a_rule_holds_in_its_roots_until_it_expires_and_then_its_drift_is_new() {
    let repo = applied(&["excused", "known"]);
    tag("excused", "Owner");
    tag("known", "Owner");
    let night = |until: &str, flags: &str| {
        repo.write("tfwave.toml", format!("[[drift.ignore]]\nroot = 'exc*'\nreason = 'a migration'\nuntil = {until}"));
        Run::of(&mut repo.command_with_providers(&format!("drift --json --fail-on new {flags}")))
    };
    let first = night("9999-01-01", "--out first");
    assert_eq!((first.statuses().join(", "), first.status), ("excused: changes, known: drifted".into(), 2));
    assert_eq!(night("'9999-01-01'", "--baseline first").status, 0);

    let expired = night("2020-01-01", "--baseline first");
    assert_eq!((expired.statuses().join(", "), expired.status), ("excused: drifted, known: drifted".into(), 2));
    let warning = &expired.lines()[0]["diagnostics"][0];
    assert_eq!(warning["code"], "ignore_rule_has_expired");
    assert!(warning["detail"].as_str().unwrap().ends_with("a migration"));
}

#[test]
fn a_root_that_runs_out_of_time_fails_alone_and_after_the_others_are_saved() {
    let repo = Repo::new(
        "#- stuck/main.tf\ndata \"local_file\" \"pipe\" { filename = \"pipe\" }\n\
         #- well/main.tf\ndata \"local_file\" \"own\" { filename = \"main.tf\" }",
    );
    assert!(Command::new("mkfifo").arg(repo.path().join("stuck/pipe")).status().unwrap().success());
    let run = Run::of(&mut repo.command_with_providers("drift --json --root-timeout 4 --out night"));
    assert_eq!(run.statuses(), ["stuck: error", "well: clean"]);
    let error = &run.lines()[0]["diagnostics"][0];
    assert_eq!([&error["summary"], &error["address"]], ["Time limit reached", "data.local_file.pipe"]);

    let mut saved: Vec<_> = std::fs::read_dir(repo.path().join("night/summaries")).unwrap().flatten().collect();
    saved.sort_by_key(|file| file.metadata().unwrap().modified().unwrap());
    assert!(saved[0].file_name().to_string_lossy().starts_with("well-"));
}

/// An attachment and a rule that another root makes are, to this one, made by hand.
#[test]
fn what_the_roots_own_objects_and_default_tags_account_for_is_no_drift() {
    let repo = Repo::new(
        r#"
#- own/main.tf
provider "aws" {
  default_tags { tags = { Owner = "old", Dropped = "yes" } }
}
resource "aws_iam_role" "it" {
  name               = "accounted"
  assume_role_policy = jsonencode({ Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { AWS = "*" } }] })
}
resource "aws_security_group" "it" { name = "accounted" }
module "attached" {
  source = "../modules/attached"
  role   = aws_iam_role.it.name
  group  = aws_security_group.it.id
  port   = 443
}
#- other/main.tf
data "aws_security_group" "it" { name = "accounted" }
module "attached" {
  source = "../modules/attached"
  role   = "accounted"
  group  = data.aws_security_group.it.id
  port   = 22
}
#- modules/attached/main.tf
variable "role" {}
variable "group" {}
variable "port" {}
resource "aws_iam_policy" "it" {
  name   = "accounted-${var.port}"
  policy = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = "s3:*", Resource = "*" }] })
}
resource "aws_iam_role_policy_attachment" "it" {
  role       = var.role
  policy_arn = aws_iam_policy.it.arn
}
resource "aws_vpc_security_group_ingress_rule" "it" {
  security_group_id = var.group
  cidr_ipv4         = "10.0.0.0/8"
  ip_protocol       = "tcp"
  from_port         = var.port
  to_port           = var.port
}
"#,
    );
    let apply = |root: &str| {
        assert_eq!(plan(&repo, &format!("--out .plan {root}")).status, 0);
        let run = Run::of(&mut repo.command_with_providers("apply .plan --auto-approve"));
        assert_eq!(run.status, 0, "{run:?}");
    };
    let drift = || {
        let lines = Run::of(&mut repo.command_with_providers("drift --json own")).lines();
        let findings = lines[0]["drift"].as_array().unwrap().iter().map(|it| json!([it["address"], it["paths"]]));
        json!([lines[0]["status"], findings.collect::<Value>()])
    };
    apply("own");
    let text = std::fs::read_to_string(repo.path().join("own/main.tf")).unwrap();
    repo.write("own/main.tf", text.replace(r#""old", Dropped"#, r#""new", Added"#));
    assert_eq!(drift(), json!(["changes", []]));
    apply("other");
    let by_hand = json!([["aws_iam_role.it", ["managed_policy_arns"]], ["aws_security_group.it", ["ingress"]]]);
    assert_eq!(drift(), json!(["drifted", by_hand]));
}
