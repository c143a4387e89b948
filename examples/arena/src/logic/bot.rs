//! Bots. They see the world and work a stick like anyone else.

use super::fixed::{Angle, PIXEL, Point};
use super::input::{Skill, Stick};
use super::map::{CENTRE, TILE};
use super::pickup::{Item, Pad};
use super::ship::{Brain, Ship};
use super::weapon::{BLAST_RADIUS, Weapon};
use super::world::World;

struct Talent {
    /// Steps from seeing a rival to firing at it.
    reaction: u8,
    /// The most by which the aim is off, and how far it turns in a step.
    error: i32,
    turn: i32,
    /// The chance, in percent, of being ready to dash into a shot.
    parry: i32,
}

fn talent(skill: Skill) -> Talent {
    match skill {
        Skill::Easy => Talent {
            reaction: 45,
            error: 70,
            turn: 10,
            parry: 0,
        },
        Skill::Normal => Talent {
            reaction: 24,
            error: 42,
            turn: 18,
            parry: 15,
        },
        Skill::Hard => Talent {
            reaction: 10,
            error: 14,
            turn: 36,
            parry: 55,
        },
    }
}

/// The stick for ship `index`, and whether to dash.
pub(crate) fn think(brain: &mut Brain, world: &World, index: usize) -> (Stick, bool) {
    let (me, talent) = (&world.ships[index], talent(world.rules.skill));
    reconsider(brain, world, index, &talent);
    let target = world
        .rivals(index)
        .find(|(rival, _)| *rival == brain.target)
        .map(|(_, ship)| ship);
    let in_sight = target.filter(|ship| world.map().has_sight(me.at, ship.at));
    brain.seen = in_sight.map_or(0, |_| brain.seen.saturating_add(1));

    let heading = match (errand(world, me), in_sight) {
        (Some(goal), _) => world.map().waypoint(me.at, goal) - me.at,
        (None, Some(rival)) => circle(brain, world, me, rival),
        (None, None) => {
            world
                .map()
                .waypoint(me.at, target.map_or(CENTRE, |ship| ship.at))
                - me.at
        }
    };
    let heading = heading.with_length(TILE) + away_from_barrels(world, me);
    let wanted = match in_sight {
        Some(rival) => (mark(world, me, rival) - me.at)
            .angle()
            .turned(brain.error.into()),
        None => heading.angle(),
    };
    let aim = me.aim.towards(wanted, talent.turn);
    let spec = me.weapon.spec();
    let reach = spec.speed * i32::from(spec.life) * PIXEL * 4 / 5;
    let engaged = in_sight.filter(|rival| brain.seen > talent.reaction && rival.shield == 0);
    let firing =
        engaged.is_some_and(|rival| rival.at.is_within(reach, me.at)) && aim.to(wanted).abs() < 30;
    let ram = engaged.filter(|rival| brain.alert && rival.at.is_within(3 * TILE, me.at));
    let dash = me.dash_wait == 0 && (ram.is_some() || brain.alert && is_threatened(world, index));
    let heading = ram
        .filter(|_| dash)
        .map_or(heading, |rival| rival.at - me.at);
    (
        Stick {
            thrust: eight_ways(heading),
            aim,
            firing,
            pulse: false,
        },
        dash,
    )
}

fn reconsider(brain: &mut Brain, world: &World, index: usize, talent: &Talent) {
    brain.patience = brain.patience.saturating_sub(1);
    if brain.patience > 0 {
        return;
    }
    brain.patience = 15 + brain.rng.below(30) as u8;
    brain.clockwise ^= brain.rng.percent(35);
    brain.alert = brain.rng.percent(talent.parry);
    brain.error = brain.rng.spread(talent.error) as i8;
    let (at, leader) = (world.ships[index].at, world.leader());
    let cost = |(rival, ship): &(usize, &Ship)| {
        let hidden = !world.map().has_sight(at, ship.at);
        let appeal = i32::from(leader == Some(*rival)) + i32::from(brain.target == *rival);
        world.map().distance(at, ship.at) + 6 * i32::from(hidden) - 3 * appeal
            + i32::from(ship.health / 25)
    };
    let target = world
        .rivals(index)
        .min_by_key(cost)
        .map_or(index, |(rival, _)| rival);
    if target != brain.target {
        (brain.target, brain.seen) = (target, 0);
    }
}

/// Strafes round a rival at the distance that suits the weapon.
fn circle(brain: &mut Brain, world: &World, me: &Ship, rival: &Ship) -> Point {
    let range = TILE
        * match me.weapon {
            Weapon::Scatter => 2,
            Weapon::Blaster | Weapon::Ricochet => 5,
            Weapon::Rail | Weapon::Rockets => 8,
        };
    let offset = rival.at - me.at;
    let closing = ((offset.length() - range) * 64 / TILE).clamp(-128, 200);
    let veer = Angle::TURN / 4 - closing;
    let heading = offset
        .angle()
        .turned(if brain.clockwise { veer } else { -veer })
        .vector(TILE);
    if !world.map().blocks(me.at + heading) {
        return heading;
    }
    brain.clockwise = !brain.clockwise;
    world.map().waypoint(me.at, rival.at) - me.at
}

/// The item that is most worth the way to it, if any is.
fn errand(world: &World, me: &Ship) -> Option<Point> {
    let gain = |pad: &Pad| {
        let worth = match pad.item {
            Item::Weapon(_) if me.weapon == Weapon::Blaster => 9,
            Item::Weapon(_) => 0,
            Item::Repair => (70 - i32::from(me.health)) / 4,
            Item::Overdrive => 13,
        };
        (worth - world.map().distance(me.at, pad.at), pad.at)
    };
    let gains = world.pads.iter().filter(|pad| pad.wait == 0).map(gain);
    gains
        .filter(|(gain, _)| *gain > 0)
        .max_by_key(|(gain, _)| *gain)
        .map(|(_, at)| at)
}

/// Where to shoot: at a barrel beside the rival, or where the rival is going to be.
fn mark(world: &World, me: &Ship, rival: &Ship) -> Point {
    let barrel = world.barrels.iter().find(|barrel| {
        barrel.is_standing()
            && barrel.at.is_within(BLAST_RADIUS * 2 / 3, rival.at)
            && !barrel.at.is_within(BLAST_RADIUS, me.at)
    });
    let flight = (rival.at - me.at).length() / (me.weapon.spec().speed * PIXEL);
    barrel.map_or(rival.at + rival.velocity.scaled(flight * 2, 3), |barrel| {
        barrel.at
    })
}

fn away_from_barrels(world: &World, me: &Ship) -> Point {
    let mut push = Point::ZERO;
    for barrel in world.barrels.iter().filter(|barrel| barrel.is_standing()) {
        let away = (me.at - barrel.at).angle();
        if barrel.fuse > 0 && barrel.at.is_within(BLAST_RADIUS, me.at) {
            push += away.vector(3 * TILE);
        } else if barrel.at.is_within(TILE, me.at) {
            push += away.turned(Angle::TURN / 6).vector(TILE);
        }
    }
    push
}

fn is_threatened(world: &World, index: usize) -> bool {
    let at = world.ships[index].at;
    let mut hostile = world.shots.iter().filter(|shot| shot.owner != index);
    hostile.any(|shot| (shot.at + shot.velocity.scaled(4, 1)).is_within(2 * Ship::RADIUS, at))
}

fn eight_ways(heading: Point) -> (i8, i8) {
    let sign = |along: i32, across: i32| {
        (along.signum() * i32::from(along.abs() * 5 > across.abs() * 2)) as i8
    };
    (sign(heading.x, heading.y), sign(heading.y, heading.x))
}
