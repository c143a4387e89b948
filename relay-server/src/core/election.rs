//! When this relay bids for a match, and whom it asks. Its `Proposer` decides whether it has won.

use std::time::{Duration, Instant};

use frame_sync_proto::internal::{
    Attach, Ballot, Head, Notice, Offer, Position, Promise, Proposer, Run, SealKey, Segment,
    best_tip,
};
use frame_sync_proto::{Epoch, Frame, Instance, Seat, SeatSet};
use fsp::ConnectionId;

use super::admission::check_capacity;
use super::context::Context;
use super::matches::Match;
use super::peer::Peer;

/// How much later each relay further down the ticket proposes.
const RANK_DELAY: Duration = Duration::from_millis(150);
/// How long a majority of promises waits for the rest, who would be rewound if they ran ahead.
const STRAGGLER_WAIT: Duration = Duration::from_millis(400);
/// How long a proposal waits for promises, on top of a few round trips.
const ROUND_LIFE: Duration = Duration::from_millis(1200);
const MAX_TAIL_BYTES: usize = 64 * 1024;
/// Each epoch adds a record, and those since the last frame must fit into one message. So a match
/// that has this many bytes of them moves no more.
const MAX_RECORD_BYTES: u32 = 256 * 1024;

/// One client's promise.
#[derive(Debug)]
pub(super) struct Vote {
    pub(super) id: ConnectionId,
    seat: Seat,
    pub(super) attach: Attach,
    head: Option<Head>,
    tail: Option<(Position, Vec<u8>)>,
}

/// An election that this relay has won.
pub(super) struct ElectionResult {
    pub(super) epoch: Epoch,
    /// The head to go on from; `None` if the relay's own log is the best.
    pub(super) head: Option<Head>,
    pub(super) key: SealKey,
    pub(super) votes: Vec<Vote>,
}

impl ElectionResult {
    /// The frames that came with the promises. Those that do not hash to the head are of no use.
    pub(super) fn tails(&self) -> impl Iterator<Item = Segment<'_>> {
        let tails = self.votes.iter().filter_map(|vote| vote.tail.as_ref());
        tails.map(|(from, bodies)| Segment {
            from: *from,
            bodies,
        })
    }
}

struct Round {
    ballot: Ballot,
    key: SealKey,
    tail_from: Frame,
    deadline: Instant,
    asked: Vec<(ConnectionId, Seat)>,
    votes: Vec<Vote>,
    majority_at: Option<Instant>,
}

/// The clients that could vote for one run of the match, and the best of their heads.
struct Electorate<'a> {
    best: Head,
    /// The seats that offer a head of this run; `None` if the relay has its own.
    holders: Option<SeatSet>,
    offers: Vec<(&'a Peer, &'a Offer)>,
    electors: Vec<(ConnectionId, Seat)>,
}

#[derive(Default)]
pub(super) struct Election {
    proposer: Proposer,
    round: Option<Round>,
    /// When to propose, now that a majority offers.
    turn: Option<Instant>,
    /// How often in a row it has proposed in vain.
    failures: u32,
}

impl Election {
    pub(super) fn is_under_way(&self) -> bool {
        self.round.is_some() || self.turn.is_some()
    }

    /// The token with which this relay offers to succeed a draining one, if it could go on from `head`.
    pub(super) fn invite(
        &mut self,
        cx: &mut Context,
        head: &Head,
        carried: Option<&Match>,
    ) -> Option<u64> {
        may_succeed(cx, head, carried).then(|| self.proposer.invite(|| cx.random.number()))
    }

    /// Whether `head` claims to hand the match to this relay.
    pub(super) fn is_handed(&self, head: &Head) -> bool {
        self.proposer
            .invitation()
            .is_some_and(|token| head.tip().successor == Some(token))
    }

    /// Takes the match if `head`, which has been checked, hands it to this relay.
    pub(super) fn accept_handover(
        &mut self,
        cx: &Context,
        head: &Head,
        carried: Option<&Match>,
    ) -> Option<ElectionResult> {
        let epoch = self.proposer.accept_handover(head.tip())?;
        // Its old relay has stopped, so this one takes it even if it has filled up since it invited.
        let key = key_where(cx, carried, |key| key.accepts_head(head))
            .filter(|_| is_newer(head, carried))?;
        Some(ElectionResult {
            epoch,
            head: Some(head.clone()),
            key,
            votes: Vec::new(),
        })
    }

