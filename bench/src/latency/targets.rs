//! What `bench latency --check` holds FSP to.

use crate::chart::Figures;
use crate::peers;
use crate::report::Report;
use crate::runs::millis;
use crate::wire::COLLAPSE;

/// Frame and command p99 in ms, and bytes a second, on the links where FSP leads.
const TARGETS: [(&str, f64, f64, f64); 7] = [
    ("lan", 2.0, 2.0, 3_100.0),
    ("wifi", 18.0, 18.0, 5_800.0),
    ("lte", 55.0, 55.0, 10_000.0),
    ("bad", 110.0, 110.0, 17_000.0),
    ("far", 170.0, 170.0, 19_500.0),
    ("burst", 150.0, 185.0, 10_000.0),
    ("narrow", 270.0, 270.0, 6_300.0),
];
/// On any other link a delay is level with the best peer's within this ratio, or this many ms.
const LEVEL: f64 = 1.1;
const LEVEL_MS: f64 = 5.0;

fn ours(results: &[Figures]) -> Option<&Figures> {
    results.iter().find(|figures| figures.peer.is_fsp())
}

/// The peer with the lowest frame p99, and of two that tie, the thriftier; with its frame and
/// command p99. `None` unless all have run.
fn best_peer(results: &[Figures]) -> Option<(&Figures, f64, f64)> {
    let others = results.iter().filter(|figures| !figures.peer.is_fsp());
    others
        .filter(|_| results.len() == peers::ALL.len())
        .filter_map(|best| Some((best, best.frame_p99?, best.command_p99?)))
        .min_by_key(|(best, frame, _)| ((frame * 10.0).round() as u64, best.bytes_per_s as u64))
}

/// The worse of FSP's two delays over the best peer's. Within [`LEVEL_MS`] it is [`LEVEL`] at most.
fn ratio_to_best(results: &[Figures]) -> Option<f64> {
    let (ours, (_, frame, command)) = (ours(results)?, best_peer(results)?);
    let ratio = |ours: Option<f64>, theirs: f64| match ours {
        None => f64::INFINITY,
        Some(ours) if ours <= theirs + LEVEL_MS => LEVEL.min(ours / theirs),
        Some(ours) => ours / theirs,
    };
    Some(ratio(ours.frame_p99, frame).max(ratio(ours.command_p99, command)))
}

pub(super) fn judge_random(links: &[(&str, Vec<Figures>)], report: &mut Report) {
    let ratios: Vec<_> = (links.iter())
        .filter_map(|(name, results)| Some((name, ratio_to_best(results)?)))
        .collect();
    let Some((name, worst)) = ratios.iter().max_by(|a, b| a.1.total_cmp(&b.1)) else {
        return;
    };
    let level = ratios.iter().filter(|(_, ratio)| *ratio <= LEVEL).count();
    let percent = 100.0 * level as f64 / ratios.len() as f64;
    report.at_least("links level with their best peer, %", percent, 90.0);
    let what = format_args!("{name}, the worst: p99 over the best peer's");
    report.at_most(what, *worst, 1.5);
}

pub(super) fn judge(link: &str, results: &[Figures], is_synthetic: bool, report: &mut Report) {
    let Some(ours) = ours(results) else {
        return;
    };
    let mut at_most = |what: &str, value: Option<f64>, limit: f64| {
        report.at_most(format_args!("{link}: {what}"), value, limit);
    };
    let target = TARGETS.iter().find(|target| target.0 == link);
    let Some(&(_, frame, command, bytes)) = target.filter(|_| is_synthetic) else {
        at_most(
            "no collapse; frame p99, ms",
            ours.frame_p99,
            millis(COLLAPSE),
        );
        if is_synthetic && link == "policed" {
            at_most("frame p99, ms", ours.frame_p99, 52.5);
            at_most("command p99, ms", ours.command_p99, 52.5);
            at_most("packets down a second", Some(ours.packets_down_per_s), 45.0);
        } else if is_synthetic && link == "ATT-LTE-driving-2016+TMobile-LTE-short" {
            at_most("frame p99, ms", ours.frame_p99, 90.0);
        } else if ["lan+", "wifi+"]
            .iter()
            .any(|first| link.starts_with(first))
        {
            at_most(
                "bytes on the second path, %",
                Some(ours.second_path_percent),
                15.0,
            );
        } else if is_synthetic && let Some(ratio) = ratio_to_best(results) {
            at_most("p99 over the best peer's", Some(ratio), LEVEL);
        }
        return;
    };
    at_most("frame p99, ms", ours.frame_p99, frame);
    at_most("command p99, ms", ours.command_p99, command);
    at_most("bytes/s", Some(ours.bytes_per_s), bytes);

    let Some((best, frame, command)) = best_peer(results) else {
        return;
    };
    let level = |theirs: f64| (theirs * 1.05).max(theirs + 1.0);
    let (frame, command) = match link {
        "bad" => (frame * 0.85, command * 0.85),
        "burst" => (level(frame), level(command).max(175.0)),
        "narrow" => (level(frame), level(command).max(150.0)),
        _ => (level(frame), level(command)),
    };
    let beside = |what: &str| format!("beside {}, {what}", best.peer.name);
    at_most(&beside("frame p99, ms"), ours.frame_p99, frame);
    at_most(&beside("command p99, ms"), ours.command_p99, command);
    if link != "lan" {
        at_most(&beside("bytes/s"), Some(ours.bytes_per_s), best.bytes_per_s);
    }
}
