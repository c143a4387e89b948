//! The optional copies of urgent data, which arrive before anyone could know that they are needed.
//!
//! An *echo* follows the first send within milliseconds, and mends random loss. A *re-carried*
//! copy rides on later packets, or is repeated in one of its own, and outlasts a burst.

use std::ops::Range;

use super::segment::{MAX_URGENT_SEGMENT, REPEAT, Segment, State, fitting, run_from};
use crate::link::governor::Plan;
use crate::time::{MS, NEVER, Nanos};

const ECHO_SPACING: Nanos = 2 * MS;
/// In fades, data is repeated after this long, which is just over half the usual tick, or after a
/// third of its age.
const LATE_SPACING: Nanos = 34 * MS;
/// Data that left this recently does not ride on an ack or another channel's packet.
const RIDE_SPACING: Nanos = 20 * MS;
/// Bounds what a rapid stream of messages is multiplied by.
const MAX_SENDS: u8 = 24;
/// How far back copies reach.
const MAX_RECENT: usize = 32;

/// The newest segments that are worth another copy and fit in `room` together.
pub(super) fn recent(segments: &[Segment], room: usize, plan: Plan) -> Range<usize> {
    let count = fitting(segments.iter().rev().take(MAX_RECENT), room, |segment| {
        matches!(segment.state, State::Free)
            && segment.sends < MAX_SENDS
            && (segment.asks || !plan.spares_quiet || segment.last_sent == segment.first_sent)
            && segment.last_sent - segment.first_sent < plan.carry
    });
    segments.len() - count..segments.len()
}

/// The same for a packet with nothing new, in which the newest segment is the message.
fn repeated(segments: &[Segment], room: usize, plan: Plan) -> Range<usize> {
    let newest = segments.last().map_or(0, |segment| segment.len);
    recent(segments, room.min((newest + plan.carry_bytes).into()), plan)
}

fn echo_at(segment: &Segment) -> Nanos {
    match segment.state {
        State::Free if segment.is_paired && segment.sends == 1 => segment.last_sent,
        State::Free if segment.echoes > 0 => segment.last_sent + ECHO_SPACING,
        _ => NEVER,
    }
}

/// When a channel's copies next need a packet of their own.
#[derive(Debug)]
pub(super) struct CopyTimers {
    echo_at: Nanos,
    repeat_at: Nanos,
}

impl CopyTimers {
    pub(super) const IDLE: Self = Self {
        echo_at: NEVER,
        repeat_at: NEVER,
    };

    pub(super) fn send_at(&self) -> Nanos {
        self.echo_at.min(self.repeat_at)
    }

    pub(super) fn is_echo_due(&self, now: Nanos) -> bool {
        self.echo_at <= now
    }

    /// The segments to copy into a packet that has nothing new of this channel.
    pub(super) fn due(
        &self,
        now: Nanos,
        all: &mut [Segment],
        room: usize,
        plan: Plan,
    ) -> Range<usize> {
        let is_rested = (all.last()).is_some_and(|last| last.last_sent + RIDE_SPACING <= now);
        if self.repeat_at <= now || (is_rested && self.echo_at > now) {
            return repeated(all, room, plan);
        }
        let mut newest = all.len().saturating_sub(MAX_RECENT)..all.len();
        let Some(first) = newest.find(|&index| echo_at(&all[index]) <= now) else {
            return 0..0;
        };
        let run = run_from(all, first, room, |segment| echo_at(segment) <= now);
        if run.is_empty() {
            (all[first].echoes, all[first].is_paired) = (0, false);
        } else if plan.carries_in_echo && all[first].echoes == 1 {
            let spare = room - (all[run.end - 1].end() - all[first].offset) as usize;
            let before = first.saturating_sub(1);
            return first - recent(&all[before..first], spare, plan).len()..run.end;
        }
        run
    }

    pub(super) fn schedule(&mut self, now: Nanos, segments: &[Segment], plan: Plan) {
        if self.echo_at != NEVER || segments.last().is_some_and(|last| last.echoes > 0) {
            let newest = segments.iter().rev().take(MAX_RECENT);
            self.echo_at = newest.map(echo_at).fold(NEVER, Nanos::min);
        }
        let newest = &segments[segments.len().saturating_sub(1)..];
        let room = if plan.repeats { MAX_URGENT_SEGMENT } else { 0 };
        self.repeat_at = newest[recent(newest, room, plan)]
            .last()
            .map_or(NEVER, |segment| {
                let wait = match plan.late_echoes {
                    true => {
                        ((segment.last_sent - segment.first_sent) / 3).clamp(LATE_SPACING, REPEAT)
                    }
                    false => REPEAT,
                };
                (segment.last_sent + wait).max(now + ECHO_SPACING)
            });
    }
}
