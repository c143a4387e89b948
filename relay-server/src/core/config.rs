//! What a relay is set up with.

use std::time::Duration;

use frame_sync_proto::internal::{MAX_MESSAGE, MAX_SNAPSHOT, Rates};
use frame_sync_proto::{Seat, Secret};

/// The bounds on what clients can ask of a relay. Start from the default and change fields.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Seats in a match: 128, which is also the most.
    pub seats: usize,
    /// Spectators of a match: 256.
    pub spectators: usize,
    /// A ticket: 1,127 bytes, which is also the most.
    pub ticket_bytes: usize,
    /// The shortest tick that a ticket may ask for: 10 ms, which is also the least.
    pub shortest_tick: Duration,
    /// The longest tick that a ticket may ask for: 1 s, which is also the most.
    pub longest_tick: Duration,
    /// A command, and a seat's start data: 4 KiB.
    pub command_bytes: usize,
    /// One seat's commands a second, in a bucket 1 s deep; the rest wait. 256.
    pub commands_per_second: u32,
    /// One seat's command bytes a second, in a bucket 1 s deep; the rest wait. 16 KiB.
    pub bytes_per_second: usize,
    /// The commands of one frame, shared fairly among the seats: 16 KiB.
    pub frame_bytes: usize,
    /// How far ahead a command may aim: 2 s.
    pub aim: Duration,
    /// One client's side messages a second, each counted with 64 bytes more; the rest wait. 8 KiB.
    pub side_bytes_per_second: usize,
    /// A compressed snapshot: 16 MiB, which is also the most.
    pub snapshot_bytes: usize,
    /// How often a seat may diverge, with under five minutes between, before it is removed: 3.
    pub repairs: u32,
    /// The history of a match: 64 MiB. Past it, a rejoin needs a snapshot.
    pub history_bytes: usize,
    /// The silence after which a seat drops: 15 s.
    pub silence: Duration,
    /// How long a match with no player connected is kept, and the place of a room's member who is
    /// away: 120 s.
    pub empty_timeout: Duration,
    /// The longest match: 12 h.
    pub longest_match: Duration,
    /// Connections: 16,384; at most 60,000.
    pub connections: usize,
    /// Matches: 4,096.
    pub matches: usize,
    /// Memory for histories, snapshots and queues: 4 GiB. Past it, new matches are refused and the
    /// longest histories are cut.
    pub memory_bytes: u64,
    /// Ended matches that are remembered, so that their tickets cannot begin them again: 250,000.
    /// Past it, those whose tickets expire first are forgotten.
    pub remembered_matches: usize,
    /// Rooms: 10,000.
    pub rooms: usize,
    /// The rooms that one address has made: 16. For each, it may have 16 connections to a worker
    /// for rooms and their matches, and start 2 matches a minute. An IPv6 /56 is one address.
    pub rooms_per_address: usize,
    /// Wrong codes from one address, in a bucket a minute deep: 10.
    pub guesses_per_minute: u32,
    /// How long a room with no match running is kept while nobody does anything in it: 30 min.
    pub room_idle: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        let rates = Rates::default();
        Self {
            seats: Seat::LIMIT,
            spectators: 256,
            ticket_bytes: 1_127,
            shortest_tick: Duration::from_millis(10),
            longest_tick: Duration::from_secs(1),
            command_bytes: rates.command_bytes as usize,
            commands_per_second: rates.commands_per_second,
            bytes_per_second: rates.bytes_per_second as usize,
            frame_bytes: rates.frame_bytes as usize,
            aim: Duration::from_millis(rates.aim_ms.into()),
            side_bytes_per_second: 8 * 1024,
            snapshot_bytes: MAX_SNAPSHOT,
            repairs: 3,
            history_bytes: 64 * 1024 * 1024,
            silence: Duration::from_secs(15),
            empty_timeout: Duration::from_secs(120),
            longest_match: Duration::from_secs(12 * 3600),
            connections: 16_384,
            matches: 4096,
            memory_bytes: 4 << 30,
            remembered_matches: 250_000,
            rooms: 10_000,
            rooms_per_address: 16,
            guesses_per_minute: 10,
            room_idle: Duration::from_secs(30 * 60),
        }
    }
}

impl Limits {
    pub(super) fn rates(&self) -> Rates {
        Rates {
            command_bytes: self.command_bytes as u32,
            commands_per_second: self.commands_per_second,
            bytes_per_second: self.bytes_per_second as u32,
            frame_bytes: self.frame_bytes as u32,
            aim_ms: self.aim.as_millis() as u32,
        }
    }

