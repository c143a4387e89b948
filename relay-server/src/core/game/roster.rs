//! Each seat's link, for the clients and for the operator.

use std::time::Duration;

use frame_sync_proto::internal::{Notice, Put, Roster, Standing};
use frame_sync_proto::{Seat, SeatLink, SeatSet, SeatState};
use fsp::Channel;

use super::Game;
use super::member::Member;
use crate::core::context::Context;
use crate::core::stats::{MatchInfo, Phase, SeatInfo};

/// A client sends something every second.
const SILENT: Duration = Duration::from_millis(2500);

impl Game {
    /// Whether a majority of the voters has been heard lately.
    pub(super) fn hears_majority(&self, cx: &Context) -> bool {
        let is_heard = |member: &&Member| {
            cx.endpoint
                .stats(member.id)
                .is_some_and(|s| cx.now < s.last_heard + SILENT)
        };
        let heard: SeatSet = self
            .members
            .iter()
            .filter(is_heard)
            .filter_map(Member::seat)
            .collect();
        let checkpoint = &self.replica.checkpoint;
        checkpoint.voters().is_empty() || checkpoint.is_quorum(heard)
    }

    fn member_in(&self, seat: Seat) -> Option<&Member> {
        self.members
            .iter()
            .find(|member| member.seat() == Some(seat))
    }

    fn link_of(&self, cx: &Context, seat: Seat) -> SeatLink {
        let member = self.member_in(seat);
        let stats = member.and_then(|member| cx.endpoint.stats(member.id));
        let state = match (self.replica.checkpoint.seat(seat).standing, member) {
            _ if self.is_gone(seat) => SeatState::Gone,
            (Standing::Free, None) => SeatState::Free,
            (Standing::Free, _) if self.sequencer.ready_seats().contains(seat) => SeatState::Ready,
            (Standing::Free, _) => SeatState::Loading,
            (Standing::Dropped, None) => SeatState::Dropped,
            _ if stats.is_none_or(|stats| stats.last_heard + SILENT <= cx.now) => SeatState::Silent,
            (_, Some(member)) if member.need.is_some() || self.judge.suspects.contains(seat) => {
                SeatState::Repairing
            }
            _ => SeatState::Playing,
        };
        let mut link = SeatLink::new(seat, state);
        if let Some((member, stats)) = member.zip(stats) {
            link.ping = stats.rtt;
            link.loss_percent = (stats.loss_in.max(stats.loss_out) * 100.0).round() as u8;
            link.lag = member.lag;
        }
        link
    }

    fn links<'a>(&'a self, cx: &'a Context) -> impl Iterator<Item = SeatLink> + 'a {
        (0..self.seats.len()).map(|seat| self.link_of(cx, Seat(seat as u8)))
    }

    pub(super) fn send_roster(&mut self, cx: &mut Context) {
        let mut links = std::mem::take(&mut self.scratch);
        links.clear();
        for link in self.links(cx) {
            links.put(&link);
        }
        let roster = Notice::Roster(Roster {
            majority: self.hears_majority(cx),
            links: &links,
        });
        for member in &self.members {
            cx.send(member.id, Channel::DATAGRAM, &roster);
        }
        self.scratch = links;
    }

    pub(in crate::core) fn info(&self, cx: &Context) -> MatchInfo {
        let seat_info = |link: SeatLink| SeatInfo {
            seat: link.seat,
            state: link.state,
            address: self
                .member_in(link.seat)
                .and_then(|member| Some(cx.endpoint.peer(member.id)?.address())),
            rtt_ms: link.ping.as_micros() as f64 / 1000.0,
            loss: f64::from(link.loss_percent) / 100.0,
            lag_frames: link.lag,
        };
        MatchInfo {
            id: self.match_id(),
            instance: self.instance(),
            epoch: self.epoch.round(),
            phase: match &self.replica.checkpoint {
                _ if !self.has_started() => Phase::Lobby,
                checkpoint if checkpoint.ended.is_some() => Phase::Ended,
                checkpoint if checkpoint.paused => Phase::Paused,
                _ => Phase::Running,
            },
            frames: self.end().0,
            history_bytes: self.replica.log.size(),
            spectators: self.onlookers(),
            seats: self.links(cx).map(seat_info).collect(),
        }
    }
}
