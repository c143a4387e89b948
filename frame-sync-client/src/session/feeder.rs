//! Hands the log to the game, and gets it a new state when its own is wrong or missing.

use std::time::Duration;

use frame_sync_proto::internal::{
    Chain, ChecksumReport, MAX_SNAPSHOT, Position, Request, SaveOrder, SnapshotPiece, Voucher,
};
use frame_sync_proto::{Frame, Refusal, Role};
use web_time::Instant;

use super::log::MatchLog;
use crate::error::Error;
use crate::event::Event;
use crate::feed::{Feed, Proof};

/// How many of the latest frames have their time of arrival kept.
const ARRIVALS: usize = 256;
/// How long history may fail to come before a snapshot is tried, and the time between such tries.
const HISTORY_PATIENCE: Duration = Duration::from_secs(6);
/// How long a request for a snapshot waits for the game to say what its own state holds. One that is
/// hidden says nothing.
const SIGNATURE_WAIT: Duration = Duration::from_secs(1);

/// Where the game's next state comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Source {
    /// Its present one, through the frames that follow.
    #[default]
    Frames,
    /// A snapshot if the game has them, or else a replay.
    Undecided,
    Snapshot,
    /// Frame 0, once the log reaches back to it.
    Replay,
}

#[derive(Debug)]
struct Arriving {
    after: Position,
    voucher: Voucher,
    total: usize,
    bytes: Vec<u8>,
}

/// What the feeder asks to have done.
#[derive(Debug, PartialEq)]
#[allow(clippy::large_enum_variant)] // They are few, and are carried out at once.
pub(super) enum Effect {
    /// It matters only to the present relay.
    Tell(Request<'static>),
    Announce(Event),
    Fail(Error),
}

#[derive(Debug, Default)]
pub(super) struct Feeder {
    /// The next frame that the game has yet to execute.
    executed: Frame,
    /// Whether the game has snapshots, once it has said.
    snapshots: Option<bool>,
    source: Source,
    /// A verdict named this client, and its state has not been replaced yet.
    diverged: bool,
    /// The state is of frames that the match went on without.
    forked: bool,
    arrivals: Vec<Option<(Frame, Instant)>>,
    /// Since when only a snapshot could help, the history being gone.
    stranded_since: Option<Instant>,
    relay: WithRelay,
    effects: Vec<Effect>,
}

/// What starts over at each welcome.
#[derive(Debug, Default)]
struct WithRelay {
    /// The game has been told of a rewind.
    announced: bool,
    asking: Asking,
    first_frame: Option<Vec<u8>>,
    fetching: Option<Position>,
    snapshot: Option<Arriving>,
    /// When the wait for history began, or some last came.
    waiting_since: Option<Instant>,
    /// Why the relay will give no snapshot, if it has said so.
    obstacle: Option<Refusal>,
    saves: Vec<SaveOrder>,
}

/// How far the request for a snapshot has come.
#[derive(Debug, Default, PartialEq)]
enum Asking {
    #[default]
    No,
    /// The game must sign its state by this time, and has been told or not.
    Signing(Instant, bool),
    Signed(Vec<u8>),
    Sent,
}

impl WithRelay {
    fn whole_snapshot(&self) -> Option<&Arriving> {
        self.snapshot
            .as_ref()
            .filter(|snapshot| snapshot.bytes.len() == snapshot.total)
    }
}

impl Feeder {
    pub(super) fn poll_effect(&mut self) -> Option<Effect> {
        (!self.effects.is_empty()).then(|| self.effects.remove(0))
    }

    pub(super) fn executed(&self) -> Frame {
        self.executed
    }

    pub(super) fn set_executed(&mut self, frame: Frame) {
        self.executed = frame.next();
    }

    pub(super) fn set_snapshots(&mut self, supported: bool) {
        self.snapshots = Some(supported);
    }

    pub(super) fn note_arrival(&mut self, frame: Frame, now: Instant) {
        self.arrivals.resize(ARRIVALS, None);
        self.arrivals[frame.0 as usize % ARRIVALS] = Some((frame, now));
    }

    /// Begins a replay from frame 0 if one is due, and tells whether the game must forget its frames.
    pub(super) fn restart(&mut self, log: &mut MatchLog) -> bool {
        let is_due =
            self.source == Source::Replay && log.frames().is_some_and(|all| all.is_whole());
        let was_fed = log.fed() > Frame(0);
        if is_due {
            self.replace_state(log, None);
        }
        is_due && was_fed
    }