    fn validate(&self) -> Result<(), ConfigError> {
        const DAY_MS: u128 = 86_400_000;
        let size = |value: usize| value as u128;
        // A frame holds its commands, and at worst the start data of every seat.
        let start_room = size(MAX_MESSAGE - 1024).saturating_sub(size(self.frame_bytes));
        let largest_command = (start_room / size(self.seats).max(1)).saturating_sub(32);
        let ranges = [
            ("seats", size(self.seats), 1, size(Seat::LIMIT), ""),
            ("spectators", size(self.spectators), 0, 60_000, ""),
            ("ticket_bytes", size(self.ticket_bytes), 100, 1_127, ""),
            (
                "shortest_tick",
                self.shortest_tick.as_millis(),
                10,
                1000,
                " ms",
            ),
            (
                "longest_tick",
                self.longest_tick.as_millis(),
                self.shortest_tick.as_millis(),
                1000,
                " ms",
            ),
            ("frame_bytes", size(self.frame_bytes), 64, 256 * 1024, ""),
            (
                "command_bytes",
                size(self.command_bytes),
                1,
                largest_command.min(64 * 1024),
                "",
            ),
            (
                "commands_per_second",
                self.commands_per_second.into(),
                1,
                65_536,
                "",
            ),
            (
                "bytes_per_second",
                size(self.bytes_per_second),
                1,
                256 * 1024,
                "",
            ),
            ("aim", self.aim.as_millis(), 0, 60_000, " ms"),
            (
                "side_bytes_per_second",
                size(self.side_bytes_per_second),
                64,
                1 << 20,
                "",
            ),
            (
                "snapshot_bytes",
                size(self.snapshot_bytes),
                0,
                size(MAX_SNAPSHOT),
                "",
            ),
            ("silence", self.silence.as_millis(), 2000, 600_000, " ms"),
            (
                "empty_timeout",
                self.empty_timeout.as_millis(),
                0,
                DAY_MS,
                " ms",
            ),
            (
                "longest_match",
                self.longest_match.as_millis(),
                1000,
                30 * DAY_MS,
                " ms",
            ),
            ("connections", size(self.connections), 1, 60_000, ""),
            ("matches", size(self.matches), 1, 60_000, ""),
            ("rooms", size(self.rooms), 1, 60_000, ""),
            (
                "rooms_per_address",
                size(self.rooms_per_address),
                1,
                60_000,
                "",
            ),
            (
                "guesses_per_minute",
                self.guesses_per_minute.into(),
                1,
                60_000,
                "",
            ),
            (
                "room_idle",
                self.room_idle.as_millis(),
                1000,
                30 * DAY_MS,
                " ms",
            ),
        ];
        match ranges
            .iter()
            .find(|(_, value, low, high, _)| value < low || value > high)
        {
            Some((name, value, low, high, unit)) => Err(ConfigError(format!(
                "the limit `{name}` is {value}{unit}, but must be from {low} to {high}{unit}"
            ))),
            None => Ok(()),
        }
    }
}

/// A setting that a relay cannot run with.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(pub(crate) String);

/// How a relay lets clients in, and how much it lets them do.
#[derive(Clone, Debug)]
pub struct Config {
    pub(crate) secrets: Vec<Secret>,
    pub(crate) audience: Option<String>,
    pub(crate) open: bool,
    pub(crate) rooms: bool,
    pub(crate) record: bool,
    pub(crate) inspect: bool,
    pub(crate) confirm_results: bool,
    pub(crate) ack_every_frame: bool,
    pub(crate) limits: Limits,
}

impl Config {
    /// A relay for tickets that `secret` signed.
    pub fn new(secret: Secret) -> Self {
        Self {
            open: false,
            ..Self::open().secret(secret)
        }
    }

    /// A relay with [rooms](Self::rooms) that anyone can enter without a code. For a LAN.
    pub fn open() -> Self {
        Self {
            secrets: Vec::new(),
            audience: None,
            open: true,
            rooms: false,
            record: false,
            inspect: false,
            confirm_results: false,
            ack_every_frame: false,
            limits: Limits::default(),
        }
    }

    /// Whether anyone may make a room, whose members get tickets that the first secret signs.
    pub fn rooms(self, rooms: bool) -> Self {
        Self { rooms, ..self }
    }

    /// Accepts tickets of one more secret. Each needs a name of its own, but for one.
    pub fn secret(mut self, secret: Secret) -> Self {
        self.secrets.push(secret);
        self
    }

    /// Accepts only tickets whose `aud` names `audience`. By default `aud` is not looked at.
    pub fn audience(mut self, audience: impl Into<String>) -> Self {
        self.audience = Some(audience.into());
        self
    }

    /// Whether the relay gives out each match's replay, as [`Event::Replay`](crate::Event::Replay).
    pub fn record(self, record: bool) -> Self {
        Self { record, ..self }
    }

    /// Keeps each outcome from its players until the owner has stored the result and called
    /// [`confirm_result`](crate::Server::confirm_result), or 30 s have passed. At a shutdown the
    /// wait is 1 s, so go on taking events while another thread calls
    /// [`shutdown`](crate::Server::shutdown).
    pub fn confirm_results(self, confirm_results: bool) -> Self {
        Self {
            confirm_results,
            ..self
        }
    }

    /// Has the sides of a desync describe their states, for the program's viewer.
    #[doc(hidden)]
    pub fn inspect(self, inspect: bool) -> Self {
        Self { inspect, ..self }
    }

    /// Has every frame ask for an ack, so that the saving can be measured.
    #[doc(hidden)]
    pub fn ack_every_frame(self, ack_every_frame: bool) -> Self {
        Self {
            ack_every_frame,
            ..self
        }
    }

    /// Replaces the default limits.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Names the first setting that is out of range.
    pub fn validate(&self) -> Result<(), ConfigError> {
        for (index, secret) in self.secrets.iter().enumerate() {
            if self.secrets[..index]
                .iter()
                .any(|earlier| earlier.id() == secret.id())
            {
                let name = secret
                    .id()
                    .map_or("no name".into(), |id| format!("the name {id:?}"));
                return Err(ConfigError(format!(
                    "two secrets have {name}; a ticket picks its secret by name, as `kid`"
                )));
            }
        }
        if self.open && self.audience.is_some() {
            let cure = "an open relay signs its own tickets; leave out `audience`";
            return Err(ConfigError(cure.into()));
        }
        self.limits.validate()
    }
}
