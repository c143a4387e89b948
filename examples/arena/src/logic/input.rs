//! What players send: a held stick, and commands for what must not be missed.

use serde::{Deserialize, Serialize};

use super::fixed::{Angle, Point};

/// The controls as they are held.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stick {
    /// Only the signs count.
    pub(crate) thrust: (i8, i8),
    pub(crate) aim: Angle,
    pub(crate) firing: bool,
    /// Flips a few times a second. A stick that stops changing is a player who is cut off, which
    /// the match thus learns long before the relay gives the seat up as dropped.
    pub(crate) pulse: bool,
}

impl Stick {
    pub(crate) fn direction(self) -> Point {
        Point::new(self.thrust.0.signum().into(), self.thrust.1.signum().into()).scaled(1024, 1)
    }
}

/// One player's input for one frame at 60 Hz, where no frame is too short to hold a press.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Gamepad {
    pub(crate) stick: Stick,
    pub(crate) dash: bool,
    pub(crate) tap: bool,
}

impl Gamepad {
    /// Takes a newer reading, and keeps the presses that no frame has had yet.
    pub(crate) fn merge(&mut self, newer: Self) {
        self.stick = newer.stick;
        self.dash |= newer.dash;
        self.tap |= newer.tap;
    }

    pub(crate) fn presses(self) -> impl Iterator<Item = Command> {
        let (dash, tap) = (
            self.dash.then_some(Command::Dash),
            self.tap.then_some(Command::Tap),
        );
        dash.into_iter().chain(tap)
    }
}

/// A press. Commands arrive exactly once, where a stick shows only its latest position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Command {
    Dash,
    /// A click, which may be over before the next frame closes.
    Tap,
    /// From the player who starts the match.
    Rules(Rules),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Rules {
    pub(crate) bots: u8,
    pub(crate) skill: Skill,
    pub(crate) seconds: u16,
    /// Lasts exactly `seconds`: no countdown, no winning score and no overtime.
    pub(crate) drill: bool,
}

impl Default for Rules {
    fn default() -> Self {
        Self {
            bots: 0,
            skill: Skill::Normal,
            seconds: 180,
            drill: false,
        }
    }
}

/// How well bots play.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Skill {
    Easy,
    Normal,
    Hard,
}

impl Skill {
    pub(crate) const ALL: [Self; 3] = [Self::Easy, Self::Normal, Self::Hard];
}

pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_allocvec(value).expect("the game's types have known lengths")
}

pub(crate) fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Option<T> {
    postcard::from_bytes(bytes).ok()
}
