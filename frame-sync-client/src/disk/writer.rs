//! The thread that writes files. Records reach it through a pair of buffers that are swapped, so
//! that the game's thread neither waits for the disk nor allocates.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::PathBuf;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};

use frame_sync_proto::Frame;
use frame_sync_proto::internal::{Malformed, Put, Reader, ReplayEncoder, Setup, Wire};

use crate::Event;
use crate::engine::snapshot;

/// With this much unwritten, frames wait in the log and snapshots are left out.
const MAX_UNWRITTEN: usize = 4 << 20;

pub(super) enum Record<'a> {
    /// Begins the file, or begins it again.
    Header(Setup),
    Frame(&'a [u8]),
    Checksum(Frame, u64),
    Snapshot(Frame, &'a [u8]),
    End(Option<&'a [u8]>),
    /// The recording cannot be completed.
    Stranded,
    Dump(Frame, &'a str, &'a [u8]),
}

impl<'a> Wire<'a> for Record<'a> {
    fn write(&self, out: &mut Vec<u8>) {
        match self {
            Self::Header(setup) => out.put(&0_u8).put(setup),
            Self::Frame(body) => out.put(&1_u8).put(body),
            Self::Checksum(frame, checksum) => out.put(&2_u8).put(frame).put(checksum),
            Self::Snapshot(frame, contents) => out.put(&3_u8).put(frame).put(contents),
            Self::End(result) => out.put(&4_u8).put(result),
            Self::Dump(frame, name, state) => out.put(&5_u8).put(frame).put(name).put(state),
            Self::Stranded => out.put(&6_u8),
        };
    }

    fn read(reader: &mut Reader<'a>) -> Result<Self, Malformed> {
        Ok(match reader.get::<u8>()? {
            0 => Self::Header(reader.get()?),
            1 => Self::Frame(reader.get()?),
            2 => Self::Checksum(reader.get()?, reader.get()?),
            3 => Self::Snapshot(reader.get()?, reader.get()?),
            4 => Self::End(reader.get()?),
            5 => Self::Dump(reader.get()?, reader.get()?, reader.get()?),
            _ => Self::Stranded,
        })
    }
}

#[derive(Default)]
struct Tray {
    records: Vec<u8>,
    events: VecDeque<Event>,
    closing: bool,
}

#[derive(Default)]
struct Shared {
    tray: Mutex<Tray>,
    filled: Condvar,
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, Tray> {
        self.tray.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Dropping it waits until all is written.
pub(super) struct Writer {
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
    unflushed: bool,
}

impl Writer {
    pub(super) fn spawn(
        file: Option<(File, PathBuf)>,
        dump_dir: Option<PathBuf>,
    ) -> io::Result<Self> {
        let shared = Arc::<Shared>::default();
        let files = Files {
            shared: Arc::clone(&shared),
            file,
            encoder: None,
            out: Vec::new(),
            dump_dir,
        };
        let thread = thread::Builder::new()
            .name("frame-sync-disk".into())
            .spawn(|| files.run())?;
        Ok(Self {
            shared,
            thread: Some(thread),
            unflushed: false,
        })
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

    pub(super) fn poll_event(&self) -> Option<Event> {
        self.shared.lock().events.pop_front()
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.shared.lock().closing = true;
        self.shared.filled.notify_one();
        if self
            .thread
            .take()
            .is_some_and(|thread| thread.join().is_err())
        {
            log::error!("the recording thread had panicked");
        }
    }
}

/// The thread's side.
struct Files {
    shared: Arc<Shared>,
    /// `None` once it has failed.
    file: Option<(File, PathBuf)>,
    encoder: Option<ReplayEncoder>,
    out: Vec<u8>,
    dump_dir: Option<PathBuf>,
}

impl Files {
    fn run(mut self) {
        let mut records = Vec::new();
        loop {
            let idle = |tray: &mut Tray| tray.records.is_empty() && !tray.closing;
            let woken = self.shared.filled.wait_while(self.shared.lock(), idle);
            std::mem::swap(
                &mut records,
                &mut woken.unwrap_or_else(PoisonError::into_inner).records,
            );
            if records.is_empty() {
                return;
            }
            let mut reader = Reader::new(&records);
            while let Ok(record) = reader.get() {
                self.take(record);
            }
            records.clear();
            let out = std::mem::take(&mut self.out);
            self.on_file(|file| file.write_all(&out));
            self.out = out;
            self.out.clear();
        }
    }

    fn take(&mut self, record: Record<'_>) {
        let out = &mut self.out;
        match (record, &mut self.encoder) {
            (Record::Dump(frame, name, state), _) => self.dump(frame, name, state),
            (Record::Stranded, _) => {
                let cause = "the client no longer has, or never got, all of the match's frames";
                self.on_file(|_| Err(io::Error::other(cause)));
            }
            (Record::Header(setup), _) => {
                out.clear();
                self.encoder = Some(ReplayEncoder::new(&setup, out));
                self.on_file(empty);
            }
            (Record::Frame(body), Some(encoder)) => encoder.frame(body, out),
            (Record::Checksum(frame, checksum), Some(encoder)) => {
                encoder.checksum(frame, checksum, out)
            }
            (Record::Snapshot(frame, contents), Some(encoder)) => {
                encoder.snapshot(frame, &snapshot::compress(contents), out);
            }
            (Record::End(result), Some(encoder)) => {
                result
                    .into_iter()
                    .for_each(|result| encoder.result(result, out));
                encoder.finish(out);
            }
            (_, None) => {}
        }
    }

    fn on_file(&mut self, act: impl FnOnce(&mut File) -> io::Result<()>) {
        if let Some((mut file, path)) = self.file.take() {
            match act(&mut file) {
                Ok(()) => self.file = Some((file, path)),
                Err(error) => self.fail(path, &error),
            }
        }
    }

    fn dump(&mut self, frame: Frame, name: &str, state: &[u8]) {
        let Some(directory) = &self.dump_dir else {
            return;
        };
        let path = directory.join(name);
        match fs::create_dir_all(directory).and_then(|()| fs::write(&path, state)) {
            Ok(()) => self
                .shared
                .lock()
                .events
                .push_back(Event::Dumped { frame, path }),
            Err(error) => self.fail(path, &error),
        }
    }

    fn fail(&self, path: PathBuf, error: &io::Error) {
        log::warn!("cannot write {path:?}: {error}");
        let event = Event::WriteFailed {
            path,
            reason: error.to_string(),
        };
        self.shared.lock().events.push_back(event);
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
