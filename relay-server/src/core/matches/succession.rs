//! Which relay a draining one hands its match to.

use std::time::{Duration, Instant};

use frame_sync_proto::{Seat, SeatSet};

/// How long a relay that most players can reach waits for one that all can.
const GATHER_WAIT: Duration = Duration::from_secs(1);
/// A seat's invitations that count. A ticket names no more relays.
const TOKENS_A_SEAT: usize = 8;

#[derive(Debug, Default)]
pub(super) struct Succession {
    /// The invitations that each seat has passed on, in the order of their coming.
    named: Vec<(Seat, u64)>,
    majority_since: Option<Instant>,
}

impl Succession {
    pub(super) fn on_named(&mut self, seat: Seat, token: u64) {
        self.named.retain(|named| *named != (seat, token));
        let own = || (0..self.named.len()).filter(|index| self.named[*index].0 == seat);
        if let Some(oldest) = own().next().filter(|_| own().count() >= TOKENS_A_SEAT) {
            self.named.remove(oldest);
        }
        self.named.push((seat, token));
    }

    /// The successor's token, once all the seats that are `heard` have named it, or most have for a
    /// while. So no minority can send the match where the others cannot follow.
    pub(super) fn review(&mut self, now: Instant, heard: SeatSet) -> Option<u64> {
        let backers = |token: u64| {
            let named = self.named.iter().filter(|(_, named)| *named == token);
            named
                .map(|(seat, _)| *seat)
                .collect::<SeatSet>()
                .intersection(heard)
        };
        let backed = self
            .named
            .iter()
            .rev()
            .map(|(_, token)| (*token, backers(*token)));
        let best = backed.max_by_key(|(_, seats)| seats.len());
        let best = best.filter(|(_, seats)| seats.is_majority_of(heard));
        self.majority_since = best.map(|_| self.majority_since.unwrap_or(now));
        let ((token, seats), since) = best.zip(self.majority_since)?;
        (seats == heard || since + GATHER_WAIT <= now).then_some(token)
    }
}
