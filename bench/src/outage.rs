//! `bench outage`: how soon a connection is live again after total loss, and what it sent meanwhile.

use std::time::Duration;

use clap::value_parser;
use fsp::sim::{Link, Rng};

use crate::latency::{self, WARM_UP};
use crate::links::NamedLink;
use crate::peers::{Choice, Lane, Peer};
use crate::report::{Report, Row};
use crate::runs::{for_seeds, millis, percentile};
use crate::wire::{COLLAPSE, Wire};
use crate::workload::Workload;

/// The receiver is live again once it gets a frame that is no older than this.
const LIVE: Duration = Duration::from_millis(150);

#[derive(clap::Args)]
pub(crate) struct Options {
    #[command(flatten)]
    peers: Choice,
    /// The link before and after the outage
    #[arg(long, default_value = "lte")]
    link: NamedLink,
    /// Runs of each peer
    #[arg(long, default_value_t = 20, value_parser = value_parser!(u64).range(1..=1000))]
    seeds: u64,
    /// How long all is lost, in both directions
    #[arg(long, default_value_t = 10, value_parser = value_parser!(u64).range(1..=30))]
    seconds: u64,
}

pub(crate) fn run(options: &Options, report: &mut Report) -> crate::error::Result<()> {
    let NamedLink { name, link } = &options.link;
    for peer in options.peers.announce(Lane::Urgent, report) {
        let runs = for_seeds(options.seeds, |seed| {
            play(peer, link, Duration::from_secs(options.seconds), seed)
        });
        let recovery = |percent| {
            percentile(
                runs.iter()
                    .map(|run| run.map_or(f64::INFINITY, |run| run.recovery_ms)),
                percent,
            )
        };
        let wasted = |percent| percentile(runs.iter().flatten().map(|run| run.wasted_kb), percent);
        report.row(
            Row::default()
                .text("link", name)
                .text("peer", peer.name)
                .number("recovery_p50_ms", recovery(50), 0)
                .number("recovery_max_ms", recovery(100), 0)
                .number("dead_link_p50_kb", wasted(50), 1)
                .number("dead_link_max_kb", wasted(100), 1),
        );
        if peer.is_fsp() && name == "lte" && options.seconds == 10 {
            report.at_most("median time to be live again, ms", recovery(50), 200.0);
            report.at_most("most sent into the dead link, kB", wasted(100), 60.0);
        }
    }
    Ok(())
}

#[derive(Clone, Copy)]
struct Run {
    recovery_ms: f64,
    wasted_kb: f64,
}

fn play(peer: &Peer, link: &Link, outage: Duration, seed: u64) -> Option<Run> {
    // The outage begins anywhere in the cycles of frames and timers.
    let cut = WARM_UP + Duration::from_secs_f64(Rng::new(seed).unit());
    let healed = cut + outage;
    let mut wire = latency::start(
        peer,
        std::slice::from_ref(link),
        Workload::synthetic(healed + COLLAPSE, seed),
        seed,
    )
    .ok()?;
    wire.run_to(cut).ok()?;
    let before = wire.bytes();
    wire.set_cut(true);
    wire.run_to(healed).ok()?;
    let wasted_kb = (wire.bytes() - before) as f64 / 1000.0;
    wire.set_cut(false);
    let is_live = |wire: &Wire| {
        wire.flows[0]
            .arrivals()
            .next_back()
            .is_some_and(|(frame, _)| wire.elapsed() - frame.at <= LIVE)
    };
    let _ = wire.run_until(|wire| is_live(wire) || wire.flows[0].is_done());
    let recovery_ms = if is_live(&wire) {
        millis(wire.elapsed() - healed)
    } else {
        f64::INFINITY
    };
    Some(Run {
        recovery_ms,
        wasted_kb,
    })
}
