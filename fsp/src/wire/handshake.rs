//! The packets that open a connection, and the settings that they carry.

use std::fmt;

use super::cursor::{Reader, Writer};
use super::{PROTOCOL_VERSION, TAG_LEN};
use crate::channel::MAX_CHANNELS;
use crate::time::{MS, Nanos, SECOND, nanos};
use crate::{Config, MAX_DATAGRAM};

/// The first byte of each kind of packet.
pub(super) const HELLO: u8 = 0x80;
pub(super) const WELCOME: u8 = 0x81;
pub(super) const HINT: u8 = 0x82;

pub(crate) const EPHEMERAL_LEN: usize = 32;
/// What a keyed hello has besides its [`Introduction`]: greeting, cookie, form, key id and tag.
const KEYED_OVERHEAD: usize = 38 + size_of::<Cookie>() + 1 + size_of::<KeyId>() + TAG_LEN;
/// A keyed hello is padded to one of these lengths, which is all that shows of its identity.
const KEYED_LENS: [usize; 3] = [500, 1_000, MAX_DATAGRAM];

/// The longest identity that fits in a hello, where datagrams hold `max_datagram` bytes.
pub(crate) fn max_identity(max_datagram: usize) -> usize {
    let fitting = KEYED_LENS.into_iter().rfind(|len| *len <= max_datagram);
    let overhead = KEYED_OVERHEAD + size_of::<Proof>() + 2 + Settings::MAX_LEN;
    fitting.map_or(0, |len| len - overhead)
}

/// An X25519 public key.
pub(crate) type PublicKey = [u8; 32];
/// The first bytes of a server's static key, by which a hello says which one it is sealed to.
pub(crate) type KeyId = [u8; 4];
/// A client's proof that it holds its identity's key.
pub(crate) type Proof = [u8; 16];

pub(crate) fn key_id(key: &PublicKey) -> KeyId {
    std::array::from_fn(|index| key[index])
}

/// A server's proof that a client can receive at its address. All zeros stands for none.
pub(crate) type Cookie = [u8; 16];

/// How a hello and a hint begin, in every version of the protocol.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Greeting {
    pub(crate) route: u16,
    pub(crate) version: u8,
    /// The client's id for the connection.
    pub(crate) client: u16,
    pub(crate) ephemeral: PublicKey,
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
        self.write_ids(HINT, out);
        out.bytes(&self.ephemeral);
        match hint {
            Hint::WrongVersion => out.u8(0).bytes(&Cookie::default()),
            Hint::WrongKey => out.u8(1).bytes(&Cookie::default()),
            Hint::Cookie(cookie) => out.u8(2).bytes(&cookie),
            Hint::StaticKey(cookie, key) => out.u8(3).bytes(&cookie).bytes(&key),
        };
    }
}

/// What a hello holds after its cookie.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    /// Sealed [`Settings`].
    Keyless,
    /// An [`Introduction`], sealed to this static key.
    Keyed(KeyId),
    /// Only padding: the client asks for the server's static key.
    KeyRequest,
}

/// The packet with which a client begins.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Hello<'a> {
    pub(crate) greeting: Greeting,
    pub(crate) cookie: Cookie,
    pub(crate) form: Form,
    /// The first Noise message after its ephemeral key, or a key request's padding.
    pub(crate) sealed: &'a [u8],
}

impl<'a> Hello<'a> {
    /// What makes a key request as long as its answer.
    pub(crate) const PADDING: [u8; 32] = [0; Hint::MAX_LEN - Hint::LEN];

    pub(super) fn read(greeting: Greeting, input: &mut Reader<'a>) -> Option<Self> {
        let cookie = input.array()?;
        let (form, shortest) = match input.u8()? {
            0 => (Form::Keyless, TAG_LEN),
            1 => (Form::Keyed(input.array()?), Self::PADDING.len()),
            2 => (Form::KeyRequest, Self::PADDING.len()),
            _ => return None,
        };
        let sealed = input.rest();
        (sealed.len() >= shortest).then_some(Self {
            greeting,
            cookie,
            form,
            sealed,
        })
    }

    pub(crate) fn write(&self, out: &mut Writer<'_>) {
        self.greeting.write_ids(HELLO, out);
        out.bytes(&self.greeting.ephemeral).bytes(&self.cookie);
        match self.form {
            Form::Keyless => out.u8(0),
            Form::Keyed(id) => out.u8(1).bytes(&id),
            Form::KeyRequest => out.u8(2),
        };
        out.bytes(self.sealed);
    }
}

impl fmt::Display for Hello<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Greeting { client, route, .. } = self.greeting;
        let form = match self.form {
            Form::Keyless => "keyless",
            Form::Keyed(_) => "with a sealed identity",
            Form::KeyRequest => "asking for the static key",
        };
        write!(f, "hello from id {client}, route {route}, {form}")?;
        if self.cookie != Cookie::default() {
            f.write_str(", with cookie")?;
        }
        Ok(())
    }
}

/// The sealed payload of a keyed hello.
pub(crate) struct Introduction<'a> {
    pub(crate) proof: Proof,
    pub(crate) identity: &'a [u8],
    pub(crate) settings: Settings,
}

impl<'a> Introduction<'a> {
    pub(crate) fn parse(bytes: &'a [u8]) -> Option<Self> {
        let mut input = Reader(bytes);
        Some(Self {
            proof: input.array()?,
            identity: input.counted()?,
            settings: Settings::parse(input.rest())?,
        })
    }

    /// The identity is within [`max_identity`].
    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let mut buffer = [0; MAX_DATAGRAM - KEYED_OVERHEAD];
        let mut out = Writer::new(&mut buffer);
        out.bytes(&self.proof).counted(self.identity);
        let unpadded = KEYED_OVERHEAD + out.bytes(&self.settings.to_bytes()).len;
        let padded = KEYED_LENS.into_iter().find(|&len| len >= unpadded);
        buffer[..padded.unwrap_or(MAX_DATAGRAM) - KEYED_OVERHEAD].to_vec()
    }
}

/// The Noise prologue, which binds what a hello says in the clear to the keys.
pub(crate) fn prologue(route: u16, client: u16) -> Vec<u8> {
    let (route, client) = (route.to_be_bytes(), client.to_be_bytes());
    [b"fsp".as_slice(), &[PROTOCOL_VERSION], &route, &client].concat()
}

/// A server's unauthenticated answer to a hello that it did not take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Hint {
    WrongVersion,
    WrongKey,
    Cookie(Cookie),
    /// The key to seal an identity to.
    StaticKey(Cookie, PublicKey),
}

impl Hint {
    /// The length of the whole packet without a key. No shorter hello is answered.
    pub(crate) const LEN: usize = 55;
    pub(crate) const MAX_LEN: usize = Self::LEN + size_of::<PublicKey>();

    pub(super) fn read(input: &mut Reader<'_>) -> Option<Self> {
        match (input.u8()?, input.array()?) {
            (0, _) => Some(Self::WrongVersion),
            (1, _) => Some(Self::WrongKey),
            (2, cookie) => Some(Self::Cookie(cookie)),
            (3, cookie) => Some(Self::StaticKey(cookie, input.array()?)),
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
            Self::StaticKey(..) => "come back with this cookie and static key",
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
    /// With sizes of up to 1 GiB, an ack delay of up to a second, and other times of up to a day.
    const MAX_LEN: usize = 4 + 2 * 5 + 2 + 2 * 4;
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

    /// Values beyond reason are cut down, and the padding that may follow is ignored.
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
