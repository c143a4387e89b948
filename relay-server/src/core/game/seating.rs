//! Clients taking, losing and giving up their places, and the start of the match.

use std::time::Duration;

use frame_sync_proto::internal::{
    Attach, Holder, Notice, Position, Standing, Status, Welcome, close_code,
};
use frame_sync_proto::{EndReason, Refusal, RefusalKind, RemovalReason, Role, Seat, SeatSet};
use fsp::{Cause, ConnectionId};

use super::Game;
use super::member::Member;
use crate::core::admission::{check_agreement, check_expiry};
use crate::core::context::Context;
use crate::core::event::Event;
use crate::core::guest::Guest;
use crate::core::relay::AdminError;
use crate::core::tombstones::ended;

const LOBBY_HOLD: Duration = Duration::from_secs(5);
/// The holders of further tickets come back only with their passes, which a restarted app has lost.
const MAX_PASSES: usize = 4096;

pub(in crate::core) fn too_many_spectators(cx: &Context) -> Refusal {
    let message = format!(
        "the match is full: it has reached its limit of {} spectators",
        cx.limits.spectators
    );
    Refusal::new(RefusalKind::Full, message)
}

fn replaced() -> Refusal {
    Refusal::new(
        RefusalKind::Replaced,
        "another client has taken this place with the same ticket",
    )
}

fn farewell(standing: Standing) -> Refusal {
    match standing {
        Standing::Removed(reason) => Refusal::new(
            RefusalKind::Removed,
            format!("the seat was removed: {reason}"),
        ),
        _ => Refusal::new(RefusalKind::Left, "the seat has left the match"),
    }
}

impl Game {
    pub(in crate::core) fn is_gone(&self, seat: Seat) -> bool {
        self.sequencer.gone(seat).is_some()
    }

    pub(in crate::core) fn is_vacant(&self, seat: Seat) -> bool {
        self.replica.checkpoint.seat(seat).standing == Standing::Free
            && !self.connected().contains(seat)
    }

    pub(in crate::core) fn check_entry(&self, cx: &Context, guest: &Guest) -> Result<(), Refusal> {
        let claims = &guest.claims;
        check_agreement(claims.params(), self.params())?;
        let returning = match claims.role().seat() {
            Some(seat) => !self.is_vacant(seat),
            None => guest.was_in || guest.pass.is_some_and(|pass| self.passes.contains(&pass)),
        };
        if returning {
            Ok(())
        } else {
            check_expiry(cx, claims, Duration::ZERO)
        }
    }

    pub(in crate::core) fn status(&self, cx: &Context, guest: &Guest) -> Status {
        let is_unseen = self.horizon(guest.claims.role()) < self.replica.log.base().next;
        match self.check_entry(cx, guest) {
            Err(refusal) => Status::Declined(refusal),
            // Its result is being stored, and then its tombstone answers.
            Ok(()) if self.ending.done => Status::Recovering,
            Ok(()) if !self.has_started() => Status::Lobby {
                waiting: self.connected().len() as u8,
            },
            Ok(()) if is_unseen && self.stream.trimmed => Status::Declined(self.delay_too_long(cx)),
            // What it may see has yet to be fetched from the players.
            Ok(()) if is_unseen => Status::Recovering,
            Ok(()) => Status::Running {
                instance: self.instance(),
                epoch: self.epoch,
                joined: self.run().joined,
            },
        }
    }

    /// Gives a guest whose entry has been checked its place, and welcomes it.
    pub(in crate::core) fn attach(
        &mut self,
        cx: &mut Context,
        guest: &Guest,
        mut attach: Attach,
    ) -> Result<(), Refusal> {
        if attach.instance != Some(self.instance()) {
            (attach.position, attach.holder.generation) = (None, 0);
            if let Some(reason) = self.ended() {
                return Err(ended(reason));
            }
        }
        self.sequencer.set_age(self.run().age(cx.wall_time()));
        let role = guest.claims.role();
        let (holder, next_command) = match role.seat() {
            Some(seat) => self.seat_holder(seat, attach.holder)?,
            None => (attach.holder, 0),
        };
        self.make_way(cx, role, holder.id)?;
        self.members
            .push(Member::new(guest, holder, self.epoch, cx.now));
        if self.passes.len() < MAX_PASSES {
            self.passes.extend(guest.pass);
        }
        let index = self.members.len() - 1;
        self.welcome(cx, index, next_command, attach.position);
        if cx.stats.draining && self.several_relays {
            cx.notify(guest.id, &Notice::Move);
        }
        self.expires = self.expires.max(guest.claims.expires());
        self.refresh_roster(cx.now);
        self.send_frames(cx, index);
        Ok(())
    }

