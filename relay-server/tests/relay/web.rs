//! The web listener, and the native client's fallback to it.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::{Duration, Instant, SystemTime};

use frame_sync_client::{Carrier, Client, ClientNode, Event, Via};
use fsp::{MAX_DATAGRAM, Node};
use relay_server::{Claims, Config, Params, Role, Seat, Server, Web};
use tokio::runtime::Runtime;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::{self, Message, WebSocket};
use wtransport::tls::Sha256Digest;
use wtransport::{ClientConfig, Connection, Endpoint, Identity, quinn};

use crate::players::{PATIENCE, Players, secret, wait_for};

const LOOPBACK: SocketAddr =
    SocketAddr::new(std::net::IpAddr::V4(std::net::Ipv4Addr::LOCALHOST), 0);
/// FSP's probe, which a relay answers with one of the same length.
const PROBE: [u8; 16] = [0xf0; 16];

fn start(web: Web) -> std::io::Result<Server> {
    Server::builder(Config::new(secret()))
        .workers(2)
        .web(web)
        .bind(LOOPBACK)
}

fn ticket(server: &Server, url: &str, seat: u8, seats: usize) -> String {
    let params = Params::new("m", seats).with_tick(Duration::from_millis(10));
    let (role, relays) = (Role::Player(Seat(seat)), [server.local_addr().to_string()]);
    let claims = Claims::new(params, role, relays, SystemTime::now() + PATIENCE).with_web([url]);
    claims.sign(&secret()).unwrap().as_str().to_owned()
}

fn join(server: &Server, seat: u8, seats: usize, via: Via) -> Client {
    let url = format!("http://{}/any/path", server.web_addr().unwrap());
    let config = frame_sync_client::Config::default().path(via);
    Client::join(&ticket(server, &url, seat, seats), config).unwrap()
}

fn carriers(server: &Server) -> Vec<Option<Carrier>> {
    server.matches()[0]
        .seats
        .iter()
        .map(|seat| seat.carrier)
        .collect()
}

fn get(server: &Server, path: &str) -> String {
    let mut stream = TcpStream::connect(server.web_addr().unwrap()).unwrap();
    write!(stream, "GET {path} HTTP/1.1\r\nHost: relay\r\n\r\n").unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    response
}

fn own_hash(server: &Server) -> Sha256Digest {
    let response = get(server, "/base/certificate");
    assert!(
        response.contains("access-control-allow-origin: *"),
        "{response}"
    );
    let hash = hex::decode(response.rsplit('"').nth(1).unwrap()).unwrap();
    Sha256Digest::new(hash.try_into().unwrap())
}

fn websocket(server: &Server, forwarded_for: &str) -> Option<WebSocket<TcpStream>> {
    let address = server.web_addr().unwrap();
    let mut request = format!("ws://{address}").into_client_request().unwrap();
    (request.headers_mut()).insert("x-forwarded-for", forwarded_for.parse().unwrap());
    let stream = TcpStream::connect(address).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    Some(tungstenite::client(request, stream).ok()?.0)
}

/// As a browser does with `serverCertificateHashes`.
async fn webtransport(server: SocketAddr, hash: Sha256Digest) -> Option<Connection> {
    let config = ClientConfig::builder().with_bind_address(LOOPBACK);
    let endpoint = Endpoint::client(config.with_server_certificate_hashes([hash]).build());
    endpoint
        .unwrap()
        .connect(format!("https://{server}/"))
        .await
        .ok()
}

/// A QUIC connection that keeps itself alive, and has asked for nothing yet.
async fn quic(server: SocketAddr, hash: Sha256Digest) -> quinn::Connection {
    let config = (ClientConfig::builder().with_bind_address(LOOPBACK))
        .with_server_certificate_hashes([hash])
        .keep_alive_interval(Some(Duration::from_millis(100)));
    let (config, endpoint) = (config.build(), quinn::Endpoint::client(LOOPBACK).unwrap());
    let connecting = endpoint.connect_with(config.quic_config().clone(), server, "localhost");
    connecting.unwrap().await.unwrap()
}

