//! A small action game that keeps account of its steps, rollbacks and effects.

use std::collections::BTreeMap;

use frame_sync_client::{
    Effect, Effects, Frame, Inputs, OperationExecutor, Rollback, Snapshots, Start, States, Step,
};
use frame_sync_proto::Seat;
use fsp::sim::Rng;

use super::pads::{Pad, Pads, buttons, pad_of};

/// The players that a seat may have.
const SHARING: usize = 2;

/// A button went down: the game's one effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Press {
    /// Counts every seat's players.
    pub player: usize,
    /// From 0 to 15.
    pub button: u32,
}

/// The game's state, which needs no library to run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Fight {
    /// The steps that have been run.
    pub steps: u64,
    /// Of every input so far.
    pub hash: u64,
    /// Each player's buttons in the last step.
    down: Vec<u16>,
}

impl Fight {
    /// Runs one step with each player's pad, and gives the buttons that went down.
    pub fn advance(&mut self, pads: &[Pad]) -> Vec<Press> {
        let mut presses = Vec::new();
        self.steps += 1;
        self.down.resize(pads.len(), 0);
        for (player, (pad, down)) in pads.iter().zip(&mut self.down).enumerate() {
            let new = buttons(*pad) & !std::mem::replace(down, buttons(*pad));
            let pressed = (0..16).filter(|button| new >> button & 1 == 1);
            presses.extend(pressed.map(|button| Press { player, button }));
        }
        pads.iter()
            .for_each(|pad| self.absorb(u64::from_be_bytes(*pad)));
        presses
    }

    fn absorb(&mut self, word: u64) {
        self.hash = Rng::new(self.hash ^ word).next_u64();
    }
}

/// What a game has been made to do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// Steps run, for the first time or again.
    pub steps: u64,
    /// Times that it went back.
    pub rollbacks: u64,
    /// The steps by which it did.
    pub undone_steps: u64,
    /// Updates that showed no new step.
    pub waits: u64,
}

impl Tally {
    /// Counts a return from the state `from` to the state `to`.
    pub fn count_rollback(&mut self, from: &Fight, to: &Fight) {
        self.rollbacks += 1;
        self.undone_steps += from.steps.saturating_sub(to.steps);
    }
}

/// A [`Fight`] on a client, with a pad for each local player.
#[derive(Clone, Debug, Default)]
pub struct Fighter {
    /// The state, which may be a guess.
    pub fight: Fight,
    /// What it has been made to do.
    pub tally: Tally,
    /// How often each press was played, cancelled and confirmed.
    pub effects: BTreeMap<Press, [u64; 3]>,
    /// Each step that was confirmed, in order, with the presses that it made.
    pub confirmed: Vec<(u64, Vec<Press>)>,
    /// The highest slot in which it has kept a state.
    pub highest_slot: usize,
    pads: Vec<Pads>,
    /// From this frame on the pads rest.
    end: Option<u32>,
    holds: bool,
    corrupt: bool,
    seats: usize,
    states: States<Fight>,
    open: Effects<Press>,
    /// By step: every player's pad and the presses, as it was last run.
    runs: Vec<(Vec<Pad>, Vec<Press>)>,
}

impl Fighter {
    /// A game with rollback, and up to two local players. With none, it gives no input.
    pub fn new(pads: impl IntoIterator<Item = Pads>) -> Self {
        Self {
            pads: pads.into_iter().collect(),
            ..Self::default()
        }
    }

    /// A game with snapshots alone, whose loop calls `hold`.
    pub fn holding(self) -> Self {
        Self {
            holds: true,
            ..self
        }
    }

    /// A game whose players let go at `frame`.
    pub fn until(self, frame: u32) -> Self {
        Self {
            end: Some(frame),
            ..self
        }
    }

    /// A game like this one, as its process begins.
    pub(super) fn restarted(&self) -> Self {
        Self {
            end: self.end,
            holds: self.holds,
            ..Self::new(self.pads.clone())
        }
    }

    fn pad(&self, player: usize, frame: u32) -> Pad {
        match self.end.is_some_and(|end| frame >= end) {
            true => Pad::default(),
            false => self.pads[player].at(frame),
        }
    }

    /// What a game that holds must hold for its next step.
    pub(super) fn to_hold(&self) -> Option<Pad> {
        self.holds.then(|| self.pad(0, self.fight.steps as u32))
    }

