//! Terraform's rules for planning, apart from the waves that apply them.

mod applying;
mod body;
mod function;
mod ignore;
mod import;
mod moves;
mod path_order;
mod patterns;
mod remote;
mod stored;
mod traversal;
mod written;

pub(crate) use applying::Aftermath;
pub(crate) use body::{Decoder, span_of};
pub(crate) use function::call_function;
pub(crate) use import::Imported;
pub(crate) use moves::Moves;
pub(crate) use remote::{Proposal, Refreshed, Remote};
pub(crate) use stored::Stored;
pub(crate) use traversal::check_traversal;
pub(crate) use written::{constants_of, mark_secrets};
