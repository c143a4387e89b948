//! One thread, one driver and the matches whose routes lead to it.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant, SystemTime};

use fsp::{Driver, MAX_DATAGRAM, Node, Path, Transmit};

use super::mailbox::Inbox;
use super::recorder::{Recorder, Recording};
use super::shared::{Shared, lock};
use crate::{Event, Relay};

const MEASURE_INTERVAL: Duration = Duration::from_millis(250);
/// The weight of the latest interval in the worker's utilisation, which so spans about five seconds.
/// A rush of handshakes, as when another relay's matches come over, is not overload.
const SMOOTHING: f32 = 0.05;
/// How long a worker that is shutting down waits for its clients to hear of it.
const CLOSE_WAIT: Duration = Duration::from_secs(2);
/// The same, with the time that matches take to move or end.
const SHUTDOWN_WAIT: Duration = Duration::from_secs(6);
/// From this many connections a worker reads in batches. No command is later for it, since the
/// socket is read before every tick; an answer to a handshake or a probe waits this long at most.
const BATCH_FROM: usize = 100;
const READ_INTERVAL: Duration = Duration::from_millis(3);

/// A relay that passes on the datagrams of other workers' matches, and those for web clients.
struct RoutedRelay {
    relay: Relay,
    index: usize,
    shared: Arc<Shared>,
    handed_on: u64,
    hand_on_drops: u64,
    #[cfg(feature = "web")]
    web: Option<super::web::Port>,
}

impl Node for RoutedRelay {
    fn receive(&mut self, now: Instant, path: Path, datagram: &mut [u8]) {
        let owner = self.shared.owner(fsp::route(datagram).unwrap_or(0));
        if owner == self.index {
            self.relay.receive(now, path, datagram);
        } else if self.shared.mailboxes[owner].forward(path, datagram) {
            self.handed_on += 1;
        } else {
            self.hand_on_drops += 1;
        }
    }

    fn poll_transmit(&mut self, now: Instant, buffer: &mut [u8; MAX_DATAGRAM]) -> Option<Transmit> {
        #[cfg(feature = "web")]
        if let Some(web) = &mut self.web {
            // Here, so that a command which has come is in the tick that may be due.
            while let Some((path, mut datagram)) = web.receive() {
                self.relay.receive(now, path, &mut datagram);
            }
            loop {
                let transmit = self.relay.poll_transmit(now, buffer)?;
                if transmit.path.carrier == fsp::Carrier::Udp {
                    return Some(transmit);
                }
                web.send(transmit.path, &buffer[..transmit.len]);
            }
        }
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
    node: RoutedRelay,
    driver: Driver,
    inbox: Inbox,
    recorder: Option<Recorder>,
    /// When the utilisation was last measured, and how long the driver had been idle by then.
    measured: (Instant, Duration),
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
            node: RoutedRelay {
                relay,
                index,
                shared,
                handed_on: 0,
                hand_on_drops: 0,
                #[cfg(feature = "web")]
                web: None,
            },
            driver,
            inbox,
            recorder,
            measured: (Instant::now(), Duration::ZERO),
            utilisation: 0.0,
            draining: false,
            stop_by: None,
        }
    }

    #[cfg(feature = "web")]
    pub(super) fn with_web(mut self, port: Option<super::web::Port>) -> Self {
        self.node.web = port;
        self
    }

    fn note_stats(&self) {
        let (mut stats, socket) = (self.node.relay.stats(), self.driver.stats());
        // Each reader of a shared socket is told of all its drops.
        if self.node.shared.has_own_sockets || self.node.index == 0 {
            stats.kernel_drops = socket.kernel_drops;
        }
        stats.send_errors = socket.send_errors;
        stats.handed_on = self.node.handed_on;
        stats.hand_on_drops = self.node.hand_on_drops;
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
            #[cfg(feature = "web")]
            if let Some(web) = &mut self.node.web {
                web.begin_turn();
            }
            self.driver
                .turn(&mut self.node, Some(self.measured.0 + MEASURE_INTERVAL))?;
            let now = Instant::now();
            self.read_flags(now);
            for result in self.inbox.confirmed.try_iter() {
                self.node.relay.confirm_result(now, &result);
            }
            for match_id in self.inbox.ended.try_iter() {
                self.node.relay.tell_room_of_result(&match_id);
            }
            let datagrams = &self.inbox.datagrams;
            for (path, mut bytes, len) in datagrams.try_iter().take(datagrams.len()) {
                self.node.relay.receive(now, path, &mut bytes[..len]);
            }
            self.share_load();
            // Events and statistics go out before answers, so that no answer is ahead of them.
            self.pass_on_events();
            for _ in 0..self.inbox.jobs.len() {
                self.note_stats();
                if let Ok(job) = self.inbox.jobs.try_recv() {
                    job(&mut self.node.relay);
                    self.pass_on_events();
                }
            }
            if now >= self.measured.0 + MEASURE_INTERVAL {
                self.measure(now);
            }
            let load = self.node.relay.load();
            if load.matches == 0 {
                self.stop_by = self.stop_by.map(|by| by.min(now + CLOSE_WAIT));
            }
            if self
                .stop_by
                .is_some_and(|by| by <= now || load.connections + load.matches == 0)
            {
                return Ok(());
            }
        }
    }

    fn read_flags(&mut self, now: Instant) {
        if !self.draining && self.node.shared.draining.load(Relaxed) {
            self.draining = true;
            self.node.relay.drain(now);
        }
        if self.stop_by.is_none() && self.node.shared.stopping.load(Relaxed) {
            self.stop_by = Some(now + SHUTDOWN_WAIT);
            self.node.relay.shut_down(now);
        }
    }

    fn share_load(&mut self) {
        let (relay, index, shared) = (&mut self.node.relay, self.node.index, &self.node.shared);
        shared.loads.publish(index, relay.load());
        let mut elsewhere = shared.loads.of_all_but(index);
        elsewhere.matches += shared.events.excess_results();
        elsewhere.is_backed_up = shared.full.load(Relaxed);
        relay.set_load_elsewhere(elsewhere);
    }

    fn pass_on_events(&mut self) {
        while let Some(event) = self.node.relay.poll_event() {
            if let Some(match_id) = event.ended_room_match() {
                self.node.shared.mailboxes[0].tell_room_of_result(match_id);
            }
            if let Some(recorder) = &mut self.recorder
                && let Event::Replay {
                    match_id,
                    instance,
                    epoch,
                    bytes,
                    last,
                } = event
            {
                recorder.append(
                    Recording {
                        match_id,
                        instance,
                        epoch,
                    },
                    bytes,
                    last,
                );
            } else {
                self.node.shared.orders.on_event(&event);
                self.node.shared.events.push(event);
            }
        }
    }

    fn measure(&mut self, now: Instant) {
        let (then, idle_then) =
            std::mem::replace(&mut self.measured, (now, self.driver.stats().idle));
        let idle = (self.measured.1 - idle_then).div_duration_f32(now - then);
        self.utilisation += SMOOTHING * ((1.0 - idle).max(0.0) - self.utilisation);
        let busy = self.node.relay.load().connections >= BATCH_FROM;
        let (utilisation, read_interval) = match busy {
            true => (self.utilisation, READ_INTERVAL),
            // A few connections cannot be what keeps a worker busy, so refusing more would mend nothing.
            false => (0.0, Duration::ZERO),
        };
        self.driver.set_read_interval(read_interval);
        let relay = &mut self.node.relay;
        relay.set_utilisation(utilisation);
        relay.set_wall_clock(Instant::now(), SystemTime::now());
    }
}
