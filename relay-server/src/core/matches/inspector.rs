//! Asks clients to describe their states: one as it runs, while an operator looks, and each side of a desync.

use std::sync::Arc;
use std::time::{Duration, Instant};

use frame_sync_proto::internal::{MAX_SENT_DESCRIPTION, Notice, SnapshotPiece, Undescribed};
use frame_sync_proto::{Frame, Role, Verdict};
use fsp::ConnectionId;

use super::sealed_log::SealedLog;
use crate::core::effect::Effect;
use crate::core::inspection::{Description, Inspection};
use crate::core::stats::MatchInfo;

/// The least time between two descriptions of the running game, and the bytes a second that they may
/// take of a player's link.
const LIVE_INTERVAL: Duration = Duration::from_millis(250);
const LIVE_RATE: u32 = 32 * 1024;
/// A client that says nothing of the running game for this long, as a hidden one, is passed over.
const PATIENCE: Duration = Duration::from_secs(3);
/// How long after an operator's look the clients go on keeping their states.
const WATCH: Duration = Duration::from_secs(20);
/// The least time between two desyncs that are looked into, so that a cheater costs the others little.
const DESYNC_INTERVAL: Duration = Duration::from_secs(20);
const MOST_SIDES: usize = 4;
/// What one look copies of the log.
const MOST_FRAMES: usize = 4096;
const MOST_BYTES: usize = 256 * 1024;

/// A question to one client, and as much of the answer as has come.
#[derive(Debug)]
struct Question {
    client: (ConnectionId, Role),
    asked: Option<Frame>,
    /// When it was asked, or a piece last came.
    heard: Instant,
    bytes: Vec<u8>,
    answer: Option<Description>,
}

impl Question {
    fn ask(
        now: Instant,
        client: (ConnectionId, Role),
        asked: Option<Frame>,
        effects: &mut Vec<Effect>,
    ) -> Self {
        effects.push(Effect::Notify(client.0, Notice::Describe { frame: asked }));
        Self {
            client,
            asked,
            heard: now,
            bytes: Vec::new(),
            answer: None,
        }
    }

    fn take(&mut self, now: Instant, piece: Result<SnapshotPiece<'_>, Undescribed>) {
        self.heard = now;
        // The rest of the answer to a question that was given up, as in an outage.
        if self.bytes.is_empty() && piece.is_ok_and(|piece| piece.offset > 0) {
            return;
        }
        let is_whole = piece.and_then(|piece| {
            let gathered = piece.gather(&mut self.bytes, MAX_SENT_DESCRIPTION);
            gathered.ok_or(Undescribed::TooLarge)
        });
        if is_whole != Ok(false) {
            let bytes = std::mem::take(&mut self.bytes);
            let frame = self.asked.or(piece.ok().map(|piece| piece.frame));
            self.answer = Some(Description {
                role: self.client.1,
                frame: frame.unwrap_or_default(),
                stream: is_whole.map(|_| Arc::new(bytes)),
            });
        }
    }

    fn size(&self) -> usize {
        self.bytes.len() + self.answer.as_ref().map_or(0, size_of_description)
    }
}

fn size_of_description(description: &Description) -> usize {
    description.stream.as_ref().map_or(0, |bytes| bytes.len())
}

#[derive(Debug, Default)]
pub(super) struct Inspector {
    /// The referee and the players. The first is asked about the running game.
    clients: Vec<(ConnectionId, Role)>,
    watched_until: Frame,
    live_question: Option<Question>,
    live: Option<Description>,
    rests_until: Option<Instant>,
    desync: Option<(Instant, Verdict, Vec<Question>)>,
}

impl Inspector {
    pub(super) fn add(&mut self, id: ConnectionId, role: Role) {
        match role {
            Role::Referee => self.clients.insert(0, (id, role)),
            Role::Player(_) => self.clients.push((id, role)),
            _ => return,
        }
        // It has not been told.
        self.watched_until = Frame(0);
    }

    pub(super) fn remove(&mut self, id: ConnectionId) {
        self.clients.retain(|(client, _)| *client != id);
        self.live_question.take_if(|it| it.client.0 == id);
    }

