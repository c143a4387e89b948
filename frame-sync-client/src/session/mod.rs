//! The client's network core. It keeps the log, the commands and the connection going whether or
//! not the game's thread comes by.
//!
//! - `search` finds the relay that carries the match, by an `inquiry` with each. When the match must
//!   move the client casts its `vote`, and `giving_up` says when to stop looking.
//! - `receive` takes in what relays say, and `upkeep` sends what the game asked for.
//! - `history` holds the log, `feed` hands it to the game, and `outbox` holds the commands.

mod candidate;
mod feed;
mod giving_up;
mod history;
mod inquiry;
mod net;
mod outbox;
mod receive;
mod search;
mod upkeep;
mod vote;

use std::io;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use frame_sync_proto::internal::{Ballot, Digest, Holder, Log, MAX_NOTE, Order, Rates, Setup};
use frame_sync_proto::{Epoch, Frame, Outcome, Params, Role, SeatLink, SeatSet, Ticket};
use fsp::{AckProfile, ConnectionId, MAX_DATAGRAM, Node, Path, Transmit};

use crate::error::{Error, SendError};
use crate::event::{CommandId, CommandOutcome, Event, State};
use crate::inbox::Inbox;
use candidate::Candidate;
use feed::Feeder;
use history::History;
use net::Net;
use outbox::Outbox;
use upkeep::{PendingRequests, SentRequests};

/// How the client gets into its match.
#[derive(Clone, Debug)]
pub(crate) enum Entrance {
    Ticket(Ticket),
    /// Asks an open relay for a ticket first. The match id of `params` names the room.
    Open {
        relay: String,
        params: Params,
        player: String,
    },
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Options {
    pub(crate) ack_profile: AckProfile,
    /// How long the first attempt waits for any relay to answer.
    pub(crate) connect_timeout: Duration,
    /// How long the client looks for a match that it has lost, or waits for one that it would watch.
    pub(crate) rejoin_timeout: Duration,
    pub(crate) history_bytes: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            ack_profile: AckProfile::Cellular,
            connect_timeout: Duration::from_secs(10),
            rejoin_timeout: Duration::from_secs(600),
            // More than a relay keeps by default, so that whatever it has fits.
            history_bytes: 72 * 1024 * 1024,
        }
    }
}

/// The connection that the match is played on.
#[derive(Debug)]
struct Primary {
    id: ConnectionId,
    relay: usize,
    /// The relay last said that it hears a majority.
    majority: bool,
    /// The relay asked its clients to move.
    draining: bool,
    sent: SentRequests,
}

pub(crate) struct Session {
    options: Options,
    entrance: Entrance,
    net: Net,
    candidates: Vec<Candidate>,
    primary: Option<Primary>,
    /// A primary that was given up. It stays open so that its relay can be told where we went.
    former: Option<ConnectionId>,
    /// The relay and epoch of the last welcome.
    welcomed: Option<(usize, Epoch)>,
    promised: Option<Ballot>,
    search: search::Search,
    holder: Holder,
    /// Makes an open relay give the same seat if the request for a ticket must be repeated.
    token: u64,
    /// Lets a spectator or referee back in after its ticket has expired.
    pass: Option<Digest>,
    rates: Rates,
    history: History,
    feeder: Feeder,
    outbox: Outbox,
    requests: PendingRequests,
    roster: Vec<SeatLink>,
    outcome: Option<Outcome>,
    events: Inbox,
    /// The final state, once there is one.
    over: Option<State>,
    /// The statistics of the connections before the primary, summed up.
    past_stats: Option<fsp::Stats>,
    incoming: Vec<u8>,
    now: Instant,
    wake: Instant,
}

