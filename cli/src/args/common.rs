//! The flags of every command.

use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

use bytesize::ByteSize;
use clap::builder::RangedU64ValueParser;
use clap::{Args, ValueEnum};
use tfwave_providers::Limits;

#[derive(Args)]
#[command(next_help_heading = "Options of every command")]
pub struct Common {
    /// Use this workspace alone
    #[arg(long, global = true, value_name = "NAME")]
    pub workspace: Option<String>,
    /// Read this in place of the nearest tfwave.toml
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Download nothing: use the cache and local mirrors
    #[arg(long, global = true)]
    pub offline: bool,
    /// Run the programs that Terragrunt's run_cmd(), hooks and auth provider name, except in expand
    #[arg(long, global = true)]
    pub allow_run_cmd: bool,
    /// Evaluate on N threads [default: one for each core]
    #[arg(long, global = true, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..=1024))]
    jobs: Option<usize>,
    /// Keep provider processes within this much memory, such as 2GB [default: 4GiB]
    #[arg(long, global = true, value_name = "SIZE")]
    provider_memory: Option<ByteSize>,
    /// Fail a root whose provider takes longer over one call [default: 1200]
    #[arg(long, global = true, value_name = "SECONDS")]
    provider_timeout: Option<NonZero<u32>>,
    /// Print the results in this format [default: text]
    #[arg(long, global = true, overrides_with = "json")]
    format: Option<Format>,
    /// Short for --format json: one line for each root
    #[arg(long, global = true)]
    json: bool,
    /// Leave nothing out of the text's tables and lists
    #[arg(long, global = true)]
    pub verbose: bool,
    /// Print no colour
    #[arg(long, global = true)]
    pub no_color: bool,
    /// Print the time of each phase, and the waves, batches and lanes, on stderr
    #[arg(long, global = true)]
    pub timings: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    Markdown,
    Html,
    Mermaid,
}

impl Common {
    pub fn format(&self) -> Format {
        self.format.unwrap_or(if self.json { Format::Json } else { Format::Text })
    }

    pub fn provider_limits(&self) -> Limits {
        let usual = Limits::default();
        let memory = self.provider_memory.map_or(usual.memory, |size| size.as_u64());
        let call_time = self.provider_timeout.map_or(usual.call_time, |time| Duration::from_secs(time.get().into()));
        Limits { memory, call_time, ..usual }
    }

    pub fn jobs(&self) -> usize {
        self.jobs.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, NonZero::get))
    }
}
