//! Unpredictable values from a seed, so that a core needs no randomness of its own.
#![allow(missing_docs)]

use std::fmt;

use byteorder::{BigEndian, ByteOrder};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

/// A random generator. Each draw replaces its key with an HMAC of it, so the state tells nothing
/// of the seed or of earlier draws.
pub struct Dice {
    /// Boxed, so that moving the generator leaves no copy behind.
    key: Box<[u8; 32]>,
}

impl Dice {
    pub fn new(seed: [u8; 32]) -> Self {
        Self {
            key: derive(&seed, b"next key").into(),
        }
    }

    pub fn bytes(&mut self) -> [u8; 32] {
        let output = derive(&self.key, b"output");
        *self.key = derive(&self.key, b"next key");
        output
    }

    pub fn number(&mut self) -> u64 {
        BigEndian::read_u64(&self.bytes())
    }
}

impl fmt::Debug for Dice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Dice").finish_non_exhaustive()
    }
}

fn derive(key: &[u8; 32], label: &[u8]) -> [u8; 32] {
    let mac = Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes a key of any length");
    mac.chain_update(label).finalize().into_bytes().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_of_the_state_gives_no_earlier_key_or_draw() {
        let mut dice = Dice::new([1; 32]);
        let mut past = vec![[1; 32]];
        for _ in 0..8 {
            past.extend([*dice.key, dice.bytes()]);
            let mut copy = Dice {
                key: dice.key.clone(),
            };
            assert!((0..16).all(|_| !past.contains(&*copy.key) && !past.contains(&copy.bytes())));
        }
    }
}
