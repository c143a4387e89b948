//! A client's settings.

use std::path::PathBuf;
use std::time::Duration;

use frame_sync_proto::internal::Rates;
use frame_sync_proto::{Params, SavedGame};
#[cfg(not(target_family = "wasm"))]
use fsp::Via;
use fsp::{AckProfile, MAX_PATHS, PathMode};

use crate::session::Options;
use crate::{Buffer, Error};

/// A client's settings. The defaults suit most games.
///
/// ```
/// use frame_sync_client::Config;
///
/// let config = Config::default().start_data(*b"wizard").record("last.replay");
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Config {
    pub(crate) session: Options,
    /// What the first paths are. The others are [`Via::Any`].
    #[cfg(not(target_family = "wasm"))]
    pub(crate) vias: Vec<Via>,
    #[cfg(target_family = "wasm")]
    pub(crate) only_carrier: Option<fsp::Carrier>,
    pub(crate) start_data: Option<Vec<u8>>,
    pub(crate) build: Option<String>,
    pub(crate) saved_game: Option<SavedGame>,
    pub(crate) buffer: Buffer,
    pub(crate) time_budget: Duration,
    /// `None` leaves it to whether the game has rollback.
    pub(crate) prediction: Option<bool>,
    pub(crate) input_delay: u8,
    pub(crate) max_rollback: Option<u8>,
    pub(crate) max_state: usize,
    pub(crate) record: Option<PathBuf>,
    pub(crate) record_snapshots: Option<Duration>,
    pub(crate) dump_dir: Option<PathBuf>,
    pub(crate) offline_seed: Option<u64>,
    #[cfg(feature = "sim")]
    pub(crate) link: Option<(fsp::sim::Link, u64)>,
    #[cfg(feature = "sim")]
    pub(crate) second_link: Option<fsp::sim::Link>,
}

/// Far longer than any match, and short enough to add to any `Instant`.
const LONGEST_WAIT: Duration = Duration::from_secs(365 * 24 * 3600);

impl Default for Config {
    fn default() -> Self {
        Self {
            session: Options::default(),
            #[cfg(not(target_family = "wasm"))]
            vias: Vec::new(),
            #[cfg(target_family = "wasm")]
            only_carrier: None,
            start_data: Some(Vec::new()),
            build: None,
            saved_game: None,
            buffer: Buffer::Adaptive,
            time_budget: Duration::from_millis(8),
            prediction: None,
            input_delay: 0,
            max_rollback: None,
            max_state: 64 << 20,
            record: None,
            record_snapshots: None,
            dump_dir: None,
            offline_seed: None,
            #[cfg(feature = "sim")]
            link: None,
            #[cfg(feature = "sim")]
            second_link: None,
        }
    }
}

impl Config {
    /// Makes the client ready at once, with this start data (a loadout, a name; up to 4 KiB). By
    /// default it is ready at once, with none.
    pub fn start_data(mut self, data: impl Into<Vec<u8>>) -> Self {
        self.start_data = Some(data.into());
        self
    }

    /// Keeps the client loading until it calls [`ready`](crate::Client::ready).
    pub fn manual_ready(mut self) -> Self {
        self.start_data = None;
        self
    }

    /// States the game's own version, of up to 128 bytes. The client is refused if its ticket names
    /// another. Where tickets name none, the build of more than half of the seats is the match's.
    pub fn build(mut self, build: impl Into<String>) -> Self {
        self.build = Some(build.into());
        self
    }

    /// Brings the saved game that the match goes on from; players who lack it get it from one who has
    /// it. A ticket must [name it](Params::with_save). An offline match or `join_open` needs only this.
    pub fn saved_game(mut self, save: SavedGame) -> Self {
        self.saved_game = Some(save);
        self
    }

    /// Sets how much is held back to hide jitter: [`Buffer::Adaptive`] by default.
    pub fn buffer(mut self, buffer: Buffer) -> Self {
        self.buffer = buffer;
        self
    }

