//! What the game's steps cost on this machine: how many an update may run, and what speed it can keep.
//!
//! It sees only the time that the game takes, so no link can make a machine seem slow.

use web_time::Instant;

use std::time::Duration;

/// The means are over about this many seconds of game time.
const MEMORY: f64 = 1.0;
/// A longer time than this many seconds is a hitch, such as a suspended process, and counts as this.
const LONGEST_SAMPLE: f64 = 1.0;
/// A machine that keeps up with updates of this many seconds is let do so. Any other keeps drawing.
const LONGEST_UPDATE: f64 = 0.25;
/// A slow machine asks for this share of the speed that it could just keep.
const HEADROOM: f64 = 0.92;
/// It asks for less while it has more than this many seconds of work waiting,
const TOLERATED: f64 = 0.15;
/// so as to be rid of that with this time constant, in seconds.
const DRAIN_TIME: f64 = 2.0;

#[derive(Debug)]
pub(super) struct Load {
    /// The game time of a step, and the game's budget for an update, in seconds.
    step: f64,
    budget: f64,
    /// The mean seconds that a step takes, and that pass after an update which ran any.
    cost: f64,
    idle: f64,
    /// When the last task was done, or the update began.
    clock: Instant,
    /// What the update under way, or the last, has spent on how many steps.
    spent: f64,
    steps: u32,
    is_slow: bool,
}

impl Load {
    pub(super) fn new(step: Duration, budget: Duration, now: Instant) -> Self {
        Self {
            step: step.as_secs_f64(),
            budget: budget.as_secs_f64(),
            cost: 0.0,
            idle: 0.0,
            clock: now,
            spent: 0.0,
            steps: 0,
            is_slow: false,
        }
    }

    pub(super) fn begin(&mut self, now: Instant) {
        let idle = self.advance(now);
        if self.steps > 0 {
            self.idle += (idle.min(LONGEST_UPDATE) - self.idle) * self.weight();
        }
        (self.spent, self.steps) = (0.0, 0);
    }

    /// A task is done. Only a `regular` one counts towards the cost of a step.
    pub(super) fn on_task(&mut self, now: Instant, regular: bool, is_step: bool) {
        let took = self.advance(now);
        self.spent += if regular {
            took.min(LONGEST_SAMPLE)
        } else {
            0.0
        };
        self.steps += u32::from(is_step);
    }

    /// Ends an update of a match whose players have chosen this `percent`.
    pub(super) fn finish(&mut self, percent: u32) {
        if self.steps > 0 {
            self.cost += (self.spent / f64::from(self.steps) - self.cost) * self.weight();
        }
        let capacity = 100.0 * self.step / self.time_per_step(LONGEST_UPDATE);
        self.is_slow = capacity * if self.is_slow { HEADROOM } else { 1.0 } < f64::from(percent);
    }

    /// Whether an update that began at `began` must stop. Its first `regular` steps may take more than
    /// the budget, unless they come faster than the machine runs them: one for each `period`.
    pub(super) fn is_out_of_time(
        &self,
        began: Instant,
        (done, regular): (u32, u32),
        period: Duration,
    ) -> bool {
        let spent = self.clock.saturating_duration_since(began).as_secs_f64();
        let cost = self.spent / f64::from(self.steps.max(1));
        let is_losing = self.is_slow || cost > period.as_secs_f64();
        (done > regular && spent > self.budget)
            || (self.steps > 0 && is_losing && spent + cost > self.longest(2.0 * self.step))
    }

    pub(super) fn is_slow(&self) -> bool {
        self.is_slow
    }

    /// The percent of normal speed at which a slow machine would work off a `backlog` of steps and keep up.
    pub(super) fn sustains(&self, backlog: u64) -> Option<u32> {
        let time = self.time_per_step(2.0 * self.step);
        let drain = ((backlog as f64 * time - TOLERATED) / DRAIN_TIME).clamp(0.0, 0.5);
        self.is_slow
            .then(|| (100.0 * self.step / time * (HEADROOM - drain)) as u32)
    }

    /// With its share of the time between updates, if those last about `update` seconds.
    fn time_per_step(&self, update: f64) -> f64 {
        self.cost + self.idle / (self.longest(update) / self.cost).floor().max(1.0)
    }

    /// A game that updates seldom, or has a large budget, is given more than `update` seconds.
    fn longest(&self, update: f64) -> f64 {
        update.max(self.budget).max(2.0 * self.idle)
    }

    /// Of the last update in the means.
    fn weight(&self) -> f64 {
        1.0 - (-f64::from(self.steps) * self.step / MEMORY).exp()
    }

    fn advance(&mut self, now: Instant) -> f64 {
        let before = std::mem::replace(&mut self.clock, now);
        now.saturating_duration_since(before).as_secs_f64()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const STEP: Duration = Duration::from_millis(33);

    /// Plays 10 s of steps that each take `cost` ms, with `idle` ms between updates. Gives the longest update too.
    fn played(cost: u64, idle: u64) -> (Load, Duration) {
        let (mut now, mut longest) = (Instant::now(), Duration::ZERO);
        let mut load = Load::new(STEP, Duration::from_millis(8), now);
        for _ in 0..300 {
            let (began, mut done) = (now, 0);
            load.begin(now);
            while done < 9 && !load.is_out_of_time(began, (done, 8), STEP) {
                (now, done) = (now + Duration::from_millis(cost), done + 1);
                load.on_task(now, true, true);
            }
            load.finish(100);
            longest = longest.max(now - began);
            now += Duration::from_millis(idle);
        }
        (load, longest)
    }

    #[test]
    fn a_machine_is_slow_only_if_its_steps_and_its_drawing_do_not_fit() {
        for (cost, idle, is_slow) in [
            (0, 5000, false),
            (5, 200, false),
            (28, 16, false),
            (32, 16, true),
            (36, 0, true),
        ] {
            assert_eq!(
                played(cost, idle).0.is_slow(),
                is_slow,
                "{cost} + {idle} ms"
            );
        }
    }

    #[test]
    fn a_slow_machine_draws_after_each_step_and_asks_for_less_while_it_is_behind() {
        let (load, longest) = played(45, 10);
        assert_eq!(longest, Duration::from_millis(45));
        assert_eq!(
            [0, 20, 9000].map(|backlog| load.sustains(backlog)),
            [Some(55), Some(26), Some(25)]
        );
    }
}
