//! A root in a temporary folder.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use serde_json::{Value as Json, json};
use tempfile::TempDir;
use tfwave_backends::{Error, ErrorKind, LockOptions, Locked, RootStates, Store};
use tfwave_core::arena::Arenas;
use tfwave_core::diagnostic::EvalError;
use tfwave_core::host::RemoteStates;
use tfwave_core::state::State;
use tfwave_core::value::Value;
use tfwave_core::value::json::decode_implied;
use tfwave_fetch::{Environment, Fetcher};

use crate::server::{Answer, Server};

/// A state whose only output, `name`, tells it from others.
pub fn state_named(name: &str) -> String {
    json!({"version": 4, "outputs": {"name": {"value": name, "type": "string"}}}).to_string()
}

pub fn merged(mut object: Json, extra: Json) -> Json {
    object.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
    object
}

/// Serves an Azure cloud's metadata, its login, whose tokens are their scopes, and one storage account's details.
pub fn azure_cloud(server: &Server, account: &str, blob_endpoint: &str, key: &str) {
    let login = json!({"loginEndpoint": server.url, "audiences": ["https://management.test/"]});
    let metadata = json!({"authentication": login, "resourceManager": server.url, "suffixes": {"storage": "test"}});
    let path = format!("/subscriptions/sub/resourceGroups/group/providers/Microsoft.Storage/storageAccounts/{account}");
    server
        .on("GET /metadata/endpoints", 200, metadata)
        .on(&format!("GET {path}?"), 200, json!({"properties": {"primaryEndpoints": {"blob": blob_endpoint}}}))
        .on(&format!("POST {path}/listKeys?"), 200, json!({"keys": [{"keyName": "key1", "value": key}]}))
        .route("POST /tenant/oauth2/v2.0/token", |seen| {
            Answer::new(200, json!({"access_token": seen.field("scope"), "expires_in": 3599}))
        });
}

pub struct Root {
    pub folder: TempDir,
    env: Vec<(String, String)>,
    /// The store and the user's home.
    run: Arc<(Store, TempDir, Fence)>,
}

/// Stands in for the proxy and for each cloud's metadata service, so that a request that strays stays on loopback.
struct Fence(Server);

impl Fence {
    fn variables(&self) -> impl Iterator<Item = (&str, &str)> {
        let urls = ["HTTP_PROXY", "HTTPS_PROXY", "AWS_EC2_METADATA_SERVICE_ENDPOINT", "ARM_MSI_ENDPOINT"];
        let host = ("GCE_METADATA_HOST", self.0.url.trim_start_matches("http://"));
        urls.into_iter().map(|name| (name, &*self.0.url)).chain([host])
    }
}

impl Drop for Fence {
    fn drop(&mut self) {
        let strays = self.0.seen("");
        assert!(strays.is_empty() || std::thread::panicking(), "meant for no server of the test's: {strays:?}");
    }
}

impl Root {
    pub fn new() -> Self {
        Self::in_process(&[])
    }

    /// A root in a run of its own, which sees none of the real environment and so finds no real credentials.
    pub fn in_process(variables: &[(&str, &str)]) -> Self {
        let home = TempDir::new().unwrap();
        let fence = Fence(Server::start());
        let usual = [("HOME", home.path().to_str().unwrap()), ("PATH", "/bin"), ("AWS_EC2_METADATA_DISABLED", "true")];
        let variables = fence.variables().chain(usual).chain(variables.iter().copied());
        let variables = variables.map(|(name, value)| (name.into(), value.into())).collect();
        let environment = Environment { current_folder: home.path().to_owned(), variables };
        let store = Store::new(Arc::new(Fetcher::new(environment, Default::default(), true)));
        Self { folder: TempDir::new().unwrap(), env: Vec::new(), run: Arc::new((store, home, fence)) }
    }

    /// Another root of the same run.
    pub fn sibling(&self) -> Self {
        Self { folder: TempDir::new().unwrap(), env: Vec::new(), run: Arc::clone(&self.run) }
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.env.push((name.to_owned(), value.to_owned()));
        self
    }

