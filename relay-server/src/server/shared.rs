//! What a server's threads share.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::events::Events;
use super::load::Loads;
use super::mailbox::Mailbox;
use super::orders::Orders;
use crate::Stats;

#[derive(Default)]
pub(super) struct Shared {
    pub(super) mailboxes: Vec<Mailbox>,
    pub(super) has_own_sockets: bool,
    pub(super) loads: Loads,
    /// Each worker's, as of when it last answered, so that no counter goes back if it is stuck.
    pub(super) last_stats: Mutex<Vec<Stats>>,
    pub(super) events: Events,
    pub(super) orders: Orders,
    pub(super) full: AtomicBool,
    pub(super) draining: AtomicBool,
    pub(super) stopping: AtomicBool,
    pub(super) stopped_threads: AtomicUsize,
}

impl Shared {
    /// The worker that carries the matches of `route`.
    pub(super) fn owner(&self, route: u16) -> usize {
        usize::from(route) % self.mailboxes.len()
    }

    /// Sets a flag, and has every worker look at it. Unlike a job, it cannot be lost to a full inbox.
    pub(super) fn set(&self, flag: &AtomicBool, value: bool) {
        flag.store(value, Relaxed);
        self.mailboxes.iter().for_each(|to| to.waker.wake());
    }
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
