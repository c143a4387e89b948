//! Hands the log to the game, and gets it a new state when its own is wrong or missing.

use std::time::{Duration, Instant};

use frame_sync_proto::internal::{
    Chain, MAX_SNAPSHOT, Malformed, Position, Request, SaveOrder, Segment, SnapshotPiece, Voucher,
};
use frame_sync_proto::{Frame, Refusal, Role};

use super::Session;
use super::net::SNAPSHOTS;
use crate::error::Error;
use crate::event::Event;
use crate::feed::{Feed, Proof};

/// How many of the latest frames have their time of arrival kept.
const ARRIVALS: usize = 256;
/// How long history may fail to come before a snapshot is tried, and the time between such tries.
const HISTORY_PATIENCE: Duration = Duration::from_secs(6);
/// The snapshot bytes handed to the transport ahead of its acknowledgements.
const DONATION_AHEAD: usize = 192 * 1024;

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

#[derive(Debug, Default)]
pub(super) struct Feeder {
    /// The next frame that the game has yet to execute.
    pub(super) executed: Frame,
    /// Whether the game has snapshots, once it has said.
    snapshots: Option<bool>,
    source: Source,
    /// A verdict named this client, and its state has not been replaced yet.
    diverged: bool,
    /// The state is of frames that the match went on without.
    forked: bool,
    /// The game has been told of a rewind since the last welcome.
    announced: bool,
    snapshot: Option<Arriving>,
    /// When the wait for history began, or some last came.
    waiting_since: Option<Instant>,
    /// Since when only a snapshot could help, the history being gone.
    stranded_since: Option<Instant>,
    /// Why the relay will give no snapshot, if it has said so.
    obstacle: Option<Refusal>,
    saves: Vec<SaveOrder>,
    /// A snapshot on its way to the relay, and how much of it has gone.
    donation: Option<(Frame, Vec<u8>, usize)>,
    arrivals: Vec<Option<(Frame, Instant)>>,
}

impl Feeder {
    pub(super) fn note_arrival(&mut self, frame: Frame, now: Instant) {
        self.arrivals.resize(ARRIVALS, None);
        self.arrivals[frame.0 as usize % ARRIVALS] = Some((frame, now));
    }

    fn arrival(&self, frame: Frame) -> Option<Instant> {
        let (noted, time) = (*self.arrivals.get(frame.0 as usize % ARRIVALS)?)?;
        (noted == frame).then_some(time)
    }

    pub(super) fn order_save(&mut self, order: SaveOrder) {
        self.saves
            .retain(|earlier| earlier.purpose != order.purpose);
        self.saves.push(order);
    }

    fn whole_snapshot(&self) -> Option<&Arriving> {
        self.snapshot
            .as_ref()
            .filter(|snapshot| snapshot.bytes.len() == snapshot.total)
    }
}

impl Session {
    pub(crate) fn set_snapshots(&mut self, supported: bool) {
        if self.feeder.snapshots.replace(supported) != Some(supported) {
            self.poke();
        }
    }

