//! The sending half of a reliable channel: what has been accepted, what has left, and what the
//! peer's acks say became of it.

mod copies;
mod segment;

use std::ops::Range;

use self::copies::{CopyTimers, recent};
pub(crate) use self::segment::REPEAT;
use self::segment::{MAX_BULK_SEGMENT, MAX_URGENT_SEGMENT, Segment, State, run_from};
use super::fifo::Fifo;
use super::stream::Stream;
use crate::channel::Lane;
use crate::link::governor::Plan;
use crate::link::mtu::SizeClass;
use crate::link::{Link, Spacing};
use crate::time::{MS, NEVER, Nanos};
use crate::wire::cursor::varint_len;
use crate::wire::frame::{Ack, Number, OFFSET_BITS};
use crate::wire::payload::Payload;
use crate::wire::{TAG_LEN, Violation, expand_from};
use crate::{Channel, SendError};

/// Messages that follow each other within this time are a rapid stream.
const RAPID: Nanos = 20 * MS;
/// How often a sender without credit asks for more, in case the grant was lost.
const CREDIT_PROBE: Nanos = 250 * MS;
/// Bounds the bookkeeping of tiny messages. Past it they wait, and then leave together.
const MAX_SEGMENTS: usize = 16_384;
/// How much an urgent channel may have in flight without the congestion controller's leave.
const ALLOWANCE: usize = 24 << 10;
/// Offsets are sent short while less than this is unacknowledged.
const SHORT_OFFSET_SPAN: u64 = 8 << 10;
/// A smaller piece is not worth cutting off to fill a packet.
const MIN_PIECE: usize = 32;
/// How much of the oldest urgent data a probe takes along, to save a round trip if it was lost.
const PROBE_DATA: usize = 256;
/// How much of an urgent channel's oldest data may be on a second path too.
const MIRRORED: u64 = 8 << 10;
/// How much of the last copy on that path rides with the next.
const MIRROR_CARRY: u64 = 256;
/// What a packet adds to its frames, at most.
const ENVELOPE: usize = 8 + TAG_LEN;

/// The packet that is being filled.
pub(crate) struct PacketBuilder<'a, 'b> {
    pub(crate) now: Nanos,
    pub(crate) number: u64,
    pub(crate) plan: Plan,
    /// Set while a faster path may overtake this packet by more than short offsets allow.
    pub(crate) whole_offsets: bool,
    pub(crate) payload: &'a mut Payload<'b>,
    pub(crate) link: &'a mut Link,
}

/// Which limit lets data leave: the urgent lane's allowance, or the congestion window.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Gate {
    Allowance,
    Congestion,
}

#[derive(Debug)]
pub(super) struct SendQueue {
    channel: Channel,
    /// From the first unacknowledged byte to the last one accepted.
    stream: Stream,
    /// They cover the stream from its start to `next`.
    segments: Fifo<Segment>,
    /// The first byte that has never left.
    next: u64,
    credit: u64,
    /// The end of the last message that asks for an ack.
    asks_until: u64,
    lost_segments: usize,
    /// The bytes in [`State::Free`].
    free_bytes: usize,
    probe_at: Nanos,
    copies: CopyTimers,
    /// The bytes that were last new on a second path.
    mirrored: Range<u64>,
    /// The size of a message that was turned away for want of room.
    turned_away: Option<usize>,
}

impl SendQueue {
    pub(super) fn new(channel: Channel) -> Self {
        Self {
            channel,
            stream: Stream::default(),
            segments: Fifo::default(),
            next: 0,
            credit: 0,
            asks_until: 0,
            lost_segments: 0,
            free_bytes: 0,
            probe_at: NEVER,
            copies: CopyTimers::IDLE,
            mirrored: 0..0,
            turned_away: None,
        }
    }

    pub(super) fn channel(&self) -> Channel {
        self.channel
    }

    pub(super) fn set_first_credit(&mut self, credit: usize) {
        self.credit = credit as u64;
        self.probe_at = NEVER;
    }

    pub(super) fn prefetch_bytes(&self) {
        self.stream.prefetch();
    }

    pub(super) fn prefetch_segments(&self) {
        crate::prefetch::tail(&self.segments);
    }

    pub(super) fn len(&self) -> usize {
        self.stream.len()
    }

    /// The offset of the first byte that the peer has not acknowledged.
    pub(super) fn acked(&self) -> u64 {
        self.stream.start()
    }

    fn has_room(&self, size: usize, capacity: usize) -> bool {
        self.len() == 0 || self.len() + size <= capacity
    }

