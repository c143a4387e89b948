//! The parameters of a match, on which all its tickets must agree.

use std::time::Duration;

use crate::codec::{Malformed, Put, Reader, Wire, wire_struct};
use crate::digest::SaveId;
use crate::ids::{Frame, Instance, Seat};
use crate::period::Period;
use crate::speed::{Speed, SpeedBy};

/// The parameters of a match. Every ticket of the match carries the same ones.
///
/// Values are checked where the parameters are used: when a ticket is signed or read, and when an
/// offline match is made.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Params {
    pub(crate) match_id: String,
    pub(crate) seats: u32,
    pub(crate) period: Period,
    pub(crate) multiple: u32,
    pub(crate) build: String,
    pub(crate) checksum_ms: u32,
    pub(crate) spectator_delay_ms: u32,
    pub(crate) max_pause_ms: u32,
    pub(crate) pauses: u32,
    pub(crate) load_timeout_ms: u32,
    pub(crate) min_seats: u32,
    pub(crate) host_starts: bool,
    pub(crate) data: String,
    pub(crate) additions: Additions,
    asked: Asked,
}

/// The parameters that version 1 replays lack. They come last, and take no bytes while all are unset.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Additions {
    pub(crate) speed_by: SpeedBy,
    pub(crate) slow_down_to: Option<u32>,
    pub(crate) save: Option<SaveId>,
}

impl Wire<'_> for Additions {
    fn write(&self, out: &mut Vec<u8>) {
        if *self != Self::default() {
            out.put(&self.speed_by)
                .put(&self.slow_down_to)
                .put(&self.save);
        }
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, Malformed> {
        if reader.is_empty() {
            return Ok(Self::default());
        }
        Ok(Self {
            speed_by: reader.get()?,
            slow_down_to: reader.get()?,
            save: reader.get()?,
        })
    }
}

/// What the setters were given beyond the values themselves. It is neither sent nor compared.
#[derive(Clone, Debug, Default, Eq)]
struct Asked {
    min_seats: bool,
}

impl PartialEq for Asked {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Wire<'_> for Asked {
    fn write(&self, _: &mut Vec<u8>) {}

    fn read(_: &mut Reader<'_>) -> Result<Self, Malformed> {
        Ok(Self::default())
    }
}

wire_struct!(Params {
    match_id,
    seats,
    period,
    multiple,
    build,
    checksum_ms,
    spectator_delay_ms,
    max_pause_ms,
    pauses,
    load_timeout_ms,
    min_seats,
    host_starts,
    data,
    additions,
    asked
});

const HOUR_MS: u32 = 3_600_000;

fn to_ms(duration: Duration) -> u32 {
    duration.as_millis().try_into().unwrap_or(u32::MAX)
}

fn from_ms(ms: u32) -> Duration {
    Duration::from_millis(ms.into())
}

fn count(value: usize) -> u32 {
    value.try_into().unwrap_or(u32::MAX)
}

impl Params {
    /// A match of `seats` players (1 to 128) with the default for everything else.
    pub fn new(match_id: impl Into<String>, seats: usize) -> Self {
        Self {
            match_id: match_id.into(),
            seats: count(seats),
            period: Period::Milliseconds(66),
            multiple: 2,
            build: String::new(),
            checksum_ms: 1000,
            spectator_delay_ms: 0,
            max_pause_ms: 0,
            pauses: 10,
            load_timeout_ms: 60_000,
            min_seats: count(seats) / 2 + 1,
            host_starts: false,
            data: String::new(),
            additions: Additions::default(),
            asked: Asked::default(),
        }
    }

    /// Sets the match's id: 1 to 128 bytes of any text.
    pub fn with_match_id(self, match_id: impl Into<String>) -> Self {
        Self {
            match_id: match_id.into(),
            ..self
        }
    }

    /// Sets the time between frames: 10 to 1,000 whole milliseconds, 66 by default, or what
    /// [`with_tick_hz`](Self::with_tick_hz) can give. Any other is refused where the parameters are used.
    pub fn with_tick(self, tick: Duration) -> Self {
        let period = Period::from_duration(tick);
        Self { period, ..self }
    }

    /// Sets the time between frames by their exact rate: 1 to 240 a second. An action game sets the
    /// [multiple](Self::with_multiple) to 1 as well.
    pub fn with_tick_hz(self, hertz: u32) -> Self {
        let period = Period::from_hertz(hertz);
        Self { period, ..self }
    }

    /// Sets the logic steps that one frame makes: 1 to 64, 2 by default.
    pub fn with_multiple(self, multiple: u32) -> Self {
        Self { multiple, ..self }
    }

