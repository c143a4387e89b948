//! The sending half of a reliable channel: what has been accepted, what has left, and what the
//! peer's acks say became of it.

mod copies;
mod write;

pub(crate) use write::Departure;

use super::fifo::Fifo;
use super::stream::Stream;
use crate::channel::Lane;
use crate::link::Link;
use crate::link::congestion::Sent;
use crate::time::{MS, NEVER, Nanos};
use crate::wire::cursor::varint_len;
use crate::wire::frame::{Ack, Number, OFFSET_BITS};
use crate::wire::{Violation, expand_from};
use crate::{Channel, SendError};

/// How often what goes unanswered is sent again. It never backs off.
pub(crate) const REPEAT: Nanos = 99 * MS;
/// How often a sender without credit asks for more, in case the grant was lost.
const CREDIT_PROBE: Nanos = 250 * MS;
/// Bounds the bookkeeping of tiny messages. Past it they wait, and then leave together.
const MAX_SEGMENTS: usize = 16_384;

#[derive(Clone, Copy, Debug)]
enum State {
    /// In flight, on the urgent lane's allowance.
    Free,
    /// In flight, within the congestion window.
    Controlled(Sent),
    Lost,
    /// The peer holds it, beyond a gap.
    Held,
}

/// Bytes that first left together.
#[derive(Clone, Copy, Debug)]
struct Segment {
    offset: u64,
    len: u16,
    state: State,
    asks: bool,
    /// How many times it has left.
    sends: u8,
    /// How many early echoes it is still due.
    echoes: u8,
    first_sent: Nanos,
    last_sent: Nanos,
    /// The number of the last packet that carried it.
    packet: u64,
}

impl Segment {
    fn end(&self) -> u64 {
        self.offset + u64::from(self.len)
    }

    fn is_in_flight(&self) -> bool {
        matches!(self.state, State::Free | State::Controlled(_))
    }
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
    echo_at: Nanos,
    repeat_at: Nanos,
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
            echo_at: NEVER,
            repeat_at: NEVER,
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
        let writable = self
            .turned_away
            .is_some_and(|size| self.has_room(size.max(capacity / 4), capacity));
        if writable {
            self.turned_away = None;
        }
        writable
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
            self.land(index, State::Held, now, link);
        }
        self.segments.discard(acked);
        let mut has_news = acked > 0;
        self.stream.discard_to(
            self.segments
                .first()
                .map_or(self.next, |segment| segment.offset),
        );
        for range in ack.ranges {
            let mut index = self
                .segments
                .partition_point(|segment| segment.offset < range.start);
            while let Some(segment) = self.segments.get(index).filter(|s| s.end() <= range.end) {
                if !matches!(segment.state, State::Held) {
                    self.land(index, State::Held, now, link);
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
            self.schedule_copies(now, link.plan(now));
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
                    self.land(index, State::Lost, now, link);
                }
            } else if segment.sends == 1 {
                // Whatever lies behind it left later still.
                break;
            }
        }
        self.lost_segments > before
    }

    /// Takes a segment out of flight, as held or as lost.
    fn land(&mut self, index: usize, outcome: State, now: Nanos, link: &mut Link) {
        let segment = &mut self.segments[index];
        let len = usize::from(segment.len);
        let is_lost = matches!(outcome, State::Lost);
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
}
