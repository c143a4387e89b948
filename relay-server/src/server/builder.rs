//! Starts a server's threads.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Instant, SystemTime};

use frame_sync_proto::internal::route;

use super::load::Loads;
use super::sockets::{self, Steering};
use super::worker::{Door, Worker};
use super::{Server, Shared, owner, recorder};
use crate::{Config, Relay, Tombstone};

/// The options of a [`Server`]. Get one from [`Server::builder`].
#[derive(Clone, Debug)]
#[must_use]
pub struct Builder {
    config: Config,
    workers: usize,
    record: Option<PathBuf>,
    steering: Steering,
    tombstones: Vec<Tombstone>,
}

impl Builder {
    /// The most workers that a server can have.
    pub const MAX_WORKERS: usize = 256;

    pub(super) fn new(config: Config) -> Self {
        Self {
            config,
            workers: 1,
            record: None,
            steering: Steering::Kernel,
            tombstones: Vec::new(),
        }
    }

    /// Sets how many threads carry matches: 1 by default, and always for an open relay.
    pub fn workers(self, workers: usize) -> Self {
        Self { workers, ..self }
    }

    /// Writes each match's replay into `directory`, which is made if need be.
    pub fn record(self, directory: impl Into<PathBuf>) -> Self {
        Self {
            config: self.config.record(true),
            record: Some(directory.into()),
            ..self
        }
    }

    /// Tells the server of matches that ended in an earlier run, as [`Relay::remember`] does.
    pub fn remember(self, tombstones: Vec<Tombstone>) -> Self {
        Self { tombstones, ..self }
    }

    /// Steers datagrams as is done everywhere but on Linux, so that this can be tested there too.
    #[doc(hidden)]
    pub fn steer_by_channel(self) -> Self {
        Self {
            steering: Steering::Channel,
            ..self
        }
    }

    /// Starts the server on a UDP address. `[::]` takes IPv4 too, and port 0 is any free port.
    ///
    /// Fails if the port is taken or the directory for replays cannot be written, and with
    /// [`InvalidInput`](io::ErrorKind::InvalidInput) if a setting is out of range.
    pub fn bind(self, address: SocketAddr) -> io::Result<Server> {
        let relays = self.relays()?;
        let (drivers, steering) = sockets::drivers(address, self.workers, self.steering)?;
        let (recorder, writer) = self
            .record
            .as_deref()
            .map(recorder::open)
            .transpose()?
            .unzip();
        let doors = drivers
            .iter()
            .map(|driver| Door::new(driver.waker(), self.workers));
        let (doors, inboxes): (_, Vec<_>) = doors.unzip();
        let shared = Arc::new(Shared {
            doors,
            has_own_sockets: steering == Steering::Kernel,
            loads: Loads::new(self.workers),
            last_stats: Mutex::new(vec![Default::default(); self.workers]),
            events: Default::default(),
            full: false.into(),
            draining: false.into(),
            stopping: false.into(),
            stopped_threads: 0.into(),
        });
        let server = Server {
            address: drivers[0].local_addr()?,
            shared: Arc::clone(&shared),
            threads: Mutex::default(),
        };
        let parts = relays.into_iter().zip(drivers.into_iter().zip(inboxes));
        for (index, (relay, inputs)) in parts.enumerate() {
            let worker = Worker::new(index, relay, inputs, recorder.clone(), Arc::clone(&shared));
            server.spawn(format!("relay-{index}"), move || worker.run())?;
        }
        if let Some(writer) = writer {
            server.spawn("relay-recorder".into(), move || writer.run(&shared.events))?;
        }
        Ok(server)
    }

    fn relays(&self) -> io::Result<Vec<Relay>> {
        let most = if self.config.open {
            1
        } else {
            Self::MAX_WORKERS
        };
        if !(1..=most).contains(&self.workers) {
            let message = format!(
                "this relay can have 1 to {most} workers, not {}",
                self.workers
            );
            return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
        }
        // Nobody comes back to an ended match on another worker, so each remembers its own share.
        let mut config = self.config.clone();
        config.limits.remembered_matches = config.limits.remembered_matches.div_ceil(self.workers);
        let relay = |index| {
            let (now, wall) = (Instant::now(), SystemTime::now());
            let mut relay =
                fsp::with_random_seed(|seed| Relay::new(config.clone(), now, wall, seed))?
                    .map_err(|error| io::Error::new(io::ErrorKind::InvalidInput, error))?;
            let is_own = |ended: &&Tombstone| owner(route(ended.match_id()), self.workers) == index;
            relay.remember(self.tombstones.iter().filter(is_own).cloned());
            Ok(relay)
        };
        (0..self.workers).map(relay).collect()
    }
}
