//! Each seat's link, as the clients and the operator see it.

use std::time::{Duration, Instant};

use frame_sync_proto::internal::{self, Notice, Put, Sequencer, Standing};
use frame_sync_proto::{Seat, SeatLink, SeatSet, SeatState};
use fsp::{ConnectionId, Endpoint};

use super::sealed_log::SealedLog;
use super::seats::Seats;
use crate::core::stats::{MatchInfo, Phase, SeatInfo};

/// A client sends something every second.
const SILENT: Duration = Duration::from_millis(2500);

/// A view of a match at one moment. It changes nothing.
pub(super) struct Roster<'a> {
    pub(super) now: Instant,
    pub(super) endpoint: &'a Endpoint,
    pub(super) log: &'a SealedLog,
    pub(super) sequencer: &'a Sequencer,
    pub(super) seats: &'a Seats,
    /// The seats whose state is missing or wrong.
    pub(super) repairing: SeatSet,
    pub(super) slow: SeatSet,
}

impl Roster<'_> {
    /// The seats that have been heard lately.
    pub(super) fn heard(&self) -> SeatSet {
        let heard = self.seats.members().filter(|(id, _)| self.is_heard(*id));
        heard.filter_map(|(_, role)| role.seat()).collect()
    }

    pub(super) fn hears_majority(&self) -> bool {
        !self.log.has_started() || self.log.checkpoint.voters.has_majority(self.heard())
    }

    /// The message for the clients, written with the help of `buffer`.
    pub(super) fn notice<'b>(&self, reach: u8, buffer: &'b mut Vec<u8>) -> Notice<'b> {
        buffer.clear();
        for link in self.links() {
            buffer.put(&link);
        }
        Notice::Roster(internal::Roster {
            majority: self.hears_majority(),
            reach,
            links: buffer,
        })
    }

    pub(super) fn info(&self) -> MatchInfo {
        let address = |seat| Some(self.endpoint.peer(self.seats.link(seat)?.0)?.address());
        let carrier = |seat| Some(self.endpoint.stats(self.seats.link(seat)?.0)?.carrier);
        let seat_info = |link: SeatLink| SeatInfo {
            seat: link.seat,
            state: link.state,
            address: address(link.seat),
            carrier: carrier(link.seat),
            rtt_ms: link.ping.as_micros() as f64 / 1000.0,
            loss: f64::from(link.loss_percent) / 100.0,
            lag_frames: link.lag,
            slow: link.slow,
        };
        MatchInfo {
            id: self.log.params().match_id().to_owned(),
            instance: self.log.setup.instance(),
            epoch: self.sequencer.epoch().round(),
            phase: match &self.log.checkpoint {
                _ if !self.log.has_started() => Phase::Lobby,
                checkpoint if checkpoint.ended.is_some() => Phase::Ended,
                checkpoint if checkpoint.paused => Phase::Paused,
                _ => Phase::Running,
            },
            frames: self.log.end().0,
            speed_percent: self.log.checkpoint.speed.actual,
            history_bytes: self.log.log.size(),
            spectators: self.seats.members().len() - self.seats.connected().len(),
            seats: self.links().map(seat_info).collect(),
        }
    }

    fn is_heard(&self, id: ConnectionId) -> bool {
        let stats = self.endpoint.stats(id);
        stats.is_some_and(|stats| self.now < stats.last_heard + SILENT)
    }

    fn links(&self) -> impl Iterator<Item = SeatLink> {
        (0..self.log.params().seats()).map(|seat| self.link_of(Seat(seat as u8)))
    }

    fn link_of(&self, seat: Seat) -> SeatLink {
        let member = self.seats.link(seat);
        let stats = member.and_then(|(id, _)| self.endpoint.stats(id));
        let state = match (self.log.checkpoint.seat(seat).standing, member) {
            _ if self.sequencer.gone(seat).is_some() => SeatState::Gone,
            (Standing::Free, None) => SeatState::Free,
            (Standing::Free, _) if self.sequencer.ready_seats().contains(seat) => SeatState::Ready,
            (Standing::Free, _) => SeatState::Loading,
            (Standing::Dropped, None) => SeatState::Dropped,
            _ if member.is_none_or(|(id, _)| !self.is_heard(id)) => SeatState::Silent,
            _ if self.repairing.contains(seat) => SeatState::Repairing,
            _ => SeatState::Playing,
        };
        let mut link = SeatLink::new(seat, state);
        if let Some(((_, lag), stats)) = member.zip(stats) {
            link.ping = stats.rtt;
            link.loss_percent = (stats.loss_in.max(stats.loss_out) * 100.0).round() as u8;
            (link.lag, link.slow) = (lag, self.slow.contains(seat));
        }
        link
    }
}