    pub fn home(&self) -> &Path {
        self.run.1.path()
    }

    pub fn write_home(&self, path: &str, contents: impl AsRef<[u8]>) -> &Self {
        self.write(self.home().join(path).to_str().unwrap(), contents)
    }

    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) -> &Self {
        let path = self.folder.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
        self
    }

    pub fn with_state<T>(
        &self,
        backend: &str,
        config: &Json,
        workspace: &str,
        inspect: impl FnOnce(State<'_>) -> T,
    ) -> Result<T, Error> {
        let arenas = Arenas::default();
        let arena = arenas.lend();
        let config = decode_implied(&arena, &config.to_string()).unwrap();
        self.run
            .0
            .root(self.folder.path(), &self.env)
            .read(&arena, backend, config, workspace)
            .map(|state| inspect(state.unwrap_or_default()))
    }

    /// Runs `work` on the root's view of the store, and on `config` as a value.
    pub fn with_states<T>(&self, config: &Json, work: impl FnOnce(RootStates<'_>, Value<'_>) -> T) -> T {
        let arenas = Arenas::default();
        let config = decode_implied(&arenas.lend(), &config.to_string()).unwrap();
        work(self.run.0.root(self.folder.path(), &self.env), config)
    }

    /// Runs `work` while the default workspace's state is locked.
    pub fn with_lock<T>(
        &self,
        backend: &str,
        config: &Json,
        work: impl FnOnce(&mut Locked<'_>) -> T,
    ) -> Result<T, Error> {
        let arenas = Arenas::default();
        let config = decode_implied(&arenas.lend(), &config.to_string()).unwrap();
        let states = self.run.0.root(self.folder.path(), &self.env);
        let mut locked = states.lock(backend, config, "default", LockOptions::default())?;
        let result = work(&mut locked);
        locked.unlock().map(|()| result)
    }

    /// Checks that a lock keeps out a second, and that what is written under it is read afterwards.
    #[track_caller]
    pub fn check_locking(&self, backend: &str, config: &Json) {
        for name in ["a long first name", "second"] {
            let write = |locked: &mut Locked<'_>| {
                let refusal = self.with_lock(backend, config, |_| ()).unwrap_err();
                assert!(refusal.kind() == ErrorKind::Locked && refusal.to_string().contains("OperationTypeApply"));
                locked.write(state_named(name).as_bytes()).unwrap();
            };
            self.with_lock(backend, config, write).unwrap();
            assert_eq!(self.name(backend, config, "default"), name);
        }
    }

    /// The name of the root's own state, or `none`.
    #[track_caller]
    pub fn name(&self, backend: &str, config: &Json, workspace: &str) -> String {
        let name = |state: State<'_>| state.outputs.first().map_or("none", |it| it.value.as_str().unwrap()).to_owned();
        self.with_state(backend, config, workspace, name).unwrap()
    }

    /// The name of a state read through `terraform_remote_state`, or `empty`.
    pub fn remote_name(&self, backend: &str, config: &Json, workspace: &str) -> Result<Option<String>, EvalError> {
        let arenas = Arenas::default();
        let arena = arenas.lend();
        let config = decode_implied(&arena, &config.to_string()).unwrap();
        let outputs = self.run.0.root(self.folder.path(), &self.env).outputs(&arena, backend, config, workspace)?;
        let name = |outputs: Value<'_>| {
            outputs.as_record().unwrap().get("name").map_or("empty", |name| name.as_str().unwrap()).to_owned()
        };
        Ok(outputs.map(name))
    }

    /// Checks that reading fails as `kind`, says `cause`, and keeps the tests' secret to itself.
    #[track_caller]
    pub fn check_error(&self, backend: &str, config: &Json, workspace: &str, kind: ErrorKind, cause: &str) {
        let error = self.with_state(backend, config, workspace, |_| ()).unwrap_err();
        let text = error.to_string();
        assert!(error.kind() == kind && text.contains(cause) && !text.contains("hunter2"), "{error:?}");
    }
}
