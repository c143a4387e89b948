//! The events of a client, as objects with a `type`.

use frame_sync_client::{Client, CommandOutcome, Event, Outcome};
use wasm_bindgen::JsValue;

use crate::error::failed;
use crate::value::{name, object};

/// The event's type, and its details.
pub(crate) fn describe(event: Event, client: &Client) -> JsValue {
    let kind = type_of(&event);
    let detail = match event {
        Event::Connected { relay, .. } | Event::Moved { relay, .. } => object! { relay: relay },
        Event::Command { id, outcome, .. } => {
            let frame = match outcome {
                CommandOutcome::Executed { frame, .. } => Some(frame),
                _ => None,
            };
            object! { id: id, outcome: name(&outcome), frame: frame }
        }
        Event::Verdict(verdict) => object! {
            kind: name(&verdict.kind),
            frame: verdict.frame,
            seats: verdict.seats,
            message: verdict.to_string(),
        },
        Event::Repaired { snapshot, .. } => object! { snapshot: snapshot },
        Event::Side { from, bytes, .. } => object! { from: from, bytes: &bytes[..] },
        Event::Saved(save) => object! { bytes: save.as_bytes() },
        Event::SaveFailed(error) => failed(error.into()),
        Event::Dumped { frame, path, .. } => object! {
            frame: frame,
            name: path.to_str(),
            bytes: client.file(&path),
        },
        Event::WriteFailed { reason, .. } => object! { reason: reason },
        Event::ReplayDiverged { frame, .. } => object! { frame: frame },
        Event::Ended {
            reason, outcome, ..
        } => object! {
            reason: name(&reason),
            message: reason.to_string(),
            outcome: outcome.map(describe_outcome),
        },
        Event::Failed(error) => failed(error),
        _ => object! {},
    };
    object! { type: kind, detail: detail }
}

fn type_of(event: &Event) -> &'static str {
    match event {
        Event::Connected { .. } => "connected",
        Event::HistoryKnown => "historyKnown",
        Event::Interrupted => "interrupted",
        Event::Restored => "restored",
        Event::Moved { .. } => "moved",
        Event::Rewound => "rewound",
        Event::Command { .. } => "command",
        Event::Verdict(_) => "verdict",
        Event::Repaired { .. } => "repaired",
        Event::SnapshotRejected => "snapshotRejected",
        Event::Side { .. } => "side",
        Event::PauseDenied => "pauseDenied",
        Event::SpeedDenied => "speedDenied",
        Event::Saved(_) => "saved",
        Event::SaveFailed(_) => "saveFailed",
        Event::Dumped { .. } => "dumped",
        Event::WriteFailed { .. } => "writeFailed",
        Event::ReplayDiverged { .. } => "replayDiverged",
        Event::Ended { .. } => "ended",
        Event::Failed(_) => "failed",
        _ => "other",
    }
}

fn describe_outcome(outcome: Outcome) -> JsValue {
    object! {
        kind: outcome.kind.name(),
        result: outcome.result.as_deref(),
        dissenters: outcome.dissenters,
        flagged: outcome.flagged,
    }
}
