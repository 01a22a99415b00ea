//! Random IDs, for locks and lineages.

pub(crate) fn new_uuid() -> String {
    let mut bytes = [0; 16];
    if getrandom::fill(&mut bytes).is_err() {
        fastrand::fill(&mut bytes);
    }
    tfwave_core::apply::format_uuid(bytes)
}
