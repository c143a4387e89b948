//! The events that a connection has waiting, each at most once.

/// In the order in which they are given out.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Signal {
    Incoming,
    Connected,
    Readable,
    Writable,
    Closed,
}

#[derive(Debug, Default)]
pub(crate) struct Signals(u8);

impl Signals {
    pub(super) fn raise(&mut self, signal: Signal) {
        self.0 |= 1 << signal as u8;
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0 == 0
    }

    pub(crate) fn take(&mut self) -> Option<Signal> {
        use Signal::*;
        let order = [Incoming, Connected, Readable, Writable, Closed];
        let first = order.get(self.0.trailing_zeros() as usize)?;
        self.0 &= self.0 - 1;
        Some(*first)
    }
}
