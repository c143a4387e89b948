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

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr, SocketAddrV6};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;
use std::{fmt, io};

use frame_sync_proto::lan::{GAME, INFO, NAME, SERVICE};
use mdns_sd::{Receiver, ResolvedService, ScopedIp, ServiceDaemon, ServiceEvent};

const MOST_GAMES: usize = 256;
const MOST_ADDRESSES: usize = 16;
const POLL: Duration = Duration::from_millis(250);
const SHUTDOWN_WAIT: Duration = Duration::from_secs(2);

/// A game that a host announces. Anyone on the network can write its texts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Game {
    id: String,
    name: String,
    info: String,
    /// Never empty.
    addresses: Vec<SocketAddr>,
}

impl Game {
    /// Tells hosts of one name apart, and stays the same for as long as the host runs.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The name to show.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What the host adds, such as the map or the number of players.
    pub fn info(&self) -> &str {
        &self.info
    }

    /// The best of the host's addresses. Its text form is the `relay` of `Client::join_open`.
    pub fn address(&self) -> SocketAddr {
        self.addresses[0]
    }

    /// The addresses at which the host was heard, best first.
    pub fn addresses(&self) -> &[SocketAddr] {
        &self.addresses
    }

    fn of(service: &ResolvedService, game: &str) -> Option<Self> {
        let text = |key| service.get_property_val_str(key).unwrap_or_default();
        let with_port = |ip: &ScopedIp| match ip {
            ScopedIp::V6(ip) if ip.addr().is_unicast_link_local() => {
                SocketAddrV6::new(*ip.addr(), service.port, 0, ip.scope_id().index).into()
            }
            _ => SocketAddr::new(ip.to_ip_addr(), service.port),
        };
        let mut addresses: Vec<SocketAddr> = service.addresses.iter().map(with_port).collect();
        addresses.retain(|address| !address.ip().is_unspecified() && !address.ip().is_multicast());
        addresses.sort_by_key(|address| (rank(address.ip()), *address));
        addresses.dedup();
        addresses.truncate(MOST_ADDRESSES);
        (text(GAME) == game && !addresses.is_empty()).then(|| Self {
            id: mdns_sd::instance_name_unescaped(&service.fullname),
            name: text(NAME).into(),
            info: text(INFO).into(),
            addresses,
        })
    }
}

/// Addresses that a router gave out come before those that an adapter made up.
fn rank(ip: IpAddr) -> u8 {
    match ip {
        _ if ip.is_loopback() => 4,
        IpAddr::V4(ip) => 2 * u8::from(ip.is_link_local()),
        IpAddr::V6(ip) => 1 + 2 * u8::from(ip.is_unicast_link_local()),
    }
}

#[derive(Default)]
struct Directory {
    /// By service name, which is the same on every adapter of a host.
    games: Mutex<BTreeMap<String, Game>>,
    closed: AtomicBool,
}

impl Directory {
    fn lock(&self) -> MutexGuard<'_, BTreeMap<String, Game>> {
        self.games.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn apply(&self, event: ServiceEvent, game: &str) {
        let (name, found) = match event {
            ServiceEvent::ServiceResolved(service) => {
                (service.fullname.clone(), Game::of(&service, game))
            }
            ServiceEvent::ServiceRemoved(_, name) => (name, None),
            _ => return,
        };
        let mut games = self.lock();
        games.remove(&name);
        if let Some(found) = found.filter(|_| games.len() < MOST_GAMES) {
            games.insert(name, found);
        }
    }

    fn follow(&self, daemon: &ServiceDaemon, mut events: Receiver<ServiceEvent>, game: &str) {
        while !self.closed.load(Ordering::Acquire) {
            match events.recv_timeout(POLL) {
                Ok(event) => self.apply(event, game),
                // A burst of announcements can overflow the channel, which ends the subscription.
                Err(_) if events.is_disconnected() => {
                    self.lock().clear();
                    match daemon.browse(SERVICE) {
                        Ok(renewed) => events = renewed,
                        Err(_) => thread::sleep(POLL),
                    }
                }
                Err(_) => {}
            }
        }
    }
}

/// Keeps a list of the games on every network that this machine is on. Dropping it ends its threads.
pub struct Browser {
    daemon: ServiceDaemon,
    directory: Arc<Directory>,
    thread: Option<JoinHandle<()>>,
}

impl Browser {
    /// Starts looking for hosts that announce `game`. It fails if the system allows no mDNS socket.
    pub fn new(game: &str) -> io::Result<Self> {
        let failed = |error| io::Error::other(format!("cannot look for games by mDNS: {error}"));
        let mut browser = Self {
            daemon: ServiceDaemon::new().map_err(failed)?,
            directory: Arc::default(),
            thread: None,
        };
        let events = browser.daemon.browse(SERVICE).map_err(failed)?;
        let (daemon, directory) = (browser.daemon.clone(), browser.directory.clone());
        let game = game.to_owned();
        let thread = thread::Builder::new().name("lan-browser".into());
        browser.thread = Some(thread.spawn(move || directory.follow(&daemon, events, &game))?);
        Ok(browser)
    }

    /// The games known now, by name: each host once, and at most 256. It does not block.
    pub fn games(&self) -> Vec<Game> {
        let mut games: Vec<Game> = self.directory.lock().values().cloned().collect();
        games.sort_by(|a, b| a.name.cmp(&b.name));
        games
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        self.directory.closed.store(true, Ordering::Release);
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

#[cfg(test)]
mod tests {
    use mdns_sd::ServiceInfo;

    use super::*;

    fn heard(id: &str, game: &str, addresses: &str) -> ServiceEvent {
        let texts = [(GAME, game), (NAME, "Ada's game")];
        let service = ServiceInfo::new(SERVICE, id, "host.local.", addresses, 7777, &texts[..]);
        ServiceEvent::ServiceResolved(Box::new(service.unwrap().as_resolved_service()))
    }

    #[test]
    fn a_host_is_listed_once_with_its_best_address_first() {
        let directory = Directory::default();
        directory.apply(heard("a", "chess", "fe80::1"), "chess");
        directory.apply(
            heard("a", "chess", "fe80::1,169.254.0.9,192.0.2.1,127.0.0.1"),
            "chess",
        );
        let games: Vec<Game> = directory.lock().values().cloned().collect();
        assert_eq!(games.len(), 1);
        assert_eq!((games[0].id(), games[0].name()), ("a", "Ada's game"));
        assert_eq!(games[0].address().to_string(), "192.0.2.1:7777");
        assert_eq!(games[0].addresses().len(), 4);
    }

    #[test]
    fn other_games_and_hosts_without_an_address_are_left_out() {
        let directory = Directory::default();
        directory.apply(heard("a", "go", "192.0.2.1"), "chess");
        directory.apply(heard("b", "chess", "0.0.0.0,224.0.0.251"), "chess");
        assert!(directory.lock().is_empty());
    }

    #[test]
    fn the_list_is_bounded_and_a_goodbye_makes_room() {
        let directory = Directory::default();
        for id in 0..1000 {
            directory.apply(heard(&id.to_string(), "chess", "192.0.2.1"), "chess");
        }
        assert_eq!(directory.lock().len(), MOST_GAMES);
        let goodbye = ServiceEvent::ServiceRemoved(SERVICE.into(), format!("0.{SERVICE}"));
        directory.apply(goodbye, "chess");
        assert_eq!(directory.lock().len(), MOST_GAMES - 1);
    }
}
