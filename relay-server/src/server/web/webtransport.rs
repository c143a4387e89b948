//! The UDP port: QUIC connections, each for one WebTransport session.

use std::any::Any;
use std::io;
use std::net::UdpSocket;
use std::sync::Arc;
use std::time::{Duration, Instant};

use fsp::{Carrier, Path};
use tokio::task::{JoinHandle, JoinSet};
use wtransport::quinn::congestion::{Controller, ControllerFactory};
use wtransport::quinn::crypto::rustls::QuicServerConfig;
use wtransport::quinn::{self, Incoming};
use wtransport::tls::WEBTRANSPORT_ALPN;

use super::admission::Permit;
use super::context::{Context, HANDSHAKE_TIMEOUT, canonical};
use super::pump;
use super::session::{H3_NO_ERROR, Session};

/// What a session may hold: of datagrams in each direction, and of streams.
const BUFFER: u32 = 64 << 10;
/// HTTP/3 needs three one-way streams, and one for the request. Browsers open a few to no purpose.
const STREAMS: u32 = 8;
const MAX_WAITING: usize = 1024;
const IDLE_TIMEOUT: Duration = Duration::from_secs(20);

pub(super) struct Listener {
    endpoint: quinn::Endpoint,
    accepting: JoinHandle<()>,
}

impl Listener {
    pub(super) fn start(socket: UdpSocket, context: Arc<Context>) -> io::Result<Self> {
        let (config, runtime) = (Some(config(&context)?), Arc::new(quinn::TokioRuntime));
        let endpoint = quinn::Endpoint::new(Default::default(), config, socket, runtime)?;
        let accepting = tokio::spawn(accept(endpoint.clone(), context));
        Ok(Self {
            endpoint,
            accepting,
        })
    }

    /// Ends the sessions.
    pub(super) async fn close(self) {
        self.endpoint.close(H3_NO_ERROR.into(), b"");
        let _ = self.accepting.await;
    }
}

async fn accept(endpoint: quinn::Endpoint, context: Arc<Context>) {
    let mut sessions = JoinSet::new();
    while let Some(incoming) = endpoint.accept().await {
        while sessions.try_join_next().is_some() {}
        take(incoming, &context, &mut sessions);
    }
    sessions.shutdown().await;
}

fn config(context: &Context) -> io::Result<quinn::ServerConfig> {
    let mut transport = quinn::TransportConfig::default();
    transport
        .max_idle_timeout(IDLE_TIMEOUT.try_into().ok())
        .max_concurrent_bidi_streams(STREAMS.into())
        .max_concurrent_uni_streams(STREAMS.into())
        .receive_window(BUFFER.into())
        .stream_receive_window(BUFFER.into())
        .datagram_receive_buffer_size(Some(BUFFER as usize))
        .datagram_send_buffer_size(BUFFER as usize)
        .mtu_discovery_config(None)
        .congestion_controller_factory(Arc::new(FixedWindow));
    let tls = context.certificates.tls(WEBTRANSPORT_ALPN)?;
    let tls = QuicServerConfig::try_from(tls).map_err(io::Error::other)?;
    let mut config = quinn::ServerConfig::with_crypto(Arc::new(tls));
    config
        .transport_config(Arc::new(transport))
        .max_incoming(MAX_WAITING)
        .incoming_buffer_size(8 << 10);
    Ok(config)
}

fn take(incoming: Incoming, context: &Arc<Context>, sessions: &mut JoinSet<()>) {
    // A round trip first shows that the address is not forged, before it is counted or computed for.
    if !incoming.remote_address_validated() {
        return drop(incoming.retry());
    }
    let client = canonical(incoming.remote_address());
    let Some(permit) = context.admission.admit(Instant::now(), Some(client.ip())) else {
        log::debug!("refusing a session of {client}: a limit is reached");
        context.counters.refused.up();
        return incoming.refuse();
    };
    let (path, context) = (
        Path::from(client).by(Carrier::WebTransport),
        Arc::clone(context),
    );
    sessions.spawn(async move {
        tokio::select! {
            () = run(incoming, path, &context, &permit) => {}
            () = permit.evicted() => context.counters.expired.up(),
        }
    });
}

async fn run(incoming: Incoming, path: Path, context: &Context, permit: &Permit) {
    let players = context.players.clone();
    // This computes most of the TLS handshake, and starts the connection's task.
    let connecting = context.strangers.spawn(async move {
        let _entered = players.enter();
        incoming.accept()
    });
    let handshake = async { Session::accept(connecting.await??.await?).await };
    let outcome = tokio::time::timeout(HANDSHAKE_TIMEOUT, Box::pin(handshake)).await;
    match outcome.unwrap_or_else(|elapsed| Err(elapsed.into())) {
        Ok((session, request)) => tokio::select! {
            // A client's last datagram, which may be its goodbye, comes with the end.
            biased;
            () = pump::run(context, permit, path, &session, &session) => {}
            () = request.ended() => log::debug!("{} has ended its session", path.remote),
        },
        Err(error) => {
            // The text may be the client's.
            log::debug!(
                "the web handshake of {} failed: {:?}",
                path.remote,
                error.to_string()
            );
            context.counters.failed_handshakes.up();
        }
    }
}

/// QUIC's congestion control, reduced to a bound. FSP controls all that it sends, and a second
/// controller would answer a radio's random loss by holding frames back.
#[derive(Clone, Copy)]
struct FixedWindow;

impl Controller for FixedWindow {
    fn on_congestion_event(&mut self, _: Instant, _: Instant, _: bool, _: u64) {}

    fn on_mtu_update(&mut self, _: u16) {}

    fn window(&self) -> u64 {
        256 << 10
    }

    fn initial_window(&self) -> u64 {
        self.window()
    }

    fn clone_box(&self) -> Box<dyn Controller> {
        Box::new(*self)
    }

    fn into_any(self: Box<Self>) -> Box<dyn Any> {
        self
    }
}

impl ControllerFactory for FixedWindow {
    fn build(self: Arc<Self>, _: Instant, _: u16) -> Box<dyn Controller> {
        self.clone_box()
    }
}
