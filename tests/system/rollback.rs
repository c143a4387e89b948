//! Action games at 60 Hz: input that counts in its own frame, and rollback.

use frame_sync_client::{Client, Config, Event, Params, Replay, check_determinism, verify};
use test_kit::action::{Accuracy, ActionWorld, Fighter, HERTZ, Pads};
use test_kit::{Link, Scenario, Seat, World, ms, secs};

const ME: Seat = Seat(0);
const OTHER: Seat = Seat(1);

/// The pads play for ten seconds.
const END: u32 = Pads::FIRST + 10 * HERTZ;

fn pads(seat: Seat, player: usize) -> Pads {
    Pads::random(u64::from(seat.0) * 8 + player as u64)
}

fn fighter(seat: Seat) -> Fighter {
    Fighter::new([pads(seat, 0)]).until(END)
}

/// A round trip of 100 ms to the relay: six frames.
fn duel() -> Scenario {
    World::with_players(2).link(Link::perfect().delay(ms(50)))
}

fn play(scenario: Scenario, games: impl Into<Vec<Fighter>>) -> ActionWorld {
    let mut action = ActionWorld::new(scenario, 1, games.into());
    action.run_to(END + HERTZ);
    action
}

/// How a player's input reached another seat.
fn accuracy(action: &ActionWorld, seat: Seat, player: usize) -> Accuracy {
    let witness = &action.players[usize::from(seat == ME)].game;
    pads(seat, player).accuracy(END, &witness.pads_of(seat, player))
}

#[track_caller]
fn assert_exact(action: &ActionWorld, seat: Seat, player: usize) {
    let accuracy = accuracy(action, seat, player);
    assert!(accuracy.changes > 100 && accuracy.taps > 20, "{accuracy:?}");
    assert_eq!((accuracy.exact, accuracy.taps_lost), (accuracy.changes, 0));
}

fn mean_depth(action: &ActionWorld) -> f64 {
    let tallies = || action.players.iter().map(|player| player.game.tally);
    let rollbacks: u64 = tallies().map(|tally| tally.rollbacks).sum();
    tallies().map(|tally| tally.undone_steps).sum::<u64>() as f64 / rollbacks.max(1) as f64
}

#[test]
fn every_input_counts_in_its_frame_whatever_the_display() {
    for hertz in [30, 59, 60, 144] {
        let mut action = ActionWorld::new(duel(), 1, vec![fighter(ME), fighter(OTHER)]);
        action.players[0].display = secs(1) / hertz;
        action.run_to(END + HERTZ);
        assert_exact(&action, ME, 0);
        assert_exact(&action, OTHER, 0);
    }
}

#[test]
fn a_rollback_goes_back_only_as_far_as_the_other_player_is() {
    let action = play(duel(), [fighter(ME), fighter(OTHER)]);
    assert!(
        (6.0..=7.1).contains(&mean_depth(&action)),
        "{}",
        mean_depth(&action)
    );
    let (tally, changes) = (
        action.players[0].game.tally,
        accuracy(&action, OTHER, 0).changes,
    );
    assert!(
        tally.rollbacks <= changes as u64 + 2,
        "{tally:?} for {changes}"
    );
    assert_eq!(
        tally.steps,
        action.players[0].game.fight.steps + tally.undone_steps
    );
}

#[test]
fn nothing_is_run_twice_while_the_guesses_hold() {
    let action = play(duel(), [fighter(ME), Fighter::new([])]);
    let game = &action.players[0].game;
    assert_eq!(
        (game.tally.rollbacks, game.tally.steps),
        (0, game.fight.steps)
    );
    assert_exact(&action, ME, 0);
    // The checksums that were taken of guesses are the right ones.
    let events = &action.players[0].events;
    let is_verdict = |event: &Event| matches!(event, Event::Verdict(_));
    assert!(!events.iter().any(is_verdict), "{events:?}");
}

#[test]
fn input_delay_takes_its_frames_off_every_rollback() {
    let depth = |delay| {
        let scenario = duel().client_config(Config::default().input_delay(delay));
        let action = play(scenario, [fighter(ME), fighter(OTHER)]);
        assert_exact(&action, ME, 0);
        mean_depth(&action)
    };
    assert!((depth(0) - depth(3) - 3.0).abs() < 0.2);
    assert_eq!(depth(10), 0.0);
}

#[test]
fn past_the_limit_the_game_waits_and_its_inputs_stay_in_time() {
    for limit in [0, 3] {
        let scenario = duel().client_config(Config::default().max_rollback(limit));
        let mut action = play(scenario, [fighter(ME), fighter(OTHER)]);
        assert_exact(&action, ME, 0);
        action.world.cut(ME, secs(1));
        action.run(ms(900));
        let client = action.world.client(ME);
        let confirmed = u64::from(client.progress().frame().unwrap().0) + 1;
        assert!(client.progress().is_stalled());
        let game = &action.players[0].game;
        assert_eq!(game.fight.steps, confirmed + u64::from(limit));
        assert!(game.highest_slot <= limit.into());
    }
}

#[test]
fn two_players_on_one_connection_are_both_exact_and_predicted() {
    let pair = Fighter::new([pads(ME, 0), pads(ME, 1)]).until(END);
    let action = play(duel(), [pair, Fighter::new([])]);
    assert_exact(&action, ME, 0);
    assert_exact(&action, ME, 1);
    assert_eq!(action.players[0].game.tally.rollbacks, 0);
}

