//! Gives `not` the meaning that it has in OPA.
//!
//! OPA evaluates the operands of a negated call before it negates anything. So `not startswith(after.name, "x")` does
//! not hold where `after` has no name, and policies rely on that. The interpreter would have it hold, so it is
//! rewritten to `[true | [after.name]; not startswith(after.name, "x")][0]`.

use anyhow::Result;
use regorus::unstable::{BoolOp, Expr, Literal, Module};

use super::syntax::{Editor, Node, is_constant, nodes, operands};

/// The text of `module`, with a guard before each negation that needs one.
pub fn guarded(module: &Module) -> Result<String> {
    let mut editor = Editor::new(module)?;
    // The inner ones go first, since a guard repeats an operand with the guards that are inside it.
    for node in nodes(module).into_iter().rev() {
        let Node::Statement(Literal::NotExpr { span, expr }) = node else { continue };
        let may_be_undefined = |operand: &&Expr| !is_constant(operand) && operand.span().text() != "_";
        let operands = evaluated_first(expr).into_iter().filter(may_be_undefined);
        let guards: Vec<_> = operands.map(|operand| format!("({})", editor.text_of(operand.span()))).collect();
        if !guards.is_empty() {
            editor.insert_before(span, format!("[true | [{}]; ", guards.join(", ")));
            editor.insert_after(span, "][0]".to_owned());
        }
    }
    Ok(editor.finish())
}

fn evaluated_first(negated: &Expr) -> Vec<&Expr> {
    let operands = operands(negated).into_iter().map(|operand| &**operand);
    match negated {
        Expr::BoolExpr { op: BoolOp::Eq, .. } | Expr::AssignExpr { .. } => {
            operands.flat_map(inside_reference).collect()
        }
        Expr::RefDot { .. } | Expr::RefBrack { .. } => inside_reference(negated),
        _ => operands.collect(),
    }
}

/// A reference that is negated, or compared for equality, is itself evaluated under the `not`. Its indexes are not.
fn inside_reference(expr: &Expr) -> Vec<&Expr> {
    match expr {
        Expr::Var { .. } => Vec::new(),
        Expr::RefDot { refr, .. } => inside_reference(refr),
        Expr::RefBrack { refr, index, .. } => [inside_reference(refr), vec![index]].concat(),
        _ => vec![expr],
    }
}
