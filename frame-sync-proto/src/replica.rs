//! One party's copy of a match.
#![allow(missing_docs)]

use crate::checkpoint::Checkpoint;
use crate::codec::Malformed;
use crate::log::{Index, Log, Position};
use crate::message::MAX_MESSAGE;
use crate::params::Setup;
use crate::run::Run;
use crate::seal::{Head, Seal, SealKey, Sealed, Tip};

/// A log, with the records after its last frame, the checkpoint after those, and its last seal.
#[derive(Clone, Debug)]
pub struct Replica {
    pub setup: Setup,
    pub log: Log,
    pub checkpoint: Checkpoint,
    /// The records since the last frame, and the checkpoint before them.
    open: Option<(Vec<u8>, Checkpoint)>,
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
            open: None,
            sealed: None,
            empties: 0,
        }
    }

    pub fn from_sealed(setup: Setup, sealed: Sealed) -> Self {
        let open = || (sealed.records.clone(), sealed.checkpoint.clone());
        Self {
            setup,
            log: Log::new(sealed.position),
            checkpoint: sealed.latest().into_owned(),
            open: (!sealed.records.is_empty()).then(open),
            sealed: Some(sealed),
            empties: 0,
        }
    }

    pub fn records(&self) -> &[u8] {
        self.open.as_ref().map_or(&[], |(records, _)| records)
    }

    pub fn index(&self) -> Index {
        Index {
            next: self.log.end().next,
            records: self.records().len() as u32,
        }
    }

    /// Appends a frame. It takes the place of the records, with which its body begins unless the
    /// match has gone on without them.
    pub fn push(&mut self, body: &[u8]) -> Result<(), Malformed> {
        self.drop_records();
        self.checkpoint.apply(body)?;
        if body.is_empty() && self.unsealed() == Some(self.empties) {
            self.empties += 1;
        }
        self.log.push(body);
        Ok(())
    }

    /// Appends records after `offset` bytes of them, which must be all that there are, or none.
    pub fn push_records(&mut self, offset: usize, entries: &[u8]) -> Result<(), Malformed> {
        if offset == 0 {
            self.drop_records();
        }
        if offset != self.records().len() || offset + entries.len() > MAX_MESSAGE {
            return Err(Malformed("a record is out of place"));
        }
        let (records, _) = self
            .open
            .get_or_insert_with(|| (Vec::new(), self.checkpoint.clone()));
        self.checkpoint.apply(entries)?;
        records.extend_from_slice(entries);
        Ok(())
    }

    /// Seals the end of the log.
    pub fn seal_with(&mut self, key: &mut SealKey) -> Seal {
        let checkpoint = self
            .open
            .as_ref()
            .map_or(&self.checkpoint, |(_, before)| before);
        let seal = key.seal(&self.setup, self.log.end(), checkpoint, self.records());
        self.set_seal(seal);
        seal
    }

    /// Notes the seal of the end of the log.
    pub fn set_seal(&mut self, seal: Seal) {
        let (records, checkpoint) = match &self.open {
            Some((records, before)) => (records.as_slice(), before),
            None => (&[][..], &self.checkpoint),
        };
        let position = self.log.end();
        let sealed = self.sealed.get_or_insert_with(|| Sealed {
            position,
            checkpoint: Checkpoint::new(0),
            records: Vec::new(),
            seal,
        });
        (sealed.position, sealed.seal) = (position, seal);
        sealed.checkpoint.clone_from(checkpoint);
        records.clone_into(&mut sealed.records);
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
        let (sealed, empties) = self.provable()?;
        Some(Head {
            setup: self.setup.clone(),
            sealed: sealed.clone(),
            empties,
        })
    }

    pub fn tip(&self) -> Option<Tip> {
        let (sealed, empties) = self.provable()?;
        Some(sealed.tip(self.setup.instance(), empties))
    }

    fn provable(&self) -> Option<(&Sealed, u32)> {
        let sealed = self.sealed.as_ref()?;
        let most = if sealed.records.is_empty() {
            Seal::interval(self.setup.params())
        } else {
            0
        };
        Some((sealed, self.empties.min(most)))
    }

    fn drop_records(&mut self) {
        if let Some((_, before)) = self.open.take() {
            self.checkpoint = before;
        }
    }
}
