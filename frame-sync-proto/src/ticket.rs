//! Tickets: JSON Web Tokens, signed with an HMAC, whose signature gives the holder's key.

use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use hmac::Hmac;
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256, Sha384, Sha512};

use crate::claims::Claims;
use crate::ids::Role;
use crate::secret::{Secret, trim};

/// The longest identity that FSP carries, a dot, and the shortest signature.
const MAX_TICKET: usize = 1_083 + 1 + 43;

/// A signed permission to enter a match. Parse one from its text, or make one with
/// [`Claims::sign`].
///
/// The text is as secret as a password, so only [`as_str`](Self::as_str) gives it; `Debug` shows
/// the claims alone.
#[derive(Clone, PartialEq, Eq)]
pub struct Ticket {
    text: String,
    identity_len: usize,
    key: [u8; 32],
    claims: Claims,
}

/// What is wrong with a ticket's text or claims.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("bad ticket: {0}")]
pub struct TicketError(String);

impl Ticket {
    /// What the ticket says. Only a relay can tell whether the signature is good.
    pub fn claims(&self) -> &Claims {
        &self.claims
    }

    /// The ticket's text, signature included.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The identity and the key for the handshake.
    #[doc(hidden)]
    pub fn credentials(&self) -> (&[u8], [u8; 32]) {
        (&self.text.as_bytes()[..self.identity_len], self.key)
    }
}

impl fmt::Debug for Ticket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ticket")
            .field("claims", &self.claims)
            .finish_non_exhaustive()
    }
}

impl FromStr for Ticket {
    type Err = TicketError;

    /// Reads a ticket as people paste it: white space, line breaks, a byte order mark and
    /// surrounding quotes are ignored.
    fn from_str(pasted: &str) -> Result<Self, TicketError> {
        let text: String = trim(pasted)
            .trim_matches(['"', '\''])
            .split_whitespace()
            .collect();
        if text.len() > MAX_TICKET {
            let len = text.len();
            return Err(TicketError(format!(
                "it has {len} bytes, and the limit is {MAX_TICKET}; shorten `data` or leave out \
                 claims of your own, since every 3 bytes of JSON take 4 in the ticket"
            )));
        }
        let parts = text
            .rsplit_once('.')
            .filter(|_| text.split('.').count() == 3);
        let (identity, signature) = parts.ok_or_else(not_a_jwt)?;
        let signed = Identity::split(identity.as_bytes())?;
        let claims = signed.claims()?;
        let (signature, len) = (
            decode(signature, "signature")?,
            signed.algorithm()?.signature_len(),
        );
        if signature.len() != len {
            return Err(TicketError(format!(
                "its signature is not {len} bytes long; was it cut off?"
            )));
        }
        Ok(Self {
            identity_len: identity.len(),
            key: handshake_key(&signature),
            claims,
            text,
        })
    }
}

impl Claims {
    /// Signs the claims. Fails if a value is out of range, or the ticket would pass 1,127 bytes.
    ///
    /// A spectator's ticket gets a random `jti`, so that each call gives another key. Sign one for
    /// each spectator.
    pub fn sign(&self, secret: &Secret) -> Result<Ticket, TicketError> {
        self.params().check().map_err(TicketError)?;
        let mut header = json!({ "alg": "HS256" });
        if let Some(id) = secret.id() {
            header["kid"] = json!(id);
        }
        let mut payload = Value::from(self.to_json());
        if self.role() == Role::Spectator {
            // It need only be unique: the key's secrecy comes from the secret.
            payload["jti"] = json!(format!("{:016x}", RandomState::new().hash_one(())));
        }
        let [header, payload] =
            [header, payload].map(|part| URL_SAFE_NO_PAD.encode(part.to_string()));
        let identity = format!("{header}.{payload}");
        let signature = URL_SAFE_NO_PAD.encode(secret.sign(identity.as_bytes()));
        format!("{identity}.{signature}").parse()
    }
}

/// The HMACs of RFC 7518, section 3.2.
#[derive(Clone, Copy, Debug)]
enum Algorithm {
    Hs256,
    Hs384,
    Hs512,
}

impl Algorithm {
    fn signature_len(self) -> usize {
        match self {
            Self::Hs256 => 32,
            Self::Hs384 => 48,
            Self::Hs512 => 64,
        }
    }
}

