//! One connection: routes its packets, its timers and its owner's calls to the parts that it owns.

mod activity;
mod closing;
mod dialer;
mod initiator;
mod path;
mod signals;

use std::net::SocketAddr;

use log::trace;

use self::activity::Activity;
pub(crate) use self::closing::LIBRARY_CODE;
use self::closing::{CONFIRMATIONS, CloseReason, Phase, Progress, cause_of};
use self::dialer::Dialer;
use self::initiator::Initiator;
pub(crate) use self::initiator::KnownKey;
use self::path::Paths;
pub(crate) use self::signals::{Signal, Signals};
use crate::crypto::{Entropy, Session, Side, Workspace};
use crate::lane::{AckUrgency, Lanes, PacketBuilder};
use crate::link::{BULK_ACK_DELAY, Link};
use crate::time::{AT_ONCE, Clock, NEVER, Nanos, SECOND};
use crate::wire::frame::{CloseKind, Frame, Frames, Number};
use crate::wire::handshake::{PublicKey, Settings};
use crate::wire::packet::{Described, Header};
use crate::wire::payload::Payload;
use crate::wire::{TAG_LEN, Violation, expand};
use crate::{
    Cause, Channel, Config, ConnectionId, Credentials, Disconnect, MAX_DATAGRAM, Path, SendError,
    Stats, Transmit,
};

/// A smaller budget than this might not hold the longest header and the fixed frames.
const MIN_PACKET: usize = 8 + Payload::MIN_LEN + TAG_LEN;
const TRIM_INTERVAL: Nanos = 2 * SECOND;

