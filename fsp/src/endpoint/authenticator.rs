//! A server's keys, and the opening of hellos with them.

use crate::crypto::{Entropy, Handshake, KeyPair, Role, Side, is_proven};
use crate::wire::handshake::{
    Form, Hello, Introduction, KeyId, PublicKey, Settings, key_id, prologue,
};
use crate::{Key, Keys};

/// A client whose hello was authentic.
pub(super) struct Authenticated {
    pub(super) handshake: Handshake,
    pub(super) settings: Settings,
    pub(super) identity: Option<Box<[u8]>>,
    /// The static key for a keyed client's next connection.
    pub(super) next_key: Option<PublicKey>,
}

pub(super) enum Rejection {
    /// The hello is not sealed to a static key of this server.
    Unreadable,
    WrongKey,
}

pub(super) struct Authenticator {
    keys: Box<dyn Keys>,
    /// The static key that anyone is told. It is random, since one derived from a secret would let
    /// strangers test guesses of that secret.
    own: KeyPair,
    /// Static keys that other servers have too. Only clients that have proved a key learn one.
    shared: Vec<KeyPair>,
}

impl Authenticator {
    pub(super) fn new(keys: Box<dyn Keys>, entropy: &mut Entropy) -> Self {
        Self {
            keys,
            own: KeyPair::new(entropy.bytes()),
            shared: Vec::new(),
        }
    }

    pub(super) fn set_shared(&mut self, keys: &[Key]) {
        self.shared = keys.iter().map(|key| KeyPair::new(key.0)).collect();
    }

    pub(super) fn public_key(&self) -> PublicKey {
        self.own.public
    }

    fn pair(&self, id: KeyId) -> Option<&KeyPair> {
        std::iter::once(&self.own)
            .chain(&self.shared)
            .find(|pair| key_id(&pair.public) == id)
    }

    /// Whether the hello is worth the cost of [`open`](Self::open).
    pub(super) fn may_open(&self, hello: &Hello<'_>) -> bool {
        match hello.form {
            Form::Keyless => true,
            Form::Keyed(id) => self.pair(id).is_some(),
            Form::KeyRequest => false,
        }
    }

    pub(super) fn open(
        &mut self,
        hello: &Hello<'_>,
        entropy: &mut Entropy,
    ) -> Result<Authenticated, Rejection> {
        let greeting = hello.greeting;
        let mut read = |role| {
            let prologue = prologue(greeting.route, greeting.client);
            let mut handshake = Handshake::new(role, &prologue, entropy.bytes());
            let payload = handshake.read(&[&greeting.ephemeral, hello.sealed].concat())?;
            Some((handshake, payload))
        };
        match hello.form {
            Form::Keyless if self.keys.allows_keyless() => {
                let (handshake, payload) =
                    read(Role::Keyless(Side::Server)).ok_or(Rejection::WrongKey)?;
                Ok(Authenticated {
                    handshake,
                    settings: Settings::parse(&payload).ok_or(Rejection::WrongKey)?,
                    identity: None,
                    next_key: None,
                })
            }
            Form::Keyless => Err(Rejection::WrongKey),
            Form::Keyed(id) => {
                let opened = self.pair(id).and_then(|pair| read(Role::Server(pair)));
                let (handshake, payload) = opened.ok_or(Rejection::Unreadable)?;
                self.check(handshake, &payload, &greeting.ephemeral)
                    .ok_or(Rejection::WrongKey)
            }
            Form::KeyRequest => Err(Rejection::Unreadable),
        }
    }

    fn check(
        &mut self,
        mut handshake: Handshake,
        payload: &[u8],
        ephemeral: &PublicKey,
    ) -> Option<Authenticated> {
        let client = Introduction::parse(payload)?;
        let key = self.keys.key(client.identity)?;
        if !is_proven(&key, ephemeral, client.proof) {
            return None;
        }
        handshake.set_key(&key);
        let shared = (self.keys.static_key(client.identity))
            .and_then(|key| self.shared.iter().find(|pair| *pair.private == key.0));
        Some(Authenticated {
            handshake,
            settings: client.settings,
            identity: Some(client.identity.into()),
            next_key: Some(shared.unwrap_or(&self.own).public),
        })
    }
}
