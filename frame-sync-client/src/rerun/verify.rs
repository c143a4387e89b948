//! A backend's check of a recorded match.

use frame_sync_proto::{Frame, Replay, ReplayFlaw};

use super::{each_step, start_of};
use crate::OperationExecutor;
use crate::error::FORGERY;
use crate::event_order::EventOrder;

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
    if let Some(flaw) = replay.flaw() {
        return Err(VerifyError::Flawed(flaw));
    }
    let start = replay
        .end_reason()
        .and(start_of(replay))
        .ok_or(VerifyError::Unfinished)?;
    if let Some(frame) = EventOrder::first_breach(replay) {
        return Err(VerifyError::Forged { frame });
    }
    game.start(&start);
    each_step(replay, |step| {
        super::run_confirmed(game, step);
        let frame = step.frame();
        match replay.checksum(frame).filter(|_| step.is_last()) {
            Some(recorded) if recorded != step.seats.checksum(&start.body, game.checksum()) => {
                Err(VerifyError::Checksum { frame })
            }
            _ => Ok(()),
        }
    })?;
    Ok(Verified {
        replay: replay.clone(),
    })
}
