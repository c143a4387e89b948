//! How a match uses an FSP connection.
#![allow(missing_docs)]

use fsp::{Channel, Config, Credentials, Key};

use crate::message::MAX_MESSAGE;
use crate::secret::Secret;
use crate::ticket::{Ticket, route};

/// Frames, commands, and whatever must keep its order with them.
pub const MAIN: Channel = Channel::urgent(0);
pub const SIDE: Channel = Channel::urgent(1);
pub const HISTORY: Channel = Channel::bulk(0);
pub const SNAPSHOTS: Channel = Channel::bulk(1);

/// The settings that both ends need.
pub fn config() -> Config {
    Config::default()
        .urgent_channels(2)
        .bulk_channels(2)
        .max_message(MAX_MESSAGE)
}

pub fn credentials(ticket: &Ticket) -> Credentials {
    let (identity, key) = ticket.credentials();
    let match_id = ticket.claims().params().match_id();
    Credentials::new(identity, Key::from(key)).route(route(match_id))
}

/// The private key that opens tickets on every relay that has `secret`. What is signed here has no
/// dot, so no ticket has it as its signature.
pub fn static_key(secret: &Secret) -> Key {
    Key::from(secret.sign(b"frame-sync static key"))
}
