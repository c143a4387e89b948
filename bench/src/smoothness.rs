//! `bench smoothness`: how long frames wait in the client's buffer, and how often play stalls.
//! Real clients play on a real relay, before 60 Hz displays, in virtual time.

use std::time::Duration;

use clap::value_parser;
use frame_sync_client::{Buffer, Config};
use test_kit::{Link, Rng, Script, Seat, World, ms, secs};

use crate::latency::WARM_UP;
use crate::links::NamedLink;
use crate::report::{Report, Row};
use crate::runs::{for_seeds, millis, percentile};

const DISPLAY_HERTZ: u32 = 60;
/// A display frame later than this after the last step is a stall.
const STALL: Duration = ms(55);
const WATCHED: Seat = Seat(0);
/// The runs of each change of link.
const CHANGES: u64 = 20;

/// What the adaptive buffer is held to: the mean wait in ms, and the stalls in percent.
const TARGETS: [(&str, f64, f64); 3] = [("lan", 17.0, 0.0), ("lte", 35.0, 0.5), ("bad", 60.0, 1.0)];

const BUFFERS: [(&str, Buffer); 5] = [
    ("adaptive", Buffer::Adaptive),
    ("fixed-0", Buffer::Fixed(0)),
    ("fixed-1", Buffer::Fixed(1)),
    ("fixed-2", Buffer::Fixed(2)),
    ("fixed-3", Buffer::Fixed(3)),
];

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Links by name, or trace:PATH for the pair PATH.up and PATH.down
    #[arg(long = "link", value_name = "LINK", value_delimiter = ',', default_values = Link::NAMES)]
    links: Vec<NamedLink>,
    /// Runs of each buffer on each link
    #[arg(long, default_value_t = 3, value_parser = value_parser!(u64).range(1..=1000))]
    seeds: u64,
    /// Virtual minutes of each run, after 10 s of warm-up
    #[arg(long, default_value_t = 10, value_parser = value_parser!(u64).range(1..=600))]
    minutes: u64,
}

pub(crate) fn run(options: &Options, report: &mut Report) -> crate::error::Result<()> {
    let length = secs(options.minutes * 60);
    for NamedLink { name, link } in &options.links {
        for (buffer_name, buffer) in BUFFERS {
            let runs = for_seeds(options.seeds, |seed| {
                Viewer::new(link, buffer, length, seed).watch(length)
            });
            let seen = runs.into_iter().fold(Seen::default(), Seen::and);
            report.row(
                Row::default()
                    .text("link", name)
                    .text("buffer", buffer_name)
                    .number("wait_ms", seen.wait_ms(), 1)
                    .number("stall_percent", seen.percent(seen.stalls), 2)
                    .number("strict_stall_percent", seen.percent(seen.strict_stalls), 2)
                    .number("frozen_percent", seen.percent(seen.frozen), 2),
            );
            let target = TARGETS
                .iter()
                .find(|(link, ..)| link == name && buffer == Buffer::Adaptive);
            if let Some((_, wait, stalls)) = target {
                report.at_most(format_args!("{name}: wait, ms"), seen.wait_ms(), *wait);
                report.at_most(
                    format_args!("{name}: stalls, %"),
                    seen.percent(seen.stalls),
                    *stalls,
                );
            }
        }
    }
    report_change(
        report,
        "`bad` turns into `lan`, until the wait is under 20 ms",
        calm_down,
        10_000.0,
    );
    report_change(
        report,
        "10 s outage on `lte`, from its end until play is live",
        outage,
        2000.0,
    );
    Ok(())
}

fn report_change(report: &mut Report, what: &str, run: fn(u64) -> Option<Duration>, limit_ms: f64) {
    let times = for_seeds(CHANGES, |seed| run(seed).map_or(f64::INFINITY, millis));
    let [median, worst] = [50, 100].map(|percent| percentile(times.iter().copied(), percent));
    report.at_most(
        format_args!("{what}, median of {CHANGES}, ms"),
        median,
        limit_ms,
    );
    report.at_most(
        format_args!("{what}, worst of {CHANGES}, ms"),
        worst,
        limit_ms,
    );
}