    /// Sets how long one [`update`](crate::Client::update) may spend on catching up: 8 ms by
    /// default. The steps of normal pace, and one more, may take longer, but on a machine that is
    /// [too slow](crate::Progress::is_too_slow) only as many as fit into the game time of two, or one.
    pub fn time_budget(mut self, budget: Duration) -> Self {
        self.time_budget = budget.min(LONGEST_WAIT);
        self
    }

    /// Turns [prediction](crate::Client::set_prediction) on or off. By default it is on for a game
    /// with [`Rollback`](crate::Rollback), and off for any other.
    pub fn prediction(mut self, on: bool) -> Self {
        self.prediction = Some(on);
        self
    }

    /// Sets the [input delay](crate::Client::set_input_delay): 0 frames by default.
    pub fn input_delay(mut self, frames: u8) -> Self {
        self.input_delay = frames;
        self
    }

    /// Sets the most steps by which the game runs ahead of the frames that have come, and so the
    /// deepest rollback. Past that it waits. The default is what fits into 600 ms and two ticks, and
    /// a game with [`Rollback`](crate::Rollback) never runs more than 127 ahead.
    pub fn max_rollback(mut self, steps: u8) -> Self {
        self.max_rollback = Some(steps);
        self
    }

    /// Sets how long acks wait for data to ride on: [`AckProfile::Cellular`] by default.
    pub fn ack_profile(mut self, profile: AckProfile) -> Self {
        self.session.ack_profile = profile;
        self
    }

    /// Adds a way to the relay, such as Wi-Fi or cellular: up to four, the preferred one first. A
    /// match goes on without a stall while any of them works. By default there is one,
    /// [`Via::Any`].
    ///
    /// ```
    /// use frame_sync_client::{Config, Via};
    ///
    /// let cellular = Via::Interface("pdp_ip0".into());
    /// let config = Config::default().path(Via::Any).path(cellular);
    /// ```
    #[cfg(not(target_family = "wasm"))]
    pub fn path(mut self, via: Via) -> Self {
        self.vias.push(via);
        self.session.paths = self
            .session
            .paths
            .max(u8::try_from(self.vias.len()).unwrap_or(u8::MAX));
        self
    }

    /// Has a browser use only this carrier. By default it uses WebTransport, and WebSocket whenever
    /// that does not answer.
    #[cfg(target_family = "wasm")]
    pub fn only_carrier(mut self, carrier: fsp::Carrier) -> Self {
        self.only_carrier = Some(carrier);
        self
    }

    /// Sets when a second [path](Self::path) is used: [`PathMode::Standby`] by default.
    pub fn path_mode(mut self, mode: PathMode) -> Self {
        self.session.path_mode = mode;
        self
    }

    /// Sets how long the first attempt waits for any relay to answer: 10 s by default. Slow lookups of
    /// their names may make it three times as long.
    pub fn connect_timeout(mut self, timeout: Duration) -> Self {
        self.session.connect_timeout = timeout.min(LONGEST_WAIT);
        self
    }

    /// Sets how long the client looks for a match that it has lost: 10 minutes by default.
    pub fn rejoin_timeout(mut self, timeout: Duration) -> Self {
        self.session.rejoin_timeout = timeout.min(LONGEST_WAIT);
        self
    }

    /// Sets the most bytes of frames that the client keeps, to replay from and to carry the match
    /// to another relay: 72 MiB by default, which holds all that a relay keeps by default.
    pub fn max_history(mut self, bytes: usize) -> Self {
        self.session.history_bytes = bytes;
        self
    }

    /// Sets the most bytes that a snapshot may decompress to: 64 MiB by default. A larger one
    /// is [rejected](crate::Event::SnapshotRejected).
    pub fn max_state(mut self, bytes: usize) -> Self {
        self.max_state = bytes;
        self
    }

