//! A client that plays the test game from a script, and keeps account of what happens.

use std::time::{Duration, Instant};

use frame_sync_client::{
    Client, CommandId, CommandOutcome, Error, Event, OperationExecutor, SavedGame, SendError,
    State, Task,
};
use frame_sync_proto::{Frame, Outcome, Seat, Verdict};

use crate::{Cue, Game, Samples, Totals};

/// A command that a client took.
#[derive(Clone, Debug)]
pub struct Sent {
    /// The id that the client gave it.
    pub id: CommandId,
    /// When.
    pub at: Duration,
    /// The command.
    pub payload: Vec<u8>,
    /// What became of it, once the client has said.
    pub outcome: Option<CommandOutcome>,
}

/// A client and its game, in real or virtual time. Its records hold the times that its caller gives.
pub struct Bot {
    /// The client. Commands sent through it directly are missing from [`sent`](Self::sent).
    pub client: Client,
    /// The game.
    pub game: Game,
    /// The virtual time that each step takes.
    pub step_cost: Duration,
    /// What the last update took of that.
    pub update_took: Duration,
    script: Vec<Cue>,
    /// The command to give next, and those after it.
    next_cue: Option<Cue>,
    cues: Box<dyn Iterator<Item = Cue> + Send>,
    /// When the match began, as near as this bot can tell.
    began: Option<Instant>,
    sent: Vec<Sent>,
    events: Vec<(Duration, Event)>,
    /// When the game first got as far as a frame.
    reached: Vec<(Frame, Duration)>,
    refused: Vec<SendError>,
    over: bool,
    knows_history: bool,
    /// The commands that its seat had given before it came.
    pub(crate) inherited: usize,
    /// The figures of the records that have been dropped.
    past: Totals,
    /// How many of the dropped commands are in the log.
    past_logged: usize,
}

impl Bot {
    /// A bot with an empty script.
    pub fn new(client: Client, game: Game) -> Self {
        Self {
            client,
            game,
            step_cost: Duration::ZERO,
            update_took: Duration::ZERO,
            script: Vec::new(),
            next_cue: None,
            cues: Box::new(std::iter::empty()),
            began: None,
            sent: Vec::new(),
            events: Vec::new(),
            reached: Vec::new(),
            refused: Vec::new(),
            over: false,
            knows_history: false,
            inherited: 0,
            past: Totals::default(),
            past_logged: 0,
        }
    }

    /// Sets the commands to give, at their times from the start of the match. A bot that takes over
    /// a seat leaves out as many as the seat has given already.
    pub fn set_script(&mut self, script: Vec<Cue>) {
        self.set_cues(script.clone().into_iter());
        self.script = script;
    }

    /// Like [`set_script`](Self::set_script), but takes each command only when it is next.
    pub fn set_cues(&mut self, mut cues: impl Iterator<Item = Cue> + Send + 'static) {
        (self.next_cue, self.cues) = (cues.next(), Box::new(cues.fuse()));
    }

    /// The commands that it was set to give.
    pub fn script(&self) -> &[Cue] {
        &self.script
    }

    /// One turn of a game's loop. `now` is the client's time, and `at` the time for the records.
    pub fn update(&mut self, now: Instant, at: Duration) {
        self.follow_script(now, at);
        self.update_took = Duration::ZERO;
        self.client
            .begin_update_at(now, self.game.snapshots().is_some());
        while let Some(task) = self.client.next_task() {
            let cost = self.step_cost * matches!(task, Task::Step(_)).into();
            task.run(&mut self.game);
            self.client.spend(cost);
            self.update_took += cost;
        }
        // Read first, so that the last events are in by the time that it is seen.
        self.over = self.client.state().is_final();
        while let Some(event) = self.client.poll_event() {
            match event {
                Event::Command { id, outcome, .. } => {
                    if let Ok(index) = self.sent.binary_search_by_key(&id, |sent| sent.id) {
                        self.sent[index].outcome = Some(outcome);
                    }
                }
                Event::HistoryKnown => self.knows_history = true,
                event => self.events.push((at, event)),
            }
        }
        let Some(frame) = self.frame() else {
            return;
        };
        if self.reached.last().is_none_or(|(last, _)| frame > *last) {
            self.reached.push((frame, at));
        }
        if self.began.is_none()
            && self.is_live()
            && (self.knows_history || self.client.seat().is_none())
        {
            self.go_live(now, frame);
        }
    }

