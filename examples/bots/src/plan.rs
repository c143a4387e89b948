//! Who plays what where: the options, checked and turned into tickets.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use frame_sync_client::Room;
use frame_sync_proto::{Claims, Params, Role, Seat, Secret, Ticket};
use relay_server::{Config, Limits, Server, Web};
use test_kit::{Script, secs};

use crate::failure::Failure;
use crate::options::Options;

const DEFAULT_PLAYERS: usize = 4;
const DEFAULT_LENGTH: Duration = secs(10);
/// How long a run of no given length goes on after a planned desync.
const AFTERMATH: Duration = secs(3);

/// How one bot gets into its match.
pub(crate) enum Pass {
    Ticket(Box<Ticket>),
    Open { relay: String, player: String },
}

/// One match, and the bots that this process puts into it.
pub(crate) struct Fixture {
    pub(crate) params: Params,
    pub(crate) passes: Vec<Pass>,
}

pub(crate) struct Plan {
    pub(crate) fixtures: Vec<Fixture>,
    pub(crate) length: Duration,
    /// `None` stands for random commands.
    pub(crate) script: Option<Arc<Script>>,
    /// The relay of our own, which runs as long as the plan is kept.
    _server: Option<Server>,
    _rooms: Vec<Room>,
}

impl Plan {
    pub(crate) fn new(options: &Options) -> Result<Self, Failure> {
        let script = options.script.as_ref().map(Script::read).transpose()?;
        let players = options.players.map(usize::from);
        let players = players.or(script.as_ref().map(|script| script.players().max(1)));
        let only_watches =
            options.spectators > 0 && options.room.as_ref().is_some_and(|it| it != "new");
        let players = players.unwrap_or(if only_watches { 0 } else { DEFAULT_PLAYERS });
        let (rooms, tickets) = match &options.room {
            Some(code) => {
                let seats = matches(options, players)?[0].seats();
                crate::room::gather(options, code, (Params::new("bots", seats), players))?
            }
            None => (Vec::new(), options.ticket.clone()),
        };
        let (fixtures, server) = match &tickets[..] {
            [] => arrange(options, players)?,
            tickets => (group(tickets)?, None),
        };
        let length = length(options, script.as_ref(), &fixtures)?;
        Ok(Self {
            fixtures,
            length,
            script: script.map(|script| Arc::new(script.before(length))),
            _server: server,
            _rooms: rooms,
        })
    }

    pub(crate) fn bots(&self) -> usize {
        self.fixtures
            .iter()
            .map(|fixture| fixture.passes.len())
            .sum()
    }
}

/// The length of the run, which must take in every planned desync.
fn length(
    options: &Options,
    script: Option<&Script>,
    fixtures: &[Fixture],
) -> Result<Duration, Failure> {
    let mut length = script.map_or(DEFAULT_LENGTH, |script| {
        script.length() + Duration::from_millis(1)
    });
    for &(seat, frame) in &options.desync {
        let fixture = fixtures.iter().find(|fixture| fixture.has(seat));
        let fixture = fixture.ok_or_else(|| {
            Failure::Usage(format!("--desync names seat {seat}, which no bot has"))
        })?;
        let at = fixture.params.tick() * frame.0;
        if options.seconds.is_some_and(|seconds| at > seconds) {
            return Err(Failure::Usage(format!(
                "--desync names frame {frame}, which comes after {at:.1?}; raise --seconds"
            )));
        }
        length = length.max(at + AFTERMATH);
    }
    Ok(options.seconds.unwrap_or(length))
}

impl Fixture {
    fn has(&self, seat: Seat) -> bool {
        self.passes
            .iter()
            .enumerate()
            .any(|(index, pass)| match pass {
                Pass::Ticket(ticket) => ticket.claims().role() == Role::Player(seat),
                Pass::Open { .. } => index == seat.index(),
            })
    }
}

/// Sorts given tickets into their matches.
fn group(tickets: &[String]) -> Result<Vec<Fixture>, Failure> {
    let mut fixtures = BTreeMap::new();
    for (number, text) in (1..).zip(tickets) {
        let ticket: Ticket = text
            .parse()
            .map_err(|error| format!("ticket {number}: {error}"))?;
        let (params, role) = (ticket.claims().params().clone(), ticket.claims().role());
        let fixture = fixtures.entry(params.match_id().to_owned());
        let fixture = fixture.or_insert(Fixture {
            params,
            passes: Vec::new(),
        });
        if let Some(seat) = role.seat().filter(|&seat| fixture.has(seat)) {
            return Err(Failure::Usage(format!(
                "two tickets are for seat {seat} of one match"
            )));
        }
        fixture.passes.push(Pass::Ticket(ticket.into()));
    }
    Ok(fixtures.into_values().collect())
}

