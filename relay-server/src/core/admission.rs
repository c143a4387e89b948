//! Who may come in, and the words for those who may not.

use std::sync::{Arc, PoisonError, RwLock};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use frame_sync_proto::internal::{Identity, VERSION, params_to_json, route, transport};
use frame_sync_proto::{Claims, Params, Refusal, RefusalKind, Secret};
use fsp::{Key, Keys};

use super::context::Context;

/// How far the backend's clock may be from the relay's.
pub(super) const CLOCK_SKEW: Duration = Duration::from_secs(60);

/// Derives a client's key from its ticket: it is the signature that the ticket must have.
pub(super) struct TicketKeys(pub(super) Arc<RwLock<Vec<Secret>>>);

impl Keys for TicketKeys {
    fn key(&mut self, identity: &[u8]) -> Option<Key> {
        let secrets = self.0.read().unwrap_or_else(PoisonError::into_inner);
        let identity = Identity::split(identity).ok()?;
        Some(Key::from(identity.key(identity.secret(&secrets)?)))
    }

    fn static_key(&mut self, identity: &[u8]) -> Option<Key> {
        let secrets = self.0.read().unwrap_or_else(PoisonError::into_inner);
        let secret = Identity::split(identity).ok()?.secret(&secrets)?;
        Some(transport::static_key(secret))
    }

    /// So that a relay without rooms can say so.
    fn allows_keyless(&self) -> bool {
        true
    }
}

/// Checks all that does not depend on the match, and gives the claims and their secret.
pub(super) fn check_ticket(
    cx: &Context,
    identity: &[u8],
    routed: u16,
) -> Result<(Claims, Secret), Refusal> {
    let bad =
        |error: &dyn std::fmt::Display| Refusal::new(RefusalKind::BadTicket, error.to_string());
    let identity = Identity::split(identity).map_err(|error| bad(&error))?;
    check_limit(
        "the ticket's length",
        identity.ticket_len(),
        cx.limits.ticket_bytes,
    )?;
    let claims = identity.claims().map_err(|error| bad(&error))?;
    check_audience(cx, &claims)?;
    let secret = identity.secret(&cx.secrets).ok_or_else(|| {
        Refusal::new(
            RefusalKind::WrongKey,
            "wrong key: the ticket's secret has been withdrawn",
        )
    })?;
    if routed != route(claims.params().match_id()) {
        return Err(protocol(
            "the connection's routing key is not that of its match",
        ));
    }
    check_params(cx, claims.params())?;
    let now = cx.wall_time();
    if let Some(start) = claims
        .not_before()
        .filter(|start| *start > now + CLOCK_SKEW)
    {
        let (wait, start) = (
            span(start.duration_since(now).unwrap_or_default()),
            clock(start),
        );
        let message = format!(
            "the ticket is not valid for another {wait} (nbf {start} UTC); {}",
            clock_hint(now)
        );
        return Err(Refusal::new(RefusalKind::NotYetValid, message));
    }
    check_expiry(cx, &claims, cx.limits.longest_match)?;
    Ok((claims, secret.clone()))
}

/// A ticket with no `aud` is refused too, as RFC 8725 asks in section 3.9.
fn check_audience(cx: &Context, claims: &Claims) -> Result<(), Refusal> {
    match &cx.audience {
        Some(audience) if !claims.audiences().contains(audience) => {
            let named = claims.audiences();
            let message = format!("bad ticket: `aud` must name {audience:?}, but names {named:?}");
            Err(Refusal::new(RefusalKind::BadTicket, message))
        }
        _ => Ok(()),
    }
}

pub(super) fn check_params(cx: &Context, params: &Params) -> Result<(), Refusal> {
    check_limit("the number of seats", params.seats(), cx.limits.seats)?;
    let (tick, low, high) = (
        params.tick(),
        cx.limits.shortest_tick,
        cx.limits.longest_tick,
    );
    if !(low..=high).contains(&tick) {
        let message =
            format!("the tick is {tick:?}, and this relay's limits are {low:?} to {high:?}");
        return Err(Refusal::new(RefusalKind::Limit, message));
    }
    Ok(())
}