    pub(super) fn push(
        &mut self,
        now: Nanos,
        message: &[u8],
        asks: bool,
        capacity: usize,
    ) -> Result<(), SendError> {
        let size = varint_len(message.len() as u64) + message.len();
        if !self.has_room(size, capacity) {
            self.turned_away = Some(size);
            return Err(SendError::Full);
        }
        self.stream.push_message(message);
        if asks || self.channel.lane == Lane::Bulk {
            self.asks_until = self.stream.end();
        }
        if self.awaits_only_credit() {
            self.probe_at = self.probe_at.min(now + CREDIT_PROBE);
        }
        Ok(())
    }

    pub(super) fn is_blocked(&self) -> bool {
        self.turned_away.is_some()
    }

    /// Whether to wake a writer that was turned away. It waits for a quarter of the queue to be
    /// free, so that it is not woken for every packet.
    pub(super) fn take_writable(&mut self, capacity: usize) -> bool {
        let has_room = |size: usize| self.has_room(size.max(capacity / 4), capacity);
        self.turned_away.is_some_and(has_room) && self.turned_away.take().is_some()
    }

    /// Makes the quiet messages ask for an ack too.
    pub(super) fn ask_for_all(&mut self, now: Nanos, link: &Link) {
        self.asks_until = self.stream.end();
        self.probe_at = self.probe_at.min(self.next_probe(now, link));
    }

    fn awaits_only_credit(&self) -> bool {
        self.segments.is_empty() && self.next == self.credit && self.next < self.stream.end()
    }

    /// How many bytes could leave for the first time.
    fn sendable(&self) -> usize {
        if self.segments.len() >= MAX_SEGMENTS {
            return 0;
        }
        (self.stream.end().min(self.credit) - self.next) as usize
    }

    pub(super) fn has_backlog(&self) -> bool {
        self.lost_segments > 0 || self.sendable() > 0
    }

    /// When to ask what became of the data, if nothing is heard of it from now on.
    fn next_probe(&self, now: Nanos, link: &Link) -> Nanos {
        if self.awaits_only_credit() {
            now + CREDIT_PROBE
        } else if self.segments.is_empty() {
            NEVER
        } else {
            now + link.patience(self.channel.lane, self.asks_until > self.acked())
        }
    }

    /// Applies an ack. `link` has already learnt which packets the peer had heard when it wrote it.
    pub(super) fn on_ack(
        &mut self,
        now: Nanos,
        ack: Ack<'_>,
        link: &mut Link,
    ) -> Result<(), Violation> {
        let through = match ack.through {
            Number::Low(low) => expand_from(low, OFFSET_BITS, self.acked()),
            Number::Whole(through) => through,
        };
        if ack.ranges.last().map_or(through, |range| range.end) > self.next {
            return Err(Violation("an ack covers data that was never sent"));
        }
        self.credit = self.credit.max(ack.credit);

        let whole = |segment: &&Segment| segment.end() <= through;
        let acked = self.segments.iter().take_while(whole).count();
        for index in 0..acked {
            self.end_flight(index, State::Held, now, link);
        }
        self.segments.discard(acked);
        let mut has_news = acked > 0;
        let oldest = self.segments.first().map_or(self.next, |s| s.offset);
        self.stream.discard_to(oldest);
        for range in ack.ranges {
            let mut index = self
                .segments
                .partition_point(|segment| segment.offset < range.start);
            while let Some(segment) = self.segments.get(index).filter(|s| s.end() <= range.end) {
                if !matches!(segment.state, State::Held) {
                    self.end_flight(index, State::Held, now, link);
                    has_news = true;
                }
                index += 1;
            }
        }
        // A spurious copy of an urgent message costs little, and waiting to be sure costs a lot.
        let min_age = if self.channel.lane == Lane::Bulk {
            link.rtt.reordering_limit()
        } else {
            0
        };
        has_news |= self.declare_lost(now, link.peer_heard(), min_age, link);
        link.congestion.on_ack_end(now);

        if has_news || self.segments.is_empty() {
            self.probe_at = self.next_probe(now, link);
            self.copies
                .schedule(now, &self.segments, link.plan(now, false));
        }
        Ok(())
    }

    /// Gives up on what is in flight, at least `min_age` old, and last left in a packet up to
    /// `heard`. Says whether there was any.
    pub(super) fn declare_lost(
        &mut self,
        now: Nanos,
        heard: u64,
        min_age: Nanos,
        link: &mut Link,
    ) -> bool {
        let before = self.lost_segments;
        for index in 0..self.segments.len() {
            let segment = &self.segments[index];
            if segment.packet <= heard && segment.last_sent + min_age <= now {
                if segment.is_in_flight() {
                    self.end_flight(index, State::Lost, now, link);
                }
            } else if segment.sends == 1 {
                // Whatever lies behind it left later still.
                break;
            }
        }
        self.lost_segments > before
    }

