//! Which packet numbers have arrived, so that none is taken twice.

const WORDS: u64 = 8;
const WORD_BITS: u64 = 64;

/// A ring of bits, cleared a word at a time as in RFC 6479.
#[derive(Debug, Default)]
pub(super) struct ReplayWindow {
    highest: u64,
    words: [u64; WORDS as usize],
}

impl ReplayWindow {
    /// How far behind the highest number a packet may be.
    const SPAN: u64 = (WORDS - 1) * WORD_BITS;

    pub(super) fn highest(&self) -> u64 {
        self.highest
    }

    /// Whether the number has arrived, or is too old to tell.
    pub(super) fn has_seen(&self, number: u64) -> bool {
        let word = self.words[(number / WORD_BITS % WORDS) as usize];
        let is_set = word >> (number % WORD_BITS) & 1 == 1;
        number == 0 || (number <= self.highest && (is_set || self.highest - number >= Self::SPAN))
    }

    pub(super) fn insert(&mut self, number: u64) {
        for word in (self.highest / WORD_BITS + 1..=number / WORD_BITS).take(WORDS as usize) {
            self.words[(word % WORDS) as usize] = 0;
        }
        self.highest = self.highest.max(number);
        self.words[(number / WORD_BITS % WORDS) as usize] |= 1 << (number % WORD_BITS);
    }
}
