//! The one judge of whether tfwave gives an answer that was recorded from Terraform.
//!
//! The tests call this library, and the scripts call its program. It is a tool for developers, so a case that cannot
//! be read is a panic. `corpora/conformance/README.md` describes the cases.

pub mod answers;
pub mod cases;
pub mod exact_json;
pub mod planning;