    /// Takes a segment out of flight, as held or as lost.
    fn end_flight(&mut self, index: usize, outcome: State, now: Nanos, link: &mut Link) {
        let segment = &mut self.segments[index];
        let len = usize::from(segment.len);
        let is_lost = matches!(outcome, State::Lost);
        match std::mem::take(&mut segment.size) {
            _ if !segment.is_in_flight() => {}
            size if is_lost => link.mtu.on_lost(now, size, link.rtt.smoothed()),
            size => link.mtu.on_delivered(size),
        }
        match std::mem::replace(&mut segment.state, outcome) {
            State::Free => self.free_bytes -= len,
            State::Controlled(_) if is_lost => link.congestion.get().on_lost(len),
            State::Controlled(sent) => {
                // The ack of an urgent burst's tail waits for data to ride on.
                let is_prompt = self.channel.lane == Lane::Bulk || segment.end() < self.next;
                let rtt = (segment.sends == 1 && is_prompt).then(|| now - segment.last_sent);
                link.congestion.get().on_acked(len, sent, rtt);
            }
            State::Lost => self.lost_segments -= 1,
            State::Held => {}
        }
        self.lost_segments += usize::from(is_lost);
    }

    pub(super) fn trim(&mut self) {
        if self.stream.trim() {
            self.segments.shrink_to(4);
        }
    }

    fn allowance_at(&self, link: &Link) -> Nanos {
        match self.channel.lane {
            Lane::Urgent if self.free_bytes < ALLOWANCE => link.pacer.ready_at(),
            _ => NEVER,
        }
    }

