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
use std::time::{Duration, Instant};
use std::{fmt, io};

use directory::Directory;
use frame_sync_proto::lan::SERVICE;
pub use game::Game;
use mdns_sd::{Receiver, ServiceDaemon, ServiceEvent};
use prober::Prober;

const POLL: Duration = Duration::from_millis(100);
const SHUTDOWN_WAIT: Duration = Duration::from_secs(2);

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

    fn follow(&self, daemon: &ServiceDaemon, mut events: Receiver<ServiceEvent>) {
        let (mut prober, mut next_probes) = (Prober::default(), Instant::now());
        while !self.closed.load(Ordering::Acquire) {
            match events.recv_timeout(POLL) {
                Ok(event) => self.directory().apply(event),
                // A burst of announcements can overflow the channel, which ends the subscription.
                Err(_) if events.is_disconnected() => {
                    self.directory().clear();
                    match daemon.browse(SERVICE) {
                        Ok(renewed) => events = renewed,
                        Err(_) => thread::sleep(POLL),
                    }
                }
                Err(_) => {}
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
    daemon: ServiceDaemon,
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

impl Browser {
    /// Starts looking for hosts that announce `game`. It fails if the system allows no mDNS socket.
    pub fn new(game: &str) -> io::Result<Self> {
        let failed = |error| io::Error::other(format!("cannot look for games by mDNS: {error}"));
        let mut browser = Self {
            daemon: ServiceDaemon::new().map_err(failed)?,
            shared: Arc::new(Shared {
                directory: Mutex::new(Directory::new(game)),
                closed: AtomicBool::new(false),
            }),
            thread: None,
        };
        let events = browser.daemon.browse(SERVICE).map_err(failed)?;
        let (daemon, shared) = (browser.daemon.clone(), browser.shared.clone());
        let thread = thread::Builder::new().name("lan-browser".into());
        browser.thread = Some(thread.spawn(move || shared.follow(&daemon, events))?);
        Ok(browser)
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
        if let Ok(status) = self.daemon.shutdown() {
            let _ = status.recv_timeout(SHUTDOWN_WAIT);
        }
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
