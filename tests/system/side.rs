//! What goes on outside the frames: side messages and the roster.

use frame_sync_client::{Event, SeatState, SendError};
use test_kit::{Link, Role, Seat, Who, World, ms, secs};

fn heard(world: &World, who: impl Into<Who>) -> Vec<(Option<Seat>, &[u8])> {
    let events = world.bot(who).events().iter();
    let sides = events.filter_map(|(_, event)| match event {
        Event::Side { from, bytes, .. } => Some((*from, &bytes[..])),
        _ => None,
    });
    sides.collect()
}

#[test]
fn a_side_message_goes_to_all_or_to_chosen_seats() {
    let mut world = World::with_players(3).link(Link::bad()).start();
    let spectator = world.join(Role::Spectator);
    world.run(secs(3));
    let team = [Seat(1)].into_iter().collect();
    world
        .client(Seat(0))
        .send_side(Some(team), b"rush B")
        .unwrap();
    world.client(Seat(0)).send_side(None, b"glhf").unwrap();
    world.run(secs(2));
    let (secret, public) = (
        (Some(Seat(0)), &b"rush B"[..]),
        (Some(Seat(0)), &b"glhf"[..]),
    );
    assert_eq!(heard(&world, Seat(0)), []);
    assert_eq!(heard(&world, Seat(1)), [secret, public]);
    assert_eq!(heard(&world, Seat(2)), [public]);
    assert_eq!(heard(&world, spectator), [public]);
    assert_eq!(world.executed_by(Seat(1)), []);
}

#[test]
fn chat_works_in_the_lobby_and_does_not_reach_a_delayed_spectator() {
    let scenario = World::with_players(2).seats(3);
    let mut world = scenario
        .params(|params| params.with_spectator_delay(secs(60)))
        .lobby();
    let spectator = world.join(Role::Spectator);
    world.run(secs(1));
    world.client(Seat(0)).send_side(None, b"ready?").unwrap();
    world.run(secs(1));
    assert_eq!(heard(&world, Seat(1)).len(), 1);
    assert_eq!(heard(&world, spectator), []);
}

#[test]
fn a_flood_of_side_messages_is_held_to_its_rate_and_delays_no_command() {
    let mut world = World::with_players(2).start();
    let (mut taken, mut refused) = (0, None);
    for _ in 0..100 {
        while refused.is_none() {
            refused = world.client(Seat(0)).send_side(None, &[0; 960]).err();
            taken += usize::from(refused.is_none());
        }
        assert_eq!(refused.take(), Some(SendError::Full));
        world.send(Seat(0), b"move");
        world.run(ms(100));
    }
    let arrived = heard(&world, Seat(1)).len();
    assert!(
        (80..=90).contains(&arrived),
        "{arrived} in 10 s at 8 a second"
    );
    assert!(world.bot(Seat(0)).delays().max() <= ms(110));
    world.wait_for("the rest", secs(200), |world| {
        heard(world, Seat(1)).len() == taken
    });
}

#[test]
fn all_see_every_seats_ping_loss_and_lag() {
    let mut world = World::with_players(3).seats(4).start();
    world.play(&test_kit::Script::random(3, secs(30), 1));
    world.set_link(Seat(1), Link::far());
    world.run(secs(25));
    world.stop_updating(Seat(2), secs(6));
    world.run(secs(5));
    let roster = world.client(Seat(0)).roster();
    assert!(
        roster[0].ping <= ms(5) && roster[0].loss_percent == 0 && roster[0].lag <= 2,
        "{roster:?}"
    );
    assert!(
        (280..=330).contains(&roster[1].ping.as_millis()),
        "{roster:?}"
    );
    assert!((4..=18).contains(&roster[1].loss_percent), "{roster:?}");
    assert!((30..=77).contains(&roster[2].lag), "{roster:?}");
    assert_eq!(roster[3].state, SeatState::Free);
}