    /// Records the match in the replay file `path`, for its owner alone. An earlier file of that
    /// name is kept under a number: `last.replay` becomes `last.1.replay`.
    ///
    /// It is written on a thread of its own, and is complete once the client has been dropped. A
    /// disk that hangs is not waited for, and is an [event](crate::Event::WriteFailed).
    pub fn record(mut self, path: impl Into<PathBuf>) -> Self {
        self.record = Some(path.into());
        self
    }

    /// Puts a snapshot into the recording about this often, so that its viewers can seek at once.
    /// By default there are none.
    pub fn record_snapshots(mut self, interval: Duration) -> Self {
        self.record_snapshots = Some(interval);
        self
    }

    /// After a desync, writes this client's state at the first checksum frame that differed into
    /// `directory`, for `relay-server explain`. For that the game is saved and
    /// [described](crate::OperationExecutor::describe) at every checksum frame, and the last 32 are kept.
    ///
    /// A client that is repaired also writes its own state and the agreed one as the game saved them,
    /// and after a match's first dispute every client writes its own. See [`Event::Dumped`](crate::Event::Dumped).
    pub fn dump_dir(mut self, directory: impl Into<PathBuf>) -> Self {
        self.dump_dir = Some(directory.into());
        self
    }

    /// Sets the seed of an offline match, which is random by default.
    pub fn offline_seed(mut self, seed: u64) -> Self {
        self.offline_seed = Some(seed);
        self
    }

    /// Puts the client's socket behind a simulated link, whose chances come from `seed`.
    #[cfg(feature = "sim")]
    pub fn link(mut self, link: fsp::sim::Link, seed: u64) -> Self {
        self.link = Some((link, seed));
        self
    }

    /// Gives the client a second [path](Self::path) unless it has one, and puts that behind a
    /// simulated link of its own.
    #[cfg(feature = "sim")]
    pub fn second_link(mut self, link: fsp::sim::Link) -> Self {
        self.link.get_or_insert((fsp::sim::Link::perfect(), 0));
        self.session.paths = self.session.paths.max(2);
        self.second_link = Some(link);
        self
    }

    /// The parameters of a match that this client makes itself, with its build and its saved game.
    pub(crate) fn complete(&self, mut params: Params) -> Result<Params, Error> {
        if let Some(save) = self.saved_game.as_ref().filter(|_| params.save().is_none()) {
            params = params.with_save(save.id());
        }
        self.check_save(&params)?;
        match &self.build {
            Some(build) => params.for_build(build).map_err(Error::Config),
            None => Ok(params),
        }
    }

    /// Checks that this game can start a match of `params` from its saved game, if it has one.
    pub(crate) fn check_save(&self, params: &Params) -> Result<(), Error> {
        let build = self.build.as_deref().unwrap_or(params.build());
        let fits = |save: &SavedGame| save.check_fit(&params.clone().with_build(build));
        Ok(self.saved_game.as_ref().map_or(Ok(()), fits)?)
    }

    pub(crate) fn validate(&self) -> Result<(), Error> {
        let (len, max) = (
            self.start_data.as_ref().map_or(0, Vec::len),
            Rates::default().command_bytes,
        );
        let fault = if len > max as usize {
            format!("the start data has {len} bytes, and the limit is {max}")
        } else if self.session.connect_timeout.is_zero() || self.session.rejoin_timeout.is_zero() {
            "connect_timeout and rejoin_timeout must be more than zero".into()
        } else if let Some(build) = self.build.as_ref().filter(|build| build.len() > 128) {
            format!("the build has {} bytes, and the limit is 128", build.len())
        } else if usize::from(self.session.paths) > MAX_PATHS {
            format!(
                "there are {} paths, and the limit is {MAX_PATHS}",
                self.session.paths
            )
        } else if self.record_snapshots.is_some() && self.record.is_none() {
            "record_snapshots needs a file to record in; set one with record".into()
        } else {
            return Ok(());
        };
        Err(Error::Config(fault))
    }
}
