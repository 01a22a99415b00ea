//! The reads of data sources that one reply answers for every root of a run.

use std::time::Duration;

use bytes::Bytes;
use hashbrown::HashMap;
use hashbrown::hash_map::Entry;
use parking_lot::Mutex;
use tfwave_core::arena::Arena;
use tfwave_core::value::Value;
use tokio::sync::watch;
use tokio::time::timeout;

use super::matches;
use crate::key::Key;
use crate::wire::messages::StateReply;
use crate::wire::{PluginError, parse};

/// The most bytes of replies that a run keeps. Later reads are made as if nothing were shared.
const BUDGET: usize = 64 << 20;

/// What an entry costs besides its reply.
const ENTRY_BYTES: usize = 512;

/// How long a read waits for an equal one that has no process, before it is made after all. The other may be queued
/// for memory that the waiting root holds, so the wait must have an end.
const PATIENCE: Duration = Duration::from_secs(2);

/// Lookups that open no file, run nothing, make nothing and give no credential, and that ignore AWS's `default_tags`.
const LOOKUPS: &[&str] = &[
    "aws_availability_zone",
    "aws_availability_zones",
    "aws_caller_identity",
    "aws_canonical_user_id",
    "aws_cloudfront_cache_policy",
    "aws_cloudfront_origin_request_policy",
    "aws_eks_cluster",
    "aws_elb_service_account",
    "aws_iam_account_alias",
    "aws_iam_policy_document",
    "aws_iam_roles",
    "aws_iam_session_context",
    "aws_kms_alias",
    "aws_organizations_organization",
    "aws_partition",
    "aws_region",
    "aws_regions",
    "aws_route_tables",
    "aws_security_group",
    "aws_security_groups",
    "aws_ssoadmin_instances",
    "aws_subnet",
    "aws_subnets",
    "aws_vpc",
    "aws_vpcs",
];

/// Lookups like those above, but for which the whole configuration must be equal.
const EXACT_LOOKUPS: &[&str] = &[
    "aws_acm_certificate",
    "aws_ami",
    "aws_db_subnet_group",
    "aws_ec2_managed_prefix_list",
    "aws_ec2_transit_gateway",
    "aws_ecr_repository",
    "aws_ecs_cluster",
    "aws_iam_openid_connect_provider",
    "aws_iam_policy",
    "aws_iam_role",
    "aws_kms_key",
    "aws_lb",
    "aws_lb_listener",
    "aws_route53_zone",
    "aws_route_table",
    "aws_s3_bucket",
    "aws_sns_topic",
    "aws_sqs_queue",
    "aws_ssm_parameter",
    "azuread_client_config",
    "azuread_group",
    "azuread_service_principal",
    "azuread_user",
    "azurerm_client_config",
    "azurerm_key_vault",
    "azurerm_private_dns_zone",
    "azurerm_resource_group",
    "azurerm_role_definition",
    "azurerm_subnet",
    "azurerm_subscription",
    "azurerm_virtual_network",
    "cloudflare_ip_ranges",
    "cloudflare_zone",
    "cloudflare_zones",
    "datadog_role",
    "github_ip_ranges",
    "github_organization",
    "github_repository",
    "github_team",
    "github_user",
    "google_compute_network",
    "google_compute_subnetwork",
    "google_compute_zones",
    "google_dns_managed_zone",
    "google_organization",
    "google_project",
    "kubernetes_config_map*",
    "kubernetes_namespace*",
    "tfe_organization",
    "tfe_project",
    "tfe_workspace",
];

/// Stands for a provider's configuration in the key of a read.
#[derive(Clone, Copy)]
pub struct Viewpoint {
    pub exact: Key,
    pub without_default_tags: Key,
}

impl Viewpoint {
    /// The key under which roots share the reply to `request`, if they can.
    pub fn key(&self, type_name: &str, request: &[u8]) -> Option<Key> {
        let configuration = match type_name {
            _ if matches(LOOKUPS, type_name) => self.without_default_tags,
            _ if matches(EXACT_LOOKUPS, type_name) => self.exact,
            _ => return None,
        };
        Some(Key::of([configuration.bytes(), request]))
    }
}

pub fn without_default_tags<'a>(arena: &Arena<'a>, config: Value<'a>) -> Value<'a> {
    let Some(record) = config.as_record() else { return config };
    let values = record.entries().map(|(name, value)| if name == "default_tags" { Value::NULL } else { value });
    arena.object(record.keys, arena.collect(values))
}

type Reply = Result<Bytes, PluginError>;

#[derive(Default)]
pub struct SharedReads(Mutex<Kept>);

#[derive(Default)]
struct Kept {
    reads: HashMap<Key, Read>,
    bytes: usize,
    reused: u64,
}

