//! `bench carriers`: a real relay and real clients on UDP, WebTransport and WebSocket.

mod mirror;
mod player;

use std::net::Ipv4Addr;
use std::time::{Duration, Instant};

use clap::value_parser;
use frame_sync_proto::Params;
use fsp::Carrier;
use fsp::sim::Link;

use self::player::{Player, Site};
use crate::error::Result;
use crate::latency::WARM_UP;
use crate::report::{Report, Row};
use crate::runs::{millis, percentile};

const CARRIERS: [Carrier; 3] = [Carrier::Udp, Carrier::WebTransport, Carrier::WebSocket];
const SEATS: u8 = 10;
const CPU_SPAN: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The link on which delay is measured
    #[arg(long, default_value = "lte")]
    link: Link,
    /// How long to measure delay, after 10 s of warm-up
    #[arg(long, default_value_t = 180, value_parser = value_parser!(u64).range(1..=3_600))]
    seconds: u64,
    /// Ten-player matches with which CPU time is measured, on loopback
    #[arg(long, default_value_t = 20, value_parser = value_parser!(u16).range(..=100))]
    matches: u16,
}

pub(crate) fn run(options: &Options, report: &mut Report) -> Result<()> {
    for (carrier, delays) in CARRIERS.into_iter().zip(frame_delays(options)?) {
        let delay = |percent| percentile(delays.iter().copied(), percent);
        let cpu = (options.matches > 0).then(|| cpu_micros(carrier, options.matches));
        report.row(
            Row::default()
                .text("carrier", carrier)
                .number("frame_p50_ms", delay(50), 0)
                .number("frame_p99_ms", delay(99), 0)
                .number("frame_max_ms", delay(100), 0)
                .number("cpu_us_per_player_s", cpu.transpose()?, 0),
        );
    }
    Ok(())
}

/// One match has three players on each carrier behind the link, and one on loopback. A frame's delay
/// is how much later it arrives than there.
fn frame_delays(options: &Options) -> Result<[Vec<f64>; 3]> {
    let (mut site, params) = (Site::start()?, params("delay"));
    mirror::start(
        options.link.clone(),
        [site.server.local_addr().port(), site.web_port],
    )?;
    let carrier_of = |seat: usize| CARRIERS[seat % 3];
    let join = |seat: u8| {
        let ip = if seat == 0 {
            Ipv4Addr::LOCALHOST
        } else {
            mirror::FAR_END
        };
        site.join(&params, seat, carrier_of(seat.into()), ip.into())
    };
    let mut players = (0..SEATS).map(join).collect::<Result<Vec<_>>>()?;
    play(&mut players, WARM_UP, Duration::from_millis(1))?;
    let first = players[0].arrivals.len();
    play(
        &mut players,
        Duration::from_secs(options.seconds),
        Duration::from_millis(1),
    )?;
    let last = players[0].arrivals.len();
    play(
        &mut players,
        Duration::from_secs(5),
        Duration::from_millis(1),
    )?;
    let mut delays: [Vec<f64>; 3] = Default::default();
    for (seat, player) in players.iter().enumerate().skip(1) {
        let arrivals = player
            .arrivals
            .get(first..last)
            .ok_or("frames have stopped")?;
        let pairs = arrivals.iter().zip(&players[0].arrivals[first..]);
        delays[seat % 3].extend(pairs.map(|(far, near)| millis(*far - *near)));
    }
    Ok(delays)
}

/// The time of all the relay's threads, for each player and second.
fn cpu_micros(carrier: Carrier, matches: u16) -> Result<f64> {
    const DISPLAY: Duration = Duration::from_millis(16);
    let (mut site, mut players) = (Site::start()?, Vec::new());
    for index in 0..matches {
        for seat in 0..SEATS {
            let params = params(&index.to_string());
            players.push(site.join(&params, seat, carrier, Ipv4Addr::LOCALHOST.into())?);
        }
        play(&mut players, DISPLAY, DISPLAY)?;
    }
    play(&mut players, WARM_UP, DISPLAY)?;
    let before = relay_time()?;
    play(&mut players, CPU_SPAN, DISPLAY)?;
    let spent = relay_time()? - before;
    let seats = site
        .server
        .matches()
        .into_iter()
        .flat_map(|info| info.seats);
    if seats.filter(|seat| seat.carrier == Some(carrier)).count() < players.len() {
        return Err(format!("not all players are on {carrier}").into());
    }
    Ok(spent.div_duration_f64(CPU_SPAN) * 1e6 / players.len() as f64)
}

fn params(id: &str) -> Params {
    Params::new(id, SEATS.into()).with_multiple(1)
}

fn play(players: &mut [Player], span: Duration, period: Duration) -> Result<()> {
    let end = Instant::now() + span;
    while Instant::now() < end {
        for player in players.iter_mut() {
            player.update(Instant::now())?;
        }
        std::thread::sleep(period);
    }
    Ok(())
}

fn relay_time() -> Result<Duration> {
    let mut nanos = 0;
    for thread in std::fs::read_dir("/proc/self/task")? {
        let read = |name| std::fs::read_to_string(thread.as_ref().ok()?.path().join(name)).ok();
        if read("comm").is_some_and(|name| name.starts_with("relay-")) {
            let line = read("schedstat").ok_or("the kernel keeps no schedstat")?;
            nanos += line.split(' ').next().unwrap_or_default().parse::<u64>()?;
        }
    }
    Ok(Duration::from_nanos(nanos))
}
