//! One worker's worth of matches behind one endpoint.

use std::sync::{Arc, PoisonError, RwLock};
use std::time::{Duration, Instant, SystemTime};

use frame_sync_proto::internal::{SealKey, transport};
use frame_sync_proto::{Frame, Refusal, RefusalKind, Seat, Secret};
use fsp::{ConnectionId, Disconnect, Endpoint, Entropy, MAX_DATAGRAM, Node, Path, Transmit};

use super::admission::{TicketKeys, check_ticket, full, protocol};
use super::config::{Config, ConfigError};
use super::context::{Context, MAIN};
use super::event::{Event, MatchResult};
use super::inspection::Inspection;
use super::matches::Match;
use super::peer::Peer;
use super::rooms::Rooms;
use super::slot::MatchSlot;
use super::stats::{Load, MatchInfo, Stats};
use super::table::MatchTable;
use super::ticker::TickGrid;
use super::tombstones::Tombstone;

/// Clients take a second of silence as a sign that the relay has died.
const KEEP_ALIVE: Duration = Duration::from_millis(250);
/// Further ticks wait while this many packets do, which so leave before the cache has lost them.
const MAX_UNSENT: usize = 40;
const PACKETS_A_TICK: usize = 10;
/// The shares of a core at which a worker sheds acks, which costs its clients bytes; sheds echoes,
/// which costs them time; and refuses new matches.
const SHED_ACKS_FROM: f32 = 0.5;
const SHED_ECHOES_FROM: f32 = 0.7;
const REFUSE_FROM: f32 = 0.8;

/// Why an operator's order could not be carried out.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AdminError {
    /// The relay carries no such match.
    #[error("this relay carries no match with that id")]
    NoSuchMatch,
    /// The match has no such seat.
    #[error("the match has no such seat")]
    NoSuchSeat,
    /// The match is over.
    #[error("the match has already ended")]
    Ended,
    /// The order stands on this relay, but would not outlive it.
    #[error(
        "too few players have acknowledged the order for it to outlive this relay; give it again, on the relay that carries the match then"
    )]
    Uncommitted,
    /// A worker of the [`Server`](crate::Server) has stopped, or is stuck and may obey later.
    #[error("a worker of the relay does not answer")]
    Unresponsive,
}

/// A relay with no socket, thread or clock. Run it as an [`fsp::Node`], and take its events.
pub struct Relay {
    cx: Context,
    handshake_secrets: Arc<RwLock<Vec<Secret>>>,
    rooms: Option<Rooms>,
    /// What an open relay signs its tickets with.
    own_secret: Option<Secret>,
    /// Each open connection and its slot in the table, by the connection's index. One without a
    /// slot has come for a room.
    connections: Vec<Option<(ConnectionId, Option<usize>)>>,
    table: MatchTable,
    shut: bool,
    /// A guess at the packets that ticks have left to send.
    unsent: usize,
    incoming: Vec<u8>,
}

impl Relay {
    /// A relay at time `now`, when the wall clock shows `wall`. Its keys and ids come from `seed`,
    /// which must be random and new at every start.
    pub fn new(
        config: Config,
        now: Instant,
        wall: SystemTime,
        seed: [u8; 32],
    ) -> Result<Self, ConfigError> {
        config.validate()?;
        let mut random = Entropy::new(&seed);
        let transport = transport::config()
            .timeout(config.limits.silence)
            .keep_alive(KEEP_ALIVE)
            .send_buffer(512 * 1024)
            .receive_buffer(256 * 1024)
            .max_connections(config.limits.connections);
        let handshake_secrets = Arc::default();
        let endpoint = Endpoint::server(
            transport,
            random.bytes(),
            TicketKeys(Arc::clone(&handshake_secrets)),
        )
        .map_err(|error| ConfigError(error.to_string()))?;
        let mut relay = Self {
            rooms: None,
            // Its name keeps it from standing in for an operator's secret.
            own_secret: (config.open)
                .then(|| Secret::from_key(&random.bytes::<32>()).with_id("open")),
            cx: Context {
                endpoint,
                now,
                wall: (now, wall),
                limits: config.limits,
                record: config.record,
                inspect: config.inspect,
                confirm_results: config.confirm_results,
                ack_every_frame: config.ack_every_frame,
                audience: config.audience,
                web_port: None,
                is_open: config.open,
                sheds_acks: false,
                secrets: Vec::new(),
                seal_keys: Vec::new(),
                random,
                tombstones: Default::default(),
                events: Default::default(),
                stats: Stats::default(),
                load: Load::default(),
                load_elsewhere: Load::default(),
                grid: TickGrid::new(now),
                outgoing: Vec::new(),
            },
            handshake_secrets,
            connections: Vec::new(),
            table: MatchTable::default(),
            shut: false,
            unsent: 0,
            incoming: Vec::new(),
        };
        relay.set_secrets(config.secrets);
        relay.rooms = (config.rooms || config.open).then(|| Rooms::new(&mut relay.cx));
        Ok(relay)
    }

