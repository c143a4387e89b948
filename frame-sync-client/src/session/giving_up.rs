//! When a search for the match has failed for good, and with which error.

use std::time::Duration;

use frame_sync_proto::internal::Status;
use frame_sync_proto::{Refusal, RefusalKind};
use web_time::Instant;

use super::candidate::Candidate;
use super::options::Options;
use super::situation::Situation;
use crate::error::Error;

/// How long a refusal waits for another relay to be kinder, or for the match to be recovered.
const REFUSAL_WAIT: Duration = Duration::from_secs(2);
/// Slow lookups of the relays' names may stretch the first attempt to this many times its length.
const SLOW_LOOKUP: u32 = 3;
/// How long a relay may be ready to take the match, while too few players bring it.
const QUORUM_WAIT: Duration = Duration::from_secs(45);
/// The same where the log shows that too many have dropped. If the client's own relay is silent, and
/// not restarted, it may yet be alive, and is given twice as long.
const MINORITY_WAIT: Duration = Duration::from_secs(5);

/// A relay's word that the match is over for good, or is not the one on the ticket.
pub(super) fn final_refusal(at: Situation<'_>) -> Option<&Refusal> {
    // An end that is not final may be that of a lobby of stragglers, or of one relay's part.
    let own = at
        .log
        .current()
        .filter(|_| at.log.has_started())
        .map(|own| own.setup.instance());
    let ended = at
        .statuses()
        .filter(|(_, s)| matches!(s, Status::Ended { instance, .. } if Some(*instance) == own));
    let everywhere = ended.count() == at.links.candidates().len();
    at.statuses().find_map(|(_, status)| match status {
        Status::Ended {
            is_final, refusal, ..
        } if *is_final || everywhere => Some(refusal),
        // Opening a second lobby on another relay would only hide the fault.
        Status::Declined(refusal)
            if refusal.kind() == RefusalKind::Mismatch && at.links.welcomed().is_none() =>
        {
            Some(refusal)
        }
        // A spectator whose delay is longer than the history that the relay keeps.
        Status::Declined(refusal) if refusal.kind() == RefusalKind::Limit => Some(refusal),
        _ => None,
    })
}

/// For a client that has been without a relay `since` then.
pub(super) fn reason_to_give_up(
    at: Situation<'_>,
    options: &Options,
    since: Instant,
    first_answer: Option<Instant>,
) -> Option<Error> {
    let (waited, candidates) = (at.now - since, at.links.candidates());
    let hopeful = candidates
        .iter()
        .any(|c| c.refusal.is_none() && c.status().is_some());
    let turned_away =
        (!at.log.has_started() && !hopeful).then(|| standing_refusal(candidates, waited, options));
    if let Some(refusal) = final_refusal(at).or(turned_away.flatten()) {
        return Some(Error::Refused(refusal.clone()));
    }
    let patience = match at.links.welcomed().is_some() || hopeful {
        true => options.rejoin_timeout,
        false => options.connect_timeout,
    };
    let cause = first_answer.and_then(|first| lack_of_quorum(at, at.now - first.max(since)));
    let is_untried = |c: &Candidate| c.is_untried(at.now, options.connect_timeout);
    let is_early =
        waited < SLOW_LOOKUP * options.connect_timeout && candidates.iter().any(is_untried);
    (cause.is_some() || (waited >= patience && !is_early)).then(|| {
        let details: Vec<String> = cause
            .into_iter()
            .chain(candidates.iter().map(Candidate::describe))
            .collect();
        Error::Unreachable {
            waited,
            detail: details.join("; "),
        }
    })
}

/// The refusal that a client that is not in the match should accept after it has `waited`.
fn standing_refusal<'a>(
    candidates: &'a [Candidate],
    waited: Duration,
    options: &Options,
) -> Option<&'a Refusal> {
    let mut refusals = candidates.iter().filter_map(|c| c.refusal.as_ref());
    let unanimous = refusals.clone().count() == candidates.len();
    let stands = |refusal: &&Refusal| match refusal.kind() {
        // That is about one relay, and the match may be on one that has yet to answer.
        RefusalKind::Draining | RefusalKind::Full => unanimous || waited >= options.connect_timeout,
        // Others may be about to recover the match, and then its seats are let back in.
        RefusalKind::Expired | RefusalKind::Ended => waited >= REFUSAL_WAIT,
        _ => unanimous || waited >= REFUSAL_WAIT,
    };
    match refusals
        .clone()
        .find(|refusal| refusal.kind() == RefusalKind::Expired)
    {
        Some(expired) => Some(expired).filter(stands),
        None => refusals.find(stands),
    }
}

/// Why the match cannot go on, if relays that would take it have been answering for long enough.
fn lack_of_quorum(at: Situation<'_>, answered_for: Duration) -> Option<String> {
    let checkpoint = at.log.checkpoint().filter(|_| at.log.has_started())?;
    let would_take = |status: &Status| {
        matches!(
            status,
            Status::Unknown | Status::Recovering | Status::Lobby { .. }
        )
    };
    at.statuses().find(|(_, status)| would_take(status))?;
    let mut present = checkpoint.present();
    at.seat().into_iter().for_each(|seat| present.insert(seat));
    if at.seat().is_none() || checkpoint.voters.has_majority(present) {
        let cause = "no relay carries the match, and too few of its players have come to move it";
        return (answered_for >= QUORUM_WAIT).then(|| cause.into());
    }
    let own = at.links.welcomed().map(|(relay, _)| relay);
    let has_restarted = at
        .statuses()
        .any(|(relay, status)| Some(relay) == own && would_take(status));
    (answered_for >= MINORITY_WAIT * if has_restarted { 1 } else { 2 }).then(|| {
        let absent = checkpoint.voters.seats.union(checkpoint.voters.next()).difference(present);
        format!("the match has lost its relay, and cannot move to another without the absent seats {absent:?}")
    })
}
