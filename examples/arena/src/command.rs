//! The program outside a browser: what its command line asks for.

use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser};

use crate::options::{Mode, Options};
use crate::session::Session;
use crate::{headless, screens};

pub(crate) fn run() -> ExitCode {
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
