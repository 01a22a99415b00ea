//! Prints the IR.

use tfwave_core::functions;
use tfwave_core::id::Id;
use tfwave_core::ir::{Attribute, Block, Body, Bytecode, Expr, Module, Op, OpId, Operands, Repeat, Resource};
use tfwave_core::value::Value;

fn join(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(" ")
}

pub fn value(of: Value<'_>) -> String {
    match of {
        Value::Null(ty) => format!("null:{ty}"),
        Value::Bool(flag) => flag.to_string(),
        Value::Str(text) => format!("{text:?}"),
        Value::Map(record) | Value::Object(record) => {
            format!("{{{}}}", join(record.entries().map(|(key, item)| format!("{key}={}", value(item)))))
        }
        _ => match tfwave_core::value::Number::of(of) {
            Some(number) => number.to_string(),
            None => format!("[{}]", join(of.children().iter().copied().map(value))),
        },
    }
}

/// Also checks that the expression's range holds all its operands, before their users.
pub fn expr(code: &Bytecode<'_>, expr: Expr) -> String {
    op(code, expr.first, expr.result)
}

fn op(code: &Bytecode<'_>, first: OpId, id: OpId) -> String {
    let one = |operand: OpId| {
        assert!((first..id).contains(&operand));
        op(code, first, operand)
    };
    let all = |operands: Operands| join(code.operands(operands).iter().copied().map(one));
    let dots = |spread| if spread { "..." } else { "" };
    match code.ops[id] {
        Op::Const(id) => value(code.constants[id]),
        Op::Output { call, name } => format!("Output({call:?} {})", code.name(name)),
        Op::KeyedOutput { call, key, name } => {
            format!("Output({call:?} {} {})", value(code.constants[key]), code.name(name))
        }
        Op::Item { level, part } => format!("{part:?}{level}"),
        Op::Attribute { of, name } => format!("{}.{}", one(of), code.name(name)),
        Op::Index { of, key } => format!("{}[{}]", one(of), one(key)),
        Op::Unary(operator, operand) => format!("({operator:?} {})", one(operand)),
        Op::Binary(operator, left, right) => format!("({operator:?} {} {})", one(left), one(right)),
        Op::Conditional { condition, then, otherwise } => {
            format!("(if {})", join([condition, then, otherwise].map(one)))
        }
        Op::Tuple(items) => format!("(tuple {})", all(items)),
        Op::Object { shape, values } => format!("(object {:?} {})", code.shape(shape), all(values)),
        Op::ComputedObject(parts) => format!("(computed {})", all(parts)),
        Op::Template(parts) => format!("(template {})", all(parts)),
        Op::JoinTemplate(parts) => format!("(join {})", one(parts)),
        Op::Call { function, spread, arguments } => {
            format!("({} {}{})", functions::name(function), all(arguments), dots(spread))
        }
        Op::ProviderCall { name, spread, arguments } => {
            format!("({} {}{})", code.pair(name).join("::"), all(arguments), dots(spread))
        }
        Op::HostCall { name, spread, arguments } => format!("({} {}{})", code.name(name), all(arguments), dots(spread)),
        Op::Try(attempts) => format!("(try {})", all(attempts)),
        Op::SpreadAttempts { is_can, arguments } => {
            format!("({} {}...)", if is_can { "can" } else { "try" }, all(arguments))
        }
        Op::Can(attempt) => format!("(can {})", one(attempt)),
        Op::For(each) => {
            let each = code.loops[each];
            assert_eq!(code.ops.rows[each.collection.index() + 1], Op::Body { owner: id });
            let parts = [("if", each.condition), ("key", each.key), ("value", Some(each.value))];
            let parts = parts.into_iter().filter_map(|(name, part)| Some(format!("{name}={}", expr(code, part?))));
            format!("(for {} {}{})", one(each.collection), join(parts), dots(each.grouped))
        }
        Op::Splat { of, each } => format!("(splat {} {})", one(of), expr(code, each)),
        Op::Invalid { message } => format!("<{}>", code.pair(message)[0]),
        other => format!("{other:?}"),
    }
}

fn attribute(code: &Bytecode<'_>, attribute: &Attribute<'_>) -> String {
    let blocks =
        attribute.as_blocks.map(|blocks| format!(" or <{}>", join(blocks.iter().map(|each| block(code, each)))));
    format!("{}={}{}", attribute.name, expr(code, attribute.value), blocks.unwrap_or_default())
}

