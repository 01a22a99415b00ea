use std::backtrace::Backtrace;
use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    keep_backtraces_for_panics();
    tfwave::main().into()
}

/// With `RUST_BACKTRACE` set, the Rego interpreter captures a backtrace for each lookup that finds nothing. That took
/// the benchmark's policy from 2.2 ms a root to 6.3.
#[expect(unsafe_code)]
fn keep_backtraces_for_panics() {
    const FOR_ERRORS: &str = "RUST_LIB_BACKTRACE";
    if std::env::var_os(FOR_ERRORS).is_none() {
        // SAFETY: no other thread has been started yet.
        unsafe {
            std::env::set_var(FOR_ERRORS, "0");
            // The first capture reads the variable for good, so the programs that tfwave runs need not inherit it.
            _ = Backtrace::capture();
            std::env::remove_var(FOR_ERRORS);
        }
    }
}
