//! Plays a match as rollback would at its worst: after every step it goes back and runs again.

use std::collections::VecDeque;

use crate::seats::Seats;
use crate::{OperationExecutor, Step, Task};

/// It goes back by 1 to this many steps, in turn.
const DEPTH: u64 = 8;

/// A step that has been run, and the bytes of the state before it if the game keeps no copies.
struct Past {
    number: u64,
    body: Vec<u8>,
    seats: Seats,
    saved: Vec<u8>,
    checksum: u64,
}

pub(super) struct Rewinder<G> {
    game: G,
    past: VecDeque<Past>,
}

impl<G: OperationExecutor> Rewinder<G> {
    /// `None` for a game that cannot go back.
    pub(super) fn new(mut game: G) -> Option<Self> {
        let past = VecDeque::new();
        (game.rollback().is_some() || game.snapshots().is_some()).then_some(Self { game, past })
    }

    /// Runs `step`, goes back, and runs up to it again. Tells whether every checksum was right.
    pub(super) fn run(&mut self, step: &Step<'_>, checksum: u64) -> bool {
        let mut now = Past {
            number: step.number,
            body: step.body.to_vec(),
            seats: Seats::default(),
            saved: Vec::new(),
            checksum,
        };
        now.seats.copy_from(step.seats);
        match self.game.rollback() {
            Some(game) => game.keep((step.number % DEPTH) as usize),
            None => Task::Save(&mut now.saved).run(&mut self.game),
        }
        super::run_confirmed(&mut self.game, step);
        self.past.truncate(DEPTH as usize - 1);
        self.past.push_front(now);

        // A cycle of another length than the slots', so that it goes back to every step in time.
        let back = (step.number % (DEPTH + 1)).saturating_sub(1) as usize;
        let Some(first) = self.past.get(back) else {
            return true;
        };
        if let Some(game) = self.game.rollback() {
            game.restore((first.number % DEPTH) as usize);
        } else if !(self.game.snapshots()).is_some_and(|game| game.load(&first.saved)) {
            return false;
        }
        self.past.range(..=back).rev().all(|past| {
            let again = Step::confirmed(past.number, step.multiple, &past.body, &past.seats);
            self.game.execute(&Step {
                repeated: true,
                ..again
            });
            self.game.checksum() == Some(past.checksum)
        })
    }
}
