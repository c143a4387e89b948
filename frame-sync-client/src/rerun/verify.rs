//! A backend's check of a recorded match.

use std::collections::VecDeque;

use frame_sync_proto::{Frame, Replay, ReplayFlaw};

use super::walk::{Action, NoStart, Rerun, Walk};
use crate::error::FORGERY;
use crate::event_order::EventOrder;
use crate::{OperationExecutor, Task};

/// Why a replay does not bear out what it claims.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum VerifyError {
    /// The file is cut or damaged.
    #[error(transparent)]
    Flawed(ReplayFlaw),
    /// The recording stops before the match's end.
    #[error("the recording stops before the end of the match")]
    Unfinished,
    /// The recording has what no match can, such as a seat that joins twice. The game was not run.
    #[error("frame {frame} is forged: {FORGERY}")]
    #[non_exhaustive]
    Forged {
        /// The first such frame.
        frame: Frame,
    },
    /// The game's state differs from the recorded one.
    #[error(
        "the state after frame {frame} differs from the recorded one: the recording was tampered \
         with or had diverged, or this is another build of the game"
    )]
    #[non_exhaustive]
    Checksum {
        /// The first frame whose checksum differs.
        frame: Frame,
    },
    /// The recording has no result, or another than the game's.
    #[error("the recorded result is missing, or is not the one that the game comes to")]
    Result,
    /// The match starts from a saved game that does not open, or whose state the game refuses.
    #[error("the saved game that the match starts from cannot be loaded")]
    SavedGame,
}

/// A replay that has been run to its end, with every recorded checksum met.
#[derive(Clone, Debug)]
#[must_use = "the result is not checked until `check_result` is called"]
pub struct Verified {
    replay: Replay,
}

impl Verified {
    /// Compares the recorded result with the one that the game has come to.
    pub fn check_result(&self, result: &[u8]) -> Result<(), VerifyError> {
        if self.replay.result() == Some(result) {
            Ok(())
        } else {
            Err(VerifyError::Result)
        }
    }
}

/// Runs a whole recorded match through `game`, as fast as it goes, and leaves `game` in the final
/// state.
///
/// This shows that the recorded commands lead to that state, under the game's rules. It cannot show
/// who or what gave them. For a replay from a player, also check its
/// [`params`](Replay::params), its [`frame_count`](Replay::frame_count), which bounds the work, and
/// the seed and the start data that the game is given, since the player chose them.
///
/// ```
/// # use frame_sync_client::{OperationExecutor, Replay, verify};
/// # fn score<G>(_: &G) -> u32 { 0 }
/// # fn accept(upload: Vec<u8>, mut game: impl OperationExecutor) -> Result<(), Box<dyn std::error::Error>> {
/// let replay = Replay::from_bytes(upload)?;
/// verify(&replay, &mut game)?.check_result(&score(&game).to_be_bytes())?;
/// # Ok(()) }
/// ```
pub fn verify(
    replay: &Replay,
    game: &mut (impl OperationExecutor + ?Sized),
) -> Result<Verified, VerifyError> {
    let mut verifier = Verifier::new(replay, true);
    while verifier.advance()
        && let Some((task, ..)) = verifier.task()
    {
        task.run(game);
    }
    verifier.finding().map(|()| Verified {
        replay: replay.clone(),
    })
}

/// [`verify`], to be polled.
#[derive(Debug)]
pub struct Verifier {
    /// What it has found, once it has.
    walk: Result<Walk, VerifyError>,
    /// The present task, and those that follow it.
    actions: VecDeque<Action>,
    has_begun: bool,
    rollback: bool,
}

impl Verifier {
    /// For a game that may have `rollback`. If the file itself is at fault, it gives no task.
    pub fn new(replay: &Replay, rollback: bool) -> Self {
        let walk = if let Some(flaw) = replay.flaw() {
            Err(VerifyError::Flawed(flaw))
        } else if replay.end_reason().is_none() {
            Err(VerifyError::Unfinished)
        } else if let Some(frame) = EventOrder::first_breach(replay) {
            Err(VerifyError::Forged { frame })
        } else {
            Walk::new(replay).map_err(|why| match why {
                NoStart::NoFrames => VerifyError::Unfinished,
                NoStart::BadSave => VerifyError::SavedGame,
            })
        };
        let actions = walk
            .iter()
            .flat_map(|walk| walk.opening(Action::Restart))
            .collect();
        Self {
            walk,
            actions,
            has_begun: false,
            rollback,
        }
    }

    /// What it has found so far.
    pub fn finding(&self) -> Result<(), VerifyError> {
        self.walk.as_ref().map(drop).map_err(|found| *found)
    }
}

impl Rerun for Verifier {
    fn advance(&mut self) -> bool {
        let Ok(walk) = &mut self.walk else {
            return false;
        };
        if !std::mem::replace(&mut self.has_begun, true) {
            return true;
        }
        let ((checksum, loaded), (frame, _)) = (walk.take_answers(), walk.place());
        match self.actions.pop_front() {
            None => {}
            Some(Action::LoadGame) if !loaded => self.walk = Err(VerifyError::SavedGame),
            Some(Action::Checksum) if walk.to_record(checksum) != walk.recorded() => {
                self.walk = Err(VerifyError::Checksum { frame })
            }
            Some(_) if self.actions.is_empty() && walk.next_step() => {
                self.actions.push_back(Action::Step(0));
                self.actions
                    .extend(self.rollback.then_some(Action::Confirm));
                self.actions
                    .extend(walk.recorded().map(|_| Action::Checksum));
            }
            Some(_) => {}
        }
        !self.actions.is_empty()
    }

    fn task(&mut self) -> Option<(Task<'_>, usize, bool)> {
        self.walk.as_mut().ok()?.task(0, *self.actions.front()?)
    }
}
