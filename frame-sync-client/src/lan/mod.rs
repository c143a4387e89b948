//! Finding games on the local network, by mDNS. Hosts announce them with the relay's `lan` module.
//!
//! ```no_run
//! use frame_sync_client::lan::Browser;
//!
//! let browser = Browser::new("my-game")?;
//! // In each frame of the menu:
//! for game in browser.games() {
//!     println!("{:?} at {}", game.name(), game.address());
//! }
//! # Ok::<(), std::io::Error>(())
//! ```

mod candidate;
mod directory;
mod game;
mod prober;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant, SystemTime};
use std::{fmt, io};

use directory::Directory;
use frame_sync_proto::lan::{SERVICE, was_suspended};
pub use game::Game;
use mdns_sd::{Receiver, ServiceDaemon, ServiceEvent};
use prober::Prober;

const POLL: Duration = Duration::from_millis(100);
/// Queries come ever further apart, up to an hour. So that a host is found again after the network
/// has dropped out, the search starts over this often.
const SEARCH: Duration = Duration::from_secs(10);
const SHUTDOWN_WAIT: Duration = Duration::from_secs(2);

/// An mDNS daemon that is looking for games. Dropping it ends its thread.
struct Search {
    daemon: ServiceDaemon,
    events: Receiver<ServiceEvent>,
    began: Instant,
}

impl Search {
    fn new() -> mdns_sd::Result<Self> {
        let daemon = ServiceDaemon::new()?;
        let events = daemon
            .browse(SERVICE)
            .inspect_err(|_| drop(daemon.shutdown()))?;
        let began = Instant::now();
        Ok(Self {
            daemon,
            events,
            began,
        })
    }

    /// Gives what the old search had yet to tell. The new one begins with all that is known.
    fn start_over(&mut self) -> Option<Receiver<ServiceEvent>> {
        self.began = Instant::now();
        Some(std::mem::replace(
            &mut self.events,
            self.daemon.browse(SERVICE).ok()?,
        ))
    }
}

impl Drop for Search {
    fn drop(&mut self) {
        if let Ok(status) = self.daemon.shutdown() {
            let _ = status.recv_timeout(SHUTDOWN_WAIT);
        }
    }
}

/// What the browser and its thread both hold.
struct Shared {
    directory: Mutex<Directory>,
    closed: AtomicBool,
}

impl Shared {
    fn directory(&self) -> MutexGuard<'_, Directory> {
        self.directory
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    fn follow(&self, mut search: Search) {
        let (mut prober, mut next_probes) = (Prober::default(), Instant::now());
        let mut last_turn = SystemTime::now();
        while !self.closed.load(Ordering::Acquire) {
            match search.events.recv_timeout(POLL) {
                Ok(event) => self.directory().apply(event),
                // A burst of announcements can overflow the channel, which ends the subscription.
                Err(_) if search.events.is_disconnected() => {
                    self.directory().clear();
                    if search.start_over().is_none() {
                        thread::sleep(POLL);
                    }
                }
                Err(_) => {}
            }
            if !was_suspended(last_turn, SystemTime::now()) {
                last_turn = SystemTime::now();
            } else if let Ok(renewed) = Search::new() {
                (search, prober) = (renewed, Prober::default());
                self.directory().clear();
                last_turn = SystemTime::now();
            }
            if search.began.elapsed() >= SEARCH
                && let Some(earlier) = search.start_over()
            {
                while let Ok(event) = earlier.recv_timeout(POLL) {
                    self.directory().apply(event);
                }
            }
            let now = Instant::now();
            for address in prober.answers() {
                self.directory().on_answer(now, address);
            }
            if now >= next_probes {
                let addresses = self.directory().take_due(now);
                for address in addresses {
                    prober.ask(address);
                    next_probes = now + POLL;
                }
                let silent = self.directory().take_silent();
                for (name, address) in silent {
                    log::warn!(
                        "the game {name:?} is announced, but no relay answers at {address}: \
                         a firewall may block that port, or the host is in another subnet"
                    );
                }
            }
        }
    }
}

/// Keeps a list of the games on every network that this machine is on. Dropping it ends its threads.
pub struct Browser {
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

impl Browser {
    /// Starts looking for hosts that announce `game`. It fails if the system allows no mDNS socket.
    pub fn new(game: &str) -> io::Result<Self> {
        let failed = |error| io::Error::other(format!("cannot look for games by mDNS: {error}"));
        let search = Search::new().map_err(failed)?;
        let shared = Arc::new(Shared {
            directory: Mutex::new(Directory::new(game)),
            closed: AtomicBool::new(false),
        });
        let (follower, thread) = (
            shared.clone(),
            thread::Builder::new().name("lan-browser".into()),
        );
        let thread = Some(thread.spawn(move || follower.follow(search))?);
        Ok(Self { shared, thread })
    }

    /// The games whose relay answers, by name: each host once, and at most 256. It does not
    /// block.
    pub fn games(&self) -> Vec<Game> {
        self.shared.directory().games()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        self.shared.closed.store(true, Ordering::Release);
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}

impl fmt::Debug for Browser {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Browser")
            .field("games", &self.games())
            .finish_non_exhaustive()
    }
}
