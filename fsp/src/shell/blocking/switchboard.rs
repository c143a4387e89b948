//! Takes an endpoint's events on the network thread, and wakes only the threads that they concern.

use std::collections::{HashMap, VecDeque};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use crossbeam_channel::Sender;

use crate::channel::MAX_CHANNELS;
use crate::connection::LIBRARY_CODE;
use crate::shell::linger::{Linger, STALL};
use crate::{
    Channel, ConnectionId, Disconnect, Driver, Endpoint, Event, Handle, MAX_DATAGRAM, Node, Path,
    Transmit,
};

/// How often a drop looks whether its peers have stalled.
const GLANCE: Duration = Duration::from_millis(100);
/// How often a sleeper checks that the network thread is still there to wake it.
const WATCH: Duration = Duration::from_secs(1);

/// The codes and reasons that the library itself gives a peer.
pub(super) const UNWANTED: (u16, &str) = (LIBRARY_CODE, "the server did not take the connection");
pub(super) const ABANDONED: (u16, &str) = (LIBRARY_CODE, "the program gave up on the connection");

/// What is kept for a connection besides the endpoint's own state.
#[derive(Default)]
pub(super) struct Line {
    pub(super) connected: bool,
    pub(super) disconnect: Option<Disconnect>,
    /// What was still unread at the end.
    pub(super) unread: HashMap<Channel, VecDeque<Vec<u8>>>,
    /// Set once nobody holds it, and it only waits for its end.
    orphan: Option<Linger>,
    /// Whether it was let go of with messages still on their way.
    was_flushing: bool,
    sleepers: Vec<Thread>,
}

pub(super) struct Switchboard {
    pub(super) endpoint: Endpoint,
    pub(super) lines: HashMap<ConnectionId, Line>,
    /// Where new clients wait for the listener.
    pub(super) backlog: Option<Sender<ConnectionId>>,
}

impl Switchboard {
    /// Lets go of a connection that has been told to end.
    pub(super) fn release(&mut self, id: ConnectionId) {
        match self.lines.get_mut(&id) {
            Some(line) if line.disconnect.is_none() => {
                line.orphan = Some(Linger::new(Instant::now()));
                line.was_flushing = self.endpoint.undelivered_on(id) > 0;
                self.stir(id);
            }
            _ => drop(self.lines.remove(&id)),
        }
    }

    /// Whether a connection that was let go of has messages on their way to a peer that takes them.
    pub(super) fn is_delivering(&mut self, id: ConnectionId) -> bool {
        let (now, undelivered) = (Instant::now(), self.endpoint.undelivered_on(id));
        let orphan = self
            .lines
            .get_mut(&id)
            .and_then(|line| line.orphan.as_mut());
        // So that dropping many connections whose peers have gone does not wait anew for each.
        let unanswered_since = self
            .endpoint
            .stats(id)
            .and_then(|stats| stats.unanswered_since);
        undelivered > 0
            && unanswered_since.is_none_or(|since| now < since + STALL)
            && orphan.is_some_and(|linger| linger.deadline(now, undelivered).is_some())
    }

    /// Whether any connection that was let go of has yet to end, and its peer has not stalled.
    fn is_closing(&mut self) -> bool {
        let now = Instant::now();
        self.lines.iter_mut().any(|(&id, line)| {
            let undelivered = self.endpoint.undelivered_on(id);
            (line.orphan.as_mut()).is_some_and(|linger| linger.deadline(now, undelivered).is_some())
        })
    }

    /// Says whether there was any event.
    fn dispatch(&mut self) -> bool {
        let mut any = false;
        while let Some(event) = self.endpoint.poll_event() {
            self.handle(event);
            any = true;
        }
        any
    }

    fn handle(&mut self, event: Event) {
        match event {
            Event::Incoming(id) => {
                if self
                    .backlog
                    .as_ref()
                    .is_none_or(|backlog| backlog.try_send(id).is_err())
                {
                    self.endpoint.refuse(id, UNWANTED.0, UNWANTED.1);
                    self.lines.entry(id).or_default().orphan = Some(Linger::new(Instant::now()));
                }
            }
            Event::Connected(id) => {
                self.lines
                    .entry(id)
                    .and_modify(|line| line.connected = true);
                self.stir(id);
            }
            Event::Readable(id) | Event::Writable(id) => self.stir(id),
            Event::Closed(id, disconnect) => match self.lines.get_mut(&id) {
                Some(line) if line.orphan.is_none() => {
                    drain(&mut self.endpoint, id, |channel, message| {
                        line.unread.entry(channel).or_default().push_back(message);
                    });
                    line.disconnect = Some(disconnect);
                    self.stir(id);
                }
                _ => {
                    // An abort gives up messages on purpose.
                    let was_closing = self.lines.remove(&id).is_some_and(|line| line.was_flushing);
                    if was_closing && !disconnect.delivered() {
                        log::warn!("connection {id} ended after it was dropped: {disconnect}");
                    }
                }
            },
        }
    }

