//! Runs a client's node on what its worker reports.

use std::time::Duration;

use fsp::{Carrier, MAX_DATAGRAM, Node, Path};
use web_time::Instant;

use super::worker::{Report, Worker};
use crate::source::node::{ClientNode, GOODBYE_WAIT, PATIENCE};

/// A timer of JavaScript cannot be set far ahead.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);

/// One carrier to one relay, which the worker knows by its place in the list.
struct Socket {
    url: String,
    /// That of the last datagram sent.
    path: Path,
    /// Why it has failed, until it is heard from again.
    trouble: Option<String>,
}

/// How far a client that was dropped has got with its leave-taking.
#[derive(Clone, Copy)]
enum Parting {
    Delivering { undelivered: usize, until: Instant },
    Closing { until: Instant },
}

pub(super) struct Driver {
    pub(super) node: ClientNode,
    worker: Worker,
    sockets: Vec<Socket>,
    alarm: Option<Instant>,
    parting: Option<Parting>,
    pub(super) has_failed: bool,
}

impl Driver {
    pub(super) fn new(node: ClientNode, worker: Worker) -> Self {
        Self {
            node,
            worker,
            sockets: Vec::new(),
            alarm: None,
            parting: None,
            has_failed: false,
        }
    }

    pub(super) fn take(&mut self, report: Report) {
        match report {
            Report::Datagram(socket, mut datagram) => {
                if let Some(socket) = self.sockets.get_mut(socket) {
                    socket.trouble = None;
                    self.node
                        .receive(Instant::now(), socket.path, &mut datagram);
                }
            }
            Report::Trouble(socket, why) => {
                log::debug!("{why}");
                if let Some(socket) = self.sockets.get_mut(socket) {
                    socket.trouble = Some(why);
                }
            }
            Report::Alarm => self.alarm = None,
            Report::Failed => self.has_failed = true,
        }
    }

    /// Sends what is due, and sets the alarm. Tells whether the driver is still needed.
    pub(super) fn turn(&mut self) -> bool {
        let now = Instant::now();
        let part_at = match self.parting.map(|parting| self.go_on_parting(now, parting)) {
            Some(None) => return false,
            part_at => part_at.flatten(),
        };
        let mut buffer = [0; MAX_DATAGRAM];
        while let Some(transmit) = self.node.poll_transmit(now, &mut buffer) {
            self.send(transmit.path, &buffer[..transmit.len]);
        }
        let deadlines = [self.node.next_deadline(), part_at].into_iter().flatten();
        let deadline = deadlines.fold(now + LONGEST_SLEEP, Instant::min);
        // An alarm that comes too soon does no harm.
        if self.alarm.is_none_or(|alarm| deadline < alarm) {
            self.alarm = Some(deadline);
            self.worker
                .set_alarm(deadline.saturating_duration_since(now));
        }
        true
    }

    fn send(&mut self, path: Path, datagram: &[u8]) {
        let session = self.node.shared().lock();
        let Some(url) = session.web_url(path.remote) else {
            return;
        };
        let is_it = |it: &Socket| {
            it.url == url && (it.path.remote, it.path.index) == (path.remote, path.index)
        };
        let socket = self.sockets.iter().position(is_it).unwrap_or_else(|| {
            let (url, trouble) = (url.to_owned(), None);
            self.sockets.push(Socket { url, path, trouble });
            self.sockets.len() - 1
        });
        self.sockets[socket].path = path;
        let is_web_transport = path.carrier == Carrier::WebTransport;
        self.worker.send(socket, url, is_web_transport, datagram);
    }

    /// Why each socket has failed that has.
    pub(super) fn troubles(&self) -> impl Iterator<Item = &str> {
        self.sockets.iter().filter_map(|it| it.trouble.as_deref())
    }

    /// Begins to deliver what the game has given, and then to say goodbye.
    pub(super) fn part(&mut self) {
        self.parting = Some(Parting::Delivering {
            undelivered: usize::MAX,
            until: Instant::now(),
        });
    }

    /// Gives when to give up, or `None` once there is no more to do.
    fn go_on_parting(&mut self, now: Instant, parting: Parting) -> Option<Instant> {
        let mut session = self.node.shared().lock();
        let next = match (parting, session.undelivered()) {
            (Parting::Closing { .. }, _) if !session.is_closing() => return None,
            (Parting::Delivering { .. }, 0) => {
                session.close();
                let until = now + GOODBYE_WAIT;
                Parting::Closing { until }
            }
            (
                Parting::Delivering {
                    undelivered: before,
                    ..
                },
                undelivered,
            ) if undelivered < before => {
                let until = now + PATIENCE;
                Parting::Delivering { undelivered, until }
            }
            (same, _) => same,
        };
        self.parting = Some(next);
        let (Parting::Delivering { until, .. } | Parting::Closing { until }) = next;
        (now < until && !self.has_failed).then_some(until)
    }
}
