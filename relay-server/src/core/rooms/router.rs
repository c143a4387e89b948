//! `Rooms`: it takes each message to its room, and tells the members what has changed.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use frame_sync_proto::internal::{
    Ask, Enter, MatchName, Notice, Reader, RoomNotice, RoomRequest, Way, close_code,
};
use frame_sync_proto::{MemberId, Refusal, RefusalKind};
use fsp::{Cause, Channel, ConnectionId};

use super::directory::{Directory, check_labels, is_carried, vacant_seats};
use super::gate::{Bucket, Gate, Source};
use super::room::{Kind, Place, Room, removed};
use super::signer::{Signer, verify};
use crate::core::admission::{check_version, full, protocol};
use crate::core::context::{Context, HISTORY, MAIN, SIDE, SNAPSHOTS};
use crate::core::table::MatchTable;

/// How long a connection may be in no room.
const WAIT: Duration = Duration::from_secs(5);
/// How long a seat is kept for one who has asked only for a ticket.
const RESERVATION: Duration = Duration::from_secs(10);
const SWEEP: Duration = Duration::from_secs(1);
/// Changes are gathered for this long, or until a line of chat, which goes to every member anyway.
const FLUSH: Duration = Duration::from_millis(50);
/// A connection may send this many messages in that time. Clients send half as many.
const MESSAGES: (u32, Duration) = (200, Duration::from_secs(10));
/// A member for whom this many bytes wait is sent no view yet, and misses chat.
const BACKLOG: usize = 16 * 1024;
/// What may be held of unfinished messages: for a connection to a room, and for all of an address's
/// connections to rooms' matches.
const UNREAD: (usize, usize) = (64 * 1024, 8 << 20);
const MAX_WATCHERS: usize = 64;

#[derive(Clone, Copy, Debug)]
enum Standing {
    /// Since then it has been in no room.
    Outside(Instant),
    Inside(u64, MemberId),
    /// Since then it is being closed, and is not listened to.
    Closing(Instant),
}

#[derive(Debug)]
struct Caller {
    id: ConnectionId,
    source: Source,
    standing: Standing,
    is_greeted: bool,
    messages: Bucket,
}

pub(in crate::core) struct Rooms {
    directory: Directory,
    /// The connections without a ticket, by their index.
    callers: BTreeMap<usize, Caller>,
    /// The connections to rooms' matches, which count against their address too.
    players: BTreeMap<usize, (ConnectionId, Source)>,
    /// The rooms that may have news for a member.
    changed: BTreeSet<u64>,
    flush_at: Instant,
    sweep_at: Instant,
}

impl Rooms {
    pub(in crate::core) fn new(cx: &mut Context) -> Self {
        let gate = Gate::new(&cx.limits, cx.is_open, cx.random.number());
        Self {
            directory: Directory::new(gate),
            callers: BTreeMap::new(),
            players: BTreeMap::new(),
            changed: BTreeSet::new(),
            flush_at: cx.now,
            sweep_at: cx.now,
        }
    }

    /// How many rooms there are, and how many connected members.
    pub(in crate::core) fn count(&self) -> (usize, usize) {
        let is_inside = |caller: &&Caller| matches!(caller.standing, Standing::Inside(..));
        let members = self.callers.values().filter(is_inside).count();
        (self.directory.rooms.len(), members)
    }

    /// Takes a connection that has no ticket. Half of all connections are kept for matches.
    pub(in crate::core) fn admit(&mut self, cx: &Context, id: ConnectionId) -> Result<(), Refusal> {
        if self.callers.len() >= cx.limits.connections.div_ceil(2) {
            return Err(full("half of its connections are to rooms"));
        }
        let caller = Caller {
            id,
            source: self.count_connection(cx, id)?,
            standing: Standing::Outside(cx.now),
            is_greeted: false,
            messages: Bucket(cx.now),
        };
        self.callers.insert(id.index(), caller);
        Ok(())
    }

    /// Counts a connection whose ticket a room signed.
    pub(in crate::core) fn admit_player(
        &mut self,
        cx: &Context,
        id: ConnectionId,
    ) -> Result<(), Refusal> {
        let source = self.count_connection(cx, id)?;
        self.players.insert(id.index(), (id, source));
        Ok(())
    }

    fn count_connection(&mut self, cx: &Context, id: ConnectionId) -> Result<Source, Refusal> {
        let peer = cx.endpoint.peer(id);
        let peer = peer.ok_or_else(|| protocol("the connection has gone"))?;
        let source = peer.address().into();
        self.directory.gate.open_connection(source).map(|()| source)
    }

