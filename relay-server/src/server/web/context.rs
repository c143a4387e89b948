//! What the web listener's tasks share.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::runtime::Handle;

use super::admission::Admission;
use super::certificate::Certificates;
use super::config::Web;
use super::exchange::Exchange;
use super::stats::Counters;

/// The time for TLS and the request together.
pub(super) const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) struct Context {
    pub(super) config: Web,
    pub(super) admission: Admission,
    pub(super) certificates: Arc<Certificates>,
    pub(super) exchange: Exchange,
    pub(super) counters: Arc<Counters>,
    /// The threads for sockets that have a connection, and the one for the rest.
    pub(super) players: Handle,
    pub(super) strangers: Handle,
}

/// An IPv4 client of a dual-stack socket has its address in the IPv6 form.
pub(super) fn canonical(address: SocketAddr) -> SocketAddr {
    (address.ip().to_canonical(), address.port()).into()
}
