//! Serves HTTP on a thread of its own.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use hyper::http::request::Parts;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpStream};

const MOST_CONNECTIONS: usize = 128;
/// The life of a connection, which carries one request.
const CONNECTION_TIMEOUT: Duration = Duration::from_secs(10);
const HANDLER_THREADS: usize = 4;
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

type Handler = dyn Fn(&Parts) -> Response<String> + Send + Sync;

/// Answers requests with `handler`, which may block, until the program exits.
pub(super) fn listen(address: SocketAddr, handler: Arc<Handler>) -> io::Result<SocketAddr> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .max_blocking_threads(HANDLER_THREADS)
        .thread_name("admin")
        .build()?;
    let listener = runtime.block_on(bind(address))?;
    let bound = listener.local_addr()?;
    let thread = std::thread::Builder::new().name("admin".into());
    thread.spawn(move || runtime.block_on(accept(listener, handler)))?;
    Ok(bound)
}

async fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    match TcpListener::bind(address).await {
        // The machine has no IPv6.
        Err(error)
            if address.ip() == Ipv6Addr::UNSPECIFIED
                && error.kind() != io::ErrorKind::AddrInUse =>
        {
            TcpListener::bind((Ipv4Addr::UNSPECIFIED, address.port())).await
        }
        bound => bound,
    }
}

async fn accept(listener: TcpListener, handler: Arc<Handler>) {
    let mut connections = std::collections::VecDeque::<tokio::task::JoinHandle<()>>::new();
    loop {
        match listener.accept().await {
            Ok((stream, _)) => {
                // The oldest gives way, so that idle connections cannot keep a health check out.
                connections.retain(|connection| !connection.is_finished());
                if connections.len() == MOST_CONNECTIONS
                    && let Some(oldest) = connections.pop_front()
                {
                    oldest.abort();
                }
                connections.push_back(tokio::spawn(answer(stream, Arc::clone(&handler))));
            }
            Err(error) => {
                log::warn!("the admin listener cannot accept a connection: {error}");
                tokio::time::sleep(ACCEPT_PAUSE).await;
            }
        }
    }
}

async fn answer(stream: TcpStream, handler: Arc<Handler>) {
    let service = service_fn(move |request: Request<_>| {
        let (handler, (head, _)) = (Arc::clone(&handler), request.into_parts());
        tokio::task::spawn_blocking(move || handler(&head))
    });
    let mut server = http1::Builder::new();
    server
        .keep_alive(false)
        .half_close(true)
        .max_buf_size(16 << 10);
    let connection = server.serve_connection(TokioIo::new(stream), service);
    if let Ok(Err(error)) = tokio::time::timeout(CONNECTION_TIMEOUT, connection).await {
        log::debug!("an admin connection failed: {error}");
    }
}
