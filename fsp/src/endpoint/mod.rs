//! Many connections behind one address, and what their owner can do with them.

mod admission;
mod authenticator;
mod listener;
mod peer;
mod slots;
mod timers;

use std::fmt;
use std::net::SocketAddr;

use log::{debug, trace};
use web_time::Instant;

use self::listener::Listener;
pub use self::peer::Peer;
use self::slots::Slots;
use crate::connection::{Ask, Connection, KnownKey, Signal};
use crate::crypto::Workspace;
use crate::prefetch::Purpose;
use crate::time::{AT_ONCE, Clock, NEVER, Nanos};
use crate::wire::handshake::{Hint, max_identity};
use crate::wire::packet::{Described, Header, Packet};
use crate::{
    Channel, Config, ConfigError, ConnectError, ConnectionId, Credentials, Event, Key,
    MAX_DATAGRAM, Node, Path, PathStats, SendError, Stats, Transmit,
};

/// A browser takes no connections, so it is spared the download of the code for that.
const CAN_LISTEN: bool = !cfg!(target_family = "wasm");

/// Connections go before replies to strangers, but on a server that always has more to send, not
/// so many that nobody could get in.
const MAX_AHEAD_OF_REPLY: u8 = 8;

/// The protocol itself, for any number of connections, with no socket, thread or clock.
///
/// It is a [`Node`]: give it the datagrams that arrive, take its
/// [events](Self::poll_event), and then send what it has to transmit. Messages that are sent
/// between two rounds of transmitting share packets. Calls with the id of a connection that has
/// ended do nothing.
pub struct Endpoint {
    config: Config,
    clock: Clock,
    slots: Slots,
    listener: Option<Listener>,
    /// The static key that the last welcome named.
    known_key: Option<KnownKey>,
    /// The connection whose `Closed` was the last event. It can be read until the next.
    last_closed: Option<ConnectionId>,
    /// When to wake an owner who may be about to sleep on an event that a timer raised.
    /// `AT_ONCE` stands for one that the owner's own call raised, and so after the next transmit.
    reminder_at: Nanos,
    sheds_echoes: bool,
    /// The packets that connections have sent while a reply to a stranger waited.
    ahead_of_reply: u8,
    workspace: Box<Workspace>,
}

impl Endpoint {
    /// An endpoint that only makes connections.
    ///
    /// All its randomness, keys included, comes from `seed`. Outside tests that must be secret,
    /// unpredictable and used only once.
    pub fn client(config: Config, seed: [u8; 32]) -> Result<Self, ConfigError> {
        config.validate()?;
        Ok(Self {
            config,
            clock: Clock::default(),
            slots: Slots::default(),
            listener: None,
            known_key: None,
            last_closed: None,
            reminder_at: NEVER,
            sheds_echoes: false,
            ahead_of_reply: 0,
            workspace: Box::new(Workspace::new(&seed)),
        })
    }

    /// An endpoint that also takes connections, from clients whose key `keys` knows. The seed is as
    /// for a [`client`](Self::client).
    #[cfg(not(target_family = "wasm"))]
    pub fn server(
        config: Config,
        seed: [u8; 32],
        keys: impl crate::Keys,
    ) -> Result<Self, ConfigError> {
        let mut server = Self::client(config, seed)?;
        let entropy = &mut server.workspace.entropy;
        server.listener = Some(Listener::new(&server.config, Box::new(keys), entropy));
        Ok(server)
    }

    /// Replaces the static keys that this server shares with others. Clients encrypt their identity
    /// to a static key; every server has one of its own, so a lone one needs none of these. They
    /// are private keys, to be kept from clients. See [`Keys::static_key`](crate::Keys::static_key).
    pub fn set_static_keys(&mut self, keys: &[Key]) {
        if let Some(listener) = &mut self.listener {
            listener.set_static_keys(keys);
        }
    }

