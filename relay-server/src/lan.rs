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
use std::time::Duration;
use std::{fmt, io};

use frame_sync_proto::lan::{GAME, INFO, NAME, SERVICE};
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
    daemon: ServiceDaemon,
    /// Random, so that hosts of one name never collide and any text can be a name.
    id: String,
    listing: Listing,
    port: u16,
    revision: u64,
}

impl Announcement {
    /// Announces an open relay that listens on `port` of all addresses. [`Host`] does this for you.
    pub fn new(listing: Listing, port: u16) -> io::Result<Self> {
        listing.texts()?;
        let id = hex::encode(&fsp::random_seed()?[..8]);
        let announcement = Self {
            daemon: ServiceDaemon::new().map_err(failed)?,
            id,
            listing,
            port,
            revision: 0,
        };
        announcement.publish(&announcement.listing)?;
        Ok(announcement)
    }

    /// Replaces the listing's [`info`](Listing::info). Only a change is sent.
    pub fn set_info(&mut self, info: &str) -> io::Result<()> {
        if info != self.listing.info {
            let listing = self.listing.clone().info(info);
            self.revision += 1;
            self.publish(&listing)?;
            self.listing = listing;
        }
        Ok(())
    }

    fn publish(&self, listing: &Listing) -> io::Result<()> {
        let (host, revision) = (format!("{}.local.", self.id), self.revision.to_string());
        let texts = [&listing.texts()?[..], &[(REVISION, &revision)]].concat();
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

impl Drop for Announcement {
    fn drop(&mut self) {
        if let Ok(status) = self.daemon.shutdown() {
            let _ = status.recv_timeout(SHUTDOWN_WAIT);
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
