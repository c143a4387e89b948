//! Matches on networks and devices that misbehave.

use frame_sync_client::{Config, PathState};
use test_kit::{Link, Role, Script, Seat, World, ms, secs};

use crate::dropped;

#[test]
fn a_player_with_two_paths_plays_on_when_the_first_dies() {
    let mut world = World::with_players(1).seats(2).link(Link::wifi()).lobby();
    world.set_client_config(Config::default().path(fsp::Via::Any).path(fsp::Via::Any));
    world.join(Role::Player(Seat(1)));
    let wifi = world.host(Seat(1));
    (world.network()).add_path(wifi, ([198, 51, 100, 1], 1).into(), Link::lte());
    world.run(secs(30));
    let paths =
        |world: &mut World| [0, 1].map(|index| world.client(Seat(1)).path_stats(index).unwrap());
    let [first, second] = paths(&mut world);
    assert_eq!(
        [first.state, second.state],
        [PathState::Active, PathState::Standby]
    );
    assert!(
        second.bytes_received < first.bytes_received / 8,
        "{first:?} {second:?}"
    );

    let since = world.elapsed();
    world.cut(Seat(1), secs(21));
    world.send(Seat(1), b"attack");
    world.run(secs(20));
    assert_eq!(world.executed_by(Seat(0)), [(Seat(1), &b"attack"[..])]);
    assert!(
        world.worst_gap(since) < ms(300),
        "{:?}",
        world.worst_gap(since)
    );
    assert_eq!(
        paths(&mut world).map(|path| path.state),
        [PathState::Down, PathState::Active]
    );
    world.finish();
    assert_eq!(dropped(&world, Seat(0)), 0);
}

#[test]
fn a_match_plays_on_where_large_datagrams_are_dropped() {
    let mut world = World::with_players(2)
        .link(Link::lte().largest(1_000))
        .start();
    world.send(Seat(0), &[7; 1_500]);
    world.run(secs(4));
    assert_eq!(world.executed_by(Seat(1)), [(Seat(0), &[7; 1_500][..])]);
    world.cut(Seat(1), secs(3));
    world.play(&Script::random(2, secs(10), 1));
    world.finish();
}

#[test]
fn the_wait_stays_level_on_a_slow_clock() {
    let mut world = World::with_players(2).link(Link::lte()).start();
    world.set_clock_rate(Seat(1), 0.95);
    world.run(secs(30));
    let stats = |world: &mut World| [Seat(0), Seat(1)].map(|seat| world.client(seat).stats());
    let before = stats(&mut world);
    world.run(secs(60));
    let after = stats(&mut world);
    let [even, slow] = [0, 1].map(|seat| {
        let frames = after[seat].waited_frames - before[seat].waited_frames;
        (after[seat].total_wait - before[seat].total_wait) / frames as u32
    });
    assert!(slow < even + ms(10), "{slow:?} against {even:?}");
}

#[test]
fn a_ticket_may_name_a_link_local_relay_by_its_interface() {
    let world = World::with_players(1).empty();
    for (relay, is_valid) in [
        ("[fe80::1%eth0]:7777", true),
        ("[fe80::1%2]:7777", true),
        ("[fe80::1%]:7777", false),
    ] {
        let (params, expires) = (world.params().clone(), world.wall_clock());
        let claims = frame_sync_client::Claims::new(params, Role::Spectator, [relay], expires);
        assert_eq!(
            claims.sign(&test_kit::secret()).is_ok(),
            is_valid,
            "{relay}"
        );
    }
}
