//! Seals: what lets one relay trust a log that another closed and a client brought.
#![allow(missing_docs)]

use std::borrow::Cow;
use std::time::Duration;

use hmac::Mac;

use crate::checkpoint::Checkpoint;
use crate::codec::{Put, wire_struct};
use crate::ids::{Epoch, Instance, SeatSet};
use crate::log::{Index, Position};
use crate::params::{Params, Setup};
use crate::quorum::Voters;
use crate::run::Run;
use crate::secret::{HmacSha256, Secret};

/// The steady part of a seal is padded to whole blocks, so that none of it is hashed again.
const HASH_BLOCK: usize = 64;

/// HMAC-SHA-256 cut to 96 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Seal(pub [u8; 12]);

wire_struct!(Seal { 0 });

impl Seal {
    /// The most frames that may follow a sealed one unsealed, all of them empty.
    pub fn interval(params: &Params) -> u32 {
        params.frames_in(Duration::from_secs(1)).saturating_sub(1)
    }
}

/// A point of the log that a relay vouched for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sealed {
    /// After the last frame.
    pub position: Position,
    /// At that position.
    pub checkpoint: Checkpoint,
    /// The entries of the records that follow it.
    pub records: Vec<u8>,
    pub seal: Seal,
}

wire_struct!(Sealed {
    position,
    checkpoint,
    records,
    seal
});

impl Sealed {
    /// The checkpoint after the records.
    pub fn latest(&self) -> Cow<'_, Checkpoint> {
        let mut latest = Cow::Borrowed(&self.checkpoint);
        if !self.records.is_empty() {
            // A relay seals no malformed record.
            let _ = latest.to_mut().apply(&self.records);
        }
        latest
    }

    pub fn tip(&self, instance: Instance, empties: u32) -> Tip {
        let latest = self.latest();
        Tip {
            instance,
            epoch: latest.epoch,
            index: Index {
                next: self.position.next,
                records: self.records.len() as u32,
            },
            empties,
            voters: latest.voters,
            joined: latest.joined(),
            successor: latest.successor,
        }
    }
}

/// What the view change must know of a [`Head`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tip {
    pub instance: Instance,
    pub epoch: Epoch,
    pub index: Index,
    pub empties: u32,
    pub voters: Voters,
    pub joined: SeatSet,
    pub successor: Option<u64>,
}

/// All that a relay needs to go on with a match.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Head {
    pub setup: Setup,
    pub sealed: Sealed,
    /// The empty frames since.
    pub empties: u32,
}

wire_struct!(Head {
    setup,
    sealed,
    empties
});

impl Head {
    pub fn run(&self) -> Run {
        Run {
            instance: self.setup.instance(),
            joined: self.sealed.checkpoint.joined(),
        }
    }

    pub fn tip(&self) -> Tip {
        self.sealed.tip(self.setup.instance(), self.empties)
    }
}

/// The seats that are out of a match that has yet to start. A lobby has no log, so its players hold
/// this, and show it to any other lobby that they come to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Withdrawals {
    pub left: SeatSet,
    pub kicked: SeatSet,
    pub seal: Seal,
}

wire_struct!(Withdrawals { left, kicked, seal });

/// A proposed epoch. It is sealed so that a client cannot claim a promise that nobody asked for,
/// and so use up the epochs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ballot {
    pub instance: Instance,
    pub epoch: Epoch,
    pub seal: Seal,
}

wire_struct!(Ballot {
    instance,
    epoch,
    seal
});

/// Makes and checks the seals of one secret.
#[derive(Clone)]
pub struct SealKey {
    mac: HmacSha256,
    /// The part of the last frame's message that seldom changes, and the MAC that has taken it in.
    steady: (Vec<u8>, HmacSha256),
    scratch: Vec<u8>,
}

impl SealKey {
    pub fn new(secret: &Secret) -> Self {
        // No ticket's signed part has a space, so no ticket's signature is this key.
        let mac = Secret::from_key(&secret.sign(b"frame-sync seal 1")).into_mac();
        Self {
            steady: (Vec::new(), mac.clone()),
            mac,
            scratch: Vec::new(),
        }
    }

    pub fn seal(
        &mut self,
        setup: &Setup,
        at: Position,
        checkpoint: &Checkpoint,
        records: &[u8],
    ) -> Seal {
        truncate(self.over_frame(setup, at, checkpoint).chain_update(records))
    }

    pub fn withdrawals(&self, params: &Params, left: SeatSet, kicked: SeatSet) -> Withdrawals {
        let seal = truncate(self.over_withdrawals(params, left, kicked));
        Withdrawals { left, kicked, seal }
    }

    pub fn accepts_withdrawals(&self, params: &Params, given: &Withdrawals) -> bool {
        let mac = self.over_withdrawals(params, given.left, given.kicked);
        mac.verify_truncated_left(&given.seal.0).is_ok()
    }

    pub fn ballot(&mut self, instance: Instance, epoch: Epoch) -> Ballot {
        Ballot {
            instance,
            epoch,
            seal: truncate(self.over_ballot(instance, epoch)),
        }
    }

    /// Tells the secret from others, and does not give it away.
    pub fn fingerprint(&self) -> Seal {
        truncate(self.mac.clone().chain_update(b"I"))
    }

    pub fn accepts_head(&mut self, head: &Head) -> bool {
        let Sealed {
            position,
            checkpoint,
            records,
            seal,
        } = &head.sealed;
        let mac = self
            .over_frame(&head.setup, *position, checkpoint)
            .chain_update(records);
        let empties = if checkpoint.paused || checkpoint.ended.is_some() || !records.is_empty() {
            0
        } else {
            Seal::interval(head.setup.params())
        };
        mac.verify_truncated_left(&seal.0).is_ok() && head.empties <= empties
    }

    pub fn accepts_ballot(&mut self, ballot: &Ballot) -> bool {
        let mac = self.over_ballot(ballot.instance, ballot.epoch);
        mac.verify_truncated_left(&ballot.seal.0).is_ok()
    }

    fn over_frame(&mut self, setup: &Setup, at: Position, checkpoint: &Checkpoint) -> HmacSha256 {
        self.scratch.clear();
        checkpoint.write_without_commands(self.scratch.put(&b'F').put(setup));
        self.scratch
            .resize(self.scratch.len().next_multiple_of(HASH_BLOCK), 0);
        let (steady, mac) = &mut self.steady;
        if *steady != self.scratch {
            steady.clone_from(&self.scratch);
            *mac = self.mac.clone().chain_update(steady);
        }
        self.scratch.clear();
        checkpoint.write_commands(self.scratch.put(&at));
        mac.clone().chain_update(&self.scratch)
    }

    fn over_withdrawals(&self, params: &Params, left: SeatSet, kicked: SeatSet) -> HmacSha256 {
        let mut message = vec![b'W'];
        self.mac
            .clone()
            .chain_update(message.put(params).put(&left).put(&kicked))
    }

    fn over_ballot(&mut self, instance: Instance, epoch: Epoch) -> HmacSha256 {
        self.scratch.clear();
        self.scratch.put(&b'B').put(&instance).put(&epoch);
        self.mac.clone().chain_update(&self.scratch)
    }
}

fn truncate(mac: HmacSha256) -> Seal {
    let mut seal = [0; 12];
    seal.copy_from_slice(&mac.finalize().into_bytes()[..12]);
    Seal(seal)
}