async fn carry(mut node: ClientNode, session: Connection, relay: SocketAddr) {
    let mut buffer = [0; MAX_DATAGRAM];
    loop {
        while let Some(transmit) = node.poll_transmit(Instant::now(), &mut buffer) {
            session.send_datagram(&buffer[..transmit.len]).unwrap();
        }
        let next = tokio::time::timeout(Duration::from_millis(2), session.receive_datagram());
        if let Ok(datagram) = next.await {
            node.receive(
                Instant::now(),
                relay.into(),
                &mut datagram.unwrap().to_vec(),
            );
        }
    }
}

#[test]
fn three_carriers_share_a_match_with_no_set_up() {
    let server = start(Web::new(LOOPBACK)).unwrap();
    let hash = own_hash(&server);
    let runtime = Runtime::new().unwrap();
    let session = runtime.block_on(webtransport(server.web_addr().unwrap(), hash));
    let (ticket, config) = (ticket(&server, "", 2, 3), Default::default());
    let (third, node) = Client::without_socket(&ticket, config, Instant::now(), [1; 32]).unwrap();
    let carrying = runtime.spawn(carry(node, session.unwrap(), server.local_addr()));

    let native = [(0, Via::Any), (1, Via::Nothing)].map(|(seat, via)| join(&server, seat, 3, via));
    let mut players = Players::of(native.into_iter().chain([third]));
    players.exchange();
    let expected = [Carrier::Udp, Carrier::WebSocket, Carrier::WebTransport].map(Some);
    wait_for(|| (carriers(&server) == expected).then_some(()));
    assert_eq!(players.client(1).carrier(), Some(Carrier::WebSocket));
    players.finish();
    carrying.abort();
    assert!(runtime.block_on(carrying).unwrap_err().is_cancelled());
}

#[test]
fn a_game_goes_on_over_websocket_and_returns_to_udp() {
    let server = start(Web::new(LOOPBACK)).unwrap();
    let mut players = Players::of([0, 1].map(|seat| join(&server, seat, 2, Via::Any)));
    players.exchange();
    for (via, carrier) in [(Via::Nothing, Carrier::WebSocket), (Via::Any, Carrier::Udp)] {
        assert!(players.client(0).set_path(0, via));
        wait_for(|| {
            players.exchange();
            let seen = [players.client(0).carrier(), carriers(&server)[0]];
            (seen == [Some(carrier); 2]).then_some(())
        });
    }
    assert!(!players.client(0).set_path(1, Via::Any));
    players.finish();
}

#[test]
fn a_client_that_reaches_nothing_says_why_its_websocket_failed() {
    let directory = tempfile::tempdir().unwrap();
    let [chain, key] = ["chain.pem", "key.pem"].map(|name| directory.path().join(name));
    let identity = Identity::self_signed(["127.0.0.1"]).unwrap();
    std::fs::write(&chain, identity.certificate_chain().as_slice()[0].to_pem()).unwrap();
    std::fs::write(&key, identity.private_key().to_secret_pem()).unwrap();
    let plain = start(Web::new(LOOPBACK)).unwrap();
    let secure = start(Web::new(LOOPBACK).certificate(chain, key)).unwrap();
    let proxied = Web::new(LOOPBACK).proxy(LOOPBACK.ip(), 32);
    let full = start(proxied.sockets_per_address(1)).unwrap();
    let _taken = websocket(&full, "").unwrap();

    let attempts = [
        (&plain, "https", "that port speaks no TLS"),
        (&secure, "http", "its answer is not HTTP"),
        (&secure, "https", "its certificate's issuer is not trusted"),
        (&full, "http", "it answers 429 Too Many Requests"),
    ]
    .map(|(server, scheme, cause)| {
        let url = format!("{scheme}://{}", server.web_addr().unwrap());
        let config = frame_sync_client::Config::default().path(Via::Nothing);
        let config = config.connect_timeout(Duration::from_secs(3));
        let client = Client::join(&ticket(server, &url, 0, 1), config).unwrap();
        (client, format!("WebSocket to {url}: {cause}"))
    });
    for (mut client, expected) in attempts {
        let error = wait_for(|| match client.poll_event()? {
            Event::Failed(error) => Some(error.to_string()),
            _ => None,
        });
        assert!(error.contains(&expected), "{error}");
    }
}

