//! The limits on a seat, and the two ways to fall foul of them.

use std::time::Duration;

use crate::codec::wire_struct;
use crate::params::Params;

/// The limits on commands. The relay tells its clients, so that they keep within them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rates {
    /// The largest command, and the largest start data.
    pub command_bytes: u32,
    pub commands_per_second: u32,
    pub bytes_per_second: u32,
    pub frame_bytes: u32,
    /// How far ahead a command may aim.
    pub aim_ms: u32,
}

wire_struct!(Rates {
    command_bytes,
    commands_per_second,
    bytes_per_second,
    frame_bytes,
    aim_ms
});

impl Default for Rates {
    fn default() -> Self {
        Self {
            command_bytes: 4096,
            commands_per_second: 256,
            bytes_per_second: 16 * 1024,
            frame_bytes: 16 * 1024,
            aim_ms: 2000,
        }
    }
}

impl Rates {
    /// Whether a seat may have this much sent and not yet in the log: two seconds' worth.
    pub fn window_holds(&self, commands: usize, bytes: usize) -> bool {
        let most_bytes = self.bytes_per_second.max(self.command_bytes);
        commands as u64 <= 2 * u64::from(self.commands_per_second)
            && bytes as u64 <= 2 * u64::from(most_bytes)
    }

    /// How many frames ahead a command may aim.
    pub fn aim_frames(&self, params: &Params) -> u32 {
        params
            .frames_in(Duration::from_millis(self.aim_ms.into()))
            .max(1)
    }
}

/// A later client has taken the seat.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Replaced;

/// A command was too large, or did not fit into the seat's window.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Overrun;
