//! One room: who is in it, who may do what, and its matches.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use frame_sync_proto::internal::{
    Ask, List, MatchName, Memory, Profile, Rank, RoomSettings, RoomView,
};
use frame_sync_proto::{
    Claims, Member, MemberId, Params, Refusal, RefusalKind, Role, RoomCode, Seat, SeatSet,
};
use fsp::ConnectionId;

use super::gate::Source;
use super::signer::Signer;

/// How long a host may be away before another takes over.
const HOST_WAIT: Duration = Duration::from_secs(5);
/// How long a room that was brought back waits for its host, and for the other players of its match.
const RETURN_WAIT: Duration = Duration::from_secs(20);
/// How many removed members are remembered.
const REMOVED_KEPT: usize = 32;

/// How a room is found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Coded,
    /// By its game's label too, on an open relay.
    Open,
    /// Only by that label. Its match begins with it, and its members go once they have a ticket.
    Seats,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Presence {
    Here(ConnectionId),
    AwaySince(Instant),
}

/// A member, with what the others are not told.
#[derive(Debug)]
pub(super) struct Place {
    pub(super) member: Member,
    token: [u8; 16],
    pub(super) signer: Signer,
    presence: Presence,
    /// The revision of the room in which `member` last changed.
    changed: u64,
    /// Their part in the latest match, and whether they have yet to come back from it.
    role: Option<Role>,
    is_playing: bool,
    /// The number of their last ask.
    pub(super) asked: u32,
    /// What their connection has been sent: a revision, and the round of a ticket.
    sent: (u64, u16),
}

impl Place {
    pub(super) fn new(token: [u8; 16], profile: Profile, signer: Signer, id: ConnectionId) -> Self {
        Self {
            member: Member::new(MemberId::of(&token), None, profile),
            token,
            signer,
            presence: Presence::Here(id),
            changed: 0,
            role: None,
            is_playing: false,
            asked: 0,
            sent: (0, 0),
        }
    }

    pub(super) fn connection(&self) -> Option<ConnectionId> {
        match self.presence {
            Presence::Here(id) => Some(id),
            Presence::AwaySince(_) => None,
        }
    }

    fn away_for(&self, now: Instant) -> Option<Duration> {
        match self.presence {
            Presence::Here(_) => None,
            Presence::AwaySince(since) => Some(now - since),
        }
    }
}

/// The room's latest match.
#[derive(Debug)]
pub(super) struct Round {
    pub(super) params: Params,
    /// The seats that its start waits for.
    pub(super) starters: SeatSet,
    /// The seats for which a ticket may be out.
    given: SeatSet,
    /// Those whose tickets no longer lead into the room.
    barred: SeatSet,
    is_over: bool,
}

#[derive(Debug)]
pub(super) struct Room {
    pub(super) id: u64,
    pub(super) code: RoomCode,
    pub(super) game: String,
    pub(super) kind: Kind,
    /// The address whose limit it counts against.
    pub(super) owner: Source,
    /// With the room's build.
    pub(super) settings: RoomSettings,
    /// The revisions of the room, and of its last change of settings.
    revision: u64,
    settings_changed: u64,
    places: Vec<Place>,
    host: Option<MemberId>,
    removed: VecDeque<MemberId>,
    rounds: u16,
    round: Option<Round>,
    /// The players of a match that began before the room came here, who have yet to follow.
    awaited: SeatSet,
    /// It was brought back so lately that its members may still be on their way.
    pub(super) is_recovering: bool,
    opened_at: Instant,
    pub(super) used_at: Instant,
    tiebreak: u32,
}

impl Room {
    pub(super) fn new(
        now: Instant,
        (id, code, tiebreak): (u64, RoomCode, u32),
        (game, kind, owner): (String, Kind, Source),
        settings: RoomSettings,
    ) -> Self {
        Self {
            id,
            code,
            game,
            kind,
            owner,
            settings,
            revision: 1,
            settings_changed: 1,
            places: Vec::new(),
            host: None,
            removed: VecDeque::new(),
            rounds: 0,
            round: None,
            awaited: SeatSet::EMPTY,
            is_recovering: false,
            opened_at: now,
            used_at: now,
            tiebreak,
        }
    }

