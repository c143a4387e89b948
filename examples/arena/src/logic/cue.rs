//! What a step tells the screen. Cues are not state: no step reads them.

use super::fixed::{Angle, Point};
use super::pickup::Item;
use super::weapon::Weapon;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Cue {
    pub(crate) step: u32,
    /// The ship that it happened to, or else the one that caused it.
    pub(crate) ship: usize,
    pub(crate) at: Point,
    pub(crate) kind: CueKind,
    /// From a step that may yet be undone. If it is not, the cue comes again as a confirmed one.
    pub(crate) predicted: bool,
}

/// A rollback may move a cue in time and space, and it is still the same.
impl PartialEq for Cue {
    fn eq(&self, other: &Self) -> bool {
        (self.ship, self.kind) == (other.ship, other.kind)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CueKind {
    Spawned,
    Fired(Weapon, Angle),
    Dashed,
    Parried,
    Sparked,
    Hit,
    Blast,
    Destroyed { by: usize, points: u16, streak: u16 },
    PickedUp(Item),
}