#[test]
fn a_message_that_is_no_datagram_closes_its_socket() {
    let server = start(Web::new(LOOPBACK)).unwrap();
    assert!(get(&server, "/").starts_with("HTTP/1.1 400"));
    for message in [
        Message::binary(vec![0xf0; MAX_DATAGRAM + 1]),
        Message::text("hello"),
    ] {
        let mut socket = websocket(&server, "").unwrap();
        socket
            .send(Message::binary(vec![0xf0; MAX_DATAGRAM]))
            .unwrap();
        assert_eq!(socket.read().unwrap().len(), MAX_DATAGRAM);
        socket.send(message).unwrap();
        socket.read().unwrap_err();
    }
    wait_for(|| (server.web_stats()?.websockets == 0).then_some(()));
    assert_eq!(server.web_stats().unwrap().expired, 0);
}

#[test]
fn a_message_of_endless_empty_fragments_closes_its_socket() {
    let server = start(Web::new(LOOPBACK)).unwrap();
    let mut socket = websocket(&server, "").unwrap();
    let fragment = |kind| [kind, 0x80, 0, 0, 0, 0];
    let fragments = [&fragment(2)[..], &fragment(0).repeat(5_000)].concat();
    let _ = socket.get_mut().write_all(&fragments);
    socket.read().unwrap_err();
    assert_eq!(server.web_stats().unwrap().expired, 0);
}

#[test]
fn a_quic_connection_ends_with_its_place_whatever_its_streams_hold() {
    let runtime = Runtime::new().unwrap();
    let long_integer = [&[1, 16][..], &[0xff; 16]].concat();
    // The start of a number, a frame that is cut short, and headers that cannot be decoded.
    for junk in [&[0x40][..], &[1, 50, 0], &long_integer] {
        for has_session in [false, true] {
            let server = start(Web::new(LOOPBACK).sockets(1)).unwrap();
            let (address, hash) = (server.web_addr().unwrap(), own_hash(&server));
            runtime.block_on(async {
                let (connection, _session) = if has_session {
                    let session = webtransport(address, hash).await.unwrap();
                    (session.quic_connection().clone(), Some(session))
                } else {
                    (quic(address, hash).await, None)
                };
                let mut one_way = connection.open_uni().await.unwrap();
                let mut two_way = connection.open_bi().await.unwrap();
                one_way.write_all(junk).await.unwrap();
                two_way.0.write_all(junk).await.unwrap();
                tokio::time::sleep(Duration::from_millis(100)).await;
                let _newcomer = websocket(&server, "").unwrap();
                let end = tokio::time::timeout(PATIENCE, connection.closed()).await;
                let is_closed = matches!(end, Ok(quinn::ConnectionError::ApplicationClosed(_)));
                assert!(is_closed, "{junk:?}, {has_session}: {end:?}");
            });
        }
    }
}

#[test]
fn a_client_that_ends_its_request_has_its_session_closed() {
    let (server, runtime) = (start(Web::new(LOOPBACK)).unwrap(), Runtime::new().unwrap());
    runtime.block_on(async {
        let connection = quic(server.web_addr().unwrap(), own_hash(&server)).await;
        let (mut request, _response) = connection.open_bi().await.unwrap();
        request.finish().unwrap();
        connection.closed().await;
    });
    let stats = server.web_stats().unwrap();
    assert_eq!((stats.expired, stats.failed_handshakes), (0, 0));
}

