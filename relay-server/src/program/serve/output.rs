//! Writes results to standard output, each as one whole line, however long that takes.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender};

use super::spool::{Entry, Recipient, Spool};

const RETRY: Duration = Duration::from_millis(250);
const RETRY_WHEN_BUSY: Duration = Duration::from_millis(10);
/// The most lines that share one sync of a file.
const BATCH: usize = 64;

static WAS_CLOSED: AtomicBool = AtomicBool::new(false);

/// Runs before Rust's runtime, which puts /dev/null in place of a closed standard output and so
/// would have every result discarded as delivered.
#[cfg(target_os = "linux")]
#[allow(
    unsafe_code,
    reason = "the loader calls what this section lists, and this is a function"
)]
#[unsafe(link_section = ".init_array")]
#[used]
static NOTE_IF_CLOSED: extern "C" fn() = {
    extern "C" fn note() {
        WAS_CLOSED.store(duplicate_stdout().is_err(), Relaxed);
    }
    note
};

/// Whether the program was started without a standard output.
pub(super) fn is_closed() -> bool {
    WAS_CLOSED.load(Relaxed)
}

pub(super) struct Output {
    /// The spool bounds it.
    queue: Sender<Arc<Entry>>,
    failures: Arc<AtomicU64>,
}

impl Output {
    pub(super) fn start(spool: &Arc<Spool>) -> io::Result<Self> {
        let (queue, entries) = crossbeam_channel::unbounded();
        let (failures, spool) = (Arc::default(), Arc::clone(spool));
        let writer = Writer {
            stream: duplicate_stdout()?,
            failures: Arc::clone(&failures),
        };
        let thread = thread::Builder::new().name("output".into());
        thread.spawn(move || writer.run(&entries, &spool))?;
        Ok(Self { queue, failures })
    }

    pub(super) fn send(&self, entry: Arc<Entry>) {
        let _ = self.queue.send(entry);
    }

    pub(super) fn failures(&self) -> u64 {
        self.failures.load(Relaxed)
    }
}

struct Writer {
    stream: File,
    failures: Arc<AtomicU64>,
}

impl Writer {
    fn run(mut self, entries: &Receiver<Arc<Entry>>, spool: &Spool) {
        let is_file = self.stream.metadata().is_ok_and(|about| about.is_file());
        let mut written = Vec::new();
        let mut is_torn = is_file && ends_mid_line().unwrap_or(false);
        for entry in entries {
            if std::mem::take(&mut is_torn) {
                self.write_line(b"\n");
            }
            self.write_line(format!("{}\n", entry.json).as_bytes());
            written.push(entry);
            if is_file {
                if !entries.is_empty() && written.len() < BATCH {
                    continue;
                }
                // The spool's copy goes next, so this one should outlast a power cut.
                let _ = self.stream.sync_data();
            }
            for entry in written.drain(..) {
                spool.delivered(&entry, Recipient::Output);
            }
        }
    }

    fn write_line(&mut self, line: &[u8]) {
        let (mut done, mut reported) = (0, false);
        while done < line.len() {
            match self.write(&line[done..]) {
                Ok(count) => done += count,
                Err(error)
                    if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) =>
                {
                    thread::sleep(RETRY_WHEN_BUSY);
                }
                Err(cause) => {
                    if done > 0 && self.take_back(done as u64).is_ok() {
                        done = 0;
                    }
                    self.failures.fetch_add(1, Relaxed);
                    if !std::mem::replace(&mut reported, true) {
                        log::error!("results wait in the spool for standard output: {cause}");
                    }
                    thread::sleep(RETRY);
                }
            }
        }
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if is_closed() {
            return Err(io::Error::other(
                "it is closed; redirect it, or give --webhook",
            ));
        }
        match self.stream.write(bytes)? {
            0 => Err(ErrorKind::WriteZero.into()),
            count => Ok(count),
        }
    }

    /// Cuts the beginning of a line off the end of a file, where it would spoil the next line.
    fn take_back(&mut self, count: u64) -> io::Result<()> {
        let end = self.stream.stream_position()?;
        if end < count || end != self.stream.metadata()?.len() {
            return Err(io::Error::other("another writer has changed the file"));
        }
        self.stream.set_len(end - count)?;
        self.stream.seek(SeekFrom::Start(end - count)).map(drop)
    }
}

/// Whether a crash has left part of a line in the file that standard output appends to. That is
/// open for writing only, so it is opened again, where the system has a name for it.
fn ends_mid_line() -> io::Result<bool> {
    let (mut file, mut last) = (File::open("/proc/self/fd/1")?, [0]);
    file.seek(SeekFrom::End(-1))?;
    file.read_exact(&mut last)?;
    Ok(last != *b"\n")
}

/// Standard output without its buffer, which hides how much of a line was written.
fn duplicate_stdout() -> io::Result<File> {
    #[cfg(unix)]
    let handle = std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned();
    #[cfg(windows)]
    let handle = std::os::windows::io::AsHandle::as_handle(&io::stdout()).try_clone_to_owned();
    handle.map(File::from)
}
