//! Where a client's frames come from: a relay, a sequencer of its own, or a replay.
//!
//! A source gives the engine [`Feed`](crate::feed::Feed) messages, and is given its [`Output`].

#[cfg(target_family = "wasm")]
mod browser;
mod control;
#[cfg(all(feature = "websocket", not(target_family = "wasm")))]
mod fallback;
mod hosted;
mod node;
mod offline;
mod online;
mod playback;
#[cfg(not(target_family = "wasm"))]
mod thread;

use std::sync::MutexGuard;

use frame_sync_proto::internal::{Log, Order, Setup, Speed, Undescribed};
use frame_sync_proto::{Frame, Params, Role, SavedGame};

use crate::engine::{Engine, Output};
use crate::saving::SeatsAfter;
use crate::session::{Question, Session};
use crate::tempo::Tempo;
use crate::{CommandId, Event, SendError, State};
pub(crate) use control::Control;
pub(crate) use hosted::Hosted;
pub use node::ClientNode;
pub(crate) use offline::Offline;
pub(crate) use online::Online;
pub(crate) use playback::Playback;

pub(crate) enum Source {
    Online(Online),
    Offline(Box<Offline>),
    Replay(Box<Playback>),
}

/// Evaluates `$call` on whichever source it is.
macro_rules! dispatch {
    ($self:ident, $source:ident => $call:expr) => {
        match $self {
            Self::Online($source) => $call,
            Self::Offline($source) => $call,
            Self::Replay($source) => $call,
        }
    };
}

impl Source {
    /// The match's setup, if there is one and it is not `known`.
    pub(crate) fn new_setup(&self, known: Option<&Setup>) -> Option<Setup> {
        let new = |setup: &Setup| (Some(setup) != known).then(|| setup.clone());
        match self {
            Self::Replay(playback) => new(playback.setup()),
            _ => self.with_log(|setup, _| new(setup))?,
        }
    }

    /// The saved game that the match starts from, once that is here.
    pub(crate) fn saved_game(&self) -> Option<SavedGame> {
        match self {
            Self::Online(online) => online.session().saved_game().cloned(),
            Self::Offline(offline) => offline.saved_game().cloned(),
            Self::Replay(playback) => playback.saved_game().cloned(),
        }
    }

    /// Where a player's match stood with its seats after `frame`.
    pub(crate) fn seats_after(&self, frame: Frame) -> Option<SeatsAfter> {
        match self {
            Self::Online(online) => {
                let session = online.session();
                let own = session.replica()?;
                Some(SeatsAfter::of(
                    frame,
                    &own.checkpoint,
                    &own.log,
                    own.records(),
                ))
            }
            Self::Offline(offline) => Some(SeatsAfter::of(
                frame,
                offline.checkpoint(),
                offline.log(),
                &[],
            )),
            Self::Replay(_) => None,
        }
    }

    /// `speed` is that of the newest frame that the engine has.
    pub(crate) fn tempo(&self, speed: Speed) -> Tempo {
        match self {
            Self::Online(online) => online.session().tempo().unwrap_or(Tempo::at(speed)),
            Self::Offline(offline) => Tempo::of(offline.checkpoint()),
            Self::Replay(playback) => Tempo {
                paused: playback.is_paused(),
                ..Tempo::at(speed)
            },
        }
    }

    /// Says whether the game can save and load its state.
    pub(crate) fn set_snapshots(&mut self, supported: bool) {
        match self {
            Self::Online(online) => online.set_snapshots(supported),
            Self::Offline(_) => {}
            Self::Replay(playback) => playback.set_snapshots(supported),
        }
    }

    /// Feeds the engine before an update, or after it has loaded a snapshot.
    pub(crate) fn fill(&mut self, engine: &mut Engine) {
        dispatch!(self, source => source.fill(engine));
    }

    /// Acts on what the engine has returned, which may mean feeding it.
    pub(crate) fn handle(&mut self, output: &Output, engine: &mut Engine) {
        dispatch!(self, source => source.handle(output, engine));
    }

    /// Shows `read` the log, if there is one to record.
    pub(crate) fn with_log<R>(&self, read: impl FnOnce(&Setup, &Log) -> R) -> Option<R> {
        match self {
            Self::Online(online) => {
                let session = online.session();
                Some(read(session.setup()?, session.log()?))
            }
            Self::Offline(offline) => Some(read(offline.setup(), offline.log())),
            Self::Replay(_) => None,
        }
    }

    pub(crate) fn send(&mut self, order: Order<'_>) -> Result<CommandId, SendError> {
        match self {
            Self::Online(online) => online.send(order),
            Self::Offline(offline) => offline.send(order),
            Self::Replay(_) => Err(SendError::NotAPlayer),
        }
    }

    pub(crate) fn control(&mut self, control: Control<'_>) -> Result<(), SendError> {
        dispatch!(self, source => source.control(control))
    }

    pub(crate) fn poll_event(&mut self) -> Option<Event> {
        dispatch!(self, source => source.poll_event())
    }

    pub(crate) fn state(&self) -> State {
        dispatch!(self, source => source.state())
    }

    pub(crate) fn role(&self) -> Option<Role> {
        match self {
            Self::Online(online) => online.session().role(),
            Self::Offline(offline) => Some(Role::Player(offline.seat())),
            Self::Replay(_) => Some(Role::Spectator),
        }
    }

    pub(crate) fn params(&self) -> Option<Params> {
        match self {
            Self::Online(online) => {
                // The setup also has a build that only the game states.
                let session = online.session();
                let of_ticket = || Some(session.ticket()?.claims().params());
                session
                    .setup()
                    .map(Setup::params)
                    .or_else(of_ticket)
                    .cloned()
            }
            _ => Some(self.new_setup(None)?.params().clone()),
        }
    }

    /// Whether a relay compares this client's checksums with others'.
    pub(crate) fn is_judged(&self) -> bool {
        matches!(self, Self::Online(_)) && self.role() != Some(Role::Spectator)
    }

    /// What the relay wants to know of the game's state.
    pub(crate) fn poll_question(&self) -> Option<Question> {
        self.session()?.uploads().poll_question()
    }

    /// Gives the relay the compressed description that it `asked` for, of the state after `frame`.
    pub(crate) fn answer(
        &self,
        asked: Option<Frame>,
        frame: Frame,
        answer: Result<Vec<u8>, Undescribed>,
    ) {
        if let Self::Online(online) = self {
            online.tell(|session| session.upload(|it| it.describe(asked, frame, answer)));
        }
    }

    /// Locks the session, if the source is a relay.
    pub(crate) fn session(&self) -> Option<MutexGuard<'_, Session>> {
        match self {
            Self::Online(online) => Some(online.session()),
            _ => None,
        }
    }
}
