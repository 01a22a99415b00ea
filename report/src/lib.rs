//! The formats in which results are written: results in, bytes out. Only the `tfwave` crate has a stable interface.

mod cards;
mod deferral;
mod diff;
mod edits;
pub mod html;
pub mod inventory;
pub mod json;
mod long_lines;
mod losses;
pub mod markdown;
pub mod mermaid;
mod overview;
mod owners;
mod parts;
pub mod plan_json;
mod sharing;
pub mod slack;
pub mod text;
pub mod timings;
