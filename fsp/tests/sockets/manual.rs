//! A program that follows the manual: a blocking client, and a server on one thread.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use fsp::{Cause, Driver, Endpoint, Event, Key, OpenError, TransferError};

use super::*;

/// Answers each upload with its length and then closes.
fn serve(mut driver: Driver, stop: &AtomicBool) {
    let keys = |identity: &[u8]| (identity == b"ann").then(|| Key::from([7; 32]));
    let seed = fsp::random_seed().unwrap();
    let mut server = Endpoint::server(Config::default(), seed, keys).unwrap();
    let mut upload = Vec::new();
    while !stop.load(Ordering::Acquire) {
        driver.turn(&mut server, None).unwrap();
        while let Some(event) = server.poll_event() {
            match event {
                Event::Incoming(id) => server.accept(id),
                Event::Readable(id) if server.recv(id, Channel::BULK, &mut upload) => {
                    let receipt = upload.len().to_string();
                    server
                        .send(Instant::now(), id, Channel::URGENT, receipt.as_bytes())
                        .unwrap();
                    server.close(id, 1, "stored");
                }
                _ => {}
            }
        }
    }
}

#[test]
fn an_upload_gets_its_receipt_and_then_the_close() -> Result<(), OpenError> {
    static STOP: AtomicBool = AtomicBool::new(false);
    let driver = Driver::bind(([127, 0, 0, 1], 0).into())?;
    let (address, waker) = (driver.local_addr()?.to_string(), driver.waker());
    let thread = thread::spawn(|| serve(driver, &STOP));

    let credentials = Credentials::new(b"ann", Key::from([7; 32]));
    let server = Connection::connect(&address, &credentials, Config::default())?;
    server.send(Channel::BULK, &vec![1; 1_500_000]).unwrap();
    assert_eq!(server.recv(Channel::URGENT).unwrap(), b"1500000");
    let Err(TransferError::Closed(end)) = server.recv(Channel::URGENT) else {
        panic!("the server did not close");
    };
    assert!(end.delivered() && matches!(end.cause(), Cause::Peer { code: 1, .. }));

    STOP.store(true, Ordering::Release);
    waker.wake();
    thread.join().unwrap();
    Ok(())
}

#[test]
fn a_turn_returns_for_the_end_of_a_connection_that_never_began() {
    let silent = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    let mut driver = Driver::client().unwrap();
    let mut client = Endpoint::client(Config::default(), fsp::random_seed().unwrap()).unwrap();
    let (start, to) = (Instant::now(), [silent.local_addr().unwrap()]);
    let id = client.connect(start, &to, &Credentials::keyless()).unwrap();
    driver.turn(&mut client, Some(start)).unwrap();
    client.abort(id, 0, "");
    driver.turn(&mut client, Some(start + PATIENCE)).unwrap();
    assert!(start.elapsed() < PATIENCE);
    assert!(matches!(client.poll_event(), Some(Event::Closed(..))));
}
