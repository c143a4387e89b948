//! A top-down action game for one to eight players, in lockstep.
//!
//! `logic` is the simulation, `draw` shows it, and `screens` ties both to a client.

mod draw;
mod error;
mod headless;
mod logic;
mod options;
mod party;
mod records;
mod screens;
mod seat_file;
mod session;

use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser};

use crate::options::{Mode, Options};
use crate::session::Session;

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
        _ if (options.rollback || options.two) && options.bots > Some(4) => {
            misuse("a match with rollback has four seats, so --headless takes up to --bots 4")
        }
        Some(Mode::Join { address: None }) => {
            misuse("--headless does not look for games; give join an address or a code")
        }
        Some(Mode::Join {
            address: Some(address),
        }) => headless::play(&Session::join(address, &options), &options),
        Some(Mode::Host) if !options.relay.is_empty() => {
            Session::host(&options).and_then(|session| headless::play(&session, &options))
        }
        _ => Session::solo(&options).and_then(|session| headless::play(&session, &options)),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("arena: {error}");
            ExitCode::FAILURE
        }
    }
}
