//! How fast a match's frames come. Nothing in its simulation depends on that.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;
use std::time::Duration;

use crate::codec::{Malformed, Put, Reader, Wire, wire_enum};

/// Who may set a match's speed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum SpeedBy {
    /// No player.
    #[default]
    Nobody,
    /// The lowest seat that has joined and not gone for good.
    Host,
    /// Every player.
    Anyone,
}

wire_enum!(SpeedBy { 0 => Nobody, 1 => Host, 2 => Anyone });

impl fmt::Display for SpeedBy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Nobody => "nobody",
            Self::Host => "host",
            Self::Anyone => "anyone",
        })
    }
}

impl FromStr for SpeedBy {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut all = [Self::Nobody, Self::Host, Self::Anyone].into_iter();
        all.find(|who| who.to_string() == text)
            .ok_or("it must be nobody, host or anyone")
    }
}

/// A match's speed, in percent of the rate that its tick gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Speed {
    /// What the players have set.
    pub chosen: u32,
    /// At which frames come. It is less while the match follows a slow machine.
    pub actual: u32,
}

#[allow(missing_docs)]
impl Speed {
    pub const RANGE: RangeInclusive<u32> = 25..=400;
    pub const NORMAL: Self = Self {
        chosen: 100,
        actual: 100,
    };

    /// The real time that `game_time` takes.
    pub fn scale(self, game_time: Duration) -> Duration {
        game_time * 100 / self.actual
    }
}

impl Default for Speed {
    fn default() -> Self {
        Self::NORMAL
    }
}

impl Wire<'_> for Speed {
    fn write(&self, out: &mut Vec<u8>) {
        out.put(&self.chosen).put(&self.actual);
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, Malformed> {
        let (chosen, actual) = (reader.get()?, reader.get()?);
        (Self::RANGE.contains(&chosen) && Self::RANGE.contains(&actual))
            .then_some(Self { chosen, actual })
            .ok_or(Malformed("a speed is out of range"))
    }
}
