//! Ephemeral resources, from their opening until their root is done.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use prost::Message;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::ledger::Use;
use super::process::Process;
use super::slot::Entered;
use super::{Caller, ProcessSlot};
use crate::wire::messages::{LeaseRequest, OpenReply, RenewReply, Timestamp};
use crate::wire::{Method, PluginError, parse};

/// Keeps a provider that always asks for renewal at once from being called without pause.
const MIN_RENEWAL_GAP: Duration = Duration::from_millis(100);

pub(super) struct Opened {
    slot: Arc<ProcessSlot>,
    close: CancellationToken,
    keeper: JoinHandle<()>,
}

/// An open resource, which only the process that opened it knows.
struct Open {
    caller: Arc<Caller>,
    slot: Arc<ProcessSlot>,
    process: Arc<Process>,
    request: LeaseRequest,
    _entered: Entered,
}

impl Caller {
    /// The reply is an [`OpenReply`].
    pub async fn open(
        self: Arc<Self>,
        slot: Arc<ProcessSlot>,
        type_name: String,
        request: Vec<u8>,
    ) -> Result<Bytes, PluginError> {
        let entered = slot.enter(&self, Use::Open);
        let (reply, process) = slot.call_process(&self, Method::OPEN, &request, None).await?;
        let OpenReply { diagnostics, renew_at, private, .. } = parse(reply.clone())?;
        PluginError::check(diagnostics)?;
        let request = LeaseRequest { type_name, private };
        let open = Open { caller: self.clone(), slot: slot.clone(), process, request, _entered: entered };
        let close = CancellationToken::new();
        let keeper = self.host.chores.spawn(open.keep(renew_at, close.clone()));
        match self.opened.lock().as_mut() {
            Some(opened) => opened.push(Opened { slot, close, keeper }),
            None => close.cancel(),
        }
        Ok(reply)
    }

    /// Closes the root's resources, the latest first, since it may depend on the earlier ones.
    pub fn close_all(&self) -> impl Future<Output = ()> + use<> {
        let opened = self.opened.lock().take().unwrap_or_default();
        // Each counts as a call from now on, so the ledger waits for its process and does not go over the budget.
        let closing: Vec<_> = opened.into_iter().map(|opened| (opened.slot.enter(self, Use::Call), opened)).collect();
        async move {
            for (_entered, opened) in closing.into_iter().rev() {
                opened.close.cancel();
                let _ = opened.keeper.await;
            }
        }
    }
}

impl Open {
    async fn keep(mut self, mut renew_at: Option<Timestamp>, close: CancellationToken) {
        while let Some(moment) = renew_at.take() {
            if close.run_until_cancelled(tokio::time::sleep(time_until(&moment))).await.is_none() {
                break;
            }
            match self.renew().await {
                Ok(next) => renew_at = next,
                Err(error) => drop(self.caller.wrecked.lock().insert(self.slot.key(), error)),
            }
        }
        close.cancelled().await;
        // The root's result is final by now, so there is nowhere to report a failure.
        let _ = self.call(Method::CLOSE).await;
        // Opening may have made the root a holder again after it was done.
        self.caller.host.release(&[self.caller.id]);
    }

    async fn renew(&mut self) -> Result<Option<Timestamp>, PluginError> {
        let reply: RenewReply = parse(self.call(Method::RENEW).await?)?;
        PluginError::check(reply.diagnostics)?;
        self.request.private = reply.private;
        Ok(reply.renew_at)
    }

    async fn call(&self, method: Method) -> Result<Bytes, PluginError> {
        Ok(self.process.call(&self.caller.host, self.slot.source(), method, &self.request.encode_to_vec()).await?)
    }
}

fn time_until(moment: &Timestamp) -> Duration {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    Duration::from_secs(moment.seconds.try_into().unwrap_or(0)).saturating_sub(now).max(MIN_RENEWAL_GAP)
}
