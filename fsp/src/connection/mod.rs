//! One connection: routes its packets, its timers and its owner's calls to the parts that it owns.

mod acceptance;
mod activity;
mod address;
mod closing;
mod dialer;
mod fallback;
mod initiator;
mod open_path;
mod packet_space;
mod paths;
mod redial;
mod replay;
mod signals;
mod underway;

use std::net::SocketAddr;

use log::trace;

use self::acceptance::Acceptance;
use self::activity::Activity;
use self::address::Address;
pub(crate) use self::closing::LIBRARY_CODE;
use self::closing::{CONFIRMATIONS, CloseReason, Phase, Progress, cause_of};
use self::dialer::Dialer;
use self::initiator::Initiator;
pub(crate) use self::initiator::KnownKey;
use self::open_path::OpenPath;
use self::packet_space::{Opened, PacketSpace};
use self::paths::{Paths, Place};
pub(crate) use self::signals::{Signal, Signals};
use crate::channel::Lane;
use crate::crypto::{Entropy, Session, Side, Workspace};
use crate::lane::{AckUrgency, Lanes, PacketBuilder};
use crate::link::{Arrival, BULK_ACK_DELAY, Link};
use crate::time::{AT_ONCE, Clock, NEVER, Nanos, SECOND};
use crate::wire::frame::{CloseKind, Frame, Frames, Number};
use crate::wire::handshake::{PublicKey, Settings};
use crate::wire::packet::{Described, Header};
use crate::wire::payload::Payload;
use crate::wire::{TAG_LEN, Violation};
use crate::{
    Cause, Channel, Config, ConnectionId, Credentials, Disconnect, MAX_DATAGRAM, Path, PathStats,
    SendError, Stats, Transmit,
};

const TRIM_INTERVAL: Nanos = 2 * SECOND;

/// A client that has finished its handshake with a server.
pub(crate) struct ProvenClient {
    pub(crate) session: Session,
    pub(crate) theirs: Settings,
    pub(crate) route: u16,
    pub(crate) identity: Option<Box<[u8]>>,
    /// Where the welcome went, unless it went to several places.
    pub(crate) welcomed: Option<(SocketAddr, crate::Carrier)>,
    pub(crate) welcomed_at: Nanos,
}

/// Whether a message asks for an ack.
#[derive(Clone, Copy)]
pub(crate) enum Ask {
    Always,
    IfLossy,
    Never,
}

/// The packet whose frames are being applied.
struct Received {
    place: Place,
    arrival: Arrival,
    /// How many packets have overtaken it, on any path.
    late: u64,
}

pub(crate) struct Connection {
    pub(crate) signals: Signals,
    id: ConnectionId,
    side: Side,
    phase: Phase,
    acceptance: Acceptance,
    /// A client has a dialer until the first sealed packet of the server.
    dialer: Option<Box<Dialer>>,
    packets: PacketSpace,
    paths: Paths,
    lanes: Lanes,
    activity: Activity,
    ack_delay: Nanos,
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
            acceptance: match side {
                Side::Client => Acceptance::Awaited,
                Side::Server => Acceptance::Undecided,
            },
            dialer: None,
            packets: PacketSpace::default(),
            paths,
            lanes: Lanes::new(&ours, config.send_buffer),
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
        let dialer = Dialer::new(now, addresses, config, initiator, static_key);
        let paths = Paths::client(now, dialer.first_path(), addresses, config);
        Self {
            dialer: Some(Box::new(dialer)),
            packets: PacketSpace::new(credentials.route),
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
        let address = if proven.welcomed == Some((path.remote, path.carrier)) {
            Address::proven(path)
        } else {
            Address::unproven(now, path, None, entropy)
        };
        let rtt = now - proven.welcomed_at;
        let paths = Paths::server(now, address, Link::new(now, rtt));
        let mut connection = Self {
            packets: PacketSpace::new(proven.route),
            identity: proven.identity,
            ..Self::new(now, id, Side::Server, config, paths)
        };
        connection.establish(now, proven.session, &proven.theirs, rtt);
        connection.signals.raise(Signal::Incoming);
        connection
    }