    /// When the channel next wants a packet to leave.
    pub(super) fn send_at(&self, link: &Link, spacing: Spacing) -> Nanos {
        let timers = self
            .probe_at
            .min(self.copies.send_at())
            .max(spacing.upkeep_at);
        if self.has_backlog() {
            let at = self.allowance_at(link).min(link.congestion.send_at());
            timers.min(if self.channel.lane == Lane::Urgent {
                at.max(spacing.data_at)
            } else {
                at
            })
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

    /// Writes repairs, oldest first, then what is new, then a probe. Says whether the channel had
    /// its turn: it had a backlog, and was allowed to send some of it.
    pub(super) fn write(&mut self, out: &mut PacketBuilder<'_, '_>) -> bool {
        let gate = self.open_gate(out.now, out.link);
        let mut has_new = false;
        if let Some(gate) = gate {
            while self.lost_segments > 0 && self.write_repair(gate, out) {}
            has_new = self.lost_segments == 0 && self.write_new(gate, out);
            self.probe_at = self.probe_at.min(self.next_probe(out.now, out.link));
        }
        if self.channel.lane == Lane::Urgent {
            if !has_new {
                let (room, is_first) = (self.room(out), !out.payload.has_message);
                out.payload.is_echo |= is_first && self.copies.is_echo_due(out.now);
                let run = self.copies.due(out.now, &mut self.segments, room, out.plan);
                if let Some(last) = self.segments[run.clone()].last() {
                    self.write_run(run, last.asks, out);
                }
            }
            self.copies.schedule(out.now, &self.segments, out.plan);
        }
        if self.probe_at <= out.now {
            self.write_probe(out);
        }
        gate.is_some()
    }

    /// The bytes that have left, and should leave on a second path too.
    fn unmirrored(&self) -> Range<u64> {
        self.mirrored.end.max(self.acked())..self.next.min(self.acked() + MIRRORED)
    }

    pub(super) fn has_unmirrored(&self) -> bool {
        !self.unmirrored().is_empty()
    }

    /// Writes them, and keeps no account: the peer's acks say what arrived by either path.
    pub(super) fn write_mirror(&mut self, out: &mut PacketBuilder<'_, '_>) {
        let (new, room) = (self.unmirrored(), self.room(out) as u64);
        let end = new.end.min(new.start + room);
        if end <= new.start {
            return;
        }
        let carry = (room - (end - new.start)).min(MIRROR_CARRY.min(out.plan.carry_bytes.into()));
        let earlier = self.mirrored.start.max(self.acked());
        let start = if new.start - earlier <= carry {
            earlier
        } else {
            new.start
        };
        let bytes = self.stream.get(start..end);
        (out.payload).data(self.channel, Number::Whole(start), true, bytes);
        out.payload.asks = true;
        out.link.pace(out.now, bytes.len());
        self.mirrored = new.start..end;
    }

    fn offset(&self, offset: u64, out: &PacketBuilder<'_, '_>) -> Number {
        let is_far = self.next - self.acked() >= SHORT_OFFSET_SPAN;
        Number::new(offset, is_far || out.whole_offsets)
    }

    fn room(&self, out: &PacketBuilder<'_, '_>) -> usize {
        let offset = self.offset(self.next, out);
        out.payload.data_room(offset).unwrap_or(0)
    }

    /// Writes neighbouring segments as one frame.
    fn write_run(&mut self, run: Range<usize>, asks: bool, out: &mut PacketBuilder<'_, '_>) {
        let bytes = self.segments[run.start].offset..self.segments[run.end - 1].end();
        let (offset, bytes) = (self.offset(bytes.start, out), self.stream.get(bytes));
        out.payload.data(self.channel, offset, asks, bytes);
        let size = SizeClass::of(out.payload.written().len() + ENVELOPE);
        for segment in &mut self.segments[run] {
            segment.size = segment.size.max(size);
            segment.sends = segment.sends.saturating_add(1);
            segment.echoes = segment.echoes.saturating_sub(1);
            segment.last_sent = out.now;
            segment.packet = out.number;
        }
    }

    fn start_flight(&mut self, gate: Gate, len: usize, out: &mut PacketBuilder<'_, '_>) -> State {
        if gate == Gate::Congestion {
            return State::Controlled(out.link.congestion.get().on_sent(out.now, len));
        }
        self.free_bytes += len;
        out.link.pace(out.now, len);
        State::Free
    }

    /// Writes the oldest run of lost segments, and says whether any of it fitted.
    fn write_repair(&mut self, gate: Gate, out: &mut PacketBuilder<'_, '_>) -> bool {
        let is_lost = |segment: &Segment| matches!(segment.state, State::Lost);
        let Some(first) = self.segments.iter().position(is_lost) else {
            return false;
        };
        let room = self.room(out);
        if room >= MIN_PIECE && usize::from(self.segments[first].len) > room {
            self.split_lost(first, room as u16);
        }
        let run = run_from(&self.segments, first, room, is_lost);
        if run.is_empty() {
            return false;
        }
        for index in run.clone() {
            self.segments[index].state =
                self.start_flight(gate, self.segments[index].len.into(), out);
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
    fn write_new(&mut self, gate: Gate, out: &mut PacketBuilder<'_, '_>) -> bool {
        let (room, sendable) = (self.room(out), self.sendable());
        let len = sendable.min(room).min(match self.channel.lane {
            Lane::Bulk => MAX_BULK_SEGMENT,
            _ => MAX_URGENT_SEGMENT,
        });
        if len == 0 || len < sendable.min(MIN_PIECE) {
            return false;
        }
        let (spare, echoes) = match gate {
            Gate::Allowance => {
                out.link.on_message(out.now, len, out.plan);
                let spare = (room - len).min(out.plan.carry_bytes.into());
                (spare, out.plan.echoes_for(sendable))
            }
            Gate::Congestion => (0, 0),
        };
        let first = recent(&self.segments, spare, out.plan).start;
        let asks = self.asks_until > self.next;
        // The next message of a rapid, quiet stream carries this one soon enough to be its first echo.
        let is_rapid = (self.segments.last()).is_some_and(|it| out.now <= it.first_sent + RAPID);
        let echoes = echoes.saturating_sub(u8::from(is_rapid && !asks));
        let segment = Segment {
            offset: self.next,
            len: len as u16,
            state: self.start_flight(gate, len, out),
            asks,
            sends: 0,
            // The first send is counted off like the others.
            echoes: 1 + echoes,
            is_paired: echoes > 0 && std::mem::take(&mut out.plan.pairs),
            size: SizeClass::default(),
            first_sent: out.now,
            last_sent: out.now,
            packet: out.number,
        };
        self.segments.push(segment);
        self.write_run(first..self.segments.len(), asks, out);
        // Only now, so that the offset has the form for which the room was reckoned.
        self.next += len as u64;
        out.payload.asks |= asks;
        out.payload.is_echo = false;
        true
    }

    /// Asks for an ack at once. The answer shows what was lost, so nothing is resent on a guess.
    fn write_probe(&mut self, out: &mut PacketBuilder<'_, '_>) {
        if out.plan.repeats {
            let is_earlier = |s: &Segment| matches!(s.state, State::Free) && s.packet < out.number;
            let run = run_from(
                &self.segments,
                0,
                self.room(out).min(PROBE_DATA),
                is_earlier,
            );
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
