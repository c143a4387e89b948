//! QUIC, from `quinn-proto`: length-prefixed messages on one stream each way.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use quinn_proto::congestion::BbrConfig;
use quinn_proto::rustls::RootCertStore;
use quinn_proto::rustls::pki_types::PrivatePkcs8KeyDer;
use quinn_proto::{
    AckFrequencyConfig, ClientConfig, Connection, ConnectionHandle, DatagramEvent, Dir, Endpoint,
    ServerConfig, StreamId, TransportConfig,
};

use super::{End, Ends, Lane, Peer, SERVER};
use crate::error::Result;

pub(super) const PEER: Peer = Peer {
    name: "quinn",
    settings: |lane| match lane {
        Lane::Urgent => {
            "one stream each way, Cubic, every packet acknowledged at once, encrypted".into()
        }
        Lane::Bulk => "one stream, BBR, MTU discovery, encrypted".into(),
    },
    ends: |lane, now, seed| ends(lane, now, seed).expect("the settings are valid"),
};

const NAME: &str = "bench.invalid";

fn transport(lane: Lane) -> Arc<TransportConfig> {
    let mut config = TransportConfig::default();
    match lane {
        Lane::Urgent => {
            let mut acks = AckFrequencyConfig::default();
            acks.ack_eliciting_threshold(0u32.into())
                .max_ack_delay(Some(Duration::from_millis(1)));
            config
                .ack_frequency_config(Some(acks))
                .mtu_discovery_config(None)
        }
        Lane::Bulk => config.congestion_controller_factory(Arc::new(BbrConfig::default())),
    };
    Arc::new(config)
}

fn ends(lane: Lane, now: Instant, seed: u64) -> Result<Ends> {
    // Ed25519's signatures are of one length, so each run's handshake is too.
    let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ED25519)?;
    let certificate = rcgen::CertificateParams::new([NAME.into()])?
        .self_signed(&key)?
        .der()
        .clone();
    let mut roots = RootCertStore::empty();
    roots.add(certificate.clone())?;
    let mut client_config = ClientConfig::with_root_certificates(Arc::new(roots))?;
    client_config.transport_config(transport(lane));
    let key = PrivatePkcs8KeyDer::from(key.serialize_der());
    let mut server_config = ServerConfig::with_single_cert(vec![certificate], key.into())?;
    server_config.transport_config(transport(lane));

    let mut rng = fsp::sim::Rng::new(seed);
    let mut client = Quinn::new(None, rng.seed());
    client.connection = Some(client.endpoint.connect(now, client_config, SERVER, NAME)?);
    Ok([
        Box::new(client),
        Box::new(Quinn::new(Some(server_config), rng.seed())),
    ])
}

struct Quinn {
    endpoint: Endpoint,
    connection: Option<(ConnectionHandle, Connection)>,
    sending: Option<StreamId>,
    receiving: Option<StreamId>,
    unwritten: VecDeque<u8>,
    unread: VecDeque<u8>,
    buffer: Vec<u8>,
}

impl Quinn {
    fn new(server: Option<ServerConfig>, seed: [u8; 32]) -> Self {
        Self {
            endpoint: Endpoint::new(Arc::default(), server.map(Arc::new), true, Some(seed)),
            connection: None,
            sending: None,
            receiving: None,
            unwritten: VecDeque::new(),
            unread: VecDeque::new(),
            buffer: Vec::new(),
        }
    }

    fn read_stream(&mut self) -> Option<()> {
        let (_, connection) = self.connection.as_mut()?;
        self.receiving = self
            .receiving
            .or_else(|| connection.streams().accept(Dir::Uni));
        let mut stream = connection.recv_stream(self.receiving?);
        let mut chunks = stream.read(true).ok()?;
        while let Ok(Some(chunk)) = chunks.next(usize::MAX) {
            self.unread.extend(&chunk.bytes[..]);
        }
        // A transmit follows every arrival anyway.
        let _ = chunks.finalize();
        Some(())
    }

    fn write_stream(&mut self) -> Option<()> {
        let (_, connection) = self.connection.as_mut()?;
        while !self.unwritten.is_empty() {
            self.sending = self.sending.or_else(|| connection.streams().open(Dir::Uni));
            let written = connection
                .send_stream(self.sending?)
                .write(self.unwritten.as_slices().0)
                .ok()?;
            self.unwritten.drain(..written);
        }
        Some(())
    }
}

impl End for Quinn {
    fn receive(&mut self, now: Instant, from: SocketAddr, datagram: &mut [u8]) {
        self.buffer.clear();
        match self
            .endpoint
            .handle(now, from, None, None, datagram[..].into(), &mut self.buffer)
        {
            Some(DatagramEvent::NewConnection(incoming)) => {
                self.connection = self
                    .endpoint
                    .accept(incoming, now, &mut self.buffer, None)
                    .ok();
            }
            Some(DatagramEvent::ConnectionEvent(_, event)) => {
                if let Some((_, connection)) = &mut self.connection {
                    connection.handle_event(event);
                }
                self.read_stream();
            }
            Some(DatagramEvent::Response(_)) | None => {}
        }
    }

    fn transmit(&mut self, now: Instant, out: &mut dyn FnMut(&[u8])) {
        self.write_stream();
        let Some((handle, connection)) = &mut self.connection else {
            return;
        };
        connection.handle_timeout(now);
        while let Some(event) = connection.poll_endpoint_events() {
            if let Some(answer) = self.endpoint.handle_event(*handle, event) {
                connection.handle_event(answer);
            }
        }
        while connection.poll().is_some() {}
        self.buffer.clear();
        while let Some(transmit) = connection.poll_transmit(now, 1, &mut self.buffer) {
            out(&self.buffer[..transmit.size]);
            self.buffer.clear();
        }
    }

    fn next_deadline(&mut self) -> Option<Instant> {
        self.connection.as_mut()?.1.poll_timeout()
    }

    fn is_open(&self) -> bool {
        self.connection
            .as_ref()
            .is_some_and(|(_, connection)| !connection.is_handshaking() && !connection.is_closed())
    }

    fn send(&mut self, _: Instant, _: Lane, message: &[u8]) -> bool {
        self.unwritten.extend((message.len() as u16).to_be_bytes());
        self.unwritten.extend(message);
        true
    }

    fn recv(&mut self, _: Lane, message: &mut Vec<u8>) -> bool {
        let (Some(&high), Some(&low)) = (self.unread.front(), self.unread.get(1)) else {
            return false;
        };
        let end = 2 + usize::from(u16::from_be_bytes([high, low]));
        let whole = end <= self.unread.len();
        if whole {
            message.clear();
            message.extend(self.unread.drain(..end).skip(2));
        }
        whole
    }
}