    /// Takes a promise whose head has been checked.
    pub(super) fn on_promise(&mut self, id: ConnectionId, promise: Promise<'_>) {
        let Some(round) = &mut self.round else { return };
        let Some(&(_, seat)) = round.asked.iter().find(|(asked, _)| *asked == id) else {
            return;
        };
        let tip = promise.head.as_ref().map(Head::tip);
        // A log that shows this very client in its seat has all that the seat ever acknowledged.
        let holder = promise
            .head
            .as_ref()
            .map(|head| head.sealed.latest().seat(seat).holder.id);
        let remembers = holder == Some(promise.attach.holder.id);
        if tip.is_some_and(|tip| tip.instance != round.ballot.instance)
            || !self
                .proposer
                .on_promise(promise.epoch, seat, tip, remembers)
        {
            return;
        }
        let tail = promise
            .tail
            .filter(|tail| tail.bodies.len() <= MAX_TAIL_BYTES);
        let tail = tail.map(|tail| (tail.from, tail.bodies.to_vec()));
        round.votes.retain(|vote| vote.seat != seat);
        round.votes.push(Vote {
            id,
            seat,
            attach: promise.attach,
            head: promise.head,
            tail,
        });
    }

    /// Proposes once a majority offers, and concludes once a majority has promised.
    pub(super) fn review(
        &mut self,
        cx: &mut Context,
        peers: &[Peer],
        carried: Option<&Match>,
    ) -> Option<ElectionResult> {
        if self.round.is_none() {
            self.consider(cx, peers, carried);
        }
        let round = self.round.as_mut()?;
        let own = carried
            .and_then(|carried| carried.log().head())
            .filter(|head| head.setup.instance() == round.ballot.instance);
        if let Some(electorate) = electorate(cx, peers, carried, round.ballot.instance) {
            round.ask(cx, &electorate.electors);
        }
        let Some(best) = round.winner(cx.now, &self.proposer, own.as_ref()) else {
            if round.majority_at.is_none() && round.deadline <= cx.now {
                self.round = None;
                self.proposer.close_round();
                self.failures = (self.failures + 1).min(8);
            }
            return None;
        };
        let head = (own.as_ref() != Some(&best)).then_some(best);
        let Round {
            ballot, key, votes, ..
        } = self.round.take()?;
        self.failures = 0;
        self.proposer.close_round();
        Some(ElectionResult {
            epoch: ballot.epoch,
            head,
            key,
            votes,
        })
    }

    fn consider(&mut self, cx: &mut Context, peers: &[Peer], carried: Option<&Match>) {
        let heads = peers
            .iter()
            .filter_map(|peer| peer.live_offer(cx.now)?.1.head.as_ref());
        let mut instances: Vec<Instance> = heads.map(|head| head.setup.instance()).collect();
        let ballots = peers
            .iter()
            .filter_map(|peer| peer.live_offer(cx.now)?.1.promised);
        instances.extend(ballots.map(|ballot| ballot.instance));
        instances.sort_unstable();
        instances.dedup();
        let electorates = instances
            .into_iter()
            .filter_map(|instance| electorate(cx, peers, carried, instance));
        let electorates = electorates.filter(|electorate| {
            electorate.has_quorum() && electorate.calls_for_epoch(cx, carried)
        });
        // The other run would be displaced anyway.
        let Some(electorate) = electorates.reduce(|one, other| {
            if other.displaces(one.best.run()) {
                other
            } else {
                one
            }
        }) else {
            self.turn = None;
            return;
        };
        let turn = *self.turn.get_or_insert_with(|| {
            // Relays that keep splitting the vote draw lots over a growing span.
            let lot = cx.random.number() % (u64::from(self.failures) * 100 + 1);
            cx.now + RANK_DELAY * electorate.rank() + Duration::from_millis(lot)
        });
        if cx.now >= turn {
            self.turn = None;
            self.propose(cx, &electorate, carried);
        }
    }

