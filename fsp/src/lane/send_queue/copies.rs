//! The optional copies of urgent data, which arrive before anyone could know that they are needed.
//!
//! An *echo* follows the first send within milliseconds, and mends random loss. A *re-carried*
//! copy rides on later packets, or is repeated in one of its own, and outlasts a burst.

use std::ops::Range;

use super::write::{Departure, MAX_URGENT_SEGMENT};
use super::{REPEAT, Segment, SendQueue, State};
use crate::link::governor::Plan;
use crate::time::{MS, NEVER, Nanos};

const ECHO_SPACING: Nanos = 2 * MS;
/// In bursts, a message gets a copy at the end of each of these spans of its age, unless one has
/// left within the span. The first is usually the next message's packet.
const LATE_ECHOES: [Range<Nanos>; 2] = [20 * MS..70 * MS, 90 * MS..95 * MS];
/// Data that left this recently does not ride on an ack or another channel's packet.
const RIDE_SPACING: Nanos = 20 * MS;
/// Bounds what a rapid stream of messages is multiplied by.
const MAX_SENDS: u8 = 16;
/// This many messages in flight are a rapid stream.
const RAPID_STREAM: usize = 6;
/// How far back copies reach.
const MAX_RECENT: usize = 32;

impl Segment {
    fn is_worth_carrying(&self, plan: Plan) -> bool {
        matches!(self.state, State::Free)
            && self.sends < MAX_SENDS
            && self.last_sent - self.first_sent < plan.carry
    }

    fn echo_at(&self) -> Nanos {
        let is_owed = self.echoes > 0 && matches!(self.state, State::Free);
        if is_owed {
            self.last_sent + ECHO_SPACING
        } else {
            NEVER
        }
    }
}

impl SendQueue {
    /// The newest segments that are worth another copy and fit in `room` together.
    pub(super) fn recent(&self, mut room: usize, plan: Plan) -> Range<usize> {
        let fits = |segment: &&Segment| {
            let left = room.checked_sub(segment.len.into());
            left.map(|left| room = left).is_some() && segment.is_worth_carrying(plan)
        };
        let count = self
            .segments
            .iter()
            .rev()
            .take(MAX_RECENT)
            .take_while(fits)
            .count();
        self.segments.len() - count..self.segments.len()
    }

    fn echo_candidates(&self) -> Range<usize> {
        self.segments.len().saturating_sub(MAX_RECENT)..self.segments.len()
    }

    /// Adds copies to a packet that has nothing new of this channel.
    pub(super) fn write_copies(&mut self, out: &mut Departure<'_, '_>) {
        let (now, room) = (out.now, self.room(out));
        let is_rested = self
            .segments
            .last()
            .is_some_and(|last| last.last_sent + RIDE_SPACING <= now);
        let run = if self.repeat_at <= now || (is_rested && self.echo_at > now) {
            self.recent(room, out.plan)
        } else if let Some(first) = self
            .echo_candidates()
            .find(|&i| self.segments[i].echo_at() <= now)
        {
            let run = self.run_from(first, room, |segment| segment.echo_at() <= now);
            if run.is_empty() {
                self.segments[first].echoes = 0;
            }
            run
        } else {
            return;
        };
        if !run.is_empty() {
            let asks = self.segments[run.end - 1].asks;
            self.write_run(run, asks, out);
        }
    }

    /// Works out when copies next need a packet of their own.
    pub(super) fn schedule_copies(&mut self, now: Nanos, plan: Plan) {
        if plan.has_echoes() || self.echo_at != NEVER {
            let echoes = self.segments[self.echo_candidates()]
                .iter()
                .map(Segment::echo_at);
            self.echo_at = echoes.min().unwrap_or(NEVER);
        }

        let recent = self.recent(if plan.repeats { MAX_URGENT_SEGMENT } else { 0 }, plan);
        // In a rapid stream, the next message will take the late echo along.
        let grace = if recent.len() >= RAPID_STREAM {
            RIDE_SPACING
        } else {
            0
        };
        let due = |segment: &Segment| {
            let age = segment.last_sent - segment.first_sent;
            match LATE_ECHOES
                .iter()
                .find(|span| plan.late_echo && age < span.start)
            {
                Some(span) => (segment.first_sent + span.end).max(segment.last_sent + grace),
                None => segment.last_sent + REPEAT,
            }
        };
        let repeat_at = self.segments[recent].iter().map(due).min().unwrap_or(NEVER);
        self.repeat_at = repeat_at.max(now + ECHO_SPACING);
    }
}
