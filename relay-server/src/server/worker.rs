//! One thread, one driver and the matches whose routes lead to it.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant, SystemTime};

use crossbeam_channel::{Receiver, Sender};
use fsp::{Driver, MAX_DATAGRAM, Node, Path, Transmit, Waker};

use super::recorder::{Recorder, Recording};
use super::{Shared, lock};
use crate::{Event, MatchResult, Relay};

const CHORE_INTERVAL: Duration = Duration::from_millis(250);
/// The weight of the latest interval in the worker's utilisation, which so spans about five seconds.
/// A rush of handshakes, as when another relay's matches come over, is not overload.
const SMOOTHING: f32 = 0.05;
/// How long a worker that is shutting down waits for its clients to hear of it.
const FAREWELL: Duration = Duration::from_secs(2);
/// From this many connections a worker reads in batches. No command is later for it, since the
/// socket is read before every tick; an answer to a handshake or a probe waits this long at most.
const BATCH_FROM: usize = 100;
const READ_INTERVAL: Duration = Duration::from_millis(3);
const WAITING_JOBS: usize = 64;
const WAITING_DATAGRAMS: usize = 1024;

pub(super) type Job = Box<dyn FnOnce(&mut Worker) + Send>;

/// A datagram that another worker read.
struct Stray {
    path: Path,
    len: usize,
    bytes: [u8; MAX_DATAGRAM],
}

/// How other threads reach a worker.
pub(super) struct Door {
    jobs: Sender<Job>,
    strays: Sender<Stray>,
    /// Unbounded, since there is one for each result that the worker itself gave out.
    confirmed: Sender<MatchResult>,
    pub(super) waker: Waker,
}

/// The worker's side of its [`Door`].
pub(super) struct Inbox {
    jobs: Receiver<Job>,
    strays: Receiver<Stray>,
    confirmed: Receiver<MatchResult>,
}

impl Door {
    pub(super) fn new(waker: Waker, workers: usize) -> (Self, Inbox) {
        let jobs = crossbeam_channel::bounded(WAITING_JOBS);
        let strays = crossbeam_channel::bounded(if workers > 1 { WAITING_DATAGRAMS } else { 1 });
        let confirmed = crossbeam_channel::unbounded();
        let door = Self {
            jobs: jobs.0,
            strays: strays.0,
            confirmed: confirmed.0,
            waker,
        };
        (
            door,
            Inbox {
                jobs: jobs.1,
                strays: strays.1,
                confirmed: confirmed.1,
            },
        )
    }

    pub(super) fn confirm(&self, result: MatchResult) {
        // A worker that has stopped has no players left to tell.
        let _ = self.confirmed.send(result);
        self.waker.wake();
    }

    /// Has the worker run `question`. No answer comes if it has stopped or is far behind.
    pub(super) fn ask<T: Send + 'static>(
        &self,
        question: impl FnOnce(&mut Worker) -> T + Send + 'static,
    ) -> Receiver<T> {
        let (reply, answer) = crossbeam_channel::bounded(1);
        let _ = self
            .jobs
            .try_send(Box::new(move |worker| drop(reply.send(question(worker)))));
        self.waker.wake();
        answer
    }
}

/// A relay that passes on the datagrams of other workers' matches.
struct Steered {
    relay: Relay,
    index: usize,
    shared: Arc<Shared>,
    handed_on: u64,
    strays_lost: u64,
}

impl Node for Steered {
    fn receive(&mut self, now: Instant, path: Path, datagram: &mut [u8]) {
        let owner = self.shared.owner(fsp::route(datagram).unwrap_or(0));
        if owner == self.index {
            return self.relay.receive(now, path, datagram);
        }
        let mut stray = Stray {
            path,
            len: datagram.len(),
            bytes: [0; MAX_DATAGRAM],
        };
        stray.bytes[..datagram.len()].copy_from_slice(datagram);
        let door = &self.shared.doors[owner];
        match door.strays.try_send(stray) {
            Ok(()) => self.handed_on += 1,
            Err(_) => self.strays_lost += 1,
        }
        door.waker.wake();
    }

    fn poll_transmit(&mut self, now: Instant, buffer: &mut [u8; MAX_DATAGRAM]) -> Option<Transmit> {
        self.relay.poll_transmit(now, buffer)
    }

    fn prefetch(&self, datagrams: &[&[u8]]) {
        self.relay.prefetch(datagrams);
    }

    fn next_deadline(&self) -> Option<Instant> {
        self.relay.next_deadline()
    }
}

pub(super) struct Worker {
    node: Steered,
    driver: Driver,
    inbox: Inbox,
    recorder: Option<Recorder>,
    /// When the chores were last done, and how long the driver had been idle by then.
    chores: (Instant, Duration),
    utilisation: f32,
    draining: bool,
    stop_by: Option<Instant>,
}

