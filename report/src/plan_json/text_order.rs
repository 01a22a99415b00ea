//! Sorting addresses by their text, so that `[10]` comes before `[2]`.

use std::ptr;

use tfwave_core::address::{InstanceAddress, Key, ModulePath};

use super::address::is_plain;

/// Sorts by text, with no allocation for each item.
pub(super) struct TextSorter<T> {
    text: String,
    keyed: Vec<(usize, usize, T)>,
}

impl<T> Default for TextSorter<T> {
    fn default() -> Self {
        Self { text: String::new(), keyed: Vec::new() }
    }
}

impl<T: Copy> TextSorter<T> {
    /// `entries` are those of one module, in address order.
    pub fn sort_resources<'a>(&mut self, entries: &mut [T], address_of: impl Fn(T) -> InstanceAddress<'a>) {
        if !entries.array_windows().all(|&[a, b]| stays_before(address_of(a), address_of(b))) {
            self.sort(entries, |text, entry| _ = InstanceAddress { module: &[], ..address_of(entry) }.write_to(text));
        }
    }

    pub fn sort_modules<'a>(&mut self, modules: &mut [T], path_of: impl Fn(T) -> ModulePath<'a>) {
        // The separator sorts before anything that a step can hold.
        self.sort(modules, |text, module| {
            path_of(module).iter().for_each(|step| _ = step.write_to(text).map(|()| text.push('\0')));
        });
    }

    fn sort(&mut self, items: &mut [T], push_text: impl Fn(&mut String, T)) {
        let Self { text, keyed } = self;
        text.clear();
        text.reserve(32 * items.len());
        keyed.extend(items.iter().map(|&item| {
            let start = text.len();
            push_text(text, item);
            (start, text.len(), item)
        }));
        keyed.sort_by_key(|&(start, end, _)| &text.as_bytes()[start..end]);
        items.iter_mut().zip(keyed.drain(..)).for_each(|(item, (.., sorted))| *item = sorted);
    }
}

/// A quick test that two addresses of one module, which are in address order, are in that order as text too.
#[inline]
fn stays_before(a: InstanceAddress<'_>, b: InstanceAddress<'_>) -> bool {
    if !ptr::eq(a.resource, b.resource) {
        let (a, b) = (a.resource, b.resource);
        let [first, second] = if a.type_name == b.type_name { [a.name, b.name] } else { [a.type_name, b.type_name] };
        return a.mode == b.mode && !second.starts_with(first);
    }
    match (a.key, b.key) {
        (Key::Index(a @ 0..), Key::Index(b)) => b < 10 || a.checked_ilog10() == b.checked_ilog10(),
        // A key ends with a quote, which comes after a space and `!`.
        (Key::Name(a), Key::Name(b)) => {
            is_plain(a.as_bytes())
                && is_plain(b.as_bytes())
                && b.as_bytes().get(a.len()).is_none_or(|&next| next > b'"')
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use tfwave_core::address::{Mode, ResourceName};

    use super::*;

    #[test]
    fn the_quick_test_agrees_with_the_text() {
        let names = ["a", "a-", "a_", "aA", "ab", "b", "e"];
        let pairs = names.into_iter().flat_map(|type_name| names.map(|name| (type_name, name)));
        let resources = pairs.flat_map(|(type_name, name)| {
            [Mode::Data, Mode::Managed].map(|mode| ResourceName { mode, type_name, name })
        });
        let resources: Vec<_> = resources.collect();
        let texts = ["", "a", "a b", "a!", "a\"", "a#", "a$", "a${", "a\n", "a]", "ab", "é"].map(Key::Name);
        let keys: Vec<_> =
            [-12, -3, 0, 2, 9, 10, 11, 100].map(Key::Index).into_iter().chain(texts).chain([Key::None]).collect();
        let mut rng = fastrand::Rng::with_seed(1);
        let mut shortcuts = 0;
        for round in 0..20_000 {
            let mut pick = |resources| InstanceAddress {
                module: &[],
                resource: rng.choice(resources).unwrap(),
                key: keys[rng.usize(..keys.len())],
            };
            let mut pair = [(); 2].map(|()| pick(if round % 2 == 0 { &resources[..] } else { &resources[..1] }));
            pair.sort();
            if stays_before(pair[0], pair[1]) {
                assert!(pair[0].text() <= pair[1].text(), "{} {}", pair[0], pair[1]);
                shortcuts += 1;
            }
        }
        assert!(shortcuts > 2000);
    }
}
