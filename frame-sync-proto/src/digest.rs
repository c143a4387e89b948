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

/// Names a [`SavedGame`](crate::SavedGame). As text, it is the first 32 hexadecimal digits of its
/// file's SHA-256 hash.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct SaveId(Digest);

wire_struct!(SaveId { 0 });

impl SaveId {
    #[doc(hidden)]
    pub fn of(file: &[u8]) -> Self {
        Self(Digest::of(file))
    }
}

impl fmt::Display for SaveId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.0)
    }
}

impl fmt::Debug for SaveId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}")
    }
}

impl std::str::FromStr for SaveId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_id = text.len() == 32 && text.bytes().all(|digit| digit.is_ascii_hexdigit());
        let number = u128::from_str_radix(text, 16).ok().filter(|_| is_id);
        let id = number.map(|number| Self(Digest(number.to_be_bytes())));
        id.ok_or("a saved game's id is 32 hexadecimal digits")
    }
}
