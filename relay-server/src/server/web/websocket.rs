//! A WebSocket as a carrier: one datagram is one binary message.

use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::task::{self, Poll, ready};

use fsp::{Carrier, MAX_DATAGRAM, Path};
use futures_util::stream::{SplitSink, SplitStream};
use futures_util::{SinkExt, StreamExt};
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};

use super::admission::Permit;
use super::context::Context;
use super::pump;

const BUFFER: usize = 4 << 10;
/// The most that is read for one message. Empty fragments add nothing to a message's size, so an
/// endless run of them would pass every other limit.
const MAX_READ: usize = 4 * BUFFER;

type Socket = WebSocketStream<Counted>;

pub(super) async fn run(context: &Context, permit: &Permit, client: SocketAddr, stream: Upgraded) {
    let config = WebSocketConfig::default()
        .max_message_size(Some(MAX_DATAGRAM))
        .max_frame_size(Some(MAX_DATAGRAM))
        .read_buffer_size(BUFFER)
        .write_buffer_size(BUFFER)
        .max_write_buffer_size(4 * BUFFER);
    let read = Arc::<AtomicUsize>::default();
    let stream = Counted {
        stream: TokioIo::new(stream),
        read: Arc::clone(&read),
    };
    let socket = Socket::from_raw_socket(stream, Role::Server, Some(config)).await;
    let (sink, messages) = socket.split();
    let path = Path::from(client).by(Carrier::WebSocket);
    pump::run(context, permit, path, Reader { messages, read }, sink).await;
}

struct Reader {
    messages: SplitStream<Socket>,
    read: Arc<AtomicUsize>,
}

impl pump::Source for Reader {
    async fn next(&mut self) -> Option<Vec<u8>> {
        self.read.store(0, Relaxed);
        match self.messages.next().await?.ok()? {
            Message::Binary(datagram) => Some(datagram.to_vec()),
            Message::Text(_) => None,
            _ => Some(Vec::new()),
        }
    }
}

impl pump::Sink for SplitSink<Socket, Message> {
    async fn send(&mut self, datagram: Vec<u8>, is_last: bool) -> bool {
        self.feed(Message::binary(datagram)).await.is_ok()
            && (!is_last || self.flush().await.is_ok())
    }
}

/// A stream that fails once [`MAX_READ`] bytes have been read since the last message.
struct Counted {
    stream: TokioIo<Upgraded>,
    read: Arc<AtomicUsize>,
}

impl AsyncRead for Counted {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut task::Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if self.read.load(Relaxed) >= MAX_READ {
            return Poll::Ready(Err(io::ErrorKind::InvalidData.into()));
        }
        let before = buffer.filled().len();
        ready!(Pin::new(&mut self.stream).poll_read(context, buffer))?;
        self.read.fetch_add(buffer.filled().len() - before, Relaxed);
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Counted {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut task::Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    fn poll_flush(
        mut self: Pin<&mut Self>,
        context: &mut task::Context<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(
        mut self: Pin<&mut Self>,
        context: &mut task::Context<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
