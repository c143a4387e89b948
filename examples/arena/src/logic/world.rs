//! The whole state of a match, and the order in which a step changes it.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use super::bot::Brain;
use super::cue::{Cue, CueKind};
use super::fixed::{PIXEL, Point, Rng};
use super::input::{Command, Rules, Stick};
use super::map::{CENTRE, MAPS, Map};
use super::pickup::{Barrel, Item, Pad};
use super::ship::{Pilot, Ship};
use super::weapon::{Shot, Weapon};

/// Ship *n* belongs to seat *n*.
pub(crate) const SHIPS: usize = 8;
/// Steps in a second of the match's clock.
pub(crate) const SECOND: u16 = 60;
pub(crate) const WINNING_SCORE: u16 = 20;
pub(crate) const NAME_LENGTH: usize = 10;
const COUNTDOWN: u32 = 3 * SECOND as u32;
const STAND_IN_AFTER: u16 = 3 * SECOND / 2;
const BOT_NAMES: [&str; SHIPS] = [
    "Ack", "Nagle", "Burst", "Nonce", "Epoch", "Tick", "Echo", "Jitter",
];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct World {
    pub(crate) step: u32,
    /// The step at which the countdown ends.
    pub(crate) opens: u32,
    /// Nothing changes any more, so all players end on one checksum whenever they stop.
    pub(crate) over: bool,
    pub(crate) rules: Rules,
    pub(crate) ships: [Ship; SHIPS],
    pub(crate) shots: Vec<Shot>,
    pub(crate) pads: Vec<Pad>,
    pub(crate) barrels: Vec<Barrel>,
    pub(super) rng: Rng,
    map: usize,
    has_rules: bool,
    #[serde(skip)]
    pub(crate) cues: Vec<Cue>,
}

impl World {
    pub(crate) fn new(seed: u64) -> Self {
        let mut rng = Rng(seed);
        let map = rng.below(MAPS.len() as i32) as usize;
        let pad = |at, item| Pad { at, item, wait: 0 };
        let weapons = MAPS[map].sites(b'W').zip(Weapon::SPECIAL);
        let mut pads: Vec<Pad> = weapons
            .map(|(at, weapon)| pad(at, Item::Weapon(weapon)))
            .collect();
        pads.extend(MAPS[map].sites(b'H').map(|at| pad(at, Item::Repair)));
        pads.push(Pad {
            wait: 15 * SECOND,
            ..pad(CENTRE, Item::Overdrive)
        });
        let barrel = |at| Barrel {
            at,
            wait: 0,
            fuse: 0,
            lit_by: 0,
        };
        let barrels = MAPS[map].sites(b'B').map(barrel).collect();
        Self {
            opens: COUNTDOWN,
            pads,
            barrels,
            rng,
            map,
            ..Self::default()
        }
    }

