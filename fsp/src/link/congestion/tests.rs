//! Flows through a model of one bottleneck, in steps of a quarter of a millisecond.

use std::collections::VecDeque;

use super::{Congestion, Sent};
use crate::MAX_DATAGRAM;
use crate::time::{MS, Nanos, SECOND};

const STEP: Nanos = MS / 4;

struct Flow {
    congestion: Congestion,
    /// Set for a rival that sends as TCP Reno does, to its window in packets.
    reno: Option<f64>,
    /// Each packet, when its sender hears of it, and whether it was lost.
    flying: VecDeque<(Sent, Nanos, bool)>,
    recovered_at: Nanos,
    delivered: u64,
}

impl Flow {
    fn hear(&mut self, now: Nanos) {
        while let Some((sent, _, is_lost)) = self.flying.pop_front_if(|(_, at, _)| *at <= now) {
            self.delivered += u64::from(!is_lost);
            match &mut self.reno {
                Some(window) if !is_lost => *window += window.recip(),
                Some(window) if sent.at > self.recovered_at => {
                    (*window, self.recovered_at) = (*window / 2.0, now)
                }
                Some(_) => {}
                None if is_lost => self.congestion.on_lost(MAX_DATAGRAM),
                None => self
                    .congestion
                    .on_acked(MAX_DATAGRAM, sent, Some(now - sent.at)),
            }
            self.congestion.on_ack_end(now);
        }
    }

    fn send(&mut self, now: Nanos) -> Option<Sent> {
        match self.reno {
            Some(window) => (self.flying.len() <= window as usize).then_some(Sent {
                at: now,
                in_flight: 0,
            }),
            None => (self.congestion.send_at() <= now)
                .then(|| self.congestion.on_sent(now, MAX_DATAGRAM)),
        }
    }
}

struct Bottleneck {
    packet_time: Nanos,
    rtt: Nanos,
    jitter: Nanos,
    buffer: Nanos,
    /// Whether the buffer is a token bucket, which delays nothing.
    polices: bool,
    loss_percent: u64,
    flows: Vec<Flow>,
    now: Nanos,
    free_at: Nanos,
    random: u64,
}

/// What a stretch of time showed.
#[derive(Debug)]
struct Figures {
    /// Of the bottleneck's capacity, what each flow got through.
    shares: Vec<f64>,
    dropped: f64,
    mean_queue: Nanos,
}

impl Figures {
    fn used(&self) -> f64 {
        self.shares.iter().sum()
    }
}

impl Bottleneck {
    /// About 10 Mbit/s, with a 40 ms round trip and a 50 ms buffer.
    fn new() -> Self {
        Self {
            packet_time: MS,
            rtt: 40 * MS,
            jitter: 0,
            buffer: 50 * MS,
            polices: false,
            loss_percent: 0,
            flows: Vec::new(),
            now: 0,
            free_at: 0,
            random: 1,
        }
    }

    fn with_flow(mut self, reno: Option<f64>) -> Self {
        let congestion = Congestion::new(self.now, self.rtt, 0);
        self.flows.push(Flow {
            congestion,
            reno,
            flying: VecDeque::new(),
            recovered_at: 0,
            delivered: 0,
        });
        self
    }

    /// With one flow of ours that has run for two seconds.
    fn busy(self) -> Self {
        let mut bottleneck = self.with_flow(None);
        bottleneck.run(2);
        bottleneck
    }

    fn below(&mut self, bound: u64) -> u64 {
        self.random = self
            .random
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        (self.random >> 33) % bound
    }

    fn run(&mut self, seconds: u64) -> Figures {
        let (mut offered, mut dropped, mut queued) = (0, 0, 0);
        self.flows.iter_mut().for_each(|flow| flow.delivered = 0);
        for _ in 0..seconds * SECOND / STEP {
            self.now += STEP;
            let first = self.below(self.flows.len() as u64) as usize;
            for index in (first..self.flows.len()).chain(0..first) {
                self.flows[index].hear(self.now);
                while let Some(sent) = self.flows[index].send(self.now) {
                    let queue = self.free_at.saturating_sub(self.now);
                    let overflows = queue > self.buffer;
                    if !overflows {
                        self.free_at = self.now + queue + self.packet_time;
                    }
                    let queue = if self.polices { 0 } else { queue };
                    let at = self.now + queue + self.rtt + self.below(self.jitter + 1);
                    let is_lost = overflows || self.below(100) < self.loss_percent;
                    self.flows[index].flying.push_back((sent, at, is_lost));
                    (offered, dropped, queued) =
                        (offered + 1, dropped + u32::from(overflows), queued + queue);
                }
            }
        }
        let capacity = (seconds * SECOND / self.packet_time) as f64;
        Figures {
            shares: self
                .flows
                .iter()
                .map(|flow| flow.delivered as f64 / capacity)
                .collect(),
            dropped: f64::from(dropped) / offered as f64,
            mean_queue: queued / offered,
        }
    }
}

