//! Sends probe packets, matches their answers, and notes what else comes back.

use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Instant;

use mio::net::UdpSocket;
use mio::{Events, Interest, Poll, Token};

use super::report::{Answer, ProbeError};
use crate::shell::NoRoute;
use crate::shell::socket::is_no_route;
use crate::wire::packet::{MIN_PROBE, PROBE, PROBE_REPLY};
use crate::{MAX_DATAGRAM, PROTOCOL_VERSION, random_seed};

/// Where a probe has its version, our nonce and its number.
const VERSION: usize = 3;
const NONCE: std::ops::Range<usize> = 4..12;
const NUMBER: std::ops::Range<usize> = 12..16;
/// How many tries an address gets once the system has said that they are in vain.
const TRIES_IN_VAIN: usize = 5;

/// What an address has shown instead of an answer, from the least telling to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Symptom {
    NoRoute,
    Blocked,
    Silence,
    PortClosed,
    Stranger,
}

struct Target {
    address: SocketAddr,
    /// Connected, because only then does the system pass on "port unreachable".
    socket: Option<UdpSocket>,
    symptom: Symptom,
}

pub(super) struct Pinger {
    poll: Poll,
    events: Events,
    targets: Vec<Target>,
    nonce: [u8; 8],
    sent_at: Vec<Instant>,
}

impl Pinger {
    pub(super) fn new(addresses: &[SocketAddr]) -> io::Result<Self> {
        let poll = Poll::new()?;
        let targets = addresses.iter().map(|&address| Target::new(address, &poll));
        let seed = random_seed()?;
        Ok(Self {
            targets: targets.collect::<io::Result<_>>()?,
            poll,
            events: Events::with_capacity(8),
            nonce: std::array::from_fn(|index| seed[index]),
            sent_at: Vec::new(),
        })
    }

    /// The number that the next probe will have.
    pub(super) fn sent(&self) -> usize {
        self.sent_at.len()
    }

    pub(super) fn keep_only(&mut self, address: SocketAddr) {
        self.targets.retain(|target| target.address == address);
    }

    /// Sends the next probe, of `len` bytes, to every address.
    pub(super) fn send(&mut self, len: usize) {
        let mut packet = [0; MAX_DATAGRAM];
        (packet[0], packet[VERSION]) = (PROBE, PROTOCOL_VERSION);
        packet[NONCE].copy_from_slice(&self.nonce);
        packet[NUMBER].copy_from_slice(&(self.sent() as u32).to_be_bytes());
        self.sent_at.push(Instant::now());
        for target in &mut self.targets {
            if let Some(Err(error)) = target
                .socket
                .as_ref()
                .map(|socket| socket.send(&packet[..len]))
            {
                target.note(&error);
            }
        }
    }

    /// The next answer, unless `until` comes first.
    pub(super) fn receive(&mut self, until: Instant) -> io::Result<Option<Answer>> {
        loop {
            let mut drained = true;
            for index in 0..self.targets.len() {
                match self.read(index) {
                    Ok(Some(answer)) => return Ok(Some(answer)),
                    Err(error) if error.kind() == ErrorKind::WouldBlock => continue,
                    Ok(None) => self.targets[index].symptom = Symptom::Stranger,
                    Err(error) => self.targets[index].note(&error),
                }
                drained = false;
            }
            let left = until.saturating_duration_since(Instant::now());
            if left.is_zero() {
                return Ok(None);
            }
            if drained
                && let Err(error) = self.poll.poll(&mut self.events, Some(left))
                && error.kind() != ErrorKind::Interrupted
            {
                return Err(error);
            }
        }
    }

    /// `None` is a datagram that is no answer of ours.
    fn read(&self, index: usize) -> io::Result<Option<Answer>> {
        let Target {
            address, socket, ..
        } = &self.targets[index];
        let mut packet = [0; MAX_DATAGRAM];
        let len = socket
            .as_ref()
            .ok_or(ErrorKind::WouldBlock)?
            .recv(&mut packet)?;
        let number = u32::from_be_bytes(std::array::from_fn(|n| packet[NUMBER.start + n])) as usize;
        let ours = len >= MIN_PROBE && packet[0] == PROBE_REPLY && packet[NONCE] == self.nonce;
        Ok(self
            .sent_at
            .get(number)
            .filter(|_| ours)
            .map(|sent| Answer {
                address: *address,
                number,
                len,
                version: packet[VERSION],
                round_trip: sent.elapsed(),
            }))
    }

    pub(super) fn is_hopeless(&self) -> bool {
        self.sent() >= TRIES_IN_VAIN
            && self
                .targets
                .iter()
                .all(|target| target.symptom != Symptom::Silence)
    }

    /// Why nothing has answered.
    pub(super) fn diagnosis(&self) -> ProbeError {
        let telling = self
            .targets
            .iter()
            .rev()
            .max_by_key(|target| target.symptom);
        let &Target {
            address, symptom, ..
        } = telling.expect("a name resolves to some address");
        match symptom {
            Symptom::NoRoute => ProbeError::NoRoute(NoRoute(address)),
            Symptom::Blocked => ProbeError::Blocked(address),
            Symptom::Silence => ProbeError::NoAnswer(address),
            Symptom::PortClosed => ProbeError::PortClosed(address),
            Symptom::Stranger => ProbeError::NotFsp(address),
        }
    }
}

impl Target {
    fn new(address: SocketAddr, poll: &Poll) -> io::Result<Self> {
        let local = match address {
            SocketAddr::V4(_) => (Ipv4Addr::UNSPECIFIED, 0).into(),
            SocketAddr::V6(_) => (Ipv6Addr::UNSPECIFIED, 0).into(),
        };
        let mut target = Self {
            address,
            socket: None,
            symptom: Symptom::Silence,
        };
        match UdpSocket::bind(local).and_then(|socket| socket.connect(address).map(|()| socket)) {
            Ok(mut socket) => {
                poll.registry()
                    .register(&mut socket, Token(0), Interest::READABLE)?;
                target.socket = Some(socket);
            }
            Err(error) => {
                target.note(&error);
                if target.symptom == Symptom::Silence {
                    return Err(error);
                }
            }
        }
        Ok(target)
    }

    fn note(&mut self, error: &io::Error) {
        self.symptom = match error.kind() {
            ErrorKind::ConnectionRefused | ErrorKind::ConnectionReset => Symptom::PortClosed,
            ErrorKind::PermissionDenied => Symptom::Blocked,
            // A router's word that the host is down, which is as good as silence.
            ErrorKind::HostUnreachable if self.socket.is_some() => self.symptom,
            _ if is_no_route(error) => Symptom::NoRoute,
            _ => self.symptom,
        };
    }
}