    pub(crate) fn map(&self) -> &'static Map {
        &MAPS[self.map]
    }

    /// Gives a ship to a player, out of a bot's hands if need be.
    pub(crate) fn seat_player(&mut self, index: usize, name: &[u8]) {
        if index < SHIPS {
            self.launch(index, Pilot::Player, &clean_name(name));
        }
    }

    fn launch(&mut self, index: usize, pilot: Pilot, name: &str) {
        let brain = Brain::new(self.rng.below(i32::MAX) as u64);
        self.ships[index] = Ship {
            pilot,
            name: name.into(),
            brain,
            ..Ship::default()
        };
        self.spawn(index);
    }

    pub(crate) fn command(&mut self, index: usize, command: Command) {
        match (command, self.ships.get_mut(index)) {
            (Command::Dash, Some(ship)) => ship.dash_press = 8,
            (Command::Tap, Some(ship)) => ship.tap = 8,
            (Command::Rules(rules), _) if !self.has_rules => self.adopt(rules),
            _ => {}
        }
    }

    pub(crate) fn adopt(&mut self, rules: Rules) {
        (self.rules, self.has_rules) = (rules, true);
        if rules.drill {
            self.opens = self.step;
        }
        // From the top, since players who come late get the lowest free seats.
        let free: Vec<usize> = (0..SHIPS)
            .rev()
            .filter(|index| !self.ships[*index].is_taken())
            .collect();
        for index in free.into_iter().take(rules.bots.into()) {
            self.launch(index, Pilot::Bot, BOT_NAMES[index]);
        }
    }

    /// Runs one step. `held` gives a seat's stick, or nothing if nobody is there.
    pub(crate) fn advance(&mut self, held: impl Fn(usize) -> Option<Stick>) {
        self.step += 1;
        // Who moves first wins a tie, so the turn goes round.
        let first = self.step as usize;
        for index in (first..first + SHIPS).map(|turn| turn % SHIPS) {
            if !self.ships[index].is_taken() {
                continue;
            }
            self.ships[index].count_down();
            let stick = self.stick(index, held(index));
            if self.ships[index].is_alive() {
                self.fly(index, stick);
                self.collide(index);
            } else if self.ships[index].respawn == 0 {
                self.spawn(index);
            }
        }
        self.move_shots();
        self.tend_pads();
        self.tend_barrels();
        if self.is_decided() {
            self.over = true;
            self.shots.clear();
            self.ships
                .iter_mut()
                .for_each(|ship| ship.previous = ship.at);
        }
    }

    /// The player's stick, or a bot's for a ship whose player is not heard from.
    fn stick(&mut self, index: usize, held: Option<Stick>) -> Stick {
        let ship = &mut self.ships[index];
        if ship.pilot != Pilot::Bot {
            let changed = held.is_some_and(|stick| stick != ship.stick);
            ship.silence = if changed {
                0
            } else {
                ship.silence.saturating_add(1)
            };
            ship.stick = held.unwrap_or(ship.stick);
            if held.is_some() && ship.silence < STAND_IN_AFTER {
                ship.pilot = Pilot::Player;
                return ship.stick;
            }
            ship.pilot = Pilot::StandIn;
        }
        let mut brain = std::mem::take(&mut ship.brain);
        let (stick, dash) = brain.think(self, index);
        self.ships[index].brain = brain;
        if dash {
            self.command(index, Command::Dash);
        }
        stick
    }

    pub(crate) fn is_open(&self) -> bool {
        self.step >= self.opens
    }

    /// The steps left on the clock; negative in overtime.
    pub(crate) fn time_left(&self) -> i64 {
        i64::from(self.rules.seconds) * i64::from(SECOND)
            - i64::from(self.step.saturating_sub(self.opens))
    }

    fn is_decided(&self) -> bool {
        if self.rules.drill {
            return self.time_left() <= 0;
        }
        let overtime = i64::from(self.rules.seconds) * i64::from(SECOND) / 6;
        let has_won =
            |leader: usize| self.time_left() <= 0 || self.ships[leader].score >= WINNING_SCORE;
        self.leader().is_some_and(has_won) || self.time_left() <= -overtime
    }

    /// The ship with more points than any other.
    pub(crate) fn leader(&self) -> Option<usize> {
        let best = self
            .ships
            .iter()
            .map(|ship| ship.score)
            .max()
            .filter(|best| *best > 0)?;
        let mut leaders = (0..SHIPS).filter(|index| self.ships[*index].score == best);
        leaders.next().filter(|_| leaders.next().is_none())
    }

    /// The ships in the match, best first.
    pub(crate) fn standings(&self) -> Vec<usize> {
        let mut order: Vec<usize> = (0..SHIPS)
            .filter(|index| self.ships[*index].is_taken())
            .collect();
        order.sort_by_key(|index| (Reverse(self.ships[*index].score), self.ships[*index].deaths));
        order
    }

    /// The living ships other than `index`.
    pub(super) fn rivals(&self, index: usize) -> impl Iterator<Item = (usize, &Ship)> {
        self.ships
            .iter()
            .enumerate()
            .filter(move |(other, ship)| *other != index && ship.is_alive())
    }

    pub(super) fn cue(&mut self, ship: usize, at: Point, kind: CueKind) {
        self.cues.push(Cue {
            step: self.step,
            ship,
            at,
            kind,
            predicted: false,
        });
    }

    /// Whether steps can run on this state without an overflow or an index out of range. A
    /// snapshot comes from another player.
    pub(super) fn is_sound(&self) -> bool {
        let placed = |at: Point| at.is_bounded_by(2048 * PIXEL);
        let moving = |at, velocity: Point| placed(at) && velocity.is_bounded_by(512 * PIXEL);
        let ship =
            |ship: &Ship| moving(ship.at, ship.velocity) && ship.name.len() <= 4 * NAME_LENGTH;
        self.map < MAPS.len()
            && self.step < u32::MAX / 2
            && self.shots.len() + self.pads.len() + self.barrels.len() <= 2048
            && self.ships.iter().all(ship)
            && self
                .shots
                .iter()
                .all(|shot| moving(shot.at, shot.velocity) && shot.owner < SHIPS)
            && self.pads.iter().all(|pad| placed(pad.at))
            && self
                .barrels
                .iter()
                .all(|barrel| placed(barrel.at) && barrel.lit_by < SHIPS)
    }
}

/// A name fit to show, from whatever a player sent.
pub(crate) fn clean_name(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes);
    let name: String = text
        .trim()
        .chars()
        .filter(|c| !c.is_control())
        .take(NAME_LENGTH)
        .collect();
    if name.is_empty() {
        "Player".into()
    } else {
        name
    }
}
