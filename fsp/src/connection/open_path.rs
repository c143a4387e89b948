//! One path of a connection: its address, what is known of it, and what it owes the peer.

use super::activity::Traffic;
use super::address::Address;
use super::redial::Redial;
use super::underway::Underway;
use crate::channel::Lane;
use crate::crypto::Entropy;
use crate::link::{Arrival, Link, Spacing};
use crate::time::{AT_ONCE, MS, NEVER, Nanos, SECOND};
use crate::wire::payload::Payload;
use crate::wire::{TAG_LEN, expand};
use crate::{Path, PathState, PathStats};

/// A smaller budget than this might not hold the longest header and the fixed frames.
const MIN_PACKET: usize = 8 + Payload::MIN_LEN + TAG_LEN;
/// How often something is sent on a path that stands by, or has long been dead.
const STANDBY_KEEP_ALIVE: Nanos = SECOND;
/// How often a path is asked whether it is back, once its answer is overdue.
const PING_INTERVAL: Nanos = 150 * MS;
/// A path is down when its answer is this much overdue, or when nothing has come for this long.
const DOWN_AFTER: Nanos = 200 * MS;
const UNHEARD: Nanos = 4 * SECOND;

#[derive(Debug)]
pub(super) struct OpenPath {
    /// The client's number for it. A lower one is preferred.
    pub(super) id: u8,
    pub(super) address: Address,
    pub(super) link: Link,
    /// When an ack, or another answer that the peer waits for, must leave.
    pub(super) answer_at: Nanos,
    pub(super) owes_ping: bool,
    /// Whether bulk data has come by it since its last ack.
    pub(super) owes_bulk_ack: bool,
    /// Set on a client's fallback while it is not needed. Nothing is sent on it.
    pub(super) is_dormant: bool,
    owed_response: Option<[u8; 8]>,
    /// The highest packet number that has come by it.
    pub(super) heard: u64,
    pub(super) sent: Traffic,
    pub(super) received: Traffic,
    pub(super) underway: Underway,
    last_sent: Nanos,
    last_heard: Nanos,
    /// When the peer last showed that it hears us.
    last_answer: Nanos,
    /// Only a client has this.
    redial: Option<Box<Redial>>,
}

impl OpenPath {
    pub(super) fn new(
        now: Nanos,
        id: u8,
        address: Address,
        link: Link,
        redial: Option<Box<Redial>>,
    ) -> Self {
        Self {
            id,
            address,
            link,
            answer_at: AT_ONCE,
            owes_ping: false,
            owes_bulk_ack: false,
            is_dormant: false,
            owed_response: None,
            heard: 0,
            sent: Traffic::default(),
            received: Traffic::default(),
            underway: Underway::default(),
            last_sent: now,
            last_heard: now,
            last_answer: now,
            redial,
        }
    }

    pub(super) fn can_send(&self) -> bool {
        self.address.budget() >= MIN_PACKET && !self.is_dormant
    }

    /// The size of the largest packet that may be sent.
    pub(super) fn budget(&self) -> usize {
        self.address.budget().min(self.link.max_datagram())
    }

    /// When it may next be sent a packet.
    pub(super) fn spacing(&self) -> Spacing {
        self.link.spacing(self.last_sent)
    }

    pub(super) fn overdue_at(&self) -> Nanos {
        let patience = || self.link.patience(Lane::Urgent, true);
        (self.link.unanswered_since()).map_or(NEVER, |since| since + patience())
    }

    pub(super) fn down_at(&self) -> Nanos {
        // Behind a long queue, an answer may not be overdue before the connection times out.
        let unheard_at = (self.link.unanswered_since()).map_or(NEVER, |since| since + UNHEARD);
        (self.overdue_at().saturating_add(DOWN_AFTER)).min(unheard_at)
    }

    /// Whether both sides have lately been heard on it, at an address that is proven.
    pub(super) fn is_alive(&self, now: Nanos) -> bool {
        let is_heard = self.link.peer_heard() > 0 && now < self.last_answer + UNHEARD;
        is_heard && self.address.is_proven() && !self.is_dormant
    }

    pub(super) fn works(&self, now: Nanos) -> bool {
        self.is_alive(now) && now < self.overdue_at()
    }

    /// When a client should ask whether it is still heard. Both sides' keep-alives take `cycle`.
    pub(super) fn ask_at(&self, cycle: Nanos) -> Nanos {
        match &self.redial {
            None => NEVER,
            Some(_) if self.link.unanswered_since().is_none() => self.last_answer + cycle,
            Some(redial) => redial.due_at(self.overdue_at()),
        }
    }

    /// When one of several paths is next asked whether it is back.
    pub(super) fn ping_at(&self) -> Nanos {
        let is_dead = self.last_answer + UNHEARD < self.last_sent;
        let interval = if is_dead {
            STANDBY_KEEP_ALIVE
        } else {
            PING_INTERVAL
        };
        self.overdue_at().max(self.last_sent + interval)
    }

