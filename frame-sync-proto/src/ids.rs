//! The names of things in a match.

use std::fmt;

use crate::codec::{Malformed, Put, Reader, Wire, wire_struct};

/// A player's place in a match, counted from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Seat(pub u8);

impl Seat {
    /// The most seats that a match can have.
    pub const LIMIT: usize = 128;

    /// The seat's number, for indexing.
    pub fn index(self) -> usize {
        usize::from(self.0)
    }
}

impl fmt::Display for Seat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Wire<'_> for Seat {
    fn write(&self, out: &mut Vec<u8>) {
        out.push(self.0);
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, Malformed> {
        Some(Self(reader.get()?))
            .filter(|seat| seat.index() < Self::LIMIT)
            .ok_or(Malformed("a seat is out of range"))
    }
}

/// A set of seats. Seats from [`Seat::LIMIT`] up are never members.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct SeatSet(u128);

impl SeatSet {
    /// The set with no seat in it.
    pub const EMPTY: Self = Self(0);

    fn bit(seat: Seat) -> u128 {
        1_u128.checked_shl(seat.0.into()).unwrap_or(0)
    }

    /// Adds `seat`.
    pub fn insert(&mut self, seat: Seat) {
        self.0 |= Self::bit(seat);
    }

    /// Takes `seat` out.
    pub fn remove(&mut self, seat: Seat) {
        self.0 &= !Self::bit(seat);
    }

    /// Adds `seat`, or takes it out.
    #[doc(hidden)]
    pub fn set(&mut self, seat: Seat, is_member: bool) {
        if is_member {
            self.insert(seat)
        } else {
            self.remove(seat)
        }
    }

    /// Whether `seat` is a member.
    pub fn contains(self, seat: Seat) -> bool {
        self.0 & Self::bit(seat) != 0
    }

    /// How many members there are.
    pub fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    /// Whether there are no members.
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// Whether these include more than half of `others`.
    #[doc(hidden)]
    pub fn is_majority_of(self, others: Self) -> bool {
        self.intersection(others).len() * 2 > others.len()
    }

    /// The seats in either set.
    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// The seats in both sets.
    pub fn intersection(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    /// The seats of this set that are not in `other`.
    pub fn difference(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// The members, lowest first.
    pub fn iter(self) -> impl Iterator<Item = Seat> + Clone {
        let mut rest = self.0;
        std::iter::from_fn(move || {
            let lowest = (rest != 0).then(|| Seat(rest.trailing_zeros() as u8))?;
            rest &= rest - 1;
            Some(lowest)
        })
    }
}

impl FromIterator<Seat> for SeatSet {
    fn from_iter<I: IntoIterator<Item = Seat>>(seats: I) -> Self {
        Self(seats.into_iter().fold(0, |set, seat| set | Self::bit(seat)))
    }
}

impl fmt::Debug for SeatSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set()
            .entries(self.iter().map(|seat| seat.0))
            .finish()
    }
}

impl Wire<'_> for SeatSet {
    fn write(&self, out: &mut Vec<u8>) {
        let len = 16 - self.0.leading_zeros() as usize / 8;
        out.put(&&self.0.to_le_bytes()[..len]);
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, Malformed> {
        let given: &[u8] = reader.get()?;
        let mut bytes = [0; 16];
        let room = bytes.get_mut(..given.len());
        room.ok_or(Malformed("a set of seats is too long"))?
            .copy_from_slice(given);
        Ok(Self(u128::from_le_bytes(bytes)))
    }
}

/// The number of a frame that the relay closed. The match starts with frame 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Frame(pub u32);

impl Frame {
    /// The frame after this one.
    pub fn next(self) -> Self {
        Self(self.0.saturating_add(1))
    }

    /// How many frames this one comes after `earlier`; 0 if it does not.
    pub fn since(self, earlier: Self) -> u32 {
        self.0.saturating_sub(earlier.0)
    }
}

impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

wire_struct!(Frame { 0 });

/// What a ticket lets its holder do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Role {
    /// Plays in this seat.
    Player(Seat),
    /// Watches, behind by the match's spectator delay.
    Spectator,
    /// Runs the game without playing. Its checksums and its result are taken as true.
    Referee,
}

impl Role {
    /// The seat, for a player.
    pub fn seat(self) -> Option<Seat> {
        match self {
            Self::Player(seat) => Some(seat),
            Self::Spectator | Self::Referee => None,
        }
    }
}

/// The id of one run of a match, partly random. It tells apart runs that have the same match id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Instance(pub u64);

impl fmt::Display for Instance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

wire_struct!(Instance { 0 });

/// One relay's term with a match. Every move gives the match a higher epoch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Epoch {
    pub(crate) round: u32,
    /// Random, so that two relays that propose in the same round propose different epochs.
    pub(crate) tiebreak: u32,
    /// How often the match has been handed over since. That takes no vote, so it must not outrank
    /// an epoch that the players have elected meanwhile.
    pub(crate) handovers: u32,
}

impl Epoch {
    /// 0 on the relay where the match began, and higher after each move.
    pub fn round(self) -> u32 {
        self.round.saturating_add(self.handovers)
    }

    #[doc(hidden)]
    pub fn successor(self, tiebreak: u32) -> Self {
        Self {
            round: self.round().saturating_add(1),
            tiebreak,
            handovers: 0,
        }
    }

    pub(crate) fn after_handover(self) -> Self {
        Self {
            handovers: self.handovers.saturating_add(1),
            ..self
        }
    }
}

impl fmt::Display for Epoch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{:08x}", self.round(), self.tiebreak)
    }
}

wire_struct!(Epoch {
    round,
    tiebreak,
    handovers
});
