//! The view change that lets this relay go on with a match from its clients' logs.

use std::time::{Duration, Instant};

use frame_sync_proto::internal::{
    Attach, Ballot, Head, Notice, Offer, Position, Promise, Run, SealKey, Segment,
};
use frame_sync_proto::{Epoch, Frame, Instance, Seat, SeatSet};
use fsp::ConnectionId;

use super::admission::check_room;
use super::context::Context;
use super::matches::Match;
use super::peer::Peer;

/// How much later each relay further down the ticket proposes.
const RANK_DELAY: Duration = Duration::from_millis(150);
/// How long a planned move waits for everyone's offer. The old relay is still ticking then.
const GATHER_WAIT: Duration = Duration::from_secs(1);
/// How long a majority of promises waits for the rest, who would be rewound if they ran ahead.
const STRAGGLER_WAIT: Duration = Duration::from_millis(400);
/// How long a proposal waits for promises, on top of a few round trips.
const ROUND_LIFE: Duration = Duration::from_millis(1200);
const MAX_TAIL_BYTES: usize = 64 * 1024;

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
    planned: bool,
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
    round: Option<Round>,
    /// When a majority of offers was first seen, and when to propose because of it.
    ready: Option<(Instant, Instant)>,
    /// The highest epoch that this relay has proposed, and how often in a row in vain.
    highest: Epoch,
    failures: u32,
}

impl Election {
    pub(super) fn is_under_way(&self) -> bool {
        self.round.is_some() || self.ready.is_some()
    }

    /// Takes a promise whose head has been checked.
    pub(super) fn on_promise(&mut self, id: ConnectionId, promise: Promise<'_>) {
        let Some(round) = self
            .round
            .as_mut()
            .filter(|round| round.ballot.epoch == promise.epoch)
        else {
            return;
        };
        let Some(&(_, seat)) = round.asked.iter().find(|(asked, _)| *asked == id) else {
            return;
        };
        if promise
            .head
            .as_ref()
            .is_some_and(|head| head.setup.instance() != round.ballot.instance)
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
        let Some(best) = round.winner(cx.now, own.as_ref()) else {
            if round.majority_at.is_none() && round.deadline <= cx.now {
                self.round = None;
                self.failures = (self.failures + 1).min(8);
            }
            return None;
        };
        let head = (own.as_ref() != Some(&best)).then_some(best);
        let Round {
            ballot, key, votes, ..
        } = self.round.take()?;
        self.failures = 0;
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
            self.ready = None;
            return;
        };
        let (since, turn) = *self.ready.get_or_insert_with(|| {
            // Relays that keep splitting the vote draw lots over a growing span.
            let lot = cx.random.number() % (u64::from(self.failures) * 100 + 1);
            (
                cx.now,
                cx.now + RANK_DELAY * electorate.rank() + Duration::from_millis(lot),
            )
        });
        let planned = electorate.offers.iter().all(|(_, offer)| offer.planned);
        let gathered = present(&electorate.best)
            .difference(seats(&electorate.electors))
            .is_empty();
        if cx.now >= turn && (!planned || gathered || cx.now >= since + GATHER_WAIT) {
            self.ready = None;
            self.propose(cx, &electorate, carried, planned);
        }
    }

    fn propose(
        &mut self,
        cx: &mut Context,
        electorate: &Electorate<'_>,
        carried: Option<&Match>,
        planned: bool,
    ) {
        let Some(mut key) = key_where(cx, carried, |key| key.accepts_head(&electorate.best)) else {
            return;
        };
        let instance = electorate.best.setup.instance();
        let floors = electorate
            .offers
            .iter()
            .map(|(_, offer)| floor(offer, instance));
        let own = carried.map(|carried| carried.sequencer().epoch());
        let highest = floors.chain(own).fold(self.highest, Epoch::max);
        self.highest = highest.successor(cx.random.number() as u32);
        let rtts = electorate
            .electors
            .iter()
            .filter_map(|(id, _)| Some(cx.endpoint.stats(*id)?.rtt));
        self.round = Some(Round {
            ballot: key.ballot(instance, self.highest),
            key,
            tail_from: electorate.tail_from(),
            planned,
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
    fn winner(&mut self, now: Instant, own: Option<&Head>) -> Option<Head> {
        let promised: SeatSet = self.votes.iter().map(|vote| vote.seat).collect();
        let heads = self
            .votes
            .iter()
            .filter_map(|vote| vote.head.as_ref())
            .chain(own);
        let Some(best) = best_head(heads).filter(|best| best.sealed.checkpoint.is_quorum(promised))
        else {
            self.majority_at = None;
            return None;
        };
        let majority_at = *self.majority_at.get_or_insert(now);
        let expected = if self.planned {
            seats(&self.asked)
        } else {
            seats(&self.asked).union(present(best))
        };
        let complete = expected.difference(promised).is_empty();
        (complete || now >= majority_at + STRAGGLER_WAIT).then(|| best.clone())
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
        self.best.sealed.checkpoint.is_quorum(seats(&self.electors))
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
            None => {
                let tombstone = cx
                    .tombstones
                    .get(self.best.setup.params().match_id(), cx.wall_time());
                check_room(cx).is_ok() && tombstone.is_none_or(|t| t.yields_to(&self.best))
            }
        }
    }

    /// The first frame that some client may lack. One whose head is of another epoch may be on a
    /// fork that began anywhere, and the holder of the best head may be gone before it can be asked.
    fn tail_from(&self) -> Frame {
        let epoch = self.best.sealed.checkpoint.epoch;
        let reached = self.offers.iter().map(|(_, offer)| {
            let head = head_in(offer, self.best.setup.instance())
                .filter(|head| head.sealed.checkpoint.epoch == epoch);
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

/// The best head that knows of every seat that any head has as settled. Without that check, a few
/// early players could bring a head from before the others joined, and outvote them.
fn best_head<'a>(heads: impl Iterator<Item = &'a Head> + Clone) -> Option<&'a Head> {
    let settled = heads
        .clone()
        .map(|head| head.sealed.checkpoint.settled_voters());
    let settled = settled.fold(SeatSet::EMPTY, SeatSet::union);
    let rightful = heads.filter(|head| {
        settled
            .difference(head.sealed.checkpoint.joined())
            .is_empty()
    });
    rightful.max_by_key(|head| head.rank())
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
        .max(head_in(offer, instance).map(|head| head.sealed.checkpoint.epoch))
        .unwrap_or_default()
}

fn present(head: &Head) -> SeatSet {
    head.sealed.checkpoint.present()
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
