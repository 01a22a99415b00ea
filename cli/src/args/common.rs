//! The flags of every command.

use std::num::NonZero;
use std::path::PathBuf;

use bytesize::ByteSize;
use clap::builder::RangedU64ValueParser;
use clap::{Args, ValueEnum};
use tfwave_loader::VariableFlag;
use tfwave_run::Settings;

use super::seconds;

#[derive(Args)]
#[command(next_help_heading = "Options of every command")]
pub struct Common {
    /// Use this workspace alone
    #[arg(long, global = true, value_name = "NAME")]
    workspace: Option<String>,
    /// Read this in place of the nearest tfwave.toml
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Download nothing: use the cache and local mirrors
    #[arg(long, global = true)]
    offline: bool,
    /// Run the programs that Terragrunt's run_cmd(), hooks and auth provider name, except in expand
    #[arg(long, global = true)]
    allow_run_cmd: bool,
    /// Evaluate on N threads [default: one for each core]
    #[arg(long, global = true, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..=1024))]
    pub jobs: Option<usize>,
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
    Slack,
    Mermaid,
    Csv,
}

impl Common {
    pub fn format(&self) -> Format {
        self.format.unwrap_or(if self.json { Format::Json } else { Format::Text })
    }

    pub fn settings(&self, variables: Vec<VariableFlag>, owns_process: bool) -> Settings {
        Settings {
            config: self.config.clone(),
            workspace: self.workspace.clone(),
            variables,
            offline: self.offline,
            allow_run_cmd: self.allow_run_cmd,
            jobs: self.jobs.and_then(NonZero::new),
            provider_memory: self.provider_memory.map(|size| size.as_u64()),
            provider_timeout: self.provider_timeout.map(seconds),
            owns_process,
        }
    }
}
