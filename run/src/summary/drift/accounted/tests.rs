//! Made-up types that are shaped like the AWS provider's.

use serde_json::{Value as Json, json};
use tfwave_core::address::{Address, InstanceAddress};
use tfwave_core::arena::Arenas;
use tfwave_core::outcome::{Action, ChangeDetails, PriorObject, ResourceType};
use tfwave_core::provider::{BlockSchema, Field, FieldFlags, FieldKind, ResourceSchema};
use tfwave_core::value::{Type, json as value_json};

use super::*;

/// An attribute's name decides its type.
fn schema<'a>(arena: &Arena<'a>, names: &[&str]) -> &'a ResourceSchema<'a> {
    let texts = &Type::Set(&Type::String);
    let rule = arena.object_type(
        &["groups", "networks", "port", "protocol", "self"],
        arena.slice(&[texts, texts, &Type::Number, &Type::String, &Type::Bool]),
    );
    let field = |name: &&str| {
        let ty: &Type<'a> = match *name {
            "ingress" | "egress" => arena.alloc(Type::Set(rule)),
            "policies" | "roles" => texts,
            "tags" | "tags_all" => &Type::Map(&Type::String),
            "port" | "attachment_count" => &Type::Number,
            _ => &Type::String,
        };
        let flags = FieldFlags { computed: *name != "tags", optional: !name.ends_with("count"), ..Default::default() };
        Field { name: arena.str(name), ty, kind: FieldKind::Attribute, flags }
    };
    let block = BlockSchema::new(arena, &names.iter().map(field).collect::<Vec<_>>());
    arena.alloc(ResourceSchema { version: 0, block, identity: None })
}

