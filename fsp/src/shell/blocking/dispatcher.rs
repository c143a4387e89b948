//! Takes an endpoint's events on the network thread, and wakes only the threads that they concern.

use std::collections::{HashMap, VecDeque};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use crossbeam_channel::Sender;

use super::TransferError;
use crate::channel::MAX_CHANNELS;
use crate::connection::LIBRARY_CODE;
use crate::shell::linger::{Linger, STALL};
use crate::{
    Channel, ConnectionId, Disconnect, Driver, Endpoint, Event, Handle, MAX_DATAGRAM, Node, Path,
    Transmit,
};

/// How often a drop looks whether its peers have stalled.
const STALL_CHECK: Duration = Duration::from_millis(100);
/// How often a waiter checks that the network thread is still there to wake it.
const THREAD_CHECK: Duration = Duration::from_secs(1);

/// The codes and reasons that the library itself gives a peer.
pub(super) const UNWANTED: (u16, &str) = (LIBRARY_CODE, "the server did not take the connection");
pub(super) const ABANDONED: (u16, &str) = (LIBRARY_CODE, "the program gave up on the connection");

/// What is kept for a connection besides the endpoint's own state.
#[derive(Default)]
pub(super) struct Tracked {
    pub(super) connected: bool,
    pub(super) disconnect: Option<Disconnect>,
    /// What was still unread at the end.
    pub(super) unread: HashMap<Channel, VecDeque<Vec<u8>>>,
    /// Set once nobody holds it, and it only waits for its end.
    orphan: Option<Linger>,
    /// Whether it was let go of with messages still on their way.
    was_flushing: bool,
    waiters: Vec<Thread>,
}

pub(super) struct Dispatcher {
    pub(super) endpoint: Endpoint,
    pub(super) tracked: HashMap<ConnectionId, Tracked>,
    /// Where new clients wait for the listener.
    pub(super) backlog: Option<Sender<ConnectionId>>,
}

impl Dispatcher {
    /// Lets go of a connection that has been told to end.
    pub(super) fn release(&mut self, id: ConnectionId) {
        match self.tracked.get_mut(&id) {
            Some(entry) if entry.disconnect.is_none() => {
                entry.orphan = Some(Linger::new(Instant::now()));
                entry.was_flushing = self.endpoint.undelivered_on(id) > 0;
                self.wake_waiters(id);
            }
            _ => drop(self.tracked.remove(&id)),
        }
    }

    /// Whether a connection that was let go of has messages on their way to a peer that takes them.
    pub(super) fn is_delivering(&mut self, id: ConnectionId) -> bool {
        let (now, undelivered) = (Instant::now(), self.endpoint.undelivered_on(id));
        let orphan = self
            .tracked
            .get_mut(&id)
            .and_then(|entry| entry.orphan.as_mut());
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
        self.tracked.iter_mut().any(|(&id, entry)| {
            let undelivered = self.endpoint.undelivered_on(id);
            (entry.orphan.as_mut())
                .is_some_and(|linger| linger.deadline(now, undelivered).is_some())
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
                    self.tracked.entry(id).or_default().orphan = Some(Linger::new(Instant::now()));
                }
            }
            Event::Connected(id) => {
                self.tracked
                    .entry(id)
                    .and_modify(|entry| entry.connected = true);
                self.wake_waiters(id);
            }
            Event::Readable(id) | Event::Writable(id) => self.wake_waiters(id),
            Event::Closed(id, disconnect) => match self.tracked.get_mut(&id) {
                Some(entry) if entry.orphan.is_none() => {
                    drain(&mut self.endpoint, id, |channel, message| {
                        entry.unread.entry(channel).or_default().push_back(message);
                    });
                    entry.disconnect = Some(disconnect);
                    self.wake_waiters(id);
                }
                _ => {
                    // An abort gives up messages on purpose.
                    let was_closing = self
                        .tracked
                        .remove(&id)
                        .is_some_and(|entry| entry.was_flushing);
                    if was_closing && !disconnect.delivered() {
                        log::warn!("connection {id} ended after it was dropped: {disconnect}");
                    }
                }
            },
        }
    }

    fn wake_waiters(&mut self, id: ConnectionId) {
        let Some(entry) = self.tracked.get_mut(&id) else {
            return;
        };
        entry.waiters.drain(..).for_each(|waiter| waiter.unpark());
        if entry.orphan.is_some() {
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

impl Node for Dispatcher {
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

/// The running dispatcher that a listener and its connections share.
#[derive(Debug)]
pub(super) struct SharedEndpoint(pub(super) Handle<Dispatcher>);

impl SharedEndpoint {
    pub(super) fn spawn(
        driver: Driver,
        endpoint: Endpoint,
        backlog: Option<Sender<ConnectionId>>,
    ) -> std::io::Result<Self> {
        let dispatcher = Dispatcher {
            endpoint,
            tracked: HashMap::new(),
            backlog,
        };
        Handle::spawn(driver, dispatcher).map(Self)
    }

    /// Runs `f`, and has the thread send what that calls for.
    pub(super) fn act<R>(&self, f: impl FnOnce(&mut Dispatcher) -> R) -> R {
        let result = self.0.with(f);
        self.0.wake();
        result
    }

    /// Blocks while `is_busy`, and the thread runs.
    pub(super) fn wait_while(&self, mut is_busy: impl FnMut(&mut Dispatcher) -> bool) {
        let mut is_done = |state: &mut _| (!is_busy(state)).then_some(());
        while self.0.wait(Some(STALL_CHECK), &mut is_done).is_none() && self.0.is_running() {}
    }

    /// Tries `attempt` until it gives a value, each time with how long it may sleep.
    pub(super) fn retry<R>(
        &self,
        timeout: Option<Duration>,
        mut attempt: impl FnMut(Duration) -> Option<R>,
    ) -> Result<R, TransferError> {
        let start = Instant::now();
        loop {
            let left = timeout.map_or(THREAD_CHECK, |timeout| {
                timeout.saturating_sub(start.elapsed())
            });
            match attempt(left.min(THREAD_CHECK)) {
                Some(value) => return Ok(value),
                None if !self.0.is_running() => return Err(TransferError::Stopped),
                None if left.is_zero() => return Err(TransferError::WouldBlock),
                None => {}
            }
        }
    }

    /// Tries `f` now and after each event of the connection, until it gives a value.
    pub(super) fn wait<R>(
        &self,
        id: ConnectionId,
        timeout: Option<Duration>,
        mut f: impl FnMut(&mut Endpoint, &mut Tracked) -> Option<R>,
    ) -> Result<R, TransferError> {
        self.retry(timeout, |sleep| {
            let value = self.0.with(|state| {
                let entry = state.tracked.entry(id).or_default();
                let value = f(&mut state.endpoint, entry);
                let this = thread::current();
                entry.waiters.retain(|waiter| waiter.id() != this.id());
                entry
                    .waiters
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

impl Drop for SharedEndpoint {
    fn drop(&mut self) {
        self.wait_while(Dispatcher::is_closing);
        self.0.with(|state| {
            for &id in state.tracked.keys() {
                if let bytes @ 1.. = state.endpoint.undelivered_on(id) {
                    log::warn!(
                        "connection {id} was dropped, and {bytes} bytes were not delivered: \
                         the peer took none for {STALL:?}"
                    );
                }
                state.endpoint.abort(id, ABANDONED.0, ABANDONED.1);
            }
        });
    }
}
