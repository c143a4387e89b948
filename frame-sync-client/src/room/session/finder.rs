//! The connections to a game's relays: to the one that has the room, or to all while it is sought.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use frame_sync_proto::Refusal;
use frame_sync_proto::internal::{RelayName, RoomRequest, close_code};
use fsp::{Cause, ConnectionId, Disconnect};
use web_time::Instant;

use crate::session::{Candidate, Inquiry, MAIN, Net, refusal_of};

/// The relay sends something every 250 ms. After this much silence a connection is made anew.
const SILENCE: Duration = Duration::from_secs(3);
/// How long a relay that has answered waits for one that is preferred to it.
const HEAD_START: Duration = Duration::from_millis(1500);
const REDIAL: Duration = Duration::from_millis(500);

pub(super) struct Finder {
    pub(super) net: Net,
    names: Vec<RelayName>,
    candidates: Vec<Candidate>,
    /// The relay that is preferred: the one that last had the room.
    home: usize,
    /// The connection on which the player is in the room.
    primary: Option<ConnectionId>,
    /// It has said goodbye, which the relay has yet to confirm.
    closing: Option<ConnectionId>,
    /// Since when a relay could have been asked.
    answered_at: Option<Instant>,
}

impl Finder {
    pub(super) fn new(now: Instant, net: Net, names: Vec<RelayName>) -> Self {
        let candidate = |name: &RelayName| Candidate::new(&name.address, now);
        Self {
            net,
            candidates: names.iter().map(candidate).collect(),
            names,
            home: 0,
            primary: None,
            closing: None,
            answered_at: None,
        }
    }

    pub(super) fn primary(&self) -> Option<ConnectionId> {
        self.primary
    }

    #[cfg(target_family = "wasm")]
    pub(super) fn names(&self) -> &[RelayName] {
        &self.names
    }

    pub(super) fn is_closing(&self) -> bool {
        self.closing.is_some()
    }

    #[cfg(any(feature = "websocket", target_family = "wasm"))]
    pub(super) fn web_url(&self, remote: SocketAddr) -> Option<&str> {
        let has_it = |candidate: &Candidate| candidate.addresses.contains(&remote);
        self.names[self.candidates.iter().position(has_it)?]
            .url
            .as_deref()
    }

    pub(super) fn unresolved(&mut self) -> Option<(usize, String)> {
        let mut numbered = self.candidates.iter_mut().enumerate();
        numbered.find_map(|(index, candidate)| Some((index, candidate.take_lookup()?)))
    }

    pub(super) fn resolved(
        &mut self,
        now: Instant,
        relay: usize,
        found: io::Result<Vec<SocketAddr>>,
    ) {
        self.candidates[relay].resolved(now, found);
    }

    /// The relays in the order of preference, from `first` on.
    fn order(&self, first: usize) -> impl Iterator<Item = usize> + use<> {
        let others = (0..self.names.len()).filter(move |relay| *relay != first);
        [first].into_iter().chain(others)
    }

    fn relay_of(&self, id: ConnectionId) -> Option<usize> {
        self.candidates.iter().position(|it| it.id() == Some(id))
    }

    /// Keeps connections open to the first `count` relays. Gives the one on which to ask for the
    /// room now, if any, and the relays that its tickets are to name. Only one is asked at a time,
    /// so that no second room is made.
    pub(super) fn search(
        &mut self,
        now: Instant,
        count: usize,
    ) -> Option<(ConnectionId, Vec<RelayName>)> {
        let is_hopeful = |relay: &usize| self.candidates[*relay].refusal.is_none();
        let hopeful: Vec<usize> = self
            .order(self.home)
            .take(count)
            .filter(is_hopeful)
            .collect();
        hopeful.iter().for_each(|relay| _ = self.dial(now, *relay));
        let inquiry = |relay: &usize| self.candidates[*relay].inquiry.as_ref();
        if hopeful.iter().filter_map(inquiry).any(|it| it.asked) {
            return None;
        }
        let is_connected = |relay: &&usize| inquiry(relay).is_some_and(|it| it.connected);
        let Some(&best) = hopeful.iter().find(is_connected) else {
            self.answered_at = None;
            return None;
        };
        let since = *self.answered_at.get_or_insert(now);
        if best != hopeful[0] && now < since + HEAD_START {
            return None;
        }
        let relays = self
            .order(best)
            .map(|relay| self.names[relay].clone())
            .collect();
        let inquiry = self.candidates[best].inquiry.as_mut()?;
        inquiry.asked = true;
        Some((inquiry.id, relays))
    }

    /// Asks each other relay whether it has a copy of the ticket's room.
    pub(super) fn look_elsewhere(&mut self, now: Instant, ticket: &str) {
        for relay in self.order(self.home).skip(1) {
            if let Some(id) = self.dial(now, relay) {
                let ticket = ticket.to_owned();
                self.net.send(now, id, MAIN, &RoomRequest::Look { ticket });
            }
        }
    }