    /// Starts to connect to whichever of `addresses` answers first; each has a head start of
    /// 100 ms over the next. It ends in [`Event::Connected`] or, within the timeout, in
    /// [`Event::Closed`]. Messages may be sent at once.
    ///
    /// With a key it takes one more round trip, to ask for the server's static key, unless this
    /// endpoint's last connection had the same credentials.
    pub fn connect(
        &mut self,
        now: Instant,
        addresses: &[SocketAddr],
        credentials: &Credentials,
    ) -> Result<ConnectionId, ConnectError> {
        let (len, max) = (credentials.identity.len(), self.config.max_connections);
        if addresses.is_empty() {
            return Err(ConnectError::NoAddress);
        }
        let sizes = self.config.paths_to(addresses[0]);
        let sizes = sizes.map(|path| path.carrier.max_datagram());
        let longest = max_identity(sizes.fold(0, usize::max));
        if len > longest {
            return Err(ConnectError::IdentityTooLong { len, max: longest });
        }
        let has_room = self.slots.owned() - usize::from(self.last_closed.is_some()) < max;
        let id = has_room
            .then(|| self.slots.reserve())
            .flatten()
            .ok_or(ConnectError::Full { max })?;
        let now = self.clock.advance(now);
        let (config, entropy) = (&self.config, &mut self.workspace.entropy);
        let key = (self.known_key.as_ref()).and_then(|known| known.for_use_with(credentials));
        let connection = Connection::client(now, id, config, addresses, credentials, key, entropy);
        self.slots.fill(id, connection, true);
        self.slots.wake(id.index());
        Ok(id)
    }

    /// Takes the next event. Events arise both from receiving and from transmitting, which runs
    /// the timers.
    pub fn poll_event(&mut self) -> Option<Event> {
        if let Some(id) = self.last_closed.take() {
            self.slots.disown(self.clock.now(), id);
        }
        let Some((id, signal)) = self.slots.next_signal() else {
            self.reminder_at = NEVER;
            return None;
        };
        Some(match signal {
            Signal::Incoming => Event::Incoming(id),
            Signal::Connected => Event::Connected(id),
            Signal::Readable => Event::Readable(id),
            Signal::Writable => Event::Writable(id),
            Signal::Closed => {
                let disconnect = self.slots.get(id)?.disconnect(&self.clock)?;
                debug!("connection {id} ended: {disconnect:#}");
                self.last_closed = Some(id);
                Event::Closed(id, disconnect)
            }
        })
    }

