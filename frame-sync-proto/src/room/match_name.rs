//! The id of a room's match, from which any relay can tell the room.
#![allow(missing_docs)]

use std::fmt;

/// `GAME#`, and then the other fields in 16, 4 and 6 hexadecimal digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MatchName<'a> {
    pub game: &'a str,
    /// Random, and no secret.
    pub room: u64,
    /// Counts the room's matches, from 1.
    pub round: u16,
    /// Tells apart two copies of a room that start the same round. 24 bits.
    pub nonce: u32,
}

impl<'a> MatchName<'a> {
    /// The longest label of a game, in bytes.
    pub const MAX_GAME: usize = 100;

    pub fn parse(match_id: &'a str) -> Option<Self> {
        let (game, digits) = match_id.rsplit_once('#')?;
        let is_whole = digits.len() == 26 && digits.bytes().all(|byte| byte.is_ascii_hexdigit());
        let number = u128::from_str_radix(digits, 16).ok().filter(|_| is_whole)?;
        Some(Self {
            game,
            room: (number >> 40) as u64,
            round: (number >> 24) as u16,
            nonce: number as u32 & 0xff_ffff,
        })
    }
}

impl fmt::Display for MatchName<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let nonce = self.nonce & 0xff_ffff;
        let Self { room, round, .. } = self;
        write!(f, "{}#{room:016x}{round:04x}{nonce:06x}", self.game)
    }
}
