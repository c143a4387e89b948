//! The whole state of a match.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use super::cue::{Cue, CueKind};
use super::fixed::{PIXEL, Point, Rng, SECOND};
use super::input::{Command, Rules, encode};
use super::map::{CENTRE, MAPS, Map};
use super::pickup::{Barrel, Item, Pad};
use super::ship::{Brain, Pilot, Ship};
use super::weapon::{Shot, Weapon};

/// Ship *n* belongs to seat *n*.
pub(crate) const SHIPS: usize = 8;
pub(crate) const WINNING_SCORE: u16 = 20;
pub(crate) const NAME_LENGTH: usize = 10;
const COUNTDOWN: u32 = 3 * SECOND as u32;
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
        let mut rng = Rng::new(seed);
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

    /// Brings a ship in as far from its rivals as can be.
    pub(super) fn spawn(&mut self, index: usize) {
        let room = |site: &Point| {
            self.rivals(index)
                .map(|(_, ship)| (ship.at - *site).length())
                .min()
        };
        let at = self.map().sites(b'S').max_by_key(room).unwrap_or(CENTRE);
        let ship = &mut self.ships[index];
        (ship.at, ship.previous, ship.velocity) = (at, at, Point::ZERO);
        (ship.health, ship.shield, ship.aim) = (Ship::HEALTH, 120, (CENTRE - at).angle());
        (ship.weapon, ship.ammo) = (Weapon::Blaster, 0);
        self.cue(index, at, CueKind::Spawned);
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

    pub(crate) fn is_open(&self) -> bool {
        self.step >= self.opens
    }

    /// The steps left on the clock; negative in overtime.
    pub(crate) fn time_left(&self) -> i64 {
        i64::from(self.rules.seconds) * i64::from(SECOND)
            - i64::from(self.step.saturating_sub(self.opens))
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

    /// FNV-1a of the snapshot, which leaves no field out.
    pub(crate) fn checksum(&self) -> u64 {
        let mix = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        encode(self).into_iter().fold(0xcbf2_9ce4_8422_2325, mix)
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
