//! The determinism checker, for a game's own tests.

use std::fmt;

use frame_sync_proto::{Frame, Replay};

use super::{each_step, start_of};
use crate::{OperationExecutor, Start, Step};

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
            DivergenceKind::Runs => (
                "two runs differ",
                "look for iteration over a hash map or set, a clock, an address, a global, or randomness not drawn from the seed",
            ),
            DivergenceKind::Restore => (
                "a saved and restored state differs",
                "look for a field that `save` omits or `load` does not replace",
            ),
            DivergenceKind::Predicted => (
                "a predicted step differs from the confirmed one",
                "nothing that the checksum covers may depend on `is_predicted`",
            ),
            DivergenceKind::Load => ("`load` refused what `save` wrote", "make the two agree"),
            DivergenceKind::Restart => (
                "a restarted game differs from a new one",
                "make `start` reset every field",
            ),
            DivergenceKind::Unchecked => {
                return f.write_str(
                    "nothing to compare: the game needs a `checksum`, and the replay a frame",
                );
            }
        };
        write!(
            f,
            "{what} at frame {} (step {}); {hint}",
            self.frame, self.step
        )
    }
}

impl std::error::Error for Divergence {}

fn require(holds: bool, kind: DivergenceKind, step: &Step<'_>) -> Result<(), Divergence> {
    if holds {
        Ok(())
    } else {
        Err(Divergence {
            kind,
            frame: step.frame(),
            step: step.number(),
        })
    }
}

/// Plays `replay` on several instances from `new_game`, compares their checksums after every step,
/// and names the first frame at which they differ.
///
/// Two instances run side by side. If the game has snapshots, every state is also loaded into a new
/// instance, as in a rejoin, and into one that is a step ahead, which then runs the step again as a
/// predicted one. Last, an instance is started again.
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
        kind: DivergenceKind::Unchecked,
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
    let (mut checksums, mut saved) = (Vec::new(), Vec::new());
    // The instance that has loaded the state before the next step.
    let mut restored: Option<G> = None;
    each_step(replay, |step| {
        first.execute(step);
        second.execute(step);
        let checksum = first.checksum().ok_or(unchecked)?;
        require(
            second.checksum() == Some(checksum),
            DivergenceKind::Runs,
            step,
        )?;
        saved = match restored.take() {
            Some(mut game) => check_rollback(&mut game, &saved, step, checksum)?,
            None => save(&mut first),
        };
        if first.snapshots().is_some() {
            let game = restored.insert(started());
            load(game, &saved, step)?;
            require(
                game.checksum() == Some(checksum),
                DivergenceKind::Restore,
                step,
            )?;
        }
        checksums.push(checksum);
        Ok(())
    })?;
    check_restart(replay, &start, &mut first, &checksums)
}

/// Runs `step` from the state `before`, which `game` has loaded, and gives the state after it. The
/// next instance goes on from that, so what a snapshot loses stays lost until the checksum shows it.
fn check_rollback(
    game: &mut impl OperationExecutor,
    before: &[u8],
    step: &Step<'_>,
    checksum: u64,
) -> Result<Vec<u8>, Divergence> {
    game.execute(step);
    require(
        game.checksum() == Some(checksum),
        DivergenceKind::Restore,
        step,
    )?;
    let after = save(game);
    for (predicted, kind) in [
        (false, DivergenceKind::Restore),
        (true, DivergenceKind::Predicted),
    ] {
        load(game, before, step)?;
        game.execute(&Step { predicted, ..*step });
        require(game.checksum() == Some(checksum), kind, step)?;
    }
    Ok(after)
}

fn save(game: &mut impl OperationExecutor) -> Vec<u8> {
    let mut saved = Vec::new();
    if let Some(snapshots) = game.snapshots() {
        snapshots.save(&mut saved);
    }
    saved
}

fn load(
    game: &mut impl OperationExecutor,
    saved: &[u8],
    step: &Step<'_>,
) -> Result<(), Divergence> {
    require(
        game.snapshots()
            .is_some_and(|snapshots| snapshots.load(saved)),
        DivergenceKind::Load,
        step,
    )
}

fn check_restart(
    replay: &Replay,
    start: &Start,
    game: &mut impl OperationExecutor,
    checksums: &[u64],
) -> Result<(), Divergence> {
    game.start(start);
    let mut checksums = checksums.iter().copied();
    each_step(replay, |step| {
        game.execute(step);
        require(
            game.checksum() == checksums.next(),
            DivergenceKind::Restart,
            step,
        )
    })
}