impl Worker {
    pub(super) fn new(
        index: usize,
        relay: Relay,
        (driver, inbox): (Driver, Inbox),
        recorder: Option<Recorder>,
        shared: Arc<Shared>,
    ) -> Self {
        Self {
            node: Steered {
                relay,
                index,
                shared,
                handed_on: 0,
                strays_lost: 0,
            },
            driver,
            inbox,
            recorder,
            chores: (Instant::now(), Duration::ZERO),
            utilisation: 0.0,
            draining: false,
            stop_by: None,
        }
    }

    pub(super) fn relay(&mut self) -> &mut Relay {
        &mut self.node.relay
    }

    pub(super) fn note_stats(&self) {
        let (mut stats, socket) = (self.node.relay.stats(), self.driver.stats());
        // Each reader of a shared socket is told of all its drops.
        if self.node.shared.has_own_sockets || self.node.index == 0 {
            stats.kernel_drops = socket.kernel_drops;
        }
        stats.send_errors = socket.send_errors;
        stats.handed_on = self.node.handed_on;
        stats.hand_on_drops = self.node.strays_lost;
        stats.utilisation = self.utilisation;
        lock(&self.node.shared.last_stats)[self.node.index] = stats;
    }

    pub(super) fn run(mut self) {
        let served = self.serve();
        self.note_stats();
        if let Err(error) = served {
            log::error!("worker {} has stopped: {error}", self.node.index);
        }
    }

    fn serve(&mut self) -> io::Result<()> {
        loop {
            self.driver
                .turn(&mut self.node, Some(self.chores.0 + CHORE_INTERVAL))?;
            let now = Instant::now();
            self.obey(now);
            for result in self.inbox.confirmed.try_iter() {
                self.node.relay.confirm_result(now, &result);
            }
            for _ in 0..self.inbox.strays.len() {
                if let Ok(mut stray) = self.inbox.strays.try_recv() {
                    self.node
                        .relay
                        .receive(now, stray.path, &mut stray.bytes[..stray.len]);
                }
            }
            self.share_load();
            // Events go out before answers, so that no answer is ahead of them.
            self.pass_on_events();
            for _ in 0..self.inbox.jobs.len() {
                if let Ok(job) = self.inbox.jobs.try_recv() {
                    job(self);
                    self.pass_on_events();
                }
            }
            if now >= self.chores.0 + CHORE_INTERVAL {
                self.do_chores(now);
            }
            if self
                .stop_by
                .is_some_and(|by| by <= now || self.node.relay.load().connections == 0)
            {
                return Ok(());
            }
        }
    }

    /// These two orders are flags, not jobs, so that a full inbox cannot lose them.
    fn obey(&mut self, now: Instant) {
        if !self.draining && self.node.shared.is_draining() {
            self.draining = true;
            self.node.relay.drain(now);
        }
        if self.stop_by.is_none() && self.node.shared.is_stopping() {
            self.stop_by = Some(now + FAREWELL);
            self.node.relay.shut_down(now);
        }
    }

    fn share_load(&mut self) {
        let Steered {
            relay,
            index,
            shared,
            ..
        } = &mut self.node;
        shared.loads.publish(*index, relay.load());
        let mut elsewhere = shared.loads.of_all_but(*index);
        elsewhere.matches += shared.events.excess_results();
        if shared.full.load(Relaxed) {
            elsewhere.matches = usize::MAX / 2;
        }
        relay.set_load_elsewhere(elsewhere);
    }

    fn pass_on_events(&mut self) {
        while let Some(event) = self.node.relay.poll_event() {
            match (event, &mut self.recorder) {
                (
                    Event::Replay {
                        match_id,
                        instance,
                        epoch,
                        bytes,
                        last,
                    },
                    Some(recorder),
                ) => {
                    recorder.append(
                        Recording {
                            match_id,
                            instance,
                            epoch,
                        },
                        bytes,
                        last,
                    );
                }
                (event, _) => self.node.shared.events.push(event),
            }
        }
    }

    fn do_chores(&mut self, now: Instant) {
        let (then, idle_then) =
            std::mem::replace(&mut self.chores, (now, self.driver.stats().idle));
        let idle = (self.chores.1 - idle_then).div_duration_f32(now - then);
        self.utilisation += SMOOTHING * ((1.0 - idle).max(0.0) - self.utilisation);
        let busy = self.node.relay.load().connections >= BATCH_FROM;
        // A few connections cannot be what keeps a worker busy, so refusing more would mend nothing.
        self.node
            .relay
            .set_utilisation(if busy { self.utilisation } else { 0.0 });
        self.driver
            .set_read_interval(if busy { READ_INTERVAL } else { Duration::ZERO });
        self.node
            .relay
            .set_wall_clock(Instant::now(), SystemTime::now());
    }
}
