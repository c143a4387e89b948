//! A match on a relay, seen from the game's thread. Each call locks the session briefly.

use std::sync::MutexGuard;
use std::time::Duration;

use frame_sync_proto::internal::{Log, Order};
use frame_sync_proto::{Frame, Role};
use web_time::Instant;

use super::control::Control;
use super::hosted::Hosted;
use super::node::ClientNode;
use crate::engine::{Engine, Output};
use crate::feed::{Clock, Feed, Status};
use crate::session::{Entrance, Session};
use crate::snapshot;
use crate::{CommandId, Config, Error, Event, SendError, State};

pub(crate) struct Online {
    hosted: Hosted<Session>,
    /// The network thread has stopped, and the game has been told.
    broken: bool,
    /// Whether the game has snapshots, as the session was last told.
    snapshots: Option<bool>,
}

impl Online {
    /// A session whose node the caller drives.
    pub(crate) fn new(
        entrance: Entrance,
        config: &Config,
        now: Instant,
        seed: [u8; 32],
    ) -> Result<(Self, ClientNode), Error> {
        let (hosted, node) = Hosted::new(session(entrance, config, now, seed)?, config, now, None);
        Ok((Self::on(hosted), node))
    }

    /// A session with its own socket and thread.
    pub(crate) fn threaded(entrance: Entrance, config: &Config) -> Result<Self, Error> {
        let urls = entrance.ticket().map_or(&[][..], |it| it.claims().web());
        let has_url = urls.iter().any(|url| !url.is_empty());
        let make = |config: &Config, now, seed| session(entrance, config, now, seed);
        Hosted::threaded(config, has_url, make).map(Self::on)
    }

    fn on(hosted: Hosted<Session>) -> Self {
        Self {
            hosted,
            broken: false,
            snapshots: None,
        }
    }

    pub(crate) fn session(&self) -> MutexGuard<'_, Session> {
        self.hosted.lock()
    }

    /// Runs `act`, and has the network thread send what comes of it.
    pub(super) fn tell<R>(&self, act: impl FnOnce(&mut Session) -> R) -> R {
        self.hosted.tell(act)
    }

    /// Says whether the client has that path, on sockets of its own.
    #[cfg(not(target_family = "wasm"))]
    pub(crate) fn set_path(&self, index: u8, via: fsp::Via) -> bool {
        let has_path =
            (self.session().path_stats(index)).is_some_and(|it| it.carrier == fsp::Carrier::Udp);
        let network = self.hosted.network.as_ref().filter(|_| has_path);
        network
            .map(|network| network.set_path(index, via))
            .is_some()
    }

    /// Changes the simulated link in front of the client's own socket.
    #[cfg(feature = "sim")]
    pub(crate) fn impair(&self, change: impl FnOnce(&mut fsp::sim::Impaired<super::node::Shared>)) {
        if let Some(network) = &self.hosted.network {
            network.with_node(|node| change(node.impair()));
        }
    }

    pub(super) fn set_snapshots(&mut self, supported: bool) {
        if self.snapshots.replace(supported) != Some(supported) {
            self.tell(|session| session.set_snapshots(supported));
        }
    }

    pub(super) fn fill(&mut self, engine: &mut Engine) {
        let mut session = self.session();
        // The next update begins the other run of the match.
        if session.setup() != Some(engine.setup()) {
            return;
        }
        while let Some(order) = session.poll_order() {
            engine.feed(order);
        }
        session.take_hints(|hint| engine.feed(hint));
        let was_restoring = session.history_progress().is_some();
        while !engine.has_offer()
            && !engine.queue().is_full()
            && let Some(feed) = session.feed()
        {
            engine.feed(feed);
        }
        let mut backlog = 0;
        if let Some(log) = session.log() {
            if session.log_continues_state() {
                feed_up_to_offer(log, engine);
            }
            if engine.queue().is_full() {
                backlog = log.end().next.since(engine.queue().end());
            }
        }
        let link = session.link_stats();
        engine.feed(Feed::Status(Status {
            clock: Clock::Relay,
            backlog,
            restoring: session.history_progress(),
            seat: session.role().and_then(Role::seat),
            rtt: link.map_or(Duration::ZERO, |link| link.rtt),
            jitter: link.map_or(Duration::ZERO, |link| link.jitter),
            halted: session.state().is_final() || session.is_paused_at(engine.queue().end()),
        }));
        drop(session);
        if was_restoring {
            self.hosted.wake();
        }
    }

    pub(super) fn handle(&mut self, output: &Output, engine: &mut Engine) {
        match *output {
            Output::NeedFrames => self.fill(engine),
            Output::Checksum(frame, chain, voucher) => {
                self.tell(|session| session.report_checksum(frame, chain, voucher))
            }
            Output::Signature(ref signature) => self.tell(|it| it.set_signature(signature.clone())),
            Output::Donation(frame, ref contents) => {
                let signature = self.session().uploads().take_signature(frame);
                let snapshot = snapshot::compress_for(contents, &signature);
                self.tell(|session| session.upload(|it| it.donate(frame, snapshot)));
            }
            Output::Accepted(frame, _) => self.tell(|it| it.snapshot_loaded(frame, true)),
            Output::Rejected(frame) => self.tell(|it| it.snapshot_loaded(frame, false)),
            Output::StateLost => self.tell(Session::rerun),
            Output::Finished(Frame(next @ 1..)) => {
                let mut session = self.session();
                session.set_executed(Frame(next - 1));
                if session.set_sustains(engine.sustains()) {
                    drop(session);
                    self.hosted.wake();
                }
            }
            Output::Failed(ref error) => self.tell(|session| session.fail(error.clone())),
            _ => {}
        }
    }

    pub(super) fn send(&mut self, order: Order<'_>) -> Result<CommandId, SendError> {
        self.tell(|session| session.send(order))
    }

    pub(super) fn control(&mut self, control: Control<'_>) -> Result<(), SendError> {
        self.tell(|session| {
            match control {
                Control::Ready(data) => session.ready(data)?,
                Control::Begin => session.begin(),
                Control::Pause(paused) => session.pause(paused)?,
                Control::Speed(percent) => session.request_speed(percent)?,
                Control::Side(to, bytes) => session.send_side(to, bytes)?,
                Control::Finish(result) => session.finish(result)?,
                Control::Leave => session.leave(),
            }
            Ok(())
        })
    }

    pub(super) fn poll_event(&mut self) -> Option<Event> {
        let mut event = self.session().poll_event();
        match &mut event {
            Some(Event::Failed(error)) => self.hosted.explain(error),
            None if !self.state().is_final() => {
                event = self.hosted.failure().map(Error::System).map(Event::Failed);
                self.broken = event.is_some();
            }
            _ => {}
        }
        event
    }

    pub(super) fn state(&self) -> State {
        if self.broken {
            State::Failed
        } else {
            self.session().state()
        }
    }
}

fn session(
    entrance: Entrance,
    config: &Config,
    now: Instant,
    seed: [u8; 32],
) -> Result<Session, Error> {
    let mut session = Session::new(now, entrance, config.session, seed)?;
    session.bring(config.build.clone(), config.saved_game.clone());
    Ok(session)
}

/// Feeds the frames that must be run before a snapshot, which has overtaken them.
fn feed_up_to_offer(log: &Log, engine: &mut Engine) -> Option<()> {
    let last = engine.last_before_offer()?;
    while engine.queue().end() <= last && !engine.queue().is_full() {
        let number = engine.queue().end();
        let (body, chain) = log.get(number)?;
        engine.feed(Feed::stored(number, body, chain));
    }
    Some(())
}