    fn establish(&mut self, now: Nanos, session: Session, theirs: &Settings, rtt: Nanos) {
        self.packets.establish(session, theirs.id);
        self.activity.agree(now, theirs);
        for path in self.paths.iter_mut() {
            path.link = Link::agreed(now, theirs, rtt);
        }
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
        from: Path,
        noise: &[u8],
        config: &Config,
    ) -> Option<KnownKey> {
        let dialer = self.dialer.as_mut()?;
        if dialer.shows_reset(now, from.remote, noise) {
            self.end(now, Cause::Reset, 0);
            return None;
        }
        let (path, rtt, agreement) = dialer.on_welcome(now, from, noise)?;
        let paths = Paths::client(now, path, dialer.addresses(), config);
        self.paths.replace_with(paths);
        self.establish(now, agreement.session, &agreement.theirs, rtt);
        agreement.next_key
    }

    /// What a client has until it is sure of its handshake.
    pub(crate) fn dialer(&mut self) -> Option<&mut Dialer> {
        self.dialer.as_deref_mut()
    }

    /// Whether it is a server's and waits to be accepted or refused.
    fn is_incoming(&self) -> bool {
        self.acceptance == Acceptance::Undecided
    }

    fn is_accepted(&self) -> bool {
        self.acceptance.is_given()
    }

    pub(crate) fn accept(&mut self) {
        if self.is_incoming() && !matches!(self.phase, Phase::Closing(..)) {
            self.acceptance = Acceptance::Unheard(self.packets.next_header().number);
            self.paths.lead.answer_at = AT_ONCE;
            self.signal_if_readable();
        }
    }

    pub(crate) fn is_readable(&self) -> bool {
        self.is_accepted() && self.lanes.has_message()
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
        ask: Ask,
    ) -> Result<(), SendError> {
        if !matches!(self.phase, Phase::Open) {
            return Err(SendError::Closed);
        }
        // Only a missing answer shows that it is time for another path.
        let asks = self.paths.are_several()
            || match ask {
                Ask::Always => true,
                Ask::IfLossy => self.paths.lead.link.is_lossy(),
                Ask::Never => false,
            };
        self.lanes.push(now, channel, message, asks)
    }