    pub(in crate::core) fn on_closed(&mut self, cx: &Context, id: ConnectionId, cause: &Cause) {
        let has_left = matches!(cause, Cause::Peer { code, .. } if *code == close_code::GONE);
        self.step_out(cx.now, id, has_left);
        let caller = self.callers.remove(&id.index()).map(|it| it.source);
        if let Some(source) = caller.or(self.players.remove(&id.index()).map(|(_, source)| source))
        {
            self.directory.gate.close_connection(source);
        }
    }

    pub(in crate::core) fn on_readable(
        &mut self,
        cx: &mut Context,
        table: &MatchTable,
        id: ConnectionId,
        message: &mut Vec<u8>,
    ) {
        while cx.endpoint.recv(id, MAIN, message) {
            if let Err(refusal) = self.on_message(cx, table, id, message) {
                self.dismiss(cx, id, refusal);
            }
        }
        for unused in [SIDE, HISTORY, SNAPSHOTS, Channel::DATAGRAM] {
            while cx.endpoint.recv(id, unused, message) {}
        }
    }

    /// Tells a room that its match has its result.
    pub(in crate::core) fn on_result(&mut self, now: Instant, match_id: &str) {
        let id = MatchName::parse(match_id).map(|name| name.room);
        if let Some(room) = id.and_then(|id| self.directory.rooms.get_mut(&id)) {
            room.end_match(now, match_id);
            self.changed.insert(room.id);
        }
    }

    pub(in crate::core) fn next_deadline(&self) -> Option<Instant> {
        let is_idle =
            self.callers.is_empty() && self.players.is_empty() && self.directory.rooms.is_empty();
        let flush = (!self.changed.is_empty()).then_some(self.flush_at);
        flush
            .into_iter()
            .chain((!is_idle).then_some(self.sweep_at))
            .min()
    }

    pub(in crate::core) fn run_timers(&mut self, cx: &mut Context, table: &MatchTable) {
        if self.sweep_at <= cx.now {
            self.sweep_at = cx.now + SWEEP;
            self.sweep_connections(cx);
            self.sweep_rooms(cx, table);
        }
        if self.flush_at <= cx.now && !self.changed.is_empty() {
            self.flush_at = cx.now + FLUSH;
            for id in std::mem::take(&mut self.changed) {
                self.flush(cx, table, id);
            }
        }
    }

    /// Members who can bring their room back are told to, and the others that it is lost.
    pub(in crate::core) fn shut_down(&self, cx: &mut Context) {
        for caller in self.callers.values() {
            let is_lost = matches!(caller.standing, Standing::Inside(id, _)
                if cx.is_open || self.directory.rooms.get(&id).and_then(Room::round).is_none());
            let (code, reason) = match is_lost {
                true => (
                    RefusalKind::NoRoom.code(),
                    "the room is lost: its relay is shutting down",
                ),
                false => (close_code::RETRY, "the relay is shutting down"),
            };
            cx.endpoint.close(caller.id, code, reason);
        }
    }

    fn on_message(
        &mut self,
        cx: &mut Context,
        table: &MatchTable,
        id: ConnectionId,
        message: &[u8],
    ) -> Result<(), Refusal> {
        let is_heard = |it: &&mut Caller| !matches!(it.standing, Standing::Closing(_));
        let Some(caller) = self.callers.get_mut(&id.index()).filter(is_heard) else {
            return Ok(());
        };
        if !caller.messages.take(cx.now, MESSAGES.0, MESSAGES.1) {
            let message = "the client has sent its room too many messages";
            return Err(Refusal::new(RefusalKind::Limit, message));
        }
        let source = caller.source;
        match (
            Reader::new(message).get().map_err(protocol)?,
            caller.standing,
        ) {
            (RoomRequest::Hello { version }, _) => {
                caller.is_greeted = true;
                check_version(version)
            }
            _ if !caller.is_greeted => Err(protocol("the first message is not a hello")),
            (RoomRequest::Enter(enter), Standing::Outside(_)) => {
                self.on_enter(cx, table, (id, source), enter)
            }
            (RoomRequest::Look { ticket }, Standing::Outside(_)) => {
                let (claims, _) = verify(cx, &ticket)?;
                let name = MatchName::parse(claims.params().match_id());
                let room = name.and_then(|name| self.directory.rooms.get(&name.room));
                cx.send(id, MAIN, &RoomNotice::Found(room.map(Room::rank)));
                self.see_off(cx, id, close_code::DONE);
                Ok(())
            }
            (RoomRequest::Ask { number, ask }, Standing::Inside(room, from)) => {
                if matches!(ask, Ask::Chat(_)) {
                    // The members must know who writes, and under which label.
                    self.flush(cx, table, room);
                }
                let denial = self.on_ask(cx, (room, from, source), number, ask).err();
                let has_room = cx.endpoint.queued(id, MAIN) < 8 * BACKLOG;
                (has_room && cx.send(id, MAIN, &RoomNotice::Done { number, denial }))
                    .then_some(())
                    .ok_or_else(|| protocol("the client does not read its answers"))
            }
            _ => Err(protocol("that message does not belong here")),
        }
    }

