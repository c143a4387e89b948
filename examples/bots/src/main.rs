//! Plays whole matches with scripted clients, over real UDP. `docs/bots.md` is its manual.

mod failure;
mod options;
mod plan;
mod progress;
mod report;
mod room;
mod team;

use std::process::ExitCode;
use std::time::{Duration, Instant, SystemTime};

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser};

use crate::failure::Failure;
use crate::options::Options;
use crate::plan::Plan;
use crate::progress::Progress;
use crate::team::Team;

/// The bots update like games on a 60 Hz display, all on one thread.
const DISPLAY_PERIOD: Duration = Duration::from_micros(16_667);
/// A client's socket, poll and waker.
const FILES_PER_BOT: u64 = 3;
/// As many again for its WebSocket, the relay's end of that, and the UDP sockets that it tries.
const FILES_WITHOUT_UDP: u64 = 9;

fn main() -> ExitCode {
    env_logger::Builder::from_env(env_logger::Env::new().default_filter_or("warn")).init();
    match run(&Options::parse()) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(Failure::Usage(why)) => Options::command()
            .error(ErrorKind::ValueValidation, report::one_line(&why))
            .exit(),
        Err(Failure::Other(why)) => {
            eprintln!("bots: {}", report::one_line(&why));
            ExitCode::FAILURE
        }
    }
}

/// Gives whether every match was clean.
fn run(options: &Options) -> Result<bool, Failure> {
    let plan = Plan::new(options)?;
    allow_files(plan.bots() as u64)?;
    if let Some(directory) = &options.out {
        report::make_directory(directory)?;
    }
    let mut teams = play(options, &plan)?;
    let clean = report::print(&teams, options.json);
    if let Some(directory) = &options.out {
        report::write_commands(&teams, directory)?;
    }
    teams.iter_mut().for_each(Team::leave);
    Ok(clean?)
}

fn allow_files(bots: u64) -> Result<(), Failure> {
    let needed = FILES_PER_BOT * bots + 64;
    match rlimit::increase_nofile_limit(FILES_WITHOUT_UDP * bots + 64)? {
        limit if limit < needed => Err(format!(
            "{bots} bots need {needed} open files, and the limit is {limit}; raise `ulimit -Hn`"
        )
        .into()),
        _ => Ok(()),
    }
}

fn play(options: &Options, plan: &Plan) -> Result<Vec<Team>, Failure> {
    let origin = (
        Instant::now(),
        SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default(),
    );
    let mut progress = Progress::new(plan.length, options.json);
    let mut teams: Vec<Team> = Vec::new();
    let mut next_display = origin.0;
    while teams.len() < plan.fixtures.len() || !teams.iter().all(Team::is_done) {
        // One match at a time, so that those that have started are not kept waiting.
        if teams.len() < plan.fixtures.len() {
            teams.push(Team::join(options, plan, teams.len())?);
        }
        for team in &mut teams {
            team.update(origin, &mut |news| progress.tell(news));
        }
        progress.show(&teams);
        next_display = (next_display + DISPLAY_PERIOD).max(Instant::now());
        std::thread::sleep(next_display.saturating_duration_since(Instant::now()));
    }
    progress.clear();
    Ok(teams)
}
