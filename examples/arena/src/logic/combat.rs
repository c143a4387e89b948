//! The flight of shots, and the damage that they do.

use super::cue::CueKind;
use super::fixed::{PIXEL, Point, SECOND};
use super::pickup::Barrel;
use super::ship::Ship;
use super::weapon::{BLAST_RADIUS, Shot, Weapon};
use super::world::{SHIPS, World};

const BLAST_DAMAGE: i32 = 85;
/// A shot moves no further than this between two checks, so that it cannot pass through a ship.
const STRIDE: i32 = 12 * PIXEL;

pub(super) fn fire(world: &mut World, owner: usize) {
    let ship = &mut world.ships[owner];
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
        let velocity = aim.turned(world.rng.spread(spec.spread)).vector(speed);
        let at = at + aim.vector(Ship::RADIUS - PIXEL);
        let (life, bounces) = (spec.life, spec.bounces);
        world.shots.push(Shot {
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
    world.cue(owner, at, CueKind::Fired(weapon, aim));
}

pub(super) fn move_shots(world: &mut World) {
    let mut shots = std::mem::take(&mut world.shots);
    shots.retain_mut(|shot| {
        shot.previous = shot.at;
        shot.straight = shot.straight.saturating_add(1);
        shot.life = shot.life.saturating_sub(1);
        if shot.weapon == Weapon::Rockets {
            home_in(world, shot);
        }
        let strides = shot.velocity.length() / STRIDE + 1;
        let flying = shot.life > 0 && (0..strides).all(|_| stride(world, shot, strides));
        if !flying && shot.weapon == Weapon::Rockets {
            blast(world, shot.at, shot.owner);
        }
        flying
    });
    world.shots = shots;
}

fn home_in(world: &World, shot: &mut Shot) {
    let heading = shot.velocity.angle();
    let offsets = world.rivals(shot.owner).map(|(_, ship)| ship.at - shot.at);
    let ahead = offsets.filter(|offset| heading.to(offset.angle()).abs() < 130);
    if let Some(offset) = ahead.min_by_key(|offset| offset.length()) {
        let speed = shot.weapon.spec().speed * PIXEL;
        shot.velocity = heading.towards(offset.angle(), 4).vector(speed);
    }
}

/// Moves a shot by one part in `strides` of a step, and says whether it flies on.
fn stride(world: &mut World, shot: &mut Shot, strides: i32) -> bool {
    let next = shot.at + shot.velocity.scaled(1, strides);
    if world.map().blocks(next) {
        world.cue(shot.owner, shot.at, CueKind::Sparked);
        return bounce(world, shot, next);
    }
    shot.at = next;
    let struck =
        |barrel: &&mut Barrel| barrel.is_standing() && barrel.at.is_within(Barrel::RADIUS, next);
    if let Some(barrel) = world.barrels.iter_mut().find(struck) {
        barrel.light(shot.owner);
        world.cue(shot.owner, next, CueKind::Sparked);
        return false;
    }
    let victim = world.rivals(shot.owner).find(|(index, ship)| {
        let reach = Ship::RADIUS + if ship.dash > 0 { 20 * PIXEL } else { 5 * PIXEL };
        shot.pierced & (1 << index) == 0 && ship.at.is_within(reach, next)
    });
    let victim = victim.map(|(index, _)| index);
    victim.is_none_or(|victim| strike(world, shot, victim))
}

fn bounce(world: &World, shot: &mut Shot, blocked: Point) -> bool {
    let Some(bounces) = shot.bounces.checked_sub(1) else {
        return false;
    };
    (shot.bounces, shot.straight) = (bounces, 0);
    let side = world.map().blocks(Point::new(blocked.x, shot.at.y));
    let top = world.map().blocks(Point::new(shot.at.x, blocked.y));
    if side || !top {
        shot.velocity.x = -shot.velocity.x;
    }
    if top || !side {
        shot.velocity.y = -shot.velocity.y;
    }
    true
}

fn strike(world: &mut World, shot: &mut Shot, victim: usize) -> bool {
    let spec = shot.weapon.spec();
    if world.ships[victim].dash > 0 {
        let back = world.ships[shot.owner].at - shot.at;
        shot.velocity = back.with_length((spec.speed + 4) * PIXEL);
        (shot.owner, shot.life, shot.pierced, shot.straight) = (victim, spec.life, 0, 0);
        world.cue(victim, shot.at, CueKind::Parried);
        return true;
    }
    damage(
        world,
        victim,
        shot.owner,
        spec.damage,
        shot.velocity.with_length(spec.damage * PIXEL / 8),
    );
    shot.pierced |= 1 << victim;
    shot.weapon == Weapon::Rail
}

/// An explosion, which hurts its cause too, though less.
pub(super) fn blast(world: &mut World, at: Point, by: usize) {
    world.cue(by, at, CueKind::Blast);
    for victim in 0..SHIPS {
        let offset = world.ships[victim].at - at;
        let depth = BLAST_RADIUS + Ship::RADIUS - offset.length();
        if depth > 0 && world.map().has_sight(at, at + offset) {
            let amount = 15 + (BLAST_DAMAGE - 15) * depth / BLAST_RADIUS;
            let amount = if victim == by { amount / 3 } else { amount };
            damage(world, victim, by, amount, offset.with_length(depth / 9));
        }
    }
    for barrel in &mut world.barrels {
        if barrel.is_standing() && barrel.at.is_within(BLAST_RADIUS, at) {
            barrel.light(by);
        }
    }
}

pub(super) fn damage(world: &mut World, victim: usize, by: usize, amount: i32, shove: Point) {
    let ship = &mut world.ships[victim];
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
    world.cue(victim, at, CueKind::Hit);
    if destroyed {
        destroy(world, victim, by);
    }
}

fn destroy(world: &mut World, victim: usize, by: usize) {
    // The bounty on the leader keeps matches close.
    let points = match world.leader() {
        _ if by == victim => 0,
        Some(leader) if leader == victim => 2,
        _ => 1,
    };
    let ship = &mut world.ships[victim];
    (ship.respawn, ship.streak, ship.overdrive) = (3 * SECOND as u8 / 2, 0, 0);
    ship.deaths = ship.deaths.saturating_add(1);
    let at = ship.at;
    let killer = &mut world.ships[by];
    if points > 0 {
        killer.score = killer.score.saturating_add(points);
        killer.kills = killer.kills.saturating_add(1);
        killer.streak = killer.streak.saturating_add(1);
        killer.best_streak = killer.best_streak.max(killer.streak);
    }
    let streak = killer.streak;
    world.cue(victim, at, CueKind::Destroyed { by, points, streak });
}