    fn propose(&mut self, cx: &mut Context, electorate: &Electorate<'_>, carried: Option<&Match>) {
        let Some(mut key) = key_where(cx, carried, |key| key.accepts_head(&electorate.best)) else {
            return;
        };
        let instance = electorate.best.setup.instance();
        let floors = electorate
            .offers
            .iter()
            .map(|(_, offer)| floor(offer, instance));
        let own = carried.map(|carried| carried.sequencer().epoch());
        let floor = floors.chain(own).max().unwrap_or_default();
        let epoch = self.proposer.propose(floor, cx.random.number() as u32);
        let rtts = electorate
            .electors
            .iter()
            .filter_map(|(id, _)| Some(cx.endpoint.stats(*id)?.rtt));
        self.round = Some(Round {
            ballot: key.ballot(instance, epoch),
            key,
            tail_from: electorate.tail_from(),
            deadline: cx.now
                + ROUND_LIFE
                + rtts.max().unwrap_or_default().min(Duration::from_secs(2)) * 3,
            asked: Vec::new(),
            votes: Vec::new(),
            majority_at: None,
        });
    }
}

impl Round {
    fn ask(&mut self, cx: &mut Context, electors: &[(ConnectionId, Seat)]) {
        for elector in electors {
            if !self.asked.contains(elector) {
                self.asked.push(*elector);
                cx.notify(
                    elector.0,
                    &Notice::Propose {
                        ballot: self.ballot,
                        tail_from: self.tail_from,
                    },
                );
            }
        }
    }

    /// The head to go on from, once enough have promised and the rest have had their time.
    fn winner(&mut self, now: Instant, proposer: &Proposer, own: Option<&Head>) -> Option<Head> {
        let tip = proposer.winner(own.map(Head::tip));
        let tip = tip.filter(|tip| tip.index.records < MAX_RECORD_BYTES);
        self.majority_at = tip.map(|_| self.majority_at.unwrap_or(now));
        let mut heads = own
            .into_iter()
            .chain(self.votes.iter().filter_map(|vote| vote.head.as_ref()));
        let best = heads.find(|head| Some(head.tip()) == tip)?;
        let expected = seats(&self.asked).union(best.sealed.latest().present());
        let complete = expected.difference(proposer.promised()).is_empty();
        (complete || now >= self.majority_at? + STRAGGLER_WAIT).then(|| best.clone())
    }
}

impl Electorate<'_> {
    /// A seat that has joined the other run cannot undo it by bringing out a log that it kept.
    fn displaces(&self, other: Run) -> bool {
        self.best.run().displaces(other)
            && self
                .holders
                .is_none_or(|holders| !holders.difference(other.joined).is_empty())
    }

    fn has_quorum(&self) -> bool {
        self.best.tip().voters.has_majority(seats(&self.electors))
    }

    /// Whether those who offer cannot simply attach to what the relay has.
    fn calls_for_epoch(&self, cx: &Context, carried: Option<&Match>) -> bool {
        let instance = self.best.setup.instance();
        match carried {
            Some(carried) if carried.log().setup.instance() == instance => self
                .offers
                .iter()
                .any(|(_, offer)| floor(offer, instance) > carried.sequencer().epoch()),
            Some(carried) if carried.log().has_started() => self.displaces(carried.log().run()),
            Some(_) => true,
            None => has_room_for(cx, &self.best),
        }
    }

    /// The first frame that some client may lack. One whose head is of another epoch may be on a
    /// fork that began anywhere, and the holder of the best head may be gone before it can be asked.
    fn tail_from(&self) -> Frame {
        let epoch = self.best.tip().epoch;
        let reached = self.offers.iter().map(|(_, offer)| {
            let head =
                head_in(offer, self.best.setup.instance()).filter(|head| head.tip().epoch == epoch);
            head.map_or(Frame(0), |head| head.sealed.position.next)
        });
        reached.min().unwrap_or_default()
    }

    /// The median, so that one client cannot hurry or hold up the relay.
    fn rank(&self) -> u32 {
        let mut ranks: Vec<u8> = self.offers.iter().map(|(_, offer)| offer.rank).collect();
        ranks.sort_unstable();
        ranks
            .get(ranks.len() / 2)
            .map_or(0, |rank| u32::from(*rank).min(8))
    }
}