/// An address, what is stored, and the attributes that a refresh finds otherwise, or null if it is gone.
type Object = (&'static str, Json, Json);

/// The paths of the first object that have drifted.
fn drifted(objects: &[Object]) -> String {
    drifted_if(false, objects)
}

/// If the first object `is_configured` as it is stored, the plan undoes what was found. Otherwise it keeps that.
fn drifted_if(is_configured: bool, objects: &[Object]) -> String {
    let arenas = Arenas::default();
    let arena = &arenas.lend();
    let mut plan = Plan::default();
    for (address, stored, found) in objects {
        let address: InstanceAddress<'_> = Address::parse(arena, address).unwrap().instance(arena).unwrap();
        let mut real = stored.as_object().unwrap().clone();
        real.extend(found.as_object().cloned().unwrap_or_default());
        let schema = schema(arena, &real.keys().map(String::as_str).collect::<Vec<_>>());
        let decode = |json: &Json| value_json::decode(arena, arena.str(&json.to_string()), schema.block.ty).unwrap();
        let resource_type = ResourceType { provider: "", schema };
        let (before, after) = (decode(stored), decode(&Json::Object(real)));
        let action = if found.is_null() { Action::Delete } else { Action::Update };
        let details = &ChangeDetails::NONE;
        plan.drift.push(Change { address, resource_type, action, reason: None, before, after, details });
        plan.prior_objects.extend((action == Action::Update).then_some(PriorObject {
            address,
            deposed: None,
            resource_type,
            value: after,
            identity: None,
            private: &[],
            tainted: false,
            dependencies: &[],
        }));
    }
    let refresh = plan.drift[0];
    let after = if is_configured { refresh.before } else { refresh.after };
    plan.changes.merge(arena, [Change { before: refresh.after, after, ..refresh }]);
    let left = Accounts::new(arena, &plan).unexplained(&plan.drift[0]);
    left.iter().map(Difference::path_text).collect::<Vec<_>>().join(" ")
}

fn role(stored: &[&str], real: &[&str]) -> Object {
    ("x_role.it", json!({"id": "app", "name": "app", "policies": stored}), json!({"policies": real}))
}

fn attachment(role: &str, policy: &str) -> Object {
    ("module.other.x_attachment.it", json!({"role": role, "policy_arn": policy}), json!({}))
}

#[test]
fn a_policy_is_accounted_for_only_by_an_attachment_to_that_role() {
    assert_eq!(drifted(&[role(&[], &["read"]), attachment("app", "read")]), "");
    assert_eq!(drifted(&[role(&[], &["read", "admin"]), attachment("app", "read")]), "policies");
    for other in [
        attachment("another", "admin"),
        ("x_policy.it", json!({"name": "app", "arn": "admin"}), json!({})),
        ("x_user_attachment.it", json!({"user": "app", "policy_arn": "admin"}), json!({})),
        ("data.x_attachment.it", json!({"role": "app", "policy_arn": "admin"}), json!({})),
        ("x_attachment.it", json!({"role": "app", "policy_arn": "read"}), json!({"policy_arn": "admin"})),
        ("x_attachment.it", json!({"role": "app", "policy_arn": "admin"}), Json::Null),
    ] {
        assert_eq!(drifted(&[role(&[], &["admin"]), other.clone()]), "policies", "{other:?}");
    }
    let shared = ("x_attachment.it", json!({"roles": ["app", "web"], "policy_arn": "read"}), json!({}));
    let web = ("x_role.web", json!({"id": "web", "policies": ["read"]}), json!({}));
    assert_eq!(drifted(&[role(&[], &["read"]), shared, web]), "");
}

#[test]
fn a_loss_is_drift_unless_an_edit_explains_it() {
    let edited = attachment("app", "new");
    assert_eq!(drifted(&[role(&["old"], &["new"]), edited.clone()]), "");
    assert_eq!(drifted(&[role(&["old", "new"], &["new"]), edited.clone()]), "policies");
    assert_eq!(drifted_if(true, &[role(&["inline"], &["new"]), edited.clone()]), "policies");
    assert_eq!(drifted_if(true, &[role(&["inline"], &["inline", "new"]), edited.clone()]), "");
    let detached = ("x_attachment.gone", attachment("app", "old").1, Json::Null);
    assert_eq!(drifted(&[role(&["old"], &["new"]), edited, detached]), "policies");
}

fn group(found: Json) -> Object {
    ("x_group.it", json!({"id": "g", "ingress": [], "egress": []}), found)
}

fn open(port: u16, networks: &[&str]) -> Json {
    json!([{"port": port, "protocol": "tcp", "networks": networks, "groups": [], "self": false}])
}

fn rule(address: &'static str, port: u16, network: &str) -> Object {
    (address, json!({"group_id": "g", "port": port, "ip_protocol": "tcp", "network": network}), json!({}))
}

#[test]
fn a_port_that_is_opened_by_hand_shows_beside_managed_rules() {
    let with_rules = |ingress| {
        drifted(&[group(json!({"ingress": ingress})), rule("x_rule.a", 443, "a"), rule("x_rule.b", 443, "b")])
    };
    assert_eq!(with_rules(open(443, &["a", "b"])), "");
    for by_hand in [open(443, &["a", "b", "world"]), open(22, &["a"]), open(0, &["a"])] {
        assert_eq!(with_rules(by_hand), "ingress");
    }
}

#[test]
fn one_rule_does_not_account_for_two_directions() {
    let both = || group(json!({"ingress": open(443, &["a"]), "egress": open(443, &["a"])}));
    assert_eq!(drifted(&[both(), rule("x_egress_rule.it", 443, "a")]), "ingress");
    assert_eq!(drifted(&[both(), rule("x_rule.it", 443, "a")]), "egress ingress");
    assert_eq!(drifted(&[both(), rule("x_rule.in", 443, "a"), rule("x_rule.out", 443, "a")]), "");

    let from = |other: &str| json!({"ingress": [{"port": 1, "protocol": "tcp", "groups": [other]}]});
    let other = ("x_group.other", json!({"id": "h", "ingress": []}), from("g"));
    let rule = ("x_rule.it", json!({"group_id": "h", "source_group_id": "g", "port": 1, "protocol": "tcp"}), json!({}));
    assert_eq!(drifted(&[group(from("h")), other.clone(), rule.clone()]), "ingress");
    assert_eq!(drifted(&[other, group(json!({})), rule]), "");
}

#[test]
fn a_rule_that_names_its_group_twice_accounts_for_the_flag() {
    let inward = || group(json!({"ingress": [{"port": 443, "protocol": "tcp", "self": true}]}));
    assert_eq!(drifted(&[inward(), rule("x_rule.it", 443, "g")]), "");
    assert_eq!(drifted(&[inward(), rule("x_rule.it", 443, "a")]), "ingress");
}

#[test]
fn counts_values_and_aspects_follow_from_other_objects() {
    let policy =
        |count| ("x_policy.it", json!({"arn": "p", "attachment_count": 0}), json!({"attachment_count": count}));
    assert_eq!([1, 2].map(|count| drifted(&[policy(count), attachment("app", "p")])), ["", "attachment_count"]);

    let server = |ip| ("x_instance.it", json!({"id": "i", "ip": "1"}), json!({"ip": ip}));
    let address = ("x_address.it", json!({"instance": "i", "ip": "2"}), json!({}));
    assert_eq!(["2", "3"].map(|ip| drifted(&[server(ip), address.clone()])), ["", "ip"]);

    let bucket = (
        "x_bucket.it",
        json!({"id": "b", "acl": "a", "versioning": "no"}),
        json!({"acl": "public", "versioning": "yes"}),
    );
    let aspect = |found| ("x_bucket_versioning.it", json!({"id": "b", "bucket": "b", "status": "On"}), found);
    let told = [json!({}), json!({"status": "Off"})].map(|found| drifted(&[bucket.clone(), aspect(found)]));
    assert_eq!(told, ["acl", "acl versioning"]);
}

#[test]
fn a_tag_that_only_moves_between_the_maps_is_no_drift() {
    let tagged = |tags, found| ("x_thing.it", json!({"tags": tags, "tags_all": {"Owner": "old"}}), found);
    assert_eq!(drifted(&[tagged(json!({}), json!({"tags": {"Owner": "old"}}))]), "");
    assert_eq!(drifted(&[tagged(json!({"Owner": "old"}), json!({"tags": {}}))]), "");
    let by_hand = json!({"Owner": "old", "Extra": "x"});
    assert_eq!(
        drifted(&[tagged(json!({}), json!({"tags": by_hand, "tags_all": by_hand}))]),
        "tags.Extra tags_all.Extra"
    );
    let removed = json!({"tags": {}, "tags_all": {}});
    assert_eq!(drifted(&[tagged(json!({"Owner": "old"}), removed)]), "tags.Owner tags_all.Owner");
}
