//! One plugin process.

use std::io;
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use bytes::Bytes;
use parking_lot::Mutex;
use prost::Message;
use tfwave_core::diagnostic::Code;
use tfwave_core::ir::Dialect;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio::process::{Child, ChildStderr, ChildStdout, Command};
use tokio::time::timeout;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::last_words::LastWords;
use super::ledger::Resident;
use super::{Host, LaunchSpec, collector};
use crate::costs::Work;
use crate::wire::grpc::{self, Channel};
use crate::wire::messages::{CAPABILITIES, ConfigureRequest, Diagnostic, Diagnostics, DynamicValue};
use crate::wire::{Method, PluginError, Protocol, parse};

/// Tells a plugin that its parent means to speak the protocol. It is no secret.
const COOKIE: &str = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";
const HANDSHAKE_TIME: Duration = Duration::from_secs(60);
/// How long a process that has stopped talking gets to finish its last words.
const DYING_TIME: Duration = Duration::from_secs(2);
const MAX_LINE: u64 = 4096;

/// Dropping it kills the process.
pub struct Process {
    pub protocol: Protocol,
    channel: Channel,
    life: Life,
    is_configured: AtomicBool,
    /// A call that was given up stays counted, since the provider may still be working on it.
    unanswered: AtomicUsize,
}

struct Life {
    id: u32,
    words: Arc<Mutex<LastWords>>,
    kill: DropGuard,
    ended: CancellationToken,
}

pub enum CallError {
    /// The process died, though perhaps not of this call.
    Crashed(PluginError),
    /// The call took too long, and the process was killed.
    Hung(PluginError),
    Unimplemented(PluginError),
    Failed(PluginError),
}

impl From<CallError> for PluginError {
    fn from(error: CallError) -> Self {
        use CallError::{Crashed, Failed, Hung, Unimplemented};
        let (Crashed(error) | Hung(error) | Unimplemented(error) | Failed(error)) = error;
        error
    }
}

impl Process {
    pub async fn launch(host: &Host, spec: &LaunchSpec) -> Result<Self, PluginError> {
        let not_started = |error: io::Error, words: String| {
            let path = spec.package.executable.display();
            PluginError::new(Code::ProviderDidNotStart, format!("{path} did not start: {error}.{words}"))
        };
        let began = Instant::now();
        let (life, stdout) = Life::begin(host, spec).map_err(|error| not_started(error, String::new()))?;
        let greeted = timeout(HANDSHAKE_TIME, handshake(stdout)).await;
        host.charge(&spec.package.source, Work::Launch, began);
        match greeted.unwrap_or_else(|_| Err(io::Error::other("it said nothing for a minute"))) {
            Ok((protocol, channel)) => {
                Ok(Self { protocol, channel, life, is_configured: false.into(), unanswered: 0.into() })
            }
            Err(error) => Err(not_started(error, life.last_words(DYING_TIME).await)),
        }
    }

    pub async fn call(&self, host: &Host, source: &str, method: Method, request: &[u8]) -> Result<Bytes, CallError> {
        host.count(|counters| counters.calls += 1);
        // A change can rightly take hours, and providers have time limits of their own for it.
        let name = method.name();
        let limit = if method == Method::APPLY { Duration::MAX } else { host.limits.call_time };
        let refusal = |reason| PluginError::new(Code::ProviderCallFailed, format!("{source} failed {name}: {reason}."));
        self.unanswered.fetch_add(1, Relaxed);
        let began = Instant::now();
        let replied = timeout(limit, self.channel.call(&method.path(self.protocol), request)).await;
        self.unanswered.fetch_sub(1, Relaxed);
        host.charge(source, Work::of(method, request), began);
        match replied {
            Ok(Ok(reply)) => Ok(reply),
            Ok(Err(grpc::Error::Status(reason))) => Err(CallError::Failed(refusal(reason.as_str()))),
            Ok(Err(grpc::Error::Unimplemented)) => Err(CallError::Unimplemented(refusal("it has no such call"))),
            Ok(Err(grpc::Error::Lost)) => {
                let detail = format!("{source} ended during {name}.{}", self.life.last_words(DYING_TIME).await);
                Err(CallError::Crashed(PluginError::new(Code::ProviderCrashed, detail)))
            }
            Err(_) => {
                let seconds = limit.as_secs();
                let words = self.life.last_words(Duration::ZERO).await;
                let detail = format!("{source} did not answer {name} within {seconds} s, and was stopped.{words}");
                Err(CallError::Hung(PluginError::new(Code::ProviderDidNotAnswer, detail)))
            }
        }
    }

    /// Gives the provider's warnings.
    pub async fn configure(
        &self,
        host: &Host,
        source: &str,
        config: &DynamicValue,
    ) -> Result<Vec<Diagnostic>, PluginError> {
        self.is_configured.store(true, Relaxed);
        let terraform_version = Dialect::Terraform.version().into();
        let request = ConfigureRequest { terraform_version, config: Some(config.clone()), capabilities: CAPABILITIES };
        let reply = self.call(host, source, Method::CONFIGURE, &request.encode_to_vec()).await?;
        PluginError::check(parse::<Diagnostics>(reply)?.diagnostics)
    }