/// The end of the first second from which on every second's mean wait is under 20 ms.
fn calm_down(seed: u64) -> Option<Duration> {
    let mut viewer = Viewer::new(&Link::bad(), Buffer::Adaptive, secs(60), seed);
    viewer.watch(secs(20));
    viewer.world.set_link(WATCHED, Link::lan());
    let calm: Vec<bool> = (0..30)
        .map(|_| viewer.watch(secs(1)).wait_ms() < 20.0)
        .collect();
    let rough = calm
        .iter()
        .rposition(|calm| !calm)
        .map_or(0, |last| last + 1);
    (rough < calm.len()).then(|| secs(rough as u64 + 1))
}

/// Play is live once it stays, for a second, as close to the relay as it was before the outage.
fn outage(seed: u64) -> Option<Duration> {
    let mut viewer = Viewer::new(&Link::lte(), Buffer::Adaptive, secs(40), seed);
    let before = DISPLAY_HERTZ + Rng::new(seed).below(DISPLAY_HERTZ.into()) as u32;
    let usual = (0..before).map(|_| viewer.next_lag()).max()?;
    viewer.world.cut(WATCHED, secs(10));
    viewer.world.run(secs(10));
    let lags: Vec<u32> = (0..15 * DISPLAY_HERTZ).map(|_| viewer.next_lag()).collect();
    let mut seconds = lags.windows(DISPLAY_HERTZ as usize);
    let live = seconds.position(|second| second.iter().all(|lag| *lag <= usual))?;
    Some(secs(live as u64 + 1) / DISPLAY_HERTZ)
}

#[derive(Clone, Copy, Default)]
struct Seen {
    displays: u64,
    stalls: u64,
    /// Also counts a display frame whose own step ends a gap that long.
    strict_stalls: u64,
    /// Display frames in which even interpolation stood still, for want of a frame.
    frozen: u64,
    frames: u64,
    wait: Duration,
}

impl Seen {
    fn and(self, other: Self) -> Self {
        Self {
            displays: self.displays + other.displays,
            stalls: self.stalls + other.stalls,
            strict_stalls: self.strict_stalls + other.strict_stalls,
            frozen: self.frozen + other.frozen,
            frames: self.frames + other.frames,
            wait: self.wait + other.wait,
        }
    }

    fn wait_ms(&self) -> f64 {
        millis(self.wait) / self.frames as f64
    }

    fn percent(&self, displays: u64) -> f64 {
        displays as f64 * 100.0 / self.displays as f64
    }
}

/// One of two players, each of whom sends five commands a second.
struct Viewer {
    world: World,
    last_step: Duration,
}

impl Viewer {
    fn new(link: &Link, buffer: Buffer, length: Duration, seed: u64) -> Self {
        let scenario = World::with_players(2)
            .seed(seed)
            .link(link.clone())
            .display_rate(DISPLAY_HERTZ);
        let mut world = scenario
            .client_config(Config::default().buffer(buffer))
            .start();
        world.play(&Script::random(2, WARM_UP + length, seed));
        let mut viewer = Self {
            last_step: world.elapsed(),
            world,
        };
        viewer.watch(WARM_UP);
        viewer
    }

    /// Runs to the next display frame, and gives its steps.
    fn display(&mut self) -> u32 {
        self.world.run(secs(1) / DISPLAY_HERTZ);
        self.world.bot(WATCHED).client.progress().steps()
    }

    /// How many frames the next display frame is behind the relay.
    fn next_lag(&mut self) -> u32 {
        self.display();
        let closed = self
            .world
            .relay(0)
            .matches()
            .first()
            .map_or(u32::MAX, |info| info.frames);
        closed
            - self
                .world
                .bot(WATCHED)
                .frame()
                .map_or(0, |frame| frame.0 + 1)
    }

    fn watch(&mut self, time: Duration) -> Seen {
        let before = self.world.bot(WATCHED).client.stats();
        let mut seen = Seen {
            displays: time.as_secs() * u64::from(DISPLAY_HERTZ),
            ..Seen::default()
        };
        for _ in 0..seen.displays {
            let stepped = self.display() > 0;
            let overdue = self.world.elapsed() - self.last_step > STALL;
            seen.strict_stalls += u64::from(overdue);
            seen.stalls += u64::from(overdue && !stepped);
            seen.frozen += u64::from(self.world.bot(WATCHED).client.progress().alpha() >= 1.0);
            if stepped {
                self.last_step = self.world.elapsed();
            }
        }
        let after = self.world.bot(WATCHED).client.stats();
        seen.frames = after.waited_frames - before.waited_frames;
        seen.wait = after.total_wait - before.total_wait;
        seen
    }
}
