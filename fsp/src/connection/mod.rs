//! One connection: its state, its timers, and what its owner may ask of it.

mod closing;
mod dialer;
mod initiator;
mod path;
mod receive;
mod signals;
mod transmit;

use std::net::SocketAddr;
use std::time::Duration;

pub(crate) use self::closing::LIBRARY_CODE;
use self::closing::Phase;
use self::dialer::Dialer;
use self::initiator::Initiator;
pub(crate) use self::initiator::KnownKey;
use self::path::Paths;
pub(crate) use self::signals::{Signal, Signals};
use crate::crypto::{Entropy, Session, Side};
use crate::disconnect::{History, Second};
use crate::lane::Lanes;
use crate::link::Link;
use crate::stats::Traffic;
use crate::time::{AT_ONCE, Clock, MS, NEVER, Nanos, SECOND};
use crate::wire::handshake::{Greeting, Hint, Settings};
use crate::{Cause, Channel, Config, ConnectionId, Credentials, Path, SendError, Stats};

/// How many keep-alives must fit in the timeout of the side that receives them.
const KEEP_ALIVES_PER_TIMEOUT: u64 = 4;
/// However short a timeout the peer announces, it cannot make us send more often than this.
const MIN_KEEP_ALIVE: Nanos = 20 * MS;
const TRIM_INTERVAL: Nanos = 2 * SECOND;

/// A client that has finished its handshake with a server.
pub(crate) struct Arrival {
    pub(crate) session: Session,
    pub(crate) theirs: Settings,
    pub(crate) route: u16,
    pub(crate) identity: Option<Box<[u8]>>,
    /// The address that the welcome went to, unless it went to several.
    pub(crate) welcomed: Option<SocketAddr>,
    pub(crate) welcomed_at: Nanos,
}

pub(crate) struct Connection {
    pub(crate) signals: Signals,
    id: ConnectionId,
    side: Side,
    phase: Phase,
    /// Whether the server's owner has accepted, as far as this side knows.
    accepted: bool,
    /// On a server, the first packet that said so, until the client has heard it.
    accept_unheard: Option<u64>,
    /// A client has a dialer until the first sealed packet of the server.
    dialer: Option<Box<Dialer>>,
    session: Option<Session>,
    route: u16,
    peer_id: u16,
    /// Whether the peer's newest packet had a long number.
    peer_numbers_long: bool,
    paths: Paths,
    lanes: Lanes,
    link: Link,

    /// When an ack, or another answer that the peer waits for, must leave.
    answer_at: Nanos,
    owes_ping: bool,
    owed_response: Option<[u8; 8]>,
    began: Nanos,
    last_sent: Nanos,
    last_heard: Nanos,
    trim_at: Nanos,
    timeout: Nanos,
    ack_delay: Nanos,
    keep_alive: Nanos,
    peer_keep_alive: Nanos,

    sent: Traffic,
    received: Traffic,
    history: History,
    identity: Option<Box<[u8]>>,
}

impl Connection {
    fn new(now: Nanos, id: ConnectionId, side: Side, config: &Config, paths: Paths) -> Self {
        let ours = Settings::new(config, id.wire());
        Self {
            signals: Signals::default(),
            id,
            side,
            phase: Phase::Open,
            accepted: false,
            accept_unheard: None,
            dialer: None,
            session: None,
            route: 0,
            peer_id: 0,
            peer_numbers_long: false,
            paths,
            lanes: Lanes::new(&ours, config.send_buffer),
            link: Link::new(now),
            answer_at: NEVER,
            owes_ping: false,
            owed_response: None,
            began: now,
            last_sent: now,
            last_heard: now,
            trim_at: now + TRIM_INTERVAL,
            timeout: ours.timeout,
            ack_delay: ours.ack_delay,
            keep_alive: ours.keep_alive,
            peer_keep_alive: 0,
            sent: Traffic::default(),
            received: Traffic::default(),
            history: History::default(),
            identity: None,
        }
    }

    /// `addresses` is not empty.
    pub(crate) fn client(
        now: Nanos,
        id: ConnectionId,
        config: &Config,
        addresses: &[SocketAddr],
        credentials: &Credentials,
        known_key: Option<&KnownKey>,
        entropy: &mut Entropy,
    ) -> Self {
        let initiator = Initiator::new(credentials, Settings::new(config, id.wire()), entropy);
        let static_key = known_key.and_then(|known| known.for_use_with(credentials));
        Self {
            dialer: Some(Box::new(Dialer::new(now, addresses, initiator, static_key))),
            route: credentials.route,
            identity: credentials.identity().map(Box::from),
            ..Self::new(
                now,
                id,
                Side::Client,
                config,
                Paths::proven(addresses[0].into()),
            )
        }
    }

    /// `path` is where the client's first sealed packet came from.
    pub(crate) fn server(
        now: Nanos,
        id: ConnectionId,
        config: &Config,
        arrival: Arrival,
        path: Path,
        entropy: &mut Entropy,
    ) -> Self {
        let paths = if arrival.welcomed == Some(path.remote) {
            Paths::proven(path)
        } else {
            Paths::unproven(now, path, None, entropy)
        };
        let mut connection = Self {
            route: arrival.route,
            identity: arrival.identity,
            ..Self::new(now, id, Side::Server, config, paths)
        };
        connection.establish(
            now,
            arrival.session,
            &arrival.theirs,
            now - arrival.welcomed_at,
        );
        connection.signals.raise(Signal::Incoming);
        connection
    }

