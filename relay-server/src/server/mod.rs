//! The relay on real sockets and threads.

mod events;
mod load;
mod mailbox;
mod orders;
mod recorder;
mod shared;
mod sockets;
#[cfg(feature = "web")]
mod web;
mod worker;

use std::error::Error;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant, SystemTime};
use std::{fmt, io};

use frame_sync_proto::internal::route;
use load::Loads;
use mailbox::Mailbox;
use shared::{Shared, lock};
use sockets::Steering;
#[cfg(feature = "web")]
pub use web::{Web, WebStats};
use worker::Worker;

use crate::{
    AdminError, Config, Event, Frame, Inspection, MatchInfo, MatchResult, Relay, Seat, Secret,
    Stats, Tombstone,
};

/// A worker that takes longer than this to answer is stuck.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(3);

/// A running relay. Dropping it [shuts it down](Self::shutdown).
///
/// Any thread may call any method. Those that ask the workers, such as [`stats`](Self::stats),
/// wait for them to finish their turn, and give up on one that is stuck after 3 s.
pub struct Server {
    address: SocketAddr,
    shared: Arc<Shared>,
    threads: Mutex<Vec<JoinHandle<()>>>,
    #[cfg(feature = "web")]
    web: Option<(SocketAddr, Arc<web::Counters>)>,
}

impl Server {
    /// Starts a relay with one worker and no recording. See [`Builder::bind`].
    pub fn bind(address: SocketAddr, config: Config) -> io::Result<Self> {
        Self::builder(config).bind(address)
    }

    /// The way to a server with several workers, or one that records.
    pub fn builder(config: Config) -> Builder {
        Builder {
            config,
            workers: 1,
            record: None,
            steering: Steering::Kernel,
            tombstones: Vec::new(),
            #[cfg(feature = "web")]
            web: None,
        }
    }

    /// The address that it listens on.
    pub fn local_addr(&self) -> SocketAddr {
        self.address
    }

    /// The address of its [web listener](Builder::web), if it has one.
    #[cfg(feature = "web")]
    pub fn web_addr(&self) -> Option<SocketAddr> {
        self.web.as_ref().map(|(address, _)| *address)
    }

    /// What its web listener has counted, if it has one.
    #[cfg(feature = "web")]
    pub fn web_stats(&self) -> Option<WebStats> {
        self.web.as_ref().map(|(_, counters)| counters.read())
    }

    /// The next event, if there is one.
    ///
    /// While 8,192 are unread, further ones are dropped and counted, except for results. Each
    /// result that waits beyond that number counts against the limit on matches.
    pub fn poll_event(&self) -> Option<Event> {
        self.shared.events.pop(Duration::ZERO)
    }

    /// The next event, waiting for at most `timeout`.
    pub fn wait_event(&self, timeout: Duration) -> Option<Event> {
        self.shared.events.pop(timeout)
    }

    /// Says that `result` is stored, so that its players may be told. It does not wait. See
    /// [`Config::confirm_results`].
    pub fn confirm_result(&self, result: &MatchResult) {
        self.mailbox(&result.match_id).confirm(result.clone());
    }

    /// The gauges and counters of all workers together.
    pub fn stats(&self) -> Stats {
        // A worker notes its statistics before any answer.
        self.ask_all(|_| ()).for_each(drop);
        let mut total = Stats {
            events_dropped: self.shared.events.dropped.load(Relaxed),
            record_failures: self.shared.events.record_failures.load(Relaxed),
            // Until every worker drains, one may still take a match.
            draining: true,
            ..Stats::default()
        };
        lock(&self.shared.last_stats)
            .iter()
            .for_each(|stats| total.add(stats));
        total
    }

    /// Every match, in the order of their ids.
    pub fn matches(&self) -> Vec<MatchInfo> {
        let answers = self.ask_all(|relay| relay.matches());
        let mut matches: Vec<_> = answers.flatten().flatten().collect();
        matches.sort_by(|one, other| one.id.cmp(&other.id));
        matches
    }

    /// As [`Relay::inspect`].
    #[doc(hidden)]
    pub fn inspect(&self, match_id: &str, from: Frame) -> Result<Inspection, AdminError> {
        self.order(match_id, move |relay, id| {
            relay.inspect(Instant::now(), id, from)
        })
    }

    /// Whether all its threads are alive. One ends at shutdown, or if its socket dies.
    pub fn is_running(&self) -> bool {
        self.shared.stopped_threads.load(Relaxed) == 0
    }