    /// Goes on from the match that a member's ticket names.
    pub(super) fn recall(&mut self, round: u16, params: &Params, starters: SeatSet) {
        (self.rounds, self.awaited, self.is_recovering) = (round, starters, true);
        self.round = Some(Round {
            params: params.clone(),
            starters,
            // Nobody here knows who has dropped in.
            given: seats(params.seats()).collect(),
            barred: SeatSet::EMPTY,
            is_over: false,
        });
    }

    pub(super) fn places(&self) -> &[Place] {
        &self.places
    }

    pub(super) fn place_mut(&mut self, id: MemberId) -> Option<&mut Place> {
        self.places.iter_mut().find(|place| place.member.id == id)
    }

    pub(super) fn round(&self) -> Option<&Round> {
        self.round.as_ref()
    }

    pub(super) fn is_playing(&self) -> bool {
        self.round.as_ref().is_some_and(|round| !round.is_over)
    }

    pub(super) fn knows(&self, token: &[u8; 16]) -> bool {
        self.places.iter().any(|place| place.token == *token)
    }

    pub(super) fn rank(&self) -> Rank {
        // Only those with tickets count, or anyone could outbid the room with a crowd of their own.
        let starters = self.round.as_ref().map_or(SeatSet::EMPTY, |it| it.starters);
        let here = self.places.iter().filter(|place| !place.member.is_away);
        let seats = here.filter_map(|place| place.role?.seat());
        Rank {
            round: self.rounds.into(),
            present: seats.filter(|seat| starters.contains(*seat)).count() as u32,
            tiebreak: self.tiebreak,
        }
    }

    fn holder(&self, seat: Seat) -> Option<usize> {
        let holds = |place: &Place| place.member.seat == Some(seat);
        self.places.iter().position(holds)
    }

    fn is_free(&self, seat: Seat) -> bool {
        self.holder(seat).is_none() && !self.awaited.contains(seat)
    }

    fn touch(&mut self, index: usize) -> &mut Place {
        self.revision += 1;
        self.places[index].changed = self.revision;
        &mut self.places[index]
    }

    /// Lets a client in, and gives the connection that had its place before.
    ///
    /// `ticket` is one of this room. `vacant` are the seats that a running match is known to have free.
    pub(super) fn admit(
        &mut self,
        mut place: Place,
        (ticket, memory): (Option<&Claims>, Option<Memory>),
        (watches, vacant, most_watchers): (bool, SeatSet, usize),
    ) -> Result<Option<ConnectionId>, Refusal> {
        let id = place.member.id;
        if let Some(index) = self.places.iter().position(|old| old.member.id == id) {
            if self.places[index].token != place.token {
                return Err(denied("another member has your id by chance; try again"));
            }
            let old = self.touch(index);
            let before = old.connection();
            (old.presence, old.signer, old.sent) = (place.presence, place.signer, (0, 0));
            old.member.is_away = false;
            // One who remembers nothing has begun anew, as after a reload, and counts asks from 1.
            if memory.is_none() {
                (old.asked, old.member.is_ready) = (0, false);
                old.member.profile = place.member.profile;
            }
            return Ok(before);
        }
        let round = self.round.as_ref();
        let ticket = ticket.filter(|it| round.is_some_and(|own| own.params == *it.params()));
        let own_seat = ticket.and_then(|claims| claims.role().seat());
        let is_barred = own_seat.is_some_and(|it| round.is_some_and(|own| own.barred.contains(it)));
        if is_barred || self.removed.contains(&id) {
            return Err(removed());
        }
        // After the match a seat may have gone to another, or be no more.
        let is_theirs = |seat: &Seat| {
            let role = self.holder(*seat).map(|index| self.places[index].role);
            seat.index() < self.settings.params.seats()
                && role.is_none_or(|role| role == Some(Role::Player(*seat)))
        };
        let own_seat = own_seat.filter(is_theirs);
        let watches = watches || ticket.is_some_and(|claims| claims.role() == Role::Spectator);
        let seat = match own_seat {
            Some(seat) => Some(seat),
            None if self.settings.locked && !(ticket.is_some() && self.is_recovering) => {
                return Err(denied("the host has locked the room"));
            }
            None if watches => self.check_watchers(most_watchers).map(|()| None)?,
            None => Some(self.seat_for_newcomer(vacant)?),
        };
        let before = own_seat.and_then(|seat| self.holder(seat));
        let before = before.map(|index| self.places.remove(index));
        let role = seat.map_or(Role::Spectator, Role::Player);
        place.member.seat = seat;
        place.role = (self.is_playing() || own_seat.is_some()).then_some(role);
        place.is_playing = self.is_playing() && memory.as_ref().is_none_or(|it| !it.is_back);
        if let Some((seat, round)) = seat.zip(self.round.as_mut()) {
            round.given.insert(seat);
            self.awaited.remove(seat);
        }
        let was_host = before.as_ref().map(|old| old.member.id) == self.host && before.is_some();
        let is_founder = self.places.is_empty() && self.rounds == 0;
        let claims_host = self.host.is_none() && memory.as_ref().is_some_and(|it| it.was_host);
        if was_host || is_founder || claims_host {
            self.host = Some(id);
        }
        if let Some(memory) = memory {
            place.member.is_ready = memory.was_ready;
            if claims_host {
                // Settings that no longer fit the members are left as they are.
                let _ = self.set_settings(memory.settings);
            }
        }
        self.places.push(place);
        self.touch(self.places.len() - 1);
        Ok(before.and_then(|old| old.connection()))
    }

