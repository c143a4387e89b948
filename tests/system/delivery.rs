//! What a client has accepted is delivered, although its game then drops it.

use frame_sync_client::{OutcomeKind, State};
use test_kit::{Seat, World, ms, secs};

use crate::threaded::{Loopback, play_until};

#[test]
fn a_result_that_is_reported_in_a_fade_arrives() {
    let relay = Loopback::new();
    let mut bots = relay.playing();
    let mut loser = bots.pop().unwrap();
    relay.fade(ms(100));
    loser.client.finish(b"0 wins").unwrap();
    drop(loser);
    bots[0].client.finish(b"0 wins").unwrap();
    play_until(&mut bots, |bots| bots[0].outcome().is_some());
    assert_eq!(bots[0].outcome().unwrap().kind, OutcomeKind::Agreed);
}

#[test]
fn every_command_runs_and_then_the_seat_leaves() {
    let relay = Loopback::new();
    let mut bots = relay.playing();
    let mut leaver = bots.pop().unwrap();
    for number in 0..1200_u32 {
        leaver.client.send(&number.to_be_bytes()).unwrap();
    }
    leaver.client.leave();
    drop(leaver);
    play_until(&mut bots, |bots| {
        bots[0].game.frame_of("Left { seat: Seat(1) }").is_some()
    });
    assert_eq!(bots[0].executed().len(), 1200);
}

#[test]
fn dropping_ends_with_the_relay_out_of_reach() {
    let relay = Loopback::new();
    let mut leaver = relay.playing().pop().unwrap();
    leaver.client.set_cut(true);
    leaver.client.send(b"unheard").unwrap();
    leaver.client.leave();
    let (done, dropped) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        drop(leaver);
        done.send(())
    });
    dropped.recv_timeout(secs(60)).expect("dropping hangs");
}

#[test]
fn a_leave_waits_for_as_many_commands_as_the_client_takes() {
    let mut world = World::with_players(2).display_rate(15).start();
    while world.try_send(Seat(1), b"one more").is_ok() {}
    world.client(Seat(1)).leave();
    world.run(secs(20));
    assert_eq!(world.executed_by(Seat(0)).len(), 4096);
    assert!(
        world
            .bot(Seat(0))
            .game
            .frame_of("Left { seat: Seat(1) }")
            .is_some()
    );
}

#[test]
fn a_restarted_app_that_leaves_at_once_gives_up_its_seat() {
    let mut world = World::with_players(3).relays(2).start();
    world.restart(Seat(1));
    world.client(Seat(1)).leave();
    world.run(secs(2));
    assert_eq!(world.client(Seat(1)).state(), State::Left);
    assert!(
        world
            .bot(Seat(0))
            .game
            .frame_of("Left { seat: Seat(1) }")
            .is_some()
    );
}
