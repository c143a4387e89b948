//! The connections to the ticket's relays: the primary, on which the match is played, and an inquiry
//! with each other relay while the primary is missing or in doubt.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use frame_sync_proto::internal::{
    Malformed, Offer, Request, RoomRequest, Status, Wire, close_code,
};
use frame_sync_proto::{Epoch, Refusal, RefusalKind, Role, Ticket};
use fsp::{Cause, Channel, ConnectionId, Disconnect, Endpoint, Entropy, PathStats, Stats};
use web_time::Instant;

use super::candidate::{Candidate, Inquiry};
use super::net::{MAIN, Net, add_counters};
use super::options::{Entrance, Options};
use super::seat_request::request_for_seat;
use crate::error::Error;

/// The relay sends something every 250 ms, so this much silence means trouble.
pub(super) const STALL: Duration = Duration::from_secs(1);
const OFFER_INTERVAL: Duration = Duration::from_millis(500);
/// How long a relay that the match has left is sought, to show it so. A seat that is absent from it
/// for less than this cannot be made to forfeit there.
const FORMER_SEARCH: Duration = Duration::from_secs(30);
const REDIAL: Duration = Duration::from_millis(100);
const REDIAL_AFTER_REFUSAL: Duration = Duration::from_millis(700);

/// The connection that the match is played on.
#[derive(Clone, Copy, Debug)]
pub(super) struct Primary {
    pub(super) id: ConnectionId,
    pub(super) relay: usize,
    /// The relay last said that it hears a majority.
    pub(super) majority: bool,
    /// How many seats can reach its lobby.
    pub(super) reach: u8,
    /// The relay asked its clients to move.
    pub(super) draining: bool,
}

/// What a connection was to the client.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Use {
    Primary,
    Inquiry,
    /// A primary that was given up.
    Former,
}

pub(super) struct Links {
    net: Net,
    entrance: Entrance,
    /// What an open relay is asked for a ticket. It gives the same seat if that must be repeated.
    seat_request: Option<RoomRequest>,
    candidates: Vec<Candidate>,
    primary: Option<Primary>,
    /// It stays open so that its relay can be told where the client went.
    former: Option<ConnectionId>,
    /// The last primary, until its relay has confirmed the goodbye.
    closing: Option<ConnectionId>,
    /// The relay and the latest epoch of the last primary.
    welcomed: Option<(usize, Epoch)>,
    /// The relay that the match was last taken from, and until when to seek it.
    deposed: Option<(usize, Instant)>,
    /// The statistics of the connections before the primary, summed up.
    past_stats: Option<Stats>,
}

impl Links {
    pub(super) fn new(
        now: Instant,
        entrance: Entrance,
        options: &Options,
        random: &mut Entropy,
    ) -> Result<Self, Error> {
        let (relays, seat_request) = match &entrance {
            Entrance::Ticket(ticket) => (ticket.claims().relays(), None),
            Entrance::Open {
                relay,
                params,
                player,
            } => {
                let request = request_for_seat(random.bytes(), (relay, player), params)?;
                (std::slice::from_ref(relay), Some(request))
            }
        };
        Ok(Self {
            net: Net::new(options, random.bytes())?,
            candidates: relays
                .iter()
                .map(|name| Candidate::new(name, now))
                .collect(),
            entrance,
            seat_request,
            primary: None,
            former: None,
            closing: None,
            welcomed: None,
            deposed: None,
            past_stats: None,
        })
    }

    pub(super) fn endpoint(&self) -> &Endpoint {
        &self.net.endpoint
    }

    pub(super) fn endpoint_mut(&mut self) -> &mut Endpoint {
        &mut self.net.endpoint
    }

    pub(super) fn set_build(&mut self, build: Option<String>) {
        self.net.build = build;
    }

    pub(super) fn net(&mut self) -> &mut Net {
        &mut self.net
    }

    pub(super) fn path_stats(&self, index: u8) -> Option<PathStats> {
        self.net
            .path_stats(self.primary.map(|primary| primary.id), index)
    }

    /// The base URL of the relay that is dialled as `remote`.
    #[cfg(any(feature = "websocket", target_family = "wasm"))]
    pub(super) fn web_url(&self, remote: SocketAddr) -> Option<&str> {
        let has_it = |candidate: &Candidate| candidate.addresses.contains(&remote);
        self.entrance.web(self.candidates.iter().position(has_it)?)
    }

    pub(super) fn ticket(&self) -> Option<&Ticket> {
        self.entrance.ticket()
    }

