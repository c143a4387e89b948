//! The queues between the web listener and the workers. A worker never waits for one, and shares no
//! lock with the listener.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::{Arc, Mutex};

use fsp::{Path, Waker};
use tokio::sync::mpsc::{Receiver, Sender, channel};

use super::stats::Counters;
use crate::server::shared::lock;

const TO_WORKER: usize = 1024;
/// Room for a tick of all of a worker's matches at once.
const FROM_WORKER: usize = 16_384;
/// What may wait for a slow reader, besides the kernel's buffer.
const TO_SOCKET: usize = 128;
/// The most that a worker takes in one turn, so that a flood cannot make a tick late.
const PER_TURN: usize = 256;
/// How many of those may be from sockets without a connection.
const STRANGERS_PER_TURN: usize = 32;

type Datagram = (Path, Vec<u8>);

/// A worker's end.
pub(in crate::server) struct Port {
    inbox: Receiver<Datagram>,
    from_strangers: Receiver<Datagram>,
    outbox: Sender<Datagram>,
    waker: Waker,
    left_this_turn: usize,
    counters: Arc<Counters>,
}

impl Port {
    pub(in crate::server) fn begin_turn(&mut self) {
        self.left_this_turn = PER_TURN;
        if !self.inbox.is_empty() || !self.from_strangers.is_empty() {
            self.waker.wake();
        }
    }

    pub(in crate::server) fn receive(&mut self) -> Option<Datagram> {
        let left = self.left_this_turn.checked_sub(1)?;
        let datagram = match left >= PER_TURN - STRANGERS_PER_TURN {
            true => self
                .from_strangers
                .try_recv()
                .or_else(|_| self.inbox.try_recv()),
            false => self.inbox.try_recv(),
        };
        datagram.inspect(|_| self.left_this_turn = left).ok()
    }

    pub(in crate::server) fn send(&self, path: Path, datagram: &[u8]) {
        if self.outbox.try_send((path, datagram.to_vec())).is_err() {
            self.counters.dropped.up();
        }
    }
}

/// The listener's end.
pub(super) struct Exchange {
    /// Each worker's queues, for strangers and for players.
    workers: Vec<([Sender<Datagram>; 2], Waker)>,
    sockets: Mutex<HashMap<Path, Sender<Vec<u8>>>>,
    counters: Arc<Counters>,
}

impl Exchange {
    /// Also gives each worker's port, and the outbox to [dispatch](Self::dispatch) for it.
    pub(super) fn new(
        wakers: Vec<Waker>,
        counters: &Arc<Counters>,
    ) -> (Self, Vec<Port>, Vec<Receiver<Datagram>>) {
        let (mut workers, mut ports, mut outboxes) = (Vec::new(), Vec::new(), Vec::new());
        for waker in wakers {
            let (inward, outward) = (channel(TO_WORKER), channel(FROM_WORKER));
            let strangers = channel(TO_WORKER);
            workers.push(([strangers.0, inward.0], waker.clone()));
            outboxes.push(outward.1);
            ports.push(Port {
                inbox: inward.1,
                from_strangers: strangers.1,
                outbox: outward.0,
                waker,
                left_this_turn: 0,
                counters: Arc::clone(counters),
            });
        }
        let exchange = Self {
            workers,
            sockets: Mutex::default(),
            counters: Arc::clone(counters),
        };
        (exchange, ports, outboxes)
    }

    /// Gives what the workers send to `path`, until it is closed. `None` if a socket has that path.
    pub(super) fn open(&self, path: Path) -> Option<Receiver<Vec<u8>>> {
        let mut sockets = lock(&self.sockets);
        let Entry::Vacant(place) = sockets.entry(path) else {
            return None;
        };
        let (sender, receiver) = channel(TO_SOCKET);
        place.insert(sender);
        Some(receiver)
    }

    pub(super) fn close(&self, path: Path) {
        lock(&self.sockets).remove(&path);
    }

    /// Hands a datagram to the worker of its match. Sockets wait in turn for room, so one that floods
    /// costs no other its datagrams.
    pub(super) async fn deliver(&self, path: Path, datagram: Vec<u8>, has_connection: bool) {
        let route = fsp::route(&datagram).unwrap_or(0);
        let (queues, waker) = &self.workers[usize::from(route) % self.workers.len()];
        if queues[usize::from(has_connection)]
            .send((path, datagram))
            .await
            .is_ok()
        {
            waker.wake();
        }
    }

    /// Passes what a worker sends on to its sockets, until the worker ends.
    pub(super) async fn dispatch(&self, mut outbox: Receiver<Datagram>) {
        while let Some((path, datagram)) = outbox.recv().await {
            if let Some(socket) = lock(&self.sockets).get(&path)
                && socket.try_send(datagram).is_err()
            {
                self.counters.dropped.up();
            }
        }
    }
}
