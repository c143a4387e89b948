//! What was sent is delivered although the program then drops its connection or handle.

use std::time::Instant;

use fsp::{Cause, Driver, Endpoint, Handle, TransferError};

use super::*;

/// Longer than a drop waits for a peer that takes nothing.
const SLOW: Duration = Duration::from_secs(6);
const MESSAGES: u8 = 30;

/// A peer that acknowledges only as its program reads.
fn narrow() -> Config {
    Config::default().receive_buffer(1_000)
}

fn read_slowly(peer: &Connection) {
    for number in 0..MESSAGES {
        thread::sleep(SLOW / u32::from(MESSAGES));
        assert_eq!(
            peer.recv_timeout(Channel::BULK, PATIENCE).unwrap(),
            [number; 2_000]
        );
    }
}

fn send_all(connection: &Connection) {
    for number in 0..MESSAGES {
        connection.send(Channel::BULK, &[number; 2_000]).unwrap();
    }
}

#[track_caller]
fn closing_code(peer: &Connection) -> u16 {
    loop {
        if let Err(error) = peer.recv_timeout(Channel::BULK, PATIENCE) {
            match error {
                TransferError::Closed(end) => match end.cause() {
                    Cause::Peer { code, .. } => return *code,
                    other => panic!("{other}"),
                },
                other => panic!("{other}"),
            }
        }
    }
}

fn the_last_user_of_a_socket_waits_for_a_slow_peer() {
    let (client, server) = pair(narrow());
    send_all(&client);
    thread::scope(|scope| {
        scope.spawn(|| drop(client));
        read_slowly(&server);
    });
    assert_eq!(closing_code(&server), 0);
}

fn a_connection_waits_although_its_listener_lives_on() {
    let listener = listen("127.0.0.1:0");
    let address = listener.local_addr().to_string();
    let connect = || Connection::connect(&address, &Credentials::keyless(), narrow()).unwrap();
    let (client, server) = pair_by(&listener, connect);
    send_all(&server);
    let began = Instant::now();
    thread::scope(|scope| {
        scope.spawn(|| read_slowly(&client));
        drop(server);
        assert!(began.elapsed() > SLOW * 9 / 10);
    });
}

fn a_handle_waits_for_a_slow_peer() {
    let listener = Listener::bind("127.0.0.1:0", Keyless, narrow()).unwrap();
    let mut endpoint = Endpoint::client(Config::default(), [1; 32]).unwrap();
    let (now, address) = (Instant::now(), [listener.local_addr()]);
    let id = endpoint
        .connect(now, &address, &Credentials::keyless())
        .unwrap();
    for number in 0..MESSAGES {
        endpoint
            .send(now, id, Channel::BULK, &[number; 2_000])
            .unwrap();
    }
    thread::scope(|scope| {
        scope.spawn(|| drop(Handle::spawn(Driver::client().unwrap(), endpoint).unwrap()));
        read_slowly(
            &listener
                .incoming_timeout(PATIENCE)
                .unwrap()
                .unwrap()
                .accept(),
        );
    });
}

fn a_peer_that_takes_nothing_is_given_up_and_told() {
    let (client, server) = pair(narrow().timeout(Duration::from_secs(600)));
    send_all(&client);
    let began = Instant::now();
    drop(client);
    assert!(began.elapsed() < PATIENCE);
    assert_eq!(closing_code(&server), u16::MAX);
}

/// Side by side, since each takes seconds.
#[test]
fn a_drop_waits_for_as_long_as_the_peer_makes_progress() {
    thread::scope(|scope| {
        scope.spawn(the_last_user_of_a_socket_waits_for_a_slow_peer);
        scope.spawn(a_connection_waits_although_its_listener_lives_on);
        scope.spawn(a_handle_waits_for_a_slow_peer);
        scope.spawn(a_peer_that_takes_nothing_is_given_up_and_told);
    });
}

#[test]
fn after_an_abort_a_drop_waits_for_no_message() {
    let (client, server) = pair(narrow());
    send_all(&client);
    client.abort(7, "");
    drop(client);
    assert_eq!(closing_code(&server), 7);
}
