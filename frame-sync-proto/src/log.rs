//! A run of frames and the hash chain over them.
#![allow(missing_docs)]

use std::collections::VecDeque;

use sha2::{Digest, Sha256};

use crate::codec::{Malformed, Put, Reader, wire_struct};
use crate::ids::Frame;
use crate::params::Setup;

const CHUNK_FRAMES: usize = 512;
const CHUNK_BYTES: usize = 256 * 1024;
/// Bounds the hashing that one segment can ask of a worker between two ticks.
const SEGMENT_FRAMES: u32 = 4096;

/// The hash of a match's setup and of every frame up to some point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Chain(pub [u8; 16]);

wire_struct!(Chain { 0 });

impl Chain {
    fn of(hash: Sha256) -> Self {
        let mut chain = [0; 16];
        chain.copy_from_slice(&hash.finalize()[..16]);
        Self(chain)
    }

    /// Enough of the hash to tell which history a checksum belongs to.
    pub fn tag(self) -> [u8; 4] {
        let [a, b, c, d, ..] = self.0;
        [a, b, c, d]
    }
}

/// A point between two frames of one particular history.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub next: Frame,
    pub chain: Chain,
}

wire_struct!(Position { next, chain });

impl Position {
    /// The point before frame 0.
    pub fn genesis(setup: &Setup) -> Self {
        Self {
            next: Frame(0),
            chain: Chain::of(Sha256::new_with_prefix(setup.encoded())),
        }
    }

    /// The point after one more frame.
    pub fn after(self, body: &[u8]) -> Self {
        let hash = Sha256::new_with_prefix(self.chain.0)
            .chain_update(self.next.0.to_be_bytes())
            .chain_update(body);
        Self {
            next: self.next.next(),
            chain: Chain::of(hash),
        }
    }
}

/// How far a log reaches: its closed frames, and then the bytes of the records that follow them.
///
/// A record is some entries that the relay seals and sends while no frame closes, as in a pause. It
/// runs no step. The next frame's body begins with the records before it, and so chains them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Index {
    pub next: Frame,
    pub records: u32,
}

wire_struct!(Index { next, records });

impl Index {
    pub const MAX: Self = Self {
        next: Frame(u32::MAX),
        records: u32::MAX,
    };

    /// The lowest index beyond this one.
    pub fn successor(self) -> Self {
        Self {
            records: self.records.saturating_add(1),
            ..self
        }
    }
}

/// Consecutive frames in transit. They are only believed if they hash to a known position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Segment<'a> {
    pub from: Position,
    /// Each frame's body behind its length.
    pub bodies: &'a [u8],
}