    /// Corrects the wall clock, which only tickets are checked against.
    pub fn set_wall_clock(&mut self, now: Instant, wall: SystemTime) {
        self.cx.wall = (now, wall);
    }

    /// Replaces the secrets. Running matches go on, but their clients come back only with tickets
    /// of these.
    pub fn set_secrets(&mut self, mut secrets: Vec<Secret>) {
        secrets.extend(self.own_secret.clone());
        self.cx.seal_keys = secrets.iter().map(SealKey::new).collect();
        let static_keys: Vec<_> = secrets.iter().map(transport::static_key).collect();
        self.cx.endpoint.set_static_keys(&static_keys);
        self.handshake_secrets
            .write()
            .unwrap_or_else(PoisonError::into_inner)
            .clone_from(&secrets);
        self.cx.secrets = secrets;
    }

    /// Says what share of the time, from 0 to 1, the thread that runs this relay has lately been
    /// busy. From 0.5 its frames ask for no acks, from 0.7 it sheds echoes, and from 0.8 it refuses
    /// new matches.
    pub fn set_utilisation(&mut self, busy: f32) {
        self.cx.sheds_acks = busy >= SHED_ACKS_FROM;
        self.cx.endpoint.shed_echoes(busy >= SHED_ECHOES_FROM);
        self.cx.stats.overloaded = busy >= REFUSE_FROM;
    }

    /// Tells of the web listener, which the tickets of rooms are to name.
    #[cfg(feature = "web")]
    pub(crate) fn set_web_port(&mut self, is_secure: bool, port: u16) {
        self.cx.web_port = Some((if is_secure { "https" } else { "http" }, port));
    }

    /// What this relay uses of its limits.
    #[doc(hidden)]
    pub fn load(&self) -> Load {
        self.cx.load
    }

    /// Says what the other workers of the same process use, which counts against the limits too.
    pub(crate) fn set_load_elsewhere(&mut self, load: Load) {
        self.cx.load_elsewhere = load;
    }

    /// The next event. While 65,536 wait, further ones are lost, but never a result.
    pub fn poll_event(&mut self) -> Option<Event> {
        let event = self.cx.events.pop_front()?;
        if let Some(match_id) = event.ended_room_match() {
            self.tell_room_of_result(match_id);
        }
        Some(event)
    }

    /// Says that a room's match has ended, on this worker or another.
    pub(crate) fn tell_room_of_result(&mut self, match_id: &str) {
        if let Some(rooms) = &mut self.rooms {
            rooms.on_result(self.cx.now, match_id);
        }
    }

    /// Says that `result` is stored, so that its players may be told. See
    /// [`Config::confirm_results`].
    pub fn confirm_result(&mut self, now: Instant, result: &MatchResult) {
        self.advance(now);
        if let Some(index) = self.table.index_of(&result.match_id) {
            let release =
                |slot: &mut MatchSlot, cx: &mut _| slot.release_outcome(cx, result.instance);
            self.table.visit(&mut self.cx, index, release);
        }
    }

    /// Takes over what an earlier run of the relay knew of ended matches. Those whose secret this
    /// relay lacks are ignored: no ticket for them can come.
    pub fn remember(&mut self, tombstones: impl IntoIterator<Item = Tombstone>) {
        let signers: Vec<_> = self.cx.seal_keys.iter().map(SealKey::fingerprint).collect();
        let (now, limit) = (self.cx.wall_time(), self.cx.limits.remembered_matches);
        let mut tombstones: Vec<_> = tombstones.into_iter().collect();
        tombstones.retain(|tombstone| signers.contains(&tombstone.signer));
        tombstones.sort_by_key(Tombstone::until);
        for tombstone in tombstones {
            self.cx.tombstones.insert(tombstone, now, limit);
        }
    }

    /// Refuses new matches from now on, and moves those whose tickets name another relay.
    pub fn drain(&mut self, now: Instant) {
        self.advance(now);
        self.cx.stats.draining = true;
        self.table.visit_all(&mut self.cx, MatchSlot::drain);
    }

