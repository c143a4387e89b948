//! The Noise handshakes and the ciphers that they leave behind, all from `snow`.

use snow::params::{CipherChoice, DHChoice, HashChoice};
use snow::resolvers::CryptoResolver;
use snow::types::{Cipher, Dh, Hash, Random};
use snow::{Builder, HandshakeState};
use subtle::ConstantTimeEq;
use zeroize::Zeroizing;

use crate::wire::TAG_LEN;
use crate::wire::handshake::{Proof, PublicKey};
use crate::wire::packet::Header;
use crate::{Key, MAX_DATAGRAM};

#[cfg(feature = "ring")]
const PRIMITIVES: snow::resolvers::RingResolver = snow::resolvers::RingResolver;
#[cfg(not(feature = "ring"))]
const PRIMITIVES: snow::resolvers::DefaultResolver = snow::resolvers::DefaultResolver;

const KEYLESS_PATTERN: &str = "Noise_NNpsk0_25519_ChaChaPoly_SHA256";
const KEYED_PATTERN: &str = "Noise_NKpsk2_25519_ChaChaPoly_SHA256";
const BUILT_IN: &str = "the pattern's primitives are compiled in";

fn cipher(key: &[u8; 32]) -> Box<dyn Cipher> {
    let mut cipher = PRIMITIVES
        .resolve_cipher(&CipherChoice::ChaChaPoly)
        .expect(BUILT_IN);
    cipher.set(key);
    cipher
}

/// All of an endpoint's randomness: a ChaCha20 key stream. Each draw replaces the key with part of
/// that stream ("fast key erasure"), so the state tells nothing of earlier draws.
pub struct Entropy(Box<dyn Cipher>);

impl Entropy {
    /// `seed` must be random.
    pub fn new(seed: &[u8; 32]) -> Self {
        let mut entropy = Self(cipher(seed));
        entropy.bytes::<0>();
        entropy
    }

    /// At most 32 bytes.
    pub fn bytes<const N: usize>(&mut self) -> [u8; N] {
        let mut block = Zeroizing::new([0; 64 + TAG_LEN]);
        self.0.encrypt(0, &[], &[0; 64], &mut *block);
        self.0.set(block.first_chunk().expect("it is longer"));
        std::array::from_fn(|index| block[32 + index])
    }

    /// Eight bytes, as a number.
    pub fn number(&mut self) -> u64 {
        u64::from_le_bytes(self.bytes())
    }

    pub(crate) fn below(&mut self, bound: u64) -> u64 {
        self.number() % bound
    }
}

/// HMAC-SHA-256.
pub(crate) struct Mac {
    key: Zeroizing<[u8; 32]>,
    hash: Box<dyn Hash>,
}

impl Mac {
    pub(crate) fn new(key: [u8; 32]) -> Self {
        Self {
            key: Zeroizing::new(key),
            hash: PRIMITIVES
                .resolve_hash(&HashChoice::SHA256)
                .expect(BUILT_IN),
        }
    }

    /// The first `N` bytes, of 32.
    pub(crate) fn sign<const N: usize>(&mut self, data: &[u8]) -> [u8; N] {
        let mut digest = [0; 64];
        self.hash.hmac(&*self.key, data, &mut digest);
        std::array::from_fn(|index| digest[index])
    }

    /// Takes the same time wherever the signature differs.
    pub(crate) fn verify(&mut self, data: &[u8], signature: [u8; 16]) -> bool {
        self.sign::<16>(data).ct_eq(&signature).into()
    }
}

/// Shows that a hello's sender holds `key`, which `NKpsk2` itself does only after the welcome.
/// A copy is of no use to others, as it holds only with the sender's ephemeral key.
pub(crate) fn prove(key: &Key, ephemeral: &PublicKey) -> Proof {
    Mac::new(key.0).sign(&proof_subject(ephemeral))
}

pub(crate) fn is_proven(key: &Key, ephemeral: &PublicKey, proof: Proof) -> bool {
    Mac::new(key.0).verify(&proof_subject(ephemeral), proof)
}

fn proof_subject(ephemeral: &PublicKey) -> Vec<u8> {
    [b"fsp proof".as_slice(), ephemeral].concat()
}

/// An X25519 key pair.
pub(crate) struct KeyPair {
    pub(crate) private: Zeroizing<[u8; 32]>,
    pub(crate) public: PublicKey,
}

impl KeyPair {
    pub(crate) fn new(private: [u8; 32]) -> Self {
        let mut curve = Resolver(private.into())
            .resolve_dh(&DHChoice::Curve25519)
            .expect(BUILT_IN);
        curve.set(&private);
        Self {
            private: Zeroizing::new(private),
            public: curve.pubkey().try_into().expect(BUILT_IN),
        }
    }
}

/// Gives `snow` its primitives, and the only randomness that it draws: one ephemeral key.
#[derive(Clone)]
struct Resolver(Zeroizing<[u8; 32]>);

