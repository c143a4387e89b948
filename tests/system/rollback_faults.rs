//! Matches with rollback through seeded faults: outages, restarts, desyncs, pauses and changes of
//! relay. `SEEDS=N` or `SEEDS=FROM..TO` runs others.

use std::collections::BTreeMap;

use frame_sync_client::{Config, Event, OutcomeKind, State};
use test_kit::action::{ActionWorld, Fighter, HERTZ, Pads, Player, Press};
use test_kit::{Link, Rng, Seat, World, ms, secs};

const SEATS: u8 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Fault {
    Outage,
    /// Long enough for the seat to be dropped.
    Rejoin,
    Restart,
    Desync,
    Pause,
    Crash,
    Drain,
}

const FAULTS: [Fault; 7] = {
    use Fault::*;
    [Outage, Rejoin, Restart, Desync, Pause, Crash, Drain]
};

fn count(player: &Player, is_it: impl Fn(&Event) -> bool) -> usize {
    player.events.iter().filter(|event| is_it(event)).count()
}

/// Brings the fault about, and requires that play goes on after it. Gives a client that it ended.
fn inflict(action: &mut ActionWorld, fault: Fault, rng: &mut Rng) -> Option<Player> {
    let (seat, mut ended) = (Seat(rng.below(SEATS.into()) as u8), None);
    let carrier = action.world.carrier().unwrap();
    let news = |action: &ActionWorld| {
        count(&action.players[seat.index()], |event| match fault {
            Fault::Desync => matches!(event, Event::Repaired { .. }),
            _ => matches!(event, Event::Moved { .. }),
        })
    };
    let before = news(action);
    match fault {
        Fault::Outage | Fault::Rejoin => {
            let time = ms(if fault == Fault::Rejoin {
                18_000
            } else {
                100 + rng.below(2000)
            });
            action.world.cut(seat, time);
            action.run(time);
        }
        Fault::Restart => ended = Some(action.restart(seat)),
        Fault::Desync => {
            action.players[seat.index()].game.corrupt();
        }
        Fault::Pause => {
            action.world.client(seat).pause().unwrap();
            action.run(ms(1500));
            let mut states = action.players.iter().map(|player| &player.game.fight);
            assert!(states.all(|state| *state == action.players[0].game.fight));
            action.world.client(seat).resume().unwrap();
        }
        Fault::Crash => action.world.kill_relay(carrier),
        Fault::Drain => action.world.drain_relay(carrier),
    }
    action.run(secs(9));
    if matches!(fault, Fault::Crash | Fault::Drain) {
        action.world.restart_relay(carrier);
    }
    if matches!(fault, Fault::Desync | Fault::Crash | Fault::Drain) {
        assert!(news(action) > before, "nothing came of {fault:?}");
    }
    let closed = action
        .world
        .relay(action.world.carrier().unwrap())
        .matches()[0]
        .frames;
    for player in &action.players {
        let lead =
            player.game.fight.steps as i64 - i64::from(closed * action.world.params().multiple());
        assert!(
            (-5..20).contains(&lead),
            "{lead} steps ahead after {fault:?}"
        );
    }
    ended
}

/// Requires that the client confirmed each step once, and played each effect of those steps once.
fn assert_effects(player: &Player, truth: &BTreeMap<u64, Vec<Press>>, is_over: bool) {
    let (game, mut expected) = (&player.game, BTreeMap::<Press, u64>::new());
    let steps = game.confirmed.windows(2).map(|pair| (pair[0].0, pair[1].0));
    let gaps: Vec<_> = steps.filter(|(step, next)| step + 1 != *next).collect();
    let rewinds = count(player, |event| *event == Event::Rewound);
    assert!(
        gaps.len() <= rewinds,
        "{:?} confirmed these in a row: {gaps:?}",
        player.id
    );
    let differing = game.confirmed.iter().filter(|(step, presses)| {
        (presses.iter()).for_each(|press| *expected.entry(*press).or_default() += 1);
        truth.get(step).is_some_and(|truth| truth != presses)
    });
    // Only frames that a change of relay has lost can have been other than the match's.
    assert!(differing.count() <= rewinds * HERTZ as usize);
    for (press, [played, cancelled, confirmed]) in &game.effects {
        assert_eq!(*confirmed, expected.remove(press).unwrap_or(0), "{press:?}");
        let open = played - cancelled - confirmed;
        assert!(
            open == 0 || !is_over,
            "{press:?} was played and never settled"
        );
    }
    assert!(expected.is_empty(), "never confirmed: {expected:?}");
}

#[test]
fn every_confirmed_effect_fires_once_through_every_fault() {
    for seed in crate::seeds(0..4) {
        let mut rng = Rng::new(seed);
        let link = [Link::lan(), Link::wifi(), Link::lte()][seed as usize % 3].clone();
        let multiple = [1, 1, 1, 2][seed as usize % 4];
        let config = Config::default().input_delay(rng.below(3) as u8);
        let scenario = (World::with_players(SEATS.into()).relays(2).record())
            .params(|params| params.with_max_pause(secs(60)))
            .params(|params| {
                params
                    .with_tick_hz(HERTZ / multiple)
                    .with_multiple(multiple)
            })
            .client_config(config)
            .link(link);
        // Seat 0 has two players.
        let pads = |seat: u64| {
            (0..=u64::from(seat == 0)).map(move |player| seed << 8 | seat << 4 | player)
        };
        let game = |seat| Fighter::new(pads(seat).map(Pads::random));
        let mut action = ActionWorld::new(scenario, seed, (0..SEATS.into()).map(game).collect());
        action.run_to(3 * HERTZ);

        let (mut faults, mut ended) = (FAULTS.to_vec(), Vec::new());
        while !faults.is_empty() {
            let fault = faults.swap_remove(rng.below(faults.len() as u64) as usize);
            ended.extend(inflict(&mut action, fault, &mut rng));
        }
        for seat in (0..SEATS).map(Seat) {
            action.world.client(seat).finish(b"done").unwrap();
        }
        action.run(secs(5));

        let mut judge = Fighter::new([]);
        let verified = frame_sync_client::verify(&action.world.replay(), &mut judge);
        verified.unwrap().check_result(b"done").unwrap();
        let truth: BTreeMap<_, _> = judge.confirmed.into_iter().collect();
        assert!(truth.values().flatten().count() > 300);
        for player in &action.players {
            assert_eq!(action.world.client(player.id).state(), State::Ended);
            assert_eq!(player.game.fight, judge.fight);
            let is_agreed = |event: &Event| matches!(event, Event::Ended { outcome: Some(outcome), .. } if outcome.kind == OutcomeKind::Agreed);
            assert_eq!(count(player, is_agreed), 1);
            assert_effects(player, &truth, true);
        }
        (ended.iter()).for_each(|player| assert_effects(player, &truth, false));
    }
}