    /// Who is at the other end.
    pub fn peer(&self, id: ConnectionId) -> Option<Peer<'_>> {
        let connection = self.slots.get(id)?;
        Some(Peer {
            identity: connection.identity(),
            route: connection.route(),
            address: connection.path().remote,
        })
    }

    fn change(&mut self, id: ConnectionId, change: impl FnOnce(&mut Connection, Nanos)) {
        if let Some(connection) = self.slots.get_mut(id) {
            change(connection, self.clock.now());
            let signalled = self.slots.signalled();
            self.slots.settle(self.clock.now(), id.index());
            if self.slots.signalled() > signalled {
                self.reminder_at = AT_ONCE;
            }
        }
    }

    /// Lets in a client after [`Event::Incoming`]. The messages that came with its handshake
    /// become readable.
    pub fn accept(&mut self, id: ConnectionId) {
        self.change(id, |connection, _| connection.accept());
    }

    /// Turns a client away after [`Event::Incoming`], telling it `code` and the first 800 bytes of
    /// `reason`. It ends in [`Event::Closed`]. After an accept, this is an [`abort`](Self::abort).
    pub fn refuse(&mut self, id: ConnectionId, code: u16, reason: &str) {
        self.abort(id, code, reason);
    }

    /// Queues a message, which leaves with the next round of transmitting.
    pub fn send(
        &mut self,
        now: Instant,
        id: ConnectionId,
        channel: Channel,
        message: &[u8],
    ) -> Result<(), SendError> {
        self.queue(now, id, channel, message, Ask::Always)
    }

    /// Like [`send`](Self::send), and as reliable, but on an urgent channel it does not ask for an
    /// ack: that comes with whatever the peer sends next. For a steady stream of small messages,
    /// such as a game's empty frames. One that follows the last within 20 ms gets one echo fewer.
    pub fn send_quiet(
        &mut self,
        now: Instant,
        id: ConnectionId,
        channel: Channel,
        message: &[u8],
    ) -> Result<(), SendError> {
        self.queue(now, id, channel, message, Ask::Never)
    }

    /// Like [`send_quiet`](Self::send_quiet) while the path loses nothing, and else like
    /// [`send`](Self::send). For a steady stream of larger messages, whose copies an ack would save.
    #[doc(hidden)]
    pub fn send_steady(
        &mut self,
        now: Instant,
        id: ConnectionId,
        channel: Channel,
        message: &[u8],
    ) -> Result<(), SendError> {
        self.queue(now, id, channel, message, Ask::IfLossy)
    }

    fn queue(
        &mut self,
        now: Instant,
        id: ConnectionId,
        channel: Channel,
        message: &[u8],
        ask: Ask,
    ) -> Result<(), SendError> {
        let now = self.clock.advance(now);
        self.slots
            .get_mut(id)
            .ok_or(SendError::Closed)?
            .send(now, channel, message, ask)?;
        self.slots.wake(id.index());
        Ok(())
    }

    /// Replaces the contents of `message` with the channel's next message, if there is one.
    ///
    /// A reliable channel that is not read fills up and makes its sender wait.
    pub fn recv(&mut self, id: ConnectionId, channel: Channel, message: &mut Vec<u8>) -> bool {
        let taken = self
            .slots
            .get_mut(id)
            .and_then(|connection| connection.recv(channel, message));
        if taken == Some(true) {
            self.slots.wake(id.index());
        }
        taken.is_some()
    }

    /// Whether [`recv`](Self::recv) has a message on any channel.
    #[doc(hidden)]
    pub fn is_readable(&self, id: ConnectionId) -> bool {
        self.slots.get(id).is_some_and(Connection::is_readable)
    }

    /// The bytes that the reliable channels hold of messages that are unread or not yet whole.
    #[doc(hidden)]
    pub fn unread(&self, id: ConnectionId) -> usize {
        self.slots.get(id).map_or(0, |it| it.lanes().unread())
    }

    /// The bytes that a channel has accepted and the peer has not acknowledged, with one to five
    /// for the length of each message.
    pub fn queued(&self, id: ConnectionId, channel: Channel) -> usize {
        self.slots
            .get(id)
            .map_or(0, |connection| connection.lanes().queued(channel))
    }

    /// One connection's part of [`Node::undelivered`].
    pub(crate) fn undelivered_on(&self, id: ConnectionId) -> usize {
        self.slots.get(id).map_or(0, Connection::undelivered)
    }

    /// Whether the connection has that channel. Until the handshake is done, a client takes the
    /// server to offer as many as it does itself.
    pub(crate) fn has_channel(&self, id: ConnectionId, channel: Channel) -> bool {
        self.slots
            .get(id)
            .is_some_and(|connection| connection.lanes().has(channel))
    }

    /// Delivers what was accepted for sending, and then tells the peer `code` and the first 800
    /// bytes of `reason`. It ends in [`Event::Closed`], which says whether all was delivered: a
    /// peer that takes nothing for the whole timeout is not waited for, and is told code 65535.
    pub fn close(&mut self, id: ConnectionId, code: u16, reason: &str) {
        self.change(id, |connection, now| connection.close(now, code, reason));
    }

    /// Like [`close`](Self::close), but gives up what has not been delivered.
    pub fn abort(&mut self, id: ConnectionId, code: u16, reason: &str) {
        self.change(id, |connection, now| connection.abort(now, code, reason));
    }

    /// How the connection is doing.
    pub fn stats(&self, id: ConnectionId) -> Option<Stats> {
        self.slots.get(id)?.stats(&self.clock)
    }

    /// How one of the connection's [paths](Config::paths) is doing, by the client's index for it.
    pub fn path_stats(&self, id: ConnectionId, index: u8) -> Option<PathStats> {
        self.slots.get(id)?.path_stats(self.clock.now(), index)
    }

    /// Says that these connections are about to be used, as [`Node::prefetch`]
    /// does for datagrams. Worth calling before a broadcast on a server with thousands of them.
    #[doc(hidden)]
    pub fn prefetch_connections(&self, ids: impl Iterator<Item = ConnectionId> + Clone) {
        self.slots.prefetch(Purpose::Send, ids.map(|id| id.index()));
    }

    /// How many hellos a server has turned down for their key. They raise no event, since
    /// anyone can send them, and a client sends several before it gives up.
    #[doc(hidden)]
    pub fn wrong_keys(&self) -> u64 {
        self.listener
            .as_ref()
            .map_or(0, |listener| listener.wrong_keys)
    }

    /// Stops or resumes sending echoes on every connection. An overloaded server saves packets so,
    /// at the price of delay on lossy links.
    #[doc(hidden)]
    pub fn shed_echoes(&mut self, shed: bool) {
        self.sheds_echoes = shed;
    }

    /// Seals any bytes as a connection's next packet, as a hostile peer could.
    #[cfg(fuzzing)]
    #[doc(hidden)]
    pub fn forge(
        &mut self,
        id: ConnectionId,
        payload: &[u8],
        buffer: &mut [u8; MAX_DATAGRAM],
    ) -> Option<Transmit> {
        let connection = self.slots.get_mut(id)?;
        connection.forge(&mut self.workspace.cipher, payload, buffer)
    }

    fn has_reply(&self) -> bool {
        self.listener.as_ref().is_some_and(Listener::has_reply)
    }

    fn take_reply(&mut self, buffer: &mut [u8; MAX_DATAGRAM]) -> Option<Transmit> {
        self.ahead_of_reply = 0;
        self.listener.as_mut()?.take_reply(buffer)
    }

    /// Returns whether a connection took the packet.
    fn on_sealed(&mut self, now: Nanos, path: Path, header: Header, packet: &[u8]) -> bool {
        let (slots, workspace) = (&mut self.slots, &mut self.workspace);
        let index = usize::from(header.to);
        if slots.at(index).is_none() {
            let listener = self.listener.as_mut().filter(|_| CAN_LISTEN);
            let Some((id, proven)) = listener.and_then(|l| l.on_sealed(header, packet, workspace))
            else {
                return false;
            };
            let mut connection =
                Connection::server(now, id, &self.config, proven, path, &mut workspace.entropy);
            let has_room = slots.owned() < self.config.max_connections;
            if !has_room {
                connection.turn_away_as_full(now);
            }
            slots.fill(id, connection, has_room);
            slots.wake(index);
        }
        let Some(connection) = slots.at(index) else {
            return false;
        };
        let is_taken = connection.receive(now, path, header, packet, workspace);
        slots.settle(now, index);
        is_taken
    }
}

