//! All that flows to a match's connections: frames, history, snapshots, a saved game, side messages
//! and questions about the game's state.
//!
//! It does the I/O of the parts that serve each connection. They read the log, and decide nothing
//! that is logged.

use std::time::Instant;

use frame_sync_proto::internal::{Position, Request, Resume, Undescribed, Welcome};
use frame_sync_proto::{Outcome, Role};
use fsp::ConnectionId;

use super::backfill::Backfill;
use super::broadcaster::{self, Broadcaster};
use super::inspector::Inspector;
use super::judge::Judge;
use super::repairs::{self, Repairs};
use super::save_transfer::SaveTransfer;
use super::sealed_log::SealedLog;
use super::side::SideMessages;
use crate::core::context::{Context, SIDE, SNAPSHOTS};

/// A receiver with this much of side messages unread misses further ones, so that it holds up nobody.
const SIDE_UNREAD: usize = 64 * 1024;

pub(super) struct Streams {
    broadcaster: Broadcaster,
    backfill: Backfill,
    repairs: Repairs,
    inspector: Inspector,
    save: SaveTransfer,
    side: SideMessages,
    message: Vec<u8>,
}

impl Streams {
    pub(super) fn new(cx: &Context, log: &SealedLog) -> Self {
        Self {
            broadcaster: Broadcaster::new(cx.now, log),
            backfill: Backfill::default(),
            repairs: Repairs::default(),
            inspector: Inspector::default(),
            save: SaveTransfer::default(),
            side: SideMessages::new(log.params(), cx.limits.side_bytes_per_second),
            message: Vec::new(),
        }
    }

    pub(super) fn broadcaster(&self) -> &Broadcaster {
        &self.broadcaster
    }

    pub(super) fn repairs(&self) -> &Repairs {
        &self.repairs
    }

    pub(super) fn inspector(&mut self) -> &mut Inspector {
        &mut self.inspector
    }

    /// The bytes of the states that are on their way, or kept.
    pub(super) fn memory(&self, log: &SealedLog) -> usize {
        self.repairs.memory()
            + self.inspector.memory()
            + self.save.memory()
            + log.saved_game().map_or(0, <[u8]>::len)
    }

    /// Welcomes a connection whose log ends at `theirs`.
    pub(super) fn add(
        &mut self,
        cx: &mut Context,
        log: &SealedLog,
        (id, role): (ConnectionId, Role),
        theirs: Option<Position>,
        welcome: impl FnOnce(Resume) -> Welcome,
    ) {
        cx.apply([self.broadcaster.add(log, (id, role), theirs, welcome)]);
        self.repairs.add(cx.now, id, role);
        self.inspector.add(id, role);
        self.side.add(cx.now, id, role);
    }

    pub(super) fn remove(&mut self, id: ConnectionId) {
        self.broadcaster.remove(id);
        self.backfill.remove(id);
        self.repairs.remove(id);
        self.inspector.remove(id);
        self.save.remove(id);
        self.side.remove(id);
    }

    /// Takes a request that concerns the streams, or a checksum that is `counted` as a witness's or not.
    pub(super) fn on_request(
        &mut self,
        cx: &mut Context,
        log: &mut SealedLog,
        (id, role): (ConnectionId, Role),
        request: Request<'_>,
        counted: bool,
    ) {
        match request {
            Request::Seated { .. } if counted => self.backfill.add(cx.now, id, role),
            Request::Fetch(fetch) => {
                self.backfill.on_fetch(id, fetch);
                self.serve_history(cx, log);
            }
            Request::History { segment } => self.backfill.on_history(cx.now, id, segment, log),
            Request::Checksum(report) => {
                let voucher = counted.then_some(report.voucher);
                self.repairs
                    .on_checksum(id, report.frame, report.can_donate, voucher);
            }
            Request::NeedSnapshot { signature } => self.repairs.on_need(cx.now, id, signature),
            Request::SnapshotLoaded { good } => self.repairs.on_loaded(cx.now, id, good),
            Request::Snapshot(piece) => {
                let used = cx.total_load().memory_bytes;
                self.repairs
                    .on_piece(cx.now, (id, &piece), &cx.limits, used);
            }
            Request::Description { asked, piece } => {
                // Matches come first: their histories and snapshots.
                let has_room = cx.total_load().memory_bytes < cx.limits.memory_bytes / 2;
                let piece = has_room.then_some(piece).ok_or(Undescribed::NoRoom);
                self.inspector.on_answer(cx.now, (id, asked), piece);
            }
            Request::NoDescription { asked, why } => {
                self.inspector.on_answer(cx.now, (id, asked), Err(why))
            }
            Request::HasSave { has } => self.save.on_has((id, role), has),
            Request::SavePiece(piece) => {
                let room = (&cx.limits, cx.total_load().memory_bytes);
                self.save.on_piece(cx.now, (id, &piece), room, log);
            }
            _ => {}
        }
    }

    pub(super) fn on_frame_closed(&mut self, now: Instant, log: &SealedLog) {
        self.broadcaster.on_frame_closed(now, log);
    }

    /// Sends everyone the frames and records that they may have, and after those the `outcome`.
    /// To a connection that `is_forewarned`, every frame goes as an empty one does.
    pub(super) fn broadcast(
        &mut self,
        cx: &mut Context,
        log: &SealedLog,
        outcome: Option<&Outcome>,
        is_forewarned: impl Fn(ConnectionId) -> bool,
    ) {
        let effects = self
            .broadcaster
            .flush(cx.now, log, outcome, |id, message, is_empty| {
                let is_quiet = is_empty || is_forewarned(id);
                cx.send_frame(id, message, is_quiet, broadcaster::AHEAD_BYTES)
            });
        cx.apply(effects);
    }

    /// Does a tick's work for all but the frames.
    pub(super) fn serve(&mut self, cx: &mut Context, log: &SealedLog, judge: &Judge) {
        let rtt = |id| Some(cx.endpoint.stats(id)?.rtt);
        let effects = self.repairs.review(cx.now, log, judge, rtt);
        cx.apply(effects);
        self.repairs.flush(|id, role, frame, piece| {
            frame < self.broadcaster.horizon(log, role)
                && cx.send_within(id, (SNAPSHOTS, repairs::AHEAD_BYTES), piece)
        });
        cx.apply(self.save.review(cx.now, log, cx.record));
        self.save.flush(log, |id, piece| {
            cx.send_within(id, (SNAPSHOTS, repairs::AHEAD_BYTES), piece)
        });
        cx.apply(self.backfill.ask(cx.now, log));
        self.serve_history(cx, log);
        for id in self.side.throttled() {
            self.read_side(cx, id);
        }
    }

    pub(super) fn read_side(&mut self, cx: &mut Context, id: ConnectionId) {
        while self.side.may_read(cx.now, id) && cx.endpoint.recv(id, SIDE, &mut self.message) {
            if let Some((notice, receivers)) = self.side.route(cx.now, id, &self.message) {
                receivers.for_each(|to| _ = cx.send_within(to, (SIDE, SIDE_UNREAD), &notice));
            }
        }
    }

    fn serve_history(&mut self, cx: &mut Context, log: &SealedLog) {
        self.backfill.serve(cx.now, log, |id, role, fetch| {
            // After a move, a spectator may already be further than this relay would have let it.
            // Or it may be on a fork, and would take the answer to mean that history is lost.
            !self.broadcaster.is_unchecked(id)
                && !self.broadcaster.withholds(log, role, fetch.before)
                && cx.send_history(id, &log.log, fetch)
        });
    }
}
