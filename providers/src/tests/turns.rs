//! How the calls in flight are bounded and shared.

use std::num::NonZero;

use super::*;

/// Reads each of `texts` until the first has an answer, or `has_seen_enough`.
fn read_until(
    root: &Root<'_, '_>,
    config: &str,
    texts: &[String],
    has_seen_enough: impl Fn() -> bool,
) -> Option<String> {
    let arenas = Arenas::default();
    while !has_seen_enough() {
        let answers: Vec<_> = texts.iter().map(|text| read(root, &arenas.lend(), Mode::Data, (config, text))).collect();
        if let Ok(text) = &answers[0] {
            return Some(text.clone());
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    None
}

#[test]
fn a_root_whose_calls_hang_keeps_to_its_share_and_stalls_no_other() {
    let mock = Mock::start();
    let arenas = Arenas::default();
    let limits = Limits { calls_in_flight: NonZero::new(8).unwrap(), ..Limits::default() };
    let pool = Pool::new(&arenas, Some(mock.folder.path()), limits);
    let cohort = pool.cohort();
    let [stuck, quick] = [(); 2].map(|()| root(&cohort, &mock));

    let hanging: Vec<_> = (0..20).map(|number| format!("{number} hang")).collect();
    read_until(&stuck, "east", &hanging, || mock.count("ReadDataSource") >= 6);
    assert_eq!(read_until(&quick, "east", &["a".to_owned()], || false).unwrap(), "a");
    assert_eq!(mock.count("ReadDataSource"), 7);
}
