//! One match that either library can play, and what is measured of it.

use fsp::sim::{Direction, HostId, Link, Network};
use test_kit::action::{Accuracy, HERTZ, Pads, Tally};

/// The frames that are played past the end, for the last inputs to be confirmed.
pub(super) const TAIL: u32 = 2 * HERTZ;

#[derive(Clone)]
pub(super) struct Trial {
    pub(super) seed: u64,
    /// Each player's pad, and its link to the middle of the network.
    pub(super) players: Vec<(Pads, Link)>,
    /// The players who are measured, from the first.
    pub(super) measured: usize,
    /// The frame at which the pads rest. Measuring begins at [`Pads::FIRST`].
    pub(super) end: u32,
}

/// What is counted of one player while the pads play.
#[derive(Clone, Copy, Default)]
pub(super) struct Counts {
    pub(super) tally: Tally,
    /// Sent and received, with IP and UDP headers.
    pub(super) bytes: u64,
    pub(super) seconds: f64,
    /// Updates that our client calls stalled. GGRS has no such figure.
    pub(super) stalled: u64,
}

impl Counts {
    pub(super) fn read(tally: Tally, network: &Network, host: HostId) -> Self {
        let bytes = |direction| network.stats(host, direction).bytes;
        Self {
            tally,
            bytes: bytes(Direction::Up) + bytes(Direction::Down),
            seconds: network.elapsed().as_secs_f64(),
            stalled: 0,
        }
    }

    pub(super) fn since(self, earlier: Self) -> Self {
        let (now, then) = (self.tally, earlier.tally);
        Self {
            tally: Tally {
                steps: now.steps - then.steps,
                rollbacks: now.rollbacks - then.rollbacks,
                undone_steps: now.undone_steps - then.undone_steps,
                waits: now.waits - then.waits,
            },
            bytes: self.bytes - earlier.bytes,
            seconds: self.seconds - earlier.seconds,
            stalled: self.stalled - earlier.stalled,
        }
    }
}

/// The figures of a player, over all players and seeds.
#[derive(Clone, Copy)]
pub(super) struct Figures {
    pub(super) accuracy: Accuracy,
    /// `None` if nothing was rolled back.
    pub(super) mean_depth: Option<f64>,
    pub(super) steps_per_s: f64,
    pub(super) bytes_per_s: f64,
    pub(super) wait_percent: f64,
    pub(super) stalled: f64,
}

impl Figures {
    pub(super) fn of(players: &[(Accuracy, Counts)]) -> Self {
        let sum = |of: fn(&Counts) -> u64| players.iter().map(|it| of(&it.1)).sum::<u64>() as f64;
        let seconds: f64 = players.iter().map(|(_, counts)| counts.seconds).sum();
        let rollbacks = sum(|it| it.tally.rollbacks);
        Self {
            accuracy: players.iter().map(|(accuracy, _)| *accuracy).sum(),
            mean_depth: (rollbacks > 0.0).then(|| sum(|it| it.tally.undone_steps) / rollbacks),
            steps_per_s: sum(|it| it.tally.steps) / seconds,
            bytes_per_s: sum(|it| it.bytes) / seconds,
            stalled: sum(|it| it.stalled),
            wait_percent: 100.0 * sum(|it| it.tally.waits) / (seconds * f64::from(HERTZ)),
        }
    }
}