    fn check_watchers(&self, most: usize) -> Result<(), Refusal> {
        let watchers = self.places.iter().filter(|it| it.member.seat.is_none());
        if watchers.count() >= most {
            let message = format!("the room is full: it has its limit of {most} who watch");
            return Err(Refusal::new(RefusalKind::Full, message));
        }
        Ok(())
    }

    fn seat_for_newcomer(&self, vacant: SeatSet) -> Result<Seat, Refusal> {
        let running = self.round.as_ref().filter(|round| !round.is_over);
        if running.is_some() && !self.settings.drop_in {
            let message = "the room's match has started; watch it, or come back when it is over";
            return Err(Refusal::new(RefusalKind::Started, message));
        }
        let count = self.settings.params.seats();
        let is_open = |seat: Seat| {
            running.is_none_or(|round| {
                seat.index() < round.params.seats()
                    && (!round.given.contains(seat) || vacant.contains(seat))
            })
        };
        let free = seats(count).find(|seat| self.is_free(*seat) && is_open(*seat));
        free.ok_or_else(|| {
            let message = format!("the room is full: all {count} seats are taken");
            Refusal::new(RefusalKind::Full, message)
        })
    }

    /// Keeps a member's place, or gives it up.
    pub(super) fn on_closed(&mut self, now: Instant, id: ConnectionId, has_left: bool) {
        let is_theirs = |place: &Place| place.connection() == Some(id);
        if let Some(index) = self.places.iter().position(is_theirs) {
            let place = self.touch(index);
            (place.presence, place.member.is_away) = (Presence::AwaySince(now), true);
            if has_left {
                self.places.remove(index);
            }
        }
    }

    /// Does what a member asks, but for passing on chat. Gives the connection of one who is removed.
    pub(super) fn on_ask(
        &mut self,
        from: MemberId,
        ask: Ask,
        nonce: u32,
    ) -> Result<Option<ConnectionId>, Refusal> {
        let index = self.index_of(from)?;
        match ask {
            Ask::Profile(profile) => self.touch(index).member.profile = profile,
            Ask::Ready { round, is_ready } if round == u32::from(self.rounds) => {
                let place = self.touch(index);
                (place.member.is_ready, place.is_playing) = (is_ready, false);
            }
            Ask::Seat(seat) => self.move_to(index, seat)?,
            Ask::Ready { .. } | Ask::Chat(_) => {}
            _ if self.host != Some(from) => return Err(denied("only the host may do that")),
            Ask::Params(params) => self.set_settings(RoomSettings {
                params,
                ..self.settings
            })?,
            Ask::Lock(locked) => self.set_settings(RoomSettings {
                locked,
                ..self.settings.clone()
            })?,
            Ask::Remove(id) if id == from => return Err(denied("the host can only leave")),
            Ask::Remove(id) => return self.remove(id),
            Ask::Start { .. } => self.start(nonce),
        }
        Ok(None)
    }

