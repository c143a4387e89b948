//! The library's log, which the program polls for.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::UNIX_EPOCH;

use log::{Level, LevelFilter, Log, Metadata};

use crate::memory::{FscText, Loans, Out};
use crate::status::{EMPTY, FscStatus, guard};

const MOST_LINES: usize = 1024;

/// How much is logged. Each level includes those before it.
#[repr(i32)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FscLogLevel {
    /// Nothing.
    #[default]
    Off = 0,
    /// Faults.
    Error = 1,
    /// What may need attention.
    Warn = 2,
    /// Milestones, such as a connection.
    Info = 3,
    /// Details.
    Debug = 4,
    /// Every packet.
    Trace = 5,
}

/// A line of the log.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct FscLogLine {
    /// When it was logged, in milliseconds since 1970.
    pub unix_ms: u64,
    /// What it says.
    pub text: FscText,
    /// Its level.
    pub level: FscLogLevel,
}

struct Lines(Mutex<VecDeque<(u64, FscLogLevel, String)>>);

static LINES: Lines = Lines(Mutex::new(VecDeque::new()));

thread_local! {
    static LOANS: RefCell<Loans> = RefCell::default();
}

impl Lines {
    fn lock(&self) -> MutexGuard<'_, VecDeque<(u64, FscLogLevel, String)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Log for Lines {
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &log::Record<'_>) {
        let level = match record.level() {
            Level::Error => FscLogLevel::Error,
            Level::Warn => FscLogLevel::Warn,
            Level::Info => FscLogLevel::Info,
            Level::Debug => FscLogLevel::Debug,
            Level::Trace => FscLogLevel::Trace,
        };
        let text = format!("{}: {}", record.target(), record.args());
        let unix_ms = UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64;
        let mut lines = self.lock();
        if lines.len() == MOST_LINES {
            lines.pop_front();
        }
        lines.push_back((unix_ms, level, text));
    }

    fn flush(&self) {}
}

/// Sets how much is logged, to an `FscLogLevel`; by default nothing is. The latest 1,024 lines wait
/// for `fsc_log_poll`.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_log_set_level(level: i32) -> FscStatus {
    guard(|| {
        let filter = LevelFilter::iter().nth(level as usize).ok_or_else(|| {
            FscStatus::InvalidArgument.because(format_args!("{level} is not a log level"))
        })?;
        // It fails only if a logger is there already.
        log::set_logger(&LINES).ok();
        log::set_max_level(filter);
        Ok(())
    })
}

/// Gives the oldest line of the log, or returns `FSC_STATUS_EMPTY`. Its text lasts until this
/// thread's next call of this function.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_log_poll(out: *mut FscLogLine, size: usize) -> FscStatus {
    guard(|| {
        // SAFETY: the header's rules.
        let out = unsafe { Out::new(out, size) }?;
        let (unix_ms, level, text) = LINES.lock().pop_front().ok_or(EMPTY)?;
        let text = LOANS.with_borrow_mut(|loans| loans.recall().text(&text));
        out.put(FscLogLine {
            unix_ms,
            text,
            level,
        })
    })
}
