//! Writes a replay as the match goes on.

use super::record::{Framing, SIGNATURE, VERSION, kind};
use crate::codec::Put;
use crate::ids::Frame;
use crate::params::Setup;

/// Turns a match into the bytes of its replay. Each call appends to `out`, and the file is all
/// those bytes in order. It can be read whenever writing stops.
#[derive(Clone, Debug)]
pub struct ReplayEncoder {
    framing: Framing,
    next: Frame,
}

impl ReplayEncoder {
    /// Writes the header.
    pub fn new(setup: &Setup, out: &mut Vec<u8>) -> Self {
        out.put(SIGNATURE).put(&VERSION);
        let mut framing = Framing::default();
        framing.write(kind::SETUP, &[Vec::new().put(setup)], out);
        Self {
            framing,
            next: Frame(0),
        }
    }

    /// Writes the file of the saved game that the match starts from. It must follow the header.
    pub fn saved_game(&mut self, file: &[u8], out: &mut Vec<u8>) {
        self.framing.write(kind::SAVED_GAME, &[file], out);
    }

    /// The number of the frame that [`frame`](Self::frame) writes next.
    pub fn next_frame(&self) -> Frame {
        self.next
    }

    /// Writes the next frame. The first is frame 0.
    pub fn frame(&mut self, body: &[u8], out: &mut Vec<u8>) {
        self.framing.write(kind::FRAME, &[body], out);
        self.next = self.next.next();
    }

    /// Writes a client's snapshot of the state after `frame`.
    pub fn snapshot(&mut self, frame: Frame, bytes: &[u8], out: &mut Vec<u8>) {
        let parts = [&frame.0.to_be_bytes(), bytes];
        self.framing.write(kind::SNAPSHOT, &parts, out);
    }

    /// Writes the checksum of the state after `frame`.
    pub fn checksum(&mut self, frame: Frame, checksum: u64, out: &mut Vec<u8>) {
        let parts = [&frame.0.to_be_bytes()[..], &checksum.to_be_bytes()];
        self.framing.write(kind::CHECKSUM, &parts, out);
    }

    /// Writes the match's result.
    pub fn result(&mut self, result: &[u8], out: &mut Vec<u8>) {
        self.framing.write(kind::RESULT, &[result], out);
    }

    /// Writes the mark that tells a closed file from one that was cut. Nothing may follow it.
    pub fn finish(&mut self, out: &mut Vec<u8>) {
        self.framing.write(kind::END, &[], out);
    }
}
