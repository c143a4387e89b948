//! A client's hellos, one for each static key that it tries, and the reading of welcomes to them.

use std::collections::VecDeque;

use crate::crypto::{Entropy, Handshake, KeyPair, Mac, Role, Session, Side, prove};
use crate::wire::cursor::{Reader, Writer};
use crate::wire::handshake::{
    Cookie, EPHEMERAL_LEN, Form, Greeting, Hello, Introduction, PublicKey, Settings, key_id,
    max_identity, prologue,
};
use crate::{Carrier, Credentials, PROTOCOL_VERSION};

/// Answers to older hellos than this many are ignored. Only forged keys make so many.
const MAX_ATTEMPTS: usize = 8;

/// A static key that a server has vouched for, and the credentials that it is good for.
#[derive(Clone)]
pub(crate) struct KnownKey {
    /// A digest, so that this keeps no key in memory.
    credentials: [u8; 16],
    key: PublicKey,
}

impl KnownKey {
    fn digest(credentials: &Credentials) -> Option<[u8; 16]> {
        Some(Mac::new(credentials.key.as_ref()?.0).sign(&credentials.identity))
    }

    /// One server's key must not be used for an identity that is meant for another.
    pub(crate) fn for_use_with(&self, credentials: &Credentials) -> Option<PublicKey> {
        (Self::digest(credentials)? == self.credentials).then_some(self.key)
    }
}

/// What a welcome settled.
pub(super) struct Agreement {
    pub(super) session: Session,
    pub(super) theirs: Settings,
    /// The static key of the hello that was answered.
    pub(super) used_key: Option<PublicKey>,
    pub(super) next_key: Option<KnownKey>,
}

/// One hello, but for its cookie.
struct Attempt {
    static_key: Option<PublicKey>,
    form: Form,
    ephemeral: PublicKey,
    sealed: Vec<u8>,
}

pub(super) struct Initiator {
    credentials: Credentials,
    ours: Settings,
    /// Gives each static key an ephemeral key of its own, as Noise demands.
    ephemerals: Mac,
    /// The newest first.
    attempts: VecDeque<Attempt>,
}

impl Initiator {
    pub(super) fn new(credentials: &Credentials, ours: Settings, entropy: &mut Entropy) -> Self {
        Self {
            credentials: credentials.clone(),
            ours,
            ephemerals: Mac::new(entropy.bytes()),
            attempts: VecDeque::new(),
        }
    }

    /// Whether its hellos fit in the datagrams of `carrier`.
    pub(super) fn fits(&self, carrier: Carrier) -> bool {
        self.credentials.identity.len() <= max_identity(carrier.max_datagram())
    }

    pub(super) fn is_keyed(&self) -> bool {
        self.credentials.key.is_some()
    }

    /// The handshake and its first message, which are the same for the same `static_key`. `None`
    /// if the identity needs a static key and there is none.
    fn begin(&mut self, static_key: Option<PublicKey>) -> Option<(Handshake, Vec<u8>)> {
        let ephemeral = self.ephemerals.sign(&static_key.unwrap_or_default());
        let (role, payload) = match &self.credentials.key {
            None => (Role::Keyless(Side::Client), self.ours.to_bytes()),
            Some(key) => {
                let role = Role::Client(static_key.as_ref()?, key);
                let introduction = Introduction {
                    proof: prove(key, &KeyPair::new(ephemeral).public),
                    identity: &self.credentials.identity,
                    settings: self.ours,
                };
                (role, introduction.to_bytes())
            }
        };
        let prologue = prologue(self.credentials.route, self.ours.id);
        let mut handshake = Handshake::new(role, &prologue, ephemeral);
        let message = handshake.write(&payload);
        Some((handshake, message))
    }

    fn attempt(&mut self, static_key: Option<PublicKey>) -> Attempt {
        let (form, ephemeral, sealed) = match self.begin(static_key) {
            Some((_, message)) => (
                static_key.map_or(Form::Keyless, |key| Form::Keyed(key_id(&key))),
                std::array::from_fn(|index| message[index]),
                message[EPHEMERAL_LEN..].to_vec(),
            ),
            None => (
                Form::KeyRequest,
                self.ephemerals.sign(b"key request"),
                Hello::PADDING.to_vec(),
            ),
        };
        Attempt {
            static_key,
            form,
            ephemeral,
            sealed,
        }
    }

    pub(super) fn write_hello(
        &mut self,
        static_key: Option<PublicKey>,
        cookie: Cookie,
        out: &mut Writer<'_>,
    ) {
        let made = (self.attempts.iter())
            .position(|attempt| attempt.static_key == static_key)
            .and_then(|index| self.attempts.remove(index));
        let attempt = made.unwrap_or_else(|| self.attempt(static_key));
        let greeting = Greeting {
            route: self.credentials.route,
            version: PROTOCOL_VERSION,
            client: self.ours.id,
            ephemeral: attempt.ephemeral,
        };
        Hello {
            greeting,
            cookie,
            form: attempt.form,
            sealed: &attempt.sealed,
        }
        .write(out);
        self.attempts.truncate(MAX_ATTEMPTS - 1);
        self.attempts.push_front(attempt);
    }

    /// Whether a hint's sender has seen one of our hellos.
    pub(super) fn is_echoed_by(&self, greeting: &Greeting) -> bool {
        (self.attempts.iter()).any(|attempt| attempt.ephemeral == greeting.ephemeral)
    }

    /// `snow` reads only one reply, so each welcome is read by a handshake made anew. An authentic
    /// one ends every attempt but its own.
    pub(super) fn read_welcome(&mut self, noise: &[u8]) -> Option<Agreement> {
        let (used_key, mut handshake, payload) = (0..self.attempts.len()).find_map(|index| {
            let static_key = self.attempts[index].static_key;
            let (mut handshake, _) = self.begin(static_key)?;
            let payload = handshake.read(noise)?;
            Some((static_key, handshake, payload))
        })?;
        let mut input = Reader(&payload);
        let next_key = match KnownKey::digest(&self.credentials) {
            Some(credentials) => Some(KnownKey {
                credentials,
                key: input.array()?,
            }),
            None => None,
        };
        let theirs = Settings::parse(input.rest())?;
        self.attempts
            .retain(|attempt| attempt.static_key == used_key);
        Some(Agreement {
            session: handshake.session(),
            theirs,
            used_key,
            next_key,
        })
    }
}
