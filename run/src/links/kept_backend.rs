//! A root's backend in a form that outlives the root.

use serde::{Deserialize, Serialize};
use tfwave_backends::{Error, StateAddress, Store};
use tfwave_core::arena::Arena;
use tfwave_core::state::State;
use tfwave_core::value::{Value, json};
use tfwave_loader::{Repository, Root};

use super::show_state;

/// The settings that say where a state is, and as whom to read it. None holds a secret, unless it is in a URL.
const PUBLIC_SETTINGS: &str = "address assume_role bucket client_id container_name endpoint endpoints environment \
    force_path_style hostname impersonate_service_account key name organization path prefix profile region \
    resource_group_name role_arn s3 storage_account_name storage_custom_endpoint sts subscription_id tags tenant_id \
    use_aks_workload_identity use_azuread_auth use_cli use_msi use_oidc use_path_style workspace_key_prefix workspaces";

/// Saved sweeps store it, [without its secrets](Self::without_secrets).
#[derive(Clone, Serialize, Deserialize)]
pub struct KeptBackend {
    kind: String,
    settings: serde_json::Value,
    workspace: String,
}

impl KeptBackend {
    /// `state` is the address that the rest lead to.
    pub fn new<'a>(
        repository: &Repository,
        arena: &Arena<'a>,
        (kind, settings): (&str, Value<'a>),
        workspace: &str,
        state: &StateAddress,
    ) -> Self {
        if state.file().is_some() {
            return Self::of_file(show_state(repository, state));
        }
        let mut text = Vec::new();
        json::write_typed(&mut text, arena, settings, arena.type_of(settings));
        let settings = serde_json::from_slice(&text).unwrap_or_default();
        Self { kind: kind.to_owned(), settings, workspace: workspace.to_owned() }
    }

    /// `path` starts at the current folder, since the root's own may be gone.
    pub(super) fn of_file(path: String) -> Self {
        Self {
            kind: "local".to_owned(),
            settings: serde_json::json!({ "path": path }),
            workspace: "default".to_owned(),
        }
    }

    pub fn without_secrets(mut self) -> Self {
        drop_secrets(&mut self.settings);
        self
    }

    /// The state's address, and what is there now. `root` gives the environment.
    pub fn read<'a>(
        &self,
        repository: &Repository,
        store: &Store,
        arena: &Arena<'a>,
        root: &Root,
    ) -> (StateAddress, Result<Option<State<'a>>, Error>) {
        let folder = if self.kind == "local" { &repository.environment.current_folder } else { &root.folder };
        let states = store.root(folder, &root.env);
        let settings = json::decode_implied(arena, &self.settings.to_string()).unwrap_or(Value::EMPTY_OBJECT);
        (
            states.address(&self.kind, settings, &self.workspace),
            states.read(arena, &self.kind, settings, &self.workspace),
        )
    }
}

/// Whether a backend's setting holds no secret. `text` is its value, if that is a string.
pub fn is_public_setting(name: &str, text: Option<&str>) -> bool {
    let may_hold_login = |text: &str| text.contains("://") && text.contains(['@', '?']);
    PUBLIC_SETTINGS.split(' ').any(|public| public == name) && !text.is_some_and(may_hold_login)
}

fn drop_secrets(settings: &mut serde_json::Value) {
    if let Some(settings) = settings.as_object_mut() {
        settings.retain(|name, value| {
            drop_secrets(value);
            is_public_setting(name, value.as_str())
        });
    }
}
