//! Everything on this relay that has one match id: the connections, and the match if it is here.

use std::time::{Duration, Instant};

use frame_sync_proto::internal::{
    Attach, Ballot, Head, Notice, Offer, Position, Reader, Replica, Request, Run, SealKey, Setup,
    Status, Up, close_code,
};
use frame_sync_proto::{Instance, Refusal, RefusalKind, Role};
use fsp::{Cause, Channel, ConnectionId};

use super::admission::{check_capacity, check_expiry, check_version, protocol};
use super::builds;
use super::context::{Context, HISTORY, SIDE, SNAPSHOTS};
use super::election::{Election, ElectionResult, key_where};
use super::event::Event;
use super::matches::Match;
use super::peer::{IDLE_LIFE, Origin, Peer};

/// One that plays, one that is leaving, and two that look for the match. The oldest makes way.
const CONNECTIONS_PER_TICKET: usize = 4;
/// Offers that come faster than this are answered with silence.
const OFFER_SPACING: Duration = Duration::from_millis(20);
const ELECTION_POLL: Duration = Duration::from_millis(10);
/// A newcomer counts towards a lobby elsewhere only after this, since it soon picks one.
const REACH_WAIT: Duration = Duration::from_secs(1);
const SWEEP: Duration = Duration::from_secs(1);

pub(super) struct MatchSlot {
    match_id: String,
    carried: Option<Match>,
    peers: Vec<Peer>,
    election: Election,
    review_at: Option<Instant>,
    sweep_at: Instant,
    /// Room for the sweep to sort the members in.
    members: Vec<usize>,
}

impl MatchSlot {
    pub(super) fn new(match_id: String, now: Instant) -> Self {
        let election = Election::default();
        Self {
            match_id,
            carried: None,
            peers: Vec::new(),
            election,
            review_at: None,
            sweep_at: now + SWEEP,
            members: Vec::new(),
        }
    }

    pub(super) fn match_id(&self) -> &str {
        &self.match_id
    }

    /// The match, if this relay carries it.
    pub(super) fn carried(&self) -> Option<&Match> {
        self.carried.as_ref()
    }

    pub(super) fn carried_mut(&mut self) -> Option<&mut Match> {
        self.carried.as_mut()
    }

    pub(super) fn drain(&mut self, cx: &mut Context) {
        if let Some(carried) = &mut self.carried {
            carried.drain(cx);
        }
    }

    pub(super) fn is_deserted(&self) -> bool {
        self.peers.is_empty() && self.carried.is_none()
    }

    pub(super) fn deadline(&self) -> Instant {
        // A match's ticks come often enough for the sweep.
        let regular = self
            .carried
            .as_ref()
            .map_or(self.sweep_at, Match::next_tick);
        self.review_at.map_or(regular, |review| review.min(regular))
    }

    pub(super) fn admit(&mut self, cx: &mut Context, peer: Peer) -> Result<(), Refusal> {
        let role = peer.claims.role();
        let alike = || {
            self.peers
                .iter()
                .filter(move |other| other.claims.role() == role)
        };
        if role == Role::Spectator {
            // Each may have a second connection while it looks for the match.
            if alike().count() >= cx.limits.spectators * 2 {
                return Err(super::matches::too_many_spectators(cx.limits.spectators));
            }
        } else if alike().count() >= CONNECTIONS_PER_TICKET
            && let Some(oldest) = alike()
                .find(|other| !self.is_member(other.id))
                .map(|other| other.id)
        {
            cx.hang_up(oldest, close_code::RETRY);
            self.peers.retain(|other| other.id != oldest);
        }
        self.peers.push(peer);
        Ok(())
    }

    fn is_member(&self, id: ConnectionId) -> bool {
        self.carried
            .as_ref()
            .is_some_and(|carried| carried.has_member(id))
    }

    pub(super) fn on_closed(&mut self, cx: &mut Context, id: ConnectionId, cause: &Cause) {
        let seat = self
            .peers
            .extract_if(.., |peer| peer.id == id)
            .next()
            .and_then(|peer| peer.seat());
        if let Some(carried) = &mut self.carried {
            let code = match cause {
                Cause::Peer { code, .. } => Some(*code),
                _ => None,
            };
            carried.on_closed(cx, id, seat, code);
        }
    }