pub(super) fn check_limit(what: &str, value: usize, limit: usize) -> Result<(), Refusal> {
    if value > limit {
        let message = format!("{what} is {value}, and this relay's limit is {limit}");
        return Err(Refusal::new(RefusalKind::Limit, message));
    }
    Ok(())
}

/// `grace` is zero for a first entry, and the longest match for a return.
pub(super) fn check_expiry(cx: &Context, claims: &Claims, grace: Duration) -> Result<(), Refusal> {
    match cx.wall_time().duration_since(claims.expires()) {
        Ok(ago) if ago > grace + CLOCK_SKEW => {
            let (ago, at) = (span(ago), clock(claims.expires()));
            let hint = clock_hint(cx.wall_time());
            let message = format!(
                "ticket expired {ago} ago (exp {at} UTC); ask the matchmaker for a new one; {hint}"
            );
            Err(Refusal::new(RefusalKind::Expired, message))
        }
        _ => Ok(()),
    }
}

fn clock_hint(now: SystemTime) -> String {
    let now = clock(now);
    format!("it is {now} UTC on the relay, whose clock or the backend's may be wrong")
}

pub(super) fn check_agreement(theirs: &Params, ours: &Params) -> Result<(), Refusal> {
    if theirs == ours {
        return Ok(());
    }
    let (theirs, ours) = (params_to_json(theirs), params_to_json(ours));
    let differences: Vec<String> = (theirs.iter().zip(ours.values()))
        .filter(|((_, given), wanted)| given != wanted)
        .map(|((name, given), wanted)| format!("`{name}` is {given}, but the match has {wanted}"))
        .collect();
    let message = format!(
        "the ticket disagrees with its match: {}",
        differences.join("; ")
    );
    Err(Refusal::new(RefusalKind::Mismatch, message))
}

pub(super) fn check_version(version: u32) -> Result<(), Refusal> {
    if version != VERSION {
        let message = format!(
            "unknown protocol version: the client speaks {version}, the relay {VERSION}; update the older one"
        );
        return Err(Refusal::new(RefusalKind::Version, message));
    }
    Ok(())
}

/// Whether the relay would take on one more match.
pub(super) fn check_capacity(cx: &Context) -> Result<(), Refusal> {
    let (load, limits) = (cx.total_load(), &cx.limits);
    if cx.stats.draining {
        Err(Refusal::new(
            RefusalKind::Draining,
            "the relay is shutting down and takes no new match",
        ))
    } else if load.is_backed_up {
        Err(full("it cannot store or deliver more results"))
    } else if load.matches >= limits.matches {
        Err(full(&format!(
            "it has reached its limit of {} matches",
            limits.matches
        )))
    } else if load.memory_bytes >= limits.memory_bytes {
        Err(full(&format!(
            "it has reached its limit of {} bytes of memory",
            limits.memory_bytes
        )))
    } else if cx.stats.overloaded {
        Err(full("it has no CPU to spare for another match"))
    } else {
        Ok(())
    }
}

pub(super) fn full(why: &str) -> Refusal {
    Refusal::new(RefusalKind::Full, format!("the relay is full: {why}"))
}

pub(super) fn protocol(what: impl std::fmt::Display) -> Refusal {
    Refusal::new(RefusalKind::Protocol, format!("protocol violation: {what}"))
}

fn span(duration: Duration) -> String {
    match duration.as_secs() {
        seconds @ ..120 => format!("{seconds} s"),
        seconds @ ..7200 => format!("{} min", seconds / 60),
        seconds @ ..172_800 => format!("{} h", seconds / 3600),
        seconds => format!("{} days", seconds / 86_400),
    }
}

fn clock(time: SystemTime) -> String {
    let seconds = time
        .duration_since(UNIX_EPOCH)
        .unwrap_or_default()
        .as_secs();
    format!(
        "{:02}:{:02}:{:02}",
        seconds / 3600 % 24,
        seconds / 60 % 60,
        seconds % 60
    )
}
