//! The order in which a step changes the world.

use super::bot::think;
use super::combat::{blast, move_shots};
use super::cue::CueKind;
use super::fixed::{PIXEL, SECOND};
use super::flight::{collide, fly};
use super::input::{Command, Stick};
use super::pickup::{Barrel, Item, Pad};
use super::ship::{Pilot, Ship};
use super::weapon::Weapon;
use super::world::{SHIPS, WINNING_SCORE, World};

const STAND_IN_AFTER: u16 = 3 * SECOND / 2;

/// Runs one step. `held` gives a seat's stick, or nothing if nobody is there.
pub(crate) fn advance(world: &mut World, held: impl Fn(usize) -> Option<Stick>) {
    world.step += 1;
    // Who moves first wins a tie, so the turn goes round.
    let first = world.step as usize;
    for index in (first..first + SHIPS).map(|turn| turn % SHIPS) {
        if !world.ships[index].is_taken() {
            continue;
        }
        world.ships[index].count_down();
        let stick = steer(world, index, held(index));
        if world.ships[index].is_alive() {
            fly(world, index, stick);
            collide(world, index);
        } else if world.ships[index].respawn == 0 {
            world.spawn(index);
        }
    }
    move_shots(world);
    tend_pads(world);
    tend_barrels(world);
    if is_decided(world) {
        world.over = true;
        world.shots.clear();
        world
            .ships
            .iter_mut()
            .for_each(|ship| ship.previous = ship.at);
    }
}

/// The player's stick, or a bot's for a ship whose player is not heard from.
fn steer(world: &mut World, index: usize, held: Option<Stick>) -> Stick {
    let ship = &mut world.ships[index];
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
    let (stick, dash) = think(&mut brain, world, index);
    world.ships[index].brain = brain;
    if dash {
        world.command(index, Command::Dash);
    }
    stick
}

fn tend_pads(world: &mut World) {
    for index in 0..world.pads.len() {
        let Pad { at, item, wait } = world.pads[index];
        world.pads[index].wait = wait.saturating_sub(1);
        let takes = |ship: &Ship| {
            let wants = item != Item::Repair || ship.health < Ship::HEALTH;
            wait == 0 && wants && ship.is_alive() && ship.at.is_within(40 * PIXEL, at)
        };
        let Some(taker) = world.ships.iter().position(takes) else {
            continue;
        };
        let ship = &mut world.ships[taker];
        match item {
            Item::Weapon(weapon) => {
                (ship.weapon, ship.ammo) = (weapon, weapon.spec().ammo);
                world.pads[index].item = Item::Weapon(Weapon::SPECIAL[world.rng.below(4) as usize]);
            }
            Item::Repair => ship.health = ship.health.saturating_add(60).min(Ship::HEALTH),
            Item::Overdrive => ship.overdrive = 8 * SECOND,
        }
        world.pads[index].wait = item.absence();
        world.cue(taker, at, CueKind::PickedUp(item));
    }
}

fn tend_barrels(world: &mut World) {
    for index in 0..world.barrels.len() {
        let barrel = &mut world.barrels[index];
        let Barrel {
            at, fuse, lit_by, ..
        } = *barrel;
        barrel.wait = barrel.wait.saturating_sub(1);
        barrel.fuse = fuse.saturating_sub(1);
        if fuse == 1 {
            barrel.wait = 12 * SECOND;
            blast(world, at, lit_by);
        }
    }
}

fn is_decided(world: &World) -> bool {
    if world.rules.drill {
        return world.time_left() <= 0;
    }
    let overtime = i64::from(world.rules.seconds) * i64::from(SECOND) / 6;
    let has_won =
        |leader: usize| world.time_left() <= 0 || world.ships[leader].score >= WINNING_SCORE;
    world.leader().is_some_and(has_won) || world.time_left() <= -overtime
}
