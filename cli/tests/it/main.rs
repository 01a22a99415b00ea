//! Tests that run the `tfwave` binary as a user would.

mod affected;
mod apply;
mod arguments;
mod cache;
mod cascade;
mod cli_args;
mod conformance;
mod diff;
mod fixture;
mod json;
mod limits;
mod links;
mod manual;
mod nightly;
mod odd_files;
mod opentofu;
mod redaction;
mod reports;
mod saved;
mod settings;
mod sources;
mod states;
mod sweep;
mod terragrunt;
mod text;
mod workspace_variables;
