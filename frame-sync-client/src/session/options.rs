//! What a session is started with.

use std::time::Duration;

use frame_sync_proto::{Params, Ticket};
use fsp::{AckProfile, Carrier, MAX_PATHS, PathMode};

/// How the client gets into its match.
#[derive(Clone, Debug)]
pub(crate) enum Entrance {
    Ticket(Ticket),
    /// Asks an open relay for a ticket first. The match id of `params` names the room.
    Open {
        relay: String,
        params: Params,
        player: String,
    },
}

impl Entrance {
    /// The base URL of the web listener of the relay of that index.
    #[cfg(any(feature = "websocket", target_family = "wasm"))]
    pub(super) fn web(&self, relay: usize) -> Option<&str> {
        let url = self.ticket()?.claims().web().get(relay)?;
        (!url.is_empty()).then_some(url)
    }

    pub(crate) fn ticket(&self) -> Option<&Ticket> {
        match self {
            Self::Ticket(ticket) => Some(ticket),
            Self::Open { .. } => None,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Options {
    pub(crate) ack_profile: AckProfile,
    pub(crate) paths: u8,
    pub(crate) carriers: [Carrier; MAX_PATHS],
    pub(crate) path_mode: PathMode,
    /// How long the first attempt waits for any relay to answer.
    pub(crate) connect_timeout: Duration,
    /// How long the client looks for a match that it has lost, or waits for one that it would watch.
    pub(crate) rejoin_timeout: Duration,
    pub(crate) history_bytes: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            ack_profile: AckProfile::Cellular,
            paths: 1,
            carriers: Default::default(),
            path_mode: PathMode::default(),
            connect_timeout: Duration::from_secs(10),
            rejoin_timeout: Duration::from_secs(600),
            // More than a relay keeps by default, so that whatever it has fits.
            history_bytes: 72 * 1024 * 1024,
        }
    }
}
