//! Running the game's steps.

use std::time::Instant;

use super::Client;
use crate::{OperationExecutor, Progress, Task};

impl Client {
    /// Runs the steps that are due: none, one, or more to catch up. Call it once for each frame of
    /// the display, at any rate.
    pub fn update(&mut self, game: &mut (impl OperationExecutor + ?Sized)) -> Progress {
        self.begin_update(game.snapshots().is_some());
        self.run_tasks(game)
    }

    /// Like [`update`](Self::update), in virtual time. It reads no clock, so it has no time budget.
    pub fn update_at(
        &mut self,
        now: Instant,
        game: &mut (impl OperationExecutor + ?Sized),
    ) -> Progress {
        self.begin_update_at(now, game.snapshots().is_some());
        self.run_tasks(game)
    }

    fn run_tasks(&mut self, game: &mut (impl OperationExecutor + ?Sized)) -> Progress {
        while let Some(task) = self.next_task() {
            task.run(game);
        }
        self.progress()
    }

    /// Begins an update for a game that polls, instead of implementing [`OperationExecutor`].
    /// `snapshots` says whether it can do [`Task::Save`] and [`Task::Load`]. If the last update
    /// still has tasks, that one goes on instead.
    ///
    /// ```
    /// use frame_sync_client::{Client, Config, Params, Task};
    ///
    /// let mut client = Client::offline(Params::new("solo", 1), Config::default())?;
    /// let mut state = None;
    /// client.begin_update(false);
    /// while let Some(task) = client.next_task() {
    ///     match task {
    ///         Task::Start(start) => state = Some(start.seed()),
    ///         Task::Step(step) => state = state.map(|state| state ^ step.number()),
    ///         Task::Checksum(checksum) => *checksum = state,
    ///         _ => {}
    ///     }
    /// }
    /// assert_eq!(client.progress().steps(), 1);
    /// # Ok::<(), frame_sync_client::Error>(())
    /// ```
    pub fn begin_update(&mut self, snapshots: bool) {
        self.begin_tasks(Instant::now(), true, snapshots);
    }

    /// Like [`begin_update`](Self::begin_update), in virtual time and with no time budget.
    pub fn begin_update_at(&mut self, now: Instant, snapshots: bool) {
        self.begin_tasks(now, false, snapshots);
    }

    fn begin_tasks(&mut self, now: Instant, timed: bool, snapshots: bool) {
        if !self.engine.is_updating() {
            self.engine.set_snapshots(snapshots);
            self.engine.fill(now);
            // A command's outcome is known before its frame, so this gets those of all frames taken.
            self.collect_events();
            self.engine.begin(now, timed);
        }
    }

    /// Takes the last task as done, and gives the next. `None` ends the update.
    pub fn next_task(&mut self) -> Option<Task<'_>> {
        if !self.engine.is_updating() {
            return None;
        }
        if self.engine.advance() {
            if self.engine.take_refilled() {
                self.collect_events();
            }
            return self.engine.task();
        }
        self.collect_events();
        self.renew_held();
        self.renew_parked();
        if let Some(recorder) = &mut self.engine.recorder {
            recorder.follow(self.engine.source.as_mut());
        }
        None
    }

    /// The task that [`next_task`](Self::next_task) gave last, with any answer already in it. This
    /// is for bindings, which cannot keep a task between calls.
    pub fn current_task(&mut self) -> Option<Task<'_>> {
        self.engine.task()
    }

    /// What the last finished update did.
    pub fn progress(&self) -> Progress {
        self.engine.progress
    }

    /// Turns prediction on or off. It takes effect for a player whose game has snapshots.
    ///
    /// With it, an update leaves the game in a state that runs ahead by the link's delay and
    /// includes the player's own unconfirmed commands. Later updates load the confirmed state
    /// again, advance it, and predict anew. Only confirmed states are compared or shared.
    pub fn set_prediction(&mut self, on: bool) {
        self.engine.config.prediction = on;
    }
}
