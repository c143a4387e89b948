//! Everything on this relay that has one match id: the connections, and the match if it is here.

use std::time::{Duration, Instant};

use frame_sync_proto::internal::{
    Attach, Ballot, Head, Notice, Offer, Reader, Request, SealKey, Status, Up, close_code,
};
use frame_sync_proto::{Instance, Refusal, RefusalKind, Role};
use fsp::{Cause, Channel, ConnectionId};

use super::admission::{check_expiry, check_room, check_version, protocol};
use super::context::{Context, HISTORY, SIDE, SNAPSHOTS};
use super::election::{Election, Mandate, key_where};
use super::game::Game;
use super::guest::{Guest, IDLE_LIFE};

/// One that plays, one that is leaving, and two that look for the match. The oldest makes way.
const CONNECTIONS_PER_TICKET: usize = 4;
/// Offers that come faster than this are answered with silence.
const OFFER_SPACING: Duration = Duration::from_millis(20);
const ELECTION_POLL: Duration = Duration::from_millis(10);
const SWEEP: Duration = Duration::from_secs(1);

pub(super) struct Venue {
    pub(super) match_id: String,
    pub(super) game: Option<Game>,
    guests: Vec<Guest>,
    election: Election,
    review_at: Option<Instant>,
    sweep_at: Instant,
}

impl Venue {
    pub(super) fn new(match_id: String, now: Instant) -> Self {
        let election = Election::default();
        Self {
            match_id,
            game: None,
            guests: Vec::new(),
            election,
            review_at: None,
            sweep_at: now + SWEEP,
        }
    }

    pub(super) fn is_deserted(&self) -> bool {
        self.guests.is_empty() && self.game.is_none()
    }

    pub(super) fn deadline(&self) -> Instant {
        // A game's ticks come often enough for the sweep.
        let regular = self.game.as_ref().map_or(self.sweep_at, Game::next_tick);
        self.review_at.map_or(regular, |review| review.min(regular))
    }

    pub(super) fn admit(&mut self, cx: &mut Context, guest: Guest) -> Result<(), Refusal> {
        let role = guest.claims.role();
        let alike = || {
            self.guests
                .iter()
                .filter(move |other| other.claims.role() == role)
        };
        if role == Role::Spectator {
            // Each may have a second connection while it looks for the match.
            if alike().count() >= cx.limits.spectators * 2 {
                return Err(super::game::too_many_spectators(cx));
            }
        } else if alike().count() >= CONNECTIONS_PER_TICKET
            && let Some(oldest) = alike()
                .find(|other| !self.is_member(other.id))
                .map(|other| other.id)
        {
            cx.hang_up(oldest, close_code::RETRY);
            self.guests.retain(|other| other.id != oldest);
        }
        self.guests.push(guest);
        Ok(())
    }

    fn is_member(&self, id: ConnectionId) -> bool {
        self.game.as_ref().is_some_and(|game| game.has_member(id))
    }

    pub(super) fn on_closed(&mut self, cx: &mut Context, id: ConnectionId, cause: &Cause) {
        self.guests.retain(|guest| guest.id != id);
        if let Some(game) = &mut self.game {
            game.on_closed(cx, id, cause);
        }
    }

    pub(super) fn on_deadline(&mut self, cx: &mut Context) {
        if self.review_at.is_some_and(|review| review <= cx.now) {
            self.review(cx);
        }
        if let Some(game) = &mut self.game {
            game.tick(cx);
        }
        self.dissolve_if_done(cx);
        if self.sweep_at <= cx.now {
            self.sweep_at = cx.now + SWEEP;
            for guest in &mut self.guests {
                if self
                    .game
                    .as_ref()
                    .is_some_and(|game| game.has_member(guest.id))
                {
                    // Once it loses its place, its last frames and the reason need time to arrive.
                    guest.active_at = cx.now;
                } else if guest.active_at + IDLE_LIFE <= cx.now {
                    cx.hang_up(guest.id, close_code::RETRY);
                }
            }
        }
    }

    /// Lets the players of this run of the match be told its outcome.
    pub(super) fn release_outcome(&mut self, cx: &mut Context, instance: Instance) {
        if let Some(game) = self
            .game
            .as_mut()
            .filter(|game| game.instance() == instance)
        {
            game.release_outcome(cx);
        }
        self.dissolve_if_done(cx);
    }