    /// The snapshot or the frame that the game must take next.
    pub(super) fn next<'a>(&'a self, log: &'a mut MatchLog) -> Option<Feed<'a>> {
        let is_ours =
            |snapshot: &&Arriving| log.frames().is_some_and(|all| all.passes(snapshot.after));
        if let Some(Arriving {
            after,
            voucher,
            bytes,
            ..
        }) = self.relay.whole_snapshot().filter(is_ours)
        {
            let (frame, proof) = (Frame(after.next.0 - 1), Proof::Vouched(*voucher));
            return Some(Feed::Snapshot {
                frame,
                chain: after.chain,
                proof,
                bytes,
            });
        }
        let number = log.fed();
        let noted = self
            .arrivals
            .get(number.0 as usize % ARRIVALS)
            .copied()
            .flatten();
        let arrived = noted
            .filter(|(frame, _)| *frame == number)
            .map(|(_, time)| time);
        let (body, Position { chain, .. }) = log.take_frame()?;
        Some(Feed::Frame {
            number,
            body,
            chain,
            arrived,
        })
    }

    /// After a good snapshot the frames go on from it; after a bad one, from where they were.
    pub(super) fn on_loaded(&mut self, log: &mut MatchLog, frame: Frame, good: bool) {
        // Another may have begun to arrive while the game was loading this one.
        let Some(snapshot) = self
            .relay
            .snapshot
            .take_if(|tried| tried.after.next == frame.next())
        else {
            return;
        };
        self.effects
            .push(Effect::Tell(Request::SnapshotLoaded { good }));
        match good {
            true => self.replace_state(log, Some(snapshot.after)),
            false => self.effects.push(Effect::Announce(Event::SnapshotRejected)),
        }
    }

    /// Has the game's state built anew from frame 0, unless it is being replaced already.
    pub(super) fn rerun(&mut self) {
        self.seek(Source::Replay);
    }

    pub(super) fn order_save(&mut self, order: SaveOrder) {
        self.relay
            .saves
            .retain(|earlier| earlier.purpose != order.purpose);
        self.relay.saves.push(order);
    }

    /// The next thing that the game must save its state for.
    pub(super) fn poll_order(&mut self) -> Option<Feed<'static>> {
        if let Asking::Signing(_, is_told @ false) = &mut self.relay.asking {
            *is_told = true;
            let first_frame = self.relay.first_frame.clone();
            return Some(Feed::Sign { first_frame });
        }
        self.relay.saves.pop().map(Feed::Save)
    }

    pub(super) fn set_first_frame(&mut self, body: Option<Vec<u8>>) {
        self.relay.first_frame = body;
    }

    pub(super) fn set_signature(&mut self, signature: Vec<u8>) {
        if matches!(self.relay.asking, Asking::Signing(_, true)) {
            self.relay.asking = Asking::Signed(signature);
        }
    }

    /// Reports the checksum of the confirmed state after `frame`, whose hash is `chain`.
    pub(super) fn report_checksum(
        &mut self,
        log: &MatchLog,
        frame: Frame,
        chain: Chain,
        voucher: Voucher,
    ) {
        // A client that is catching up would flood the relay with rounds that it has closed.
        let is_recent = log.current().is_some_and(|own| {
            let params = own.setup.params();
            own.log.end().next.since(frame) / params.checksum_frames() < params.open_checksums()
        });
        if is_recent && self.is_sound() {
            let (chain, can_donate) = (chain.tag(), self.snapshots == Some(true));
            self.effects
                .push(Effect::Tell(Request::Checksum(ChecksumReport {
                    frame,
                    chain,
                    voucher,
                    can_donate,
                })));
        }
    }

    pub(super) fn is_restoring(&self, log: &MatchLog) -> bool {
        self.source != Source::Frames || !log.is_connected()
    }

    /// How much of what the state is waiting for has arrived, from 0 to 1.
    pub(super) fn progress(&self, log: &MatchLog) -> f32 {
        let (have, need) = match (&self.relay.snapshot, log.frames()) {
            (Some(snapshot), _) => (snapshot.bytes.len(), snapshot.total),
            (None, Some(all)) if self.source != Source::Snapshot => {
                let from = if self.source == Source::Replay {
                    Frame(0)
                } else {
                    log.fed()
                };
                let end = all.end().next;
                (
                    end.since(all.base().next) as usize,
                    end.since(from) as usize,
                )
            }
            _ => (0, 1),
        };
        (have as f32 / need.max(1) as f32).min(1.0)
    }

    /// A relay has welcomed the client.
    pub(super) fn on_welcome(&mut self, log: &MatchLog, forked: bool, jumped: bool) {
        self.relay = WithRelay::default();
        if jumped {
            self.arrivals.clear();
        }
        if log.is_connected() {
            // The fork that the client was told of may itself have been given up.
            if std::mem::take(&mut self.forked) && !self.diverged {
                self.source = Source::Frames;
            }
        } else if log.fed() == Frame(0) {
            self.seek(Source::Undecided);
        } else if forked || log.is_forked() {
            self.on_forked();
        }
    }

    /// Frames are gone, whether or not the game had been fed them.
    pub(super) fn announce_rewind(&mut self) {
        if !std::mem::replace(&mut self.relay.announced, true) {
            self.effects.push(Effect::Announce(Event::Rewound));
        }
    }

    pub(super) fn on_diverged(&mut self) {
        self.diverged = true;
        self.seek(Source::Undecided);
    }

