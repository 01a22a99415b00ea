//! Plans a root with the built-in provider, and checks that batching changes nothing.
//!
//! A form feed parts the root's text from that of the one module that all its calls lead to.

#![no_main]

use std::io;

use tfwave_core::arena::{Arena, Arenas};
use tfwave_core::diagnostic::{Code, EvalError};
use tfwave_core::engine::{Batching, Engine};
use tfwave_core::host::{Files, RemoteStates, Syntax};
use tfwave_core::id::Table;
use tfwave_core::ir::{ModuleTree, Snippet, SourceFile};
use tfwave_core::job::{Goal, Job, Options, Workspace};
use tfwave_core::provider::{Plugins, Provider, ProviderError, Reply};
use tfwave_core::state::State;
use tfwave_core::value::Value;
use tfwave_loader::lower;

/// No files, no other states and no plugins.
struct Void<'r>(&'r Arenas);

impl Files for Void<'_> {
    fn folder(&self) -> &str {
        "/root"
    }

    fn home(&self) -> Option<&str> {
        None
    }

    fn read(&self, _: &str) -> io::Result<Vec<u8>> {
        Err(io::ErrorKind::NotFound.into())
    }

    fn exists(&self, _: &str) -> io::Result<bool> {
        Ok(false)
    }

    fn list(&self, _: &str, _: usize) -> io::Result<Vec<String>> {
        Ok(vec!["a/b.txt".to_owned()])
    }
}

impl Syntax for Void<'_> {
    fn template<'a>(&'a self, text: &str) -> Result<&'a Snippet<'a>, EvalError> {
        lower::template(&self.0.lend(), text).map_err(|error| EvalError::new(Code::InvalidTemplate, error.detail))
    }

    fn variables<'a>(&self, _: &Arena<'a>, _: &str) -> Result<Value<'a>, EvalError> {
        Ok(Value::EMPTY_OBJECT)
    }
}

impl RemoteStates for Void<'_> {
    fn outputs<'a>(&self, _: &Arena<'a>, _: &str, _: Value<'a>, _: &str) -> Result<Option<Value<'a>>, EvalError> {
        Ok(None)
    }
}

impl Plugins for Void<'_> {
    fn provider(&self, source: &str) -> Reply<'_, Option<&dyn Provider>> {
        if source.ends_with("/aws") { Ok(None) } else { Err(ProviderError::new(Code::FromProvider, source)) }
    }

    fn is_waiting(&self) -> bool {
        false
    }
}

fn tree<'a>(arena: &Arena<'a>, text: &str, child: Result<ModuleTree<'a>, &'a str>, id: u128) -> Option<ModuleTree<'a>> {
    let module = lower::module(arena, &[SourceFile { name: "main.tf", text }], id).ok()?.module;
    let children = Table::new(arena.collect(module.declared.calls.rows.iter().map(|_| child)));
    Some(ModuleTree { module, path: ".", source: "", version: "", children })
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let arenas = Arenas::default();
    let arena = arenas.lend();
    let void = &Void(&arenas);
    let (root, child) = text.split_once('\x0c').unwrap_or((text, ""));
    let Some(child) = tree(&arena, child, Err("It is missing."), 0) else { return };
    let Some(tree) = tree(&arena, root, Ok(child), 1) else { return };
    let job = Job {
        tree: arena.alloc(tree),
        workspace: Workspace::Implied,
        variables: Table::new(arena.collect(tree.module.declared.variables.rows.iter().map(|_| None))),
        state: State::default(),
        files: void,
        syntax: void,
        remote_states: void,
        plugins: void,
    };
    // Only `expand` goes on without a module or a provider.
    let is_whole = child.children.is_empty() && !text.contains("aws");
    for goal in [Goal::Expand, Goal::Plan].into_iter().filter(|&goal| is_whole || goal == Goal::Expand) {
        let timestamp = "2000-01-01T00:00:00Z";
        let options = Options { goal, refresh: true, targets: &[], replace: &[], timestamp, explain: None };
        let [batched, single] = [Batching::Full, Batching::OneLane].map(|batching| {
            let outcome = Engine::new(batching).run(&arenas, &[job], &options, &|| {}).0.remove(0);
            (outcome.verdict, outcome.instances.len(), outcome.plan.changes.count())
        });
        assert_eq!(batched, single);
    }
});