    /// Tells a member whose log ends at `theirs` where its frames begin.
    pub(super) fn welcome(
        &mut self,
        cx: &mut Context,
        index: usize,
        next_command: u32,
        theirs: Option<Position>,
    ) {
        let Member {
            id,
            role,
            holder,
            pass,
            ..
        } = self.members[index];
        let (resume, cursor) = self.resume_for(role, theirs);
        self.members[index].cursor = cursor;
        self.members[index].unchecked = theirs.filter(|at| self.withholds(role, *at));
        let welcome = Welcome {
            setup: self.replica.setup.clone(),
            epoch: self.epoch,
            rates: cx.limits.rates(),
            holder,
            next_command,
            resume,
            pass,
        };
        cx.notify(id, &Notice::Welcome(welcome));
    }

    fn seat_holder(&mut self, seat: Seat, claimed: Holder) -> Result<(Holder, u32), Refusal> {
        if let Some(standing) = self.sequencer.gone(seat) {
            return Err(farewell(standing));
        }
        let attached = self
            .sequencer
            .attach(seat, claimed)
            .map_err(|_| replaced())?;
        let notes = &mut self.seats[seat.index()];
        (notes.grace, notes.moved, notes.begin) = (None, false, false);
        // A verdict may have been lost with the old connection; if so, the next checksum tells.
        self.judge.acquit(seat);
        Ok(attached)
    }

    /// Closes the connection that has the place now.
    fn make_way(&mut self, cx: &mut Context, role: Role, holder: u64) -> Result<(), Refusal> {
        let same_place =
            |m: &Member| m.role == role && (role != Role::Spectator || m.holder.id == holder);
        match self
            .members
            .iter()
            .position(same_place)
            .map(|index| self.members.remove(index))
        {
            Some(old) if old.holder.id == holder => cx.hang_up(old.id, close_code::DONE),
            Some(old) => {
                let refusal = replaced();
                cx.endpoint
                    .abort(old.id, refusal.kind().code(), refusal.message());
                cx.count_refusal(old.id, refusal);
            }
            None if role == Role::Spectator => {
                let watching = self
                    .members
                    .iter()
                    .filter(|member| member.role == role)
                    .count();
                if watching >= cx.limits.spectators {
                    return Err(too_many_spectators(cx));
                }
            }
            None => {}
        }
        Ok(())
    }

    pub(in crate::core) fn on_closed(&mut self, cx: &mut Context, id: ConnectionId, cause: &Cause) {
        let member = self.index_of(id).map(|index| self.members.remove(index));
        let Some((seat, has_outcome)) = member.and_then(|m| Some((m.seat()?, m.has_outcome)))
        else {
            return;
        };
        self.refresh_roster(cx.now);
        let code = if let Cause::Peer { code, .. } = cause {
            Some(*code)
        } else {
            None
        };
        if has_outcome && code == Some(close_code::DONE) {
            self.ending.served.insert(seat);
        }
        let notes = &mut self.seats[seat.index()];
        notes.moved = code == Some(close_code::MOVED);
        if code == Some(close_code::SWITCHING) && self.replica.checkpoint.seat(seat).is_playing() {
            notes.grace = Some(cx.now + cx.limits.silence);
        } else {
            self.sequencer.detach(seat);
        }
    }

    pub(super) fn on_leave(&mut self, index: usize, seat: Seat) {
        if self.replica.checkpoint.seat(seat).is_playing() {
            self.sequencer.leave(seat);
        } else {
            self.sequencer.detach(seat);
        }
        self.members[index].farewell = Some(Standing::Left);
    }

    pub(in crate::core) fn kick(&mut self, cx: &mut Context, seat: Seat) -> Result<(), AdminError> {
        if seat.index() >= self.seats.len() {
            return Err(AdminError::NoSuchSeat);
        }
        self.remove(seat, RemovalReason::Kicked);
        self.refresh_roster(cx.now);
        Ok(())
    }

