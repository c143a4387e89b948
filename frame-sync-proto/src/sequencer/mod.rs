//! Closes frames: decides what goes into each, and in which order.
#![allow(missing_docs)]

mod seat_queue;

use std::time::Duration;

use seat_queue::{Farewell, SeatQueue};

use crate::checkpoint::{Checkpoint, Standing};
use crate::codec::{Put, wire_struct};
use crate::digest::Digest;
use crate::entry::{EndReason, Entry, Holder, RemovalReason};
use crate::ids::{Epoch, Frame, Seat, SeatSet};
use crate::order::Order;
use crate::params::Params;

/// What one turn adds to a seat's share of a full frame (deficit round robin).
const QUANTUM: usize = 256;

/// The limits on commands. The relay tells its clients, so that they keep within them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rates {
    /// The largest command, and the largest start data.
    pub command_bytes: u32,
    pub commands_per_second: u32,
    pub bytes_per_second: u32,
    pub frame_bytes: u32,
    /// How far ahead a command may aim.
    pub aim_ms: u32,
}

wire_struct!(Rates {
    command_bytes,
    commands_per_second,
    bytes_per_second,
    frame_bytes,
    aim_ms
});

impl Default for Rates {
    fn default() -> Self {
        Self {
            command_bytes: 4096,
            commands_per_second: 256,
            bytes_per_second: 16 * 1024,
            frame_bytes: 16 * 1024,
            aim_ms: 2000,
        }
    }
}

impl Rates {
    /// Whether a seat may have this much sent and not yet in the log: two seconds' worth.
    pub fn window_holds(&self, commands: usize, bytes: usize) -> bool {
        let most_bytes = self.bytes_per_second.max(self.command_bytes);
        commands as u64 <= 2 * u64::from(self.commands_per_second)
            && bytes as u64 <= 2 * u64::from(most_bytes)
    }

    /// How many frames ahead a command may aim.
    pub fn aim_frames(&self, params: &Params) -> u32 {
        params
            .frames_in(Duration::from_millis(self.aim_ms.into()))
            .max(1)
    }
}

/// A later client has taken the seat.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Replaced;

/// A command was too large, or did not fit into the seat's window.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Overrun;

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
    tick_ms: u32,
    aim_frames: u32,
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
    end: Option<(EndReason, bool)>,
}

impl Sequencer {
    /// For a match that has yet to start.
    pub fn new(params: &Params, rates: Rates) -> Self {
        Self::resume(params, rates, Checkpoint::new(params.seats()), Frame(0))
    }

    /// Goes on from a log that `checkpoint` sums up. Seats stand as they do there until they are
    /// attached or detached.
    pub fn resume(params: &Params, rates: Rates, checkpoint: Checkpoint, next: Frame) -> Self {
        let records = (0..params.seats()).map(|seat| checkpoint.seat(Seat(seat as u8)));
        Self {
            rates,
            tick_ms: params.tick_ms,
            aim_frames: rates.aim_frames(params),
            next,
            seats: records
                .map(|record| SeatQueue::new(&record, &rates))
                .collect(),
            turn: 0,
            seed: None,
            age: 0,
            epoch: checkpoint.epoch,
            // Who paused matters only for the entry, which the log has already.
            paused_by: checkpoint.paused.then_some(Seat(0)),
            end: None,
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

    /// Makes the next frame the start.
    pub fn start(&mut self, seed: u64) {
        self.seed = Some(seed);
    }

    pub fn submit(&mut self, seat: Seat, mut order: Order<'_>) -> Result<(), Overrun> {
        let furthest = Frame(self.next.0.saturating_add(self.aim_frames));
        order.kind.target = order.kind.target.map(|target| target.min(furthest));
        self.seats[seat.index()].push(order, &self.rates)
    }

    /// Takes the seat's report of its result, unless it has made another.
    pub fn report(&mut self, seat: Seat, digest: Digest) {
        self.seats[seat.index()].report.get_or_insert(digest);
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
            (Standing::Free, _) | (_, None) => None,
            (_, Some(Farewell::Leave)) => Some(Standing::Left),
        }
    }

    /// A majority has acknowledged the seat's late join or its removal.
    pub fn settle(&mut self, seat: Seat) {
        self.seats[seat.index()].settle = true;
    }

    pub fn pause(&mut self, seat: Seat) {
        self.paused_by.get_or_insert(seat);
    }

    pub fn unpause(&mut self) {
        self.paused_by = None;
    }

    /// Makes the next frame the first of `epoch`.
    pub fn enter(&mut self, epoch: Epoch) {
        self.epoch = epoch;
    }

    /// Makes the next frame the last.
    pub fn end(&mut self, reason: EndReason, majority: bool) {
        self.end.get_or_insert((reason, majority));
    }

    /// Writes the next frame into `body` and gives its number. There is none before the start,
    /// during a pause, or after the end.
    pub fn close(&mut self, body: &mut Vec<u8>) -> Option<Frame> {
        body.clear();
        if self.checkpoint.ended.is_some() {
            return None;
        }
        let starting = self.next == Frame(0);
        if starting {
            body.put(&Entry::Start { seed: self.seed? });
        }
        if self.epoch != self.checkpoint.epoch {
            body.put(&Entry::Epoch { epoch: self.epoch });
        }
        let resting = self.checkpoint.paused && self.paused_by.is_some();
        if !resting {
            self.write_play(body, starting);
        }
        if let Some((reason, majority)) = self.end {
            body.put(&Entry::End { reason, majority });
        }
        if resting && body.is_empty() {
            return None;
        }
        self.checkpoint
            .apply(body)
            .expect("the sequencer writes well-formed frames");
        let closed = self.next;
        self.next = closed.next();
        Some(closed)
    }

    fn write_play(&mut self, body: &mut Vec<u8>, starting: bool) {
        if self.checkpoint.paused {
            body.put(&Entry::Resumed);
        }
        let mut present = SeatSet::EMPTY;
        for (seat, queue) in (0..).map(Seat).zip(&mut self.seats) {
            queue.refill(&self.rates, self.tick_ms);
            if queue.write_arrival(seat, &self.checkpoint.seat(seat), body) {
                present.insert(seat);
            }
        }
        if !starting {
            self.write_commands(present, body);
        }
        for (seat, queue) in (0..).map(Seat).zip(&mut self.seats) {
            let record = self.checkpoint.seat(seat);
            if let Some(digest) = queue.report
                && record.is_playing()
                && record.report.is_none()
            {
                body.put(&Entry::Reported { seat, digest });
            }
            queue.write_departure(seat, &record, present.contains(seat), body);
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
