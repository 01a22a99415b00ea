//! Makes an operand of the wrong type undefined, as it is in OPA.
//!
//! An attribute that is not set is null in a plan, so `some rule in after.ingress` and `after.size * 2` often meet one.
//! The interpreter would fail on it.

use anyhow::Result;
use regorus::unstable::{ArithOp, Expr, Literal, Module};

use super::syntax::{Editor, Node, is_constant, nodes};

/// The text of `module`, with each such operand passed through a built-in of ours that tests its type.
pub fn filtered(module: &Module) -> Result<String> {
    let mut editor = Editor::new(module)?;
    for node in nodes(module) {
        let (filter, operands) = match node {
            Node::Statement(Literal::SomeIn { collection, .. }) => ("tfwave_collection", vec![collection]),
            Node::Expr(Expr::ArithExpr { op: ArithOp::Sub, lhs, rhs, .. }) => ("tfwave_number_or_set", vec![lhs, rhs]),
            Node::Expr(Expr::ArithExpr { lhs, rhs, .. }) => ("tfwave_number", vec![lhs, rhs]),
            Node::Expr(Expr::BinExpr { span, lhs, rhs, .. }) => {
                // In brackets, a call and then `|` would be read as a comprehension.
                editor.insert_before(span, "(".to_owned());
                editor.insert_after(span, ")".to_owned());
                ("tfwave_set", vec![lhs, rhs])
            }
            _ => continue,
        };
        for operand in operands.into_iter().filter(|operand| !is_constant(operand)) {
            editor.insert_before(operand.span(), format!("{filter}("));
            editor.insert_after(operand.span(), ")".to_owned());
        }
    }
    Ok(editor.finish())
}
