//! All that a match knows, derived from its log.
#![allow(missing_docs)]

use crate::codec::{Malformed, Put, Reader, Wire, wire_enum, wire_struct};
use crate::digest::Digest;
use crate::entry::{EndReason, Entry, Holder, RemovalReason, entries};
use crate::ids::{Epoch, Frame, Seat, SeatSet};
use crate::quorum::Voters;
use crate::speed::{Speed, SpeedBy};

/// Of how many different reports a checkpoint keeps the bytes. Honest players all give the same one.
const KEPT_RESULTS: usize = 8;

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
    pub holder: Holder,
    /// How many commands of this holder the log has.
    pub commands: u32,
    pub pauses: u32,
    /// How often in a row it has diverged, and at which frame last.
    pub strikes: u32,
    pub diverged_at: Frame,
    /// Of the result that it reported.
    pub report: Option<Digest>,
    /// The number of its latest request for a speed.
    pub speed_request: u32,
    /// It has asked to leave, which waits for the end of a pause. It gives up its vote at once.
    pub leaving: bool,
}

wire_struct!(SeatRecord {
    standing,
    holder,
    commands,
    pauses,
    strikes,
    diverged_at,
    report,
    speed_request,
    leaving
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

    /// Its report, unless it was removed.
    pub fn counted_report(&self) -> Option<Digest> {
        self.report
            .filter(|_| !matches!(self.standing, Standing::Removed(_)))
    }

    fn apply(&mut self, entry: &Entry<'_>) {
        match *entry {
            _ if entry.is_command() => self.commands = self.commands.saturating_add(1),
            Entry::Joined { holder, .. } | Entry::Returned { holder, .. } => {
                self.commands = self.commands_of(holder.id);
                (self.holder, self.standing) = (holder, Standing::Present);
            }
            Entry::Dropped { .. } => self.standing = Standing::Dropped,
            Entry::Left { .. } | Entry::Withdrawn { .. } => self.standing = Standing::Left,
            Entry::Leaving { .. } => self.leaving = true,
            Entry::Removed { reason, .. } => self.standing = Standing::Removed(reason),
            Entry::Reported { digest, .. } => self.report = Some(digest),
            Entry::Paused { .. } => self.pauses = self.pauses.saturating_add(1),
            Entry::SpeedAsked { number, .. } => self.speed_request = number,
            Entry::Diverged { frame, strikes, .. } => {
                (self.strikes, self.diverged_at) = (strikes, frame)
            }
            _ => {}
        }
    }
}

/// What the log says of the match as a whole.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Facts {
    pub epoch: Epoch,
    pub voters: Voters,
    /// The token of the relay that the match has been handed to, until that one has taken over.
    pub successor: Option<u64>,
    pub paused: bool,
    /// The whole seconds of the latest pause.
    pub paused_for: u32,
    /// Who asked for it.
    pub paused_by: Option<Seat>,
    pub speed: Speed,
    /// The highest speed that a `Speed` entry has had, in percent.
    pub top_speed: u32,
    /// Checksums have been disputed.
    pub flagged: bool,
    pub referee_report: Option<Digest>,
    pub ended: Option<EndReason>,
    /// Whether a majority was present at the end.
    pub ended_by_majority: bool,
    pub concluded: bool,
}

wire_struct!(Facts {
    epoch,
    voters,
    successor,
    paused,
    paused_for,
    paused_by,
    speed,
    top_speed,
    flagged,
    referee_report,
    ended,
    ended_by_majority,
    concluded
});

/// A summary of a log that relay and clients derive alike. Only [`apply`](Self::apply) changes it, so
/// nothing can be in it that is not in the log; and seals cover it, so it outlives any relay.
#[derive(Debug, PartialEq, Eq)]
pub struct Checkpoint {
    facts: Facts,
    /// The bytes of reports. Those that do not lead may come to, if seats are removed.
    results: Vec<(Digest, Vec<u8>)>,
    seats: Vec<SeatRecord>,
}

impl std::ops::Deref for Checkpoint {
    type Target = Facts;

    fn deref(&self) -> &Facts {
        &self.facts
    }
}

