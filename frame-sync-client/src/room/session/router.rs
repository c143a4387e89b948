//! `RoomSession`: it passes what relays say, and what the game asks for, to its parts.

use std::collections::VecDeque;
use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use frame_sync_proto::internal::{
    Ask, Enter, List, Malformed, Memory, Profile, Reader, RelayName, RoomNotice, RoomRequest,
    RoomSettings, RoomView, Way,
};
use frame_sync_proto::{MemberId, Params, Refusal, RefusalKind, Ticket};
use fsp::{ConnectionId, Entropy, MAX_DATAGRAM, Node, Path, Transmit};
use web_time::Instant;

use super::asks::Asks;
use super::finder::Finder;
use super::mirror::Mirror;
use crate::error::{Error, SendError};
use crate::room::config::{RoomConfig, RoomEntry};
use crate::room::event::{RoomEvent, RoomState};
use crate::session::{Core, MAIN, Net, Options, parse_relay, profile};

const STEP: Duration = Duration::from_millis(100);
/// How long a member with a ticket waits before it asks relays again that have refused it.
const RETRY: Duration = Duration::from_secs(3);
/// The first and the longest time between looks for another copy of a room that lacks a player.
const LOOKS: (Duration, Duration) = (Duration::from_secs(2), Duration::from_secs(30));
/// While this many events are unread, only those that a game cannot do without are added.
const MAX_EVENTS: usize = 1024;

pub(crate) struct RoomSession {
    options: Options,
    /// What the player first came with, and their present profile.
    enter: Enter,
    finder: Finder,
    mirror: Mirror,
    asks: Asks,
    /// That of the latest match. It can bring the room back.
    ticket: Option<Ticket>,
    /// The last round for which the game has been given an event, and the last that it has read.
    announced: u32,
    known_round: u32,
    /// What the game last said of its readiness, and after which round.
    readiness: Option<(u32, bool)>,
    /// Since when the player has been out of the room, and when refusals are next forgiven.
    search: Option<(Instant, Instant)>,
    /// When to look for another copy next, and the time to the look after that.
    look: Option<(Instant, Duration)>,
    is_closed: bool,
    events: VecDeque<RoomEvent>,
    now: Instant,
    wake: Instant,
}

impl RoomSession {
    pub(crate) fn new(
        now: Instant,
        entry: RoomEntry<'_>,
        config: &RoomConfig,
        options: Options,
        seed: [u8; 32],
    ) -> Result<Self, Error> {
        config.network.validate()?;
        let (relays, mut random) = (Self::relays(&entry, config)?, Entropy::new(&seed));
        let settings = |params: Params| {
            let params = own(params, &config.game, &config.build);
            params
                .check()
                .map_err(Error::Config)
                .map(|()| RoomSettings {
                    params,
                    drop_in: config.drop_in,
                    locked: false,
                })
        };
        let join = |code, ticket| Way::Join {
            code,
            ticket,
            memory: None,
        };
        let (profile, mut ticket) = (
            profile((&config.game, &config.build), &config.label, &config.data)?,
            None,
        );
        let way = match entry {
            RoomEntry::Create(params) => Way::Create(settings(params)?),
            RoomEntry::Open(params) => Way::Open(settings(params)?),
            RoomEntry::Join(code) => join(Some(code.parse()?), None),
            RoomEntry::Rejoin(text) => {
                let parsed: &Ticket = ticket.insert(text.parse()?);
                join(None, Some(parsed.as_str().to_owned()))
            }
        };
        Ok(Self {
            options,
            enter: Enter {
                token: random.bytes(),
                game: config.game.clone(),
                build: config.build.clone(),
                profile,
                watches: config.watch,
                relays: List(Vec::new()),
                way,
            },
            finder: Finder::new(now, Net::new(&options, random.bytes())?, relays),
            mirror: Mirror::default(),
            asks: Asks::new(now),
            ticket,
            announced: 0,
            known_round: 0,
            readiness: None,
            search: None,
            look: None,
            is_closed: false,
            events: VecDeque::new(),
            now,
            wake: now,
        })
    }

