//! A WebTransport session, of which only the datagrams are used.
//!
//! A connection has one session, at any path, so its first request is granted unread. This holds
//! the QUIC connection itself, to be able to close it: `wtransport`'s own server gives no hold on one
//! before its request, and leaves it open for as long as the client keeps a stream half written.

use std::io;

use wtransport::proto::datagram::Datagram;
use wtransport::proto::ids::QStreamId;
use wtransport::proto::session::SessionResponse;
use wtransport::proto::settings::Settings;
use wtransport::proto::stream_header::StreamHeader;
use wtransport::quinn::{Connection, RecvStream, SendDatagramError, SendStream};
use wtransport::{SessionId, StreamId, VarInt};

use super::pump;

pub(super) const H3_NO_ERROR: u32 = 0x100;
/// The request's headers, and the capsules that follow them.
const MAX_REQUEST: usize = 16 << 10;

/// A QUIC connection that is closed when this is dropped.
struct Closing(Connection);

impl Drop for Closing {
    fn drop(&mut self) {
        self.0.close(H3_NO_ERROR.into(), b"");
    }
}

pub(super) struct Session {
    quic: Closing,
    id: QStreamId,
    /// The control stream and the response, which must stay open.
    _streams: [SendStream; 2],
}

/// The client's half of the request's stream.
pub(super) struct Request(RecvStream);

impl Request {
    /// Returns when the client has ended the session.
    pub(super) async fn ended(mut self) {
        let mut left = Some(MAX_REQUEST);
        while let Some(room) = left
            && let Ok(Some(chunk)) = self.0.read_chunk(MAX_REQUEST, true).await
        {
            left = room.checked_sub(chunk.bytes.len());
        }
    }
}

impl Session {
    pub(super) async fn accept(quic: Connection) -> io::Result<(Self, Request)> {
        let quic = Closing(quic);
        let greeting = async {
            let mut control = quic.0.open_uni().await?;
            control.write_all(&settings()?).await?;
            let (mut response, request) = quic.0.accept_bi().await?;
            response.write_all(&grant()?).await?;
            io::Result::Ok(([control, response], request))
        };
        // A datagram that waits keeps its whole packet in memory.
        let discarding = async {
            loop {
                if let Err(error) = quic.0.read_datagram().await {
                    return error;
                }
            }
        };
        let (_streams, request) = tokio::select! {
            streams = greeting => streams?,
            error = discarding => return Err(error.into()),
        };
        let id = (VarInt::try_from_u64(request.id().into()).ok())
            .and_then(|id| SessionId::try_from_session_stream(StreamId::new(id)).ok())
            .map(QStreamId::from_session_id)
            .ok_or(io::ErrorKind::InvalidData)?;
        Ok((Self { quic, id, _streams }, Request(request)))
    }
}

/// What the control stream holds (RFC 9114, section 6.2.1).
fn settings() -> io::Result<Vec<u8>> {
    let settings = Settings::builder()
        .qpack_max_table_capacity(VarInt::from_u32(0))
        .qpack_blocked_streams(VarInt::from_u32(0))
        .enable_connect_protocol()
        .enable_webtransport()
        .enable_h3_datagrams()
        .webtransport_max_sessions(VarInt::from_u32(1))
        .build();
    let mut bytes = Vec::new();
    (StreamHeader::new_control().write(&mut bytes))
        .and_then(|()| settings.generate_frame().write(&mut bytes))
        .map_err(|_| io::ErrorKind::WriteZero)?;
    Ok(bytes)
}

/// The response with status 200.
fn grant() -> io::Result<Vec<u8>> {
    let (frame, mut bytes) = (SessionResponse::ok().headers().generate_frame(), Vec::new());
    (frame.write(&mut bytes)).map_err(|_| io::ErrorKind::WriteZero)?;
    Ok(bytes)
}

impl pump::Source for &Session {
    async fn next(&mut self) -> Option<Vec<u8>> {
        let bytes = self.quic.0.read_datagram().await.ok()?;
        let own = (Datagram::read(&bytes).ok()).filter(|it| it.qstream_id() == self.id);
        Some(own.map_or_else(Vec::new, |it| it.payload().to_vec()))
    }
}

impl pump::Sink for &Session {
    async fn send(&mut self, datagram: Vec<u8>, _: bool) -> bool {
        let datagram = Datagram::new(self.id, &datagram);
        let mut bytes = vec![0; datagram.write_size()];
        datagram.write(&mut bytes).is_ok()
            && matches!(
                self.quic.0.send_datagram(bytes.into()),
                Ok(()) | Err(SendDatagramError::TooLarge)
            )
    }
}
