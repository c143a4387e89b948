//! Closes frames: decides what goes into each, and in which order.
#![allow(missing_docs)]

mod rates;
mod seat_queue;
mod stamps;

use std::collections::BTreeMap;
use std::time::Duration;

pub use rates::{Overrun, Rates, Replaced};
use seat_queue::{Farewell, SeatQueue};

use crate::checkpoint::{Checkpoint, Standing};
use crate::codec::Put;
use crate::digest::Digest;
use crate::entry::{EndReason, Entry, Holder, RemovalReason};
use crate::ids::{Epoch, Frame, Role, Seat, SeatSet};
use crate::order::Order;
use crate::params::Params;
use crate::speed::Speed;

/// What one turn adds to a seat's share of a full frame (deficit round robin).
const QUANTUM: usize = 256;
/// Beyond this many bytes of records, drops and returns wait for the next frame.
const RECORDS_WITH_DROPS: usize = 16 * 1024;

/// Turns what seats ask for into frames. It has no clock: its owner calls
/// [`close`](Self::close) once a tick.
///
/// Apart from commands, it keeps what is wanted and not a queue of requests; each frame logs the
/// difference from the checkpoint. So no seat can make it grow by changing its mind.
///
/// Every method that takes a seat panics if the match does not have that seat.
#[derive(Debug)]
pub struct Sequencer {
    rates: Rates,
    tick: Duration,
    aim_frames: u32,
    checksum_frames: u32,
    speed: Speed,
    checkpoint: Checkpoint,
    next: Frame,
    seats: Vec<SeatQueue>,
    /// The seat whose commands come first in the next frame.
    turn: usize,
    seed: Option<u64>,
    /// In tenths of a second.
    age: u32,
    epoch: Epoch,
    paused_by: Option<Seat>,
    /// The pause ends because its time is up.
    is_expired: bool,
    end: Option<(EndReason, bool)>,
    referee_report: Option<Digest>,
    /// The reported results that this relay has been given.
    results: BTreeMap<Digest, Vec<u8>>,
    /// Entries for the next frame or record.
    notes: Vec<u8>,
    concluding: bool,
    successor: Option<u64>,
    /// The records since the last frame.
    records: Vec<u8>,
}

impl Sequencer {
    /// For a match that has yet to start.
    pub fn new(params: &Params, rates: Rates) -> Self {
        Self::resume(
            params,
            rates,
            Checkpoint::new(params.seats()),
            Frame(0),
            &[],
        )
    }

    /// Goes on from a log that `checkpoint` sums up, its last `records` included. Seats stand as they do there until they are
    /// attached or detached.
    pub fn resume(
        params: &Params,
        rates: Rates,
        checkpoint: Checkpoint,
        next: Frame,
        records: &[u8],
    ) -> Self {
        let seats = (0..params.seats()).map(|seat| checkpoint.seat(Seat(seat as u8)));
        Self {
            rates,
            tick: params.tick(),
            aim_frames: rates.aim_frames(params),
            checksum_frames: params.checksum_frames(),
            speed: checkpoint.speed,
            next,
            seats: seats
                .map(|record| {
                    SeatQueue::new(&record, &rates, params.frames_in(Duration::from_secs(1)))
                })
                .collect(),
            turn: 0,
            seed: None,
            age: 0,
            epoch: checkpoint.epoch,
            // Who paused matters only for the entry, which the log has already.
            paused_by: checkpoint.paused.then_some(Seat(0)),
            is_expired: false,
            end: None,
            referee_report: checkpoint.referee_report,
            results: BTreeMap::new(),
            notes: Vec::new(),
            concluding: false,
            successor: None,
            records: records.to_vec(),
            checkpoint,
        }
    }

    pub fn checkpoint(&self) -> &Checkpoint {
        &self.checkpoint
    }

    pub fn epoch(&self) -> Epoch {
        self.epoch
    }

    pub fn next_frame(&self) -> Frame {
        self.next
    }

    /// Says how old the run is. A client that takes a seat over gets a generation of at least that,
    /// so that it outranks earlier ones even if this log has never heard of them.
    pub fn set_age(&mut self, age: Duration) {
        self.age = (age.as_millis() / 100).try_into().unwrap_or(u32::MAX);
    }