    fn establish(&mut self, now: Nanos, session: Session, theirs: &Settings, rtt: Nanos) {
        self.session = Some(session);
        self.peer_id = theirs.id;
        self.last_heard = now;
        self.answer_at = AT_ONCE;
        let needed = |timeout: Nanos| (timeout / KEEP_ALIVES_PER_TIMEOUT).max(MIN_KEEP_ALIVE);
        self.keep_alive = self.keep_alive.min(needed(theirs.timeout));
        self.peer_keep_alive = theirs.keep_alive.min(needed(self.timeout));
        self.link.agree(now, theirs, rtt);
        if let Err(error) = self.lanes.agree(theirs) {
            self.fail(
                now,
                &format!("a message sent before the handshake cannot be delivered: {error}"),
            );
        }
    }

    /// Returns the static key for the next connection, if the welcome is taken and has one.
    pub(crate) fn on_welcome(
        &mut self,
        now: Nanos,
        from: SocketAddr,
        noise: &[u8],
    ) -> Option<KnownKey> {
        let dialer = self.dialer.as_mut()?;
        if dialer.shows_reset(now, from, noise) {
            self.end(now, Cause::Reset, 0);
            return None;
        }
        let (address, rtt, agreement) = dialer.on_welcome(now, from, noise)?;
        self.paths = Paths::proven(address.into());
        self.establish(now, agreement.session, &agreement.theirs, rtt);
        agreement.next_key
    }

    pub(crate) fn on_hint(
        &mut self,
        now: Nanos,
        from: SocketAddr,
        greeting: Greeting,
        hint: Hint,
        entropy: &mut Entropy,
    ) {
        if let Some(dialer) = &mut self.dialer {
            dialer.on_hint(now, from, greeting, hint, entropy);
        }
    }

    /// Whether it is a server's and waits to be accepted or refused.
    pub(crate) fn is_incoming(&self) -> bool {
        self.side == Side::Server && !self.accepted
    }

    pub(crate) fn accept(&mut self) {
        if self.is_incoming() && !matches!(self.phase, Phase::Telling { .. }) {
            self.accepted = true;
            self.accept_unheard = Some(self.link.next_number().0);
            self.answer_at = AT_ONCE;
            self.signal_if_readable();
        }
    }

    pub(crate) fn is_readable(&self) -> bool {
        self.accepted && self.lanes.has_message()
    }

    fn signal_if_readable(&mut self) {
        if self.is_readable() {
            self.signals.raise(Signal::Readable);
        }
    }

    pub(crate) fn send(
        &mut self,
        now: Nanos,
        channel: Channel,
        message: &[u8],
        asks: bool,
    ) -> Result<(), SendError> {
        if !self.is_open() {
            return Err(SendError::Closed);
        }
        self.lanes.push(now, channel, message, asks)
    }

    /// Takes the next message, if there is one, and says whether a packet must leave because of it.
    pub(crate) fn recv(&mut self, channel: Channel, message: &mut Vec<u8>) -> Option<bool> {
        let has_credit = self.accepted.then(|| self.lanes.pop(channel, message))??;
        if has_credit {
            self.answer_at = AT_ONCE;
        }
        Some(has_credit)
    }

    pub(crate) fn lanes(&self) -> &Lanes {
        &self.lanes
    }

    pub(crate) fn identity(&self) -> Option<&[u8]> {
        self.identity.as_deref()
    }

    pub(crate) fn route(&self) -> u16 {
        self.route
    }

    pub(crate) fn path(&self) -> Path {
        self.paths.current()
    }

    pub(crate) fn stats(&self, clock: &Clock) -> Option<Stats> {
        Some(Stats {
            rtt: Duration::from_nanos(self.link.rtt.smoothed()),
            jitter: Duration::from_nanos(self.link.rtt.deviation()),
            loss_in: self.link.conditions().loss,
            loss_out: self.link.peer_conditions().loss,
            bytes_sent: self.sent.bytes,
            bytes_received: self.received.bytes,
            packets_sent: self.sent.packets,
            packets_received: self.received.packets,
            bare_acks_sent: self.sent.bare_acks,
            bare_acks_received: self.received.bare_acks,
            last_heard: clock.instant(self.last_heard)?,
            unanswered_since: self
                .link
                .unanswered_since()
                .and_then(|since| clock.instant(since)),
        })
    }

    fn this_second(&mut self, now: Nanos) -> &mut Second {
        let second = self.history.second(((now - self.began) / SECOND) as u32);
        second.rtt_ms = (self.link.rtt.smoothed() / MS) as u32;
        second
    }

    /// When there is next something to do, be it to send or to give up.
    pub(crate) fn deadline(&self) -> Nanos {
        self.send_at()
            .min(self.dialer.as_deref().map_or(NEVER, Dialer::hello_at))
            .min(self.expires_at())
            .min(self.close_deadline())
            .min(self.paths.fall_back_at())
    }

    fn expires_at(&self) -> Nanos {
        if matches!(self.phase, Phase::Ended { .. }) {
            return NEVER;
        }
        if self.side == Side::Client && !self.accepted {
            let hinted = self
                .dialer
                .as_ref()
                .map_or(NEVER, |dialer| dialer.give_up_at());
            return hinted.min(self.began + self.timeout);
        }
        let since = self
            .last_heard
            .min(self.link.unanswered_since().unwrap_or(NEVER));
        since + self.peer_keep_alive + self.timeout
    }

    fn run_timers(&mut self, now: Nanos) {
        if self.expires_at() <= now {
            let cause = self
                .dialer
                .as_ref()
                .map_or(Cause::TimedOut, |dialer| dialer.failure());
            self.end(now, cause, 0);
        }
        if self.close_deadline() <= now {
            self.advance_close(now);
        }
        if self.paths.fall_back_at() <= now {
            self.paths.fall_back();
        }
        if self.trim_at <= now {
            self.trim_at = now + TRIM_INTERVAL;
            self.lanes.trim();
        }
    }
}
