//! When a connection last sent and heard, and how much: its keep-alive, its timeout and its statistics.

use std::time::Duration;

use crate::disconnect::{History, Record, Second};
use crate::lane::REPEAT;
use crate::link::Link;
use crate::time::{Clock, MS, NEVER, Nanos, SECOND};
use crate::wire::handshake::Settings;
use crate::{Cause, Disconnect, Stats};

/// How many keep-alives must fit in the timeout of the side that receives them.
const KEEP_ALIVES_PER_TIMEOUT: u64 = 4;
/// However short a timeout the peer announces, it cannot make us send more often than this.
const MIN_KEEP_ALIVE: Nanos = 20 * MS;
/// The keep-alive of a side that has stopped hearing the peer. Its address may have changed, and
/// then only its own packets can tell the peer where it is.
const UNHEARD_KEEP_ALIVE: Nanos = 200 * MS;
/// A timer that is this late has waited for a suspended process.
const SUSPENSION: Nanos = SECOND;

/// The totals of one direction.
#[derive(Debug, Default)]
pub(super) struct Traffic {
    pub(super) bytes: u64,
    pub(super) packets: u64,
    bare_acks: u64,
}

impl Traffic {
    pub(super) fn count(&mut self, len: usize, is_bare_ack: bool) {
        self.bytes += len as u64;
        self.packets += 1;
        self.bare_acks += u64::from(is_bare_ack);
    }
}

#[derive(Default)]
pub(super) struct Activity {
    began: Nanos,
    suspended: Nanos,
    last_sent: Nanos,
    last_heard: Nanos,
    timeout: Nanos,
    keep_alive: Nanos,
    peer_keep_alive: Nanos,
    sent: Traffic,
    received: Traffic,
    history: History,
}

impl Activity {
    pub(super) fn new(now: Nanos, ours: &Settings) -> Self {
        Self {
            began: now,
            last_sent: now,
            last_heard: now,
            timeout: ours.timeout,
            keep_alive: ours.keep_alive,
            ..Self::default()
        }
    }

    /// Shortens each side's keep-alive to suit the other's timeout.
    pub(super) fn agree(&mut self, now: Nanos, theirs: &Settings) {
        let needed = |timeout: Nanos| (timeout / KEEP_ALIVES_PER_TIMEOUT).max(MIN_KEEP_ALIVE);
        self.last_heard = now;
        self.keep_alive = self.keep_alive.min(needed(theirs.timeout));
        self.peer_keep_alive = theirs.keep_alive.min(needed(self.timeout));
    }

    /// Says whether two keep-alives were missed in the silence that a packet has ended.
    pub(super) fn on_heard(&mut self, now: Nanos) -> bool {
        let gap = now - std::mem::replace(&mut self.last_heard, now);
        gap > 2 * self.peer_keep_alive
    }

    pub(super) fn count_received(&mut self, now: Nanos, len: usize, is_bare: bool, link: &Link) {
        self.received.count(len, is_bare);
        self.this_second(now, link).received += 1;
    }

    pub(super) fn count_sent(&mut self, now: Nanos, len: usize, is_bare: bool, link: &Link) {
        self.sent.count(len, is_bare);
        self.this_second(now, link).sent += 1;
    }

    /// Notes a packet on the path that the peer relies on.
    pub(super) fn on_kept_alive(&mut self, now: Nanos) {
        self.last_sent = now;
    }

    /// The longest that it takes for each side to hear the other once.
    pub(super) fn cycle(&self) -> Nanos {
        self.keep_alive + self.peer_keep_alive + UNHEARD_KEEP_ALIVE
    }

    /// Leaves it out of a client's wait to be accepted if a timer that was due at `deadline` is so
    /// late that the process cannot have been running.
    pub(super) fn allow_for_suspension(&mut self, now: Nanos, deadline: Nanos) {
        let lateness = now.saturating_sub(deadline.max(self.last_sent));
        if lateness > SUSPENSION {
            (self.suspended, self.last_sent) = (self.suspended + lateness, now);
        }
    }

    fn this_second(&mut self, now: Nanos, link: &Link) -> &mut Second {
        let second = self.history.second(((now - self.began) / SECOND) as u32);
        second.rtt_ms = (link.rtt.smoothed() / MS) as u32;
        second
    }

    pub(super) fn keep_alive_at(&self, is_opening: bool) -> Nanos {
        let interval = self.keep_alive.min(if is_opening { REPEAT } else { NEVER });
        let missed = self.last_heard + 2 * self.peer_keep_alive;
        (self.last_sent + interval).min(missed.max(self.last_sent + UNHEARD_KEEP_ALIVE))
    }

    pub(super) fn timeout(&self) -> Nanos {
        self.timeout
    }

    /// When a client gives up waiting to be accepted.
    pub(super) fn connect_timeout_at(&self) -> Nanos {
        self.began + self.suspended + self.timeout
    }

    /// When the peer will have been silent, or deaf, for the whole timeout.
    pub(super) fn idle_timeout_at(&self, link: &Link) -> Nanos {
        let unanswered_since = link.unanswered_since().unwrap_or(NEVER);
        self.last_heard.min(unanswered_since) + self.peer_keep_alive + self.timeout
    }

    pub(super) fn stats(&self, link: &Link, clock: &Clock) -> Option<Stats> {
        Some(Stats {
            carrier: link.carrier,
            rtt: Duration::from_nanos(link.rtt.smoothed()),
            jitter: Duration::from_nanos(link.rtt.deviation()),
            loss_in: link.loss().0,
            loss_out: link.loss().1,
            bytes_sent: self.sent.bytes,
            bytes_received: self.received.bytes,
            packets_sent: self.sent.packets,
            packets_received: self.received.packets,
            bare_acks_sent: self.sent.bare_acks,
            bare_acks_received: self.received.bare_acks,
            last_heard: clock.instant(self.last_heard)?,
            unanswered_since: link.unanswered_since().and_then(|at| clock.instant(at)),
        })
    }

    pub(super) fn record(&self, end: &(Cause, Nanos), delivered: bool, stats: Stats) -> Disconnect {
        let (cause, at) = end.clone();
        Disconnect(Box::new(Record {
            cause,
            delivered,
            stats,
            age: Duration::from_nanos(at - self.began),
            silence: Duration::from_nanos(at.saturating_sub(self.last_heard)),
            history: self.history.clone(),
        }))
    }
}
