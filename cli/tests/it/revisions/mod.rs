//! `tfwave diff` and `--changed`.

mod choosing;
mod files;
mod random;
mod reports;

use std::fmt::Write;
use std::fs;

use expect_test::expect;
use serde_json::Value;

use crate::fixture::{Repo, Run};

/// Replaces each `old` in the file at `path`.
fn edit(repo: &Repo, path: &str, old: &str, new: &str) {
    let text = fs::read_to_string(repo.path().join(path)).unwrap();
    assert!(text.contains(old), "{path} has no {old}");
    repo.write(path, text.replace(old, new));
}

/// A line for each root of `diff --json`, and under it one for each change, doubt and error.
fn outline(run: &Run) -> String {
    let each = |list: &Value| list.as_array().unwrap().clone();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let mut out = String::new();
    for line in run.lines() {
        writeln!(out, "{}: {}", text(&line["root"]), text(&line["status"])).unwrap();
        for change in each(&line["changes"]) {
            let from = change["previous_address"].as_str().map(|from| format!(" from {from}")).unwrap_or_default();
            writeln!(out, "  {} {}{from}", text(&change["action"]), text(&change["address"])).unwrap();
            for it in each(&change["attributes"]).iter().filter(|_| change["action"] != "remove") {
                let values = format!("{} -> {}", it["before"], it["after"]);
                let values = if it["sensitive"] == true { "hidden" } else { &values };
                writeln!(out, "    {}: {values}", text(&it["path"])).unwrap();
            }
        }
        each(&line["doubts"]).iter().for_each(|doubt| writeln!(out, "  ? {}", text(doubt)).unwrap());
        let errors = each(&line["diagnostics"]).into_iter().filter(|it| it["severity"] == "error");
        errors.for_each(|error| writeln!(out, "  ! {}", text(&error["detail"])).unwrap());
    }
    out + &run.stderr
}

fn diff(repo: &Repo) -> String {
    outline(&repo.run("diff HEAD --json --offline"))
}

/// Each case is a root: its name, and its text before and after. Lines are parted by `;`.
fn diff_of_cases(shared: &str, cases: &[(&str, &str, &str)]) -> String {
    let repo = Repo::new(shared);
    let write = |repo: &Repo, name: &str, text: &str| repo.write(&format!("{name}/main.tf"), text.replace(';', "\n"));
    cases.iter().for_each(|(name, before, _)| write(&repo, name, before));
    let repo = repo.commit();
    cases.iter().for_each(|(name, _, after)| write(&repo, name, after));
    diff(&repo)
}

/// Like [`diff_of_cases`], for two expressions that a resource is given beside some things for them to read.
fn diff_of_expressions(cases: &[(&str, &str, &str)]) -> String {
    let root = |expr: &str| {
        let around = r#"variable "unset" {};resource "aws_vpc" "a" { name = "n" };data "aws_subnets" "s" {};"#;
        format!("{around}resource \"terraform_data\" \"r\" {{;input = {expr};}}")
    };
    let texts: Vec<_> = cases.iter().map(|(name, before, after)| (*name, root(before), root(after))).collect();
    diff_of_cases("", &texts.iter().map(|(name, before, after)| (*name, &**before, &**after)).collect::<Vec<_>>())
}

