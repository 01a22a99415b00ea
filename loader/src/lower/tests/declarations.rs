use expect_test::expect;

use super::check;

pub const EVERY_BLOCK: &str = r#"
terraform {
  required_version = ">= 1.0"
  required_providers {
    cloud = { source = "Acme/Cloud", version = "~> 1.0", configuration_aliases = [cloud.west] }
    old   = "2.0"
  }
  backend "s3" { bucket = "b" }
}
provider "cloud" {
  alias  = "east"
  region = var.unused_providers_are_not_checked
}
variable "v" {
  type    = list(object({ a = string, b = optional(number, 2) }))
  default = [{ a = 1 }]
}
resource "cloud_disk" "d" {
  for_each   = var.v
  provider   = cloud.east
  depends_on = [module.one.out, "data.terraform_remote_state.s"]
  size       = provider::cloud::bytes(each.value)
  _ { count = 1 }
  dynamic "rule" {
    for_each = var.v
    iterator = it
    content { port = [it.key, it.value.a, it, [for x in [] : x]] }
  }
  lifecycle {
    ignore_changes       = [tags["a"], rule[0].port]
    replace_triggered_by = [other_thing.t[each.key].id]
  }
  provisioner "local-exec" {
    when    = destroy
    command = <<-END
      echo ${self.id} %{ if each.key != "" }${each.key}%{ endif }
    END
  }
}
resource other_thing t { count = 1 }
data "terraform_remote_state" "s" {}
ephemeral "old_secret" "e" {}
action "cloud_reboot" "r" {}
module "one" { source = "./one" }
module "many" {
  source    = "./${var.v[0].a}"
  count     = 2
  providers = { cloud = cloud.west, null = null.other }
  index     = count.index
}
output "o" { value = [module.one.out, module.many[0].out, module.many[local.i].out, module.one, other_thing.t[0].id] }
locals { i = 0 }
moved {
  from = module.a["k"]
  to   = module.many[0]
}
removed { from = module.gone.cloud_disk.d }
import {
  for_each = var.v
  to       = module.many[each.key].cloud_disk.d["k"]
  id       = each.value
}
"#;

pub const JSON_BLOCKS: &str = r#"#- main.tf.json
{"resource": {"a_b": {"c": {
  "tags": {"k": "v"},
  "ports": [1],
  "rule": [{"dynamic": {"match": {"for_each": [1], "content": {"on": "${match.value}"}}}}],
  "lifecycle": {"ignore_changes": "all"}
}}}}"#;

#[test]
fn every_block_is_lowered_with_its_names_resolved() {
    check(
        EVERY_BLOCK,
        expect![[r#"
        var.v list(object({a = string, b = optional(number)})) [{a="1" b=2}]
        i = 0
        output o = (tuple Output(call1 out) Output(call0 0 out) Module(call0)[Local(local0)].out Module(call1) Resource(res4)[0].id)
        action.cloud_reboot.r registry.terraform.io/acme/cloud {}
        data.terraform_remote_state.s terraform.io/builtin/terraform {}
        ephemeral.old_secret.e registry.terraform.io/hashicorp/old {}
        cloud_disk.d registry.terraform.io/acme/cloud alias=east for_each=Variable(var0) after=Output(call1 out) after=Resource(res1) ignore=.tags["a"] ignore=.rule[0].port trigger=res4[Each(Key)].id {count=1 size=(registry.terraform.io/acme/cloud::bytes Each(Value)) rule for Variable(var0) {port=(tuple Key0 Value0.a (object ["key", "value"] Key0 Value0) (for [] value=Value1))}} local-exec{command=(template "echo " This.id " " (if (NotEqual Each(Key) "") (template Each(Key)) "") "\n")}
        other_thing.t registry.terraform.io/hashicorp/other count=1 {}
        module.many (template "./" Variable(var0)[0].a) count=2 index=Each(Key) cloud<-Some("west") null<-Some("other")
        module.one "./one"
        provider registry.terraform.io/acme/cloud Some("east") {region=<Undeclared reference>}
        require cloud registry.terraform.io/acme/cloud Some("~> 1.0") ["west"]
        require old registry.terraform.io/hashicorp/old Some("2.0") []
        backend s3 {bucket="b"}
        moved module.a["k"] module.many[0]
        removed module.gone.cloud_disk.d true
        import module.many[Each(Key)].cloud_disk.d["k"]
        main.tf:20:33 Outdated quotes: Only Terraform 0.11 needed quotes here. Remove them.
    "#]],
    );
}

#[test]
fn a_bad_reference_in_dynamic_content_fails_only_when_a_block_is_generated() {
    let text = "resource a b {\n dynamic c {\n for_each = []\n content { d = try(var.nope, 1) }\n }\n}";
    check(
        text,
        expect![[r#"
        a.b registry.terraform.io/hashicorp/a {c for [] {d=<Undeclared reference>}}
    "#]],
    );
}

#[test]
fn a_json_property_is_read_as_an_argument_and_as_blocks() {
    check(
        JSON_BLOCKS,
        expect![[r#"
        a_b.c registry.terraform.io/hashicorp/a ignore=all {ports=[1] rule=(tuple (object ["dynamic"] (object ["match"] (object ["content", "for_each"] (object ["on"] <Undeclared reference>) [1])))) or <rule {match for [1] {on=Value0}}> tags={k="v"} or <tags {k="v"}>}
    "#]],
    );
}

#[test]
fn overrides_replace_arguments_and_blocks_but_merge_lifecycle() {
    check(
        r#"
terraform {
  required_version = "< 1"
  required_providers {
    a = { source = "x/a" }
    b = { source = "x/b", version = "1.0" }
  }
  backend "s3" { bucket = "b" }
}
variable "v" {
  type    = string
  default = 1
}
locals { l = var.gone }
resource "a_b" "c" {
  kept     = 1
  replaced = 1
  rule { n = 1 }
  other { n = 1 }
  lifecycle {
    create_before_destroy = true
    ignore_changes        = [kept]
  }
}
#- a_override.tf
terraform {
  required_version = "> 1"
  required_providers {
    b = { source = "y/b" }
  }
  cloud {}
}
variable "v" { type = any }
locals { l = 2 }
provider "a" { added = true }
resource "a_b" "c" {
  replaced = 2
  dynamic "rule" {
    for_each = []
    content {}
  }
  lifecycle { ignore_changes = [replaced] }
}
#- override.tf.json
{"resource": {"a_b": {"c": {"replaced": 3}}}}"#,
        expect![[r#"
            var.v any "1"
            l = 2
            a_b.c registry.terraform.io/x/a create_before_destroy ignore=.replaced {kept=1 replaced=3 other {n=1} rule for [] {}}
            provider registry.terraform.io/x/a None {added=true}
            require a registry.terraform.io/x/a None []
            require b registry.terraform.io/y/b None []
            backend cloud {}
        "#]],
    );
}
