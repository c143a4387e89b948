//! Acts on a job that the game has done.

use frame_sync_proto::Frame;
use frame_sync_proto::internal::{Chain, Digest, SaveOrder, SavePurpose, Voucher};

use super::{Clock, Engine, Job, Proof, Trial, snapshot};
use crate::disk::Side;

impl Engine {
    pub(super) fn settle(&mut self, job: Job) {
        match job {
            Job::Start | Job::StartOffered => {}
            Job::Step => self.on_step(),
            Job::Predict => {
                self.prediction.advance();
                if let Some(update) = &mut self.update {
                    update.predicted_steps += 1;
                }
            }
            Job::Check(frame, chain) => self.on_checksum(frame, chain),
            Job::Vouch(frame, chain) => self.on_vouched(frame, chain),
            Job::Give(frame) => self.on_saved(frame),
            Job::Keep => self.is_kept = true,
            Job::Restore => self.on_restored(),
            Job::LoadOffered if self.answers.loaded => self.jobs.push_back(Job::CheckOffered),
            Job::LoadOffered => self.reject_trial("the game could not load it"),
            Job::CheckOffered => self.judge_trial(),
        }
    }

    fn on_step(&mut self) {
        let (Some(intake), Some(update)) = (&mut self.intake, &mut self.update) else {
            return;
        };
        update.due = update.due.saturating_sub(1);
        update.steps = update.steps.saturating_add(1);
        self.is_kept = false;
        self.pending.executed(intake.queue.front());
        let Some((frame, chain)) = intake.queue.advance() else {
            return;
        };
        if intake.setup.params().is_checksum_frame(frame) {
            self.jobs.push_back(Job::Check(frame, chain));
        }
        let (dumps, params) = (intake.dumps, intake.setup.params());
        intake.saves.retain(|order| {
            self.snapshots && order.frame >= frame && (order.purpose != SavePurpose::Dump || dumps)
        });
        let recorded = self
            .recorder
            .as_ref()
            .is_some_and(|r| r.wants_snapshot(params, frame));
        let wants_state =
            |order: &SaveOrder| order.frame == frame && order.purpose != SavePurpose::Vouch;
        if (self.snapshots && recorded) || intake.saves.iter().any(wants_state) {
            self.jobs.push_back(Job::Give(frame));
        }
    }

    fn on_checksum(&mut self, frame: Frame, chain: Chain) {
        let mut orders = self.intake.iter().flat_map(|intake| &intake.saves);
        let is_witness =
            orders.any(|order| order.frame == frame && order.purpose != SavePurpose::Dump);
        if self.answers.checksum.is_none() && is_witness {
            self.jobs.push_front(Job::Vouch(frame, chain));
        } else if self.answers.checksum.is_some() || self.snapshots {
            // Even one that covers nothing of the game shows the relay who could donate.
            self.report_checksum(frame, chain, None);
        }
    }

    fn on_vouched(&mut self, frame: Frame, chain: Chain) {
        let game = std::mem::take(&mut self.answers.saved);
        let contents = |start| snapshot::contents(start, &self.seats, &game);
        let state = self
            .start
            .as_ref()
            .map(|start| Digest::of(&contents(start)));
        self.report_checksum(frame, chain, state);
    }

    fn report_checksum(&mut self, frame: Frame, chain: Chain, state: Option<Digest>) {
        let Some(start) = &self.start else {
            return;
        };
        let checksum = self.seats.checksum(start, self.answers.checksum);
        self.source
            .checked(frame, chain, Voucher { checksum, state });
        if let Some(recorder) = &mut self.recorder {
            recorder.follow(self.source.as_mut());
            recorder.checksum(frame, checksum);
        }
    }

    fn on_saved(&mut self, frame: Frame) {
        let game = std::mem::take(&mut self.answers.saved);
        let (Some(intake), Some(start)) = (&mut self.intake, &self.start) else {
            return;
        };
        let contents = snapshot::contents(start, &self.seats, &game);
        for order in intake.saves.extract_if(.., |order| order.frame == frame) {
            match (order.purpose, &mut self.recorder) {
                (SavePurpose::Donate, _) => {
                    self.source.donate(frame, snapshot::compress(&contents))
                }
                (SavePurpose::Dump, Some(recorder)) => {
                    recorder.dump(&intake.setup, intake.seat, frame, Side::Own, &game);
                }
                _ => {}
            }
        }
        if let Some(recorder) = &mut self.recorder
            && recorder.wants_snapshot(intake.setup.params(), frame)
        {
            recorder.snapshot(frame, &contents);
        }
    }

    fn on_restored(&mut self) {
        self.prediction.undone();
        if self.answers.loaded {
            return;
        }
        // The game is left with a guess or with wreckage, and neither may pass for confirmed.
        log::error!(
            "the game could not load a state that it had saved; the match is run again from its \
             start, and prediction is now off"
        );
        self.config.prediction = false;
        self.prediction.stop();
        self.is_kept = false;
        let (Some(intake), Some(update)) = (&mut self.intake, &mut self.update) else {
            return;
        };
        update.due = 0;
        self.source.rerun(intake);
        if std::mem::take(&mut intake.restarted) {
            self.forget_state();
        }
    }

    fn judge_trial(&mut self) {
        let game = self.answers.checksum;
        let sound = self.trial.take_if(
            |Trial {
                 proof, snapshot, ..
             }| {
                let found = snapshot.seats.checksum(&snapshot.start, game);
                match *proof {
                    // Without the game's checksum, only a digest says anything of the game's state.
                    Proof::Vouched(voucher) => {
                        voucher.checksum == found && (game.is_some() || voucher.state.is_some())
                    }
                    Proof::Recorded(checksum) => checksum.is_none_or(|agreed| agreed == found),
                }
            },
        );
        let (
            Some(Trial {
                frame, snapshot, ..
            }),
            Some(intake),
        ) = (sound, &mut self.intake)
        else {
            return self.reject_trial("it fails the agreed checksum");
        };
        if let Some(recorder) = &mut self.recorder {
            recorder.dump(
                &intake.setup,
                intake.seat,
                frame,
                Side::Agreed,
                &snapshot.game,
            );
        }
        (self.start, self.seats) = (Some(snapshot.start), snapshot.seats);
        self.pending.executed(frame);
        self.source.snapshot_loaded(frame, true);
        intake.jump_to(frame.next());
        if let Some(update) = &mut self.update {
            update.due = match intake.clock {
                Clock::Rush(until) => until.saturating_sub(intake.queue.next_step()),
                Clock::Relay | Clock::Steady(_) => 0,
            };
        }
        self.source.fill(intake);
        self.refilled = true;
        self.on_state_replaced();
    }

    /// Puts the game back as it was.
    fn reject_trial(&mut self, why: &str) {
        let Some(trial) = &self.trial else { return };
        log::warn!("the state after frame {} is rejected: {why}", trial.frame);
        self.source.snapshot_loaded(trial.frame, false);
        match &self.start {
            Some(start) if *start == trial.snapshot.start => self.jobs.push_back(Job::Restore),
            Some(_) => self.jobs.extend([Job::Start, Job::Restore]),
            None => self.jobs.push_back(Job::StartOffered),
        }
    }
}