    /// Sets the game's version, of up to 128 bytes. Players with different builds share no match.
    pub fn with_build(self, build: impl Into<String>) -> Self {
        Self {
            build: build.into(),
            ..self
        }
    }

    /// Sets the time between checksums: 10 ms to a minute, 1 s by default.
    pub fn with_checksum_interval(self, interval: Duration) -> Self {
        Self {
            checksum_ms: to_ms(interval),
            ..self
        }
    }

    /// Sets how long the relay holds frames back from spectators: up to an hour, 0 by default.
    pub fn with_spectator_delay(self, delay: Duration) -> Self {
        Self {
            spectator_delay_ms: to_ms(delay),
            ..self
        }
    }

    /// Allows pauses of up to this long (an hour at most). By default there are none.
    pub fn with_max_pause(self, longest: Duration) -> Self {
        Self {
            max_pause_ms: to_ms(longest),
            ..self
        }
    }

    /// Sets how often each seat may pause: 10 times by default.
    pub fn with_pauses(self, pauses: u32) -> Self {
        Self { pauses, ..self }
    }

    /// Sets how long the start waits for seats that are not ready: up to an hour, 60 s by default.
    pub fn with_load_timeout(self, timeout: Duration) -> Self {
        Self {
            load_timeout_ms: to_ms(timeout),
            ..self
        }
    }

    /// Sets the fewest ready seats with which the match may start. The default is more than half of
    /// them, so that no minority can play the match by itself; in a room it is 1.
    pub fn with_min_seats(mut self, seats: usize) -> Self {
        (self.min_seats, self.asked.min_seats) = (count(seats), true);
        self
    }

    /// The parameters for a room, which can start with however few are there.
    #[doc(hidden)]
    pub fn for_room(self) -> Self {
        if self.asked.min_seats {
            self
        } else {
            self.with_min_seats(1)
        }
    }

    /// Makes the match start only when its lowest ready seat says so, with no load timeout.
    pub fn with_host_starts(self, host_starts: bool) -> Self {
        Self {
            host_starts,
            ..self
        }
    }

    /// Sets text that only the game reads, such as the map and the mode: up to 512 bytes.
    pub fn with_data(self, data: impl Into<String>) -> Self {
        Self {
            data: data.into(),
            ..self
        }
    }

    /// Sets who may change the match's speed: nobody by default.
    pub fn with_speed_by(mut self, who: SpeedBy) -> Self {
        self.additions.speed_by = who;
        self
    }

    /// Has the match follow its slowest machine, down to this percent of normal speed: 25 to 400. By
    /// default it waits for no one.
    pub fn with_slow_down_to(mut self, percent: u32) -> Self {
        self.additions.slow_down_to = Some(percent);
        self
    }

    /// Has the match go on from a [saved game](crate::SavedGame), which one of its players must have.
    pub fn with_save(mut self, id: SaveId) -> Self {
        self.additions.save = Some(id);
        self
    }

    /// The match's id.
    pub fn match_id(&self) -> &str {
        &self.match_id
    }

    /// How many seats the match has.
    pub fn seats(&self) -> usize {
        self.seats as usize
    }

    /// The time between frames, to the nearest nanosecond.
    pub fn tick(&self) -> Duration {
        self.period.duration()
    }

    /// The frames in a second, if that is a whole number.
    pub fn tick_hz(&self) -> Option<u32> {
        self.period.hertz()
    }

    /// The logic steps that one frame makes.
    pub fn multiple(&self) -> u32 {
        self.multiple
    }

    /// The game's version; empty if none was given.
    pub fn build(&self) -> &str {
        &self.build
    }

    /// The frames from one checksum to the next.
    pub fn checksum_frames(&self) -> u32 {
        self.frames_in(from_ms(self.checksum_ms)).max(1)
    }

    /// Whether clients report a checksum of their state after the last step of `frame`.
    pub fn is_checksum_frame(&self, frame: Frame) -> bool {
        frame.0.is_multiple_of(self.checksum_frames())
    }

    /// How long the relay holds frames back from spectators.
    pub fn spectator_delay(&self) -> Duration {
        from_ms(self.spectator_delay_ms)
    }

    /// The longest pause; zero if the match cannot be paused.
    pub fn max_pause(&self) -> Duration {
        from_ms(self.max_pause_ms)
    }

    /// How often each seat may pause.
    pub fn pauses(&self) -> u32 {
        self.pauses
    }

    /// How long the start waits for seats that are not ready.
    pub fn load_timeout(&self) -> Duration {
        from_ms(self.load_timeout_ms)
    }

    /// The fewest ready seats with which the match may start.
    pub fn min_seats(&self) -> usize {
        self.min_seats as usize
    }

