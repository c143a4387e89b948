//! The relay program: serves matches, signs tickets, reads replays and explains desyncs.

mod difference;
mod explain;
mod failure;
mod files;
mod replay;
mod serve;
mod settings;
mod text;
mod ticket;
mod value;

use std::process::ExitCode;

use clap::Parser;

/// A stateless relay for lockstep games.
#[derive(Parser)]
#[command(name = "relay-server", version)]
enum Command {
    /// Relay matches. Each result is a line of JSON on standard output
    Serve(settings::Flags),
    /// Sign a ticket and print it
    Ticket(Box<ticket::Options>),
    /// Look into a recorded match
    #[command(subcommand)]
    Replay(replay::Command),
    /// Show the fields in which players' states differed at a desync, from their dumps
    Explain(explain::Options),
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Serve(flags) => serve::run(&flags),
        Command::Ticket(options) => ticket::run(&options),
        Command::Replay(command) => replay::run(&command),
        Command::Explain(options) => explain::run(&options),
    };
    let code = outcome.map_or_else(failure::Failure::report, |()| ExitCode::SUCCESS);
    log::logger().flush();
    code
}
