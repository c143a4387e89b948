//! A match's result. It follows from the log alone, so every relay gives the same.

use std::time::{SystemTime, UNIX_EPOCH};

use frame_sync_proto::internal::{Checkpoint, Sequencer, Standing};
use frame_sync_proto::{EndReason, Outcome, OutcomeKind};

use super::sealed_log::SealedLog;
use crate::core::event::{MatchResult, SeatReport};
use crate::core::tombstones::Tombstone;

/// What the reports in the log add up to.
pub(super) fn outcome_of(checkpoint: &Checkpoint, reason: EndReason) -> Outcome {
    let (reporters, leading) = (checkpoint.reporters(), checkpoint.leading_report());
    let dissenters =
        checkpoint.seats_where(|r| r.counted_report().is_some_and(|d| Some(d) != leading));
    let ayes = reporters.difference(dissenters);
    let kind = if checkpoint.referee_report.is_some()
        || ayes.is_majority_of(checkpoint.playing().union(reporters))
    {
        OutcomeKind::Agreed
    } else if !dissenters.is_empty() {
        OutcomeKind::Disputed
    } else if reason == EndReason::Finished && !ayes.is_empty() {
        // A minority finishes a match only when the rest are absent.
        OutcomeKind::Forfeit
    } else {
        OutcomeKind::Abandoned
    };
    let mut outcome = Outcome::new(kind, reason, None);
    if matches!(kind, OutcomeKind::Agreed | OutcomeKind::Forfeit) {
        (outcome.result, outcome.dissenters) =
            (checkpoint.result().map(<[u8]>::to_vec), dissenters);
    }
    outcome.flagged = checkpoint.flagged;
    outcome
}

/// What the backend is told of `outcome`, with a tombstone that lasts `until` then.
pub(super) fn result_of(
    outcome: Outcome,
    log: &SealedLog,
    sequencer: &Sequencer,
    until: SystemTime,
) -> MatchResult {
    let (checkpoint, epoch) = (&log.checkpoint, sequencer.epoch());
    let is_final = outcome.kind != OutcomeKind::Unknown;
    let standing = |test: fn(Standing) -> bool| checkpoint.seats_where(|r| test(r.standing));
    let reports = checkpoint
        .reporters()
        .iter()
        .filter(|_| is_final)
        .filter_map(|seat| {
            let result = sequencer.result(checkpoint.seat(seat).report?)?.to_vec();
            Some(SeatReport { seat, result })
        });
    MatchResult {
        match_id: log.match_id(),
        instance: log.setup.instance(),
        epoch,
        majority: is_final && checkpoint.ended_by_majority,
        frames: log.end().0,
        reports: reports.collect(),
        diverged: checkpoint.seats_where(|record| record.strikes > 0),
        left: standing(|standing| standing == Standing::Left),
        removed: standing(|standing| matches!(standing, Standing::Removed(_))),
        dropped: standing(|standing| standing == Standing::Dropped),
        absent: checkpoint.playing().difference(checkpoint.reporters()),
        tombstone: Box::new(Tombstone {
            match_id: log.match_id().into(),
            signer: log.key().fingerprint(),
            run: log.run(),
            epoch,
            reason: outcome.reason,
            is_final,
            end: log.log.end(),
            outcome: is_final.then(|| Box::new(outcome.clone())),
            until: until
                .duration_since(UNIX_EPOCH)
                .map_or(0, |time| time.as_secs() + 1),
        }),
        outcome,
    }
}
