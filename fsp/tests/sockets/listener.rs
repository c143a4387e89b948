use std::net::{SocketAddr, UdpSocket};

use fsp::{Cause, Key, OpenError};

use super::*;

fn dial(address: SocketAddr) -> Result<Connection, OpenError> {
    Connection::connect(
        &address.to_string(),
        &Credentials::keyless(),
        Config::default(),
    )
}

#[track_caller]
fn failure(result: Result<Connection, OpenError>) -> Cause {
    match result {
        Err(OpenError::Failed(end)) => end.cause().clone(),
        other => panic!("the handshake did not fail: {other:?}"),
    }
}

#[test]
fn a_server_sees_the_identity_and_may_refuse_with_a_reason() {
    let key = Key::from([7; 32]);
    let listener = Listener::bind("127.0.0.1:0", key.clone(), Config::default()).unwrap();
    let (address, credentials) = (listener.local_addr(), Credentials::new(b"ann", key));
    assert!(listener.incoming_timeout(Duration::ZERO).unwrap().is_none());
    let client = thread::spawn(move || {
        Connection::connect(&address.to_string(), &credentials, Config::default())
    });
    let incoming = listener.incoming().unwrap();
    assert_eq!(incoming.peer_identity(), Some(&b"ann"[..]));
    incoming.refuse(3, "banned");
    drop(listener);
    assert!(
        matches!(failure(client.join().unwrap()), Cause::Refused { code: 3, reason, .. } if reason == "banned")
    );
}

#[test]
fn connections_outlive_their_listener_and_newcomers_are_refused() {
    let listener = listen("127.0.0.1:0");
    let address = listener.local_addr();
    let (client, server) = pair_by(&listener, || dial(address).unwrap());
    drop(listener);
    assert!(matches!(
        failure(dial(address)),
        Cause::Refused { code: u16::MAX, .. }
    ));
    assert_carries(&client, &server);
}

#[test]
fn silence_is_no_answer() {
    let silent = UdpSocket::bind("127.0.0.1:0").unwrap();
    let config = Config::default().timeout(Duration::from_millis(300));
    let attempt = Connection::connect(
        &silent.local_addr().unwrap().to_string(),
        &Credentials::keyless(),
        config,
    );
    assert_eq!(failure(attempt), Cause::NoAnswer);
}

#[test]
fn a_port_in_use_is_named() {
    let first = listen("127.0.0.1:0");
    let error = Listener::bind(first.local_addr(), Keyless, Config::default()).unwrap_err();
    assert!(
        error
            .to_string()
            .starts_with(&format!("cannot bind {}", first.local_addr()))
    );
}

#[test]
#[cfg(any(target_os = "linux", windows))] // Other systems have no 127.0.0.2.
fn a_wildcard_listener_is_reached_at_its_second_address() {
    for wildcard in ["0.0.0.0:0", "[::]:0"] {
        let listener = listen(wildcard);
        let second = SocketAddr::from(([127, 0, 0, 2], listener.local_addr().port()));
        let (client, server) = pair_by(&listener, || dial(second).unwrap());
        assert_carries(&server, &client);
        assert_eq!(client.peer_addr(), second);
    }
}

#[test]
fn a_host_name_is_resolved() {
    let listener = listen("[::]:0");
    let name = format!("localhost:{}", listener.local_addr().port());
    let connect =
        || Connection::connect(&name, &Credentials::keyless(), Config::default()).unwrap();
    let (client, server) = pair_by(&listener, connect);
    assert_carries(&client, &server);
}
