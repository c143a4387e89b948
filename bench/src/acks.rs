//! `bench acks`: the share of a player's packets that are bare acks, with and without the savings.

use std::path::PathBuf;

use frame_sync_client::{AckProfile, Config};
use test_kit::{Link, Script, World, ms, secs};

use crate::report::{Report, Row};

/// Each saving in turn: whether every frame asks for an ack, and how long acks wait.
const SAVINGS: [(&str, bool, AckProfile); 3] = [
    ("none", true, AckProfile::Cellular),
    ("quiet-frames", false, AckProfile::Cellular),
    ("wifi-too", false, AckProfile::WiFi),
];

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The recorded match [default: matches/wc3-1v1.csv of --data, or else a random duel]
    #[arg(long, value_name = "F.csv")]
    script: Option<PathBuf>,
    /// The directory of recorded data
    #[arg(
        long,
        env = "DATA",
        default_value = "../shared/data",
        value_name = "DIR"
    )]
    data: PathBuf,
}

pub(crate) fn run(options: &Options, report: &mut Report) -> crate::error::Result<()> {
    let usual = Some(options.data.join("matches/wc3-1v1.csv")).filter(|path| path.exists());
    let (name, script) = match options.script.clone().or(usual) {
        Some(path) => crate::matches::read(&path)?,
        None => ("random".into(), Script::random(2, secs(600), 1)),
    };
    report.note("Real relay and clients on a clean 10 ms link. Keep-alives count as bare acks.");
    for (savings, ack_every_frame, profile) in SAVINGS {
        let mut world = World::with_players(script.players())
            .link(Link::perfect().delay(ms(10)))
            .relay_config(|config| config.ack_every_frame(ack_every_frame))
            .client_config(Config::default().ack_profile(profile))
            .start();
        world.play(&script);
        world.finish();
        let links = || world.bots().filter_map(|bot| bot.client.stats().link);
        let packets = links().map(|link| link.packets_sent).sum::<u64>() as f64;
        let bare = links().map(|link| link.bare_acks_sent).sum::<u64>() as f64;
        let player_seconds = script.players() as f64 * world.elapsed().as_secs_f64();
        let percent = 100.0 * bare / packets;
        report.row(
            Row::default()
                .text("match", &name)
                .text("savings", savings)
                .number("bare_ack_percent", percent, 1)
                .number("bare_acks_per_s", bare / player_seconds, 2)
                .number("packets_up_per_s", packets / player_seconds, 2),
        );
        if profile == AckProfile::WiFi && name == "wc3-1v1" {
            report.at_most("bare acks with both savings, percent", percent, 25.0);
        }
    }
    Ok(())
}
