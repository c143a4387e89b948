//! The relay's numbers in Prometheus's text format. No name or label comes from a peer.

use std::fmt::Display;
use std::sync::atomic::Ordering::Relaxed;

use frame_sync_proto::RefusalKind;
use relay_server::{MatchInfo, Stats};

use super::delivery::Delivery;
use super::service::{OUTCOMES, Service};
use super::webhook::Webhook;

pub(super) const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

const PERCENTILES: [usize; 4] = [50, 90, 99, 100];

pub(super) fn render(service: &Service) -> String {
    let (mut page, stats) = (Page::default(), service.server.stats());
    page.gauge(
        "match_limit",
        "The most matches that are allowed.",
        service.match_limit,
    );
    page.state(&stats);
    page.matches(&stats);
    page.family(
        "results_total",
        "counter",
        "Results, by how far the players agreed.",
    );
    for (kind, count) in OUTCOMES.iter().zip(&service.results) {
        page.sample(
            format!("results_total{{status=\"{}\"}}", kind.name()),
            count.load(Relaxed),
        );
    }
    page.traffic(&stats);
    page.tick_lateness(&stats);
    page.links(&service.server.matches());
    page.delivery(&service.delivery);
    page.0
}

#[derive(Default)]
struct Page(String);

impl Page {
    fn state(&mut self, stats: &Stats) {
        self.gauge("matches", "Matches in any phase.", stats.matches);
        self.gauge("players", "Connected players.", stats.players);
        self.gauge(
            "spectators",
            "Connected spectators and referees.",
            stats.spectators,
        );
        self.gauge("connections", "Connections of any kind.", stats.connections);
        self.gauge(
            "memory_bytes",
            "Histories, snapshots and queues.",
            stats.memory_bytes,
        );
        self.gauge(
            "utilisation_ratio",
            "How busy the busiest worker is.",
            stats.utilisation,
        );
        self.gauge(
            "overloaded",
            "1 while short of CPU.",
            u8::from(stats.overloaded),
        );
        self.gauge("draining", "1 while draining.", u8::from(stats.draining));
    }

    fn matches(&mut self, stats: &Stats) {
        self.counter(
            "matches_started",
            "Matches that started here.",
            stats.started,
        );
        self.counter(
            "failovers",
            "Matches taken over from another relay.",
            stats.failovers,
        );
        self.counter(
            "desyncs",
            "Verdicts on checksums that differed.",
            stats.desyncs,
        );
        self.counter(
            "record_failures",
            "Replays that were cut short.",
            stats.record_failures,
        );
        self.counter(
            "events_dropped",
            "Events that the log had no time for.",
            stats.events_dropped,
        );
        self.counter(
            "wrong_keys",
            "First packets that no secret fits.",
            stats.wrong_keys,
        );
        self.family(
            "refusals_total",
            "counter",
            "Clients turned away, by reason.",
        );
        // Each reason is there from the start, or `increase` would miss its first refusal.
        for kind in (0..256).filter_map(RefusalKind::from_code) {
            let count = stats.refusals.get(&kind).unwrap_or(&0);
            self.sample(
                format!("refusals_total{{reason=\"{}\"}}", kind.name()),
                count,
            );
        }
    }

    fn traffic(&mut self, stats: &Stats) {
        self.counter(
            "packets_sent",
            "Datagrams sent on connections.",
            stats.packets_sent,
        );
        self.counter(
            "packets_received",
            "Authentic datagrams.",
            stats.packets_received,
        );
        self.counter(
            "bare_acks_received",
            "Those without a message.",
            stats.bare_acks_received,
        );
        self.counter(
            "sent_bytes",
            "UDP payload sent on connections.",
            stats.bytes_sent,
        );
        self.counter(
            "received_bytes",
            "Authentic UDP payload.",
            stats.bytes_received,
        );
        self.counter(
            "kernel_drops",
            "Datagrams not read in time.",
            stats.kernel_drops,
        );
        self.counter(
            "send_errors",
            "Datagrams that the system refused.",
            stats.send_errors,
        );
        self.counter(
            "handed_on",
            "Datagrams passed from worker to worker.",
            stats.handed_on,
        );
        self.counter(
            "hand_on_drops",
            "Those that found no room.",
            stats.hand_on_drops,
        );
    }