#[test]
fn a_session_or_a_websocket_that_only_probes_is_closed() {
    let (server, runtime) = (start(Web::new(LOOPBACK)).unwrap(), Runtime::new().unwrap());
    let session = runtime.block_on(webtransport(server.web_addr().unwrap(), own_hash(&server)));
    let (session, mut socket) = (session.unwrap(), websocket(&server, "").unwrap());
    let mut answers = 0;
    wait_for(|| {
        let answer = (socket.send(Message::binary(&PROBE[..]))).and_then(|()| socket.read());
        answers += usize::from(answer.is_ok());
        (session.send_datagram(PROBE).is_err() && answer.is_err()).then_some(())
    });
    // Only so many are read of a socket without a connection.
    assert!((1..300).contains(&answers), "{answers}");
    // The client may learn of a close before the relay has counted it.
    let stats =
        wait_for(|| (server.web_stats()).filter(|it| it.websockets + it.webtransports == 0));
    assert_eq!(stats.expired, 2);
}

#[test]
fn only_behind_a_trusted_proxy_does_the_forwarded_address_count() {
    let direct = Web::new(LOOPBACK).sockets_per_address(1);
    let proxied = direct.clone().proxy(LOOPBACK.ip(), 32);
    for (web, expected) in [
        (direct, [true, false, false]),
        (proxied, [true, true, false]),
    ] {
        let server = start(web).unwrap();
        let sockets = ["192.0.2.1", "192.0.2.2", "192.0.2.1"].map(|ip| websocket(&server, ip));
        assert_eq!(sockets.each_ref().map(Option::is_some), expected);
        wait_for(|| (server.web_stats()?.refused > 0).then_some(()));
    }
}

#[test]
fn a_certificate_is_replaced_once_both_its_files_are() {
    let (directory, runtime) = (tempfile::tempdir().unwrap(), Runtime::new().unwrap());
    let [chain, key] = ["chain.pem", "key.pem"].map(|name| directory.path().join(name));
    let [old, new] = [(); 2].map(|()| Identity::self_signed(["localhost"]).unwrap());
    let leaf = |identity: &Identity| identity.certificate_chain().as_slice()[0].clone();
    let web = Web::new(LOOPBACK).certificate(&chain, &key);
    let failure = || start(web.clone()).unwrap_err().to_string();
    assert!(failure().contains("cannot read"));
    std::fs::write(&chain, format!("\u{feff}{}", leaf(&old).to_pem())).unwrap();
    std::fs::write(&key, leaf(&old).to_pem()).unwrap();
    assert!(failure().contains("key.pem holds no unencrypted private key"));
    std::fs::write(&key, old.private_key().to_secret_pem()).unwrap();

    let server = start(web).unwrap();
    let serves = |identity| {
        runtime.block_on(async {
            let session = webtransport(server.web_addr()?, leaf(identity).hash()).await?;
            session.send_datagram(PROBE).unwrap();
            session.receive_datagram().await.ok()
        })
    };
    std::fs::write(&chain, leaf(&new).to_pem()).unwrap();
    wait_for(|| server.web_stats()?.stale_certificate.then_some(()));
    assert!(serves(&old).is_some() && serves(&new).is_none());
    std::fs::write(&key, new.private_key().to_secret_pem()).unwrap();
    wait_for(|| (!server.web_stats()?.stale_certificate).then_some(()));
    assert!(serves(&new).is_some() && serves(&old).is_none());
}

#[test]
fn a_server_that_has_stopped_has_freed_both_ports() {
    let server = start(Web::new(LOOPBACK)).unwrap();
    let (same, _open) = (Web::new(server.web_addr().unwrap()), websocket(&server, ""));
    assert!(
        start(same.clone())
            .unwrap_err()
            .to_string()
            .contains("cannot bind")
    );
    drop(server);
    start(same).unwrap();
}
