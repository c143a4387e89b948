//! Hosting a game on the local network. Players find it with the client's `lan` module, by mDNS.
//!
//! ```no_run
//! use relay_server::lan::{Host, Listing};
//!
//! let mut host = Host::start(Listing::new("my-game", "Ada's game"))?;
//! println!("the host's own client joins at {}", host.local_address());
//! host.set_info("2 of 8 players")?;
//! # Ok::<(), std::io::Error>(())
//! ```

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant, SystemTime};
use std::{fmt, io};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};
use frame_sync_proto::lan::{GAME, INFO, NAME, SERVICE, was_suspended};
use mdns_sd::{ServiceDaemon, ServiceInfo};

use crate::{Config, Server};

/// The UDP port that [`Host::start`] tries first.
pub const PORT: u16 = 7777;
/// Each text is one TXT string, which holds 255 bytes with its key.
const LONGEST_TEXT: usize = 200;
/// In seconds. A host that dies without a goodbye stays listed for this long.
const TTL: u32 = 15;
/// A TXT key that makes each change a new record. A cache takes a return to an old one for no news.
const REVISION: &str = "rev";
/// RFC 6762 allows ten updates a minute (section 8.4): here four at once, and then one every 10 s.
const UPDATE_INTERVAL: Duration = Duration::from_secs(10);
const UPDATE_BURST: u32 = 4;
const POLL: Duration = Duration::from_millis(250);
const SHUTDOWN_WAIT: Duration = Duration::from_secs(2);

/// What players see of a game before they join. Each text may have up to 200 bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Listing {
    game: String,
    name: String,
    info: String,
}

impl Listing {
    /// Browsers that ask for `game` list the host under `name`, which need not be unique.
    pub fn new(game: impl Into<String>, name: impl Into<String>) -> Self {
        Self {
            game: game.into(),
            name: name.into(),
            info: String::new(),
        }
    }

    /// Adds the game's own text, such as the map or the number of players.
    pub fn info(self, info: impl Into<String>) -> Self {
        Self {
            info: info.into(),
            ..self
        }
    }

    fn texts(&self) -> io::Result<[(&str, &str); 3]> {
        let texts = [
            (GAME, &*self.game),
            (NAME, &*self.name),
            (INFO, &*self.info),
        ];
        match texts.iter().find(|(_, text)| text.len() > LONGEST_TEXT) {
            Some((key, text)) => Err(io::Error::new(
                io::ErrorKind::InvalidInput,
                format!(
                    "the listing's {key} has {} bytes, and the limit is {LONGEST_TEXT}",
                    text.len()
                ),
            )),
            None => Ok(texts),
        }
    }
}

/// Announces a relay on every network that this machine is on, or joins later. Dropping it takes
/// the game off the players' lists and ends its thread.
pub struct Announcement {
    listing: Listing,
    port: u16,
    /// The way to the thread, which ends without it.
    changes: Option<(Sender<Listing>, JoinHandle<()>)>,
}

impl Announcement {
    /// Announces an open relay that listens on `port` of all addresses. [`Host`] does this for you.
    pub fn new(listing: Listing, port: u16) -> io::Result<Self> {
        listing.texts()?;
        let publisher = Publisher {
            id: hex::encode(&fsp::random_seed()?[..8]),
            daemon: ServiceDaemon::new().map_err(failed)?,
            listing: listing.clone(),
            port,
            revision: 0,
        };
        publisher.publish()?;
        let (changes, received) = crossbeam_channel::unbounded();
        let thread = thread::Builder::new().name("lan-announcer".into());
        let changes = Some((changes, thread.spawn(move || publisher.run(&received))?));
        Ok(Self {
            listing,
            port,
            changes,
        })
    }

    /// Replaces the listing's [`info`](Listing::info). It may be called in every frame: after four
    /// changes in quick succession, only the latest is sent, every 10 s.
    pub fn set_info(&mut self, info: &str) -> io::Result<()> {
        if let Some((changes, _)) = self.changes.as_ref().filter(|_| info != self.listing.info) {
            let listing = self.listing.clone().info(info);
            listing.texts()?;
            changes.send(listing.clone()).map_err(io::Error::other)?;
            self.listing = listing;
        }
        Ok(())
    }
}

/// Counts the updates of a record.
struct Allowance {
    full_at: Instant,
}

impl Allowance {
    fn take(&mut self, now: Instant) -> bool {
        let full_at = self.full_at.max(now) + UPDATE_INTERVAL;
        let is_allowed = full_at <= now + UPDATE_INTERVAL * UPDATE_BURST;
        if is_allowed {
            self.full_at = full_at;
        }
        is_allowed
    }
}

/// An announcement's daemon, and what it was last given. Dropping it says goodbye.
struct Publisher {
    daemon: ServiceDaemon,
    /// Random, so that hosts of one name never collide and any text can be a name.
    id: String,
    listing: Listing,
    port: u16,
    revision: u64,
}

