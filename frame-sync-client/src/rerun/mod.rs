//! Running a replay straight through a game, with no client and no clock.

mod determinism;
mod rewinder;
mod verify;

use frame_sync_proto::{Frame, Replay};

use crate::seats::Seats;
use crate::{OperationExecutor, Start, Step, Task};
pub use determinism::{Divergence, DivergenceKind, check_determinism};
pub use verify::{Verified, VerifyError, verify};

fn start_of(replay: &Replay) -> Option<Start> {
    Some(Start {
        params: replay.params().clone(),
        body: replay.body(Frame(0))?.to_vec(),
    })
}

/// Runs a step as a client that predicts nothing would.
fn run_confirmed(game: &mut (impl OperationExecutor + ?Sized), step: &Step<'_>) {
    game.execute(step);
    Task::Confirm(step.number()).run(game);
}

/// Visits every step, until one fails.
fn each_step<E>(
    replay: &Replay,
    mut visit: impl FnMut(&Step<'_>) -> Result<(), E>,
) -> Result<(), E> {
    let (multiple, mut number) = (replay.params().multiple(), 0);
    let mut seats = Seats::new(replay.params().seats());
    replay.bodies().try_for_each(|(_, body)| {
        seats.apply(body);
        for _ in 0..multiple {
            visit(&Step::confirmed(number, multiple, body, &seats))?;
            number += 1;
        }
        Ok(())
    })
}
