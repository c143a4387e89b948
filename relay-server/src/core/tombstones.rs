//! Matches that ended here, remembered so that their tickets cannot begin them again.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::SystemTime;

use frame_sync_proto::internal::{Head, Run};
use frame_sync_proto::{EndReason, Epoch, Refusal, RefusalKind};

#[derive(Clone, Copy, Debug)]
pub(super) struct Tombstone {
    pub(super) reason: EndReason,
    pub(super) run: Run,
    pub(super) epoch: Epoch,

    pub(super) majority: bool,
    pub(super) until: SystemTime,
}

impl Tombstone {
    /// A match that ended here without a majority may have gone on elsewhere, in a later epoch. Or
    /// what ended was a lobby or a run of stragglers, while the real match was between relays.
    pub(super) fn yields_to(&self, head: &Head) -> bool {
        if head.setup.instance() == self.run.instance {
            !self.majority && head.sealed.checkpoint.epoch > self.epoch
        } else {
            !self.majority || head.run().displaces(self.run)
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
}

impl Tombstones {
    pub(super) fn get(&self, match_id: &str, now: SystemTime) -> Option<Tombstone> {
        self.by_match
            .get(match_id)
            .copied()
            .filter(|tombstone| tombstone.until > now)
    }

    pub(super) fn remove(&mut self, match_id: &str) {
        if let Some((id, tombstone)) = self.by_match.remove_entry(match_id) {
            self.by_expiry.remove(&(tombstone.until, id));
        }
    }

    pub(super) fn insert(
        &mut self,
        match_id: &str,
        tombstone: Tombstone,
        now: SystemTime,
        limit: usize,
    ) {
        let id: Arc<str> = match_id.into();
        self.remove(match_id);
        self.by_match.insert(id.clone(), tombstone);
        self.by_expiry.insert((tombstone.until, id));
        while let Some((until, id)) = self.by_expiry.first()
            && (*until <= now || self.by_expiry.len() > limit)
        {
            self.by_match.remove(id);
            self.by_expiry.pop_first();
        }
    }
}