    fn index_of(&self, id: MemberId) -> Result<usize, Refusal> {
        let index = self.places.iter().position(|place| place.member.id == id);
        index.ok_or_else(|| denied("that member is not in the room"))
    }

    /// Checks a change of seat against the limit on those who watch.
    pub(super) fn check_move(&self, seat: Option<Seat>, most: usize) -> Result<(), Refusal> {
        seat.map_or_else(|| self.check_watchers(most), |_| Ok(()))
    }

    fn move_to(&mut self, index: usize, seat: Option<Seat>) -> Result<(), Refusal> {
        let is_free = |it: Seat| it.index() < self.settings.params.seats() && self.is_free(it);
        if seat == self.places[index].member.seat {
            return Ok(());
        } else if self.is_playing() {
            return Err(denied("seats cannot change while the match runs"));
        } else if !seat.is_none_or(is_free) {
            return Err(denied("that seat is not free"));
        }
        self.touch(index).member.seat = seat;
        Ok(())
    }

    fn set_settings(&mut self, mut settings: RoomSettings) -> Result<(), Refusal> {
        let held = self.places.iter().filter_map(|place| place.member.seat);
        let count = settings.params.seats();
        if let Some(seat) = held.max().filter(|seat| seat.index() >= count) {
            let why = format!("the match would have {count} seats, and seat {seat} is taken");
            return Err(denied(&why));
        }
        settings.params = settings.params.with_build(self.settings.params.build());
        self.revision += 1;
        (self.settings, self.settings_changed) = (settings, self.revision);
        Ok(())
    }

    fn remove(&mut self, id: MemberId) -> Result<Option<ConnectionId>, Refusal> {
        let place = self.places.remove(self.index_of(id)?);
        if let Some((seat, round)) = place.role.and_then(Role::seat).zip(self.round.as_mut()) {
            round.barred.insert(seat);
        }
        self.removed.truncate(REMOVED_KEPT - 1);
        self.removed.push_front(id);
        self.revision += 1;
        Ok(place.connection())
    }

    /// Why `from` cannot start the match after this `round` now.
    pub(super) fn check_start(&self, from: MemberId, round: u32) -> Result<(), Refusal> {
        let members = self.places.iter().map(|place| &place.member);
        let players = members.filter(|member| member.seat.is_some());
        let unready = |it: &&Member| it.id != from && (it.is_away || !it.is_ready);
        let waiting = players.clone().filter(unready).count() + self.awaited.len();
        let (count, fewest) = (players.count(), self.settings.params.min_seats());
        Err(denied(&match waiting {
            _ if self.host != Some(from) => "only the host may start the match".into(),
            _ if round != u32::from(self.rounds) => "the match has started already".into(),
            _ if self.rounds == u16::MAX => "the room is worn out; make a new one".into(),
            1 => "a player is not ready, or is away".into(),
            2.. => format!("{waiting} players are not ready, or are away"),
            0 if count < fewest => format!("the match needs {fewest} players, and has {count}"),
            0 => return Ok(()),
        }))
    }

    pub(super) fn start(&mut self, nonce: u32) {
        self.rounds += 1;
        let name = MatchName {
            game: &self.game,
            room: self.id,
            round: self.rounds,
            nonce,
        };
        let starters: SeatSet = self.places.iter().filter_map(|it| it.member.seat).collect();
        let params = self.settings.params.clone().with_match_id(name.to_string());
        // As with a backend, no minority may play the match by itself.
        let fewest = params.min_seats().max(starters.len() / 2 + 1);
        self.round = Some(Round {
            params: params.with_min_seats(fewest),
            starters,
            given: starters,
            barred: SeatSet::EMPTY,
            is_over: false,
        });
        for index in 0..self.places.len() {
            let place = self.touch(index);
            place.role = Some(place.member.seat.map_or(Role::Spectator, Role::Player));
            (place.member.is_ready, place.is_playing) = (false, true);
        }
    }

