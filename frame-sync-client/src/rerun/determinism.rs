//! The determinism checker, for a game's own tests.

use std::collections::VecDeque;
use std::fmt;
use std::time::Duration;

use frame_sync_proto::{Frame, Replay};

use super::walk::{Action, DEPTH, NoStart, Rerun, Walk};
use crate::{OperationExecutor, Task};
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

/// Plays `replay` on several instances from `new_game`, compares their checksums after every step,
/// and names the first step at which they differ.
///
/// One instance runs alone. A second later, so that even a coarse clock has moved, two more run side
/// by side. Then, if the game has snapshots, every state is loaded into a new instance, as in a
/// rejoin, and into one that is a step ahead, which runs the step again as a predicted one. Another
/// rolls back by 1 to 8 steps after every step, with its [`Rollback`](crate::Rollback) or else its
/// snapshots. Last, an instance is started again.
///
/// All this is on one machine: to compare platforms or builds,
/// [`verify`](crate::verify) one recording on each.
///
/// [`Client::replay_bytes`](crate::Client::replay_bytes) makes a replay of an offline match.
pub fn check_determinism<G: OperationExecutor>(
    replay: &Replay,
    mut new_game: impl FnMut() -> G,
) -> Result<(), Divergence> {
    let mut sample = new_game();
    let mut checker = Checker::new(
        replay,
        sample.snapshots().is_some(),
        sample.rollback().is_some(),
    );
    let mut games = [Some(sample), None, None];
    while checker.advance()
        && let Some((task, index, is_new)) = checker.task()
    {
        games[index].take_if(|_| is_new);
        task.run(games[index].get_or_insert_with(&mut new_game));
    }
    checker.finding()
}

/// Long enough for a clock that counts whole seconds to move.
const CLOCK_WAIT: Duration = Duration::from_secs(1);

/// One run over the replay.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Pass {
    Record,
    SideBySide,
    Restore,
    Restart,
}

/// A task for one instance, and what it shows if its answer is wrong. A checksum is compared with
/// that of so many steps `back`.
#[derive(Clone, Copy, Debug)]
struct Probe {
    game: usize,
    action: Action,
    fault: DivergenceKind,
    back: u64,
}

/// [`check_determinism`], to be polled.
#[derive(Debug)]
pub struct Checker {
    /// What it has found, once it has.
    walk: Result<Walk, Divergence>,
    snapshots: bool,
    rollback: bool,
    pass: Option<Pass>,
    /// After each step of the first pass.
    checksums: Vec<u64>,
    /// The present task, and those that follow it.
    probes: VecDeque<Probe>,
}

impl Checker {
    /// For a game that has `snapshots` and `rollback`, or not.
    pub fn new(replay: &Replay, snapshots: bool, rollback: bool) -> Self {
        let walk = Walk::new(replay).map_err(|why| Divergence {
            kind: if why == NoStart::BadSave {
                Load
            } else {
                Unchecked
            },
            frame: Frame(0),
            step: 0,
        });
        Self {
            walk,
            snapshots,
            rollback,
            pass: None,
            checksums: Vec::new(),
            probes: VecDeque::new(),
        }
    }

    /// What it has found so far.
    pub fn finding(&self) -> Result<(), Divergence> {
        self.walk.as_ref().map(drop).map_err(|found| *found)
    }

    fn judge(&mut self, probe: Probe) {
        let Ok(walk) = &mut self.walk else { return };
        let ((checksum, loaded), (frame, step)) = (walk.take_answers(), walk.place());
        let fault = match probe.action {
            Action::Checksum if self.pass == Some(Pass::Record) => {
                self.checksums.extend(checksum);
                checksum.is_none().then_some(Unchecked)
            }
            Action::Checksum => {
                let right = self.checksums.get((walk.index() - probe.back) as usize);
                (checksum.as_ref() != right).then_some(probe.fault)
            }
            Action::Load(_) | Action::LoadGame if !loaded => Some(Load),
            _ => None,
        };
        if let Some(kind) = fault {
            self.probes.clear();
            self.walk = Err(Divergence { kind, frame, step });
        }
    }

