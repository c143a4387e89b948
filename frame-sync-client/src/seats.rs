//! Which seats are present, and the input that each holds. Steps show this to the game, so checksums
//! and snapshots cover it.

use frame_sync_proto::internal::{Entry, Malformed, Put, Reader, entries};
use frame_sync_proto::{Seat, SeatSet};
use sha2::{Digest, Sha256};

use crate::origin::Origin;

#[derive(Debug, Default)]
pub(crate) struct Seats {
    present: SeatSet,
    held: Vec<Vec<u8>>,
    /// The match's setup fixes it, so it is neither saved nor hashed.
    origin: Origin,
}

impl Seats {
    pub(crate) fn new(count: usize) -> Self {
        Self {
            present: SeatSet::EMPTY,
            held: vec![Vec::new(); count],
            origin: Origin::default(),
        }
    }

    pub(crate) fn with_origin(self, origin: Origin) -> Self {
        Self { origin, ..self }
    }

    pub(crate) fn origin(&self) -> Origin {
        self.origin
    }

    pub(crate) fn present(&self) -> SeatSet {
        self.present
    }

    pub(crate) fn held(&self, seat: Seat) -> &[u8] {
        self.held.get(seat.index()).map_or(&[], Vec::as_slice)
    }

    /// Takes in a frame, before its first step.
    pub(crate) fn apply(&mut self, body: &[u8]) {
        for entry in entries(body).flatten() {
            match entry {
                Entry::Joined { seat, .. } | Entry::Returned { seat, .. } => {
                    self.present.insert(seat)
                }
                Entry::Held { seat, payload } => self.hold(seat, payload),
                Entry::Dropped { seat } | Entry::Left { seat } | Entry::Removed { seat, .. } => {
                    self.present.remove(seat);
                    self.hold(seat, &[]);
                }
                _ => {}
            }
        }
    }

    fn hold(&mut self, seat: Seat, input: &[u8]) {
        if let Some(held) = self.held.get_mut(seat.index()) {
            input.clone_into(held);
        }
    }

    /// Like `clone_from`, and keeps its allocations.
    pub(crate) fn copy_from(&mut self, other: &Self) {
        (self.present, self.origin) = (other.present, other.origin);
        self.held.clone_from(&other.held);
    }

    pub(crate) fn write(&self, out: &mut Vec<u8>) {
        out.put(&self.present);
        for held in &self.held {
            out.put(held);
        }
    }

    pub(crate) fn read(reader: &mut Reader<'_>, count: usize) -> Result<Self, Malformed> {
        Ok(Self {
            present: reader.get()?,
            held: (0..count).map(|_| reader.get()).collect::<Result<_, _>>()?,
            origin: Origin::default(),
        })
    }

    /// The checksum that relays and replays see. The hash is a strong one, or a donor could choose
    /// held input that makes up for a forged game state.
    pub(crate) fn checksum(&self, frame_0: &[u8], game: Option<u64>) -> u64 {
        let mut hash = Sha256::new();
        let mut add = |bytes: &[u8]| {
            hash.update((bytes.len() as u32).to_be_bytes());
            hash.update(bytes);
        };
        add(frame_0);
        for (seat, held) in (0..=u8::MAX).map(Seat).zip(&self.held) {
            add(&[u8::from(self.present.contains(seat))]);
            add(held);
        }
        if let Some(game) = game {
            add(&game.to_be_bytes());
        }
        let digest = hash.finalize();
        u64::from_be_bytes(std::array::from_fn(|index| digest[index]))
    }
}
