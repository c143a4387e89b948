//! What stands on the map: pads with items, and barrels that explode.

use serde::{Deserialize, Serialize};

use super::fixed::{PIXEL, Point, SECOND};
use super::weapon::Weapon;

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
