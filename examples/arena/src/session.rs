//! A stay in one room, over any number of matches: the way to it, and the player's settings.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering};

use frame_sync_client::{
    Client, Config, Error, Link, Params, RefusalKind, Room, RoomCode, RoomConfig, SavedGame,
    SpeedBy, Ticket,
};
#[cfg(not(target_family = "wasm"))]
use relay_server::{
    Server,
    lan::{Host, Listing},
};

use crate::error::Result;
use crate::logic::{self, Rules, clean_name};
use crate::options::Options;
use crate::party::Party;
#[cfg(not(target_family = "wasm"))]
use crate::seat_file::SeatFile;
#[cfg(target_family = "wasm")]
use crate::seat_storage::SeatFile;

/// What announcements and rooms are filed under.
pub(crate) const GAME: &str = "arena";

/// A relay's usual port, and that of its web listener beside the page of `web/serve`.
const PORT: u16 = 7777;
const WEB_PORT: u16 = 7778;

/// The matches that this process has entered, at any relay. It numbers the recordings.
static ENTERED: AtomicU32 = AtomicU32::new(0);

enum Relay {
    /// On loopback. A game against bots could be offline, but then it had no link to play with.
    #[cfg(not(target_family = "wasm"))]
    Private { _server: Server },
    #[cfg(not(target_family = "wasm"))]
    Announced(Host),
    /// Another player's, on the LAN.
    Remote,
    /// Relays with rooms, and the code to join. With none, a room is made.
    Rooms(Vec<String>, Option<String>),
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
    /// The room, while its match is played. It is left before the relay ends.
    pub(crate) party: Option<Party>,
    relay: Relay,
}

impl Session {
    /// A page has no relay of its own, so its game against bots is a room too.
    #[cfg(target_family = "wasm")]
    pub(crate) fn solo(options: &Options) -> Result<Self> {
        Self::host(options)
    }

    #[cfg(not(target_family = "wasm"))]
    pub(crate) fn solo(options: &Options) -> Result<Self> {
        let server = Server::bind(([127, 0, 0, 1], 0).into(), relay_server::Config::open())?;
        Ok(Self::new(
            server.local_addr().to_string(),
            Relay::Private { _server: server },
            options,
        ))
    }

    pub(crate) fn for_two(self) -> Self {
        Self { two: true, ..self }
    }

    #[cfg(target_family = "wasm")]
    pub(crate) fn host(options: &Options) -> Result<Self> {
        Ok(Self::on_rooms(None, options))
    }

    #[cfg(not(target_family = "wasm"))]
    pub(crate) fn host(options: &Options) -> Result<Self> {
        if !options.relay.is_empty() {
            return Ok(Self::on_rooms(None, options));
        }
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

    /// `target` is an address or a browser's invitation, or with relays in `options` a room's code.
    pub(crate) fn join(target: &str, options: &Options) -> Self {
        match (read_link(target), options.relay.is_empty()) {
            (Some((relays, code)), true) => Self::new(
                relays[0].clone(),
                Relay::Rooms(relays, Some(code.into())),
                options,
            ),
            (Some((_, code)), false) => Self::on_rooms(Some(code.into()), options),
            (None, true) => Self::new(with_port(target), Relay::Remote, options),
            (None, false) => Self::on_rooms(Some(target.into()), options),
        }
    }

    fn on_rooms(code: Option<String>, options: &Options) -> Self {
        let relays: Vec<_> = options.relay.iter().map(|relay| with_port(relay)).collect();
        Self::new(relays[0].clone(), Relay::Rooms(relays, code), options)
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
            party: None,
            address,
            name,
            relay,
        }
    }

    /// Goes back to the room after a match, or enters it.
    pub(crate) fn meet(&mut self) -> Result<Party> {
        log::info!("entering the game at {}", self.address);
        let ticket = self.seat_file.as_mut().and_then(SeatFile::take);
        match (self.party.take(), ticket) {
            (Some(party), _) => Ok(party),
            (None, Some(ticket)) => {
                let room = Room::rejoin(ticket.as_str(), self.room_config(&self.name))?;
                Ok(Party::new(room, self.rules))
            }
            (None, None) => Ok(Party::new(self.enter(&self.name, None)?, self.rules)),
        }
    }

    /// Enters the room, which may be known to have `code` by now.
    pub(crate) fn enter(&self, player: &str, code: Option<RoomCode>) -> Result<Room> {
        let config = self.room_config(player);
        Ok(match (&self.relay, code) {
            (_, Some(code)) => Room::join(&code.to_string(), config),
            (Relay::Rooms(_, Some(typed)), _) => Room::join(typed, config),
            (Relay::Rooms(_, None), _) => Room::create(self.params(), config),
            _ => Room::open(self.params(), config),
        }?)
    }

    fn room_config(&self, player: &str) -> RoomConfig {
        let config = RoomConfig::new(GAME, logic::BUILD)
            .label(player)
            .drop_in(true);
        match &self.relay {
            Relay::Rooms(relays, _) => relays.iter().fold(config, RoomConfig::relay),
            _ => config.relay(&self.address),
        }
    }

