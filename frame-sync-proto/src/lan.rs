//! How a game is announced on a local network, in DNS-SD's terms.

use std::time::{Duration, SystemTime};

/// The service type of every game.
pub const SERVICE: &str = "_frame-sync._udp.local.";
/// The TXT key that tells games apart.
pub const GAME: &str = "game";
/// The TXT key of the name that players see.
pub const NAME: &str = "name";
/// The TXT key of the game's own text.
pub const INFO: &str = "info";

/// Whether a thread that turns several times a second was suspended between two turns. iOS reclaims
/// a suspended app's sockets, and an mDNS daemon does not notice. The wall clock tells, since the
/// other may stand still.
#[doc(hidden)]
pub fn was_suspended(last_turn: SystemTime, now: SystemTime) -> bool {
    (now.duration_since(last_turn)).is_ok_and(|gap| gap > Duration::from_secs(3))
}
