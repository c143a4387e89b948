//! Stale builds of the game, by their tickets and by their own word.

use frame_sync_client::{Config, RefusalKind};
use frame_sync_proto::Role;
use test_kit::{ClientId, Seat, World, secs};

use crate::assert_refused;

/// Starts a player whose ticket names one build, and who may state one.
fn join(world: &mut World, seat: u8, ticket: &str, stated: Option<&str>) -> ClientId {
    world.set_client_config(stated.into_iter().fold(Config::default(), Config::build));
    let params = world.params().clone().with_build(ticket);
    world.join_as(&world.claims(params, Role::Player(Seat(seat))))
}

#[test]
fn a_stale_binary_is_refused_whatever_its_ticket_says() {
    let mut world = World::with_players(2).empty();
    let stale = join(&mut world, 0, "1.2", Some("1.1"));
    assert_refused(
        &mut world,
        stale,
        RefusalKind::Mismatch,
        &["build \"1.1\"", "build \"1.2\""],
    );
    world.kill(stale);
    join(&mut world, 0, "1.2", Some("1.2"));
    join(&mut world, 1, "1.2", None);
    world.finish();
}

#[test]
fn the_build_of_the_majority_wins_in_any_order() {
    for (relays, by_ticket) in [(1, true), (1, false), (2, true), (2, false)] {
        for place in 0..4 {
            let scenario = World::with_players(4).relays(relays);
            let mut world = scenario
                .params(|params| params.with_load_timeout(secs(10)))
                .empty();
            let ids = [0, 1, 2, 3].map(|seat| {
                let build = if seat == place { "1.1" } else { "1.2" };
                world.run(secs(2));
                match by_ticket {
                    true => join(&mut world, seat, build, None),
                    false => join(&mut world, seat, "", Some(build)),
                }
            });
            let stale = ids[usize::from(place)];
            assert_refused(
                &mut world,
                stale,
                RefusalKind::Mismatch,
                &["`build` is \"1.1\""],
            );
            world.kill(stale);
            world.finish();
            assert!(world.bots().all(|bot| {
                bot.game
                    .initial()
                    .is_some_and(|it| it.params().build() == "1.2")
            }));
        }
    }
}
