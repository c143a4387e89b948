//! A stay at one relay, over any number of matches: its address, and the player's settings.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering};

use frame_sync_client::{Client, Config, Error, Link, RefusalKind, SavedGame, SpeedBy};
use relay_server::Server;
use relay_server::lan::{self, Host, Listing};

use crate::error::Result;
use crate::logic::{self, Rules, clean_name};
use crate::options::Options;
use crate::seat_file::SeatFile;

/// What announcements are filed under.
pub(crate) const GAME: &str = "arena";

/// The lobbies that this process has entered, at any relay. It numbers the recordings.
static ENTERED: AtomicU32 = AtomicU32::new(0);

enum Relay {
    /// On loopback. A game against bots could be offline, but then it had no link to play with.
    Private {
        _server: Server,
    },
    Announced(Host),
    Remote,
}

pub(crate) struct Session {
    pub(crate) address: String,
    pub(crate) name: String,
    pub(crate) rules: Rules,
    pub(crate) link: Option<Link>,
    pub(crate) prediction: bool,
    /// Whether two players share the keyboard.
    pub(crate) two: bool,
    rollback: bool,
    pub(crate) save_file: PathBuf,
    /// What the next match goes on from. A rematch starts afresh.
    load: Option<SavedGame>,
    seat_file: Option<SeatFile>,
    record: Option<PathBuf>,
    relay: Relay,
}

impl Session {
    pub(crate) fn solo(options: &Options) -> Result<Self> {
        let server = Server::bind(
            (Ipv4Addr::LOCALHOST, 0).into(),
            relay_server::Config::open(),
        )?;
        Ok(Self::new(
            server.local_addr().to_string(),
            Relay::Private { _server: server },
            options,
        ))
    }

    pub(crate) fn for_two(self) -> Self {
        Self { two: true, ..self }
    }

    pub(crate) fn host(options: &Options) -> Result<Self> {
        let host = Host::start(Listing::new(
            GAME,
            format!("{}'s game", player_name(options)),
        ))?;
        log::info!("hosting on port {}", host.local_address().port());
        Ok(Self::new(
            host.local_address().to_string(),
            Relay::Announced(host),
            options,
        ))
    }

    pub(crate) fn join(address: &str, options: &Options) -> Self {
        Self::new(with_port(address), Relay::Remote, options)
    }

    fn new(address: String, relay: Relay, options: &Options) -> Self {
        let (name, usual) = (player_name(options), Rules::default());
        Self {
            seat_file: options.seat_file.clone().map(SeatFile::new),
            rules: Rules {
                bots: options.bots.unwrap_or(3),
                seconds: options.seconds.unwrap_or(usual.seconds),
                ..usual
            },
            link: options.link.clone(),
            prediction: true,
            two: options.two,
            rollback: options.rollback,
            save_file: options.save_file.clone(),
            load: options.load.clone(),
            record: options.record.clone(),
            address,
            name,
            relay,
        }
    }

    /// Enters the lobby, or the match if one is running.
    pub(crate) fn connect(&mut self) -> Result<Client> {
        let number = ENTERED.fetch_add(1, Ordering::Relaxed) + 1;
        log::info!("entering the game at {}", self.address);
        let mut config = self
            .config(&self.name, number.into())
            .prediction(self.prediction);
        if let Some(path) = self.recording(number) {
            config = config.record(path);
        }
        match (
            self.seat_file.as_mut().and_then(SeatFile::take),
            self.load.take(),
        ) {
            (Some(ticket), _) => Ok(Client::join(ticket.as_str(), config)?),
            (None, Some(save)) => {
                let params = save.params_for(GAME).with_min_seats(1);
                Ok(Client::join_open(
                    &self.address,
                    params,
                    &self.name,
                    config.saved_game(save),
                )?)
            }
            (None, None) => self.enter(&self.name, config),
        }
    }

    /// Keeps the ticket of a match that has begun, if the player asked for that.
    pub(crate) fn keep_seat(&mut self, client: &Client) {
        if let Some((file, ticket)) = self.seat_file.as_mut().zip(client.ticket())
            && let Err(error) = file.keep(&ticket)
        {
            log::warn!("cannot write the file given as --seat-file: {error}");
        }
    }

    pub(crate) fn config(&self, name: &str, seed: u64) -> Config {
        Config::default()
            .build(logic::BUILD)
            .start_data(name)
            .link(self.link.clone().unwrap_or_else(Link::perfect), seed)
    }

    pub(crate) fn enter(&self, player: &str, config: Config) -> Result<Client> {
        let params = match self.rollback || self.two {
            true => logic::rollback_params(),
            false => logic::params(),
        };
        Ok(Client::join_open(
            &self.address,
            params.with_host_starts(true).with_speed_by(SpeedBy::Host),
            player,
            config,
        )?)
    }

    fn recording(&self, number: u32) -> Option<PathBuf> {
        let path = self.record.as_ref()?;
        if number == 1 {
            return Some(path.clone());
        }
        let mut name = path.file_stem()?.to_owned();
        name.push(format!("-{number}.replay"));
        Some(path.with_file_name(name))
    }

    /// Changes the note beside the game in other players' lists.
    pub(crate) fn announce(&mut self, info: &str) {
        if let Relay::Announced(host) = &mut self.relay
            && let Err(error) = host.set_info(info)
        {
            log::warn!("{error}");
        }
    }

    /// Whether other players depend on this window's relay.
    pub(crate) fn is_hosted(&self) -> bool {
        matches!(self.relay, Relay::Announced(_))
    }

    pub(crate) fn describe(&self) -> String {
        match &self.relay {
            Relay::Private { .. } => "Just you and the bots".into(),
            Relay::Announced(host) => format!(
                "Open to your network, on port {}",
                host.local_address().port()
            ),
            Relay::Remote => format!("At {}", self.address),
        }
    }
}

/// Why a match failed, in words for a player, who knows of no tickets.
pub(crate) fn explain(error: Error) -> Box<dyn std::error::Error> {
    match error {
        Error::Refused(refusal) if refusal.kind() == RefusalKind::Replaced => {
            "another window has taken your seat, with the same --seat-file".into()
        }
        other => other.into(),
    }
}

fn player_name(options: &Options) -> String {
    let login = || {
        std::env::var("USER")
            .or_else(|_| std::env::var("USERNAME"))
            .ok()
    };
    clean_name(
        options
            .name
            .clone()
            .or_else(login)
            .unwrap_or_default()
            .as_bytes(),
    )
}

fn with_port(address: &str) -> String {
    match address.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(ip) => SocketAddr::new(ip, lan::PORT).to_string(),
        Err(_) if address.contains(':') => address.into(),
        Err(_) => format!("{address}:{}", lan::PORT),
    }
}

#[cfg(test)]
mod tests {
    use super::with_port;

    #[test]
    fn an_address_needs_no_port() {
        assert_eq!(with_port("192.0.2.1"), "192.0.2.1:7777");
        assert_eq!(with_port("2001:db8::1"), "[2001:db8::1]:7777");
        assert_eq!(with_port("[2001:db8::1]"), "[2001:db8::1]:7777");
        assert_eq!(with_port("[2001:db8::1]:9"), "[2001:db8::1]:9");
        assert_eq!(with_port("den.local"), "den.local:7777");
        assert_eq!(with_port("den.local:9"), "den.local:9");
    }
}
