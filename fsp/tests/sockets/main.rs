//! The blocking API and the probe, on real loopback sockets.

mod connection;
mod dropping;
mod listener;
mod manual;
mod memory;
mod paths;
mod probe;

use std::thread;
use std::time::Duration;

use fsp::{Channel, Config, Connection, Credentials, Keyless, Listener};

/// Far longer than anything takes, even on a busy machine.
const PATIENCE: Duration = Duration::from_secs(20);

fn listen(address: &str) -> Listener {
    Listener::bind(address, Keyless, Config::default()).unwrap()
}

/// The client's and the server's end of a connection made by `connect`.
fn pair_by(
    listener: &Listener,
    connect: impl FnOnce() -> Connection + Send,
) -> (Connection, Connection) {
    thread::scope(|scope| {
        let client = scope.spawn(connect);
        let server = listener
            .incoming_timeout(PATIENCE)
            .unwrap()
            .unwrap()
            .accept();
        (client.join().unwrap(), server)
    })
}

fn pair(config: Config) -> (Connection, Connection) {
    let listener = Listener::bind("127.0.0.1:0", Keyless, config.clone()).unwrap();
    let address = listener.local_addr().to_string();
    pair_by(&listener, || {
        Connection::connect(&address, &Credentials::keyless(), config).unwrap()
    })
}

#[track_caller]
fn assert_carries(from: &Connection, to: &Connection) {
    from.send(Channel::URGENT, b"ping").unwrap();
    assert_eq!(to.recv_timeout(Channel::URGENT, PATIENCE).unwrap(), b"ping");
}
