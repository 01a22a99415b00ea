//! What was asked of a plan, as it is saved with it.

use serde::{Deserialize, Serialize};
use tfwave_core::address::{Address, Mode};
use tfwave_core::arena::Arena;
use tfwave_core::diagnostic::{Code, Diagnostic};
use tfwave_core::job::{Goal, Options};

use crate::error::Error;
use crate::options::PlanOptions;

/// What holds for every root of a plan.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Flags {
    pub refresh: bool,
    pub target: Vec<String>,
    pub replace: Vec<String>,
    pub backend_config: Vec<String>,
    pub cascade: bool,
}

impl Flags {
    pub fn of(options: &PlanOptions, cascade: bool) -> Self {
        Self {
            refresh: options.refreshes(),
            target: options.target.clone(),
            replace: options.replace.clone(),
            backend_config: options.backend_config.clone(),
            cascade,
        }
    }

    /// What the engine takes, with the addresses parsed.
    pub fn to_options<'a>(&self, arena: &Arena<'a>, goal: Goal, timestamp: &str) -> Result<Options<'a>, Error> {
        let parse = |texts: &[String], flag: &str, wanted: &str, fits: fn(&Address<'_>) -> bool| {
            let addresses = texts.iter().map(|text| {
                Address::parse(arena, text).filter(fits).ok_or_else(|| {
                    let hint = "In a shell, put an address that has a [\"key\"] in single quotes.";
                    let error =
                        Diagnostic::error(Code::InvalidFlagAddress, format!("`{text}` does not name {wanted}. {hint}"));
                    Error::from(Box::new(error.with_summary(format!("Invalid {flag} address"))))
                })
            });
            addresses.collect::<Result<Vec<_>, _>>().map(|addresses| &*arena.slice(&addresses))
        };
        let is_managed = |address: &Address<'_>| address.resource.is_some_and(|(name, _)| name.mode == Mode::Managed);
        Ok(Options {
            goal,
            refresh: self.refresh,
            targets: parse(&self.target, "--target", "a module or a resource", |_| true)?,
            replace: parse(&self.replace, "--replace", "a managed resource instance", is_managed)?,
            timestamp: arena.str(timestamp),
            explain: None,
        })
    }
}