/// A read that is under way, or whose reply is kept.
#[derive(Clone)]
struct Read {
    slot: Key,
    reply: watch::Receiver<Option<Bytes>>,
}

/// The first of some equal reads. Unless its reply is kept, the next to ask is the first again.
struct FirstRead<'s> {
    reads: &'s SharedReads,
    key: Key,
    reply: watch::Sender<Option<Bytes>>,
}

impl SharedReads {
    /// How many reads were answered with another's reply.
    pub fn reused(&self) -> u64 {
        self.0.lock().reused
    }

    /// Gives the reply of an equal read if there is one, and otherwise runs `read`, which goes to `slot`.
    pub fn once(
        &self,
        key: Key,
        slot: Key,
        has_process: impl Fn(Key) -> bool,
        read: impl Future<Output = Reply>,
    ) -> impl Future<Output = Reply> {
        // A call's future is large, and each future around it would hold it several times.
        let read = Box::pin(read);
        async move {
            let first = match self.claim(key, slot) {
                Ok(mut first) => return read.await.inspect(|reply| first.keep(reply)),
                Err(anothers) => anothers,
            };
            let Some(reply) = first.wait(has_process).await else { return read.await };
            self.0.lock().reused += 1;
            Ok(reply)
        }
    }

    /// Fails if an equal read came first.
    fn claim(&self, key: Key, slot: Key) -> Result<FirstRead<'_>, Read> {
        match self.0.lock().reads.entry(key) {
            Entry::Occupied(first) => Err(first.get().clone()),
            Entry::Vacant(vacant) => {
                let (sender, reply) = watch::channel(None);
                vacant.insert(Read { slot, reply });
                Ok(FirstRead { reads: self, key, reply: sender })
            }
        }
    }
}

impl Read {
    /// `None` if the read failed, did not fit, or is stuck without a process.
    async fn wait(mut self, has_process: impl Fn(Key) -> bool) -> Option<Bytes> {
        loop {
            match timeout(PATIENCE, self.reply.wait_for(Option::is_some)).await {
                Ok(reply) => return reply.ok()?.clone(),
                Err(_) if has_process(self.slot) => {}
                Err(_) => return None,
            }
        }
    }
}

impl FirstRead<'_> {
    fn keep(&mut self, reply: &Bytes) {
        let is_success =
            parse(reply.clone()).is_ok_and(|reply: StateReply| PluginError::check(reply.diagnostics).is_ok());
        let mut kept = self.reads.0.lock();
        let bytes = kept.bytes + reply.len() + ENTRY_BYTES;
        if is_success && bytes <= BUDGET {
            kept.bytes = bytes;
            // The reply may be a slice of a larger buffer.
            self.reply.send_replace(Some(Bytes::copy_from_slice(reply)));
        }
    }
}

impl Drop for FirstRead<'_> {
    fn drop(&mut self) {
        if self.reply.borrow().is_none() {
            self.reads.0.lock().reads.remove(&self.key);
        }
    }
}

#[cfg(test)]
mod tests {
    use prost::Message;

    use tfwave_core::diagnostic::Code;

    use super::*;
    use crate::wire::messages::DynamicValue;

    fn success(size: usize) -> Bytes {
        let state = DynamicValue { msgpack: vec![0; size].into(), ..DynamicValue::default() };
        StateReply { state: Some(state), diagnostics: Vec::new() }.encode_to_vec().into()
    }

    /// Makes two equal reads at once, of which the first gives `first`. Returns whether the second took that reply.
    async fn is_reused(first: Reply) -> bool {
        let reads = SharedReads::default();
        let key = Key::of([]);
        let slow = async {
            tokio::task::yield_now().await;
            first
        };
        let first = reads.once(key, key, |_| true, slow);
        let second = reads.once(key, key, |_| true, async { Ok(success(2)) });
        let (_, second) = tokio::join!(biased; first, second);
        second.ok().unwrap() != success(2)
    }

    #[tokio::test]
    async fn only_a_success_that_fits_is_reused() {
        let error = || PluginError::new(Code::FromProvider, "Try again.");
        let refusal = StateReply { state: None, diagnostics: error().diagnostics };
        assert!(is_reused(Ok(success(1))).await);
        assert!(!is_reused(Ok(success(BUDGET))).await);
        assert!(!is_reused(Ok(refusal.encode_to_vec().into())).await);
        assert!(!is_reused(Err(error())).await);
    }

    #[tokio::test]
    async fn a_read_without_a_process_keeps_no_other_waiting_for_ever() {
        let reads = SharedReads::default();
        let key = Key::of([]);
        let _stuck = reads.claim(key, key);
        assert!(reads.once(key, key, |_| false, async { Ok(success(1)) }).await.is_ok());
        assert_eq!(reads.reused(), 0);
    }
}
