//! What a match knows outlives a relay that gets SIGKILL or SIGTERM.

use std::time::{Duration, SystemTime};

use frame_sync_client::{
    Client, Error, Event, OperationExecutor, Outcome, OutcomeKind, Start, State, Step, StepEvent,
};
use frame_sync_proto::Replay;
use frame_sync_proto::internal::{Entry, entries};
use relay_server::{Claims, Params, Role, Seat};
use serde_json::{Value, json};

use super::{Home, Serving};
use crate::players::{PATIENCE, SECRET, secret, wait_for};

/// A game that notes whether it has been paused and resumed.
#[derive(Default)]
struct Pauses(Vec<bool>);

impl OperationExecutor for Pauses {
    fn start(&mut self, _: &Start) {
        self.0.clear();
    }

    fn execute(&mut self, step: &Step<'_>) {
        self.0.extend(step.events().filter_map(|event| match event {
            StepEvent::Paused { .. } => Some(true),
            StepEvent::Resumed => Some(false),
            _ => None,
        }));
    }
}

struct Player {
    client: Client,
    pauses: Pauses,
    /// The outcome that it was told, or why it gave up.
    end: Option<Result<Option<Outcome>, Error>>,
}

/// Two relays, and a match that has started on the first.
fn started(seats: u8, max_pause: Duration) -> ([Serving; 2], Vec<Player>) {
    let serve = "serve --secret-file secret --admin 127.0.0.1:0 --admin-token-file secret";
    let mut relays = [(); 2].map(|()| Home::new().serve(&format!("{serve} --record .")));
    let params = Params::new("m", seats.into()).with_max_pause(max_pause);
    let join = |seat| {
        let addresses = relays.iter().map(|relay| relay.address.to_string());
        let claims = Claims::new(
            params.clone(),
            Role::Player(Seat(seat)),
            addresses,
            SystemTime::now() + PATIENCE,
        );
        let client = Client::join(claims.sign(&secret()).unwrap().as_str(), Default::default());
        Player {
            client: client.unwrap(),
            pauses: Pauses::default(),
            end: None,
        }
    };
    let mut players: Vec<_> = (0..seats).map(join).collect();
    play_until(&mut players, |player| {
        player.client.state() == State::Playing
    });
    if relays[0].metric("relay_players") == 0.0 {
        relays.reverse();
    }
    (relays, players)
}

#[track_caller]
fn play_until(players: &mut [Player], done: impl Fn(&Player) -> bool) {
    wait_for(|| {
        for player in players.iter_mut() {
            player.client.update(&mut player.pauses);
            while let Some(event) = player.client.poll_event() {
                match event {
                    Event::Ended { outcome, .. } => player.end = Some(Ok(outcome)),
                    Event::Failed(error) => player.end = Some(Err(error)),
                    _ => {}
                }
            }
        }
        players.iter().all(&done).then_some(())
    });
}

/// Has the players finish, and gives the result that `relay` prints.
fn finish(relay: &Serving, players: &mut [Player], kind: OutcomeKind) -> Value {
    players
        .iter_mut()
        .for_each(|player| player.client.finish(b"ours").unwrap());
    play_until(players, |player| player.end.is_some());
    assert!(
        players
            .iter()
            .all(|player| matches!(&player.end, Some(Ok(Some(told))) if told.kind == kind))
    );
    wait_for(|| relay.home.read("out").lines().next().map(super::json))
}

#[test]
fn a_pause_or_a_resume_that_is_asked_of_a_dead_relay_is_done_on_the_next() {
    for resumes in [false, true] {
        let ([first, _second], mut players) = started(3, PATIENCE * 2);
        if resumes {
            players[0].client.pause().unwrap();
            play_until(&mut players, |player| player.pauses.0 == [true]);
        }
        first.kill();
        if resumes {
            players[1].client.resume()
        } else {
            players[1].client.pause()
        }
        .unwrap();
        play_until(&mut players, |player| {
            player.pauses.0 == [true, false][..1 + usize::from(resumes)]
        });
    }
}

#[test]
fn a_pause_goes_on_from_where_it_was() {
    let ([first, second], mut players) = started(3, Duration::from_secs(6));
    players[0].client.pause().unwrap();
    play_until(&mut players, |player| {
        let left = player.client.tempo().pause_left;
        !player.pauses.0.is_empty() && left.is_none_or(|left| left <= Duration::from_secs(3))
    });
    first.kill();
    play_until(&mut players, |player| player.pauses.0 == [true, false]);
    let result = finish(&second, &mut players, OutcomeKind::Agreed);
    assert_eq!(result["epoch"], 1);

    let written = second.home.logged("replay written");
    let file = written.rsplit('"').nth(1).unwrap();
    let replay = Replay::read(second.home.path(file)).unwrap();
    let logged = replay
        .bodies()
        .flat_map(|(_, body)| entries(body).flatten());
    let seconds = logged.filter(|entry| *entry == Entry::Heartbeat).count();
    assert!((3..=6).contains(&seconds), "it lasted {seconds} s");
}

#[test]
fn a_kick_that_was_answered_in_a_pause_stands_on_the_next_relay() {
    for (seats, signal) in [(2, "KILL"), (2, "TERM"), (3, "KILL")] {
        let ([first, second], mut players) = started(seats, PATIENCE * 2);
        players[0].client.pause().unwrap();
        play_until(&mut players, |player| player.pauses.0 == [true]);
        assert_eq!(first.ask("POST /kick?match=m&seat=1", Some(SECRET)).0, 200);
        first.signal(signal);
        drop(players.remove(1));
        second.await_metric("relay_matches", |matches| matches == 1.0);
        assert_eq!(
            finish(&second, &mut players, OutcomeKind::Agreed)["removed"],
            json!([1])
        );
    }
}

#[test]
fn a_duel_with_an_absent_seat_is_handed_over_and_won_by_forfeit() {
    let ([mut first, second], mut players) = started(2, Duration::ZERO);
    drop(players.pop());
    assert_eq!(first.stop().out, "");
    let result = finish(&second, &mut players, OutcomeKind::Forfeit);
    assert_eq!(
        (&result["status"], &result["absent"]),
        (&json!("forfeit"), &json!([1]))
    );
}

#[test]
fn the_last_player_of_a_duel_is_told_why_it_cannot_outlive_its_relay() {
    let ([first, _second], mut players) = started(2, Duration::ZERO);
    drop(players.pop());
    play_until(&mut players, |player| {
        let roster = player.client.roster();
        roster
            .get(1)
            .is_some_and(|link| link.state == frame_sync_client::SeatState::Dropped)
    });
    first.kill();
    play_until(&mut players, |player| player.end.is_some());
    assert!(
        matches!(&players[0].end, Some(Err(error)) if error.to_string().contains("absent seats {1}"))
    );
}
