//! A client's side of the view change.

use crate::ids::{Epoch, Instance};
use crate::log::Index;
use crate::seal::{Ballot, Tip};

/// What a client has promised, and so which relays it may follow and acknowledge.
///
/// Each method takes the `tip` of the log that the client would vote with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Voter {
    promised: Option<Ballot>,
    /// The epoch in which its relay welcomed it.
    serving: Option<Epoch>,
}

impl Voter {
    pub fn promised(&self) -> Option<Ballot> {
        self.promised
    }

    /// The lowest epoch of `instance` that the client may play in.
    pub fn floor(&self, instance: Instance, tip: Option<Tip>) -> Epoch {
        let promised = self.promised.filter(|ballot| ballot.instance == instance);
        let logged = tip.filter(|tip| tip.instance == instance);
        let epochs = [
            promised.map(|ballot| ballot.epoch),
            logged.map(|tip| tip.epoch),
        ];
        epochs.into_iter().flatten().max().unwrap_or_default()
    }

    /// Promises the ballot if it is higher than all before, and tells whether it did. The client
    /// must then stop taking records, unless it is its `own_relay` that asks: that one carries all
    /// that it has sent into its next epoch.
    pub fn promise(&mut self, ballot: Ballot, tip: Option<Tip>, own_relay: bool) -> bool {
        let is_higher = ballot.epoch > self.floor(ballot.instance, tip);
        if is_higher {
            self.promised = Some(ballot);
            self.serving = self.serving.filter(|_| own_relay);
        }
        is_higher
    }

    /// Takes a relay's welcome, and tells whether the client may follow it.
    pub fn join(&mut self, instance: Instance, epoch: Epoch, tip: Option<Tip>) -> bool {
        let may = epoch >= self.floor(instance, tip);
        if may {
            self.serving = Some(epoch);
        }
        may
    }

    /// What the client may acknowledge to its relay. A tip of an earlier epoch may be of a fork.
    pub fn ack(&self, tip: Option<Tip>) -> Option<Index> {
        let (tip, serving) = tip.zip(self.serving)?;
        (tip.epoch >= serving).then_some(tip.index)
    }
}
