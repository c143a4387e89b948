//! Noise `NNpsk0` and the ciphers that it leaves behind, all from `snow`.

use snow::params::{CipherChoice, DHChoice, HashChoice};
use snow::resolvers::CryptoResolver;
use snow::types::{Cipher, Dh, Hash, Random};
use snow::{Builder, HandshakeState};

use crate::wire::handshake::Settings;
use crate::wire::packet::{Header, TAG_LEN};
use crate::{Key, MAX_DATAGRAM};

#[cfg(feature = "ring")]
const PRIMITIVES: snow::resolvers::RingResolver = snow::resolvers::RingResolver;
#[cfg(not(feature = "ring"))]
const PRIMITIVES: snow::resolvers::DefaultResolver = snow::resolvers::DefaultResolver;

const PATTERN: &str = "Noise_NNpsk0_25519_ChaChaPoly_SHA256";
const BUILT_IN: &str = "the pattern's primitives are compiled in";

fn cipher(key: &[u8; 32]) -> Box<dyn Cipher> {
    let mut cipher = PRIMITIVES
        .resolve_cipher(&CipherChoice::ChaChaPoly)
        .expect(BUILT_IN);
    cipher.set(key);
    cipher
}

/// All of an endpoint's randomness: the ChaCha20 key stream of its seed.
pub(crate) struct Entropy {
    stream: Box<dyn Cipher>,
    draws: u64,
}

impl Entropy {
    pub(crate) fn new(seed: &[u8; 32]) -> Self {
        Self {
            stream: cipher(seed),
            draws: 0,
        }
    }

    /// At most 32 bytes.
    pub(crate) fn bytes<const N: usize>(&mut self) -> [u8; N] {
        let mut block = [0; 32 + TAG_LEN];
        self.stream.encrypt(self.draws, &[], &[0; N], &mut block);
        self.draws += 1;
        std::array::from_fn(|index| block[index])
    }

    pub(crate) fn below(&mut self, bound: u64) -> u64 {
        u64::from_le_bytes(self.bytes()) % bound
    }
}

/// HMAC-SHA-256, cut to 16 bytes, under a key that never leaves the endpoint.
pub(crate) struct Mac {
    key: [u8; 32],
    hash: Box<dyn Hash>,
}

impl Mac {
    pub(crate) fn new(key: [u8; 32]) -> Self {
        Self {
            key,
            hash: PRIMITIVES
                .resolve_hash(&HashChoice::SHA256)
                .expect(BUILT_IN),
        }
    }

    pub(crate) fn sign(&mut self, data: &[u8]) -> [u8; 16] {
        let mut digest = [0; 64];
        self.hash.hmac(&self.key, data, &mut digest);
        std::array::from_fn(|index| digest[index])
    }

    /// Takes the same time wherever the signature differs.
    pub(crate) fn verify(&mut self, data: &[u8], signature: [u8; 16]) -> bool {
        u128::from_ne_bytes(self.sign(data)) ^ u128::from_ne_bytes(signature) == 0
    }
}

/// Gives `snow` its primitives, and randomness that comes from the endpoint's seed.
struct Resolver([u8; 32]);

impl Random for Entropy {
    fn try_fill_bytes(&mut self, destination: &mut [u8]) -> Result<(), snow::Error> {
        for chunk in destination.chunks_mut(32) {
            chunk.copy_from_slice(&self.bytes::<32>()[..chunk.len()]);
        }
        Ok(())
    }
}

impl CryptoResolver for Resolver {
    fn resolve_rng(&self) -> Option<Box<dyn Random>> {
        Some(Box::new(Entropy::new(&self.0)))
    }

    fn resolve_dh(&self, choice: &DHChoice) -> Option<Box<dyn Dh>> {
        #[cfg(fuzzing)]
        return Some(Box::new(crate::fuzzing::TrivialDh::new(choice)));
        #[cfg(not(fuzzing))]
        snow::resolvers::DefaultResolver.resolve_dh(choice)
    }

