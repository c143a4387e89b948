//! How many copies of urgent data the link calls for, and how many it can bear.

use crate::MAX_DATAGRAM;
use crate::time::{MS, Nanos, SECOND};
use crate::wire::frame::Conditions;

/// A queue this long is taken to be of our own making.
pub(super) const STANDING_QUEUE: Nanos = 60 * MS;

/// The loss rates from which each further echo is bought. With them, all the early copies of a
/// message are lost about one time in 200 at most, which keeps the 99th percentile on the floor.
const ECHO_FROM: [f32; 4] = [0.003, 0.073, 0.16, 0.27];
/// Losses count as bursts from the first clustering on, until it falls below the second.
const BURSTS_FROM: f32 = 0.25;
const BURSTS_UNTIL: f32 = 0.12;

/// How long data is re-carried where nothing else protects it, and where echoes do.
const LONG_CARRY: Nanos = 250 * MS;
const SHORT_CARRY: Nanos = 50 * MS;
/// Any later copy is late enough.
const ONE_CARRY: Nanos = 1;

/// How long the queue must stay away before shed copies are tried again.
const CALM: Nanos = SECOND;
/// Copies that bring the queue back within this time are shed on less evidence, and stay shed four
/// times as long as before.
const PROBATION: Nanos = 4 * SECOND;
const PROBATION_QUEUE: Nanos = 32 * MS;
const MAX_PENALTY: Nanos = 64 * SECOND;
/// How long it takes, beyond a round trip, for a change to show in the reports.
const REACTION: Nanos = 400 * MS;

/// The copies that urgent data gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Plan {
    echoes: u8,
    /// Data rides on later packets until a copy has left this long after the first.
    pub(crate) carry: Nanos,
    /// Whether such a copy gets a packet of its own if none leaves anyway.
    pub(crate) repeats: bool,
    /// Whether copies are timed to fall just after most bursts have ended.
    pub(crate) late_echo: bool,
}

impl Default for Plan {
    fn default() -> Self {
        Self::CLEAN
    }
}

impl Plan {
    const CLEAN: Self = Self {
        echoes: 0,
        carry: LONG_CARRY,
        repeats: true,
        late_echo: false,
    };
    const BARE: Self = Self {
        echoes: 0,
        carry: 0,
        repeats: false,
        late_echo: false,
    };

    pub(crate) fn has_echoes(self) -> bool {
        self.echoes > 0
    }

    /// The echoes of data at the head of a backlog. Behind a long one, delay is past saving.
    pub(crate) fn echoes_for(self, backlog: usize) -> u8 {
        if backlog <= 4 * MAX_DATAGRAM {
            self.echoes
        } else {
            0
        }
    }

    pub(super) fn without_echoes(self) -> Self {
        Self {
            echoes: 0,
            late_echo: false,
            ..self
        }
    }

    /// Only what is new, and the message before it.
    pub(super) fn in_silence(self) -> Self {
        Self {
            carry: self.carry.min(ONE_CARRY),
            ..Self::BARE
        }
    }
}

/// One step in giving up copies to drain a queue.
#[derive(Clone, Copy, Debug, Default)]
struct Step {
    /// How long it lasted, or will last, at least.
    penalty: Nanos,
    /// When it may be taken back; or, once it has been, when its probation ends.
    until: Nanos,
}

#[derive(Debug, Default)]
pub(super) struct Governor {
    conditions: Conditions,
    in_bursts: bool,
    plan: Plan,
    /// Shedding all but one echo; all echoes, and all but one re-carried copy; and all copies.
    steps: [Step; 3],
    /// How many of the steps are in force.
    shed: usize,
    /// No more is shed before this, nor while the queue is shorter than it was at the last look.
    hold_until: Nanos,
    last_queue: Nanos,
    calm_since: Nanos,
}

impl Governor {
    pub(super) fn plan(&self) -> Plan {
        self.plan
    }

    pub(super) fn conditions(&self) -> Conditions {
        self.conditions
    }

    pub(super) fn on_report(&mut self, now: Nanos, conditions: Conditions, rtt: Nanos) {
        self.conditions = conditions;
        self.in_bursts = conditions.clustering >= BURSTS_FROM
            || (self.in_bursts && conditions.clustering >= BURSTS_UNTIL);
        let limit = if self.is_on_probation(now) {
            PROBATION_QUEUE
        } else {
            STANDING_QUEUE
        };
        if conditions.queue < limit {
            self.last_queue = 0;
            self.restore(now);
        } else {
            self.calm_since = now;
            if self.hold_until <= now {
                self.hold_until = now + rtt + REACTION;
                if conditions.queue >= std::mem::replace(&mut self.last_queue, conditions.queue) {
                    self.shed_more(now);
                }
            }
        }
        self.plan = self.plan_at(self.shed);
    }

    fn wanted(&self) -> Plan {
        let echoes = ECHO_FROM
            .iter()
            .filter(|&&from| self.conditions.loss >= from)
            .count() as u8;
        match echoes {
            0 => Plan::CLEAN,
            // An early echo would mostly die in the same burst, so one is traded for a late one.
            _ if self.in_bursts => Plan {
                echoes: echoes - 1,
                late_echo: true,
                ..Plan::CLEAN
            },
            _ => Plan {
                echoes,
                carry: SHORT_CARRY,
                ..Plan::CLEAN
            },
        }
    }

    fn plan_at(&self, shed: usize) -> Plan {
        let wanted = self.wanted();
        match shed {
            0 => wanted,
            1 => Plan {
                echoes: wanted.echoes.min(1),
                ..wanted
            },
            2 => Plan {
                carry: ONE_CARRY,
                ..wanted.without_echoes()
            },
            _ => Plan::BARE,
        }
    }

    fn is_on_probation(&self, now: Nanos) -> bool {
        self.steps
            .iter()
            .skip(self.shed)
            .take(2)
            .any(|step| now < step.until)
    }

    /// Takes the next step that saves anything.
    fn shed_more(&mut self, now: Nanos) {
        let before = self.plan_at(self.shed);
        while self.plan_at(self.shed) == before
            && let Some(step) = self.steps.get_mut(self.shed)
        {
            step.penalty = if now < step.until {
                MAX_PENALTY.min(4 * step.penalty)
            } else {
                CALM
            };
            step.until = now + step.penalty;
            self.shed += 1;
        }
    }

    fn restore(&mut self, now: Nanos) {
        if let Some(step) = self.steps[..self.shed].last_mut()
            && step.until.max(self.calm_since + CALM) <= now
        {
            step.until = now + PROBATION;
            self.calm_since = now;
            self.shed -= 1;
        }
    }
}
