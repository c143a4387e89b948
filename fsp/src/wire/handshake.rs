//! The packets that open a connection, and the settings that they carry.

use std::fmt;

use super::cursor::{Reader, Writer};
use super::packet::{HELLO, HINT, PROTOCOL_VERSION, TAG_LEN, WELCOME};
use crate::Config;
use crate::channel::MAX_CHANNELS;
use crate::credentials::MAX_IDENTITY;
use crate::time::{MS, Nanos, SECOND, nanos};

pub(crate) const EPHEMERAL_LEN: usize = 32;

/// A server's proof that a client can receive at its address. All zeros stands for none.
pub(crate) type Cookie = [u8; 16];

/// How a hello and a hint begin, in every version of the protocol.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Greeting {
    pub(crate) route: u16,
    pub(crate) version: u8,
    /// The client's id for the connection.
    pub(crate) client: u16,
    pub(crate) ephemeral: [u8; EPHEMERAL_LEN],
}

impl Greeting {
    pub(super) fn read(input: &mut Reader<'_>) -> Option<Self> {
        input.u8()?;
        let (route, version) = (input.u16()?, input.u8()?);
        Some(Self {
            route,
            version,
            client: input.u16()?,
            ephemeral: input.array()?,
        })
    }

    fn write_ids(&self, kind: u8, out: &mut Writer<'_>) {
        out.u8(kind)
            .u16(self.route)
            .u8(PROTOCOL_VERSION)
            .u16(self.client);
    }

    pub(crate) fn write_welcome(&self, noise: &[u8], out: &mut Writer<'_>) {
        self.write_ids(WELCOME, out);
        out.bytes(noise);
    }

    pub(crate) fn write_hint(&self, hint: Hint, out: &mut Writer<'_>) {
        let (kind, cookie) = match hint {
            Hint::WrongVersion => (0, Cookie::default()),
            Hint::WrongKey => (1, Cookie::default()),
            Hint::Cookie(cookie) => (2, cookie),
        };
        self.write_ids(HINT, out);
        out.bytes(&self.ephemeral).u8(kind).bytes(&cookie);
    }
}

/// A client's first packet.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Hello<'a> {
    pub(crate) greeting: Greeting,
    pub(crate) cookie: Cookie,
    /// `None` from a keyless client.
    pub(crate) identity: Option<&'a [u8]>,
    /// The first Noise message after its ephemeral key: the sealed [`Settings`].
    pub(crate) sealed: &'a [u8],
}

impl<'a> Hello<'a> {
    pub(super) fn read(greeting: Greeting, input: &mut Reader<'a>) -> Option<Self> {
        let cookie = input.array()?;
        let identity = match input.u8()? {
            0 => None,
            1 => Some(
                input
                    .counted()
                    .filter(|identity| identity.len() <= MAX_IDENTITY)?,
            ),
            _ => return None,
        };
        let sealed = input.rest();
        (sealed.len() >= TAG_LEN).then_some(Self {
            greeting,
            cookie,
            identity,
            sealed,
        })
    }

    pub(crate) fn write(&self, out: &mut Writer<'_>) {
        self.greeting.write_ids(HELLO, out);
        out.bytes(&self.greeting.ephemeral).bytes(&self.cookie);
        match self.identity {
            None => out.u8(0),
            Some(identity) => out.u8(1).counted(identity),
        };
        out.bytes(self.sealed);
    }
}

impl fmt::Display for Hello<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "hello from id {}, route {}",
            self.greeting.client, self.greeting.route
        )?;
        match self.identity {
            Some(identity) => write!(f, ", identity of {} B", identity.len())?,
            None => f.write_str(", keyless")?,
        }
        if self.cookie != Cookie::default() {
            f.write_str(", with cookie")?;
        }
        Ok(())
    }
}

/// The Noise prologue, which binds what a hello says in the clear to the keys.
pub(crate) fn prologue(route: u16, client: u16, identity: Option<&[u8]>) -> Vec<u8> {
    let flags = [PROTOCOL_VERSION, u8::from(identity.is_some())];
    let (route, client) = (route.to_be_bytes(), client.to_be_bytes());
    [
        b"fsp".as_slice(),
        &flags,
        &route,
        &client,
        identity.unwrap_or_default(),
    ]
    .concat()
}

/// A server's unauthenticated answer to a hello that it did not take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Hint {
    WrongVersion,
    WrongKey,
    Cookie(Cookie),
}

impl Hint {
    /// The length of the whole packet. No shorter hello is answered.
    pub(crate) const LEN: usize = 55;

    pub(super) fn read(input: &mut Reader<'_>) -> Option<Self> {
        match (input.u8()?, input.array()?) {
            (0, _) => Some(Self::WrongVersion),
            (1, _) => Some(Self::WrongKey),
            (2, cookie) => Some(Self::Cookie(cookie)),
            _ => None,
        }
    }
}

impl fmt::Display for Hint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::WrongVersion => "wrong version",
            Self::WrongKey => "wrong key",
            Self::Cookie(_) => "come back with this cookie",
        })
    }
}

/// What each side tells the other inside the handshake.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Settings {
    /// The id by which the sender wants its packets addressed.
    pub(crate) id: u16,
    pub(crate) urgent_channels: u8,
    pub(crate) bulk_channels: u8,
    pub(crate) max_message: usize,
    /// The first credit of every channel.
    pub(crate) window: usize,
    pub(crate) ack_delay: Nanos,
    pub(crate) keep_alive: Nanos,
    pub(crate) timeout: Nanos,
}

impl Settings {
    pub(crate) const MAX_LEN: usize = 32;
    /// A message's length must fit in the window before the window can open for the message.
    const MIN_WINDOW: usize = 16;

    pub(crate) fn new(config: &Config, id: u16) -> Self {
        Self {
            id,
            urgent_channels: config.urgent_channels,
            bulk_channels: config.bulk_channels,
            max_message: config.max_message,
            window: config.receive_buffer.max(Self::MIN_WINDOW),
            ack_delay: nanos(config.ack_profile.delay()),
            keep_alive: nanos(config.keep_alive),
            timeout: nanos(config.timeout),
        }
    }

    /// Values beyond reason are cut down, and whatever a later version appends is ignored.
    pub(crate) fn parse(bytes: &[u8]) -> Option<Self> {
        const DAY: Nanos = 24 * 3_600 * SECOND;
        let size = |value: u64| value.min(1 << 30) as usize;
        let time = |ms: u64, max: Nanos| ms.saturating_mul(MS).min(max);
        let mut input = Reader(bytes);
        Some(Self {
            id: input.u16()?,
            urgent_channels: input.u8()?.min(MAX_CHANNELS),
            bulk_channels: input.u8()?.min(MAX_CHANNELS),
            max_message: size(input.varint()?),
            window: size(input.varint()?),
            ack_delay: time(input.varint()?, SECOND),
            keep_alive: time(input.varint()?, DAY),
            timeout: time(input.varint()?, DAY),
        })
    }

    pub(crate) fn to_bytes(self) -> Vec<u8> {
        let mut buffer = [0; Self::MAX_LEN];
        let mut out = Writer::new(&mut buffer);
        out.u16(self.id)
            .u8(self.urgent_channels)
            .u8(self.bulk_channels);
        out.varint(self.max_message as u64)
            .varint(self.window as u64);
        for time in [self.ack_delay, self.keep_alive, self.timeout] {
            out.varint(time / MS);
        }
        out.written().to_vec()
    }
}
