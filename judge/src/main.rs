//! The judge as a program.

use std::path::{self, PathBuf};
use std::process::{Command, ExitCode};
use std::{fs, io};

use clap::{Args, Parser};
use tfwave_judge::answers::{is_rescued_destroy, judge};
use tfwave_judge::cases::{self, Case};
use tfwave_judge::exact_json;
use tfwave_judge::planning::{Grouping, plan_all};

/// Judges tfwave by the answers that were recorded from Terraform
#[derive(Parser)]
enum Verb {
    /// Plan recorded cases, and print those that get another answer
    Check(Check),
    /// Read {"expected": ANSWER, "line": RESULT} from standard input, and print how the two differ
    Line,
}

#[derive(Args)]
struct Check {
    /// The path of the binary
    tfwave: PathBuf,
    /// Case files, or folders of them
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// Give each case a process of its own
    #[arg(long)]
    each: bool,
    /// How many failures to print
    #[arg(long, default_value_t = 40)]
    show: usize,
    /// Leave out each destroy that tfwave plans, and Terraform refuses because it cannot evaluate the configuration
    #[arg(long)]
    allow_rescued_destroys: bool,
    /// Write the names of the cases that pass to this file
    #[arg(long, value_name = "FILE")]
    passed: Option<PathBuf>,
}

fn main() -> io::Result<ExitCode> {
    let agrees = match Verb::parse() {
        Verb::Check(check) => check.run()?,
        Verb::Line => {
            let mut pair = exact_json::parse(&io::read_to_string(io::stdin())?);
            let case = Case { expected: pair["expected"].take(), ..Case::default() };
            judge(&case, &pair["line"]).inspect_err(|why| println!("{why}")).is_ok()
        }
    };
    Ok(if agrees { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl Check {
    fn run(&self) -> io::Result<bool> {
        let cases: Vec<_> = self.paths.iter().flat_map(|path| cases::under(path)).collect();
        let repository = tempfile::Builder::new().prefix("tfwave-judge").tempdir()?;
        let tfwave = path::absolute(&self.tfwave)?;
        let grouping = if self.each { Grouping::Apart } else { Grouping::ByFlags };
        let lines = plan_all(&cases, repository.path(), grouping, || {
            let mut command = Command::new(&tfwave);
            command.args(["plan", "--json"]).current_dir(repository.path());
            command
        });

        let mut passed = Vec::new();
        let mut failures = Vec::new();
        for (case, line) in cases.iter().zip(lines) {
            if self.allow_rescued_destroys && line.as_ref().is_ok_and(|line| is_rescued_destroy(case, line)) {
                continue;
            }
            match line.and_then(|line| judge(case, &line)) {
                Ok(()) => passed.push(case.name.as_str()),
                Err(why) => failures.push(format!("FAIL {} ({:.100}): {why:.300}", case.name, case.title)),
            }
        }
        for failure in failures.iter().take(self.show) {
            println!("{failure}");
        }
        let left_out = cases.len() - passed.len() - failures.len();
        println!("{} passed, {} failed, {left_out} left out", passed.len(), failures.len());
        if let Some(file) = &self.passed {
            fs::write(file, passed.join("\n"))?;
        }
        Ok(!cases.is_empty() && failures.is_empty())
    }
}