    /// `None` until an open relay has given a ticket.
    pub(super) fn role(&self) -> Option<Role> {
        Some(self.ticket()?.claims().role())
    }

    pub(super) fn candidates(&self) -> &[Candidate] {
        &self.candidates
    }

    pub(super) fn primary(&self) -> Option<Primary> {
        self.primary
    }

    pub(super) fn welcomed(&self) -> Option<(usize, Epoch)> {
        self.welcomed
    }

    /// Whether a relay that the match has left may still be carrying it.
    pub(super) fn seeks_deposed(&self, now: Instant) -> bool {
        self.deposed.is_some_and(|(_, until)| now < until)
    }

    pub(super) fn is_closing(&self) -> bool {
        self.closing.is_some()
    }

    pub(super) fn is_primary(&self, id: ConnectionId) -> bool {
        self.primary.is_some_and(|primary| primary.id == id)
    }

    /// The relay with which `id` is an inquiry.
    pub(super) fn inquired(&self, id: ConnectionId) -> Option<usize> {
        self.candidates
            .iter()
            .position(|candidate| candidate.id() == Some(id))
    }

    /// The relay from which a welcome may come on `id`.
    pub(super) fn asked(&self, id: ConnectionId) -> Option<usize> {
        let was_asked = |index: &usize| {
            self.candidates[*index]
                .inquiry
                .as_ref()
                .is_some_and(|i| i.asked)
        };
        let own = self.primary.filter(|primary| primary.id == id);
        own.map(|primary| primary.relay)
            .or(self.inquired(id).filter(was_asked))
    }

    /// When the primary counts as stalled unless something comes before.
    pub(super) fn stall_at(&self) -> Option<Instant> {
        let stats = self.net.stats(self.primary?.id)?;
        let unanswered = stats
            .unanswered_since
            .map(|since| since + STALL.max(stats.rtt * 3));
        Some(
            unanswered
                .into_iter()
                .fold(stats.last_heard + STALL, Instant::min),
        )
    }

    /// The link to the relay, with the counters summed over every connection that was played on.
    pub(super) fn stats(&self) -> Option<Stats> {
        match (
            self.primary.and_then(|p| self.net.stats(p.id)),
            self.past_stats,
        ) {
            (Some(current), Some(past)) => Some(add_counters(current, &past)),
            (current, past) => current.or(past),
        }
    }

    /// The bytes on a channel of the primary that its relay has yet to acknowledge.
    pub(super) fn queued(&self, channel: Channel) -> Option<usize> {
        Some(self.net.endpoint.queued(self.primary?.id, channel))
    }