#[test]
fn a_player_on_a_bad_link_costs_the_others_nothing() {
    let games = (0..3).map(Seat).map(fighter).collect();
    let mut action = ActionWorld::new(World::with_players(3), 1, games);
    action.world.set_link(Seat(2), Link::bad());
    action.run_to(Pads::FIRST);
    let waits = action.players[0].game.tally.waits;
    action.world.cut(Seat(2), secs(2));
    action.run_to(END + HERTZ);
    assert_exact(&action, ME, 0);
    // One display frame may go to shortening the margin with which a client starts.
    assert!(action.players[0].game.tally.waits <= waits + 1);
    assert_eq!(action.world.client(ME).stats().stalls, 0);
}

#[test]
fn inputs_that_come_late_count_late_and_no_tap_is_lost() {
    let mut action = ActionWorld::new(duel(), 1, vec![fighter(ME), fighter(OTHER)]);
    action.run_to(Pads::FIRST);
    for _ in 0..9 {
        action.run(secs(1));
        action.world.cut(ME, ms(80));
    }
    action.run_to(END + HERTZ);
    let accuracy = accuracy(&action, ME, 0);
    assert!(
        accuracy.exact < accuracy.changes && accuracy.taps_lost == 0,
        "{accuracy:?}"
    );
    assert!(action.world.client(ME).stats().late_inputs > 0);
}

#[test]
fn the_margin_follows_a_clock_that_drifts_and_a_link_that_changes() {
    let endless = |seat| Fighter::new([pads(seat, 0)]);
    let mut action = ActionWorld::new(duel(), 1, vec![endless(ME), endless(OTHER)]);
    action.world.set_clock_rate(ME, 0.999);
    action.world.set_clock_rate(OTHER, 1.001);
    for link in [Link::lte(), Link::far(), Link::lan()] {
        action.world.set_link(ME, link.loss(0.0));
        action.run(secs(20));
        let late = action.world.client(ME).stats().late_inputs;
        for _ in 0..20 {
            action.run(ms(500));
            for seat in [ME, OTHER] {
                let margin = action.world.client(seat).stats().input_margin;
                assert!((ms(1)..ms(55)).contains(&margin), "{margin:?}");
            }
        }
        assert_eq!(action.world.client(ME).stats().late_inputs, late);
    }
}

#[test]
fn commands_run_beside_input_in_the_frame_that_showed_them() {
    let mut action = ActionWorld::new(duel().record(), 1, vec![fighter(ME), Fighter::new([])]);
    action.run_to(Pads::FIRST);
    for count in 0..50 {
        action.world.client(ME).send(&[count]).unwrap();
        action.run(ms(170));
    }
    action.run_to(END + HERTZ);
    assert_exact(&action, ME, 0);
    assert_eq!(action.players[0].game.tally.rollbacks, 0);
    for seat in [ME, OTHER] {
        action.world.client(seat).finish(b"done").unwrap();
    }
    action.run(secs(3));
    let replay = action.world.replay();
    let (held, sent): (Vec<_>, Vec<_>) = replay.commands().partition(|command| command.held);
    assert!(sent.iter().map(|command| command.payload[0]).eq(0..50));
    // Only changes are in the log: the first input, and the pad's.
    assert!(held.len() <= accuracy(&action, ME, 0).changes + 2);
    assert_eq!(replay.params().tick_hz(), Some(HERTZ));
}

#[test]
fn a_game_that_only_holds_gains_exact_input_and_fewer_steps() {
    let scenario = duel().client_config(Config::default().prediction(true));
    let action = play(
        scenario,
        [
            fighter(ME).holding(),
            Fighter::new([pads(OTHER, 0)]).until(0).holding(),
        ],
    );
    assert_exact(&action, ME, 0);
    // Each step is run as a guess and as a confirmed one, though seven are guesses at any time.
    let game = &action.players[0].game;
    assert!(
        game.tally.steps < game.fight.steps * 22 / 10,
        "{:?}",
        game.tally
    );
}

#[test]
fn offline_each_input_counts_at_once_and_the_replay_confirms_the_same_effects() {
    let params = ActionWorld::params(Params::new("solo", 1));
    let mut client = Client::offline(params, Config::default()).unwrap();
    let (mut game, start) = (fighter(ME), std::time::Instant::now());
    for display in 0..=END * 2 {
        client.update_at(start + secs(display.into()) / (2 * HERTZ), &mut game);
        game.poll_effects();
    }
    assert!(game.fight.steps.abs_diff(END.into()) <= 1);
    assert_eq!(
        (game.tally.steps, game.tally.rollbacks),
        (game.fight.steps, 0)
    );
    let accuracy = pads(ME, 0).accuracy(END - 1, &game.pads_of(ME, 0));
    assert_eq!(accuracy.exact, accuracy.changes);

    client.finish(b"done").unwrap();
    client.update_at(start + secs(END.into()), &mut game);
    game.poll_effects();
    let replay = Replay::from_bytes(client.replay_bytes().unwrap()).unwrap();
    let mut verifier = Fighter::new([]);
    let verified = verify(&replay, &mut verifier).unwrap();
    verified.check_result(b"done").unwrap();
    verifier.poll_effects();
    assert_eq!(
        (verifier.effects, verifier.confirmed),
        (game.effects, game.confirmed)
    );
    check_determinism(&replay, || Fighter::new([])).unwrap();
}
