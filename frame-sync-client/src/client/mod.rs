//! The client that a game holds: making one, and asking how it stands.

mod commands;
mod update;

use std::any::Any;
use std::fmt;
use std::time::Instant;

use frame_sync_proto::{Frame, Params, Replay, Role, Seat, SeatLink, Ticket, VerdictKind};

use crate::disk::Recorder;
use crate::engine::{Engine, EventOrder};
use crate::session::{Entrance, Inbox};
use crate::source::{ClientNode, Offline, Online, Playback, Source, Wish};
use crate::{Config, Error, Event, State, Stats};
use commands::HeldInput;
pub use commands::Late;

/// One participant in one match: a player, a spectator, a referee, or the viewer of a replay.
///
/// No method waits for the network. A client that joins a relay has a thread that keeps the
/// connection going, however long the game takes between updates.
///
/// Dropping a client first delivers the commands, result and leave that it has accepted. It waits
/// while that makes progress, and gives up after 3 s without any. It then ends its threads and keeps
/// its seat, so that a restarted app can rejoin with the same ticket. To give the seat up,
/// [`leave`](Self::leave) first. Only a lookup of a relay's host name, which the system cannot
/// cancel, runs on until it is answered.
pub struct Client {
    engine: Engine,
    events: Inbox,
    held: HeldInput,
    /// By seat, the held input of those that an offline client is not acting for.
    parked: Vec<HeldInput>,
    left: bool,
}

impl Client {
    /// Joins the match that `ticket` names, or rejoins it. This returns at once:
    /// [`state`](Self::state) and [`poll_event`](Self::poll_event) tell how it goes.
    pub fn join(ticket: &str, config: Config) -> Result<Self, Error> {
        Self::threaded(Entrance::Ticket(ticket.parse()?), config)
    }

    /// Joins a room on an open relay (`host:port`), which hands out the ticket itself.
    ///
    /// The match id of `params` names the room, and the first player's `params` are the match's.
    /// `player` is a label for the relay's log, and gives no seat. To come back to a seat, keep the
    /// [`ticket`](Self::ticket) and [`join`](Self::join) with it.
    pub fn join_open(
        relay: &str,
        params: Params,
        player: &str,
        config: Config,
    ) -> Result<Self, Error> {
        Self::threaded(
            Entrance::Open {
                relay: relay.into(),
                params: params.for_open_relay(),
                player: player.into(),
            },
            config,
        )
    }

    /// Like [`join`](Self::join), but with no socket or thread: the caller carries the node's
    /// datagrams. All of the client's randomness, its keys included, comes from `seed`.
    pub fn without_socket(
        ticket: &str,
        config: Config,
        now: Instant,
        seed: [u8; 32],
    ) -> Result<(Self, ClientNode), Error> {
        let entrance = Entrance::Ticket(ticket.parse()?);
        let recorder = open_files(&config)?;
        let (online, node) = Online::without_socket(entrance, &config, now, seed)?;
        Ok((Self::new(online, recorder, config), node))
    }

    /// Plays a match with no relay, in seat 0. It starts at the first update after a seat is ready,
    /// may always be paused, and stands still while the game does not update.
    pub fn offline(params: Params, config: Config) -> Result<Self, Error> {
        let seed = match config.offline_seed {
            Some(seed) => seed,
            None => {
                let random = fsp::random_seed().map_err(Error::system("get random bytes"))?;
                u64::from_be_bytes(std::array::from_fn(|index| random[index]))
            }
        };
        let offline = Offline::new(params, seed)?;
        Ok(Self::new(offline, open_files(&config)?, config))
    }

    /// Plays a replay. [`pause`](Self::pause), [`set_speed`](Self::set_speed) and
    /// [`seek`](Self::seek) steer it. Nothing is recorded or dumped.
    ///
    /// A file may come from anyone, so an order of events that no match can have is
    /// [`Error::Forged`], and the game never sees it.
    pub fn replay(replay: Replay, config: Config) -> Result<Self, Error> {
        config.validate()?;
        if let Some(frame) = EventOrder::first_breach(&replay) {
            return Err(Error::Forged { frame });
        }
        Ok(Self::new(Playback::new(replay), None, config))
    }

    fn threaded(entrance: Entrance, config: Config) -> Result<Self, Error> {
        let recorder = open_files(&config)?;
        Ok(Self::new(
            Online::threaded(entrance, &config)?,
            recorder,
            config,
        ))
    }

    fn new(mut source: impl Source, recorder: Option<Recorder>, mut config: Config) -> Self {
        if let Some(data) = config.start_data.take() {
            // Its size has been checked, so this fails only for a role that has no start data.
            source.wish(Wish::Ready(&data)).ok();
        }
        Self {
            engine: Engine::new(Box::new(source), recorder, config),
            events: Inbox::default(),
            held: HeldInput::default(),
            parked: Vec::new(),
            left: false,
        }
    }

    /// The next piece of news for the game's UI. Unread events are kept up to a limit, so a game
    /// need not ask.
    pub fn poll_event(&mut self) -> Option<Event> {
        self.events.pop().or_else(|| {
            self.collect_events();
            self.events.pop()
        })
    }

