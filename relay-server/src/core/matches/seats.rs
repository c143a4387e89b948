//! Who holds which place in a match. What changes about a seat goes to the sequencer, for the log.

use std::collections::BTreeSet;
use std::time::Instant;

use frame_sync_proto::internal::{Checkpoint, Digest, Holder, Sequencer, Standing, close_code};
use frame_sync_proto::{Epoch, Frame, Refusal, RefusalKind, RemovalReason, Role, Seat, SeatSet};
use fsp::ConnectionId;

use crate::core::effect::Effect;

/// The holders of further tickets come back only with their passes, which a restarted app has lost.
const MAX_PASSES: usize = 4096;

pub(crate) fn too_many_spectators(limit: usize) -> Refusal {
    let message = format!("the match is full: it has reached its limit of {limit} spectators");
    Refusal::new(RefusalKind::Full, message)
}

fn replaced() -> Refusal {
    let message = "another client has taken this place with the same ticket";
    Refusal::new(RefusalKind::Replaced, message)
}

fn gone(standing: Standing) -> Refusal {
    match standing {
        Standing::Removed(reason) => Refusal::new(
            RefusalKind::Removed,
            format!("the seat was removed: {reason}"),
        ),
        _ => Refusal::new(RefusalKind::Left, "the seat has left the match"),
    }
}

/// A connection that asks for a place.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Applicant {
    pub(crate) id: ConnectionId,
    pub(crate) role: Role,
    pub(crate) holder: Holder,
    pub(crate) pass: Option<Digest>,
}

/// A place that has been given.
#[derive(Debug)]
pub(crate) struct Admission {
    pub(crate) holder: Holder,
    /// The number of the command that the client must send next.
    pub(crate) next_command: u32,
    /// The connection that had the place, and how to close it.
    pub(crate) displaced: Option<(ConnectionId, Effect)>,
}

/// A connection with a place.
#[derive(Debug)]
struct Member {
    id: ConnectionId,
    role: Role,
    holder: u64,
    /// The epoch of a welcome that it has not answered yet.
    awaited: Option<Epoch>,
    /// The next frame that it has not acknowledged as part of its vote.
    received: Frame,
    lag: u32,
    /// How its seat has gone. It is closed once it has the frame that says so.
    gone: Option<Standing>,
}

/// What the relay knows of a seat beyond the log.
#[derive(Clone, Copy, Debug, Default)]
struct SeatNotes {
    /// It has no connection but one is expected; it drops at this time.
    grace: Option<Instant>,
    /// Whether it was playing when last seen unsettled, and the end of the log at that time.
    unsettled_at: Option<(bool, Frame)>,
}

#[derive(Debug)]
pub(crate) struct Seats {
    members: Vec<Member>,
    notes: Vec<SeatNotes>,
    /// The seats that said that they now play on another relay.
    moved: SeatSet,
    /// Those of the spectators and referees that have been in.
    passes: BTreeSet<Digest>,
    several_relays: bool,
}

impl Seats {
    /// The `expected` seats of a recovered match drop unless they connect by `grace`.
    pub(crate) fn new(
        count: usize,
        several_relays: bool,
        expected: SeatSet,
        grace: Instant,
    ) -> Self {
        let notes = |seat| SeatNotes {
            grace: expected.contains(Seat(seat as u8)).then_some(grace),
            unsettled_at: None,
        };
        Self {
            members: Vec::new(),
            notes: (0..count).map(notes).collect(),
            moved: SeatSet::EMPTY,
            passes: BTreeSet::new(),
            several_relays,
        }
    }

    pub(crate) fn members(&self) -> impl ExactSizeIterator<Item = (ConnectionId, Role)> + Clone {
        self.members.iter().map(|member| (member.id, member.role))
    }

    pub(crate) fn role(&self, id: ConnectionId) -> Option<Role> {
        self.member(id).map(|member| member.role)
    }

    /// The role of a member that has answered its welcome. What others say may be meant for a run of
    /// the match that this one has displaced.
    pub(crate) fn seated_role(&self, id: ConnectionId) -> Option<Role> {
        let member = self.member(id)?;
        member.awaited.is_none().then_some(member.role)
    }

    /// The seats that have a connection.
    pub(crate) fn connected(&self) -> SeatSet {
        self.members().filter_map(|(_, role)| role.seat()).collect()
    }

    pub(crate) fn moved(&self) -> SeatSet {
        self.moved
    }

    pub(crate) fn has_referee(&self) -> bool {
        self.members().any(|(_, role)| role == Role::Referee)
    }

    /// A seat's connection, and how many frames its game is behind.
    pub(crate) fn link(&self, seat: Seat) -> Option<(ConnectionId, u32)> {
        let member = self.members.iter().find(|m| m.role.seat() == Some(seat))?;
        Some((member.id, member.lag))
    }

    pub(crate) fn is_vacant(&self, seat: Seat, checkpoint: &Checkpoint) -> bool {
        checkpoint.seat(seat).standing == Standing::Free && self.link(seat).is_none()
    }

    pub(crate) fn knows_pass(&self, pass: Digest) -> bool {
        self.passes.contains(&pass)
    }

