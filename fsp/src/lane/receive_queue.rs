//! The receiving half of a reliable channel: reassembly, acks and credit.

use std::ops::Range;

use super::stream::Stream;
use crate::channel::Lane;
use crate::wire::frame::{Data, Number, OFFSET_BITS};
use crate::wire::payload::Payload;
use crate::wire::{Violation, expand};
use crate::{Channel, MAX_DATAGRAM};

/// As many ranges as one ack can always list. Data that would open another gap is dropped.
const MAX_RANGES: usize = 100;
/// A short offset in a packet that more than this many have overtaken could be misread.
const MAX_LATENESS: u64 = 16;
/// How many packets carry an ack, in case some are lost.
const ACK_COPIES: u8 = 4;
/// An ack with more ranges than this is too large to repeat.
const MAX_REPEATED_RANGES: usize = 2;

/// How soon an ack must leave.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AckUrgency {
    /// Whenever a packet leaves anyway.
    Unasked,
    /// Within the ack profile's delay.
    Delayed,
    /// Within a few milliseconds, since a congestion controller is waiting.
    Prompt,
    AtOnce,
}

#[derive(Debug)]
pub(super) struct ReceiveQueue {
    channel: Channel,
    /// From the first unread byte to the last one received.
    stream: Stream,
    /// Every byte before this has arrived.
    through: u64,
    /// What has arrived beyond a gap, in order.
    ranges: Vec<Range<u64>>,
    /// The end of the last whole message.
    complete: u64,
    /// The end of the message after that, or `complete` until its length has arrived.
    awaited: u64,
    window: u64,
    /// The credit that the sender has been told.
    credit: u64,
    unacked_bytes: usize,
    acks_left: u8,
    whole_acks: bool,
}

impl ReceiveQueue {
    pub(super) fn new(channel: Channel, window: usize) -> Self {
        Self {
            channel,
            stream: Stream::default(),
            through: 0,
            ranges: Vec::new(),
            complete: 0,
            awaited: 0,
            window: window as u64,
            credit: window as u64,
            unacked_bytes: 0,
            acks_left: 0,
            whole_acks: false,
        }
    }

    pub(super) fn prefetch(&self) {
        self.stream.prefetch();
    }

    pub(super) fn len(&self) -> usize {
        self.stream.len()
    }

    pub(super) fn has_message(&self) -> bool {
        self.complete > self.stream.start()
    }

    pub(super) fn pop(&mut self, message: &mut Vec<u8>) -> bool {
        self.stream.pop_message(self.complete, message)
    }

    /// Takes in data from a packet that `lateness` others have overtaken.
    pub(super) fn receive(
        &mut self,
        data: Data<'_>,
        lateness: u64,
    ) -> Result<AckUrgency, Violation> {
        let offset = match data.offset {
            Number::Whole(offset) => offset,
            Number::Low(low) if lateness <= MAX_LATENESS => expand(low, OFFSET_BITS, self.through),
            Number::Low(_) => return Ok(AckUrgency::Unasked),
        };
        let end = offset + data.bytes.len() as u64;
        if end > self.credit {
            return Err(Violation("data was sent beyond the credit"));
        }
        self.acks_left = ACK_COPIES;
        self.whole_acks = matches!(data.offset, Number::Whole(_));
        if data.bytes.is_empty() {
            return Ok(AckUrgency::AtOnce);
        }

        let gaps = self.ranges.len();
        let start = offset.max(self.through);
        let is_new = start < end && self.record(start..end);
        if is_new {
            self.stream
                .put(start, &data.bytes[(start - offset) as usize..]);
            self.unacked_bytes += (end - start) as usize;
        }
        let is_bulk = self.channel.lane == Lane::Bulk;
        let has_gap_news = gaps != self.ranges.len() || (is_new && gaps > 0 && !is_bulk);
        Ok(if has_gap_news || self.unacked_bytes > MAX_DATAGRAM {
            AckUrgency::AtOnce
        } else if is_bulk {
            AckUrgency::Prompt
        } else if is_new && data.asks {
            AckUrgency::Delayed
        } else {
            AckUrgency::Unasked
        })
    }

    /// Notes that `range` is here, unless it was already or there is no room to note it.
    fn record(&mut self, range: Range<u64>) -> bool {
        let first = self.ranges.partition_point(|held| held.end < range.start);
        let last = self.ranges.partition_point(|held| held.start <= range.end);
        let merged = self.ranges[first..last].iter().fold(range, |all, held| {
            all.start.min(held.start)..all.end.max(held.end)
        });
        if merged.start == self.through {
            self.through = merged.end;
        } else if self.ranges.get(first) == Some(&merged)
            || (first == last && self.ranges.len() == MAX_RANGES)
        {
            return false;
        } else {
            self.ranges.insert(last, merged);
        }
        self.ranges.drain(first..last);
        true
    }

    /// Finds the messages that have become whole, and says whether there are any.
    pub(super) fn scan(&mut self, max_message: usize) -> Result<bool, Violation> {
        let before = self.complete;
        while self.awaited <= self.through
            && let Some(message) = self.stream.message_at(self.complete, self.through)
        {
            if message.end - message.start > max_message as u64 {
                return Err(Violation(
                    "a message is larger than its receiver's max_message",
                ));
            }
            self.awaited = message.end;
            if message.end <= self.through {
                self.complete = message.end;
            }
        }
        Ok(self.complete > before)
    }

    /// A window past what has been read. The first unread message may go further, since it can only
    /// be read whole, but it gets its credit step by step as it arrives.
    fn possible_credit(&self) -> u64 {
        let for_message = if self.has_message() { 0 } else { self.awaited };
        let credit = for_message.min(self.through + self.window);
        credit
            .max(self.stream.start() + self.window)
            .max(self.credit)
    }

    /// Queues an ack if there is credit worth telling, and says so.
    pub(super) fn offer_credit(&mut self) -> bool {
        let gain = self.possible_credit() - self.credit;
        let is_stuck = self.through == self.credit && !self.has_message();
        let worthwhile = gain >= self.window / 4 || (gain > 0 && is_stuck);
        if worthwhile {
            self.acks_left = ACK_COPIES;
            self.whole_acks = true;
        }
        worthwhile
    }

    /// Nothing will be repaired after a close, so this ack spares the room of its ranges.
    pub(super) fn write_last_ack(&self, payload: &mut Payload<'_>) {
        if self.through > 0 {
            payload.whole_ack(self.channel, self.through, self.through, &[]);
        }
    }

    pub(super) fn has_ack(&self) -> bool {
        self.acks_left > 0
    }

    /// Returns false if an ack that has not yet been sent once did not fit.
    pub(super) fn write_ack(&mut self, payload: &mut Payload<'_>) -> bool {
        if !self.has_ack() {
            return true;
        }
        let written = if self.whole_acks || !self.ranges.is_empty() {
            let credit = self.possible_credit();
            let written = payload.whole_ack(self.channel, self.through, credit, &self.ranges);
            self.credit = if written { credit } else { self.credit };
            written
        } else {
            payload.short_ack(self.channel, self.through)
        };
        if !written {
            return self.acks_left < ACK_COPIES;
        }
        self.unacked_bytes = 0;
        self.acks_left = if self.ranges.len() > MAX_REPEATED_RANGES {
            0
        } else {
            self.acks_left - 1
        };
        true
    }

    pub(super) fn trim(&mut self) {
        if self.stream.trim() {
            self.ranges.shrink_to(MAX_REPEATED_RANGES);
        }
    }
}