    pub(super) fn end_match(&mut self, now: Instant, match_id: &str) {
        let is_it = |round: &&mut Round| round.params.match_id() == match_id && !round.is_over;
        if let Some(round) = self.round.as_mut().filter(is_it) {
            (round.is_over, self.used_at) = (true, now);
            self.revision += 1;
        }
    }

    /// Drops those who have been away for `patience`, and sees to the host and to the match's end.
    pub(super) fn review(&mut self, now: Instant, patience: Duration) {
        let before = (self.places.len(), self.awaited, self.host);
        let has_stayed = |place: &Place| place.away_for(now).is_none_or(|time| time < patience);
        self.places.retain(has_stayed);
        if self.opened_at + RETURN_WAIT <= now {
            (self.awaited, self.is_recovering) = (SeatSet::EMPTY, false);
        }
        let is_settled = match self.host.map(|host| self.index_of(host)) {
            Some(Ok(index)) => self.places[index].away_for(now) < Some(HOST_WAIT),
            Some(Err(_)) => false,
            None => self.is_recovering,
        };
        if !is_settled {
            let members = self.places.iter().map(|place| &place.member);
            let heir = members.min_by_key(|it| (it.is_away, it.seat.is_none()));
            let is_better = |heir: &&Member| {
                !heir.is_away || self.host.is_none_or(|host| self.index_of(host).is_err())
            };
            self.host = heir.filter(is_better).map(|heir| heir.id).or(self.host);
        }
        self.revision += u64::from(before != (self.places.len(), self.awaited, self.host));
        // A match that has moved ends unseen, so the players' word must do.
        let players = self.places.iter().filter(|it| it.member.seat.is_some());
        let is_left = players
            .clone()
            .all(|it| !it.is_playing || it.member.is_away)
            && (players.clone().any(|it| !it.is_playing) || players.count() == 0);
        if self.kind != Kind::Seats
            && is_left
            && self.awaited.is_empty()
            && let Some(round) = self.round.as_mut().filter(|round| !round.is_over)
        {
            (round.is_over, self.used_at) = (true, now);
            self.revision += 1;
        }
    }

    /// Whether a connected member has yet to be sent something.
    pub(super) fn is_news_to(&self, place: &Place) -> bool {
        place.connection().is_some() && place.sent.0 < self.revision
    }

    /// What is new to the member at `index`, and the role for which they are owed a ticket.
    pub(super) fn take_view(&mut self, index: usize) -> (RoomView, Option<Role>) {
        let sent = (self.revision, self.rounds);
        let (seen, had_round) = std::mem::replace(&mut self.places[index].sent, sent);
        let changed = self.places.iter().filter(|place| place.changed > seen);
        let view = RoomView {
            code: self.code,
            rank: self.rank(),
            is_playing: self.is_playing(),
            host: self.host,
            awaited: self.awaited,
            members: List(self.places.iter().map(|place| place.member.id).collect()),
            changed: List(changed.map(|place| place.member.clone()).collect()),
            settings: (self.settings_changed > seen).then(|| self.settings.clone()),
            ticket: None,
        };
        let is_owed = had_round < self.rounds && self.is_playing();
        (view, self.places[index].role.filter(|_| is_owed))
    }
}

pub(super) fn seats(count: usize) -> impl Iterator<Item = Seat> {
    (0..count as u8).map(Seat)
}

pub(super) fn removed() -> Refusal {
    Refusal::new(
        RefusalKind::Removed,
        "the host has removed you from the room",
    )
}

fn denied(why: &str) -> Refusal {
    Refusal::new(RefusalKind::Denied, why)
}
