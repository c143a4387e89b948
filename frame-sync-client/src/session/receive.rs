//! Takes in what relays say.

use std::time::Duration;

use frame_sync_proto::internal::{
    Down, Entrance as Start, HISTORY_PIECE, MAX_NOTE, Malformed, Notice, Reader, Request, Seal,
    Status, Welcome, close_code,
};
use frame_sync_proto::{Refusal, RefusalKind, Role, Verdict, VerdictKind};
use fsp::{Cause, Channel, ConnectionId, Disconnect};

use super::candidate::Candidate;
use super::net::{HISTORY, MAIN, SIDE, SNAPSHOTS};
use super::upkeep::SentRequests;
use super::{Entrance, Primary, Session};
use crate::error::Error;
use crate::event::{Event, State};

const REDIAL: Duration = Duration::from_millis(100);
const REDIAL_AFTER_REFUSAL: Duration = Duration::from_millis(700);

impl Session {
    /// Handles the endpoint's events, and tells whether there were any.
    pub(super) fn take_events(&mut self) -> bool {
        let mut any = false;
        while let Some(event) = self.net.endpoint.poll_event() {
            any = true;
            match event {
                fsp::Event::Connected(id) => {
                    if let Some(inquiry) = self.candidate_of(id).and_then(|c| c.inquiry.as_mut()) {
                        inquiry.connected = true;
                    }
                }
                fsp::Event::Readable(id) => self.read(id),
                fsp::Event::Closed(id, disconnect) => self.on_closed(id, &disconnect),
                _ => {}
            }
        }
        any
    }

    fn candidate_of(&mut self, id: ConnectionId) -> Option<&mut Candidate> {
        self.candidates
            .iter_mut()
            .find(|candidate| candidate.id() == Some(id))
    }

    fn is_primary(&self, id: ConnectionId) -> bool {
        self.primary
            .as_ref()
            .is_some_and(|primary| primary.id == id)
    }

    fn read(&mut self, id: ConnectionId) {
        let mut message = std::mem::take(&mut self.incoming);
        for channel in [MAIN, SIDE, HISTORY, SNAPSHOTS, Channel::DATAGRAM] {
            // What overtook the welcome on another channel waits there for it.
            if channel != MAIN && self.candidate_of(id).is_some() {
                break;
            }
            while self.net.endpoint.recv(id, channel, &mut message) {
                let handled = Reader::new(&message)
                    .get()
                    .and_then(|down| self.on_message(id, down));
                if let Err(error) = handled {
                    self.reject(id, error);
                }
            }
        }
        self.incoming = message;
    }

    /// Ends a connection whose relay makes no sense. The search starts over.
    fn reject(&mut self, id: ConnectionId, error: Malformed) {
        log::debug!("connection {id}: {error}");
        self.net.hang_up(id, close_code::SWITCHING);
        if let Some(index) = self.forget(id) {
            self.candidates[index].trouble = Some(format!("it sent {error}"));
            self.candidates[index].dial_at = self.now + REDIAL_AFTER_REFUSAL;
        }
    }

    /// Lets go of a connection, and gives its relay if it was the primary or an inquiry.
    fn forget(&mut self, id: ConnectionId) -> Option<usize> {
        self.search.awaited.take_if(|awaited| awaited.id == id);
        if self.is_primary(id) {
            return self.take_primary().map(|primary| primary.relay);
        }
        let index = self
            .candidates
            .iter()
            .position(|candidate| candidate.id() == Some(id))?;
        self.candidates[index].inquiry = None;
        Some(index)
    }

