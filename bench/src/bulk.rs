//! `bench bulk`: how fast a large transfer goes, and how it treats what shares its link.

use std::time::Duration;

use clap::value_parser;
use fsp::sim::{Direction, Link};

use crate::flow::Flow;
use crate::links::NamedLink;
use crate::peers::{Choice, FSP, Lane, Peer};
use crate::report::{Report, Row};
use crate::runs::{for_seeds, percentile};
use crate::wire::{Collapsed, Wire};
use crate::workload::Workload;

const BYTES: u64 = 10_000_000;
const QUEUE_PACKETS: usize = 50;

/// Random loss in percent on the standard link, and the Mbit/s that FSP is held to at it.
const TARGETS: [(u8, f64); 3] = [(0, 9.0), (1, 8.8), (5, 8.3)];

/// The second of two flows finds the link already full.
const HEAD_START: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub(crate) struct Options {
    #[command(flatten)]
    peers: Choice,
    /// Links by name, or trace:PATH [default: 10 Mbit/s, 40 ms round trip, 0%, 1% and 5% loss]
    #[arg(long = "link", value_name = "LINK", value_delimiter = ',')]
    links: Vec<NamedLink>,
    /// Limit those links to this many Mbit/s, behind a 50-packet queue
    #[arg(long, requires = "links", value_parser = value_parser!(u64).range(1..=100_000))]
    mbit: Option<u64>,
    /// The size of the transfer
    #[arg(long, default_value_t = BYTES, value_parser = value_parser!(u64).range(1..=1_000_000_000))]
    bytes: u64,
    /// Runs of each peer on each link
    #[arg(long, default_value_t = 5, value_parser = value_parser!(u64).range(1..=1000))]
    seeds: u64,
}

impl Options {
    /// Each link, with the throughput that it must reach if it has a target.
    fn cases(&self) -> Vec<(NamedLink, Option<f64>)> {
        let standard = |(percent, target): (u8, f64)| {
            let link = Link::perfect()
                .delay(Duration::from_millis(20))
                .rate(10_000_000, QUEUE_PACKETS);
            let link = link.loss(f64::from(percent) / 100.0);
            (
                NamedLink {
                    name: format!("{percent}% loss"),
                    link,
                },
                (self.bytes == BYTES).then_some(target),
            )
        };
        let chosen = |mut named: NamedLink| {
            if let Some(mbit) = self.mbit {
                named.link = named.link.rate(mbit * 1_000_000, QUEUE_PACKETS);
            }
            (named, None)
        };
        if self.links.is_empty() {
            TARGETS.map(standard).into()
        } else {
            self.links.iter().cloned().map(chosen).collect()
        }
    }

    /// The median and the worst of a figure over the seeds. A collapsed run is the worst there is.
    fn spread(&self, run: impl Fn(u64) -> Result<f64, Collapsed> + Sync) -> [Option<f64>; 2] {
        let values = for_seeds(self.seeds, |seed| run(seed).unwrap_or(f64::INFINITY));
        [50, 100].map(|percent| percentile(values.iter().copied(), percent))
    }
}

pub(crate) fn run(options: &Options, report: &mut Report) -> crate::error::Result<()> {
    let peers = options.peers.announce(Lane::Bulk, report);
    let cases = options.cases();
    for (link, target) in &cases {
        for peer in peers {
            throughput(
                peer,
                link,
                target.filter(|_| peer.is_fsp()),
                options,
                report,
            );
        }
    }
    if peers.iter().any(|peer| peer.is_fsp()) {
        for (link, target) in &cases {
            neighbours(link, target.is_some(), options, report);
        }
    }
    Ok(())
}

fn throughput(
    peer: &Peer,
    named: &NamedLink,
    target: Option<f64>,
    options: &Options,
    report: &mut Report,
) {
    let NamedLink { name, link } = named;
    let runs = for_seeds(options.seeds, |seed| {
        transfer(peer, link, options.bytes as usize, seed).ok()
    });
    let seconds = |percent| {
        percentile(
            runs.iter()
                .map(|run| run.map_or(f64::INFINITY, |run| run.seconds)),
            percent,
        )
    };
    let mbit_per_s = seconds(50).map(|seconds| options.bytes as f64 * 8e-6 / seconds);
    let drops = percentile(runs.iter().flatten().map(|run| run.queue_drop_percent), 50);
    report.row(
        Row::default()
            .text("link", name)
            .text("peer", peer.name)
            .number("mbit_per_s", mbit_per_s, 2)
            .number("p50_s", seconds(50), 2)
            .number("max_s", seconds(100), 2)
            .number("queue_drop_percent", drops, 1),
    );
    if peer.is_fsp() && (name.as_str(), options.bytes, options.mbit) == ("lte", 100_000, None) {
        report.at_most("lte: seconds for 100 kB", seconds(50), 0.35);
    }
    if let Some(target) = target {
        report.at_least(format_args!("{name}: Mbit/s"), mbit_per_s, target);
        report.at_most(format_args!("{name}: dropped at the queue, %"), drops, 3.0);
    }
}

