//! Writes replays on a thread of its own, so that no disk can make a tick late. A second thread
//! keeps account of what waits for the disk, and so can tell of a disk that hangs.

use std::collections::HashMap;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
#[cfg(unix)]
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, at, never, select, unbounded};
use frame_sync_proto::{Epoch, Instance};

use super::events::Events;
use crate::Event;

/// The most that waits for the disk.
const BACKLOG_BYTES: usize = 128 << 20;
/// A disk that takes this long over one chunk hangs.
const STALL: Duration = Duration::from_secs(5);
const STALLED: &str = "the disk does not answer; nothing more is written until it does";
const NAME_CHARS: usize = 64;

/// One replay file: what this relay carried of one run of a match, from the epoch in which it began.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Recording {
    pub(super) match_id: String,
    pub(super) instance: Instance,
    pub(super) epoch: Epoch,
}

struct Chunk {
    recording: Recording,
    bytes: Vec<u8>,
    first: bool,
    last: bool,
    /// Whether a write has failed. All chunks of a recording share it.
    failed: Arc<AtomicBool>,
}

/// A worker's end of the queue of replay chunks.
#[derive(Clone)]
pub(super) struct Recorder {
    chunks: Sender<Chunk>,
    /// This worker's recordings that have begun and not ended.
    running: HashMap<Recording, Arc<AtomicBool>>,
}

/// The other end: it bounds the backlog and reports, and never calls the disk.
/// It runs until every [`Recorder`] is gone, and the
/// disk has taken all or hangs.
pub(super) struct Writer {
    directory: PathBuf,
    chunks: Receiver<Chunk>,
    to_disk: Sender<Chunk>,
    from_disk: Receiver<(Chunk, io::Result<()>)>,
    backlog: usize,
    /// When the disk last answered, or was given work after a rest.
    answered: Instant,
    /// Whether the present stall has been reported.
    stalled: bool,
    /// The recordings that are unfinished and without a gap, and whether each has been reported.
    whole: HashMap<Recording, bool>,
}

/// Makes the directory if need be, and finds out now whether it takes files.
pub(super) fn open(directory: &Path) -> io::Result<(Recorder, Writer)> {
    let trial = directory.join(format!(".trial-{}", std::process::id()));
    make_directory(directory)
        .and_then(|()| File::create(&trial))
        .map_err(|error| {
            let message = format!("cannot record into {}: {error}", directory.display());
            io::Error::new(error.kind(), message)
        })?;
    let _ = fs::remove_file(trial);
    let ((sender, chunks), (to_disk, work), (done, from_disk)) =
        (unbounded(), unbounded(), unbounded());
    let place = directory.to_owned();
    // Nothing joins this thread, since nothing can call it back from a disk that hangs.
    std::thread::Builder::new()
        .name("relay-disk".into())
        .spawn(move || write_chunks(&place, &work, &done))?;
    let recorder = Recorder {
        chunks: sender,
        running: HashMap::new(),
    };
    let writer = Writer {
        directory: directory.into(),
        chunks,
        to_disk,
        from_disk,
        backlog: 0,
        answered: Instant::now(),
        stalled: false,
        whole: HashMap::new(),
    };
    Ok((recorder, writer))
}

fn make_directory(directory: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    builder.mode(0o700);
    builder.recursive(true).create(directory)
}

/// Writes each chunk and hands it back. After a failure, the rest of that recording is passed over,
/// so that no file has a gap.
fn write_chunks(directory: &Path, work: &Receiver<Chunk>, done: &Sender<(Chunk, io::Result<()>)>) {
    for chunk in work {
        let written = match chunk.failed.load(Relaxed) {
            true => Err(io::Error::other("an earlier write failed")),
            false => chunk.write(directory),
        };
        chunk.failed.store(written.is_err(), Relaxed);
        let _ = done.send((chunk, written));
    }
}

impl Recorder {
    /// Never waits. A recording for which there is no room stops there, and reads as cut.
    pub(super) fn append(&mut self, recording: Recording, bytes: Vec<u8>, last: bool) {
        let known = self.running.remove(&recording);
        let (first, failed) = (known.is_none(), known.unwrap_or_default());
        if !last {
            self.running.insert(recording.clone(), Arc::clone(&failed));
        }
        let _ = self.chunks.send(Chunk {
            recording,
            bytes,
            first,
            last,
            failed,
        });
    }
}

