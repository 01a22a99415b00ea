//! The text report, as a whole.

use expect_test::expect;

use crate::fixture::Repo;

#[test]
fn equal_changes_are_shown_once() {
    let repo = r#"
#- dev/main.tf prod/main.tf stage/main.tf
resource "terraform_data" "common" { input = "same" }
#- prod/more.tf
output "tier" { value = "gold" }
#- quiet/main.tf
locals {}
"#;
    Repo::new(repo).run("plan").check(expect![[r#"
        Root   Status   Add  Change  Destroy  Outputs
        dev    changes    1       -        -        -
        prod   changes    1       -        -        1
        quiet  clean      -       -        -        -
        stage  changes    1       -        -        -
        Total             3       -        -        1

        No state for dev at dev/terraform.tfstate
        No state for prod at prod/terraform.tfstate
        No state for quiet at quiet/terraform.tfstate
        No state for stage at stage/terraform.tfstate

        ── Changes in each of 3 roots ──────────────────────────────────────────────────────────────────────

          dev, prod, stage

          + terraform_data.common will be created
              + id     = (known after apply)
              + input  = "same"
              + output = (known after apply)

        ── Changes in prod, besides 1 shown above ──────────────────────────────────────────────────────────

          + output.tier = "gold"

        4 roots: 3 with changes, 1 clean.
        Plan: 3 to add, 0 to change, 0 to destroy, 1 output to set or remove.
        [exit 0]
    "#]]);
}

#[test]
fn an_error_is_shown_once_whatever_the_way_to_its_file() {
    let repo = r#"
#- modules/m/main.tf
output "x" {
	value = upper(null)
}
#- near/main.tf
module "m" { source = "../modules/m" }
#- far/away/main.tf
module "other" { source = "../../modules/m" }
#- sound/main.tf
output "x" { value = 1 }
"#;
    Repo::new(repo).run("plan").check(expect![[r#"
        Root      Status   Add  Change  Destroy  Outputs
        far/away  error      ?       ?        ?        ?
        near      error      ?       ?        ?        ?
        sound     changes    -       -        -        1
        Total                -       -        -        1

        No state for far/away at far/away/terraform.tfstate
        No state for near at near/terraform.tfstate
        No state for sound at sound/terraform.tfstate

        ── Errors ──────────────────────────────────────────────────────────────────────────────────────────

        error: Unsuitable function argument
         --> modules/m/main.tf:2:16
          |
        2 |     value = upper(null)
          |                   ^^^^
          upper cannot use this as its "str" argument. It must not be null.
          2 roots     far/away, near

        ── Changes in sound ────────────────────────────────────────────────────────────────────────────────

          + output.x = 1

        3 roots: 2 failed, 1 with changes.
        Plan: 0 to add, 0 to change, 0 to destroy, 1 output to set or remove, in the roots that did not fail.
        [exit 1]
    "#]]);
}

#[test]
fn the_table_stays_short_at_many_roots() {
    let repo = Repo::new("#- r077/broken.tf\noutput \"x\" { value = [][0] }");
    for root in 0..120 {
        let count = if root % 3 == 0 { 1 + usize::from(root == 99) } else { 0 };
        repo.write(
            &format!("r{root:03}/main.tf"),
            format!("resource \"terraform_data\" \"a\" {{ count = {count} }}\n"),
        );
    }
    repo.run("plan").check(expect![[r#"
        120 roots: 1 failed, 40 with changes, 79 clean.
        Plan: 41 to add, 0 to change, 0 to destroy, in the roots that did not fail.

        ── Errors ──────────────────────────────────────────────────────────────────────────────────────────

        error: Invalid index
         --> r077/broken.tf:1:22
          |
        1 | output "x" { value = [][0] }
          |                      ^^^^^
          This is a tuple of length 0, so it has no index 0.
          root        r077

        ── Roots ───────────────────────────────────────────────────────────────────────────────────────────

        Root             Status   Add  Change  Destroy
        r077             error      ?       ?        ?
        r099             changes    2       -        -
        r000             changes    1       -        -
        r003             changes    1       -        -
        r006             changes    1       -        -
        r009             changes    1       -        -
        r012             changes    1       -        -
        r015             changes    1       -        -
        r018             changes    1       -        -
        r021             changes    1       -        -
        r024             changes    1       -        -
        (30 more roots)  changes   30       -        -
        (79 roots)       clean      -       -        -
        Total                      41       -        -

        No state for r000 at r000/terraform.tfstate
        No state for r001 at r001/terraform.tfstate
        No state for r002 at r002/terraform.tfstate
        No state for r003 at r003/terraform.tfstate
        No state for r004 at r004/terraform.tfstate
        No state for r005 at r005/terraform.tfstate
        No state for r006 at r006/terraform.tfstate
        No state for r007 at r007/terraform.tfstate
        No state for r008 at r008/terraform.tfstate
        No state for r009 at r009/terraform.tfstate
        No state for r010 at r010/terraform.tfstate
        No state for r011 at r011/terraform.tfstate
        (no state for 108 more roots)

        ── Changes in each of 40 roots ─────────────────────────────────────────────────────────────────────

          r000, r003, r006, r009, r012, r015, r018, r021, r024, r027, r030, r033 and 28 more

          + terraform_data.a[*] will be created: 41 instances in 40 roots
              + id = (known after apply)
          instances   terraform_data.a[0], terraform_data.a[1]

        Some lists are cut short; --verbose shows them whole.
        120 roots: 1 failed, 40 with changes, 79 clean.
        Plan: 41 to add, 0 to change, 0 to destroy, in the roots that did not fail.
        [exit 1]
    "#]]);
    let verbose = repo.run("plan --verbose").stdout;
    assert!((0..120).all(|root| verbose.contains(&format!("\nr{root:03} "))) && !verbose.contains("more"));
}

const CERTIFICATE: &str = r#"
#- live/main.tf
resource "terraform_data" "certificate" {}
locals {
  names = split(",", terraform_data.certificate.id)
}
module "dns" {
  source = "../modules/dns"
  names  = local.names
}
#- modules/dns/main.tf
variable "names" {}
resource "terraform_data" "record" {
  for_each = toset(var.names)
}
resource "terraform_data" "probe" {
  input = terraform_data.record
}
"#;

#[test]
fn a_deferred_block_is_explained() {
    Repo::new(CERTIFICATE).run("plan").check(expect![[r#"
        Root  Status    Add  Change  Destroy  Deferred
        live  deferred    1       -        -         2

        No state for live at live/terraform.tfstate

        ── Deferred ────────────────────────────────────────────────────────────────────────────────────────

        deferred: the for_each of module.dns.terraform_data.record is unknown until apply
         --> modules/dns/main.tf:3:14
          |
        3 |   for_each = toset(var.names)
          |              ^^^^^^^^^^^^^^^^
          born in     terraform_data.certificate.id
          passes      terraform_data.certificate.id     live/main.tf:1
                      local.names                       live/main.tf:3         split() loses the keys
                      module.dns.var.names              live/main.tf:7
                      module.dns.terraform_data.record  modules/dns/main.tf:3  through toset()
          apply first -target=terraform_data.certificate
          or rewrite  Use keys that are written in the configuration, and keep what is unknown in the
                      values, as in `for_each = { for name, item in var.items : name => item.id }`.
          holds back  module.dns.terraform_data.probe

        ── Changes ─────────────────────────────────────────────────────────────────────────────────────────

          + terraform_data.certificate will be created
              + id = (known after apply)

        1 root: 1 deferred.
        Plan: 1 to add, 0 to change, 0 to destroy, 2 blocks deferred.
        [exit 1]
    "#]]);
}

#[test]
fn explain_shows_a_value_or_why_it_is_unknown() {
    Repo::new(CERTIFICATE).run("explain live module.dns.var.names").check(expect![[r#"
        module.dns.var.names = (known after apply)
          unknown     until apply
          born in     terraform_data.certificate.id
          passes      terraform_data.certificate.id  live/main.tf:1
                      local.names                    live/main.tf:3         through split()
                      module.dns.var.names           live/main.tf:7
                      module.dns.var.names           modules/dns/main.tf:1
          apply first -target=terraform_data.certificate

        No state for live at live/terraform.tfstate

        The root live has 2 deferred blocks, which `tfwave plan` explains.
        [exit 1]
    "#]]);
    let known = Repo::new("#- main.tf\nlocals {\n  zones = { eu = [\"a\", \"b\"], us = [] }\n}");
    known.run("explain --expand . local.zones").check(expect![[r#"
        local.zones = {
          eu = [
            "a",
            "b",
          ]
          us = []
        }
        [exit 0]
    "#]]);
    known.run("explain . local.missing").check(expect![[r#"
        No state for . at terraform.tfstate

        ── Errors ──────────────────────────────────────────────────────────────────────────────────────────

        error: Nothing to explain
          local.missing: The module declares no such variable, local, output or resource.
        [exit 1]
    "#]]);
}

#[test]
fn expand_lists_instances_and_the_inputs_that_it_lacks() {
    let repo = r#"
#- a/main.tf b/main.tf
variable "replicas" {}
resource "aws_instance" "web" { count = var.replicas }
resource "aws_s3_bucket" "logs" { for_each = toset(["x", "y"]) }
#- c/main.tf
data "aws_subnets" "all" {}
resource "aws_route" "out" { for_each = toset(data.aws_subnets.all.ids) }
"#;
    Repo::new(repo).run("expand").check(expect![[r#"
        Root   Status   Instances  Deferred
        a      partial          2         1
        b      partial          2         1
        c      partial          -         1
        Total                   4         3

        ── Deferred ────────────────────────────────────────────────────────────────────────────────────────

        deferred: the count of aws_instance.web is unknown until a variable has a value
         --> a/main.tf:2:41
          |
        2 | resource "aws_instance" "web" { count = var.replicas }
          |                                         ^^^^^^^^^^^^
          born in     var.replicas
          passes      var.replicas      a/main.tf:1  loses the length
                      aws_instance.web  a/main.tf:2
          2 roots     a, b

        deferred: the for_each of aws_route.out is unknown until a data source is read
         --> c/main.tf:2:41
          |
        2 | resource "aws_route" "out" { for_each = toset(data.aws_subnets.all.ids) }
          |                                         ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
          born in     data.aws_subnets.all.ids
          passes      data.aws_subnets.all.ids  c/main.tf:1  loses the keys
                      aws_route.out             c/main.tf:2  through toset()
          root        c

        ── Missing inputs ──────────────────────────────────────────────────────────────────────────────────

        Input                     Cause     Blocks  Roots
        var.replicas              variable       2      2
        data.aws_subnets.all.ids  data           1      1

          variable    Give it a value with --var, --var-file, TF_VAR_ or tfwave.toml.
          data        `expand` reads no data source; `plan` does.

        ── Instances in a ──────────────────────────────────────────────────────────────────────────────────

          aws_s3_bucket.logs["x"]
          aws_s3_bucket.logs["y"]

        ── Instances in b ──────────────────────────────────────────────────────────────────────────────────

          aws_s3_bucket.logs["x"]
          aws_s3_bucket.logs["y"]

        3 roots: 3 partial.
        Found: 4 instances, 3 blocks deferred.
        [exit 0]
    "#]]);
}

#[test]
fn roots_are_listed_with_their_reasons() {
    let repo = r#"
#- live/app/main.tf
terraform {
  backend "local" {}
}
module "m" { source = "../../shared" }
#- shared/main.tf scratch/main.tf
locals {}
"#;
    Repo::new(repo).run("roots").check(expect![[r#"
        Root      Workspace  Why
        live/app  default    has a backend or cloud block
        scratch   default    nothing calls it (guessed)

        2 roots; 1 guessed, with no backend or provider block.
        [exit 0]
    "#]]);
}

#[test]
fn a_check_that_does_not_pass_is_shown() {
    let repo = r#"
#- main.tf
variable "size" { default = 1 }
check "size" {
  assert {
    condition     = var.size > 1
    error_message = "One is too few."
  }
}
"#;
    Repo::new(repo).run("plan").check(expect![[r#"
        Root  Status  Add  Change  Destroy  Failing
        .     clean     -       -        -        1

        No state for . at terraform.tfstate

        ── Warnings ────────────────────────────────────────────────────────────────────────────────────────

        warning: Check failed
         --> main.tf:4:21
          |
        4 |     condition     = var.size > 1
          |                     ^^^^^^^^^^^^
          One is too few.

        ── Changes ─────────────────────────────────────────────────────────────────────────────────────────

          ! check.size fails: One is too few.

        1 root: 1 clean.
        Plan: 0 to add, 0 to change, 0 to destroy, 1 check failing.
        [exit 0]
    "#]]);
}

#[test]
fn one_cause_in_many_roots_is_shown_once() {
    let repo = Repo::new("");
    for (root, key) in ["dev", "dev", "dev", "test"].into_iter().enumerate() {
        let lookup = format!("{}locals {{ size = {{ prod = 1 }}[\"{key}\"] }}", "\n".repeat(root));
        repo.write(&format!("r{root}/main.tf"), lookup);
    }
    repo.run("expand").check(expect![[r#"
        Root   Status  Instances
        r0     error           ?
        r1     error           ?
        r2     error           ?
        r3     error           ?
        Total                  -

        ── Errors ──────────────────────────────────────────────────────────────────────────────────────────

        error: Invalid index
         --> r0/main.tf:1:17
          |
        1 | locals { size = { prod = 1 }["dev"] }
          |                 ^^^^^^^^^^^^^^^^^^^
          This is an object with no key "dev".
          also at     r1/main.tf:2, r2/main.tf:3
          likewise    r3/main.tf:4: This is an object with no key "test".
          4 roots     r0, r1, r2, r3

        Some lists are cut short; --verbose shows them whole.
        4 roots: 4 failed.
        [exit 1]
    "#]]);
    assert_eq!(repo.run("expand --verbose").stdout.matches("error: ").count(), 4);
}
