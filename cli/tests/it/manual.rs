//! The examples in the manual do what it says.

use std::fs;

use crate::fixture::{Repo, Run};

/// The language and the text of each fenced block.
fn blocks(page: &str) -> Vec<(&str, &str)> {
    page.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap()).collect()
}

/// In `shown`, a line of `...` stands for any lines.
#[track_caller]
fn assert_shows(command: &str, shown: &str, printed: &str) {
    let rest = shown.split("...\n").try_fold(printed, |rest, part| Some(rest.split_once(part)?.1));
    assert!(rest.is_some(), "the manual shows\n{shown}\nbut `{command}` prints\n{printed}");
}

/// Each `console` block runs on the `hcl` block before it. An `hcl` block with none must plan.
#[test]
fn the_examples_of_unknowns_print_what_they_show() {
    let blocks = blocks(include_str!("../../../docs/unknowns.md"));
    assert!(blocks.len() > 10);
    for example in blocks.chunk_by(|_, next| next.0 == "console") {
        let repo = Repo::new(&format!("#- main.tf\n{}", example[0].1));
        if example.len() == 1 {
            assert_eq!(repo.run("plan --json").statuses(), [".: changes"], "{}", example[0].1);
        }
        for (_, session) in &example[1..] {
            let (command, shown) = session.strip_prefix("$ tfwave ").unwrap().split_once('\n').unwrap();
            assert_shows(command, shown, &repo.run(command).stdout);
        }
    }
}

/// A `console` block is run in a shell, a `diff` block edits a file, and a block that starts with `# PATH` is a file.
#[test]
fn the_tutorial_prints_what_it_shows() {
    let home = Repo::new("");
    let run = |command: &str| Run::of(&mut home.shell(&format!("exec 2>&1; cd demo; {command}")));
    let demo = concat!(env!("CARGO_MANIFEST_DIR"), "/../corpora/demo");
    let start = format!("cp -R '{demo}' demo && cd demo && git init -b main && git add . && git commit -m Start");
    assert_eq!(Run::of(&mut home.shell(&start)).status, 0);

    let mut commands = 0;
    for (language, text) in blocks(include_str!("../../../docs/tutorial.md")) {
        let (first_line, rest) = text.split_once('\n').unwrap();
        if language == "console" {
            for step in format!("\n{text}").split("\n$ ").skip(1) {
                let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
                let ran = run(command);
                assert_shows(command, &format!("{}\n", shown.trim_end()), &format!("{}\n", ran.stdout));
                assert_eq!(ran.status != 0, shown.contains("denied"), "`{command}`: {ran:?}");
                commands += 1;
            }
        } else if let Some(path) = first_line.strip_prefix("--- ") {
            let path = format!("demo/{path}");
            let side = |sign| rest.lines().filter_map(|line| line.strip_prefix(sign)).collect::<Vec<_>>().join("\n");
            let before = fs::read_to_string(home.path().join(&path)).unwrap();
            assert!(before.contains(&side('-')), "{text}");
            home.write(&path, before.replace(&side('-'), &side('+')));
        } else if let Some(path) = first_line.strip_prefix("# ") {
            home.write(&format!("demo/{path}"), text);
        }
    }
    assert!(commands > 10);
}
