//! The command line.

use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgGroup, Parser, value_parser};
use test_kit::{Frame, Link, Seat};

/// Plays whole matches with scripted clients, over real UDP.
///
/// With neither --relay nor --ticket, it starts a relay of its own on loopback. It exits 0 only if
/// all bots of each match end in the same state and no command was lost.
#[derive(Parser)]
#[command(version, group(ArgGroup::new("access").args(["secret_file", "open", "room"]).requires("relay")))]
pub(crate) struct Options {
    /// Players in each match [default: 4, or as many as the script has]
    #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(1..=128))]
    pub(crate) players: Option<u8>,
    /// Matches to play at once
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u16).range(1..=10_000))]
    pub(crate) matches: u16,
    /// How long the bots give commands [default: 10, or the script's length]
    #[arg(long, value_name = "S", value_parser = seconds)]
    pub(crate) seconds: Option<Duration>,
    /// Commands to give, as rows of time_ms,player,payload_hex [default: five random ones a second]
    #[arg(long, value_name = "F.csv")]
    pub(crate) script: Option<PathBuf>,
    /// Put each bot behind a simulated link: lan, wifi, lte, bad, far, burst, narrow, spells,
    /// bloated, shuffled, policed, random:SEED or trace:PATH. A+B gives it two paths
    #[arg(long, value_parser = |text: &str| Link::parse_paths(text).map(Vec::into_boxed_slice))]
    pub(crate) link: Option<Box<[Link]>>,
    /// Give each bot this path, by an interface's name or a local address; repeat it for a second.
    /// `none` leaves only WebSocket
    #[arg(long, value_name = "VIA")]
    pub(crate) path: Vec<frame_sync_client::Via>,
    /// Chooses the random commands and the links' losses
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub(crate) seed: u64,
    /// A relay's host:port; several are put on the tickets in this order
    #[arg(long, value_name = "ADDR", num_args = 1.., requires = "access")]
    pub(crate) relay: Vec<String>,
    /// For each relay, the base URL of its --web listener, to go on by where UDP is blocked
    #[arg(long, value_name = "URL", num_args = 1.., requires = "relay", conflicts_with = "open")]
    pub(crate) web: Vec<String>,
    /// The relays' secret, to sign tickets with
    #[arg(long, value_name = "F")]
    pub(crate) secret_file: Option<PathBuf>,
    /// The relays' --audience, to put on the tickets
    #[arg(long, value_name = "NAME", requires = "secret_file")]
    pub(crate) audience: Option<String>,
    /// The relay was started with --open, and hands out the tickets
    #[arg(long, conflicts_with_all = ["referee", "spectators"])]
    pub(crate) open: bool,
    /// The relay has --rooms. `new` makes one, prints its code and starts when it is full
    #[arg(long, value_name = "new|CODE", conflicts_with_all = ["matches", "match_id", "referee"])]
    pub(crate) room: Option<String>,
    /// Start one bot with this ticket; may be repeated
    #[arg(long, value_name = "JWT", num_args = 1.., conflicts_with_all = [
        "relay", "players", "matches", "match_id", "seats", "referee", "spectators",
    ])]
    pub(crate) ticket: Vec<String>,
    /// The match's id; with several matches, a number is appended [default: a random one]
    #[arg(long = "match", value_name = "ID")]
    pub(crate) match_id: Option<String>,
    /// Seats in each match, if some are to stay free; the start waits 3 s for them
    #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(1..=128))]
    pub(crate) seats: Option<u8>,
    /// Corrupt this seat's state once, in this frame; may be repeated
    #[arg(long, value_name = "SEAT@FRAME", value_parser = desync)]
    pub(crate) desync: Vec<(Seat, Frame)>,
    /// Write each bot's side of a desync there, for `relay-server explain`
    #[arg(long, value_name = "DIR")]
    pub(crate) dump_dir: Option<PathBuf>,
    /// Add a referee to each match, whose checksums decide
    #[arg(long)]
    pub(crate) referee: bool,
    /// Spectators of each match
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = value_parser!(u16).range(..=256))]
    pub(crate) spectators: u16,
    /// Incompressible bytes to add to the game's state
    #[arg(long, value_name = "BYTES", default_value_t = 0, value_parser = value_parser!(u32).range(..=15_000_000))]
    pub(crate) ballast: u32,
    /// Play a game that has no snapshots, and is repaired by replaying the match
    #[arg(long)]
    pub(crate) no_snapshots: bool,
    /// Write the commands that each seat executed to DIR/seat-N.csv (DIR/match-M/ with several matches)
    #[arg(long, value_name = "DIR")]
    pub(crate) out: Option<PathBuf>,
    /// Print the results as one JSON object
    #[arg(long)]
    pub(crate) json: bool,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text
        .parse::<f64>()
        .ok()
        .filter(|s| *s > 0.0 && *s <= 43_000.0);
    seconds
        .map(Duration::from_secs_f64)
        .ok_or("give a number above 0 and up to 43000")
}

fn desync(text: &str) -> Result<(Seat, Frame), &'static str> {
    let parse =
        |(seat, frame): (&str, &str)| Some((Seat(seat.parse().ok()?), Frame(frame.parse().ok()?)));
    text.split_once('@')
        .and_then(parse)
        .ok_or("give a seat and a frame, such as 2@100")
}