    /// Gives `seat` to a client, and forgets the commands that were waiting. Returns the holder
    /// that the client now is, and the number of the command that it must send next.
    pub fn attach(&mut self, seat: Seat, claimed: Holder) -> Result<(Holder, u32), Replaced> {
        let holder = self.seats[seat.index()].attach(claimed, self.age)?;
        // Until it has joined, a seat may go to another player. The same one reports again.
        if self.checkpoint.seat(seat).standing == Standing::Free
            && let Some(digest) = self.seats[seat.index()].report.take()
            && self.referee_report != Some(digest)
            && self.seats.iter().all(|queue| queue.report != Some(digest))
        {
            self.results.remove(&digest);
        }
        Ok((holder, self.checkpoint.seat(seat).commands_of(holder.id)))
    }

    /// The seat has lost its connection. It drops once its waiting commands are in the log.
    pub fn detach(&mut self, seat: Seat) {
        self.seats[seat.index()].detach();
    }

    /// The seat has loaded. If it is free, it joins with `data` at the start or in the next frame.
    /// Tells whether it was free.
    pub fn ready(&mut self, seat: Seat, data: &[u8]) -> bool {
        let is_free = self.checkpoint.seat(seat).standing == Standing::Free;
        if is_free {
            self.seats[seat.index()].start_data = Some(data.to_vec());
        }
        is_free
    }

    /// The free seats that are ready to join.
    pub fn ready_seats(&self) -> SeatSet {
        self.seats_where(|queue| queue.start_data.is_some())
    }

    /// The seats with commands that are not in the log yet.
    pub fn waiting_seats(&self) -> SeatSet {
        self.seats_where(SeatQueue::has_orders)
    }

    /// The seats that have reported, while commands that they sent before are not in the log yet.
    pub fn early_reporters(&self) -> SeatSet {
        self.seats_where(SeatQueue::has_orders_before_report)
    }

    /// Makes the next frame the start.
    pub fn start(&mut self, seed: u64) {
        self.seed = Some(seed);
    }

    /// The number of the command that `seat` will submit next.
    pub fn next_command(&self, seat: Seat) -> u32 {
        self.seats[seat.index()].next_number(&self.checkpoint.seat(seat))
    }

    pub fn submit(&mut self, seat: Seat, mut order: Order<'_>) -> Result<(), Overrun> {
        let furthest = Frame(self.next.0.saturating_add(self.aim_frames));
        order.kind.target = order.kind.target.map(|target| target.min(furthest));
        self.seats[seat.index()].push(order, &self.rates)
    }

    /// Takes a report of the result. The first of each seat, and of the referee, stands.
    pub fn report(&mut self, role: Role, result: &[u8]) {
        let digest = Digest::of(result);
        let first = match role {
            Role::Player(seat) => self.seats[seat.index()].on_report(digest),
            Role::Referee => *self.referee_report.get_or_insert(digest),
            Role::Spectator => return,
        };
        if first == digest {
            self.results.insert(digest, result.to_vec());
        }
    }

    /// The reported result with this digest, if this relay has seen it or the log has it.
    pub fn result(&self, digest: Digest) -> Option<&[u8]> {
        let seen = self.results.get(&digest).map(Vec::as_slice);
        seen.or_else(|| self.checkpoint.bytes_of(digest))
    }

    /// Logs an entry that no seat asks for, such as a verdict.
    pub fn note(&mut self, entry: Entry<'_>) {
        self.notes.put(&entry);
    }

    /// Lets no report count after those that have been taken. The match must be ending.
    pub fn conclude(&mut self) {
        self.concluding = true;
    }

    /// Makes the next record the last of this relay.
    pub fn hand_over(&mut self, successor: u64) {
        self.successor.get_or_insert(successor);
    }

    /// The seat leaves for good, once its waiting commands are in the log.
    pub fn leave(&mut self, seat: Seat) {
        self.seats[seat.index()].bid(Farewell::Leave);
    }

    pub fn remove(&mut self, seat: Seat, reason: RemovalReason) {
        self.seats[seat.index()].bid(Farewell::Remove(reason));
    }

