//! Configurations that differ only in tags, on processes that are configured again.

use std::sync::Arc;

use tfwave_core::address::{InstanceAddress, Key, Mode, ResourceName};
use tfwave_core::arena::{Arena, Arenas};
use tfwave_core::provider::{Ending, Object, Plugins, ProviderError, Reply, Request};
use tfwave_core::value::{Value, json};

use super::aws::{Again, Aws};
use super::mock::Mock;
use super::root;
use crate::tags::field;
use crate::{Counters, Limits, Pool};

const TEAMS: [&str; 6] = ["a", "b", "c", "d", "e", "f"];

/// One instance, with a provider configuration of its own.
#[derive(Clone, Copy)]
struct Instance {
    region: &'static str,
    team: &'static str,
    type_name: &'static str,
}

fn queue(team: &'static str) -> Instance {
    Instance { region: "east", team, type_name: "aws_sqs_queue" }
}

fn mock(again: Again) -> Mock {
    Mock::playing(move || Arc::new(Aws::new(again)))
}

/// Room for so many processes of the mock.
fn room_for(processes: u64) -> Limits {
    Limits { memory: processes * (25 << 20), ..Limits::default() }
}

/// Gives the `team` in the planned `tags_all`.
fn plan<'a>(root: &'a dyn Plugins, arena: &Arena<'a>, instance: Instance) -> Reply<'a, String> {
    let Instance { region, team, type_name } = instance;
    let provider = root.provider("registry.terraform.io/hashicorp/aws")?.unwrap();
    let config =
        format!(r#"{{"region": "{region}", "default_tags": [{{"tags": {{"team": "{team}"}}}}], "ignore_tags": []}}"#);
    let config = json::decode(arena, &config, provider.config_schema()?.ty).unwrap();
    let connection = provider.configure(config, &mut Vec::new())?;
    let mode = if type_name == "aws_secret" { Mode::Ephemeral } else { Mode::Managed };
    let resource = arena.alloc(ResourceName { mode, type_name, name: team });
    let address = InstanceAddress { module: &[], resource, key: Key::None };
    let schema = provider.resource_schema(mode, type_name)?.unwrap();
    let warnings = &mut Vec::new();
    let mut request = Request { arena, connection, address, schema, meta: None, prefetch: false, warnings };
    let empty = schema.block.empty_value(arena);
    if mode == Mode::Ephemeral {
        return provider.read(&mut request, empty).map(|_| String::new());
    }
    let prior = Object { value: Value::NULL, identity: None, private: &[] };
    let planned = provider.plan(&mut request, prior, empty, empty)?.object.value;
    Ok(field(field(planned, "tags_all"), "team").as_str().unwrap_or("-").into())
}

/// Plans each root's instances side by side, as the engine does. Gives their teams or errors, joined for each root.
fn run(mock: &Mock, limits: Limits, roots: impl IntoIterator<Item = Vec<Instance>>) -> (Vec<String>, Counters) {
    let arenas = Arenas::default();
    let pool = Pool::new(&arenas, Some(mock.folder.path()), limits);
    let cohort = pool.cohort();
    let roots: Vec<_> = roots.into_iter().map(|instances| (root(&cohort, mock), instances)).collect();
    let mut results = vec![None; roots.len()];
    while results.contains(&None) {
        cohort.wait();
        for ((root, instances), result) in roots.iter().zip(&mut results) {
            while result.is_none() && !root.is_waiting() {
                let answer = |&instance| match plan(root, &arenas.lend(), instance) {
                    Ok(team) => Some(team),
                    Err(ProviderError::Refused(errors)) => Some(errors[0].summary.clone()),
                    Err(ProviderError::Pending) => None,
                };
                let answers: Vec<_> = instances.iter().map(answer).collect();
                *result = answers.into_iter().collect::<Option<String>>().filter(|_| root.wind_up() == Ending::Final);
            }
        }
    }
    (results.into_iter().flatten().collect(), pool.counters())
}

fn one_each(type_name: &'static str) -> [Vec<Instance>; 6] {
    TEAMS.map(|team| vec![Instance { type_name, ..queue(team) }])
}

#[test]
fn one_process_serves_every_team_and_is_probed_once() {
    let mock = mock(Again::Obeys);
    for run_number in 1..=2 {
        let (teams, counters) = run(&mock, room_for(1), one_each("aws_sqs_queue"));
        assert_eq!(teams, TEAMS);
        assert_eq!((counters.launches, counters.leases), (1, 5));
        assert_eq!(mock.count("ValidateProviderConfig"), run_number);
        assert_eq!(mock.count("ConfigureProvider"), 6 * run_number + 4);
    }
}

#[test]
fn a_provider_that_ignores_or_refuses_a_second_configure_gets_new_processes() {
    for again in [Again::Ignores, Again::Fails] {
        let (teams, counters) = run(&mock(again), room_for(1), one_each("aws_sqs_queue"));
        assert_eq!(teams, TEAMS);
        assert_eq!((counters.launches, counters.leases), (6, 0));
    }
}

#[test]
fn a_root_with_anothers_tags_is_planned_again_and_leases_end_for_good() {
    let mock = mock(Again::MissesOneType);
    let (teams, counters) = run(&mock, room_for(1), one_each("aws_stubborn"));
    assert!(teams == TEAMS && counters.leases > 0, "{teams:?}");
    let (teams, counters) = run(&mock, room_for(1), one_each("aws_stubborn"));
    assert!(teams == TEAMS && counters.leases == 0, "{teams:?}");
}

#[test]
fn a_type_that_never_takes_default_tags_does_not_end_leases() {
    let mock = mock(Again::Obeys);
    assert_eq!(run(&mock, room_for(1), one_each("aws_untagged")).0, ["-"; 6]);
    assert_eq!(run(&mock, room_for(1), one_each("aws_sqs_queue")).1.launches, 1);
}

#[test]
fn invalid_tags_are_refused_though_their_family_is_valid() {
    let roots = ["a", "b", "*", "c"].map(|team| vec![queue(team)]);
    assert_eq!(run(&mock(Again::Obeys), room_for(1), roots).0, ["a", "b", "Invalid tag", "c"]);
}

#[test]
fn applying_never_configures_a_process_again() {
    let limits = Limits { is_applying: true, ..room_for(1) };
    let (teams, counters) = run(&mock(Again::Obeys), limits, one_each("aws_sqs_queue"));
    assert!(teams == TEAMS && counters.leases == 0);
}

#[test]
fn roots_with_several_configurations_take_turns_on_one_process() {
    let roots = [["a", "b"], ["c", "a"], ["d", "e"], ["b", "f"]].map(|teams| teams.map(queue).to_vec());
    let (teams, counters) = run(&mock(Again::Obeys), room_for(1), roots);
    assert_eq!(teams, ["ab", "ca", "de", "bf"]);
    assert!(counters.launches == 1 && counters.peak_memory <= room_for(1).memory);
}

#[test]
fn an_ephemeral_resource_keeps_the_process_only_until_its_root_is_planned() {
    let mock = mock(Again::Obeys);
    let roots = TEAMS.map(|team| vec![Instance { type_name: "aws_secret", ..queue(team) }, queue(team)]);
    let (teams, counters) = run(&mock, room_for(1), roots);
    assert!(teams == TEAMS && counters.launches == 1);
    let log = mock.log.lock();
    let mut after_opening = log.split(|method| method == "OpenEphemeralResource").skip(1);
    assert!(after_opening.all(|calls| {
        let mut before_next_lease = calls.iter().take_while(|method| *method != "ConfigureProvider");
        before_next_lease.any(|method| method == "CloseEphemeralResource")
    }));
}

#[test]
fn another_region_gets_another_process() {
    let roots = TEAMS.into_iter().zip(["east", "west"].into_iter().cycle());
    let roots = roots.map(|(team, region)| vec![Instance { region, ..queue(team) }]);
    let (teams, counters) = run(&mock(Again::Obeys), room_for(2), roots);
    assert_eq!(teams, TEAMS);
    assert!(counters.launches >= 2 && counters.leases > 0);
}
