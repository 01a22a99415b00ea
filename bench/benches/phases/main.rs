//! The throughput of each phase, on one thread. bench/README.md says how to run and read these.

mod engine;
mod loading;
mod workload;

use criterion::{Criterion, criterion_group};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

criterion_group!(phases, loading::parse, loading::lower, engine::link, engine::kernels, engine::expand);

fn main() {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    phases();
    Criterion::default().configure_from_args().final_summary();
}
