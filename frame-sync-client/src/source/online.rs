//! A match on a relay, seen from the game's thread. Each call locks the session briefly.

use std::sync::MutexGuard;
use std::time::{Duration, Instant};

use frame_sync_proto::internal::{Chain, Log, Order, Setup, Voucher};
use frame_sync_proto::{Frame, Params, Role};
use fsp::{Driver, Handle};

use super::node::Shared;
use super::{ClientNode, Source, Wish};
use crate::engine::{Intake, Offer, Proof};
use crate::session::{Entrance, Feed, Session};
use crate::{CommandId, Config, Error, Event, SendError, State};

/// How long dropping a client waits for the next thing to be delivered. It spans a change of relay.
const PATIENCE: Duration = Duration::from_secs(3);

pub(crate) struct Online {
    shared: Shared,
    thread: Option<Handle<ClientNode>>,
    /// The network thread has stopped, and the game has been told.
    broken: bool,
}

impl Online {
    pub(crate) fn without_socket(
        entrance: Entrance,
        config: &Config,
        now: Instant,
        seed: [u8; 32],
    ) -> Result<(Self, ClientNode), Error> {
        Self::new(
            Shared::new(Session::new(now, entrance, config.session, seed)?, None),
            config,
            now,
        )
    }

    pub(crate) fn threaded(entrance: Entrance, config: &Config) -> Result<Self, Error> {
        let seed = fsp::random_seed().map_err(Error::system("get random bytes"))?;
        let now = Instant::now();
        let session = Session::new(now, entrance, config.session, seed)?;
        let driver = Driver::client().map_err(Error::system("open a UDP socket"))?;
        let (mut online, node) =
            Self::new(Shared::new(session, Some(driver.waker())), config, now)?;
        online.thread = Some(Handle::spawn(driver, node).map_err(Error::system("start a thread"))?);
        Ok(online)
    }

    #[cfg_attr(not(feature = "sim"), expect(unused_variables, unused_mut))]
    fn new(shared: Shared, config: &Config, now: Instant) -> Result<(Self, ClientNode), Error> {
        let mut node = ClientNode::new(shared.clone());
        #[cfg(feature = "sim")]
        if let Some((link, seed)) = &config.link {
            node.impair(*seed, now).set_link(link.clone());
        }
        Ok((
            Self {
                shared,
                thread: None,
                broken: false,
            },
            node,
        ))
    }

    pub(crate) fn session(&self) -> MutexGuard<'_, Session> {
        self.shared.lock()
    }

    /// Runs `act`, and has the network thread send what comes of it.
    fn tell<R>(&self, act: impl FnOnce(&mut Session) -> R) -> R {
        let result = act(&mut self.session());
        self.shared.wake();
        result
    }

    #[cfg(feature = "sim")]
    pub(crate) fn impair(&self, link: Option<fsp::sim::Link>, cut: Option<bool>) {
        let Some(thread) = &self.thread else { return };
        thread.with(|node| {
            let impaired = node.impair(0, Instant::now());
            link.into_iter().for_each(|link| impaired.set_link(link));
            cut.into_iter().for_each(|cut| impaired.set_cut(cut));
        });
        thread.wake();
    }
}

/// Moves frames into the queue until it is full, or a snapshot must be tried first.
fn feed(session: &mut Session, intake: &mut Intake) {
    while intake.offer.is_none() {
        let room = !intake.queue.is_full();
        match room.then(|| session.feed()).flatten() {
            Some(Feed::Frame {
                number,
                body,
                chain,
                arrived,
            }) => intake.push(number, body, chain, arrived),
            Some(Feed::Restart) => intake.restart(),
            Some(Feed::Snapshot {
                frame,
                voucher,
                bytes,
            }) => {
                intake.offer = Some(Offer {
                    frame,
                    proof: Proof::Vouched(voucher),
                    bytes: bytes.to_vec(),
                });
            }
            None => return,
        }
    }
}

/// A snapshot can overtake the frames that lead to the state that it should be dumped beside.
fn feed_up_to_dump(log: &Log, intake: &mut Intake) -> Option<()> {
    let last = intake.dump_before(intake.offer.as_ref()?.frame)?;
    while intake.queue.end() <= last && !intake.queue.is_full() {
        let (body, chain) = log.get(intake.queue.end())?;
        intake.push(intake.queue.end(), body, chain, None);
    }
    Some(())
}

