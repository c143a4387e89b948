//! The `fsp` tool: pipes data over FSP, probes a server, and impairs any UDP link.

mod error;
mod key_file;
mod pipe;
mod probe;
mod proxy;
mod signals;
mod values;

use std::io::Write;
use std::net::SocketAddr;
use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser, Subcommand};

use crate::values::{local_address, remote_address};

/// Pipes data over FSP, probes a server, and impairs any UDP link.
#[derive(Parser)]
#[command(
    name = "fsp",
    version,
    after_help = "RUST_LOG=trace shows every packet as text."
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Log only warnings and errors
    #[arg(short, long, global = true)]
    quiet: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Wait for one client, and pipe standard input and output to it
    Listen {
        /// HOST:PORT to listen on; [::]:PORT takes IPv6 and IPv4, and port 0 picks a free one
        #[arg(value_name = "ADDR", value_parser = local_address)]
        address: SocketAddr,
        #[command(flatten)]
        options: pipe::Options,
    },
    /// Connect to a listener, and pipe standard input and output to it
    Connect {
        /// HOST:PORT of the listener
        #[arg(value_name = "ADDR", value_parser = remote_address)]
        address: String,
        #[command(flatten)]
        options: pipe::Options,
    },
    /// Measure the link to any FSP server or relay, or say why it cannot be reached
    Probe(probe::Options),
    /// Put a simulated link in front of any UDP program
    Proxy(proxy::Options),
}

fn main() -> ExitCode {
    let Arguments { command, quiet } = Arguments::parse();
    let level = if quiet { "warn" } else { "info" };
    env_logger::Builder::from_env(env_logger::Env::new().default_filter_or(level))
        .format_timestamp_millis()
        .format_target(false)
        .init();
    let outcome = match command {
        Command::Listen { address, options } if options.exposes(address) => {
            let message = format!(
                "anyone who reaches {address} could be the peer; give --key-file F (make one with \
                 `{}`), or --no-key if that is meant",
                key_file::RECIPE
            );
            Arguments::command()
                .error(ErrorKind::MissingRequiredArgument, message)
                .exit()
        }
        Command::Listen { address, options } => pipe::listen(address, &options),
        Command::Connect { address, options } => pipe::connect(&address, &options),
        Command::Probe(options) => probe::run(&options),
        Command::Proxy(options) => proxy::run(&options),
    };
    let Err(error) = outcome else {
        return ExitCode::SUCCESS;
    };
    // With standard error closed there is nobody to tell, but the exit code still counts.
    let _ = writeln!(std::io::stderr(), "fsp: {error}");
    ExitCode::FAILURE
}
