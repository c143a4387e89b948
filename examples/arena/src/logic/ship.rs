//! A ship, and who or what flies it.

use serde::{Deserialize, Serialize};

use super::fixed::{Angle, PIXEL, Point, Rng};
use super::input::Stick;
use super::weapon::Weapon;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Pilot {
    #[default]
    Nobody,
    Bot,
    Player,
    /// A bot, until the player is back.
    StandIn,
}

/// What a bot keeps in mind from one step to the next.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Brain {
    pub(super) rng: Rng,
    pub(super) target: usize,
    /// For how many steps the target has been in sight.
    pub(super) seen: u8,
    /// Steps until the next change of mind about the three fields below.
    pub(super) patience: u8,
    pub(super) clockwise: bool,
    pub(super) alert: bool,
    pub(super) error: i8,
}

impl Brain {
    pub(crate) fn new(seed: u64) -> Self {
        Self {
            rng: Rng::new(seed),
            ..Self::default()
        }
    }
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
