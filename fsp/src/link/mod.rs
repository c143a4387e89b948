//! What a connection knows of one path through the network, and how fast it may send into it.

mod arrivals;
pub(crate) mod congestion;
pub(crate) mod governor;
mod losses;
pub(crate) mod mtu;
mod overload;
mod queue_meter;
mod rate_meter;
mod rtt;

use self::arrivals::Arrivals;
use self::congestion::LazyCongestion;
use self::governor::{Governor, LONG_QUEUE, Plan, STANDING_QUEUE};
use self::losses::{LONG_FADE, Losses};
use self::mtu::Mtu;
use self::queue_meter::QueueMeter;
use self::rate_meter::RateMeter;
use self::rtt::Rtt;
use crate::Carrier;
use crate::channel::Lane;
use crate::time::{AT_ONCE, Bucket, MS, Nanos, SECOND};
use crate::wire::frame::{Report, STAMP_UNIT};
use crate::wire::handshake::Settings;

/// How long the ack of a lone bulk packet waits for a second one.
pub(crate) const BULK_ACK_DELAY: Nanos = 5 * MS;
/// Timers fire late, and processes wait for a core.
const TIMER_SLACK: Nanos = 10 * MS;
const REPORT_INTERVAL: Nanos = 125 * MS;
/// Data outside the congestion window leaves at 10 Mbit/s at most, after a burst of five packets.
const PACE_PER_BYTE: Nanos = 800;
const PACE_DEPTH: Nanos = 4 * MS;
/// The rate is measured this often while that costs no packet, at first, and while a queue stands.
const PAIR_INTERVAL: Nanos = 250 * MS;
const FIRST_PAIRS: u8 = 12;
/// And otherwise this often.
const RARE_PAIR_INTERVAL: Nanos = 20 * SECOND;
/// The least time before a packet with no message, behind a long queue.
const CHOKED_SPACING: Nanos = 200 * MS;
/// On a path that loses packets, copies go on for this long into a silence, which may be a fade or a
/// stall that ends with some of them lost.
const LONGEST_FADE: Nanos = 1_300 * MS;
/// How long a round trip far beyond the usual is remembered.
const STALL_MEMORY: Nanos = 120 * SECOND;
/// The IPv4 and UDP headers.
const HEADERS: usize = 28;

fn stamp(time: Nanos) -> u16 {
    (time / STAMP_UNIT) as u16
}

/// A packet that has arrived on a path.
#[derive(Clone, Copy)]
pub(crate) struct Arrival {
    /// Its place among those that were sent on that path.
    pub(crate) sequence: u64,
    pub(crate) len: usize,
    /// Whether a later one on that path has come before it.
    pub(crate) is_overtaken: bool,
    /// Whether the one before it is missing.
    pub(crate) follows_loss: bool,
}

/// The earliest times for the next packet on a path.
#[derive(Clone, Copy)]
pub(crate) struct Spacing {
    /// For acks, probes and copies.
    pub(crate) upkeep_at: Nanos,
    /// For urgent messages, which then share its headers.
    pub(crate) data_at: Nanos,
}

#[derive(Debug)]
pub(crate) struct Link {
    pub(crate) rtt: Rtt,
    pub(crate) congestion: LazyCongestion,
    pub(crate) pacer: Bucket,
    pub(crate) mtu: Mtu,
    /// That of the last packet sent.
    pub(crate) carrier: Carrier,
    /// Set while the endpoint is overloaded.
    pub(crate) sheds_echoes: bool,
    governor: Governor,
    losses: Losses,
    arrivals: Arrivals,
    queue: QueueMeter,
    rate: RateMeter,
    /// The highest of our packet numbers that the peer has heard on this path.
    peer_heard: u64,
    last_asking: u64,
    unanswered_since: Option<Nanos>,
    report_at: Nanos,
    /// What the peer's clock showed in its last report, less what ours did when that arrived.
    stamp_offset: Option<u16>,
    /// How long our packets stand in a queue, as the peer last reported, and as the round trip suggests
    /// if that is longer.
    reported_queue: Nanos,
    peer_queue: Nanos,
    last_queue: Nanos,
    /// Until when the path counts as one that stalls.
    stalls_until: Nanos,
    last_pair: Nanos,
    pairs: u8,
    peer_ack_delay: Nanos,
    peer_keep_alive: Nanos,
}

