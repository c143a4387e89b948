//! Tickets that other languages' libraries signed, and the relay's audience.

use frame_sync_client::RefusalKind;
use frame_sync_proto::{Secret, Ticket};
use test_kit::{Role, Seat, World, secs};

use crate::assert_refused;

fn foreign_tickets() -> impl Iterator<Item = &'static str> {
    let lines = include_str!("tickets.txt").lines();
    lines.filter(|line| !line.is_empty() && !line.starts_with('#'))
}

fn world_for_foreign_tickets() -> World {
    let secret = Secret::from_text(&"0123456789abcdef".repeat(4)).unwrap();
    let config = relay_server::Config::new(secret).audience("relay");
    World::with_players(1).relay_config(|_| config).empty()
}

#[test]
fn tickets_from_java_and_dotnet_play() {
    assert_eq!(foreign_tickets().count(), 11);
    for ticket in foreign_tickets() {
        let mut world = world_for_foreign_tickets();
        let id = world.join_with(ticket).unwrap();
        world.wait_for("a frame", secs(3), |world| world.bot(id).frame().is_some());
        let params = world.bot(id).client.params().unwrap();
        assert_eq!(params.tick().as_millis(), 50);
    }
}

#[test]
fn the_end_of_a_long_signature_counts_too() {
    for ticket in foreign_tickets() {
        let (mut altered, at) = (ticket.to_owned(), ticket.len() - 2);
        altered.replace_range(at..=at, if &ticket[at..=at] == "A" { "B" } else { "A" });
        let mut world = world_for_foreign_tickets();
        let id = world.join_with(&altered).unwrap();
        assert_refused(&mut world, id, RefusalKind::WrongKey, &[]);
        assert!(ticket[..ticket.len() - 4].parse::<Ticket>().is_err());
    }
}

#[test]
fn aud_is_checked_only_by_a_relay_that_has_an_audience() {
    let player = Role::Player(Seat(0));
    let scenario = World::with_players(1);
    let mut world = scenario.clone().empty();
    let plain = world.claims(world.params().clone(), player);
    let for_shop = plain.clone().with_audience("shop");
    world.join_as(&for_shop);
    world.finish();

    let mut world = scenario.relay_config(|c| c.audience("relay")).empty();
    for claims in [&plain, &for_shop] {
        let id = world.join_as(claims);
        assert_refused(&mut world, id, RefusalKind::BadTicket, &["`aud`", "relay"]);
    }
    world.join_as(&plain.with_audience("relay"));
    world.finish();
}
