//! The operations that evaluate many roots and change nothing: expand, plan, drift and explain.

mod request;
mod saver;
mod upstreams;

use std::io::Write;
use std::path::Path;

use tfwave_core::job::Goal;
use tfwave_loader::PlanningFlags;

use crate::choose::Chosen;
use crate::clock;
use crate::error::Error;
use crate::links::Extent;
use crate::options::{DriftOptions, PlanOptions, Selection};
use crate::policy::Policies;
use crate::saved::open_baseline;
use crate::session::{Purpose, Session};
use crate::summary::Rules;
use crate::sweep::Cascade;
use request::Request;
pub use request::{Consumer, Delivery, Swept};

/// Where the lines that a [`Consumer`] writes end up, in root order.
type Lines<'l> = &'l mut (dyn Write + Send);

impl Session<'_> {
    pub fn expand<T: Send>(
        &mut self,
        selection: &Selection,
        lines: Lines<'_>,
        consumer: impl Consumer<T>,
    ) -> Result<Swept<T>, Error> {
        let chosen = self.select(selection, &[])?;
        self.tell_deleted(&chosen);
        self.sweep(&chosen, &Request::new(Goal::Expand, &PlanOptions::default()), lines, consumer)
    }

    /// Expands, and gives each root's outcome the evaluated configuration of its instances.
    pub(crate) fn list_configurations<T: Send>(
        &mut self,
        selection: &Selection,
        lines: Lines<'_>,
        consumer: impl Consumer<T>,
    ) -> Result<Swept<T>, Error> {
        let chosen = self.select(selection, &[])?;
        let options = PlanOptions::default();
        let request = Request { lists_configurations: true, ..Request::new(Goal::Expand, &options) };
        self.sweep(&chosen, &request, lines, consumer)
    }

    pub fn plan<T: Send>(
        &mut self,
        selection: &Selection,
        options: &PlanOptions,
        lines: Lines<'_>,
        consumer: impl Consumer<T>,
    ) -> Result<Swept<T>, Error> {
        let options = options.after(&self.repository.cli_args.planning, selection.cascade)?;
        let policies = Policies::choose(self.repository, &options.policy)?;
        let mut chosen = self.select(selection, &options.backend_config)?;
        self.add_deleted(&mut chosen, &options.backend_config, None);
        let request = Request { policies: policies.as_ref(), ..Request::new(options.goal(), &options) };
        self.sweep(&chosen, &request, lines, consumer)
    }

    pub fn drift<T: Send>(
        &mut self,
        selection: &Selection,
        options: &DriftOptions,
        lines: Lines<'_>,
        consumer: impl Consumer<T>,
    ) -> Result<Swept<T>, Error> {
        let plan = options.to_plan(&self.repository.cli_args.planning)?;
        let rules = Rules::new(&self.repository.config.drift_ignores, &clock::now())?;
        let policies = Policies::choose(self.repository, &options.policy)?;
        let baseline = open_baseline(&options.baseline, options.save.as_ref().map(|save| &*save.out))?;
        let mut chosen = self.select(selection, &plan.backend_config)?;
        self.add_deleted(&mut chosen, &plan.backend_config, baseline.as_ref());
        let request = Request {
            drift_rules: Some(&rules),
            baseline: baseline.as_ref(),
            policies: policies.as_ref(),
            ..Request::new(Goal::Plan, &plan)
        };
        self.sweep(&chosen, &request, lines, consumer)
    }

    /// Evaluates the root in `folder` for the values at `address`. The session's purpose says whether it only expands.
    pub fn explain<T: Send>(
        &mut self,
        folder: &Path,
        address: &str,
        cascades: bool,
        options: &PlanOptions,
        lines: Lines<'_>,
        consumer: impl Consumer<T>,
    ) -> Result<Swept<T>, Error> {
        let roots = self.workspaces_of(folder, &options.backend_config)?;
        let inputs = self.inputs(&options.backend_config);
        let cascade = cascades.then(|| Cascade::new(self.graph(&roots, inputs, Extent::Upstream)));
        let only_expands = self.purpose == Purpose::Expand;
        let earlier = if only_expands { &PlanningFlags::default() } else { &self.repository.cli_args.planning };
        let options = options.after(earlier, cascades)?;
        let goal = if only_expands { Goal::Expand } else { options.goal() };
        let request = Request { explain: Some(address), ..Request::new(goal, &options) };
        self.sweep(&Chosen::whole(roots, cascade), &request, lines, consumer)
    }
}