    fn tick_lateness(&mut self, stats: &Stats) {
        const NAME: &str = "tick_lateness_seconds";
        self.family(NAME, "histogram", "How late ticks ran.");
        let bounds = Stats::LATENESS_BOUNDS
            .iter()
            .map(|bound| bound.as_secs_f64().to_string());
        let mut ticks = 0;
        for (index, bound) in bounds.chain(["+Inf".into()]).enumerate() {
            ticks += stats.tick_lateness.get(index).unwrap_or(&0);
            self.sample(format!("{NAME}_bucket{{le=\"{bound}\"}}"), ticks);
        }
        self.sample(format!("{NAME}_sum"), stats.tick_lateness_sum.as_secs_f64());
        self.sample(format!("{NAME}_count"), ticks);
    }

    fn links(&mut self, matches: &[MatchInfo]) {
        let seats = matches.iter().flat_map(|info| &info.seats);
        let seats = seats.filter(|seat| seat.address.is_some());
        let (round_trips, losses) = seats.map(|seat| (seat.rtt_ms / 1e3, seat.loss)).unzip();
        self.percentiles(
            "round_trip_seconds",
            "The connected players' round trips.",
            round_trips,
        );
        self.percentiles("loss_ratio", "Their loss, in the worse direction.", losses);
    }

    fn delivery(
        &mut self,
        Delivery {
            spool, recipients, ..
        }: &Delivery,
    ) {
        let counts = spool.counts();
        self.gauge(
            "spool_bytes",
            "The room that undelivered results take.",
            counts.bytes,
        );
        self.gauge(
            "spool_full",
            "1 while that keeps new matches out.",
            u8::from(spool.is_full()),
        );
        self.gauge(
            "spool_unwritten",
            "Undelivered results that are in memory only.",
            counts.unwritten,
        );
        self.gauge(
            "spool_damaged",
            "Results on disk that cannot be read.",
            spool.damaged(),
        );
        self.counter(
            "spool_failures",
            "Writes to the spool that failed or hung.",
            spool.failures(),
        );
        self.gauge(
            "output_pending",
            "Results that standard output has not taken.",
            counts.output,
        );
        self.counter(
            "output_failures",
            "Writes to standard output that failed.",
            recipients.output.failures(),
        );
        self.gauge(
            "webhook_pending",
            "Results that the webhook has not taken.",
            counts.webhook,
        );
        if let Some(webhook) = &recipients.webhook {
            self.webhook(webhook);
        }
    }

    fn webhook(&mut self, webhook: &Webhook) {
        self.counter(
            "webhook_delivered",
            "Results delivered.",
            webhook.delivered.load(Relaxed),
        );
        self.counter(
            "webhook_failures",
            "Attempts that failed.",
            webhook.failures.load(Relaxed),
        );
        self.counter("webhook_abandoned", "Always 0: no result is given up.", 0);
    }

    fn percentiles(&mut self, name: &str, help: &str, mut values: Vec<f64>) {
        self.family(name, "gauge", help);
        values.sort_by(f64::total_cmp);
        for percentile in PERCENTILES {
            let rank = (values.len() * percentile).div_ceil(100);
            let value = rank.checked_sub(1).map_or(f64::NAN, |index| values[index]);
            self.sample(format!("{name}{{percentile=\"{percentile}\"}}"), value);
        }
    }

    fn gauge(&mut self, name: &str, help: &str, value: impl Display) {
        self.family(name, "gauge", help);
        self.sample(name, value);
    }

    fn counter(&mut self, name: &str, help: &str, value: u64) {
        let name = format!("{name}_total");
        self.family(&name, "counter", help);
        self.sample(name, value);
    }

    fn family(&mut self, name: &str, kind: &str, help: &str) {
        self.0 += &format!("# HELP relay_{name} {help}\n# TYPE relay_{name} {kind}\n");
    }

    fn sample(&mut self, series: impl Display, value: impl Display) {
        self.0 += &format!("relay_{series} {value}\n");
    }
}
