//! The little that a relay must know of a log to go on with it.
#![allow(missing_docs)]

use crate::codec::{Malformed, Put, Reader, Wire, wire_enum, wire_struct};
use crate::digest::Digest;
use crate::entry::{EndReason, Entry, Holder, RemovalReason, entries};
use crate::ids::{Epoch, Seat, SeatSet};

/// Where a seat stands in the log.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Standing {
    #[default]
    Free,
    Present,
    Dropped,
    Left,
    Removed(RemovalReason),
}

wire_enum!(Standing { 0 => Free, 1 => Present, 2 => Dropped, 3 => Left, 4 => Removed(reason) });

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SeatRecord {
    pub standing: Standing,
    /// It joined late or was removed, and no majority is known to have heard of that.
    pub unsettled: bool,
    pub holder: Holder,
    /// How many commands of this holder the log has.
    pub commands: u32,
    pub pauses: u32,
    /// Of the result that it reported.
    pub report: Option<Digest>,
}

wire_struct!(SeatRecord {
    standing,
    unsettled,
    holder,
    commands,
    pauses,
    report
});

impl SeatRecord {
    /// It has joined, and has neither left nor been removed.
    pub fn is_playing(&self) -> bool {
        matches!(self.standing, Standing::Present | Standing::Dropped)
    }

    /// How many commands of the holder `id` the log has.
    pub fn commands_of(&self, id: u64) -> u32 {
        if self.holder.id == id {
            self.commands
        } else {
            0
        }
    }

    fn is_being_removed(&self) -> bool {
        matches!(self.standing, Standing::Removed(_)) && self.unsettled
    }

    fn hand_to(&mut self, holder: Holder) {
        self.commands = self.commands_of(holder.id);
        self.holder = holder;
        self.standing = Standing::Present;
    }
}

/// A summary of a log that relay and clients derive alike, frame by frame.
#[derive(Debug, PartialEq, Eq)]
pub struct Checkpoint {
    pub epoch: Epoch,
    pub paused: bool,
    pub ended: Option<EndReason>,
    /// Whether a majority was present at the end.
    pub ended_by_majority: bool,
    seats: Vec<SeatRecord>,
}

impl Checkpoint {
    pub fn new(seats: usize) -> Self {
        Self {
            epoch: Epoch::default(),
            paused: false,
            ended: None,
            ended_by_majority: false,
            seats: vec![SeatRecord::default(); seats],
        }
    }

    /// A seat that the match does not have reads as free.
    pub fn seat(&self, seat: Seat) -> SeatRecord {
        self.seats.get(seat.index()).copied().unwrap_or_default()
    }

    pub fn seats_where(&self, test: impl Fn(&SeatRecord) -> bool) -> SeatSet {
        let numbered = (0..).map(Seat).zip(&self.seats);
        numbered
            .filter(|(_, record)| test(record))
            .map(|(seat, _)| seat)
            .collect()
    }

    /// Every seat that has ever joined.
    pub fn joined(&self) -> SeatSet {
        self.seats_where(|record| record.standing != Standing::Free)
    }

    /// The seats that have joined, and have neither left nor been removed.
    pub fn playing(&self) -> SeatSet {
        self.seats_where(SeatRecord::is_playing)
    }

    pub fn present(&self) -> SeatSet {
        self.seats_where(|record| record.standing == Standing::Present)
    }

    pub fn voters(&self) -> SeatSet {
        self.seats_where(|record| record.is_playing() || record.is_being_removed())
    }

    /// The voters whose joining a majority knows of. Every rightful later log has them too.
    pub fn settled_voters(&self) -> SeatSet {
        self.seats_where(|r| (r.is_playing() && !r.unsettled) || r.is_being_removed())
    }

    /// Whether `seats` may decide where the match goes on. The second majority keeps a cut-off
    /// minority from making itself a quorum out of late joiners.
    pub fn is_quorum(&self, seats: SeatSet) -> bool {
        let voters = self.voters();
        !voters.is_empty() && has_majority(seats, voters) && self.can_settle(seats)
    }

    /// Whether an acknowledgement by `seats` settles a late join or a removal.
    pub fn can_settle(&self, seats: SeatSet) -> bool {
        has_majority(seats, self.settled_voters())
    }

