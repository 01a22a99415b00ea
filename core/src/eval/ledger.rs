//! What each root has used of the limits that add up over all its expressions.
//!
//! Only large amounts are entered, so an ordinary root never writes here. A root that passes any limit is over:
//! nothing more is computed for it, and `try` cannot hide the error, as Terraform might well have had an answer.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use smallvec::SmallVec;

use crate::diagnostic::EvalError;
use crate::graph::NodeId;
use crate::ir::Span;
use crate::limits::{DEFINITIONS, Limit, Limits};

/// One account for each root of a cohort.
pub(crate) struct Ledger {
    accounts: SmallVec<[Account; 1]>,
    has_overrun: AtomicBool,
}

#[derive(Default)]
struct Account {
    spent: [AtomicUsize; DEFINITIONS.len()],
    overrun: OnceLock<Overrun>,
}

/// The first limit that a root passed, and where.
pub(crate) struct Overrun {
    pub error: EvalError,
    pub span: Span,
    /// `None` where the account has only one module.
    pub node: Option<NodeId>,
}

impl Ledger {
    pub fn new(accounts: usize) -> Self {
        Self { accounts: (0..accounts).map(|_| Account::default()).collect(), has_overrun: AtomicBool::new(false) }
    }

    /// Adds `amount` to what `account` has used of `limit`.
    pub fn spend(&self, account: usize, limits: &Limits, limit: Limit, amount: usize) -> Result<(), EvalError> {
        limits.check(limit, self.accounts[account].spent[limit as usize].fetch_add(amount, Relaxed) + amount)
    }

    #[cold]
    pub fn close(&self, account: usize, overrun: Overrun) {
        self.has_overrun.store(true, Relaxed);
        self.accounts[account].overrun.get_or_init(|| overrun);
    }

    /// Whether any account is closed. It is a plain load, cheap enough for each lane.
    #[inline]
    pub fn has_overrun(&self) -> bool {
        self.has_overrun.load(Relaxed)
    }

    pub fn overrun(&self, account: usize) -> Option<&Overrun> {
        self.accounts[account].overrun.get()
    }
}
