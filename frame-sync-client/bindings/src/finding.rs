//! A check of a replay, and what it finds.

use frame_sync_client::{Checker, DivergenceKind, Rerun, Verifier, VerifyError};

use crate::memory::FscText;

/// What a check of a replay has found.
#[repr(i32)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FscFindingKind {
    /// A fault that has no kind of its own.
    #[default]
    Other = 0,
    /// No fault.
    Passed = 1,
    /// Two instances that ran the same steps differ.
    Runs = 2,
    /// A state that was saved and loaded differs from the original.
    Restore = 3,
    /// A predicted step changed the state in another way than the confirmed one.
    Predicted = 4,
    /// The game could not load what it had saved, or the saved game that the match starts from.
    Load = 5,
    /// An instance that was started again differs from a new one.
    Restart = 6,
    /// Nothing could be compared: the game has no checksum, or the replay no frames.
    Unchecked = 7,
    /// Steps that were run again after a rollback gave another state.
    Rollback = 8,
    /// Verifying: the file is cut or damaged.
    Flawed = 9,
    /// Verifying: the recording stops before the end of the match.
    Unfinished = 10,
    /// Verifying: the recording has what no match can.
    Forged = 11,
    /// Verifying: the state differs from the recorded one.
    Checksum = 12,
}

/// What a check of a replay has found, and where.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct FscFinding {
    /// From the determinism checker: the step after which the state differed.
    pub step: u64,
    /// The same in English, with what to look for. It is empty if the game has passed.
    pub text: FscText,
    /// What it is.
    pub kind: FscFindingKind,
    /// The server frame, for the kinds that have one.
    pub frame: u32,
}

#[derive(Debug)]
pub(crate) enum Check {
    Determinism(Checker),
    Verify(Verifier),
}

impl Check {
    pub(crate) fn rerun(&mut self) -> &mut dyn Rerun {
        match self {
            Self::Determinism(checker) => checker,
            Self::Verify(verifier) => verifier,
        }
    }

    /// The kind, frame, step and text of the fault, if there is one.
    pub(crate) fn fault(&self) -> Option<(FscFindingKind, u32, u64, String)> {
        use FscFindingKind as Kind;
        Some(match self {
            Self::Determinism(checker) => {
                let found = checker.finding().err()?;
                let kind = match found.kind {
                    DivergenceKind::Runs => Kind::Runs,
                    DivergenceKind::Restore => Kind::Restore,
                    DivergenceKind::Predicted => Kind::Predicted,
                    DivergenceKind::Load => Kind::Load,
                    DivergenceKind::Restart => Kind::Restart,
                    DivergenceKind::Unchecked => Kind::Unchecked,
                    DivergenceKind::Rollback => Kind::Rollback,
                    _ => Kind::Other,
                };
                (kind, found.frame.0, found.step, found.to_string())
            }
            Self::Verify(verifier) => {
                let found = verifier.finding().err()?;
                let (kind, frame) = match found {
                    VerifyError::Flawed(flaw) => (Kind::Flawed, flaw.frame().0),
                    VerifyError::Unfinished => (Kind::Unfinished, 0),
                    VerifyError::Forged { frame, .. } => (Kind::Forged, frame.0),
                    VerifyError::Checksum { frame, .. } => (Kind::Checksum, frame.0),
                    VerifyError::SavedGame => (Kind::Load, 0),
                    _ => (Kind::Other, 0),
                };
                (kind, frame, 0, found.to_string())
            }
        })
    }
}
