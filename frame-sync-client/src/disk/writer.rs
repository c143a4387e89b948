//! The thread that writes files. Records reach it through a pair of buffers that are swapped, so
//! that the game's thread neither waits for the disk nor allocates.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use frame_sync_proto::Frame;
use frame_sync_proto::internal::{Put, Reader, ReplayEncoder};

use super::files;
use super::record::{INCOMPLETE, Record};
use crate::{Error, Event};

/// With this much unwritten, frames wait in the log and snapshots are left out.
const MAX_UNWRITTEN: usize = 4 << 20;
/// A disk that has not opened the file by then tells of a failure by an event, not by an error.
const OPEN_PATIENCE: Duration = Duration::from_millis(100);
/// A disk that has spent this long on one call is not waited for when the writer is dropped.
const CLOSE_PATIENCE: Duration = Duration::from_secs(1);
/// The game is told of a disk that has spent this long on one call.
const STALL: Duration = Duration::from_secs(3);

/// What the game's thread and the writer's exchange.
#[derive(Default)]
struct Queue {
    records: Vec<u8>,
    events: VecDeque<Event>,
    /// Whether the thread has tried to open the recording.
    opened: bool,
    /// When the thread's call to the disk began, while it is in one.
    busy_since: Option<Instant>,
    closing: bool,
}

impl Queue {
    fn is_stalled(&self, patience: Duration) -> bool {
        self.busy_since
            .is_some_and(|since| since.elapsed() >= patience)
    }
}

#[derive(Default)]
struct Shared {
    queue: Mutex<Queue>,
    filled: Condvar,
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Makes a call to the disk, and lets the game's thread see how long it takes.
    fn on_disk<T>(&self, call: impl FnOnce() -> T) -> T {
        self.lock().busy_since = Some(Instant::now());
        let outcome = call();
        self.lock().busy_since = None;
        outcome
    }

    fn report(&self, event: Event) {
        self.lock().events.push_back(event);
    }
}

fn write_failed(path: &Path, reason: String) -> Event {
    log::warn!("cannot write {path:?}: {reason}");
    Event::WriteFailed {
        path: path.into(),
        reason,
    }
}

/// Dropping it lets a working disk take what is left. The thread stays behind with one that hangs.
pub(super) struct Writer {
    shared: Arc<Shared>,
    thread: JoinHandle<()>,
    /// The process that has the thread. A forked child does not.
    process: u32,
    /// The file or directory to name when the disk stalls; `None` once that has been told.
    place: Option<PathBuf>,
    unflushed: bool,
}

impl Writer {
    /// Fails if the recording cannot be opened, and the disk says so promptly.
    pub(super) fn open(path: Option<PathBuf>, dump_dir: Option<PathBuf>) -> Result<Self, Error> {
        let shared = Arc::<Shared>::default();
        let place = path.clone().or(dump_dir.clone());
        let files = Files {
            shared: Arc::clone(&shared),
            path,
            dump_dir,
            ..Files::default()
        };
        let thread = thread::Builder::new()
            .name("frame-sync-disk".into())
            .spawn(|| files.run())
            .map_err(Error::system("start a thread"))?;
        let writer = Self {
            shared,
            thread,
            process: std::process::id(),
            place,
            unflushed: false,
        };
        writer.wait_until(|queue| queue.opened || queue.is_stalled(OPEN_PATIENCE));
        let failure = writer.shared.lock().events.pop_front();
        match failure {
            Some(Event::WriteFailed { path, reason }) => Err(Error::System(format!(
                "cannot record in {path:?}: {reason}"
            ))),
            _ => Ok(writer),
        }
    }

    fn wait_until(&self, done: impl Fn(&Queue) -> bool) {
        while !self.thread.is_finished() && !done(&self.shared.lock()) {
            thread::sleep(Duration::from_micros(200));
        }
    }

    pub(super) fn push(&mut self, record: Record<'_>) {
        self.shared.lock().records.put(&record);
        self.unflushed = true;
    }

    pub(super) fn flush(&mut self) {
        if std::mem::take(&mut self.unflushed) {
            self.shared.filled.notify_one();
        }
    }

    pub(super) fn is_behind(&self) -> bool {
        self.shared.lock().records.len() > MAX_UNWRITTEN
    }

    pub(super) fn poll_event(&mut self) -> Option<Event> {
        let (event, stalled) = {
            let mut queue = self.shared.lock();
            (queue.events.pop_front(), queue.is_stalled(STALL))
        };
        event.or_else(|| self.place.take_if(|_| stalled).as_deref().map(stall))
    }
}