    /// The relays on which the room may be.
    pub(crate) fn relays(
        entry: &RoomEntry<'_>,
        config: &RoomConfig,
    ) -> Result<Vec<RelayName>, Error> {
        if let RoomEntry::Rejoin(ticket) = entry {
            let ticket: Ticket = ticket.parse()?;
            let (addresses, urls) = (ticket.claims().relays(), ticket.claims().web());
            let name = |(index, address): (usize, &String)| RelayName {
                address: address.clone(),
                url: urls.get(index).filter(|url| !url.is_empty()).cloned(),
            };
            return Ok(addresses.iter().enumerate().map(name).collect());
        }
        let count = config.relays.len();
        if !(1..=8).contains(&count) {
            let fault =
                format!("a room needs 1 to 8 relays, and has {count}; add one with `relay`");
            return Err(Error::Config(fault));
        }
        config.relays.iter().map(|text| parse_relay(text)).collect()
    }

    pub(crate) fn me(&self) -> MemberId {
        MemberId::of(&self.enter.token)
    }

    /// Once the code is known: that, the relays, and the token by which they know this player.
    #[cfg(target_family = "wasm")]
    pub(crate) fn identity(&mut self) -> Option<(String, &[RelayName], &mut [u8; 16])> {
        let code = match self.enter.way {
            Way::Join { code, .. } => self.mirror.code().or(code),
            _ => self.mirror.code(),
        };
        let relays = self.finder.names();
        Some((code?.to_string(), relays, &mut self.enter.token))
    }

    pub(crate) fn mirror(&self) -> &Mirror {
        &self.mirror
    }

    pub(crate) fn state(&self) -> RoomState {
        match self.finder.primary() {
            _ if self.is_closed => RoomState::Closed,
            None if self.mirror.code().is_none() => RoomState::Connecting,
            None => RoomState::Reconnecting,
            Some(_) if self.mirror.is_playing() => RoomState::Playing,
            Some(_) => RoomState::Waiting,
        }
    }

    pub(crate) fn poll_event(&mut self) -> Option<RoomEvent> {
        let event = self.events.pop_front()?;
        if matches!(event, RoomEvent::Started(_)) {
            self.catch_up_on_round();
        }
        Some(event)
    }

    /// What the game says before it has read of a start is about the time before that.
    fn catch_up_on_round(&mut self) {
        if !self
            .events
            .iter()
            .any(|it| matches!(it, RoomEvent::Started(_)))
        {
            self.known_round = self.mirror.rank().map_or(0, |rank| rank.round);
        }
    }

    pub(crate) fn ask(&mut self, ask: Ask) -> Result<(), SendError> {
        if self.is_closed {
            return Err(SendError::Closed);
        }
        self.wake = self.now;
        self.asks.push(ask)
    }

    pub(crate) fn change_profile(
        &mut self,
        change: impl FnOnce(&mut Profile),
    ) -> Result<(), SendError> {
        let mut profile = self.enter.profile.clone();
        change(&mut profile);
        if profile != self.enter.profile {
            self.ask(Ask::Profile(profile.clone()))?;
            self.enter.profile = profile;
        }
        Ok(())
    }

    pub(crate) fn set_ready(&mut self, is_ready: bool) -> Result<(), SendError> {
        let round = self.known_round;
        if self.readiness != Some((round, is_ready)) {
            self.ask(Ask::Ready { round, is_ready })?;
            self.readiness = Some((round, is_ready));
        }
        Ok(())
    }

    pub(crate) fn set_params(&mut self, params: Params) -> Result<(), SendError> {
        self.ask(Ask::Params(own(
            params,
            &self.enter.game,
            &self.enter.build,
        )))
    }

    pub(crate) fn start(&mut self) -> Result<(), SendError> {
        let round = self.known_round;
        self.ask(Ask::Start { round })
    }

    pub(crate) fn fail(&mut self, error: Error) {
        if !self.is_closed {
            log::info!("out of the room: {error}");
            self.close();
            self.emit(RoomEvent::Failed(error));
        }
    }

    fn emit(&mut self, event: RoomEvent) {
        match event {
            RoomEvent::Changed => self.events.retain(|old| *old != RoomEvent::Changed),
            // The earlier match is over, and its ticket of no use.
            RoomEvent::Started(_) => self
                .events
                .retain(|old| !matches!(old, RoomEvent::Started(_))),
            RoomEvent::Failed(_) => {}
            _ if self.events.len() >= MAX_EVENTS => return,
            _ => {}
        }
        self.events.push_back(event);
    }

