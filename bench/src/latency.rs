//! `bench latency`: how long frames and commands take, and what that costs in bytes.

use std::path::PathBuf;
use std::time::Duration;

use clap::value_parser;
use fsp::sim::{Direction, Link};

use crate::chart::{self, Figures};
use crate::error::Result;
use crate::flow::Flow;
use crate::links::NamedLink;
use crate::peers::{self, Choice, Lane, Peer};
use crate::report::{Report, Row};
use crate::runs::{for_seeds, millis, percentile};
use crate::wire::{COLLAPSE, Collapsed, Wire};
use crate::workload::{Recording, Workload};

pub(crate) const WARM_UP: Duration = Duration::from_secs(10);

/// What FSP is held to on each link: frame and command p99 in ms, and bytes a second.
const TARGETS: [(&str, f64, f64, f64); 7] = [
    ("lan", 2.0, 2.0, 3_100.0),
    ("wifi", 18.0, 18.0, 5_800.0),
    ("lte", 55.0, 55.0, 10_000.0),
    ("bad", 110.0, 110.0, 17_000.0),
    ("far", 170.0, 170.0, 19_500.0),
    ("burst", 150.0, 185.0, 10_000.0),
    ("narrow", 270.0, 270.0, 6_300.0),
];

#[derive(clap::Args)]
pub(crate) struct Options {
    #[command(flatten)]
    peers: Choice,
    /// Links by name, or trace:PATH for the pair PATH.up and PATH.down
    #[arg(long = "link", value_name = "LINK", value_delimiter = ',', default_values = Link::NAMES)]
    links: Vec<NamedLink>,
    /// Runs of each peer on each link
    #[arg(long, default_value_t = 5, value_parser = value_parser!(u64).range(1..=1000))]
    seeds: u64,
    /// Virtual minutes of each run, after 10 s of warm-up
    #[arg(long, default_value_t = 30, value_parser = value_parser!(u64).range(1..=720))]
    minutes: u64,
    /// Play this recorded match (time_ms,player,payload_hex), each run as another player
    #[arg(long, value_name = "F.csv", conflicts_with = "minutes")]
    script: Option<PathBuf>,
    /// Draw delay against bytes into this file
    #[arg(long, value_name = "F.svg")]
    chart: Option<PathBuf>,
}

pub(crate) fn run(options: &Options, report: &mut Report) -> Result<()> {
    let recording = options.script.as_deref().map(Recording::read).transpose()?;
    let peers = options.peers.announce(Lane::Urgent, report);
    report.note(format_args!(
        "A run that falls {} s behind is stopped as collapsed, and has no delay figures.",
        COLLAPSE.as_secs()
    ));
    let mut panels = Vec::new();
    for NamedLink { name, link } in &options.links {
        let mut results = Vec::new();
        for peer in peers {
            let figures = measure(peer, link, options, recording.as_ref());
            report.row(
                Row::default()
                    .text("link", name)
                    .text("peer", peer.name)
                    .number("frame_p50_ms", figures.frame_p50, 1)
                    .number("frame_p99_ms", figures.frame_p99, 1)
                    .number("command_p99_ms", figures.command_p99, 1)
                    .number("bytes_per_s", figures.bytes_per_s, 0),
            );
            results.push(figures);
        }
        judge(name, &results, recording.is_none(), report);
        panels.push((name.as_str(), results));
    }
    if let Some(path) = &options.chart {
        std::fs::write(path, chart::draw(&panels))
            .map_err(|error| format!("cannot write the chart {}: {error}", path.display()))?;
    }
    Ok(())
}

fn measure(
    peer: &'static Peer,
    link: &Link,
    options: &Options,
    recording: Option<&Recording>,
) -> Figures {
    let end =
        WARM_UP + recording.map_or(Duration::from_secs(60 * options.minutes), Recording::length);
    let runs = for_seeds(options.seeds, |seed| {
        let workload = recording.map_or_else(
            || Workload::synthetic(end, seed),
            |recording| recording.workload(WARM_UP, seed),
        );
        let mut run = Run::default();
        run.collapsed = run.play(peer, link, workload, end, seed).is_err();
        run
    });
    let sound = runs.iter().all(|run| !run.collapsed);
    let delay = |delays: fn(&Run) -> &Vec<f64>, percent| {
        percentile(runs.iter().flat_map(delays).copied(), percent).filter(|_| sound)
    };
    let seconds: f64 = runs.iter().map(|run| run.time.as_secs_f64()).sum();
    Figures {
        peer,
        frame_p50: delay(|run| &run.frames, 50),
        frame_p99: delay(|run| &run.frames, 99),
        command_p99: delay(|run| &run.commands, 99),
        bytes_per_s: runs.iter().map(|run| run.bytes as f64).sum::<f64>() / seconds,
    }
}

