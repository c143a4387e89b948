//! Who holds which place in a match. What changes about a seat goes to the sequencer, for the log.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use frame_sync_proto::internal::{Checkpoint, Digest, Holder, Sequencer, Standing, close_code};
use frame_sync_proto::{Epoch, Frame, Refusal, RefusalKind, Role, Seat, SeatSet};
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

pub(super) fn left() -> Refusal {
    Refusal::new(RefusalKind::Left, "the seat has left the match")
}

fn gone(standing: Standing) -> Refusal {
    match standing {
        Standing::Removed(reason) => Refusal::new(
            RefusalKind::Removed,
            format!("the seat was removed: {reason}"),
        ),
        _ => left(),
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
    /// The next frame that its game will execute, and when that was last seen to keep up or move.
    executed: (Frame, Instant),
    lag: u32,
}

#[derive(Debug)]
pub(crate) struct Seats {
    members: Vec<Member>,
    /// For each seat that has no connection but is expected, when it drops.
    graces: Vec<Option<Instant>>,
    /// The seats that said that they now play on another relay.
    moved: SeatSet,
    /// Those of the spectators and referees that have been in.
    passes: BTreeSet<Digest>,
}

impl Seats {
    /// The `expected` seats of a recovered match drop unless they connect by `grace`.
    pub(crate) fn new(count: usize, expected: SeatSet, grace: Instant) -> Self {
        let seats = (0..count as u8).map(Seat);
        Self {
            members: Vec::new(),
            graces: seats
                .map(|seat| expected.contains(seat).then_some(grace))
                .collect(),
            moved: SeatSet::EMPTY,
            passes: BTreeSet::new(),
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

    /// The seats that are expected, or are here with a game that has not stood still for `patience`.
    pub(crate) fn active(&self, now: Instant, patience: Duration) -> SeatSet {
        let moving = self
            .members
            .iter()
            .filter(|m| now < m.executed.1 + patience);
        let expected = (0..)
            .map(Seat)
            .zip(&self.graces)
            .filter(|(_, grace)| grace.is_some());
        moving
            .filter_map(|m| m.role.seat())
            .chain(expected.map(|(seat, _)| seat))
            .collect()
    }

    /// The seats that have left or been removed, whether or not the log shows it yet.
    pub(crate) fn gone(&self, sequencer: &Sequencer) -> SeatSet {
        let seats = (0..self.graces.len() as u8).map(Seat);
        seats
            .filter(|seat| sequencer.gone(*seat).is_some())
            .collect()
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
        now: Instant,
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
            self.graces[seat.index()] = None;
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
            executed: (Frame(0), now),
            lag: 0,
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

    /// A member's game has got to `executed`, in a log that ends at `end`.
    pub(crate) fn on_progress(
        &mut self,
        now: Instant,
        id: ConnectionId,
        executed: Frame,
        end: Frame,
    ) {
        if let Some(member) = self.member_mut(id) {
            member.lag = end.since(executed);
            if member.lag == 0 || executed != member.executed.0 {
                member.executed = (executed, now);
            }
        }
    }

    /// A connection has closed, with this `code` if its client did that. Gives its role. A seat drops
    /// at once, or at `grace` if the client is coming back on another connection.
    pub(crate) fn on_closed(
        &mut self,
        id: ConnectionId,
        code: Option<u16>,
        grace: Instant,
        sequencer: &mut Sequencer,
    ) -> Option<Role> {
        let member = self.members.extract_if(.., |m| m.id == id).next()?;
        let Role::Player(seat) = member.role else {
            return Some(member.role);
        };
        if code == Some(close_code::MOVED) {
            self.moved.insert(seat);
        }
        if code == Some(close_code::SWITCHING) && sequencer.checkpoint().seat(seat).is_playing() {
            self.graces[seat.index()] = Some(grace);
        } else {
            sequencer.detach(seat);
        }
        Some(member.role)
    }

    /// Takes the connection of a seat that is out from its place, and gives the reason to tell it.
    pub(crate) fn dismiss(
        &mut self,
        seat: Seat,
        sequencer: &Sequencer,
    ) -> Option<(ConnectionId, Refusal)> {
        let refusal = gone(sequencer.gone(seat)?);
        let member = self
            .members
            .extract_if(.., |m| m.role.seat() == Some(seat))
            .next()?;
        Some((member.id, refusal))
    }

    /// Drops the seats whose grace is over.
    pub(crate) fn review(&mut self, now: Instant, sequencer: &mut Sequencer) {
        for (seat, grace) in (0..).map(Seat).zip(&mut self.graces) {
            if grace.take_if(|until| *until <= now).is_some() {
                sequencer.detach(seat);
            }
        }
    }

    fn member(&self, id: ConnectionId) -> Option<&Member> {
        self.members.iter().find(|member| member.id == id)
    }

    fn member_mut(&mut self, id: ConnectionId) -> Option<&mut Member> {
        self.members.iter_mut().find(|member| member.id == id)
    }
}
