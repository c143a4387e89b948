//! What a room is entered with.

use frame_sync_proto::Params;

use crate::Config;

/// Where a game's rooms are, and who the player is.
///
/// ```
/// use frame_sync_client::RoomConfig;
///
/// let config = RoomConfig::new("my-game", "1.0").relay("relay.example:7777").label("Ada");
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct RoomConfig {
    pub(crate) game: String,
    pub(crate) build: String,
    pub(crate) relays: Vec<String>,
    pub(crate) label: String,
    pub(crate) data: Vec<u8>,
    pub(crate) watch: bool,
    pub(crate) drop_in: bool,
    pub(crate) network: Config,
}

impl RoomConfig {
    /// For the game of this name, of up to 100 bytes, and this version, of up to 128. A room lets in
    /// only those who give the same two.
    pub fn new(game: impl Into<String>, build: impl Into<String>) -> Self {
        Self {
            game: game.into(),
            build: build.into(),
            relays: Vec::new(),
            label: String::new(),
            data: Vec::new(),
            watch: false,
            drop_in: false,
            network: Config::default(),
        }
    }

    /// Adds a relay: its `host:port`, the URL of its web port, or the two with a space between them.
    /// Rooms and matches move among up to eight that have one secret. The first is preferred.
    pub fn relay(mut self, relay: impl Into<String>) -> Self {
        self.relays.push(relay.into());
        self
    }

    /// Sets the name that the others see: up to 100 bytes.
    pub fn label(mut self, label: impl Into<String>) -> Self {
        self.label = label.into();
        self
    }

    /// Sets the player's own data, which the others see: up to 256 bytes.
    pub fn data(mut self, data: impl Into<Vec<u8>>) -> Self {
        self.data = data.into();
        self
    }

    /// Enters to watch, and takes no seat. That works when the room is full or playing too.
    pub fn watch(mut self, watch: bool) -> Self {
        self.watch = watch;
        self
    }

    /// For a new room: gives a latecomer a seat that the running match has never used.
    pub fn drop_in(mut self, drop_in: bool) -> Self {
        self.drop_in = drop_in;
        self
    }

    /// Takes the paths, the timeouts and any simulated link from a client's settings.
    pub fn network(mut self, config: Config) -> Self {
        self.network = config;
        self
    }
}

/// The way into a room, for [`Room::without_socket`](crate::Room::without_socket).
#[derive(Clone)]
#[non_exhaustive]
#[expect(
    missing_debug_implementations,
    reason = "it may hold a code or a ticket"
)]
pub enum RoomEntry<'a> {
    /// As [`Room::create`](crate::Room::create).
    Create(Params),
    /// As [`Room::join`](crate::Room::join).
    Join(&'a str),
    /// As [`Room::open`](crate::Room::open).
    Open(Params),
    /// As [`Room::rejoin`](crate::Room::rejoin).
    Rejoin(&'a str),
}
