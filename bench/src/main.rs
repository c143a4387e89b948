//! Measures FSP and the relay beside their peers. `docs/performance.md` holds the results.

mod acks;
mod action;
mod bulk;
#[cfg(target_os = "linux")]
mod capacity;
#[cfg(target_os = "linux")]
mod carriers;
mod chart;
mod error;
mod flow;
mod latency;
mod links;
mod matches;
mod outage;
mod peers;
mod report;
mod runs;
mod smoothness;
mod tcp;
mod wire;
mod workload;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::report::Report;

/// Measures FSP and the relay beside their peers.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    benchmark: Benchmark,
    /// Print one JSON object a line; settings and targets go to standard error
    #[arg(long, global = true)]
    json: bool,
    /// Exit with 1 if a target is missed
    #[arg(long, global = true)]
    check: bool,
}

#[derive(Subcommand)]
enum Benchmark {
    /// Delay and bytes of a match's traffic on each link, in virtual time
    Latency(latency::Options),
    /// Recovery from a total outage, in virtual time
    Outage(outage::Options),
    /// The share of a player's packets that are bare acks, in virtual time
    Acks(acks::Options),
    /// Recorded matches played whole on each link, in virtual time
    Matches(matches::Options),
    /// How soon a restarted app is back in a long match, in virtual time
    Rejoin(matches::RejoinOptions),
    /// Throughput of a large transfer, and what it does to its neighbours, in virtual time
    Bulk(bulk::Options),
    /// A relay's CPU time, tick lateness and memory for each player, on real sockets
    #[cfg(target_os = "linux")]
    Capacity(capacity::Options),
    /// A relay's instructions for each player, counted by callgrind in virtual time
    #[cfg(target_os = "linux")]
    Instructions(capacity::instructions::Options),
    /// A long run of matches that start and end while players drop and junk arrives
    #[cfg(target_os = "linux")]
    Soak(capacity::soak::Options),
    /// The process that `capacity` and `soak` measure
    #[cfg(target_os = "linux")]
    #[command(hide = true)]
    Relay { kind: String },
    /// Frame delay and the relay's CPU time on UDP, WebTransport and WebSocket; run bench/carriers.py
    #[cfg(target_os = "linux")]
    Carriers(carriers::Options),
    /// Wait and stalls of the client's buffer on each link, in virtual time
    Smoothness(smoothness::Options),
    /// Exactness, rollbacks and bytes of an action game at 60 Hz, beside GGRS, in virtual time
    Action(action::Options),
    /// One end of the comparison with the kernel's TCP, which bench/tcp.sh runs
    Tcp(tcp::Options),
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    let mut report = Report::new(cli.json);
    let outcome = match cli.benchmark {
        Benchmark::Latency(options) => latency::run(&options, &mut report),
        Benchmark::Outage(options) => outage::run(&options, &mut report),
        Benchmark::Acks(options) => acks::run(&options, &mut report),
        Benchmark::Matches(options) => matches::run(&options, &mut report),
        Benchmark::Rejoin(options) => matches::run_rejoin(&options, &mut report),
        Benchmark::Bulk(options) => bulk::run(&options, &mut report),
        #[cfg(target_os = "linux")]
        Benchmark::Capacity(options) => capacity::run(&options, &mut report),
        #[cfg(target_os = "linux")]
        Benchmark::Instructions(options) => capacity::instructions::run(&options, &mut report),
        #[cfg(target_os = "linux")]
        Benchmark::Soak(options) => capacity::soak::run(&options, &mut report),
        #[cfg(target_os = "linux")]
        Benchmark::Relay { kind } => capacity::serve(&kind),
        #[cfg(target_os = "linux")]
        Benchmark::Carriers(options) => carriers::run(&options, &mut report),
        Benchmark::Smoothness(options) => smoothness::run(&options, &mut report),
        Benchmark::Action(options) => action::run(&options, &mut report),
        Benchmark::Tcp(options) => tcp::run(&options, &mut report),
    };
    match outcome.and_then(|()| report.finish(cli.check)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("bench: {error}");
            ExitCode::FAILURE
        }
    }
}
