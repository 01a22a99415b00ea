//! One module's JSON, with gaps for the parts that depend on who calls it.

use tfwave_core::address::Mode;
use tfwave_core::arena::Arena;
use tfwave_core::ir::{Call, CallId, Module, Output, Repeat, Resource, ResourceId, Variable};
use tfwave_core::provider::ResourceSchema;

use super::expressions::Expressions;
use crate::plan_json::json::Json;

#[derive(Clone, Copy)]
pub(super) enum Gap {
    /// The value of a resource's `provider_config_key`.
    ProviderKey(ResourceId),
    /// The same for an action, where Terraform gives the module's own key even if the provider is inherited.
    ActionProviderKey(ResourceId),
    /// The `source`, `version_constraint` and `module` of a call.
    Module(CallId),
}

pub(crate) struct Template {
    text: Vec<u8>,
    /// By offset in `text`.
    gaps: Vec<(usize, Gap)>,
}

impl Template {
    /// `schemas` has an entry for each resource.
    pub fn new<'a>(arena: &Arena<'a>, module: &'a Module<'a>, schemas: &[Option<&'a ResourceSchema<'a>>]) -> Self {
        let declared = &module.declared;
        let expressions = Expressions::new(arena, module);
        let mut json = Json::default();
        let mut gaps = Vec::new();

        let listed = declared
            .resources
            .iter()
            .zip(schemas)
            .filter(|((_, it), _)| matches!(it.name.mode, Mode::Managed | Mode::Data));
        let mut resources: Vec<_> = listed.map(|((id, it), &schema)| (it.name.to_string(), id, it, schema)).collect();
        resources.sort_by(|a, b| b.2.name.mode.cmp(&a.2.name.mode).then_with(|| a.0.cmp(&b.0)));

        let outputs = declared.outputs.rows.iter().map(|output| (output.name, output));
        json.raw("{").optional_object("outputs", outputs, |json, output| write_output(json, expressions, output));
        json.optional_array("resources", resources, |json, (address, id, resource, schema)| {
            json.raw(r#"{"address":"#).string(&address).resource_name(&resource.name).field("provider_config_key");
            gaps.push((json.bytes.len(), Gap::ProviderKey(id)));
            finish_resource(json, expressions.within(resource.repeat), resource, schema);
        });
        let calls = declared.calls.iter().map(|(id, call)| (call.name, (id, call)));
        json.optional_object("module_calls", calls, |json, (id, call)| {
            write_call(json, expressions.within(call.repeat), call);
            gaps.push((json.bytes.len(), Gap::Module(id)));
            json.raw("}");
        });
        let variables = declared.variables.rows.iter().map(|variable| (variable.name, variable));
        json.optional_object("variables", variables, write_variable);
        let actions = declared.resources.iter().filter(|(_, it)| it.name.mode == Mode::Action);
        json.optional_array("actions", actions, |json, (id, action)| {
            json.raw(r#"{"address":"#).string(&action.name.to_string());
            json.field("type").string(action.name.type_name).field("name").string(action.name.name);
            json.field("provider_config_key");
            gaps.push((json.bytes.len(), Gap::ActionProviderKey(id)));
            write_repeat(json, expressions, action.repeat);
            json.raw("}");
        });
        json.raw("}");
        Self { text: json.bytes, gaps }
    }

    /// Each stretch of text, with the gap that follows it.
    pub(super) fn pieces(&self) -> impl Iterator<Item = (&[u8], Option<Gap>)> {
        let ends = self.gaps.iter().map(|&(offset, gap)| (offset, Some(gap))).chain([(self.text.len(), None)]);
        ends.scan(0, |start, (end, gap)| Some((&self.text[std::mem::replace(start, end)..end], gap)))
    }
}

fn write_output<'a>(json: &mut Json, expressions: Expressions<'_, 'a>, output: &Output<'a>) {
    json.raw("{").flag("sensitive", output.sensitive);
    expressions.write(json.field("expression"), output.value);
    expressions.write_depends_on(json, output.depends_on);
    json.optional_string("description", output.description).raw("}");
}

fn finish_resource<'a>(
    json: &mut Json,
    expressions: Expressions<'_, 'a>,
    resource: &Resource<'a>,
    schema: Option<&'a ResourceSchema<'a>>,
) {
    json.optional_array("provisioners", resource.provisioners, |json, provisioner| {
        json.raw(r#"{"type":"#).string(provisioner.type_name);
        json.unless_empty("expressions", |json| expressions.write_body(json, &provisioner.body, None)).raw("}");
    });
    let block = schema.map(|schema| &schema.block);
    json.unless_empty("expressions", |json| expressions.write_body(json, &resource.body, block));
    if let Some(schema) = schema {
        json.field("schema_version").integer(schema.version);
    }
    write_repeat(json, expressions, resource.repeat);
    expressions.write_depends_on(json, resource.depends_on);
    json.raw("}");
}

fn write_call<'a>(json: &mut Json, expressions: Expressions<'_, 'a>, call: &Call<'a>) {
    json.raw("{");
    let arguments = call.arguments.iter().map(|argument| (argument.name, argument.value));
    json.optional_object("expressions", arguments, |json, value| expressions.write(json, value));
    write_repeat(json, expressions, call.repeat);
    expressions.write_depends_on(json, call.depends_on);
}

fn write_repeat(json: &mut Json, expressions: Expressions<'_, '_>, repeat: Repeat) {
    let (name, expr) = match repeat {
        Repeat::Once | Repeat::Enabled(_) => return,
        Repeat::Count(expr) => ("count_expression", expr),
        Repeat::ForEach(expr) => ("for_each_expression", expr),
    };
    json.unless_empty(name, |json| expressions.write(json, expr));
}

fn write_variable(json: &mut Json, variable: &Variable<'_>) {
    json.raw("{");
    if let Some(default) = variable.default {
        json.field("default").value(default);
    }
    json.optional_string("description", variable.description).flag("sensitive", variable.sensitive).raw("}");
}
