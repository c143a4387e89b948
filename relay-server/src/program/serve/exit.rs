//! The relay's last seconds. Every wait here has an end, and together they take under a minute.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use super::report;
use super::service::Service;
use super::signals::Signals;
use crate::failure::{Failure, Result};

/// How long the workers may take to stop, and the disk to take the last replays.
const CLOSING: Duration = Duration::from_secs(30);
/// How long the last results may take to reach the spool, standard output and the webhook.
const DELIVERY: Duration = Duration::from_secs(15);
/// What is left of either for whoever cannot wait. A healthy relay needs less.
const HURRIED: Duration = Duration::from_secs(3);
const POLL_INTERVAL: Duration = Duration::from_millis(10);

pub(super) struct Exit<'a> {
    service: &'a Arc<Service>,
    signals: &'a Signals,
    is_hurried: bool,
}

impl<'a> Exit<'a> {
    pub(super) fn new(service: &'a Arc<Service>, signals: &'a Signals) -> Self {
        if let Some(webhook) = &service.delivery.recipients.webhook {
            webhook.hurry();
        }
        Self {
            service,
            signals,
            is_hurried: false,
        }
    }

    pub(super) fn after_drain(mut self) -> Result<()> {
        let closed = self.close();
        let delivered = self.deliver();
        closed.and(delivered)
    }

    /// Leaves the matches as they are: a shutdown would end some that a restart lets go on.
    pub(super) fn after_failure(mut self) -> Failure {
        self.is_hurried = true;
        let _ = self.deliver();
        Failure::other("a thread of the relay has died; exiting, so that its matches can fail over")
    }

    fn close(&mut self) -> Result<()> {
        let service = Arc::clone(self.service);
        let thread = thread::Builder::new().name("shutdown".into());
        let closing = thread.spawn(move || service.shut_down());
        let closing = closing.map_err(Failure::other)?;
        if self.wait(CLOSING, || closing.is_finished()) {
            return Ok(());
        }
        Err(Failure::other(
            "a worker, or the disk that takes the replays, is stuck; exiting without it",
        ))
    }

    fn deliver(&mut self) -> Result<()> {
        // The port stays taken until the process ends. A relay that started on it sooner would find
        // our folder in the spool locked, and go without its results and ended matches.
        std::mem::forget(fsp::Driver::bind(self.service.server.local_addr()));
        let delivery = &self.service.delivery;
        let is_done = || delivery.is_done() && delivery.spool.is_settled();
        if !self.wait(Duration::from_secs(1), is_done) {
            log::info!("waiting for the last results to be taken; SIGINT cuts this short");
            self.wait(DELIVERY, is_done);
        }
        delivery
            .spool
            .leftovers()
            .map_or(Ok(()), |left| Err(Failure::Other(left)))
    }

    /// Goes on reporting events, and says whether it was done in time.
    fn wait(&mut self, timeout: Duration, is_done: impl Fn() -> bool) -> bool {
        let mut deadline = Instant::now() + timeout;
        loop {
            while let Some(event) = self.service.server.poll_event() {
                report::report(self.service, event);
            }
            self.is_hurried |= self.signals.interrupt.take();
            let now = Instant::now();
            if self.is_hurried {
                deadline = deadline.min(now + HURRIED);
            }
            let done = is_done();
            if done || now >= deadline {
                return done;
            }
            thread::sleep(POLL_INTERVAL);
        }
    }
}