    pub fn is_configured(&self) -> bool {
        self.is_configured.load(Relaxed)
    }

    pub fn has_answered_all(&self) -> bool {
        self.unanswered.load(Relaxed) == 0
    }

    /// Asks it to wind up its calls. Their own replies tell how that went.
    pub async fn stop(&self) {
        _ = self.channel.call(&Method::STOP.path(self.protocol), &[]).await;
    }

    pub fn is_alive(&self) -> bool {
        !self.life.ended.is_cancelled() && !self.life.kill.token().is_cancelled()
    }
}

impl Resident for Arc<Process> {
    /// Only Linux tells.
    fn resident_bytes(&self) -> Option<u64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.life.id)).ok()?;
        let kilobytes = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?.trim().strip_suffix(" kB")?;
        Some(kilobytes.parse::<u64>().ok()? << 10)
    }
}

impl Life {
    fn begin(host: &Host, spec: &LaunchSpec) -> io::Result<(Self, ChildStdout)> {
        let mut child = command(host, spec)?.spawn()?;
        host.count(|counters| counters.launches += 1);
        let (Some(id), Some(stdout), Some(stderr)) = (child.id(), child.stdout.take(), child.stderr.take()) else {
            return Err(io::Error::other("its output cannot be read"));
        };
        let words = Arc::default();
        let kill = CancellationToken::new();
        let ended = CancellationToken::new();
        host.processes.spawn(supervise(child, stderr, Arc::clone(&words), kill.clone(), ended.clone().drop_guard()));
        Ok((Self { id, words, kill: kill.drop_guard(), ended }, stdout))
    }

    /// Gives the process `grace` to end by itself, and then kills it.
    async fn last_words(&self, grace: Duration) -> String {
        let _ = timeout(grace, self.ended.cancelled()).await;
        self.kill.token().cancel();
        self.words.lock().paragraph()
    }
}

fn command(host: &Host, spec: &LaunchSpec) -> io::Result<Command> {
    let watchdog = host.watchdog()?;
    let folder = spec.folder.clone().unwrap_or_else(|| watchdog.empty_folder());
    let type_name = spec.package.source.rsplit('/').next().unwrap_or_default().to_uppercase().replace('-', "_");
    let mut command = Command::new(&spec.package.executable);
    command
        .envs(spec.env.iter().map(|(name, value)| (name, value)))
        .envs(collector::settings(&spec.package.source, spec.variables().map(|(name, _)| name)).iter().copied())
        .env("TF_PLUGIN_MAGIC_COOKIE", COOKIE)
        .env("PLUGIN_PROTOCOL_VERSIONS", "5,6")
        .env("PLUGIN_UNIX_SOCKET_DIR", watchdog.sockets())
        .env_remove("PLUGIN_CLIENT_CERT")
        .env_remove("PLUGIN_MULTIPLEX_GRPC")
        // Logs are on by default, and take a good part of a provider's time.
        .env("TF_LOG_SDK", "off")
        .env(format!("TF_LOG_PROVIDER_{type_name}"), "off")
        .env("PWD", &folder)
        .current_dir(folder)
        .process_group(watchdog.group())
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    Ok(command)
}

async fn handshake(stdout: ChildStdout) -> io::Result<(Protocol, Channel)> {
    let mut stdout = BufReader::new(stdout);
    let line = next_line(&mut stdout).await.ok_or_else(|| io::Error::other("it ended at once"))?;
    let ["1", version, "unix", socket, "grpc", ..] = line.split('|').collect::<Vec<_>>()[..] else {
        return Err(io::Error::other(format!("its greeting, {line:?}, is not that of a provider plugin")));
    };
    let protocol = version.parse().ok().and_then(Protocol::numbered);
    let protocol = protocol.ok_or_else(|| io::Error::other(format!("it speaks protocol {version}, not 5 or 6")))?;
    let channel = Channel::connect(Path::new(socket)).await?;
    // A plugin blocks once either of these is full.
    tokio::spawn(channel.clone().drain("/plugin.GRPCStdio/StreamStdio"));
    tokio::spawn(async move { tokio::io::copy(&mut stdout, &mut tokio::io::sink()).await });
    Ok((protocol, channel))
}

/// Listens to the child until it ends or must be killed, and reaps it.
async fn supervise(
    mut child: Child,
    stderr: ChildStderr,
    words: Arc<Mutex<LastWords>>,
    kill: CancellationToken,
    _ended: DropGuard,
) {
    let natural_end = async {
        let mut stderr = BufReader::new(stderr);
        while let Some(line) = next_line(&mut stderr).await {
            words.lock().push(&line);
        }
        child.wait().await
    };
    if kill.run_until_cancelled(natural_end).await.is_none() {
        let _ = child.kill().await;
    }
}

/// A longer line comes in pieces.
pub async fn next_line(reader: &mut BufReader<impl AsyncRead + Unpin>) -> Option<String> {
    let mut line = Vec::new();
    reader.take(MAX_LINE).read_until(b'\n', &mut line).await.ok().filter(|&length| length > 0)?;
    Some(String::from_utf8_lossy(&line).trim_end().to_owned())
}
