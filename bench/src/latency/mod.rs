//! `bench latency`: how long frames and commands take, and what that costs in bytes.

mod targets;

use std::path::PathBuf;
use std::time::Duration;

use clap::value_parser;
use fsp::sim::{Direction, Link};

use crate::chart::{self, Figures};
use crate::error::Result;
use crate::flow::Flow;
use crate::links::NamedPaths;
use crate::peers::{Choice, Lane, Peer};
use crate::report::{Report, Row};
use crate::runs::{for_seeds, percentile};
use crate::wire::{COLLAPSE, Collapsed, Wire};
use crate::workload::{Recording, Workload};

pub(crate) const WARM_UP: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub(crate) struct Options {
    #[command(flatten)]
    peers: Choice,
    /// Links by name, random:SEED, or trace:PATH for the pair PATH.up and PATH.down. A+B gives
    /// FSP two paths, and the peers the first
    #[arg(long = "link", value_name = "LINK", value_delimiter = ',', default_values = Link::NAMES)]
    links: Vec<NamedPaths>,
    /// In their place, this many random links
    #[arg(long, value_name = "N", conflicts_with_all = ["links", "chart"], value_parser = value_parser!(u64).range(1..=10_000))]
    random: Option<u64>,
    /// The seed of the first random link
    #[arg(long, value_name = "SEED", default_value_t = 1, requires = "random")]
    first: u32,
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
    let random =
        |count| (0..count).map(|index| NamedPaths::random(u64::from(options.first) + index));
    let cases = (options.random).map_or(options.links.clone(), |count| random(count).collect());
    for NamedPaths { name, links } in &cases {
        let mut results = Vec::new();
        for peer in peers {
            let figures = measure(peer, links, options, recording.as_ref());
            report.row(
                Row::default()
                    .text("link", name)
                    .text("peer", peer.name)
                    .number("frame_p50_ms", figures.frame_p50, 1)
                    .number("frame_p99_ms", figures.frame_p99, 1)
                    .number("command_p99_ms", figures.command_p99, 1)
                    .number("bytes_per_s", figures.bytes_per_s, 0)
                    .number("packets_down_per_s", figures.packets_down_per_s, 1)
                    .number("second_path_percent", figures.second_path_percent, 1),
            );
            results.push(figures);
        }
        if options.random.is_none() {
            targets::judge(name, &results, recording.is_none(), report);
        }
        panels.push((name.as_str(), results));
    }
    if options.random.is_some() {
        targets::judge_random(&panels, report);
    }
    if let Some(path) = &options.chart {
        std::fs::write(path, chart::draw(&panels))
            .map_err(|error| format!("cannot write the chart {}: {error}", path.display()))?;
    }
    Ok(())
}

fn measure(
    peer: &'static Peer,
    links: &[Link],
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
        run.collapsed = run.play(peer, links, workload, end, seed).is_err();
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
        second_path_percent: 100.0 * runs.iter().map(|run| run.second_path_share).sum::<f64>()
            / runs.len() as f64,
        packets_down_per_s: runs.iter().map(|run| run.packets_down as f64).sum::<f64>() / seconds,
    }
}

/// A connection that is about to carry `workload`: frames in its first flow, commands in its second.
pub(crate) fn start(
    peer: &Peer,
    links: &[Link],
    workload: Workload,
    seed: u64,
) -> std::result::Result<Wire, Collapsed> {
    let mut wire = Wire::connect_over(peer, Lane::Urgent, 1, links, seed)?;
    wire.align(Duration::from_secs(5))?;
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
    packets_down: u64,
    second_path_share: f64,
    time: Duration,
    collapsed: bool,
}

impl Run {
    fn play(
        &mut self,
        peer: &Peer,
        links: &[Link],
        workload: Workload,
        end: Duration,
        seed: u64,
    ) -> std::result::Result<(), Collapsed> {
        let mut wire = start(peer, links, workload, seed)?;
        wire.run_to(WARM_UP)?;
        let (before, packets_before) = (wire.bytes(), wire.downlink().packets);
        let outcome = wire.run_to(end);
        self.second_path_share = wire.bytes_from_path(1) as f64 / wire.bytes() as f64;
        self.packets_down = wire.downlink().packets - packets_before;
        (self.bytes, self.time) = (wire.bytes() - before, wire.elapsed() - WARM_UP);
        outcome?;
        wire.run_until(|wire| wire.flows.iter().all(Flow::is_done))?;
        self.frames = wire.flows[0].delays(WARM_UP).collect();
        self.commands = wire.flows[1].delays(WARM_UP).collect();
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::peers;

    fn play(peer: &Peer, link: &Link) -> std::result::Result<Run, Collapsed> {
        let (mut run, end) = (Run::default(), WARM_UP * 2);
        run.play(
            peer,
            std::slice::from_ref(link),
            Workload::synthetic(end, 1),
            end,
            1,
        )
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
