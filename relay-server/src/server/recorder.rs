//! Writes replays on a thread of its own, so that no disk can make a tick late.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crossbeam_channel::{Receiver, Sender};
use frame_sync_proto::{Epoch, Instance};

use super::events::Events;
use crate::Event;

/// The most that waits for the disk.
const BACKLOG_BYTES: usize = 128 << 20;
const NAME_CHARS: usize = 64;

/// One relay's term with one run of a match, which gets one file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Recording {
    pub(super) match_id: String,
    pub(super) instance: Instance,
    pub(super) epoch: Epoch,
}

struct Chunk {
    recording: Recording,
    /// `None` in place of the first bytes for which the backlog had no room.
    bytes: Option<Vec<u8>>,
    first: bool,
    last: bool,
}

/// A worker's way to the writer.
#[derive(Clone)]
pub(super) struct Recorder {
    chunks: Sender<Chunk>,
    backlog: Arc<AtomicUsize>,
    /// Whether each unfinished recording of this worker is still without a gap.
    whole: HashMap<Recording, bool>,
}

/// The other end. It runs until every [`Recorder`] is gone.
pub(super) struct Writer {
    directory: PathBuf,
    chunks: Receiver<Chunk>,
    backlog: Arc<AtomicUsize>,
    paths: HashMap<Recording, PathBuf>,
}

/// Makes the directory if need be, and finds out now whether it takes files.
pub(super) fn open(directory: &Path) -> io::Result<(Recorder, Writer)> {
    let trial = directory.join(format!(".trial-{}", std::process::id()));
    fs::create_dir_all(directory)
        .and_then(|()| File::create(&trial))
        .map_err(|error| {
            let message = format!("cannot record into {}: {error}", directory.display());
            io::Error::new(error.kind(), message)
        })?;
    let _ = fs::remove_file(trial);
    let ((sender, chunks), backlog) = (crossbeam_channel::unbounded(), Arc::default());
    let recorder = Recorder {
        chunks: sender,
        backlog: Arc::clone(&backlog),
        whole: HashMap::new(),
    };
    Ok((
        recorder,
        Writer {
            directory: directory.into(),
            chunks,
            backlog,
            paths: HashMap::new(),
        },
    ))
}

impl Recorder {
    /// Never waits. A recording for which there is no room stops there, and reads as cut.
    pub(super) fn append(&mut self, recording: Recording, bytes: Vec<u8>, last: bool) {
        let known = self.whole.remove(&recording);
        let wanted = known.unwrap_or(true);
        let fits = wanted && self.backlog.load(Relaxed) < BACKLOG_BYTES;
        if !last {
            self.whole.insert(recording.clone(), fits);
        }
        if wanted {
            let chunk = Chunk {
                recording,
                bytes: fits.then_some(bytes),
                first: known.is_none(),
                last,
            };
            self.backlog.fetch_add(chunk.size(), Relaxed);
            let _ = self.chunks.send(chunk);
        }
    }
}

impl Chunk {
    fn size(&self) -> usize {
        size_of::<Self>() + self.bytes.as_ref().map_or(0, Vec::capacity)
    }

    /// The file is opened for each chunk, so that matches do not use up file descriptors.
    fn write(&self, path: &Path) -> io::Result<()> {
        let behind = || io::Error::other("the disk is too slow to keep up");
        let bytes = self.bytes.as_ref().ok_or_else(behind)?;
        if self.first
            && let Some(directory) = path.parent()
        {
            // Whoever clears out old replays may have taken the directory too.
            fs::create_dir_all(directory)?;
        }
        let mut file = File::options()
            .append(true)
            .create_new(self.first)
            .open(path)?;
        file.write_all(bytes)?;
        if self.last { file.sync_data() } else { Ok(()) }
    }
}

impl Writer {
    pub(super) fn run(mut self, events: &Events) {
        while let Ok(chunk) = self.chunks.recv() {
            self.backlog.fetch_sub(chunk.size(), Relaxed);
            let fresh = chunk
                .first
                .then(|| self.directory.join(chunk.recording.file_name()));
            // A recording that has failed is not known any more, and its rest is passed over.
            let Some(path) = self.paths.remove(&chunk.recording).or(fresh) else {
                continue;
            };
            let (written, match_id) = (chunk.write(&path), chunk.recording.match_id.clone());
            match written {
                Ok(()) if chunk.last => events.push(Event::Recorded { match_id, path }),
                Ok(()) => drop(self.paths.insert(chunk.recording, path)),
                Err(error) => {
                    events.push(Event::RecordFailed {
                        match_id,
                        path,
                        cause: error.to_string(),
                    });
                }
            }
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
    fn a_recording_that_outruns_the_disk_stops_without_a_gap() {
        let directory = tempfile::tempdir().unwrap();
        let (mut recorder, writer) = open(directory.path()).unwrap();
        recorder.append(recording("slow"), b"kept".into(), false);
        recorder.backlog.fetch_add(BACKLOG_BYTES, Relaxed);
        recorder.append(recording("slow"), b"lost".into(), false);
        recorder.backlog.fetch_sub(BACKLOG_BYTES, Relaxed);
        recorder.append(recording("slow"), b"after the gap".into(), true);
        recorder.append(recording("next"), b"whole".into(), true);
        drop(recorder);
        let events = Events::default();
        writer.run(&events);

        let Some(Event::RecordFailed { path, .. }) = events.pop(Default::default()) else {
            panic!("the failure was not reported");
        };
        assert_eq!(fs::read(path).unwrap(), b"kept");
        let Some(Event::Recorded { path, .. }) = events.pop(Default::default()) else {
            panic!("the next match was not recorded");
        };
        assert_eq!(fs::read(path).unwrap(), b"whole");
    }
}
