//! Moves the expressions in a rule's head to the end of its body, as OPA does.
//!
//! In the interpreter, a head that is undefined for one solution of the body throws away all the others. So
//! `deny contains sprintf("%s", [after.name]) if { ... }` would deny nothing once any one resource had no name.

use anyhow::Result;
use regorus::unstable::{Expr, Module, Query, Rule, RuleBody, RuleHead};

use super::syntax::{Editor, is_constant};

/// The text of `module`, in which nothing in a head can be undefined.
pub fn simplified(module: &Module) -> Result<String> {
    let mut editor = Editor::new(module)?;
    for rule in &module.policy {
        let Rule::Spec { span, head, bodies } = &**rule else { continue };
        let assignments = take_out(&mut editor, computed_parts(head));
        if bodies.is_empty() && !assignments.is_empty() {
            editor.insert_after(span, format!(" if {{ true{assignments} }}"));
        }
        for RuleBody { assign, is_else, query, .. } in bodies {
            match assign {
                _ if !is_else => append(&mut editor, query, &assignments),
                Some(assign) if !query.stmts.is_empty() => {
                    let own = take_out(&mut editor, vec![&assign.value]);
                    append(&mut editor, query, &own);
                }
                _ => {}
            }
        }
    }
    Ok(editor.finish())
}

/// The value of `head`, and the keys in its name.
fn computed_parts(head: &RuleHead) -> Vec<&Expr> {
    let (mut name, value): (&Expr, _) = match head {
        RuleHead::Set { refr, key, .. } => (refr, key.as_deref()),
        RuleHead::Compr { refr, assign, .. } | RuleHead::Func { refr, assign, .. } => {
            (refr, assign.as_ref().map(|assign| &*assign.value))
        }
    };
    let mut parts = Vec::from_iter(value);
    while let Expr::RefDot { refr, .. } | Expr::RefBrack { refr, .. } = name {
        if let Expr::RefBrack { index, .. } = name {
            parts.push(index);
        }
        name = refr;
    }
    parts
}

/// Puts a variable in the place of each of `parts`, and gives the statements that set those.
fn take_out(editor: &mut Editor<'_>, parts: Vec<&Expr>) -> String {
    let mut assignments = String::new();
    for span in parts.into_iter().filter(|part| !is_constant(part)).map(Expr::span) {
        let variable = format!("tfwave_{}", span.start);
        assignments += &format!("; {variable} := ({})", editor.text_of(span));
        editor.replace(span, variable);
    }
    assignments
}

fn append(editor: &mut Editor<'_>, body: &Query, statements: &str) {
    let Some(last) = body.stmts.last().filter(|_| !statements.is_empty()) else { return };
    let has_braces = body.stmts[0].span.start != body.span.start;
    if has_braces {
        editor.insert_after(&last.span, statements.to_owned());
    } else {
        editor.insert_before(&last.span, "{ ".to_owned());
        editor.insert_after(&last.span, format!("{statements} }}"));
    }
}