    /// Plans the next step, or the start of the next pass.
    fn plan(&mut self) {
        let Ok(walk) = &mut self.walk else { return };
        if let Some(pass) = self.pass
            && walk.next_step()
        {
            let index = walk.index();
            return self.plan_step(pass, index);
        }
        let (pass, games, first): (_, &[usize], _) = match self.pass {
            None => (Pass::Record, &[0], Action::Create),
            Some(Pass::Record) => {
                let_time_pass();
                (Pass::SideBySide, &[1, 2], Action::Create)
            }
            Some(Pass::SideBySide) if self.snapshots || self.rollback => {
                (Pass::Restore, &[1, 2], Action::Create)
            }
            Some(Pass::SideBySide | Pass::Restore) => (Pass::Restart, &[0], Action::Restart),
            Some(Pass::Restart) => return,
        };
        let opening: Vec<Action> = walk.opening(first).collect();
        self.pass = Some(pass);
        games
            .iter()
            .for_each(|game| self.push(*game, Load, &opening));
    }

    fn plan_step(&mut self, pass: Pass, index: u64) {
        use Action::{Checksum, Confirm, Create, Predict, Save, Step};
        match pass {
            Pass::Record => self.push(0, Unchecked, &[Step(0), Confirm, Checksum]),
            Pass::Restart => self.push(0, Restart, &[Step(0), Confirm, Checksum]),
            Pass::SideBySide => {
                for action in [Step(0), Confirm, Checksum] {
                    (1..=2).for_each(|game| self.push(game, Runs, &[action]));
                }
            }
            Pass::Restore if self.snapshots => {
                // Each instance goes on from the last one's state, so what a snapshot loses stays
                // lost until the checksum shows it.
                let (before, after) = (DEPTH + index % 2, DEPTH + (index + 1) % 2);
                self.push(1, Restore, &[Step(0), Checksum, Save(after)]);
                if index > 0 {
                    self.push(1, Restore, &[Action::Load(before), Step(0), Checksum]);
                    self.push(1, Predicted, &[Action::Load(before), Predict, Checksum]);
                }
                self.push(1, Restore, &[Create, Action::Load(after), Checksum]);
                self.plan_rollback(index);
            }
            Pass::Restore => {
                self.push(1, Predicted, &[Predict, Confirm, Checksum]);
                self.plan_rollback(index);
            }
        }
    }

    /// Plays as rollback would at its worst: after every step it goes back and runs again.
    fn plan_rollback(&mut self, index: u64) {
        let rollback = self.rollback;
        let keep = if rollback { Action::Keep } else { Action::Save };
        let restore = if rollback {
            Action::Restore
        } else {
            Action::Load
        };
        // A cycle of another length than the slots', so that it goes back to every step in time.
        let depth = (index % (DEPTH + 1)).saturating_sub(1);
        let there = [
            keep(index % DEPTH),
            Action::Step(0),
            restore((index - depth) % DEPTH),
        ];
        self.push(2, Rollback, &there);
        for back in (0..=depth).rev() {
            let probe = |action| Probe {
                game: 2,
                action,
                fault: Rollback,
                back,
            };
            self.probes
                .extend([Action::Step(back), Action::Checksum].map(probe));
        }
    }

    fn push(&mut self, game: usize, fault: DivergenceKind, actions: &[Action]) {
        let probe = |action: &Action| Probe {
            game,
            action: *action,
            fault,
            back: 0,
        };
        let is_due = |action: &&Action| self.rollback || **action != Action::Confirm;
        self.probes.extend(actions.iter().filter(is_due).map(probe));
    }
}

impl Rerun for Checker {
    fn advance(&mut self) -> bool {
        match self.probes.pop_front() {
            Some(done) => self.judge(done),
            None if self.pass.is_some() => return false,
            None => {}
        }
        if self.probes.is_empty() {
            self.plan();
        }
        let next = self.walk.as_mut().ok().zip(self.probes.front());
        next.map(|(walk, probe)| walk.prepare(probe.action))
            .is_some()
    }

    fn task(&mut self) -> Option<(Task<'_>, usize, bool)> {
        let probe = self.probes.front()?;
        self.walk.as_mut().ok()?.task(probe.game, probe.action)
    }
}

/// Waits long enough for a game that reads a clock to see another time. A page cannot sleep.
fn let_time_pass() {
    if cfg!(target_family = "wasm") {
        let began = web_time::Instant::now();
        while began.elapsed() < CLOCK_WAIT {}
    } else {
        std::thread::sleep(CLOCK_WAIT);
    }
}
