//! When a search for the match has failed for good, and with which error.

use std::time::Duration;

use frame_sync_proto::internal::{Setup, Status};
use frame_sync_proto::{Refusal, RefusalKind};

use super::Session;
use super::candidate::Candidate;
use crate::error::Error;

/// How long a refusal waits for another relay to be kinder, or for the match to be recovered.
const REFUSAL_WAIT: Duration = Duration::from_secs(2);

impl Session {
    /// A relay's word that the match is over for good, or is not the one on the ticket.
    pub(super) fn final_refusal(&self) -> Option<&Refusal> {
        let statuses = || self.candidates.iter().map(Candidate::status);
        // An end that is not final may be that of a lobby of stragglers, or of one relay's part.
        let own = self
            .setup()
            .map(Setup::instance)
            .filter(|_| self.history.has_started());
        let everywhere = statuses().all(|status| matches!(status, Some(Status::Ended { instance, .. }) if Some(*instance) == own));
        statuses().find_map(|status| match status? {
            Status::Ended {
                is_final, refusal, ..
            } if *is_final || everywhere => Some(refusal),
            // Opening a second lobby on another relay would only hide the fault.
            Status::Declined(refusal)
                if refusal.kind() == RefusalKind::Mismatch && self.welcomed.is_none() =>
            {
                Some(refusal)
            }
            // A spectator whose delay is longer than the history that the relay keeps.
            Status::Declined(refusal) if refusal.kind() == RefusalKind::Limit => Some(refusal),
            _ => None,
        })
    }

    pub(super) fn reason_to_give_up(&self) -> Option<Error> {
        let waited = self.now - self.search.stalled_since?;
        if self.search.awaited.is_some() {
            return None;
        }
        if let Some(refusal) = self.final_refusal() {
            return Some(Error::Refused(refusal.clone()));
        }
        let hopeful = self
            .candidates
            .iter()
            .any(|c| c.refusal.is_none() && c.status().is_some());
        let mut refusals = self.candidates.iter().filter_map(|c| c.refusal.as_ref());
        let in_match = self.welcomed.is_some();
        if !self.history.has_started() && !hopeful {
            let unanimous = refusals.clone().count() == self.candidates.len();
            let stands = |refusal: &&Refusal| match refusal.kind() {
                // That is about one relay, and the match may be on one that has yet to answer.
                RefusalKind::Draining | RefusalKind::Full => {
                    unanimous || waited >= self.options.connect_timeout
                }
                // Others may be about to recover the match, and then its seats are let back in.
                RefusalKind::Expired | RefusalKind::Ended => waited >= REFUSAL_WAIT,
                _ => unanimous || waited >= REFUSAL_WAIT,
            };
            let expired = refusals
                .clone()
                .find(|refusal| refusal.kind() == RefusalKind::Expired);
            if let Some(refusal) = expired.map_or_else(
                || refusals.find(stands),
                |expired| Some(expired).filter(stands),
            ) {
                return Some(Error::Refused(refusal.clone()));
            }
        }
        let patience = if in_match || hopeful {
            self.options.rejoin_timeout
        } else {
            self.options.connect_timeout
        };
        (waited >= patience).then(|| {
            let details: Vec<String> = self.candidates.iter().map(Candidate::describe).collect();
            Error::Unreachable {
                waited,
                detail: details.join("; "),
            }
        })
    }
}
