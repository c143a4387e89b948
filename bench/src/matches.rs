//! `bench matches` and `bench rejoin`: recorded matches, played whole by a real relay and real
//! clients in virtual time. A run panics, and tells its story, if the promise of lockstep is broken.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::value_parser;
use test_kit::{Bot, Game, Link, Samples, Script, Seat, World, secs};

use crate::links::NamedLink;
use crate::report::{Report, Row};
use crate::runs::{for_seeds, millis};

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Files of time_ms,player,payload_hex
    #[arg(long, value_name = "F.csv", required = true, num_args = 1..)]
    script: Vec<PathBuf>,
    /// The links, by name or as trace:PATH
    #[arg(long, value_delimiter = ',', default_values = Link::NAMES)]
    link: Vec<NamedLink>,
}

#[derive(clap::Args)]
pub(crate) struct RejoinOptions {
    /// A file of time_ms,player,payload_hex
    #[arg(long, value_name = "F.csv")]
    script: PathBuf,
    /// When seat 0 is killed and started again
    #[arg(long, default_value_t = 540, value_parser = value_parser!(u64).range(1..=40_000))]
    seconds: u64,
    /// Runs of each kind
    #[arg(long, default_value_t = 5, value_parser = value_parser!(u64).range(1..=1000))]
    seeds: u64,
}

/// A script that has commands, and its name.
pub(crate) fn read(path: &Path) -> crate::error::Result<(String, Script)> {
    let script = Script::read(path)?;
    if script.cues().is_empty() {
        return Err(format!("the script {path:?} holds no commands").into());
    }
    Ok((
        path.file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .into(),
        script,
    ))
}

pub(crate) fn run(options: &Options, report: &mut Report) -> crate::error::Result<()> {
    report.note(
        "A delay is from sending a command to executing it, in a game that updates at 60 Hz.",
    );
    let (mut drops, mut missing) = (0, 0);
    for path in &options.script {
        let (name, script) = read(path)?;
        let links = &options.link;
        for run in for_seeds(links.len() as u64, |n| {
            play(&name, &script, &links[n as usize - 1])
        }) {
            drops += run.drops;
            missing += script.cues().len().abs_diff(run.executed);
            report.row(run.row);
        }
    }
    report.at_most("seats that dropped", drops as f64, 0.0);
    report.at_most("commands that were not executed", missing as f64, 0.0);
    Ok(())
}

struct Run {
    row: Row,
    drops: usize,
    executed: usize,
}

fn play(name: &str, script: &Script, link: &NamedLink) -> Run {
    let mut world = World::with_players(script.players())
        .link(link.link.clone())
        .seed(1)
        .start();
    world.play(script);
    world.finish();
    let delays: Samples = world
        .bots()
        .flat_map(|bot| bot.delays().as_slice().to_vec())
        .collect();
    let (drops, executed) = (
        world.bots().map(Bot::drops).sum(),
        world.executed_by(Seat(0)).len(),
    );
    let stats = || world.bots().map(|bot| bot.client.stats());
    let stalled = stats().map(|stats| stats.stalled_updates).sum::<u64>() as f64;
    let updates = stats().map(|stats| stats.updates).sum::<u64>() as f64;
    let row = Row::default()
        .text("match", name)
        .number("commands", executed as f64, 0)
        .number("delay_p50_ms", millis(delays.median()), 0)
        .number("delay_p99_ms", millis(delays.percentile(99)), 0)
        .number("delay_max_ms", millis(delays.max()), 0)
        .number("stall_percent", 100.0 * stalled / updates, 2)
        .number("drops", drops as f64, 0)
        .text("link", &link.name);
    Run {
        row,
        drops,
        executed,
    }
}

pub(crate) fn run_rejoin(options: &RejoinOptions, report: &mut Report) -> crate::error::Result<()> {
    report.note("On lte limited to 10 Mbit/s, from the app's start until its game is live.");
    let (name, script) = read(&options.script)?;
    for (source, game) in [
        ("history", Game::default().without_snapshots()),
        ("snapshot", Game::default()),
    ] {
        let times = for_seeds(options.seeds, |seed| {
            rejoin(&script, &game, secs(options.seconds), seed)
        });
        let times = Samples::from_iter(times);
        report.row(
            Row::default()
                .text("from", source)
                .number("live_p50_ms", millis(times.median()), 0)
                .number("live_max_ms", millis(times.max()), 0)
                .text("match", &name),
        );
        report.at_most(
            format_args!("slowest rejoin from {source}, ms"),
            millis(times.max()),
            5000.0,
        );
    }
    Ok(())
}

fn rejoin(script: &Script, game: &Game, at: Duration, seed: u64) -> Duration {
    let link = Link::lte().rate(10_000_000, 100);
    let mut world = World::with_players(script.players())
        .link(link)
        .game(game.clone())
        .seed(seed)
        .start();
    world.play(&script.clone().before(at + secs(10)));
    world.run(at);
    let id = world.restart(Seat(0));
    // Live is within five frames of the relay, whatever the client says of itself.
    let time = world.wait_for("the rejoin", secs(120), |world| {
        let frame = world.bot(id).frame().map_or(0, |frame| frame.0);
        world.bot(id).is_live() && frame + 5 >= world.relay(0).matches()[0].frames
    });
    world.finish();
    time
}
