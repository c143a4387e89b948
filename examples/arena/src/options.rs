//! The command line.

use std::path::PathBuf;

use clap::{Parser, Subcommand, value_parser};
use frame_sync_client::{Link, SavedGame};

/// A top-down action game for 1 to 8 players. With no command, it opens its menu.
#[derive(Parser)]
#[command(version)]
pub(crate) struct Options {
    #[command(subcommand)]
    pub(crate) mode: Option<Mode>,
    /// Host and join on this relay, which has --rooms, and not on the LAN; repeat it for spares
    #[arg(long, global = true, value_name = "ADDR")]
    pub(crate) relay: Vec<String>,
    /// Bots to play against; with --headless, the players [default: 3; with --headless, 4]
    #[arg(long, global = true, value_name = "N", value_parser = value_parser!(u8).range(0..=8))]
    pub(crate) bots: Option<u8>,
    /// Simulate a link: lan, wifi, lte, bad, far, burst, narrow, spells,
    /// bloated, shuffled, policed, random:SEED or trace:PATH
    #[arg(long, global = true)]
    pub(crate) link: Option<Link>,
    /// Play at 60 Hz with rollback, on up to four machines. The first player in a lobby decides
    #[arg(long, global = true)]
    pub(crate) rollback: bool,
    /// Two players share this keyboard; implies --rollback
    #[arg(long, global = true)]
    pub(crate) two: bool,
    /// Open no window and announce nothing: bots play through a relay, or a replay is verified
    #[arg(long, global = true)]
    pub(crate) headless: bool,
    /// The length of a match [default: 180; with --headless, 10]
    #[arg(long, global = true, value_name = "S", value_parser = value_parser!(u16).range(1..=3600))]
    pub(crate) seconds: Option<u16>,
    /// Your name [default: your login]
    #[arg(long, global = true)]
    pub(crate) name: Option<String>,
    /// Keeps your ticket in this file while you play. Given again after a crash, it gets your ship back
    #[arg(long, global = true, value_name = "FILE")]
    pub(crate) seat_file: Option<PathBuf>,
    /// Record the match; a rematch goes to a numbered file beside it
    #[arg(long, global = true, value_name = "FILE")]
    pub(crate) record: Option<PathBuf>,
    /// Where F5 saves the game
    #[arg(long, global = true, value_name = "FILE", default_value = "arena.save")]
    pub(crate) save_file: PathBuf,
    /// Go on from a saved game, alone or as the host. The others get it from you
    #[arg(long, global = true, value_name = "FILE", value_parser = saved_game, conflicts_with = "headless")]
    pub(crate) load: Option<SavedGame>,
}

#[derive(Subcommand)]
pub(crate) enum Mode {
    /// Host a game and announce it on the LAN; with --relay, make a room and show its code
    Host,
    /// List the games on the LAN, or join the one at an address
    Join {
        /// A host, with a port if it is not 7777, or a browser's link; with --relay, a room's code
        #[arg(value_name = "ADDR|LINK|CODE")]
        address: Option<String>,
    },
    /// Watch a recorded match
    Replay {
        /// What --record wrote
        file: PathBuf,
    },
}

fn saved_game(path: &str) -> std::io::Result<SavedGame> {
    SavedGame::read(path)
}