    pub(super) fn remove(&mut self, seat: Seat, reason: RemovalReason) {
        self.sequencer.remove(seat, reason);
        if let Some(member) = self
            .members
            .iter_mut()
            .find(|member| member.seat() == Some(seat))
        {
            member.farewell.get_or_insert(Standing::Removed(reason));
        }
    }

    pub(super) fn review_seats(&mut self, cx: &mut Context) {
        self.see_off(cx);
        if !self.has_started() {
            return self.review_lobby(cx);
        }
        for seat in (0..self.seats.len()).map(|seat| Seat(seat as u8)) {
            if self.seats[seat.index()]
                .grace
                .take_if(|until| *until <= cx.now)
                .is_some()
            {
                self.sequencer.detach(seat);
            }
            self.review_settlement(seat);
        }
    }

    /// Closes the connections of seats that have gone, once the log shows it or cannot for now.
    fn see_off(&mut self, cx: &mut Context) {
        let checkpoint = &self.replica.checkpoint;
        let ticking = !checkpoint.paused && checkpoint.ended.is_none();
        let is_due = |member: &mut Member| {
            let playing = || {
                member
                    .seat()
                    .is_some_and(|seat| checkpoint.seat(seat).is_playing())
            };
            member.farewell.is_some() && !(ticking && playing())
        };
        for member in self.members.extract_if(.., is_due) {
            self.chores_at = cx.now;
            if let Some(standing) = member.farewell {
                cx.refuse(member.id, farewell(standing));
            }
        }
    }

    /// Logs that a majority knows of a seat's late join or removal.
    fn review_settlement(&mut self, seat: Seat) {
        let (record, end) = (self.replica.checkpoint.seat(seat), self.end());
        let notes = &mut self.seats[seat.index()];
        if !record.unsettled {
            notes.unsettled_at = None;
            return;
        }
        let (_, since) = match notes
            .unsettled_at
            .filter(|(playing, _)| *playing == record.is_playing())
        {
            Some(noted) => noted,
            None => *notes.unsettled_at.insert((record.is_playing(), end)),
        };
        let knowing = self
            .members
            .iter()
            .filter(|member| member.received >= since);
        let knowing: SeatSet = knowing.filter_map(Member::seat).collect();
        // With one relay, no other log can be growing meanwhile. So late joiners may settle among
        // themselves, and the match does not depend for ever on those who started it.
        let voters = self.replica.checkpoint.voters();
        let by_all = !self.several_relays && knowing.intersection(voters).len() * 2 > voters.len();
        if by_all || self.replica.checkpoint.can_settle(knowing) {
            self.sequencer.settle(seat);
        }
    }

    /// A log of this match is on offer, so those in the lobby are probably its own players,
    /// restarted. They should neither start another run of it nor be sent away, for a while.
    pub(in crate::core) fn hold_lobby(&mut self, cx: &Context) {
        let latest = self.opened_at + self.params().load_timeout() + cx.limits.empty_timeout;
        self.load_deadline = self.load_deadline.max(cx.now + LOBBY_HOLD).min(latest);
    }

    fn review_lobby(&mut self, cx: &mut Context) {
        let (params, ready) = (self.params(), self.sequencer.ready_seats());
        // Two lobbies on different relays must not both be able to start.
        let majority = if self.several_relays {
            params.seats() / 2 + 1
        } else {
            1
        };
        let enough = ready.len() >= params.min_seats().max(majority);
        let timed_out = !params.host_starts() && self.load_deadline <= cx.now;
        let start = if params.host_starts() {
            enough
                && ready
                    .iter()
                    .next()
                    .is_some_and(|host| self.seats[host.index()].begin)
        } else {
            let gone = (0..params.seats())
                .filter(|seat| self.is_gone(Seat(*seat as u8)))
                .count();
            enough && (timed_out || ready.len() + gone >= params.seats())
        };
        if start {
            self.sequencer.start(cx.dice.number());
            cx.stats.started += 1;
            cx.emit(Event::Started {
                match_id: self.match_id(),
                instance: self.instance(),
            });
            self.refresh_roster(cx.now);
        } else if timed_out {
            self.end_without_frame(cx, EndReason::LoadTimeout);
        }
    }
}
