//! Ships: flying, dashing, taking damage and coming back.

use serde::{Deserialize, Serialize};

use super::bot::Brain;
use super::cue::CueKind;
use super::fixed::{Angle, PIXEL, Point};
use super::input::Stick;
use super::map::CENTRE;
use super::pickup::Barrel;
use super::weapon::Weapon;
use super::world::{SECOND, SHIPS, World};

const SPEED: i32 = 11 * PIXEL / 2;
const DASH_SPEED: i32 = 16 * PIXEL;
const DASH_STEPS: u8 = 11;
const RAM_DAMAGE: i32 = 45;
/// Below a ship's radius, so that its middle never enters a wall.
const TOP_SPEED: i32 = 17 * PIXEL;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Pilot {
    #[default]
    Nobody,
    Bot,
    Player,
    /// A bot, until the player is back.
    StandIn,
}

/// All timers count steps down to zero.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Ship {
    pub(crate) pilot: Pilot,
    pub(crate) name: String,
    pub(crate) at: Point,
    /// Where it was a step ago, for drawing between steps.
    pub(crate) previous: Point,
    pub(crate) velocity: Point,
    pub(crate) aim: Angle,
    pub(crate) health: u8,
    pub(crate) weapon: Weapon,
    pub(crate) ammo: u8,
    pub(crate) dash: u8,
    pub(crate) dash_wait: u8,
    pub(crate) shield: u8,
    pub(crate) respawn: u8,
    pub(crate) overdrive: u16,
    pub(crate) score: u16,
    pub(crate) kills: u16,
    pub(crate) deaths: u16,
    pub(crate) best_streak: u16,
    pub(super) streak: u16,
    pub(super) reload: u8,
    /// A press that comes a little early is kept for a moment.
    pub(super) tap: u8,
    pub(super) dash_press: u8,
    /// One bit for each ship that this dash has rammed.
    pub(super) rammed: u8,
    pub(super) stick: Stick,
    /// The steps since the stick changed.
    pub(super) silence: u16,
    pub(super) brain: Brain,
}

impl Ship {
    pub(crate) const RADIUS: i32 = 19 * PIXEL;
    pub(crate) const HEALTH: u8 = 100;
    pub(crate) const DASH_WAIT: u8 = 75;

    pub(crate) fn is_taken(&self) -> bool {
        self.pilot != Pilot::Nobody
    }

    pub(crate) fn is_alive(&self) -> bool {
        self.is_taken() && self.health > 0
    }

    pub(super) fn count_down(&mut self) {
        let Self {
            dash,
            dash_wait,
            shield,
            respawn,
            reload,
            tap,
            dash_press,
            ..
        } = self;
        for timer in [dash, dash_wait, shield, respawn, reload, tap, dash_press] {
            *timer = timer.saturating_sub(1);
        }
        self.overdrive = self.overdrive.saturating_sub(1);
        self.previous = self.at;
    }
}

impl World {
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

    pub(super) fn fly(&mut self, index: usize, stick: Stick) {
        let (map, open) = (self.map(), self.is_open());
        let ship = &mut self.ships[index];
        ship.aim = stick.aim;
        if !open {
            return;
        }
        let thrust = stick.direction();
        let dashes = ship.dash_press > 0 && ship.dash_wait == 0;
        if dashes {
            let heading = if thrust == Point::ZERO {
                ship.aim
            } else {
                thrust.angle()
            };
            ship.velocity = heading.vector(DASH_SPEED);
            (ship.dash, ship.dash_wait, ship.rammed) = (DASH_STEPS, Ship::DASH_WAIT, 0);
        } else if ship.dash == 0 {
            let speed = if ship.overdrive > 0 {
                SPEED * 5 / 4
            } else {
                SPEED
            };
            ship.velocity += (thrust.with_length(speed) - ship.velocity).scaled(1, 6);
        }
        if ship.velocity.length() > TOP_SPEED {
            ship.velocity = ship.velocity.with_length(TOP_SPEED);
        }
        ship.at = map.push_out(ship.at + ship.velocity, Ship::RADIUS);
        let (at, fires) = (ship.at, (stick.firing || ship.tap > 0) && ship.reload == 0);
        if dashes {
            self.cue(index, at, CueKind::Dashed);
        }
        if fires {
            self.fire(index);
        }
    }

    /// Keeps a ship out of the others and of barrels. A dash rams what it meets.
    pub(super) fn collide(&mut self, index: usize) {
        let (map, dashing) = (self.map(), self.ships[index].dash > 0);
        for other in (0..SHIPS).filter(|other| *other != index) {
            let offset = self.ships[index].at - self.ships[other].at;
            let overlap = 2 * Ship::RADIUS - offset.length();
            if overlap <= 0 || !self.ships[other].is_alive() {
                continue;
            }
            let ship = &mut self.ships[index];
            ship.at = map.push_out(ship.at + offset.with_length(overlap / 3), Ship::RADIUS);
            if dashing && ship.rammed & (1 << other) == 0 {
                ship.rammed |= 1 << other;
                let shove = ship.velocity;
                self.damage(other, index, RAM_DAMAGE, shove);
            }
        }
        let ship = &mut self.ships[index];
        for barrel in self
            .barrels
            .iter_mut()
            .filter(|barrel| barrel.is_standing())
        {
            let offset = ship.at - barrel.at;
            let overlap = Ship::RADIUS + Barrel::RADIUS - offset.length();
            if overlap > 0 {
                ship.at = map.push_out(ship.at + offset.with_length(overlap / 2), Ship::RADIUS);
                if dashing {
                    barrel.light(index);
                }
            }
        }
    }

    pub(super) fn damage(&mut self, victim: usize, by: usize, amount: i32, shove: Point) {
        let ship = &mut self.ships[victim];
        if !ship.is_alive() || ship.shield > 0 || ship.dash > 0 {
            return;
        }
        let amount = if ship.overdrive > 0 {
            amount / 2
        } else {
            amount
        };
        ship.health = ship.health.saturating_sub(amount as u8);
        ship.velocity += shove;
        let (at, destroyed) = (ship.at, ship.health == 0);
        self.cue(victim, at, CueKind::Hit);
        if destroyed {
            self.destroy(victim, by);
        }
    }

    fn destroy(&mut self, victim: usize, by: usize) {
        // The bounty on the leader keeps matches close.
        let points = match self.leader() {
            _ if by == victim => 0,
            Some(leader) if leader == victim => 2,
            _ => 1,
        };
        let ship = &mut self.ships[victim];
        (ship.respawn, ship.streak, ship.overdrive) = (3 * SECOND as u8 / 2, 0, 0);
        ship.deaths = ship.deaths.saturating_add(1);
        let at = ship.at;
        let killer = &mut self.ships[by];
        if points > 0 {
            killer.score = killer.score.saturating_add(points);
            killer.kills = killer.kills.saturating_add(1);
            killer.streak = killer.streak.saturating_add(1);
            killer.best_streak = killer.best_streak.max(killer.streak);
        }
        let streak = killer.streak;
        self.cue(victim, at, CueKind::Destroyed { by, points, streak });
    }
}
