//! Which of a connection's channels have work, so that a packet need not visit the idle ones.
//! With thousands of connections, each visit is a cache miss.

/// Positions below 16. As an iterator, it gives them up in rising order.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct ChannelSet(u16);

impl ChannelSet {
    pub(super) fn set(&mut self, position: usize, is_member: bool) {
        self.0 = self.0 & !(1 << position) | u16::from(is_member) << position;
    }

    pub(super) fn contains(self, position: usize) -> bool {
        self.0 >> position & 1 == 1
    }

    pub(super) fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The members below `position`, and the rest.
    pub(super) fn split_at(self, position: usize) -> (Self, Self) {
        let below = ((1_u32 << position) - 1) as u16;
        (Self(self.0 & below), Self(self.0 & !below))
    }

    /// The members in rising order, but starting after `last` and wrapping round.
    pub(super) fn after(self, last: usize) -> impl Iterator<Item = usize> {
        let (up_to_last, rest) = self.split_at(last + 1);
        rest.chain(up_to_last)
    }
}

impl Iterator for ChannelSet {
    type Item = usize;

    fn next(&mut self) -> Option<usize> {
        let position = (self.0 != 0).then(|| self.0.trailing_zeros() as usize)?;
        self.0 &= self.0 - 1;
        Some(position)
    }
}
