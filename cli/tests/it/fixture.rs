//! A monorepo from one string, and the binary run inside it.

use std::fs;
use std::path::Path;
use std::process::Command;

use expect_test::Expect;
use serde_json::Value;
use tempfile::TempDir;

pub struct Repo {
    folder: TempDir,
    cache: TempDir,
}

impl Repo {
    /// Each `#- path` line of `files` starts a file. A line that names several paths gives each the same text.
    pub fn new(files: &str) -> Self {
        let temporary = || tempfile::Builder::new().prefix("tfwave-test").tempdir().unwrap();
        let repo = Self { folder: temporary(), cache: temporary() };
        for section in format!("\n{files}").split("\n#- ").skip(1) {
            let (paths, text) = section.split_once('\n').unwrap_or((section, ""));
            paths.split(' ').for_each(|path| repo.write(path, format!("{text}\n")));
        }
        repo
    }

    /// A copy of a folder of `corpora`.
    pub fn of_corpus(name: &str) -> Self {
        let repo = Self::new("");
        let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("../corpora").join(name);
        assert!(Command::new("cp").arg("-R").arg(corpus.join(".")).arg(repo.path()).status().unwrap().success());
        repo
    }

    /// Runs git with `arguments`, which are split at spaces, and none of the user's settings.
    pub fn git(&self, arguments: &str) {
        let mut git = Command::new("git");
        git.current_dir(self.path()).env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        git.args(["-c", "user.name=tfwave", "-c", "user.email=tfwave@example.com"]).args(arguments.split(' '));
        let output = git.output().unwrap();
        assert!(output.status.success(), "git {arguments}: {}", String::from_utf8_lossy(&output.stderr));
    }

    /// Commits every file, in a git repository that is made if need be.
    pub fn commit(self) -> Self {
        ["init -q -b main", "add -A", "commit -q --allow-empty -m all"].into_iter().for_each(|step| self.git(step));
        self
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) {
        let path = self.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    /// Empty if there is no such file.
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path().join(path)).unwrap_or_default()
    }

    #[track_caller]
    pub fn edit(&self, path: &str, from: &str, to: &str) {
        assert!(self.read(path).contains(from), "{path} lacks {from}");
        self.write(path, self.read(path).replace(from, to));
    }

    /// Plans and applies every root.
    pub fn applied(self) -> Self {
        assert_eq!(self.run("plan --out .plan").status, 0);
        assert_eq!(self.run("apply --auto-approve .plan").status, 0);
        fs::remove_dir_all(self.path().join(".plan")).unwrap();
        self
    }

    /// The binary with `arguments`, which are split at spaces, in an environment that holds nothing of the user's.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tfwave"));
        command.args(arguments.split_whitespace());
        self.isolate(command)
    }

    /// Like [`Self::command`], for a script that finds `tfwave` on its `PATH` and may commit with git.
    pub fn shell(&self, script: &str) -> Command {
        let programs = Path::new(env!("CARGO_BIN_EXE_tfwave")).parent().unwrap().display();
        let mut command = self.isolate(Command::new("bash"));
        command.args(["-c", script]).env("PATH", format!("{programs}:{}", std::env::var("PATH").unwrap()));
        command.env("GIT_AUTHOR_NAME", "tfwave").env("GIT_COMMITTER_NAME", "tfwave").env("EMAIL", "tfwave@example.com");
        command
    }

    fn isolate(&self, mut command: Command) -> Command {
        command.current_dir(self.path()).env_clear();
        command.env("TFWAVE_CACHE_DIR", self.cache.path()).env("HOME", self.cache.path());
        command.envs(std::env::var_os("PATH").map(|path| ("PATH", path))).env("AWS_EC2_METADATA_DISABLED", "true");
        command
    }

    /// Like [`Self::command`], with the providers that `scripts/test` installs, and moto as all of AWS.
    #[cfg(feature = "peers")]
    pub fn command_with_providers(&self, arguments: &str) -> Command {
        let given = |name| Some(name).zip(std::env::var_os(name));
        let (name, value) =
            given("TF_CLI_CONFIG_FILE").or_else(|| given("TFWAVE_CACHE_DIR")).expect("no providers: run scripts/test");
        let mut command = self.command(arguments);
        command.env(name, value).arg("--offline");
        let moto = std::env::var("TFWAVE_TEST_AWS").expect("TFWAVE_TEST_AWS is not set: run scripts/test");
        command.env("AWS_ENDPOINT_URL", moto);
        command.env("AWS_ACCESS_KEY_ID", "testing").env("AWS_SECRET_ACCESS_KEY", "testing");
        command.env("AWS_REGION", "eu-west-1");
        command
    }

    pub fn run(&self, arguments: &str) -> Run {
        Run::of(&mut self.command(arguments))
    }
}

#[derive(Debug)]
pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let status = output.status.code().expect("tfwave was ended by a signal");
        Self { status, stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    /// The lines of `--json`.
    pub fn lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Each line of `--json` as `root: status`.
    pub fn statuses(&self) -> Vec<String> {
        let describe =
            |line: &Value| format!("{}: {}", line["root"].as_str().unwrap(), line["status"].as_str().unwrap());
        self.lines().iter().map(describe).collect()
    }

    /// Compares everything that the run printed, and its exit status, with a snapshot.
    pub fn check(&self, expected: Expect) {
        let stderr = if self.stderr.is_empty() { String::new() } else { format!("[stderr]\n{}", self.stderr) };
        expected.assert_eq(&format!("{}{stderr}[exit {}]\n", self.stdout, self.status));
    }
}
