//! The queues by which other threads reach a worker.

use crossbeam_channel::{Receiver, Sender, bounded, unbounded};
use fsp::{MAX_DATAGRAM, Path, Waker};

use crate::{MatchResult, Relay};

const WAITING_JOBS: usize = 64;
const WAITING_ENDS: usize = 1024;
const WAITING_DATAGRAMS: usize = 1024;

type Job = Box<dyn FnOnce(&mut Relay) + Send>;
/// A datagram that another worker read, and how much of the array it fills.
type Forwarded = (Path, [u8; MAX_DATAGRAM], usize);

/// The sending ends.
pub(super) struct Mailbox {
    jobs: Sender<Job>,
    datagrams: Sender<Forwarded>,
    /// Unbounded, since there is one for each result that the worker itself gave out.
    confirmed: Sender<MatchResult>,
    /// The matches of this worker's rooms that have ended on another.
    ended: Sender<String>,
    pub(super) waker: Waker,
}

/// The worker's ends.
pub(super) struct Inbox {
    pub(super) jobs: Receiver<Job>,
    pub(super) datagrams: Receiver<Forwarded>,
    pub(super) confirmed: Receiver<MatchResult>,
    pub(super) ended: Receiver<String>,
}

impl Mailbox {
    pub(super) fn new(waker: Waker, workers: usize) -> (Self, Inbox) {
        let (jobs, confirmed) = (bounded(WAITING_JOBS), unbounded());
        let datagrams = bounded(if workers > 1 { WAITING_DATAGRAMS } else { 1 });
        let ended = bounded(WAITING_ENDS);
        let mailbox = Self {
            ended: ended.0,
            jobs: jobs.0,
            datagrams: datagrams.0,
            confirmed: confirmed.0,
            waker,
        };
        let inbox = Inbox {
            ended: ended.1,
            jobs: jobs.1,
            datagrams: datagrams.1,
            confirmed: confirmed.1,
        };
        (mailbox, inbox)
    }

    /// Says whether there was room.
    pub(super) fn forward(&self, path: Path, datagram: &[u8]) -> bool {
        let (mut bytes, len) = ([0; MAX_DATAGRAM], datagram.len());
        bytes[..len].copy_from_slice(datagram);
        let is_sent = self.datagrams.try_send((path, bytes, len)).is_ok();
        self.waker.wake();
        is_sent
    }

    pub(super) fn confirm(&self, result: MatchResult) {
        // A worker that has stopped has no players left to tell.
        let _ = self.confirmed.send(result);
        self.waker.wake();
    }

    pub(super) fn tell_room_of_result(&self, match_id: &str) {
        // If this is lost, the room learns of the end from its players.
        let _ = self.ended.try_send(match_id.to_owned());
        self.waker.wake();
    }

    /// Has the worker run `job`. No answer comes if it has stopped or is far behind.
    pub(super) fn ask<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Relay) -> T + Send + 'static,
    ) -> Receiver<T> {
        let (reply, answer) = bounded(1);
        let job = move |relay: &mut Relay| drop(reply.send(job(relay)));
        let _ = self.jobs.try_send(Box::new(job));
        self.waker.wake();
        answer
    }
}
