//! What a game is given: the start of a match, and its steps.

use std::time::Duration;

use frame_sync_proto::internal::{Entry, entries};
use frame_sync_proto::{EndReason, Frame, Params, RemovalReason, Seat, SeatSet};

use crate::input::{self, Input};
use crate::seats::Seats;

/// All from which a game may build its initial state.
///
/// A match that goes on from a saved game has the seed and the players of the first match, and the
/// saved state is loaded next.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Start {
    pub(crate) params: Params,
    /// The body of frame 0.
    pub(crate) body: Vec<u8>,
}

impl Start {
    /// The match's random seed.
    pub fn seed(&self) -> u64 {
        let seed = entries(&self.body).flatten().find_map(|entry| match entry {
            Entry::Start { seed } => Some(seed),
            _ => None,
        });
        seed.unwrap_or_default()
    }

    /// The match's parameters.
    pub fn params(&self) -> &Params {
        &self.params
    }

    /// The game time that one step stands for: the tick divided by the multiple.
    pub fn step_duration(&self) -> Duration {
        self.params.tick() / self.params.multiple()
    }

    /// The seats that start, lowest first, each with its start data. Those that come later are
    /// announced by [`StepEvent::Joined`].
    pub fn players(&self) -> impl Iterator<Item = (Seat, &[u8])> + Clone {
        entries(&self.body)
            .flatten()
            .filter_map(|entry| match entry {
                Entry::Joined { seat, data, .. } => Some((seat, data)),
                _ => None,
            })
    }
}

/// One logic step, also called a client frame. Server frame *n* makes the steps from
/// *n × multiple* on, and the first of them carries its commands.
#[derive(Clone, Copy, Debug)]
pub struct Step<'a> {
    pub(crate) number: u64,
    pub(crate) multiple: u32,
    pub(crate) body: &'a [u8],
    pub(crate) seats: &'a Seats,
    pub(crate) predicted: bool,
    pub(crate) repeated: bool,
    /// The seat whose input is known even in a predicted step.
    pub(crate) own: Option<Seat>,
}

impl<'a> Step<'a> {
    pub(crate) fn confirmed(number: u64, multiple: u32, body: &'a [u8], seats: &'a Seats) -> Self {
        Self {
            number,
            multiple,
            body,
            seats,
            predicted: false,
            repeated: false,
            own: None,
        }
    }

    /// The step's number, from 0. In a match that goes on from a saved game, it counts on from there.
    pub fn number(&self) -> u64 {
        self.seats.origin().first_step + self.number
    }

    /// The server frame that it belongs to. Every match counts its own frames from 0.
    pub fn frame(&self) -> Frame {
        Frame((self.number / u64::from(self.multiple)) as u32)
    }

    /// The commands to apply, in the same order on every machine.
    pub fn commands(&self) -> impl Iterator<Item = SyncCmd<'a>> + Clone + use<'a> {
        let body = if self.is_first() { self.body } else { &[] };
        entries(body).flatten().filter_map(|entry| match entry {
            Entry::Command { seat, payload } => Some(SyncCmd { seat, payload }),
            _ => None,
        })
    }

    /// What else happens in this step. Handle these before the commands, since a seat's first
    /// command can share a step with its arrival. Its last can share one with its departure.
    pub fn events(&self) -> impl Iterator<Item = StepEvent<'a>> + Clone + use<'a> {
        let (first, last) = (self.is_first(), self.is_last());
        let starting = self.frame() == Frame(0);
        let body = if first || last { self.body } else { &[] };
        let origin = self.seats.origin();
        let absent = match first && starting {
            true => origin.present.difference(self.present()),
            false => SeatSet::EMPTY,
        };
        let events = entries(body)
            .flatten()
            .filter_map(move |entry| match entry {
                // The state has them already, from `start` or from a saved game.
                Entry::Joined { seat, .. }
                    if starting && (origin.first_step == 0 || origin.present.contains(seat)) =>
                {
                    None
                }
                Entry::Joined { seat, .. } if origin.playing.contains(seat) => {
                    Some(StepEvent::Returned { seat })
                }
                Entry::Withdrawn { seat } if origin.playing.contains(seat) => {
                    Some(StepEvent::Left { seat })
                }
                _ => StepEvent::of(entry),
            });
        let dropped = absent.iter().map(|seat| StepEvent::Dropped { seat });
        dropped.chain(events.filter(move |event| match event {
            StepEvent::Paused { .. } | StepEvent::Ended { .. } => last,
            _ => first,
        }))
    }

