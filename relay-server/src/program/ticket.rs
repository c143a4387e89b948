//! `relay-server ticket`.

use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use frame_sync_proto::{Claims, Params, Role, SaveId, Seat, SpeedBy};

use crate::failure::{Failure, Result};
use crate::files::SecretFile;
use crate::value;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The relay's secret; a KID goes into the ticket's header
    #[arg(long, value_name = "[KID=]FILE")]
    secret_file: String,
    /// The match's id
    #[arg(long = "match", value_name = "ID", allow_hyphen_values = true)]
    match_id: String,
    /// The player's seat, from 0
    #[arg(long, value_name = "N")]
    seat: Option<u8>,
    /// How many seats the match has
    #[arg(long, value_name = "N")]
    seats: usize,
    /// The relays, each as host:port, in order of preference
    #[arg(long, value_name = "ADDR", required = true, num_args = 1.., value_delimiter = ',')]
    relay: Vec<String>,
    /// For each relay, the base URL of its --web listener, such as https://relay.example
    #[arg(long, value_name = "URL", num_args = 1.., value_delimiter = ',')]
    web: Vec<String>,
    /// What the holder may do
    #[arg(long, default_value = "player")]
    role: RoleName,
    /// How long the ticket is good for a first entry
    #[arg(long, value_name = "DURATION", default_value = "1h", value_parser = value::duration)]
    ttl: Duration,
    /// When it expires, in seconds since 1970
    #[arg(long, value_name = "SECONDS", conflicts_with = "ttl", value_parser = unix_time)]
    exp: Option<SystemTime>,
    /// When it becomes valid, in seconds since 1970
    #[arg(long, value_name = "SECONDS", value_parser = unix_time)]
    nbf: Option<SystemTime>,
    /// Its `aud`, for a relay that was started with --audience
    #[arg(long, value_name = "NAME")]
    audience: Option<String>,
    #[command(flatten)]
    params: ParamOptions,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum RoleName {
    Player,
    Spectator,
    Referee,
}

#[derive(clap::Args)]
#[command(next_help_heading = "The match's parameters, the same on all its tickets")]
struct ParamOptions {
    /// The time between frames [default: 66]
    #[arg(long, value_name = "MS", value_parser = millis)]
    tick_ms: Option<Duration>,
    /// The frames in a second, in place of --tick-ms
    #[arg(long, value_name = "HZ", conflicts_with = "tick_ms")]
    tick_hz: Option<u32>,
    /// The logic steps that one frame makes [default: 2]
    #[arg(long, value_name = "N")]
    multiple: Option<u32>,
    /// The game's version
    #[arg(long, value_name = "TEXT")]
    build: Option<String>,
    /// The time between checksums [default: 1000]
    #[arg(long, value_name = "MS", value_parser = millis)]
    checksum_ms: Option<Duration>,
    /// How long frames are held back from spectators [default: 0]
    #[arg(long, value_name = "MS", value_parser = millis)]
    spectator_delay_ms: Option<Duration>,
    /// The longest pause [default: 0, which allows none]
    #[arg(long, value_name = "MS", value_parser = millis)]
    max_pause_ms: Option<Duration>,
    /// How often each seat may pause [default: 10]
    #[arg(long, value_name = "N")]
    pauses: Option<u32>,
    /// How long the start waits for seats that are not ready [default: 60000]
    #[arg(long, value_name = "MS", value_parser = millis)]
    load_timeout_ms: Option<Duration>,
    /// The fewest ready seats with which the match may start [default: more than half]
    #[arg(long, value_name = "N")]
    min_seats: Option<usize>,
    /// Start only when the lowest ready seat says so
    #[arg(long)]
    host_starts: bool,
    /// Text that only the game reads, such as the map
    #[arg(long, value_name = "TEXT")]
    data: Option<String>,
    /// Who may set the speed: nobody, host or anyone [default: nobody]
    #[arg(long, value_name = "WHO")]
    speed_by: Option<SpeedBy>,
    /// Follow the slowest machine, down to this share of normal speed
    #[arg(long, value_name = "PERCENT")]
    slow_down_to: Option<u32>,
    /// Go on from the saved game that has this id
    #[arg(long, value_name = "ID")]
    save: Option<SaveId>,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let claims = options.claims()?;
    let secret = SecretFile::parse(&options.secret_file, Path::new("")).read();
    let secret = secret.map_err(|problem| usage(format!("--secret-file: {problem}")))?;
    let ticket = claims.sign(&secret).map_err(usage)?;
    Ok(writeln!(io::stdout(), "{}", ticket.as_str())?)
}

impl Options {
    fn claims(&self) -> Result<Claims> {
        let role = match (self.role, self.seat) {
            (RoleName::Player, Some(seat)) => Role::Player(Seat(seat)),
            (RoleName::Player, None) => return Err(usage("a player's ticket needs --seat")),
            (_, Some(_)) => return Err(usage("only a player has a seat; leave out --seat")),
            (RoleName::Spectator, None) => Role::Spectator,
            (RoleName::Referee, None) => Role::Referee,
        };
        let params = self.params.apply(Params::new(&self.match_id, self.seats));
        let expires = self.exp.unwrap_or_else(|| SystemTime::now() + self.ttl);
        let claims = Claims::new(params, role, &self.relay, expires).with_web(&self.web);
        let claims = set(claims, self.audience.as_ref(), Claims::with_audience);
        Ok(set(claims, self.nbf, Claims::with_not_before))
    }
}

impl ParamOptions {
    fn apply(&self, mut params: Params) -> Params {
        params = set(params, self.tick_ms, Params::with_tick);
        params = set(params, self.tick_hz, Params::with_tick_hz);
        params = set(params, self.speed_by, Params::with_speed_by);
        params = set(params, self.slow_down_to, Params::with_slow_down_to);
        params = set(params, self.save, Params::with_save);
        params = set(params, self.multiple, Params::with_multiple);
        params = set(params, self.build.as_ref(), Params::with_build);
        params = set(params, self.checksum_ms, Params::with_checksum_interval);
        params = set(
            params,
            self.spectator_delay_ms,
            Params::with_spectator_delay,
        );
        params = set(params, self.max_pause_ms, Params::with_max_pause);
        params = set(params, self.pauses, Params::with_pauses);
        params = set(params, self.load_timeout_ms, Params::with_load_timeout);
        params = set(params, self.min_seats, Params::with_min_seats);
        params = set(params, self.data.as_ref(), Params::with_data);
        params.with_host_starts(self.host_starts)
    }
}

fn set<T, V>(target: T, value: Option<V>, setter: impl FnOnce(T, V) -> T) -> T {
    match value {
        Some(value) => setter(target, value),
        None => target,
    }
}

fn usage(cause: impl ToString) -> Failure {
    Failure::Usage(cause.to_string())
}

fn millis(text: &str) -> value::Parsed<Duration> {
    value::count(text).map(Duration::from_millis)
}

fn unix_time(text: &str) -> value::Parsed<SystemTime> {
    match value::count(text)? {
        seconds @ ..100_000_000_000 => Ok(UNIX_EPOCH + Duration::from_secs(seconds)),
        _ => Err("it must be seconds since 1970, not milliseconds".into()),
    }
}
