//! Scripts: which player gives which command when.

use std::time::Duration;

use frame_sync_proto::Seat;
use fsp::sim::Rng;

/// One row of a [`Script`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cue {
    /// The time from the start of the match.
    pub at: Duration,
    /// Who gives the command.
    pub seat: Seat,
    /// The command.
    pub payload: Vec<u8>,
}

/// The commands of a match, in order of time.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Script(Vec<Cue>);

impl Script {
    /// A match of `length` in which each player gives 8-byte commands at random times, five a
    /// second on average. A player's commands do not depend on how many others there are.
    pub fn random(players: usize, length: Duration, seed: u64) -> Self {
        let parts = (0..players).map(|player| Self::random_part(Seat(player as u8), length, seed));
        parts.flatten().collect()
    }

    /// One player's commands in a [`random`](Self::random) match, each made when it is asked for.
    pub fn random_part(seat: Seat, length: Duration, seed: u64) -> impl Iterator<Item = Cue> {
        let mut seeds = Rng::new(seed);
        let own = (0..=seat.0).fold(0, |_, _| seeds.next_u64());
        let (mut rng, mut at) = (Rng::new(own), Duration::ZERO);
        let cues = std::iter::from_fn(move || {
            at += Duration::from_secs_f64(-(1.0 - rng.unit()).ln() / 5.0);
            let payload = rng.next_u64().to_le_bytes().into();
            (at < length).then_some(Cue { at, seat, payload })
        });
        cues.fuse()
    }

    /// Only the commands that are given before `end`.
    pub fn before(mut self, end: Duration) -> Self {
        self.0.retain(|cue| cue.at < end);
        self
    }

    /// Every command.
    pub fn cues(&self) -> &[Cue] {
        &self.0
    }

    /// One player's commands.
    pub fn of(&self, seat: Seat) -> impl Iterator<Item = &Cue> {
        self.0.iter().filter(move |cue| cue.seat == seat)
    }

    /// How many seats it takes to play the script.
    pub fn players(&self) -> usize {
        self.0
            .iter()
            .map(|cue| cue.seat.index() + 1)
            .max()
            .unwrap_or(0)
    }

    /// The time of the last command.
    pub fn length(&self) -> Duration {
        self.0.last().map_or(Duration::ZERO, |cue| cue.at)
    }
}

/// Commands of the same time keep their order.
impl FromIterator<Cue> for Script {
    fn from_iter<I: IntoIterator<Item = Cue>>(cues: I) -> Self {
        let mut cues: Vec<Cue> = cues.into_iter().collect();
        cues.sort_by_key(|cue| cue.at);
        Self(cues)
    }
}