    /// Sends a command now, and records it.
    pub fn send(&mut self, payload: &[u8], at: Duration) -> Result<CommandId, SendError> {
        let id = self.client.send(payload)?;
        self.record(id, payload, at);
        Ok(id)
    }

    /// Records a command that was given to the client in another way.
    pub fn record(&mut self, id: CommandId, payload: &[u8], at: Duration) {
        self.sent.push(Sent {
            id,
            at,
            payload: payload.to_vec(),
            outcome: None,
        });
    }

    /// How often its game has seen its own seat drop.
    pub fn drops(&self) -> usize {
        let own = self
            .client
            .seat()
            .map(|seat| format!("Dropped {{ seat: {seat:?} }}"));
        self.game
            .events()
            .filter(|(_, event)| Some(*event) == own.as_deref())
            .count()
    }

    /// The frame of the last confirmed step.
    pub fn frame(&self) -> Option<Frame> {
        self.client.progress().frame()
    }

    /// Why the client gave up.
    pub fn failure(&self) -> Option<&Error> {
        self.events.iter().find_map(|(_, event)| match event {
            Event::Failed(error) => Some(error),
            _ => None,
        })
    }

    /// The last saved game that the client has made.
    pub fn saved_game(&self) -> Option<&SavedGame> {
        self.events.iter().rev().find_map(|(_, event)| match event {
            Event::Saved(save) => Some(save),
            _ => None,
        })
    }

    /// How the match came out, once the client has been told.
    pub fn outcome(&self) -> Option<&Outcome> {
        self.events.iter().find_map(|(_, event)| match event {
            Event::Ended { outcome, .. } => outcome.as_ref(),
            _ => None,
        })
    }

    /// Whether it is in the match and has caught up.
    pub fn is_live(&self) -> bool {
        let progress = self.client.progress();
        self.client.state() == State::Playing
            && progress.frame().is_some()
            && progress.catch_up().is_none()
    }

    /// Whether its game has executed all that its seat gave before it came.
    pub fn knows_history(&self) -> bool {
        self.knows_history
    }

    /// Whether the client is done with the match, for good or ill.
    pub fn is_over(&self) -> bool {
        self.over
    }

    /// Whether the script is through, and every command has been run or has come to nothing.
    pub fn is_settled(&self) -> bool {
        // After a rewind the outcome names a frame of the fork, which may be far ahead.
        let has_run_again = |sent: &Sent| {
            let own = self
                .game
                .executed()
                .filter(|it| Some(it.seat) == self.client.seat());
            self.time_of(|event| *event == Event::Rewound).is_some()
                && own.last().is_some_and(|last| last.payload == sent.payload)
        };
        let settled = |sent: &Sent| match sent.outcome {
            Some(CommandOutcome::Executed { frame, .. }) => {
                self.frame() >= Some(frame) || has_run_again(sent)
            }
            outcome => outcome.is_some(),
        };
        self.next_cue.is_none() && self.sent.last().is_none_or(settled)
    }

    /// The time since the match began.
    pub fn match_time(&self, now: Instant) -> Option<Duration> {
        Some(now.saturating_duration_since(self.began?))
    }

    /// The commands that the client took.
    pub fn sent(&self) -> &[Sent] {
        &self.sent
    }

    /// Why the client would never take a command of the script, for each such command.
    pub fn refused(&self) -> &[SendError] {
        &self.refused
    }

    /// The client's events, but for the outcomes of commands and [`Event::HistoryKnown`].
    pub fn events(&self) -> &[(Duration, Event)] {
        &self.events
    }

    /// When the first event that `matches` came.
    pub fn time_of(&self, matches: impl Fn(&Event) -> bool) -> Option<Duration> {
        self.events
            .iter()
            .find(|(_, event)| matches(event))
            .map(|(at, _)| *at)
    }

    /// The desync verdicts that it was told.
    pub fn verdicts(&self) -> impl Iterator<Item = (Duration, Verdict)> {
        self.events.iter().filter_map(|(at, event)| match event {
            Event::Verdict(verdict) => Some((*at, *verdict)),
            _ => None,
        })
    }

    /// When the game first got as far as `frame`.
    pub fn reached(&self, frame: Frame) -> Option<Duration> {
        let index = self
            .reached
            .partition_point(|(reached, _)| *reached < frame);
        self.reached.get(index).map(|(_, at)| *at)
    }