    /// Removes a seat from its match for good. [`Event::Kicked`] tells when that is committed.
    pub fn kick(&mut self, now: Instant, match_id: &str, seat: Seat) -> Result<(), AdminError> {
        self.with_match(now, match_id, |carried, cx| {
            if carried.log().checkpoint.ended.is_some() {
                return Err(AdminError::Ended);
            }
            let exists = seat.index() < carried.log().params().seats();
            exists
                .then(|| carried.kick(cx, seat))
                .ok_or(AdminError::NoSuchSeat)
        })
    }

    /// Ends a match. [`Event::Stopped`] tells when that is committed.
    pub fn end(&mut self, now: Instant, match_id: &str) -> Result<(), AdminError> {
        self.with_match(now, match_id, |carried, _| {
            carried.stop().then_some(()).ok_or(AdminError::Ended)
        })
    }

    /// Closes every match and connection within 5 s. A match is handed over if another relay on its
    /// tickets will take it, and otherwise ends. Keep running the relay until it has none left.
    pub fn shut_down(&mut self, now: Instant) {
        self.drain(now);
        self.shut = true;
        self.table.visit_all(&mut self.cx, MatchSlot::shut_down);
        if let Some(rooms) = &self.rooms {
            rooms.shut_down(&mut self.cx);
        }
    }

    /// Every match, in the order of their ids.
    pub fn matches(&self) -> Vec<MatchInfo> {
        self.table
            .matches()
            .map(|each| each.info(&self.cx))
            .collect()
    }

    /// Looks into a match for the program's viewer, at its frames from `from` on.
    #[doc(hidden)]
    pub fn inspect(
        &mut self,
        now: Instant,
        match_id: &str,
        from: Frame,
    ) -> Result<Inspection, AdminError> {
        self.with_match(now, match_id, |carried, cx| Ok(carried.inspect(cx, from)))
    }

    /// The gauges and counters. It takes time in proportion to the connections.
    pub fn stats(&self) -> Stats {
        let Load {
            matches,
            connections,
            memory_bytes,
            ..
        } = self.cx.load;
        let (rooms, room_members) = self.rooms.as_ref().map_or((0, 0), Rooms::count);
        let mut stats = Stats {
            rooms,
            room_members,
            matches,
            connections,
            memory_bytes,
            wrong_keys: self.cx.endpoint.wrong_keys(),
            ..self.cx.stats.clone()
        };
        for link in self
            .connections
            .iter()
            .flatten()
            .filter_map(|(id, _)| self.cx.endpoint.stats(*id))
        {
            stats.count_traffic(&link);
        }
        for seats in self.table.matches().map(Match::seats) {
            stats.players += seats.connected().len();
            stats.spectators += seats.members().len() - seats.connected().len();
        }
        stats
    }

    fn advance(&mut self, now: Instant) {
        self.cx.now = self.cx.now.max(now);
    }

    fn with_match<T>(
        &mut self,
        now: Instant,
        match_id: &str,
        order: impl FnOnce(&mut Match, &mut Context) -> Result<T, AdminError>,
    ) -> Result<T, AdminError> {
        self.advance(now);
        let index = self
            .table
            .index_of(match_id)
            .ok_or(AdminError::NoSuchMatch)?;
        let outcome = self.table.visit(&mut self.cx, index, |slot, cx| {
            order(slot.carried_mut().ok_or(AdminError::NoSuchMatch)?, cx)
        });
        outcome.unwrap_or(Err(AdminError::NoSuchMatch))
    }

    /// Handles the endpoint's events, and tells whether there were any.
    fn take_events(&mut self) -> bool {
        let mut any = false;
        while let Some(event) = self.cx.endpoint.poll_event() {
            any = true;
            match event {
                fsp::Event::Incoming(id) => self.on_incoming(id),
                fsp::Event::Readable(id) => self.on_readable(id),
                fsp::Event::Closed(id, disconnect) => self.on_closed(id, &disconnect),
                _ => {}
            }
        }
        any
    }

    fn on_incoming(&mut self, id: ConnectionId) {
        match self.admit(id) {
            Ok(slot) => {
                if self.connections.len() <= id.index() {
                    self.connections.resize(id.index() + 1, None);
                }
                self.connections[id.index()] = Some((id, slot));
                self.cx.load.connections += 1;
                self.cx.endpoint.accept(id);
            }
            Err(refusal) => {
                self.cx
                    .endpoint
                    .refuse(id, refusal.kind().code(), refusal.message());
                self.cx.count_refusal(id, refusal);
            }
        }
    }

