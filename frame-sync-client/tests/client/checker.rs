//! The determinism checker, on games with the usual faults.

use std::collections::HashMap;

use frame_sync_client::{
    Divergence, DivergenceKind, OperationExecutor, Rollback, Snapshots, Start, States, Step,
    check_determinism,
};

use crate::game::Tally;
use crate::played;

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    IteratesAHashMap,
    OmitsAField,
    LoadAppends,
    StartKeepsAField,
    OmitsAFieldThatActsLater,
    SkipsPredictedSteps,
    CannotLoad,
    HasNoChecksum,
}

/// Commands score points, each by the number of commands so far.
struct Faulty {
    fault: Fault,
    score: u64,
    /// The checksum does not cover this, so only its effect on the score can be seen.
    streak: Vec<u8>,
    /// Never saved. At the next step, it adds to the streak.
    bonus: bool,
}

impl OperationExecutor for Faulty {
    fn start(&mut self, _: &Start) {
        self.score = 0;
        if self.fault != Fault::StartKeepsAField {
            self.streak.clear();
        }
    }

    fn execute(&mut self, step: &Step<'_>) {
        if self.fault == Fault::SkipsPredictedSteps && step.is_predicted() {
            return;
        }
        if std::mem::take(&mut self.bonus) {
            self.streak.push(0);
        }
        for _ in step.commands() {
            self.bonus = self.fault == Fault::OmitsAFieldThatActsLater;
            self.score += self.streak.len() as u64;
            self.streak.push(0);
            if self.fault == Fault::IteratesAHashMap {
                let units: HashMap<u64, u64> = (0..64).map(|id| (id, id)).collect();
                self.score = units.values().fold(0_u64, |score, unit| {
                    score.wrapping_mul(31).wrapping_add(*unit)
                }) >> 1;
            }
        }
    }

    fn checksum(&self) -> Option<u64> {
        (self.fault != Fault::HasNoChecksum).then_some(self.score)
    }

    fn snapshots(&mut self) -> Option<&mut dyn Snapshots> {
        Some(self)
    }
}

impl Snapshots for Faulty {
    fn save(&self, out: &mut Vec<u8>) {
        out.extend(self.score.to_be_bytes());
        if self.fault != Fault::OmitsAField {
            out.extend(&self.streak);
        }
    }

    fn load(&mut self, bytes: &[u8]) -> bool {
        let (score, streak) = bytes.split_first_chunk().unwrap();
        (self.score, self.bonus) = (u64::from_be_bytes(*score), false);
        if self.fault != Fault::LoadAppends {
            self.streak.clear();
        }
        self.streak.extend(streak);
        self.fault != Fault::CannotLoad
    }
}

fn check(fault: Fault) -> Divergence {
    check_determinism(&played(3).0, || Faulty {
        fault,
        score: 0,
        streak: Vec::new(),
        bonus: false,
    })
    .unwrap_err()
}

#[test]
fn a_sound_game_passes() {
    for no_snapshots in [false, true] {
        check_determinism(&played(3).0, || Tally {
            no_snapshots,
            ..Tally::default()
        })
        .unwrap();
    }
}

#[test]
fn each_fault_is_named_with_the_first_frame_that_shows_it() {
    let (replay, _) = played(3);
    let frames: Vec<_> = replay
        .commands()
        .filter(|command| !command.held)
        .map(|command| command.frame)
        .collect();
    for (fault, kind, frame) in [
        (Fault::IteratesAHashMap, DivergenceKind::Runs, frames[0]),
        (Fault::OmitsAField, DivergenceKind::Restore, frames[2]),
        (Fault::LoadAppends, DivergenceKind::Restore, frames[0]),
        (
            Fault::OmitsAFieldThatActsLater,
            DivergenceKind::Restore,
            frames[2],
        ),
        (Fault::StartKeepsAField, DivergenceKind::Restart, frames[0]),
    ] {
        let found = check(fault);
        assert_eq!((found.kind, found.frame), (kind, frame), "{found}");
        assert!(found.to_string().contains(&format!("frame {frame} ")));
    }
}

#[test]
fn a_game_must_run_a_predicted_step_as_a_confirmed_one() {
    assert_eq!(
        check(Fault::SkipsPredictedSteps).kind,
        DivergenceKind::Predicted
    );
}

#[test]
fn a_game_that_cannot_be_checked_does_not_pass() {
    assert_eq!(check(Fault::CannotLoad).kind, DivergenceKind::Load);
    assert_eq!(check(Fault::HasNoChecksum).kind, DivergenceKind::Unchecked);
}

/// Scores a point for each step with commands, unless it thinks that it has seen that step.
#[derive(Default)]
struct Combo {
    score: u64,
    last_command: u64,
    keeps_all: bool,
    states: States<(u64, u64)>,
}

impl OperationExecutor for Combo {
    fn start(&mut self, _: &Start) {
        (self.score, self.last_command) = (0, 0);
    }

    fn execute(&mut self, step: &Step<'_>) {
        if step.commands().count() > 0 {
            self.score += u64::from(self.last_command < step.number());
            self.last_command = step.number();
        }
    }

    fn checksum(&self) -> Option<u64> {
        Some(self.score)
    }

    fn rollback(&mut self) -> Option<&mut dyn Rollback> {
        Some(self)
    }
}

impl Rollback for Combo {
    fn keep(&mut self, slot: usize) {
        self.states.keep(slot, &(self.score, self.last_command));
    }

    fn restore(&mut self, slot: usize) {
        let mut kept = (0, 0);
        self.states.restore(slot, &mut kept);
        self.score = kept.0;
        if self.keeps_all {
            self.last_command = kept.1;
        }
    }
}

#[test]
fn a_field_that_a_rollback_does_not_restore_is_found_at_its_first_use() {
    let (replay, _) = played(3);
    let check = |keeps_all| {
        check_determinism(&replay, || Combo {
            keeps_all,
            ..Combo::default()
        })
    };
    check(true).unwrap();
    let first = replay.commands().find(|command| !command.held).unwrap();
    let found = check(false).unwrap_err();
    assert_eq!(
        (found.kind, found.frame),
        (DivergenceKind::Rollback, first.frame)
    );
}