impl Link {
    pub(crate) fn new(now: Nanos, rtt: Nanos) -> Self {
        let rtt = Rtt::guess(rtt);
        Self {
            congestion: LazyCongestion::new(now, rtt.smoothed()),
            rtt,
            pacer: Bucket::new(PACE_DEPTH),
            mtu: Mtu::default(),
            carrier: Carrier::Udp,
            sheds_echoes: false,
            governor: Governor::default(),
            losses: Losses::default(),
            arrivals: Arrivals::default(),
            queue: QueueMeter::default(),
            rate: RateMeter::default(),
            peer_heard: 0,
            last_asking: 0,
            unanswered_since: None,
            report_at: AT_ONCE,
            stamp_offset: None,
            reported_queue: 0,
            peer_queue: 0,
            last_queue: 0,
            stalls_until: 0,
            last_pair: now,
            pairs: 0,
            peer_ack_delay: 0,
            peer_keep_alive: 0,
        }
    }

    /// Starts from what the handshake showed.
    pub(crate) fn agreed(now: Nanos, theirs: &Settings, rtt: Nanos) -> Self {
        Self {
            peer_ack_delay: theirs.ack_delay,
            peer_keep_alive: theirs.keep_alive,
            ..Self::new(now, rtt)
        }
    }

    /// Another path to the same peer.
    pub(crate) fn sibling(&self, now: Nanos) -> Self {
        Self {
            peer_ack_delay: self.peer_ack_delay,
            peer_keep_alive: self.peer_keep_alive,
            ..Self::new(now, self.rtt.smoothed())
        }
    }

    /// Forgets what was only true of the peer's old address.
    pub(crate) fn on_new_address(&mut self, now: Nanos) {
        (self.queue, self.rate, self.mtu, self.pairs) = Default::default();
        self.governor.overload = Default::default();
        self.rtt = Rtt::guess(self.rtt.smoothed());
        self.congestion.on_new_path(now, self.rtt.smoothed());
    }

    /// Takes over what is in flight within the congestion window of `other`.
    pub(crate) fn take_over(&mut self, now: Nanos, other: &mut Self) {
        std::mem::swap(&mut self.congestion, &mut other.congestion);
        self.congestion.on_new_path(now, self.rtt.smoothed());
    }

    /// The sequence numbers of the next packet to send, and of the next that is expected.
    pub(crate) fn next_sequences(&self) -> (u64, u64) {
        (self.losses.last_sent() + 1, self.arrivals.highest() + 1)
    }

    pub(crate) fn on_sent(
        &mut self,
        now: Nanos,
        number: u64,
        len: usize,
        asks: bool,
        is_echo: bool,
    ) {
        self.governor.overload.on_sent(len + HEADERS);
        self.losses.on_sent(is_echo);
        if asks {
            self.last_asking = number;
            self.unanswered_since.get_or_insert(now);
        }
    }

    /// Notes that new urgent data has left, under `plan`.
    pub(crate) fn on_message(&mut self, now: Nanos, len: usize, plan: Plan) {
        self.governor.on_message(now, len);
        if plan.pairs {
            (self.last_pair, self.report_at) = (now, AT_ONCE);
            self.pairs = self.pairs.saturating_add(1);
        }
    }

    pub(crate) fn pace(&mut self, now: Nanos, bytes: usize) {
        self.pacer.spend(now, bytes as Nanos * PACE_PER_BYTE);
    }

    /// Notes an authentic packet that is not a replay. It ended a silence of `gap`.
    pub(crate) fn on_received(&mut self, sequence: u64, len: usize, gap: Nanos) -> Arrival {
        let is_overtaken = sequence < self.arrivals.highest();
        let skipped = sequence.saturating_sub(self.arrivals.highest() + 1);
        if skipped >= LONG_FADE.into() {
            self.report_at = AT_ONCE;
        }
        (self.arrivals).insert(sequence, gap, || self.queue.standing());
        Arrival {
            sequence,
            len,
            is_overtaken,
            follows_loss: skipped > 0,
        }
    }

    /// Says whether that is news.
    pub(crate) fn on_heard(&mut self, now: Nanos, heard: u64) -> bool {
        let is_news = heard > self.peer_heard;
        if is_news {
            self.peer_heard = heard;
            self.unanswered_since = (heard < self.last_asking).then_some(now);
        }
        is_news
    }

    pub(crate) fn peer_heard(&self) -> u64 {
        self.peer_heard
    }

    pub(crate) fn unanswered_since(&self) -> Option<Nanos> {
        self.unanswered_since
    }