fn electorate<'a>(
    cx: &Context,
    peers: &'a [Peer],
    carried: Option<&Match>,
    instance: Instance,
) -> Option<Electorate<'a>> {
    let mut offers: Vec<(&Peer, &Offer)> = (peers.iter())
        .filter_map(|peer| Some((peer, peer.live_offer(cx.now)?.1)))
        .filter(|(_, offer)| offer.willing)
        .collect();
    let own = carried
        .filter(|carried| carried.log().setup.instance() == instance)
        .and_then(|carried| carried.log().head());
    let heads = offers
        .iter()
        .filter_map(|(_, offer)| head_in(offer, instance))
        .chain(&own);
    let holders = offers
        .iter()
        .filter(|(_, offer)| head_in(offer, instance).is_some());
    let holders = holders.filter_map(|(peer, _)| peer.seat()).collect();
    let mut electorate = Electorate {
        best: best_head(heads)?.clone(),
        holders: own.is_none().then_some(holders),
        offers: Vec::new(),
        electors: Vec::new(),
    };
    let agrees = |peer: &Peer| peer.claims.params() == electorate.best.setup.params();
    // A client of a run that this one displaces votes as one without a log.
    let yields = |run: Run| run.instance == instance || electorate.displaces(run);
    offers.retain(|(peer, offer)| {
        agrees(peer) && offer.head.as_ref().is_none_or(|head| yields(head.run()))
    });
    // A client with a place here votes by being here.
    let hosts = carried.filter(|carried| yields(carried.log().run()));
    let members = peers
        .iter()
        .filter(|peer| agrees(peer) && hosts.is_some_and(|m| m.has_member(peer.id)));
    let electors = offers.iter().map(|(peer, _)| *peer).chain(members);
    electorate.electors = electors
        .filter_map(|peer| Some((peer.id, peer.seat()?)))
        .collect();
    electorate.offers = offers;
    Some(electorate)
}

fn best_head<'a>(mut heads: impl Iterator<Item = &'a Head> + Clone) -> Option<&'a Head> {
    let best = best_tip(heads.clone().map(Head::tip))?;
    heads.find(|head| head.tip() == best)
}

/// Whether a relay that does not carry the match would go on from `head`.
fn has_room_for(cx: &Context, head: &Head) -> bool {
    let tombstone = cx
        .tombstones
        .get(head.setup.params().match_id(), cx.wall_time());
    check_capacity(cx).is_ok() && tombstone.is_none_or(|tombstone| tombstone.yields_to(head))
}

fn may_succeed(cx: &Context, head: &Head, carried: Option<&Match>) -> bool {
    is_newer(head, carried) && has_room_for(cx, head)
}

/// Whether all that the relay has of the match is a lobby, or a part that has been left behind.
fn is_newer(head: &Head, carried: Option<&Match>) -> bool {
    carried
        .filter(|carried| carried.log().has_started())
        .is_none_or(|carried| {
            carried.log().setup == head.setup && carried.sequencer().epoch() < head.tip().epoch
        })
}

fn head_in(offer: &Offer, instance: Instance) -> Option<&Head> {
    offer
        .head
        .as_ref()
        .filter(|head| head.setup.instance() == instance)
}

/// The lowest epoch of `instance` that the client behind `offer` would play in.
fn floor(offer: &Offer, instance: Instance) -> Epoch {
    let promised = offer
        .promised
        .filter(|ballot| ballot.instance == instance)
        .map(|b| b.epoch);
    promised
        .max(head_in(offer, instance).map(|head| head.tip().epoch))
        .unwrap_or_default()
}

fn seats(connections: &[(ConnectionId, Seat)]) -> SeatSet {
    connections.iter().map(|(_, seat)| *seat).collect()
}

/// The key, of the relay's secrets or of its match, that passes `test`.
pub(super) fn key_where(
    cx: &Context,
    carried: Option<&Match>,
    mut test: impl FnMut(&mut SealKey) -> bool,
) -> Option<SealKey> {
    let mut keys = carried
        .map(|carried| carried.log().key())
        .into_iter()
        .chain(&cx.seal_keys)
        .cloned();
    keys.find_map(|mut key| test(&mut key).then_some(key))
}
