//! How far the log is committed, as the relay that carries the match sees it.

use std::collections::BTreeMap;

use crate::ids::{Seat, SeatSet};
use crate::log::Index;
use crate::quorum::Voters;

/// One relay's time with a match, in one epoch.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Term {
    /// The end of the log when the term began. An earlier record counts as committed only together
    /// with one of this term, since a takeover goes by the epoch of each log's last record.
    since: Index,
    /// The voters at that time.
    inherited: Voters,
    acks: BTreeMap<Seat, Index>,
    /// The seats whose apps have restarted, until a majority has acknowledged more than `proof`.
    unproven: SeatSet,
    proof: Index,
    is_outranked: bool,
}

impl Term {
    pub fn new(since: Index, inherited: Voters) -> Self {
        Self {
            since,
            inherited,
            ..Self::default()
        }
    }

    pub fn on_ack(&mut self, seat: Seat, index: Index, voters: Voters) {
        let known = self.acks.entry(seat).or_default();
        *known = index.max(*known);
        if !self.unproven.is_empty() && self.holders(self.proof).is_majority_of(voters.seats) {
            self.unproven = SeatSet::EMPTY;
        }
    }

    /// The seat's client has ended for good, in this term. It will promise nothing to anyone, which
    /// is as good as holding every record to come.
    pub fn on_gone(&mut self, seat: Seat) {
        self.acks.insert(seat, Index::MAX);
    }

    /// Another run of the seat's app has come, when the log ends at `end`.
    pub fn on_restart(&mut self, seat: Seat, end: Index) {
        self.acks.remove(&seat);
        self.unproven.insert(seat);
        self.proof = end.successor();
    }

    /// A sealed log has shown that the match went on in a higher epoch. Honest voters can commit
    /// nothing more here; and from now on it takes more than half to lie.
    pub fn on_outranked(&mut self) {
        self.is_outranked = true;
    }

    /// The seats that hold the log up to `index`, with a record of this term.
    pub fn holders(&self, index: Index) -> SeatSet {
        let holders = self
            .acks
            .iter()
            .filter(|(_, acked)| **acked >= index && **acked > self.since);
        holders.map(|(seat, _)| *seat).collect()
    }

    /// Whether the log is committed up to `index`.
    pub fn is_committed(&self, index: Index, voters: Voters) -> bool {
        // An earlier relay may have settled a change that this one found under way, in a log that
        // the new voters alone could then elect.
        self.commits(index, voters)
            && (voters != self.inherited || self.commits(index, voters.settled()))
    }

    /// Whether the change of voters that was under way at `index` may be settled. It must be
    /// committed; and the voters after it must be able to commit, or settling would only stop that.
    pub fn may_settle(&self, index: Index, voters: Voters) -> bool {
        self.commits(index, voters) && self.commits(index, voters.settled())
    }

    fn commits(&self, index: Index, voters: Voters) -> bool {
        let doubted = if self.is_outranked {
            voters.seats
        } else {
            self.unproven
        };
        voters.commit(self.holders(index), doubted)
    }
}
