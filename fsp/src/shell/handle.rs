//! A node on a thread of its own.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use std::{fmt, io};

use super::driver::NodeAccess;
use super::linger::{Linger, STALL};
use super::{Driver, DriverStats, Via, Waker};
use crate::Node;

/// A [`Node`] that runs on its own thread, so that its acks and resends go on while the caller is
/// busy.
///
/// Dropping the handle ends and joins the thread. First it waits for what the node has
/// [not delivered](Node::undelivered), until the peers have taken nothing for 5 s. Not to wait,
/// [`abort`](crate::Endpoint::abort) the connections.
pub struct Handle<N> {
    shared: Arc<Shared<N>>,
    waker: Waker,
    thread: Option<JoinHandle<()>>,
}

struct Shared<N> {
    state: Mutex<State<N>>,
    turned: Condvar,
}

struct State<N> {
    node: N,
    stats: DriverStats,
    /// Counted because a notification is a system call even when nobody waits.
    waiters: usize,
    running: bool,
    /// What the driver has yet to be told.
    new_paths: Vec<(u8, Via)>,
}

impl<N: Node + Send + 'static> Handle<N> {
    /// Starts the thread.
    pub fn spawn(driver: Driver, node: N) -> io::Result<Self> {
        let shared = Arc::new(Shared {
            state: Mutex::new(State {
                node,
                stats: driver.stats(),
                waiters: 0,
                running: true,
                new_paths: Vec::new(),
            }),
            turned: Condvar::new(),
        });
        let waker = driver.waker();
        let runner = Runner(Arc::clone(&shared));
        let thread = thread::Builder::new()
            .name("fsp".into())
            .spawn(move || runner.run(driver))?;
        Ok(Self {
            shared,
            waker,
            thread: Some(thread),
        })
    }
}

impl<N> Handle<N> {
    /// Runs `f` with the node locked. The thread never holds that lock across a system call, and
    /// is not woken by this. Read the clock inside `f`, so that the node never sees time go back.
    pub fn with<R>(&self, f: impl FnOnce(&mut N) -> R) -> R {
        f(&mut self.shared.lock().node)
    }

    /// Makes the thread take a turn. Call it after giving the node something to send.
    pub fn wake(&self) {
        self.waker.wake();
    }

    /// See [`Driver::set_path`].
    pub fn set_path(&self, index: u8, via: Via) {
        self.shared.lock().new_paths.push((index, via));
        self.wake();
    }

    /// Tries `f` now and after each turn, until it gives a value. `None` if the timeout passes
    /// first, or the thread has [ended](Self::is_running).
    pub fn wait<R>(
        &self,
        timeout: Option<Duration>,
        mut f: impl FnMut(&mut N) -> Option<R>,
    ) -> Option<R> {
        let (start, timeout) = (Instant::now(), timeout.unwrap_or(Duration::MAX));
        let mut state = self.shared.lock();
        loop {
            let (value, left) = (f(&mut state.node), timeout.saturating_sub(start.elapsed()));
            if value.is_some() || !state.running || left.is_zero() {
                return value;
            }
            state.waiters += 1;
            let waited = self.shared.turned.wait_timeout(state, left);
            state = waited.unwrap_or_else(PoisonError::into_inner).0;
            state.waiters -= 1;
        }
    }

    /// False once the node has panicked or the driver has failed, which is logged.
    pub fn is_running(&self) -> bool {
        self.shared.lock().running
    }

    /// The driver's statistics, as of its last turn.
    pub fn stats(&self) -> DriverStats {
        self.shared.lock().stats
    }
}

impl<N> Drop for Handle<N> {
    fn drop(&mut self) {
        self.shared.lock().running = false;
        self.waker.wake();
        if let Some(thread) = self.thread.take()
            && thread.join().is_err()
        {
            log::error!("the network thread had panicked");
        }
    }
}

impl<N> fmt::Debug for Handle<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Handle").finish_non_exhaustive()
    }
}

impl<N> Shared<N> {
    /// A panic in one caller's closure must not take the connection from the others.
    fn lock(&self) -> MutexGuard<'_, State<N>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The thread's side. However the thread ends, dropping this releases whoever waits.
struct Runner<N>(Arc<Shared<N>>);

impl<N: Node> Runner<N> {
    fn run(mut self, mut driver: Driver) {
        let mut linger = None;
        loop {
            let new_paths = std::mem::take(&mut self.0.lock().new_paths);
            (new_paths.into_iter()).for_each(|(index, via)| driver.set_path(index, via));
            let (mut deadline, _) = driver.flush(&mut self);
            if !self.publish(driver.stats()) {
                let Some(give_up_at) = self.linger_until(&mut linger) else {
                    driver.flush(&mut self);
                    return;
                };
                deadline = Some(deadline.map_or(give_up_at, |at| at.min(give_up_at)));
            }
            if let Err(error) = driver.wait(deadline) {
                return log::error!("the network thread has stopped: {error}");
            }
            driver.receive(&mut self);
        }
    }

    /// How long to go on after the handle's drop, or `None` to stop.
    fn linger_until(&self, linger: &mut Option<Linger>) -> Option<Instant> {
        let (now, undelivered) = (Instant::now(), self.0.lock().node.undelivered());
        if undelivered == 0 {
            return None;
        }
        let deadline = linger
            .get_or_insert(Linger::new(now))
            .deadline(now, undelivered);
        if deadline.is_none() {
            log::warn!("{undelivered} bytes were not delivered: no peer took any for {STALL:?}");
        }
        deadline
    }

    /// Lets waiters look at the node, and says whether to go on.
    fn publish(&self, stats: DriverStats) -> bool {
        let mut state = self.0.lock();
        state.stats = stats;
        let (running, waited_on) = (state.running, state.waiters > 0);
        drop(state);
        if waited_on {
            self.0.turned.notify_all();
        }
        running
    }
}

impl<N: Node> NodeAccess for Runner<N> {
    fn with_node<R>(&mut self, f: impl FnOnce(&mut dyn Node) -> R) -> R {
        f(&mut self.0.lock().node)
    }
}

impl<N> Drop for Runner<N> {
    fn drop(&mut self) {
        self.0.lock().running = false;
        self.0.turned.notify_all();
    }
}
