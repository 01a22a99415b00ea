//! Terraform's own blocks: how many labels each has, and which blocks it can hold.

use crate::syntax::json::Layout;

const fn block(name: &'static str, labels: usize, nested: &'static [&'static Layout]) -> Layout {
    Layout { name, labels, nested }
}

pub static FILE: &[&Layout] = &[
    &block("resource", 2, &[&LIFECYCLE, &CONNECTION, &PROVISIONER, &DYNAMIC, &ESCAPE]),
    &DATA,
    &block("variable", 1, &[&block("validation", 0, &[])]),
    &block("output", 1, &[&PRECONDITION]),
    &block("locals", 0, &[]),
    &block("module", 1, &[&LIFECYCLE, &ESCAPE]),
    &block("provider", 1, &[&DYNAMIC, &ESCAPE]),
    &TERRAFORM,
    &block("ephemeral", 2, &[&LIFECYCLE, &DYNAMIC, &ESCAPE]),
    &block("check", 1, &[&DATA, &block("assert", 0, &[])]),
    &block("moved", 0, &[]),
    &block("removed", 0, &[&LIFECYCLE, &CONNECTION, &PROVISIONER]),
    &block("import", 0, &[]),
    &block("action", 2, &[&block("config", 0, &[&DYNAMIC])]),
];

/// A block that a provider defines.
pub static FOREIGN: Layout = block("", 0, &[&DYNAMIC]);

static TERRAFORM: Layout = block(
    "terraform",
    0,
    &[
        &block("backend", 1, &[]),
        &block("cloud", 0, &[]),
        &ENCRYPTION,
        &block("required_providers", 0, &[]),
        &block("provider_meta", 1, &[]),
    ],
);
pub static ENCRYPTION: Layout = block(
    "encryption",
    0,
    &[
        &block("key_provider", 2, &[]),
        &block("method", 2, &[]),
        &block("state", 0, &[&FALLBACK]),
        &block("plan", 0, &[&FALLBACK]),
        &block(
            "remote_state_data_sources",
            0,
            &[&block("default", 0, &[&FALLBACK]), &block("remote_state_data_source", 1, &[&FALLBACK])],
        ),
    ],
);
static FALLBACK: Layout = block("fallback", 0, &[&FALLBACK]);
static DATA: Layout = block("data", 2, &[&LIFECYCLE, &DYNAMIC, &ESCAPE]);
static LIFECYCLE: Layout =
    block("lifecycle", 0, &[&PRECONDITION, &block("postcondition", 0, &[]), &block("action_trigger", 0, &[])]);
static PRECONDITION: Layout = block("precondition", 0, &[]);
static PROVISIONER: Layout = block("provisioner", 1, &[&CONNECTION, &ESCAPE]);
static CONNECTION: Layout = block("connection", 0, &[]);
static DYNAMIC: Layout = block("dynamic", 1, &[&CONTENT]);
static CONTENT: Layout = block("content", 0, &[&DYNAMIC]);
/// Holds arguments for the provider or module that have the name of a meta-argument.
static ESCAPE: Layout = block("_", 0, &[&DYNAMIC]);
