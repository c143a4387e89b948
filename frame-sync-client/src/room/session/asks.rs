//! What a member has asked of its room, until the relay has answered.

use std::collections::VecDeque;
use std::mem::discriminant;
use std::time::Duration;

use frame_sync_proto::internal::{Ask, RoomRequest};
use web_time::Instant;

use crate::error::SendError;

const MAX_WAITING: usize = 32;
/// After a burst, asks leave this far apart. The relay allows twice as many.
const SPACING: Duration = Duration::from_millis(100);
const BURST: u32 = 20;

#[derive(Debug)]
pub(super) struct Asks {
    waiting: VecDeque<(u32, Ask)>,
    /// The numbers of the last that was taken, ever sent, and sent on this connection.
    taken: u32,
    ever_sent: u32,
    sent: u32,
    /// When a whole burst may go again.
    rested_at: Instant,
}

impl Asks {
    pub(super) fn new(now: Instant) -> Self {
        Self {
            waiting: VecDeque::new(),
            taken: 0,
            ever_sent: 0,
            sent: 0,
            rested_at: now,
        }
    }

    pub(super) fn len(&self) -> usize {
        self.waiting.len()
    }

    /// A setting replaces one of its kind that is last and unsent, so it may be set in every frame.
    pub(super) fn push(&mut self, ask: Ask) -> Result<(), SendError> {
        let is_setting = !matches!(ask, Ask::Chat(_) | Ask::Remove(_));
        let is_full = self.waiting.len() >= MAX_WAITING;
        match self.waiting.back_mut() {
            Some((_, last)) if is_setting && *last == ask => {}
            Some((number, last))
                if is_setting
                    && *number > self.ever_sent
                    && discriminant(last) == discriminant(&ask) =>
            {
                *last = ask;
            }
            _ if is_full => return Err(SendError::Full),
            _ => {
                self.taken += 1;
                self.waiting.push_back((self.taken, ask));
            }
        }
        Ok(())
    }

    /// Has what was asked before the player was in apply to the round that the room is at.
    pub(super) fn set_round(&mut self, known: u32) {
        for (_, ask) in &mut self.waiting {
            if let Ask::Ready { round, .. } | Ask::Start { round } = ask {
                *round = known;
            }
        }
    }

    pub(super) fn on_new_connection(&mut self) {
        self.sent = 0;
    }

    pub(super) fn on_done(&mut self, number: u32) {
        self.waiting.retain(|(own, _)| *own > number);
    }

    /// The next request, if one is due.
    pub(super) fn poll(&mut self, now: Instant) -> Option<RoomRequest> {
        let (number, ask) = self
            .waiting
            .iter()
            .find(|(number, _)| *number > self.sent)?;
        (self.rested_at <= now + SPACING * BURST).then(|| {
            self.rested_at = self.rested_at.max(now) + SPACING;
            (self.sent, self.ever_sent) = (*number, self.ever_sent.max(*number));
            let (number, ask) = (*number, ask.clone());
            RoomRequest::Ask { number, ask }
        })
    }
}
