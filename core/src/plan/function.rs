//! Calls to a provider's functions.

use crate::arena::Arena;
use crate::diagnostic::Code;
use crate::provider::{Provider, ProviderDiagnostic, ProviderError, Reply};
use crate::value::{Marks, Value};

/// Converts the arguments, and keeps from the provider the nulls, unknowns and marks that it does not take.
pub(crate) fn call_function<'a>(
    arena: &Arena<'a>,
    provider: Option<&'a dyn Provider>,
    name: &str,
    arguments: &[Value<'a>],
) -> Reply<'a, Value<'a>> {
    let refuse = |detail: String| {
        let said = ProviderDiagnostic::new(Code::ProviderFunctionFailed, detail);
        ProviderError::Refused(vec![ProviderDiagnostic { summary: format!("{name}()"), ..said }])
    };
    let found =
        provider.map(|provider| Ok(provider.function_schema(name)?.map(|schema| (provider, schema)))).transpose()?;
    let (provider, schema) = found.flatten().ok_or_else(|| refuse("The provider has no such function.".to_owned()))?;
    let given = arguments.len();
    let wanted = schema.parameters.len();
    if given < wanted || given > wanted && schema.variadic.is_none() {
        return Err(refuse(format!("It takes {wanted} arguments, but is given {given}.")));
    }
    let mut plain = Vec::new();
    let mut marks = Marks::NONE;
    let mut is_known = true;
    for (&argument, parameter) in arguments.iter().zip(schema.parameters.iter().chain(schema.variadic.iter().cycle())) {
        marks |= argument.deep_marks();
        let value = arena.convert(arena.unmark_deep(argument), parameter.ty);
        let value = value.map_err(|error| refuse(format!("For {}: {}", parameter.name, error.detail())))?;
        if value.is_null() && !parameter.allow_null {
            return Err(refuse(format!("{} cannot be null.", parameter.name)));
        }
        is_known &= parameter.allow_unknown || !value.holds_unknown();
        plain.push(value);
    }
    let result = if is_known { provider.call_function(arena, name, &plain)? } else { arena.unknown(schema.returns) };
    Ok(arena.mark(result, marks))
}
