//! The pool as the engine drives it.

mod aws;
mod leases;
mod mock;
mod sharing;
mod turns;

use std::sync::Arc;
use std::time::Duration;

use tfwave_core::address::{InstanceAddress, Key, Mode, ResourceName};
use tfwave_core::arena::{Arena, Arenas};
use tfwave_core::provider::{Plugins, ProviderError, Reply, Request};

use self::mock::Mock;
use crate::{CachedPlugins, Cohort, Counters, Limits, Pool, Root, RootSettings, SchemaCache};

const SOURCE: &str = "registry.terraform.io/hashicorp/null";

fn root<'p, 'r>(cohort: &Cohort<'p, 'r>, mock: &Mock) -> Root<'p, 'r> {
    let executable = mock.folder.path().join("plugin");
    let locate = Arc::new(move |_: &str| Ok(executable.clone()));
    cohort.root(RootSettings {
        folder: mock.folder.path().into(),
        env: Arc::default(),
        is_unwritten: Box::new(|_| false),
        prepare: Box::new(|_| Ok(())),
        made: Arc::default(),
        locate,
        clock: Arc::default(),
    })
}

/// Configures the provider with `config`, and reads `text` through it.
fn read<'a>(root: &'a dyn Plugins, arena: &Arena<'a>, mode: Mode, (config, text): (&str, &str)) -> Reply<'a, String> {
    let block = |text| arena.object_from(&mut [("text", arena.string(text))]);
    let provider = root.provider(SOURCE)?.unwrap();
    let connection = provider.configure(block(config), &mut Vec::new())?;
    let resource = arena.alloc(ResourceName { mode, type_name: "echo", name: "it" });
    let address = InstanceAddress { module: &[], resource, key: Key::None };
    let schema = provider.resource_schema(mode, "echo")?.unwrap();
    let warnings = &mut Vec::new();
    let mut request = Request { arena, connection, address, schema, meta: None, prefetch: false, warnings };
    Ok(provider.read(&mut request, block(text))?.children()[0].as_str().unwrap().into())
}

/// Runs one root for each of `reads`, and gives what it read, or its error.
fn run(mock: &Mock, limits: Limits, reads: &[(&str, &str)]) -> (Vec<String>, Counters) {
    let arenas = Arenas::default();
    let pool = Pool::new(&arenas, Some(mock.folder.path()), limits);
    let cohort = pool.cohort();
    let roots: Vec<_> = reads.iter().map(|_| root(&cohort, mock)).collect();
    let mut results = vec![None; roots.len()];
    while results.contains(&None) {
        cohort.wait();
        for (index, root) in roots.iter().enumerate() {
            while results[index].is_none() && !root.is_waiting() {
                results[index] = match read(root, &arenas.lend(), Mode::Data, reads[index]) {
                    Ok(text) => Some(text),
                    Err(ProviderError::Refused(errors)) => Some(errors[0].detail.clone()),
                    Err(ProviderError::Pending) => None,
                };
            }
        }
    }
    (results.into_iter().flatten().collect(), pool.counters())
}

#[test]
fn equal_configurations_share_a_process_that_is_configured_once() {
    let mock = Mock::start();
    let (_, counters) = run(&mock, Limits::default(), &[("north", "a")]);
    assert_eq!(counters.launches, 1, "the process that gave the schemas is taken over");
    let (results, counters) = run(&mock, Limits::default(), &[("east", "a"), ("west", "b"), ("east", "c")]);
    assert_eq!(results, ["a", "b", "c"]);
    assert_eq!((counters.launches, mock.count("ConfigureProvider")), (2, 3));
}

#[test]
fn schemas_are_fetched_once_and_then_serve_expand() {
    let mock = Mock::start();
    let arenas = Arenas::default();
    let has_schema = || {
        let cache = SchemaCache::new(&arenas, Some(mock.folder.path()));
        let plugins = CachedPlugins::new(&cache, |_| Some(mock.folder.path().join("plugin")));
        let provider = plugins.provider(SOURCE).unwrap();
        provider.is_some_and(|provider| provider.resource_schema(Mode::Data, "echo").unwrap().is_some())
    };
    assert!(!has_schema());
    for _ in 0..2 {
        run(&mock, Limits::default(), &[("east", "a")]);
    }
    assert!(has_schema());
    assert_eq!(mock.count("GetProviderSchema"), 1);
}

