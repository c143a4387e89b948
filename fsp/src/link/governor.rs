//! How many copies of urgent data a path's losses call for, and how many its rate can bear.

use super::losses::Losses;
use super::overload::Overload;
use crate::MAX_DATAGRAM;
use crate::time::{MS, Nanos, SECOND};
use crate::wire::frame::Report;

/// Echoes are added until a message misses all its early copies this seldom, which keeps the 99th
/// percentile at the path's own delay.
const MISSES: f32 = 0.004;
/// Where stalls already take the last percentile, each miss adds to them, and counts this many times.
const WEIGHT_WITH_STALLS: f32 = 5.0;
/// Loss comes in spells, so the first echo is bought early and kept long.
const LOSSY_FROM: f32 = 0.003;
const LOSSY_UNTIL: f32 = 0.0008;
/// An echo that is this likely to be lost with the copy before it is not worth sending. The first
/// gets more benefit of the doubt.
const USELESS: f32 = 0.55;
const FIRST_USELESS: f32 = 0.65;
/// If echoes leave this many misses, only time helps.
const LATE_FROM: f32 = 0.0055;

/// How long data is re-carried where nothing else protects it, where echoes do, and in fades.
const LONG_CARRY: Nanos = 180 * MS;
const SHORT_CARRY: Nanos = 50 * MS;
const FADE_CARRY: Nanos = SECOND;
/// Any later copy is late enough.
const ONE_CARRY: Nanos = 1;
/// What re-carried data may add to a new message's delay if it is seldom needed.
const CHEAP: Nanos = 2 * MS;

/// What a packet with a message costs beyond it, with IP and UDP.
const OVERHEAD: usize = 62;
/// A message and its copies may keep the path busy for this much of the time until the next.
/// The first echo saves the most, and may take more.
const LOAD_PERCENT: Nanos = 72;
const FIRST_ECHO_PERCENT: Nanos = 85;
/// Messages that are further apart than this are not likely to be regular.
const LONGEST_INTERVAL: Nanos = 70 * MS;
/// A queue this long may be of our own making.
pub(super) const STANDING_QUEUE: Nanos = 60 * MS;
/// Behind a queue this long a copy saves little of the delay, and may be adding to it. One is left,
/// and at twice the length none.
pub(super) const LONG_QUEUE: Nanos = 500 * MS;

/// The copies that urgent data gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Plan {
    pub(super) echoes: u8,
    /// Data rides on later packets until a copy has left this long after the first.
    pub(crate) carry: Nanos,
    /// Whether data that asks for no ack, and so may long be unacknowledged, rides only once.
    pub(crate) spares_quiet: bool,
    /// How many bytes of older messages may ride with the newest.
    pub(crate) carry_bytes: u16,
    /// Whether the message before rides with the last echo instead, where it delays nothing.
    pub(crate) carries_in_echo: bool,
    /// Whether such a copy gets a packet of its own if none leaves anyway.
    pub(crate) repeats: bool,
    /// Whether it gets that packet soon, so as to fall just after a fade.
    pub(crate) late_echoes: bool,
    /// Whether the first echo leaves at once, for the peer to measure the path's rate by.
    pub(crate) pairs: bool,
}

impl Plan {
    const CLEAN: Self = Self {
        echoes: 0,
        carry: LONG_CARRY,
        carry_bytes: MAX_DATAGRAM as u16,
        spares_quiet: true,
        carries_in_echo: false,
        repeats: true,
        late_echoes: false,
        pairs: false,
    };

    /// The echoes of data at the head of a backlog. Behind a long one, delay is past saving.
    pub(crate) fn echoes_for(self, backlog: usize) -> u8 {
        if backlog <= 4 * MAX_DATAGRAM {
            self.echoes.max(self.pairs.into())
        } else {
            0
        }
    }

    pub(super) fn without_echoes(self) -> Self {
        Self {
            echoes: 0,
            late_echoes: false,
            ..self
        }
    }

    /// Only what is new.
    pub(super) const BARE: Self = Self {
        carry: 0,
        repeats: false,
        ..Self::CLEAN
    };

    /// For a carrier that loses nothing.
    pub(super) const RELIABLE: Self = Self {
        carry_bytes: 0,
        ..Self::BARE
    };
}

#[derive(Debug)]
pub(super) struct Governor {
    plan: Plan,
    pub(super) overload: Overload,
    pub(super) is_lossy: bool,
    /// Whether the copies take a large part of the path's rate.
    pub(super) is_tight: bool,
    /// The mean size of the urgent data that leaves together, and the mean time until the next.
    eightfold_size: u32,
    interval: u32,
    last_message: Nanos,
}

