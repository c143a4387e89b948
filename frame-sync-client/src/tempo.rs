//! How time passes in a match: its speed, and its pauses.

use std::time::Duration;

use frame_sync_proto::internal::{Checkpoint, Speed};
use frame_sync_proto::{Params, Seat};

/// A match's speed and pause, for the game's UI. It must not steer the simulation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tempo {
    /// How fast frames come, in percent of normal speed.
    pub speed: u32,
    /// What the players have set. It is more while the match follows a slow machine.
    pub chosen_speed: u32,
    /// Whether the match is paused.
    pub paused: bool,
    /// Who paused it, unless a spectator came too late to see that.
    pub paused_by: Option<Seat>,
    /// When the pause ends by itself, to the second. Only a player or a referee on a relay has it.
    pub pause_left: Option<Duration>,
    /// How often this seat may still pause. Only a player on a relay has it.
    pub pauses_left: Option<u32>,
}

impl Tempo {
    pub(crate) fn at(speed: Speed) -> Self {
        Self {
            speed: speed.actual,
            chosen_speed: speed.chosen,
            paused: false,
            paused_by: None,
            pause_left: None,
            pauses_left: None,
        }
    }

    pub(crate) fn of(checkpoint: &Checkpoint) -> Self {
        let paused = checkpoint.paused && checkpoint.ended.is_none();
        Self {
            paused,
            paused_by: checkpoint.paused_by.filter(|_| paused),
            ..Self::at(checkpoint.speed)
        }
    }

    /// With the limits that a relay keeps.
    pub(crate) fn limited(checkpoint: &Checkpoint, params: &Params, seat: Option<Seat>) -> Self {
        let (tempo, longest) = (Self::of(checkpoint), params.max_pause());
        let passed = Duration::from_secs(checkpoint.paused_for.into());
        let allowed = if longest.is_zero() {
            0
        } else {
            params.pauses()
        };
        Self {
            pause_left: tempo.paused.then(|| longest.saturating_sub(passed)),
            pauses_left: seat.map(|seat| allowed.saturating_sub(checkpoint.seat(seat).pauses)),
            ..tempo
        }
    }
}
