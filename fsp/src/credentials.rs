//! Who a client says it is, and how a server finds the key that proves it.

use std::fmt;

/// A secret that client and server share. It must be random or derived from something that is:
/// a recorded handshake lets a password be guessed offline.
#[derive(Clone)]
pub struct Key(pub(crate) [u8; 32]);

impl From<[u8; 32]> for Key {
    fn from(bytes: [u8; 32]) -> Self {
        Self(bytes)
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Key(..)")
    }
}

/// What a client connects with.
#[derive(Clone, Debug)]
#[must_use]
pub struct Credentials {
    pub(crate) identity: Vec<u8>,
    pub(crate) key: Option<Key>,
    pub(crate) route: u16,
}

impl Credentials {
    /// No key. The connection is encrypted but **unauthenticated**: whoever is on the path can
    /// pose as either side.
    pub fn keyless() -> Self {
        Self {
            identity: Vec::new(),
            key: None,
            route: 0,
        }
    }

    /// A key, and the identity by which the server finds it. The identity, of at most 1,083 bytes,
    /// is encrypted on the wire; the key never crosses it.
    pub fn new(identity: &[u8], key: Key) -> Self {
        Self {
            identity: identity.to_vec(),
            key: Some(key),
            route: 0,
        }
    }

    /// Sets the routing key that every packet of the connection carries, by which a server with
    /// several workers picks one. Default 0.
    #[doc(hidden)]
    pub fn route(self, route: u16) -> Self {
        Self { route, ..self }
    }

    pub(crate) fn identity(&self) -> Option<&[u8]> {
        self.key.as_ref().map(|_| self.identity.as_slice())
    }
}

/// How a server looks up or derives a client's key.
///
/// A closure from identity to `Option<Key>` is one, and so is a single shared [`Key`]. With that,
/// whoever holds the key can give any identity.
pub trait Keys: Send + 'static {
    /// The key of `identity`, which nothing has vouched for yet. `None` tells the client that its
    /// key is wrong. This runs on the network's thread, so it must not block.
    fn key(&mut self, identity: &[u8]) -> Option<Key>;

    /// Whether clients without a key are let in.
    fn allows_keyless(&self) -> bool {
        false
    }

    /// For a group of servers: which of the [static keys](crate::Endpoint::set_static_keys) is held
    /// by every server that knows `identity`. The client keeps its public half, which saves a round
    /// trip when it connects to another of them.
    fn static_key(&mut self, _identity: &[u8]) -> Option<Key> {
        None
    }
}

impl<F: FnMut(&[u8]) -> Option<Key> + Send + 'static> Keys for F {
    fn key(&mut self, identity: &[u8]) -> Option<Key> {
        self(identity)
    }
}

impl Keys for Key {
    fn key(&mut self, _identity: &[u8]) -> Option<Key> {
        Some(self.clone())
    }
}

/// Lets in clients without a key, and only those. Such connections are **unauthenticated**.
#[derive(Clone, Copy, Debug)]
pub struct Keyless;

impl Keys for Keyless {
    fn key(&mut self, _identity: &[u8]) -> Option<Key> {
        None
    }

    fn allows_keyless(&self) -> bool {
        true
    }
}
