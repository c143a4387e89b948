//! Whether the server's owner has accepted a connection, as far as one side knows.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Acceptance {
    /// A client waits to hear of it.
    Awaited,
    /// A server waits for its owner to accept or refuse.
    Undecided,
    /// A server has said so in every packet from this number on, and the client has heard none.
    Unheard(u64),
    Known,
}

impl Acceptance {
    pub(super) fn is_given(self) -> bool {
        matches!(self, Self::Unheard(_) | Self::Known)
    }

    pub(super) fn must_be_told(self) -> bool {
        matches!(self, Self::Unheard(_))
    }

    /// Takes in the number of a packet that the peer has heard.
    pub(super) fn on_heard(&mut self, heard: u64) {
        if matches!(*self, Self::Unheard(first) if first <= heard) {
            *self = Self::Known;
        }
    }
}