    pub(super) fn on_deadline(&mut self, cx: &mut Context) {
        if self.review_at.is_some_and(|review| review <= cx.now) {
            self.review(cx);
        }
        self.count_reach(cx.now);
        if let Some(carried) = &mut self.carried {
            carried.tick(cx);
        }
        self.dissolve_if_done(cx);
        if self.sweep_at <= cx.now {
            self.sweep_at = cx.now + SWEEP;
            let members = self.carried.iter().flat_map(Match::member_ids);
            self.members.clear();
            self.members.extend(members.map(|id| id.index()));
            self.members.sort_unstable();
            for peer in &mut self.peers {
                if self.members.binary_search(&peer.id.index()).is_ok() {
                    // Once it loses its place, its last frames and the reason need time to arrive.
                    peer.active_at = cx.now;
                } else if peer.active_at + IDLE_LIFE <= cx.now {
                    cx.hang_up(peer.id, close_code::RETRY);
                }
            }
        }
    }

    /// Tells a lobby how many seats can reach it. Its players go to the lobby that most can.
    fn count_reach(&mut self, now: Instant) {
        if let Some(lobby) = self.carried.as_mut().filter(|m| !m.log().has_started()) {
            let steady = self
                .peers
                .iter()
                .filter(|peer| peer.came_at + REACH_WAIT <= now);
            let offering = steady.filter_map(|peer| Some(peer.live_offer(now)?.0));
            lobby.set_reach(lobby.seats().connected().union(offering.collect()).len() as u8);
        }
    }

    /// Lets the players of this run of the match be told its outcome.
    pub(super) fn release_outcome(&mut self, cx: &mut Context, instance: Instance) {
        if let Some(carried) = self
            .carried
            .as_mut()
            .filter(|carried| carried.log().setup.instance() == instance)
        {
            carried.release_outcome(cx);
        }
        self.dissolve_if_done(cx);
    }

    /// Gives the match up and closes every connection; its members', once they may have the outcome.
    pub(super) fn shut_down(&mut self, cx: &mut Context) {
        for peer in self.peers.iter().filter(|peer| !self.is_member(peer.id)) {
            cx.endpoint
                .close(peer.id, close_code::RETRY, "the relay is shutting down");
        }
        if let Some(carried) = &mut self.carried {
            carried.shut_down(cx);
        }
        self.dissolve_if_done(cx);
    }

