//! Gets the saved game that a match starts from to every client, from any that has it.
//!
//! The tickets name its hash, which each receiver checks. So no sender needs to be trusted, and pieces
//! are passed on as they come.

use std::time::Instant;

use frame_sync_proto::internal::{Notice, SnapshotPiece};
use frame_sync_proto::{Frame, Refusal, RefusalKind, Role, SaveId};
use fsp::ConnectionId;

use super::donation::Donation;
use super::sealed_log::SealedLog;
use crate::core::config::Limits;
use crate::core::effect::Effect;

#[derive(Debug, Default)]
pub(super) struct SaveTransfer {
    /// The clients that have it, in the order in which they are asked.
    holders: Vec<(ConnectionId, Role)>,
    /// Those that lack it, and how much each has been sent.
    receivers: Vec<(ConnectionId, Role, usize)>,
    upload: Option<Donation>,
    /// The holders whose copy this relay had no room for, and the words for that.
    oversized: Option<(Vec<ConnectionId>, String)>,
}

impl SaveTransfer {
    pub(super) fn on_has(&mut self, (id, role): (ConnectionId, Role), has: bool) {
        let is_receiver = self.receivers.iter().any(|(known, ..)| *known == id);
        if !has && !is_receiver {
            self.remove(id);
            self.receivers.push((id, role, 0));
        } else if has && !self.holders.contains(&(id, role)) {
            self.remove(id);
            self.holders.push((id, role));
        }
    }

    pub(super) fn remove(&mut self, id: ConnectionId) {
        self.holders.retain(|(known, _)| *known != id);
        self.receivers.retain(|(known, ..)| *known != id);
        if let Some((refused, _)) = &mut self.oversized {
            refused.retain(|known| *known != id);
        }
        if self.upload.as_ref().is_some_and(|it| it.donor().0 == id) {
            self.drop_upload();
        }
    }

    pub(super) fn memory(&self) -> usize {
        self.upload.as_ref().map_or(0, Donation::size)
    }

    /// Takes a piece, on a relay that has `memory_used` bytes in use. The last gives `log` its save.
    pub(super) fn on_piece(
        &mut self,
        now: Instant,
        (id, piece): (ConnectionId, &SnapshotPiece<'_>),
        (limits, memory_used): (&Limits, u64),
        log: &mut SealedLog,
    ) {
        // Others may be left from an earlier upload, and none may replace what has been passed on.
        let is_next = |it: &&mut Donation| it.expects(id, piece) && it.is_continued_by(piece);
        let Some(upload) = self.upload.as_mut().filter(is_next) else {
            return;
        };
        let (size, largest, memory) = (piece.total, limits.snapshot_bytes, limits.memory_bytes);
        if !upload.has_begun()
            && (size as usize > largest || memory_used + u64::from(size) > memory)
        {
            let (refused, cause) = self.oversized.get_or_insert_default();
            refused.push(id);
            *cause = format!(
                "the saved game has {size} bytes, and does not fit into this relay's limits \
                 (`snapshot_bytes` is {largest}, `memory_bytes` {memory})"
            );
            return self.drop_upload();
        }
        upload.take(now, piece);
        if !upload.is_complete() {
            return;
        } else if Some(SaveId::of(upload.bytes())) != log.params().save() {
            return self.remove(id);
        }
        log.set_saved_game(self.upload.take().map(Donation::into_bytes));
    }

    /// Asks a holder for it if a client or the recording needs it, or sends away those who wait in vain.
    pub(super) fn review(&mut self, now: Instant, log: &SealedLog, records: bool) -> Vec<Effect> {
        let Some(wanted) = log.params().save().filter(|_| log.lacks_saved_game()) else {
            return Vec::new();
        };
        let (refused, cause) = self.oversized.clone().unwrap_or_default();
        if let Some(upload) = &self.upload {
            let slow = upload.donor();
            let can_replace = |it: &(ConnectionId, Role)| *it != slow && !refused.contains(&it.0);
            if !upload.is_overdue(now) || !self.holders.iter().any(can_replace) {
                return Vec::new();
            }
            // Its sender goes to the back of the line.
            self.holders.sort_by_key(|holder| *holder == slow);
            self.drop_upload();
        }
        let players = self.receivers.iter().filter_map(|(_, role, _)| role.seat());
        let refusal = match self.holders.iter().find(|(id, _)| !refused.contains(id)) {
            Some(&holder) if records || !self.receivers.is_empty() => {
                self.upload = Some(Donation::new(Frame(0), now, holder));
                return vec![Effect::Notify(holder.0, Notice::SendSave)];
            }
            None if !refused.is_empty() => Refusal::new(RefusalKind::Limit, cause),
            None if players.count() == log.params().seats() => {
                let message = format!(
                    "the match starts from the saved game {wanted}, and no player has given it to its client"
                );
                Refusal::new(RefusalKind::Mismatch, message)
            }
            _ => return Vec::new(),
        };
        let waiting = self.receivers.drain(..);
        waiting
            .map(|(id, ..)| Effect::Refuse(id, refusal.clone()))
            .collect()
    }

    /// Offers `send` each receiver's next pieces, until it gives false.
    pub(super) fn flush(
        &mut self,
        log: &SealedLog,
        mut send: impl FnMut(ConnectionId, &Notice<'_>) -> bool,
    ) {
        let arriving = self.upload.as_ref().map(|it| (it.bytes(), it.size()));
        let Some((bytes, total)) = log.saved_game().map(|all| (all, all.len())).or(arriving) else {
            return;
        };
        for (id, _, sent) in &mut self.receivers {
            while *sent < bytes.len() {
                let piece = SnapshotPiece {
                    total: total as u32,
                    ..SnapshotPiece::of(Frame(0), bytes, *sent)
                };
                if !send(*id, &Notice::SavePiece(piece)) {
                    break;
                }
                *sent = piece.end();
            }
        }
    }

    fn drop_upload(&mut self) {
        self.upload = None;
        self.receivers.iter_mut().for_each(|(.., sent)| *sent = 0);
    }
}
