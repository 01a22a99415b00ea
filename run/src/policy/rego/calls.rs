//! Checks every call before any policy runs, as OPA's compiler does.
//!
//! The interpreter would find an unknown function only on a plan that reaches the call, and takes a built-in with the
//! wrong number of arguments for one that is undefined.

use std::collections::BTreeMap;

use anyhow::Result;
use regorus::unstable::{BUILTINS, Expr, Module, Ref, Rule, RuleHead};
use regorus::utils::get_path_string;

use super::syntax::{Node, nodes};
use super::{builtins, package_of};

pub fn check(modules: &[Ref<Module>]) -> Result<()> {
    let mut defined = BTreeMap::new();
    for module in modules {
        for rule in &module.policy {
            if let Rule::Spec { head: RuleHead::Func { refr, args, .. }, .. } | Rule::Default { refr, args, .. } =
                &**rule
            {
                defined.insert(get_path_string(refr, Some(&package_of(module)))?, args.len());
            }
        }
    }
    // Tests never run here, and may use the functions that conftest gives them.
    for module in modules.iter().filter(|module| !module.package.span.source.file().ends_with("_test.rego")) {
        let scope = Scope { defined: &defined, package: package_of(module), imports: imports_of(module)? };
        for node in nodes(module) {
            if let Node::Expr(Expr::Call { fcn, params, .. }) = node {
                scope.call(fcn, params.len())?;
            }
        }
    }
    Ok(())
}

/// The path that each imported name stands for.
fn imports_of(module: &Module) -> Result<BTreeMap<String, String>> {
    let mut imports = BTreeMap::new();
    for import in &module.imports {
        let path = get_path_string(&import.refr, None)?;
        let name = import.r#as.as_ref().map_or(path.rsplit('.').next().unwrap_or_default(), |name| name.text());
        imports.insert(name.to_owned(), path);
    }
    Ok(imports)
}

/// The functions that one file can call.
struct Scope<'s> {
    /// The number of parameters of each function that the policies define, by its full path.
    defined: &'s BTreeMap<String, usize>,
    package: String,
    imports: BTreeMap<String, String>,
}

impl Scope<'_> {
    fn arity(&self, name: &str) -> Option<usize> {
        let (first, rest) = name.split_at(name.find('.').unwrap_or(name.len()));
        let imported = self.imports.get(first).map(|path| format!("{path}{rest}"));
        let mut paths = imported.into_iter().chain([format!("{}.{name}", self.package), name.to_owned()]);
        let ours = || builtins::ALL.iter().find(|(own, ..)| *own == name).map(|(_, arity, _)| *arity);
        let built_in = || ours().or(BUILTINS.get(name).map(|(_, arity)| *arity)).map(usize::from);
        paths
            .find_map(|path| self.defined.get(&path).copied())
            .or_else(|| built_in().filter(|_| name != builtins::WITHHELD))
    }

    fn call(&self, function: &Expr, arguments: usize) -> Result<()> {
        let name = get_path_string(function, None)?;
        let mistake = match self.arity(&name) {
            None if name == "print" => return Ok(()),
            None => format!("{name} is not defined, or is a built-in that tfwave does not have"),
            // One more argument receives the result.
            Some(arity) if arguments == arity || arguments == arity + 1 => return Ok(()),
            Some(arity) => format!("{name} takes {arity} arguments, and is given {arguments}"),
        };
        Err(function.span().error(&mistake))
    }
}
