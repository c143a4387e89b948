//! The driver on real loopback sockets: the native and the portable one, and both made to fail.

mod connection;
mod driver;

use std::collections::VecDeque;
use std::io;
use std::net::{SocketAddr, UdpSocket};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::socket::{self, Datagram, Received, Socket};
use super::sockets::Source;
use super::{Driver, native, portable};

/// Far longer than anything takes, even on a busy machine.
const PATIENCE: Duration = Duration::from_secs(20);

type Wrap = fn(UdpSocket, bool) -> io::Result<Box<dyn Socket>>;
const BOTH_SOCKETS: [Wrap; 2] = [native::wrap, portable::wrap];

/// The errors that a driver's sockets are to give.
#[derive(Default)]
struct Faults {
    /// Given by the next receives, one each.
    receives: VecDeque<io::Error>,
    /// Given by every send, until the socket is replaced.
    sends: Option<io::ErrorKind>,
    /// How many attempts at a new socket fail.
    opens: usize,
}

struct Faulty(Box<dyn Socket>, Arc<Mutex<Faults>>);

impl Socket for Faulty {
    fn source(&mut self) -> &mut mio::net::UdpSocket {
        self.0.source()
    }

    fn send(&mut self, batch: &[Datagram]) -> io::Result<usize> {
        match self.1.lock().unwrap().sends {
            Some(kind) => Err(kind.into()),
            None => self.0.send(batch),
        }
    }

    fn receive(&mut self, batch: &mut [Datagram]) -> io::Result<Received> {
        match self.1.lock().unwrap().receives.pop_front() {
            Some(error) => Err(error),
            None => self.0.receive(batch),
        }
    }
}

fn faulty_driver(wrap: Wrap, address: &str) -> (Driver, Arc<Mutex<Faults>>) {
    let address: SocketAddr = address.parse().unwrap();
    let faults = Arc::new(Mutex::new(Faults::default()));
    let shared = Arc::clone(&faults);
    let open = move || -> io::Result<Box<dyn Socket>> {
        let mut faults = shared.lock().unwrap();
        if faults.opens > 0 {
            faults.opens -= 1;
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        faults.sends = None;
        let socket = socket::bind(address)?;
        socket.set_nonblocking(true)?;
        Ok(Box::new(Faulty(wrap(socket, true)?, Arc::clone(&shared))))
    };
    let driver = Driver::new(open().unwrap(), Some(Source::fixed(Box::new(open))), 16).unwrap();
    (driver, faults)
}
