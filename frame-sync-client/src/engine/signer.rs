//! The state that the game has while it waits for a snapshot, which then need only be a delta.

use crate::Start;
use crate::delta::Base;
use crate::snapshot;

#[derive(Debug, Default)]
pub(super) struct Signer {
    /// A signature is wanted; with the body of frame 0, if the source has that.
    wanted: Option<Option<Vec<u8>>>,
    /// A game without a state was started with this, only to be saved, and is still as that left it.
    primed: Option<Start>,
    base: Base,
}

impl Signer {
    pub(super) fn want(&mut self, first_frame: Option<Vec<u8>>) {
        self.wanted = Some(first_frame);
    }

    pub(super) fn take_wish(&mut self) -> Option<Option<Vec<u8>>> {
        self.wanted.take()
    }

    /// Tells whether the game must be started for that.
    pub(super) fn prime(&mut self, start: Start) -> bool {
        self.primed.replace(start) != self.primed
    }

    pub(super) fn primed(&self) -> Option<&Start> {
        self.primed.as_ref()
    }

    /// The game is about to be given a state of `start`. Tells whether it must be started first.
    pub(super) fn needs_start(&mut self, start: &Start) -> bool {
        self.primed.take().as_ref() != Some(start)
    }

    /// Keeps what the game has saved, and gives its signature.
    pub(super) fn sign(&mut self, state: Vec<u8>) -> Vec<u8> {
        let compressed = snapshot::compress(&state).len();
        let (base, signature) = Base::new(state, compressed);
        self.base = base;
        signature
    }

    pub(super) fn base(&self) -> &Base {
        &self.base
    }

    /// No snapshot is awaited any more.
    pub(super) fn forget(&mut self) {
        self.base = Base::default();
    }
}