    /// Takes in the peer's report. Gives how much longer than usual the path is taking.
    pub(crate) fn on_report(&mut self, now: Nanos, report: Report, packet: Arrival) -> Nanos {
        let (bytes, has_queue) = (
            packet.len + HEADERS,
            self.queue.standing() >= STANDING_QUEUE && !self.queue.is_draining(),
        );
        (self.rate).update(now, packet.sequence, report.stamp, bytes, has_queue);
        if packet.is_overtaken {
            return 0;
        }
        let mut delay = report.queue;
        if let Some(echo) = report.echo {
            // Rounding can put the echo a unit or two into the future.
            let units = (stamp(now).wrapping_sub(echo).wrapping_add(2)).saturating_sub(2);
            let rtt = Nanos::from(units) * STAMP_UNIT;
            if rtt
                >= self
                    .rtt
                    .upper_bound()
                    .max(self.rtt.smoothed() + STANDING_QUEUE)
            {
                self.stalls_until = now + STALL_MEMORY;
            }
            self.rtt.update(rtt);
            delay = delay.max(rtt.saturating_sub(self.rtt.smoothed()));
        }
        // The end of a stall looks like a queue for a moment.
        self.reported_queue = report
            .queue
            .min(std::mem::replace(&mut self.last_queue, report.queue));
        // A report that was itself held up knows nothing of the queue since.
        self.peer_queue = self.reported_queue.max(self.rtt.queue() / 2);
        self.congestion.byte_time = report.byte_time;
        self.governor.overload.on_report(now, report.queue);
        self.losses.on_receipt(report.receipt);
        self.governor.on_report(
            &report,
            self.peer_queue,
            now < self.stalls_until,
            &self.losses,
        );
        self.stamp_offset = Some(report.stamp.wrapping_sub(stamp(now)));
        self.queue.update(now, report.stamp);
        delay
    }

    /// Our report, if it is time for one.
    pub(crate) fn take_report(&mut self, now: Nanos) -> Option<Report> {
        (self.report_at <= now).then(|| {
            self.report_at = now + REPORT_INTERVAL;
            self.mtu.retry(now);
            let offset = self.stamp_offset.take();
            Report {
                stamp: stamp(now),
                echo: offset.map(|offset| offset.wrapping_add(stamp(now))),
                receipt: self.arrivals.receipt(),
                queue: self.queue.standing(),
                byte_time: self.rate.byte_time(),
            }
        })
    }

    pub(crate) fn max_datagram(&self) -> usize {
        self.mtu.get().min(self.carrier.max_datagram())
    }

    pub(crate) fn is_lossy(&self) -> bool {
        self.governor.is_lossy
    }

    /// The shares of the peer's packets and of ours that are lost.
    pub(crate) fn loss(&self) -> (f32, f32) {
        (self.arrivals.loss(), self.losses.rate())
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
        let limit = || (2 * self.patience(Lane::Urgent, true)).min(2 * self.rtt.lowest() + SECOND);
        (self.unanswered_since).is_some_and(|since| since + limit() + 300 * MS <= now)
    }

    /// How soon after a packet the next may leave. Behind a long queue, each waits ahead of the
    /// messages to come.
    pub(crate) fn spacing(&self, last_sent: Nanos) -> Spacing {
        let has_stalled = (self.governor.is_tight && self.is_silent(last_sent))
            || (self.peer_queue >= STANDING_QUEUE
                && self.is_silent(last_sent.saturating_sub(LONG_QUEUE)));
        let after = |is_choked, wait| if is_choked { last_sent + wait } else { AT_ONCE };
        Spacing {
            upkeep_at: after(has_stalled || self.peer_queue >= LONG_QUEUE, CHOKED_SPACING),
            data_at: after(has_stalled, CHOKED_SPACING).max(after(
                self.reported_queue >= LONG_QUEUE,
                self.reported_queue / 8,
            )),
        }
    }

    /// The copies that urgent data gets at present. Only a packet with a report can begin a pair.
    pub(crate) fn plan(&self, now: Nanos, has_report: bool) -> Plan {
        if self.carrier.is_reliable() {
            return Plan::RELIABLE;
        }
        let plan = self.governor.plan();
        let is_overdue = |since| since + self.patience(Lane::Urgent, true) <= now;
        let is_futile = match self.governor.is_wary() {
            true => self.unanswered_since.is_some_and(is_overdue) || self.is_silent(now),
            false => self.is_silent(now.saturating_sub(LONGEST_FADE)),
        };
        if is_futile {
            return Plan::BARE;
        } else if self.sheds_echoes {
            return plan.without_echoes();
        }
        let is_keen =
            plan.echoes > 0 || self.pairs < FIRST_PAIRS || self.peer_queue >= STANDING_QUEUE;
        let interval = if is_keen {
            PAIR_INTERVAL
        } else {
            RARE_PAIR_INTERVAL
        };
        Plan {
            pairs: has_report && plan.repeats && self.last_pair + interval <= now,
            ..plan
        }
    }
}