    pub(crate) fn feed(&mut self) -> Option<Feed<'_>> {
        let log = &self.history.current()?.log;
        let after = self.feeder.whole_snapshot().map(|snapshot| snapshot.after);
        if after.is_some_and(|after| log.passes(after)) {
            let Arriving {
                after,
                voucher,
                bytes,
                ..
            } = self.feeder.snapshot.as_ref()?;
            return Some(Feed::Snapshot {
                frame: Frame(after.next.0 - 1),
                proof: Proof::Vouched(*voucher),
                bytes,
            });
        }
        if self.feeder.source == Source::Replay && log.is_whole() {
            let was_fed = self.history.fed() > Frame(0);
            self.replace_state(None);
            if was_fed {
                return Some(Feed::Restart);
            }
        }
        let number = self.history.fed();
        let arrived = self.feeder.arrival(number);
        let (body, after) = self.history.take_frame()?;
        Some(Feed::Frame {
            number,
            body,
            chain: after.chain,
            arrived,
        })
    }

    /// After a good snapshot the frames go on from it; after a bad one, from where they were.
    pub(crate) fn snapshot_loaded(&mut self, frame: Frame, good: bool) {
        // Another may have begun to arrive while the game was loading this one.
        let tried = |snapshot: &mut Arriving| snapshot.after.next == frame.next();
        let Some(snapshot) = self.feeder.snapshot.take_if(tried) else {
            return;
        };
        self.tell(&Request::SnapshotLoaded { good });
        if good {
            self.replace_state(Some(snapshot.after));
        } else {
            self.events.push(Event::SnapshotRejected);
        }
    }

    /// Has the game's state built anew from frame 0, unless it is being replaced already.
    pub(crate) fn rerun(&mut self) {
        if self.feeder.source == Source::Frames {
            self.feeder.source = Source::Replay;
            self.poke();
        }
    }

    fn replace_state(&mut self, at: Option<Position>) {
        self.history.feed_from(at);
        self.feeder.executed = self.history.fed();
        (self.feeder.source, self.feeder.forked) = (Source::Frames, false);
        (self.feeder.snapshot, self.feeder.obstacle) = (None, None);
        if std::mem::take(&mut self.feeder.diverged) {
            self.tell(&Request::Repaired);
            self.events.push(Event::Repaired {
                snapshot: at.map(|at| Frame(at.next.0 - 1)),
            });
        }
        self.poke();
    }

    pub(crate) fn save_order(&mut self) -> Option<SaveOrder> {
        self.feeder.saves.pop()
    }

    /// Sends the compressed snapshot that a [`SaveOrder`] asked for.
    pub(crate) fn donate(&mut self, frame: Frame, bytes: Vec<u8>) {
        if bytes.len() > MAX_SNAPSHOT {
            log::warn!(
                "a snapshot of {} bytes is over the limit of {MAX_SNAPSHOT}",
                bytes.len()
            );
            // The relay refuses it at its first piece, and can then name the cause.
            return self.tell(&Request::Snapshot(SnapshotPiece::of(frame, &bytes, 0)));
        }
        self.feeder.donation = Some((frame, bytes, 0));
        self.poke();
    }

    /// Reports the checksum of the confirmed state after `frame`, whose hash is `chain`.
    pub(crate) fn report_checksum(&mut self, frame: Frame, chain: Chain, report: Voucher) {
        let Some(replica) = self.history.current() else {
            return;
        };
        // A client that is catching up would flood the relay with rounds that it has closed.
        let params = replica.setup.params();
        let recent = replica.log.end().next.since(frame) / params.checksum_frames()
            < params.open_checksums();
        let sound = !self.feeder.diverged && !self.feeder.forked;
        if recent && sound && self.role() != Some(Role::Spectator) {
            let can_donate = self.feeder.snapshots == Some(true);
            self.tell(&Request::Checksum(
                frame_sync_proto::internal::ChecksumReport {
                    frame,
                    chain: chain.tag(),
                    voucher: report,
                    can_donate,
                },
            ));
        }
    }

    pub(super) fn is_restoring(&self) -> bool {
        self.feeder.source != Source::Frames || !self.history.is_connected()
    }

    pub(super) fn restoring_progress(&self) -> f32 {
        if let Some(snapshot) = &self.feeder.snapshot {
            return snapshot.bytes.len() as f32 / snapshot.total.max(1) as f32;
        }
        let Some(log) = self
            .log()
            .filter(|_| self.feeder.source != Source::Snapshot)
        else {
            return 0.0;
        };
        let from = if self.feeder.source == Source::Replay {
            Frame(0)
        } else {
            self.history.fed()
        };
        let (have, need) = (
            log.end().next.since(log.base().next),
            log.end().next.since(from),
        );
        (have as f32 / need.max(1) as f32).min(1.0)
    }

    /// A snapshot is on its way, and old history would only slow it down.
    pub(super) fn awaits_snapshot(&self) -> bool {
        self.feeder.source == Source::Snapshot && self.feeder.whole_snapshot().is_none()
    }

    /// A relay has welcomed the client.
    pub(super) fn on_entered(&mut self, forked: bool, jumped: bool) {
        (
            self.feeder.snapshot,
            self.feeder.donation,
            self.feeder.waiting_since,
        ) = (None, None, None);
        self.feeder.saves.clear();
        self.feeder.obstacle = None;
        self.feeder.announced = false;
        if jumped {
            self.feeder.arrivals.clear();
        }
        if self.history.is_connected() {
            // The fork that the client was told of may itself have been given up.
            if std::mem::take(&mut self.feeder.forked) && !self.feeder.diverged {
                self.feeder.source = Source::Frames;
            }
        } else if self.history.fed() == Frame(0) {
            self.seek_new_state();
        } else if forked || self.history.is_forked() {
            self.on_forked();
        }
    }

    /// Frames are gone, whether or not the game had been fed them.
    pub(super) fn announce_rewind(&mut self) {
        if !std::mem::replace(&mut self.feeder.announced, true) {
            self.events.push(Event::Rewound);
        }
    }

    fn on_forked(&mut self) {
        if !std::mem::replace(&mut self.feeder.forked, true) {
            self.announce_rewind();
            self.seek_new_state();
        }
    }

    pub(super) fn on_diverged(&mut self) {
        self.feeder.diverged = true;
        self.seek_new_state();
    }

    fn seek_new_state(&mut self) {
        if self.feeder.source == Source::Frames {
            self.feeder.source = Source::Undecided;
        }
    }

    pub(super) fn on_history(
        &mut self,
        before: Position,
        segment: Option<Segment<'_>>,
    ) -> Result<(), Malformed> {
        self.history.backfill(before, segment)?;
        self.feeder.waiting_since = None;
        if self.history.is_forked() {
            self.on_forked();
        }
        self.settle_commands();
        Ok(())
    }

    pub(super) fn on_snapshot_piece(
        &mut self,
        chain: Chain,
        voucher: Voucher,
        piece: &SnapshotPiece<'_>,
    ) {
        if self.feeder.source != Source::Snapshot {
            return;
        }
        if piece.offset == 0 {
            let after = Position {
                next: piece.frame.next(),
                chain,
            };
            let total = piece.total as usize;
            self.feeder.snapshot = Some(Arriving {
                after,
                voucher,
                total,
                bytes: Vec::new(),
            });
        }
        self.feeder
            .snapshot
            .take_if(|s| piece.gather(&mut s.bytes, MAX_SNAPSHOT).is_none());
    }

    pub(super) fn on_no_snapshot(&mut self, for_good: Option<Refusal>) {
        if self.feeder.source == Source::Snapshot {
            self.feeder.obstacle = for_good;
            let sound = !self.feeder.diverged && !self.feeder.forked;
            self.feeder.source = if sound {
                Source::Frames
            } else {
                Source::Replay
            };
            (self.feeder.snapshot, self.feeder.waiting_since) = (None, None);
        }
    }

    /// Decides where a missing state comes from, and tells whether that is a snapshot.
    pub(super) fn choose_source(&mut self) -> bool {
        let (Some(snapshots), Some(replica)) = (self.feeder.snapshots, self.history.current())
        else {
            return false;
        };
        let lacks_history = match self.feeder.source {
            Source::Frames => !self.history.is_connected(),
            Source::Replay => !replica.log.is_whole(),
            Source::Snapshot => return true,
            Source::Undecided => {
                // A snapshot is of a coming frame, which a delayed spectator would long wait for.
                let delayed = self.role() == Some(Role::Spectator)
                    && !replica.setup.params().spectator_delay().is_zero();
                // The referee is trusted because its state owes nothing to the players'.
                let referee = self.role() == Some(Role::Referee);
                self.feeder.source = if snapshots && !delayed && !referee {
                    Source::Snapshot
                } else {
                    Source::Replay
                };
                return self.feeder.source == Source::Snapshot;
            }
        };
        let is_stranded = lacks_history && self.history.is_exhausted();
        let since = is_stranded.then(|| self.feeder.stranded_since.unwrap_or(self.now));
        self.feeder.stranded_since = since;
        if !lacks_history {
            self.feeder.waiting_since = None;
        } else if let Some(refusal) = self.feeder.obstacle.take_if(|_| is_stranded) {
            self.fail(Error::Refused(refusal));
        } else if since
            .is_some_and(|since| !snapshots || since + self.options.rejoin_timeout <= self.now)
        {
            self.fail(Error::HistoryLost);
        } else if *self.feeder.waiting_since.get_or_insert(self.now) + HISTORY_PATIENCE <= self.now
            && snapshots
        {
            self.feeder.source = Source::Snapshot;
        }
        self.feeder.source == Source::Snapshot
    }

    pub(super) fn send_donation(&mut self, id: fsp::ConnectionId) {
        while let Some((frame, bytes, sent)) = &mut self.feeder.donation {
            let piece = SnapshotPiece::of(*frame, bytes, *sent);
            if self.net.endpoint.queued(id, SNAPSHOTS) > DONATION_AHEAD
                || !self
                    .net
                    .send(self.now, id, SNAPSHOTS, &Request::Snapshot(piece))
            {
                return;
            }
            *sent = piece.end();
            if *sent == bytes.len() {
                self.feeder.donation = None;
            }
        }
    }
}