impl Chunk {
    fn size(&self) -> usize {
        size_of::<Self>() + self.bytes.capacity()
    }

    /// The file is opened for each chunk, so that matches do not use up file descriptors.
    fn write(&self, directory: &Path) -> io::Result<()> {
        if self.first {
            // Whoever clears out old replays may have taken the directory too.
            make_directory(directory)?;
        }
        let mut options = File::options();
        #[cfg(unix)]
        options.mode(0o600);
        let path = directory.join(self.recording.file_name());
        let mut file = options.append(true).create_new(self.first).open(path)?;
        file.write_all(&self.bytes)?;
        if self.last { file.sync_data() } else { Ok(()) }
    }
}

impl Writer {
    pub(super) fn run(mut self, events: &Events) {
        let mut closed = false;
        while !closed || (self.backlog > 0 && !self.stalled) {
            let watching = self.backlog > 0 && !self.stalled;
            let alarm = watching.then(|| at(self.answered + STALL));
            select! {
                recv(self.chunks) -> chunk => match chunk {
                    Ok(chunk) => self.accept(chunk, events),
                    Err(_) => (closed, self.chunks) = (true, never()),
                },
                recv(self.from_disk) -> answer => match answer {
                    Ok((chunk, written)) => self.settle(chunk, written, events),
                    Err(_) => return,
                },
                recv(alarm.unwrap_or(never())) -> _ => self.report_stall(events),
            }
        }
    }

    fn accept(&mut self, chunk: Chunk, events: &Events) {
        if chunk.first {
            self.whole.insert(chunk.recording.clone(), false);
            if self.stalled {
                self.report(&chunk.recording, STALLED, events);
            }
        }
        if self.backlog >= BACKLOG_BYTES {
            self.give_up(&chunk.recording, "the disk is too slow to keep up", events);
        }
        if self.whole.contains_key(&chunk.recording) {
            if self.backlog == 0 {
                self.answered = Instant::now();
            }
            self.backlog += chunk.size();
            let _ = self.to_disk.send(chunk);
        }
    }

    fn settle(&mut self, chunk: Chunk, written: io::Result<()>, events: &Events) {
        self.backlog -= chunk.size();
        (self.answered, self.stalled) = (Instant::now(), false);
        match written {
            Err(error) => self.give_up(&chunk.recording, &error.to_string(), events),
            Ok(()) if chunk.last => {
                self.whole.remove(&chunk.recording);
                events.push(Event::Recorded {
                    path: self.directory.join(chunk.recording.file_name()),
                    match_id: chunk.recording.match_id,
                });
            }
            Ok(()) => {}
        }
    }

    /// The recordings are kept, and are completed if the disk comes back before the backlog is full.
    fn report_stall(&mut self, events: &Events) {
        self.stalled = true;
        for recording in Vec::from_iter(self.whole.keys().cloned()) {
            self.report(&recording, STALLED, events);
        }
    }

    fn give_up(&mut self, recording: &Recording, cause: &str, events: &Events) {
        self.report(recording, cause, events);
        self.whole.remove(recording);
    }

    /// Each recording is reported once at most.
    fn report(&mut self, recording: &Recording, cause: &str, events: &Events) {
        if let Some(reported @ false) = self.whole.get_mut(recording) {
            *reported = true;
            events.push(Event::RecordFailed {
                match_id: recording.match_id.clone(),
                path: self.directory.join(recording.file_name()),
                cause: cause.into(),
            });
        }
    }
}

