//! What a walk over the graph is for, and all that follows from that.
//!
//! The steps of the engine never test which mode they run in. They ask one of the questions below.

use crate::address::Mode;
use crate::diagnostic::Severity;
use crate::job::{Goal, Options};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum RunMode {
    /// Each module alone, with every input unknown.
    Validate {
        starts_plugins: bool,
    },
    Expand,
    Plan,
    /// The plan before a destroy, which only brings the outputs up to date.
    BeforeDestroy,
    RefreshOnly,
    Destroy,
}

impl Options<'_> {
    pub(crate) fn mode(&self) -> RunMode {
        match self.goal {
            Goal::Expand => RunMode::Expand,
            Goal::Plan => RunMode::Plan,
            Goal::Destroy => RunMode::Destroy,
            Goal::RefreshOnly => RunMode::RefreshOnly,
        }
    }
}

impl RunMode {
    /// The mode that validates the modules of a walk in this one.
    pub fn validation(self) -> Self {
        Self::Validate { starts_plugins: self.starts_plugins() }
    }

    /// Whether a module is evaluated without its caller and the modules that it calls, and each block as one instance.
    pub fn isolates_modules(self) -> bool {
        matches!(self, Self::Validate { .. })
    }

    /// Whether an unknown records where it comes from.
    pub fn traces_unknowns(self) -> bool {
        !self.isolates_modules()
    }

    /// Without plugins, only the built-in provider is called.
    pub fn starts_plugins(self) -> bool {
        !matches!(self, Self::Expand | Self::Validate { starts_plugins: false })
    }

    /// Whether the walk configures providers, reads data and records changes. If not, every instance counts as new.
    pub fn makes_plan(self) -> bool {
        !matches!(self, Self::Expand | Self::Validate { .. })
    }

    /// Whether a variable with no value, or a module that could not be fetched, is an unknown and not an error.
    pub fn tolerates_missing_inputs(self) -> bool {
        self == Self::Expand
    }

    /// Whether resources are planned to match their configuration.
    pub fn plans_configuration(self) -> bool {
        !matches!(self, Self::RefreshOnly | Self::Destroy)
    }

    /// Whether a resource of this kind is only refreshed, and reads as the objects that exist.
    pub fn only_refreshes(self, resource: Mode) -> bool {
        resource == Mode::Managed && !self.plans_configuration()
    }

    /// Whether every stored object is deleted, whether or not it is still configured.
    pub fn destroys_everything(self) -> bool {
        self == Self::Destroy
    }

    /// Whether all that the plan does is record in the state what refreshing found.
    pub fn only_updates_state(self) -> bool {
        self == Self::RefreshOnly
    }

    /// Whether a broken rule stops the plan. One that creates nothing must be able to record what is already so.
    pub fn enforces_lifecycle(self) -> bool {
        !matches!(self, Self::BeforeDestroy | Self::RefreshOnly | Self::Destroy)
    }

    /// How a precondition or postcondition that is false is reported.
    pub fn broken_condition(self) -> Severity {
        if self.enforces_lifecycle() { Severity::Error } else { Severity::Warning }
    }
}
