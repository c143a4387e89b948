//! The results on standard output.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::logger::UNDELIVERED;
use super::outlet::Outlet;

const MOST_PENDING_BYTES: usize = 64 << 20;

pub(super) struct Output {
    outlet: Arc<Outlet>,
    failures: Arc<AtomicUsize>,
}

impl Output {
    pub(super) fn start() -> io::Result<Self> {
        let failures = Arc::<AtomicUsize>::default();
        let count = Arc::clone(&failures);
        let outlet = Outlet::start("results", move |line| {
            if let Err(cause) = io::stdout().write_all(line.as_bytes()) {
                count.fetch_add(1, Relaxed);
                log_instead(line, &cause.to_string());
            }
        })?;
        Ok(Self { outlet, failures })
    }

    pub(super) fn send(&self, result: &str) {
        self.outlet.push(result);
    }

    pub(super) fn pending(&self) -> usize {
        self.outlet.pending()
    }

    pub(super) fn is_full(&self) -> bool {
        self.outlet.backlog() >= MOST_PENDING_BYTES
    }

    /// Logs the results that still wait, and gives the number of all that were never written.
    pub(super) fn abandon(&self) -> usize {
        let unwritten = self.outlet.unwritten();
        for line in &unwritten {
            log_instead(line, "nobody reads it, and the relay is exiting");
        }
        unwritten.len() + self.failures.load(Relaxed)
    }
}

fn log_instead(line: &str, cause: &str) {
    let result = line.trim_end();
    log::error!(target: UNDELIVERED, result; "cannot write a result to standard output: {cause}");
}
