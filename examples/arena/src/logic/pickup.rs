//! What stands on the map: pads with items, and barrels that explode.

use serde::{Deserialize, Serialize};

use super::cue::CueKind;
use super::fixed::{PIXEL, Point};
use super::ship::Ship;
use super::weapon::Weapon;
use super::world::{SECOND, World};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Item {
    Weapon(Weapon),
    Repair,
    /// Twice the rate of fire, more speed and half the damage taken.
    Overdrive,
}

impl Item {
    /// The steps for which its pad stays empty.
    pub(crate) fn absence(self) -> u16 {
        SECOND
            * match self {
                Self::Weapon(_) => 8,
                Self::Repair => 14,
                Self::Overdrive => 25,
            }
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Pad {
    pub(crate) at: Point,
    pub(crate) item: Item,
    /// Steps until the item is there.
    pub(crate) wait: u16,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Barrel {
    pub(crate) at: Point,
    /// Steps until it is back.
    pub(crate) wait: u16,
    /// Steps until it explodes, once lit.
    pub(crate) fuse: u8,
    pub(crate) lit_by: usize,
}

impl Barrel {
    pub(crate) const RADIUS: i32 = 19 * PIXEL;

    pub(crate) fn is_standing(&self) -> bool {
        self.wait == 0
    }

    pub(super) fn light(&mut self, by: usize) {
        if self.fuse == 0 {
            (self.fuse, self.lit_by) = (16, by);
        }
    }
}

impl World {
    pub(super) fn tend_pads(&mut self) {
        for index in 0..self.pads.len() {
            let Pad { at, item, wait } = self.pads[index];
            self.pads[index].wait = wait.saturating_sub(1);
            let takes = |ship: &Ship| {
                let wants = item != Item::Repair || ship.health < Ship::HEALTH;
                wait == 0 && wants && ship.is_alive() && ship.at.is_within(40 * PIXEL, at)
            };
            let Some(taker) = self.ships.iter().position(takes) else {
                continue;
            };
            let ship = &mut self.ships[taker];
            match item {
                Item::Weapon(weapon) => {
                    (ship.weapon, ship.ammo) = (weapon, weapon.spec().ammo);
                    self.pads[index].item =
                        Item::Weapon(Weapon::SPECIAL[self.rng.below(4) as usize]);
                }
                Item::Repair => ship.health = ship.health.saturating_add(60).min(Ship::HEALTH),
                Item::Overdrive => ship.overdrive = 8 * SECOND,
            }
            self.pads[index].wait = item.absence();
            self.cue(taker, at, CueKind::PickedUp(item));
        }
    }

    pub(super) fn tend_barrels(&mut self) {
        for index in 0..self.barrels.len() {
            let barrel = &mut self.barrels[index];
            let Barrel {
                at, fuse, lit_by, ..
            } = *barrel;
            barrel.wait = barrel.wait.saturating_sub(1);
            barrel.fuse = fuse.saturating_sub(1);
            if fuse == 1 {
                barrel.wait = 12 * SECOND;
                self.blast(at, lit_by);
            }
        }
    }
}
