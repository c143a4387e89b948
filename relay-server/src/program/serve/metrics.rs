//! The relay's numbers in Prometheus's text format. No name or label comes from a peer.

use std::fmt::Display;
use std::sync::atomic::Ordering::Relaxed;

use frame_sync_proto::RefusalKind;
use fsp::Carrier;
use relay_server::{MatchInfo, Stats, WebStats};

use super::service::{OUTCOMES, Service};

pub(super) const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

const LATENESS: &str = "tick_lateness_seconds";
const PERCENTILES: [usize; 4] = [50, 90, 99, 100];

pub(super) fn render(service: &Service) -> String {
    let (mut page, stats) = (Page::default(), service.server.stats());
    page.plain_metrics(service, &stats);
    page.family("results_total", "Results, by how far the players agreed.");
    for (kind, count) in OUTCOMES.iter().zip(&service.results) {
        let status = kind.name();
        page.sample(
            format!("results_total{{status=\"{status}\"}}"),
            count.load(Relaxed),
        );
    }
    page.family("refusals_total", "Clients turned away, by reason.");
    // Each reason is there from the start, or `increase` would miss its first refusal.
    for kind in (0..256).filter_map(RefusalKind::from_code) {
        let (reason, count) = (kind.name(), stats.refusals.get(&kind).unwrap_or(&0));
        page.sample(format!("refusals_total{{reason=\"{reason}\"}}"), count);
    }
    page.tick_lateness(&stats);
    let matches = service.server.matches();
    page.links(&matches);
    page.carriers(&matches);
    if let Some(web) = service.server.web_stats() {
        page.web(&web);
    }
    page.0
}

#[derive(Default)]
struct Page(String);

impl Page {
    /// The metrics without labels, a row each.
    #[rustfmt::skip]
    fn plain_metrics(&mut self, service: &Service, stats: &Stats) {
        let (spool, recipients) = (&service.delivery.spool, &service.delivery.recipients);
        let counts = spool.counts();
        self.rows(&[
            ("match_limit", "The most matches that are allowed.", &service.match_limit),
            ("matches", "Matches in any phase.", &stats.matches),
            ("rooms", "Rooms.", &stats.rooms),
            ("room_members", "Their connected members.", &stats.room_members),
            ("rooms_opened_total", "Rooms made here, or brought back.", &stats.rooms_opened),
            ("players", "Connected players.", &stats.players),
            ("spectators", "Connected spectators and referees.", &stats.spectators),
            ("connections", "Connections of any kind.", &stats.connections),
            ("memory_bytes", "Histories, snapshots and queues.", &stats.memory_bytes),
            ("utilisation_ratio", "How busy the busiest worker is.", &stats.utilisation),
            ("overloaded", "1 while short of CPU.", &u8::from(stats.overloaded)),
            ("draining", "1 while draining.", &u8::from(stats.draining)),
            ("spool_bytes", "The room that undelivered results take.", &counts.bytes),
            ("spool_full", "1 while the spool keeps new matches out.", &u8::from(spool.is_full())),
            ("spool_unwritten", "Undelivered results that are in memory only.", &counts.unwritten),
            ("spool_damaged", "Results on disk that cannot be read.", &spool.damaged()),
            ("output_pending", "Results that standard output has not taken.", &counts.output),
            ("webhook_pending", "Results that the webhook has not taken.", &counts.webhook),
            ("matches_started_total", "Matches that started here.", &stats.started),
            ("failovers_total", "Matches taken over from another relay.", &stats.failovers),
            ("desyncs_total", "Verdicts on checksums that differed.", &stats.desyncs),
            ("record_failures_total", "Replays that were cut short.", &stats.record_failures),
            ("events_dropped_total", "Events that the log had no time for.", &stats.events_dropped),
            ("wrong_keys_total", "First packets that no secret fits.", &stats.wrong_keys),
            ("packets_sent_total", "Datagrams sent on connections.", &stats.packets_sent),
            ("packets_received_total", "Authentic datagrams.", &stats.packets_received),
            ("bare_acks_received_total", "Those without a message.", &stats.bare_acks_received),
            ("sent_bytes_total", "UDP payload sent on connections.", &stats.bytes_sent),
            ("received_bytes_total", "Authentic UDP payload.", &stats.bytes_received),
            ("kernel_drops_total", "Datagrams not read in time.", &stats.kernel_drops),
            ("send_errors_total", "Datagrams that the system refused.", &stats.send_errors),
            ("handed_on_total", "Datagrams passed from worker to worker.", &stats.handed_on),
            ("hand_on_drops_total", "Those that found no room.", &stats.hand_on_drops),
            ("spool_failures_total", "Writes to the spool that failed or hung.", &spool.failures()),
            ("output_failures_total", "Writes to standard output that failed.", &recipients.output.failures()),
        ]);
        if let Some(webhook) = &recipients.webhook {
            self.rows(&[
                ("webhook_delivered_total", "Results delivered.", &webhook.delivered.load(Relaxed)),
                ("webhook_failures_total", "Attempts that failed.", &webhook.failures.load(Relaxed)),
                ("webhook_abandoned_total", "Always 0: no result is given up.", &0),
            ]);
        }
    }

