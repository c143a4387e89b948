//! Keeping a connection to each of the ticket's relays, and an offer alive on it.

use std::time::Duration;

use frame_sync_proto::internal::{Offer, Request, close_code};

use super::candidate::Inquiry;
use super::search::{Need, STALL};
use super::{Entrance, Session};

const OFFER_INTERVAL: Duration = Duration::from_millis(500);

impl Session {
    /// Keeps an inquiry open, and an offer alive, with each relay that is of interest.
    pub(super) fn inquire(&mut self, need: Need) {
        let own = self
            .primary
            .as_ref()
            .filter(|_| need != Need::Stalled)
            .map(|p| p.relay);
        let mut rank = 0;
        for index in 0..self.candidates.len() {
            if own == Some(index) {
                if let Some(inquiry) = self.candidates[index].inquiry.take() {
                    self.net.hang_up(inquiry.id, close_code::DONE);
                }
                continue;
            }
            self.dial(index);
            self.offer(index, rank, need);
            let candidate = &self.candidates[index];
            let offered = candidate
                .inquiry
                .as_ref()
                .and_then(|inquiry| inquiry.offered);
            self.wake_by(offered.map_or(candidate.dial_at, |(at, _)| at + OFFER_INTERVAL));
            rank += 1;
        }
    }

    /// Starts the handshakes anew that have gone on for so long that their repeats are far apart.
    pub(super) fn redial(&mut self) {
        for candidate in &mut self.candidates {
            let is_slow = |inquiry: &mut Inquiry| {
                !inquiry.connected && inquiry.dialled_at + STALL <= self.now
            };
            if let Some(inquiry) = candidate.inquiry.take_if(is_slow) {
                self.net.hang_up(inquiry.id, close_code::SWITCHING);
                self.wake = self.now;
            }
        }
    }

    fn dial(&mut self, index: usize) {
        let candidate = &mut self.candidates[index];
        candidate.refresh_lookup(self.now);
        if candidate.inquiry.is_some()
            || candidate.dial_at > self.now
            || candidate.addresses.is_empty()
        {
            return;
        }
        let ticket = match &self.entrance {
            Entrance::Ticket(ticket) => Some(ticket),
            Entrance::Open { .. } => None,
        };
        match self.net.dial(self.now, &candidate.addresses, ticket) {
            Ok(id) => {
                candidate.inquiry = Some(Inquiry::new(id, self.now));
                if let Entrance::Open {
                    relay,
                    params,
                    player,
                } = &self.entrance
                {
                    let request = Request::Ticket {
                        params: params.clone(),
                        player,
                        token: self.token,
                        relay,
                    };
                    self.net.request(self.now, id, &request);
                }
            }
            Err(error) => {
                candidate.trouble = Some(error.to_string());
                candidate.dial_at = self.now + STALL;
            }
        }
    }

    fn offer(&mut self, index: usize, rank: u8, need: Need) {
        let Some(inquiry) = self.candidates[index]
            .inquiry
            .as_ref()
            .filter(|_| self.ticket().is_some())
        else {
            return;
        };
        let (id, willing) = (inquiry.id, self.is_willing(inquiry.id, need));
        if inquiry.connected
            && self
                .net
                .stats(id)
                .is_some_and(|s| s.last_heard + STALL * 2 <= self.now)
        {
            // The relay may have restarted, and then only a new handshake reaches it.
            self.candidates[index].inquiry = None;
            self.net.hang_up(id, close_code::SWITCHING);
            return;
        }
        let due = inquiry.offered.is_none_or(|(at, was_willing)| {
            let drained = self.net.endpoint.queued(id, super::net::MAIN) == 0;
            inquiry.connected
                && drained
                && (at + OFFER_INTERVAL <= self.now || willing != was_willing)
        });
        if due {
            // A spectator that came in late has no checkpoint for the seals to match.
            let head = self
                .history
                .vote()
                .filter(|_| self.seat().is_some())
                .and_then(|replica| replica.head());
            let planned = need == Need::Move;
            let offer = Offer {
                rank,
                willing,
                planned,
                promised: self.promised,
                head,
                pass: self.pass,
            };
            self.net.request(self.now, id, &Request::Offer(offer));
            if let Some(inquiry) = &mut self.candidates[index].inquiry {
                inquiry.offered = Some((self.now, willing));
            }
        }
    }
}
