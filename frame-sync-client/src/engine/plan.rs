//! Picks the next job of an update.

use std::time::Instant;

use super::snapshot::Snapshot;
use super::{Clock, Engine, Job, Offer, Proof, Seats, Trial};
use crate::Start;

impl Engine {
    pub(super) fn plan(&mut self) -> Option<Job> {
        self.trial = None;
        if !self.update.as_ref()?.predicting {
            if let Some(job) = self.plan_confirmed() {
                return Some(job);
            }
            self.turn_prediction();
        }
        self.plan_predicted()
    }

    fn plan_confirmed(&mut self) -> Option<Job> {
        loop {
            let intake = self.intake.as_mut()?;
            let Some(offered) = intake.offer.as_ref().map(|offer| offer.frame) else {
                if self.wants_step() && self.has_step() {
                    return Some(self.plan_step());
                }
                // Looking for more frames may have brought a snapshot.
                self.intake.as_ref()?.offer.as_ref()?;
                continue;
            };
            if intake
                .dump_before(offered)
                .is_some_and(|frame| frame < intake.queue.end())
            {
                return Some(self.plan_step());
            }
            let offer = intake.offer.take()?;
            if let Some(job) = self.plan_trial(offer) {
                return Some(job);
            }
        }
    }

    fn wants_step(&self) -> bool {
        self.update.as_ref().is_some_and(|update| {
            let spent = |(end, least)| update.steps >= least && Instant::now() >= end;
            update.due > 0 && !update.budget.is_some_and(spent)
        })
    }

    fn has_step(&mut self) -> bool {
        let Some(intake) = &mut self.intake else {
            return false;
        };
        if intake.queue.is_empty() {
            self.source.refill(intake);
            self.refilled = true;
        }
        let has_step = !intake.queue.is_empty() && intake.offer.is_none();
        if std::mem::take(&mut intake.restarted) {
            self.forget_state();
        }
        has_step
    }

    /// The next confirmed step, or what must be done before it.
    fn plan_step(&mut self) -> Job {
        if self.prediction.next_step().is_some() {
            return Job::Restore;
        }
        let Some(intake) = self.intake.as_ref().filter(|_| self.start.is_none()) else {
            return Job::Step;
        };
        let params = intake.setup.params().clone();
        let body = intake
            .queue
            .body(intake.queue.front())
            .unwrap_or_default()
            .to_vec();
        self.seats = Seats::new(params.seats());
        self.start = Some(Start { params, body });
        Job::Start
    }

    /// The first job of trying a snapshot, with the rest queued; `None` if it is unreadable.
    fn plan_trial(&mut self, offer: Offer) -> Option<Job> {
        let Offer {
            frame,
            proof,
            bytes,
        } = offer;
        let params = self.intake.as_ref()?.setup.params();
        let digest = match proof {
            Proof::Vouched(voucher) => voucher.state,
            Proof::Recorded(_) => None,
        };
        let snapshot = match Snapshot::read(&bytes, params, self.config.max_state, digest) {
            Ok(snapshot) => snapshot,
            Err(error) => {
                log::warn!("the state after frame {frame} is rejected: {error}");
                self.source.snapshot_loaded(frame, false);
                return None;
            }
        };
        if self.start.is_some() && !self.is_kept {
            self.jobs.push_back(Job::Keep);
        }
        if self.start.as_ref() != Some(&snapshot.start) {
            self.jobs.push_back(Job::StartOffered);
        }
        self.jobs.push_back(Job::LoadOffered);
        self.trial = Some(Trial {
            frame,
            proof,
            snapshot,
        });
        self.jobs.pop_front()
    }

    fn turn_prediction(&mut self) {
        let Some(update) = &mut self.update else {
            return;
        };
        update.predicting = true;
        let able = self.config.prediction && self.snapshots && self.start.is_some();
        let live = self.intake.as_ref().filter(|intake| {
            let behind = intake.clock == Clock::Relay && intake.backlog > 0;
            able && intake.seat.is_some() && intake.restoring.is_none() && !behind
        });
        match live {
            Some(intake) => self.prediction.turn(intake, update.now, update.elapsed),
            None => self.prediction.stop(),
        }
    }

    fn plan_predicted(&mut self) -> Option<Job> {
        let intake = self.intake.as_mut()?;
        let confirmed = intake.queue.next_step();
        let head = self.prediction.head().unwrap_or(confirmed);
        let news = std::mem::take(&mut intake.news) | std::mem::take(&mut self.pending.news);
        match self.prediction.next_step() {
            Some(next) if news || next > head => Some(Job::Restore),
            next if next.unwrap_or(confirmed) >= head => None,
            _ if self.is_kept => Some(Job::Predict),
            _ => Some(Job::Keep),
        }
    }

    /// Brings the library's state to where `job` shows it to the game.
    pub(super) fn prepare(&mut self, job: Job) {
        (self.answers.checksum, self.answers.loaded) = (None, false);
        let (Some(intake), Some(update)) = (&self.intake, &self.update) else {
            return;
        };
        let queue = &intake.queue;
        match job {
            Job::Step if queue.begins_frame(queue.next_step()) => {
                self.seats
                    .apply(queue.body(queue.front()).unwrap_or_default());
                if let Some(arrived) = queue.arrived() {
                    self.stats.note_wait(arrived, update.now);
                }
            }
            Job::Predict => self.prediction.prepare(intake, &self.seats, &self.pending),
            Job::Keep => self.kept.clear(),
            _ => {}
        }
    }
}
