//! The examples in the manual do what it says.

use crate::fixture::Repo;

/// Each `console` block runs on the `hcl` block before it. An `hcl` block with none must plan.
#[test]
fn the_examples_of_unknowns_print_what_they_show() {
    let fenced = include_str!("../../../docs/unknowns.md").split("```").skip(1).step_by(2);
    let blocks: Vec<_> = fenced.map(|block| block.split_once('\n').unwrap()).collect();
    assert!(blocks.len() > 10);
    for example in blocks.chunk_by(|_, next| next.0 == "console") {
        let repo = Repo::new(&format!("#- main.tf\n{}", example[0].1));
        if example.len() == 1 {
            assert_eq!(repo.run("plan --json").statuses(), [".: changes"], "{}", example[0].1);
        }
        for (_, session) in &example[1..] {
            let (command, shown) = session.strip_prefix("$ tfwave ").unwrap().split_once('\n').unwrap();
            let printed = repo.run(command).stdout;
            let rest = shown.split("...\n").try_fold(printed.as_str(), |rest, part| Some(rest.split_once(part)?.1));
            assert!(rest.is_some(), "the manual shows\n{shown}\nbut `tfwave {command}` prints\n{printed}");
        }
    }
}
