//! Posts results to the backend until it has taken them.

mod endpoint;
mod schedule;

use std::io;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Instant;

use endpoint::Endpoint;
use schedule::{Attempt, Schedule};

use super::spool::{Entry, Recipient, Spool};
use crate::settings::WebhookSettings;

/// Requests in flight at once, so that a slow backend does not limit how fast matches can end.
const THREADS: usize = 4;

pub(super) struct Webhook {
    endpoint: Endpoint,
    schedule: Mutex<Schedule>,
    changed: Condvar,
    pub(super) delivered: AtomicU64,
    pub(super) failures: AtomicU64,
}

impl Webhook {
    pub(super) fn start(settings: WebhookSettings, spool: &Arc<Spool>) -> io::Result<Arc<Self>> {
        let webhook = Arc::new(Self {
            endpoint: Endpoint::new(settings),
            schedule: Mutex::new(Schedule::new(Instant::now(), fastrand::Rng::new())),
            changed: Condvar::new(),
            delivered: AtomicU64::new(0),
            failures: AtomicU64::new(0),
        });
        for _ in 0..THREADS {
            let (webhook, spool) = (Arc::clone(&webhook), Arc::clone(spool));
            thread::Builder::new()
                .name("webhook".into())
                .spawn(move || webhook.deliver(&spool))?;
        }
        Ok(webhook)
    }

    pub(super) fn send(&self, entry: Arc<Entry>) {
        self.lock().add(Instant::now(), entry);
        self.changed.notify_all();
    }

    /// Tries everything that is waiting now, and from then on every second.
    pub(super) fn hurry(&self) {
        self.lock().hurry();
        self.changed.notify_all();
    }

    fn deliver(&self, spool: &Spool) {
        loop {
            let attempt = self.next_attempt();
            let Entry { id, json, .. } = &*attempt.entry;
            match self.endpoint.post(id, json) {
                Ok(()) => {
                    self.delivered.fetch_add(1, Relaxed);
                    spool.delivered(&attempt.entry, Recipient::Webhook);
                }
                Err(failure) => {
                    self.failures.fetch_add(1, Relaxed);
                    log::warn!(id; "the webhook failed and will be tried again: {}", failure.cause);
                    self.lock().retry(Instant::now(), attempt, &failure);
                    self.changed.notify_all();
                }
            }
        }
    }

    fn next_attempt(&self) -> Attempt {
        let mut schedule = self.lock();
        loop {
            let waited = match schedule.take(Instant::now()) {
                Ok(attempt) => return attempt,
                Err(wait) => self.changed.wait_timeout(schedule, wait),
            };
            schedule = waited.unwrap_or_else(PoisonError::into_inner).0;
        }
    }

    fn lock(&self) -> MutexGuard<'_, Schedule> {
        self.schedule.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
