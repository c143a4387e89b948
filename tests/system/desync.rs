//! Desyncs: the verdict, and the repair.

use std::time::Duration;

use frame_sync_client::{Config, Event, OutcomeKind, RefusalKind, SeatSet, Verdict, VerdictKind};
use test_kit::{Frame, Game, Link, Role, Samples, Script, Seat, Who, World, secs};

use crate::refusal;

fn repaired_at(world: &World, who: impl Into<Who>) -> Option<Duration> {
    world
        .bot(who)
        .time_of(|event| matches!(event, Event::Repaired { .. }))
}

fn verdicts(world: &World, who: impl Into<Who>) -> Vec<(VerdictKind, SeatSet)> {
    let summary = |(_, verdict): (_, Verdict)| (verdict.kind, verdict.seats);
    world.bot(who).verdicts().map(summary).collect()
}

fn seats<const N: usize>(numbers: [u8; N]) -> SeatSet {
    numbers.into_iter().map(Seat).collect()
}

/// Five players on `lte`, of whom seat 2 may diverge in frame 100.
fn five_players(seed: u64, ballast: usize, desync: bool) -> World {
    let game = Game::default().with_unique_ballast(ballast);
    let mut world = World::with_players(5)
        .link(Link::lte())
        .game(game)
        .seed(seed)
        .start();
    world.play(&Script::random(5, secs(14), seed));
    if desync {
        world.game(Seat(2)).corrupt_at(Frame(100), 0);
    }
    world.finish();
    world
}

#[test]
fn a_diverged_seat_is_named_within_2_s_and_repaired_within_4_more() {
    for ballast in [0, 100_000] {
        let (mut naming, mut repair, mut stalls) = (Vec::new(), Vec::new(), [0, 0]);
        for seed in crate::seeds(0..5) {
            let worlds = [true, false].map(|desync| five_players(seed, ballast, desync));
            let world = &worlds[0];
            let told = |seat| world.bot(Seat(seat)).verdicts().next().unwrap().0;
            for seat in 0..5 {
                assert_eq!(
                    verdicts(world, Seat(seat)),
                    [(VerdictKind::Diverged, seats([2]))]
                );
                naming.push(told(seat) - world.bot(Seat(2)).reached(Frame(100)).unwrap());
            }
            repair.push(repaired_at(world, Seat(2)).unwrap() - told(2));
            assert_eq!(world.bot(Seat(2)).game.starts(), 1);
            for (world, stalls) in worlds.iter().zip(&mut stalls) {
                let others = [0, 1, 3, 4].map(|seat| world.bot(Seat(seat)).client.stats());
                *stalls += others
                    .iter()
                    .map(|stats| stats.stalled_updates)
                    .sum::<u64>();
            }
        }
        let [naming, repair] = [naming, repair].map(Samples::from_iter);
        println!(
            "{ballast} B: named after {naming}; repaired after {repair}; stalled updates with and without {stalls:?}"
        );
        assert!(naming.max() <= secs(2), "{naming}");
        assert!(repair.max() <= secs(4), "{repair}");
        // Other packets are lost once the traffic differs, which moves the count a little.
        assert!(stalls[0] <= stalls[1] + stalls[1] / 20 + 20, "{stalls:?}");
    }
}

#[test]
fn a_duel_is_disputed_and_plays_on_flagged() {
    let mut world = World::with_players(2).start();
    world.desync(Seat(1));
    world.run(secs(10));
    for seat in [Seat(0), Seat(1)] {
        assert_eq!(
            verdicts(&world, seat),
            [(VerdictKind::Disputed, seats([0, 1]))]
        );
        assert!(world.bot(seat).is_live());
        world.client(seat).finish(b"draw").unwrap();
    }
    world.run(secs(1));
    assert!(world.bot(Seat(0)).outcome().unwrap().flagged);
    world.assert_promise();
}

#[test]
fn a_referee_names_the_right_seat_of_a_duel() {
    let mut world = World::with_players(2).link(Link::lte()).start();
    world.join(Role::Referee);
    world.run(secs(2));
    world.desync(Seat(0));
    world.run(secs(1));
    world.finish();
    assert_eq!(
        verdicts(&world, Seat(1)),
        [(VerdictKind::Diverged, seats([0]))]
    );
    assert!(!world.bot(Seat(1)).outcome().unwrap().flagged);
}

#[test]
fn a_referee_overrules_a_majority() {
    let mut world = World::with_players(3).start();
    world.join(Role::Referee);
    for seat in [Seat(0), Seat(1)] {
        world.game(seat).corrupt_at(Frame(40), 0);
    }
    world.run(secs(4));
    world.finish();
    let named = verdicts(&world, Seat(2))
        .into_iter()
        .fold(SeatSet::EMPTY, |all, (_, seats)| all.union(seats));
    assert_eq!(named, seats([0, 1]));
}

#[test]
fn a_snapshot_that_fails_the_checksum_is_rejected_and_another_donor_asked() {
    let mut world = World::with_players(3).link(Link::lte()).start();
    world.set_link(Seat(0), Link::lan());
    world.game(Seat(0)).donate_bad_snapshots();
    world.run(secs(3));
    world.desync(Seat(2));
    world.run(secs(1));
    world.finish();
    let rejected = world
        .bot(Seat(2))
        .time_of(|event| *event == Event::SnapshotRejected);
    assert!(rejected.is_some() && rejected < repaired_at(&world, Seat(2)));
    assert_eq!(world.bot(Seat(2)).game.starts(), 1);
}

