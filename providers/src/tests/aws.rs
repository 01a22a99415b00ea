//! A process of the mock plugin that treats tags as the AWS provider does, or fails to.

use bytes::Bytes;
use parking_lot::Mutex;
use prost::Message;
use serde_json::{Map, Value as Json, json};

use super::mock::Role;
use crate::wire::messages::*;

/// What a process makes of a Configure after its first.
#[derive(Clone, Copy, PartialEq)]
pub enum Again {
    Obeys,
    Ignores,
    Fails,
    /// Only `aws_stubborn` keeps the first tags, which the probe cannot see.
    MissesOneType,
}

pub struct Aws {
    again: Again,
    configs: Mutex<Vec<Json>>,
}

impl Aws {
    pub fn new(again: Again) -> Self {
        Self { again, configs: Mutex::default() }
    }

    /// `aws_untagged` takes no default tags, in any process.
    fn tags(&self, type_name: &str, own: &Json) -> Json {
        let configs = self.configs.lock();
        let is_stale =
            self.again == Again::Ignores || (self.again == Again::MissesOneType && type_name == "aws_stubborn");
        let config = if is_stale { configs.first() } else { configs.last() }.unwrap();
        let defaults = if type_name == "aws_untagged" { &Json::Null } else { &config["default_tags"][0]["tags"] };
        let mut tags: Map<_, _> =
            [defaults, own].into_iter().filter_map(Json::as_object).flatten().map(clone).collect();
        tags.retain(|key, _| {
            !config["ignore_tags"][0]["keys"].as_array().is_some_and(|keys| keys.contains(&json!(key)))
        });
        tags.into()
    }
}

impl Role for Aws {
    fn answer(&self, method: &str, request: Bytes) -> Option<Vec<u8>> {
        let error = |summary: &str| Diagnostic { severity: 1, summary: summary.into(), ..Diagnostic::default() };
        Some(match method {
            "GetProviderSchema" => schemas().encode_to_vec(),
            "ValidateProviderConfig" => {
                let config = unpack(ValidateProviderRequest::decode(request).unwrap().config);
                let is_invalid = config["default_tags"][0]["tags"]["team"] == "*";
                ValidateProviderReply { diagnostics: Vec::from_iter(is_invalid.then(|| error("Invalid tag"))) }
                    .encode_to_vec()
            }
            "ConfigureProvider" => {
                let mut configs = self.configs.lock();
                configs.push(unpack(ConfigureRequest::decode(request).unwrap().config));
                assert_eq!(configs[0]["region"], configs[configs.len() - 1]["region"], "only tags may change");
                let fails = self.again == Again::Fails && configs.len() > 1;
                Diagnostics { diagnostics: Vec::from_iter(fails.then(|| error("Configured twice"))) }.encode_to_vec()
            }
            "PlanResourceChange" => {
                let request = PlanRequest::decode(request).unwrap();
                let own = &unpack(request.config)["tags"];
                let state = pack(&json!({"tags": own, "tags_all": self.tags(&request.type_name, own)}));
                PlanReply { state, ..PlanReply::default() }.encode_to_vec()
            }
            "ReadDataSource" => {
                let state = pack(&json!({"tags": self.tags("aws_default_tags", &Json::Null)}));
                StateReply { state, diagnostics: Vec::new() }.encode_to_vec()
            }
            "OpenEphemeralResource" => {
                let result = ConfigRequest::decode(request).unwrap().config;
                OpenReply { result, ..OpenReply::default() }.encode_to_vec()
            }
            _ => return None,
        })
    }
}

fn clone((key, value): (&String, &Json)) -> (String, Json) {
    (key.clone(), value.clone())
}

fn pack(value: &Json) -> Option<DynamicValue> {
    Some(DynamicValue { json: value.to_string().into(), ..DynamicValue::default() })
}

fn unpack(value: Option<DynamicValue>) -> Json {
    take_value(&mut &value.unwrap().msgpack[..])
}

/// Reads as much of msgpack as these tests send.
fn take_value(bytes: &mut &[u8]) -> Json {
    use rmp::Marker;
    match rmp::decode::read_marker(bytes).ok().unwrap() {
        Marker::Null => Json::Null,
        Marker::FixStr(length) => str::from_utf8(bytes.split_off(..usize::from(length)).unwrap()).unwrap().into(),
        Marker::FixArray(length) => (0..length).map(|_| take_value(bytes)).collect(),
        Marker::FixMap(length) => {
            (0..length).map(|_| (take_value(bytes).as_str().unwrap().to_owned(), take_value(bytes))).collect()
        }
        other => panic!("unexpected {other:?}"),
    }
}

fn schemas() -> SchemaReply {
    const MAP: &str = r#"["map","string"]"#;
    const LIST_NESTING: i32 = 2;
    let block = |attributes: &[(&str, &'static str)]| {
        let attribute = |&(name, ty): &(&str, &str)| {
            let attribute = Attribute { name: name.into(), ty: ty.into(), optional: true, ..Attribute::default() };
            attribute.encode_to_vec().into()
        };
        Block { attributes: attributes.iter().map(attribute).collect(), blocks: Vec::new() }
    };
    let nested = |name: &str, attribute| NestedBlock {
        name: name.into(),
        block: Some(block(&[attribute])),
        nesting: LIST_NESTING,
        ..NestedBlock::default()
    };
    let schema = |block| Bytes::from(Schema { version: 0, block: Some(block) }.encode_to_vec());
    let blocks = vec![nested("default_tags", ("tags", MAP)), nested("ignore_tags", ("keys", r#"["set","string"]"#))];
    let resource = schema(block(&[("tags", MAP), ("tags_all", MAP)]));
    SchemaReply {
        provider: schema(Block { blocks, ..block(&[("region", r#""string""#)]) }),
        resources: ["aws_sqs_queue", "aws_stubborn", "aws_untagged"].map(|name| (name.into(), resource.clone())).into(),
        data_sources: [("aws_default_tags".into(), schema(block(&[("tags", MAP)])))].into(),
        ephemeral_resources: [("aws_secret".into(), resource)].into(),
        capabilities: Some(ServerCapabilities { schema_optional: true, ..ServerCapabilities::default() }),
        ..SchemaReply::default()
    }
}
