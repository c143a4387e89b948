//! `bench instructions`: what the relay's own code does for each player, counted by callgrind.
//!
//! The players of `bench capacity` play in virtual time, so a busy machine cannot blur the figure.
//! The socket and the kernel are left out; the counts of datagrams stand for them.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant, SystemTime};

use fsp::{MAX_DATAGRAM, Node, Path};
use relay_server::{Config, Relay};

use super::crowd::Crowd;
use super::ours::secret;
use crate::error::Result;
use crate::report::{Report, Row};

const PLAYERS: usize = 200;
/// A busy worker reads its socket this often.
const TURN: Duration = Duration::from_millis(3);
const WARM_UP_TURNS: u32 = 3_000;
const TURNS: u32 = 3_000;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Keep callgrind's profile in this file
    #[arg(long, value_name = "F")]
    profile: Option<PathBuf>,
    /// Be the process that callgrind runs
    #[arg(long, hide = true)]
    counted: bool,
}

pub(crate) fn run(options: &Options, report: &mut Report) -> Result<()> {
    if options.counted {
        let (sent, received) = play()?;
        println!("{sent} {received}");
        return Ok(());
    }
    let profile = options.profile.clone().unwrap_or("/dev/null".into());
    let output = Command::new("valgrind")
        .args(["--tool=callgrind", "--toggle-collect=*instructions::count*"])
        .arg(format!("--callgrind-out-file={}", profile.display()))
        .arg(std::env::current_exe()?)
        .args(["instructions", "--counted"])
        .output()
        .map_err(|error| format!("cannot run valgrind: {error}; install it"))?;
    let [counts, log] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    let collected = log.lines().find_map(|line| line.split_once("Collected :"));
    let words = counts
        .split_whitespace()
        .chain(collected.map(|(_, count)| count.trim()));
    let player_seconds = PLAYERS as f64 * (TURN * TURNS).as_secs_f64();
    let figures = words.filter_map(|word| Some(word.parse::<f64>().ok()? / player_seconds));
    let [sent, received, instructions] = figures.collect::<Vec<_>>()[..] else {
        return Err(format!("callgrind gave no count: {log}").into());
    };
    report.row(
        Row::default()
            .number("instructions_per_player_s", instructions, 0)
            .number("sent_per_s", sent, 1)
            .number("received_per_s", received, 1),
    );
    Ok(())
}

/// Callgrind counts what runs inside this.
#[inline(never)]
fn count(work: &mut dyn FnMut()) {
    work();
    // Keeps the call from becoming a jump.
    std::hint::black_box(work);
}

/// Gives the datagrams that the relay sent and received while it was counted.
fn play() -> Result<(usize, usize)> {
    let (mut now, address) = (
        Instant::now(),
        SocketAddr::from((Ipv4Addr::LOCALHOST, 7000)),
    );
    let mut relay = Relay::new(Config::new(secret()?), now, SystemTime::now(), [1; 32])?;
    let mut crowd = Crowd::new(now, address)?;
    let (mut up, mut down) = (Vec::new(), Vec::new());
    let (mut buffer, mut totals) = ([0; MAX_DATAGRAM], (0, 0));
    for turn in 0..WARM_UP_TURNS + TURNS {
        now += TURN;
        if (turn as usize) < PLAYERS {
            crowd.add_player(now)?;
        }
        up.clear();
        while let Some(transmit) = crowd.poll_transmit(now, &mut buffer) {
            let player = SocketAddr::new(transmit.path.local.ok_or("no player")?, 1);
            up.push((Path::from(player), buffer[..transmit.len].to_vec()));
        }
        down.resize(4 * PLAYERS, (None, buffer));
        let mut serve = || {
            (up.iter_mut()).for_each(|(path, bytes)| relay.receive(now, *path, bytes));
            for (transmit, bytes) in &mut down {
                *transmit = relay.poll_transmit(now, bytes);
                if transmit.is_none() {
                    break;
                }
            }
            while relay.poll_event().is_some() {}
        };
        let is_counted = turn >= WARM_UP_TURNS;
        if is_counted {
            count(&mut serve)
        } else {
            serve()
        }
        totals.1 += up.len() * usize::from(is_counted);
        for (transmit, bytes) in down
            .iter_mut()
            .map_while(|(it, bytes)| Some((it.take()?, bytes)))
        {
            let path = Path::new(address, Some(transmit.path.remote.ip()));
            crowd.receive(now, path, &mut bytes[..transmit.len]);
            totals.0 += usize::from(is_counted);
        }
    }
    match (&crowd.fault, crowd.frames().filter(|got| *got > 0).count()) {
        (None, PLAYERS) => Ok(totals),
        (fault, playing) => Err(format!("{playing} of {PLAYERS} played; fault: {fault:?}").into()),
    }
}
