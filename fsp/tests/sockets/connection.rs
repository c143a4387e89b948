use fsp::{Cause, SendError, TransferError};

use super::*;

const BRIEFLY: Duration = Duration::from_millis(200);

fn small_buffers() -> Config {
    Config::default()
        .send_buffer(16 << 10)
        .receive_buffer(16 << 10)
}

/// Sends numbered messages until the channel stays full, and says how many.
fn fill(connection: &Connection) -> usize {
    let accepted =
        |&n: &usize| match connection.send_timeout(Channel::BULK, &[n as u8; 4096], BRIEFLY) {
            Err(TransferError::WouldBlock) => false,
            sent => sent.map(|()| true).unwrap(),
        };
    (0..200).take_while(accepted).count()
}

#[track_caller]
fn cause<T: std::fmt::Debug>(result: Result<T, TransferError>) -> Cause {
    match result {
        Err(TransferError::Closed(end)) => end.cause().clone(),
        other => panic!("the connection has not ended: {other:?}"),
    }
}

#[test]
fn two_threads_send_and_receive_at_once() {
    let (client, server) = pair(small_buffers());
    thread::scope(|scope| {
        for side in [&client, &server] {
            scope.spawn(|| (0..50).for_each(|n| side.send(Channel::BULK, &[n; 4096]).unwrap()));
            scope.spawn(|| {
                (0..50).for_each(|n| assert_eq!(side.recv(Channel::BULK).unwrap(), [n; 4096]))
            });
        }
    });
}

#[test]
fn a_reader_that_stops_holds_up_only_its_channel() {
    let (client, server) = pair(small_buffers());
    let accepted = fill(&client);
    assert!(accepted < 200);
    assert_carries(&client, &server);
    thread::scope(|scope| {
        scope.spawn(|| client.send(Channel::BULK, &[accepted as u8; 4096]).unwrap());
        for n in 0..=accepted {
            assert_eq!(server.recv(Channel::BULK).unwrap(), [n as u8; 4096]);
        }
    });
}

#[test]
fn messages_left_unread_at_the_close_come_before_it() {
    let (client, server) = pair(Config::default());
    client.send(Channel::BULK, &[1; 50_000]).unwrap();
    client.send(Channel::URGENT, b"last").unwrap();
    client.close(7, "bye").unwrap();
    while server.disconnect().is_none() {
        thread::sleep(Duration::from_millis(5));
    }
    assert_eq!(server.recv(Channel::BULK).unwrap(), [1; 50_000]);
    assert_eq!(server.recv(Channel::URGENT).unwrap(), b"last");
    let bye = cause(server.recv(Channel::URGENT));
    assert!(matches!(&bye, Cause::Peer { code: 7, reason, .. } if reason == "bye"));
    assert_eq!(cause(server.send(Channel::URGENT, b"late")), bye);
    assert!(server.stats().bytes_received > 50_000);
}

#[test]
fn a_drop_still_delivers() {
    let (client, server) = pair(Config::default());
    client.send(Channel::BULK, &[1; 5000]).unwrap();
    drop(client);
    assert_eq!(server.recv(Channel::BULK).unwrap(), [1; 5000]);
    assert!(matches!(
        cause(server.recv(Channel::BULK)),
        Cause::Peer { code: 0, .. }
    ));
}

#[test]
fn a_panic_is_not_an_orderly_close() {
    let (client, server) = pair(Config::default());
    let crash = thread::spawn(move || {
        let _held = client;
        std::panic::resume_unwind(Box::new(()))
    });
    assert!(crash.join().is_err());
    assert!(matches!(
        cause(server.recv(Channel::BULK)),
        Cause::Peer { code: u16::MAX, .. }
    ));
}

#[test]
fn a_close_says_when_it_could_not_deliver() {
    let (client, server) = pair(small_buffers());
    client.send(Channel::BULK, &[0; 16 << 10]).unwrap();
    client.send(Channel::BULK, &[0; 16 << 10]).unwrap();
    fill(&client);
    assert!(matches!(
        client.close_timeout(0, "", BRIEFLY),
        Err(TransferError::WouldBlock)
    ));
    server.abort(9, "no room");
    assert!(matches!(
        cause(client.close(0, "")),
        Cause::Peer { code: 9, .. }
    ));
    assert!(!client.disconnect().unwrap().delivered());
}

#[test]
fn both_sides_may_close_at_once() {
    let (client, server) = pair(Config::default());
    thread::scope(|scope| {
        for side in [&client, &server] {
            side.send(Channel::URGENT, b"bye").unwrap();
        }
        for side in [&client, &server] {
            assert_eq!(side.recv(Channel::URGENT).unwrap(), b"bye");
        }
        for side in [&client, &server] {
            scope.spawn(|| side.close(0, "").unwrap());
        }
    });
}

#[test]
fn an_abort_frees_a_blocked_receiver() {
    let (client, _server) = pair(Config::default());
    thread::scope(|scope| {
        scope.spawn(|| assert_eq!(cause(client.recv(Channel::URGENT)), Cause::Local));
        client.abort(1, "quit");
    });
}

#[test]
fn calls_that_cannot_succeed_do_not_block() {
    use TransferError::{Invalid, WouldBlock};
    let (client, server) = pair(Config::default().max_message(100));
    assert!(matches!(client.try_recv(Channel::URGENT), Err(WouldBlock)));
    assert!(matches!(
        client.recv(Channel::bulk(3)),
        Err(Invalid(SendError::NoSuchChannel { .. }))
    ));
    assert!(matches!(
        client.send(Channel::BULK, &[0; 101]),
        Err(Invalid(SendError::TooLarge { .. }))
    ));
    server.try_send(Channel::DATAGRAM, b"any").unwrap();
    let any = client.recv_any(&[Channel::URGENT, Channel::DATAGRAM], Some(PATIENCE));
    assert_eq!(any.unwrap(), (Channel::DATAGRAM, b"any".to_vec()));
}