    fn on_closed(&mut self, id: ConnectionId, disconnect: &Disconnect) {
        let was_primary = self.is_primary(id);
        if was_primary {
            log::debug!("lost the relay: {disconnect:#}");
            let last = disconnect.stats();
            self.past_stats = Some(
                self.past_stats
                    .map_or(last, |past| super::net::add_counters(last, &past)),
            );
        }
        let was_former = self.former.take_if(|former| *former == id).is_some();
        let refusal = refusal_of(disconnect.cause());
        let index = self.forget(id);
        if let Some(index) = index {
            let candidate = &mut self.candidates[index];
            candidate.dial_at = self.now
                + if refusal.is_some() {
                    REDIAL_AFTER_REFUSAL
                } else {
                    REDIAL
                };
            candidate.refusal.clone_from(&refusal);
            if !matches!(disconnect.cause(), Cause::NoAnswer) {
                candidate.trouble = Some(disconnect.cause().to_string());
            }
        }
        let Some(refusal) = refusal.filter(|_| self.over.is_none()) else {
            return;
        };
        match refusal.kind() {
            RefusalKind::Left if self.requests.leave => self.conclude(State::Left),
            RefusalKind::Replaced | RefusalKind::Removed | RefusalKind::Left
                if index.is_some() || was_former =>
            {
                self.fail(Error::Refused(refusal));
            }
            RefusalKind::Ended | RefusalKind::Limit if was_primary => {
                self.give_up(Error::Refused(refusal))
            }
            _ => {}
        }
    }

    fn on_message(&mut self, id: ConnectionId, message: Down<'_>) -> Result<(), Malformed> {
        match message {
            Down::Notice(Notice::Welcome(welcome)) => self.on_welcome(id, welcome)?,
            Down::Notice(Notice::Propose { ballot, tail_from }) => {
                self.on_propose(id, ballot, tail_from)
            }
            Down::Notice(Notice::Status(status)) => self.on_status(id, status),
            Down::Notice(Notice::Ticket { ticket }) => self.on_ticket(id, ticket)?,
            _ if !self.is_primary(id) => {}
            Down::Frame { seal, body } => self.on_frame(seal, body)?,
            Down::Notice(notice) => self.on_notice(id, notice)?,
        }
        Ok(())
    }

    fn on_status(&mut self, id: ConnectionId, status: Status) {
        if let Status::Ended {
            instance,
            outcome: Some(outcome),
            ..
        } = &status
            && self.setup().is_some_and(|own| own.instance() == *instance)
        {
            self.outcome = Some(outcome.clone());
        }
        let Some(candidate) = self.candidate_of(id) else {
            return;
        };
        candidate.refusal = match &status {
            Status::Declined(refusal) | Status::Ended { refusal, .. } => Some(refusal.clone()),
            _ => None,
        };
        if let Some(inquiry) = &mut candidate.inquiry {
            inquiry.status = Some(status);
        }
    }

    fn on_ticket(&mut self, id: ConnectionId, ticket: &str) -> Result<(), Malformed> {
        if self.ticket().is_none() {
            let ticket = ticket
                .parse()
                .map_err(|_| Malformed("a ticket that cannot be read"))?;
            self.entrance = Entrance::Ticket(ticket);
            self.forget(id);
            self.net.hang_up(id, close_code::DONE);
        }
        Ok(())
    }

    fn on_welcome(&mut self, id: ConnectionId, welcome: Welcome) -> Result<(), Malformed> {
        let asked = |c: &Candidate| c.inquiry.as_ref().is_some_and(|i| i.id == id && i.asked);
        let own = self
            .primary
            .as_ref()
            .filter(|primary| primary.id == id)
            .map(|p| p.relay);
        let Some(relay) = own.or(self.candidates.iter().position(asked)) else {
            return Ok(());
        };
        let Welcome {
            setup,
            epoch,
            rates,
            holder,
            next_command,
            resume,
            pass,
        } = welcome;
        if epoch < self.floor(setup.instance()) {
            return Err(Malformed(
                "a welcome to an epoch that this client has left behind",
            ));
        }
        let other_run = self
            .setup()
            .is_some_and(|mine| mine.instance() != setup.instance());
        let had_frames = self.history.has_started();
        let jumped = !matches!(resume.entrance, Start::Continue(_));
        self.history.enter(setup, resume.entrance)?;
        if other_run {
            self.outcome = None;
        }
        self.outbox.resume_at(next_command)?;
        (self.holder, self.rates, self.pass) = (holder, rates, pass);
        self.on_entered(resume.forked || (other_run && had_frames), jumped);
        if resume.forked || self.outbox.is_sending_again() {
            self.announce_rewind();
        }

        let previous = self.welcomed.replace((relay, epoch));
        let moved = previous.is_some_and(|(_, before)| before != epoch) && had_frames;
        if let Some(former) = self.former.take() {
            let elsewhere = previous.is_some_and(|(before, _)| before != relay);
            self.net.hang_up(
                former,
                if elsewhere {
                    close_code::MOVED
                } else {
                    close_code::SWITCHING
                },
            );
        }
        self.candidates[relay]
            .inquiry
            .take_if(|inquiry| inquiry.id == id);
        self.candidates[relay].refusal = None;
        self.close_search();
        self.primary = Some(Primary {
            id,
            relay,
            majority: true,
            draining: false,
            sent: SentRequests::new(self.now),
        });
        self.net.request(self.now, id, &Request::Seated { epoch });
        let relay = self.candidates[relay].name.clone();
        if previous.is_none() {
            self.events.push(Event::Connected { relay });
        } else if moved {
            self.events.push(Event::Moved { relay });
        }
        self.settle_commands();
        Ok(())
    }

