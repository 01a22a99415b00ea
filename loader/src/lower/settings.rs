//! The arguments of `terraform` blocks.

use tfwave_core::arena::Arena;
use tfwave_core::diagnostic::{Code, Place};
use tfwave_core::id::Id;
use tfwave_core::ir::{FileId, SourceFile};
use tfwave_fetch::version::Constraints;

use super::gather::{Gathered, is_override};
use super::lowerer::Lowerer;
use super::{layout, parse_file, with_syntax_arena};
use crate::syntax::{Attribute, Block, Kind};

/// Each `required_version` of a module that some release 1.x meets, whatever else is wrong in its `files`.
pub fn required_versions(arena: &Arena<'_>, files: &[SourceFile<'_>]) -> Vec<(Constraints, Place)> {
    let files: Vec<_> = files.iter().copied().filter(|file| file.text.contains("required_version")).collect();
    with_syntax_arena(|bump| {
        let mut pins = Vec::new();
        for is_overriding in [false, true] {
            for file in files.iter().filter(|file| is_override(file.name) == is_overriding) {
                let body = parse_file(bump, FileId::new(0), file, layout::FILE, arena.limits()).unwrap_or_default();
                let own: Vec<_> = body
                    .blocks_named("terraform")
                    .filter_map(|block| block.body.attribute("required_version"))
                    .collect();
                if is_overriding && !own.is_empty() {
                    pins.clear();
                }
                let nothing = Gathered::default();
                let mut lowerer = Lowerer::new(arena, bump, &nothing, 0);
                for required in own {
                    let constraints = lowerer.constraints(required).filter(|it| it.oldest_of_first_major().is_some());
                    pins.extend(constraints.map(|it| (it, Place::new(".", file, required.name.span))));
                }
            }
        }
        pins
    })
}

impl<'s> Lowerer<'_, 's> {
    pub fn check_settings(&mut self) {
        let gathered = self.gathered;
        for required in &gathered.required_versions {
            if let Some(constraints) = self.constraints(required)
                && constraints.oldest_of_first_major().is_none()
            {
                let detail = format!("No release 1.x of {} meets \"{constraints}\".", self.dialect.name());
                self.report.error(required.name.span, Code::UnsupportedTerraformVersion, detail);
            }
        }
        gathered.settings.iter().for_each(|settings| self.check_language(settings));
    }

    fn constraints(&mut self, Attribute { value, .. }: &Attribute<'s>) -> Option<Constraints> {
        if let Kind::Null = value.kind {
            return None;
        }
        let parsed = Constraints::parse(self.text(value)?);
        parsed.map_err(|error| self.report.error(value.span, Code::InvalidVersionConstraint, error.to_string())).ok()
    }

    fn check_language(&mut self, settings: &Block<'s>) {
        if let Some(experiments) = settings.body.attribute("experiments") {
            let tool = self.dialect.name();
            let version = self.dialect.version();
            let detail = format!("{tool} {version} has no experiments. Those that succeeded need no setting.");
            self.report.error(experiments.name.span, Code::ExperimentsAreNotAvailable, detail);
        }
        if let Some(edition) = settings.body.value("language")
            && !self.unwrap_json(edition).is_ok_and(|edition| edition.keyword() == Some("TF2021"))
        {
            self.report.error(
                edition.span,
                Code::UnknownLanguageEdition,
                "The only edition is `TF2021`, with no quotes.",
            );
        }
    }
}
