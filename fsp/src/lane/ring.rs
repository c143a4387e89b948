//! A queue of bytes that is addressed by offset in an endless stream.

use std::collections::VecDeque;
use std::ops::Range;

use crate::wire::cursor::{MAX_VARINT_LEN, Reader, Writer};
use crate::wire::payload::Pieces;

/// The capacity that an idle ring may keep.
const IDLE_CAPACITY: usize = 256;

#[derive(Debug, Default)]
pub(super) struct Ring {
    bytes: VecDeque<u8>,
    start: u64,
    /// Where the ring began when it was last looked at for trimming.
    start_at_trim: u64,
}

impl Ring {
    pub(super) fn start(&self) -> u64 {
        self.start
    }

    pub(super) fn end(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }

    pub(super) fn prefetch(&self) {
        crate::prefetch::ends(&self.bytes);
    }

    pub(super) fn len(&self) -> usize {
        self.bytes.len()
    }

    /// Appends a message, after its length.
    pub(super) fn push_message(&mut self, message: &[u8]) {
        let mut prefix = [0; MAX_VARINT_LEN];
        let len = Writer::new(&mut prefix).varint(message.len() as u64).len;
        self.bytes.reserve(len + message.len());
        self.bytes.extend(&prefix[..len]);
        self.bytes.extend(message);
    }

    /// Where the message lies whose length is at `offset`, if that length ends before `limit`.
    /// A length that is too long to be one gives a message that never ends.
    pub(super) fn message_at(&self, offset: u64, limit: u64) -> Option<Range<u64>> {
        let available = (limit - offset).min(MAX_VARINT_LEN as u64) as usize;
        let from = (offset - self.start) as usize;
        let mut prefix = [0; MAX_VARINT_LEN];
        for index in 0..available {
            prefix[index] = self.bytes[from + index];
            if prefix[index] < 0x80 {
                let start = offset + index as u64 + 1;
                return Some(start..start + Reader(&prefix).varint()?);
            }
        }
        (available == MAX_VARINT_LEN).then_some(offset..u64::MAX)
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
        message.reserve((range.end - range.start) as usize);
        for piece in self.get(range.clone()) {
            message.extend_from_slice(piece);
        }
        self.discard_to(range.end);
        true
    }

    pub(super) fn get(&self, range: Range<u64>) -> Pieces<'_> {
        let (front, back) = self.bytes.as_slices();
        let (first, second) = self.locate(range, front.len());
        [&front[first], &back[second]]
    }

    /// Writes at any offset from the start on. A gap before it is filled with zeros.
    pub(super) fn put(&mut self, offset: u64, bytes: &[u8]) {
        if offset > self.end() {
            self.bytes
                .reserve((offset - self.end()) as usize + bytes.len());
            self.bytes.resize((offset - self.start) as usize, 0);
        }
        let (inside, beyond) = bytes.split_at(bytes.len().min((self.end() - offset) as usize));
        let wrap = self.bytes.as_slices().0.len();
        let (first, second) = self.locate(offset..offset + inside.len() as u64, wrap);
        let (for_front, for_back) = inside.split_at(first.len());
        let (front, back) = self.bytes.as_mut_slices();
        front[first].copy_from_slice(for_front);
        back[second].copy_from_slice(for_back);
        self.bytes.extend(beyond);
    }

    fn locate(&self, range: Range<u64>, wrap: usize) -> (Range<usize>, Range<usize>) {
        let (from, to) = (
            (range.start - self.start) as usize,
            (range.end - self.start) as usize,
        );
        (
            from.min(wrap)..to.min(wrap),
            from.saturating_sub(wrap)..to.saturating_sub(wrap),
        )
    }

    pub(super) fn discard_to(&mut self, offset: u64) {
        self.bytes.drain(..(offset - self.start) as usize);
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
