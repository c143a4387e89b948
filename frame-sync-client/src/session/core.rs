//! What the carriers of datagrams need of a match's session, or a room's.

use std::io;
use std::net::SocketAddr;

use fsp::Node;

/// Its [`undelivered`](Node::undelivered) counts the things that the game has given, and that are not
/// safe with the relay yet.
pub(crate) trait Core: Node + Send + 'static {
    /// A relay whose host name must be looked up. Answer with [`resolved`](Self::resolved).
    fn unresolved(&mut self) -> Option<(usize, String)>;

    fn resolved(&mut self, index: usize, addresses: io::Result<Vec<SocketAddr>>);

    /// The base URL of the relay that is dialled as `remote`.
    #[cfg(any(feature = "websocket", target_family = "wasm"))]
    fn web_url(&self, remote: SocketAddr) -> Option<&str>;

    /// Ends the session where it stands.
    fn close(&mut self);

    /// Whether its relay has yet to confirm that.
    fn is_closing(&self) -> bool;
}
