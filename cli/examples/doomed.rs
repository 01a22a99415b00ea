//! Lists every object that a plan of the given folders would destroy.
//!
//! ```console
//! cargo run --example doomed -- live
//! ```

use std::process::ExitCode;

use serde_json::{Deserializer, Value};

fn main() -> serde_json::Result<ExitCode> {
    let arguments = ["plan".into(), "--json".into()].into_iter().chain(std::env::args_os().skip(1));
    let mut lines = Vec::new();
    let exit = tfwave::run(arguments, &mut lines, &mut std::io::stderr());

    for line in Deserializer::from_slice(&lines).into_iter::<Value>() {
        let line = line?;
        println!("{}: {}", line["root"], line["status"]);
        for change in line["plan"]["resource_changes"].as_array().into_iter().flatten() {
            if change["change"]["actions"].as_array().is_some_and(|actions| actions.contains(&"delete".into())) {
                println!("  would destroy {}", change["address"]);
            }
        }
    }
    Ok(exit.into())
}