    /// Takes the next message, if there is one, and says whether a packet must leave because of it.
    pub(crate) fn recv(&mut self, channel: Channel, message: &mut Vec<u8>) -> Option<bool> {
        let has_credit = self
            .is_accepted()
            .then(|| self.lanes.pop(channel, message))??;
        if has_credit {
            self.paths.lead.answer_at = AT_ONCE;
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
        self.packets.route()
    }

    pub(crate) fn path(&self) -> Path {
        self.paths.lead.address.current()
    }

    pub(crate) fn path_stats(&self, now: Nanos, index: u8) -> Option<PathStats> {
        self.paths.stats(now, index)
    }

    pub(crate) fn stats(&self, clock: &Clock) -> Option<Stats> {
        self.activity.stats(&self.paths.lead.link, clock)
    }

    /// The record of a connection that has ended.
    pub(crate) fn disconnect(&self, clock: &Clock) -> Option<Disconnect> {
        let Phase::Closed(end, _) = &self.phase else {
            return None;
        };
        // A server acknowledges early messages before it decides whether to read them.
        let was_read = self.is_accepted() || self.lanes.acked_bytes() == 0;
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
        if self.is_incoming() || (!self.is_accepted() && self.lanes.is_flushed()) {
            return self.abort(now, code, reason);
        }
        self.lanes.ask_for_all(now, &self.paths.lead.link);
        self.paths.lead.owes_ping = !self.lanes.is_delivered();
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
        let is_flushed = self.is_accepted() && self.lanes.is_flushed();
        if !is_flushed && acked_before < self.lanes.acked_bytes() {
            self.flush(now, reason);
        } else if self.lanes.is_delivered() {
            self.begin_closing(now, reason);
        } else {
            self.abort(now, LIBRARY_CODE, &reason.undelivered());
        }
    }

    fn begin_closing(&mut self, now: Nanos, reason: Box<CloseReason>) {
        match self.packets.has_keys() {
            _ if !self.phase.is_live() => {}
            false => self.end(now, reason.cause(), 0),
            true => (self.dialer, self.phase) = (None, Phase::closing(reason)),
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
        (self.next_packet().0)
            .min(self.dialer.as_deref().map_or(NEVER, Dialer::hello_at))
            .min(self.expires_at())
            .min(self.phase.deadline(&self.lanes, self.is_accepted()))
            .min(self.paths.deadline(self.phase.is_live()))
    }

    fn expires_at(&self) -> Nanos {
        if self.phase.is_closed() {
            NEVER
        } else if self.acceptance == Acceptance::Awaited {
            let hinted = self.dialer.as_deref().map_or(NEVER, Dialer::give_up_at);
            hinted.min(self.activity.connect_timeout_at())
        } else {
            self.activity.idle_timeout_at(&self.paths.lead.link)
        }
    }

    fn run_timers(&mut self, now: Nanos) {
        if self.acceptance == Acceptance::Awaited {
            self.activity.allow_for_suspension(now, self.deadline());
        }
        if self.expires_at() <= now {
            let failure = self.dialer.as_deref().map(Dialer::failure);
            self.end(now, failure.unwrap_or(Cause::TimedOut), 0);
        }
        match &self.phase {
            phase if phase.deadline(&self.lanes, self.is_accepted()) > now => {}
            Phase::Flushing(reason, before) => self.end_flush(now, reason.clone(), before.acked),
            _ => self.end(now, Cause::Local, 0),
        }
        self.paths.end_trials(now);
        self.review_paths(now);
        if self.trim_at <= now {
            self.trim_at = now + TRIM_INTERVAL;
            self.lanes.trim();
        }
    }

    fn review_paths(&mut self, now: Nanos) {
        if self.phase.is_live() {
            self.paths.review(now);
        }
    }

    /// Takes in a sealed packet. Returns whether it was authentic and new; if not, nothing changes.
    pub(crate) fn receive(
        &mut self,
        now: Nanos,
        path: Path,
        header: Header,
        packet: &[u8],
        workspace: &mut Workspace,
    ) -> bool {
        if self.phase.is_closed() {
            return false;
        }
        let Some(Opened { number, len, late }) = self.packets.open(header, packet, workspace)
        else {
            return false;
        };
        let (frames, len) = (Frames::new(&workspace.plaintext[..len]), packet.len());
        trace!("{} < {} #{number} {len} B: {frames}", self.id, path.remote);

        self.dialer = None;
        let (tag, entropy) = (frames.tag, &mut workspace.entropy);
        let place = match (tag, self.side) {
            (Some(tag), Side::Server) => Some(self.paths.admit(now, tag, path, entropy)),
            _ => self.paths.find(tag.map_or(0, |tag| tag.id)),
        };
        let Some(place) = place else {
            self.fail(now, "a packet names a path that the client does not have");
            return true;
        };
        let ends_outage = self.activity.on_heard(now) && self.paths.lead.link.is_silent(now);
        let numbers = (number, tag.map(|tag| tag.sequence));
        let packet = Received {
            place,
            arrival: (self.paths.at(place)).on_received(now, path, numbers, len, entropy),
            late,
        };

        let (mut has_message, mut answer_at) = (false, NEVER);
        let handled = frames.into_iter().try_for_each(|frame| {
            let frame = frame?;
            has_message |= frame.has_message();
            answer_at = answer_at.min(match self.on_frame(now, frame, &packet)? {
                AckUrgency::Unasked => NEVER,
                AckUrgency::Delayed => now + self.ack_delay,
                AckUrgency::Prompt => now + BULK_ACK_DELAY,
                AckUrgency::AtOnce => AT_ONCE,
            });
            Ok(())
        });
        if let Err(Violation(reason)) = handled {
            self.fail(now, reason);
        }
        let (is_bare, path) = (handled.is_ok() && !has_message, self.paths.at(place));
        path.answer_at = path.answer_at.min(answer_at);
        path.received.count(len, is_bare);
        self.review_paths(now);
        let link = &mut self.paths.lead.link;
        self.activity.count_received(now, len, is_bare, link);
        // A link that has only stalled is still delivering what was sent.
        if ends_outage && packet.arrival.follows_loss {
            self.lanes.catch_up(now, link);
        }
        self.signal_if_writable();
        true
    }

    fn signal_if_writable(&mut self) {
        if matches!(self.phase, Phase::Open) && self.lanes.take_writable() {
            self.signals.raise(Signal::Writable);
        }
    }

    fn on_frame(
        &mut self,
        now: Nanos,
        frame: Frame<'_>,
        packet: &Received,
    ) -> Result<AckUrgency, Violation> {
        let &Received {
            place,
            arrival,
            late,
        } = packet;
        match frame {
            // What an overtaken packet says of the peer's state is out of date.
            Frame::Heard(_) | Frame::Ack(_) if arrival.is_overtaken => {}
            Frame::Heard(Number::Low(_)) if late > 0 => {}
            // A faster path may overtake all of the lead's packets, so their acks count if they can
            // be read. Each shows as lost only what the `heard` beside it covers.
            Frame::Ack(ack)
                if late > 0 && (place != Place::LEAD || matches!(ack.through, Number::Low(_))) => {}
            Frame::Data(_) | Frame::Datagram(_) if !self.phase.is_live() => {}
            Frame::Padding => {}
            Frame::Ping => return Ok(AckUrgency::AtOnce),
            Frame::Heard(number) => {
                let heard = self.packets.on_heard(number)?;
                self.paths.at(place).on_heard(now, heard);
                self.acceptance.on_heard(heard);
            }
            Frame::Report(report) => {
                let delay = self.paths.at(place).link.on_report(now, report, arrival);
                self.paths.on_delay(now, place, delay);
            }
            Frame::Ack(ack) => self.lanes.on_ack(now, ack, &mut self.paths.lead.link)?,
            Frame::Data(data) => {
                self.paths.at(place).owes_bulk_ack |= data.channel.lane == Lane::Bulk;
                let (answer, has_message) = self.lanes.on_data(data, late)?;
                if has_message && self.is_accepted() {
                    self.signals.raise(Signal::Readable);
                }
                // Data that came first by another path must be answered on this one too.
                let is_owed = answer == AckUrgency::Unasked && self.paths.are_several();
                return Ok(if is_owed { AckUrgency::Delayed } else { answer });
            }
            Frame::Datagram(message) => {
                self.lanes.on_datagram(message)?;
                self.signal_if_readable();
            }
            Frame::Challenge(token) => {
                self.paths.at(place).on_challenge(token);
                return Ok(AckUrgency::AtOnce);
            }
            Frame::Response(token) => self.paths.at(place).on_response(now, token),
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
        if !self.is_accepted() && self.phase.is_live() {
            self.acceptance = Acceptance::Known;
            self.signals.raise(Signal::Connected);
            self.signal_if_readable();
        }
        Ok(AckUrgency::Delayed)
    }

    /// When a sealed packet next leaves, and on which path. Sending one must push this on, or use
    /// up a bounded backlog.
    fn next_packet(&self) -> (Nanos, Place) {
        let lead = self.lead_sends_at();
        let is_open = self.is_accepted() && self.phase.is_live();
        match self.paths.next_other(&self.lanes) {
            Some((at, place)) if is_open && at < lead => (at, place),
            _ => (lead, Place::LEAD),
        }
    }

    fn lead_sends_at(&self) -> Nanos {
        let lead = &self.paths.lead;
        if !self.packets.has_keys() || !lead.can_send() {
            return NEVER;
        }
        if !self.phase.is_live() {
            return self.phase.send_at();
        }
        if lead.owes_ping {
            return AT_ONCE;
        }
        let spacing = lead.spacing();
        let data = (!self.is_incoming()).then(|| self.lanes.send_at(&lead.link, spacing));
        let ping_at = self.paths.are_several().then(|| lead.ping_at());
        let is_opening = self.acceptance.must_be_told() || !self.packets.has_received();
        (data.unwrap_or(NEVER).min(ping_at.unwrap_or(NEVER)))
            .min(lead.answer_at.max(spacing.upkeep_at))
            .min(lead.ask_at(self.activity.cycle()))
            .min(self.activity.keep_alive_at(is_opening))
            .min(lead.address.challenge_at())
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
            if let Some(place) = self.paths.find(hello.path.index) {
                self.paths.at(place).sent.count(hello.len, false);
            }
            self.activity.on_kept_alive(now);
            (self.activity).count_sent(now, hello.len, false, &self.paths.lead.link);
            return Some(hello);
        }
        let (due, place) = self.next_packet();
        if due > now {
            return None;
        }
        let header = self.packets.next_header();
        let cycle = match place {
            Place::LEAD => self.activity.cycle(),
            _ => OpenPath::STANDBY_CYCLE,
        };
        let path = self.paths.at(place);
        path.link.sheds_echoes = sheds_echoes;
        let (to, number) = (path.next_hop(now, cycle), header.number);
        let room = path.budget() - header.len() - TAG_LEN;
        let mut payload = Payload::new(&mut workspace.plaintext[..room]);
        self.write_frames(now, number, place, &mut payload);
        let written = payload.written();
        let len = self.packets.seal(&mut workspace.cipher, written, buffer)?;
        trace!(
            "{} > {} #{number} {len} B: {}",
            self.id,
            to.remote,
            Frames::new(written)
        );

        self.paths.at(place).on_sent(now, number, len, &payload);
        if place == Place::LEAD {
            self.activity.on_kept_alive(now);
        }
        (self.activity).count_sent(now, len, !payload.has_message, &self.paths.lead.link);
        match self.phase.is_live() {
            true => self.paths.review(now),
            false => self.paths.rotate(now),
        }
        Some(Transmit::new(to, len))
    }

    /// Seals any bytes as the next packet, as a hostile peer could.
    #[cfg(fuzzing)]
    pub(crate) fn forge(
        &mut self,
        cipher: &mut crate::crypto::PacketCipher,
        payload: &[u8],
        buffer: &mut [u8; MAX_DATAGRAM],
    ) -> Option<Transmit> {
        let header = self.packets.next_header();
        let payload = &payload[..payload.len().min(MAX_DATAGRAM - header.len() - TAG_LEN)];
        let len = self.packets.seal(cipher, payload, buffer)?;
        (self.paths.lead.link).on_sent(AT_ONCE, header.number, len, false, false);
        Some(Transmit::new(self.path(), len))
    }

    fn write_frames(&mut self, now: Nanos, number: u64, place: Place, payload: &mut Payload<'_>) {
        let (tag, is_incoming) = (self.paths.tag(place), self.is_incoming());
        let (has_mirror, is_mirror) = (self.paths.has_mirror(), self.paths.is_mirror(place));
        let path = self.paths.at(place);
        if let Some(tag) = tag {
            payload.path(tag);
            path.owes_ping |= path.ping_at() <= now;
        }
        payload.heard(self.packets.heard(path.heard, tag.is_some()));
        if self.acceptance.must_be_told() {
            payload.accept();
        }
        path.write_validation(payload);
        if !self.phase.is_live() {
            let rtt = path.link.rtt.smoothed();
            return self.phase.write(now, rtt, &self.lanes, payload);
        }
        let has_report = path.write_report_and_ping(now, payload);
        // Congestion control times the acks of bulk data, and must not time two paths at once.
        let acks_bulk = path.owes_bulk_ack || place == Place::LEAD;
        let has_acked_all = self.lanes.write_acks(payload, acks_bulk);
        path.owes_bulk_ack &= !has_acked_all;
        path.answer_at = if has_acked_all { NEVER } else { AT_ONCE };
        let out = &mut PacketBuilder {
            now,
            number,
            plan: path.link.plan(now, has_report),
            whole_offsets: has_mirror,
            payload,
            link: &mut path.link,
        };
        match place {
            _ if is_incoming => return,
            Place::LEAD => self.lanes.write_data(out),
            _ if is_mirror => self.lanes.write_mirror(out),
            _ => {}
        }
        // The close waits for the last ack, so that ack should not wait.
        if matches!(self.phase, Phase::Flushing(..)) && payload.asks && self.lanes.is_sent() {
            payload.ping();
        }
        self.signal_if_writable();
    }
}
