//! Text in, text out.

mod declarations;
mod errors;
mod expressions;
mod limits;
mod print;

use expect_test::Expect;
use tfwave_core::arena::Arenas;
use tfwave_core::diagnostic::Diagnostic;
use tfwave_core::ir::SourceFile;

/// Splits `text` at `#- name` lines. What comes before the first is `main.tf`.
fn files(text: &str) -> Vec<SourceFile<'_>> {
    let mut parts = text.split("#- ");
    let main = parts.next().map(|text| SourceFile { name: "main.tf", text: text.strip_prefix('\n').unwrap_or(text) });
    let others = parts.filter_map(|part| part.split_once('\n')).map(|(name, text)| SourceFile { name, text });
    let mut files: Vec<_> = main.into_iter().chain(others).collect();
    files.sort_by_key(|file| file.name);
    files
}

fn describe(diagnostic: &Diagnostic) -> String {
    let place = diagnostic.place.as_ref().map(|at| format!("{}:{}:{} ", at.filename, at.start.line, at.start.column));
    format!("{}{}: {}\n", place.unwrap_or_default(), diagnostic.summary, diagnostic.detail)
}

/// The module's declarations and warnings, or its errors.
fn lowered(text: &str) -> String {
    let arenas = Arenas::default();
    match super::module(&arenas.lend(), &files(text), 0) {
        Ok(lowered) => print::module(lowered.module) + &lowered.warnings.iter().map(describe).collect::<String>(),
        Err(errors) => errors.iter().map(describe).collect(),
    }
}

#[track_caller]
fn check(text: &str, expected: Expect) {
    expected.assert_eq(&lowered(text));
}

#[track_caller]
fn check_each(texts: &[&str], expected: Expect) {
    expected.assert_eq(&texts.iter().map(|text| lowered(text)).collect::<String>());
}
