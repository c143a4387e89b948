//! Weapons and their shots.

use serde::{Deserialize, Serialize};

use super::fixed::{PIXEL, Point};

pub(crate) const BLAST_RADIUS: i32 = 130 * PIXEL;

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
    pub(super) reload: u8,
    pub(super) damage: i32,
    pub(super) pellets: u8,
    pub(super) spread: i32,
    pub(super) bounces: u8,
    pub(super) recoil: i32,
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
    pub(super) life: u8,
    pub(super) bounces: u8,
    /// One bit for each ship that a rail shot has passed through.
    pub(super) pierced: u8,
}
