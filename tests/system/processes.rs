//! A saved game outlives every process of its match. Each relay and each player is this test program,
//! started again, and they share nothing but files and loopback.

use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Instant, SystemTime};
use std::{env, fs, thread};

use frame_sync_client::{Claims, Client, Config, Params, SavedGame, State, Ticket};
use relay_server::{Event, Server};
use test_kit::{Bot, Frame, Game, Link, Role, Seat, ms, secret, secs};

use crate::threaded::play_until;

const TEST: &str = "processes::a_match_goes_on_from_4_mb_after_every_process_has_ended";
/// In a child's environment: `relay`, or a ticket.
const PART: &str = "SAVED_GAME_TEST_PART";
const SEATS: u8 = 3;
const SAVE: &str = "tuesday.save";

#[test]
fn a_match_goes_on_from_4_mb_after_every_process_has_ended() {
    match env::var(PART).as_deref() {
        Ok("relay") => return relay(),
        Ok(ticket) => return player(ticket),
        Err(_) => {}
    }
    let folder = tempfile::tempdir().unwrap();
    let unbroken = run_match(folder.path(), Params::new("first", SEATS.into()));
    let save = SavedGame::read(folder.path().join(SAVE)).unwrap();
    assert!(save.as_bytes().len() > 4 << 20);
    assert_eq!(run_match(folder.path(), save.params_for("later")), unbroken);
}

/// Gives the agreed result, once the relay and all players have exited.
fn run_match(folder: &Path, params: Params) -> String {
    let mut processes = vec![Process::start(folder, "relay")];
    let address = take(&folder.join("address"));
    for seat in (0..SEATS).map(Seat) {
        let expires = SystemTime::now() + secs(600);
        let claims = Claims::new(params.clone(), Role::Player(seat), [&address], expires);
        let ticket = claims.sign(&secret()).unwrap();
        processes.push(Process::start(folder, ticket.as_str()));
    }
    for Process(child) in processes.iter_mut().rev() {
        assert!(child.wait().unwrap().success());
    }
    take(&folder.join("result"))
}

fn relay() {
    let config = relay_server::Config::new(secret());
    let server = Server::bind(([127, 0, 0, 1], 0).into(), config).unwrap();
    give("address", server.local_addr().to_string().as_bytes());
    let result =
        std::iter::from_fn(|| server.wait_event(secs(120))).find_map(|event| match event {
            Event::Result(result) => Some(result),
            _ => None,
        });
    let result = result.expect("the match never ended");
    server.confirm_result(&result);
    assert!(result.outcome.dissenters.is_empty() && !result.outcome.flagged);
    give("result", &result.outcome.result.unwrap());
    let ended = Instant::now();
    while server.stats().players > 0 && ended.elapsed() < secs(30) {
        thread::sleep(ms(10));
    }
}

/// Seat 0 saves the first match, which plays on, and alone brings the file to the later one. In both,
/// the result is the state's hash 15 frames after the save.
fn player(ticket: &str) {
    let parsed: Ticket = ticket.parse().unwrap();
    let (claims, began) = (parsed.claims(), Instant::now());
    let (seat, is_later) = (
        claims.role().seat().unwrap(),
        claims.params().save().is_some(),
    );
    let mut config = Config::default().link(Link::lte(), seat.0.into());
    let mut game = Game::default().with_ballast(4 << 20);
    if is_later {
        let save = SavedGame::read(SAVE).unwrap();
        game = game.after(&save);
        if seat == Seat(0) {
            config = config.saved_game(save);
        }
    }
    let bot = &mut [Bot::new(Client::join(ticket, config).unwrap(), game)];
    play_until(bot, |bot| bot[0].is_live());
    let mut last = Frame(14);
    if is_later {
        eprintln!("seat {seat} plays after {:.1?}", began.elapsed());
    } else {
        bot[0].send(&[seat.0], began.elapsed()).unwrap();
        play_until(bot, |bot| {
            bot[0].game.executed_count() == usize::from(SEATS)
        });
        if seat == Seat(0) {
            bot[0].client.save().unwrap();
            play_until(bot, |bot| bot[0].saved_game().is_some());
            bot[0].saved_game().unwrap().write(SAVE).unwrap();
        }
        play_until(bot, |_| Path::new(SAVE).exists());
        last.0 += (SavedGame::read(SAVE).unwrap().steps() / 2) as u32;
    }
    play_until(bot, |bot| bot[0].frame() > Some(last));
    let hash = bot[0].game.trail()[last.0 as usize].unwrap();
    bot[0].client.finish(hash.to_string().as_bytes()).unwrap();
    play_until(bot, |bot| bot[0].is_over());
    assert_eq!(bot[0].client.state(), State::Ended);
}

/// A child that does not outlive the test.
struct Process(Child);

impl Process {
    fn start(folder: &Path, part: &str) -> Self {
        let mut command = Command::new(env::current_exe().unwrap());
        command.args(["--exact", TEST, "--nocapture"]);
        command.env(PART, part).current_dir(folder);
        Self(command.stdout(Stdio::null()).spawn().unwrap())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Leaves a file for the parent, which never sees a part of it.
fn give(name: &str, contents: &[u8]) {
    fs::write("partial", contents).unwrap();
    fs::rename("partial", name).unwrap();
}

/// Waits for a child's file, and removes it.
fn take(path: &Path) -> String {
    let began = Instant::now();
    while !path.exists() && began.elapsed() < secs(60) {
        thread::sleep(ms(10));
    }
    let contents = fs::read_to_string(path).unwrap();
    fs::remove_file(path).unwrap();
    contents
}
