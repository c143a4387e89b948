//! Messages that pass between clients outside the frames, such as chat.

use std::time::Duration;

use frame_sync_proto::internal::{MAX_NOTE, Notice, Reader, Request};
use frame_sync_proto::{Role, SeatSet};
use fsp::ConnectionId;

use super::Game;
use crate::core::context::{Context, SIDE};

/// What each message costs on top of its length.
const OVERHEAD: usize = 64;
/// A receiver with this much unread misses further messages, so that it holds up nobody.
const UNREAD_LIMIT: usize = 64 * 1024;

impl Game {
    pub(in crate::core) fn read_side(&mut self, cx: &mut Context, id: ConnectionId) {
        let Some(index) = self.index_of(id) else {
            return;
        };
        loop {
            let member = &mut self.members[index];
            member.throttled = member.side.is_spent(cx.now);
            if member.throttled || !cx.endpoint.recv(id, SIDE, &mut self.scratch) {
                return;
            }
            let share =
                (self.scratch.len() + OVERHEAD) as f64 / cx.limits.side_bytes_per_second as f64;
            member.side.spend(cx.now, Duration::from_secs_f64(share));
            if let Ok(Request::Side { to, bytes }) = Reader::new(&self.scratch).get() {
                self.pass_on(cx, index, to, bytes);
            }
        }
    }

    pub(super) fn resume_side(&mut self, cx: &mut Context) {
        for index in 0..self.members.len() {
            if self.members[index].throttled {
                self.read_side(cx, self.members[index].id);
            }
        }
    }

    /// Spectators can tell players nothing, and hear nothing that would give away a delayed match.
    fn pass_on(&self, cx: &mut Context, sender: usize, to: Option<SeatSet>, bytes: &[u8]) {
        let sender = &self.members[sender];
        if sender.role == Role::Spectator || bytes.len() > MAX_NOTE {
            return;
        }
        for member in self.members.iter().filter(|member| member.id != sender.id) {
            let addressed = match to {
                Some(seats) => member.seat().is_some_and(|seat| seats.contains(seat)),
                None => member.role != Role::Spectator || self.params().spectator_delay().is_zero(),
            };
            if addressed && cx.endpoint.queued(member.id, SIDE) < UNREAD_LIMIT {
                cx.send(
                    member.id,
                    SIDE,
                    &Notice::Side {
                        from: sender.seat(),
                        bytes,
                    },
                );
            }
        }
    }
}