    /// Whether the match starts only when its lowest ready seat says so.
    pub fn host_starts(&self) -> bool {
        self.host_starts
    }

    /// The text that only the game reads.
    pub fn data(&self) -> &str {
        &self.data
    }

    /// Who may change the match's speed.
    pub fn speed_by(&self) -> SpeedBy {
        self.additions.speed_by
    }

    /// The percent of normal speed down to which the match follows its slowest machine, if it does.
    pub fn slow_down_to(&self) -> Option<u32> {
        self.additions.slow_down_to
    }

    /// The saved game that the match goes on from.
    pub fn save(&self) -> Option<SaveId> {
        self.additions.save
    }

    /// The parameters for a game that says that it is this `build`, or why it has no place in the match.
    #[doc(hidden)]
    pub fn for_build(self, build: &str) -> Result<Self, String> {
        if !self.build.is_empty() && self.build != build {
            return Err(format!(
                "this is build {build:?} of the game, and the match is for build {:?}; update the older one",
                self.build
            ));
        }
        let params = self.with_build(build);
        params.check().map(|()| params)
    }

    /// The whole frames that fit into `duration`.
    #[doc(hidden)]
    pub fn frames_in(&self, duration: Duration) -> u32 {
        self.period.frames_in(duration)
    }

    /// The time that `frames` frames take.
    #[doc(hidden)]
    pub fn time_of(&self, frames: u32) -> Duration {
        self.period.times(frames)
    }

    /// For how many of the latest checksum frames a report still counts.
    #[doc(hidden)]
    pub fn open_checksums(&self) -> u32 {
        (self.frames_in(Duration::from_secs(10)) / self.checksum_frames()).max(32)
    }

    /// Names the first value that is out of range, by its claim.
    #[doc(hidden)]
    pub fn check(&self) -> Result<(), String> {
        self.period.check()?;
        let (slowest, fastest) = Speed::RANGE.into_inner();
        let floor = self.slow_down_to().unwrap_or(slowest);
        let ranges = [
            ("the length of `match`", count(self.match_id.len()), 1, 128),
            ("`seats`", self.seats, 1, Seat::LIMIT as u32),
            ("`multiple`", self.multiple, 1, 64),
            ("the length of `build`", count(self.build.len()), 0, 128),
            ("`checksum_ms`", self.checksum_ms, 10, 60_000),
            ("`spectator_delay_ms`", self.spectator_delay_ms, 0, HOUR_MS),
            ("`max_pause_ms`", self.max_pause_ms, 0, HOUR_MS),
            ("`load_timeout_ms`", self.load_timeout_ms, 0, HOUR_MS),
            ("`min_seats`", self.min_seats, 1, self.seats),
            ("the length of `data`", count(self.data.len()), 0, 512),
            ("`slow_down_to`", floor, slowest, fastest),
        ];
        match ranges
            .iter()
            .find(|(_, value, low, high)| value < low || value > high)
        {
            Some((name, value, low, high)) => Err(format!(
                "{name} is {value}, but must be from {low} to {high}"
            )),
            None => Ok(()),
        }
    }
}

/// What is fixed for one run of a match.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setup {
    params: Params,
    instance: Instance,
    /// The bytes that the chain and the seals cover.
    encoded: Vec<u8>,
}

#[allow(missing_docs)]
impl Setup {
    /// The version of the log's entries and checkpoint.
    const LOG_VERSION: u8 = 1;

    pub fn new(params: Params, instance: Instance) -> Self {
        let mut encoded = Vec::new();
        encoded.put(&Self::LOG_VERSION).put(&instance).put(&params);
        Self {
            params,
            instance,
            encoded,
        }
    }

    pub fn params(&self) -> &Params {
        &self.params
    }

    pub fn instance(&self) -> Instance {
        self.instance
    }

    pub(crate) fn encoded(&self) -> &[u8] {
        &self.encoded
    }
}

impl Wire<'_> for Setup {
    fn write(&self, out: &mut Vec<u8>) {
        out.put(&self.encoded);
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, Malformed> {
        let encoded: &[u8] = reader.get()?;
        if encoded.len() > 4096 {
            return Err(Malformed("the match's parameters are too long"));
        }
        let mut fields = Reader::new(encoded);
        if fields.get::<u8>()? != Self::LOG_VERSION {
            return Err(Malformed(
                "the match's log has a version that this one does not know",
            ));
        }
        let (instance, params): (Instance, Params) = (fields.get()?, fields.get()?);
        params
            .check()
            .map_err(|_| Malformed("a parameter of the match is out of range"))?;
        Ok(Self {
            params,
            instance,
            encoded: encoded.to_vec(),
        })
    }
}
