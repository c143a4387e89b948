//! Moves datagrams between one socket, of either kind, and the workers.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use fsp::{Carrier, MAX_DATAGRAM, Path};
use tokio::sync::mpsc::Receiver;
use tokio::time::sleep;

use super::admission::Permit;
use super::context::Context;
use super::rate::{Bucket, Rate};
use super::stats::Counter;

/// A socket is closed after such a period in which it has taken no packet of a connection. That
/// covers one that sends nothing, one that sends junk, and one that does not read.
const IDLE: Duration = Duration::from_secs(10);
/// How fast a socket is read. A handshake takes a few datagrams, and a snapshot many.
const STRANGER: Rate = Rate {
    per_second: 20,
    burst: 32,
};
const PLAYER: Rate = Rate {
    per_second: 4000,
    burst: 256,
};

pub(super) trait Source: Send {
    /// The next datagram, or `None` at the socket's end. Any other message is an empty datagram.
    fn next(&mut self) -> impl Future<Output = Option<Vec<u8>>> + Send;
}

pub(super) trait Sink: Send {
    /// Says whether the socket is still open. It may hold the datagram back unless that `is_last`.
    fn send(&mut self, datagram: Vec<u8>, is_last: bool) -> impl Future<Output = bool> + Send;
}

/// A socket's entry in the exchange and the statistics, for as long as it lives.
struct Pump<'a> {
    context: &'a Context,
    path: Path,
    has_connection: AtomicBool,
    is_active: AtomicBool,
}

/// Returns when the socket has ended or must be closed.
pub(super) async fn run(
    context: &Context,
    permit: &Permit,
    path: Path,
    source: impl Source,
    sink: impl Sink,
) {
    let Some(outgoing) = context.exchange.open(path) else {
        return context.counters.refused.up();
    };
    let pump = Pump {
        context,
        path,
        has_connection: false.into(),
        is_active: false.into(),
    };
    pump.gauge().up();
    let why = tokio::select! {
        () = pump.read(source) => "it has ended",
        () = pump.write(outgoing, sink, permit) => "it cannot be written to",
        () = pump.watch() => "it is idle",
    };
    log::debug!("closing the {} of {}: {why}", path.carrier, path.remote);
}

impl Pump<'_> {
    fn gauge(&self) -> &Counter {
        match self.path.carrier {
            Carrier::WebSocket => &self.context.counters.websockets,
            _ => &self.context.counters.webtransports,
        }
    }

    async fn read(&self, mut source: impl Source) {
        let mut buckets = [Bucket::full(Instant::now()); 2];
        'reading: while let Some(datagram) = source.next().await {
            let has_connection = self.has_connection.load(Relaxed);
            let kind = usize::from(has_connection);
            while let Err(wait) = buckets[kind].take(Instant::now(), [STRANGER, PLAYER][kind]) {
                // Only TCP makes the sender wait too. QUIC would keep each datagram's whole packet.
                if self.path.carrier != Carrier::WebSocket {
                    tokio::task::coop::consume_budget().await;
                    continue 'reading;
                }
                sleep(wait).await;
            }
            if (1..=MAX_DATAGRAM).contains(&datagram.len()) {
                self.context
                    .exchange
                    .deliver(self.path, datagram, has_connection)
                    .await;
            }
        }
    }

    async fn write(&self, mut outgoing: Receiver<Vec<u8>>, mut sink: impl Sink, permit: &Permit) {
        while let Some(datagram) = outgoing.recv().await {
            if fsp::is_sealed(&datagram) {
                self.is_active.store(true, Relaxed);
                if !self.has_connection.swap(true, Relaxed) {
                    permit.settle();
                }
            }
            if !sink.send(datagram, outgoing.is_empty()).await {
                return;
            }
        }
    }

    async fn watch(&self) {
        loop {
            sleep(IDLE).await;
            if !self.is_active.swap(false, Relaxed) {
                return self.context.counters.expired.up();
            }
        }
    }
}

impl Drop for Pump<'_> {
    fn drop(&mut self) {
        self.context.exchange.close(self.path);
        self.gauge().down();
    }
}
