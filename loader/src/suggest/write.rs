//! The text of the suggestion.

use std::collections::{BTreeMap, BTreeSet};

use super::patterns::{self, Names, Segment};
use super::setting::{self, Basis, Setting};
use super::{Doubts, Subject};

const WIDTH: usize = 100;
const MOST_ROOTS_NAMED: usize = 3;

/// A setting, and the folders that it is for.
struct Group<'g> {
    folders: BTreeSet<Names<'g>>,
    patterns: Vec<Vec<Segment>>,
    setting: Setting,
}

/// A setting under one of its patterns.
struct Entry {
    pattern: Vec<Segment>,
    setting: Setting,
}

/// `destination` is where the file belongs, from the current folder.
pub(super) fn document(destination: &str, subjects: &[Subject<'_>], doubts: &Doubts) -> String {
    let mut text =
        comment(&format!("Suggested by `tfwave roots --suggest`. Check it, and save it as {destination}."), "");
    let entries = entries(subjects);
    if entries.is_empty() {
        text += &comment("No settings were found for any root.", "");
    }
    let mut last_reason = "";
    for entry in &entries {
        text.push('\n');
        let reason = reason(&entry.setting);
        if reason != std::mem::replace(&mut last_reason, reason) {
            text += &comment(reason, "");
        }
        let start = if entry.setting.is_optional { "# " } else { "" };
        text.extend(entry.lines().iter().map(|line| format!("{start}{line}\n")));
    }
    if !doubts.0.is_empty() {
        text += "\n# Could not be worked out:\n";
    }
    for (sentence, roots) in &doubts.0 {
        text += &format!("#\n{}{}", comment(&format!("- {sentence}"), "  "), list_of_roots(roots));
    }
    text
}

fn entries(subjects: &[Subject<'_>]) -> Vec<Entry> {
    let paths: Vec<Vec<&str>> =
        subjects.iter().map(|subject| subject.path.iter().filter_map(|name| name.to_str()).collect()).collect();
    let settings: BTreeSet<_> = subjects.iter().flat_map(|subject| &subject.settings).collect();
    let mut groups: Vec<Group<'_>> = Vec::new();
    for setting in settings {
        let folders = |is_listed: &dyn Fn(&Subject<'_>) -> bool| -> Vec<Names<'_>> {
            subjects.iter().zip(&paths).filter(|(subject, _)| is_listed(subject)).map(|(_, path)| &path[..]).collect()
        };
        let wanted = folders(&|subject| subject.settings.contains(setting));
        let patterns = patterns::cover(&wanted, &folders(&|subject| subject.minds(setting)), setting.captures);
        // Joining an earlier entry must not change the order in which any root gets its settings.
        let previous = groups.iter_mut().rfind(|group| wanted.iter().any(|folder| group.folders.contains(folder)));
        match previous.filter(|group| group.patterns == patterns && can_share_entry(&group.setting, setting)) {
            Some(group) => {
                group.setting.absorb(setting.clone());
                group.folders.extend(wanted);
            }
            None => groups.push(Group { folders: wanted.into_iter().collect(), patterns, setting: setting.clone() }),
        }
    }
    let spread = |Group { patterns, setting, .. }| {
        patterns.into_iter().map(move |pattern| Entry { pattern, setting: setting.clone() })
    };
    groups.into_iter().flat_map(spread).collect()
}

fn can_share_entry(first: &Setting, second: &Setting) -> bool {
    let are_active = !first.is_optional && !second.is_optional;
    are_active
        && (first.basis, first.captures, &first.workspaces) == (second.basis, second.captures, &second.workspaces)
}

fn reason(setting: &Setting) -> &'static str {
    match setting.basis {
        _ if setting.is_optional => "These are left for you to decide. See the end of this file.",
        Basis::Files if setting.workspaces.is_empty() => {
            "Files that give the roots variables or settings that they lack."
        }
        Basis::Files => "Each of these files would do. Check that the roots' workspaces are named after them.",
        Basis::NeedsTofu => "Only OpenTofu can read these roots.",
        Basis::Atlantis => "From the projects of Atlantis.",
        Basis::Digger => "From the projects of Digger.",
        Basis::Terramate => "From the order of Terramate's stacks.",
        Basis::ReadsWorkspace => {
            "These roots read terraform.workspace, so they are run in each workspace that they have."
        }
    }
}

impl Entry {
    fn lines(&self) -> Vec<String> {
        let Setting { workspaces, is_tofu, var_files, vars, backend_files, backend, env, after, .. } = &self.setting;
        let list = |items: &mut dyn Iterator<Item = &String>| {
            let items: Vec<_> = items.map(|item| quoted(&self.filled(item))).collect();
            (!items.is_empty()).then(|| format!("[{}]", items.join(", ")))
        };
        let table = |members: &BTreeMap<String, String>| {
            let members: Vec<_> =
                members.iter().map(|(name, text)| format!("{} = {}", key(name), quoted(text))).collect();
            (!members.is_empty()).then(|| format!("{{ {} }}", members.join(", ")))
        };
        let keys = [
            ("match", Some(quoted(&patterns::spell(&self.pattern, self.setting.captures)))),
            ("engine", is_tofu.then(|| quoted("tofu"))),
            ("workspaces", list(&mut workspaces.iter())),
            ("var_files", list(&mut var_files.iter())),
            ("vars", table(vars)),
            ("backend_files", list(&mut backend_files.iter())),
            ("backend", table(backend)),
            ("env", table(env)),
            ("after", list(&mut after.iter())),
        ];
        let lines = keys.into_iter().filter_map(|(name, value)| Some(format!("{name} = {}", value?)));
        ["[[settings]]".to_owned()].into_iter().chain(lines).collect()
    }

    /// Where the pattern writes a name out, no placeholder catches it.
    fn filled(&self, text: &str) -> String {
        let captured = self.pattern.iter().take(self.setting.captures).enumerate();
        captured.fold(text.to_owned(), |text, (depth, segment)| match segment {
            Segment::OneOf(names) => text.replacen(&setting::level(depth), &setting::literal(&names.concat()), 1),
            Segment::Any | Segment::Descend => text,
        })
    }
}

/// TOML reads JSON's strings, but for one character that JSON leaves bare.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string().replace('\u{7f}', "\\u007f")
}

fn key(name: &str) -> String {
    let is_bare = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    if is_bare { name.to_owned() } else { quoted(name) }
}

fn list_of_roots(roots: &BTreeSet<String>) -> String {
    let named = roots.iter().take(MOST_ROOTS_NAMED).map(String::as_str).collect::<Vec<_>>().join(", ");
    match roots.len().saturating_sub(MOST_ROOTS_NAMED) {
        _ if roots.is_empty() => String::new(),
        0 => comment(&format!("  In {named}."), "  "),
        more => comment(&format!("  In {named} and {more} more."), "  "),
    }
}

/// Wraps `text`, with `indent` on its later lines. No character of a name in it can end the comment.
fn comment(text: &str, indent: &str) -> String {
    let mut lines = vec!["#".to_owned()];
    for word in text.replace(char::is_control, "?").split(' ') {
        match lines.last_mut().filter(|line| line.len() + word.len() < WIDTH) {
            Some(line) => *line += &format!(" {word}"),
            None => lines.push(format!("# {indent}{word}")),
        }
    }
    lines.join("\n") + "\n"
}