#[test]
fn roots_take_turns_within_the_budget() {
    let names: Vec<_> = (0..12).map(|number| number.to_string()).collect();
    let reads: Vec<_> = names.iter().map(|name| (name.as_str(), name.as_str())).collect();
    let limits = Limits { memory: 60 << 20, ..Limits::default() };
    let (results, counters) = run(&Mock::start(), limits, &reads);
    assert_eq!(results, names);
    assert!(counters.peak_memory <= limits.memory);
}

#[test]
fn a_crash_fails_only_the_root_that_causes_it() {
    let (results, _) = run(&Mock::start(), Limits::default(), &[("east", "a"), ("east", "crash"), ("east", "b")]);
    assert_eq!([&results[0], &results[2]], ["a", "b"]);
    assert!(results[1].ends_with("ended during ReadDataSource. Its last words were:\n\npanic: out of luck"));
}

#[test]
fn a_hang_fails_only_the_root_that_causes_it() {
    let limits = Limits { call_time: Duration::from_secs(3), ..Limits::default() };
    let (results, _) = run(&Mock::start(), limits, &[("east", "hang"), ("east", "a")]);
    assert!(results[0].contains("did not answer ReadDataSource"));
    assert_eq!(results[1], "a");
}

#[test]
fn an_ephemeral_resource_is_renewed_and_then_closed_with_its_root() {
    let mock = Mock::start();
    let arenas = Arenas::default();
    let pool = Pool::new(&arenas, Some(mock.folder.path()), Limits::default());
    let cohort = pool.cohort();
    let root = root(&cohort, &mock);
    while let Err(ProviderError::Pending) = read(&root, &arenas.lend(), Mode::Ephemeral, ("east", "secret")) {
        cohort.wait();
    }
    while mock.count("RenewEphemeralResource") == 0 {
        std::thread::sleep(Duration::from_millis(10));
    }
    assert_eq!(mock.count("CloseEphemeralResource"), 0);
    drop(root);
    drop(pool);
    assert_eq!([mock.count("OpenEphemeralResource"), mock.count("CloseEphemeralResource")], [1, 1]);
}

#[test]
fn a_stop_reaches_the_provider_and_gives_up_on_a_call_that_ignores_it() {
    let mock = Mock::start();
    let arenas = Arenas::default();
    let pool = Pool::new(&arenas, Some(mock.folder.path()), Limits::default());
    let cohort = pool.cohort();
    let root = root(&cohort, &mock);
    let read = |text| match read(&root, &arenas.lend(), Mode::Data, ("east", text)) {
        Err(ProviderError::Refused(errors)) => Some(errors[0].summary.to_string()),
        _ => None,
    };
    let outcome = |text| loop {
        match read(text) {
            Some(error) => break error,
            None => cohort.wait_for_any(Duration::from_millis(10)),
        }
    };
    while mock.count("ReadDataSource") == 0 {
        assert_eq!(read("hang"), None);
        cohort.wait_for_any(Duration::from_millis(10));
    }
    pool.stop();
    assert_eq!([outcome("later"), outcome("hang")], ["Interrupted", "Provider did not stop"]);
    assert!(mock.count("StopProvider") > 0 && mock.count("ReadDataSource") == 1);
}

#[test]
fn only_the_provider_says_what_its_own_configuration_lacks() {
    let mock = Mock::start();
    let arenas = Arenas::default();
    run(&mock, Limits::default(), &[("east", "a")]);
    let cache = SchemaCache::new(&arenas, Some(mock.folder.path()));
    let plugins = CachedPlugins::new(&cache, |_| Some(mock.folder.path().join("plugin")));
    let provider = plugins.provider(SOURCE).unwrap().unwrap();
    let data = &provider.resource_schema(Mode::Data, "echo").unwrap().unwrap().block;
    assert_eq!([provider.config_schema().unwrap(), data].map(|block| block.fields[0].flags.required), [false, true]);
    assert_eq!(mock.count("ValidateProviderConfig"), 1);
}
