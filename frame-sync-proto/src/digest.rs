//! A short hash that stands for longer bytes.
#![allow(missing_docs)]

use std::fmt;

use sha2::{Digest as _, Sha256};

use crate::codec::wire_struct;

/// The first 16 bytes of a SHA-256 hash. It displays as hexadecimal digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Digest(pub [u8; 16]);

wire_struct!(Digest { 0 });

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        let hash = Sha256::digest(bytes);
        Self(std::array::from_fn(|index| hash[index]))
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", u128::from_be_bytes(self.0))
    }
}
