//! A queue of lines in front of a stream, so that a reader who stalls holds up only one thread.

use std::collections::VecDeque;
use std::io;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

/// It takes every line. Its user bounds it, by [`backlog`](Self::backlog).
#[derive(Default)]
pub(super) struct Outlet {
    queue: Mutex<Queue>,
    changed: Condvar,
}

#[derive(Default)]
struct Queue {
    /// The first stays here while it is being written.
    lines: VecDeque<Arc<str>>,
    bytes: usize,
}

impl Outlet {
    /// Starts a thread that gives each line to `write`, with its line break.
    pub(super) fn start(
        name: &str,
        write: impl Fn(&str) + Send + 'static,
    ) -> io::Result<Arc<Self>> {
        let outlet = Arc::<Self>::default();
        let (thread, source) = (
            thread::Builder::new().name(name.into()),
            Arc::clone(&outlet),
        );
        thread.spawn(move || source.pour(write))?;
        Ok(outlet)
    }

    pub(super) fn push(&self, line: &str) {
        let line = Arc::<str>::from(format!("{line}\n"));
        let mut queue = self.lock();
        queue.bytes += line.len();
        queue.lines.push_back(line);
        self.changed.notify_all();
    }

    /// The bytes that have not been written.
    pub(super) fn backlog(&self) -> usize {
        self.lock().bytes
    }

    /// Waits until all is written, for at most `patience`.
    pub(super) fn flush(&self, patience: Duration) {
        let busy = |queue: &mut Queue| !queue.lines.is_empty();
        drop(self.changed.wait_timeout_while(self.lock(), patience, busy));
    }

    fn pour(&self, write: impl Fn(&str)) {
        loop {
            let waited = self.changed.wait_while(self.lock(), |q| q.lines.is_empty());
            let line = Arc::clone(&waited.unwrap_or_else(PoisonError::into_inner).lines[0]);
            write(&line);
            let mut queue = self.lock();
            queue.lines.pop_front();
            queue.bytes -= line.len();
            self.changed.notify_all();
        }
    }

    fn lock(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