/// Makes up the matches, and starts a relay if none was named.
fn arrange(options: &Options, players: usize) -> Result<(Vec<Fixture>, Option<Server>), Failure> {
    if options.open && options.relay.len() > 1 {
        return Err(Failure::Usage("--open takes one --relay".into()));
    }
    let secret = match &options.secret_file {
        Some(path) => read_secret(path)?,
        None => Secret::from_text(&hex::encode(fsp::random_seed()?))?,
    };
    let server = options
        .relay
        .is_empty()
        .then(|| start_relay(&secret))
        .transpose()?;
    let own = server.iter().map(|server| server.local_addr().to_string());
    let relays: Vec<String> = own.chain(options.relay.iter().cloned()).collect();
    let own = server.iter().filter_map(Server::web_addr);
    let own = own.map(|address| format!("http://{address}"));
    let web: Vec<String> = own.chain(options.web.iter().cloned()).collect();
    let roles = (0..players).map(|seat| Role::Player(Seat(seat as u8)));
    let roles = roles.chain(options.referee.then_some(Role::Referee));
    let roles = roles.chain((0..options.spectators).map(|_| Role::Spectator));
    let fixture = |params: Params| {
        let expires = SystemTime::now() + secs(600);
        let pass = |(index, role)| match options.open {
            true => Ok(Pass::Open {
                relay: relays[0].clone(),
                player: format!("bot {index} of process {}", std::process::id()),
            }),
            false => {
                let claims = Claims::new(params.clone(), role, &relays, expires).with_web(&web);
                let claims = options.audience.iter().fold(claims, Claims::with_audience);
                claims.sign(&secret).map(Box::new).map(Pass::Ticket)
            }
        };
        let passes = roles
            .clone()
            .enumerate()
            .map(pass)
            .collect::<Result<_, _>>();
        let passes = passes.map_err(|error| Failure::Usage(error.to_string()))?;
        Ok(Fixture { params, passes })
    };
    let fixtures = matches(options, players)?.into_iter().map(fixture);
    Ok((fixtures.collect::<Result<_, Failure>>()?, server))
}

fn matches(options: &Options, players: usize) -> Result<Vec<Params>, Failure> {
    // A relay remembers the matches that have ended, so each run needs ids of its own.
    let random = format!("bots-{}", hex::encode(&fsp::random_seed()?[..4]));
    let id = options.match_id.clone().unwrap_or(random);
    let params = match options.seats.map_or(players, usize::from) {
        seats if seats < players => {
            return Err(Failure::Usage(format!(
                "{players} players do not fit into {seats} seats"
            )));
        }
        seats if seats > players => Params::new(&id, seats)
            .with_min_seats(1)
            .with_load_timeout(secs(3)),
        seats => Params::new(&id, seats),
    };
    Ok(match options.matches {
        1 => vec![params],
        count => (0..count)
            .map(|index| params.clone().with_match_id(format!("{id}-{index}")))
            .collect(),
    })
}

/// The error leaves the path out, since people give the secret itself in its place.
fn read_secret(path: &Path) -> Result<Secret, String> {
    let secret = match test_kit::read_file(path, 1) {
        Ok(bytes) => match encoding_rs::UTF_8.decode(&bytes) {
            (text, _, false) if !text.contains('\0') => {
                Secret::from_text(&text).map_err(|error| error.to_string())
            }
            _ => Err("it is not UTF-8 text; save it as UTF-8".into()),
        },
        Err(error) => Err(error.to_string()),
    };
    secret.map_err(|why| format!("cannot use the file given as --secret-file: {why}"))
}

fn start_relay(secret: &Secret) -> Result<Server, String> {
    let mut limits = Limits::default();
    (limits.matches, limits.connections) = (10_000, 60_000);
    let config = Config::new(secret.clone()).limits(limits);
    let loopback = ([127, 0, 0, 1], 0).into();
    let web = Web::new(loopback).sockets_per_address(Web::DEFAULT_SOCKETS);
    let server = Server::builder(config).web(web).bind(loopback);
    server.map_err(|error| format!("cannot start a relay on loopback: {error}"))
}
