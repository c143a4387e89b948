//! The relay on real sockets and threads.

mod builder;
mod events;
mod load;
mod recorder;
mod sockets;
mod worker;

use std::fmt;
use std::io;
use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

pub use builder::Builder;
use frame_sync_proto::internal::route;
use worker::{Door, Worker};

use crate::{AdminError, Config, Event, MatchInfo, MatchResult, Relay, Seat, Secret, Stats};

/// A worker that takes longer than this to answer is stuck.
const PATIENCE: Duration = Duration::from_secs(3);

/// A running relay. Dropping it [shuts it down](Self::shutdown).
///
/// Any thread may call any method. Those that ask the workers, such as [`stats`](Self::stats),
/// wait for them to finish their turn, and give up on one that is stuck after 3 s.
pub struct Server {
    address: SocketAddr,
    shared: Arc<Shared>,
    threads: Mutex<Vec<JoinHandle<()>>>,
}

struct Shared {
    doors: Vec<Door>,
    has_own_sockets: bool,
    loads: load::Loads,
    /// Each worker's, as of when it last answered, so that no counter goes back if it is stuck.
    last_stats: Mutex<Vec<Stats>>,
    events: events::Events,
    full: AtomicBool,
    draining: AtomicBool,
    stopping: AtomicBool,
    stopped_threads: AtomicUsize,
}

impl Server {
    /// Starts a relay with one worker and no recording. See [`Builder::bind`].
    pub fn bind(address: SocketAddr, config: Config) -> io::Result<Self> {
        Self::builder(config).bind(address)
    }

    /// The way to a server with several workers, or one that records.
    pub fn builder(config: Config) -> Builder {
        Builder::new(config)
    }

    /// The address that it listens on.
    pub fn local_addr(&self) -> SocketAddr {
        self.address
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
        self.shared.doors[self.shared.owner(route(&result.match_id))].confirm(result.clone());
    }

    /// The gauges and counters of all workers together.
    pub fn stats(&self) -> Stats {
        self.ask_all(|worker| worker.note_stats()).for_each(drop);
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
        let answers = self.ask_all(|worker| worker.relay().matches());
        let mut matches: Vec<_> = answers.flatten().flatten().collect();
        matches.sort_by(|one, other| one.id.cmp(&other.id));
        matches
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
        let answers = self.ask_all(move |worker| worker.relay().set_secrets(secrets));
        answers
            .collect::<Option<()>>()
            .ok_or(AdminError::Unresponsive)
    }

    /// Refuses new matches from now on, and moves those whose tickets name another relay. It is
    /// done when [`Stats::matches`] is 0.
    pub fn drain(&self) {
        self.shared.raise(&self.shared.draining);
    }

    /// Refuses new matches as `full`, or takes them again. It is for an owner that has no room for
    /// more results.
    pub fn set_full(&self, full: bool) {
        self.shared.full.store(full, Relaxed);
        self.shared.doors.iter().for_each(|door| door.waker.wake());
    }

    /// Removes a seat from its match for good.
    pub fn kick(&self, match_id: &str, seat: Seat) -> Result<(), AdminError> {
        self.order(match_id, move |relay, id| {
            relay.kick(Instant::now(), id, seat)
        })
    }

    /// Ends a match.
    pub fn end(&self, match_id: &str) -> Result<(), AdminError> {
        self.order(match_id, |relay, id| relay.end(Instant::now(), id))
    }

    /// Gives up every match as [`Relay::shut_down`] does, waits up to 2 s for the clients to hear
    /// of it, finishes the replays, frees the port and ends the threads. The last events can be
    /// polled afterwards.
    pub fn shutdown(&self) {
        self.shared.raise(&self.shared.stopping);
        for thread in lock(&self.threads).drain(..) {
            // A panic has been printed already, and `is_running` has told of it.
            let _ = thread.join();
        }
    }

    fn spawn(&self, name: String, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
        let obituary = Obituary(Arc::clone(&self.shared));
        let thread = thread::Builder::new().name(name).spawn(move || {
            let _obituary = obituary;
            work();
        })?;
        lock(&self.threads).push(thread);
        Ok(())
    }

    fn ask_all<T: Send + 'static>(
        &self,
        question: impl FnOnce(&mut Worker) -> T + Clone + Send + 'static,
    ) -> impl Iterator<Item = Option<T>> {
        let deadline = Instant::now() + PATIENCE;
        let doors = self.shared.doors.iter();
        let answers: Vec<_> = doors.map(|door| door.ask(question.clone())).collect();
        answers
            .into_iter()
            .map(move |answer| answer.recv_deadline(deadline).ok())
    }

    fn order(
        &self,
        match_id: &str,
        order: impl FnOnce(&mut Relay, &str) -> Result<(), AdminError> + Send + 'static,
    ) -> Result<(), AdminError> {
        let door = &self.shared.doors[self.shared.owner(route(match_id))];
        let match_id = match_id.to_owned();
        let answer = door.ask(move |worker| order(worker.relay(), &match_id));
        answer
            .recv_timeout(PATIENCE)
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
            .field("workers", &self.shared.doors.len())
            .finish_non_exhaustive()
    }
}

impl Shared {
    fn owner(&self, route: u16) -> usize {
        owner(route, self.doors.len())
    }

    fn raise(&self, flag: &AtomicBool) {
        flag.store(true, Relaxed);
        self.doors.iter().for_each(|door| door.waker.wake());
    }

    fn is_draining(&self) -> bool {
        self.draining.load(Relaxed)
    }

    fn is_stopping(&self) -> bool {
        self.stopping.load(Relaxed)
    }
}

/// Counts a thread as stopped, however it ends.
struct Obituary(Arc<Shared>);

impl Drop for Obituary {
    fn drop(&mut self) {
        self.0.stopped_threads.fetch_add(1, Relaxed);
    }
}

/// The worker that carries the matches of `route`.
fn owner(route: u16, workers: usize) -> usize {
    usize::from(route) % workers
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stuck_worker_makes_the_server_unhealthy_until_it_moves_again() {
        let server = Server::bind(([127, 0, 0, 1], 0).into(), Config::open()).unwrap();
        let (release, held) = crossbeam_channel::bounded::<()>(0);
        let stuck = server.shared.doors[0].ask(move |_| held.recv());
        assert!(server.is_running() && !server.is_healthy());
        drop(release);
        stuck.recv().unwrap().unwrap_err();
        assert!(server.is_healthy());
        server.shutdown();
        assert!(!server.is_running());
        assert_eq!(server.end("any"), Err(AdminError::Unresponsive));
    }
}
