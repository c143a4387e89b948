use std::path::Path;
use std::time::{Duration, Instant};

use frame_sync_client::{Client, Config, Replay, check_determinism};

use super::fixed::Rng;
use super::map::CENTRE;
use super::*;
use crate::headless::{steer, steer_gamepads};

/// Four bots and two players fight; one player comes late.
fn record_match(seed: u64, seconds: u16) -> Vec<u8> {
    let config = Config::default().offline_seed(seed).start_data("Ada");
    let mut client = Client::offline(params(), config).unwrap();
    let (mut game, mut brains, mut now) = (
        Game::default(),
        [Brain::new(1), Brain::new(2)],
        Instant::now(),
    );
    let rules = Rules {
        bots: 4,
        seconds,
        ..Rules::default()
    };
    client.send(&encode(&Command::Rules(rules))).unwrap();
    while !client.state().is_final() {
        now += Duration::from_millis(33);
        client.update_at(now, &mut game);
        let seats = if game.world.step < 600 { 1 } else { 2 };
        for (index, brain) in brains.iter_mut().enumerate().take(seats) {
            client.switch_seat(Seat(index as u8));
            if !game.world.ships[index].is_taken() {
                client.ready(b"Grace").unwrap();
            } else if let Some(result) = game.result {
                let _ = client.finish(&result.to_be_bytes());
            } else {
                steer(&mut client, brain, &game, index).unwrap();
            }
        }
    }
    assert!(
        game.world
            .standings()
            .iter()
            .map(|index| game.world.ships[*index].kills)
            .sum::<u16>()
            > seconds / 4
    );
    client.replay_bytes().unwrap()
}

#[test]
fn the_game_passes_the_determinism_checker_on_every_map() {
    for seed in [0, 1, 3] {
        let replay = Replay::from_bytes(record_match(seed, 20)).unwrap();
        check_determinism(&replay, Game::default).unwrap();
    }
    let mut maps = [0, 1, 3].map(|seed| World::new(seed).map().name);
    maps.sort_unstable();
    assert_eq!(maps, ["Crossfire", "Foundry", "Pinball"]);
}

#[test]
fn two_players_on_one_seat_fly_their_own_ships_and_pass_the_checker_with_rollback() {
    let config = Config::default().offline_seed(1).start_data("Ada");
    let mut client = Client::offline(rollback_params(), config).unwrap();
    let (mut game, mut brains) = (Game::default(), [Brain::new(1), Brain::new(2)]);
    let (mut now, mut shooters) = (Instant::now(), [false; SHIPS]);
    while game.world.step < 600 {
        now += Duration::from_secs(1) / 60;
        client.update_at(now, &mut game);
        steer_gamepads(&mut game, &mut brains, 0);
        for cue in game.take_cues() {
            shooters[cue.ship] |= matches!(cue.kind, CueKind::Fired(..)) && !cue.predicted;
        }
    }
    let second = &game.world.ships[SHARED_SEATS];
    assert!(second.name == "Ada 2" && second.pilot == Pilot::Player);
    assert!(shooters[0] && shooters[SHARED_SEATS]);
    let replay = Replay::from_bytes(client.replay_bytes().unwrap()).unwrap();
    check_determinism(&replay, Game::default).unwrap();
}

#[test]
#[ignore = "rewrites tests/golden.replay, for when the rules have changed"]
fn record_the_golden_replay() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden.replay");
    std::fs::write(path, record_match(3, 60)).unwrap();
}

fn bots(seed: u64, bots: u8) -> World {
    let mut world = World::new(seed);
    world.adopt(Rules {
        bots,
        ..Rules::default()
    });
    world
}

/// Two players who face each other across the middle.
fn duel() -> World {
    let mut world = World::new(1);
    world.adopt(Rules {
        drill: true,
        ..Rules::default()
    });
    world.barrels.clear();
    for (index, x) in [-100, 100].into_iter().enumerate() {
        world.seat_player(index, b"");
        (world.ships[index].at, world.ships[index].shield) = (CENTRE + Point::new(x * PIXEL, 0), 0);
    }
    world
}

