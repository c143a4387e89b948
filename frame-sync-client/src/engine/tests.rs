//! The engine alone, fed by hand.

use std::time::{Duration, Instant};

use frame_sync_proto::internal::{Chain, Entry, Holder, Put, SaveOrder, SavePurpose, Setup};
use frame_sync_proto::{Frame, Instance, Params, Seat};

use super::{Engine, Output, Pending, Update};
use crate::feed::{Clock, Feed, Proof, Status};
use crate::{Config, Task};

/// An engine, and a game that counts its steps.
struct Rig {
    engine: Engine,
    update: Update,
    steps: u8,
}

impl Rig {
    /// Has been fed `frames` frames, of two steps each.
    fn new(frames: u32) -> Self {
        let update = Update {
            now: Instant::now(),
            elapsed: Duration::ZERO,
            snapshots: true,
            rollback: false,
            predict: false,
            input_delay: 0,
        };
        let setup = Setup::new(Params::new("m", 1), Instance(1));
        let mut engine = Engine::new((setup, None), &Config::default(), update, None);
        let mut body = Vec::new();
        body.put(&Entry::Start { seed: 1 });
        body.put(&Entry::Joined {
            seat: Seat(0),
            holder: Holder::default(),
            data: b"",
        });
        for frame in (0..frames).map(Frame) {
            engine.feed(Feed::stored(
                frame,
                &std::mem::take(&mut body),
                Chain([0; 16]),
            ));
        }
        Self {
            engine,
            update,
            steps: 0,
        }
    }

    /// Updates up to the step `until`. Gives the outputs, and a letter for each task.
    fn run(&mut self, until: u64) -> (Vec<Output>, String) {
        let (clock, seat) = (Clock::Rush(until), Some(Seat(0)));
        self.engine.feed(Feed::Status(Status {
            clock,
            seat,
            ..Status::default()
        }));
        self.engine.begin(self.update);
        let (mut outputs, mut tasks) = (Vec::new(), String::new());
        loop {
            outputs.extend(std::iter::from_fn(|| self.engine.poll(&Pending::default())));
            let Some(task) = self.engine.task() else {
                return (outputs, tasks);
            };
            tasks.push(match task {
                Task::Start(_) => {
                    self.steps = 0;
                    'B'
                }
                Task::Step(step) => {
                    self.steps += 1;
                    if step.is_predicted() { 'p' } else { 'c' }
                }
                Task::Checksum(checksum) => {
                    *checksum = Some(self.steps.into());
                    '#'
                }
                Task::Save(out) => {
                    out.push(self.steps);
                    'S'
                }
                Task::Load { bytes, loaded } => {
                    (self.steps, *loaded) = (bytes[0], true);
                    'L'
                }
                task => panic!("{task:?} is for a game with rollback"),
            });
            self.engine.complete_task(self.engine.update.now);
        }
    }

    fn offer(&mut self, frame: u32, bytes: &[u8], checksum: Option<u64>) {
        let (frame, proof) = (Frame(frame), Proof::Recorded(checksum));
        self.engine.feed(Feed::Snapshot {
            chain: Chain([0; 16]),
            frame,
            proof,
            bytes,
        });
    }
}

/// The snapshot of the state after frame 3.
fn donation() -> Vec<u8> {
    let (mut donor, frame, purpose) = (Rig::new(4), Frame(3), SavePurpose::Donate);
    donor.engine.feed(Feed::Save(SaveOrder { frame, purpose }));
    let found = donor.run(8).0.into_iter().find_map(|output| match output {
        Output::Donation(Frame(3), contents) => Some(crate::snapshot::compress(&contents)),
        _ => None,
    });
    found.unwrap()
}

#[test]
fn an_update_that_runs_out_of_frames_asks_once_and_ends() {
    let mut rig = Rig::new(2);
    let (outputs, tasks) = rig.run(100);
    assert_eq!(tasks.replace('#', ""), "Bcccc");
    assert!(matches!(
        outputs[..],
        [
            ..,
            Output::Stepped(Frame(1)),
            Output::NeedFrames,
            Output::Finished(Frame(2))
        ]
    ));
    assert!(!rig.engine.is_updating());
    assert_eq!(rig.engine.progress().steps(), 4);
}

#[test]
fn a_good_snapshot_replaces_the_state_and_the_queue() {
    let mut rig = Rig::new(1);
    rig.offer(3, &donation(), None);
    let (outputs, tasks) = rig.run(8);
    assert_eq!((tasks.as_str(), rig.steps), ("BL#", 8));
    assert!(matches!(
        outputs[..],
        [
            ..,
            Output::Accepted(Frame(3), _),
            Output::Finished(Frame(4))
        ]
    ));
}

#[test]
fn a_bad_snapshot_leaves_the_game_as_it_was() {
    for (bytes, expected) in [(donation(), "SL#L"), (b"junk".to_vec(), "")] {
        let mut rig = Rig::new(1);
        rig.run(2);
        rig.offer(3, &bytes, Some(0));
        let (outputs, tasks) = rig.run(2);
        assert_eq!((tasks.as_str(), rig.steps), (expected, 2));
        assert!(matches!(
            outputs[..],
            [Output::Rejected(Frame(3)), Output::Finished(Frame(1))]
        ));
    }
}

#[test]
fn a_prediction_stands_until_a_frame_comes_and_is_undone_before_a_confirmed_step() {
    let mut rig = Rig::new(1);
    rig.update.predict = true;
    assert_eq!(rig.run(2).1.replace('#', ""), "BccSpp");
    assert_eq!(rig.run(2).1, "");
    rig.engine.feed(Feed::stored(Frame(1), &[], Chain([0; 16])));
    assert_eq!((rig.run(4).1.as_str(), rig.steps), ("LccSpp", 6));
}