    /// Gives the connection's slot, or `None` if it has come for a room.
    fn admit(&mut self, id: ConnectionId) -> Result<Option<usize>, Refusal> {
        let limit = self.cx.limits.connections;
        if self.shut {
            return Err(Refusal::new(
                RefusalKind::Draining,
                "the relay is shutting down",
            ));
        } else if self.cx.total_load().connections >= limit {
            return Err(full(&format!(
                "it has reached its limit of {limit} connections"
            )));
        }
        let peer = self
            .cx
            .endpoint
            .peer(id)
            .ok_or_else(|| protocol("the connection has gone"))?;
        let Some(identity) = peer.identity() else {
            let closed = || {
                Refusal::new(
                    RefusalKind::BadTicket,
                    "this relay is not open and has no rooms: it needs a ticket",
                )
            };
            let rooms = self.rooms.as_mut().ok_or_else(closed)?;
            return rooms.admit(&self.cx, id).map(|()| None);
        };
        let (claims, secret) = check_ticket(&self.cx, identity, peer.route())?;
        if let Some(rooms) = self.rooms.as_mut().filter(|_| claims.starters().is_some()) {
            rooms.admit_player(&self.cx, id)?;
        }
        let index = self.table.slot_for(claims.params().match_id(), self.cx.now);
        let mut peer = Peer::new(id, identity, claims, secret, self.cx.now);
        peer.is_open = peer.claims.starters().is_none()
            && (self.own_secret.as_ref()).is_some_and(|own| own.id() == peer.secret.id());
        let admitted = self
            .table
            .visit(&mut self.cx, index, |slot, cx| slot.admit(cx, peer));
        admitted.transpose().map(|_| Some(index))
    }

    fn on_readable(&mut self, id: ConnectionId) {
        let (cx, message) = (&mut self.cx, &mut self.incoming);
        let Some(&Some((_, slot))) = self.connections.get(id.index()) else {
            return;
        };
        let Some(index) = slot else {
            let rooms = self.rooms.iter_mut();
            return rooms.for_each(|rooms| rooms.on_readable(cx, &self.table, id, message));
        };
        while cx.endpoint.recv(id, MAIN, message) {
            self.table.deliver(cx, index, id, message);
        }
        if cx.endpoint.is_readable(id) {
            self.table.visit(cx, index, |slot, cx| {
                slot.read_other_channels(cx, id, message)
            });
        }
    }

    fn on_closed(&mut self, id: ConnectionId, disconnect: &Disconnect) {
        if let Some(rooms) = &mut self.rooms {
            rooms.on_closed(&self.cx, id, disconnect.cause());
        }
        let Some((_, slot)) = self.connections.get_mut(id.index()).and_then(Option::take) else {
            return;
        };
        self.cx.load.connections -= 1;
        self.cx.stats.count_traffic(&disconnect.stats());
        if let Some(index) = slot {
            self.table.visit(&mut self.cx, index, |slot, cx| {
                slot.on_closed(cx, id, disconnect.cause())
            });
        }
    }
}

impl Node for Relay {
    fn receive(&mut self, now: Instant, path: Path, datagram: &mut [u8]) {
        self.advance(now);
        self.cx.endpoint.receive(now, path, datagram);
        self.take_events();
    }

    fn poll_transmit(&mut self, now: Instant, buffer: &mut [u8; MAX_DATAGRAM]) -> Option<Transmit> {
        self.advance(now);
        loop {
            if let Some(rooms) = &mut self.rooms {
                rooms.run_timers(&mut self.cx, &self.table);
            }
            // Ticks go first: a frame then takes along the acks and copies that are due.
            while self.unsent < MAX_UNSENT && self.table.run_timer(&mut self.cx) {
                self.unsent += PACKETS_A_TICK;
            }
            let may_have_timers = self.unsent >= MAX_UNSENT;
            let transmit = self.cx.endpoint.poll_transmit(now, buffer);
            self.unsent = transmit.map_or(0, |_| self.unsent.saturating_sub(1));
            if transmit.is_some() || !(self.take_events() || may_have_timers) {
                return transmit;
            }
        }
    }

    fn prefetch(&self, datagrams: &[&[u8]]) {
        self.cx.endpoint.prefetch(datagrams);
    }

    fn next_deadline(&self) -> Option<Instant> {
        let rooms = self.rooms.as_ref().and_then(Rooms::next_deadline);
        let deadlines = [
            self.table.next_deadline(),
            rooms,
            self.cx.endpoint.next_deadline(),
        ];
        deadlines.into_iter().flatten().min()
    }
}

impl std::fmt::Debug for Relay {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Relay")
            .field("load", &self.cx.load)
            .finish_non_exhaustive()
    }
}
