//! Bytes on the wire, parsed once into validated types. `docs/fsp-wire.md` is the standard.

pub(crate) mod cursor;
pub(crate) mod frame;
pub(crate) mod handshake;
pub(crate) mod packet;
pub(crate) mod payload;

/// The version of the wire protocol that this library speaks.
pub const PROTOCOL_VERSION: u8 = 2;

/// The length of the cipher's authentication tag.
pub(crate) const TAG_LEN: usize = 16;

/// A rule of the protocol that an authenticated peer broke. It ends the connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Violation(pub(crate) &'static str);

/// The number nearest to `expected` whose low `bits` bits are `truncated`.
pub(crate) fn expand(truncated: u64, bits: u32, expected: u64) -> u64 {
    expand_from(truncated, bits, expected.saturating_sub(1 << (bits - 1)))
}

/// The first number from `floor` on whose low `bits` bits are `truncated`.
pub(crate) fn expand_from(truncated: u64, bits: u32, floor: u64) -> u64 {
    floor + (truncated.wrapping_sub(floor) & ((1 << bits) - 1))
}
