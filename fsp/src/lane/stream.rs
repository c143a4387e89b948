//! A queue of bytes that is addressed by offset in an endless stream.

use std::ops::Range;

use super::fifo::Fifo;
use crate::wire::cursor::{MAX_VARINT_LEN, Reader, Writer};

/// The capacity that an idle stream may keep.
const IDLE_CAPACITY: usize = 256;

#[derive(Debug, Default)]
pub(super) struct Stream {
    bytes: Fifo<u8>,
    start: u64,
    /// Where the stream began when it was last looked at for trimming.
    start_at_trim: u64,
}

impl Stream {
    pub(super) fn start(&self) -> u64 {
        self.start
    }

    pub(super) fn end(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }

    pub(super) fn prefetch(&self) {
        crate::prefetch::tail(&self.bytes);
    }

    pub(super) fn len(&self) -> usize {
        self.bytes.len()
    }

    /// Appends a message, after its length.
    pub(super) fn push_message(&mut self, message: &[u8]) {
        let mut prefix = [0; MAX_VARINT_LEN];
        let len = Writer::new(&mut prefix).varint(message.len() as u64).len;
        self.bytes.reserve(len + message.len());
        // Mostly one byte, which is not worth a call to copy.
        prefix[..len].iter().for_each(|byte| self.bytes.push(*byte));
        self.bytes.extend(message);
    }

    /// Where the message lies whose length is at `offset`, if that length ends before `limit`.
    /// A length that is too long to be one gives a message that never ends.
    pub(super) fn message_at(&self, offset: u64, limit: u64) -> Option<Range<u64>> {
        let available = self.get(offset..limit);
        let mut input = Reader(available);
        let Some(len) = input.varint() else {
            return (available.len() >= MAX_VARINT_LEN).then_some(offset..u64::MAX);
        };
        let start = limit - input.0.len() as u64;
        Some(start..start + len)
    }

    /// Moves the first message into `message`, if it ends by `limit`.
    pub(super) fn pop_message(&mut self, limit: u64, message: &mut Vec<u8>) -> bool {
        let Some(range) = self
            .message_at(self.start, limit)
            .filter(|range| range.end <= limit)
        else {
            return false;
        };
        message.clear();
        message.extend_from_slice(self.get(range.clone()));
        self.discard_to(range.end);
        true
    }

    pub(super) fn get(&self, range: Range<u64>) -> &[u8] {
        &self.bytes[(range.start - self.start) as usize..(range.end - self.start) as usize]
    }

    /// Writes at any offset from the start on. A gap before it is filled with zeros.
    pub(super) fn put(&mut self, offset: u64, bytes: &[u8]) {
        let from = (offset - self.start) as usize;
        if from > self.len() {
            self.bytes.reserve(from - self.len() + bytes.len());
            self.bytes.resize(from, 0);
        }
        let (inside, beyond) = bytes.split_at(bytes.len().min(self.len() - from));
        self.bytes[from..][..inside.len()].copy_from_slice(inside);
        self.bytes.extend(beyond);
    }

    pub(super) fn discard_to(&mut self, offset: u64) {
        self.bytes.discard((offset - self.start) as usize);
        self.start = offset;
    }

    /// Gives back the memory that the traffic since the last call had no use for, and says whether
    /// that traffic has fallen off.
    pub(super) fn trim(&mut self) -> bool {
        let passed = self.start - std::mem::replace(&mut self.start_at_trim, self.start);
        let needed = usize::try_from(passed)
            .unwrap_or(usize::MAX)
            .saturating_add(self.len());
        let oversized = self.bytes.capacity() > needed.saturating_mul(8).max(IDLE_CAPACITY);
        if oversized {
            self.bytes.shrink_to(needed);
        }
        oversized || needed == 0
    }
}
