//! What a connection knows of the network between its ends, and how fast it may send into it.

pub(crate) mod congestion;
pub(crate) mod governor;
mod loss_meter;
mod queue_meter;
mod replay;
mod rtt;

use self::congestion::LazyCongestion;
use self::governor::{Governor, Plan, STANDING_QUEUE};
use self::loss_meter::LossMeter;
use self::queue_meter::QueueMeter;
pub(crate) use self::replay::ReplayWindow;
use self::rtt::Rtt;
use crate::channel::Lane;
use crate::time::{AT_ONCE, Bucket, MS, Nanos, SECOND};
use crate::wire::frame::{Conditions, HEARD_BITS, Number, Report};
use crate::wire::handshake::Settings;
use crate::wire::{Violation, expand_from};

/// How long the ack of a lone bulk packet waits for a second one.
pub(crate) const BULK_ACK_DELAY: Nanos = 5 * MS;
/// Timers fire late, and processes wait for a core.
const TIMER_SLACK: Nanos = 10 * MS;
const REPORT_INTERVAL: Nanos = 100 * MS;
/// The unit of a report's clock, which wraps after 16.8 s.
const STAMP_UNIT: Nanos = 256_000;
/// Data outside the congestion window leaves at 10 Mbit/s at most, after a burst of five packets.
const PACE_PER_BYTE: Nanos = 800;
const PACE_DEPTH: Nanos = 4 * MS;
/// Packet numbers are sent short while the peer is known to be less than this far behind.
const SHORT_NUMBER_SPAN: u64 = 1 << 11;

fn stamp(time: Nanos) -> u16 {
    (time / STAMP_UNIT) as u16
}

#[derive(Debug)]
pub(crate) struct Link {
    pub(crate) rtt: Rtt,
    pub(crate) congestion: LazyCongestion,
    pub(crate) pacer: Bucket,
    pub(crate) received: ReplayWindow,
    /// Set while the endpoint is overloaded.
    pub(crate) sheds_echoes: bool,
    governor: Governor,
    loss: LossMeter,
    queue: QueueMeter,
    /// The number of the last packet sent. The first is 1.
    last_sent: u64,
    /// The highest of our numbers that the peer has heard.
    peer_heard: u64,
    last_asking: u64,
    unanswered_since: Option<Nanos>,
    report_at: Nanos,
    /// What the peer's clock showed in its last report, less what ours did when that arrived.
    stamp_offset: Option<u16>,
    peer_ack_delay: Nanos,
    peer_keep_alive: Nanos,
}

impl Link {
    pub(crate) fn new(now: Nanos) -> Self {
        Self {
            rtt: Rtt::guess(100 * MS),
            congestion: LazyCongestion::new(now, 100 * MS),
            pacer: Bucket::new(PACE_DEPTH),
            received: ReplayWindow::default(),
            sheds_echoes: false,
            governor: Governor::default(),
            loss: LossMeter::default(),
            queue: QueueMeter::default(),
            last_sent: 0,
            peer_heard: 0,
            last_asking: 0,
            unanswered_since: None,
            report_at: AT_ONCE,
            stamp_offset: None,
            peer_ack_delay: 0,
            peer_keep_alive: 0,
        }
    }

    /// Starts from what the handshake showed.
    pub(crate) fn agree(&mut self, now: Nanos, theirs: &Settings, rtt: Nanos) {
        self.rtt = Rtt::guess(rtt);
        self.congestion = LazyCongestion::new(now, self.rtt.smoothed());
        self.peer_ack_delay = theirs.ack_delay;
        self.peer_keep_alive = theirs.keep_alive;
    }

    /// Forgets what was only true of the old path.
    pub(crate) fn on_new_path(&mut self, now: Nanos) {
        self.queue = QueueMeter::default();
        self.rtt = Rtt::guess(self.rtt.smoothed());
        self.congestion.on_new_path(now, self.rtt.smoothed());
    }

    /// The next packet's number, and whether it must be sent long.
    pub(crate) fn next_number(&self) -> (u64, bool) {
        (
            self.last_sent + 1,
            self.last_sent - self.peer_heard >= SHORT_NUMBER_SPAN,
        )
    }

    pub(crate) fn on_sent(&mut self, now: Nanos, asks: bool) {
        self.last_sent += 1;
        if asks {
            self.last_asking = self.last_sent;
            self.unanswered_since.get_or_insert(now);
        }
    }

