//! Acts on a job that the game has done.

use frame_sync_proto::Frame;
use frame_sync_proto::internal::Chain;

use super::{Clock, Engine, Job, Trial, snapshot};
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
        intake
            .saves
            .retain(|order| self.snapshots && order.frame >= frame && (order.donate || dumps));
        let recorded = self
            .recorder
            .as_ref()
            .is_some_and(|r| r.wants_snapshot(params, frame));
        if (self.snapshots && recorded) || intake.saves.iter().any(|order| order.frame == frame) {
            self.jobs.push_back(Job::Give(frame));
        }
    }

    fn on_checksum(&mut self, frame: Frame, chain: Chain) {
        // Snapshots need a checksum to be agreed on, even one that covers nothing of the game.
        let wanted = self.answers.checksum.is_some() || self.snapshots;
        let Some(start) = self.start.as_ref().filter(|_| wanted) else {
            return;
        };
        let checksum = self.seats.checksum(start, self.answers.checksum);
        self.source.checked(frame, chain, checksum);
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
            if order.donate {
                self.source.donate(frame, snapshot::compress(&contents));
            } else if let Some(recorder) = &mut self.recorder {
                recorder.dump(&intake.setup, intake.seat, frame, Side::Own, &game);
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
        let sound = self.trial.take_if(
            |Trial {
                 checksum, snapshot, ..
             }| {
                let found = snapshot
                    .seats
                    .checksum(&snapshot.start, self.answers.checksum);
                checksum.is_none_or(|agreed| agreed == found)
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