fn neighbours(named: &NamedLink, has_targets: bool, options: &Options, report: &mut Report) {
    let NamedLink { name, link } = named;
    let bytes = options.bytes as usize;
    let [ratio, worst_ratio] = options.spread(|seed| share_ratio(link, bytes, seed));
    let urgent_p99 = |beside: bool| {
        let runs = for_seeds(options.seeds, |seed| {
            urgent_delays(link, beside.then_some(bytes), seed).ok()
        });
        percentile(runs.into_iter().collect::<Option<Vec<_>>>()?.concat(), 99)
    };
    let (alone, beside) = (urgent_p99(false), urgent_p99(true));
    report.row(
        Row::default()
            .text("link", name)
            .text("peer", FSP.name)
            .number("two_flows_ratio_p50", ratio, 2)
            .number("two_flows_ratio_max", worst_ratio, 2)
            .number("urgent_alone_p99_ms", alone, 1)
            .number("urgent_beside_p99_ms", beside, 1),
    );
    if (name.as_str(), options.mbit) == ("bad", Some(10)) {
        report.at_most("bad: urgent p99 beside bulk, ms", beside, 200.0);
    }
    if has_targets {
        report.at_most(
            format_args!("{name}: the faster of two flows over the slower"),
            worst_ratio,
            2.0,
        );
        let rise = beside.zip(alone).map(|(beside, alone)| beside - alone);
        report.at_most(
            format_args!("{name}: rise of urgent p99 beside bulk, ms"),
            rise,
            20.0,
        );
    }
}

#[derive(Clone, Copy)]
struct Transfer {
    seconds: f64,
    queue_drop_percent: f64,
}

fn transfer(peer: &Peer, link: &Link, bytes: usize, seed: u64) -> Result<Transfer, Collapsed> {
    let mut wire = Wire::connect(peer, Lane::Bulk, 1, link, seed)?;
    wire.flows.push(Flow::transfer(Duration::ZERO, bytes));
    wire.run_until(|wire| wire.flows[0].is_done())?;
    let downlink = wire.downlink();
    Ok(Transfer {
        seconds: wire.elapsed().as_secs_f64(),
        queue_drop_percent: 100.0 * downlink.dropped as f64 / downlink.packets as f64,
    })
}

/// How unevenly two connections share the link while both send. On odd seeds one starts late.
fn share_ratio(link: &Link, bytes: usize, seed: u64) -> Result<f64, Collapsed> {
    let late = HEAD_START * (seed % 2) as u32;
    let mut wire = Wire::connect(FSP, Lane::Bulk, 2, link, seed)?;
    wire.flows.extend([
        Flow::transfer(Duration::ZERO, bytes),
        Flow::transfer(late, bytes),
    ]);
    wire.flows[1].connection = 1;
    wire.run_to(late)?;
    let lead = wire.flows[0].bytes_arrived();
    wire.run_until(|wire| wire.flows.iter().any(Flow::is_done))?;
    let ratio =
        (wire.flows[0].bytes_arrived() - lead) as f64 / wire.flows[1].bytes_arrived() as f64;
    Ok(ratio.max(ratio.recip()))
}

/// The delays of a match's frames while a transfer of `bytes` runs, from its first packet to its
/// last, on the same connection and in the same direction. With no transfer, those of a minute.
fn urgent_delays(link: &Link, bytes: Option<usize>, seed: u64) -> Result<Vec<f64>, Collapsed> {
    let start = crate::latency::WARM_UP;
    let length = Duration::from_secs(if bytes.is_some() { 3600 } else { 60 });
    let mut wire = Wire::connect(FSP, Lane::Urgent, 1, link, seed)?;
    let frames = Workload::synthetic(start + length, seed).frames;
    wire.flows
        .push(Flow::new(Lane::Urgent, Direction::Down, frames));
    wire.flows
        .extend(bytes.map(|bytes| Flow::transfer(start, bytes)));
    wire.run_until(|wire| wire.flows.iter().any(Flow::is_done))?;
    Ok(wire.flows[0].delays(start).collect())
}