    /// Whether it is running and no worker is stuck.
    pub fn is_healthy(&self) -> bool {
        self.is_running() && self.ask_all(|_| ()).all(|answer| answer.is_some())
    }

    /// Replaces the secrets, as [`Relay::set_secrets`] does.
    pub fn set_secrets(&self, secrets: Vec<Secret>) -> Result<(), AdminError> {
        let answers = self.ask_all(move |relay| relay.set_secrets(secrets));
        answers
            .collect::<Option<()>>()
            .ok_or(AdminError::Unresponsive)
    }

    /// Refuses new matches from now on, and moves those whose tickets name another relay. It is
    /// done when [`Stats::matches`] is 0.
    pub fn drain(&self) {
        self.shared.set(&self.shared.draining, true);
    }

    /// Refuses new matches as `full`, or takes them again. It is for an owner that has no room for
    /// more results.
    pub fn set_full(&self, full: bool) {
        self.shared.set(&self.shared.full, full);
    }

    /// Removes a seat from its match for good. It waits up to 5 s for that to be committed, so that
    /// no change of relay undoes it.
    pub fn kick(&self, match_id: &str, seat: Seat) -> Result<(), AdminError> {
        let pending = self.shared.orders.expect(match_id, Some(seat));
        self.order(match_id, move |relay, id| {
            relay.kick(Instant::now(), id, seat)
        })?;
        pending.wait()
    }

    /// Ends a match, and waits in the same way.
    pub fn end(&self, match_id: &str) -> Result<(), AdminError> {
        let pending = self.shared.orders.expect(match_id, None);
        self.order(match_id, |relay, id| relay.end(Instant::now(), id))?;
        pending.wait()
    }

    /// Closes every match as [`Relay::shut_down`] does, waits up to 6 s for that, finishes the
    /// replays, frees the port and ends the threads. The last events can be polled afterwards.
    pub fn shutdown(&self) {
        self.shared.set(&self.shared.stopping, true);
        for thread in lock(&self.threads).drain(..) {
            // A panic has been printed already, and `is_running` has told of it.
            let _ = thread.join();
        }
    }

    fn mailbox(&self, match_id: &str) -> &Mailbox {
        &self.shared.mailboxes[self.shared.owner(route(match_id))]
    }

    fn spawn(&self, name: String, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
        let guard = StopGuard(Arc::clone(&self.shared));
        let thread = thread::Builder::new().name(name).spawn(move || {
            let _guard = guard;
            work();
        })?;
        lock(&self.threads).push(thread);
        Ok(())
    }

    fn ask_all<T: Send + 'static>(
        &self,
        question: impl FnOnce(&mut Relay) -> T + Clone + Send + 'static,
    ) -> impl Iterator<Item = Option<T>> {
        let deadline = Instant::now() + ANSWER_TIMEOUT;
        let mailboxes = self.shared.mailboxes.iter();
        let answers: Vec<_> = mailboxes
            .map(|mailbox| mailbox.ask(question.clone()))
            .collect();
        answers
            .into_iter()
            .map(move |answer| answer.recv_deadline(deadline).ok())
    }

    fn order<T: Send + 'static>(
        &self,
        match_id: &str,
        order: impl FnOnce(&mut Relay, &str) -> Result<T, AdminError> + Send + 'static,
    ) -> Result<T, AdminError> {
        let (mailbox, match_id) = (self.mailbox(match_id), match_id.to_owned());
        let answer = mailbox.ask(move |relay| order(relay, &match_id));
        answer
            .recv_timeout(ANSWER_TIMEOUT)
            .unwrap_or(Err(AdminError::Unresponsive))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.shutdown();
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server")
            .field("address", &self.address)
            .field("workers", &self.shared.mailboxes.len())
            .finish_non_exhaustive()
    }
}

/// Counts a thread as stopped, however it ends.
struct StopGuard(Arc<Shared>);

impl Drop for StopGuard {
    fn drop(&mut self) {
        self.0.stopped_threads.fetch_add(1, Relaxed);
    }
}

/// The options of a [`Server`]. Get one from [`Server::builder`].
#[derive(Clone, Debug)]
#[must_use]
pub struct Builder {
    config: Config,
    workers: usize,
    record: Option<PathBuf>,
    steering: Steering,
    tombstones: Vec<Tombstone>,
    #[cfg(feature = "web")]
    web: Option<Web>,
}

