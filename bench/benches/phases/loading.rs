//! Parsing and lowering, in bytes of source a second.

use std::collections::BTreeMap;
use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::{env, fs};

use criterion::{Criterion, Throughput};
use tfwave_core::arena::Arenas;
use tfwave_core::id::Id;
use tfwave_core::ir::{FileId, SourceFile};
use tfwave_loader::lower;
use tfwave_loader::syntax::{self, Bump, Source};

/// The name and text of the `.tf` files in each folder of `TFWAVE_BENCH_REPOSITORY`, or else of the demo.
fn folders() -> Vec<Vec<(String, String)>> {
    let demo = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../corpora/demo");
    let repository = env::var_os("TFWAVE_BENCH_REPOSITORY").map_or_else(demo, PathBuf::from);
    let mut folders: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for entry in walkdir::WalkDir::new(repository).sort_by_file_name().into_iter().map(Result::unwrap) {
        if entry.file_type().is_file() && entry.path().extension().is_some_and(|extension| extension == "tf") {
            let file = (entry.file_name().to_string_lossy().into_owned(), fs::read_to_string(entry.path()).unwrap());
            folders.entry(entry.path().parent().map(Path::to_owned)).or_default().push(file);
        }
    }
    folders.into_values().collect()
}

fn measure(criterion: &mut Criterion, name: &str, mut run: impl FnMut(&[SourceFile<'_>])) {
    let folders = folders();
    let modules: Vec<Vec<_>> =
        folders.iter().map(|files| files.iter().map(|(name, text)| SourceFile { name, text }).collect()).collect();
    let bytes = modules.iter().flatten().map(|file| file.text.len() as u64).sum();
    let mut group = criterion.benchmark_group(name);
    group.sample_size(20).throughput(Throughput::BytesDecimal(bytes));
    group.bench_function("repository", |bencher| bencher.iter(|| modules.iter().for_each(|files| run(files))));
}

pub fn parse(criterion: &mut Criterion) {
    let mut bump = Bump::new();
    measure(criterion, "parse", |files| {
        bump.reset();
        for file in files {
            _ = black_box(syntax::parse_body(&bump, Source::file(FileId::new(0), file.text, &Default::default())));
        }
    });
}

/// Lowering parses too.
pub fn lower(criterion: &mut Criterion) {
    let mut arenas = Arenas::default();
    measure(criterion, "lower", |files| {
        arenas.reset();
        _ = black_box(lower::module(&arenas.lend(), files, 0));
    });
}
