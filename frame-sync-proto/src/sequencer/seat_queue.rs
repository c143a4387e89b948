//! What one seat has asked for that is not in the log yet.

use std::collections::VecDeque;
use std::time::Duration;

use super::rates::{Overrun, Rates, Replaced};
use super::stamps::Stamps;
use crate::checkpoint::{SeatRecord, Standing};
use crate::codec::Put;
use crate::digest::Digest;
use crate::entry::{Entry, Holder, RemovalReason};
use crate::ids::{Frame, Seat};
use crate::order::{Order, OrderKind};

/// The buckets count millionths, so that a tick of any length adds its share.
const MICRO: u64 = 1_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Farewell {
    Leave,
    Remove(RemovalReason),
}

#[derive(Debug)]
pub(super) struct SeatQueue {
    holder: Holder,
    connected: bool,
    orders: VecDeque<(OrderKind, usize)>,
    payloads: VecDeque<u8>,
    stamps: Stamps,
    command_tokens: u64,
    byte_tokens: u64,
    pub(super) deficit: usize,
    pub(super) start_data: Option<Vec<u8>>,
    pub(super) farewell: Option<Farewell>,
    pub(super) report: Option<Digest>,
    /// How many of the orders came before the report.
    before_report: usize,
}

impl SeatQueue {
    pub(super) fn new(record: &SeatRecord, rates: &Rates, frames_a_second: u32) -> Self {
        let mut queue = Self {
            holder: record.holder,
            connected: record.standing == Standing::Present,
            orders: VecDeque::new(),
            payloads: VecDeque::new(),
            stamps: Stamps::new(frames_a_second),
            command_tokens: 0,
            byte_tokens: 0,
            deficit: 0,
            start_data: None,
            farewell: (record.leaving && record.is_playing()).then_some(Farewell::Leave),
            report: record.report,
            before_report: 0,
        };
        queue.refill(rates, Duration::from_secs(1));
        queue
    }

    pub(super) fn attach(&mut self, claimed: Holder, age: u32) -> Result<Holder, Replaced> {
        if claimed.id != self.holder.id || self.holder.generation == 0 {
            if (1..self.holder.generation).contains(&claimed.generation) {
                return Err(Replaced);
            }
            let generation = match (self.holder.generation, claimed.generation) {
                (0, _) => 1,
                (earlier, 0) => earlier.saturating_add(1).max(age),
                // It took the seat in a part of the log that is lost, and is no newer for that.
                (earlier, given) => earlier.saturating_add(1).max(given),
            };
            self.holder = Holder {
                id: claimed.id,
                generation,
            };
            self.start_data = None;
        }
        self.connected = true;
        self.clear();
        Ok(self.holder)
    }

    pub(super) fn detach(&mut self) {
        self.connected = false;
        self.start_data = None;
    }

    pub(super) fn bid(&mut self, farewell: Farewell) {
        self.start_data = None;
        if farewell != Farewell::Leave {
            self.clear();
        }
        self.farewell.get_or_insert(farewell);
    }

    fn clear(&mut self) {
        self.orders.clear();
        self.payloads.clear();
        self.before_report = 0;
    }

    /// Takes a report, and gives the one that stands.
    pub(super) fn on_report(&mut self, digest: Digest) -> Digest {
        self.before_report = self.orders.len();
        *self.report.get_or_insert(digest)
    }

    pub(super) fn has_orders_before_report(&self) -> bool {
        self.before_report > 0
    }

    /// Whether it is leaving with nothing but held input waiting, which its leaving lets go of.
    pub(super) fn only_holds_until_leaving(&self) -> bool {
        self.farewell.is_some() && self.orders.iter().all(|(kind, _)| kind.held)
    }

    pub(super) fn has_orders(&self) -> bool {
        !self.orders.is_empty()
    }

    /// The number that the seat's next command has.
    pub(super) fn next_number(&self, record: &SeatRecord) -> u32 {
        let logged = record.commands_of(self.holder.id);
        logged.saturating_add(self.orders.len() as u32)
    }

