//! What a player tells its relay about speed: the one that it asks for, and the one that it can keep.

use std::time::Duration;

use frame_sync_proto::internal::{Checkpoint, Request};
use frame_sync_proto::{Seat, SpeedBy};
use web_time::Instant;

/// A slow machine says so this often, and at most four times as often if its speed changes.
const RENEWAL: Duration = Duration::from_secs(1);

/// The game's latest request for a speed. It is kept even when the log shows it, in case of a rewind.
#[derive(Clone, Copy, Debug)]
struct Asked {
    percent: u32,
    number: Option<u32>,
    is_sent: bool,
}

#[derive(Debug, Default)]
pub(super) struct Pacing {
    asked: Option<Asked>,
    last_number: u32,
    /// What the game has said since the last report.
    sustains: Option<Option<u32>>,
    /// The last report, unless that said that the machine keeps up.
    reported: Option<(Instant, u32)>,
}

impl Pacing {
    pub(super) fn ask(&mut self, percent: u32) {
        self.asked = Some(Asked {
            percent,
            number: None,
            is_sent: false,
        });
    }

    /// Takes what an update has found, and tells whether the relay may need to hear it.
    pub(super) fn set_sustains(&mut self, percent: Option<u32>) -> bool {
        self.sustains = (percent.is_some() || self.reported.is_some()).then_some(percent);
        self.sustains.is_some()
    }

    pub(super) fn on_welcome(&mut self) {
        self.reported = None;
        self.asked
            .iter_mut()
            .for_each(|asked| asked.is_sent = false);
    }

    /// Drops a request that the log will never show, and tells whether there was one.
    pub(super) fn deny(&mut self, checkpoint: &Checkpoint, seat: Seat, rule: SpeedBy) -> bool {
        let record = checkpoint.seat(seat);
        let is_hopeless = |asked: &mut Asked| {
            asked
                .number
                .is_none_or(|number| number > record.speed_request)
                && (rule == SpeedBy::Nobody
                    || (record.is_playing() && !checkpoint.may_set_speed(seat, rule)))
        };
        self.asked.take_if(is_hopeless).is_some()
    }

    pub(super) fn poll_request(
        &mut self,
        checkpoint: &Checkpoint,
        seat: Seat,
    ) -> Option<Request<'static>> {
        let record = checkpoint.seat(seat);
        let asked = self
            .asked
            .as_mut()
            .filter(|asked| !asked.is_sent && record.is_playing())?;
        let next = self.last_number.max(record.speed_request).saturating_add(1);
        let (number, percent) = (*asked.number.get_or_insert(next), asked.percent);
        (self.last_number, asked.is_sent) = (number, number > record.speed_request);
        asked.is_sent.then_some(Request::Speed { number, percent })
    }

    pub(super) fn poll_report(&mut self, now: Instant) -> Option<Request<'static>> {
        let is_due = |percent: &mut Option<u32>| match self.reported {
            Some((at, before)) if *percent == Some(before) => at + RENEWAL <= now,
            Some((at, _)) => at + RENEWAL / 4 <= now,
            None => true,
        };
        let percent = self.sustains.take_if(is_due)?;
        self.reported = percent.map(|percent| (now, percent));
        Some(Request::Sustains { percent })
    }
}
