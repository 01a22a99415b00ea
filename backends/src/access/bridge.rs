//! Runs the asynchronous `reqsign` library on the calling thread, with a root's files, variables and client.

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use bytes::Bytes;
use reqsign_core::{CommandExecute, CommandOutput, Context, Env, FileRead, HttpSend, ProvideCredential, SignRequest};
use tfwave_fetch::http::{Client, Reply, Request, types as http};

use super::RootEnv;
use super::crypto::Ring;
use crate::error::{Error, ErrorKind};

/// Long enough for someone to answer a prompt.
const COMMAND_PATIENCE: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub(crate) struct Bridge {
    pub env: RootEnv,
    pub client: Client,
}

impl Bridge {
    /// The credentials from `provider`, which messages call `source`.
    pub fn provide<P: ProvideCredential>(&self, source: &str, provider: P) -> Result<P::Credential, Error> {
        let context = (Context::new().with_crypto(Ring).with_env(self.clone()).with_file_read(self.clone()))
            .with_http_send(self.clone())
            .with_command_execute(self.clone());
        let found = block_on(provider.provide_credential(&context))?.map_err(|error| {
            let kind = if error.is_retryable() { ErrorKind::Unavailable } else { ErrorKind::Credentials };
            // What follows a colon can be a quotation from a reply.
            let reason = error.to_string();
            Error::new(kind, format!("{source} gave no credentials: {}.", reason.split(':').next().unwrap_or_default()))
        })?;
        found.ok_or_else(|| Error::credentials(format!("{source} gave no credentials.")))
    }

    /// The output of a program, which messages call `source`.
    pub fn run(&self, source: &str, program: &str, arguments: &[&str]) -> Result<Vec<u8>, Error> {
        match block_on(self.command_execute(program, arguments))? {
            Ok(output) if output.success() => Ok(output.stdout),
            Ok(output) => Err(Error::credentials(format!("{source} failed with status {}.", output.status))),
            Err(error) => Err(Error::credentials(format!("{source} could not be run: {error}."))),
        }
    }
}

pub(crate) fn send_signed<S: SignRequest>(
    client: &Client,
    request: Request,
    signer: S,
    with: &S::Credential,
) -> Result<Reply, Error> {
    let (mut parts, body) = request.into_parts()?;
    block_on(signer.sign_request(&Context::new().with_crypto(Ring), &mut parts, Some(with), None))?
        .map_err(|_| Error::credentials("The credentials are malformed, so no request can be signed with them."))?;
    Ok(client.send_parts(parts, &body)?)
}

fn block_on<F: Future>(future: F) -> Result<F::Output, Error> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(|error| Error::new(ErrorKind::Unavailable, format!("The system says: {error}.")))?;
    Ok(runtime.block_on(future))
}

/// Shows nothing, since variables hold secrets.
impl fmt::Debug for Bridge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Bridge").finish_non_exhaustive()
    }
}

impl Env for Bridge {
    fn var(&self, name: &str) -> Option<String> {
        self.env.var(name)
    }

    fn vars(&self) -> HashMap<String, String> {
        self.env.vars().map(|(name, value)| (name.clone(), value.clone())).collect()
    }

    fn home_dir(&self) -> Option<PathBuf> {
        self.env.var("HOME").map(PathBuf::from)
    }
}

impl FileRead for Bridge {
    async fn file_read(&self, path: &str) -> reqsign_core::Result<Vec<u8>> {
        Ok(std::fs::read(self.env.path(path))?)
    }
}

impl HttpSend for Bridge {
    async fn http_send(&self, request: http::Request<Bytes>) -> reqsign_core::Result<http::Response<Bytes>> {
        let (parts, body) = request.into_parts();
        let reply = (self.client.send_parts(parts, &body).map_err(Error::from))
            .map_err(|error| reqsign_core::Error::unexpected(error.to_string()).set_retryable(error.is_transient()))?;
        let mut response = http::Response::builder().status(reply.status).body(reply.body.into())?;
        *response.headers_mut() = reply.headers;
        Ok(response)
    }
}

/// The program shares our terminal, so that it can prompt, and so that what it prints there reaches no report.
impl CommandExecute for Bridge {
    async fn command_execute(&self, program: &str, arguments: &[&str]) -> reqsign_core::Result<CommandOutput> {
        let folder = &self.env.folder;
        let is_local =
            |word: &str| word.starts_with('.') || (Path::new(word).is_relative() && folder.join(word).exists());
        let words = arguments.iter().flat_map(|argument| argument.split([' ', '"', '\'', '=', '<']));
        if words.filter(|word| !word.is_empty()).any(is_local) {
            self.env.use_folder();
        }
        let mut command = tokio::process::Command::new(program);
        command.args(arguments).current_dir(folder).env_clear().envs(self.env.vars());
        let child = command.stdout(Stdio::piped()).kill_on_drop(true).spawn()?;
        let output = tokio::time::timeout(COMMAND_PATIENCE, child.wait_with_output()).await;
        let output = output.map_err(|_| reqsign_core::Error::unexpected("it did not finish within a minute"))??;
        Ok(CommandOutput { status: output.status.code().unwrap_or(-1), stdout: output.stdout, stderr: Vec::new() })
    }
}