    /// Gives the match up and closes every connection; its members', once they may have the outcome.
    pub(super) fn shut_down(&mut self, cx: &mut Context) {
        for guest in self.guests.iter().filter(|guest| !self.is_member(guest.id)) {
            cx.endpoint
                .close(guest.id, close_code::RETRY, "the relay is shutting down");
        }
        if let Some(game) = &mut self.game {
            game.shut_down(cx);
        }
        self.dissolve_if_done(cx);
    }

    fn dissolve_if_done(&mut self, cx: &mut Context) {
        if let Some(game) = self.game.take_if(|game| game.is_done()) {
            game.dissolve(cx, &[]);
        }
    }

    /// Reads all but the main channel.
    pub(super) fn read_other_channels(
        &mut self,
        cx: &mut Context,
        id: ConnectionId,
        message: &mut Vec<u8>,
    ) {
        for channel in [HISTORY, SNAPSHOTS] {
            while cx.endpoint.recv(id, channel, message) {
                self.take(cx, id, message);
            }
        }
        while cx.endpoint.recv(id, Channel::DATAGRAM, message) {}
        match &mut self.game {
            Some(game) if game.has_member(id) => game.read_side(cx, id),
            _ => while cx.endpoint.recv(id, SIDE, message) {},
        }
    }

    pub(super) fn take(&mut self, cx: &mut Context, id: ConnectionId, message: &[u8]) {
        let up = Reader::new(message).get().map_err(protocol);
        if let Err(refusal) = up.and_then(|up| self.on_message(cx, id, up)) {
            cx.refuse(id, refusal);
            // Its client can drag the goodbye out, so it stays a guest: counted, and swept in time.
            if let Some(guest) = self.guests.iter_mut().find(|guest| guest.id == id) {
                (guest.refused, guest.offer) = (true, None);
            }
            if let Some(game) = &mut self.game {
                game.on_closed(cx, id, &Cause::Local);
            }
        }
    }

    fn on_message(
        &mut self,
        cx: &mut Context,
        id: ConnectionId,
        up: Up<'_>,
    ) -> Result<(), Refusal> {
        let request = match (up, &mut self.game) {
            (Up::Order(order), Some(game)) => return game.on_order(cx, id, order),
            (Up::Order(_), None) => return Ok(()),
            (Up::Request(request), _) => request,
        };
        let heard = |guest: &Guest| guest.id == id && !guest.refused;
        let Some(index) = self.guests.iter().position(heard) else {
            return Ok(());
        };
        match request {
            Request::Hello { version } => {
                check_version(version)?;
                self.guests[index].greeted = true;
            }
            _ if !self.guests[index].greeted => {
                return Err(protocol("the first message is not a hello"));
            }
            Request::Offer(_) | Request::Attach(_) if self.is_member(id) => {}
            Request::Offer(offer) => self.on_offer(cx, index, offer)?,
            Request::Attach(attach) => self.on_attach(cx, index, attach)?,
            Request::Promise(promise) => {
                self.verify(cx, index, promise.head.as_ref(), None)?;
                self.election.on_promise(id, promise);
                self.review_at = Some(cx.now);
            }
            other => {
                if let Some(game) = &mut self.game {
                    game.on_request(cx, id, other)?;
                }
            }
        }
        Ok(())
    }

    fn verify(
        &self,
        cx: &Context,
        index: usize,
        head: Option<&Head>,
        ballot: Option<Ballot>,
    ) -> Result<(), Refusal> {
        let sealed_by_us =
            |test: &dyn Fn(&mut SealKey) -> bool| key_where(cx, self.game.as_ref(), test).is_some();
        let params = self.guests[index].claims.params();
        if head.is_none_or(|head| {
            head.setup.params() == params && sealed_by_us(&|key| key.accepts_head(head))
        }) && ballot.is_none_or(|ballot| sealed_by_us(&|key| key.accepts_ballot(&ballot)))
        {
            return Ok(());
        }
        let message = "the log that was offered is altered, of another match, or sealed with a \
                       secret that this relay does not have";
        Err(Refusal::new(RefusalKind::Forged, message))
    }

    fn on_offer(&mut self, cx: &mut Context, index: usize, offer: Offer) -> Result<(), Refusal> {
        let guest = &self.guests[index];
        if guest.offer.is_some() && cx.now < guest.active_at + OFFER_SPACING {
            return Ok(());
        }
        self.verify(cx, index, offer.head.as_ref(), offer.promised)?;
        if let Some(game) = self.game.as_mut().filter(|_| offer.head.is_some()) {
            game.hold_lobby(cx);
        }
        if offer.head.is_some() || offer.promised.is_some() || self.is_recovering(cx) {
            self.review_at = Some(cx.now);
        }
        let guest = &mut self.guests[index];
        guest.was_in |= offer.pass.is_some() && offer.pass == guest.pass;
        (guest.offer, guest.active_at) = (Some(Box::new(offer)), cx.now);
        self.send_status(cx, index);
        Ok(())
    }