fn block(code: &Bytecode<'_>, block: &Block<'_>) -> String {
    let for_each = block.dynamic.map(|dynamic| format!("for {}", expr(code, dynamic.for_each)));
    let labels = block.labels.iter().map(|&label| expr(code, label));
    join([block.name.to_owned()].into_iter().chain(for_each).chain(labels).chain([body(code, &block.body)]))
}

fn body(code: &Bytecode<'_>, body: &Body<'_>) -> String {
    let attributes = body.attributes.iter().map(|each| attribute(code, each));
    format!("{{{}}}", join(attributes.chain(body.blocks.iter().map(|each| block(code, each)))))
}

fn meta(code: &Bytecode<'_>, repeat: Repeat, depends_on: &[Expr]) -> Vec<String> {
    let name = if matches!(repeat, Repeat::Count(_)) { "count" } else { "for_each" };
    let repeat = repeat.expr().map(|each| format!("{name}={}", expr(code, each)));
    repeat.into_iter().chain(depends_on.iter().map(|&each| format!("after={}", expr(code, each)))).collect()
}

fn resource(code: &Bytecode<'_>, resource: &Resource<'_>) -> String {
    let path = |steps: &[_]| steps.iter().map(ToString::to_string).collect::<String>();
    let provider = resource.provider;
    let lifecycle = resource.lifecycle;
    let mut parts = vec![resource.name.to_string(), provider.source.to_owned()];
    parts.extend(provider.alias.map(|alias| format!("alias={alias}")));
    parts.extend(meta(code, resource.repeat, resource.depends_on));
    parts.extend(lifecycle.create_before_destroy.then(|| "create_before_destroy".to_owned()));
    parts.extend(lifecycle.ignore_all_changes.then(|| "ignore=all".to_owned()));
    parts.extend(lifecycle.ignore_changes.iter().map(|(steps, _)| format!("ignore={}", path(steps))));
    parts.extend(lifecycle.replace_triggered_by.iter().map(|trigger| {
        let key = trigger.key.map(|key| format!("[{}]", expr(code, key)));
        format!("trigger={:?}{}{}", trigger.resource, key.unwrap_or_default(), path(trigger.path))
    }));
    parts.push(body(code, &resource.body));
    parts.extend(resource.provisioners.iter().map(|each| format!("{}{}", each.type_name, body(code, &each.body))));
    join(parts)
}

pub fn module(module: &Module<'_>) -> String {
    let code = &module.code;
    let declared = module.declared;
    let mut lines = Vec::new();
    lines.extend(declared.variables.rows.iter().map(|variable| {
        let ty = variable.constraint.map(ToString::to_string);
        let default = variable.default.map(value);
        join([format!("var.{}", variable.name)].into_iter().chain(ty).chain(default))
    }));
    lines.extend(declared.locals.rows.iter().map(|local| format!("{} = {}", local.name, expr(code, local.value))));
    lines.extend(declared.outputs.rows.iter().map(|each| format!("output {} = {}", each.name, expr(code, each.value))));
    lines.extend(declared.resources.rows.iter().map(|each| resource(code, each)));
    lines.extend(declared.calls.rows.iter().map(|call| {
        let mut parts = vec![format!("module.{}", call.name), expr(code, call.source)];
        parts.extend(meta(code, call.repeat, call.depends_on));
        parts.extend(call.arguments.iter().map(|argument| attribute(code, argument)));
        parts.extend(call.providers.iter().map(|each| format!("{}<-{:?}", each.child_name, each.parent.alias)));
        join(parts)
    }));
    lines.extend(declared.providers.rows.iter().map(|provider| {
        format!("provider {} {:?} {}", provider.name.source, provider.name.alias, body(code, &provider.body))
    }));
    lines.extend(
        declared
            .requirements
            .iter()
            .map(|each| format!("require {} {} {:?} {:?}", each.local_name, each.source, each.version, each.aliases)),
    );
    lines.extend(declared.backend.map(|(name, config)| format!("backend {name} {}", body(code, &config))));
    lines.extend(declared.moves.iter().map(|moved| format!("moved {} {}", moved.from, moved.to)));
    lines.extend(declared.removals.iter().map(|removal| format!("removed {} {}", removal.from, removal.destroy)));
    lines.extend(declared.imports.rows.iter().map(|import| {
        let key = |key: Option<Expr>| key.map(|key| format!("[{}]", expr(code, key))).unwrap_or_default();
        let module: String = import.to_module.iter().map(|&(name, at)| format!("module.{name}{}.", key(at))).collect();
        format!("import {module}{}{}", import.to_resource, key(import.to_key))
    }));
    lines.extend(declared.has_encryption.then(|| "encryption".to_owned()));
    lines.into_iter().map(|line| line + "\n").collect()
}