#[test]
fn a_flow_fills_the_path_and_keeps_its_queue_short() {
    for (packet_time, rtt) in [
        (MS, 40 * MS),
        (MS, 2 * MS),
        (MS / 10, 40 * MS),
        (MS, 150 * MS),
    ] {
        let figures = Bottleneck {
            packet_time,
            rtt,
            ..Bottleneck::new()
        }
        .busy()
        .run(20);
        assert!(
            figures.used() > 0.9 && figures.mean_queue < 8 * MS && figures.dropped == 0.0,
            "{rtt}: {figures:?}"
        );
    }
}

#[test]
fn random_loss_costs_only_what_is_lost() {
    for loss_percent in [1, 5, 20] {
        let figures = Bottleneck {
            loss_percent,
            ..Bottleneck::new()
        }
        .busy()
        .run(20);
        assert!(
            figures.used() > 0.92 * (1.0 - loss_percent as f64 / 100.0),
            "{loss_percent}%: {figures:?}"
        );
    }
}

#[test]
fn jitter_is_not_taken_for_a_queue() {
    let figures = Bottleneck {
        jitter: 40 * MS,
        loss_percent: 5,
        ..Bottleneck::new()
    }
    .busy()
    .run(20);
    assert!(figures.used() > 0.8, "{figures:?}");
}

#[test]
fn loss_without_a_queue_still_holds_the_window_back() {
    for (buffer, polices) in [(2 * MS, false), (20 * MS, true)] {
        let figures = Bottleneck {
            buffer,
            polices,
            ..Bottleneck::new()
        }
        .busy()
        .run(30);
        assert!(
            figures.used() > 0.8 && figures.dropped < 0.1,
            "{polices}: {figures:?}"
        );
    }
}

#[test]
fn latecomers_get_their_share_and_the_queue_stays_short() {
    let mut bottleneck = Bottleneck {
        buffer: SECOND,
        ..Bottleneck::new()
    }
    .busy()
    .busy()
    .busy()
    .busy();
    bottleneck.run(30);
    let figures = bottleneck.run(20);
    assert!(
        figures
            .shares
            .iter()
            .all(|share| (0.17..0.33).contains(share)),
        "{figures:?}"
    );
    assert!(figures.mean_queue < 20 * MS, "{figures:?}");
}

#[test]
fn neither_a_flow_nor_a_loss_based_rival_starves() {
    for buffer in [50 * MS, 200 * MS] {
        let figures = Bottleneck {
            buffer,
            ..Bottleneck::new()
        }
        .with_flow(Some(10.0))
        .busy()
        .run(60);
        assert!(
            figures.shares.iter().all(|share| *share > 0.1),
            "{buffer}: {figures:?}"
        );
    }
}

#[test]
fn the_window_follows_the_capacity_down_and_up() {
    let mut bottleneck = Bottleneck {
        buffer: SECOND,
        ..Bottleneck::new()
    }
    .busy();
    for packet_time in [10 * MS, MS / 4] {
        bottleneck.packet_time = packet_time;
        bottleneck.run(4);
        let figures = bottleneck.run(5);
        assert!(
            figures.used() > 0.85 && figures.mean_queue < 25 * MS,
            "{packet_time}: {figures:?}"
        );
    }
}

#[test]
fn a_longer_route_is_not_taken_for_a_queue() {
    let mut bottleneck = Bottleneck::new().busy();
    bottleneck.rtt = 120 * MS;
    bottleneck.run(4);
    let figures = bottleneck.run(10);
    assert!(figures.used() > 0.9, "{figures:?}");
}

#[test]
fn an_idle_window_does_not_grow() {
    let mut congestion = Congestion::new(0, 40 * MS, 0);
    for now in (0..1000).map(|round| round * 50 * MS) {
        let sent = congestion.on_sent(now, 500);
        congestion.on_acked(500, sent, Some(40 * MS));
        congestion.on_ack_end(now + 40 * MS);
    }
    assert_eq!(congestion.window, super::INITIAL_WINDOW);
}