impl Source for Online {
    fn new_setup(&self, known: Option<&Setup>) -> Option<Setup> {
        self.session()
            .setup()
            .filter(|setup| Some(*setup) != known)
            .cloned()
    }

    fn fill(&mut self, intake: &mut Intake) {
        let mut session = self.session();
        // The next update begins the other run of the match.
        if session.setup() != Some(&intake.setup) {
            return;
        }
        while let Some(order) = session.save_order() {
            intake
                .saves
                .retain(|earlier| earlier.purpose != order.purpose);
            intake.saves.push(order);
        }
        let was_restoring = session.history_progress().is_some();
        feed(&mut session, intake);
        intake.backlog = 0;
        if let Some(log) = session.log() {
            feed_up_to_dump(log, intake);
            if intake.queue.is_full() {
                intake.backlog = log.end().next.since(intake.queue.end());
            }
        }
        intake.restoring = session.history_progress();
        intake.seat = session.role().and_then(Role::seat);
        intake.halted |= session.state().is_final();
        intake.rtt = session
            .link_stats()
            .map_or(Duration::ZERO, |stats| stats.rtt);
        drop(session);
        if was_restoring {
            self.shared.wake();
        }
    }

    fn set_snapshots(&mut self, supported: bool) {
        self.tell(|session| session.set_snapshots(supported));
    }

    fn snapshot_loaded(&mut self, frame: Frame, good: bool) {
        self.tell(|session| session.snapshot_loaded(frame, good));
    }

    fn rerun(&mut self, _: &mut Intake) {
        self.tell(Session::rerun);
    }

    fn donate(&mut self, frame: Frame, snapshot: Vec<u8>) {
        self.tell(|session| session.donate(frame, snapshot));
    }

    fn checked(&mut self, frame: Frame, chain: Chain, report: Voucher) {
        self.tell(|session| session.report_checksum(frame, chain, report));
    }

    fn executed(&mut self, next: Frame) {
        if let Some(last) = next.0.checked_sub(1) {
            self.session().set_executed(Frame(last));
        }
    }

    fn with_log(&mut self, reader: &mut dyn FnMut(&Setup, &Log)) {
        let session = self.session();
        if let (Some(setup), Some(log)) = (session.setup(), session.log()) {
            reader(setup, log);
        }
    }

    fn send(&mut self, order: Order<'_>) -> Result<CommandId, SendError> {
        self.tell(|session| session.send(order))
    }

    fn wish(&mut self, wish: Wish<'_>) -> Result<(), SendError> {
        self.tell(|session| {
            match wish {
                Wish::Ready(data) => session.ready(data)?,
                Wish::Begin => session.begin(),
                Wish::Pause(paused) => session.pause(paused)?,
                Wish::Side(to, bytes) => session.send_side(to, bytes)?,
                Wish::Finish(result) => session.finish(result)?,
                Wish::Leave => session.leave(),
            }
            Ok(())
        })
    }

    fn poll_event(&mut self) -> Option<Event> {
        let mut event = self.session().poll_event();
        let Some(thread) = &self.thread else {
            return event;
        };
        match &mut event {
            Some(Event::Failed(Error::Unreachable { detail, .. })) => {
                if let Some(no_route) = thread.stats().no_route {
                    *detail = format!("{detail}; {no_route}");
                }
            }
            None if !thread.is_running() && !self.state().is_final() => {
                self.broken = true;
                return Some(Event::Failed(Error::System(
                    "the network thread has stopped; the log says why".into(),
                )));
            }
            _ => {}
        }
        event
    }

    fn state(&self) -> State {
        if self.broken {
            State::Failed
        } else {
            self.session().state()
        }
    }

    fn role(&self) -> Option<Role> {
        self.session().role()
    }

    fn params(&self) -> Option<Params> {
        Some(self.session().ticket()?.claims().params().clone())
    }
}

impl Drop for Online {
    /// Waits for what the game has given to be delivered, as long as that makes progress.
    fn drop(&mut self) {
        let Some(thread) = &self.thread else { return };
        let mut undelivered = self.session().undelivered();
        while undelivered > 0 {
            let fewer =
                |_: &mut _| Some(self.session().undelivered()).filter(|now| *now < undelivered);
            let Some(rest) = thread.wait(Some(PATIENCE), fewer) else {
                log::warn!(
                    "the client ends with {undelivered} commands or requests that the relay has not confirmed"
                );
                return;
            };
            undelivered = rest;
        }
    }
}
