use std::io::ErrorKind;
use std::thread;

use super::*;
use crate::{Channel, Config, Connection, Credentials, Keyless, Listener, OpenError};

/// A client whose socket can be made to fail, and the server's end.
fn pair(wrap: Wrap) -> (Connection, Connection, Arc<Mutex<Faults>>) {
    let listener = Listener::bind("127.0.0.1:0", Keyless, Config::default()).unwrap();
    let (address, (driver, faults)) = (listener.local_addr(), faulty_driver(wrap, "[::]:0"));
    let server = thread::spawn(move || listener.accept().unwrap());
    let client = Connection::connect_by(
        driver,
        &[address],
        &Credentials::keyless(),
        Config::default(),
    );
    (client.unwrap(), server.join().unwrap(), faults)
}

fn assert_talking(client: &Connection, server: &Connection) {
    for (from, to) in [(server, client), (client, server)] {
        from.send(Channel::URGENT, b"ping").unwrap();
        assert_eq!(to.recv_timeout(Channel::URGENT, PATIENCE).unwrap(), b"ping");
    }
}

#[test]
fn five_seconds_without_a_network_are_only_loss() {
    let (client, server, faults) = pair(native::wrap);
    faults.lock().unwrap().sends = Some(ErrorKind::NetworkUnreachable);
    client.send(Channel::URGENT, b"in flight mode").unwrap();
    assert!(
        server
            .recv_timeout(Channel::URGENT, Duration::from_secs(5))
            .is_err()
    );
    faults.lock().unwrap().sends = None;
    assert_eq!(
        server.recv_timeout(Channel::URGENT, PATIENCE).unwrap(),
        b"in flight mode"
    );
    assert_talking(&client, &server);
}

#[test]
fn a_dead_socket_is_replaced_under_the_same_connection() {
    let deaths: [fn(&mut Faults); 2] = [
        |faults| faults.sends = Some(ErrorKind::BrokenPipe),
        |faults| faults.receives.push_back(ErrorKind::NotConnected.into()),
    ];
    for (wrap, die) in BOTH_SOCKETS
        .into_iter()
        .flat_map(|wrap| deaths.map(|die| (wrap, die)))
    {
        let (client, server, faults) = pair(wrap);
        faults.lock().unwrap().opens = 1;
        die(&mut faults.lock().unwrap());
        assert_talking(&client, &server);
        assert_eq!(faults.lock().unwrap().opens, 0);
        assert_talking(&client, &server);
    }
}

#[test]
fn an_ipv4_literal_without_a_route_asks_for_host_names() {
    let (driver, faults) = faulty_driver(native::wrap, "[::]:0");
    faults.lock().unwrap().sends = Some(ErrorKind::NetworkUnreachable);
    let server = UdpSocket::bind("127.0.0.1:0").unwrap();
    let config = Config::default().timeout(Duration::from_secs(1));
    let attempt = Connection::connect_by(
        driver,
        &[server.local_addr().unwrap()],
        &Credentials::keyless(),
        config,
    );
    let error = attempt.unwrap_err();
    assert!(matches!(error, OpenError::NoRoute(_)), "{error}");
    assert!(
        error
            .to_string()
            .contains("only IPv6, for which tickets and settings should carry host names")
    );
}

#[test]
fn the_other_family_is_tried_when_the_first_is_silent() {
    if std::net::UdpSocket::bind("[::1]:0").is_err() {
        return eprintln!("skipped: this machine has no IPv6");
    }
    for (dead, live) in [("[::1]:0", "127.0.0.1:0"), ("127.0.0.1:0", "[::1]:0")] {
        let silent = std::net::UdpSocket::bind(dead).unwrap();
        let listener = Listener::bind(live, Keyless, Config::default()).unwrap();
        let addresses = [silent.local_addr().unwrap(), listener.local_addr()];
        let server = thread::spawn(move || listener.accept().unwrap());
        let (driver, credentials) = (Driver::client().unwrap(), Credentials::keyless());
        let client = Connection::connect_by(driver, &addresses, &credentials, Config::default());
        let client = client.unwrap();
        assert_talking(&client, &server.join().unwrap());
        assert_eq!(client.peer_addr(), addresses[1]);
    }
}