    /// The log has been given older frames.
    pub(super) fn on_history(&mut self, log: &MatchLog) {
        self.relay.waiting_since = None;
        if log.is_forked() {
            self.on_forked();
        }
    }

    pub(super) fn on_piece(&mut self, chain: Chain, voucher: Voucher, piece: &SnapshotPiece<'_>) {
        if self.source != Source::Snapshot {
            return;
        }
        if piece.offset == 0 {
            let (after, total) = (
                Position {
                    next: piece.frame.next(),
                    chain,
                },
                piece.total as usize,
            );
            self.relay.snapshot = Some(Arriving {
                after,
                voucher,
                total,
                bytes: Vec::new(),
            });
        }
        self.relay
            .snapshot
            .take_if(|s| piece.gather(&mut s.bytes, MAX_SNAPSHOT).is_none());
    }

    pub(super) fn on_no_snapshot(&mut self, for_good: Option<Refusal>) {
        if self.source == Source::Snapshot {
            self.source = if self.is_sound() {
                Source::Frames
            } else {
                Source::Replay
            };
            (
                self.relay.snapshot,
                self.relay.waiting_since,
                self.relay.obstacle,
            ) = (None, None, for_good);
        }
    }

    /// Decides where a missing state comes from, and asks the relay for it. Without history or a
    /// snapshot, it gives up after `patience`.
    pub(super) fn review(
        &mut self,
        now: Instant,
        log: &MatchLog,
        role: Option<Role>,
        patience: Duration,
    ) {
        self.choose_source(now, log, role, patience);
        let (relay, wants_snapshot) = (&mut self.relay, self.source == Source::Snapshot);
        let mut ask = |signature| {
            self.effects
                .push(Effect::Tell(Request::NeedSnapshot { signature }));
            Asking::Sent
        };
        relay.asking = match std::mem::take(&mut relay.asking) {
            _ if !wants_snapshot => Asking::No,
            Asking::No => Asking::Signing(now + SIGNATURE_WAIT, false),
            Asking::Signing(until, _) if until <= now => ask(Vec::new()),
            Asking::Signed(signature) => ask(signature),
            unchanged => unchanged,
        };
        // While a snapshot is on its way, old history would only slow it down.
        if let Some(fetch) = log
            .wanted()
            .filter(|_| !wants_snapshot || relay.whole_snapshot().is_some())
            && relay.fetching.replace(fetch.before) != Some(fetch.before)
        {
            self.effects.push(Effect::Tell(Request::Fetch(fetch)));
        }
    }

    fn choose_source(
        &mut self,
        now: Instant,
        log: &MatchLog,
        role: Option<Role>,
        patience: Duration,
    ) {
        let Some((snapshots, replica)) = self.snapshots.zip(log.current()) else {
            return;
        };
        let lacks_history = match self.source {
            Source::Frames => !log.is_connected(),
            Source::Replay => !replica.log.is_whole(),
            Source::Snapshot => return,
            Source::Undecided => {
                // A snapshot is of a coming frame, which a delayed spectator would long wait for.
                let delayed = role == Some(Role::Spectator)
                    && !replica.setup.params().spectator_delay().is_zero();
                // The referee is trusted because its state owes nothing to the players'.
                let may = snapshots && !delayed && role != Some(Role::Referee);
                return self.source = if may {
                    Source::Snapshot
                } else {
                    Source::Replay
                };
            }
        };
        let is_stranded = lacks_history && log.is_exhausted();
        self.stranded_since = is_stranded.then(|| self.stranded_since.unwrap_or(now));
        if !lacks_history {
            self.relay.waiting_since = None;
        } else if let Some(refusal) = self.relay.obstacle.take_if(|_| is_stranded) {
            self.effects.push(Effect::Fail(Error::Refused(refusal)));
        } else if self
            .stranded_since
            .is_some_and(|since| !snapshots || since + patience <= now)
        {
            self.effects.push(Effect::Fail(Error::HistoryLost));
        } else if *self.relay.waiting_since.get_or_insert(now) + HISTORY_PATIENCE <= now
            && snapshots
        {
            self.source = Source::Snapshot;
        }
    }

    fn is_sound(&self) -> bool {
        !self.diverged && !self.forked
    }

    fn seek(&mut self, source: Source) {
        if self.source == Source::Frames {
            self.source = source;
        }
    }

    fn on_forked(&mut self) {
        if !std::mem::replace(&mut self.forked, true) {
            self.announce_rewind();
            self.seek(Source::Undecided);
        }
    }

    fn replace_state(&mut self, log: &mut MatchLog, at: Option<Position>) {
        log.feed_from(at);
        (self.executed, self.source, self.forked) = (log.fed(), Source::Frames, false);
        (self.relay.snapshot, self.relay.obstacle) = (None, None);
        if std::mem::take(&mut self.diverged) {
            let snapshot = at.map(|at| Frame(at.next.0 - 1));
            self.effects.push(Effect::Tell(Request::Repaired));
            self.effects
                .push(Effect::Announce(Event::Repaired { snapshot }));
        }
    }
}
