//! The formats in which results are written: results in, bytes out. Only the `tfwave` crate has a stable interface.

mod cards;
pub mod html;
pub mod json;
pub mod markdown;
pub mod mermaid;
mod overview;
pub mod plan_json;
mod sharing;
pub mod text;
pub mod timings;
