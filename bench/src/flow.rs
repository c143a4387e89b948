//! Messages that one end sends on a schedule, and the times at which the other end got them.

use std::time::{Duration, Instant};

use fsp::sim::Direction;

use crate::peers::{End, Lane};

pub(crate) const MAX_MESSAGE: usize = 16 * 1024;

/// Neighbouring messages are cut from this at different offsets, so that a mix-up shows.
static PATTERN: [u8; MAX_MESSAGE + 251] = {
    let mut pattern = [0; MAX_MESSAGE + 251];
    let mut index = 0;
    while index < pattern.len() {
        pattern[index] = (index % 251) as u8;
        index += 1;
    }
    pattern
};

#[derive(Clone, Copy)]
pub(crate) struct Message {
    /// When it is handed to the transport, which may make it wait.
    pub(crate) at: Duration,
    pub(crate) len: usize,
}

pub(crate) struct Flow {
    /// Which of the wire's connections carries it.
    pub(crate) connection: usize,
    pub(crate) direction: Direction,
    lane: Lane,
    schedule: Vec<Message>,
    sent: usize,
    arrivals: Vec<Duration>,
    received: Vec<u8>,
}

impl Flow {
    pub(crate) fn new(lane: Lane, direction: Direction, schedule: Vec<Message>) -> Self {
        Self {
            connection: 0,
            direction,
            lane,
            schedule,
            sent: 0,
            arrivals: Vec::new(),
            received: Vec::new(),
        }
    }

    /// A download of `bytes`, all handed over at once.
    pub(crate) fn transfer(at: Duration, bytes: usize) -> Self {
        let message = |offset| Message {
            at,
            len: MAX_MESSAGE.min(bytes - offset),
        };
        Self::new(
            Lane::Bulk,
            Direction::Down,
            (0..bytes).step_by(MAX_MESSAGE).map(message).collect(),
        )
    }

    fn payload(&self, index: usize) -> &'static [u8] {
        &PATTERN[index % 251..][..self.schedule[index].len]
    }

    pub(crate) fn step(
        &mut self,
        now: Instant,
        elapsed: Duration,
        sender: &mut dyn End,
        receiver: &mut dyn End,
    ) {
        while receiver.recv(self.lane, &mut self.received) {
            assert!(
                self.received == self.payload(self.arrivals.len()),
                "a transport garbled or reordered a message"
            );
            self.arrivals.push(elapsed);
        }
        while self.next_send().is_some_and(|at| at <= elapsed)
            && sender.send(now, self.lane, self.payload(self.sent))
        {
            self.sent += 1;
        }
    }

    pub(crate) fn next_send(&self) -> Option<Duration> {
        self.schedule.get(self.sent).map(|message| message.at)
    }

    /// How far an urgent flow is behind, or how long a bulk one has stood still.
    pub(crate) fn lag(&self, elapsed: Duration) -> Duration {
        let Some(missing) = self.schedule.get(self.arrivals.len()) else {
            return Duration::ZERO;
        };
        let progress = self.arrivals.last().filter(|_| self.lane == Lane::Bulk);
        elapsed.saturating_sub(progress.map_or(missing.at, |at| missing.at.max(*at)))
    }

    pub(crate) fn is_done(&self) -> bool {
        self.arrivals.len() == self.schedule.len()
    }

    /// Each message that has arrived, with the time at which it did.
    pub(crate) fn arrivals(&self) -> impl DoubleEndedIterator<Item = (Message, Duration)> {
        self.schedule
            .iter()
            .copied()
            .zip(self.arrivals.iter().copied())
    }

    /// The delays in milliseconds of the messages due from `start` on.
    pub(crate) fn delays(&self, start: Duration) -> impl Iterator<Item = f64> {
        let counted = self
            .arrivals()
            .filter(move |(message, _)| message.at >= start);
        counted.map(|(message, arrival)| crate::runs::millis(arrival - message.at))
    }

    pub(crate) fn bytes_arrived(&self) -> usize {
        self.arrivals().map(|(message, _)| message.len).sum()
    }
}
