//! The kinds of datagram, and the header of the encrypted kind.

use std::fmt;

use super::cursor::{Reader, Writer};
use super::handshake::{Greeting, HELLO, HINT, Hello, Hint, WELCOME};
use super::{PROTOCOL_VERSION, TAG_LEN};
use crate::MAX_DATAGRAM;

/// Where every packet has its routing key, a big-endian `u16`, for a BPF filter to read.
#[doc(hidden)]
pub const ROUTE_OFFSET: usize = 1;

/// The routing key of a datagram, as its client chose it. Nothing has authenticated it yet.
#[doc(hidden)]
pub fn route(datagram: &[u8]) -> Option<u16> {
    Reader(datagram.get(ROUTE_OFFSET..)?).u16()
}

/// Whether a datagram has the form of a connection's packet. A server sends those only to a client
/// that has finished its handshake.
#[doc(hidden)]
pub fn is_sealed(datagram: &[u8]) -> bool {
    Header::addressee(datagram).is_some()
}

pub(crate) const PROBE: u8 = 0xf0;
pub(crate) const PROBE_REPLY: u8 = 0xf1;
/// A probe's kind, route and version, and room for its sender's own marks.
pub(crate) const MIN_PROBE: usize = 16;
const LONG_NUMBER: u8 = 0x40;

/// What an encrypted packet shows in the clear.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Header {
    pub(crate) route: u16,
    /// The receiver's id for the connection.
    pub(crate) to: u16,
    /// The packet number, of which only the low [`bits`](Self::bits) travel.
    pub(crate) number: u64,
    pub(crate) long: bool,
}

impl Header {
    pub(crate) fn bits(&self) -> u32 {
        if self.long { 30 } else { 14 }
    }

    pub(crate) fn len(&self) -> usize {
        if self.long { 8 } else { 6 }
    }

    pub(crate) fn write(&self, buffer: &mut [u8]) {
        let top = (self.number >> (self.bits() - 6)) as u8 & 0x3f;
        let mut out = Writer::new(buffer);
        out.u8(if self.long { LONG_NUMBER | top } else { top });
        out.u16(self.route).u16(self.to);
        if self.long {
            out.u16((self.number >> 8) as u16);
        }
        out.u8(self.number as u8);
    }

    /// The slot that a datagram names, if it looks like a sealed packet.
    pub(crate) fn addressee(datagram: &[u8]) -> Option<usize> {
        match *datagram {
            [0..HELLO, _, _, high, low, ..] => Some(u16::from_be_bytes([high, low]).into()),
            _ => None,
        }
    }

    fn read(input: &mut Reader<'_>) -> Option<Self> {
        let (first, route, to) = (input.u8()?, input.u16()?, input.u16()?);
        let long = first & LONG_NUMBER != 0;
        let low = input.bytes(if long { 3 } else { 1 })?;
        let number = low
            .iter()
            .fold(u64::from(first & 0x3f), |n, &byte| n << 8 | u64::from(byte));
        Some(Self {
            route,
            to,
            number,
            long,
        })
    }
}

/// A datagram, as far as it can be read without a key.
#[derive(Debug)]
pub(crate) enum Packet<'a> {
    Sealed(Header),
    Hello(Hello<'a>),
    /// A hello of another version, of which only the greeting can be read.
    ForeignHello(Greeting),
    Welcome {
        to: u16,
        noise: &'a [u8],
    },
    Hint(Greeting, Hint),
    Probe,
}

impl<'a> Packet<'a> {
    pub(crate) fn parse(datagram: &'a [u8]) -> Option<Self> {
        if datagram.len() > MAX_DATAGRAM {
            return None;
        }
        let input = &mut Reader(datagram);
        match *datagram.first()? {
            ..HELLO => Header::read(input)
                .filter(|_| input.0.len() >= TAG_LEN)
                .map(Self::Sealed),
            HELLO => match Greeting::read(input)? {
                greeting if greeting.version == PROTOCOL_VERSION => {
                    Hello::read(greeting, input).map(Self::Hello)
                }
                greeting => (datagram.len() >= Hint::LEN).then_some(Self::ForeignHello(greeting)),
            },
            WELCOME => {
                let [_, _, _, version] = input.array()?;
                let welcome = Self::Welcome {
                    to: input.u16()?,
                    noise: input.rest(),
                };
                (version == PROTOCOL_VERSION).then_some(welcome)
            }
            HINT => Some(Self::Hint(Greeting::read(input)?, Hint::read(input)?)),
            PROBE if datagram.len() >= MIN_PROBE => Some(Self::Probe),
            _ => None,
        }
    }
}

/// Any datagram in words, for the trace log.
pub(crate) struct Described<'a>(pub(crate) &'a [u8]);

impl fmt::Display for Described<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} B ", self.0.len())?;
        match Packet::parse(self.0) {
            Some(Packet::Sealed(header)) => write!(f, "sealed packet for id {}", header.to),
            Some(Packet::Hello(hello)) => write!(f, "{hello}"),
            Some(Packet::ForeignHello(hello)) => write!(f, "hello of version {}", hello.version),
            Some(Packet::Welcome { to, .. }) => write!(f, "welcome for id {to}"),
            Some(Packet::Hint(hello, hint)) => write!(f, "hint for id {}: {hint}", hello.client),
            Some(Packet::Probe) => f.write_str("probe"),
            None if self.0.first() == Some(&PROBE_REPLY) => f.write_str("probe reply"),
            None => f.write_str("not understood"),
        }
    }
}

/// Turns a [`Packet::Probe`] into its reply.
pub(crate) fn answer_probe(probe: &mut [u8]) {
    probe[0] = PROBE_REPLY;
    probe[3] = PROTOCOL_VERSION;
}
