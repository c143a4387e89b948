//! What the program's threads share.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use relay_server::{OutcomeKind, Server};

use super::delivery::Delivery;
use crate::settings::Settings;

pub(super) const OUTCOMES: [OutcomeKind; 5] = [
    OutcomeKind::Agreed,
    OutcomeKind::Disputed,
    OutcomeKind::Forfeit,
    OutcomeKind::Abandoned,
    OutcomeKind::Unknown,
];

pub(super) struct Service {
    pub(super) server: Arc<Server>,
    pub(super) open: bool,
    pub(super) delivery: Delivery,
    /// How many results there have been of each of [`OUTCOMES`].
    pub(super) results: [AtomicU64; OUTCOMES.len()],
    pub(super) match_limit: usize,
    drain_timeout: Duration,
    deadline: Mutex<Option<Instant>>,
    stopping: AtomicBool,
}

impl Service {
    pub(super) fn new(server: Arc<Server>, delivery: Delivery, settings: &Settings) -> Self {
        Self {
            server,
            open: settings.secrets.is_empty(),
            delivery,
            results: Default::default(),
            match_limit: settings.limits.matches,
            drain_timeout: settings.drain_timeout,
            deadline: Mutex::default(),
            stopping: false.into(),
        }
    }

    /// Begins a drain, or brings its deadline forward. Gives the time that is left.
    pub(super) fn drain(&self, timeout: Option<Duration>, cause: &str) -> Duration {
        let (now, timeout) = (Instant::now(), timeout.unwrap_or(self.drain_timeout));
        let mut deadline = self.deadline();
        if let Some(earlier) = deadline.filter(|earlier| *earlier <= now + timeout) {
            return earlier.saturating_duration_since(now);
        }
        *deadline = Some(now + timeout);
        drop(deadline);
        self.server.drain();
        log::info!(
            "draining for at most {}, on {cause}",
            humantime::format_duration(timeout)
        );
        timeout
    }

    pub(super) fn shut_down(&self) {
        self.stopping.store(true, SeqCst);
        self.server.shutdown();
    }

    /// A relay that is stopping is healthy, or it would be killed with its last results.
    pub(super) fn is_healthy(&self) -> bool {
        self.server.is_healthy() || self.stopping.load(SeqCst)
    }

    pub(super) fn is_draining(&self) -> bool {
        self.deadline().is_some()
    }

    pub(super) fn is_past_deadline(&self) -> bool {
        self.deadline()
            .is_some_and(|deadline| deadline <= Instant::now())
    }

    fn deadline(&self) -> MutexGuard<'_, Option<Instant>> {
        self.deadline.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
