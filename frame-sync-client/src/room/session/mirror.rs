//! The room as its relay last showed it.

use frame_sync_proto::internal::{Rank, RoomSettings, RoomView};
use frame_sync_proto::{Member, MemberId, RoomCode, SeatSet};

use crate::room::event::RoomEvent;

#[derive(Debug, Default)]
pub(crate) struct Mirror {
    code: Option<RoomCode>,
    rank: Option<Rank>,
    is_playing: bool,
    host: Option<MemberId>,
    awaited: SeatSet,
    /// The seats whose members have left or been removed in this round while they were connected.
    departed: SeatSet,
    members: Vec<Member>,
    settings: Option<RoomSettings>,
}

impl Mirror {
    pub(crate) fn code(&self) -> Option<RoomCode> {
        self.code
    }

    pub(crate) fn members(&self) -> &[Member] {
        &self.members
    }

    pub(crate) fn host(&self) -> Option<MemberId> {
        self.host
    }

    pub(crate) fn settings(&self) -> Option<&RoomSettings> {
        self.settings.as_ref()
    }

    pub(super) fn rank(&self) -> Option<Rank> {
        self.rank
    }

    pub(super) fn is_playing(&self) -> bool {
        self.is_playing
    }

    pub(super) fn member(&self, id: MemberId) -> Option<&Member> {
        self.members.iter().find(|member| member.id == id)
    }

    /// The seats whose members are not to be sought in another copy of the room.
    pub(super) fn accounted_for(&self) -> SeatSet {
        present(&self.members).union(self.departed)
    }

    /// Whether another copy of the room is the one to be in.
    pub(super) fn yields_to(&self, other: Rank) -> bool {
        self.rank
            .is_some_and(|own| own.round == other.round && own < other)
    }

    pub(crate) fn can_start(&self, me: MemberId) -> bool {
        let players = self.members.iter().filter(|member| member.seat.is_some());
        let fewest = self.settings().map(|it| it.params.min_seats());
        self.host == Some(me)
            && self.awaited.is_empty()
            && fewest.is_some_and(|fewest| players.clone().count() >= fewest)
            && players
                .clone()
                .all(|it| it.id == me || (it.is_ready && !it.is_away))
    }

    /// Takes a view in, and gives the events that it amounts to.
    pub(super) fn apply(&mut self, view: RoomView, mut emit: impl FnMut(RoomEvent)) {
        let latest = |id: &MemberId| {
            let changed = view.changed.0.iter().find(|member| member.id == *id);
            changed.or(self.member(*id)).cloned()
        };
        let mut members: Vec<Member> = view.members.0.iter().filter_map(latest).collect();
        // A relay that has brought the room back does not know those who have yet to follow.
        let is_awaited = |old: &&Member| {
            old.seat.is_some_and(|seat| view.awaited.contains(seat))
                && !view.members.0.contains(&old.id)
        };
        for mut awaited in self.members.iter().filter(is_awaited).cloned() {
            awaited.is_away = true;
            members.push(awaited);
        }
        if self.code.is_none() {
            emit(RoomEvent::Entered);
        } else {
            let is_gone = |old: &&Member| members.iter().all(|new| new.id != old.id);
            (self.members.iter().filter(is_gone))
                .for_each(|old| emit(RoomEvent::Left(old.clone())));
            let newcomers = members.iter().filter(|new| self.member(new.id).is_none());
            newcomers.for_each(|new| emit(RoomEvent::Joined(new.clone())));
        }
        emit(RoomEvent::Changed);
        let copy = |rank: Rank| (rank.round, rank.tiebreak);
        let held: SeatSet = members.iter().filter_map(|member| member.seat).collect();
        let departed = match self.rank.map(copy) == Some(copy(view.rank)) {
            true => self.accounted_for().difference(held),
            false => SeatSet::EMPTY,
        };
        *self = Self {
            code: Some(view.code),
            rank: Some(view.rank),
            is_playing: view.is_playing,
            host: view.host,
            awaited: view.awaited,
            departed,
            members,
            settings: view.settings.or(self.settings.take()),
        };
    }
}

fn present(members: &[Member]) -> SeatSet {
    let here = members.iter().filter(|member| !member.is_away);
    here.filter_map(|member| member.seat).collect()
}
