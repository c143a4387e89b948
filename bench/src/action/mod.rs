//! `bench action`: one game, with the same inputs, links and seeds, on us and on GGRS.

mod hour;
mod ours;
#[cfg(feature = "peers")]
mod theirs;
mod trial;

use std::path::PathBuf;

use clap::value_parser;
use test_kit::action::{Accuracy, HERTZ, Pads};
use test_kit::{Link, Seat, ms};

use crate::error::Result;
use crate::report::{Report, Row};
use crate::runs::for_seeds;
use ours::Mode;
use trial::{Counts, Figures, Trial};

/// A player beyond the script's plays an earlier one's part, this many frames further in.
const ROTATION: usize = 997;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Scene {
    /// Two players
    Duel,
    /// Eight players, of whom one is on `bad`; the figures are the other seven's
    Eight,
    /// Two players of a game that has only `hold`, snapshots and prediction
    Hold,
    /// Two players for an hour, with clocks that are 0.1% off, on the middle round trip and loss
    Hour,
}

#[derive(clap::Args)]
pub(crate) struct Options {
    /// A file of time_ms,player,payload_hex, whose rows are pads: two bytes of buttons and up to
    /// six more [default: a minute of random play]
    #[arg(long, value_name = "F.csv")]
    script: Option<PathBuf>,
    /// What to play
    #[arg(long, value_enum, default_value_t = Scene::Duel)]
    scene: Scene,
    /// Round trips between two players; the relay stands midway
    #[arg(long, value_name = "MS", value_delimiter = ',', default_values_t = [40, 100, 200], value_parser = value_parser!(u64).range(0..=1000))]
    rtt: Vec<u64>,
    /// Losses from one player to another
    #[arg(long, value_name = "PERCENT", value_delimiter = ',', default_values_t = [0, 2, 5], value_parser = value_parser!(u8).range(0..=30))]
    loss: Vec<u8>,
    /// The jitter of each player's link, either way
    #[arg(long, value_name = "MS", default_value_t = 0, value_parser = value_parser!(u64).range(0..=100))]
    jitter: u64,
    /// Runs of each kind. A seed also sets the phases of the players' displays
    #[arg(long, default_value_t = 5, value_parser = value_parser!(u64).range(1..=1000))]
    seeds: u64,
}

impl Options {
    fn trial(&self, parts: &[Pads], (rtt, loss): (u64, u8), seed: u64) -> Trial {
        // A packet from player to player crosses two of these.
        let link = Link::perfect()
            .delay(ms(rtt) / 4)
            .jitter(ms(self.jitter))
            .loss(1.0 - (1.0 - f64::from(loss) / 100.0).sqrt());
        let (count, measured) = match self.scene {
            Scene::Eight => (8, 7),
            _ => (2, 2),
        };
        let player = |index: usize| {
            let pads = parts[index % parts.len()].rotated(index / parts.len() * ROTATION);
            match index < measured {
                true => (pads, link.clone()),
                false => (pads, Link::bad()),
            }
        };
        Trial {
            seed,
            players: (0..count).map(player).collect(),
            measured,
            end: Pads::FIRST + parts[0].frames(),
        }
    }

    fn parts(&self) -> Result<Vec<Pads>> {
        let Some(path) = &self.script else {
            return Ok(vec![Pads::random(1), Pads::random(2)]);
        };
        let (_, script) = crate::matches::read(path)?;
        let seconds = script.length().as_secs();
        if !(1..=3600).contains(&seconds) {
            return Err(format!("the script {path:?} lasts {seconds} s, not 1 to 3,600").into());
        }
        let seats = (0..script.players().min(8) as u8).map(Seat);
        Ok(seats.map(|seat| Pads::of(&script, seat)).collect())
    }
}

pub(crate) fn run(options: &Options, report: &mut Report) -> Result<()> {
    let parts = options.parts()?;
    let (rtts, losses) = (&options.rtt, &options.loss);
    if options.scene == Scene::Hour {
        let middle = (rtts[rtts.len() / 2], losses[losses.len() / 2]);
        hour::run(options.trial(&parts, middle, 1), report);
        return Ok(());
    }
    report.note(format_args!(
        "At {HERTZ} Hz, for one player. Inputs are changes of the pad; bytes go both ways, with IP and UDP."
    ));
    for case in (rtts.iter()).flat_map(|rtt| losses.iter().map(|loss| (*rtt, *loss))) {
        let mut measure = |peer, play: &(dyn Fn(&Trial) -> Vec<(Accuracy, Counts)> + Sync)| {
            let runs = for_seeds(options.seeds, |seed| {
                play(&options.trial(&parts, case, seed))
            });
            let figures = Figures::of(&runs.concat());
            report.row(row(peer, case, &figures));
            figures
        };
        let mode = match options.scene {
            Scene::Hold => Mode::Hold,
            _ => Mode::Rollback,
        };
        let ours = measure("fsp", &|trial| ours::play(trial, mode));
        #[cfg(feature = "peers")]
        let theirs = Some(measure("ggrs", &theirs::play));
        #[cfg(not(feature = "peers"))]
        let theirs = None;
        let theirs = theirs.filter(|_| options.scene == Scene::Duel);
        hold_to_targets(report, case, &ours, theirs);
    }
    Ok(())
}

fn row(peer: &str, (rtt, loss): (u64, u8), figures: &Figures) -> Row {
    Row::default()
        .text("peer", peer)
        .number("rtt_ms", rtt as f64, 0)
        .number("loss_percent", f64::from(loss), 0)
        .number("exact_percent", figures.accuracy.exact_percent(), 2)
        .number("taps_lost", figures.accuracy.taps_lost as f64, 0)
        .number("mean_depth", figures.mean_depth, 2)
        .number("steps_per_s", figures.steps_per_s, 1)
        .number("bytes_per_s", figures.bytes_per_s, 0)
        .number("wait_percent", figures.wait_percent, 3)
}

fn hold_to_targets(report: &mut Report, case: (u64, u8), ours: &Figures, theirs: Option<Figures>) {
    let what = |what: &str| format!("{} ms, {}%: {what}", case.0, case.1);
    let accuracy = ours.accuracy;
    report.at_least(
        what("inputs in their frame, %"),
        accuracy.exact_percent(),
        99.5,
    );
    report.at_most(what("taps lost"), accuracy.taps_lost as f64, 0.0);
    report.at_most(what("stalled updates"), ours.stalled, 0.0);
    if let Some(theirs) = theirs {
        let deeper = ours.mean_depth.unwrap_or(0.0) - theirs.mean_depth.unwrap_or(0.0);
        report.at_most(what("depth beyond GGRS's"), deeper, 1.0);
        report.at_most(
            what("steps, to GGRS's"),
            ours.steps_per_s / theirs.steps_per_s,
            1.1,
        );
        report.at_most(
            what("bytes, to GGRS's"),
            ours.bytes_per_s / theirs.bytes_per_s,
            1.0,
        );
    }
}
