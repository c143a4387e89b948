//! An hour at 60 Hz, in which one client's clock is 0.1% fast and the other's 0.1% slow.

use test_kit::action::{Accuracy, HERTZ, Pads};
use test_kit::{Seat, secs};

use super::ours::{self, Mode};
use super::trial::{TAIL, Trial};
use crate::report::{Report, Row};
use crate::runs::millis;

const RATES: [f64; 2] = [1.001, 0.999];
const PARTS: u32 = 6;
const PART_SECONDS: u32 = 600;

pub(super) fn run(mut trial: Trial, report: &mut Report) {
    let hour = PARTS * PART_SECONDS * HERTZ;
    trial.end = Pads::FIRST + hour;
    let mut action = ours::world(&trial, Mode::Rollback);
    for (player, rate) in action.players.iter_mut().zip(RATES) {
        action.world.set_clock_rate(player.id, rate);
        player.display = player.display.div_f64(rate);
    }
    action.run_to(Pads::FIRST);
    let closed = |world: &test_kit::World| world.relay(0).matches()[0].frames;
    let (first, mut margins) = (closed(&action.world), Vec::new());
    for part in 1..=PARTS {
        let mut sums = [0.0; 2];
        for _ in 0..PART_SECONDS {
            action.run(secs(1));
            for (sum, player) in sums.iter_mut().zip(&action.players) {
                *sum += millis(action.world.client(player.id).stats().input_margin);
            }
        }
        let [fast, slow] = sums.map(|sum| sum / f64::from(PART_SECONDS));
        margins.push([fast, slow]);
        report.row(
            Row::default()
                .number("minutes", f64::from(part * PART_SECONDS / 60), 0)
                .number("frames", f64::from(closed(&action.world) - first), 0)
                .number("fast_margin_ms", fast, 1)
                .number("slow_margin_ms", slow, 1),
        );
    }
    let frames = closed(&action.world) - first;
    report.at_most("frames off 216,000", f64::from(frames.abs_diff(hour)), 1.0);
    for (index, name) in ["fast", "slow"].into_iter().enumerate() {
        let means = || margins.iter().map(|means| means[index]);
        let spread = means().fold(f64::MIN, f64::max) - means().fold(f64::MAX, f64::min);
        report.at_most(
            format_args!("{name} clock: spread of the margin, ms"),
            spread,
            2.0,
        );
    }
    action.run_to(trial.end + TAIL);
    let accuracy = |seat: usize| {
        let confirmed = action.players[1 - seat].game.pads_of(Seat(seat as u8), 0);
        trial.players[seat].0.accuracy(trial.end, &confirmed)
    };
    let accuracy: Accuracy = (0..2).map(accuracy).sum();
    report.at_least("inputs in their frame, %", accuracy.exact_percent(), 99.5);
    report.at_most("taps lost", accuracy.taps_lost as f64, 0.0);
}