#[test]
fn unknowns_that_are_made_alike_are_the_same() {
    let report = diff_of_expressions(&[
        ("bracket", "aws_vpc.a.tags.Name", r#"(aws_vpc.a.tags["Name"])"#),
        ("chosen", "aws_vpc.a.id", "1 < 2 ? aws_vpc.a.id : var.unset"),
        ("loop", "[for a in data.aws_subnets.s.ids : upper(a)]", "[for b in data.aws_subnets.s.ids : upper(b)]"),
        ("merged", "{ a = 1, b = aws_vpc.a.id }", "merge({ a = 1 }, { b = aws_vpc.a.id })"),
        ("template", r#""a-b-${var.unset}""#, r#""a-${"b-${var.unset}"}""#),
        ("unrolled", "[upper(aws_vpc.a.id)]", "[for id in [aws_vpc.a.id] : upper(id)]"),
    ]);
    assert!(report.lines().all(|line| line.ends_with(": same")) && report.lines().count() == 6, "{report}");
}

#[test]
fn unknowns_that_are_made_differently_are_shown_as_their_expressions() {
    expect![[r#"
        attribute: changed
          change terraform_data.r
            input: "aws_vpc.a.id" -> "aws_vpc.a.arn"
        call: changed
          change terraform_data.r
            input: "aws_vpc.a.id" -> "upper(aws_vpc.a.id)"
        condition: changed
          change terraform_data.r
            input: "var.unset ? \"a\" : \"b\"" -> "var.unset ? \"a\" : \"c\""
        configured: changed
          change terraform_data.r
            input: "n" -> "aws_vpc.a.name"
        fallback: changed
          change terraform_data.r
            input: "try(aws_vpc.a.x, \"a\")" -> "try(aws_vpc.a.x, \"b\")"
        filter: changed
          change terraform_data.r
            input: "[for key, item in data.aws_subnets.s.ids : item]" -> "[for key, item in data.aws_subnets.s.ids : item if item != \"\"]"
        impure: changed
          change terraform_data.r
            input[1]: "uuid() /* call 1 in terraform_data.r */" -> "uuid() /* call 2 in terraform_data.r */"
        nested: changed
          change terraform_data.r
            input: "[for key, item in var.unset : [for key2, item2 in var.unset : item]]" -> "[for key, item in var.unset : [for key2, item2 in var.unset : item2]]"
        other_arm: changed
          ? in terraform_data.r, a conditional may convert its result to a type that only a provider knows
        part: changed
          change terraform_data.r
            input.a: 1 -> 2
        set: changed
          change terraform_data.r
            input: ["aws_vpc.a.id","aws_vpc.a.arn"] -> "flatten([toset([aws_vpc.a.id, aws_vpc.a.arn])])"
        type: changed
          change terraform_data.r
            input: ["a"] -> ["a"]
    "#]].assert_eq(&diff_of_expressions(&[
        ("attribute", "aws_vpc.a.id", "aws_vpc.a.arn"),
        ("call", "aws_vpc.a.id", "upper(aws_vpc.a.id)"),
        ("condition", r#"var.unset ? "a" : "b""#, r#"var.unset ? "a" : "c""#),
        ("configured", r#""n""#, "aws_vpc.a.name"),
        ("fallback", r#"try(aws_vpc.a.x, "a")"#, r#"try(aws_vpc.a.x, "b")"#),
        ("filter", "[for s in data.aws_subnets.s.ids : s]", r#"[for s in data.aws_subnets.s.ids : s if s != ""]"#),
        ("impure", "[for id in [uuid()] : [id, id]][0]", "[uuid(), uuid()]"),
        (
            "nested",
            "[for a in var.unset : [for b in var.unset : a]]",
            "[for a in var.unset : [for b in var.unset : b]]",
        ),
        ("other_arm", "1", "true ? 1 : aws_vpc.a.x"),
        ("part", "{ a = 1, b = aws_vpc.a.id }", "{ a = 2, b = aws_vpc.a.id }"),
        ("set", "flatten([[aws_vpc.a.id, aws_vpc.a.arn]])", "flatten([toset([aws_vpc.a.id, aws_vpc.a.arn])])"),
        ("type", r#"["a"]"#, r#"tolist(["a"])"#),
    ]));
}

#[test]
fn what_a_variable_would_do_to_an_unknown_counts() {
    let root = |declaration: &str| format!(r#"variable "v" {{;{declaration};}};output "o" {{ value = var.v }}"#);
    let optional = |default: u8| root(&format!("type = object({{ a = optional(number, {default}) }})"));
    let rule = |least: u8| root(&format!("validation {{;condition = var.v > {least};error_message = \"No.\";}}"));
    expect![[r#"
        optional: changed
          change output.o
            value: "convert(convert(var.v, object({a = optional(number)}), a = 1), object({a = number}))" -> "convert(convert(var.v, object({a = optional(number)}), a = 2), object({a = number}))"
        rule: changed
          change var.v
            validation[0].condition: "var.v > 1" -> "var.v > 2"
    "#]].assert_eq(&diff_of_cases("", &[("optional", &optional(1), &optional(2)), ("rule", &rule(1), &rule(2))]));
}

#[test]
fn every_kind_of_block_is_compared() {
    let resource = |body: &str| format!(r#"resource "aws_s3_bucket" "b" {{;{body};}}"#);
    let with = |block: &str| format!("{};{block}", resource(""));
    let required = |version: &str| {
        format!(
            r#"terraform {{;required_providers {{;aws = {{ source = "hashicorp/aws", version = "{version}" }};}};}}"#
        )
    };
    let backend = |key: &str| format!(r#"terraform {{;backend "s3" {{;key = "{key}";secret_key = "{key}";}};}}"#);
    let removed = |destroy: bool| format!("removed {{;from = a.b;lifecycle {{ destroy = {destroy} }};}}");
    let rules =
        |ports: &str| resource(&format!("dynamic \"rule\" {{;for_each = {ports};content {{ port = rule.value }};}}"));
    let unknown = |size: u8| format!(r#"data "a" "b" {{}};{}"#, resource(&format!("count = data.a.b.n;size = {size}")));
    expect![[r#"
        backend: changed
          change terraform.backend
            key: "one" -> "two"
            secret_key: hidden
        blocks: changed
          change aws_s3_bucket.b
            rule[1].port: 443 -> 8443
        count: changed
          remove aws_s3_bucket.b[1]
        data: changed
          change data.a.b
            c: 1 -> 2
        depends_on: changed
          change data.a.b
            depends_on: null -> ["aws_s3_bucket.b"]
        ignored: changed
          change aws_s3_bucket.b
            lifecycle.ignore_changes[0]: "tags.a" -> "tags[\"a\"]"
        import: changed
          add import.aws_s3_bucket.b
            id: null -> "x"
        lifecycle: changed
          change aws_s3_bucket.b
            lifecycle.ignore_changes: null -> ["tags"]
        no_instances: changed
          ? aws_s3_bucket.b has prevent_destroy in only one revision
        output: changed
          change output.o
            value: 1 -> 2
        provider: changed
          change provider["registry.terraform.io/hashicorp/aws"]
            region: "a" -> "b"
        removed: changed
          change removed.a.b
            destroy: false -> true
        typed: same
        unknown: changed
          change aws_s3_bucket.b
            size: 1 -> 2
        version: changed
          change terraform.required_providers["registry.terraform.io/hashicorp/aws"]
            version: "~> 5.0" -> "~> 6.0"
    "#]]
    .assert_eq(&diff_of_cases(
        "",
        &[
            ("backend", &backend("one"), &backend("two")),
            ("blocks", &rules("[80, 443]"), &rules("[80, 8443]")),
            ("count", &resource("count = 2"), &resource("count = 1")),
            ("data", r#"data "a" "b" { c = 1 }"#, r#"data "a" "b" { c = 2 }"#),
            ("depends_on", &with(r#"data "a" "b" {}"#), &with(r#"data "a" "b" { depends_on = [aws_s3_bucket.b] }"#)),
            ("import", &resource(""), &with(r#"import {;to = aws_s3_bucket.b;id = "x";}"#)),
            (
                "ignored",
                &resource("lifecycle { ignore_changes = [tags.a] }"),
                &resource(r#"lifecycle { ignore_changes = [tags["a"]] }"#),
            ),
            ("lifecycle", &resource(""), &resource("lifecycle { ignore_changes = [tags] }")),
            ("no_instances", &resource("count = 0"), &resource("count = 0;lifecycle { prevent_destroy = true }")),
            ("output", r#"output "o" { value = 1 }"#, r#"output "o" { value = 2 }"#),
            ("provider", r#"provider "aws" { region = "a" }"#, r#"provider "aws" { region = "b" }"#),
            ("removed", &removed(false), &removed(true)),
            (
                "typed",
                &resource(r#"tags = { a = "b" };port = 80"#),
                &resource(r#"tags = tomap({ a = "b" });port = "80";x = null"#),
            ),
            ("unknown", &unknown(1), &unknown(2)),
            ("version", &required("~> 5.0"), &required("~> 6.0")),
        ],
    ));
}

#[test]
fn a_moved_block_makes_a_move_and_what_reads_the_object_stays_the_same() {
    let read = |address: &str| format!(r#"output "o" {{ value = {address}.id }}"#);
    let old = format!(r#"resource "aws_vpc" "old" {{}};{}"#, read("aws_vpc.old"));
    let new = format!(r#"resource "aws_vpc" "new" {{}};{}"#, read("aws_vpc.new"));
    let moved = |from: &str, to: &str| format!("moved {{;from = {from};to = {to};}}");
    let call =
        |name: &str| format!(r#"module "{name}" {{ source = "../modules/m" }};{}"#, read(&format!("module.{name}")));
    let renamed = format!("{new};{}", moved("aws_vpc.old", "aws_vpc.new"));
    expect![[r#"
        counted: changed
          move aws_vpc.old[0] from aws_vpc.old
        forgotten: changed
          remove moved.aws_vpc.old
        into_module: changed
          move module.m.aws_vpc.v from aws_vpc.old
        module: changed
          move module.b.aws_vpc.v from module.a.aws_vpc.v
        renamed: changed
          move aws_vpc.new from aws_vpc.old
        unmoved: changed
          remove aws_vpc.old
          change output.o
            value: "aws_vpc.old.id" -> "aws_vpc.new.id"
          add aws_vpc.new
    "#]]
    .assert_eq(&diff_of_cases(
        "#- modules/m/main.tf\nresource \"aws_vpc\" \"v\" {}\noutput \"id\" { value = aws_vpc.v.id }",
        &[
            ("counted", &old, &format!(r#"resource "aws_vpc" "old" {{ count = 1 }};{}"#, read("aws_vpc.old[0]"))),
            ("forgotten", &renamed, &new),
            ("into_module", &old, &format!("{};{}", call("m"), moved("aws_vpc.old", "module.m.aws_vpc.v"))),
            ("module", &call("a"), &format!("{};{}", call("b"), moved("module.a", "module.b"))),
            ("renamed", &old, &renamed),
            ("unmoved", &old, &new),
        ],
    ));
}

#[test]
fn a_server_may_set_a_variable_that_has_a_default() {
    let root = |size: u8| {
        let rest = format!(r#"resource "a" "b" {{;count = var.on ? 1 : 0;size = {size};}}"#);
        format!(r#"terraform {{;cloud {{}};}};variable "on" {{ default = false }};{rest}"#)
    };
    expect![[r#"
        hosted: changed
          change a.b
            size: 1 -> 2
    "#]]
    .assert_eq(&diff_of_cases("", &[("hosted", &root(1), &root(2))]));
}

#[test]
fn a_root_that_fails_in_either_revision_is_an_error() {
    let (good, bad) = ("locals { a = 1 }", "locals { a = upper(null) }");
    expect![[r#"
        breaks: error
          ! upper cannot use this as its "str" argument. It must not be null.
        fine: same
        mended: error
          ! In the base revision: The text ends before this `{` is closed.
    "#]]
    .assert_eq(&diff_of_cases("", &[("breaks", good, bad), ("fine", good, good), ("mended", "locals {", good)]));
}

#[test]
fn a_bad_reference_and_a_shallow_clone_are_refused() {
    let repo = Repo::new("#- a/main.tf").commit();
    repo.git("branch old");
    let repo = repo.commit();
    let run = repo.run("diff nonsense --json");
    assert!(run.status == 1 && run.stdout.is_empty() && run.stderr.contains("no merge base of nonsense"), "{run:?}");

    let clone = Repo::new("");
    clone.git(&format!("clone -q --depth 1 --no-single-branch file://{} .", repo.path().display()));
    let run = clone.run("diff origin/old --json");
    assert!(run.status == 1 && run.stdout.is_empty() && run.stderr.contains("--unshallow"), "{run:?}");
}