/// A client that has finished its handshake with a server.
pub(crate) struct ProvenClient {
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
    activity: Activity,
    /// When an ack, or another answer that the peer waits for, must leave.
    answer_at: Nanos,
    ack_delay: Nanos,
    owes_ping: bool,
    owed_response: Option<[u8; 8]>,
    trim_at: Nanos,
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
            activity: Activity::new(now, &ours),
            trim_at: now + TRIM_INTERVAL,
            ack_delay: ours.ack_delay,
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
        static_key: Option<PublicKey>,
        entropy: &mut Entropy,
    ) -> Self {
        let initiator = Initiator::new(credentials, Settings::new(config, id.wire()), entropy);
        let paths = Paths::proven(addresses[0].into());
        Self {
            dialer: Some(Box::new(Dialer::new(now, addresses, initiator, static_key))),
            route: credentials.route,
            identity: credentials.identity().map(Box::from),
            ..Self::new(now, id, Side::Client, config, paths)
        }
    }

    /// `path` is where the client's first sealed packet came from.
    pub(crate) fn server(
        now: Nanos,
        id: ConnectionId,
        config: &Config,
        proven: ProvenClient,
        path: Path,
        entropy: &mut Entropy,
    ) -> Self {
        let paths = if proven.welcomed == Some(path.remote) {
            Paths::proven(path)
        } else {
            Paths::unproven(now, path, None, entropy)
        };
        let mut connection = Self {
            route: proven.route,
            identity: proven.identity,
            ..Self::new(now, id, Side::Server, config, paths)
        };
        let rtt = now - proven.welcomed_at;
        connection.establish(now, proven.session, &proven.theirs, rtt);
        connection.signals.raise(Signal::Incoming);
        connection
    }

    fn establish(&mut self, now: Nanos, session: Session, theirs: &Settings, rtt: Nanos) {
        self.session = Some(session);
        self.peer_id = theirs.id;
        self.answer_at = AT_ONCE;
        self.activity.agree(now, theirs);
        self.link.agree(now, theirs, rtt);
        if let Err(error) = self.lanes.agree(theirs) {
            let reason =
                format!("a message sent before the handshake cannot be delivered: {error}");
            self.fail(now, &reason);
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

    /// What a client has until it is sure of its handshake.
    pub(crate) fn dialer(&mut self) -> Option<&mut Dialer> {
        self.dialer.as_deref_mut()
    }

    /// Whether it is a server's and waits to be accepted or refused.
    fn is_incoming(&self) -> bool {
        self.side == Side::Server && !self.accepted
    }

    pub(crate) fn accept(&mut self) {
        if self.is_incoming() && !matches!(self.phase, Phase::Closing(..)) {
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
        if !matches!(self.phase, Phase::Open) {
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
        self.activity.stats(&self.link, clock)
    }

    /// The record of a connection that has ended.
    pub(crate) fn disconnect(&self, clock: &Clock) -> Option<Disconnect> {
        let Phase::Closed(end, _) = &self.phase else {
            return None;
        };
        // A server acknowledges early messages before it decides whether to read them.
        let was_read = self.accepted || self.lanes.acked_bytes() == 0;
        let delivered = self.lanes.is_delivered() && was_read;
        Some(self.activity.record(end, delivered, self.stats(clock)?))
    }

    /// The bytes that it has accepted and is still trying to deliver.
    pub(crate) fn undelivered(&self) -> usize {
        match self.phase.is_live() {
            true => self.lanes.queued_in_all(),
            false => 0,
        }
    }

    /// Whether it has ended and has nothing more to send.
    pub(crate) fn is_spent(&self) -> bool {
        self.phase.is_closed() && self.deadline() == NEVER
    }

    pub(crate) fn close(&mut self, now: Nanos, code: u16, reason: &str) {
        if !matches!(self.phase, Phase::Open) {
            return;
        }
        if !self.accepted && (self.side == Side::Server || self.lanes.is_flushed()) {
            return self.abort(now, code, reason);
        }
        self.lanes.ask_for_all(now, &self.link);
        self.owes_ping = !self.lanes.is_delivered();
        self.flush(now, CloseReason::new(CloseKind::Closed, code, reason));
    }

    /// A server that has not accepted refuses.
    pub(crate) fn abort(&mut self, now: Nanos, code: u16, reason: &str) {
        let kind = match self.is_incoming() {
            true => CloseKind::Refused,
            false => CloseKind::Closed,
        };
        self.begin_closing(now, CloseReason::new(kind, code, reason));
    }

    pub(crate) fn turn_away_as_full(&mut self, now: Nanos) {
        self.begin_closing(now, CloseReason::new(CloseKind::Full, 0, ""));
    }

    fn fail(&mut self, now: Nanos, reason: &str) {
        self.begin_closing(now, CloseReason::new(CloseKind::Violation, 0, reason));
    }

    /// Gives the peer one more timeout to take what is left.
    fn flush(&mut self, now: Nanos, reason: Box<CloseReason>) {
        let (acked, give_up_at) = (self.lanes.acked_bytes(), now + self.activity.timeout());
        self.phase = Phase::Flushing(reason, Progress { acked, give_up_at });
    }

    fn end_flush(&mut self, now: Nanos, reason: Box<CloseReason>, acked_before: u64) {
        let is_flushed = self.accepted && self.lanes.is_flushed();
        if !is_flushed && acked_before < self.lanes.acked_bytes() {
            self.flush(now, reason);
        } else if self.lanes.is_delivered() {
            self.begin_closing(now, reason);
        } else {
            self.abort(now, LIBRARY_CODE, &reason.undelivered());
        }
    }

    fn begin_closing(&mut self, now: Nanos, reason: Box<CloseReason>) {
        match self.session {
            _ if !self.phase.is_live() => {}
            None => self.end(now, reason.cause(), 0),
            Some(_) => (self.dialer, self.phase) = (None, Phase::closing(reason)),
        }
    }

    fn end(&mut self, now: Nanos, cause: Cause, confirmations: u8) {
        if self.phase.end(now, cause, confirmations) {
            self.dialer = None;
            self.signal_if_readable();
            self.signals.raise(Signal::Closed);
        }
    }

    /// When there is next something to do, be it to send or to give up.
    pub(crate) fn deadline(&self) -> Nanos {
        self.send_at()
            .min(self.dialer.as_deref().map_or(NEVER, Dialer::hello_at))
            .min(self.expires_at())
            .min(self.phase.deadline(&self.lanes, self.accepted))
            .min(self.paths.fall_back_at())
    }

    fn expires_at(&self) -> Nanos {
        if self.phase.is_closed() {
            NEVER
        } else if self.side == Side::Client && !self.accepted {
            let hinted = self.dialer.as_deref().map_or(NEVER, Dialer::give_up_at);
            hinted.min(self.activity.connect_timeout_at())
        } else {
            self.activity.idle_timeout_at(&self.link)
        }
    }

    fn run_timers(&mut self, now: Nanos) {
        if self.expires_at() <= now {
            let failure = self.dialer.as_deref().map(Dialer::failure);
            self.end(now, failure.unwrap_or(Cause::TimedOut), 0);
        }
        match &self.phase {
            phase if phase.deadline(&self.lanes, self.accepted) > now => {}
            Phase::Flushing(reason, before) => self.end_flush(now, reason.clone(), before.acked),
            _ => self.end(now, Cause::Local, 0),
        }
        if self.paths.fall_back_at() <= now {
            self.paths.fall_back();
        }
        if self.trim_at <= now {
            self.trim_at = now + TRIM_INTERVAL;
            self.lanes.trim();
        }
    }

    /// Takes in a sealed packet: checks for replay, authenticates, and only then changes state.
    /// Returns whether it was authentic and new.
    pub(crate) fn receive(
        &mut self,
        now: Nanos,
        path: Path,
        header: Header,
        packet: &[u8],
        workspace: &mut Workspace,
    ) -> bool {
        let highest = self.link.received.highest();
        let number = expand(header.number, header.bits(), highest + 1);
        let is_wanted = !self.phase.is_closed() && !self.link.received.has_seen(number);
        let session = self.session.as_ref().filter(|_| is_wanted);
        let header = Header { number, ..header };
        let Some(len) = session.and_then(|session| workspace.open(session, header, packet)) else {
            return false;
        };
        let (frames, len) = (Frames::new(&workspace.plaintext[..len]), packet.len());
        trace!("{} < {} #{number} {len} B: {frames}", self.id, path.remote);

        self.dialer = None;
        let (gap, is_long) = self.activity.on_heard(now);
        let ends_outage = is_long && self.link.is_silent(now);
        self.link.on_received(number, gap);
        if number > highest {
            self.peer_numbers_long = header.long;
            if self.side == Side::Server {
                self.paths.follow(now, path, &mut workspace.entropy);
            }
        }
        self.paths.on_received(path, len);

        let mut has_message = false;
        let handled = frames.into_iter().try_for_each(|frame| {
            let frame = frame?;
            has_message |= frame.has_message();
            let due = match self.on_frame(now, frame, highest.saturating_sub(number))? {
                AckUrgency::Unasked => NEVER,
                AckUrgency::Delayed => now + self.ack_delay,
                AckUrgency::Prompt => now + BULK_ACK_DELAY,
                AckUrgency::AtOnce => AT_ONCE,
            };
            self.answer_at = self.answer_at.min(due);
            Ok(())
        });
        if let Err(Violation(reason)) = handled {
            self.fail(now, reason);
        }
        let is_bare = handled.is_ok() && !has_message;
        self.activity.count_received(now, len, is_bare, &self.link);
        if ends_outage {
            self.lanes.catch_up(now, &mut self.link);
        }
        self.signal_if_writable();
        true
    }

    fn signal_if_writable(&mut self) {
        if matches!(self.phase, Phase::Open) && self.lanes.take_writable() {
            self.signals.raise(Signal::Writable);
        }
    }

    /// `late` is how many packets have overtaken the frame's own.
    fn on_frame(
        &mut self,
        now: Nanos,
        frame: Frame<'_>,
        late: u64,
    ) -> Result<AckUrgency, Violation> {
        match frame {
            // What an overtaken packet says of the peer's state is out of date.
            Frame::Heard(_) | Frame::Ack(_) | Frame::Report(_) if late > 0 => {}
            Frame::Data(_) | Frame::Datagram(_) if !self.phase.is_live() => {}
            Frame::Padding => {}
            Frame::Ping => return Ok(AckUrgency::AtOnce),
            Frame::Heard(number) => {
                self.link.on_heard(now, number)?;
                self.accept_unheard
                    .take_if(|first| *first <= self.link.peer_heard());
            }
            Frame::Report(report) => {
                if self.link.on_report(now, report) {
                    return Ok(AckUrgency::AtOnce);
                }
            }
            Frame::Ack(ack) => self.lanes.on_ack(now, ack, &mut self.link)?,
            Frame::Data(data) => {
                let (answer, has_message) = self.lanes.on_data(data, late)?;
                if has_message && self.accepted {
                    self.signals.raise(Signal::Readable);
                }
                return Ok(answer);
            }
            Frame::Datagram(message) => {
                self.lanes.on_datagram(message)?;
                self.signal_if_readable();
            }
            Frame::Challenge(token) => {
                self.owed_response = Some(token);
                return Ok(AckUrgency::AtOnce);
            }
            Frame::Response(token) => {
                if self.paths.on_response(token) {
                    self.link.on_new_path(now);
                }
            }
            Frame::Accept => return self.on_accept(),
            Frame::Close(close) => self.end(now, cause_of(close), CONFIRMATIONS),
            Frame::Closed if self.phase.is_live() => {}
            Frame::Closed => self.end(now, Cause::Local, 0),
        }
        Ok(AckUrgency::Unasked)
    }

    fn on_accept(&mut self) -> Result<AckUrgency, Violation> {
        if self.side == Side::Server {
            return Err(Violation("a client sent an accept"));
        }
        if !self.accepted && self.phase.is_live() {
            self.accepted = true;
            self.signals.raise(Signal::Connected);
            self.signal_if_readable();
        }
        Ok(AckUrgency::Delayed)
    }

    /// When a sealed packet next leaves. Sending one must push this on, or use up a bounded backlog.
    fn send_at(&self) -> Nanos {
        if self.session.is_none() || self.paths.budget() < MIN_PACKET {
            return NEVER;
        }
        if !self.phase.is_live() {
            return self.phase.send_at();
        }
        if self.owes_ping {
            return AT_ONCE;
        }
        let data = (!self.is_incoming()).then(|| self.lanes.send_at(&self.link));
        let is_opening = self.accept_unheard.is_some() || self.link.received.highest() == 0;
        data.unwrap_or(NEVER)
            .min(self.answer_at)
            .min(self.activity.keep_alive_at(is_opening))
            .min(self.paths.challenge_at())
    }

    /// Runs the timers that are due, and writes a packet if one is.
    pub(crate) fn poll_transmit(
        &mut self,
        now: Nanos,
        buffer: &mut [u8; MAX_DATAGRAM],
        workspace: &mut Workspace,
        sheds_echoes: bool,
    ) -> Option<Transmit> {
        self.run_timers(now);
        if let Some(dialer) = &mut self.dialer
            && let Some(hello) = dialer.write_hello(now, &mut workspace.entropy, buffer)
        {
            let (to, packet) = (hello.path.remote, Described(&buffer[..hello.len]));
            trace!("{} > {to} {packet}", self.id);
            self.activity.count_sent(now, hello.len, false, &self.link);
            return Some(hello);
        }
        if self.send_at() > now {
            return None;
        }
        self.link.sheds_echoes = sheds_echoes;
        let (header, path) = (self.next_header(), self.paths.current());
        let (number, room) = (header.number, self.paths.budget() - header.len() - TAG_LEN);
        let mut payload = Payload::new(&mut workspace.plaintext[..room]);
        self.write_frames(now, number, &mut payload);
        let (session, written) = (self.session.as_ref()?, payload.written());
        let len = workspace.cipher.seal(session, header, written, buffer);
        let frames = Frames::new(written);
        trace!("{} > {} #{number} {len} B: {frames}", self.id, path.remote);
        self.link.on_sent(now, payload.asks);
        self.paths.on_sent(now, len);
        let is_bare = !payload.has_message;
        self.activity.count_sent(now, len, is_bare, &self.link);
        Some(Transmit::new(path, len))
    }

    fn next_header(&self) -> Header {
        let (number, long) = self.link.next_number();
        Header {
            route: self.route,
            to: self.peer_id,
            number,
            long,
        }
    }

    /// Seals any bytes as the next packet, as a hostile peer could.
    #[cfg(fuzzing)]
    pub(crate) fn forge(
        &mut self,
        cipher: &mut crate::crypto::PacketCipher,
        payload: &[u8],
        buffer: &mut [u8; MAX_DATAGRAM],
    ) -> Option<Transmit> {
        let header = self.next_header();
        let payload = &payload[..payload.len().min(MAX_DATAGRAM - header.len() - TAG_LEN)];
        let len = cipher.seal(self.session.as_ref()?, header, payload, buffer);
        self.link.on_sent(AT_ONCE, false);
        Some(Transmit::new(self.path(), len))
    }

    fn write_frames(&mut self, now: Nanos, number: u64, payload: &mut Payload<'_>) {
        let heard = self.link.received.highest();
        payload.heard(Number::new(heard, self.peer_numbers_long));
        if self.accept_unheard.is_some() {
            payload.accept();
        }
        if let Some(token) = self.paths.challenge() {
            payload.challenge(token);
        }
        if let Some(token) = self.owed_response.take() {
            payload.response(token);
        }
        if !self.phase.is_live() {
            let rtt = self.link.rtt.smoothed();
            return self.phase.write(now, rtt, &self.lanes, payload);
        }
        if let Some(report) = self.link.take_report(now) {
            payload.report(report);
        }
        // Until the server has been heard, every packet of a client asks whether it is there.
        if std::mem::take(&mut self.owes_ping) || (self.side == Side::Client && heard == 0) {
            payload.ping();
        }
        let has_acked_all = self.lanes.write_acks(payload);
        self.answer_at = if has_acked_all { NEVER } else { AT_ONCE };
        if self.is_incoming() {
            return;
        }
        let plan = self.link.plan(now);
        self.lanes.write_data(&mut PacketBuilder {
            now,
            number,
            plan,
            payload,
            link: &mut self.link,
        });
        // The close waits for the last ack, so that ack should not wait.
        if matches!(self.phase, Phase::Flushing(..)) && payload.asks && self.lanes.is_sent() {
            payload.ping();
        }
        self.signal_if_writable();
    }
}
