//! When a client uses its fallback: a reliable path that comes after others.
//!
//! Such a path costs the server a socket, and every loss on it holds up what follows. So it is
//! dormant until all the others have stopped answering, and again once one has long been back.

use super::open_path::OpenPath;
use crate::Path;
use crate::time::{MS, NEVER, Nanos, SECOND};

/// How long the other paths must all be down. Most stalls of a cellular link end sooner.
const WAKE_AFTER: Nanos = 400 * MS;
/// How long another path must have led, and worked, before the fallback is given up.
const REST_AFTER: Nanos = 10 * SECOND;

pub(super) fn is_fallback(path: Path) -> bool {
    path.index > 0 && path.carrier.is_reliable()
}

#[derive(Debug, Default)]
pub(super) struct Fallback {
    needed_until: Nanos,
}

impl Fallback {
    /// Wakes the fallback among `others`, or lets it rest. Gives when it is next due to wake.
    pub(super) fn review(&mut self, now: Nanos, lead: &OpenPath, others: &mut [OpenPath]) -> Nanos {
        let is_one = |path: &OpenPath| is_fallback(path.address.current());
        let awake = others.iter().filter(|path| !path.is_dormant);
        let all_down_at = awake.fold(lead.down_at(), |at, path| at.max(path.down_at()));
        let wake_at = all_down_at.saturating_add(WAKE_AFTER);
        if is_one(lead) || wake_at <= now {
            self.needed_until = now + REST_AFTER;
        }
        let mut due_at = NEVER;
        for path in others.iter_mut().filter(|path| is_one(path)) {
            path.is_dormant = self.needed_until <= now;
            due_at = if path.is_dormant { wake_at } else { due_at };
        }
        due_at
    }
}
