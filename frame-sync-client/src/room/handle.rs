//! The room that a game holds. Each call locks its session briefly.

use std::fmt;

use frame_sync_proto::internal::{Ask, MAX_CHAT, Profile, Text};
use frame_sync_proto::{Member, MemberId, Params, RoomCode, Seat};
use web_time::Instant;

use super::session::RoomSession;
use super::{RoomConfig, RoomEntry, RoomEvent, RoomState};
use crate::session::Core;
use crate::source::{ClientNode, Hosted};
use crate::{Error, SendError};

/// One player's place in a room, where friends meet by a code and are given their tickets.
///
/// No method waits for the network. What is asked for is done once and in order, or is
/// [denied](RoomEvent::Denied). Keep the room while its match is played; dropping it leaves it.
///
/// ```no_run
/// use frame_sync_client::{Client, Config, Params, Room, RoomConfig, RoomEvent};
///
/// let config = RoomConfig::new("my-game", "1.0").relay("relay.example:7777").label("Ada");
/// let mut room = Room::create(Params::new("my-game", 4), config)?;
/// // In each frame of the lobby's screen:
/// while let Some(event) = room.poll_event() {
///     match event {
///         RoomEvent::Entered => println!("the code is {}", room.code().unwrap()),
///         RoomEvent::Started(ticket) => _ = Client::join(ticket.as_str(), Config::default())?,
///         RoomEvent::Failed(error) => println!("{error}"),
///         _ => {}
///     }
/// }
/// # Ok::<(), frame_sync_client::Error>(())
/// ```
pub struct Room(Hosted<RoomSession>);

impl Room {
    /// Makes a room with this player as its host. `params` are those of its matches, but for their
    /// id and build. They start with those who are there, however many seats stay empty.
    pub fn create(params: Params, config: RoomConfig) -> Result<Self, Error> {
        Self::threaded(RoomEntry::Create(params), &config)
    }

    /// Enters the room of this code, as the player typed it. A page that was reloaded gets its place back.
    pub fn join(code: &str, config: RoomConfig) -> Result<Self, Error> {
        Self::threaded(RoomEntry::Join(code), &config)
    }

    /// On an open relay, as on a LAN: enters this game's room with no code, or makes it.
    pub fn open(params: Params, config: RoomConfig) -> Result<Self, Error> {
        Self::threaded(RoomEntry::Open(params), &config)
    }

    /// After a restart of the game: goes back to the room and the seat of a ticket, by its relays.
    pub fn rejoin(ticket: &str, config: RoomConfig) -> Result<Self, Error> {
        Self::threaded(RoomEntry::Rejoin(ticket), &config)
    }

    /// Like those, but with no socket or thread, as [`Client::without_socket`](crate::Client::without_socket).
    pub fn without_socket(
        entry: RoomEntry<'_>,
        config: RoomConfig,
        now: Instant,
        seed: [u8; 32],
    ) -> Result<(Self, ClientNode), Error> {
        let session = RoomSession::new(now, entry, &config, config.network.session, seed)?;
        let (hosted, node) = Hosted::new(session, &config.network, now, None);
        Ok((Self(hosted), node))
    }

    fn threaded(entry: RoomEntry<'_>, config: &RoomConfig) -> Result<Self, Error> {
        let has_url = RoomSession::relays(&entry, config)?
            .iter()
            .any(|it| it.url.is_some());
        let session = |network: &crate::Config, now, seed| {
            let session = RoomSession::new(now, entry, config, network.session, seed);
            #[cfg(target_family = "wasm")]
            let session = session.map(super::reload::resume);
            session
        };
        Hosted::threaded(&config.network, has_url, session).map(Self)
    }

    /// The next event, if there is one.
    pub fn poll_event(&mut self) -> Option<RoomEvent> {
        if let Some(cause) = self.0.failure() {
            self.0.lock().fail(Error::System(cause));
        }
        let mut event = self.0.lock().poll_event();
        if let Some(RoomEvent::Failed(error)) = &mut event {
            self.0.explain(error);
        }
        #[cfg(target_family = "wasm")]
        if matches!(event, Some(RoomEvent::Entered)) {
            super::reload::keep(&mut self.0.lock());
        }
        event
    }