    /// Makes every step go wrong, until the state is replaced by a snapshot or a start.
    pub fn corrupt(&mut self) {
        self.corrupt = true;
    }

    /// Counts the effects of the last update.
    pub fn poll_effects(&mut self) {
        while let Some(effect) = self.open.poll() {
            let (press, kind) = match effect {
                Effect::Play(press) => (press, 0),
                Effect::Cancel(press) => (press, 1),
                Effect::Confirm(press) => (press, 2),
            };
            self.effects.entry(press).or_default()[kind] += 1;
        }
    }

    /// A player's pad in each step, as that was last run.
    pub fn pads_of(&self, seat: Seat, player: usize) -> Vec<Pad> {
        let index = seat.index() * SHARING + player;
        let runs = self.runs.iter();
        runs.map(|(pads, _)| pads.get(index).copied().unwrap_or_default())
            .collect()
    }
}

impl OperationExecutor for Fighter {
    fn start(&mut self, start: &Start) {
        (self.fight, self.states, self.corrupt) = Default::default();
        (self.fight.hash, self.seats) = (start.seed(), start.params().seats());
    }

    fn execute(&mut self, step: &Step<'_>) {
        assert_eq!(step.number(), self.fight.steps, "a step of another state");
        let pad = |index: usize| {
            let seat = Seat((index / SHARING) as u8);
            pad_of(match index % SHARING {
                0 if self.holds => step.held(seat),
                _ if self.holds => &[],
                player => step.input(seat, player),
            })
        };
        let pads: Vec<Pad> = (0..self.seats * SHARING).map(pad).collect();
        let presses = self.fight.advance(&pads);
        self.fight
            .absorb(step.present().len() as u64 | u64::from(self.corrupt) << 8);
        self.fight.absorb(step.events().count() as u64);
        for command in step.commands() {
            self.fight
                .absorb(u64::from_be_bytes(pad_of(command.payload())));
        }
        for press in presses.iter().filter(|_| !self.holds) {
            self.open.emit(step, *press);
        }
        self.tally.steps += 1;
        let index = step.number() as usize;
        self.runs
            .resize_with(self.runs.len().max(index + 1), Default::default);
        self.runs[index] = (pads, presses);
    }

    fn checksum(&self) -> Option<u64> {
        Some(self.fight.hash)
    }

    fn describe(&self) -> Option<String> {
        let Fight { steps, hash, .. } = &self.fight;
        Some(format!(r#"{{"steps":{steps},"hash":{hash}}}"#))
    }

    fn snapshots(&mut self) -> Option<&mut dyn Snapshots> {
        Some(self)
    }

    fn rollback(&mut self) -> Option<&mut dyn Rollback> {
        if self.holds { None } else { Some(self) }
    }
}

impl Rollback for Fighter {
    fn input(&mut self, frame: Frame, inputs: &mut Inputs) {
        (0..self.pads.len()).for_each(|player| inputs.push(&self.pad(player, frame.0)));
    }

    fn keep(&mut self, slot: usize) {
        self.highest_slot = self.highest_slot.max(slot);
        self.states.keep(slot, &self.fight);
    }

    fn restore(&mut self, slot: usize) {
        let from = self.fight.clone();
        self.states.restore(slot, &mut self.fight);
        self.tally.count_rollback(&from, &self.fight);
    }

    fn undo(&mut self, step: u64) {
        self.open.undo(step);
    }

    fn confirm(&mut self, step: u64) {
        self.open.confirm(step);
        let presses = self.runs[step as usize].1.clone();
        self.confirmed.push((step, presses));
    }
}

impl Snapshots for Fighter {
    fn save(&self, out: &mut Vec<u8>) {
        let Fight { steps, hash, down } = &self.fight;
        out.extend([steps, hash].into_iter().flat_map(|it| it.to_be_bytes()));
        out.extend(down.iter().flat_map(|down| down.to_be_bytes()));
    }

    fn load(&mut self, bytes: &[u8]) -> bool {
        let Some((words, down)) = bytes.split_at_checked(16) else {
            return false;
        };
        self.corrupt = false;
        self.fight = Fight {
            steps: u64::from_be_bytes(pad_of(words)),
            hash: u64::from_be_bytes(pad_of(&words[8..])),
            down: down.chunks(2).map(|it| buttons(pad_of(it))).collect(),
        };
        true
    }
}
