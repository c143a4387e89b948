//! One party's copy of a match.
#![allow(missing_docs)]

use crate::checkpoint::Checkpoint;
use crate::codec::Malformed;
use crate::log::{Log, Position};
use crate::params::Setup;
use crate::run::Run;
use crate::seal::{Head, Seal, Sealed};

/// A log, with the checkpoint at its end and its last seal.
#[derive(Clone, Debug)]
pub struct Replica {
    pub setup: Setup,
    pub log: Log,
    pub checkpoint: Checkpoint,
    sealed: Option<Sealed>,
    /// The frames since the last seal, up to the first that is not empty.
    empties: u32,
}

impl Replica {
    /// A copy that begins at `position` knowing nothing of the seats. That is right at the genesis,
    /// and enough for a spectator anywhere.
    pub fn at(setup: Setup, position: Position) -> Self {
        let checkpoint = Checkpoint::new(setup.params().seats());
        Self {
            setup,
            log: Log::new(position),
            checkpoint,
            sealed: None,
            empties: 0,
        }
    }

    pub fn from_sealed(setup: Setup, sealed: Sealed) -> Self {
        let (log, checkpoint) = (Log::new(sealed.position), sealed.checkpoint.clone());
        Self {
            setup,
            log,
            checkpoint,
            sealed: Some(sealed),
            empties: 0,
        }
    }

    /// Appends a frame. Nothing changes if it is malformed.
    pub fn push(&mut self, body: &[u8]) -> Result<(), Malformed> {
        self.checkpoint.apply(body)?;
        if body.is_empty() && self.unsealed() == Some(self.empties) {
            self.empties += 1;
        }
        self.log.push(body);
        Ok(())
    }

    /// Notes the seal of the last frame.
    pub fn set_seal(&mut self, seal: Seal) {
        let position = self.log.end();
        match &mut self.sealed {
            Some(sealed) => {
                (sealed.position, sealed.seal) = (position, seal);
                sealed.checkpoint.clone_from(&self.checkpoint);
            }
            none => {
                *none = Some(Sealed {
                    position,
                    checkpoint: self.checkpoint.clone(),
                    seal,
                })
            }
        }
        self.empties = 0;
    }

    pub fn run(&self) -> Run {
        Run {
            instance: self.setup.instance(),
            joined: self.checkpoint.joined(),
        }
    }

    pub fn sealed(&self) -> Option<&Sealed> {
        self.sealed.as_ref()
    }

    /// How many frames have come since the last seal.
    pub fn unsealed(&self) -> Option<u32> {
        Some(
            self.log
                .end()
                .next
                .since(self.sealed.as_ref()?.position.next),
        )
    }

    /// As much of the log as can be proved to another relay.
    pub fn head(&self) -> Option<Head> {
        let empties = self.empties.min(Seal::interval(self.setup.params()));
        Some(Head {
            setup: self.setup.clone(),
            sealed: self.sealed.clone()?,
            empties,
        })
    }
}