    fn collect_events(&mut self) {
        let engine = &mut self.engine;
        while let Some(event) = engine
            .source
            .poll_event()
            .or_else(|| engine.recorder.as_mut()?.poll_event())
        {
            match &event {
                Event::Command { id, outcome } if engine.pending.settle(*id, *outcome) => continue,
                Event::Verdict(verdict) if verdict.kind == VerdictKind::Disputed => {
                    engine.dump_dispute(verdict.frame)
                }
                Event::Ended { outcome, .. } => {
                    engine.finish_recording(
                        outcome
                            .as_ref()
                            .and_then(|outcome| outcome.result.as_deref()),
                    );
                }
                _ => {}
            }
            self.events.push(event);
        }
    }

    /// Where the client stands with its match. It can change at any moment, so once it is final,
    /// [poll](Self::poll_event) once more for the event that says why.
    pub fn state(&self) -> State {
        self.engine.source.state()
    }

    /// What the client may do; `None` until an open relay has given it a ticket.
    pub fn role(&self) -> Option<Role> {
        self.engine.source.role()
    }

    /// The player's seat.
    pub fn seat(&self) -> Option<Seat> {
        self.role()?.seat()
    }

    /// The match's parameters; `None` until an open relay has given the client a ticket.
    pub fn params(&self) -> Option<Params> {
        self.engine.source.params()
    }

    /// The client's ticket, with which a restarted app can rejoin.
    pub fn ticket(&self) -> Option<Ticket> {
        self.source::<Online>()?.session().ticket().cloned()
    }

    /// Every seat's state, ping and lag, as the relay last told them. Empty without a relay.
    pub fn roster(&self) -> Vec<SeatLink> {
        let mut roster = Vec::new();
        self.roster_into(&mut roster);
        roster
    }

    /// Replaces the contents of `out` with the [`roster`](Self::roster), without allocating.
    pub fn roster_into(&self, out: &mut Vec<SeatLink>) {
        out.clear();
        if let Some(online) = self.source::<Online>() {
            out.extend_from_slice(online.session().roster());
        }
    }

    /// How the link is doing, and how smoothly the match has run.
    pub fn stats(&self) -> Stats {
        let link = self
            .source::<Online>()
            .and_then(|online| online.session().link_stats());
        Stats {
            link,
            ..self.engine.stats
        }
    }

    /// Sets the speed of a replay: 1 is that of the match, and 0 stands still. Tells whether the
    /// client is playing a replay.
    pub fn set_speed(&mut self, speed: f64) -> bool {
        self.source_mut::<Playback>()
            .map(|playback| playback.set_speed(speed))
            .is_some()
    }

    /// Has the next updates bring a replay to the state after `frame`, even one that has ended:
    /// from the nearest snapshot if the game has them, and otherwise by running the frames. Tells
    /// whether the client is playing a replay.
    pub fn seek(&mut self, frame: Frame) -> bool {
        self.source_mut::<Playback>()
            .map(|playback| playback.seek(frame))
            .is_some()
    }

    /// Makes an offline client act for another seat, for players who share a screen and for tests.
    /// The seat joins once it is [`ready`](Self::ready). Tells whether the match is offline and
    /// has that seat.
    pub fn switch_seat(&mut self, seat: Seat) -> bool {
        let from = self.seat();
        let switched = self
            .source_mut::<Offline>()
            .is_some_and(|offline| offline.switch_seat(seat));
        if let Some(from) = from.filter(|_| switched) {
            self.switch_held(from, seat);
        }
        switched
    }

    /// The replay of an offline match so far, with its checksums and its result.
    pub fn replay_bytes(&self) -> Option<Vec<u8>> {
        self.source::<Offline>().map(Offline::replay_bytes)
    }

    /// Puts the client's own socket behind a simulated link, or changes that link.
    #[cfg(feature = "sim")]
    pub fn set_link(&mut self, link: fsp::sim::Link) {
        if let Some(online) = self.source::<Online>() {
            online.impair(Some(link), None);
        }
    }

    /// Drops every datagram of the client's own socket, or stops doing so.
    #[cfg(feature = "sim")]
    pub fn set_cut(&mut self, cut: bool) {
        if let Some(online) = self.source::<Online>() {
            online.impair(None, Some(cut));
        }
    }

    fn source<S: Source>(&self) -> Option<&S> {
        (self.engine.source.as_ref() as &dyn Any).downcast_ref()
    }

    fn source_mut<S: Source>(&mut self) -> Option<&mut S> {
        (self.engine.source.as_mut() as &mut dyn Any).downcast_mut()
    }
}

fn open_files(config: &Config) -> Result<Option<Recorder>, Error> {
    config.validate()?;
    Recorder::open(config)
}

impl Drop for Client {
    fn drop(&mut self) {
        self.collect_events();
        self.engine.finish_recording(None);
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (state, role) = (self.state(), self.role());
        f.debug_struct("Client")
            .field("state", &state)
            .field("role", &role)
            .finish_non_exhaustive()
    }
}
