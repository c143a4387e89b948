//! How ships fly, dash and collide.

use super::combat::{damage, fire};
use super::cue::CueKind;
use super::fixed::{PIXEL, Point};
use super::input::Stick;
use super::pickup::Barrel;
use super::ship::Ship;
use super::world::{SHIPS, World};

const SPEED: i32 = 11 * PIXEL / 2;
const DASH_SPEED: i32 = 16 * PIXEL;
const DASH_STEPS: u8 = 11;
const RAM_DAMAGE: i32 = 45;
/// Below a ship's radius, so that its middle never enters a wall.
const TOP_SPEED: i32 = 17 * PIXEL;

pub(super) fn fly(world: &mut World, index: usize, stick: Stick) {
    let (map, open) = (world.map(), world.is_open());
    let ship = &mut world.ships[index];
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
        world.cue(index, at, CueKind::Dashed);
    }
    if fires {
        fire(world, index);
    }
}

/// Keeps a ship out of the others and of barrels. A dash rams what it meets.
pub(super) fn collide(world: &mut World, index: usize) {
    let (map, dashing) = (world.map(), world.ships[index].dash > 0);
    for other in (0..SHIPS).filter(|other| *other != index) {
        let offset = world.ships[index].at - world.ships[other].at;
        let overlap = 2 * Ship::RADIUS - offset.length();
        if overlap <= 0 || !world.ships[other].is_alive() {
            continue;
        }
        let ship = &mut world.ships[index];
        ship.at = map.push_out(ship.at + offset.with_length(overlap / 3), Ship::RADIUS);
        if dashing && ship.rammed & (1 << other) == 0 {
            ship.rammed |= 1 << other;
            let shove = ship.velocity;
            damage(world, other, index, RAM_DAMAGE, shove);
        }
    }
    let ship = &mut world.ships[index];
    for barrel in world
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