#[test]
fn with_only_bad_donors_the_match_is_replayed() {
    let mut world = World::with_players(3).start();
    world.game(Seat(0)).donate_bad_snapshots();
    world.game(Seat(1)).donate_bad_snapshots();
    world.desync(Seat(2));
    world.run(secs(1));
    world.finish();
    assert_eq!(world.bot(Seat(2)).game.starts(), 2);
}

#[test]
fn a_slow_donor_is_passed_over() {
    let game = Game::default().with_unique_ballast(200_000);
    let mut world = World::with_players(3).link(Link::far()).game(game).start();
    world.set_link(Seat(0), Link::lan().rate(32_000, 20));
    world.set_link(Seat(2), Link::wifi());
    world.run(secs(5));
    world.desync(Seat(2));
    world.wait_for("the repair", secs(15), |world| {
        repaired_at(world, Seat(2)).is_some()
    });
    assert_eq!(world.bot(Seat(2)).game.starts(), 1);
    world.finish();
}

#[test]
fn a_game_without_snapshots_is_repaired_from_frame_0() {
    let mut world = World::with_players(3)
        .game(Game::default().without_snapshots())
        .start();
    world.play(&Script::random(3, secs(30), 1));
    world.after(secs(20), |world| world.desync(Seat(1)));
    world.finish();
    assert_eq!(world.bot(Seat(1)).game.starts(), 2);
}

#[test]
fn a_seat_that_keeps_diverging_is_removed_with_that_reason() {
    let mut world = World::with_players(3).start();
    world.game(Seat(2)).keep_corrupting(Frame(10), 0);
    world.wait_for("the removal", secs(20), |world| {
        world.bot(Seat(2)).is_over()
    });
    let refusal = refusal(&world, Seat(2));
    assert_eq!(refusal.kind(), RefusalKind::Removed);
    assert!(refusal.message().contains("diverging"), "{refusal}");
    world.finish();
    let removed = "Removed { seat: Seat(2), reason: KeptDiverging }";
    assert!(world.bot(Seat(0)).game.frame_of(removed).is_some());
    assert_eq!(world.results()[0].removed, seats([2]));
}

#[test]
fn a_verdict_does_not_wait_for_a_silent_seat() {
    let mut world = World::with_players(5).start();
    world.cut(Seat(4), secs(10));
    world.desync(Seat(0));
    world.run(secs(2));
    assert_eq!(
        verdicts(&world, Seat(1)),
        [(VerdictKind::Diverged, seats([0]))]
    );
    world.finish();
}

#[test]
fn the_others_get_the_evidence_when_the_diverged_client_exits() {
    let mut world = World::with_players(3).record().start();
    world.game(Seat(2)).corrupt_at(Frame(20), 0);
    world.wait_for("its checksum", secs(3), |world| {
        world.bot(Seat(2)).frame() > Some(Frame(30))
    });
    world.kill(Seat(2));
    world.run(secs(2));
    assert_eq!(
        verdicts(&world, Seat(0)),
        [(VerdictKind::Diverged, seats([2]))]
    );
    world.finish();
    assert!(world.replay().checksum(Frame(30)).is_some());
}

#[test]
fn a_client_that_exits_before_its_checksum_leaves_a_replay_that_shows_who_was_right() {
    let mut world = World::with_players(3).record().start();
    world.game(Seat(2)).corrupt_at(Frame(20), 0);
    world.wait_for("the fault", secs(3), |world| {
        world.bot(Seat(2)).game.is_corrupt()
    });
    world.kill(Seat(2));
    world.run(secs(20));
    world.finish();
    assert_eq!(verdicts(&world, Seat(0)), []);
    let result = world.results()[0];
    assert_eq!(
        (result.outcome.kind, result.dropped),
        (OutcomeKind::Agreed, seats([2]))
    );
    assert!(frame_sync_client::verify(&world.replay(), &mut Game::default()).is_ok());
}

#[test]
fn a_replay_takes_no_checksum_on_the_word_of_a_player_who_is_alone() {
    let mut world = World::with_players(3).record().start();
    (1..3).for_each(|seat| world.cut(Seat(seat), secs(20)));
    world.run(secs(16));
    world.desync(Seat(0));
    world.run(secs(15));
    world.finish();
    assert!(frame_sync_client::verify(&world.replay(), &mut Game::default()).is_ok());
}

#[test]
fn with_prediction_only_confirmed_state_is_compared() {
    let config = Config::default().prediction(true);
    let mut world = World::with_players(3)
        .link(Link::far())
        .client_config(config)
        .start();
    world.play(&Script::random(3, secs(12), 1));
    world.run(secs(6));
    assert!(world.client(Seat(0)).stats().lead > Duration::ZERO);
    assert_eq!(verdicts(&world, Seat(0)), []);
    world.desync(Seat(1));
    world.finish();
    assert_eq!(
        verdicts(&world, Seat(0)),
        [(VerdictKind::Diverged, seats([1]))]
    );
}

#[test]
fn both_states_are_dumped_for_the_developer() {
    let directory = tempfile::tempdir().unwrap();
    let config = Config::default().dump_dir(directory.path());
    let mut world = World::with_players(3).client_config(config).start();
    world.desync(Seat(1));
    world.run(secs(1));
    world.finish();
    drop(world);
    let files = std::fs::read_dir(directory.path()).unwrap();
    let states: Vec<_> = (files.map(|file| file.unwrap().path()))
        .filter(|path| path.extension().unwrap() == "state")
        .map(|path| std::fs::read(path).unwrap())
        .collect();
    assert_eq!(states.len(), 2);
    // The test game saves its step count and its history first, and its damage after them.
    assert_eq!(states[0][..16], states[1][..16]);
    assert_ne!(states[0], states[1]);
}
