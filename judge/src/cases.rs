//! The two case formats, which `corpora/conformance/README.md` describes.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::exact_json;

#[derive(Default)]
pub struct Case {
    /// As the known differences list it.
    pub name: String,
    /// The expression, or the rule that the case shows.
    pub title: String,
    pub files: BTreeMap<String, String>,
    pub args: Vec<String>,
    pub expected: Value,
    pub is_expression: bool,
    pub origins: Vec<String>,
    pub unblock: Vec<String>,
}

impl Case {
    pub fn folder(&self) -> String {
        self.name.replace(['/', ':'], "-")
    }
}

/// The cases of a file, or of all the files below a folder, in name order.
pub fn under(path: &Path) -> Vec<Case> {
    if path.is_dir() {
        let mut entries: Vec<_> = fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()).collect();
        entries.sort();
        return entries.iter().flat_map(|entry| under(entry)).collect();
    }
    match path.extension().and_then(|extension| extension.to_str()) {
        Some("jsonl") => expressions(path),
        Some("txtar") => vec![plan(&std::path::absolute(path).unwrap())],
        _ => Vec::new(),
    }
}

fn expressions(path: &Path) -> Vec<Case> {
    let prelude = fs::read_to_string(path.with_file_name("prelude.tf")).unwrap();
    let prelude_name = if stem(path).starts_with("opentofu") { "prelude.tofu" } else { "prelude.tf" };
    let case = |(row, number): (&str, usize)| {
        let mut expected = exact_json::parse(row);
        let fields = expected.as_object_mut().unwrap();
        fields.remove("summary");
        let title = fields.remove("expr").unwrap().as_str().unwrap().to_owned();
        let configuration = format!(
            "locals {{\n  e = {title}\n}}\n\
             resource \"terraform_data\" \"e\" {{ input = local.e }}\n\
             output \"e\" {{\n  value     = local.e\n  sensitive = true\n}}\n"
        );
        let files = [(prelude_name.to_owned(), prelude.clone()), ("e.tf".to_owned(), configuration)].into();
        Case {
            name: format!("{}:{number}", stem(path)),
            title,
            files,
            expected,
            is_expression: true,
            ..Case::default()
        }
    };
    fs::read_to_string(path).unwrap().lines().zip(1..).map(case).collect()
}

fn plan(path: &Path) -> Case {
    let (header, mut files) = sections(&fs::read_to_string(path).unwrap());
    let expected = files.remove("expected.json").unwrap_or_else(|| panic!("{} is not recorded", path.display()));
    files.retain(|name, _| !name.starts_with("before/"));
    let option = |key: &str| {
        let line = header.lines().find_map(|line| line.strip_prefix(key));
        line.map(|line| shlex::split(line).unwrap()).unwrap_or_default()
    };
    Case {
        name: format!("{}/{}", stem(path.parent().unwrap()), stem(path)),
        title: header.lines().next().unwrap_or_default().to_owned(),
        files,
        args: option("args:"),
        expected: exact_json::parse(&expected),
        is_expression: false,
        origins: option("origin:"),
        unblock: option("unblock:"),
    }
}

/// The header of a `.txtar` file, and its sections by name.
fn sections(text: &str) -> (String, BTreeMap<String, String>) {
    let mut header = String::new();
    let mut files = BTreeMap::new();
    let mut current = &mut header;
    for line in text.split_inclusive('\n') {
        match line.strip_prefix("-- ").and_then(|rest| rest.strip_suffix(" --\n")) {
            Some(name) => current = files.entry(name.to_owned()).or_default(),
            None => current.push_str(line),
        }
    }
    (header, files)
}

fn stem(path: &Path) -> &str {
    path.file_stem().unwrap().to_str().unwrap()
}