impl Random for Resolver {
    fn try_fill_bytes(&mut self, destination: &mut [u8]) -> Result<(), snow::Error> {
        destination.copy_from_slice(&*self.0);
        Ok(())
    }
}

impl CryptoResolver for Resolver {
    fn resolve_rng(&self) -> Option<Box<dyn Random>> {
        Some(Box::new(self.clone()))
    }

    fn resolve_dh(&self, choice: &DHChoice) -> Option<Box<dyn Dh>> {
        #[cfg(fuzzing)]
        if *choice == DHChoice::Curve25519 {
            return Some(Box::new(crate::fuzzing::TrivialDh::default()));
        }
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

/// Which handshake to run, and on which side.
#[derive(Clone, Copy)]
pub(crate) enum Role<'a> {
    Keyless(Side),
    /// Seals its hello to the server's static key.
    Client(&'a PublicKey, &'a Key),
    /// Learns from the hello which key to [use](Handshake::set_key).
    Server(&'a KeyPair),
}

/// One side of a handshake. The client writes and then reads; the server reads and then writes.
pub(crate) struct Handshake(HandshakeState);

impl Handshake {
    const KEY_POSITION: u8 = 2;

    /// `ephemeral` is a private key that no other handshake has.
    pub(crate) fn new(role: Role<'_>, prologue: &[u8], ephemeral: [u8; 32]) -> Self {
        let builder = |pattern: &str| {
            Builder::with_resolver(pattern.parse()?, Box::new(Resolver(ephemeral.into())))
                .prologue(prologue)
        };
        let keyless = || builder(KEYLESS_PATTERN)?.psk(0, &[0; 32]);
        let build = || match role {
            Role::Keyless(Side::Client) => keyless()?.build_initiator(),
            Role::Keyless(Side::Server) => keyless()?.build_responder(),
            Role::Client(server, key) => builder(KEYED_PATTERN)?
                .remote_public_key(server)?
                .psk(Self::KEY_POSITION, &key.0)?
                .build_initiator(),
            Role::Server(pair) => builder(KEYED_PATTERN)?
                .local_private_key(&*pair.private)?
                .build_responder(),
        };
        Self(build().expect(BUILT_IN))
    }

    pub(crate) fn set_key(&mut self, key: &Key) {
        self.0
            .set_psk(Self::KEY_POSITION.into(), &key.0)
            .expect(BUILT_IN);
    }

    /// The ephemeral key, followed by the sealed payload.
    pub(crate) fn write(&mut self, payload: &[u8]) -> Vec<u8> {
        let mut message = [0; MAX_DATAGRAM];
        let len = self.0.write_message(payload, &mut message);
        message[..len.expect("it is this side's turn, and the payload fits")].to_vec()
    }

    /// The payload. A message that is not authentic leaves the handshake as it was.
    pub(crate) fn read(&mut self, message: &[u8]) -> Option<Vec<u8>> {
        let mut payload = [0; MAX_DATAGRAM];
        let len = self.0.read_message(message, &mut payload).ok()?;
        Some(payload[..len].to_vec())
    }

    /// `snow`'s own transport mode cannot authenticate a header, so the keys are taken out of it.
    pub(crate) fn session(&mut self) -> Session {
        let (client, server) = self.0.dangerously_get_raw_split();
        let (ours, theirs) = if self.0.is_initiator() {
            (client, server)
        } else {
            (server, client)
        };
        Session {
            ours: ours.into(),
            theirs: theirs.into(),
        }
    }
}

/// A connection's two keys.
pub(crate) struct Session {
    ours: Zeroizing<[u8; 32]>,
    theirs: Zeroizing<[u8; 32]>,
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

/// The cipher, randomness and buffer that all of an endpoint's connections share.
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

#[cfg(test)]
mod tests {
    use super::*;

    /// What one who has read the generator's memory can compute: its key stream at any nonce.
    fn stream_of(entropy: &Entropy) -> Vec<u8> {
        let block = |nonce| {
            let mut block = [0; 64 + TAG_LEN];
            entropy.0.encrypt(nonce, &[], &[0; 64], &mut block);
            block
        };
        (0..16).flat_map(block).collect()
    }

    #[test]
    fn the_generator_keeps_neither_its_seed_nor_a_way_to_earlier_draws() {
        let mut entropy = Entropy::new(&[1; 32]);
        assert_ne!(stream_of(&entropy), stream_of(&Entropy(cipher(&[1; 32]))));
        let holds = |stream: &[u8], draw| stream.windows(32).any(|window| window == draw);
        for _ in 0..8 {
            let before = stream_of(&entropy);
            let draw: [u8; 32] = entropy.bytes();
            assert!(holds(&before, draw) && !holds(&stream_of(&entropy), draw));
        }
    }
}
