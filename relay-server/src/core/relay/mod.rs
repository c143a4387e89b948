//! One worker's worth of matches behind one endpoint.

mod connections;
mod mailbox;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, VecDeque};
use std::sync::{Arc, PoisonError, RwLock};
use std::time::{Duration, Instant, SystemTime};

use frame_sync_proto::internal::{Dice, SealKey, close_code, transport};
use frame_sync_proto::{EndReason, Seat, Secret};
use fsp::{ConnectionId, Endpoint, MAX_DATAGRAM, Node, Path, Transmit};

use self::mailbox::Mailbox;
use super::admission::TicketKeys;
use super::config::{Config, ConfigError};
use super::context::Context;
use super::event::{Event, MatchResult};
use super::game::Game;
use super::open::Desk;
use super::stats::{Load, MatchInfo, Stats};
use super::tombstones::{Tombstone, Tombstones};
use super::venue::Venue;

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
    /// A worker of the [`Server`](crate::Server) has stopped, or is stuck and may obey later.
    #[error("a worker of the relay does not answer")]
    Unresponsive,
}

struct Slot {
    venue: Venue,
    /// Its entry among the timers; any other is stale.
    scheduled: Option<Instant>,
}

/// A relay with no socket, thread or clock. Run it as an [`fsp::Node`], and take its events.
pub struct Relay {
    cx: Context,
    handshake_secrets: Arc<RwLock<Vec<Secret>>>,
    desk: Option<Desk>,
    /// Connections without a ticket, and when each must have gone.
    at_desk: VecDeque<(Instant, ConnectionId)>,
    /// Each open connection and the slot of its venue, by the connection's index.
    connections: Vec<Option<(ConnectionId, Option<usize>)>>,
    slots: Vec<Option<Slot>>,
    /// Each slot's, kept apart so that they stay in the cache.
    mailboxes: Vec<Mailbox>,
    free_slots: Vec<usize>,
    by_match: BTreeMap<String, usize>,
    timers: BinaryHeap<Reverse<(Instant, usize)>>,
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
        let mut dice = Dice::new(seed);
        let transport = transport::config()
            .timeout(config.limits.silence)
            .keep_alive(KEEP_ALIVE)
            .send_buffer(512 * 1024)
            .receive_buffer(256 * 1024)
            .max_connections(config.limits.connections);
        let handshake_secrets = Arc::default();
        let endpoint = Endpoint::server(
            transport,
            dice.bytes(),
            TicketKeys(Arc::clone(&handshake_secrets)),
        )
        .map_err(|error| ConfigError(error.to_string()))?;
        let mut relay = Self {
            desk: config.open.then(|| Desk::new(dice.bytes())),
            cx: Context {
                endpoint,
                now,
                wall: (now, wall),
                limits: config.limits,
                record: config.record,
                confirm_results: config.confirm_results,
                ack_empty_frames: config.ack_empty_frames,
                audience: config.audience,
                sheds_acks: false,
                secrets: Vec::new(),
                seal_keys: Vec::new(),
                dice,
                tombstones: Tombstones::default(),
                events: VecDeque::new(),
                stats: Stats::default(),
                load: Load::default(),
                load_elsewhere: Load::default(),
                origin: now,
                phases_given: 0,
                outgoing: Vec::new(),
            },
            handshake_secrets,
            at_desk: VecDeque::new(),
            connections: Vec::new(),
            slots: Vec::new(),
            mailboxes: Vec::new(),
            free_slots: Vec::new(),
            by_match: BTreeMap::new(),
            timers: BinaryHeap::new(),
            shut: false,
            unsent: 0,
            incoming: Vec::new(),
        };
        relay.set_secrets(config.secrets);
        Ok(relay)
    }

    /// Corrects the wall clock, which only tickets are checked against.
    pub fn set_wall_clock(&mut self, now: Instant, wall: SystemTime) {
        self.cx.wall = (now, wall);
    }

    /// Replaces the secrets. Running matches go on, but their clients come back only with tickets
    /// of these.
    pub fn set_secrets(&mut self, mut secrets: Vec<Secret>) {
        secrets.extend(self.desk.as_ref().map(|desk| desk.secret().clone()));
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
        self.cx.events.pop_front()
    }

    /// Says that `result` is stored, so that its players may be told. See
    /// [`Config::confirm_results`].
    pub fn confirm_result(&mut self, now: Instant, result: &MatchResult) {
        self.advance(now);
        if let Some(&index) = self.by_match.get(&result.match_id) {
            self.visit(index, |venue, cx| {
                venue.release_outcome(cx, result.instance)
            });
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
        self.visit_all(|venue, cx| {
            if let Some(game) = &mut venue.game {
                game.drain(cx);
            }
        });
    }

    /// Removes a seat from its match for good.
    pub fn kick(&mut self, now: Instant, match_id: &str, seat: Seat) -> Result<(), AdminError> {
        self.with_game(now, match_id, |game, cx| game.kick(cx, seat))
    }

    /// Ends a match.
    pub fn end(&mut self, now: Instant, match_id: &str) -> Result<(), AdminError> {
        self.with_game(now, match_id, |game, cx| {
            game.stop(cx, EndReason::Stopped);
            Ok(())
        })
    }

    /// Gives up every match and closes every connection. Clients whose tickets name another relay
    /// go there; the other matches end. Keep running the relay until it has no connections left.
    pub fn shut_down(&mut self, now: Instant) {
        self.drain(now);
        self.shut = true;
        self.visit_all(Venue::shut_down);
        for (_, id) in &self.at_desk {
            self.cx
                .endpoint
                .close(*id, close_code::RETRY, "the relay is shutting down");
        }
    }

    /// Every match, in the order of their ids.
    pub fn matches(&self) -> Vec<MatchInfo> {
        let games = self
            .by_match
            .keys()
            .filter_map(|id| game_of(&self.by_match, &self.slots, id));
        games.map(|game| game.info(&self.cx)).collect()
    }

    /// The gauges and counters. It takes time in proportion to the connections.
    pub fn stats(&self) -> Stats {
        let Load {
            matches,
            connections,
            memory_bytes,
        } = self.cx.load;
        let mut stats = Stats {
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
        for game in self
            .slots
            .iter()
            .flatten()
            .filter_map(|slot| slot.venue.game.as_ref())
        {
            stats.players += game.connected().len();
            stats.spectators += game.onlookers();
        }
        stats
    }

    fn advance(&mut self, now: Instant) {
        self.cx.now = self.cx.now.max(now);
    }

    fn with_game(
        &mut self,
        now: Instant,
        match_id: &str,
        order: impl FnOnce(&mut Game, &mut Context) -> Result<(), AdminError>,
    ) -> Result<(), AdminError> {
        self.advance(now);
        let index = *self.by_match.get(match_id).ok_or(AdminError::NoSuchMatch)?;
        let outcome = self.visit(index, |venue, cx| match &mut venue.game {
            Some(game) if game.ended().is_some() => Err(AdminError::Ended),
            Some(game) => order(game, cx),
            None => Err(AdminError::NoSuchMatch),
        });
        outcome.unwrap_or(Err(AdminError::NoSuchMatch))
    }

    fn visit_all(&mut self, act: impl Fn(&mut Venue, &mut Context)) {
        for index in 0..self.slots.len() {
            self.visit(index, &act);
        }
    }

    /// Gives a venue its mail and lets it act, then keeps its timer and its slot in step with it.
    /// `None` if the slot is empty.
    fn visit<T>(
        &mut self,
        index: usize,
        act: impl FnOnce(&mut Venue, &mut Context) -> T,
    ) -> Option<T> {
        let slot = self.slots[index].as_mut()?;
        self.mailboxes[index].empty(|id, message| slot.venue.take(&mut self.cx, id, message));
        let outcome = act(&mut slot.venue, &mut self.cx);
        let deadline = slot.venue.deadline();
        if slot.venue.is_deserted() {
            self.by_match.remove(&slot.venue.match_id);
            self.slots[index] = None;
            self.free_slots.push(index);
        } else if slot.scheduled.is_none_or(|scheduled| deadline < scheduled) {
            slot.scheduled = Some(deadline);
            self.timers.push(Reverse((deadline, index)));
        }
        Some(outcome)
    }

    /// Runs the earliest timer that is due, if there is one.
    fn run_timer(&mut self) -> bool {
        if let Some((_, id)) = self
            .at_desk
            .pop_front_if(|(until, _)| *until <= self.cx.now)
        {
            self.cx.hang_up(id, close_code::DONE);
            return true;
        }
        let Some(&Reverse((due, index))) =
            self.timers.peek().filter(|timer| timer.0.0 <= self.cx.now)
        else {
            return false;
        };
        self.timers.pop();
        if self.slots[index]
            .as_mut()
            .and_then(|slot| slot.scheduled.take_if(|at| *at == due))
            .is_some()
        {
            self.visit(index, Venue::on_deadline);
        }
        true
    }

    fn slot_for(&mut self, match_id: &str) -> usize {
        *self.by_match.entry(match_id.to_owned()).or_insert_with(|| {
            let index = self.free_slots.pop().unwrap_or_else(|| {
                self.slots.push(None);
                self.mailboxes.push(Mailbox::default());
                self.slots.len() - 1
            });
            let venue = Venue::new(match_id.to_owned(), self.cx.now);
            self.slots[index] = Some(Slot {
                venue,
                scheduled: None,
            });
            index
        })
    }
}

fn game_of<'a>(
    by_match: &BTreeMap<String, usize>,
    slots: &'a [Option<Slot>],
    id: &str,
) -> Option<&'a Game> {
    slots[*by_match.get(id)?].as_ref()?.venue.game.as_ref()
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
            // Ticks go first: a frame then takes along the acks and copies that are due.
            while self.unsent < MAX_UNSENT && self.run_timer() {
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
        let venues = self.timers.peek().map(|timer| timer.0.0);
        let desk = self.at_desk.front().map(|(until, _)| *until);
        venues
            .into_iter()
            .chain(desk)
            .chain(self.cx.endpoint.next_deadline())
            .min()
    }
}

impl std::fmt::Debug for Relay {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Relay")
            .field("load", &self.cx.load)
            .finish_non_exhaustive()
    }
}