    /// Where the seat stands once it has left or been removed, if it has or is about to.
    pub fn gone(&self, seat: Seat) -> Option<Standing> {
        match (
            self.checkpoint.seat(seat).standing,
            self.seats[seat.index()].farewell,
        ) {
            (gone @ (Standing::Left | Standing::Removed(_)), _) => Some(gone),
            (_, Some(Farewell::Remove(reason))) => Some(Standing::Removed(reason)),
            (_, None) => None,
            (_, Some(Farewell::Leave)) => Some(Standing::Left),
        }
    }

    pub fn pause(&mut self, seat: Seat) {
        self.paused_by.get_or_insert(seat);
    }

    pub fn unpause(&mut self) {
        self.paused_by = None;
    }

    /// Ends a pause that has had its longest time.
    pub fn expire_pause(&mut self) {
        (self.paused_by, self.is_expired) = (None, true);
    }

    /// Logs this speed with the next frame or record.
    pub fn set_speed(&mut self, speed: Speed) {
        self.speed = speed;
    }

    /// Makes the next frame the first of `epoch`.
    pub fn enter(&mut self, epoch: Epoch) {
        (self.epoch, self.successor) = (epoch, None);
    }

    /// Makes the next frame the last.
    pub fn end(&mut self, reason: EndReason, majority: bool) {
        self.end.get_or_insert((reason, majority));
    }

    /// Writes the next frame into `body` and gives its number. There is none before the start,
    /// during a pause, after the end, or after a handover.
    pub fn close(&mut self, body: &mut Vec<u8>) -> Option<Frame> {
        body.clear();
        let resting = self.checkpoint.paused && self.paused_by.is_some();
        let starting = self.next == Frame(0);
        if self.checkpoint.ended.is_some()
            || self.successor.is_some()
            || (resting && self.end.is_none())
        {
            return None;
        } else if starting {
            body.put(&Entry::Start { seed: self.seed? });
        }
        body.append(&mut self.records);
        let applied = if starting { 0 } else { body.len() };
        self.write_notes(body);
        if resting {
            self.write_standings(body);
        } else {
            self.write_play(body, starting);
        }
        self.apply(body, applied);
        if let Some((reason, majority)) = self.end {
            self.append(Entry::End { reason, majority }, body);
        }
        let closed = self.next;
        self.next = closed.next();
        Some(closed)
    }

    /// Writes what cannot wait for a frame into `body`, and tells whether there was any. Call it
    /// when [`close`](Self::close) has given none, or has given the last.
    pub fn close_record(&mut self, body: &mut Vec<u8>) -> bool {
        body.clear();
        if self.next == Frame(0) || self.checkpoint.successor.is_some() && self.successor.is_some()
        {
            return false;
        }
        self.write_notes(body);
        if self.checkpoint.ended.is_none() {
            self.write_standings(body);
        }
        self.apply(body, 0);
        if self.concluding && self.checkpoint.ended.is_some() && !self.checkpoint.concluded {
            self.append(Entry::Concluded, body);
        }
        if let Some(successor) = self.successor {
            self.append(Entry::Handover { successor }, body);
        }
        self.records.extend_from_slice(body);
        !body.is_empty()
    }

    fn append(&mut self, entry: Entry<'_>, body: &mut Vec<u8>) {
        let from = body.len();
        let applied = self.checkpoint.apply(&body.put(&entry)[from..]);
        applied.expect("the sequencer writes well-formed entries");
    }

    /// Takes `body` into the checkpoint from `from` on, and adds the bytes of new reports.
    fn apply(&mut self, body: &mut Vec<u8>, from: usize) {
        let applied = self.checkpoint.apply(&body[from..]);
        applied.expect("the sequencer writes well-formed entries");
        while let Some(result) = self.unlogged_result() {
            self.append(Entry::Result { result: &result }, body);
        }
    }

    fn unlogged_result(&self) -> Option<Vec<u8>> {
        if self.results.is_empty() {
            return None;
        }
        let mut wanted = self.checkpoint.wanted_results();
        wanted.find_map(|digest| self.results.get(&digest).cloned())
    }