/// A connection that is about to carry `workload`: frames in its first flow, commands in its second.
pub(crate) fn start(
    peer: &Peer,
    link: &Link,
    workload: Workload,
    seed: u64,
) -> std::result::Result<Wire, Collapsed> {
    let mut wire = Wire::connect(peer, Lane::Urgent, 1, link, seed)?;
    wire.flows
        .push(Flow::new(Lane::Urgent, Direction::Down, workload.frames));
    wire.flows
        .push(Flow::new(Lane::Urgent, Direction::Up, workload.commands));
    Ok(wire)
}

#[derive(Default)]
struct Run {
    frames: Vec<f64>,
    commands: Vec<f64>,
    bytes: u64,
    time: Duration,
    collapsed: bool,
}

impl Run {
    fn play(
        &mut self,
        peer: &Peer,
        link: &Link,
        workload: Workload,
        end: Duration,
        seed: u64,
    ) -> std::result::Result<(), Collapsed> {
        let mut wire = start(peer, link, workload, seed)?;
        wire.run_to(WARM_UP)?;
        let before = wire.bytes();
        let outcome = wire.run_to(end);
        (self.bytes, self.time) = (wire.bytes() - before, wire.elapsed() - WARM_UP);
        outcome?;
        wire.run_until(|wire| wire.flows.iter().all(Flow::is_done))?;
        self.frames = wire.flows[0].delays(WARM_UP).collect();
        self.commands = wire.flows[1].delays(WARM_UP).collect();
        Ok(())
    }
}

fn judge(link: &str, results: &[Figures], synthetic: bool, report: &mut Report) {
    let Some(ours) = results.iter().find(|figures| figures.peer.is_fsp()) else {
        return;
    };
    let Some(&(_, frame, command, bytes)) =
        TARGETS.iter().find(|target| synthetic && target.0 == link)
    else {
        let what = format_args!("{link}: no collapse; frame p99, ms");
        return report.at_most(what, ours.frame_p99, millis(COLLAPSE));
    };
    report.at_most(format_args!("{link}: frame p99, ms"), ours.frame_p99, frame);
    report.at_most(
        format_args!("{link}: command p99, ms"),
        ours.command_p99,
        command,
    );
    report.at_most(format_args!("{link}: bytes/s"), ours.bytes_per_s, bytes);
    if results.len() == peers::ALL.len() {
        judge_beside_best_peer(link, ours, results, report);
    }
}

/// The best peer is the one with the lowest frame p99, and of two that tie, the thriftier.
fn judge_beside_best_peer(link: &str, ours: &Figures, results: &[Figures], report: &mut Report) {
    let others = results.iter().filter(|figures| !figures.peer.is_fsp());
    let delays = others.filter_map(|best| Some((best, best.frame_p99?, best.command_p99?)));
    let rank = |(best, frame, _): &(&Figures, f64, f64)| {
        ((frame * 10.0).round() as u64, best.bytes_per_s as u64)
    };
    let Some((best, frame, command)) = delays.min_by_key(rank) else {
        return;
    };
    let level = |theirs: f64| (theirs * 1.05).max(theirs + 1.0);
    let (frame, command) = match link {
        "bad" => (frame * 0.85, command * 0.85),
        "burst" => (level(frame), level(command).max(175.0)),
        "narrow" => (level(frame), level(command).max(150.0)),
        _ => (level(frame), level(command)),
    };
    let beside = format!("{link}, beside {}", best.peer.name);
    report.at_most(
        format_args!("{beside}: frame p99, ms"),
        ours.frame_p99,
        frame,
    );
    report.at_most(
        format_args!("{beside}: command p99, ms"),
        ours.command_p99,
        command,
    );
    if link != "lan" {
        report.at_most(
            format_args!("{beside}: bytes/s"),
            ours.bytes_per_s,
            best.bytes_per_s,
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn play(peer: &Peer, link: &Link) -> std::result::Result<Run, Collapsed> {
        let (mut run, end) = (Run::default(), WARM_UP * 2);
        run.play(peer, link, Workload::synthetic(end, 1), end, 1)
            .map(|()| run)
    }

    #[test]
    fn on_a_clean_link_every_peer_takes_just_the_links_delay() {
        for peer in peers::ALL {
            let run =
                play(peer, &Link::perfect().delay(Duration::from_millis(7))).expect(peer.name);
            assert_eq!(run.frames.len(), 152, "{}", peer.name);
            assert_eq!(percentile(run.frames, 99), Some(7.0), "{}", peer.name);
            assert_eq!(percentile(run.commands, 99), Some(7.0), "{}", peer.name);
        }
    }

    #[test]
    fn a_dead_link_ends_the_run_as_collapsed() {
        for peer in peers::ALL {
            assert!(
                play(peer, &Link::perfect().loss(1.0)).is_err(),
                "{}",
                peer.name
            );
        }
    }
}