    pub(super) fn memory(&self) -> usize {
        let sides = self.desync.iter().flat_map(|(.., questions)| questions);
        let questions: usize = sides.chain(&self.live_question).map(Question::size).sum();
        questions + self.live.as_ref().map_or(0, size_of_description)
    }

    /// Takes a piece of an answer, or the reason why there is none.
    pub(super) fn on_answer(
        &mut self,
        now: Instant,
        (id, asked): (ConnectionId, Option<Frame>),
        piece: Result<SnapshotPiece<'_>, Undescribed>,
    ) {
        let sides = self.desync.iter_mut().flat_map(|(.., questions)| questions);
        let mut open = sides
            .chain(&mut self.live_question)
            .filter(|it| it.answer.is_none());
        if let Some(question) = open.find(|it| it.client.0 == id && it.asked == asked) {
            question.take(now, piece);
        }
        if let Some(question) = self.live_question.take_if(|it| it.answer.is_some()) {
            let rest = Duration::from_secs(1) * question.size() as u32 / LIVE_RATE;
            (self.live, self.rests_until) = (question.answer, Some(now + rest.max(LIVE_INTERVAL)));
        }
    }

    /// Asks the `sides` about the verdict's frame. They may not have kept it, so it asks about the
    /// next frame too.
    pub(super) fn on_verdict(
        &mut self,
        now: Instant,
        verdict: Verdict,
        (sides, next): (Vec<Role>, Frame),
    ) -> Vec<Effect> {
        let mut effects = Vec::new();
        if self
            .desync
            .as_ref()
            .is_none_or(|(at, ..)| *at + DESYNC_INTERVAL <= now)
        {
            let client = |role: &Role| self.clients.iter().find(|client| client.1 == *role);
            let clients = sides.iter().filter_map(client).take(MOST_SIDES);
            let asks = clients.flat_map(|client| [(*client, verdict.frame), (*client, next)]);
            let questions =
                asks.map(|(client, frame)| Question::ask(now, client, Some(frame), &mut effects));
            self.desync = Some((now, verdict, questions.collect()));
        }
        effects
    }

    /// Gives what is known, with frames from `from` on, and asks for what the next look will want.
    pub(super) fn look(
        &mut self,
        now: Instant,
        log: &SealedLog,
        (info, from): (MatchInfo, Frame),
    ) -> (Inspection, Vec<Effect>) {
        let (mut frames, mut next, mut bytes) = (Vec::new(), from, 0);
        for (frame, body) in log.log.frames(from).take(MOST_FRAMES) {
            frames.extend((!body.is_empty()).then(|| (frame, body.to_vec())));
            (next, bytes) = (frame.next(), bytes + body.len());
            if bytes >= MOST_BYTES {
                break;
            }
        }
        let answers = |questions: &[Question]| {
            questions
                .iter()
                .filter_map(|it| it.answer.clone())
                .collect()
        };
        let inspection = Inspection {
            info,
            tick: log.params().tick(),
            frames,
            next,
            live: self.live.clone(),
            desync: (self.desync.as_ref()).map(|(_, verdict, asked)| (*verdict, answers(asked))),
        };
        (inspection, self.watch(now, log))
    }

    fn watch(&mut self, now: Instant, log: &SealedLog) -> Vec<Effect> {
        let (mut effects, frames) = (Vec::new(), log.params().frames_in(WATCH));
        if !log.has_started() {
            return effects;
        } else if self.watched_until.since(log.end()) <= frames / 2 {
            let until = Frame(log.end().0.saturating_add(frames));
            let tell =
                |(id, _): &(ConnectionId, Role)| Effect::Notify(*id, Notice::Watched { until });
            effects.extend(self.clients.iter().map(tell));
            self.watched_until = until;
        }
        if let Some(silent) = self.live_question.take_if(|it| it.heard + PATIENCE <= now) {
            self.clients.sort_by_key(|client| *client == silent.client);
        }
        if self.live_question.is_none() && self.rests_until <= Some(now) {
            let ask = |client: &_| Question::ask(now, *client, None, &mut effects);
            self.live_question = self.clients.first().map(ask);
        }
        effects
    }
}