impl Session {
    pub(crate) fn new(
        now: Instant,
        entrance: Entrance,
        options: Options,
        seed: [u8; 32],
    ) -> Result<Self, Error> {
        let relays = match &entrance {
            Entrance::Ticket(ticket) => ticket.claims().relays(),
            Entrance::Open { relay, params, .. } => {
                params.check().map_err(Error::Config)?;
                std::slice::from_ref(relay)
            }
        };
        let mut dice = fsp::Entropy::new(&seed);
        Ok(Self {
            options,
            net: Net::new(options.ack_profile, dice.bytes())?,
            candidates: relays
                .iter()
                .map(|name| Candidate::new(name, now))
                .collect(),
            entrance,
            primary: None,
            former: None,
            welcomed: None,
            promised: None,
            search: search::Search::default(),
            holder: Holder {
                id: dice.number(),
                generation: 0,
            },
            token: dice.number(),
            pass: None,
            rates: Rates::default(),
            history: History::new(options.history_bytes),
            feeder: Feeder::default(),
            outbox: Outbox::default(),
            requests: PendingRequests::default(),
            roster: Vec::new(),
            outcome: None,
            events: Inbox::default(),
            over: None,
            past_stats: None,
            incoming: Vec::new(),
            now,
            wake: now,
        })
    }

    /// A relay whose host name must be looked up. Answer with [`resolved`](Self::resolved).
    pub(crate) fn unresolved(&mut self) -> Option<(usize, String)> {
        let mut numbered = self.candidates.iter_mut().enumerate();
        numbered.find_map(|(index, candidate)| Some((index, candidate.take_lookup()?)))
    }

    pub(crate) fn resolved(&mut self, index: usize, addresses: io::Result<Vec<SocketAddr>>) {
        self.candidates[index].resolved(self.now, addresses);
        self.poke();
    }

    pub(crate) fn ready(&mut self, data: &[u8]) -> Result<(), SendError> {
        self.admit(data.len(), self.rates.command_bytes as usize, false)?;
        self.requests
            .start_data
            .get_or_insert_with(|| data.to_vec());
        Ok(())
    }

    pub(crate) fn begin(&mut self) {
        self.requests.begin = true;
        self.poke();
    }

    pub(crate) fn send(&mut self, order: Order<'_>) -> Result<CommandId, SendError> {
        self.admit(
            order.payload.len(),
            self.rates.command_bytes as usize,
            false,
        )?;
        self.outbox.push(order)
    }

    pub(crate) fn pause(&mut self, paused: bool) -> Result<(), SendError> {
        self.admit(0, 0, false)?;
        self.requests.pause = Some(paused);
        Ok(())
    }

    pub(crate) fn send_side(&mut self, to: Option<SeatSet>, bytes: &[u8]) -> Result<(), SendError> {
        self.admit(bytes.len(), MAX_NOTE, true)?;
        self.requests.push_side(to, bytes)
    }

    /// Reports the result. The first report stands.
    pub(crate) fn finish(&mut self, result: &[u8]) -> Result<(), SendError> {
        self.admit(result.len(), MAX_NOTE, true)?;
        self.requests.result.get_or_insert_with(|| result.to_vec());
        Ok(())
    }

    pub(crate) fn leave(&mut self) {
        self.requests.leave = true;
        self.poke();
    }

    pub(crate) fn poll_event(&mut self) -> Option<Event> {
        self.events.pop()
    }

    pub(crate) fn state(&self) -> State {
        match self.over {
            Some(state) => state,
            None if self.welcomed.is_none() => State::Connecting,
            None if self.search.interrupted => State::Reconnecting,
            None if !self.history.has_started() => State::Lobby,
            None if self.is_restoring() => State::Restoring,
            None => State::Playing,
        }
    }

    pub(crate) fn roster(&self) -> &[SeatLink] {
        &self.roster
    }

    /// The link to the relay, with the counters summed over every connection that was played on.
    pub(crate) fn link_stats(&self) -> Option<fsp::Stats> {
        let current = self
            .primary
            .as_ref()
            .and_then(|primary| self.net.stats(primary.id));
        match (current, self.past_stats) {
            (Some(current), Some(past)) => Some(net::add_counters(current, &past)),
            (current, past) => current.or(past),
        }
    }

