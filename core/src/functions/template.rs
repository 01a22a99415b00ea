//! `templatefile` and `templatestring`.

use std::cell::Cell;

use super::literal::is_identifier;
use super::{Answer, Call, Function, Param, any, bad_argument, failure, string};
use crate::value::{Type, Value};

/// Terraform takes this argument as it is: it converts no number to a template.
const TEMPLATE: Param = any("template").allow_null().allow_unknown().allow_dynamic().allow_marked();

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("templatefile", &[string("path"), any("vars")], &Type::Any, templatefile).reads_surroundings(),
    Function::new("templatestring", &[TEMPLATE, any("vars")], &Type::String, templatestring)
        .not_null()
        .reads_surroundings(),
];

thread_local! {
    /// A template is rendered from start to end on the thread that asks for it.
    static IN_TEMPLATE_STRING: Cell<bool> = const { Cell::new(false) };
}

/// Whether the current call is made by the template of a `templatestring`, which may come from anywhere and so
/// may not read files.
pub(super) fn in_template_string() -> bool {
    IN_TEMPLATE_STRING.get()
}

/// Lasts while a `templatestring` renders, and holds what was so before.
struct Rendering(bool);

impl Drop for Rendering {
    fn drop(&mut self) {
        IN_TEMPLATE_STRING.set(self.0);
    }
}

fn templatefile<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    render(call, call.arena.normalized(&call.text_file()?))
}

fn templatestring<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    match call.arguments[0].unmark() {
        (Value::Str(template), marks) => {
            let _rendering = Rendering(IN_TEMPLATE_STRING.replace(true));
            let text = call.arena.convert(render(call, template)?, &Type::String);
            Ok(call.arena.mark(text.map_err(|_| failure("The template's result is not a string."))?, marks))
        }
        (Value::Unknown(_), _) => Ok(call.arena.unknown(&Type::String)),
        _ => Err(bad_argument(0, "It must be a string.")),
    }
}

fn render<'a>(call: &Call<'_, 'a>, template: &str) -> Answer<'a> {
    let result = render_any(call, template)?;
    if result.is_null() { Err(failure("The template's result is null.")) } else { Ok(result) }
}

pub(super) fn render_any<'a>(call: &Call<'_, 'a>, template: &str) -> Answer<'a> {
    let variables = call.arguments[1].as_record().ok_or_else(|| bad_argument(1, "It must be an object or a map."))?;
    if let Some(name) = variables.keys.iter().find(|name| !is_identifier(name)) {
        return Err(bad_argument(1, format!("{name:?} cannot be the name of a variable.")));
    }
    call.around.render(template, variables)
}
