//! A top-down action game for one to eight players, in lockstep.
//!
//! `logic` is the simulation, `draw` shows it, and `screens` ties both to a client.

mod draw;
mod headless;
mod logic;
mod screens;
mod seat_file;
mod venue;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser, Subcommand, value_parser};
use frame_sync_client::{Link, Replay};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// A top-down action game for 1 to 8 players. With no command, it opens its menu.
#[derive(Parser)]
#[command(version)]
struct Options {
    #[command(subcommand)]
    mode: Option<Mode>,
    /// Bots to play against; with --headless, the players [default: 3; with --headless, 4]
    #[arg(long, global = true, value_name = "N", value_parser = value_parser!(u8).range(0..=8))]
    bots: Option<u8>,
    /// Simulate a link: lan, wifi, lte, bad, far, burst, narrow or trace:PATH
    #[arg(long, global = true)]
    link: Option<Link>,
    /// Open no window and announce nothing: bots play through a relay, or a replay is verified
    #[arg(long, global = true)]
    headless: bool,
    /// The length of a match [default: 180; with --headless, 10]
    #[arg(long, global = true, value_name = "S", value_parser = value_parser!(u16).range(1..=3600))]
    seconds: Option<u16>,
    /// Your name [default: your login]
    #[arg(long, global = true)]
    name: Option<String>,
    /// Keeps your ticket in this file while you play. Given again after a crash, it gets your ship back
    #[arg(long, global = true, value_name = "FILE")]
    seat_file: Option<PathBuf>,
    /// Record the match; a rematch goes to a numbered file beside it
    #[arg(long, global = true, value_name = "FILE")]
    record: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Mode {
    /// Host a game and announce it on the LAN
    Host,
    /// List the games on the LAN, or join the one at an address
    Join {
        /// A host, with a port if it is not 7777
        #[arg(value_name = "ADDR")]
        address: Option<String>,
    },
    /// Watch a recorded match
    Replay {
        /// What --record wrote
        file: PathBuf,
    },
}

fn read_replay(path: &Path) -> Result<Replay> {
    let named = |error: &dyn std::fmt::Display| format!("cannot play {path:?}: {error}");
    let replay = Replay::read(path).map_err(|error| named(&error))?;
    let build = replay.params().build();
    if build != logic::BUILD {
        return Err(named(&format!(
            "it was recorded by {build:?}, and this is {:?}",
            logic::BUILD
        ))
        .into());
    }
    Ok(replay)
}

/// Prints how a match came out. Everyone who played or replays it prints the same.
fn report(world: &logic::World) {
    let score =
        |index: usize| format!("{:?} {}", world.ships[index].name, world.ships[index].score);
    let scores: Vec<String> = world.standings().into_iter().map(score).collect();
    let (step, checksum) = (world.step, world.checksum());
    // A closed pipe is no reason to end a game.
    let _ = writeln!(
        std::io::stdout(),
        "checksum {checksum:016x} after {step} steps: {}",
        scores.join(", ")
    );
}

fn main() -> ExitCode {
    env_logger::init_from_env(env_logger::Env::new().default_filter_or("warn,arena=info"));
    let options = Options::parse();
    let misuse = |text| {
        Options::command()
            .error(ErrorKind::ArgumentConflict, text)
            .exit()
    };
    let outcome = match &options.mode {
        _ if !options.headless => screens::run(options),
        Some(Mode::Replay { file }) => headless::replay(file),
        _ if options.bots == Some(0) => misuse("--headless needs --bots 1 or more"),
        Some(Mode::Join { address: None }) => {
            misuse("--headless does not look for games; give join an address")
        }
        Some(Mode::Join {
            address: Some(address),
        }) => headless::play(&venue::Venue::join(address, &options), &options),
        _ => venue::Venue::solo(&options).and_then(|venue| headless::play(&venue, &options)),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("arena: {error}");
            ExitCode::FAILURE
        }
    }
}