/// A signature that is longer than a key is hashed, so that each of its bytes counts.
fn handshake_key(signature: &[u8]) -> [u8; 32] {
    signature
        .try_into()
        .unwrap_or_else(|_| Sha256::digest(signature).into())
}

/// A ticket without its signature: what a client names itself by in the handshake.
#[derive(Debug)]
pub struct Identity<'a> {
    text: &'a str,
    header: Map<String, Value>,
    payload: &'a str,
}

impl<'a> Identity<'a> {
    /// Reads the header, and leaves the payload for after the handshake.
    pub fn split(identity: &'a [u8]) -> Result<Self, TicketError> {
        let text = std::str::from_utf8(identity).map_err(|_| not_a_jwt())?;
        let (header, payload) = text.split_once('.').ok_or_else(not_a_jwt)?;
        Ok(Self {
            text,
            header: object(header, "header")?,
            payload,
        })
    }

    /// The secret that `kid` names, or else the first one with no name. A ticket without `kid`
    /// falls back on the first secret of all.
    pub fn secret<'s>(&self, secrets: &'s [Secret]) -> Option<&'s Secret> {
        let named = |id: Option<&str>| secrets.iter().find(|secret| secret.id() == id);
        match self.header.get("kid").and_then(Value::as_str) {
            Some(kid) => named(Some(kid)).or_else(|| named(None)),
            None => named(None).or(secrets.first()),
        }
    }

    /// The key that the ticket's holder has if `secret` signed it.
    pub fn key(&self, secret: &Secret) -> [u8; 32] {
        let text = self.text.as_bytes();
        match self.algorithm() {
            Ok(Algorithm::Hs384) => handshake_key(&secret.sign_with::<Hmac<Sha384>>(text)),
            Ok(Algorithm::Hs512) => handshake_key(&secret.sign_with::<Hmac<Sha512>>(text)),
            // An unknown algorithm is refused with the claims, when the client can be told why.
            Ok(Algorithm::Hs256) | Err(_) => secret.sign(text),
        }
    }

    /// The length of the whole ticket, with the signature that a client does not send.
    pub fn ticket_len(&self) -> usize {
        let signature = self.algorithm().map_or(0, Algorithm::signature_len);
        self.text.len() + ".".len() + (signature * 4).div_ceil(3)
    }

    /// The claims, once the header and each value have been checked.
    pub fn claims(&self) -> Result<Claims, TicketError> {
        self.algorithm()?;
        // RFC 7515, section 4.1.11: a reader must understand every extension that `crit` lists.
        if let Some(extensions) = self.header.get("crit") {
            return Err(TicketError(format!(
                "its header has `crit`: {extensions}, but no extension is known here; leave it out"
            )));
        }
        Claims::from_json(&object(self.payload, "payload")?).map_err(TicketError)
    }

    fn algorithm(&self) -> Result<Algorithm, TicketError> {
        let name = self.header.get("alg").unwrap_or(&Value::Null);
        // For `SecurityAlgorithms.HmacSha256Signature`, .NET writes the name that XML gives it.
        const XML: &str = "http://www.w3.org/2001/04/xmldsig-more#hmac-sha";
        let text = name.as_str().unwrap_or_default();
        match text.strip_prefix("HS").or(text.strip_prefix(XML)) {
            Some("256") => Ok(Algorithm::Hs256),
            Some("384") => Ok(Algorithm::Hs384),
            Some("512") => Ok(Algorithm::Hs512),
            _ => Err(TicketError(format!(
                "`alg` is {name}, but only HS256, HS384 and HS512 are accepted"
            ))),
        }
    }
}

/// The routing key that takes all connections of a match to one worker.
pub fn route(match_id: &str) -> u16 {
    let hash = Sha256::digest(match_id);
    u16::from_be_bytes([hash[0], hash[1]])
}

fn not_a_jwt() -> TicketError {
    TicketError("it is not a JWT, which has three parts with dots between them".into())
}

fn decode(part: &str, name: &str) -> Result<Vec<u8>, TicketError> {
    URL_SAFE_NO_PAD
        .decode(part.trim_end_matches('='))
        .map_err(|_| {
            TicketError(format!(
                "its {name} is not base64url; was it cut off or altered?"
            ))
        })
}

fn object(part: &str, name: &str) -> Result<Map<String, Value>, TicketError> {
    serde_json::from_slice(&decode(part, name)?)
        .map_err(|_| TicketError(format!("its {name} is not a JSON object")))
}