    #[rustfmt::skip]
    fn web(&mut self, web: &WebStats) {
        self.family("web_sockets", "Open web sockets, by carrier.");
        self.sample("web_sockets{carrier=\"websocket\"}", web.websockets);
        self.sample("web_sockets{carrier=\"webtransport\"}", web.webtransports);
        self.rows(&[
            ("web_certificate_stale", "1 while the certificate's files cannot be used.", &u8::from(web.stale_certificate)),
            ("web_refused_total", "Web sockets that a limit kept out.", &web.refused),
            ("web_failed_handshakes_total", "Those whose handshake failed or hung.", &web.failed_handshakes),
            ("web_expired_total", "Those closed for having no connection, or not reading.", &web.expired),
            ("web_drops_total", "Datagrams for web clients that found no room.", &web.dropped),
        ]);
    }

    fn carriers(&mut self, matches: &[MatchInfo]) {
        self.family("carrier_players", "Connected players, by carrier.");
        for carrier in [Carrier::Udp, Carrier::WebTransport, Carrier::WebSocket] {
            let seats = matches.iter().flat_map(|info| &info.seats);
            let count = seats.filter(|seat| seat.carrier == Some(carrier)).count();
            self.sample(format!("carrier_players{{carrier=\"{carrier}\"}}"), count);
        }
    }

    fn tick_lateness(&mut self, stats: &Stats) {
        self.family(LATENESS, "How late ticks ran.");
        let bounds = Stats::LATENESS_BOUNDS
            .iter()
            .map(|bound| bound.as_secs_f64().to_string());
        let mut ticks = 0;
        for (index, bound) in bounds.chain(["+Inf".into()]).enumerate() {
            ticks += stats.tick_lateness.get(index).unwrap_or(&0);
            self.sample(format!("{LATENESS}_bucket{{le=\"{bound}\"}}"), ticks);
        }
        self.sample(
            format!("{LATENESS}_sum"),
            stats.tick_lateness_sum.as_secs_f64(),
        );
        self.sample(format!("{LATENESS}_count"), ticks);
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

    fn percentiles(&mut self, name: &str, help: &str, mut values: Vec<f64>) {
        self.family(name, help);
        values.sort_by(f64::total_cmp);
        for percentile in PERCENTILES {
            let rank = (values.len() * percentile).div_ceil(100);
            let value = rank.checked_sub(1).map_or(f64::NAN, |index| values[index]);
            self.sample(format!("{name}{{percentile=\"{percentile}\"}}"), value);
        }
    }

    fn rows(&mut self, rows: &[(&str, &str, &dyn Display)]) {
        for (name, help, value) in rows {
            self.family(name, help);
            self.sample(name, value);
        }
    }

    /// By Prometheus's convention, the names of counters end in `_total`.
    fn family(&mut self, name: &str, help: &str) {
        let kind = match name {
            LATENESS => "histogram",
            _ if name.ends_with("_total") => "counter",
            _ => "gauge",
        };
        self.0 += &format!("# HELP relay_{name} {help}\n# TYPE relay_{name} {kind}\n");
    }

    fn sample(&mut self, series: impl Display, value: impl Display) {
        self.0 += &format!("relay_{series} {value}\n");
    }
}
