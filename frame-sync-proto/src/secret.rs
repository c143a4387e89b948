//! The secret that a relay shares with the backend.

use std::fmt;
use std::sync::Arc;

use hmac::digest::Output;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

pub(crate) type HmacSha256 = Hmac<Sha256>;

/// The key that signs tickets. Its `Debug` form does not show it.
#[derive(Clone)]
pub struct Secret {
    id: Option<String>,
    mac: HmacSha256,
    /// For the tickets that are signed with another hash.
    key: Arc<[u8]>,
}

/// A text that is too short to be a secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the secret has {len} bytes but needs 32 or more; make one with `openssl rand -hex 32`")]
pub struct SecretError {
    len: usize,
}

impl Secret {
    /// The secret whose key is `text` without a byte order mark or surrounding white space. It must
    /// have 32 bytes or more.
    pub fn from_text(text: &str) -> Result<Self, SecretError> {
        let key = trim(text);
        if key.len() < 32 {
            return Err(SecretError { len: key.len() });
        }
        Ok(Self::from_key(key.as_bytes()))
    }

    #[doc(hidden)]
    pub fn from_key(key: &[u8]) -> Self {
        let mac = HmacSha256::new_from_slice(key).expect("HMAC takes a key of any length");
        Self {
            id: None,
            mac,
            key: key.into(),
        }
    }

    /// Names the secret. A ticket picks it by that name, as `kid` in its header.
    pub fn with_id(self, id: impl Into<String>) -> Self {
        Self {
            id: Some(id.into()),
            ..self
        }
    }

    /// The secret's name, if it has one.
    pub fn id(&self) -> Option<&str> {
        self.id.as_deref()
    }

    #[doc(hidden)]
    pub fn sign(&self, message: &[u8]) -> [u8; 32] {
        self.mac
            .clone()
            .chain_update(message)
            .finalize()
            .into_bytes()
            .into()
    }

    /// Like [`sign`](Self::sign), with the HMAC `M`.
    pub(crate) fn sign_with<M: Mac + KeyInit>(&self, message: &[u8]) -> Output<M> {
        let mac = M::new_from_slice(&self.key).expect("HMAC takes a key of any length");
        mac.chain_update(message).finalize().into_bytes()
    }

    pub(crate) fn into_mac(self) -> HmacSha256 {
        self.mac
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Secret")
            .field("id", &self.id)
            .finish_non_exhaustive()
    }
}

/// Strips what editors and clipboards put around a text.
pub(crate) fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}')
}