fn stall(place: &Path) -> Event {
    let reason = "the disk does not answer; nothing more is written until it does";
    write_failed(place, reason.into())
}

impl Drop for Writer {
    fn drop(&mut self) {
        if self.process != std::process::id() {
            return;
        }
        self.shared.lock().closing = true;
        self.shared.filled.notify_one();
        self.wait_until(|queue| queue.is_stalled(CLOSE_PATIENCE));
        if let Some(place) = self.place.as_ref().filter(|_| !self.thread.is_finished()) {
            // Nobody is left to take the event, but the log has it.
            stall(place);
        }
    }
}

/// The files, as the writer's thread holds them.
#[derive(Default)]
struct Files {
    shared: Arc<Shared>,
    /// The recording's; `None` once it has failed.
    path: Option<PathBuf>,
    file: Option<File>,
    /// Whether `file` is this match's. Until then it may hold an earlier one.
    begun: bool,
    encoder: Option<ReplayEncoder>,
    out: Vec<u8>,
    dump_dir: Option<PathBuf>,
}

impl Files {
    fn run(mut self) {
        self.on_file(|path, _| files::open(path));
        self.shared.lock().opened = true;
        let mut records = Vec::new();
        loop {
            let idle = |queue: &mut Queue| queue.records.is_empty() && !queue.closing;
            let woken = self.shared.filled.wait_while(self.shared.lock(), idle);
            let mut queue = woken.unwrap_or_else(PoisonError::into_inner);
            std::mem::swap(&mut records, &mut queue.records);
            drop(queue);
            if records.is_empty() {
                // Closing a file on a network disk may hang too.
                return self.shared.on_disk(|| drop(self.file.take()));
            }
            let mut reader = Reader::new(&records);
            while let Ok(record) = reader.get() {
                self.take(record);
            }
            records.clear();
            let out = std::mem::take(&mut self.out);
            self.on_open_file(|file| file.write_all(&out));
            self.out = out;
            self.out.clear();
        }
    }

    fn take(&mut self, record: Record<'_>) {
        match record {
            Record::Dump(frame, name, state) => self.dump(frame, name, state),
            Record::Incomplete => self.on_file(|_, _| Err(io::Error::other(INCOMPLETE))),
            Record::Header(..) => {
                record.encode(&mut self.encoder, &mut self.out);
                self.begin();
            }
            _ => record.encode(&mut self.encoder, &mut self.out),
        }
    }

    /// Writes the header: over this match's own start, or else into a file that holds nothing.
    fn begin(&mut self) {
        if std::mem::replace(&mut self.begun, true) {
            return self.on_open_file(empty);
        }
        let header = std::mem::take(&mut self.out);
        // The first handle outlives the second's opening, or a pipe's reader would see its end.
        self.on_file(|path, _first| files::create(path, &header));
    }

    /// `act` gives the file to go on with. After a failure, nothing more is recorded.
    fn on_file(&mut self, act: impl FnOnce(&Path, Option<File>) -> io::Result<File>) {
        if let Some(path) = self.path.take() {
            match self.shared.on_disk(|| act(&path, self.file.take())) {
                Ok(file) => (self.path, self.file) = (Some(path), Some(file)),
                Err(error) => self.shared.report(write_failed(&path, error.to_string())),
            }
        }
    }

    fn on_open_file(&mut self, act: impl FnOnce(&mut File) -> io::Result<()>) {
        self.on_file(|_, file| {
            let mut file = file.ok_or(io::ErrorKind::NotFound)?;
            act(&mut file).map(|()| file)
        });
    }

    fn dump(&mut self, frame: Frame, name: &str, state: &[u8]) {
        let Some(directory) = &self.dump_dir else {
            return;
        };
        let path = directory.join(name);
        let write = || {
            files::make_directory(directory)?;
            files::create(&path, state).map(drop)
        };
        match self.shared.on_disk(write) {
            Ok(()) => self.shared.report(Event::Dumped { frame, path }),
            Err(error) => self.shared.report(write_failed(&path, error.to_string())),
        }
    }
}

/// A pipe or a device has no length, and cannot be cut.
fn empty(file: &mut File) -> io::Result<()> {
    if file.metadata()?.len() > 0 {
        file.set_len(0)?;
        file.rewind()?;
    }
    Ok(())
}
