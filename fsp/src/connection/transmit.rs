//! Deciding when a packet leaves, and what it carries.

use log::trace;

use super::{Connection, Phase};
use crate::crypto::{PacketCipher, Side, Workspace};
use crate::lane::{Departure, REPEAT};
use crate::time::{AT_ONCE, MS, NEVER, Nanos};
use crate::wire::frame::{Frames, Number};
use crate::wire::packet::{Described, Header, TAG_LEN};
use crate::wire::payload::Payload;
use crate::{MAX_DATAGRAM, Transmit};

/// A smaller budget than this might not hold the longest header and the fixed frames.
const MIN_PACKET: usize = 8 + Payload::MIN_LEN + TAG_LEN;
/// The keep-alive of a side that has stopped hearing the peer. Its address may have changed, and
/// then only its own packets can tell the peer where it is.
const ANXIOUS_KEEP_ALIVE: Nanos = 200 * MS;

impl Connection {
    /// When a sealed packet next leaves. Sending one must push this on, or use up a bounded backlog.
    pub(super) fn send_at(&self) -> Nanos {
        if self.session.is_none() || self.paths.budget() < MIN_PACKET {
            return NEVER;
        }
        if !self.is_live() {
            return self.farewell_at();
        }
        if self.owes_ping {
            return AT_ONCE;
        }
        let data = if self.is_incoming() {
            NEVER
        } else {
            self.lanes.send_at(&self.link)
        };
        data.min(self.answer_at)
            .min(self.keep_alive_at())
            .min(self.paths.challenge_at())
    }

    fn keep_alive_at(&self) -> Nanos {
        let is_opening = self.accept_unheard.is_some() || self.link.received.highest() == 0;
        let interval = if is_opening {
            REPEAT.min(self.keep_alive)
        } else {
            self.keep_alive
        };
        let missed = self.last_heard + 2 * self.peer_keep_alive;
        (self.last_sent + interval).min(missed.max(self.last_sent + ANXIOUS_KEEP_ALIVE))
    }

    /// Runs the timers that are due, and writes a packet if one is.
    pub(crate) fn poll_transmit(
        &mut self,
        now: Nanos,
        buffer: &mut [u8; MAX_DATAGRAM],
        workspace: &mut Workspace,
        sheds_echoes: bool,
    ) -> Option<Transmit> {
        let Workspace {
            entropy,
            cipher,
            plaintext,
        } = workspace;
        self.run_timers(now);
        if let Some(dialer) = &mut self.dialer
            && let Some(hello) = dialer.write_hello(now, entropy, buffer)
        {
            trace!(
                "{} > {} {}",
                self.id,
                hello.path.remote,
                Described(&buffer[..hello.len])
            );
            self.count_sent(now, hello.len, false);
            return Some(hello);
        }
        if self.send_at() > now {
            return None;
        }
        self.link.sheds_echoes = sheds_echoes;
        let header = self.next_header();
        let mut payload =
            Payload::new(&mut plaintext[..self.paths.budget() - header.len() - TAG_LEN]);
        self.write_frames(now, header.number, &mut payload);
        let transmit = self.seal(cipher, header, payload.written(), buffer)?;
        self.link.on_sent(now, payload.asks);
        self.paths.on_sent(now, transmit.len);
        self.count_sent(now, transmit.len, !payload.has_message);
        Some(transmit)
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

    fn seal(
        &self,
        cipher: &mut PacketCipher,
        header: Header,
        payload: &[u8],
        buffer: &mut [u8; MAX_DATAGRAM],
    ) -> Option<Transmit> {
        let (path, number) = (self.paths.current(), header.number);
        let len = cipher.seal(self.session.as_ref()?, header, payload, buffer);
        trace!(
            "{} > {} #{number} {len} B: {}",
            self.id,
            path.remote,
            Frames::new(payload)
        );
        Some(Transmit::new(path, len))
    }

    /// Seals any bytes as the next packet, as a hostile peer could.
    #[cfg(fuzzing)]
    pub(crate) fn forge(
        &mut self,
        now: Nanos,
        cipher: &mut PacketCipher,
        payload: &[u8],
        buffer: &mut [u8; MAX_DATAGRAM],
    ) -> Option<Transmit> {
        let header = self.next_header();
        let len = payload.len().min(MAX_DATAGRAM - header.len() - TAG_LEN);
        let transmit = self.seal(cipher, header, &payload[..len], buffer)?;
        self.link.on_sent(now, false);
        Some(transmit)
    }

    fn count_sent(&mut self, now: Nanos, len: usize, is_bare_ack: bool) {
        self.last_sent = now;
        self.sent.count(len, is_bare_ack);
        self.this_second(now).sent += 1;
    }

    fn write_frames(&mut self, now: Nanos, number: u64, payload: &mut Payload<'_>) {
        payload.heard(Number::new(
            self.link.received.highest(),
            self.peer_numbers_long,
        ));
        if self.accept_unheard.is_some() {
            payload.accept();
        }
        if let Some(token) = self.paths.challenge() {
            payload.challenge(token);
        }
        if let Some(token) = self.owed_response.take() {
            payload.response(token);
        }
        if !self.is_live() {
            return self.write_farewell(now, payload);
        }
        if let Some(report) = self.link.take_report(now) {
            payload.report(report);
        }
        // Until the server has been heard, every packet of a client asks whether it is there.
        let is_unheard = self.side == Side::Client && self.link.received.highest() == 0;
        if std::mem::take(&mut self.owes_ping) || is_unheard {
            payload.ping();
        }
        self.answer_at = if self.lanes.write_acks(payload) {
            NEVER
        } else {
            AT_ONCE
        };
        if !self.is_incoming() {
            self.write_data(now, number, payload);
        }
    }

    fn write_data(&mut self, now: Nanos, number: u64, payload: &mut Payload<'_>) {
        let plan = self.link.plan(now);
        self.lanes.write_data(&mut Departure {
            now,
            number,
            plan,
            payload,
            link: &mut self.link,
        });
        // The close waits for the last ack, so that ack should not wait.
        if matches!(self.phase, Phase::Flushing { .. }) && payload.asks && self.lanes.is_sent() {
            payload.ping();
        }
        self.signal_if_writable();
    }
}
