//! Linking in nodes, kernels in lanes, and expansion in instances a second.

use std::fs;

use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, BenchmarkId, Criterion, Throughput};
use tfwave_core::arena::Arenas;
use tfwave_core::engine::{Batching, Engine};
use tfwave_core::job::Job;
use tfwave_core::outcome::Verdict;

use crate::workload::{self, EXPAND};

const SHAPES: [(&str, usize); 5] =
    [("monorepo", 32), ("fanout", 300), ("crossref", 200), ("calls", 100), ("chain", 2000)];

/// Each is a local of a module with [`LANES`] instances, [`COPIES`] times over.
const KERNELS: [(&str, &str); 8] = [
    ("comparison", "var.number < 500"),
    ("arithmetic", "var.number * 3 + var.number - 1"),
    ("logic", "var.flag && !var.flag || var.flag"),
    ("conditional", "var.flag ? var.number : 0"),
    ("attribute", "var.object.name"),
    ("index", "var.list[var.number % 3]"),
    ("template", r#""${var.text}-${var.number}""#),
    ("functions", "max(length(var.list), length(lower(var.text)))"),
];
const LANES: u64 = 1024;
const COPIES: u64 = 64;

const CALLER: &str = r#"
  source = "./unit"
  number = count.index
  flag   = count.index % 3 == 0
  text   = "Name${count.index}"
  object = { name = count.index, size = 1 }
  list   = [count.index, 1, 2]
"#;

pub fn link(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("link");
    for (shape, size) in [SHAPES[0], SHAPES[3]] {
        workload::with_jobs(workload::generated(shape, size).path(), |jobs| {
            let mut arenas = Arenas::default();
            group.throughput(Throughput::Elements(Engine::link(&arenas, jobs, &EXPAND) as u64));
            group.bench_function(shape, |bencher| {
                bencher.iter(|| {
                    arenas.reset();
                    Engine::link(&arenas, jobs, &EXPAND)
                });
            });
        });
    }
}

pub fn kernels(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("kernels");
    group.throughput(Throughput::Elements(LANES * COPIES));
    for (name, expression) in KERNELS {
        let folder = workload::folder();
        let variables = ["number", "flag", "text", "object", "list"].map(|name| format!("variable {name} {{}}\n"));
        let locals: String = (0..COPIES).map(|copy| format!("locals {{ copy{copy} = {expression} }}\n")).collect();
        fs::create_dir(folder.path().join("unit")).unwrap();
        fs::write(folder.path().join("unit/main.tf"), variables.concat() + &locals).unwrap();
        fs::write(folder.path().join("main.tf"), format!("module unit {{\n  count = {LANES}{CALLER}}}\n")).unwrap();
        workload::with_jobs(folder.path(), |jobs| each_batching(&mut group, name, jobs));
    }
}

pub fn expand(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("expand");
    for (shape, size) in SHAPES {
        workload::with_jobs(workload::generated(shape, size).path(), |jobs| {
            group.throughput(Throughput::Elements(instances(&Engine::default(), &Arenas::default(), jobs)));
            each_batching(&mut group, shape, jobs);
        });
    }
}

fn each_batching(group: &mut BenchmarkGroup<'_, WallTime>, name: &str, jobs: &[Job<'_>]) {
    for batching in [Batching::OneLane, Batching::NoDictionaries, Batching::NoKernels, Batching::Full] {
        let engine = Engine::new(batching);
        let mut arenas = Arenas::default();
        group.bench_function(BenchmarkId::new(name, format!("{batching:?}")), |bencher| {
            bencher.iter(|| {
                arenas.reset();
                instances(&engine, &arenas, jobs)
            });
        });
    }
}

fn instances<'a>(engine: &Engine, arenas: &'a Arenas, jobs: &[Job<'a>]) -> u64 {
    let (outcomes, _) = engine.run(arenas, jobs, &EXPAND, &|| {});
    assert!(outcomes.iter().all(|outcome| outcome.verdict == Verdict::Complete));
    outcomes.iter().map(|outcome| outcome.instances.len() as u64).sum()
}
