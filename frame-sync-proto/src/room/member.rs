//! Who is in a room.

use std::fmt;

use crate::codec::{Malformed, Put, Reader, Wire, wire_struct};
use crate::digest::Digest;
use crate::ids::Seat;

/// Names one member of a room, whatever their label. It outlasts a lost link and a change of relay.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MemberId(pub u32);

wire_struct!(MemberId { 0 });

impl MemberId {
    /// The id of the client that holds this secret.
    #[doc(hidden)]
    pub fn of(token: &[u8; 16]) -> Self {
        let Digest([a, b, c, d, ..]) = Digest::of(token);
        Self(u32::from_be_bytes([a, b, c, d]))
    }
}

impl fmt::Display for MemberId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A player's own words, of up to `MAX` bytes. A space stands for each character that could steer a
/// terminal, break a line or turn the text around it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Text<const MAX: usize>(String);

#[allow(missing_docs)]
impl<const MAX: usize> Text<MAX> {
    /// `None` if it is too long.
    pub fn new(text: &str) -> Option<Self> {
        let steers = |c: char| {
            c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
        };
        (text.len() <= MAX).then(|| Self(text.replace(steers, " ")))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl<const MAX: usize> Wire<'_> for Text<MAX> {
    fn write(&self, out: &mut Vec<u8>) {
        out.put(&self.0);
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, Malformed> {
        Self::new(reader.get()?).ok_or(Malformed("a text is too long"))
    }
}

/// What a member says of themselves.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Profile {
    pub label: Text<{ Self::MAX_LABEL }>,
    pub data: Vec<u8>,
}

#[allow(missing_docs)]
impl Profile {
    pub const MAX_LABEL: usize = 100;
    pub const MAX_DATA: usize = 256;
}

impl Wire<'_> for Profile {
    fn write(&self, out: &mut Vec<u8>) {
        out.put(&self.label).put(&self.data);
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, Malformed> {
        let (label, data): (_, &[u8]) = (reader.get()?, reader.get()?);
        let data = (data.len() <= Self::MAX_DATA).then(|| data.to_vec());
        let data = data.ok_or(Malformed("a member's data is too long"))?;
        Ok(Self { label, data })
    }
}

/// One member of a room.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Member {
    /// Who it is.
    pub id: MemberId,
    /// Their seat in the room's matches; `None` for one who watches.
    pub seat: Option<Seat>,
    /// They are ready for the next match.
    pub is_ready: bool,
    /// They have lost their link, and their place is kept for them.
    pub is_away: bool,
    #[doc(hidden)]
    pub profile: Profile,
}

wire_struct!(Member {
    id,
    seat,
    is_ready,
    is_away,
    profile
});

impl Member {
    #[doc(hidden)]
    pub fn new(id: MemberId, seat: Option<Seat>, profile: Profile) -> Self {
        Self {
            id,
            seat,
            is_ready: false,
            is_away: false,
            profile,
        }
    }

    /// The name that they chose. Others may have the same. It has no control characters, but may
    /// hold markup, so show it as plain text.
    pub fn label(&self) -> &str {
        self.profile.label.as_str()
    }

    /// Their own bytes, such as a team or a colour. They may be anything.
    pub fn data(&self) -> &[u8] {
        &self.profile.data
    }
}