    pub(crate) fn ticket(&self) -> Option<&Ticket> {
        match &self.entrance {
            Entrance::Ticket(ticket) => Some(ticket),
            Entrance::Open { .. } => None,
        }
    }

    /// `None` until an open relay has given a ticket.
    pub(crate) fn role(&self) -> Option<Role> {
        Some(self.ticket()?.claims().role())
    }

    pub(crate) fn rates(&self) -> Rates {
        self.rates
    }

    pub(crate) fn setup(&self) -> Option<&Setup> {
        Some(&self.history.current()?.setup)
    }

    pub(crate) fn log(&self) -> Option<&Log> {
        Some(&self.history.current()?.log)
    }

    /// How much of what the state is waiting for has arrived, from 0 to 1.
    pub(crate) fn history_progress(&self) -> Option<f32> {
        self.is_restoring().then(|| self.restoring_progress())
    }

    /// The game has executed `frame`.
    pub(crate) fn set_executed(&mut self, frame: Frame) {
        self.feeder.executed = frame.next();
        if self.history.ended().is_some() {
            self.poke();
        }
    }

    fn admit(&mut self, len: usize, max: usize, referee_too: bool) -> Result<(), SendError> {
        match self.role() {
            _ if self.over.is_some() || self.requests.leave => return Err(SendError::Closed),
            Some(Role::Player(_)) | None => {}
            Some(Role::Referee) if referee_too => {}
            Some(_) => return Err(SendError::NotAPlayer),
        }
        self.poke();
        SendError::check_size(len, max)
    }

    /// Has the next `poll_transmit` look at everything.
    fn poke(&mut self) {
        self.wake = self.now;
    }

    /// Has everything looked at again by `time`, if that is yet to come.
    fn wake_by(&mut self, time: Instant) {
        if time > self.now {
            self.wake = self.wake.min(time);
        }
    }

    fn fail(&mut self, error: Error) {
        if self.over.is_none() {
            log::debug!("giving up: {error}");
            self.conclude(State::Failed);
            self.events.push(Event::Failed(error));
        }
    }

    fn conclude(&mut self, state: State) {
        self.over = Some(state);
        self.abandon_commands(CommandOutcome::Unknown);
        self.close_search();
        let primary = self.take_primary().map(|primary| primary.id);
        for id in primary.into_iter().chain(self.former.take()) {
            self.net
                .hang_up(id, frame_sync_proto::internal::close_code::DONE);
        }
    }

    fn abandon_commands(&mut self, outcome: CommandOutcome) {
        while let Some(id) = self.outbox.report(outcome) {
            self.events.push(Event::Command { id, outcome });
        }
    }

    fn take_primary(&mut self) -> Option<Primary> {
        self.past_stats = self.link_stats();
        self.primary.take()
    }

    fn step(&mut self) {
        self.wake = self.now + Duration::from_millis(250);
        if self.over.is_none() {
            self.search();
        }
        if self.over.is_none() {
            self.upkeep();
        }
    }
}

impl Node for Session {
    fn receive(&mut self, now: Instant, path: Path, datagram: &mut [u8]) {
        self.now = self.now.max(now);
        self.net.endpoint.receive(now, path, datagram);
        self.take_events();
        self.poke();
    }

    fn poll_transmit(&mut self, now: Instant, buffer: &mut [u8; MAX_DATAGRAM]) -> Option<Transmit> {
        self.now = self.now.max(now);
        loop {
            if self.wake <= self.now {
                self.step();
            }
            let transmit = self.net.endpoint.poll_transmit(now, buffer);
            if self.take_events() {
                self.poke();
            }
            if transmit.is_some() || self.wake > self.now {
                return transmit;
            }
        }
    }

    fn next_deadline(&self) -> Option<Instant> {
        let own = self.over.is_none().then_some(self.wake);
        own.into_iter()
            .chain(self.net.endpoint.next_deadline())
            .min()
    }
}
