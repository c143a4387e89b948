//! What waits for the log to be committed: changes of voters, departures, and the end.

use std::time::{Duration, Instant};

use frame_sync_proto::Seat;
use frame_sync_proto::internal::{Entry, Index, Sequencer, Term, Tip, Voters};

use super::sealed_log::SealedLog;

/// How long a departure that is committed waits for the seat to lose its vote as well.
const VOTE_WAIT: Duration = Duration::from_secs(1);
/// How long a seat that is out keeps its connection while that cannot be committed.
const DISMISSAL_WAIT: Duration = Duration::from_secs(3);

/// Where the log ended when it was first seen to hold some fact.
#[derive(Clone, Copy, Debug, Default)]
struct Mark(Option<Index>);

impl Mark {
    fn index(&mut self, holds: bool, log: &SealedLog) -> Option<Index> {
        self.0 = holds.then(|| self.0.unwrap_or_else(|| log.sealed_index()));
        self.0
    }

    fn is_committed(&mut self, holds: bool, log: &SealedLog, term: &Term) -> bool {
        let index = self.index(holds, log);
        index.is_some_and(|index| term.is_committed(index, log.checkpoint.voters))
    }
}

/// A seat that is leaving or being removed.
#[derive(Debug)]
struct Departure {
    seat: Seat,
    since: Instant,
    logged: Mark,
    unvoted: Mark,
    is_dismissed: bool,
}

/// What has become true.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Settlement {
    /// The seat's client is needed no more.
    Dismiss(Seat),
    /// That the seat is out is committed.
    Departed(Seat),
}

#[derive(Debug)]
pub(super) struct Commits {
    term: Term,
    several_relays: bool,
    change: (Voters, Mark),
    departures: Vec<Departure>,
    end: Mark,
    conclusion: Mark,
}

impl Commits {
    pub(super) fn new(several_relays: bool) -> Self {
        Self {
            term: Term::default(),
            several_relays,
            change: Default::default(),
            departures: Vec::new(),
            end: Mark::default(),
            conclusion: Mark::default(),
        }
    }

    /// Begins an epoch after the present end of the log.
    pub(super) fn enter(&mut self, log: &SealedLog) {
        self.term = Term::new(log.index(), log.checkpoint.voters);
    }

    pub(super) fn on_ack(&mut self, seat: Seat, acked: Index, log: &SealedLog) {
        self.term
            .on_ack(seat, acked.min(log.index()), log.checkpoint.voters);
    }

    /// The run `holder` of the seat's app has been given the seat.
    pub(super) fn on_attached(&mut self, seat: Seat, holder: u64, log: &SealedLog) {
        let record = log.checkpoint.seat(seat);
        if record.is_playing() && record.holder.id != holder {
            self.term.on_restart(seat, log.index());
        }
    }

    /// The seat's client has ended. If the seat is still in play, its app is likely to start again.
    pub(super) fn on_gone(&mut self, seat: Seat, log: &SealedLog) {
        let record = log.checkpoint.seat(seat);
        if !record.is_playing() || record.report.is_some() || log.checkpoint.ended.is_some() {
            self.term.on_gone(seat);
        }
    }

    /// A client has offered the sealed log that ends at `tip`.
    pub(super) fn on_offer(&mut self, tip: Tip, log: &SealedLog) {
        if tip.instance == log.setup.instance() && tip.epoch > log.checkpoint.epoch {
            self.term.on_outranked();
        }
    }

    /// Has [`review`](Self::review) tell when the seat's departure is committed.
    pub(super) fn watch(&mut self, now: Instant, seat: Seat) {
        self.departures.retain(|departure| departure.seat != seat);
        let (logged, unvoted) = Default::default();
        self.departures.push(Departure {
            seat,
            since: now,
            logged,
            unvoted,
            is_dismissed: false,
        });
    }

    pub(super) fn is_end_committed(&mut self, log: &SealedLog) -> bool {
        self.end
            .is_committed(log.checkpoint.ended.is_some(), log, &self.term)
    }

    pub(super) fn is_conclusion_committed(&mut self, log: &SealedLog) -> bool {
        self.conclusion
            .is_committed(log.checkpoint.concluded, log, &self.term)
    }

    /// Settles a change of voters that is committed, and tells of the departures.
    pub(super) fn review(
        &mut self,
        now: Instant,
        log: &SealedLog,
        sequencer: &mut Sequencer,
    ) -> Vec<Settlement> {
        let (checkpoint, voters) = (&log.checkpoint, log.checkpoint.voters);
        if self.change.0 != voters {
            self.change = (voters, Mark::default());
        }
        if let Some((seat, index)) = voters
            .changing
            .zip(self.change.1.index(voters.changing.is_some(), log))
        {
            // With one relay, no other log can be growing meanwhile. So late joiners may settle among
            // themselves, and a match that few began does not depend on those for ever.
            let by_all = !self.several_relays
                && !voters.seats.contains(seat)
                && self
                    .term
                    .holders(index)
                    .is_majority_of(checkpoint.playing());
            if by_all || self.term.may_settle(index, voters) {
                sequencer.note(Entry::Settled { seat });
            }
        }
        let mut settlements = Vec::new();
        self.departures.retain_mut(|departure| {
            let (seat, term) = (departure.seat, &self.term);
            let is_out = checkpoint
                .joined()
                .difference(checkpoint.playing())
                .contains(seat);
            if !is_out && !checkpoint.paused && checkpoint.ended.is_none() {
                // Its last commands are still going into the log.
                departure.since = now;
            }
            let is_unvoted = is_out && !voters.seats.union(voters.next()).contains(seat);
            let is_committed = departure.logged.is_committed(is_out, log, term);
            let is_done = departure.unvoted.is_committed(is_unvoted, log, term)
                || (is_committed && departure.since + VOTE_WAIT <= now);
            if (is_done || departure.since + DISMISSAL_WAIT <= now)
                && !std::mem::replace(&mut departure.is_dismissed, true)
            {
                settlements.push(Settlement::Dismiss(seat));
            }
            settlements.extend(is_done.then_some(Settlement::Departed(seat)));
            !is_done
        });
        settlements
    }
}
