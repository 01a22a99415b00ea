//! Cutting the work short, as when a CI job is cancelled.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use tfwave_core::diagnostic::Code;

use super::Host;
use crate::wire::PluginError;

/// How long providers and commands get to wind up. A CI runner allows 7.5 s, in which states must be stored too.
pub const GRACE: Duration = Duration::from_secs(4);

/// A request to stop misses a call that the provider has not yet begun, so it is repeated.
const REPEAT_AFTER: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(crate) struct Stop {
    /// From then on nothing is started.
    pub asked: CancellationToken,
    /// From then on nothing is waited for.
    pub overdue: CancellationToken,
}

impl Stop {
    /// Gives up on `work`, which changes nothing, once a stop is asked for.
    pub async fn unless_asked<T>(&self, work: impl Future<Output = T>) -> Result<T, PluginError> {
        let done = self.asked.run_until_cancelled(work).await.filter(|_| !self.asked.is_cancelled());
        done.ok_or_else(|| PluginError::new(Code::Interrupted, "The provider was not asked for this."))
    }

    pub async fn unless_overdue<T>(
        &self,
        work: impl Future<Output = Result<T, PluginError>>,
    ) -> Result<T, PluginError> {
        self.overdue.run_until_cancelled(work).await.unwrap_or_else(|| {
            let detail = format!(
                "It did not answer within {} s of being asked to stop. A change that it was making may have been \
                 made, in whole or in part, with nothing in the state to show it.",
                GRACE.as_secs()
            );
            Err(PluginError::new(Code::ProviderDidNotStop, detail))
        })
    }
}

impl Host {
    /// Waits for a stop to be asked for, passes that on to every process, and ends the grace.
    pub async fn see_to_stop(self: Arc<Self>) {
        self.stop.asked.cancelled().await;
        let ask = async {
            let mut processes = self.ledger.lock().processes(|_| true);
            loop {
                for process in processes {
                    tokio::spawn(async move { process.stop().await });
                }
                sleep(REPEAT_AFTER).await;
                processes = self.ledger.lock().processes(|calls| calls > 0);
            }
        };
        _ = timeout(GRACE, ask).await;
        self.stop.overdue.cancel();
    }
}
