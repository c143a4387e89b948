//! What a probe found, in figures and in plain words.

use std::net::SocketAddr;
use std::time::Duration;
use std::{fmt, io};

use crate::link::mtu::SMALLEST;
use crate::wire::handshake::max_identity;
use crate::{MAX_DATAGRAM, NoRoute, PROTOCOL_VERSION, ResolveError};

/// A server's reply to one probe.
#[derive(Clone, Copy, Debug)]
pub(super) struct Answer {
    pub(super) address: SocketAddr,
    pub(super) number: usize,
    pub(super) len: usize,
    pub(super) version: u8,
    pub(super) round_trip: Duration,
}

/// Why a [`probe`](crate::probe) got no answer.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ProbeError {
    /// The address is malformed, or its host is unknown.
    #[error(transparent)]
    Resolve(#[from] ResolveError),
    /// This machine cannot send to the address.
    #[error(transparent)]
    NoRoute(NoRoute),
    /// This machine may not send to the address.
    #[error("this device forbids sending to {0}; check its firewall and the app's permissions")]
    Blocked(SocketAddr),
    /// The host says that nothing listens on the port.
    #[error(
        "nothing listens on {0}: the host says that the UDP port is closed; start the server, or check the port"
    )]
    PortClosed(SocketAddr),
    /// Something answers, but not as an FSP server does.
    #[error("{0} answers, but is not an FSP server; check the port")]
    NotFsp(SocketAddr),
    /// Nothing came back.
    #[error(
        "no answer from {0}: the host is down, the address is wrong, or a firewall drops UDP on the way"
    )]
    NoAnswer(SocketAddr),
    /// The system gave no socket.
    #[error("cannot probe: {0}")]
    Io(#[from] io::Error),
}

/// The link to a server, as a [`probe`](crate::probe) measured it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ProbeReport {
    /// The address that answered first.
    pub address: SocketAddr,
    /// The server's protocol version.
    pub version: u8,
    /// The median round trip.
    pub rtt: Duration,
    /// The shortest round trip.
    pub rtt_min: Duration,
    /// The longest round trip.
    pub rtt_max: Duration,
    /// The round trip's mean deviation from its median.
    pub jitter: Duration,
    /// The share of pings that were lost, on the way there or back, from 0 to 1.
    pub loss: f32,
    /// How many pings that share is of.
    pub pings: usize,
    /// The largest UDP payload that went there and back, of at most [`MAX_DATAGRAM`] bytes.
    pub largest_datagram: usize,
}

impl ProbeReport {
    pub(super) fn new(first: Answer, round_trips: &[Option<Duration>]) -> Self {
        let mut times: Vec<_> = round_trips.iter().flatten().copied().collect();
        let loss = (round_trips.len() - times.len()) as f32 / round_trips.len() as f32;
        if times.is_empty() {
            times.push(first.round_trip);
        }
        times.sort();
        let rtt = times[times.len() / 2];
        let deviation: Duration = times.iter().map(|time| time.abs_diff(rtt)).sum();
        Self {
            address: first.address,
            version: first.version,
            rtt,
            rtt_min: times[0],
            rtt_max: times[times.len() - 1],
            jitter: deviation / times.len() as u32,
            loss,
            pings: round_trips.len(),
            largest_datagram: first.len,
        }
    }

    /// Why a connection would fail although the server answers, in plain words.
    pub fn obstacle(&self) -> Option<String> {
        let (version, largest_datagram) = (self.version, self.largest_datagram);
        if version != PROTOCOL_VERSION {
            Some(format!(
                "the server speaks protocol version {version} and we speak {PROTOCOL_VERSION}; update the older side"
            ))
        } else if self.loss == 1.0 {
            Some(
                "the server answered once and then no more; it has stopped, or the link has failed"
                    .into(),
            )
        } else if largest_datagram < SMALLEST {
            Some(format!(
                "datagrams over {largest_datagram} bytes do not pass, and a connection needs \
                 {SMALLEST}; a VPN or tunnel with a small MTU is the usual cause"
            ))
        } else {
            None
        }
    }

    /// Words to show a player, if there is an [`obstacle`](Self::obstacle), over 15% loss, a round
    /// trip over 250 ms, jitter over 30 ms, or a limit on datagrams that a long identity would pass.
    pub fn warning(&self) -> Option<String> {
        let poor = if self.loss > 0.15 {
            Some(format!("it loses {:.0}% of round trips", self.loss * 100.0))
        } else if self.rtt > Duration::from_millis(250) {
            Some(format!("a round trip takes {} ms", self.rtt.as_millis()))
        } else if self.jitter > Duration::from_millis(30) {
            Some(format!(
                "its delay varies by {} ms",
                self.jitter.as_millis()
            ))
        } else if self.largest_datagram < MAX_DATAGRAM {
            Some(format!(
                "datagrams over {} bytes do not pass, so an identity or a ticket's claims of over \
                 {} bytes cannot connect by UDP",
                self.largest_datagram,
                max_identity(self.largest_datagram)
            ))
        } else {
            None
        };
        self.obstacle()
            .or(poor.map(|poor| format!("the link is poor: {poor}")))
    }
}

/// One figure a line, and a verdict.
impl fmt::Display for ProbeReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [rtt, min, max, jitter] = [self.rtt, self.rtt_min, self.rtt_max, self.jitter]
            .map(|time| time.as_secs_f64() * 1e3);
        let (server, version, largest) = (self.address, self.version, self.largest_datagram);
        let (loss, pings) = (self.loss * 100.0, self.pings);
        let verdict = self.warning().unwrap_or("the link is good".into());
        write!(
            f,
            "server            {server}, protocol version {version}\n\
             round trip        {rtt:.1} ms ({min:.1} to {max:.1})\n\
             jitter            {jitter:.1} ms\n\
             loss              {loss:.1}% of {pings} round trips\n\
             largest datagram  {largest} bytes, of the {MAX_DATAGRAM} tried\n\
             verdict           {verdict}"
        )
    }
}