    /// How the room stands.
    pub fn state(&self) -> RoomState {
        self.0.lock().state()
    }

    /// The code by which others join. It never changes. `None` until the player is in.
    pub fn code(&self) -> Option<RoomCode> {
        self.0.lock().mirror().code()
    }

    /// Everybody in the room, in the order in which they came.
    pub fn members(&self) -> Vec<Member> {
        self.0.lock().mirror().members().to_vec()
    }

    /// Which of them this player is.
    pub fn me(&self) -> MemberId {
        self.0.lock().me()
    }

    /// Who sets the parameters, removes members and starts. If they go, another takes over.
    pub fn host(&self) -> Option<MemberId> {
        self.0.lock().mirror().host()
    }

    /// Whether that is this player.
    pub fn is_host(&self) -> bool {
        self.host() == Some(self.me())
    }

    /// The parameters of the next match. `None` until the player is in.
    pub fn params(&self) -> Option<Params> {
        Some(self.0.lock().mirror().settings()?.params.clone())
    }

    /// Whether the host has [locked](Self::set_locked) the room.
    pub fn is_locked(&self) -> bool {
        self.0
            .lock()
            .mirror()
            .settings()
            .is_some_and(|it| it.locked)
    }

    /// Whether the player is the host, and all other players are there, ready and enough.
    pub fn can_start(&self) -> bool {
        let session = self.0.lock();
        session.mirror().can_start(session.me())
    }

    /// Changes the player's [label](RoomConfig::label).
    pub fn set_label(&mut self, label: &str) -> Result<(), SendError> {
        let label = text(label)?;
        self.0
            .tell(|session| session.change_profile(|profile| profile.label = label))
    }

    /// Changes the player's [data](RoomConfig::data).
    pub fn set_data(&mut self, data: &[u8]) -> Result<(), SendError> {
        SendError::check_size(data.len(), Profile::MAX_DATA)?;
        self.0
            .tell(|session| session.change_profile(|profile| profile.data = data.to_vec()))
    }

    /// Says whether the player is ready for the next match. Each start clears that. Call it after a
    /// match with either value, to tell the room that the player is back.
    pub fn set_ready(&mut self, is_ready: bool) -> Result<(), SendError> {
        self.0.tell(|session| session.set_ready(is_ready))
    }

    /// Between matches, moves to a free seat, or with `None` to those who watch.
    pub fn take_seat(&mut self, seat: Option<Seat>) -> Result<(), SendError> {
        self.ask(Ask::Seat(seat))
    }

    /// Sends everybody a line of up to 500 bytes. Members who are away miss it.
    pub fn chat(&mut self, line: &str) -> Result<(), SendError> {
        self.ask(Ask::Chat(text::<MAX_CHAT>(line)?))
    }

    /// For the host: sets the parameters of the next match, such as its [data](Params::with_data), or
    /// [those of a saved game](crate::SavedGame::params_for).
    pub fn set_params(&mut self, params: Params) -> Result<(), SendError> {
        self.0.tell(|session| session.set_params(params))
    }

    /// For the host: keeps newcomers out, or lets them in again.
    pub fn set_locked(&mut self, locked: bool) -> Result<(), SendError> {
        self.ask(Ask::Lock(locked))
    }

    /// For the host: removes a member from the room, though not from a running match. They know
    /// the code, so [lock](Self::set_locked) the room to keep them out.
    pub fn remove(&mut self, member: MemberId) -> Result<(), SendError> {
        self.ask(Ask::Remove(member))
    }

    /// For the host: starts a match, or a rematch, if it [can](Self::can_start).
    pub fn start(&mut self) -> Result<(), SendError> {
        self.0.tell(RoomSession::start)
    }

    /// Leaves the room, as dropping it does, but without waiting for anything.
    pub fn leave(&mut self) {
        self.0.tell(Core::close);
    }

    fn ask(&self, ask: Ask) -> Result<(), SendError> {
        self.0.tell(|session| session.ask(ask))
    }
}

fn text<const MAX: usize>(text: &str) -> Result<Text<MAX>, SendError> {
    let (len, max) = (text.len(), MAX);
    Text::new(text).ok_or(SendError::TooLarge { len, max })
}

impl fmt::Debug for Room {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Room")
            .field("state", &self.state())
            .finish_non_exhaustive()
    }
}
