//! Parses and lowers one text as each kind of file.

#![no_main]

use tfwave_core::arena::Arenas;
use tfwave_core::ir::SourceFile;
use tfwave_loader::lower;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let arenas = Arenas::default();
    let arena = arenas.lend();
    for [name, overriding] in [["a.tf", "override.tf"], ["a.tf.json", "override.tf.json"]] {
        let file = SourceFile { name, text };
        lower::outline(&file, arena.limits());
        _ = lower::assignments(&arena, &file);
        match lower::module(&arena, &[file], 0) {
            Ok(_) => _ = lower::module(&arena, &[file, SourceFile { name: overriding, text }], 0),
            Err(diagnostics) => assert!(diagnostics.iter().any(|it| it.is_error() && it.place.is_some())),
        }
    }
    _ = lower::template(&arena, text);
    _ = lower::constant(&arena, text);
});