    fn dissolve_if_done(&mut self, cx: &mut Context) {
        if let Some(carried) = self.carried.take_if(|carried| carried.is_done()) {
            carried.dissolve(cx, &[]);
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
        match &mut self.carried {
            Some(carried) if carried.has_member(id) => carried.read_side(cx, id),
            _ => while cx.endpoint.recv(id, SIDE, message) {},
        }
    }

    pub(super) fn take(&mut self, cx: &mut Context, id: ConnectionId, message: &[u8]) {
        let up = Reader::new(message).get().map_err(protocol);
        if let Err(refusal) = up.and_then(|up| self.on_message(cx, id, up)) {
            cx.refuse(id, refusal);
            // Its client can drag the goodbye out, so it stays a peer: counted, and swept in time.
            if let Some(peer) = self.peers.iter_mut().find(|peer| peer.id == id) {
                (peer.refused, peer.offer) = (true, None);
            }
            if let Some(carried) = &mut self.carried {
                carried.on_closed(cx, id, None, None);
            }
        }
    }

    fn on_message(
        &mut self,
        cx: &mut Context,
        id: ConnectionId,
        up: Up<'_>,
    ) -> Result<(), Refusal> {
        let request = match (up, &mut self.carried) {
            (Up::Order(order), Some(carried)) => return carried.on_order(cx, id, order),
            (Up::Order(_), None) => return Ok(()),
            (Up::Request(request), _) => request,
        };
        let heard = |peer: &Peer| peer.id == id && !peer.refused;
        let Some(index) = self.peers.iter().position(heard) else {
            return Ok(());
        };
        match request {
            Request::Hello { version } => {
                check_version(version)?;
                self.peers[index].greeted = true;
            }
            _ if !self.peers[index].greeted => {
                return Err(protocol("the first message is not a hello"));
            }
            Request::Offer(_) | Request::Attach(_) | Request::Build { .. }
                if self.is_member(id) => {}
            Request::Build { .. } if self.peers[index].offer.is_some() => {
                return Err(protocol("a build must be given before any offer"));
            }
            Request::Build { build } => {
                let claims = &mut self.peers[index].claims;
                let params = claims.params().clone().for_build(build);
                claims.set_params(params.map_err(|why| Refusal::new(RefusalKind::Mismatch, why))?);
            }
            Request::Offer(offer) => self.on_offer(cx, index, offer)?,
            Request::Attach(attach) => self.on_attach(cx, index, attach)?,
            Request::Promise(promise) => {
                self.verify(cx, index, promise.head.as_ref(), None)?;
                self.election.on_promise(id, promise);
                self.review_at = Some(cx.now);
            }
            other => {
                if let Some(carried) = &mut self.carried {
                    carried.on_request(cx, id, other)?;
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
        let sealed_by_us = |test: &dyn Fn(&mut SealKey) -> bool| {
            key_where(cx, self.carried.as_ref(), test).is_some()
        };
        let params = self.peers[index].claims.params();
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
        let peer = &self.peers[index];
        let hands_over = offer
            .head
            .as_ref()
            .is_some_and(|head| self.election.is_handed(head));
        if peer.offer.is_some() && !hands_over && cx.now < peer.active_at + OFFER_SPACING {
            return Ok(());
        }
        self.verify(cx, index, offer.head.as_ref(), offer.promised)?;
        if let Some((carried, head)) = self.carried.as_mut().zip(offer.head.as_ref()) {
            carried.on_offer(cx.now, head.tip());
        }
        let handover = offer.head.as_ref().and_then(|head| {
            self.election
                .accept_handover(cx, head, self.carried.as_ref())
        });
        if let Some(won) = handover {
            self.take_over(cx, &won);
        } else if offer.head.is_some() || offer.promised.is_some() || self.is_recovering(cx) {
            self.review_at = Some(cx.now);
        }
        let peer = &mut self.peers[index];
        peer.was_in |= offer.pass.is_some() && offer.pass == peer.pass;
        (peer.offer, peer.active_at) = (Some(Box::new(offer)), cx.now);
        let (peers, peer) = (&self.peers, &self.peers[index]);
        let is_stale =
            |lobby: &mut Match| builds::prevails(cx.now, peer.claims.params(), lobby, peers);
        if let Some(stale) = self.carried.take_if(is_stale) {
            self.carried.insert(open(cx, peer)).supplant(cx, stale);
        }
        self.send_status(cx, index);
        Ok(())
    }

    fn offered_heads(&self, now: Instant) -> impl Iterator<Item = &Head> {
        self.peers
            .iter()
            .filter_map(move |peer| peer.live_offer(now)?.1.head.as_ref())
    }

    fn is_recovering(&self, cx: &Context) -> bool {
        self.offered_heads(cx.now).next().is_some()
    }

    fn send_status(&mut self, cx: &mut Context, index: usize) {
        let offer = self.peers[index]
            .offer
            .as_ref()
            .filter(|offer| offer.planned);
        let head = offer.and_then(|offer| offer.head.as_ref());
        let status =
            match head.and_then(|head| self.election.invite(cx, head, self.carried.as_ref())) {
                Some(token) => Status::Inviting { token },
                None => self.status(cx, &self.peers[index]),
            };
        let peer = &mut self.peers[index];
        if let Status::Declined(refusal) | Status::Ended { refusal, .. } = &status
            && peer.declined.replace(refusal.kind()) != Some(refusal.kind())
        {
            cx.count_refusal(peer.id, refusal.clone());
        }
        cx.notify(peer.id, &Notice::Status(status));
    }

    fn status(&self, cx: &Context, peer: &Peer) -> Status {
        let status = match (
            &self.carried,
            cx.tombstones.get(&self.match_id, cx.wall_time()),
        ) {
            // It waits until one build has a majority.
            (Some(lobby), _) if builds::may_prevail(peer.claims.params(), lobby) => {
                Status::Recovering
            }
            (Some(carried), _) => carried.status(cx, peer),
            (None, Some(tombstone))
                if self
                    .offered_heads(cx.now)
                    .any(|head| tombstone.yields_to(head)) =>
            {
                Status::Recovering
            }
            (None, Some(tombstone)) => tombstone.status(),
            (None, None) => {
                match check_capacity(cx)
                    .and_then(|()| check_expiry(cx, &peer.claims, Duration::ZERO))
                {
                    Ok(()) => Status::Unknown,
                    Err(refusal) => Status::Declined(refusal),
                }
            }
        };
        // It may have been in the match whose log is on offer, and then `exp` does not keep it out.
        let expired =
            matches!(&status, Status::Declined(refusal) if refusal.kind() == RefusalKind::Expired);
        let started = self.carried.as_ref().is_some_and(|m| m.log().has_started());
        if expired && !started && self.is_recovering(cx) {
            Status::Recovering
        } else {
            status
        }
    }

    fn on_attach(&mut self, cx: &mut Context, index: usize, attach: Attach) -> Result<(), Refusal> {
        let peer = &self.peers[index];
        match self.status(cx, peer) {
            Status::Unknown
                if peer.seat().is_some() && attach.position.is_none_or(|at| at.next.0 == 0) =>
            {
                let match_id = self.match_id.clone();
                cx.emit(Event::Opened { match_id });
                self.carried = Some(open(cx, peer));
            }
            Status::Lobby { .. } | Status::Running { .. } => {}
            _ => {
                self.send_status(cx, index);
                return Ok(());
            }
        }
        let peer = &mut self.peers[index];
        peer.offer = None;
        let attached = self
            .carried
            .as_mut()
            .map_or(Ok(()), |carried| carried.attach(cx, peer, attach));
        self.count_reach(cx.now);
        attached
    }

    fn review(&mut self, cx: &mut Context) {
        if let Some(won) = self.election.review(cx, &self.peers, self.carried.as_ref()) {
            self.take_over(cx, &won);
        }
        self.review_at = self.election.is_under_way().then(|| cx.now + ELECTION_POLL);
    }

    fn take_over(&mut self, cx: &mut Context, won: &ElectionResult) {
        let voters: Vec<ConnectionId> = won.votes.iter().map(|vote| vote.id).collect();
        if let Some(head) = &won.head {
            if let Some(displaced) = self.carried.take() {
                displaced.dissolve(cx, &voters);
            }
            let origins = self.peers.iter().map(Peer::origin);
            let origin = origins
                .max_by_key(|origin| *origin == Origin::SeveralRelays)
                .unwrap_or(Origin::SeveralRelays);
            self.carried = Some(recover(cx, head, won, origin));
        }
        let Some(carried) = &mut self.carried else {
            return;
        };
        carried.enter(cx, won.epoch);
        for vote in &won.votes {
            let Some(peer) = self.peers.iter_mut().find(|peer| peer.id == vote.id) else {
                continue;
            };
            if peer.refused || carried.has_member(peer.id) {
                continue;
            }
            peer.offer = None;
            let admitted = carried.check_entry(cx, peer);
            if let Err(refusal) = admitted.and_then(|()| carried.attach(cx, peer, vote.attach)) {
                cx.refuse(peer.id, refusal);
            }
        }
        // Spectators and late voters would otherwise wait for their next offer's answer.
        for index in 0..self.peers.len() {
            if self.peers[index].offer.is_some() {
                self.send_status(cx, index);
            }
        }
    }
}

/// A lobby for the match of the first player to come.
fn open(cx: &mut Context, peer: &Peer) -> Match {
    let instance = Run::new_instance(cx.wall_time(), cx.random.number() as u32);
    let setup = Setup::new(peer.claims.params().clone(), instance);
    let genesis = Position::genesis(&setup);
    Match::new(
        cx,
        Replica::at(setup, genesis),
        SealKey::new(&peer.secret),
        peer.origin(),
    )
}

/// Goes on from a head that a client brought.
fn recover(cx: &mut Context, head: &Head, won: &ElectionResult, origin: Origin) -> Match {
    let mut replica = Replica::from_sealed(head.setup.clone(), head.sealed.clone());
    for tail in won.tails() {
        let _ = replica.log.prepend(tail);
    }
    for _ in 0..head.empties {
        let _ = replica.push(&[]);
    }
    let (match_id, instance) = (
        head.setup.params().match_id().to_owned(),
        head.setup.instance(),
    );
    // Whatever ended here under this id was not the match, which may move on and be asked for.
    cx.tombstones.remove(&match_id);
    cx.stats.failovers += 1;
    cx.emit(Event::Recovered {
        match_id,
        instance,
        epoch: won.epoch,
    });
    Match::new(cx, replica, won.key.clone(), origin)
}
