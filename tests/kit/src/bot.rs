//! A client that plays the test game from a script, and keeps account of what happens.

use std::time::{Duration, Instant};

use frame_sync_client::{Client, CommandId, CommandOutcome, Error, Event, SendError, State};
use frame_sync_proto::{Frame, Outcome, Seat, Verdict};

use crate::{Cue, Game, Samples};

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
    script: Vec<Cue>,
    next_cue: usize,
    /// When the match began, as near as this bot can tell.
    began: Option<Instant>,
    sent: Vec<Sent>,
    events: Vec<(Duration, Event)>,
    /// When the game first got as far as a frame.
    reached: Vec<(Frame, Duration)>,
    refused: Vec<SendError>,
    over: bool,
    /// The commands that its seat had given before it came.
    pub(crate) inherited: usize,
}

impl Bot {
    /// A bot with an empty script.
    pub fn new(client: Client, game: Game) -> Self {
        Self {
            client,
            game,
            script: Vec::new(),
            next_cue: 0,
            began: None,
            sent: Vec::new(),
            events: Vec::new(),
            reached: Vec::new(),
            refused: Vec::new(),
            over: false,
            inherited: 0,
        }
    }

    /// Sets the commands to give, at their times from the start of the match. A bot that takes over
    /// a seat leaves out as many as the seat has given already.
    pub fn set_script(&mut self, script: Vec<Cue>) {
        (self.script, self.next_cue) = (script, 0);
    }

    /// The commands that it was set to give.
    pub fn script(&self) -> &[Cue] {
        &self.script
    }

    /// One turn of a game's loop. `now` is the client's time, and `at` the time for the records.
    pub fn update(&mut self, now: Instant, at: Duration) {
        self.follow_script(now, at);
        self.client.update_at(now, &mut self.game);
        // Read first, so that the last events are in by the time that it is seen.
        self.over = self.client.state().is_final();
        while let Some(event) = self.client.poll_event() {
            match event {
                Event::Command { id, outcome, .. } => {
                    if let Ok(index) = self.sent.binary_search_by_key(&id, |sent| sent.id) {
                        self.sent[index].outcome = Some(outcome);
                    }
                }
                event => self.events.push((at, event)),
            }
        }
        let Some(frame) = self.frame() else {
            return;
        };
        if self.reached.last().is_none_or(|(last, _)| frame > *last) {
            self.reached.push((frame, at));
        }
        if self.began.is_none() && self.is_live() {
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

    /// Whether the client is done with the match, for good or ill.
    pub fn is_over(&self) -> bool {
        self.over
    }

    /// Whether the script is through, and every command has been run or has come to nothing.
    pub fn is_settled(&self) -> bool {
        let settled = |sent: &Sent| match sent.outcome {
            Some(CommandOutcome::Executed { frame, .. }) => self.frame() >= Some(frame),
            outcome => outcome.is_some(),
        };
        self.next_cue == self.script.len() && self.sent.last().is_none_or(settled)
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

    /// The client's events, but for the outcomes of commands.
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
        let delays = self.sent.iter().filter_map(|sent| match sent.outcome? {
            CommandOutcome::Executed { frame, .. } => self.reached(frame)?.checked_sub(sent.at),
            _ => None,
        });
        delays.collect()
    }

    /// The times between one frame and the next in the game, for the frames after `since`.
    pub fn gaps(&self, since: Duration) -> Samples {
        let pairs = self.reached.windows(2).filter(|pair| pair[1].1 > since);
        pairs.map(|pair| pair[1].1 - pair[0].1).collect()
    }

    /// When each gap of `least` or longer began and ended.
    pub fn freezes(&self, least: Duration) -> impl Iterator<Item = (Duration, Duration)> {
        let gaps = self.reached.windows(2).map(|pair| (pair[0].1, pair[1].1));
        gaps.filter(move |(from, until)| *until - *from >= least)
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
        let given = self.game.executed().filter(own).count();
        self.inherited = given.saturating_sub(self.sent.len());
        self.next_cue = self.inherited.min(self.script.len());
    }

    fn follow_script(&mut self, now: Instant, at: Duration) {
        let Some(time) = self.match_time(now) else {
            return;
        };
        while let Some(cue) = self.script.get(self.next_cue).filter(|cue| cue.at <= time) {
            match self.send(&cue.payload.clone(), at) {
                Ok(_) => {}
                Err(error @ SendError::TooLarge { .. }) => self.refused.push(error),
                Err(_) => return,
            }
            self.next_cue += 1;
        }
    }
}
