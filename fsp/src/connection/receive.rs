//! Taking in a sealed packet: check for replay, authenticate, and only then change state.

use log::trace;

use super::{Connection, Phase, Signal};
use crate::Path;
use crate::crypto::{Side, Workspace};
use crate::lane::Answer;
use crate::link::BULK_ACK_DELAY;
use crate::time::{AT_ONCE, NEVER, Nanos};
use crate::wire::frame::{Frame, Frames};
use crate::wire::packet::Header;
use crate::wire::{Violation, expand};

impl Connection {
    /// Returns whether the packet was authentic and new.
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
        let Some(session) = &self.session else {
            return false;
        };
        if matches!(self.phase, Phase::Ended { .. }) || self.link.received.has_seen(number) {
            return false;
        }
        let Some(len) = workspace.open(session, Header { number, ..header }, packet) else {
            return false;
        };
        let frames = Frames::new(&workspace.plaintext[..len]);
        trace!(
            "{} < {} #{number} {} B: {frames}",
            self.id,
            path.remote,
            packet.len()
        );

        self.dialer = None;
        let gap = now - std::mem::replace(&mut self.last_heard, now);
        let ends_outage = gap > 2 * self.peer_keep_alive && self.link.is_silent(now);
        self.link.on_received(number, gap);
        if number > highest {
            self.peer_numbers_long = header.long;
            if self.side == Side::Server {
                self.paths.follow(now, path, &mut workspace.entropy);
            }
        }
        self.paths.on_received(path, packet.len());

        let has_message = self.on_frames(now, frames, highest.saturating_sub(number));
        if let Err(Violation(reason)) = has_message {
            self.fail(now, reason);
        }
        self.received.count(packet.len(), has_message == Ok(false));
        self.this_second(now).received += 1;
        if ends_outage {
            self.lanes.catch_up(now, &mut self.link);
        }
        self.signal_if_writable();
        true
    }

    pub(super) fn signal_if_writable(&mut self) {
        if self.is_open() && self.lanes.take_writable() {
            self.signals.raise(Signal::Writable);
        }
    }

    /// Returns whether any frame held a message, or part of one.
    fn on_frames(
        &mut self,
        now: Nanos,
        frames: Frames<'_>,
        lateness: u64,
    ) -> Result<bool, Violation> {
        let mut has_message = false;
        let mut acked_channels = 0_u16;
        for frame in frames {
            let frame = frame?;
            // An ack costs a walk over the send queue, so a packet may not be packed with them.
            if let Frame::Ack(ack) = frame {
                let channel = 1 << ack.channel.to_wire();
                if acked_channels & channel != 0 {
                    return Err(Violation("a packet has two acks for one channel"));
                }
                acked_channels |= channel;
            }
            has_message |= match frame {
                Frame::Data(data) => !data.bytes.is_empty(),
                other => matches!(other, Frame::Datagram(_)),
            };
            let delay = match self.on_frame(now, frame, lateness)? {
                Answer::Unasked => NEVER,
                Answer::Delayed => now + self.ack_delay,
                Answer::Prompt => now + BULK_ACK_DELAY,
                Answer::AtOnce => AT_ONCE,
            };
            self.answer_at = self.answer_at.min(delay);
        }
        Ok(has_message)
    }

    fn on_frame(
        &mut self,
        now: Nanos,
        frame: Frame<'_>,
        lateness: u64,
    ) -> Result<Answer, Violation> {
        match frame {
            // What an overtaken packet says of the peer's state is out of date.
            Frame::Heard(_) | Frame::Ack(_) | Frame::Report(_) if lateness > 0 => {}
            Frame::Data(_) | Frame::Datagram(_) if !self.is_live() => {}
            Frame::Skipped => {}
            Frame::Ping => return Ok(Answer::AtOnce),
            Frame::Heard(number) => {
                self.link.on_heard(now, number)?;
                self.accept_unheard
                    .take_if(|first| *first <= self.link.peer_heard());
            }
            Frame::Report(report) => {
                if self.link.on_report(now, report) {
                    return Ok(Answer::AtOnce);
                }
            }
            Frame::Ack(ack) => self.lanes.on_ack(now, ack, &mut self.link)?,
            Frame::Data(data) => {
                let (answer, has_message) = self.lanes.on_data(data, lateness)?;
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
                return Ok(Answer::AtOnce);
            }
            Frame::Response(token) => {
                if self.paths.on_response(token) {
                    self.link.on_new_path(now);
                }
            }
            Frame::Accept => return self.on_accept(),
            Frame::Close(close) => self.on_close(now, close),
            Frame::Closed => self.on_closed(now),
        }
        Ok(Answer::Unasked)
    }

    fn on_accept(&mut self) -> Result<Answer, Violation> {
        if self.side == Side::Server {
            return Err(Violation("a client sent an accept"));
        }
        if !self.accepted && self.is_live() {
            self.accepted = true;
            self.signals.raise(Signal::Connected);
            self.signal_if_readable();
        }
        Ok(Answer::Delayed)
    }
}
