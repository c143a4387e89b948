//! Turns the relay's events into log lines, and hands its results on.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use log::{error, info, warn};
use relay_server::{Event, MatchResult};

use super::service::{OUTCOMES, Service};

/// Reports events for as long as `span`.
pub(super) fn events(service: &Service, span: Duration) {
    let until = Instant::now() + span;
    while let Some(left) = until.checked_duration_since(Instant::now()) {
        match service.server.wait_event(left) {
            Some(event) => report(service, event),
            None => return,
        }
    }
}

/// Never waits.
pub(super) fn report(service: &Service, event: Event) {
    match event {
        Event::Opened { match_id, .. } => info!("match" = match_id; "match opened"),
        Event::Started {
            match_id, instance, ..
        } => {
            info!("match" = match_id, instance:%; "match started");
        }
        Event::Recovered {
            match_id,
            instance,
            epoch,
            ..
        } => {
            info!("match" = match_id, instance:%, epoch = epoch.round(); "match taken over");
        }
        Event::Verdict {
            match_id, verdict, ..
        } => warn!("match" = match_id; "{verdict}"),
        Event::Result(result) => publish(service, result),
        Event::Closed { match_id, .. } => info!("match" = match_id; "match closed"),
        Event::Refused {
            address, refusal, ..
        } => {
            let (reason, detail) = (refusal.kind().name(), refusal.message());
            info!(address:%, reason, detail; "client refused");
        }
        Event::Recorded { match_id, path, .. } => {
            info!("match" = match_id, path:% = path.display(); "replay written");
        }
        Event::RecordFailed {
            match_id,
            path,
            cause,
            ..
        } => {
            error!("match" = match_id, path:% = path.display(); "replay stopped: {cause}");
        }
        _ => {}
    }
}

/// Tells of the wrong keys beyond the `known` ones, which raise no event, and gives their total.
pub(super) fn wrong_keys(service: &Service, known: u64) -> u64 {
    let total = service.server.stats().wrong_keys;
    if total > known {
        warn!(packets = total - known; "some tickets fit no secret; does the backend have the same one?");
    }
    total
}

fn publish(service: &Service, result: MatchResult) {
    if let Some(index) = OUTCOMES
        .iter()
        .position(|kind| *kind == result.outcome.kind)
    {
        service.results[index].fetch_add(1, Relaxed);
    }
    service.delivery.deliver(result);
}
