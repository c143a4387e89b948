//! Recorded link capacity, in Mahimahi's format.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use super::{LinkError, Nanos};

/// What may cross at each line of a trace.
const BYTES_PER_LINE: usize = 1500;
/// A week of a trace and its loops still fits [`Nanos`] many times over.
const LATEST_MS: u64 = 7 * 24 * 3600 * 1000;
/// Stops a file that is not a trace from being read whole in search of a line end.
const LONGEST_LINE: u64 = 256;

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
        let file = File::open(path).map_err(|error| unreadable(path, error))?;
        Self::read(BufReader::new(file), path)
    }

    pub(super) fn read(mut reader: impl BufRead, path: &Path) -> Result<Self, LinkError> {
        let mut times: Vec<Nanos> = Vec::new();
        let mut bytes = Vec::new();
        for line in 1.. {
            bytes.clear();
            let read = (&mut reader)
                .take(LONGEST_LINE)
                .read_until(b'\n', &mut bytes);
            if read.map_err(|error| unreadable(path, error))? == 0 {
                break;
            }
            let time = parse_line(&bytes, times.last().copied());
            times.extend(time.map_err(|problem| LinkError::BadLine {
                path: path.into(),
                line,
                problem,
            })?);
        }
        match times.last() {
            Some(1..) => Ok(Self(times)),
            _ => Err(LinkError::Empty { path: path.into() }),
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
fn parse_line(bytes: &[u8], previous: Option<Nanos>) -> Result<Option<Nanos>, String> {
    if bytes.len() as u64 == LONGEST_LINE && !bytes.ends_with(b"\n") {
        return Err("it is too long to be a time in milliseconds".into());
    }
    let text = String::from_utf8_lossy(bytes);
    let text = text.trim_start_matches('\u{feff}').trim();
    if text.is_empty() {
        return Ok(None);
    }
    match text.parse::<u64>() {
        Ok(ms @ ..=LATEST_MS) if previous > Some(ms * 1_000_000) => {
            Err(format!("{ms} ms is earlier than the line before"))
        }
        Ok(ms @ ..=LATEST_MS) => Ok(Some(ms * 1_000_000)),
        Ok(ms) => Err(format!("{ms} ms is over a week; times count from 0")),
        Err(_) => Err(format!("{text:?} is not a whole number of milliseconds")),
    }
}

fn unreadable(path: &Path, error: std::io::Error) -> LinkError {
    let path = path.into();
    LinkError::Unreadable { path, error }
}
