//! What the web listener counts.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The gauges and counters of a server's web listener.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct WebStats {
    /// Open WebSockets.
    pub websockets: u64,
    /// Open WebTransport sessions.
    pub webtransports: u64,
    /// Sockets that a limit kept out.
    pub refused: u64,
    /// Sockets whose handshake failed or took too long.
    pub failed_handshakes: u64,
    /// Sockets that were closed for having no connection, or for not reading.
    pub expired: u64,
    /// Datagrams for clients that found no room in a queue.
    pub dropped: u64,
    /// Whether the certificate's files cannot be used, so that an older one is being served.
    pub stale_certificate: bool,
}

#[derive(Debug, Default)]
pub(super) struct Counter(AtomicU64);

impl Counter {
    pub(super) fn up(&self) {
        self.0.fetch_add(1, Relaxed);
    }

    pub(super) fn down(&self) {
        self.0.fetch_sub(1, Relaxed);
    }

    pub(super) fn set(&self, value: u64) {
        self.0.store(value, Relaxed);
    }

    fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

#[derive(Debug, Default)]
pub(in crate::server) struct Counters {
    pub(super) websockets: Counter,
    pub(super) webtransports: Counter,
    pub(super) refused: Counter,
    pub(super) failed_handshakes: Counter,
    pub(super) expired: Counter,
    pub(super) dropped: Counter,
    pub(super) stale_certificate: Counter,
}

impl Counters {
    pub(in crate::server) fn read(&self) -> WebStats {
        WebStats {
            websockets: self.websockets.get(),
            webtransports: self.webtransports.get(),
            refused: self.refused.get(),
            failed_handshakes: self.failed_handshakes.get(),
            expired: self.expired.get(),
            dropped: self.dropped.get(),
            stale_certificate: self.stale_certificate.get() > 0,
        }
    }
}
