//! A client's sockets: a new one for a flow that has died, and one for each path.

use std::net::{SocketAddr, UdpSocket};
use std::sync::atomic::{AtomicBool, Ordering};

use fsp::{PathState, Via};

use super::*;

/// Carries datagrams between one client and `server` until `is_over`. Once `drops`, it drops those
/// of the port that the client came from first.
fn route(socket: &UdpSocket, server: SocketAddr, drops: &AtomicBool, is_over: &AtomicBool) {
    socket
        .set_read_timeout(Some(Duration::from_millis(20)))
        .unwrap();
    let (mut first, mut latest, mut buffer) = (None, server, [0; 1500]);
    let deadline = std::time::Instant::now() + 3 * PATIENCE;
    while !is_over.load(Ordering::Relaxed) && std::time::Instant::now() < deadline {
        let Ok((len, from)) = socket.recv_from(&mut buffer) else {
            continue;
        };
        let client = if from == server { latest } else { from };
        if !(drops.load(Ordering::Relaxed) && first == Some(client)) {
            (first, latest) = (first.or(Some(client)), client);
            let _ = socket.send_to(&buffer[..len], if from == server { client } else { server });
        }
    }
}

#[test]
fn a_flow_that_a_router_drops_is_replaced() {
    let (listener, router) = (
        listen("127.0.0.1:0"),
        UdpSocket::bind("127.0.0.1:0").unwrap(),
    );
    let (drops, is_over) = (AtomicBool::new(false), AtomicBool::new(false));
    thread::scope(|scope| {
        scope.spawn(|| route(&router, listener.local_addr(), &drops, &is_over));
        let address = router.local_addr().unwrap().to_string();
        let (client, server) = pair_by(&listener, || {
            Connection::connect(&address, &Credentials::keyless(), Config::default()).unwrap()
        });
        assert_carries(&client, &server);
        drops.store(true, Ordering::Relaxed);
        assert_carries(&server, &client);
        assert_carries(&client, &server);
        drop((client, server));
        is_over.store(true, Ordering::Relaxed);
    });
}

#[test]
fn paths_come_and_go_as_the_program_names_them() {
    let listener = listen("127.0.0.1:0");
    let address = listener.local_addr().to_string();
    let paths = ["no-such-card", "127.0.0.1"].map(|text| text.parse().unwrap());
    let (client, server) = pair_by(&listener, || {
        Connection::connect_via(&address, &Credentials::keyless(), Config::default(), &paths)
            .unwrap()
    });
    assert_carries(&server, &client);
    assert_eq!(client.path_stats(0).unwrap().state, PathState::Down);

    let own = UdpSocket::bind("127.0.0.1:0").unwrap();
    let own_address = own.local_addr().unwrap();
    client.set_path(0, own.into());
    client.set_path(1, Via::Nothing);
    for _ in 0..2 {
        assert_carries(&server, &client);
        assert_carries(&client, &server);
    }
    assert_eq!(server.peer_addr(), own_address);
    assert_eq!(client.path_stats(2), None);
}