    pub(crate) fn pace(&mut self, now: Nanos, bytes: usize) {
        self.pacer.spend(now, bytes as Nanos * PACE_PER_BYTE);
    }

    /// Notes an authentic packet that is not a replay. It ended a silence of `gap`.
    pub(crate) fn on_received(&mut self, number: u64, gap: Nanos) {
        let previous = self.received.highest();
        self.received.insert(number);
        self.loss.update(&self.received, previous, gap);
    }

    pub(crate) fn on_heard(&mut self, now: Nanos, heard: Number) -> Result<(), Violation> {
        let heard = match heard {
            Number::Low(low) => expand_from(low, HEARD_BITS, self.peer_heard),
            Number::Whole(heard) => heard,
        };
        if heard > self.last_sent {
            return Err(Violation(
                "the peer claims to have heard a packet that was never sent",
            ));
        }
        if heard > self.peer_heard {
            self.peer_heard = heard;
            self.unanswered_since = (heard < self.last_asking).then_some(now);
        }
        Ok(())
    }

    pub(crate) fn peer_heard(&self) -> u64 {
        self.peer_heard
    }

    pub(crate) fn unanswered_since(&self) -> Option<Nanos> {
        self.unanswered_since
    }

    /// Takes in the peer's report, and says whether ours should leave at once.
    pub(crate) fn on_report(&mut self, now: Nanos, report: Report) -> bool {
        if let Some(echo) = report.echo {
            // Rounding can put the echo a unit or two into the future.
            let units = stamp(now)
                .wrapping_sub(echo)
                .wrapping_add(2)
                .saturating_sub(2);
            self.rtt.update(Nanos::from(units) * STAMP_UNIT);
        }
        self.governor
            .on_report(now, report.conditions, self.rtt.smoothed());
        self.stamp_offset = Some(report.stamp.wrapping_sub(stamp(now)));

        let was_standing = self.conditions().queue >= STANDING_QUEUE;
        self.queue
            .update(now, stamp(now).wrapping_sub(report.stamp));
        let has_risen = !was_standing && self.conditions().queue >= STANDING_QUEUE;
        if has_risen {
            self.report_at = AT_ONCE;
        }
        has_risen
    }

    /// Our report, if it is time for one.
    pub(crate) fn take_report(&mut self, now: Nanos) -> Option<Report> {
        (self.report_at <= now).then(|| {
            self.report_at = now + REPORT_INTERVAL;
            let echo = self
                .stamp_offset
                .take()
                .map(|offset| offset.wrapping_add(stamp(now)));
            Report {
                stamp: stamp(now),
                echo,
                conditions: self.conditions(),
            }
        })
    }

    /// What we have measured of the peer's packets.
    pub(crate) fn conditions(&self) -> Conditions {
        Conditions {
            loss: self.loss.rate(),
            clustering: self.loss.clustering(),
            queue: Nanos::from(self.queue.standing()) * STAMP_UNIT,
        }
    }

    /// What the peer has measured of ours.
    pub(crate) fn peer_conditions(&self) -> Conditions {
        self.governor.conditions()
    }

    /// How long an ack may take before it is overdue. One that was not asked for comes with the
    /// peer's next keep-alive.
    pub(crate) fn patience(&self, lane: Lane, asked: bool) -> Nanos {
        let wait = match lane {
            Lane::Bulk => BULK_ACK_DELAY,
            _ if asked => self.peer_ack_delay,
            _ => self.peer_ack_delay + self.peer_keep_alive.min(SECOND),
        };
        self.rtt.upper_bound() + wait + TIMER_SLACK
    }

    /// Whether so many acks in a row are missing that it is an outage rather than loss.
    pub(crate) fn is_silent(&self, now: Nanos) -> bool {
        let limit = || 2 * self.patience(Lane::Urgent, true) + 300 * MS;
        self.unanswered_since
            .is_some_and(|since| since + limit() <= now)
    }

    /// The copies that urgent data gets at present.
    pub(crate) fn plan(&self, now: Nanos) -> Plan {
        let plan = self.governor.plan();
        if self.is_silent(now) {
            plan.in_silence()
        } else if self.sheds_echoes {
            plan.without_echoes()
        } else {
            plan
        }
    }
}
