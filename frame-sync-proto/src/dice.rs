//! Unpredictable values from a seed, so that a core needs no randomness of its own.
#![allow(missing_docs)]

use byteorder::{BigEndian, ByteOrder};

use crate::secret::Secret;

/// HMAC-SHA-256 over a counter.
#[derive(Debug)]
pub struct Dice {
    key: Secret,
    count: u64,
}

impl Dice {
    pub fn new(seed: [u8; 32]) -> Self {
        Self {
            key: Secret::from_key(&seed),
            count: 0,
        }
    }

    pub fn bytes(&mut self) -> [u8; 32] {
        self.count += 1;
        self.key.sign(&self.count.to_be_bytes())
    }

    pub fn number(&mut self) -> u64 {
        BigEndian::read_u64(&self.bytes())
    }
}
