//! Putting a channel's data into packets: repairs oldest first, then what is new, then probes.

use std::ops::Range;

use super::{REPEAT, Segment, SendQueue, State};
use crate::channel::Lane;
use crate::link::Link;
use crate::link::governor::Plan;
use crate::time::{NEVER, Nanos};
use crate::wire::frame::Number;
use crate::wire::payload::Payload;

/// How much an urgent channel may have in flight without the congestion controller's leave.
const ALLOWANCE: usize = 24 << 10;
/// Offsets are sent short while less than this is unacknowledged.
const SHORT_OFFSET_SPAN: u64 = 8 << 10;
/// Leaves a few bytes spare, so that a segment fits again when it has to be repeated.
const MAX_BULK_SEGMENT: usize = 1166;
pub(super) const MAX_URGENT_SEGMENT: usize = 1120;
/// A smaller piece is not worth cutting off to fill a packet.
const MIN_PIECE: usize = 32;
/// How much of the oldest urgent data a probe takes along, to save a round trip if it was lost.
const PROBE_CARGO: usize = 256;

/// The packet that is being filled.
pub(crate) struct Departure<'a, 'b> {
    pub(crate) now: Nanos,
    pub(crate) number: u64,
    pub(crate) plan: Plan,
    pub(crate) payload: &'a mut Payload<'b>,
    pub(crate) link: &'a mut Link,
}

/// On whose account data leaves.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Gate {
    Allowance,
    Congestion,
}

impl SendQueue {
    fn allowance_at(&self, link: &Link) -> Nanos {
        let allowed = self.channel.lane == Lane::Urgent && self.free_bytes < ALLOWANCE;
        if allowed {
            link.pacer.ready_at()
        } else {
            NEVER
        }
    }

    /// When the channel next wants a packet to leave.
    pub(crate) fn send_at(&self, link: &Link) -> Nanos {
        let timers = self.probe_at.min(self.echo_at).min(self.repeat_at);
        if self.has_backlog() {
            timers
                .min(self.allowance_at(link))
                .min(link.congestion.send_at())
        } else {
            timers
        }
    }

    fn open_gate(&self, now: Nanos, link: &Link) -> Option<Gate> {
        if !self.has_backlog() {
            None
        } else if self.allowance_at(link) <= now {
            Some(Gate::Allowance)
        } else {
            (link.congestion.send_at() <= now).then_some(Gate::Congestion)
        }
    }

    /// Says whether the channel had its turn: it had a backlog, and leave to send some of it.
    pub(crate) fn write(&mut self, out: &mut Departure<'_, '_>) -> bool {
        let gate = self.open_gate(out.now, out.link);
        let mut has_new = false;
        if let Some(gate) = gate {
            while self.lost_segments > 0 && self.write_repair(gate, out) {}
            has_new = self.lost_segments == 0 && self.write_new(gate, out);
            self.probe_at = self.probe_at.min(self.next_probe(out.now, out.link));
        }
        if self.channel.lane == Lane::Urgent {
            if !has_new {
                self.write_copies(out);
            }
            self.schedule_copies(out.now, out.plan);
        }
        if self.probe_at <= out.now {
            self.write_probe(out);
        }
        gate.is_some()
    }

    fn offset(&self, offset: u64) -> Number {
        Number::new(offset, self.next - self.acked() >= SHORT_OFFSET_SPAN)
    }

    pub(super) fn room(&self, out: &Departure<'_, '_>) -> usize {
        out.payload.data_room(self.offset(self.next)).unwrap_or(0)
    }

    /// Writes neighbouring segments as one frame.
    pub(super) fn write_run(&mut self, run: Range<usize>, asks: bool, out: &mut Departure<'_, '_>) {
        let bytes = self.segments[run.start].offset..self.segments[run.end - 1].end();
        out.payload.data(
            self.channel,
            self.offset(bytes.start),
            asks,
            self.stream.get(bytes),
        );
        for segment in &mut self.segments[run] {
            segment.sends = segment.sends.saturating_add(1);
            segment.echoes = segment.echoes.saturating_sub(1);
            segment.last_sent = out.now;
            segment.packet = out.number;
        }
    }