impl Checkpoint {
    pub fn new(seats: usize) -> Self {
        Self {
            facts: Facts::default(),
            results: Vec::new(),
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

    /// Every seat that is not free.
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

    pub fn may_set_speed(&self, seat: Seat, rule: SpeedBy) -> bool {
        match rule {
            SpeedBy::Nobody => false,
            SpeedBy::Host => self.playing().iter().next() == Some(seat),
            SpeedBy::Anyone => self.seat(seat).is_playing(),
        }
    }

    /// The seats whose reports count.
    pub fn reporters(&self) -> SeatSet {
        self.seats_where(|record| record.counted_report().is_some())
    }

    /// The reports of the seats that count.
    fn reports(&self) -> impl Iterator<Item = Digest> {
        self.seats.iter().filter_map(SeatRecord::counted_report)
    }

    /// How much a report weighs. The referee's outweighs all others.
    fn support(&self, digest: Digest) -> (bool, usize) {
        let seats = self.reports().filter(|other| *other == digest).count();
        (self.referee_report == Some(digest), seats)
    }

    /// The referee's report, or else the commonest.
    pub fn leading_report(&self) -> Option<Digest> {
        self.referee_report
            .or_else(|| self.reports().max_by_key(|digest| self.support(*digest)))
    }

    /// The bytes of the leading report, if the log has them.
    pub fn result(&self) -> Option<&[u8]> {
        self.bytes_of(self.leading_report()?)
    }

    /// The bytes of a report, if the log has them.
    pub fn bytes_of(&self, report: Digest) -> Option<&[u8]> {
        let (_, bytes) = self.results.iter().find(|(kept, _)| *kept == report)?;
        Some(bytes)
    }

    /// The reports whose bytes the log should have next: the leading one, and others if there is room.
    pub(crate) fn wanted_results(&self) -> impl Iterator<Item = Digest> {
        let others = self.reports().filter(|_| self.results.len() < KEPT_RESULTS);
        (self.leading_report().into_iter().chain(others))
            .filter(|report| !self.concluded && self.bytes_of(*report).is_none())
    }

    fn keep(&mut self, result: &[u8]) {
        let weakest = (0..self.results.len()).min_by_key(|at| self.support(self.results[*at].0));
        if let Some(at) = weakest.filter(|_| self.results.len() >= KEPT_RESULTS) {
            self.results.remove(at);
        }
        self.results.push((Digest::of(result), result.to_vec()));
    }

    /// How often the match has been paused or resumed. It is odd during a pause.
    pub fn pause_changes(&self) -> u32 {
        let pauses = self.seats.iter().map(|record| record.pauses);
        let pauses = pauses.fold(0, u32::saturating_add);
        pauses.saturating_mul(2).saturating_sub(self.paused.into())
    }

    /// Takes in the entries of a frame or a record. Nothing changes if they are malformed.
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
            if let Some(seat) = entry.seat() {
                self.seats[seat.index()].apply(&entry);
            }
            let facts = &mut self.facts;
            match entry {
                Entry::Start { .. } => starting = true,
                Entry::Joined { seat, .. } if starting => facts.voters.seats.insert(seat),
                Entry::Settled { seat } if facts.voters.changing == Some(seat) => {
                    facts.voters = facts.voters.settled()
                }
                Entry::Paused { seat } => {
                    (facts.paused, facts.paused_for, facts.paused_by) = (true, 0, Some(seat))
                }
                Entry::Speed(speed) => {
                    (facts.speed, facts.top_speed) = (speed, facts.top_speed.max(speed.actual))
                }
                Entry::Heartbeat => facts.paused_for = facts.paused_for.saturating_add(1),
                Entry::Resumed => facts.paused = false,
                Entry::Epoch { epoch } => (facts.epoch, facts.successor) = (epoch, None),
                Entry::Handover { successor } => facts.successor = Some(successor),
                Entry::TakenOver => {
                    (facts.epoch, facts.successor) = (facts.epoch.after_handover(), None)
                }
                Entry::Disputed { .. } => facts.flagged = true,
                Entry::RefereeReported { digest } => facts.referee_report = Some(digest),
                Entry::Result { result } => self.keep(result),
                Entry::End { reason, majority } => {
                    (facts.ended, facts.ended_by_majority) = (Some(reason), majority)
                }
                Entry::Concluded => facts.concluded = true,
                _ => {}
            }
            if !entry.is_command() && entry.seat().is_some() {
                let staying = self.seats_where(|record| record.is_playing() && !record.leaving);
                self.facts.voters.follow(staying);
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
        out.put(&self.facts).put(&(self.results.len() as u8));
        for (_, result) in &self.results {
            out.put(result);
        }
        out.put(&(self.seats.len() as u8));
        for record in &self.seats {
            out.put(&shown(*record));
        }
    }
}

impl Clone for Checkpoint {
    fn clone(&self) -> Self {
        Self {
            facts: self.facts,
            results: self.results.clone(),
            seats: self.seats.clone(),
        }
    }

    /// Runs for every sealed frame, so it keeps the allocations.
    fn clone_from(&mut self, source: &Self) {
        self.facts = source.facts;
        // A tuple's `clone_from` would allocate anew.
        if self.results != source.results {
            self.results.clone_from(&source.results);
        }
        self.seats.clone_from(&source.seats);
    }
}

impl Wire<'_> for Checkpoint {
    fn write(&self, out: &mut Vec<u8>) {
        self.write_as(out, |record| record);
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, Malformed> {
        let (facts, count) = (reader.get()?, usize::from(reader.get::<u8>()?));
        if count > KEPT_RESULTS {
            return Err(Malformed("a checkpoint has too many results"));
        }
        let results = (0..count)
            .map(|_| {
                reader
                    .get()
                    .map(|bytes: Vec<u8>| (Digest::of(&bytes), bytes))
            })
            .collect::<Result<_, _>>()?;
        let count = usize::from(reader.get::<u8>()?);
        if count > Seat::LIMIT {
            return Err(Malformed("a checkpoint has too many seats"));
        }
        let seats = (0..count).map(|_| reader.get()).collect::<Result<_, _>>()?;
        Ok(Self {
            facts,
            results,
            seats,
        })
    }
}
