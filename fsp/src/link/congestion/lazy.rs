//! A congestion controller that is made when it is first needed. Most connections never need
//! theirs, and without it they take a quarter less of the processor's cache.

use super::Congestion;
use crate::time::{AT_ONCE, Nanos};

#[derive(Debug)]
pub(crate) struct LazyCongestion {
    /// When the path was new, and its round trip then.
    start: (Nanos, Nanos),
    pub(crate) byte_time: Nanos,
    controller: Option<Box<Congestion>>,
}

impl LazyCongestion {
    pub(crate) fn new(now: Nanos, rtt: Nanos) -> Self {
        Self {
            start: (now, rtt),
            byte_time: 0,
            controller: None,
        }
    }

    pub(crate) fn get(&mut self) -> &mut Congestion {
        let (now, rtt) = self.start;
        self.controller
            .get_or_insert_with(|| Box::new(Congestion::new(now, rtt, self.byte_time)))
    }

    pub(crate) fn on_new_path(&mut self, now: Nanos, rtt: Nanos) {
        (self.start, self.byte_time) = ((now, rtt), 0);
        if let Some(controller) = &mut self.controller {
            controller.on_new_path(now, rtt);
        }
    }

    pub(crate) fn send_at(&self) -> Nanos {
        self.controller
            .as_deref()
            .map_or(AT_ONCE, Congestion::send_at)
    }

    pub(crate) fn on_ack_end(&mut self, now: Nanos) {
        if let Some(controller) = &mut self.controller {
            controller.on_ack_end(now);
        }
    }
}