    fn stir(&mut self, id: ConnectionId) {
        let Some(line) = self.lines.get_mut(&id) else {
            return;
        };
        line.sleepers.drain(..).for_each(|sleeper| sleeper.unpark());
        if line.orphan.is_some() {
            // Or two sides that close with full buffers would each wait for the other to read.
            drain(&mut self.endpoint, id, |_, _| {});
        }
    }
}

fn drain(endpoint: &mut Endpoint, id: ConnectionId, mut keep: impl FnMut(Channel, Vec<u8>)) {
    let reliable = (0..MAX_CHANNELS).flat_map(|n| [Channel::urgent(n), Channel::bulk(n)]);
    for channel in reliable.chain([Channel::DATAGRAM]) {
        let mut message = Vec::new();
        while endpoint.recv(id, channel, &mut message) {
            keep(channel, std::mem::take(&mut message));
        }
    }
}

impl Node for Switchboard {
    fn receive(&mut self, now: Instant, path: Path, datagram: &mut [u8]) {
        self.endpoint.receive(now, path, datagram);
    }

    fn poll_transmit(&mut self, now: Instant, buffer: &mut [u8; MAX_DATAGRAM]) -> Option<Transmit> {
        self.dispatch();
        loop {
            let transmit = self.endpoint.poll_transmit(now, buffer);
            // Timers raise events, and handling an event may leave something to send.
            if transmit.is_some() || !self.dispatch() {
                return transmit;
            }
        }
    }

    fn prefetch(&self, datagrams: &[&[u8]]) {
        self.endpoint.prefetch(datagrams);
    }

    fn next_deadline(&self) -> Option<Instant> {
        self.endpoint.next_deadline()
    }
}

/// The running switchboard that a listener and its connections share.
#[derive(Debug)]
pub(super) struct Exchange(pub(super) Handle<Switchboard>);

/// Why a wait gave nothing.
pub(super) enum Unmet {
    TimedOut,
    Stopped,
}

impl Exchange {
    pub(super) fn spawn(
        driver: Driver,
        endpoint: Endpoint,
        backlog: Option<Sender<ConnectionId>>,
    ) -> std::io::Result<Self> {
        let lines = HashMap::new();
        Handle::spawn(
            driver,
            Switchboard {
                endpoint,
                lines,
                backlog,
            },
        )
        .map(Self)
    }

    /// Runs `f`, and has the thread send what that calls for.
    pub(super) fn act<R>(&self, f: impl FnOnce(&mut Switchboard) -> R) -> R {
        let result = self.0.with(f);
        self.0.wake();
        result
    }

    /// Blocks while `is_busy`, and the thread runs.
    pub(super) fn wait_while(&self, mut is_busy: impl FnMut(&mut Switchboard) -> bool) {
        let mut is_done = |board: &mut _| (!is_busy(board)).then_some(());
        while self.0.wait(Some(GLANCE), &mut is_done).is_none() && self.0.is_running() {}
    }

    /// Tries `attempt` until it gives a value, each time with how long it may sleep.
    pub(super) fn persist<R>(
        &self,
        timeout: Option<Duration>,
        mut attempt: impl FnMut(Duration) -> Option<R>,
    ) -> Result<R, Unmet> {
        let start = Instant::now();
        loop {
            let left = timeout.map_or(WATCH, |timeout| timeout.saturating_sub(start.elapsed()));
            match attempt(left.min(WATCH)) {
                Some(value) => return Ok(value),
                None if !self.0.is_running() => return Err(Unmet::Stopped),
                None if left.is_zero() => return Err(Unmet::TimedOut),
                None => {}
            }
        }
    }

    /// Tries `f` now and after each event of the connection, until it gives a value.
    pub(super) fn wait<R>(
        &self,
        id: ConnectionId,
        timeout: Option<Duration>,
        mut f: impl FnMut(&mut Endpoint, &mut Line) -> Option<R>,
    ) -> Result<R, Unmet> {
        self.persist(timeout, |sleep| {
            let value = self.0.with(|board| {
                let line = board.lines.entry(id).or_default();
                let value = f(&mut board.endpoint, line);
                let this = thread::current();
                line.sleepers.retain(|sleeper| sleeper.id() != this.id());
                line.sleepers
                    .extend((value.is_none() && !sleep.is_zero()).then_some(this));
                value
            });
            if value.is_none() && !sleep.is_zero() {
                thread::park_timeout(sleep);
            }
            value
        })
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        self.wait_while(Switchboard::is_closing);
        self.0.with(|board| {
            for &id in board.lines.keys() {
                if let bytes @ 1.. = board.endpoint.undelivered_on(id) {
                    log::warn!(
                        "connection {id} was dropped, and {bytes} bytes were not delivered: \
                         the peer took none for {STALL:?}"
                    );
                }
                board.endpoint.abort(id, ABANDONED.0, ABANDONED.1);
            }
        });
    }
}
