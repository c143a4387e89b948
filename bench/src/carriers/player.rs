//! A real client on a chosen carrier, which notes when each frame arrives.

use std::io::{Read, Write};
use std::net::{IpAddr, SocketAddr, TcpStream};
use std::time::{Duration, Instant, SystemTime};

use frame_sync_client::{Carrier, Client, ClientNode, Config, OperationExecutor, Start, Step, Via};
use frame_sync_proto::{Claims, Params, Role, Seat, Secret};
use fsp::{MAX_DATAGRAM, Node};
use relay_server::Server;
use tokio::runtime::Runtime;
use tokio::task::JoinSet;
use wtransport::tls::Sha256Digest;
use wtransport::{ClientConfig, Connection, Endpoint};

use crate::error::Result;

const COMMAND_INTERVAL: Duration = Duration::from_millis(200);
/// A client without a thread is not woken by its game, and so looks this often for commands.
const POLL_INTERVAL: Duration = Duration::from_millis(16);

/// A relay, and what its players need.
pub(super) struct Site {
    pub(super) server: Server,
    pub(super) web_port: u16,
    secret: Secret,
    certificate: Sha256Digest,
    sessions: JoinSet<()>,
    runtime: Runtime,
}

impl Drop for Site {
    fn drop(&mut self) {
        self.runtime.block_on(self.sessions.shutdown());
    }
}

impl Site {
    pub(super) fn start() -> Result<Self> {
        let secret = Secret::from_text(&hex::encode(fsp::random_seed()?))?;
        let anywhere = ([0, 0, 0, 0], 0).into();
        let web = relay_server::Web::new(anywhere).sockets_per_address(10_000);
        let builder = Server::builder(relay_server::Config::new(secret.clone()));
        let server = builder.web(web).bind(anywhere)?;
        let web_port = server.web_addr().ok_or("no web listener")?.port();
        let (mut stream, mut response) =
            (TcpStream::connect(("127.0.0.1", web_port))?, String::new());
        stream.write_all(b"GET /certificate HTTP/1.1\r\nHost: relay\r\n\r\n")?;
        stream.read_to_string(&mut response)?;
        let mut hash = [0; 32];
        hex::decode_to_slice(response.rsplit('"').nth(1).unwrap_or_default(), &mut hash)?;
        Ok(Self {
            server,
            web_port,
            secret,
            certificate: Sha256Digest::new(hash),
            sessions: JoinSet::new(),
            runtime: Runtime::new()?,
        })
    }

    pub(super) fn join(
        &mut self,
        params: &Params,
        seat: u8,
        carrier: Carrier,
        ip: IpAddr,
    ) -> Result<Player> {
        let relay = SocketAddr::new(ip, self.server.local_addr().port());
        let web = SocketAddr::new(ip, self.web_port);
        let (role, expires) = (
            Role::Player(Seat(seat)),
            SystemTime::now() + Duration::from_secs(600),
        );
        let claims = Claims::new(params.clone(), role, [relay.to_string()], expires);
        let ticket = claims
            .with_web([format!("http://{web}")])
            .sign(&self.secret)?;
        let (ticket, config) = (ticket.as_str(), Config::default());
        let client = match carrier {
            Carrier::WebSocket => Client::join(ticket, config.path(Via::Nothing))?,
            Carrier::WebTransport => {
                let session = self.runtime.block_on(self.session(web))?;
                let (client, node) =
                    Client::without_socket(ticket, config, Instant::now(), fsp::random_seed()?)?;
                (self.sessions).spawn_on(carry(node, session, relay), self.runtime.handle());
                client
            }
            _ => Client::join(ticket, config)?,
        };
        Ok(Player {
            client,
            arrivals: Vec::new(),
            command_at: Instant::now() + COMMAND_INTERVAL * u32::from(seat) / 10,
        })
    }

    async fn session(&self, web: SocketAddr) -> Result<Connection> {
        let config = ClientConfig::builder().with_bind_address(([0, 0, 0, 0], 0).into());
        let config = config.with_server_certificate_hashes([self.certificate.clone()]);
        Ok(Endpoint::client(config.build())?
            .connect(format!("https://{web}"))
            .await?)
    }
}

async fn carry(mut node: ClientNode, session: Connection, relay: SocketAddr) {
    let mut buffer = [0; MAX_DATAGRAM];
    loop {
        while let Some(transmit) = node.poll_transmit(Instant::now(), &mut buffer) {
            let _ = session.send_datagram(&buffer[..transmit.len]);
        }
        let until =
            (node.next_deadline().into_iter()).fold(Instant::now() + POLL_INTERVAL, Instant::min);
        match tokio::time::timeout_at(until.into(), session.receive_datagram()).await {
            Ok(Ok(datagram)) => node.receive(Instant::now(), relay.into(), &mut datagram.to_vec()),
            Ok(Err(_)) => return,
            Err(_) => {}
        }
    }
}

struct NoGame;

impl OperationExecutor for NoGame {
    fn start(&mut self, _: &Start) {}

    fn execute(&mut self, _: &Step<'_>) {}
}

/// It sends five 8-byte commands a second. Its match has one step to a frame.
pub(super) struct Player {
    client: Client,
    pub(super) arrivals: Vec<Instant>,
    command_at: Instant,
}

impl Player {
    pub(super) fn update(&mut self, now: Instant) -> Result<()> {
        self.client.update(&mut NoGame);
        while let Some(event) = self.client.poll_event() {
            if let frame_sync_client::Event::Failed(error) = event {
                return Err(error.into());
            }
        }
        let stats = self.client.stats();
        let arrived = stats.steps as usize + stats.queued_frames as usize;
        self.arrivals.resize(arrived.max(self.arrivals.len()), now);
        while self.command_at <= now {
            self.command_at += COMMAND_INTERVAL;
            if arrived > 0 {
                self.client.send(&[0; 8])?;
            }
        }
        Ok(())
    }
}
