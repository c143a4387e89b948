//! The signals that the relay acts on.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag::register;

#[derive(Default)]
pub(super) struct Signals {
    pub(super) terminate: Signal,
    pub(super) interrupt: Signal,
    pub(super) reload: Signal,
}

#[derive(Clone, Default)]
pub(super) struct Signal(Arc<AtomicBool>);

impl Signals {
    pub(super) fn catch() -> io::Result<Self> {
        let signals = Self::default();
        register(SIGTERM, Arc::clone(&signals.terminate.0))?;
        register(SIGINT, Arc::clone(&signals.interrupt.0))?;
        #[cfg(unix)]
        {
            register(signal_hook::consts::SIGHUP, Arc::clone(&signals.reload.0))?;
            // A file that reaches `ulimit -f` is then a failed write, not the end of every match.
            register(signal_hook::consts::SIGXFSZ, Arc::default())?;
        }
        Ok(signals)
    }
}

impl Signal {
    /// Whether it has come since the last call.
    pub(super) fn take(&self) -> bool {
        self.0.swap(false, Relaxed)
    }
}
