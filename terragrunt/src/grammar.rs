//! How Terragrunt's files differ from Terraform's.

use tfwave_loader::lower::Grammar;
use tfwave_loader::syntax::json::{self, Layout};
use tfwave_loader::syntax::{Body, Bump, Expr, Kind, Parsed, Source};

pub(crate) const GRAMMAR: Grammar = Grammar { redefined_functions: &REDEFINED, json_body };

/// Terraform's functions that give other answers in Terragrunt.
const REDEFINED: [&str; 4] = ["abspath", "tobool", "tonumber", "tostring"];

const fn block(name: &'static str, labels: usize, nested: &'static [&'static Layout]) -> Layout {
    Layout { name, labels, nested }
}

/// The properties of a file in JSON that are blocks, bar `include`.
static BLOCKS: &[&Layout] = &[
    &block("catalog", 0, &[]),
    &block("dependencies", 0, &[]),
    &block("dependency", 1, &[]),
    &block("engine", 0, &[]),
    &block("errors", 0, &[&block("ignore", 1, &[]), &block("retry", 1, &[])]),
    &block("exclude", 0, &[]),
    &block("feature", 1, &[]),
    &block("generate", 1, &[]),
    &block("locals", 0, &[]),
    &block("remote_state", 0, &[]),
    &block(
        "terraform",
        0,
        &[
            &block("after_hook", 1, &[]),
            &block("before_hook", 1, &[]),
            &block("error_hook", 1, &[]),
            &block("extra_arguments", 1, &[]),
        ],
    ),
];

/// JSON does not say whether an `include` has a label. One with a `path` of its own has none.
fn json_body<'s>(bump: &'s Bump, source: Source<'s>) -> Parsed<Body<'s>> {
    let value = json::parse(bump, source)?;
    let mut body = json::body(bump, &value, BLOCKS)?;
    let Some(include) = body.attribute("include") else { return Ok(body) };
    let first = include.value.items().map_or(Some(&include.value), <[_]>::first);
    let is_path = |[key, value]: &[Expr<'_>; 2]| {
        matches!((key.kind, value.kind), (Kind::JsonString("path"), Kind::JsonString(_)))
    };
    let is_bare = first.and_then(Expr::entries).is_some_and(|entries| entries.iter().any(is_path));
    let includes = json::blocks(bump, include, &block("include", usize::from(!is_bare), &[]))?;
    let others: Vec<_> = body.attributes.iter().filter(|it| it.name.text != "include").copied().collect();
    body.attributes = bump.alloc_slice_copy(&others);
    body.blocks = bump.alloc_slice_copy(&[includes, body.blocks].concat());
    Ok(body)
}