    /// Does all that is due.
    fn step(&mut self) {
        let now = self.now;
        self.wake = now + STEP;
        self.finder.drop_silent(now);
        let Some(primary) = self.finder.primary() else {
            return self.seek();
        };
        while let Some(request) = self.asks.poll(now) {
            self.finder.net.send(now, primary, MAIN, &request);
        }
        // Players who lost the relay at different times may have brought the room back on several.
        let is_missing = |ticket: &&Ticket| {
            let starters = ticket.claims().starters().unwrap_or_default();
            !starters.difference(self.mirror.accounted_for()).is_empty()
        };
        let Some(ticket) = self.ticket.as_ref().filter(is_missing) else {
            return self.look = None;
        };
        let (at, wait) = *self.look.get_or_insert((now + LOOKS.0, LOOKS.0));
        if at <= now {
            self.look = Some((now + wait, (wait * 3 / 2).min(LOOKS.1)));
            self.finder.look_elsewhere(now, ticket.as_str());
        }
    }

    fn seek(&mut self) {
        let (now, was_in) = (self.now, self.mirror.code().is_some());
        if self.search.is_none() && was_in {
            self.emit(RoomEvent::Changed);
        }
        let (since, retry_at) = self.search.get_or_insert((now, now + RETRY));
        let (waited, may_move) = (now - *since, self.ticket.is_some());
        // Without a ticket, only the relay that had the room can have it.
        let (count, patience) = match (was_in, may_move) {
            (false, _) => (usize::MAX, self.options.connect_timeout),
            (true, false) => (1, self.options.connect_timeout * 2),
            (true, true) => (usize::MAX, self.options.rejoin_timeout),
        };
        let is_refused = self.finder.refusals(count).all(|refusal| refusal.is_some());
        if waited >= patience || (is_refused && !(was_in && may_move)) {
            let error = self.reason_to_give_up(count, waited);
            return self.fail(error);
        } else if was_in && *retry_at <= now {
            *retry_at = now + RETRY;
            self.finder.forgive();
        }
        if let Some((id, relays)) = self.finder.search(now, count) {
            let enter = self.request_to_enter(relays);
            self.finder
                .net
                .send(now, id, MAIN, &RoomRequest::Enter(enter));
        }
    }

    fn reason_to_give_up(&self, count: usize, waited: Duration) -> Error {
        // One relay's "no such room" says less than another's "the room is full".
        let refusals = self.finder.refusals(count).flatten();
        let refusal = refusals.min_by_key(|refusal| refusal.kind() == RefusalKind::NoRoom);
        let detail = self.finder.describe(count);
        match (refusal, self.mirror.code()) {
            (Some(refusal), Some(_)) if refusal.kind() == RefusalKind::NoRoom => {
                Error::RoomLost("its relay has restarted, or closed it meanwhile".into())
            }
            (_, Some(_)) => Error::RoomLost(detail),
            (Some(refusal), None) => Error::Refused(refusal.clone()),
            (None, None) => Error::Unreachable { waited, detail },
        }
    }

    fn request_to_enter(&self, relays: Vec<RelayName>) -> Enter {
        let (mut enter, me) = (self.enter.clone(), self.mirror.member(self.me()));
        enter.relays = List(relays);
        if let Some((me, settings)) = me.zip(self.mirror.settings()) {
            let round = self.mirror.rank().map_or(0, |rank| rank.round);
            let readiness = self.readiness.filter(|(after, _)| *after == round);
            let memory = Memory {
                settings: settings.clone(),
                was_host: self.mirror.host() == Some(me.id),
                was_ready: readiness.map_or(me.is_ready, |(_, is_ready)| is_ready),
                is_back: readiness.is_some() || !self.mirror.is_playing(),
            };
            enter.watches = me.seat.is_none();
            enter.way = Way::Join {
                code: self.mirror.code(),
                ticket: self.ticket.as_ref().map(|it| it.as_str().to_owned()),
                memory: Some(memory),
            };
        }
        enter
    }

    /// Handles the endpoint's events, and tells whether there were any.
    fn take_events(&mut self) -> bool {
        let mut any = false;
        while let Some(event) = self.finder.net.endpoint.poll_event() {
            any = true;
            match event {
                fsp::Event::Connected(id) => self.finder.on_connected(id),
                fsp::Event::Readable(id) => self.read(id),
                fsp::Event::Closed(id, disconnect) => {
                    let refused = self.finder.on_closed(id, &disconnect);
                    if let Some((refusal, _)) =
                        refused.filter(|(it, was_in)| *was_in || is_final(it))
                    {
                        self.fail(Error::Refused(refusal));
                    }
                }
                _ => {}
            }
        }
        any
    }

    fn read(&mut self, id: ConnectionId) {
        let mut message = Vec::new();
        while self.finder.net.endpoint.recv(id, MAIN, &mut message) {
            let notice = Reader::new(&message).get();
            if let Err(error) = notice.and_then(|notice| self.on_notice(id, notice)) {
                return self.finder.reject(id, format!("it sent {error}"));
            }
        }
    }