    /// Sends on the primary, if there is one.
    pub(super) fn send<'a>(
        &mut self,
        now: Instant,
        channel: Channel,
        message: &impl Wire<'a>,
    ) -> bool {
        self.primary
            .is_some_and(|primary| self.net.send(now, primary.id, channel, message))
    }

    pub(super) fn request(&mut self, now: Instant, id: ConnectionId, request: &Request<'_>) {
        self.net.request(now, id, request);
    }

    /// A relay whose host name must be looked up.
    pub(super) fn unresolved(&mut self) -> Option<(usize, String)> {
        let mut numbered = self.candidates.iter_mut().enumerate();
        numbered.find_map(|(index, candidate)| Some((index, candidate.take_lookup()?)))
    }

    pub(super) fn resolved(
        &mut self,
        now: Instant,
        relay: usize,
        addresses: io::Result<Vec<SocketAddr>>,
    ) {
        let candidate = &mut self.candidates[relay];
        // A handshake with the old address would go on until its timeout.
        if candidate.resolved(now, addresses)
            && let Some(inquiry) = candidate.inquiry.take_if(|inquiry| !inquiry.connected)
        {
            self.net.hang_up(inquiry.id, close_code::SWITCHING);
        }
    }

    pub(super) fn on_connected(&mut self, id: ConnectionId) {
        if let Some(inquiry) = self
            .inquired(id)
            .and_then(|index| self.candidates[index].inquiry.as_mut())
        {
            inquiry.connected = true;
        }
    }

    pub(super) fn on_status(&mut self, now: Instant, id: ConnectionId, status: Status) {
        if let Some(index) = self.inquired(id) {
            let is_running = matches!(status, Status::Running { .. });
            self.deposed
                .take_if(|(relay, _)| *relay == index && !is_running);
            self.candidates[index].on_status(now, status);
        }
    }

    pub(super) fn on_ticket(&mut self, id: ConnectionId, ticket: &str) -> Result<(), Malformed> {
        if self.ticket().is_none() {
            let ticket = ticket
                .parse()
                .map_err(|_| Malformed("a ticket that cannot be read"))?;
            (self.entrance, self.seat_request) = (Entrance::Ticket(ticket), None);
            self.forget(id);
            self.net.hang_up(id, close_code::DONE);
        }
        Ok(())
    }

    pub(super) fn on_roster(&mut self, majority: bool, reach: u8) {
        self.primary = self.primary.map(|primary| Primary {
            majority,
            reach,
            ..primary
        });
    }

    pub(super) fn on_draining(&mut self) {
        self.primary = self.primary.map(|primary| Primary {
            draining: true,
            ..primary
        });
    }

    /// The primary's log has reached `epoch`.
    pub(super) fn on_epoch(&mut self, epoch: Epoch) {
        self.welcomed = self.welcomed.map(|(relay, own)| (relay, epoch.max(own)));
    }

    /// Makes `id`, on which `relay` has welcomed the client, the primary.
    pub(super) fn promote(&mut self, now: Instant, id: ConnectionId, relay: usize, epoch: Epoch) {
        let previous = self.welcomed.replace((relay, epoch));
        if let Some((before, _)) = previous.filter(|(before, old)| *before != relay && *old < epoch)
        {
            self.deposed = Some((before, now + FORMER_SEARCH));
        }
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
        let candidate = &mut self.candidates[relay];
        let reach = candidate
            .inquiry
            .take_if(|inquiry| inquiry.id == id)
            .map_or(0, |inquiry| inquiry.reach);
        candidate.refusal = None;
        self.close_inquiries();
        self.primary = Some(Primary {
            id,
            relay,
            majority: true,
            reach,
            draining: false,
        });
    }

    /// Stops taking frames from the primary, since a welcome is to come from `relay`.
    pub(super) fn commit_to(&mut self, relay: usize) -> Option<ConnectionId> {
        let inquiry = self.candidates[relay].inquiry.as_mut()?;
        (inquiry.asked, inquiry.status) = (true, None);
        let id = inquiry.id;
        if let Some(older) = self
            .take_primary()
            .and_then(|primary| self.former.replace(primary.id))
        {
            self.net.hang_up(older, close_code::SWITCHING);
        }
        Some(id)
    }

    /// Ends a connection whose relay makes no sense.
    pub(super) fn reject(&mut self, now: Instant, id: ConnectionId, error: Malformed) {
        log::debug!("connection {id}: {error}");
        self.net.hang_up(id, close_code::SWITCHING);
        if let Some(candidate) = self.forget(id).map(|index| &mut self.candidates[index]) {
            (candidate.trouble, candidate.dial_at) =
                (Some(format!("it sent {error}")), now + REDIAL_AFTER_REFUSAL);
        }
    }

    /// A connection has ended. If that was a refusal, gives it, with what the connection was.
    pub(super) fn on_closed(
        &mut self,
        now: Instant,
        id: ConnectionId,
        disconnect: &Disconnect,
    ) -> Option<(Use, Refusal)> {
        self.closing.take_if(|closing| *closing == id);
        if self.former.take_if(|former| *former == id).is_some() {
            return Some((Use::Former, refusal_of(disconnect.cause())?));
        }
        let (refusal, was_primary) = (refusal_of(disconnect.cause()), self.is_primary(id));
        if was_primary {
            log::debug!("lost the relay: {disconnect:#}");
            let last = disconnect.stats();
            self.past_stats = Some(
                self.past_stats
                    .map_or(last, |past| add_counters(last, &past)),
            );
        }
        let candidate = self.forget(id).map(|index| &mut self.candidates[index])?;
        candidate.dial_at = now
            + if refusal.is_some() {
                REDIAL_AFTER_REFUSAL
            } else {
                REDIAL
            };
        candidate.refusal.clone_from(&refusal);
        if !matches!(disconnect.cause(), Cause::NoAnswer) {
            candidate.trouble = Some(disconnect.cause().to_string());
        }
        Some((
            if was_primary {
                Use::Primary
            } else {
                Use::Inquiry
            },
            refusal?,
        ))
    }

    /// Keeps an inquiry open with `relay`. Tells whether an offer that is `willing` or not is due on
    /// it, and gives when to look again.
    pub(super) fn inquire(&mut self, now: Instant, relay: usize, willing: bool) -> (bool, Instant) {
        self.dial(now, relay);
        let (candidate, has_ticket) = (
            &mut self.candidates[relay],
            self.entrance.ticket().is_some(),
        );
        let Some(inquiry) = candidate.inquiry.as_ref().filter(|_| has_ticket) else {
            return (false, candidate.dial_at);
        };
        let id = inquiry.id;
        if inquiry.connected
            && self
                .net
                .stats(id)
                .is_some_and(|s| s.last_heard + STALL * 2 <= now)
        {
            // The relay may have restarted, and then only a new handshake reaches it.
            candidate.inquiry = None;
            self.net.hang_up(id, close_code::SWITCHING);
            return (false, candidate.dial_at);
        }
        let Some((at, was_willing)) = inquiry.offered else {
            return (true, now + OFFER_INTERVAL);
        };
        let is_due = at + OFFER_INTERVAL <= now || willing != was_willing;
        match is_due && inquiry.connected && self.net.endpoint.queued(id, MAIN) == 0 {
            true => (true, now + OFFER_INTERVAL),
            false => (false, at + OFFER_INTERVAL),
        }
    }

    pub(super) fn offer(&mut self, now: Instant, relay: usize, offer: Offer) {
        if let Some(inquiry) = &mut self.candidates[relay].inquiry {
            inquiry.offered = Some((now, offer.willing));
            self.net.request(now, inquiry.id, &Request::Offer(offer));
        }
    }

    /// Passes the invitation of `relay` on to the primary, once it is `delay` old. Gives when that is.
    pub(super) fn pass_on_invitation(
        &mut self,
        now: Instant,
        relay: usize,
        delay: Duration,
    ) -> Option<Instant> {
        let inquiry = self.candidates[relay].inquiry.as_mut()?;
        let (token, since) = inquiry.invitation?;
        if since + delay <= now && inquiry.passed_on.replace(token) != Some(token) {
            self.send(now, MAIN, &Request::Successor { token });
        }
        Some(since + delay)
    }

    /// Starts the handshakes anew that have gone on for so long that their repeats are far apart.
    pub(super) fn redial(&mut self, now: Instant) {
        for relay in 0..self.candidates.len() {
            let is_slow =
                |inquiry: &mut Inquiry| !inquiry.connected && inquiry.dialled_at + STALL <= now;
            if let Some(inquiry) = self.candidates[relay].inquiry.take_if(is_slow) {
                self.net.hang_up(inquiry.id, close_code::SWITCHING);
            }
        }
    }

    pub(super) fn close_inquiry(&mut self, relay: usize) {
        if let Some(inquiry) = self.candidates[relay].inquiry.take() {
            self.net.hang_up(inquiry.id, close_code::DONE);
        }
    }

    pub(super) fn close_inquiries(&mut self) {
        (0..self.candidates.len()).for_each(|relay| self.close_inquiry(relay));
    }

    /// Closes everything, for good.
    pub(super) fn close(&mut self) {
        self.close_inquiries();
        self.closing = self.take_primary().map(|primary| primary.id);
        for (id, code) in [
            (self.closing, close_code::GONE),
            (self.former.take(), close_code::DONE),
        ] {
            id.into_iter().for_each(|id| self.net.hang_up(id, code));
        }
    }

    fn take_primary(&mut self) -> Option<Primary> {
        self.past_stats = self.stats();
        self.primary.take()
    }

    /// Lets go of a connection, and gives its relay if it was the primary or an inquiry.
    fn forget(&mut self, id: ConnectionId) -> Option<usize> {
        if self.is_primary(id) {
            return self.take_primary().map(|primary| primary.relay);
        }
        self.inquired(id)
            .inspect(|index| self.candidates[*index].inquiry = None)
    }

    fn dial(&mut self, now: Instant, relay: usize) {
        let candidate = &mut self.candidates[relay];
        candidate.refresh_lookup(now);
        if candidate.inquiry.is_some() || candidate.dial_at > now || candidate.addresses.is_empty()
        {
            return;
        }
        match self
            .net
            .dial(now, &candidate.addresses, self.entrance.ticket())
        {
            Ok(id) => {
                candidate.inquiry = Some(Inquiry::new(id, now));
                if let Some(request) = &self.seat_request {
                    self.net.send(now, id, MAIN, request);
                }
            }
            Err(error) => {
                (candidate.trouble, candidate.dial_at) = (Some(error.to_string()), now + STALL)
            }
        }
    }
}

/// The refusal that a connection's end amounts to.
pub(crate) fn refusal_of(cause: &Cause) -> Option<Refusal> {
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
