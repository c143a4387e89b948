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

/// How long the queue must stay away before shed copies are tried again. It doubles each time that
/// they bring the queue back.
const MIN_CALM: Nanos = SECOND;
const MAX_CALM: Nanos = 32 * SECOND;
/// How long it takes, beyond a round trip, for a change to show in the reports.
const REACTION: Nanos = 400 * MS;

/// The copies that urgent data gets.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Plan {
    echoes: u8,
    /// Data rides on later packets until a copy has left this long after the first.
    pub(crate) carry: Nanos,
    /// Whether such a copy gets a packet of its own if none leaves anyway.
    pub(crate) repeats: bool,
    /// Whether one copy is timed to fall just after most bursts have ended.
    pub(crate) late_echo: bool,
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
            carry: self.carry.min(1),
            ..Self::BARE
        }
    }
}

/// What has been given up to drain a queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Shed {
    Nothing,
    AllButOneEcho,
    Echoes,
    AllCopies,
}

#[derive(Debug)]
pub(super) struct Governor {
    conditions: Conditions,
    in_bursts: bool,
    shed: Shed,
    plan: Plan,
    /// No more is shed before this.
    hold_until: Nanos,
    calm_since: Nanos,
    calm_needed: Nanos,
    /// When copies were last taken up again.
    restored_at: Option<Nanos>,
}

impl Default for Governor {
    fn default() -> Self {
        Self {
            conditions: Conditions::default(),
            in_bursts: false,
            shed: Shed::Nothing,
            plan: Plan::CLEAN,
            hold_until: 0,
            calm_since: 0,
            calm_needed: MIN_CALM,
            restored_at: None,
        }
    }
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
        self.in_bursts = conditions.clustering
            >= if self.in_bursts {
                BURSTS_UNTIL
            } else {
                BURSTS_FROM
            };
        let wanted = self.wanted();
        if conditions.queue >= STANDING_QUEUE {
            self.calm_since = now;
            if self.hold_until <= now {
                self.hold_until = now + rtt + REACTION;
                self.shed_more(now, wanted);
            }
        } else if self.shed != Shed::Nothing && self.calm_since + self.calm_needed <= now {
            self.restore(now);
        }
        self.plan = match self.shed {
            Shed::Nothing => wanted,
            Shed::AllButOneEcho => Plan {
                echoes: wanted.echoes.min(1),
                ..wanted
            },
            Shed::Echoes => Plan {
                carry: SHORT_CARRY,
                ..wanted.without_echoes()
            },
            Shed::AllCopies => Plan::BARE,
        };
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

    fn shed_more(&mut self, now: Nanos, wanted: Plan) {
        if let Some(restored_at) = self.restored_at.take() {
            let is_relapse = now < restored_at + 4 * MIN_CALM;
            self.calm_needed = if is_relapse {
                MAX_CALM.min(2 * self.calm_needed)
            } else {
                MIN_CALM
            };
        }
        self.shed = match self.shed {
            Shed::Nothing if wanted.echoes > 1 => Shed::AllButOneEcho,
            Shed::Nothing | Shed::AllButOneEcho => Shed::Echoes,
            Shed::Echoes | Shed::AllCopies => Shed::AllCopies,
        };
    }

    fn restore(&mut self, now: Nanos) {
        self.calm_since = now;
        self.restored_at = Some(now);
        self.shed = match self.shed {
            Shed::AllCopies => Shed::Echoes,
            Shed::Echoes => Shed::AllButOneEcho,
            Shed::AllButOneEcho | Shed::Nothing => Shed::Nothing,
        };
    }
}