    /// For each of its own commands, the time from sending it to executing it.
    pub fn delays(&self) -> Samples {
        self.sent
            .iter()
            .filter_map(|sent| self.delay(sent))
            .collect()
    }

    fn delay(&self, sent: &Sent) -> Option<Duration> {
        match sent.outcome? {
            CommandOutcome::Executed { frame, .. } => self.reached(frame)?.checked_sub(sent.at),
            _ => None,
        }
    }

    /// How many commands the client took, those that have been forgotten included.
    pub fn sent_count(&self) -> usize {
        self.past.sent + self.sent.len()
    }

    /// Its figures for the whole match.
    pub fn totals(&self) -> Totals {
        self.totals_with(&self.sent, &self.reached)
    }

    fn totals_with(&self, sent: &[Sent], reached: &[(Frame, Duration)]) -> Totals {
        let mut totals = self.past.clone();
        for sent in sent {
            totals.sent += 1;
            totals.executed += usize::from(matches!(
                sent.outcome,
                Some(CommandOutcome::Executed { .. })
            ));
            self.delay(sent)
                .into_iter()
                .for_each(|delay| totals.add_delay(delay));
        }
        for pair in reached.windows(2) {
            totals.add_gap(pair[0].1, pair[1].1);
        }
        totals
    }

    /// Drops the records of the frames before `before`. Fails unless its seat's commands in them
    /// are the next that it sent.
    pub(crate) fn forget(&mut self, before: Frame) -> Result<(), String> {
        let (mut done, mut outcome) = (0, Ok(()));
        if let Some(seat) = self.client.seat() {
            let own = |command: &crate::Executed| command.seat == seat && command.frame < before;
            // A snapshot's donor may have forgotten commands that this bot has not.
            let unseen = std::iter::repeat_n(None, self.game.forgotten(seat));
            let log = unseen.chain(self.game.executed().filter(own).map(Some));
            let taken =
                |(_, sent): &(usize, &Sent)| sent.outcome != Some(CommandOutcome::Discarded);
            let mut sent = self.sent.iter().enumerate().filter(taken);
            for logged in log.skip(self.inherited + self.past_logged) {
                match sent.next() {
                    Some((index, sent)) if logged.is_none_or(|it| it.payload == sent.payload) => {
                        done = index + 1;
                        self.past_logged += 1;
                    }
                    sent => {
                        outcome = Err(format!("seat {seat}: the log has {logged:?} for {sent:?}"));
                        break;
                    }
                }
            }
        }
        // The last stays, as the beginning of the next gap.
        let old = self.reached.partition_point(|(frame, _)| *frame < before);
        self.past = self.totals_with(&self.sent[..done], &self.reached[..old]);
        self.sent.drain(..done);
        self.reached.drain(..old.saturating_sub(1));
        self.game.forget(before);
        outcome
    }

    /// The times between one frame and the next in the game, for the frames after `since`.
    pub fn gaps(&self, since: Duration) -> Samples {
        let pairs = self.reached.windows(2).filter(|pair| pair[1].1 > since);
        pairs.map(|pair| pair[1].1 - pair[0].1).collect()
    }

    /// Every command that the game has executed.
    pub fn executed(&self) -> Vec<(Seat, &[u8])> {
        self.game
            .executed()
            .map(|command| (command.seat, command.payload))
            .collect()
    }

    fn go_live(&mut self, now: Instant, frame: Frame) {
        let tick = self.client.params().map(|params| params.tick());
        self.began = Some(
            now.checked_sub(tick.unwrap_or_default() * frame.0)
                .unwrap_or(now),
        );
        let own = |command: &crate::Executed| Some(command.seat) == self.client.seat();
        let forgotten = self
            .client
            .seat()
            .map_or(0, |seat| self.game.forgotten(seat));
        let given = forgotten + self.game.executed().filter(own).count();
        self.inherited = given.saturating_sub(self.sent.len());
        if let Some(after_next) = self.inherited.checked_sub(1) {
            self.next_cue = self.cues.nth(after_next);
        }
    }

    fn follow_script(&mut self, now: Instant, at: Duration) {
        let Some(time) = self.match_time(now) else {
            return;
        };
        while let Some(cue) = self.next_cue.as_ref().filter(|cue| cue.at <= time) {
            match self.send(&cue.payload.clone(), at) {
                Ok(_) => {}
                Err(error @ SendError::TooLarge { .. }) => self.refused.push(error),
                Err(_) => return,
            }
            self.next_cue = self.cues.next();
        }
    }
}