    fn on_enter(
        &mut self,
        cx: &mut Context,
        table: &MatchTable,
        (id, source): (ConnectionId, Source),
        enter: Enter,
    ) -> Result<(), Refusal> {
        let signer = Signer::new(cx, enter.relays.0.clone());
        let found = self.directory.find(cx, table, (&enter, &signer, source));
        for outdated in std::mem::take(&mut self.directory.displaced) {
            for member in outdated.places().iter().filter_map(Place::connection) {
                self.see_off(cx, member, close_code::RETRY);
            }
        }
        let (room_id, ticket) = found?;
        self.changed.insert(room_id);
        let Some(room) = self.directory.rooms.get_mut(&room_id) else {
            return Ok(());
        };
        check_labels(room, &enter)?;
        signer.check(cx, &room.game, &room.settings.params)?;
        let memory = match enter.way {
            Way::Join { memory, .. } => memory,
            _ => None,
        };
        let memory = memory.filter(|it| signer.check(cx, &room.game, &it.settings.params).is_ok());
        let place = Place::new(enter.token, enter.profile, signer.clone(), id);
        let member = place.member.id;
        let wish = (enter.watches, vacant_seats(table, room), most_watchers(cx));
        let is_return = memory.is_some() && room.knows(&enter.token);
        let replaced = room.admit(place, (ticket.as_ref(), memory), wish)?;
        room.used_at = cx.now;
        if let Some(caller) = self.callers.get_mut(&id.index()) {
            caller.standing = Standing::Inside(room_id, member);
        }
        if let Some(replaced) = replaced.filter(|_| is_return) {
            self.see_off(cx, replaced, close_code::RETRY);
        } else if let Some(replaced) = replaced {
            let message = "another client has taken your place in the room";
            self.dismiss(cx, replaced, Refusal::new(RefusalKind::Replaced, message));
        }
        // The first view goes before any answer or chat.
        self.send_view(cx, room_id, member);
        Ok(())
    }

    fn on_ask(
        &mut self,
        cx: &mut Context,
        (room_id, from, source): (u64, MemberId, Source),
        number: u32,
        ask: Ask,
    ) -> Result<(), Refusal> {
        let Some(room) = self.directory.rooms.get_mut(&room_id) else {
            return Ok(());
        };
        let Some(place) = room.place_mut(from).filter(|place| place.asked < number) else {
            return Ok(());
        };
        place.asked = number;
        let signer = place.signer.clone();
        room.used_at = cx.now;
        match &ask {
            Ask::Chat(text) => {
                let text = text.clone();
                let line = RoomNotice::Chat { from, text };
                for id in room.places().iter().filter_map(Place::connection) {
                    let _ = cx.endpoint.queued(id, MAIN) < BACKLOG && cx.send(id, MAIN, &line);
                }
            }
            Ask::Seat(seat) => room.check_move(*seat, most_watchers(cx))?,
            Ask::Params(params) => {
                let build = room.settings.params.build();
                signer.check(cx, &room.game, &params.clone().with_build(build))?;
            }
            Ask::Start { round } => {
                room.check_start(from, *round)?;
                self.directory.gate.start_match(cx.now, source)?;
            }
            _ => {}
        }
        self.changed.insert(room_id);
        if let Some(id) = room.on_ask(from, ask, cx.random.number() as u32)? {
            self.dismiss(cx, id, removed());
        }
        Ok(())
    }

    /// Takes a connection out of its room, and no longer listens to it.
    fn step_out(&mut self, now: Instant, id: ConnectionId, has_left: bool) {
        let Some(caller) = self.callers.get_mut(&id.index()) else {
            return;
        };
        if let Standing::Inside(room, _) = caller.standing
            && let Some(room) = self.directory.rooms.get_mut(&room)
        {
            room.on_closed(now, id, has_left);
            self.changed.insert(room.id);
        }
        caller.standing = Standing::Closing(now);
    }

