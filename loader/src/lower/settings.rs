//! The arguments of `terraform` blocks.

use tfwave_fetch::version::Constraints;

use super::lowerer::Lowerer;
use crate::syntax::{Attribute, Block, Kind};

impl<'s> Lowerer<'_, 's> {
    pub fn check_settings(&mut self) {
        let gathered = self.gathered;
        gathered.required_versions.iter().for_each(|required| self.check_version(required));
        gathered.settings.iter().for_each(|settings| self.check_language(settings));
    }

    fn check_version(&mut self, Attribute { name, value }: &Attribute<'s>) {
        if let Kind::Null = value.kind {
            return;
        }
        let Some(text) = self.text(value) else { return };
        let (tool, version) = (self.dialect.name(), self.dialect.version());
        match Constraints::parse(text) {
            Ok(constraints) if constraints.allows_release(version) => {}
            Ok(_) => {
                let detail = format!("tfwave plans as {tool} {version} does, which \"{text}\" does not allow.");
                self.report.error(name.span, "Unsupported Terraform version", detail);
            }
            Err(error) => self.report.error(value.span, "Invalid version constraint", error.to_string()),
        }
    }

    fn check_language(&mut self, settings: &Block<'s>) {
        if let Some(experiments) = settings.body.attribute("experiments") {
            let (tool, version) = (self.dialect.name(), self.dialect.version());
            let detail = format!("{tool} {version} has no experiments. Those that succeeded need no setting.");
            self.report.error(experiments.name.span, "Experiments are not available", detail);
        }
        if let Some(edition) = settings.body.value("language")
            && !self.unwrap_json(edition).is_ok_and(|edition| edition.keyword() == Some("TF2021"))
        {
            self.report.error(
                edition.span,
                "Unknown language edition",
                "The only edition is `TF2021`, with no quotes.",
            );
        }
    }
}
