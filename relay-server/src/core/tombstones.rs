//! Matches that ended here, remembered so that their tickets cannot begin them again.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use frame_sync_proto::internal::{Head, Malformed, Position, Put, Reader, Run, Seal, Status};
use frame_sync_proto::{EndReason, Epoch, Outcome, Refusal, RefusalKind};

/// The first byte of a stored tombstone.
const FORMAT: u8 = 1;
/// A result may have 4 KiB, so only this many of the latest tombstones keep their outcome.
const OUTCOMES_KEPT: usize = 4096;

/// The record that a match has ended. A relay that has it refuses to begin the match again, and
/// tells the outcome to a player who missed it.
///
/// Store those of [`MatchResult::tombstone`](crate::MatchResult::tombstone), and give them to
/// [`Builder::remember`](crate::Builder::remember) at the next start.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tombstone {
    pub(super) match_id: Arc<str>,
    /// Names the secret of the match's tickets.
    pub(super) signer: Seal,
    pub(super) run: Run,
    pub(super) epoch: Epoch,
    pub(super) reason: EndReason,
    /// False if the match may have gone on elsewhere.
    pub(super) is_final: bool,
    pub(super) end: Position,
    pub(super) outcome: Option<Box<Outcome>>,
    /// In seconds since 1970.
    pub(super) until: u64,
}

impl Tombstone {
    /// The match.
    pub fn match_id(&self) -> &str {
        &self.match_id
    }

    /// When the match's tickets have expired for good, so that this may be forgotten.
    pub fn until(&self) -> SystemTime {
        UNIX_EPOCH + Duration::from_secs(self.until)
    }

    /// The bytes to store. They begin with a version, and every later release reads them.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = vec![FORMAT];
        bytes.put(&self.match_id()).put(&self.signer);
        bytes.put(&self.run.instance).put(&self.run.joined);
        bytes.put(&self.epoch).put(&self.reason).put(&self.is_final);
        bytes.put(&self.outcome.as_deref().cloned());
        bytes.put(&self.until).put(&self.end);
        bytes
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote; `None` for anything else.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let mut reader = Reader::new(bytes.strip_prefix(&[FORMAT])?);
        let tombstone = Self::read(&mut reader).ok()?;
        UNIX_EPOCH.checked_add(Duration::from_secs(tombstone.until))?;
        reader.is_empty().then_some(tombstone)
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, Malformed> {
        Ok(Self {
            match_id: reader.get::<&str>()?.into(),
            signer: reader.get()?,
            run: Run {
                instance: reader.get()?,
                joined: reader.get()?,
            },
            epoch: reader.get()?,
            reason: reader.get()?,
            is_final: reader.get()?,
            outcome: reader.get::<Option<Outcome>>()?.map(Box::new),
            until: reader.get()?,
            end: reader.get()?,
        })
    }

    /// Whether the match goes on from `head` all the same. One whose end here was not final may have
    /// gone on elsewhere, in a later epoch. Or what ended was a lobby or a run of stragglers, while
    /// the real match was between relays.
    pub(super) fn yields_to(&self, head: &Head) -> bool {
        if head.setup.instance() == self.run.instance {
            !self.is_final && head.tip().epoch > self.epoch
        } else {
            !self.is_final || head.run().displaces(self.run)
        }
    }

    pub(super) fn status(&self) -> Status {
        Status::Ended {
            instance: self.run.instance,
            is_final: self.is_final,
            end: self.end,
            refusal: ended(self.reason),
            outcome: self.outcome.as_deref().cloned(),
        }
    }
}

pub(super) fn ended(reason: EndReason) -> Refusal {
    Refusal::new(RefusalKind::Ended, format!("the match has ended: {reason}"))
}

#[derive(Debug, Default)]
pub(super) struct Tombstones {
    by_match: BTreeMap<Arc<str>, Tombstone>,
    by_expiry: BTreeSet<(SystemTime, Arc<str>)>,
    /// The matches whose tombstones may still have their outcome, oldest first.
    latest: VecDeque<Arc<str>>,
}

impl Tombstones {
    pub(super) fn get(&self, match_id: &str, now: SystemTime) -> Option<&Tombstone> {
        self.by_match
            .get(match_id)
            .filter(|tombstone| tombstone.until() > now)
    }

    pub(super) fn remove(&mut self, match_id: &str) {
        if let Some((id, tombstone)) = self.by_match.remove_entry(match_id) {
            self.by_expiry.remove(&(tombstone.until(), id));
        }
    }

    pub(super) fn insert(&mut self, tombstone: Tombstone, now: SystemTime, limit: usize) {
        let id = tombstone.match_id.clone();
        if !tombstone.is_final && self.get(&id, now).is_some_and(|known| known.is_final) {
            return;
        }
        self.remove(&id);
        self.by_expiry.insert((tombstone.until(), id.clone()));
        self.by_match.insert(id.clone(), tombstone);
        self.latest.push_back(id);
        if self.latest.len() > OUTCOMES_KEPT
            && let Some(id) = self.latest.pop_front()
            && let Some(older) = self.by_match.get_mut(&id)
        {
            older.outcome = None;
        }
        while let Some((until, id)) = self.by_expiry.first()
            && (*until <= now || self.by_expiry.len() > limit)
        {
            self.by_match.remove(id);
            self.by_expiry.pop_first();
        }
    }
}
