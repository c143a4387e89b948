//! Running a replay straight through a game, with no client.

mod determinism;
mod verify;
mod walk;

pub use determinism::{Checker, Divergence, DivergenceKind, check_determinism};
pub use verify::{Verified, Verifier, VerifyError, verify};
pub use walk::Rerun;
