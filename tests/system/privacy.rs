//! An eavesdropper learns no claim of a ticket, and that costs one round trip, once.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use frame_sync_proto::{Role, Seat, Secret};
use fsp::sim::Link;
use test_kit::{World, ms, secret, secs};

const MATCH: &str = "7f3c9a52-1e4b-4d6a-9c08-b5e2f1a7d340";
const HELLO: u8 = 0x80;
const HINT: u8 = 0x82;

struct Datagram {
    from: SocketAddr,
    to: SocketAddr,
    bytes: Vec<u8>,
}

/// Every datagram of a world.
#[derive(Clone, Default)]
struct Capture(Arc<Mutex<Vec<Datagram>>>);

impl Capture {
    fn of(world: &mut World) -> Self {
        let capture = Self::default();
        let log = capture.clone();
        world.network().set_tap(move |_, from, to, bytes| {
            let bytes = bytes.to_vec();
            log.0.lock().unwrap().push(Datagram { from, to, bytes });
        });
        capture
    }

    fn count(&self, matches: impl Fn(&Datagram) -> bool) -> usize {
        self.0.lock().unwrap().iter().filter(|d| matches(d)).count()
    }

    /// Whether the text shows, raw or in either base64 alphabet at any alignment.
    fn shows(&self, text: &str) -> bool {
        let mut forms = vec![text.to_owned()];
        for skipped in 0..3 {
            let rest = &text.as_bytes()[skipped..];
            let whole = &rest[..rest.len() / 3 * 3];
            forms.extend([STANDARD_NO_PAD.encode(whole), URL_SAFE_NO_PAD.encode(whole)]);
        }
        let holds =
            |bytes: &[u8], form: &str| bytes.windows(form.len()).any(|w| w == form.as_bytes());
        self.count(|datagram| forms.iter().any(|form| holds(&datagram.bytes, form))) > 0
    }
}

fn await_steps(world: &mut World) {
    world.wait_for("every game to run", secs(20), |world| {
        world.bots().all(|bot| bot.game.frame().is_some())
    });
}

#[test]
fn no_claim_shows_in_a_join_a_rejoin_or_a_change_of_relay() {
    let data = "map=secret-garden;".repeat(29)[..512].to_owned();
    let mut world = World::with_players(3)
        .relays(2)
        .link(Link::lte())
        .params(|_| frame_sync_proto::Params::new(MATCH, 3).with_data(data))
        .lobby();
    let capture = Capture::of(&mut world);
    await_steps(&mut world);
    world.restart(Seat(1));
    await_steps(&mut world);
    world.cut(Seat(2), secs(20));
    world.run(secs(25));
    let killed_at = world.elapsed();
    world.kill_relay(0);
    world.run(secs(5));
    let gap = world.worst_gap(killed_at);
    println!("the change of relay took {gap:?}");
    assert!(world.carrier() == Some(1) && gap < secs(2), "{gap:?}");
    world.finish();

    let claims = world.claims(world.params().clone(), Role::Player(Seat(0)));
    let ticket = claims.sign(&secret()).unwrap();
    assert!(ticket.as_str().len() >= 928);
    let (first, second) = (world.relay_address(0), world.relay_address(1));
    let words = [&MATCH[..12], &MATCH[24..], "secret-garden", "\"relays\":"];
    for text in words.into_iter().chain([&*second.to_string()]) {
        assert!(!capture.shows(text), "{text}");
    }
    for piece in ticket.as_str().as_bytes().chunks_exact(12) {
        assert!(!capture.shows(str::from_utf8(piece).unwrap()));
    }

    // The search does find a ticket that is sent in the clear.
    let bytes = ticket.as_str().into();
    capture.0.lock().unwrap().push(Datagram {
        from: first,
        to: second,
        bytes,
    });
    assert!(words.into_iter().all(|text| capture.shows(text)));
}

/// A hello, its welcome and the first sealed packet take three one-way trips without a key request.
#[test]
fn a_first_join_costs_one_more_round_trip() {
    let one_way = ms(40);
    let link = Link::perfect().delay(one_way);
    let mut world = World::with_players(2)
        .link(link)
        .display_rate(1_000)
        .empty();
    let (capture, relay) = (Capture::of(&mut world), world.relay_address(0));
    world.join(Role::Player(Seat(0)));
    let took = world.wait_for("the relay to accept", secs(1), |_| {
        capture.count(|d| d.from == relay && d.bytes[0] < HELLO) > 0
    });
    println!("the first join took {took:?}");
    assert!(took <= (3 + 2) * one_way + ms(2), "{took:?}");
}

#[test]
fn a_rejoin_and_a_change_of_relay_cost_no_round_trip_even_during_a_rotation() {
    let named = |id: &str| Secret::from_text(&id.repeat(32)).unwrap().with_id(id);
    let mut world = World::with_players(3).relays(2).empty();
    world.on_relay(0, |relay, _| {
        relay.set_secrets(vec![named("older"), secret()])
    });
    for seat in 0..3 {
        world.join(Role::Player(Seat(seat)));
    }
    await_steps(&mut world);

    let capture = Capture::of(&mut world);
    for relay in 0..2 {
        let secrets = vec![named("newer"), secret()];
        world.on_relay(relay, |relay, _| relay.set_secrets(secrets));
    }
    world.cut(Seat(2), secs(20));
    world.run(secs(25));
    world.kill_relay(0);
    world.run(secs(3));
    world.finish();
    for relay in [world.relay_address(0), world.relay_address(1)] {
        assert!(capture.count(|d| d.to == relay && d.bytes[0] == HELLO) > 0);
        assert_eq!(capture.count(|d| d.from == relay && d.bytes[0] == HINT), 0);
    }
}
