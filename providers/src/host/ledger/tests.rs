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
    let mut younger = ask(&mut ledger, "d", 1);
    let mut older = ask(&mut ledger, "c", 0);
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

/// The slots `a1`, `a2` and so on are one family, and each process takes four bytes.
fn ask_for_lease(ledger: &mut Ledger<&'static str>, name: &str, root: RootId) -> Ticket {
    let terms = Terms { key: key(name), estimate: 4, donor: None, is_shared: true, family: Some(key(&name[..1])) };
    ledger.enter(terms, root, Use::Call);
    ledger.request(terms.key)
}

/// Leaves the slot with a call in flight.
#[track_caller]
fn start_lease(ledger: &mut Ledger<&'static str>, name: &'static str, root: RootId) {
    ask_for_lease(ledger, name, root).try_recv().unwrap();
    ledger.install(key(name), name);
}

#[test]
fn a_lease_passes_on_only_when_its_roots_are_done_and_no_call_is_in_flight() {
    let mut ledger = Ledger::new(100);
    start_lease(&mut ledger, "a1", 0);
    let mut ticket = ask_for_lease(&mut ledger, "a2", 1);
    ledger.leave(key("a1"), Use::Call);
    assert!(ticket.try_recv().is_err());
    ledger.enter(ledger.entries[&key("a1")].terms, 0, Use::Call);
    ledger.release(&[0]);
    assert!(ticket.try_recv().is_err());
    ledger.leave(key("a1"), Use::Call);
    assert_eq!(ticket.try_recv(), Ok(Some("a1")));
}

#[test]
fn a_family_grows_while_cores_are_idle_or_its_queue_stalls_and_never_past_the_budget() {
    for (budget, idle_cores, ticks, launches) in [(100, 0, 10, 0), (100, 1, 3, 3), (100, 0, 59, 1), (14, 1, 40, 2)] {
        let mut ledger = Ledger::new(budget);
        start_lease(&mut ledger, "a0", 0);
        let mut tickets: Vec<_> = (1..9).map(|root| ask_for_lease(&mut ledger, &format!("a{root}"), root)).collect();
        for _ in 0..ticks {
            ledger.tick(idle_cores);
        }
        assert_eq!(tickets.iter_mut().filter_map(|ticket| ticket.try_recv().ok()).count(), launches);
    }
}

#[test]
fn a_lease_that_goes_unused_expires() {
    let mut ledger = Ledger::new(4);
    start_lease(&mut ledger, "a1", 0);
    ledger.leave(key("a1"), Use::Call);
    let mut ticket = ask_for_lease(&mut ledger, "a2", 1);
    while ledger.tick(1) {}
    assert_eq!(ticket.try_recv(), Ok(Some("a1")));
}

#[test]
fn a_process_serves_its_family_before_an_older_root_unless_that_is_far_older() {
    for (younger, is_grouped) in [(2, true), (1000, false)] {
        let mut ledger = Ledger::new(4);
        start_lease(&mut ledger, "a1", 0);
        let mut other = ask_for_lease(&mut ledger, "b1", 1);
        let mut kin = ask_for_lease(&mut ledger, "a2", younger);
        ledger.leave(key("a1"), Use::Call);
        ledger.release(&[0]);
        assert_eq!([kin.try_recv().is_ok(), other.try_recv().is_err()], [is_grouped; 2]);
    }
}
