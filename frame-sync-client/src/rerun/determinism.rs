//! The determinism checker, for a game's own tests.

use std::fmt;

use frame_sync_proto::{Frame, Replay};

use super::rewinder::Rewinder;
use super::{each_step, run_confirmed, start_of};
use crate::{OperationExecutor, Step, Task};
use DivergenceKind::{Load, Predicted, Restart, Restore, Rollback, Runs, Unchecked};

/// How a game failed [`check_determinism`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DivergenceKind {
    /// Two instances that ran the same steps differ.
    Runs,
    /// A state that was saved and loaded differs from the original, at once or after a step.
    Restore,
    /// A predicted step changed the state in another way than the confirmed one.
    Predicted,
    /// The game could not load what it had saved.
    Load,
    /// An instance that was started again differs from a new one.
    Restart,
    /// Nothing could be compared: the game has no checksum, or the replay no frames.
    Unchecked,
    /// Steps that were run again after a rollback gave another state.
    Rollback,
}

/// The first point at which a game failed [`check_determinism`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Divergence {
    /// What differed.
    pub kind: DivergenceKind,
    /// The server frame.
    pub frame: Frame,
    /// The step after which it differed.
    pub step: u64,
}

impl fmt::Display for Divergence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (what, hint) = match self.kind {
            Runs => (
                "two runs differ",
                "look for iteration over a hash map or set, a clock, an address, a global, or randomness not drawn from the seed",
            ),
            Restore => (
                "a saved and restored state differs",
                "look for a field that `save` omits or `load` does not replace",
            ),
            Predicted => (
                "a predicted step differs from the confirmed one",
                "nothing that the checksum covers may depend on `is_predicted`",
            ),
            Rollback => (
                "steps that were rolled back and run again differ",
                "look for state that `keep` or `save` omits, or that a copy shares with the original",
            ),
            Load => ("`load` refused what `save` wrote", "make the two agree"),
            Restart => (
                "a restarted game differs from a new one",
                "make `start` reset every field",
            ),
            Unchecked => {
                return f.write_str(
                    "nothing to compare: the game needs a `checksum`, and the replay a frame",
                );
            }
        };
        let Self { frame, step, .. } = self;
        write!(f, "{what} at frame {frame} (step {step}); {hint}")
    }
}

impl std::error::Error for Divergence {}

fn require(holds: bool, kind: DivergenceKind, step: &Step<'_>) -> Result<(), Divergence> {
    let (frame, step) = (step.frame(), step.number());
    holds.then_some(()).ok_or(Divergence { kind, frame, step })
}

/// Plays `replay` on several instances from `new_game`, compares their checksums after every step,
/// and names the first frame at which they differ.
///
/// Two instances run side by side. If the game has snapshots, every state is also loaded into a new
/// instance, as in a rejoin, and into one that is a step ahead, which then runs the step again as a
/// predicted one. Another instance rolls back by 1 to 8 steps after every step, with its
/// [`Rollback`](crate::Rollback) or else its snapshots. Last, an instance is started again.
///
/// All this is on one machine: to compare platforms or builds,
/// [`verify`](crate::verify) one recording on each.
///
/// [`Client::replay_bytes`](crate::Client::replay_bytes) makes a replay of an offline match.
pub fn check_determinism<G: OperationExecutor>(
    replay: &Replay,
    mut new_game: impl FnMut() -> G,
) -> Result<(), Divergence> {
    let unchecked = Divergence {
        kind: Unchecked,
        frame: Frame(0),
        step: 0,
    };
    let start = start_of(replay).ok_or(unchecked)?;
    let mut started = || {
        let mut game = new_game();
        game.start(&start);
        game
    };
    let (mut first, mut second) = (started(), started());
    // A game with snapshots gets its predicted steps below.
    let mut predicting = first.snapshots().is_none().then(&mut started);
    predicting.take_if(|game| game.rollback().is_none());
    let mut rewinder = Rewinder::new(started());
    let (mut checksums, mut saved) = (Vec::new(), Vec::new());
    // The instance that has loaded the state before the next step.
    let mut restored: Option<G> = None;
    each_step(replay, |step| {
        run_confirmed(&mut first, step);
        run_confirmed(&mut second, step);
        let checksum = first.checksum().ok_or(unchecked)?;
        let agrees = |game: &G, kind| require(game.checksum() == Some(checksum), kind, step);
        agrees(&second, Runs)?;
        if let Some(game) = &mut predicting {
            game.execute(&Step {
                predicted: true,
                ..*step
            });
            agrees(game, Predicted)?;
            Task::Confirm(step.number()).run(game);
        }
        saved = match restored.take() {
            // The next instance goes on from this one's state, so what a snapshot loses stays lost
            // until the checksum shows it.
            Some(mut game) => {
                game.execute(step);
                agrees(&game, Restore)?;
                let after = save(&mut game);
                for (predicted, kind) in [(false, Restore), (true, Predicted)] {
                    require(load(&mut game, &saved), Load, step)?;
                    game.execute(&Step { predicted, ..*step });
                    agrees(&game, kind)?;
                }
                after
            }
            None => save(&mut first),
        };
        if first.snapshots().is_some() {
            let game = restored.insert(started());
            require(load(game, &saved), Load, step)?;
            agrees(game, Restore)?;
        }
        if let Some(rewinder) = &mut rewinder {
            require(rewinder.run(step, checksum), Rollback, step)?;
        }
        checksums.push(checksum);
        Ok(())
    })?;
    first.start(&start);
    let mut checksums = checksums.into_iter();
    each_step(replay, |step| {
        run_confirmed(&mut first, step);
        require(first.checksum() == checksums.next(), Restart, step)
    })
}

fn save(game: &mut impl OperationExecutor) -> Vec<u8> {
    let mut saved = Vec::new();
    Task::Save(&mut saved).run(game);
    saved
}

fn load(game: &mut impl OperationExecutor, saved: &[u8]) -> bool {
    game.snapshots().is_some_and(|game| game.load(saved))
}