    /// The segments from `first` on that are `wanted` and fit in `room` together.
    pub(super) fn run_from(
        &self,
        first: usize,
        mut room: usize,
        wanted: impl Fn(&Segment) -> bool,
    ) -> Range<usize> {
        let fits = |segment: &&Segment| {
            let left = room
                .checked_sub(segment.len.into())
                .filter(|_| wanted(segment));
            left.map(|left| room = left).is_some()
        };
        first..first + self.segments[first..].iter().take_while(fits).count()
    }

    fn launch(&mut self, gate: Gate, len: usize, out: &mut Departure<'_, '_>) -> State {
        if gate == Gate::Congestion {
            return State::Controlled(out.link.congestion.get().on_sent(out.now, len));
        }
        self.free_bytes += len;
        out.link.pace(out.now, len);
        State::Free
    }

    /// Writes the oldest run of lost segments, and says whether any of it fitted.
    fn write_repair(&mut self, gate: Gate, out: &mut Departure<'_, '_>) -> bool {
        let is_lost = |segment: &Segment| matches!(segment.state, State::Lost);
        let Some(first) = self.segments.iter().position(is_lost) else {
            return false;
        };
        let room = self.room(out);
        if room >= MIN_PIECE && usize::from(self.segments[first].len) > room {
            self.split_lost(first, room as u16);
        }
        let run = self.run_from(first, room, is_lost);
        if run.is_empty() {
            return false;
        }
        for index in run.clone() {
            self.segments[index].state = self.launch(gate, self.segments[index].len.into(), out);
            self.lost_segments -= 1;
        }
        self.write_run(run, true, out);
        out.payload.asks = true;
        true
    }

    fn split_lost(&mut self, index: usize, len: u16) {
        let head = &mut self.segments[index];
        let tail = Segment {
            offset: head.offset + u64::from(len),
            len: head.len - len,
            ..*head
        };
        head.len = len;
        self.segments.insert(index + 1, tail);
        self.lost_segments += 1;
    }

    /// Writes data that has never left, behind as much of the recent data as is worth a copy.
    fn write_new(&mut self, gate: Gate, out: &mut Departure<'_, '_>) -> bool {
        let is_bulk = self.channel.lane == Lane::Bulk;
        let (room, sendable) = (self.room(out), self.sendable());
        let len = sendable.min(room).min(if is_bulk {
            MAX_BULK_SEGMENT
        } else {
            MAX_URGENT_SEGMENT
        });
        if len == 0 || len < sendable.min(MIN_PIECE) {
            return false;
        }
        let is_free = gate == Gate::Allowance;
        let first = self
            .recent(if is_free { room - len } else { 0 }, out.plan)
            .start;
        let asks = self.asks_until > self.next;
        let segment = Segment {
            offset: self.next,
            len: len as u16,
            state: self.launch(gate, len, out),
            asks,
            sends: 0,
            // The first send is counted off like the others.
            echoes: 1 + if is_free {
                out.plan.echoes_for(sendable)
            } else {
                0
            },
            first_sent: out.now,
            last_sent: out.now,
            packet: out.number,
        };
        self.segments.push(segment);
        self.write_run(first..self.segments.len(), asks, out);
        // Only now, so that the offset has the form for which the room was reckoned.
        self.next += len as u64;
        out.payload.asks |= asks;
        true
    }

    /// Asks for an ack at once. The answer shows what was lost, so nothing is resent on a guess.
    fn write_probe(&mut self, out: &mut Departure<'_, '_>) {
        if out.plan.repeats {
            let is_cargo = |s: &Segment| matches!(s.state, State::Free) && s.packet < out.number;
            let run = self.run_from(0, self.room(out).min(PROBE_CARGO), is_cargo);
            if !run.is_empty() {
                self.write_run(run, true, out);
            }
        }
        let offset = Number::Whole(self.next);
        if out.payload.data_room(offset).is_some() {
            out.payload.data(self.channel, offset, true, &[]);
            out.payload.asks = true;
            self.probe_at = out.now + REPEAT;
        }
    }
}
