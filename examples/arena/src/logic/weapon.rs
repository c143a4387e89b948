//! Weapons, and the flight of their shots.

use serde::{Deserialize, Serialize};

use super::cue::CueKind;
use super::fixed::{PIXEL, Point};
use super::pickup::Barrel;
use super::ship::Ship;
use super::world::{SHIPS, World};

pub(crate) const BLAST_RADIUS: i32 = 130 * PIXEL;
const BLAST_DAMAGE: i32 = 85;
/// A shot moves no further than this between two checks, so that it cannot pass through a ship.
const STRIDE: i32 = 12 * PIXEL;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Weapon {
    #[default]
    Blaster,
    Scatter,
    Rail,
    Rockets,
    Ricochet,
}

/// Times are in steps, speeds in pixels a step, and the spread in parts of an `Angle`.
pub(crate) struct Spec {
    pub(crate) ammo: u8,
    pub(crate) speed: i32,
    pub(crate) life: u8,
    reload: u8,
    damage: i32,
    pellets: u8,
    spread: i32,
    bounces: u8,
    recoil: i32,
}

impl Weapon {
    pub(crate) const SPECIAL: [Self; 4] =
        [Self::Scatter, Self::Rail, Self::Rockets, Self::Ricochet];

    #[rustfmt::skip]
    pub(crate) fn spec(self) -> Spec {
        match self {
            Self::Blaster  => Spec { ammo: 0,  speed: 15, life: 55,  reload: 10, damage: 17, pellets: 1, spread: 4,  bounces: 0, recoil: 0 },
            Self::Scatter  => Spec { ammo: 8,  speed: 16, life: 24,  reload: 32, damage: 14, pellets: 8, spread: 42, bounces: 0, recoil: 6 },
            Self::Rail     => Spec { ammo: 6,  speed: 56, life: 28,  reload: 44, damage: 70, pellets: 1, spread: 0,  bounces: 2, recoil: 5 },
            Self::Rockets  => Spec { ammo: 5,  speed: 10, life: 100, reload: 40, damage: 10, pellets: 1, spread: 0,  bounces: 0, recoil: 3 },
            Self::Ricochet => Spec { ammo: 48, speed: 15, life: 70,  reload: 4,  damage: 11, pellets: 1, spread: 14, bounces: 2, recoil: 0 },
        }
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Shot {
    pub(crate) weapon: Weapon,
    pub(crate) owner: usize,
    pub(crate) at: Point,
    pub(crate) previous: Point,
    pub(crate) velocity: Point,
    /// The steps since it last turned back, which is as far as its trail may reach.
    pub(crate) straight: u8,
    life: u8,
    bounces: u8,
    /// One bit for each ship that a rail shot has passed through.
    pierced: u8,
}

impl World {
    pub(super) fn fire(&mut self, owner: usize) {
        let ship = &mut self.ships[owner];
        let (weapon, spec, aim, at) = (ship.weapon, ship.weapon.spec(), ship.aim, ship.at);
        ship.reload = if ship.overdrive > 0 {
            spec.reload / 2
        } else {
            spec.reload
        };
        ship.tap = 0;
        ship.shield = 0;
        ship.velocity += aim.vector(-spec.recoil * PIXEL);
        ship.ammo = ship.ammo.saturating_sub(1);
        if ship.ammo == 0 {
            ship.weapon = Weapon::Blaster;
        }
        for pellet in 0..spec.pellets {
            let speed = spec.speed * PIXEL - i32::from(pellet) * PIXEL / 2;
            let velocity = aim.turned(self.rng.spread(spec.spread)).vector(speed);
            let at = at + aim.vector(Ship::RADIUS - PIXEL);
            let (life, bounces) = (spec.life, spec.bounces);
            self.shots.push(Shot {
                weapon,
                owner,
                at,
                previous: at,
                velocity,
                straight: 0,
                life,
                bounces,
                pierced: 0,
            });
        }
        self.cue(owner, at, CueKind::Fired(weapon, aim));
    }

    pub(super) fn move_shots(&mut self) {
        let mut shots = std::mem::take(&mut self.shots);
        shots.retain_mut(|shot| {
            shot.previous = shot.at;
            shot.straight = shot.straight.saturating_add(1);
            shot.life = shot.life.saturating_sub(1);
            if shot.weapon == Weapon::Rockets {
                self.home_in(shot);
            }
            let strides = shot.velocity.length() / STRIDE + 1;
            let flying = shot.life > 0 && (0..strides).all(|_| self.stride(shot, strides));
            if !flying && shot.weapon == Weapon::Rockets {
                self.blast(shot.at, shot.owner);
            }
            flying
        });
        self.shots = shots;
    }

    fn home_in(&self, shot: &mut Shot) {
        let heading = shot.velocity.angle();
        let offsets = self.rivals(shot.owner).map(|(_, ship)| ship.at - shot.at);
        let ahead = offsets.filter(|offset| heading.to(offset.angle()).abs() < 130);
        if let Some(offset) = ahead.min_by_key(|offset| offset.length()) {
            let speed = shot.weapon.spec().speed * PIXEL;
            shot.velocity = heading.towards(offset.angle(), 4).vector(speed);
        }
    }

    /// Moves a shot by one part in `strides` of a step, and says whether it flies on.
    fn stride(&mut self, shot: &mut Shot, strides: i32) -> bool {
        let next = shot.at + shot.velocity.scaled(1, strides);
        if self.map().blocks(next) {
            self.cue(shot.owner, shot.at, CueKind::Sparked);
            return self.bounce(shot, next);
        }
        shot.at = next;
        let struck = |barrel: &&mut Barrel| {
            barrel.is_standing() && barrel.at.is_within(Barrel::RADIUS, next)
        };
        if let Some(barrel) = self.barrels.iter_mut().find(struck) {
            barrel.light(shot.owner);
            self.cue(shot.owner, next, CueKind::Sparked);
            return false;
        }
        let victim = self.rivals(shot.owner).find(|(index, ship)| {
            let reach = Ship::RADIUS + if ship.dash > 0 { 20 * PIXEL } else { 5 * PIXEL };
            shot.pierced & (1 << index) == 0 && ship.at.is_within(reach, next)
        });
        let victim = victim.map(|(index, _)| index);
        victim.is_none_or(|victim| self.strike(shot, victim))
    }

    fn bounce(&self, shot: &mut Shot, blocked: Point) -> bool {
        let Some(bounces) = shot.bounces.checked_sub(1) else {
            return false;
        };
        (shot.bounces, shot.straight) = (bounces, 0);
        let side = self.map().blocks(Point::new(blocked.x, shot.at.y));
        let top = self.map().blocks(Point::new(shot.at.x, blocked.y));
        if side || !top {
            shot.velocity.x = -shot.velocity.x;
        }
        if top || !side {
            shot.velocity.y = -shot.velocity.y;
        }
        true
    }

    fn strike(&mut self, shot: &mut Shot, victim: usize) -> bool {
        let spec = shot.weapon.spec();
        if self.ships[victim].dash > 0 {
            let back = self.ships[shot.owner].at - shot.at;
            shot.velocity = back.with_length((spec.speed + 4) * PIXEL);
            (shot.owner, shot.life, shot.pierced, shot.straight) = (victim, spec.life, 0, 0);
            self.cue(victim, shot.at, CueKind::Parried);
            return true;
        }
        self.damage(
            victim,
            shot.owner,
            spec.damage,
            shot.velocity.with_length(spec.damage * PIXEL / 8),
        );
        shot.pierced |= 1 << victim;
        shot.weapon == Weapon::Rail
    }

    /// An explosion, which hurts its cause too, though less.
    pub(super) fn blast(&mut self, at: Point, by: usize) {
        self.cue(by, at, CueKind::Blast);
        for victim in 0..SHIPS {
            let offset = self.ships[victim].at - at;
            let depth = BLAST_RADIUS + Ship::RADIUS - offset.length();
            if depth > 0 && self.map().has_sight(at, at + offset) {
                let damage = 15 + (BLAST_DAMAGE - 15) * depth / BLAST_RADIUS;
                let damage = if victim == by { damage / 3 } else { damage };
                self.damage(victim, by, damage, offset.with_length(depth / 9));
            }
        }
        for barrel in &mut self.barrels {
            if barrel.is_standing() && barrel.at.is_within(BLAST_RADIUS, at) {
                barrel.light(by);
            }
        }
    }
}