impl Builder {
    /// The most workers that a server can have.
    pub const MAX_WORKERS: usize = 256;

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

    /// Also takes clients over WebSocket and WebTransport: browsers, and games whose network blocks
    /// UDP. Their tickets must [say where](crate::Claims::with_web).
    #[cfg(feature = "web")]
    pub fn web(self, web: Web) -> Self {
        let web = Some(web);
        Self { web, ..self }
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
        let recording = self.record.as_deref().map(recorder::open);
        let (recorder, writer) = recording.transpose()?.unzip();
        let mailbox = |driver: &fsp::Driver| Mailbox::new(driver.waker(), self.workers);
        let (mailboxes, inboxes): (_, Vec<_>) = drivers.iter().map(mailbox).unzip();
        let shared = Arc::new(Shared {
            mailboxes,
            has_own_sockets: steering == Steering::Kernel,
            loads: Loads::new(self.workers),
            last_stats: Mutex::new(vec![Stats::default(); self.workers]),
            ..Shared::default()
        });
        #[cfg(feature = "web")]
        let is_secure = self.web.as_ref().is_some_and(Web::has_certificate);
        #[cfg(feature = "web")]
        let (listener, mut ports) = {
            let wakers = drivers.iter().map(fsp::Driver::waker).collect();
            let started = self.web.map(|web| web::Listener::start(web, wakers));
            let (listener, ports) = started.transpose()?.unzip();
            (listener, ports.into_iter().flatten())
        };
        let server = Server {
            #[cfg(feature = "web")]
            web: (listener.as_ref()).map(|it| (it.address, Arc::clone(&it.counters))),
            address: drivers[0].local_addr()?,
            shared: Arc::clone(&shared),
            threads: Mutex::default(),
        };
        let parts = relays.into_iter().zip(drivers.into_iter().zip(inboxes));
        for (index, (mut relay, inputs)) in parts.enumerate() {
            let is_own = |ended: &&Tombstone| shared.owner(route(ended.match_id())) == index;
            relay.remember(self.tombstones.iter().filter(is_own).cloned());
            #[cfg(feature = "web")]
            if let Some(listener) = &listener {
                relay.set_web_port(is_secure, listener.address.port());
            }
            let worker = Worker::new(index, relay, inputs, recorder.clone(), Arc::clone(&shared));
            #[cfg(feature = "web")]
            let worker = worker.with_web(ports.next());
            server.spawn(format!("relay-{index}"), move || worker.run())?;
        }
        #[cfg(feature = "web")]
        if let Some(listener) = listener {
            server.spawn("relay-web".into(), move || listener.run())?;
        }
        if let Some(writer) = writer {
            server.spawn("relay-recorder".into(), move || writer.run(&shared.events))?;
        }
        Ok(server)
    }

    fn relays(&self) -> io::Result<Vec<Relay>> {
        let (workers, mut config) = (self.workers, self.config.clone());
        let invalid = |cause: Box<dyn Error + Send + Sync>| {
            io::Error::new(io::ErrorKind::InvalidInput, cause)
        };
        let most = if config.open { 1 } else { Self::MAX_WORKERS };
        if !(1..=most).contains(&workers) {
            let cause = format!("this relay can have 1 to {most} workers, not {workers}");
            return Err(invalid(cause.into()));
        }
        // Nobody comes back to an ended match on another worker, so each remembers its own share.
        config.limits.remembered_matches = config.limits.remembered_matches.div_ceil(workers);
        let new = |seed| Relay::new(config.clone(), Instant::now(), SystemTime::now(), seed);
        let relay = |_| fsp::with_random_seed(new)?.map_err(|error| invalid(error.into()));
        (0..workers).map(relay).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stuck_worker_makes_the_server_unhealthy_until_it_moves_again() {
        let server = Server::bind(([127, 0, 0, 1], 0).into(), Config::open()).unwrap();
        let (release, held) = crossbeam_channel::bounded::<()>(0);
        let stuck = server.shared.mailboxes[0].ask(move |_| held.recv());
        assert!(server.is_running() && !server.is_healthy());
        drop(release);
        stuck.recv().unwrap().unwrap_err();
        assert!(server.is_healthy());
        server.shutdown();
        assert!(!server.is_running());
        assert_eq!(server.end("any"), Err(AdminError::Unresponsive));
    }
}
