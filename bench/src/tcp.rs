//! `bench tcp`: one end of a match's traffic on a real socket, over the kernel's TCP or over FSP.
//! `bench/tcp.sh` runs both ends. Each message starts with the time, so they must share a clock.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use clap::value_parser;
use fsp::{Channel, Config, Credentials, Driver, Endpoint, Event, Keyless};

use crate::error::Result;
use crate::flow::Message;
use crate::latency::WARM_UP;
use crate::report::{Report, Row};
use crate::runs::{millis, percentile};
use crate::wire::COLLAPSE;
use crate::workload::Workload;

/// An end that has all that it expects stays this long, for the other's sake.
const LINGER: Duration = Duration::from_secs(3);

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The end that listens sends frames; the other sends commands
    side: Side,
    /// Where that end listens
    address: SocketAddr,
    /// Use FSP instead
    #[arg(long)]
    fsp: bool,
    /// How long to measure, after 10 s of warm-up; the same at both ends
    #[arg(long, default_value_t = 300, value_parser = value_parser!(u64).range(1..=86_400))]
    seconds: u64,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Side {
    Listen,
    Connect,
}

pub(crate) fn run(options: &Options, report: &mut Report) -> Result<()> {
    let Workload { frames, commands } =
        Workload::synthetic(WARM_UP + Duration::from_secs(options.seconds), 1);
    let (outgoing, incoming, name) = match options.side {
        Side::Listen => (frames, commands, "commands"),
        Side::Connect => (commands, frames, "frames"),
    };
    let (peer, exchange): (_, fn(_, _, _) -> _) = if options.fsp {
        ("fsp", over_fsp)
    } else {
        ("tcp", over_tcp)
    };
    let delays = exchange(options, &outgoing, &incoming)
        .map_err(|error| format!("{peer} on {}: {error}", options.address))?;
    let warm_up = incoming.partition_point(|message| message.at < WARM_UP);
    let delay = |percent| percentile(delays[warm_up..].iter().copied(), percent);
    report.row(
        Row::default()
            .text("peer", peer)
            .text("messages", name)
            .number("p50_ms", delay(50), 1)
            .number("p99_ms", delay(99), 1)
            .number("max_ms", delay(100), 1),
    );
    Ok(())
}

fn over_tcp(options: &Options, outgoing: &[Message], incoming: &[Message]) -> Result<Vec<f64>> {
    let stream = match options.side {
        Side::Listen => TcpListener::bind(options.address)?.accept()?.0,
        Side::Connect => TcpStream::connect(options.address)?,
    };
    stream.set_nodelay(true)?;
    stream.set_read_timeout(Some(COLLAPSE))?;
    let start = Instant::now();
    let write = || {
        outgoing.iter().try_for_each(|message| {
            thread::sleep(message.at.saturating_sub(start.elapsed()));
            (&stream).write_all(&stamped(message.len))
        })
    };
    let read = |message: &Message| {
        let mut bytes = vec![0; message.len];
        (&stream).read_exact(&mut bytes)?;
        age(&bytes)
    };
    thread::scope(|scope| {
        let writer = scope.spawn(write);
        let delays = incoming.iter().map(read).collect();
        writer.join().map_err(|_| "the writer panicked")??;
        thread::sleep(LINGER);
        delays
    })
}

fn over_fsp(options: &Options, outgoing: &[Message], incoming: &[Message]) -> Result<Vec<f64>> {
    let (config, seed) = (Config::default(), fsp::random_seed()?);
    let (mut driver, mut endpoint) = match options.side {
        Side::Listen => (
            Driver::bind(options.address)?,
            Endpoint::server(config, seed, Keyless)?,
        ),
        Side::Connect => (Driver::client()?, Endpoint::client(config, seed)?),
    };
    if options.side == Side::Connect {
        endpoint.connect(Instant::now(), &[options.address], &Credentials::keyless())?;
    }
    let id = loop {
        driver.turn(&mut endpoint, None)?;
        match endpoint.poll_event() {
            Some(Event::Incoming(id)) => {
                endpoint.accept(id);
                break id;
            }
            Some(Event::Connected(id)) => break id,
            Some(Event::Closed(_, why)) => return Err(why.into()),
            _ => {}
        }
    };
    let start = Instant::now();
    let end = start + WARM_UP + Duration::from_secs(options.seconds) + LINGER;
    let mut outgoing = outgoing.iter().peekable();
    let (mut delays, mut bytes) = (Vec::new(), Vec::new());
    while Instant::now() < end {
        driver.turn(
            &mut endpoint,
            Some(outgoing.peek().map_or(end, |message| start + message.at)),
        )?;
        while let Some(event) = endpoint.poll_event() {
            if let Event::Closed(_, why) = event {
                return Err(why.into());
            }
        }
        while endpoint.recv(id, Channel::URGENT, &mut bytes) {
            delays.push(age(&bytes)?);
        }
        while let Some(message) = outgoing.next_if(|message| message.at <= start.elapsed()) {
            endpoint.send(Instant::now(), id, Channel::URGENT, &stamped(message.len))?;
        }
    }
    if delays.len() < incoming.len() {
        return Err(format!(
            "only {} of {} messages arrived",
            delays.len(),
            incoming.len()
        )
        .into());
    }
    Ok(delays)
}

fn clock() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

fn stamped(len: usize) -> Vec<u8> {
    let mut bytes = (clock().as_micros() as u64).to_be_bytes().to_vec();
    bytes.resize(len, 0);
    bytes
}

fn age(message: &[u8]) -> Result<f64> {
    let stamp = message
        .first_chunk()
        .ok_or("a message is too short to hold its time")?;
    Ok(millis(clock().saturating_sub(Duration::from_micros(
        u64::from_be_bytes(*stamp),
    ))))
}
