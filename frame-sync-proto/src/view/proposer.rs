//! A relay's side of the view change.

use std::collections::BTreeMap;

use crate::ids::{Epoch, Seat, SeatSet};
use crate::seal::Tip;

/// A relay's bid for a match: by the players' promises, or by its present relay's handover.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Proposer {
    /// The highest epoch that it has proposed.
    highest: Epoch,
    /// The tips that came with the promises for that epoch, while its round is open.
    promises: Option<BTreeMap<Seat, Option<Tip>>>,
    /// Those of the seats that have promised whose logs hold all that they ever acknowledged.
    remember: SeatSet,
    /// The token with which it has offered to succeed a draining relay. It is good for one handover.
    invitation: Option<u64>,
}

impl Proposer {
    /// Opens a round for an epoch above `floor` and above its own earlier ones.
    pub fn propose(&mut self, floor: Epoch, tiebreak: u32) -> Epoch {
        self.highest = self.highest.max(floor).successor(tiebreak);
        (self.promises, self.remember) = (Some(BTreeMap::new()), SeatSet::EMPTY);
        self.highest
    }

    /// Takes a promise, and tells whether it is for the open round.
    pub fn on_promise(
        &mut self,
        epoch: Epoch,
        seat: Seat,
        tip: Option<Tip>,
        remembers: bool,
    ) -> bool {
        let Some(promises) = self.promises.as_mut().filter(|_| epoch == self.highest) else {
            return false;
        };
        promises.insert(seat, tip);
        self.remember.set(seat, remembers);
        true
    }

    pub fn promised(&self) -> SeatSet {
        self.promises
            .iter()
            .flat_map(BTreeMap::keys)
            .copied()
            .collect()
    }

    /// The tip to go on from, of the promises' and the relay's `own`, once enough have promised.
    pub fn winner(&self, own: Option<Tip>) -> Option<Tip> {
        let tips = self.promises.as_ref()?.values().copied().chain([own]);
        let best = best_tip(tips.flatten())?;
        let is_won = best.voters.elect(self.promised(), self.remember) && best.epoch < self.highest;
        is_won.then_some(best)
    }

    pub fn close_round(&mut self) {
        (self.promises, self.remember) = (None, SeatSet::EMPTY);
    }

    /// The token that a draining relay must name to hand the match to this one.
    pub fn invite(&mut self, random: impl FnOnce() -> u64) -> u64 {
        *self.invitation.get_or_insert_with(random)
    }

    pub fn invitation(&self) -> Option<u64> {
        self.invitation
    }

    /// The epoch in which to go on from `tip`, if that hands the match to this relay.
    pub fn accept_handover(&mut self, tip: Tip) -> Option<Epoch> {
        self.invitation
            .take_if(|token| Some(*token) == tip.successor)?;
        Some(tip.epoch.after_handover())
    }
}

/// The furthest tip that knows of every seat that any tip has as a voter. Without that check, a few
/// early players could bring a log that they kept from before the others joined, and outvote them.
pub fn best_tip(tips: impl Iterator<Item = Tip> + Clone) -> Option<Tip> {
    let voters = tips.clone().map(|tip| tip.voters.seats);
    let voters = voters.fold(SeatSet::EMPTY, SeatSet::union);
    let rightful = tips.filter(|tip| voters.difference(tip.joined).is_empty());
    rightful.max_by_key(|tip| (tip.epoch, tip.index, tip.empties))
}
