//! The quorum rules: which players it takes to move a match, and which to commit a record.
//!
//! A takeover needs more than half of the voters. So half of them are enough to commit, since the
//! two sets must share a voter (Flexible Paxos).
#![allow(missing_docs)]

use crate::codec::wire_struct;
use crate::ids::{Seat, SeatSet};

/// The seats that vote. They change one at a time, in two records: one begins the change, and once
/// that is committed, another settles it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Voters {
    pub seats: SeatSet,
    /// The seat that is gaining or losing its vote.
    pub changing: Option<Seat>,
}

wire_struct!(Voters { seats, changing });

impl Voters {
    /// The voters once the change is settled.
    pub fn next(self) -> SeatSet {
        let changing: SeatSet = self.changing.into_iter().collect();
        self.seats
            .union(changing)
            .difference(self.seats.intersection(changing))
    }

    /// Whether `seats` are more than half of the voters, both before and after the change.
    pub fn has_majority(self, seats: SeatSet) -> bool {
        [self.seats, self.next()].iter().all(|voters| {
            let ayes = seats.intersection(*voters).len();
            ayes * 2 > voters.len()
        })
    }

    /// Whether the `promised` seats let a relay take the match over. An app that has restarted may
    /// have forgotten a record that it acknowledged, so a majority counts only those that
    /// `remember`. If every voter has promised, all that anyone still holds has been offered.
    pub fn elect(self, promised: SeatSet, remember: SeatSet) -> bool {
        let missing = self.seats.union(self.next()).difference(promised);
        self.has_majority(remember) || (missing.is_empty() && !self.seats.is_empty())
    }

    /// Whether a record that `acked` hold is committed. An app that has restarted may have forgotten
    /// a promise to another relay, so exactly half will do only without the `unproven`.
    pub fn commit(self, acked: SeatSet, unproven: SeatSet) -> bool {
        let holders = acked.difference(unproven).intersection(self.seats).len();
        holders * 2 >= self.seats.len() || acked.is_majority_of(self.seats)
    }

    /// Begins the next change towards the seats that are `playing`, unless one is under way. The
    /// last voter keeps its vote.
    pub fn follow(&mut self, playing: SeatSet) {
        let leaving = self.seats.difference(playing).iter();
        let leaving = leaving.filter(|_| self.seats.len() > 1);
        let joining = playing.difference(self.seats).iter();
        self.changing = self.changing.or(leaving.chain(joining).next());
    }

    pub fn settled(self) -> Self {
        Self {
            seats: self.next(),
            changing: None,
        }
    }
}
