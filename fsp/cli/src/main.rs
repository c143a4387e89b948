//! The `fsp` tool: pipes data over FSP, probes a server, and impairs any UDP link.

mod key_file;
mod pipe;
mod probe;
mod proxy;

use std::io::Write;
use std::net::{SocketAddr, ToSocketAddrs};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser, Subcommand};
use signal_hook::consts::{SIGINT, SIGTERM};

type Error = Box<dyn std::error::Error + Send + Sync>;
type Result<T = ()> = std::result::Result<T, Error>;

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

fn local_address(text: &str) -> Result<SocketAddr> {
    let found = text.to_socket_addrs();
    let mut found =
        found.map_err(|error| format!("{error}; write HOST:PORT, such as [::]:7000"))?;
    Ok(found.next().ok_or("the host has no address")?)
}

/// A malformed address is wrong usage. A host that cannot be found is not, and is reported later.
fn remote_address(text: &str) -> Result<String> {
    match fsp::resolve(text) {
        Err(error @ fsp::ResolveError::Malformed(_)) => Err(error.into()),
        _ => Ok(text.into()),
    }
}

fn seconds(text: &str) -> Result<Duration> {
    match text.parse() {
        Ok(seconds @ 0.01..=86_400.0) => Ok(Duration::from_secs_f64(seconds)),
        _ => Err("give a number of seconds from 0.01 to 86400".into()),
    }
}

/// A flag that Ctrl-C or a request to terminate sets. A second one ends the process at once.
fn interruption() -> Result<Arc<AtomicBool>> {
    let flag = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_shutdown(signal, 1, Arc::clone(&flag))?;
        signal_hook::flag::register(signal, Arc::clone(&flag))?;
    }
    Ok(flag)
}