    /// Gives a new connection, if the relay had none and may be dialled.
    fn dial(&mut self, now: Instant, relay: usize) -> Option<ConnectionId> {
        let candidate = &mut self.candidates[relay];
        candidate.refresh_lookup(now);
        if candidate.inquiry.is_some() || now < candidate.dial_at || candidate.addresses.is_empty()
        {
            return None;
        }
        candidate.dial_at = now + REDIAL;
        let dialled = self.net.dial(now, &candidate.addresses, None);
        let id = dialled
            .map_err(|error| candidate.trouble = Some(error.to_string()))
            .ok()?;
        candidate.inquiry = Some(Inquiry::new(id, now));
        Some(id)
    }

    /// Gives up the connections that have fallen silent. Only a new one reaches a restarted relay.
    pub(super) fn drop_silent(&mut self, now: Instant) {
        let is_silent = |id| {
            self.net
                .stats(id)
                .is_none_or(|it| it.last_heard + SILENCE <= now)
        };
        let is_dead = |inquiry: &mut Inquiry| match inquiry.connected {
            true => is_silent(inquiry.id),
            false => inquiry.dialled_at + SILENCE <= now,
        };
        let candidates = self.candidates.iter_mut();
        let dead = candidates.filter_map(|it| Some(it.inquiry.take_if(is_dead)?.id));
        let dead: Vec<_> = dead
            .chain(self.primary.take_if(|id| is_silent(*id)))
            .collect();
        dead.into_iter()
            .for_each(|id| self.net.hang_up(id, close_code::SWITCHING));
    }

    pub(super) fn on_connected(&mut self, id: ConnectionId) {
        let inquiries = self
            .candidates
            .iter_mut()
            .filter_map(|it| it.inquiry.as_mut());
        inquiries
            .filter(|it| it.id == id)
            .for_each(|it| it.connected = true);
    }

    /// Makes `id` the primary, if the room was asked for on it. Says whether it was.
    pub(super) fn promote(&mut self, id: ConnectionId) -> bool {
        let was_asked = |inquiry: &mut Inquiry| inquiry.id == id && inquiry.asked;
        let mut candidates = self.candidates.iter_mut();
        let Some(relay) = candidates.position(|it| it.inquiry.take_if(was_asked).is_some()) else {
            return false;
        };
        self.close_inquiries(close_code::DONE);
        self.forgive();
        (self.home, self.primary, self.answered_at) = (relay, Some(id), None);
        true
    }

    /// Leaves this copy of the room for the one that was found on `id`.
    pub(super) fn move_to(&mut self, id: ConnectionId) {
        if let Some((relay, primary)) = self.relay_of(id).zip(self.primary) {
            self.close_inquiries(close_code::DONE);
            self.net.hang_up(primary, close_code::GONE);
            self.forgive();
            (self.home, self.primary) = (relay, None);
        }
    }

    /// Ends a connection whose relay makes no sense.
    pub(super) fn reject(&mut self, id: ConnectionId, trouble: String) {
        self.net.hang_up(id, close_code::SWITCHING);
        let was_primary = self.primary.take_if(|primary| *primary == id).is_some();
        if let Some(relay) = self.relay_of(id).or(was_primary.then_some(self.home)) {
            let candidate = &mut self.candidates[relay];
            (candidate.inquiry, candidate.trouble) = (None, Some(trouble));
        }
    }

    /// A connection has ended. Gives the refusal that it ended with, and whether it was the primary.
    pub(super) fn on_closed(
        &mut self,
        id: ConnectionId,
        end: &Disconnect,
    ) -> Option<(Refusal, bool)> {
        self.closing.take_if(|closing| *closing == id);
        let refusal = refusal_of(end.cause());
        if self.primary.take_if(|primary| *primary == id).is_some() {
            return Some((refusal?, true));
        }
        let relay = self.relay_of(id)?;
        let candidate = &mut self.candidates[relay];
        candidate.inquiry = None;
        if !matches!(end.cause(), Cause::NoAnswer) {
            candidate.trouble = Some(end.cause().to_string());
        }
        candidate.refusal = refusal.filter(|_| self.primary.is_none());
        Some((candidate.refusal.clone()?, false))
    }

    /// What each of the first `count` relays has refused with.
    pub(super) fn refusals(&self, count: usize) -> impl Iterator<Item = Option<&Refusal>> {
        let relays = self.order(self.home).take(count);
        relays.map(|relay| self.candidates[relay].refusal.as_ref())
    }

    /// Has the relays that refused be asked again.
    pub(super) fn forgive(&mut self) {
        self.candidates.iter_mut().for_each(|it| it.refusal = None);
    }

    /// What became of the first `count` relays, for an error message.
    pub(super) fn describe(&self, count: usize) -> String {
        let relays = self.order(self.home).take(count);
        let details: Vec<_> = relays
            .map(|relay| self.candidates[relay].describe())
            .collect();
        details.join("; ")
    }

    /// Leaves the room.
    pub(super) fn close(&mut self) {
        self.close_inquiries(close_code::GONE);
        if let Some(primary) = self.primary.take() {
            self.net.hang_up(primary, close_code::GONE);
            self.closing = Some(primary);
        }
    }

    fn close_inquiries(&mut self, code: u16) {
        for inquiry in self
            .candidates
            .iter_mut()
            .filter_map(|it| it.inquiry.take())
        {
            self.net.hang_up(inquiry.id, code);
        }
    }
}