    /// Takes in the next frame. Nothing changes if it is malformed.
    pub fn apply(&mut self, body: &[u8]) -> Result<(), Malformed> {
        for entry in entries(body) {
            if entry?
                .seat()
                .is_some_and(|seat| seat.index() >= self.seats.len())
            {
                return Err(Malformed(
                    "a frame names a seat that the match does not have",
                ));
            }
        }
        let mut starting = false;
        for entry in entries(body).flatten() {
            match entry {
                Entry::Start { .. } => starting = true,
                Entry::Paused { .. } => self.paused = true,
                Entry::Resumed => self.paused = false,
                Entry::Epoch { epoch } => self.epoch = epoch,
                Entry::End { reason, majority } => {
                    self.ended = Some(reason);
                    self.ended_by_majority = majority;
                }
                _ => {}
            }
            if let Some(seat) = entry.seat() {
                apply_to_seat(&mut self.seats[seat.index()], &entry, starting);
            }
        }
        Ok(())
    }

    /// Writes it as if no seat had sent a command. That much is the same from frame to frame.
    pub(crate) fn write_without_commands(&self, out: &mut Vec<u8>) {
        self.write_as(out, |record| SeatRecord {
            commands: 0,
            ..record
        });
    }

    pub(crate) fn write_commands(&self, out: &mut Vec<u8>) {
        for record in &self.seats {
            out.put(&record.commands);
        }
    }

    fn write_as(&self, out: &mut Vec<u8>, shown: impl Fn(SeatRecord) -> SeatRecord) {
        out.put(&self.epoch)
            .put(&self.paused)
            .put(&self.ended)
            .put(&self.ended_by_majority);
        out.put(&(self.seats.len() as u8));
        for record in &self.seats {
            out.put(&shown(*record));
        }
    }
}

fn has_majority(seats: SeatSet, electorate: SeatSet) -> bool {
    electorate.is_empty() || seats.is_majority_of(electorate)
}

fn apply_to_seat(record: &mut SeatRecord, entry: &Entry<'_>, starting: bool) {
    match *entry {
        Entry::Joined { holder, .. } => {
            record.hand_to(holder);
            record.unsettled = !starting;
        }
        Entry::Returned { holder, .. } => record.hand_to(holder),
        Entry::Command { .. } | Entry::Held { .. } | Entry::Discarded { .. } => {
            record.commands = record.commands.saturating_add(1);
        }
        Entry::Dropped { .. } => record.standing = Standing::Dropped,
        Entry::Left { .. } => {
            record.standing = Standing::Left;
            record.unsettled = false;
        }
        Entry::Removed { reason, .. } => {
            record.unsettled = record.is_playing();
            record.standing = Standing::Removed(reason);
        }
        Entry::Reported { digest, .. } => record.report = Some(digest),
        Entry::Settled { .. } => record.unsettled = false,
        Entry::Paused { .. } => record.pauses = record.pauses.saturating_add(1),
        Entry::Start { .. } | Entry::Resumed | Entry::Epoch { .. } | Entry::End { .. } => {}
    }
}

impl Clone for Checkpoint {
    fn clone(&self) -> Self {
        Self {
            seats: self.seats.clone(),
            ..*self
        }
    }

    /// Runs for every sealed frame, so it keeps the allocation.
    fn clone_from(&mut self, source: &Self) {
        let mut seats = std::mem::take(&mut self.seats);
        seats.clone_from(&source.seats);
        *self = Self { seats, ..*source };
    }
}

impl Wire<'_> for Checkpoint {
    fn write(&self, out: &mut Vec<u8>) {
        self.write_as(out, |record| record);
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, Malformed> {
        let (epoch, paused) = (reader.get()?, reader.get()?);
        let (ended, ended_by_majority) = (reader.get()?, reader.get()?);
        let count = usize::from(reader.get::<u8>()?);
        if count > Seat::LIMIT {
            return Err(Malformed("a checkpoint has too many seats"));
        }
        let seats = (0..count).map(|_| reader.get()).collect::<Result<_, _>>()?;
        Ok(Self {
            epoch,
            paused,
            ended,
            ended_by_majority,
            seats,
        })
    }
}
