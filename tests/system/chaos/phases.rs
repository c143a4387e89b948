//! What comes before and after the storm: the lobby, a majority on its own, and the end.

use std::time::Duration;

use frame_sync_client::{Config, State};
use test_kit::{Role, Seat, ms, secs};

use super::game::{Chaos, Fault};
use super::storm::fail_relay;

/// The founders come to the lobby, the last of them after any fault, and the match starts.
pub(super) fn gather(chaos: &mut Chaos) {
    let (last, min_seats) = (
        Seat(chaos.founders as u8 - 1),
        chaos.world.params().min_seats(),
    );
    for seat in 0..last.0 {
        chaos.world.join(Role::Player(Seat(seat)));
    }
    let (has_spare, kind) = (chaos.founders > min_seats, chaos.pick(10));
    if kind == 0 && chaos.relays > 1 {
        chaos.count(Fault::RelayOutOfReachInLobby);
        chaos.world.partition(Seat(0), 0, secs(10));
        chaos.keep_stormy_for(secs(10));
    } else if kind < 4 {
        let in_lobby =
            |world: &test_kit::World| world.bots().all(|bot| bot.client.state() == State::Lobby);
        chaos.world.wait_for("the lobby", secs(7), in_lobby);
        let relay = (0..chaos.relays).max_by_key(|relay| chaos.world.relay(*relay).stats().players);
        if kind == 1 && has_spare && chaos.take_out(Seat(0), None) {
            chaos.count(Fault::LeaveInLobby);
        } else if kind == 2 && has_spare && chaos.take_out(Seat(0), relay) {
            chaos.count(Fault::KickInLobby);
        }
        chaos.world.run(ms(chaos.rng.below(600)));
        let span = ms(chaos.rng.below(3000));
        if chaos.rng.chance(0.7) && fail_relay(chaos, relay.unwrap_or(0), span) {
            chaos.count(Fault::RelayFailsInLobby);
            chaos.keep_stormy_for(span);
        }
    }
    // The others get the save from the last to come, and so does everyone after the start.
    if let Some(save) = chaos.save.clone() {
        chaos.count(Fault::StartFromSave);
        chaos
            .world
            .set_client_config(Config::default().saved_game(save));
    }
    chaos.world.join(Role::Player(last));
    for _ in 0..10 {
        let playing = chaos.playing();
        let have_started = |world: &test_kit::World| {
            playing
                .iter()
                .all(|seat| world.bot(*seat).frame().is_some())
        };
        if chaos.world.run_until(secs(4), have_started).is_some() {
            chaos.world.set_client_config(Config::default());
            return chaos.world.play(&chaos.script);
        }
        chaos.try_again();
    }
    panic!("the match does not start");
}

/// Lets only a majority reach only one relay, whatever the storm left each of them with.
pub(super) fn require_progress_of_a_majority(chaos: &mut Chaos) {
    let (relay, playing) = (chaos.pick(chaos.relays), chaos.playing());
    let mut majority = playing.clone();
    for _ in 0..playing.len() {
        let seat = chaos.one_of(&playing);
        let rest: Vec<Seat> = majority
            .iter()
            .copied()
            .filter(|other| *other != seat)
            .collect();
        // An app that has lost its log counts only if everybody votes.
        let remember = |seat: &Seat| chaos.world.bot(*seat).knows_history();
        if chaos.is_majority(&rest) && rest.iter().all(remember) {
            majority = rest;
        }
    }
    // Those on a working relay wait out the others' 15 s before they vote to leave it.
    let patience = secs(40);
    for seat in &playing {
        for other in (0..chaos.relays).filter(|other| !majority.contains(seat) || *other != relay) {
            chaos.world.partition(*seat, other, patience);
        }
    }
    chaos.world.note(format!(
        "* only relay {relay} can be reached, by {majority:?}"
    ));
    chaos.world.run(secs(1));
    for seat in &majority {
        let _ = chaos.world.try_send(*seat, b"are we on?");
    }
    let is_on = |world: &test_kit::World| {
        majority
            .iter()
            .all(|seat| world.bot(*seat).is_live() && world.bot(*seat).is_settled())
    };
    let mut tries = 0..6;
    while chaos.world.run_until(secs(5), is_on).is_none() {
        assert!(tries.next().is_some(), "the majority does not play on");
        chaos.try_again();
    }
    for seat in &playing {
        (0..chaos.relays).for_each(|relay| chaos.world.partition(*seat, relay, Duration::ZERO));
    }
}

/// Heals the network, lets all catch up, and has the match end amid faults of its own.
pub(super) fn end(chaos: &mut Chaos) {
    // A client that is alone on a fork learns of it within a few seconds, and a stray lobby may
    // time out just as the network heals.
    for _ in 0..3 {
        chaos.world.run(secs(3));
        if !chaos.try_again() && chaos.world.bots().all(|bot| bot.is_live() || bot.is_over()) {
            break;
        }
    }
    // Commands that ran on a fork can go into the match again only until it ends.
    chaos
        .world
        .wait_for("all players to be on one relay", secs(20), |world| {
            let players = world
                .bots()
                .filter(|bot| bot.client.seat().is_some() && !bot.is_over())
                .count();
            (0..chaos.relays).any(|relay| world.relay(relay).stats().players >= players)
        });
    chaos.world.settle();
    let mut reporters = chaos.playing();
    let (odd_one, kind) = (chaos.one_of(&reporters), chaos.pick(6));
    let rest: Vec<Seat> = reporters
        .iter()
        .copied()
        .filter(|seat| *seat != odd_one)
        .collect();
    let has_majority = chaos.is_majority(&rest);
    if kind == 0 && !rest.is_empty() && (has_majority || chaos.seats == 2) {
        chaos.count(Fault::LoserKilledAtEnd);
        chaos.world.kill(odd_one);
        reporters = rest;
    }
    // A seat whose kick came to nothing plays to the end too.
    reporters.extend(chaos.out.iter());
    for seat in reporters {
        let dissents = kind == 1 && seat == odd_one && has_majority;
        let _ = chaos
            .world
            .client(seat)
            .finish(if dissents { b"mine" } else { b"done" });
        chaos.world.run(ms(chaos.rng.below(50)));
    }
    if kind == 1 && has_majority {
        chaos.count(Fault::Dissent);
    } else if kind == 2 && has_majority {
        chaos.count(Fault::LeaveAtEnd);
        chaos.world.client(odd_one).leave();
    }
    if chaos.rng.chance(0.5) && (kind != 0 || has_majority) {
        chaos.world.run(ms(chaos.rng.below(400)));
        let (relay, span) = (
            chaos.world.carrier().unwrap_or(0),
            ms(chaos.rng.below(4000)),
        );
        if fail_relay(chaos, relay, span) {
            chaos.count(Fault::RelayFailsAtEnd);
        }
    }
    chaos.world.wait_for("everybody's end", secs(60), |world| {
        world.bots().all(|bot| bot.is_over())
    });
}
