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
use tokio::runtime::Runtime;
use tokio::task::AbortHandle;

const MOST_CONNECTIONS: usize = 128;
/// The life of a connection, which carries one request.
const CONNECTION_TIMEOUT: Duration = Duration::from_secs(10);
const HANDLER_THREADS: usize = 4;
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

type Handler = dyn Fn(&Parts) -> Response<String> + Send + Sync;

pub(super) struct Listener {
    socket: TcpListener,
    runtime: Runtime,
    most_connections: usize,
}

impl Listener {
    /// Its connections take at most an eighth of `open_files`, the process's limit, which leaves
    /// the rest to replays and results.
    pub(super) fn bind(address: SocketAddr, open_files: u64) -> io::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .max_blocking_threads(HANDLER_THREADS)
            .thread_name("admin")
            .build()?;
        let socket = runtime.block_on(bind(address))?;
        let most_connections = (open_files / 8).clamp(2, MOST_CONNECTIONS as u64) as usize;
        Ok(Self {
            socket,
            runtime,
            most_connections,
        })
    }

    /// Answers requests with `handler`, which may block, until the program exits.
    pub(super) fn serve(self, handler: Arc<Handler>) -> io::Result<SocketAddr> {
        let bound = self.socket.local_addr()?;
        let thread = std::thread::Builder::new().name("admin".into());
        let accepting = accept(self.socket, self.most_connections, handler);
        thread.spawn(move || self.runtime.block_on(accepting))?;
        Ok(bound)
    }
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

async fn accept(listener: TcpListener, most_connections: usize, handler: Arc<Handler>) {
    let mut connections = std::collections::VecDeque::<tokio::task::JoinHandle<()>>::new();
    loop {
        match listener.accept().await {
            Ok((stream, _)) => {
                // The oldest gives way, so that idle connections cannot keep a health check out.
                connections.retain(|connection| !connection.is_finished());
                if connections.len() == most_connections
                    && let Some(oldest) = connections.pop_front()
                {
                    oldest.abort();
                    // Its file is closed only once the task has run again.
                    let _ = oldest.await;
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

/// Takes back a request that has not had its turn when its connection is given up. Otherwise
/// requests would pile up behind a slow handler, and orders be carried out long afterwards.
struct AbortOnDrop(AbortHandle);

impl Drop for AbortOnDrop {
    fn drop(&mut self) {
        self.0.abort();
    }
}

async fn answer(stream: TcpStream, handler: Arc<Handler>) {
    let service = service_fn(move |request: Request<_>| {
        let (handler, (head, _)) = (Arc::clone(&handler), request.into_parts());
        let task = tokio::task::spawn_blocking(move || handler(&head));
        let guard = AbortOnDrop(task.abort_handle());
        async move {
            let _guard = guard;
            task.await
        }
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

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};
    use std::sync::Mutex;

    use super::*;

    #[test]
    fn requests_whose_connections_gave_way_are_not_handled() {
        const EXTRA: usize = 64;
        let handled = Arc::new(Mutex::new(0));
        let (count, stall) = (Arc::clone(&handled), handled.lock().unwrap());
        let handler = Arc::new(move |_: &Parts| {
            *count.lock().unwrap() += 1;
            Response::default()
        });
        let listener = Listener::bind((Ipv4Addr::LOCALHOST, 0).into(), u64::MAX).unwrap();
        let address = listener.serve(handler).unwrap();
        let request = |_| {
            let mut stream = std::net::TcpStream::connect(address).unwrap();
            stream.write_all(b"GET / HTTP/1.1\r\n\r\n").unwrap();
            stream
        };
        let streams: Vec<_> = (0..MOST_CONNECTIONS + EXTRA).map(request).collect();
        let is_answered = |mut stream: &std::net::TcpStream| matches!(stream.read(&mut [0]), Ok(1));
        assert!(!streams[..EXTRA].iter().any(is_answered));
        drop(stall);
        assert!(streams[EXTRA..].iter().all(is_answered));
        // Those that had a thread already, and the one that was giving way just then.
        assert!(*handled.lock().unwrap() <= MOST_CONNECTIONS + HANDLER_THREADS + 1);
    }
}