    /// When a path that does not lead next needs a packet for its own sake. A server leaves one
    /// that has long been silent to its client to revive.
    pub(super) fn upkeep_at(&self) -> Nanos {
        if self.redial.is_none() && self.last_heard + UNHEARD < self.last_sent {
            return NEVER;
        }
        (self.answer_at.min(self.address.challenge_at()))
            .min(self.ping_at().min(self.ask_at(Self::STANDBY_CYCLE)))
            .min(self.last_sent + STANDBY_KEEP_ALIVE)
    }

    pub(super) const STANDBY_CYCLE: Nanos = 2 * STANDBY_KEEP_ALIVE + DOWN_AFTER;

    /// Where the next packet goes. If that is a try at another flow, it owes a ping.
    pub(super) fn next_hop(&mut self, now: Nanos, cycle: Nanos) -> Path {
        let (current, is_due) = (self.address.current(), self.ask_at(cycle) <= now);
        self.owes_ping |= is_due;
        self.link.carrier = current.carrier;
        match &mut self.redial {
            Some(redial) if is_due && self.link.unanswered_since().is_some() => {
                redial.next(now, current)
            }
            _ => current,
        }
    }

    pub(super) fn on_sent(&mut self, now: Nanos, number: u64, len: usize, payload: &Payload<'_>) {
        (self.link).on_sent(now, number, len, payload.asks, payload.is_echo);
        self.address.on_sent(now, len);
        self.sent.count(len, !payload.has_message);
        self.underway.on_sent(number, len);
        self.last_sent = now;
    }

    /// Notes an authentic packet that is not a replay. `sequence` is its tag's, if it has one.
    pub(super) fn on_received(
        &mut self,
        now: Nanos,
        from: Path,
        (number, sequence): (u64, Option<u16>),
        len: usize,
        entropy: &mut Entropy,
    ) -> Arrival {
        if number > self.heard {
            self.heard = number;
            match &self.redial {
                None => self.address.follow(now, from, entropy),
                Some(redial) => {
                    if let Some(path) = redial.answered_by(from, self.address.current()) {
                        self.address = Address::proven(path);
                    }
                }
            }
        }
        self.address.on_received(from, len);
        let expected = self.link.next_sequences().1;
        let sequence = sequence.map_or(number, |low| expand(low.into(), u16::BITS, expected));
        let gap = now - std::mem::replace(&mut self.last_heard, now);
        self.link.on_received(sequence, len, gap)
    }

    pub(super) fn on_challenge(&mut self, token: [u8; 8]) {
        self.owed_response = Some(token);
    }

    pub(super) fn on_response(&mut self, now: Nanos, token: [u8; 8]) {
        if self.address.on_response(token) {
            self.link.on_new_address(now);
        }
    }

    /// Writes the challenge of an address on trial, and the response to the peer's.
    pub(super) fn write_validation(&mut self, payload: &mut Payload<'_>) {
        if let Some(token) = self.address.challenge() {
            payload.challenge(token);
        }
        if let Some(token) = self.owed_response.take() {
            payload.response(token);
        }
    }

    /// Writes those that are due. Says whether the report was.
    pub(super) fn write_report_and_ping(&mut self, now: Nanos, payload: &mut Payload<'_>) -> bool {
        let report = self.link.take_report(now);
        if let Some(report) = report {
            payload.report(report);
        }
        // Until the server has been heard, every packet of a client asks whether it is there.
        if std::mem::take(&mut self.owes_ping) || (self.redial.is_some() && self.heard == 0) {
            payload.ping();
        }
        report.is_some()
    }

    /// Takes in the highest of our numbers that the peer has heard on this path.
    pub(super) fn on_heard(&mut self, now: Nanos, heard: u64) {
        if self.link.on_heard(now, heard) {
            self.last_answer = now;
            let is_all = self.link.unanswered_since().is_none();
            self.underway.on_heard(heard, is_all);
            self.redial.iter_mut().for_each(|redial| redial.on_answer());
        }
    }

    pub(super) fn stats(&self, now: Nanos, is_in_use: bool) -> PathStats {
        let (loss_in, loss_out) = self.link.loss();
        PathStats {
            state: match self.is_alive(now) && now < self.down_at() {
                false => PathState::Down,
                true if is_in_use => PathState::Active,
                true => PathState::Standby,
            },
            carrier: self.address.current().carrier,
            rtt: std::time::Duration::from_nanos(self.link.rtt.smoothed()),
            loss_in,
            loss_out,
            bytes_sent: self.sent.bytes,
            bytes_received: self.received.bytes,
            packets_sent: self.sent.packets,
            packets_received: self.received.packets,
        }
    }
}
