//! One snapshot on its way from its donor to the relay, and what others say of the same state.
//!
//! The relay cannot read a snapshot. It passes one on only with a voucher: what the referee, or more
//! than half of the seats, said of the state at its frame. The receiver checks the state against that.

use std::time::{Duration, Instant};

use frame_sync_proto::internal::{SnapshotPiece, Voucher};
use frame_sync_proto::{Frame, Role, SeatSet};
use fsp::ConnectionId;

/// How long a donor has for its first piece once the frame has closed, and at most for any other.
pub(super) const DONOR_WAIT: Duration = Duration::from_millis(2500);
/// A donor slower than this many bytes a second is passed over.
const SLOWEST_DONOR: u32 = 8 * 1024;
/// So is one that takes longer than this, since every other repair and rejoin waits for it.
const LONGEST_DONATION: Duration = Duration::from_secs(60);

#[derive(Debug)]
pub(super) struct Donation {
    frame: Frame,
    donor: (ConnectionId, Role),
    deadline: Instant,
    /// No piece puts the deadline off beyond this.
    last_deadline: Instant,
    /// What each player, and the referee, said of the state at `frame`.
    witnesses: Vec<(Role, Voucher)>,
    /// The size that the first piece gave, for which memory is set aside.
    size: usize,
    bytes: Vec<u8>,
    complete: bool,
}

impl Donation {
    /// Of the state after `frame`, which `closes` at that time.
    pub(super) fn new(frame: Frame, closes: Instant, donor: (ConnectionId, Role)) -> Self {
        Self {
            frame,
            donor,
            deadline: closes + DONOR_WAIT,
            last_deadline: closes + LONGEST_DONATION,
            witnesses: Vec::new(),
            size: 0,
            bytes: Vec::new(),
            complete: false,
        }
    }

    pub(super) fn frame(&self) -> Frame {
        self.frame
    }

    pub(super) fn donor(&self) -> (ConnectionId, Role) {
        self.donor
    }

    pub(super) fn size(&self) -> usize {
        self.size
    }

    pub(super) fn is_overdue(&self, now: Instant) -> bool {
        self.deadline <= now
    }

    pub(super) fn expects(&self, sender: ConnectionId, piece: &SnapshotPiece<'_>) -> bool {
        self.donor.0 == sender && self.frame == piece.frame && !self.complete
    }

    /// Whether `piece` begins where the last one ended, and gives the same size.
    pub(super) fn is_continued_by(&self, piece: &SnapshotPiece<'_>) -> bool {
        piece.offset as usize == self.bytes.len()
            && (!self.has_begun() || piece.total as usize == self.size)
    }

    pub(super) fn has_begun(&self) -> bool {
        !self.bytes.is_empty()
    }

    pub(super) fn is_complete(&self) -> bool {
        self.complete
    }

    /// What has come so far.
    pub(super) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Takes a piece that it [expects](Self::expects). One that is out of place makes it overdue.
    pub(super) fn take(&mut self, now: Instant, piece: &SnapshotPiece<'_>) {
        if !self.has_begun() {
            self.size = piece.total as usize;
            self.bytes.reserve_exact(self.size);
        }
        let in_order = piece.offset as usize == self.bytes.len();
        match piece
            .gather(&mut self.bytes, self.size)
            .filter(|_| in_order)
        {
            Some(complete) => {
                let earned = Duration::from_secs(1) * piece.bytes.len() as u32 / SLOWEST_DONOR;
                let latest = self.last_deadline.min(now + DONOR_WAIT);
                (self.complete, self.deadline) = (complete, (self.deadline + earned).min(latest));
            }
            None => self.deadline = now,
        }
    }

    /// Takes a report of `role`. In a pause, one with the digest may follow one without.
    pub(super) fn note_witness(&mut self, frame: Frame, role: Role, report: Voucher) {
        if frame == self.frame {
            self.witnesses.retain(|(earlier, _)| *earlier != role);
            self.witnesses.push((role, report));
        }
    }

    /// What the donor said of its state, once the snapshot is whole and the referee has said the
    /// same. Unless it `awaits_referee`, more than half of `seats` will do.
    pub(super) fn voucher(&self, seats: SeatSet, awaits_referee: bool) -> Option<Voucher> {
        let said_by = |role| {
            let mut witnesses = self.witnesses.iter();
            witnesses.find_map(|(witness, said)| (*witness == role).then_some(*said))
        };
        let claim = said_by(self.donor.1).filter(|_| self.complete)?;
        let confirming = seats
            .iter()
            .filter(|seat| said_by(Role::Player(*seat)) == Some(claim));
        let vouched = match said_by(Role::Referee) {
            Some(truth) => truth == claim,
            None => !awaits_referee && confirming.collect::<SeatSet>().is_majority_of(seats),
        };
        vouched.then_some(claim)
    }

    pub(super) fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }
}
