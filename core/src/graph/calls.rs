//! Checks that each module call fits the module that it calls.

use hashbrown::HashSet;

use super::{Graph, RootId, SiteId};
use crate::diagnostic::{Code, Severity};
use crate::ir::{Call, Declarations, Dialect, ModuleTree, PassedProvider, ProviderName, Span};
use crate::raw_diagnostic::{At, RawDiagnostic};

impl<'a> Graph<'a> {
    pub(super) fn check_calls(&mut self, root: RootId) {
        let mut diagnostics = Vec::new();
        for id in self.roots[root].site_ids() {
            let tree = self.sites[id].tree;
            for (call, child) in tree.children.iter() {
                let Ok(child) = child else { continue };
                let call = &tree.module.declared.calls[call];
                check_arguments(id, call, &child.module.declared, &mut diagnostics);
                check_providers(id, tree, call, child, &mut diagnostics);
                diagnostics.extend(call.providers.iter().filter_map(|passed| self.check_passed(id, passed)));
            }
            let imports = tree.module.declared.imports.rows.iter().filter(|_| self.sites[id].caller.is_some());
            diagnostics.extend(imports.map(|import| {
                let detail = "Only the root module can import. Move the block there, and put this module in its `to`.";
                let diagnostic = RawDiagnostic::error(At::Span(id, import.span), Code::ImportHasNoEffect, detail);
                if tree.dialect() == Dialect::Tofu { diagnostic } else { diagnostic.with_severity(Severity::Warning) }
            }));
        }
        self.roots[root].diagnostics.append(&mut diagnostics);
    }

    /// A module cannot pass on what it only inherits. A root also has a default for each provider that it requires.
    fn check_passed(&self, id: SiteId, passed: &PassedProvider<'a>) -> Option<RawDiagnostic<'a>> {
        let site = &self.sites[id];
        let ProviderName { local_name, alias, source } = passed.parent;
        let is_required = site.declared().requirements.iter().any(|required| required.source == source);
        if self.holds_configuration(id, source, alias) || site.caller.is_none() && alias.is_none() && is_required {
            return None;
        }
        let name = alias.map_or(local_name.to_owned(), |alias| format!("{local_name}.{alias}"));
        let detail = format!("This module has no provider block for {name}, and no `providers` argument gives it one.");
        Some(RawDiagnostic::error(At::Span(id, passed.span), Code::UnknownProviderConfiguration, detail))
    }
}

fn check_arguments<'a>(
    site: SiteId,
    call: &Call<'a>,
    child: &Declarations<'a>,
    diagnostics: &mut Vec<RawDiagnostic<'a>>,
) {
    // Both lists are sorted by name, so one walk pairs them.
    let mut arguments = call.arguments.iter().peekable();
    let mut undeclared = Vec::new();
    for variable in child.variables.rows {
        let mut given = None;
        while let Some(argument) = arguments.next_if(|argument| argument.name <= variable.name) {
            if argument.name == variable.name { given = Some(argument) } else { undeclared.push(argument) }
        }
        match (given, variable.deprecated) {
            (Some(given), Some(advice)) => {
                diagnostics.push(RawDiagnostic::warning(
                    At::Span(site, given.name_span),
                    Code::DeprecatedVariable,
                    advice,
                ));
            }
            (None, _) if variable.default.is_none() => {
                let detail =
                    format!("module.{} needs a value for {:?}, which has no default.", call.name, variable.name);
                diagnostics.push(RawDiagnostic::error(At::Span(site, call.span), Code::MissingModuleArgument, detail));
            }
            _ => {}
        }
    }
    diagnostics.extend(undeclared.into_iter().chain(arguments).map(|argument| {
        let detail = format!("module.{} declares no variable named {:?}.", call.name, argument.name);
        RawDiagnostic::error(At::Span(site, argument.name_span), Code::UnknownModuleArgument, detail)
    }));
}

fn check_providers<'a>(
    site: SiteId,
    caller: &ModuleTree<'a>,
    call: &Call<'a>,
    child: &ModuleTree<'a>,
    diagnostics: &mut Vec<RawDiagnostic<'a>>,
) {
    let mut report =
        |span: Span, code, detail| diagnostics.push(RawDiagnostic::error(At::Span(site, span), code, detail));
    let declared = &child.module.declared;
    if let Some(expr) = call.repeat.expr().or(call.depends_on.first().copied())
        && configures_a_provider(child)
    {
        let detail = "A module with a provider block of its own cannot have count, for_each or depends_on. \
                      Move the block to the root, and pass the provider with `providers`.";
        report(caller.module.code.span(expr), Code::ModuleConfiguresItsOwnProvider, detail.to_owned());
    }
    let given: HashSet<_> = call.providers.iter().map(|passed| (passed.child_name, passed.child_alias)).collect();
    for requirement in declared.requirements {
        for &alias in requirement.aliases {
            let name = (requirement.local_name, Some(alias));
            if !given.contains(&name) {
                let detail = format!("module.{} needs {}.{alias} in its `providers`.", call.name, name.0);
                report(call.span, Code::ProviderConfigurationNotPassed, detail);
            }
        }
    }
    let blocks = declared.providers.rows.iter().filter(|own| !own.body.is_empty());
    let names = blocks.map(|own| (own.name.local_name, own.name.alias));
    let configured_twice: HashSet<_> = names.filter(|name| given.contains(name)).collect();
    for passed in call.providers {
        let name = (passed.child_name, passed.child_alias);
        let required = declared.requirements.iter().find(|requirement| requirement.local_name == passed.child_name);
        if let Some(required) = required.filter(|required| required.source != passed.parent.source) {
            let detail =
                format!("module.{} expects {} here, not {}.", call.name, required.source, passed.parent.source);
            report(passed.span, Code::WrongProviderPassed, detail);
        }
        if configured_twice.contains(&name) {
            let detail = format!("module.{} configures {} itself, so it cannot be given one.", call.name, name.0);
            report(passed.span, Code::ProviderConfiguredTwice, detail);
        }
    }
}

fn configures_a_provider(tree: &ModuleTree<'_>) -> bool {
    tree.module.declared.providers.rows.iter().any(|provider| !provider.body.is_empty())
        || tree.children.rows.iter().flatten().any(configures_a_provider)
}
