//! A WebSocket as a carrier: one datagram is one binary message.

use std::net::SocketAddr;

use fsp::{Carrier, MAX_DATAGRAM, Path};
use futures_util::stream::{SplitSink, SplitStream};
use futures_util::{SinkExt, StreamExt};
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};

use super::admission::Permit;
use super::context::Context;
use super::pump;

const BUFFER: usize = 4 << 10;

type Socket = WebSocketStream<TokioIo<Upgraded>>;

pub(super) async fn run(context: &Context, permit: &Permit, client: SocketAddr, stream: Upgraded) {
    let config = WebSocketConfig::default()
        .max_message_size(Some(MAX_DATAGRAM))
        .max_frame_size(Some(MAX_DATAGRAM))
        .read_buffer_size(BUFFER)
        .write_buffer_size(BUFFER)
        .max_write_buffer_size(4 * BUFFER);
    let socket = Socket::from_raw_socket(TokioIo::new(stream), Role::Server, Some(config)).await;
    let (sink, source) = socket.split();
    let path = Path::from(client).by(Carrier::WebSocket);
    pump::run(context, permit, path, source, sink).await;
}

impl pump::Source for SplitStream<Socket> {
    async fn next(&mut self) -> Option<Vec<u8>> {
        match StreamExt::next(self).await?.ok()? {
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
