//! Lists every object that a plan of the given folders would destroy.
//!
//! ```console
//! cargo run --example doomed -- live
//! ```

use std::process::ExitCode;

use tfwave::{Change, Error, PlanOptions, Repository, Selection, Status};

fn main() -> Result<ExitCode, Error> {
    let selection = Selection::under(std::env::args_os().skip(1));
    let sweep = Repository::open(".")?.plan(&selection, &PlanOptions::default(), |root| {
        let doomed: Vec<_> = root.changes().filter(Change::destroys).map(|change| change.address()).collect();
        Ok((root.name().to_owned(), root.status(), doomed))
    })?;
    for (root, status, doomed) in sweep.values() {
        println!("{root}: {}", status.name());
        for address in doomed {
            println!("  would destroy {address}");
        }
    }
    // A root that failed or is deferred may destroy more than was listed.
    Ok(if sweep.status() <= Status::Deferred { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
