use super::*;

impl Resident for &str {
    fn resident_bytes(&self) -> Option<u64> {
        None
    }
}

type Ticket = oneshot::Receiver<Option<&'static str>>;

fn key(name: &str) -> Key {
    Key::of([name.as_bytes()])
}

/// Every process takes one byte, and could take over from the slot `bare`.
fn ask(ledger: &mut Ledger<&'static str>, name: &str, root: RootId) -> Ticket {
    let terms = Terms { key: key(name), estimate: 1, donor: Some(key("bare")), is_shared: true, family: None };
    ledger.enter(terms, root, Use::Call);
    ledger.request(terms.key)
}

#[track_caller]
fn run(ledger: &mut Ledger<&'static str>, name: &'static str, root: RootId) {
    ask(ledger, name, root).try_recv().unwrap();
    ledger.install(key(name), name);
    ledger.leave(key(name), Use::Call);
}

#[test]
fn a_root_waits_until_a_holder_is_done() {
    let mut ledger = Ledger::new(1);
    run(&mut ledger, "a", 0);
    let mut ticket = ask(&mut ledger, "b", 1);
    assert!(ticket.try_recv().is_err());
    ledger.release(&[0]);
    assert_eq!((ticket.try_recv(), ledger.process(key("a")), ledger.peak_bytes), (Ok(None), None, 1));
}

#[test]
fn in_a_gridlock_the_oldest_root_takes_anothers_process() {
    let mut ledger = Ledger::new(2);
    run(&mut ledger, "a", 0);
    run(&mut ledger, "b", 1);
    let (mut younger, mut older) = (ask(&mut ledger, "d", 1), ask(&mut ledger, "c", 0));
    assert!(older.try_recv().is_ok() && younger.try_recv().is_err());
    assert_eq!((ledger.process(key("a")), ledger.process(key("b")), ledger.peak_bytes), (Some(&"a"), None, 2));
}

#[test]
fn a_root_over_the_budget_runs_alone() {
    let mut ledger = Ledger::new(0);
    run(&mut ledger, "a", 0);
    let mut other = ask(&mut ledger, "c", 1);
    run(&mut ledger, "b", 0);
    assert!(other.try_recv().is_err());
}

#[test]
fn an_unconfigured_process_is_taken_over() {
    let mut ledger = Ledger::new(1);
    run(&mut ledger, "bare", 0);
    assert_eq!(ask(&mut ledger, "a", 1).try_recv(), Ok(Some("bare")));
}

#[test]
fn a_process_with_an_open_ephemeral_resource_is_never_stopped() {
    let mut ledger = Ledger::new(1);
    run(&mut ledger, "a", 0);
    ledger.enter(ledger.entries[&key("a")].terms, 0, Use::Open);
    ledger.release(&[0]);
    run(&mut ledger, "b", 1);
    assert!(ledger.process(key("a")).is_some());
}