    /// The input that `seat` is [holding](crate::Client::hold). It is empty, which a game should
    /// read as neutral, until the seat sets one and after it drops.
    pub fn held(&self, seat: Seat) -> &'a [u8] {
        self.seats.held(seat)
    }

    /// What a seat's local `player` gave to [`Rollback::input`](crate::Rollback::input) for this
    /// frame. It is empty, which a game should read as neutral, before the first input and while the
    /// seat is dropped.
    pub fn input(&self, seat: Seat, player: usize) -> &'a [u8] {
        let mut inputs = input::split(self.held(seat));
        inputs.nth(player).unwrap_or_default()
    }

    /// The [`input`](Self::input) of every player who has one, by seat and then by player.
    pub fn inputs(&self) -> impl Iterator<Item = Input<'a>> + use<'a> {
        let step = *self;
        self.present().iter().flat_map(move |seat| {
            let numbered = input::split(step.held(seat)).enumerate();
            numbered.map(move |(player, bytes)| Input {
                seat,
                player,
                bytes,
                predicted: step.predicted && step.own != Some(seat),
            })
        })
    }

    /// The seats that have joined, and have not dropped or gone.
    pub fn present(&self) -> SeatSet {
        self.seats.present()
    }

    /// Whether the step is a guess. It must change the state exactly as a confirmed step would.
    ///
    /// A game without [`Rollback`](crate::Rollback) runs every step once more as a confirmed one, for
    /// which its sounds and results may wait.
    pub fn is_predicted(&self) -> bool {
        self.predicted
    }

    /// Whether this step has been confirmed before. It is run again to rebuild the state, after a repair
    /// or an [`Event::Rewound`](crate::Event::Rewound), so its sounds have been played. One that
    /// replaces a lost step is new.
    pub fn is_repeated(&self) -> bool {
        self.repeated
    }

    fn is_first(&self) -> bool {
        self.number.is_multiple_of(self.multiple.into())
    }

    pub(crate) fn is_last(&self) -> bool {
        (self.number + 1).is_multiple_of(self.multiple.into())
    }
}

/// A copy of a [`Step`], for bindings that cannot hold a borrowed one.
#[derive(Debug, Default)]
pub struct OwnedStep {
    number: u64,
    multiple: u32,
    body: Vec<u8>,
    seats: Seats,
    predicted: bool,
    repeated: bool,
    own: Option<Seat>,
}

impl OwnedStep {
    /// Copies `step`, into the allocations of the last one.
    pub fn set(&mut self, step: &Step<'_>) {
        step.body.clone_into(&mut self.body);
        self.seats.copy_from(step.seats);
        (self.number, self.multiple, self.own) = (step.number, step.multiple, step.own);
        (self.predicted, self.repeated) = (step.predicted, step.repeated);
    }

    /// The step that was copied last, or an empty one.
    pub fn get(&self) -> Step<'_> {
        Step {
            predicted: self.predicted,
            repeated: self.repeated,
            own: self.own,
            ..Step::confirmed(self.number, self.multiple.max(1), &self.body, &self.seats)
        }
    }
}

/// A player's command, as every client executes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SyncCmd<'a> {
    seat: Seat,
    payload: &'a [u8],
}

impl<'a> SyncCmd<'a> {
    /// Who sent it. The relay vouches for this.
    pub fn seat(&self) -> Seat {
        self.seat
    }

    /// What was sent. Nobody has checked it: ignore one that is malformed or breaks the rules.
    pub fn payload(&self) -> &'a [u8] {
        self.payload
    }
}

/// Something other than a command that every client sees at the same step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StepEvent<'a> {
    /// A player took a free seat after the start.
    #[non_exhaustive]
    Joined {
        /// The seat.
        seat: Seat,
        /// Its start data.
        data: &'a [u8],
    },
    /// A player lost its connection, and may return.
    #[non_exhaustive]
    Dropped {
        /// The seat.
        seat: Seat,
    },
    /// A dropped player is back.
    #[non_exhaustive]
    Returned {
        /// The seat.
        seat: Seat,
    },
    /// A player left for good.
    #[non_exhaustive]
    Left {
        /// The seat.
        seat: Seat,
    },
    /// The relay took a player out for good.
    #[non_exhaustive]
    Removed {
        /// The seat.
        seat: Seat,
        /// Why.
        reason: RemovalReason,
    },
    /// This is the last step before a pause.
    #[non_exhaustive]
    Paused {
        /// Who asked for it.
        seat: Seat,
    },
    /// This is the first step after a pause.
    Resumed,
    /// Comes just before [`Resumed`](Self::Resumed) if the pause had its longest time, and no player ended it.
    PauseExpired,
    /// This is the last step of the match.
    #[non_exhaustive]
    Ended {
        /// Why.
        reason: EndReason,
    },
}

impl<'a> StepEvent<'a> {
    pub(crate) fn of(entry: Entry<'a>) -> Option<Self> {
        Some(match entry {
            Entry::Joined { seat, data, .. } => Self::Joined { seat, data },
            Entry::Dropped { seat } => Self::Dropped { seat },
            Entry::Returned { seat, .. } => Self::Returned { seat },
            Entry::Left { seat } => Self::Left { seat },
            Entry::Removed { seat, reason } => Self::Removed { seat, reason },
            Entry::Paused { seat } => Self::Paused { seat },
            Entry::Resumed => Self::Resumed,
            Entry::PauseExpired => Self::PauseExpired,
            Entry::End { reason, .. } => Self::Ended { reason },
            _ => return None,
        })
    }
}