impl Publisher {
    fn run(mut self, changes: &Receiver<Listing>) {
        let mut allowance = Allowance {
            full_at: Instant::now(),
        };
        let (mut wanted, mut last_turn) = (self.listing.clone(), SystemTime::now());
        loop {
            match changes.recv_timeout(POLL) {
                Ok(listing) => wanted = listing,
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
            let mut is_new = false;
            if was_suspended(last_turn, SystemTime::now()) {
                let Ok(daemon) = ServiceDaemon::new() else {
                    continue;
                };
                shut_down(&std::mem::replace(&mut self.daemon, daemon));
                is_new = true;
            }
            last_turn = SystemTime::now();
            if wanted != self.listing && allowance.take(Instant::now()) {
                (self.listing, is_new) = (wanted.clone(), true);
                self.revision += 1;
            }
            if is_new && let Err(error) = self.publish() {
                log::warn!("{error}");
            }
        }
    }

    fn publish(&self) -> io::Result<()> {
        let (host, revision) = (format!("{}.local.", self.id), self.revision.to_string());
        let texts = [&self.listing.texts()?[..], &[(REVISION, &revision)]].concat();
        let service = ServiceInfo::new(SERVICE, &self.id, &host, (), self.port, &texts[..]);
        let mut service = service.map_err(failed)?.enable_addr_auto();
        // Asking whether 64 random bits are taken would only hold the announcement up.
        service.set_requires_probe(false);
        service.set_host_ttl(TTL).map_err(failed)?;
        service.set_other_ttl(TTL).map_err(failed)?;
        self.daemon.register(service).map_err(failed)
    }
}

fn failed(error: mdns_sd::Error) -> io::Error {
    io::Error::other(format!("cannot announce the game by mDNS: {error}"))
}

fn shut_down(daemon: &ServiceDaemon) {
    if let Ok(status) = daemon.shutdown() {
        let _ = status.recv_timeout(SHUTDOWN_WAIT);
    }
}

impl Drop for Publisher {
    fn drop(&mut self) {
        shut_down(&self.daemon);
    }
}

impl Drop for Announcement {
    fn drop(&mut self) {
        if let Some((changes, thread)) = self.changes.take() {
            drop(changes);
            let _ = thread.join();
        }
    }
}

impl fmt::Debug for Announcement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Announcement");
        fields
            .field("listing", &self.listing)
            .field("port", &self.port)
            .finish_non_exhaustive()
    }
}

/// An open relay and its announcement. Anyone who can reach the machine can join. Dropping it ends
/// its matches and its threads.
#[derive(Debug)]
pub struct Host {
    // Dropped first, so that nobody is shown a relay that has gone.
    announcement: Announcement,
    server: Server,
}

impl Host {
    /// Hosts on [`PORT`], or on a free port if that is taken.
    pub fn start(listing: Listing) -> io::Result<Self> {
        match Self::start_with(listing.clone(), PORT, Config::open()) {
            Err(error) if error.kind() == io::ErrorKind::AddrInUse => {
                Self::start_with(listing, 0, Config::open())
            }
            outcome => outcome,
        }
    }

    /// Hosts on `port` (0 for any that is free), with a `config` made from [`Config::open`].
    pub fn start_with(listing: Listing, port: u16, config: Config) -> io::Result<Self> {
        listing.texts()?;
        let server = Server::bind((Ipv6Addr::UNSPECIFIED, port).into(), config)?;
        let announcement = Announcement::new(listing, server.local_addr().port())?;
        Ok(Self {
            announcement,
            server,
        })
    }

    /// Where a client on this machine joins.
    pub fn local_address(&self) -> SocketAddr {
        (Ipv4Addr::LOCALHOST, self.server.local_addr().port()).into()
    }

    /// See [`Announcement::set_info`].
    pub fn set_info(&mut self, info: &str) -> io::Result<()> {
        self.announcement.set_info(info)
    }

    /// The relay, for its events and to remove a player.
    pub fn server(&self) -> &Server {
        &self.server
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_in_every_frame_is_sent_ten_times_a_minute_at_most() {
        let start = Instant::now();
        let mut allowance = Allowance { full_at: start };
        let frames = (0..20_000).map(|frame| start + Duration::from_millis(16) * frame);
        let sent = Vec::from_iter(frames.filter(|now| allowance.take(*now)));
        assert!(sent.len() > 30 && sent[3] < start + Duration::from_millis(100));
        assert!(
            sent.windows(11)
                .all(|run| run[10] - run[0] > Duration::from_secs(60))
        );
    }

    #[test]
    fn a_text_that_is_too_long_is_named() {
        let listing = Listing::new("chess", "Ada").info("x".repeat(201));
        let error = listing.texts().unwrap_err();
        assert_eq!(
            error.to_string(),
            "the listing's info has 201 bytes, and the limit is 200"
        );
        assert!(listing.info("x".repeat(200)).texts().is_ok());
    }
}