    /// Gives a connection its place in `epoch`, in the stead of any that had it.
    pub(crate) fn admit(
        &mut self,
        applicant: Applicant,
        epoch: Epoch,
        most_spectators: usize,
        sequencer: &mut Sequencer,
    ) -> Result<Admission, Refusal> {
        let Applicant { id, role, .. } = applicant;
        let (mut holder, mut next_command) = (applicant.holder, 0);
        if let Some(seat) = role.seat() {
            if let Some(standing) = sequencer.gone(seat) {
                return Err(gone(standing));
            }
            (holder, next_command) = sequencer.attach(seat, holder).map_err(|_| replaced())?;
            self.notes[seat.index()].grace = None;
            self.moved.remove(seat);
        }
        let has_place =
            |m: &mut Member| m.role == role && (role != Role::Spectator || m.holder == holder.id);
        let old = self.members.extract_if(.., has_place).next();
        let alike = self.members().filter(|(_, other)| *other == role).count();
        if role == Role::Spectator && alike >= most_spectators {
            return Err(too_many_spectators(most_spectators));
        }
        self.members.push(Member {
            id,
            role,
            holder: holder.id,
            awaited: Some(epoch),
            received: Frame(0),
            lag: 0,
            gone: None,
        });
        if self.passes.len() < MAX_PASSES {
            self.passes.extend(applicant.pass);
        }
        let displaced = old.map(|old| match old.holder == holder.id {
            true => (old.id, Effect::HangUp(old.id, close_code::DONE)),
            false => (old.id, Effect::Evict(old.id, replaced())),
        });
        Ok(Admission {
            holder,
            next_command,
            displaced,
        })
    }

    /// Takes a member's answer to a welcome, and tells whether that has seated it.
    pub(crate) fn on_seated(&mut self, id: ConnectionId, epoch: Epoch) -> bool {
        let awaited = self.member_mut(id).map(|member| &mut member.awaited);
        awaited.is_some_and(|awaited| awaited.take_if(|own| *own == epoch).is_some())
    }

    pub(crate) fn on_progress(&mut self, id: ConnectionId, received: Frame, lag: u32) {
        if let Some(member) = self.member_mut(id) {
            (member.received, member.lag) = (received, lag);
        }
    }

    /// A connection has closed, with this `code` if its client did that. Gives its seat, which drops
    /// at once, or at `grace` if the client is coming back on another connection.
    pub(crate) fn on_closed(
        &mut self,
        id: ConnectionId,
        code: Option<u16>,
        grace: Instant,
        sequencer: &mut Sequencer,
    ) -> Option<Seat> {
        let member = self.members.extract_if(.., |m| m.id == id).next()?;
        let seat = member.role.seat()?;
        if code == Some(close_code::MOVED) {
            self.moved.insert(seat);
        }
        if code == Some(close_code::SWITCHING) && sequencer.checkpoint().seat(seat).is_playing() {
            self.notes[seat.index()].grace = Some(grace);
        } else {
            sequencer.detach(seat);
        }
        Some(seat)
    }

    pub(crate) fn leave(&mut self, seat: Seat, sequencer: &mut Sequencer) {
        if sequencer.checkpoint().seat(seat).is_playing() {
            sequencer.leave(seat);
        } else {
            sequencer.detach(seat);
        }
        self.mark_gone(seat, Standing::Left);
    }

    pub(crate) fn remove(&mut self, seat: Seat, reason: RemovalReason, sequencer: &mut Sequencer) {
        sequencer.remove(seat, reason);
        self.mark_gone(seat, Standing::Removed(reason));
    }

    /// Lets go of a member whose seat has gone, once the log shows that or cannot for now.
    pub(crate) fn poll_gone(&mut self, checkpoint: &Checkpoint) -> Option<(ConnectionId, Refusal)> {
        let ticking = !checkpoint.paused && checkpoint.ended.is_none();
        let playing = |seat| checkpoint.seat(seat).is_playing();
        let is_due =
            |m: &mut Member| m.gone.is_some() && !(ticking && m.role.seat().is_some_and(playing));
        let member = self.members.extract_if(.., is_due).next()?;
        Some((member.id, gone(member.gone?)))
    }

    /// Drops the seats whose grace is over, and settles the late joins and removals that a majority
    /// knows of.
    pub(crate) fn review(&mut self, now: Instant, sequencer: &mut Sequencer) {
        for (seat, notes) in (0..).map(Seat).zip(&mut self.notes) {
            if notes.grace.take_if(|until| *until <= now).is_some() {
                sequencer.detach(seat);
            }
            let (checkpoint, end) = (sequencer.checkpoint(), sequencer.next_frame());
            let record = checkpoint.seat(seat);
            let noted = &mut notes.unsettled_at;
            noted.take_if(|(playing, _)| !record.unsettled || *playing != record.is_playing());
            if !record.unsettled {
                continue;
            }
            let (_, since) = *noted.get_or_insert((record.is_playing(), end));
            let knowing = self.members.iter().filter(|m| m.received >= since);
            let knowing: SeatSet = knowing.filter_map(|m| m.role.seat()).collect();
            // With one relay, no other log can be growing meanwhile. So late joiners may settle among
            // themselves, and the match does not depend for ever on those who started it.
            let voters = checkpoint.voters();
            let by_all = !self.several_relays && knowing.is_majority_of(voters);
            if by_all || checkpoint.can_settle(knowing) {
                sequencer.settle(seat);
            }
        }
    }

    fn mark_gone(&mut self, seat: Seat, standing: Standing) {
        if let Some(member) = self
            .members
            .iter_mut()
            .find(|m| m.role.seat() == Some(seat))
        {
            member.gone.get_or_insert(standing);
        }
    }

    fn member(&self, id: ConnectionId) -> Option<&Member> {
        self.members.iter().find(|member| member.id == id)
    }

    fn member_mut(&mut self, id: ConnectionId) -> Option<&mut Member> {
        self.members.iter_mut().find(|member| member.id == id)
    }
}