    pub(super) fn push(&mut self, order: Order<'_>, rates: &Rates) -> Result<(), Overrun> {
        let len = order.payload.len();
        if len > rates.command_bytes as usize
            || !rates.window_holds(self.orders.len() + 1, self.payloads.len() + len)
        {
            return Err(Overrun);
        }
        if self.farewell.is_none() {
            self.orders.push_back((order.kind, len));
            self.payloads.extend(order.payload);
        }
        Ok(())
    }

    pub(super) fn refill(&mut self, rates: &Rates, elapsed: Duration) {
        let fill = |tokens: u64, rate: u32, depth: u32| {
            (tokens + u64::from(rate) * elapsed.as_micros() as u64).min(u64::from(depth) * MICRO)
        };
        let (commands, bytes) = (rates.commands_per_second, rates.bytes_per_second);
        self.command_tokens = fill(self.command_tokens, commands, commands);
        self.byte_tokens = fill(self.byte_tokens, bytes, bytes.max(rates.command_bytes));
    }

    /// What the oldest order costs of a frame, if it may go into `frame`.
    pub(super) fn due(&self, frame: Frame) -> Option<usize> {
        let &(kind, len) = self.orders.front()?;
        let paid = self.command_tokens >= MICRO && self.byte_tokens >= len as u64 * MICRO;
        let fits = kind
            .stamp()
            .is_none_or(|stamp| self.stamps.admits(frame, stamp));
        (paid && fits && kind.target.is_none_or(|target| target <= frame)).then_some(len + 4)
    }

    /// Logs the order that [`due`](Self::due) spoke of.
    pub(super) fn write_order(&mut self, seat: Seat, frame: Frame, body: &mut Vec<u8>) {
        let Some((kind, len)) = self.orders.pop_front() else {
            return;
        };
        self.before_report = self.before_report.saturating_sub(1);
        if let Some(stamp) = kind.stamp() {
            self.stamps.note(frame, stamp);
        }
        self.command_tokens -= MICRO;
        self.byte_tokens -= len as u64 * MICRO;
        let payload = &self.payloads.make_contiguous()[..len];
        body.put(
            &if kind.discard_late && kind.target.is_some_and(|target| target < frame) {
                Entry::Discarded { seat }
            } else if kind.held {
                Entry::Held { seat, payload }
            } else {
                Entry::Command { seat, payload }
            },
        );
        self.payloads.drain(..len);
    }

    /// Logs a join, a return or a change of holder. Tells whether the seat is present after it.
    pub(super) fn write_arrival(
        &mut self,
        seat: Seat,
        record: &SeatRecord,
        body: &mut Vec<u8>,
    ) -> bool {
        let holder = self.holder;
        match record.standing {
            Standing::Free => {
                let Some(data) = self.start_data.take() else {
                    return false;
                };
                body.put(&Entry::Joined {
                    seat,
                    holder,
                    data: &data,
                });
            }
            Standing::Present if holder == record.holder => {}
            // To the game a restarted app is a drop and a return, which also lets go of its stick.
            Standing::Present => {
                body.put(&Entry::Dropped { seat })
                    .put(&Entry::Returned { seat, holder });
            }
            Standing::Dropped if self.connected || self.has_orders() => {
                body.put(&Entry::Returned { seat, holder });
            }
            Standing::Dropped | Standing::Left | Standing::Removed(_) => return false,
        }
        true
    }

    /// Logs a drop, a leave or a removal. One that `waits` does so once the seat's commands are all in
    /// the log.
    pub(super) fn write_departure(
        &mut self,
        seat: Seat,
        record: &SeatRecord,
        (present, waits): (bool, bool),
        body: &mut Vec<u8>,
    ) {
        if present && waits && self.has_orders() {
            return;
        }
        let entry = match (record.standing, self.farewell.take()) {
            (Standing::Left | Standing::Removed(_), _) => return,
            (_, Some(Farewell::Remove(reason))) => Entry::Removed { seat, reason },
            (_, Some(Farewell::Leave)) if present || record.is_playing() => Entry::Left { seat },
            (_, Some(Farewell::Leave)) => Entry::Withdrawn { seat },
            _ if present && !self.connected => Entry::Dropped { seat },
            _ => return,
        };
        self.clear();
        body.put(&entry);
    }
}
