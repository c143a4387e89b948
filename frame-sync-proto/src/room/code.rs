//! The code by which players find a room.

use std::fmt::{self, Write};
use std::str::FromStr;

use crate::codec::{Malformed, Put, Reader, Wire};
use crate::secret::Secret;

/// Crockford's base 32, which leaves out I, L, O and U.
const ALPHABET: &[u8; 32] = b"0123456789ABCDEFGHJKMNPQRSTVWXYZ";
const LENGTH: usize = 9;
const BITS: usize = 5 * LENGTH;

/// A room's code, such as `K7M-2QX-9FD`. Whoever has it can enter the room, so `Debug` hides it.
///
/// Parsing ignores case, spaces and dashes, and takes O for 0, and I and L for 1.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct RoomCode(u64);

/// A text that cannot be a room's code.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("that is not a room's code: {0}")]
pub struct RoomCodeError(String);

impl RoomCode {
    /// The code of the room with this id, on every relay that has `secret`. What is signed here has
    /// a space, so no ticket has it as its signature.
    #[doc(hidden)]
    pub fn derive(secret: &Secret, room: u64) -> Self {
        let hash = secret.sign(format!("frame-sync room {room:016x}").as_bytes());
        Self(u64::from_be_bytes(std::array::from_fn(|index| hash[index])) >> (64 - BITS))
    }
}

impl FromStr for RoomCode {
    type Err = RoomCodeError;

    fn from_str(typed: &str) -> Result<Self, RoomCodeError> {
        // Phones and chat programs turn a hyphen into other dashes, and add invisible marks.
        let is_filler = |c: char| {
            c.is_whitespace()
                || matches!(c, '-' | '\u{200b}'..='\u{2015}' | '\u{2212}' | '\u{feff}')
        };
        let (mut number, mut length) = (0_u64, 0);
        for typed in typed.chars().filter(|c| !is_filler(*c)) {
            let meant = match typed.to_ascii_uppercase() {
                'O' => '0',
                'I' | 'L' => '1',
                other => other,
            };
            let digit = ALPHABET.iter().position(|c| char::from(*c) == meant);
            let digit = digit.ok_or_else(|| RoomCodeError(format!("no code has {typed:?}")))?;
            (number, length) = (number << 5 | digit as u64, length + 1);
        }
        match length {
            LENGTH => Ok(Self(number)),
            _ => Err(RoomCodeError(format!(
                "it has {length} letters and digits, and a code has {LENGTH}"
            ))),
        }
    }
}

impl fmt::Display for RoomCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for place in (0..LENGTH).rev() {
            f.write_char(ALPHABET[(self.0 >> (5 * place)) as usize % 32].into())?;
            if place > 0 && place % 3 == 0 {
                f.write_char('-')?;
            }
        }
        Ok(())
    }
}

impl fmt::Debug for RoomCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("RoomCode(..)")
    }
}

impl Wire<'_> for RoomCode {
    fn write(&self, out: &mut Vec<u8>) {
        out.put(&self.0);
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, Malformed> {
        let number = Some(reader.get::<u64>()?).filter(|number| number >> BITS == 0);
        number.map(Self).ok_or(Malformed("a code is too long"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_is_read_as_people_type_it() {
        let code: RoomCode = "K10-2QX-9FD".parse().unwrap();
        assert_eq!(code.to_string(), "K10-2QX-9FD");
        for typed in ["k102qx9fd", " K lO 2qx\u{2013}9fd\n", "kio-2QX--9FD"] {
            assert_eq!(typed.parse(), Ok(code), "{typed}");
        }
        for (typed, cause) in [
            ("", "it has 0 letters"),
            ("K10-2QX-9F", "it has 8 letters"),
            ("K10-2QX-9FDK10-2QX-9FD", "it has 18 letters"),
            ("K10-2QX-9FU", "no code has 'U'"),
        ] {
            let error = typed.parse::<RoomCode>().unwrap_err();
            assert!(error.to_string().contains(cause), "{error}");
        }
    }

    #[test]
    fn every_bit_of_a_code_depends_on_the_room_and_reads_back() {
        let secret = Secret::from_key(b"key");
        let codes = (0..64).map(|room| RoomCode::derive(&secret, room));
        let mut seen = (0, 0);
        for code in codes {
            assert_eq!(code.to_string().parse(), Ok(code));
            seen = (seen.0 | code.0, seen.1 | !code.0);
        }
        assert_eq!(seen, ((1 << BITS) - 1, u64::MAX));
    }
}
