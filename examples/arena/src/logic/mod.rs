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

use frame_sync_client::{
    Effect, Effects, Frame, Inputs, OperationExecutor, Params, Rollback, Seat, Snapshots, Start,
    States, Step, StepEvent,
};

pub(crate) use bot::think;
pub(crate) use cue::{Cue, CueKind};
pub(crate) use fixed::{Angle, PIXEL, Point, SECOND};
pub(crate) use input::{Command, Gamepad, Rules, Skill, Stick, decode, encode};
pub(crate) use pickup::{Barrel, Item, Pad};
pub(crate) use ship::{Brain, Pilot, Ship};
pub(crate) use step::advance;
pub(crate) use weapon::{BLAST_RADIUS, Shot, Weapon};
pub(crate) use world::{SHIPS, WINNING_SCORE, World, clean_name};

/// Raise this with every change to the rules: it keeps older players and replays out.
pub(crate) const BUILD: &str = "arena 1";
/// The most cues that wait for the screen. Catching up makes more than are worth showing.
const CUE_LIMIT: usize = 2048;

/// At 60 Hz a seat has two ships: its own, and this many further on that of a second player.
pub(crate) const SHARED_SEATS: usize = SHIPS / 2;

/// The usual parameters: 30 frames and 60 steps a second.
pub(crate) fn params() -> Params {
    Params::new("arena", SHIPS)
        .with_build(BUILD)
        .with_tick(Duration::from_millis(33))
        .with_multiple(2)
}

/// The parameters of a match with rollback: 60 frames a second, of one step each.
pub(crate) fn rollback_params() -> Params {
    Params::new("arena", SHARED_SEATS)
        .with_build(BUILD)
        .with_tick_hz(SECOND.into())
        .with_multiple(1)
}

/// The [`World`], as the client drives it.
#[derive(Default)]
pub(crate) struct Game {
    pub(crate) world: World,
    /// The last checksum, once a confirmed step has ended the match.
    pub(crate) result: Option<u64>,
    cues: Vec<Cue>,
    /// Whether the match is one with rollback. The fields below are only for that.
    has_rollback: bool,
    gamepads: Vec<Gamepad>,
    states: States<World>,
    effects: Effects<Cue>,
}

impl Game {
    pub(crate) fn has_rollback(&self) -> bool {
        self.has_rollback
    }

    /// Notes what a player on this machine is doing, for the next frame.
    pub(crate) fn set_gamepad(&mut self, player: usize, gamepad: Gamepad) {
        let players = self.gamepads.len().max(player + 1);
        self.gamepads.resize(players, Gamepad::default());
        self.gamepads[player].merge(gamepad);
    }

    /// What the steps of the last update have left for the screen.
    pub(crate) fn take_cues(&mut self) -> Vec<Cue> {
        while let Some(effect) = self.effects.poll() {
            let (cue, predicted) = match effect {
                Effect::Play(cue) => (cue, true),
                Effect::Confirm(cue) => (cue, false),
                // Sparks fade by themselves.
                Effect::Cancel(_) => continue,
            };
            self.cues.push(Cue { predicted, ..cue });
        }
        std::mem::take(&mut self.cues)
    }

    /// Takes the presses of a step with rollback, and gives each ship's stick.
    fn apply_gamepads(&mut self, step: &Step<'_>) -> [Option<Stick>; SHIPS] {
        let mut sticks = [None; SHIPS];
        for input in step.inputs() {
            let seat = input.seat().index();
            let index = seat + input.player() * SHARED_SEATS;
            if seat >= SHARED_SEATS || index >= SHIPS {
                continue;
            }
            if !self.world.ships[index].is_taken() || self.world.ships[index].pilot == Pilot::Bot {
                let name = format!("{:.8} 2", self.world.ships[seat].name);
                self.world.seat_player(index, name.as_bytes());
            }
            let gamepad: Gamepad = decode(input.bytes()).unwrap_or_default();
            (gamepad.presses()).for_each(|press| self.world.command(index, press));
            sticks[index] = Some(gamepad.stick);
        }
        sticks
    }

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
        if self.has_rollback {
            let sticks = self.apply_gamepads(step);
            return advance(&mut self.world, |index| sticks[index]);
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
            has_rollback: start.params().tick_hz() == Some(SECOND.into()),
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
        for cue in self.world.cues.drain(..) {
            match self.has_rollback {
                true => self.effects.emit(step, cue),
                false => self.cues.push(Cue { predicted, ..cue }),
            }
        }
        if !predicted {
            self.result = self.world.over.then(|| self.world.checksum());
        }
    }

    fn checksum(&self) -> Option<u64> {
        Some(self.world.checksum())
    }

    fn describe(&self) -> Option<String> {
        serde_json::to_string(&self.world).ok()
    }

    fn snapshots(&mut self) -> Option<&mut dyn Snapshots> {
        Some(self)
    }

    fn rollback(&mut self) -> Option<&mut dyn Rollback> {
        if self.has_rollback { Some(self) } else { None }
    }
}

impl Rollback for Game {
    fn input(&mut self, _: Frame, inputs: &mut Inputs) {
        for gamepad in &mut self.gamepads {
            inputs.push(&encode(gamepad));
            (gamepad.dash, gamepad.tap) = (false, false);
        }
    }

    fn keep(&mut self, slot: usize) {
        self.states.keep(slot, &self.world);
    }

    fn restore(&mut self, slot: usize) {
        self.states.restore(slot, &mut self.world);
    }

    fn undo(&mut self, step: u64) {
        self.effects.undo(step);
    }

    fn confirm(&mut self, step: u64) {
        self.effects.confirm(step);
        // A world that is over has stopped counting, so it names the step that decided it.
        let is_decided = self.world.over && u64::from(self.world.step) <= step + 1;
        self.result = is_decided.then(|| self.world.checksum());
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
