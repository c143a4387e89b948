//! The game's rules. Integers only, and nothing here knows of a screen, a clock or a socket.

#![deny(clippy::float_arithmetic)]

mod bot;
mod combat;
mod cue;
mod fixed;
mod flight;
mod input;
pub(crate) mod map;
mod pickup;
mod ship;
mod step;
#[cfg(test)]
mod tests;
mod weapon;
mod world;

use std::time::Duration;

use frame_sync_client::{OperationExecutor, Params, Seat, Snapshots, Start, Step, StepEvent};

pub(crate) use bot::think;
pub(crate) use cue::{Cue, CueKind};
pub(crate) use fixed::{Angle, PIXEL, Point, SECOND};
pub(crate) use input::{Command, Rules, Skill, Stick, decode, encode};
pub(crate) use pickup::{Barrel, Item, Pad};
pub(crate) use ship::{Brain, Pilot, Ship};
pub(crate) use step::advance;
pub(crate) use weapon::{BLAST_RADIUS, Shot, Weapon};
pub(crate) use world::{SHIPS, WINNING_SCORE, World, clean_name};

/// Raise this with every change to the rules: it keeps older players and replays out.
pub(crate) const BUILD: &str = "arena 1";
/// The most cues that wait for the screen. Catching up makes more than are worth showing.
const CUE_LIMIT: usize = 2048;

/// Every match has the same parameters: 30 frames and 60 steps a second.
pub(crate) fn params() -> Params {
    Params::new("arena", SHIPS)
        .with_build(BUILD)
        .with_tick(Duration::from_millis(33))
        .with_multiple(2)
}

/// The [`World`], as the client drives it.
#[derive(Default)]
pub(crate) struct Game {
    pub(crate) world: World,
    pub(crate) cues: Vec<Cue>,
    /// The last checksum, once a confirmed step has ended the match.
    pub(crate) result: Option<u64>,
}

impl Game {
    fn apply(&mut self, step: &Step<'_>) {
        for event in step.events() {
            if let StepEvent::Joined { seat, data, .. } = event {
                self.world.seat_player(seat.index(), data);
            }
        }
        for command in step.commands() {
            if let Some(decoded) = decode(command.payload()) {
                self.world.command(command.seat().index(), decoded);
            }
        }
        advance(&mut self.world, |index| {
            let seat = Seat(index as u8);
            step.present()
                .contains(seat)
                .then(|| decode(step.held(seat)).unwrap_or_default())
        });
    }
}

impl OperationExecutor for Game {
    fn start(&mut self, start: &Start) {
        *self = Self {
            world: World::new(start.seed()),
            ..Self::default()
        };
        for (seat, name) in start.players() {
            self.world.seat_player(seat.index(), name);
        }
    }

    fn execute(&mut self, step: &Step<'_>) {
        if !self.world.over {
            self.apply(step);
        }
        let predicted = step.is_predicted();
        if self.cues.len() > CUE_LIMIT {
            self.cues.clear();
        }
        self.cues.extend(
            self.world
                .cues
                .drain(..)
                .map(|cue| Cue { predicted, ..cue }),
        );
        if !predicted {
            self.result = self.world.over.then(|| self.world.checksum());
        }
    }

    fn checksum(&self) -> Option<u64> {
        Some(self.world.checksum())
    }

    fn snapshots(&mut self) -> Option<&mut dyn Snapshots> {
        Some(self)
    }
}

impl Snapshots for Game {
    fn save(&self, out: &mut Vec<u8>) {
        out.extend(encode(&self.world));
    }

    fn load(&mut self, bytes: &[u8]) -> bool {
        decode(bytes)
            .filter(World::is_sound)
            .map(|world| self.world = world)
            .is_some()
    }
}
