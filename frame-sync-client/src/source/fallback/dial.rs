//! Opens a WebSocket: the lookup, TCP, TLS for `https`, and the request.

use std::io::{self, ErrorKind, Read, Write};
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use frame_sync_proto::internal::WebUrl;
use fsp::MAX_DATAGRAM;
use mio::net::TcpStream;
use mio::{Events, Interest, Poll, Token};
use rustls::CertificateError::UnknownIssuer;
use tungstenite::error::ProtocolError::HttparseError;
use tungstenite::protocol::WebSocketConfig;
use tungstenite::{Error, HandshakeError};

use super::tls;

/// For TCP, and as long again for the rest.
const TIMEOUT: Duration = Duration::from_secs(4);
/// The head start of each address over the next (RFC 8305, section 5).
const STAGGER: Duration = Duration::from_millis(250);
const BUFFER: usize = 16 << 10;

pub(super) trait Stream: Read + Write {}

impl<S: Read + Write> Stream for S {}

/// It never blocks, and signals the poll that it was dialled with.
pub(super) type WebSocket = tungstenite::WebSocket<Box<dyn Stream>>;

pub(super) fn dial(url: &str, poll: &mut Poll) -> io::Result<WebSocket> {
    let url = WebUrl::parse(url).ok_or(ErrorKind::InvalidInput)?;
    let name = match url.host.contains(':') {
        true => format!("[{}]:{}", url.host, url.port),
        false => format!("{}:{}", url.host, url.port),
    };
    let tcp = connect(&fsp::resolve(&name).map_err(io::Error::other)?, poll)?;
    tcp.set_nodelay(true)?;
    let (scheme, stream): (_, Box<dyn Stream>) = match url.is_secure {
        true => ("wss", Box::new(tls::wrap(tcp, url.host)?)),
        false => ("ws", Box::new(tcp)),
    };
    let config = WebSocketConfig::default()
        .max_message_size(Some(MAX_DATAGRAM))
        .max_frame_size(Some(MAX_DATAGRAM))
        .read_buffer_size(BUFFER)
        .write_buffer_size(BUFFER)
        .max_write_buffer_size(4 * BUFFER);
    let request = format!("{scheme}://{}{}", url.authority, url.path);
    let deadline = Instant::now() + TIMEOUT;
    let mut outcome = tungstenite::client::client_with_config(request, stream, Some(config));
    loop {
        outcome = match outcome {
            Ok((socket, _)) => return Ok(socket),
            Err(HandshakeError::Failure(error)) => return Err(io::Error::other(explain(&error))),
            Err(_) if deadline <= Instant::now() => {
                return Err(io::Error::other("its handshake gets no answer"));
            }
            Err(HandshakeError::Interrupted(rest)) => {
                wait(poll, deadline)?;
                rest.handshake()
            }
        };
    }
}

/// Why a handshake failed, with the cure if the fault is a common one of a relay's set-up.
fn explain(error: &Error) -> String {
    match error {
        Error::Io(error) => match error.get_ref().and_then(|inner| inner.downcast_ref()) {
            Some(rustls::Error::InvalidMessage(_)) => {
                "that port speaks no TLS; write http://, or give the relay a certificate".into()
            }
            Some(rustls::Error::InvalidCertificate(UnknownIssuer)) => {
                "its certificate's issuer is not trusted here; serve the whole chain, or name the \
                 issuer's file in SSL_CERT_FILE"
                    .into()
            }
            _ => error.to_string(),
        },
        Error::Protocol(HttparseError(_)) => {
            "its answer is not HTTP; check the port, and write https:// if it has a certificate"
                .into()
        }
        Error::Http(response) => {
            format!("it answers {}, and gives no WebSocket", response.status())
        }
        _ => error.to_string(),
    }
}

/// Connects to whichever address answers first.
fn connect(addresses: &[SocketAddr], poll: &mut Poll) -> io::Result<TcpStream> {
    let (mut untried, mut pending) = (addresses.iter(), Vec::<TcpStream>::new());
    let (mut next_at, deadline) = (Instant::now(), Instant::now() + TIMEOUT);
    let mut fault = io::Error::from(ErrorKind::AddrNotAvailable);
    loop {
        if let Some(place) = pending
            .iter()
            .position(|it| it.peer_addr().is_ok() && is_open(it))
        {
            return Ok(pending.swap_remove(place));
        }
        pending.retain(|it| match it.take_error().unwrap_or_else(Some) {
            Some(error) => {
                fault = error;
                false
            }
            None => true,
        });
        let now = Instant::now();
        if deadline <= now {
            return Err(io::Error::other("its TCP port gives no answer"));
        } else if next_at > now && !pending.is_empty() {
            wait(poll, next_at.min(deadline))?;
            continue;
        }
        next_at = now + STAGGER;
        match untried.next().map(|address| TcpStream::connect(*address)) {
            Some(Ok(mut stream)) => {
                let both = Interest::READABLE | Interest::WRITABLE;
                poll.registry().register(&mut stream, Token(1), both)?;
                pending.push(stream);
            }
            Some(Err(error)) => fault = error,
            None if pending.is_empty() => return Err(fault),
            None => {}
        }
    }
}

/// Windows may name the peer of a socket that is still connecting, but takes no write on it.
fn is_open(mut stream: &TcpStream) -> bool {
    stream.write(&[]).is_ok()
}

/// Waits until the socket or the owner may have news.
pub(super) fn wait(poll: &mut Poll, until: Instant) -> io::Result<()> {
    let timeout = until.saturating_duration_since(Instant::now());
    match poll.poll(&mut Events::with_capacity(4), Some(timeout)) {
        Err(error) if error.kind() != ErrorKind::Interrupted => Err(error),
        _ => Ok(()),
    }
}