    fn on_frame(&mut self, seal: Option<Seal>, body: &[u8]) -> Result<(), Malformed> {
        let was_in_gap = self.has_unsettled_commands();
        let (frame, epoch) = self.history.push(body, seal)?;
        self.feeder.note_arrival(frame, self.now);
        if let Some((_, own)) = &mut self.welcomed {
            *own = epoch.max(*own);
        }
        // Commands in a gap of the log are settled by its history, not by each new frame.
        if !was_in_gap {
            self.settle_commands();
        }
        Ok(())
    }

    fn on_notice(&mut self, id: ConnectionId, notice: Notice<'_>) -> Result<(), Malformed> {
        match notice {
            Notice::Roster(roster) => {
                self.roster.clear();
                self.roster.extend(roster.links());
                if let Some(primary) = &mut self.primary {
                    primary.majority = roster.majority;
                }
            }
            Notice::Move => {
                if let Some(primary) = &mut self.primary {
                    primary.draining = true;
                }
            }
            Notice::Verdict(verdict) => self.on_verdict(verdict),
            Notice::Outcome(outcome) => self.outcome = Some(outcome),
            Notice::PauseDenied => self.events.push(Event::PauseDenied),
            Notice::Side { from, bytes } if bytes.len() <= MAX_NOTE => {
                self.events.push(Event::Side {
                    from,
                    bytes: bytes.to_vec(),
                })
            }
            Notice::Fetch(fetch) => {
                let mut bodies = Vec::new();
                let segment = self.history.serve(fetch, HISTORY_PIECE, &mut bodies);
                self.net
                    .send(self.now, id, HISTORY, &Request::History { segment });
            }
            Notice::History { before, segment } => self.on_history(before, segment)?,
            Notice::Save(order) => self.feeder.order_save(order),
            Notice::Snapshot {
                chain,
                voucher,
                piece,
            } => self.on_snapshot_piece(chain, voucher, &piece),
            Notice::NoSnapshot { for_good } => self.on_no_snapshot(for_good),
            _ => {}
        }
        Ok(())
    }

    fn on_verdict(&mut self, verdict: Verdict) {
        self.events.push(Event::Verdict(verdict));
        let named = self
            .role()
            .and_then(Role::seat)
            .is_some_and(|seat| verdict.seats.contains(seat));
        if named && verdict.kind == VerdictKind::Diverged {
            self.on_diverged();
        }
    }
}

/// The refusal that a connection's end amounts to.
fn refusal_of(cause: &Cause) -> Option<Refusal> {
    let (kind, message) = match cause {
        Cause::Peer { code, reason, .. } | Cause::Refused { code, reason, .. } => {
            (RefusalKind::from_code(*code)?, reason.clone())
        }
        Cause::WrongKey => (
            RefusalKind::WrongKey,
            "wrong key: the ticket was not signed with this relay's secret, or was altered".into(),
        ),
        Cause::WrongVersion { .. } => (RefusalKind::Version, cause.to_string()),
        Cause::Full => (
            RefusalKind::Full,
            "the relay is full: it has reached its limit of connections".into(),
        ),
        _ => return None,
    };
    Some(Refusal::new(kind, message))
}