impl Recording {
    /// The match id only helps people to find the file; the instance and the epoch make it unique.
    fn file_name(&self) -> String {
        let plain = |(at, c): (usize, char)| match c {
            '-' if at > 0 => c,
            _ if c.is_ascii_alphanumeric() => c,
            _ => '_',
        };
        let name: String = self
            .match_id
            .char_indices()
            .map(plain)
            .take(NAME_CHARS)
            .collect();
        match self.epoch.round() {
            0 => format!("{name}-{}.replay", self.instance),
            _ => format!("{name}-{}.{}.replay", self.instance, self.epoch),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn recording(match_id: &str) -> Recording {
        Recording {
            match_id: match_id.into(),
            instance: Instance(0xab),
            epoch: Epoch::default(),
        }
    }

    #[test]
    fn a_match_id_cannot_choose_a_path() {
        for (match_id, name) in [
            ("duel-17", "duel-17"),
            ("../x", "___x"),
            ("/etc/x", "_etc_x"),
            ("C:\\x", "C__x"),
            ("-rf\n\0é", "_rf___"),
            (&"a".repeat(128), &"a".repeat(64)),
        ] {
            assert_eq!(
                recording(match_id).file_name(),
                format!("{name}-00000000000000ab.replay")
            );
        }
    }

    #[test]
    fn a_directory_that_was_removed_is_made_again() {
        let home = tempfile::tempdir().unwrap();
        let directory = home.path().join("replays");
        let (mut recorder, writer) = open(&directory).unwrap();
        fs::remove_dir(&directory).unwrap();
        recorder.append(recording("next"), b"whole".into(), true);
        drop(recorder);
        writer.run(&Events::default());
        let path = directory.join(recording("next").file_name());
        assert_eq!(fs::read(path).unwrap(), b"whole");
    }

    #[test]
    fn a_recording_that_outruns_the_disk_is_reported_at_once_and_has_no_gap() {
        let directory = tempfile::tempdir().unwrap();
        let (mut recorder, mut writer) = open(directory.path()).unwrap();
        let events = Events::default();
        for (bytes, ballast) in [("kept", 0), ("lost", BACKLOG_BYTES)] {
            recorder.append(recording("slow"), bytes.into(), false);
            writer.backlog += ballast;
            writer.accept(writer.chunks.recv().unwrap(), &events);
            writer.backlog -= ballast;
        }
        let Some(Event::RecordFailed { path: slow, .. }) = events.pop(Duration::ZERO) else {
            panic!("the failure was not reported");
        };
        recorder.append(recording("slow"), b"after the gap".into(), true);
        recorder.append(recording("next"), b"whole".into(), true);
        drop(recorder);
        writer.run(&events);

        assert_eq!(fs::read(slow).unwrap(), b"kept");
        let Some(Event::Recorded { path, .. }) = events.pop(Duration::ZERO) else {
            panic!("the next match was not recorded");
        };
        assert_eq!(fs::read(path).unwrap(), b"whole");
    }

    #[test]
    #[cfg(unix)]
    fn replays_are_for_their_owner_and_replace_no_file() {
        use std::os::unix::fs::PermissionsExt;

        let home = tempfile::tempdir().unwrap();
        let (directory, events) = (home.path().join("replays"), Events::default());
        for bytes in ["first", "second"] {
            let (mut recorder, writer) = open(&directory).unwrap();
            recorder.append(recording("m"), bytes.into(), true);
            drop(recorder);
            writer.run(&events);
        }
        let path = directory.join(recording("m").file_name());
        assert_eq!(fs::read(&path).unwrap(), b"first");
        let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
        assert_eq!((mode(&directory), mode(&path)), (0o700, 0o600));
    }

    /// Opening a named pipe that nobody reads hangs as a disk does.
    #[test]
    #[cfg(unix)]
    fn a_disk_that_hangs_is_counted_for_each_replay_and_is_not_waited_for() {
        let directory = tempfile::tempdir().unwrap();
        let (mut recorder, mut writer) = open(directory.path()).unwrap();
        let pipe = directory.path().join(recording("hung").file_name());
        let made = std::process::Command::new("mkfifo").arg(&pipe).status();
        assert!(made.unwrap().success());
        recorder.running.insert(recording("hung"), Arc::default());
        writer.whole.insert(recording("hung"), false);
        recorder.append(recording("hung"), b"more".into(), false);
        recorder.append(recording("behind"), b"all".into(), true);

        let events = Events::default();
        let failed = || match events.pop(STALL * 6) {
            Some(Event::RecordFailed { match_id, .. }) => match_id,
            other => panic!("{other:?}"),
        };
        std::thread::scope(|scope| {
            scope.spawn(|| writer.run(&events));
            let mut first = [failed(), failed()];
            first.sort();
            assert_eq!(first, ["behind", "hung"]);
            recorder.append(recording("later"), b"all".into(), true);
            assert_eq!(failed(), "later");
            drop(recorder);
        });
        assert_eq!(fs::read(pipe).unwrap(), b"more");
    }
}