impl Node for Endpoint {
    fn receive(&mut self, now: Instant, path: Path, datagram: &mut [u8]) {
        let now = self.clock.advance(now);
        let (packet, from) = (Packet::parse(datagram), path.remote);
        if let Some(Packet::Sealed(header)) = packet {
            if !self.on_sealed(now, path, header, datagram) {
                trace!(
                    "< {from} {}: replayed, forged or stale",
                    Described(datagram)
                );
            }
            return;
        }
        trace!("< {from} {}", Described(datagram));
        let (slots, entropy) = (&mut self.slots, &mut self.workspace.entropy);
        match (packet, self.listener.as_mut().filter(|_| CAN_LISTEN)) {
            (Some(Packet::Welcome { to, noise }), _) => {
                if let Some(client) = slots.at(to.into()) {
                    let learned = client.on_welcome(now, path, noise, &self.config);
                    self.known_key = learned.or(self.known_key.take());
                    slots.settle(now, to.into());
                }
            }
            (Some(Packet::Hint(greeting, hint)), _) => {
                let index = greeting.client.into();
                if let Some(dialer) = slots.at(index).and_then(Connection::dialer) {
                    dialer.on_hint(now, path, greeting, hint, entropy);
                    slots.settle(now, index);
                }
            }
            (Some(Packet::Hello(hello)), Some(listener)) => {
                listener.on_hello(now, path, hello, &self.config, slots, entropy);
            }
            (Some(Packet::ForeignHello(greeting)), Some(listener)) => {
                listener.hint(path, greeting, Hint::WrongVersion);
            }
            (Some(Packet::Probe), Some(listener)) => listener.on_probe(now, path, datagram),
            _ => {}
        }
    }

    fn poll_transmit(&mut self, now: Instant, buffer: &mut [u8; MAX_DATAGRAM]) -> Option<Transmit> {
        let now = self.clock.advance(now);
        if self.has_reply() {
            if self.ahead_of_reply == MAX_AHEAD_OF_REPLY {
                return self.take_reply(buffer);
            }
            self.ahead_of_reply += 1;
        }
        let (slots, workspace) = (&mut self.slots, &mut self.workspace);
        if self.reminder_at == AT_ONCE {
            self.reminder_at = now + 1;
        } else if self.reminder_at <= now {
            self.reminder_at = NEVER;
        }
        while let Some(index) = slots.next_due(now) {
            let Some(connection) = slots.at(index) else {
                continue;
            };
            let transmit = connection.poll_transmit(now, buffer, workspace, self.sheds_echoes);
            let signalled = slots.signalled();
            slots.settle(now, index);
            if slots.signalled() > signalled {
                self.reminder_at = now + 1;
            }
            if transmit.is_some() {
                return transmit;
            }
        }
        self.take_reply(buffer)
    }

    fn prefetch(&self, datagrams: &[&[u8]]) {
        let slots = datagrams
            .iter()
            .filter_map(|bytes| Header::addressee(bytes));
        self.slots.prefetch(Purpose::Receive, slots);
    }

    fn undelivered(&self) -> usize {
        self.slots.connections().map(Connection::undelivered).sum()
    }

    fn next_deadline(&self) -> Option<Instant> {
        let now = self.clock.now();
        let deadline = if self.has_reply() {
            now
        } else {
            self.slots.deadline(now).min(self.reminder_at)
        };
        (deadline != NEVER).then(|| self.clock.instant(deadline))?
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Endpoint")
            .field("config", &self.config)
            .field("is_server", &self.listener.is_some())
            .field("connections", &self.slots.owned())
            .finish_non_exhaustive()
    }
}