impl Default for Governor {
    fn default() -> Self {
        Self {
            plan: Plan::CLEAN,
            overload: Overload::default(),
            is_lossy: false,
            is_tight: false,
            eightfold_size: 0,
            interval: LONGEST_INTERVAL as u32,
            last_message: 0,
        }
    }
}

impl Governor {
    pub(super) fn plan(&self) -> Plan {
        self.plan
    }

    /// Whether a missing answer more likely means a stall, into which copies should not be sent:
    /// the path has lost nothing, or is so slow that they would take long to drain.
    pub(super) fn is_wary(&self) -> bool {
        self.is_tight || !self.is_lossy
    }

    pub(super) fn on_message(&mut self, now: Nanos, len: usize) {
        let interval = now - std::mem::replace(&mut self.last_message, now);
        self.interval = (15 * self.interval + interval.min(LONGEST_INTERVAL) as u32) / 16;
        self.eightfold_size = self.eightfold_size - self.eightfold_size / 8 + len as u32;
    }

    pub(super) fn on_report(
        &mut self,
        report: &Report,
        queue: Nanos,
        stalls: bool,
        losses: &Losses,
    ) {
        let weight = if stalls { WEIGHT_WITH_STALLS } else { 1.0 };
        let loss = weight * losses.of_first();
        self.is_lossy = loss
            >= if self.is_lossy {
                LOSSY_UNTIL
            } else {
                LOSSY_FROM
            };
        let byte_time = report.byte_time.max(self.overload.byte_time());
        let bytes_in =
            |time: Nanos, byte_time| time.checked_div(byte_time).unwrap_or(1 << 20) as usize;
        let size = self.eightfold_size as usize / 8;
        let packet = size + OVERHEAD;
        let room_at = |percent, byte_time| {
            bytes_in(Nanos::from(self.interval) * percent / 100, byte_time).saturating_sub(packet)
        };
        let load = if queue < STANDING_QUEUE {
            LOAD_PERCENT
        } else {
            LOAD_PERCENT * 2 / 3
        };
        let room = room_at(load, byte_time);
        // An overload may have been someone else's, so only the measured rate can forbid that echo.
        let has_first_echo = room_at(FIRST_ECHO_PERCENT, report.byte_time) >= packet;
        let most_echoes = (room / packet).max(has_first_echo.into());
        self.is_tight = room < 3 * packet;

        let mut plan = Plan::CLEAN;
        let mut carry_bytes = bytes_in(CHEAP, byte_time);
        if self.is_lossy || report.receipt.reorders {
            let (echoes, misses) = echoes_among(most_echoes, MISSES / weight, losses);
            // An echo is also a second chance not to be held back.
            let echoes = echoes.max((report.receipt.reorders && most_echoes > 0).into());
            (plan.echoes, plan.spares_quiet) = (echoes, false);
            if losses.is_policed() {
                // More packets would be paid for with the next message's.
                (plan.echoes, plan.repeats) = (most_echoes.min(1) as u8, false);
            } else if misses < LATE_FROM && !losses.has_long_fades() {
                plan.carry = if echoes > 0 { SHORT_CARRY } else { LONG_CARRY };
            } else {
                // What is missed all the same should at least come with the next message.
                let room = room.saturating_sub(usize::from(echoes) * packet);
                (plan.carry, plan.late_echoes) = (FADE_CARRY, room >= packet + 2 * size);
                carry_bytes = if plan.late_echoes {
                    (room - packet) / 2
                } else {
                    room
                };
            }
        }
        let with_echoes = usize::from(plan.echoes) * packet + size;
        plan.carries_in_echo =
            carry_bytes < size && room_at(FIRST_ECHO_PERCENT, byte_time) >= with_echoes;
        plan.carry_bytes = carry_bytes.min(MAX_DATAGRAM) as u16;
        self.plan = match queue / LONG_QUEUE {
            0 => plan,
            1 => Plan {
                carry: ONE_CARRY,
                repeats: false,
                ..plan.without_echoes()
            },
            _ => Plan::BARE,
        };
    }
}

/// How many of `most` echoes are worth sending, and the chance that a message misses them all.
fn echoes_among(most: usize, aim: f32, losses: &Losses) -> (u8, f32) {
    let (mut echoes, mut misses) = (0, losses.of_first());
    for lost_too in losses.of_echoes().into_iter().take(most) {
        let is_wanted = match echoes {
            0 => lost_too < FIRST_USELESS,
            _ => lost_too < USELESS && misses > aim,
        };
        if !is_wanted {
            break;
        }
        (echoes, misses) = (echoes + 1, misses * lost_too);
    }
    (echoes, misses)
}
