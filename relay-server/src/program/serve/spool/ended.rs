//! The file of ended matches: one tombstone to a line, oldest first.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use relay_server::Tombstone;

use super::{disk, format};

const FILE: &str = "ended";
/// The file is rewritten when it has grown by this many lines and by half.
const SLACK: usize = 1024;

pub(super) struct Ended {
    path: PathBuf,
    /// The most tombstones to keep.
    limit: usize,
    /// The lines that may be added before the file is rewritten.
    room: usize,
}

impl Ended {
    pub(super) fn new(folder: &Path, limit: usize) -> Self {
        Self {
            path: folder.join(FILE),
            limit,
            room: 0,
        }
    }

    /// The latest tombstones that are whole and still needed.
    pub(super) fn read(&self) -> io::Result<Vec<Tombstone>> {
        let file = match disk::open(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            file => file?,
        };
        let (mut kept, now) = (VecDeque::new(), SystemTime::now());
        let mut damaged = 0;
        for line in BufReader::new(file).split(b'\n') {
            let line = line?;
            let bytes = format::decode_tombstone(&line);
            let tombstone = bytes.and_then(|bytes| Tombstone::from_bytes(&bytes));
            damaged += usize::from(tombstone.is_none() && !line.is_empty());
            kept.extend(tombstone.filter(|tombstone| tombstone.until() > now));
            if kept.len() > self.limit {
                kept.pop_front();
            }
        }
        if damaged > 0 {
            log::warn!(lines = damaged, path:% = self.path.display(); "some ended matches cannot be read, and are forgotten");
        }
        Ok(kept.into())
    }

    pub(super) fn append(&mut self, tombstones: &[Vec<u8>]) -> io::Result<()> {
        if tombstones.is_empty() {
            return Ok(());
        }
        let lines = tombstones
            .iter()
            .map(|bytes| format::encode_tombstone(bytes));
        let mut file = disk::create().append(true).open(&self.path)?;
        // The break in front ends a line that a crash or a full disk has cut.
        file.write_all(format!("\n{}", lines.collect::<String>()).as_bytes())?;
        self.room = self.room.saturating_sub(tombstones.len());
        file.sync_data()
    }

    /// Drops the lines that are no longer needed, if it is time to.
    pub(super) fn compact(&mut self) -> io::Result<()> {
        if self.room > 0 {
            return Ok(());
        }
        self.room = SLACK;
        let kept = self.read()?;
        self.room += kept.len() / 2;
        let lines = kept
            .iter()
            .map(|kept| format::encode_tombstone(&kept.to_bytes()));
        disk::replace(&self.path, &lines.collect::<String>())
    }

    pub(super) fn remove(self) -> io::Result<()> {
        disk::unless_gone(std::fs::remove_file(self.path))
    }
}
