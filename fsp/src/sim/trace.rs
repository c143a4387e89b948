//! Recorded link capacity, in Mahimahi's format.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::time::{MS, Nanos};

/// What may cross at each line of a trace.
const BYTES_PER_LINE: usize = 1500;
/// A week of a trace and its loops still fits [`Nanos`] many times over.
const LATEST_MS: u64 = 7 * 24 * 3600 * 1000;
/// Over an hour of a link of 25 Mbit/s.
const LARGEST_FILE: u64 = 64 << 20;
/// Longer lines are not quoted in an error.
const LONGEST_LINE: usize = 256;

/// A link's name is unknown, or its trace cannot be read.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct LinkError(pub(super) String);

/// The times at which 1,500 bytes may cross, in order. The last is above zero, and is the period.
#[derive(Debug)]
pub(super) struct Trace(Vec<Nanos>);

/// How much of a trace has been used up.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Cursor {
    /// Counts on across loops.
    line: u64,
    spent: usize,
}

impl Trace {
    pub(super) fn open(path: &Path) -> Result<Self, LinkError> {
        let unreadable = |cause| LinkError(format!("cannot read {path:?}: {cause}"));
        let (mut bytes, cure) = (
            Vec::new(),
            "trace:PATH needs the files PATH.up and PATH.down",
        );
        File::open(path)
            .and_then(|file| file.take(LARGEST_FILE + 1).read_to_end(&mut bytes))
            .map_err(|error| unreadable(format!("{error}; {cure}")))?;
        if bytes.len() as u64 > LARGEST_FILE {
            let cure = "it is over 64 MiB; use the first part of it, since a trace loops";
            return Err(unreadable(cure.into()));
        }
        Self::read(&bytes, path)
    }

    /// Reads UTF-8, or UTF-16 behind a byte order mark. Lines end in LF, CRLF or CR.
    pub(super) fn read(bytes: &[u8], path: &Path) -> Result<Self, LinkError> {
        let (text, ..) = encoding_rs::UTF_8.decode(bytes);
        let mut times: Vec<Nanos> = Vec::new();
        for (text, line) in text.lines().flat_map(|line| line.split('\r')).zip(1..) {
            let time = parse_line(text.trim(), times.last().copied());
            let located = |problem| LinkError(format!("trace {path:?}, line {line}: {problem}"));
            times.extend(time.map_err(located)?);
        }
        match times.last() {
            Some(1..) => Ok(Self(times)),
            _ => Err(LinkError(format!(
                "trace {path:?} has no time after 0; each line is a time in milliseconds"
            ))),
        }
    }

    /// When the last byte crosses of a packet that joins the queue at `now`.
    pub(super) fn cross(&self, cursor: &mut Cursor, now: Nanos, bytes: usize) -> Nanos {
        if self.time(cursor.line) < now {
            let line = self.first_from(now);
            *cursor = Cursor { line, spent: 0 };
        }
        cursor.spent += bytes;
        while cursor.spent > BYTES_PER_LINE {
            cursor.spent -= BYTES_PER_LINE;
            cursor.line += 1;
        }
        self.time(cursor.line)
    }

    fn period(&self) -> Nanos {
        self.0[self.0.len() - 1]
    }

    fn time(&self, line: u64) -> Nanos {
        let lines = self.0.len() as u64;
        (line / lines * self.period()).saturating_add(self.0[(line % lines) as usize])
    }

    /// The first line at or after `time`, which is above zero.
    fn first_from(&self, time: Nanos) -> u64 {
        let loops = (time - 1) / self.period();
        let within = time - loops * self.period();
        loops * self.0.len() as u64 + self.0.partition_point(|&at| at < within) as u64
    }
}

/// The time on a line, or `None` if it is blank.
fn parse_line(text: &str, previous: Option<Nanos>) -> Result<Option<Nanos>, String> {
    if text.len() > LONGEST_LINE {
        return Err("it is too long to be a time in milliseconds".into());
    }
    if text.is_empty() {
        return Ok(None);
    }
    match text.parse::<u64>() {
        Ok(ms @ ..=LATEST_MS) if previous > Some(ms * MS) => {
            Err(format!("{ms} ms is earlier than the line before"))
        }
        Ok(ms @ ..=LATEST_MS) => Ok(Some(ms * MS)),
        Ok(ms) => Err(format!("{ms} ms is over a week; times count from 0")),
        Err(_) => Err(format!("{text:?} is not a whole number of milliseconds")),
    }
}