    fn dismiss(&mut self, cx: &mut Context, id: ConnectionId, refusal: Refusal) {
        self.step_out(cx.now, id, true);
        cx.refuse(id, refusal);
    }

    fn see_off(&mut self, cx: &mut Context, id: ConnectionId, code: u16) {
        self.step_out(cx.now, id, false);
        cx.endpoint.close(id, code, "");
    }

    /// Ends the connections that linger outside, or that have the relay hold too much.
    fn sweep_connections(&self, cx: &mut Context) {
        for caller in self.callers.values() {
            let has_lingered = match caller.standing {
                Standing::Outside(at) | Standing::Closing(at) => at + WAIT <= cx.now,
                Standing::Inside(..) => false,
            };
            if has_lingered || cx.endpoint.unread(caller.id) > UNREAD.0 {
                cx.hang_up(caller.id, close_code::DONE);
            }
        }
        let mut held = BTreeMap::new();
        for &(id, source) in self.players.values() {
            let unread = cx.endpoint.unread(id);
            if unread > UNREAD.0 {
                let held = held.entry(source).or_insert(0);
                *held += unread;
                if *held > UNREAD.1 {
                    cx.hang_up(id, close_code::RETRY);
                }
            }
        }
    }

    fn sweep_rooms(&mut self, cx: &mut Context, table: &MatchTable) {
        let mut idle = Vec::new();
        for room in self.directory.rooms.values_mut() {
            room.review(cx.now, patience(cx, room));
            let limit = match room.is_playing() {
                true => cx.limits.longest_match + cx.limits.room_idle,
                false => cx.limits.room_idle,
            };
            if room.used_at + limit <= cx.now || is_deserted(table, room) {
                idle.push(room.id);
            } else if room.places().iter().any(|place| room.is_news_to(place)) {
                self.changed.insert(room.id);
            }
        }
        for id in idle {
            let places = self.directory.remove(id);
            let places = places.iter().flat_map(Room::places);
            for member in places.filter_map(Place::connection) {
                let message = "the room has closed, since nothing happened in it for too long";
                self.dismiss(cx, member, Refusal::new(RefusalKind::NoRoom, message));
            }
        }
    }

    fn flush(&mut self, cx: &mut Context, table: &MatchTable, id: u64) {
        let Some(room) = self.directory.rooms.get_mut(&id) else {
            return;
        };
        room.review(cx.now, patience(cx, room));
        if is_deserted(table, room) {
            self.directory.remove(id);
            return;
        }
        let has_room = |id| cx.endpoint.queued(id, MAIN) < BACKLOG;
        let is_due = |it: &&Place| room.is_news_to(it) && it.connection().is_some_and(has_room);
        let due: Vec<_> = (room.places().iter().filter(is_due))
            .map(|place| place.member.id)
            .collect();
        for member in due {
            self.send_view(cx, id, member);
        }
    }

    fn send_view(&mut self, cx: &mut Context, room: u64, member: MemberId) -> Option<()> {
        let room = self.directory.rooms.get_mut(&room)?;
        let index = room.places().iter().position(|it| it.member.id == member)?;
        let (mut view, role) = room.take_view(index);
        let (place, only_ticket) = (&room.places()[index], room.kind == Kind::Seats);
        let id = place.connection()?;
        let ticket = role.zip(room.round()).map(|(role, round)| {
            let starters = (!only_ticket).then_some(round.starters);
            place.signer.sign(cx, &round.params, role, starters)
        });
        match ticket.transpose() {
            Err(refusal) => self.dismiss(cx, id, refusal),
            Ok(Some(ticket)) if only_ticket => {
                let ticket = ticket.as_str();
                cx.notify(id, &Notice::Ticket { ticket });
                self.see_off(cx, id, close_code::DONE);
            }
            Ok(ticket) => {
                view.ticket = ticket.map(|ticket| ticket.as_str().to_owned());
                cx.send(id, MAIN, &RoomNotice::View(view));
            }
        }
        Some(())
    }
}

fn is_deserted(table: &MatchTable, room: &Room) -> bool {
    room.places().is_empty() && !is_carried(table, room)
}

/// How long the place of a member who is away is kept.
fn patience(cx: &Context, room: &Room) -> Duration {
    match room.kind {
        Kind::Seats => RESERVATION,
        Kind::Coded | Kind::Open => cx.limits.empty_timeout,
    }
}

fn most_watchers(cx: &Context) -> usize {
    cx.limits.spectators.min(MAX_WATCHERS)
}
