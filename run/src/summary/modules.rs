//! Which module each of a root's calls leads to.

use std::collections::BTreeMap;

use tfwave_core::ir::ModuleTree;

/// For each path of calls, such as `module.a.module.b`, a number that equal modules share.
pub(super) fn by_call(root: &ModuleTree<'_>) -> BTreeMap<String, u64> {
    let mut modules = BTreeMap::new();
    let mut unvisited = vec![(String::new(), root)];
    while let Some((prefix, tree)) = unvisited.pop() {
        for (call, child) in tree.module.declared.calls.rows.iter().zip(tree.children.rows) {
            let Ok(child) = child else { continue };
            let path = format!("{prefix}module.{}", call.name);
            unvisited.push((format!("{path}."), child));
            modules.insert(path, child.module.fingerprint as u64);
        }
    }
    modules
}