    fn offered_heads(&self, now: Instant) -> impl Iterator<Item = &Head> {
        self.guests
            .iter()
            .filter_map(move |guest| guest.live_offer(now)?.1.head.as_ref())
    }

    fn is_recovering(&self, cx: &Context) -> bool {
        self.offered_heads(cx.now).next().is_some()
    }

    fn send_status(&mut self, cx: &mut Context, index: usize) {
        let status = self.status(cx, &self.guests[index]);
        let guest = &mut self.guests[index];
        if let Status::Declined(refusal) | Status::Ended { refusal, .. } = &status
            && guest.declined.replace(refusal.kind()) != Some(refusal.kind())
        {
            cx.count_refusal(guest.id, refusal.clone());
        }
        cx.notify(guest.id, &Notice::Status(status));
    }

    fn status(&self, cx: &Context, guest: &Guest) -> Status {
        let status = match (
            &self.game,
            cx.tombstones.get(&self.match_id, cx.wall_time()),
        ) {
            (Some(game), _) => game.status(cx, guest),
            (None, Some(tombstone))
                if self
                    .offered_heads(cx.now)
                    .any(|head| tombstone.yields_to(head)) =>
            {
                Status::Recovering
            }
            (None, Some(tombstone)) => {
                tombstone.status(guest.offer.as_ref().and_then(|offer| offer.head.as_ref()))
            }
            (None, None) => match check_room(cx)
                .and_then(|()| check_expiry(cx, &guest.claims, Duration::ZERO))
            {
                Ok(()) => Status::Unknown,
                Err(refusal) => Status::Declined(refusal),
            },
        };
        // It may have been in the match whose log is on offer, and then `exp` does not keep it out.
        let expired =
            matches!(&status, Status::Declined(refusal) if refusal.kind() == RefusalKind::Expired);
        let started = self.game.as_ref().is_some_and(Game::has_started);
        if expired && !started && self.is_recovering(cx) {
            Status::Recovering
        } else {
            status
        }
    }

    fn on_attach(&mut self, cx: &mut Context, index: usize, attach: Attach) -> Result<(), Refusal> {
        let guest = &self.guests[index];
        match self.status(cx, guest) {
            Status::Unknown
                if guest.seat().is_some() && attach.position.is_none_or(|at| at.next.0 == 0) =>
            {
                self.game = Some(Game::open(cx, &guest.claims, SealKey::new(&guest.secret)));
            }
            Status::Lobby { .. } | Status::Running { .. } => {}
            _ => {
                self.send_status(cx, index);
                return Ok(());
            }
        }
        let guest = &mut self.guests[index];
        guest.offer = None;
        self.game
            .as_mut()
            .map_or(Ok(()), |game| game.attach(cx, guest, attach))
    }

    fn review(&mut self, cx: &mut Context) {
        if let Some(mandate) = self.election.review(cx, &self.guests, self.game.as_ref()) {
            self.take_over(cx, &mandate);
        }
        self.review_at = self.election.is_under_way().then(|| cx.now + ELECTION_POLL);
    }

    fn take_over(&mut self, cx: &mut Context, mandate: &Mandate) {
        let voters: Vec<ConnectionId> = mandate.votes.iter().map(|vote| vote.id).collect();
        if let Some(head) = &mandate.head {
            if let Some(displaced) = self.game.take() {
                displaced.dissolve(cx, &voters);
            }
            let several_relays = self
                .guests
                .iter()
                .any(|guest| guest.claims.relays().len() > 1);
            self.game = Some(Game::recover(cx, head, mandate, several_relays));
        }
        let Some(game) = &mut self.game else { return };
        game.enter(cx, mandate.epoch);
        for vote in &mandate.votes {
            let Some(guest) = self.guests.iter_mut().find(|guest| guest.id == vote.id) else {
                continue;
            };
            if guest.refused || game.has_member(guest.id) {
                continue;
            }
            guest.offer = None;
            let admitted = game.check_entry(cx, guest);
            if let Err(refusal) = admitted.and_then(|()| game.attach(cx, guest, vote.attach)) {
                cx.refuse(guest.id, refusal);
            }
        }
        // Spectators and late voters would otherwise wait for their next offer's answer.
        for index in 0..self.guests.len() {
            if self.guests[index].offer.is_some() {
                self.send_status(cx, index);
            }
        }
    }
}