wire_struct!(Segment<'a> { from, bodies });

#[derive(Clone, Copy, Debug)]
struct Mark {
    end: u32,
    chain: Chain,
}

#[derive(Clone, Debug)]
struct Chunk {
    from: Position,
    bytes: Vec<u8>,
    marks: Vec<Mark>,
}

impl Chunk {
    fn push(&mut self, body: &[u8], chain: Chain) {
        self.bytes.extend_from_slice(body);
        self.marks.push(Mark {
            end: self.bytes.len() as u32,
            chain,
        });
    }

    fn size(&self) -> usize {
        self.bytes.len() + self.marks.len() * size_of::<Mark>()
    }
}

/// The frames from a base up to an end. It grows forwards as frames close, and backwards as old
/// history arrives.
#[derive(Clone, Debug)]
pub struct Log {
    chunks: VecDeque<Chunk>,
    end: Position,
    size: usize,
}

impl Log {
    /// A log with no frames, whose first will be `at.next`.
    pub fn new(at: Position) -> Self {
        Self {
            chunks: VecDeque::new(),
            end: at,
            size: 0,
        }
    }

    pub fn base(&self) -> Position {
        self.chunks.front().map_or(self.end, |chunk| chunk.from)
    }

    pub fn end(&self) -> Position {
        self.end
    }

    /// Whether it reaches back to frame 0.
    pub fn is_whole(&self) -> bool {
        self.base().next == Frame(0)
    }

    /// The bytes that it takes, its index included.
    pub fn size(&self) -> usize {
        self.size
    }

    pub fn push(&mut self, body: &[u8]) {
        let last = self.chunks.back();
        if last.is_none_or(|c| c.marks.len() >= CHUNK_FRAMES || c.bytes.len() >= CHUNK_BYTES) {
            let expected = last.map_or(0, |chunk| chunk.bytes.len() * 9 / 8);
            self.chunks.push_back(Chunk {
                from: self.end,
                bytes: Vec::with_capacity(expected.min(CHUNK_BYTES)),
                marks: Vec::with_capacity(CHUNK_FRAMES),
            });
        }
        self.end = self.end.after(body);
        self.size += body.len() + size_of::<Mark>();
        if let Some(chunk) = self.chunks.back_mut() {
            chunk.push(body, self.end.chain);
        }
    }

    /// The body of `frame` and the chain after it.
    pub fn get(&self, frame: Frame) -> Option<(&[u8], Chain)> {
        let later = self
            .chunks
            .partition_point(|chunk| chunk.from.next <= frame);
        let chunk = &self.chunks[later.checked_sub(1)?];
        let index = frame.since(chunk.from.next) as usize;
        let mark = chunk.marks.get(index)?;
        let start = index
            .checked_sub(1)
            .map_or(0, |before| chunk.marks[before].end);
        Some((&chunk.bytes[start as usize..mark.end as usize], mark.chain))
    }

    /// The point before `next`, if the log reaches it.
    pub fn position(&self, next: Frame) -> Option<Position> {
        if next == self.base().next {
            return Some(self.base());
        }
        let (_, chain) = self.get(Frame(next.0.checked_sub(1)?))?;
        Some(Position { next, chain })
    }

    /// Whether this log is known to pass through `position`.
    pub fn passes(&self, position: Position) -> bool {
        self.position(position.next) == Some(position)
    }

    /// The frames that it has from `first` on, oldest first.
    pub fn frames(&self, first: Frame) -> impl DoubleEndedIterator<Item = (Frame, &[u8])> {
        let numbers = (first.max(self.base().next).0..self.end.next.0).map(Frame);
        numbers.filter_map(|frame| Some((frame, self.get(frame)?.0)))
    }

    /// The newest frames before `before`, back to `down_to` or to about `budget` bytes.
    pub fn segment<'a>(
        &self,
        before: Position,
        down_to: Frame,
        budget: usize,
        bodies: &'a mut Vec<u8>,
    ) -> Option<Segment<'a>> {
        let oldest = Frame(before.next.0.saturating_sub(SEGMENT_FRAMES));
        let oldest = oldest.max(down_to).max(self.base().next);
        if oldest >= before.next || !self.passes(before) {
            return None;
        }
        let (mut first, mut spent) = (before.next, 0);
        while first > oldest {
            spent += self.get(Frame(first.0 - 1))?.0.len() + 2;
            if spent > budget && first < before.next {
                break;
            }
            first.0 -= 1;
        }
        bodies.clear();
        for (_, body) in self.frames(first).take(before.next.since(first) as usize) {
            bodies.put(&body);
        }
        Some(Segment {
            from: self.position(first)?,
            bodies,
        })
    }

    /// Puts older frames in front. Nothing changes unless they hash to the log's base.
    pub fn prepend(&mut self, segment: Segment<'_>) -> Result<(), Malformed> {
        let base = self.base();
        let count = base.next.since(segment.from.next);
        if !(1..=SEGMENT_FRAMES).contains(&count) {
            return Err(Malformed("a piece of history does not border on the log"));
        }
        let mut chunk = Chunk {
            from: segment.from,
            bytes: Vec::with_capacity(segment.bodies.len()),
            marks: Vec::with_capacity(count as usize),
        };
        let (mut reader, mut position) = (Reader::new(segment.bodies), segment.from);
        for _ in 0..count {
            let body = reader.get()?;
            position = position.after(body);
            chunk.push(body, position.chain);
        }
        if position != base || !reader.is_empty() {
            return Err(Malformed("a piece of history does not hash to the log"));
        }
        self.size += chunk.size();
        self.chunks.push_front(chunk);
        Ok(())
    }

    /// Moves all of `older` in front, if it ends where this log begins.
    pub fn splice(&mut self, older: &mut Self) -> bool {
        if older.end != self.base() {
            return false;
        }
        older.chunks.append(&mut self.chunks);
        self.chunks = std::mem::take(&mut older.chunks);
        self.size += std::mem::take(&mut older.size);
        true
    }

    /// Forgets the oldest frames until it takes no more than `limit`, or one chunk is left.
    /// Tells whether any went.
    pub fn trim(&mut self, limit: usize) -> bool {
        let before = self.size;
        while self.size > limit && self.chunks.len() > 1 {
            self.size -= self.chunks.pop_front().map_or(0, |chunk| chunk.size());
        }
        self.size < before
    }
}