    fn resolve_hash(&self, choice: &HashChoice) -> Option<Box<dyn Hash>> {
        PRIMITIVES.resolve_hash(choice)
    }

    fn resolve_cipher(&self, choice: &CipherChoice) -> Option<Box<dyn Cipher>> {
        PRIMITIVES.resolve_cipher(choice)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Side {
    Client,
    Server,
}

/// One side of a handshake. The client writes and then reads; the server reads and then writes.
pub(crate) struct Handshake(HandshakeState);

impl Handshake {
    /// Without a key, the pre-shared key is all zeros. The ephemeral key comes from `seed`.
    pub(crate) fn new(side: Side, key: Option<&Key>, prologue: &[u8], seed: [u8; 32]) -> Self {
        let build = || {
            let builder = Builder::with_resolver(PATTERN.parse()?, Box::new(Resolver(seed)))
                .psk(0, key.map_or(&[0; 32], |key| &key.0))?
                .prologue(prologue)?;
            match side {
                Side::Client => builder.build_initiator(),
                Side::Server => builder.build_responder(),
            }
        };
        Self(build().expect(BUILT_IN))
    }

    /// The ephemeral key, followed by the sealed settings.
    pub(crate) fn write(&mut self, settings: Settings) -> Vec<u8> {
        let mut message = [0; 128];
        let len = self.0.write_message(&settings.to_bytes(), &mut message);
        message[..len.expect("it is this side's turn, and the settings fit")].to_vec()
    }

    /// A message that is not authentic leaves the handshake as it was.
    pub(crate) fn read(&mut self, message: &[u8]) -> Option<Settings> {
        let mut plaintext = [0; MAX_DATAGRAM];
        let len = self.0.read_message(message, &mut plaintext).ok()?;
        Settings::parse(&plaintext[..len])
    }

    /// `snow`'s own transport mode cannot authenticate a header, so the keys are taken out of it.
    pub(crate) fn session(&mut self) -> Session {
        let (client, server) = self.0.dangerously_get_raw_split();
        let (ours, theirs) = if self.0.is_initiator() {
            (client, server)
        } else {
            (server, client)
        };
        Session { ours, theirs }
    }
}

/// A connection's two keys.
pub(crate) struct Session {
    ours: [u8; 32],
    theirs: [u8; 32],
}

/// Seals and opens the packets of all an endpoint's connections. ChaCha20 has no key schedule, so
/// setting the key for each packet is cheaper than fetching a cipher of the connection's own from
/// memory. The nonce is the packet number, and the header is authenticated.
pub(crate) struct PacketCipher(Box<dyn Cipher>);

impl PacketCipher {
    /// Writes the whole packet, and returns its length.
    pub(crate) fn seal(
        &mut self,
        session: &Session,
        header: Header,
        payload: &[u8],
        packet: &mut [u8],
    ) -> usize {
        let (head, body) = packet.split_at_mut(header.len());
        header.write(head);
        self.0.set(&session.ours);
        head.len() + self.0.encrypt(header.number, head, payload, body)
    }
}

/// What an endpoint lends a connection for the handling of one packet.
pub(crate) struct Workspace {
    pub(crate) entropy: Entropy,
    pub(crate) cipher: PacketCipher,
    pub(crate) plaintext: [u8; MAX_DATAGRAM],
}

impl Workspace {
    pub(crate) fn new(seed: &[u8; 32]) -> Self {
        Self {
            entropy: Entropy::new(seed),
            cipher: PacketCipher(cipher(&[0; 32])),
            plaintext: [0; MAX_DATAGRAM],
        }
    }

    /// Leaves the payload at the start of `plaintext`, and returns its length. The header's number
    /// has been expanded.
    pub(crate) fn open(
        &mut self,
        session: &Session,
        header: Header,
        packet: &[u8],
    ) -> Option<usize> {
        let (head, body) = packet.split_at(header.len());
        self.cipher.0.set(&session.theirs);
        self.cipher
            .0
            .decrypt(header.number, head, body, &mut self.plaintext)
            .ok()
    }
}