    fn on_notice(&mut self, id: ConnectionId, notice: RoomNotice) -> Result<(), Malformed> {
        if matches!(notice, RoomNotice::View(_)) && self.finder.promote(id) {
            (self.search, self.look) = (None, None);
            self.asks.on_new_connection();
        }
        match notice {
            RoomNotice::Found(Some(rank)) if self.mirror.yields_to(rank) => self.finder.move_to(id),
            RoomNotice::Found(_) => {}
            _ if self.finder.primary() != Some(id) => {}
            RoomNotice::View(view) => self.on_view(view)?,
            RoomNotice::Done { number, denial } => {
                self.asks.on_done(number);
                denial
                    .into_iter()
                    .for_each(|why| self.emit(RoomEvent::Denied(why)));
            }
            RoomNotice::Chat { from, text } => {
                let label = self.mirror.member(from).map_or("", |member| member.label());
                let (label, text) = (label.to_owned(), text.as_str().to_owned());
                self.emit(RoomEvent::Chat { from, label, text });
            }
        }
        Ok(())
    }

    fn on_view(&mut self, mut view: RoomView) -> Result<(), Malformed> {
        let ticket = view
            .ticket
            .take()
            .map(|text| text.parse::<Ticket>())
            .transpose();
        let ticket = ticket.map_err(|_| Malformed("a ticket that cannot be read"))?;
        let round = view.rank.round;
        if self.mirror.code().is_none() && ticket.is_none() {
            self.asks.set_round(round);
            self.readiness = self.readiness.map(|(_, is_ready)| (round, is_ready));
        }
        let mut events = Vec::new();
        self.mirror.apply(view, |event| events.push(event));
        events.into_iter().for_each(|event| self.emit(event));
        if let Some(ticket) = ticket {
            let match_of = |it: &Ticket| it.claims().params().match_id().to_owned();
            if self.announced != round
                || self.ticket.as_ref().map(match_of) != Some(match_of(&ticket))
            {
                self.emit(RoomEvent::Started(Box::new(ticket.clone())));
            }
            (self.ticket, self.announced) = (Some(ticket), round);
        }
        self.catch_up_on_round();
        Ok(())
    }
}

impl Core for RoomSession {
    fn unresolved(&mut self) -> Option<(usize, String)> {
        self.finder.unresolved()
    }

    fn resolved(&mut self, index: usize, addresses: io::Result<Vec<SocketAddr>>) {
        self.finder.resolved(self.now, index, addresses);
        self.wake = self.now;
    }

    #[cfg(any(feature = "websocket", target_family = "wasm"))]
    fn web_url(&self, remote: SocketAddr) -> Option<&str> {
        self.finder.web_url(remote)
    }

    fn close(&mut self) {
        self.is_closed = true;
        self.finder.close();
    }

    fn is_closing(&self) -> bool {
        self.finder.is_closing()
    }
}

impl Node for RoomSession {
    fn receive(&mut self, now: Instant, path: Path, datagram: &mut [u8]) {
        self.now = self.now.max(now);
        self.finder.net.receive(now, path, datagram);
        if self.take_events() {
            self.wake = self.now;
        }
    }

    fn poll_transmit(&mut self, now: Instant, buffer: &mut [u8; MAX_DATAGRAM]) -> Option<Transmit> {
        self.now = self.now.max(now);
        loop {
            if self.wake <= self.now && !self.is_closed {
                self.step();
            }
            let transmit = self.finder.net.poll_transmit(now, buffer);
            if self.take_events() {
                self.wake = self.now;
            }
            if transmit.is_some() || self.wake > self.now || self.is_closed {
                return transmit;
            }
        }
    }

    fn undelivered(&self) -> usize {
        self.finder.primary().map_or(0, |_| self.asks.len())
    }

    fn next_deadline(&self) -> Option<Instant> {
        let own = (!self.is_closed).then_some(self.wake);
        own.into_iter()
            .chain(self.finder.net.endpoint.next_deadline())
            .min()
    }
}

/// Whether the room itself has refused, so that no other relay need be asked.
fn is_final(refusal: &Refusal) -> bool {
    use RefusalKind::{Denied, Expired, Mismatch, Removed, Started};
    matches!(
        refusal.kind(),
        Denied | Expired | Mismatch | Removed | Started
    )
}

/// `params` as a room of this game holds them.
fn own(params: Params, game: &str, build: &str) -> Params {
    params.for_room().with_match_id(game).with_build(build)
}
