//! The order of Terramate's stacks.

use std::path::Path;

use bumpalo::Bump;
use path_clean::PathClean;
use tfwave_core::id::Id;
use tfwave_core::ir::FileId;
use tfwave_core::limits::Limits;

use super::setting::{self, Basis, Setting};
use super::{Doubts, Subject};
use crate::syntax::{self, Kind, Source};

/// The `stack` block of a root.
struct Stack<'s> {
    position: usize,
    path: &'s Path,
    tags: Vec<String>,
    after: Vec<String>,
    before: Vec<String>,
}

pub(super) fn add(subjects: &mut [Subject<'_>], doubts: &mut Doubts) {
    let stacks: Vec<_> = subjects.iter().enumerate().filter_map(|(at, it)| Stack::of(at, it, doubts)).collect();
    let ordered = |stack: &Stack<'_>| {
        let earlier = stacks.iter().filter(|other| other.position != stack.position && stack.follows(other));
        let after = earlier.map(|other| setting::from_top(other.path)).collect();
        (stack.position, Setting { after, ..Setting::new(Basis::Terramate) })
    };
    for (position, setting) in stacks.iter().map(ordered).collect::<Vec<_>>() {
        if !setting.is_empty() && subjects[position].needs.is_some() {
            subjects[position].settings.insert(setting);
        }
    }
}

impl<'s> Stack<'s> {
    fn of(position: usize, subject: &'s Subject<'_>, doubts: &mut Doubts) -> Option<Self> {
        let mut files = subject.root.listing.entries.iter().filter(|it| it.ends_with(".tm.hcl") || it.ends_with(".tm"));
        files.find_map(|entry| {
            let text = subject.root.listing.read_text(&entry.name.to_string_lossy()).unwrap_or_default();
            let bump = Bump::new();
            let body = syntax::parse_body(&bump, Source::file(FileId::new(0), &text, &Limits::default()));
            let body = body.inspect_err(|_| doubts.about(subject, "A file of Terramate's cannot be read.")).ok()?;
            let block = body.blocks_named("stack").next()?;
            let mut texts = |name: &str| {
                let Some(list) = block.body.value(name) else { return Vec::new() };
                let text =
                    |item: &syntax::Expr<'_>| if let Kind::String(it) = item.kind { Some(it.into()) } else { None };
                list.items().and_then(|items| items.iter().map(text).collect()).unwrap_or_else(|| {
                    doubts.about(subject, format!("The `{name}` of the Terramate stack is computed."));
                    Vec::new()
                })
            };
            Some(Self {
                position,
                path: &subject.path,
                tags: texts("tags"),
                after: texts("after"),
                before: texts("before"),
            })
        })
    }

    /// A stack also runs after those that it lies in.
    fn follows(&self, other: &Self) -> bool {
        self.path.starts_with(other.path)
            || !other.path.starts_with(self.path)
                && (self.selects(&self.after, other) || other.selects(&other.before, self))
    }

    /// An item is a folder with all its stacks, or `tag:` and a query in which `,` is "or" and `:` is "and".
    fn selects(&self, items: &[String], other: &Self) -> bool {
        let has_tag = |tag: &str| match tag.strip_prefix('~') {
            Some(unwanted) => other.tags.iter().all(|own| own != unwanted),
            None => other.tags.iter().any(|own| own == tag),
        };
        items.iter().any(|item| match item.strip_prefix("tag:") {
            Some(query) => query.split(',').any(|all| all.split(':').all(has_tag)),
            None => Path::new("/").join(other.path).starts_with(Path::new("/").join(self.path).join(item).clean()),
        })
    }
}
