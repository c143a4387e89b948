//! A second client, written from `docs/fsp-wire.md` with the pure-Rust ciphers. It shares no code
//! with the library, so it checks the standard, and it can send what the library never would.

use std::time::{Duration, Instant};

use fsp::{Cause, Channel, Config, ConnectionId, Endpoint, Event, Key, MAX_DATAGRAM, Node};
use snow::params::{CipherChoice, DHChoice, HashChoice};
use snow::resolvers::{CryptoResolver, DefaultResolver};
use snow::types::{Cipher, Dh, Hash, Random};

use crate::world::{KEY, address};

const ROUTE: [u8; 2] = [0x12, 0x34];
const CLIENT_ID: [u8; 2] = [0, 9];

pub(crate) fn varint(mut value: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    while value > 0x7f {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    bytes.push(value as u8);
    bytes
}

struct Fixed;

impl Random for Fixed {
    fn try_fill_bytes(&mut self, destination: &mut [u8]) -> Result<(), snow::Error> {
        destination.fill(0x42);
        Ok(())
    }
}

impl CryptoResolver for Fixed {
    fn resolve_rng(&self) -> Option<Box<dyn Random>> {
        Some(Box::new(Fixed))
    }

    fn resolve_dh(&self, choice: &DHChoice) -> Option<Box<dyn Dh>> {
        DefaultResolver.resolve_dh(choice)
    }

    fn resolve_hash(&self, choice: &HashChoice) -> Option<Box<dyn Hash>> {
        DefaultResolver.resolve_hash(choice)
    }

    fn resolve_cipher(&self, choice: &CipherChoice) -> Option<Box<dyn Cipher>> {
        DefaultResolver.resolve_cipher(choice)
    }
}

fn cipher(key: &[u8; 32]) -> Box<dyn Cipher> {
    let mut cipher = Fixed.resolve_cipher(&CipherChoice::ChaChaPoly).unwrap();
    cipher.set(key);
    cipher
}

fn head() -> Vec<u8> {
    [&[0x80], &ROUTE[..], &[2], &CLIENT_ID].concat()
}

fn key_request() -> Vec<u8> {
    [&head()[..], &[0x17; 32], &[0; 16], &[2], &[0; 32]].concat()
}

fn proof() -> [u8; 16] {
    let mut ephemeral = Fixed.resolve_dh(&DHChoice::Curve25519).unwrap();
    ephemeral.generate(&mut Fixed).unwrap();
    let (mut hash, mut digest) = (Fixed.resolve_hash(&HashChoice::SHA256).unwrap(), [0; 64]);
    hash.hmac(
        &KEY,
        &[b"fsp proof", ephemeral.pubkey()].concat(),
        &mut digest,
    );
    *digest.first_chunk().unwrap()
}

fn hello(static_key: &[u8]) -> (snow::HandshakeState, Vec<u8>) {
    let prologue = [b"fsp\x02".as_slice(), &ROUTE, &CLIENT_ID].concat();
    let pattern = "Noise_NKpsk2_25519_ChaChaPoly_SHA256".parse().unwrap();
    let builder = snow::Builder::with_resolver(pattern, Box::new(Fixed));
    let builder = builder.psk(2, &KEY).unwrap().prologue(&prologue).unwrap();
    let builder = builder.remote_public_key(static_key).unwrap();
    let mut noise = builder.build_initiator().unwrap();

    let limits = [1 << 20, 1 << 20, 100, 1_000, 15_000].map(varint).concat();
    let settings = [&CLIENT_ID[..], &[1, 1], &limits, b"ignored like padding"].concat();
    let payload = [&proof()[..], b"\x03raw", &settings].concat();
    let mut message = [0; 200];
    let len = noise.write_message(&payload, &mut message).unwrap();
    let (ephemeral, sealed) = message[..len].split_at(32);
    let hello = [&head(), ephemeral, &[0; 16], &[1], &static_key[..4], sealed];
    (noise, hello.concat())
}

/// The raw client, wired straight to a server that has accepted it.
pub(crate) struct RawClient {
    pub(crate) server: Endpoint,
    pub(crate) id: ConnectionId,
    pub(crate) now: Instant,
    /// The number of the last packet that this client sent.
    pub(crate) number: u64,
    server_id: [u8; 2],
    sealer: Box<dyn Cipher>,
    opener: Box<dyn Cipher>,
}

impl RawClient {
    pub(crate) fn connect(config: Config) -> Self {
        let (now, mut buffer) = (Instant::now(), [0; MAX_DATAGRAM]);
        let mut server = Endpoint::server(config, [1; 32], Key::from(KEY)).unwrap();
        server.receive(now, address(2).into(), &mut key_request());
        let hint = server.poll_transmit(now, &mut buffer).expect("a hint");
        assert_eq!((hint.len, buffer[0], buffer[38]), (87, 0x82, 3));
        let (mut noise, mut hello) = hello(&buffer[55..87]);
        server.receive(now, address(2).into(), &mut hello);
        let len = server
            .poll_transmit(now, &mut buffer)
            .expect("a welcome")
            .len;
        assert_eq!(
            buffer[..6],
            [&[0x81], &ROUTE[..], &[2], &CLIENT_ID].concat()
        );
        let mut payload = [0; 200];
        noise.read_message(&buffer[6..len], &mut payload).unwrap();
        let (ours, theirs) = noise.dangerously_get_raw_split();
        let (sealer, server_id) = (cipher(&ours), [payload[32], payload[33]]);

        server.receive(
            now,
            address(2).into(),
            &mut seal(&*sealer, server_id, 1, &[]),
        );
        let Some(Event::Incoming(id)) = server.poll_event() else {
            panic!("no client came in")
        };
        server.accept(id);
        let mut client = Self {
            server,
            id,
            now,
            number: 1,
            server_id,
            sealer,
            opener: cipher(&theirs),
        };
        assert_eq!(client.replies()[0][..3], [0x20, 1, 0x08], "heard 1, accept");
        client.send(&[0x20, 1]);
        client
    }

    pub(crate) fn send(&mut self, payload: &[u8]) {
        self.number += 1;
        self.send_as(self.number, payload);
    }

    pub(crate) fn send_as(&mut self, number: u64, payload: &[u8]) {
        let mut packet = seal(&*self.sealer, self.server_id, number, payload);
        self.server
            .receive(self.now, address(2).into(), &mut packet);
    }

    pub(crate) fn server_sends(&mut self, channel: Channel, message: &[u8]) {
        self.server
            .send(self.now, self.id, channel, message)
            .unwrap();
    }

    pub(crate) fn server_reads(&mut self, channel: Channel) -> Option<Vec<u8>> {
        let mut message = Vec::new();
        self.server
            .recv(self.id, channel, &mut message)
            .then_some(message)
    }

    /// The plaintext of the packets that the server sends now.
    pub(crate) fn replies(&mut self) -> Vec<Vec<u8>> {
        let (mut packet, mut plaintext) = ([0; MAX_DATAGRAM], [0; MAX_DATAGRAM]);
        let next = || {
            let len = self.server.poll_transmit(self.now, &mut packet)?.len;
            assert_eq!(packet[1..5], [ROUTE, CLIENT_ID].concat());
            let number = u16::from_be_bytes([packet[0], packet[5]]).into();
            let len = self
                .opener
                .decrypt(number, &packet[..6], &packet[6..len], &mut plaintext);
            Some(plaintext[..len.unwrap()].to_vec())
        };
        std::iter::from_fn(next).collect()
    }

    /// Lets time pass, and returns what the server sent meanwhile.
    pub(crate) fn wait(&mut self, duration: Duration) -> Vec<Vec<u8>> {
        let (until, mut replies) = (self.now + duration, self.replies());
        while let Some(deadline) = self.server.next_deadline().filter(|&at| at <= until) {
            self.now = deadline;
            replies.extend(self.replies());
        }
        self.now = until;
        replies
    }

    /// Why the server has ended the connection, if it has.
    pub(crate) fn cause(&mut self) -> Option<Cause> {
        self.wait(Duration::from_secs(1));
        std::iter::from_fn(|| self.server.poll_event()).find_map(|event| match event {
            Event::Closed(_, disconnect) => Some(disconnect.cause().clone()),
            _ => None,
        })
    }
}

/// Numbers from 1,024 on get the long header.
fn seal(cipher: &dyn Cipher, to: [u8; 2], number: u64, payload: &[u8]) -> Vec<u8> {
    let [top, low @ ..] = (number as u32).to_be_bytes();
    let mut packet = [&[0x40 | top & 0x3f], &ROUTE[..], &to, &low].concat();
    if number < 1 << 10 {
        packet = [&[low[1]], &ROUTE[..], &to, &[low[2]]].concat();
    }
    let mut sealed = vec![0; payload.len() + 16];
    cipher.encrypt(number, &packet, payload, &mut sealed);
    [packet, sealed].concat()
}
