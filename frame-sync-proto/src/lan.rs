//! How a game is announced on a local network, in DNS-SD's terms.

/// The service type of every game.
pub const SERVICE: &str = "_frame-sync._udp.local.";
/// The TXT key that tells games apart.
pub const GAME: &str = "game";
/// The TXT key of the name that players see.
pub const NAME: &str = "name";
/// The TXT key of the game's own text.
pub const INFO: &str = "info";
