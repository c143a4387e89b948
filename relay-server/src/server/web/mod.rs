//! The web listener: WebSocket on a TCP port, and WebTransport on the UDP port of the same number.
//!
//! It runs on threads of its own, and only moves datagrams between its sockets and the workers, to
//! which its clients are connections like any other. One thread takes the TLS handshakes and the
//! WebSockets that have no connection yet, so that those hold up no player's frames.

mod admission;
mod certificate;
mod config;
mod context;
mod exchange;
mod http;
mod pump;
mod rate;
mod session;
mod stats;
mod websocket;
mod webtransport;

use std::io::{self, ErrorKind};
use std::net::{SocketAddr, TcpListener, UdpSocket};
use std::sync::Arc;
use std::time::Duration;

use fsp::Waker;
use socket2::Type;
use tokio::runtime::Runtime;
use tokio::task::JoinHandle;

use self::admission::Admission;
use self::certificate::Certificates;
pub use self::config::Web;
use self::context::Context;
use self::exchange::Exchange;
pub(super) use self::exchange::Port;
pub(super) use self::stats::Counters;
pub use self::stats::WebStats;
use super::sockets;

/// What the kernel may hold for a TCP socket in each direction. Linux doubles it.
const SOCKET_BUFFER: usize = 64 << 10;
const UDP_BUFFER: usize = 4 << 20;
const BACKLOG: i32 = 1024;
/// The time that the workers' last datagrams get to leave.
const LINGER: Duration = Duration::from_millis(100);

pub(super) struct Listener {
    pub(super) address: SocketAddr,
    pub(super) counters: Arc<Counters>,
    runtime: Runtime,
    strangers: Runtime,
    dispatchers: Vec<JoinHandle<()>>,
    webtransport: webtransport::Listener,
}

impl Listener {
    /// Starts to listen, and gives a port for each worker.
    pub(super) fn start(config: Web, wakers: Vec<Waker>) -> io::Result<(Self, Vec<Port>)> {
        config.validate()?;
        let certificates = Arc::new(Certificates::open(config.pem_files.clone())?);
        let (tcp, udp) = bind(config.address)?;
        let address = tcp.local_addr()?;
        let (runtime, strangers) = (
            runtime("relay-web", wakers.len())?,
            runtime("relay-web-new", 1)?,
        );
        let counters = Arc::<Counters>::default();
        let (exchange, ports, outboxes) = Exchange::new(wakers, &counters);
        let context = Arc::new(Context {
            admission: Admission::new(config.sockets, config.sockets_per_address),
            config,
            certificates,
            exchange,
            players: runtime.handle().clone(),
            strangers: strangers.handle().clone(),
            counters: Arc::clone(&counters),
        });
        let entered = runtime.enter();
        tokio::spawn(http::listen(tcp, Arc::clone(&context))?);
        let webtransport = webtransport::Listener::start(udp, Arc::clone(&context))?;
        tokio::spawn(Arc::clone(&context.certificates).keep_fresh(Arc::clone(&counters)));
        let dispatch = |outbox| {
            let context = Arc::clone(&context);
            tokio::spawn(async move { context.exchange.dispatch(outbox).await })
        };
        let dispatchers = outboxes.into_iter().map(dispatch).collect();
        drop(entered);
        let listener = Self {
            address,
            counters,
            runtime,
            strangers,
            dispatchers,
            webtransport,
        };
        Ok((listener, ports))
    }

    /// Returns, with every socket closed, when all workers have dropped their ports.
    pub(super) fn run(self) {
        self.runtime.block_on(async {
            futures_util::future::join_all(self.dispatchers).await;
            tokio::time::sleep(LINGER).await;
            self.webtransport.close().await;
        });
        drop(self.strangers);
        // A read of the certificate's files may hang.
        self.runtime.shutdown_timeout(Duration::from_secs(1));
    }
}

fn runtime(name: &str, threads: usize) -> io::Result<Runtime> {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    builder
        .worker_threads(threads)
        .thread_name(name)
        .enable_all()
        .build()
}

/// For port 0, looks for a number that is free in both protocols.
fn bind(address: SocketAddr) -> io::Result<(TcpListener, UdpSocket)> {
    let mut tries = if address.port() == 0 { 16 } else { 1 };
    loop {
        let tcp = sockets::bind(address, Type::STREAM)?;
        tcp.set_send_buffer_size(SOCKET_BUFFER)?;
        tcp.set_recv_buffer_size(SOCKET_BUFFER)?;
        tcp.listen(BACKLOG)?;
        tcp.set_nonblocking(true)?;
        let tcp = TcpListener::from(tcp);
        tries -= 1;
        match sockets::bind(tcp.local_addr()?, Type::DGRAM) {
            Ok(udp) => {
                // Some systems refuse what Linux would only cap.
                let _ = udp.set_recv_buffer_size(UDP_BUFFER);
                return Ok((tcp, udp.into()));
            }
            Err(error) if error.kind() == ErrorKind::AddrInUse && tries > 0 => {}
            Err(error) => {
                let cause = format!("{error}; WebTransport needs that UDP port to itself");
                return Err(io::Error::new(error.kind(), cause));
            }
        }
    }
}