fn idle(world: &mut World, steps: u32) {
    for _ in 0..steps {
        let pulse = world.step % 32 < 16;
        advance(world, |_| {
            Some(Stick {
                pulse,
                ..Stick::default()
            })
        });
    }
}

#[test]
fn bots_finish_their_matches_and_never_end_up_in_a_wall() {
    for seed in 0..4 {
        let mut world = bots(seed, 2 + 2 * seed as u8);
        while !world.over {
            advance(&mut world, |_| None);
            assert!(
                world
                    .ships
                    .iter()
                    .all(|ship| !ship.is_alive() || !world.map().blocks(ship.at))
            );
            assert!(world.is_sound());
        }
        assert!(
            world
                .standings()
                .iter()
                .all(|index| world.ships[*index].kills >= 3)
        );
    }
}

#[test]
fn a_click_shorter_than_a_frame_fires_one_shot() {
    let mut world = duel();
    world.command(0, Command::Tap);
    idle(&mut world, 30);
    assert_eq!(world.ships[1].health, Ship::HEALTH - 17);
}

#[test]
fn a_dash_sends_a_shot_back() {
    let mut world = duel();
    world.command(0, Command::Tap);
    idle(&mut world, 9);
    world.ships[1].dash = 8;
    idle(&mut world, 30);
    assert_eq!(
        (world.ships[0].health, world.ships[1].health),
        (Ship::HEALTH - 17, Ship::HEALTH)
    );
}

#[test]
fn the_leader_is_worth_two_points() {
    let mut world = duel();
    (world.ships[1].score, world.ships[1].health) = (1, 1);
    world.command(0, Command::Tap);
    idle(&mut world, 30);
    assert_eq!((world.ships[0].score, world.leader()), (2, Some(0)));
}

#[test]
fn a_bot_stands_in_for_a_dropped_player_until_they_return() {
    let mut world = duel();
    let start = world.ships[1].at;
    for _ in 0..60 {
        advance(&mut world, |index| (index == 0).then(Stick::default));
    }
    assert_eq!(world.ships[1].pilot, Pilot::StandIn);
    assert!(world.ships[1].at != start && world.ships[0].health < Ship::HEALTH);
    idle(&mut world, 17);
    assert_eq!(world.ships[1].pilot, Pilot::Player);
}

#[test]
fn a_bot_stands_in_for_a_silent_player_but_not_for_an_idle_one() {
    let mut world = duel();
    idle(&mut world, 600);
    assert_eq!(world.ships[0].pilot, Pilot::Player);
    for _ in 0..100 {
        advance(&mut world, |_| Some(Stick::default()));
    }
    assert_eq!(world.ships[0].pilot, Pilot::StandIn);
}

#[test]
fn a_damaged_snapshot_is_refused_or_can_be_played() {
    let (mut world, mut rng) = (bots(0, 8), Rng::new(1));
    (0..400).for_each(|_| advance(&mut world, |_| None));
    let mut loaded = 0;
    for _ in 0..3000 {
        let (mut bytes, mut game) = (encode(&world), Game::default());
        for _ in 0..2 {
            let at = rng.below(bytes.len() as i32) as usize;
            bytes[at] = rng.below(256) as u8;
        }
        if game.load(&bytes) {
            loaded += 1;
            (0..10).for_each(|_| advance(&mut game.world, |_| None));
        }
    }
    assert!((100..2900).contains(&loaded), "{loaded}");
}

#[test]
fn any_bytes_make_a_short_printable_name() {
    assert_eq!(clean_name(b" \x1b[2JAda\nLovelace"), "[2JAdaLove");
    assert_eq!(clean_name(b""), "Player");
    assert_eq!(clean_name(b"\xff"), "\u{fffd}");
}
