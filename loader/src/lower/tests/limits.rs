use tfwave_core::arena::Arenas;
use tfwave_core::limits::{Limit, Limits};

use super::declarations::{EVERY_BLOCK, JSON_BLOCKS};
use super::{files, lowered};
use crate::lower;

const NESTING: usize = 100;

fn first_error(text: &str) -> Option<String> {
    let arenas = Arenas::new(Limits::default().with(Limit::Nesting, NESTING));
    lower::module(&arenas.lend(), &files(text), 0).err().map(|errors| errors[0].summary.clone())
}

#[test]
fn nesting_works_up_to_the_limit_and_is_refused_past_it() {
    let native = ["resource a b {\nv = ", "\n}"];
    let forms = [
        (native, "[", "path.root", "]"),
        (native, "{ a = ", "path.root", "}"),
        (native, "max(", "1", ")"),
        (native, "-", "path.root", ""),
        (native, "true ? ", "1", " : 2"),
        (native, "[for x in [] : ", "x", "]"),
        (native, "\"a${", "path.root", "}\""),
        (native, "", "path.root", "[*]"),
        (["locals {\nv = \"", "\"\n}"], "%{ for x in path.root }", "", "%{ endfor }"),
        (["resource a b {\n", "}"], "a {\n", "", "}\n"),
        (["variable v {\ntype = ", "\n}"], "list(", "any", ")"),
        (["#- a.tf.json\n{\"resource\":{\"a\":{\"b\":", "}}}"], "{\"a\":", "1", "}"),
    ];
    for ([before, after], open, inner, close) in forms {
        let nest = |depth| format!("{before}{}{inner}{}{after}", open.repeat(depth), close.repeat(depth));
        assert_eq!(first_error(&nest(NESTING - 3)), None, "{open}{close}");
        assert_eq!(first_error(&nest(20_000)).as_deref(), Some("Nested too deeply"), "{open}{close}");
    }
}

#[test]
fn long_chains_do_not_count_as_nesting() {
    for link in [" + 1 * 2", " ? 1 : true", ".a[0]", ".*.a[0]"] {
        assert_eq!(first_error(&format!("locals {{ v = path.root{} }}", link.repeat(20_000))), None, "{link}");
    }
    let chain: String = (0..20_000).map(|link| format!("l{} = local.l{link}\n", link + 1)).collect();
    assert_eq!(first_error(&format!("locals {{\nl0 = 0\n{chain}}}")), None);
}

#[test]
fn damaged_files_give_well_formed_code_or_placed_errors() {
    let pieces = ["\"", "{", "}", "[", "]", "(", "${", "%{", "~}", "\\", "\n", "\r", "<<", ".", "*", "é", "/*", ","];
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..1500 {
        let original = [EVERY_BLOCK, JSON_BLOCKS][random.usize(..2)];
        let start = random.usize("#- main.tf.json\n".len()..original.len());
        let end = if random.u8(..10) == 0 { original.len() } else { (start + random.usize(..4)).min(original.len()) };
        let damaged = [&original[..start], pieces[random.usize(..pieces.len())], &original[end..]].concat();
        let result = lowered(&damaged);
        assert!(first_error(&damaged).is_none() || result.starts_with("main.tf"), "{damaged}");
    }
}