    /// Logs what no pause or end holds back.
    fn write_notes(&mut self, body: &mut Vec<u8>) {
        if self.epoch == self.checkpoint.epoch.after_handover() {
            body.put(&Entry::TakenOver);
        } else if self.epoch != self.checkpoint.epoch {
            body.put(&Entry::Epoch { epoch: self.epoch });
        }
        if self.checkpoint.concluded {
            return self.notes.clear();
        }
        body.append(&mut self.notes);
        if self.speed != self.checkpoint.speed {
            body.put(&Entry::Speed(self.speed));
        }
        if let (Some(digest), None) = (self.referee_report, self.checkpoint.referee_report) {
            body.put(&Entry::RefereeReported { digest });
        }
        for (seat, queue) in (0..).map(Seat).zip(&self.seats) {
            if let Some(digest) = queue.report
                && let record = self.checkpoint.seat(seat)
                && record.is_playing()
                && record.report.is_none()
            {
                body.put(&Entry::Reported { seat, digest });
            }
        }
    }

    /// Logs who has come and gone, while commands and late joins wait for the next frame.
    fn write_standings(&mut self, body: &mut Vec<u8>) {
        let has_room = self.records.len() < RECORDS_WITH_DROPS;
        for (seat, queue) in (0..).map(Seat).zip(&mut self.seats) {
            let record = self.checkpoint.seat(seat);
            if has_room || queue.farewell.is_some() {
                let present = record.is_playing() && queue.write_arrival(seat, &record, body);
                let waits = self.end.is_none() && !queue.only_holds_until_leaving();
                queue.write_departure(seat, &record, (present, waits), body);
                // A client that leaves in a pause is gone before the resume, and would not tell
                // the next relay.
                if self.checkpoint.paused && queue.farewell.is_some() && !record.leaving {
                    body.put(&Entry::Leaving { seat });
                }
            }
        }
    }

    fn write_play(&mut self, body: &mut Vec<u8>, starting: bool) {
        if self.checkpoint.paused {
            if std::mem::take(&mut self.is_expired) {
                body.put(&Entry::PauseExpired);
            }
            body.put(&Entry::Resumed);
        }
        let may_follow_snapshot = self.checkpoint.paused
            || self
                .next
                .0
                .wrapping_sub(1)
                .is_multiple_of(self.checksum_frames);
        if may_follow_snapshot && self.speed != Speed::NORMAL {
            body.put(&Entry::Speed(self.speed));
        }
        let mut present = SeatSet::EMPTY;
        for (seat, queue) in (0..).map(Seat).zip(&mut self.seats) {
            queue.refill(&self.rates, self.speed.scale(self.tick));
            present.set(
                seat,
                queue.write_arrival(seat, &self.checkpoint.seat(seat), body),
            );
        }
        if !starting {
            self.write_commands(present, body);
        }
        for (seat, queue) in (0..).map(Seat).zip(&mut self.seats) {
            queue.write_departure(
                seat,
                &self.checkpoint.seat(seat),
                (present.contains(seat), self.end.is_none()),
                body,
            );
        }
        if let Some(seat) = self.paused_by {
            body.put(&Entry::Paused { seat });
        }
    }

    fn write_commands(&mut self, mut active: SeatSet, body: &mut Vec<u8>) {
        let count = self.seats.len();
        let mut room = self.rates.frame_bytes as usize;
        let mut index = self.turn;
        // The first place goes round, so that no seat always acts before another.
        self.turn = (self.turn + 1) % count;
        while !active.is_empty() {
            let (seat, queue) = (Seat(index as u8), &mut self.seats[index]);
            if active.contains(seat) {
                queue.deficit += QUANTUM;
                while let Some(cost) = queue.due(self.next).filter(|&cost| cost <= queue.deficit) {
                    // A frame's first command always fits, however small the limit.
                    if cost > room && room < self.rates.frame_bytes as usize {
                        queue.deficit = queue.deficit.saturating_sub(QUANTUM);
                        self.turn = index;
                        return;
                    }
                    room = room.saturating_sub(cost);
                    queue.deficit -= cost;
                    queue.write_order(seat, self.next, body);
                }
                if queue.due(self.next).is_none() {
                    queue.deficit = 0;
                    active.remove(seat);
                }
            }
            index = (index + 1) % count;
        }
    }

    fn seats_where(&self, test: impl Fn(&SeatQueue) -> bool) -> SeatSet {
        let numbered = (0..).map(Seat).zip(&self.seats);
        numbered
            .filter(|(_, queue)| test(queue))
            .map(|(seat, _)| seat)
            .collect()
    }
}