    /// Those of the next match, if this player is its host.
    pub(crate) fn params(&self) -> Params {
        let params = match &self.load {
            Some(save) => save.params_for(GAME).with_min_seats(1),
            None if self.rollback || self.two => logic::rollback_params(),
            None => logic::params(),
        };
        params.with_host_starts(false).with_speed_by(SpeedBy::Host)
    }

    /// Enters the match that the room has started.
    pub(crate) fn connect(&mut self, ticket: &Ticket) -> Result<Client> {
        let number = ENTERED.fetch_add(1, Ordering::Relaxed) + 1;
        let mut config = self
            .config(&self.name, number.into())
            .prediction(self.prediction);
        if let Some(path) = self.recording(number) {
            config = config.record(path);
        }
        let named = ticket.claims().params().save();
        if let Some(save) = self.load.take().filter(|save| Some(save.id()) == named) {
            config = config.saved_game(save);
        }
        Ok(Client::join(ticket.as_str(), config)?)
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

    fn recording(&self, number: u32) -> Option<PathBuf> {
        let path = self.record.as_ref()?;
        if number == 1 || cfg!(target_family = "wasm") {
            return Some(path.clone());
        }
        let mut name = path.file_stem()?.to_owned();
        name.push(format!("-{number}.replay"));
        Some(path.with_file_name(name))
    }

    /// Changes the note beside the game in other players' lists.
    #[cfg_attr(target_family = "wasm", expect(unused_variables))]
    pub(crate) fn announce(&mut self, info: &str) {
        #[cfg(not(target_family = "wasm"))]
        if let Relay::Announced(host) = &mut self.relay
            && let Err(error) = host.set_info(info)
        {
            log::warn!("{error}");
        }
    }

    /// Whether other players depend on this window's relay.
    pub(crate) fn is_hosted(&self) -> bool {
        match self.relay {
            #[cfg(not(target_family = "wasm"))]
            Relay::Announced(_) => true,
            _ => false,
        }
    }

    /// The code to pass on to friends, where they need one.
    pub(crate) fn invitation(&self, party: &Party) -> Option<RoomCode> {
        party
            .room
            .code()
            .filter(|_| matches!(self.relay, Relay::Rooms(..)))
    }

    pub(crate) fn describe(&self) -> String {
        match &self.relay {
            #[cfg(not(target_family = "wasm"))]
            Relay::Private { .. } => "Just you and the bots".into(),
            #[cfg(not(target_family = "wasm"))]
            Relay::Announced(host) => format!(
                "Open to your network, on port {}",
                host.local_address().port()
            ),
            Relay::Remote | Relay::Rooms(..) => format!("At {}", self.address),
        }
    }
}

/// Why a match or a room failed, in words for a player, who knows of no tickets.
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

/// The code in a link such as `http://host:8000/#CODE`, and the relays that its query names, or else
/// the one beside that page.
fn read_link(link: &str) -> Option<(Vec<String>, &str)> {
    let (page, code) = link.split_once('#')?;
    let (scheme, rest) = page.split_once("://")?;
    let query = rest.split_once('?').map_or("", |(_, query)| query);
    let named = form_urlencoded::parse(query.as_bytes()).filter(|(name, _)| name == "relay");
    let named: Vec<_> = named.map(|(_, relay)| relay.into_owned()).collect();
    if !named.is_empty() {
        return Some((named, code));
    }
    let place = rest.split(['/', '?']).next()?;
    let without_port = place.rsplit_once(':').filter(|_| !place.ends_with(']'));
    let host = without_port.map_or(place, |(host, _)| host);
    let beside = format!("{host}:{PORT} {scheme}://{host}:{WEB_PORT}");
    Some((vec![beside], code))
}

fn with_port(address: &str) -> String {
    match address.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(ip) => SocketAddr::new(ip, PORT).to_string(),
        Err(_) if address.contains(':') => address.into(),
        Err(_) => format!("{address}:{}", PORT),
    }
}

#[cfg(test)]
mod tests {
    use super::{read_link, with_port};

    #[test]
    fn a_link_names_a_room_and_its_relay() {
        let read = |link| read_link(link).map(|(it, code)| format!("{} {code}", it.join(", ")));
        let expected = "den:7777 http://den:7778 AB-CD";
        assert_eq!(read("http://den:8000/?name=a:b#AB-CD").unwrap(), expected);
        assert_eq!(read("http://den#AB-CD").unwrap(), expected);
        assert_eq!(
            read("https://[::1]/#A").unwrap(),
            "[::1]:7777 https://[::1]:7778 A"
        );
        assert_eq!(
            read("https://den/?relay=https%3A%2F%2F%5B%3A%3A1%5D%3A9&relay=http://b#A").unwrap(),
            "https://[::1]:9, http://b A"
        );
        assert_eq!(read("den:7777").or(read("http://den/")), None);
    }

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
