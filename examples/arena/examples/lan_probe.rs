//! The two ends of LAN discovery on their own, for `.ci/checks/lan`. Each runs until its input ends.
//!
//! `lan_probe host GAME NAME` announces, and makes each line of its input the listing's info.
//! `lan_probe list GAME` prints the list whenever it changes, and joins each game that is new.

use std::error::Error;
use std::time::Duration;
use std::{env, fs, io, thread};

use frame_sync_client::lan::{Browser, Game};
use frame_sync_client::{Client, Config, Params, State};
use relay_server::lan::{Host, Listing};

const POLL: Duration = Duration::from_millis(50);

fn host(game: &str, name: &str) -> io::Result<()> {
    let mut host = Host::start(Listing::new(game, name))?;
    println!("hosting at {}", host.local_address());
    io::stdin()
        .lines()
        .try_for_each(|line| host.set_info(&line?))
}

fn list(game: &str) -> Result<(), Box<dyn Error>> {
    let (browser, mut known) = (Browser::new(game)?, Vec::<Game>::new());
    let input = thread::spawn(|| io::stdin().lines().count());
    while !input.is_finished() {
        let games = browser.games();
        if games != known {
            let row = |game: &Game| format!(" {}({})@{}", game.name(), game.info(), game.address());
            println!(
                "{} listed:{}",
                games.len(),
                games.iter().map(row).collect::<String>()
            );
            for game in games
                .iter()
                .filter(|new| known.iter().all(|old| old.id() != new.id()))
            {
                join(game)?;
            }
            known = games;
        }
        thread::sleep(POLL);
    }
    Ok(())
}

fn join(game: &Game) -> Result<(), Box<dyn Error>> {
    let params = Params::new(format!("room {}", std::process::id()), 2);
    let client = Client::join_open(
        &game.address().to_string(),
        params,
        "probe",
        Config::default(),
    )?;
    while client.state() == State::Connecting {
        thread::sleep(POLL);
    }
    eprintln!("{}: {:?}", game.name(), client.state());
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["host", game, name] => host(game, name)?,
        ["list", game] => list(game)?,
        _ => return Err("usage: lan_probe (host GAME NAME | list GAME)".into()),
    }
    // A thread that has said its last word may still need a moment to exit.
    thread::sleep(Duration::from_secs(1));
    eprintln!("threads: {}", fs::read_dir("/proc/self/task")?.count());
    Ok(())
}
