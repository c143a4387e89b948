//! Who gets in, what those who do not are told, and what strangers can do to a match.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use frame_sync_client::{Error, Event, RefusalKind};
use frame_sync_proto::Secret;
use frame_sync_proto::internal::{Put, Request, VERSION, route};
use fsp::Node;
use serde_json::{Value, json};
use test_kit::{Link, Rng, Role, Script, Seat, World, ms, secs};

use crate::assert_refused;

const PLAYER: Role = Role::Player(Seat(1));

type Capture = Arc<Mutex<Vec<(SocketAddr, SocketAddr, Vec<u8>)>>>;

fn capture(world: &mut World) -> Capture {
    let datagrams = Capture::default();
    let shared = Arc::clone(&datagrams);
    world
        .network()
        .set_tap(move |_, from, to, bytes| shared.lock().unwrap().push((from, to, bytes.to_vec())));
    datagrams
}

/// A lobby in which seat 0 waits for seat 1.
fn waiting(relays: usize) -> World {
    let scenario = World::with_players(2).link(Link::lte()).relays(relays);
    let mut world = scenario.params(|params| params.with_build("1.4")).empty();
    world.join(Role::Player(Seat(0)));
    world.run(secs(2));
    world
}

/// A ticket as any JWT library would make it.
fn jwt(header: &Value, claims: &Value) -> String {
    let signed = [header, claims]
        .map(|part| BASE64.encode(part.to_string()))
        .join(".");
    format!(
        "{signed}.{}",
        BASE64.encode(test_kit::secret().sign(signed.as_bytes()))
    )
}

fn claims(world: &World) -> Value {
    let relay = world.relay_address(0).to_string();
    json!({ "match": "match", "seats": 2, "seat": 1, "build": "1.4", "relays": [relay], "exp": 1_900_000_000 })
}

#[test]
fn a_pasted_ticket_with_unknown_claims_joins() {
    let mut world = waiting(1);
    let mut claims = claims(&world);
    claims["sub"] = json!("player 17");
    let ticket = jwt(&json!({ "typ": "JWT", "alg": "HS256" }), &claims);
    world
        .join_with(&format!("\u{feff} {ticket}\r\n\r\n"))
        .unwrap();
    world.finish();
}

#[test]
fn each_bad_ticket_is_refused_within_3_s_by_its_cause() {
    for relays in [1, 3] {
        let mut world = waiting(relays);
        let good = world.claims(world.params().clone(), PLAYER);

        let stranger = Secret::from_text("another secret of thirty-two bytes or more").unwrap();
        let id = world
            .join_with(good.sign(&stranger).unwrap().as_str())
            .unwrap();
        assert_refused(&mut world, id, RefusalKind::WrongKey, &["wrong key"]);

        let exp = world.wall_clock() - secs(250);
        let id = world.join_as(&frame_sync_client::Claims::new(
            world.params().clone(),
            PLAYER,
            good.relays(),
            exp,
        ));
        assert_refused(
            &mut world,
            id,
            RefusalKind::Expired,
            &["expired 4 min ago", "UTC on the relay", "clock"],
        );

        let id = world.join_as(&good.clone().with_not_before(world.wall_clock() + secs(600)));
        assert_refused(
            &mut world,
            id,
            RefusalKind::NotYetValid,
            &["nbf", "UTC on the relay", "clock"],
        );

        let id = world.join_as(&world.claims(world.params().clone().with_build("1.5"), PLAYER));
        assert_refused(
            &mut world,
            id,
            RefusalKind::Mismatch,
            &["`build` is \"1.5\"", "\"1.4\""],
        );

        let started = |relay| world.relay(relay).matches().len();
        assert_eq!(
            (0..relays).map(started).sum::<usize>(),
            1,
            "a refused ticket opened a match"
        );
        world.join(PLAYER);
        world.finish();
    }
}

#[test]
fn a_ticket_that_is_wrong_on_its_face_fails_at_once() {
    let mut world = waiting(1);
    let (hs256, good) = (json!({ "alg": "HS256" }), claims(&world));
    let with = |name: &str, value: Value| {
        let mut claims = good.clone();
        claims[name] = value;
        jwt(&hs256, &claims)
    };
    let unsigned = jwt(&json!({ "alg": "none" }), &good);
    for (ticket, words) in [
        (
            &unsigned[..=unsigned.rfind('.').unwrap()],
            "`alg` is \"none\"",
        ),
        (&with("seat", json!(2)), "seat 2 is out of range"),
        (&with("relays", json!([])), "`relays`"),
        (&with("exp", Value::Null), "`exp` is missing"),
        ("hunter2", "not a JWT"),
    ] {
        let error = world.join_with(ticket).unwrap_err();
        assert!(
            matches!(error, Error::Ticket(_)) && error.to_string().contains(words),
            "{error}"
        );
    }
}

#[test]
fn clocks_may_differ_by_a_minute() {
    for (skew, admitted) in [(55, true), (70, false)] {
        let mut world = World::with_players(1).ticket_life(secs(1)).empty();
        world.set_relay_clock(0, world.wall_clock() + secs(skew));
        world.join(Role::Player(Seat(0)));
        world.run(secs(3));
        assert_eq!(world.bot(Seat(0)).is_live(), admitted);
    }
}

#[test]
fn a_relay_that_does_not_answer_is_named_in_the_error() {
    let mut world = World::with_players(1).empty();
    world.kill_relay(0);
    world.join(Role::Player(Seat(0)));
    world.run(secs(11));
    let error = world.bot(Seat(0)).failure().unwrap().to_string();
    assert!(error.contains("192.0.2.1:7777: no answer"), "{error}");
}

#[test]
fn no_datagram_passes_1200_bytes_and_nothing_is_readable_on_the_wire() {
    const MARK: &[u8] = b"attack at dawn";
    let config = frame_sync_client::Config::default().start_data(MARK);
    let mut world = World::with_players(3)
        .link(Link::bad())
        .client_config(config)
        .lobby();
    let datagrams = capture(&mut world);
    world.settle();
    world.desync(Seat(2));
    for repeats in 0..30 {
        world.send(Seat(0), &MARK.repeat(1 + repeats * 9));
        world.client(Seat(1)).send_side(None, MARK).unwrap();
        world.run(ms(200));
    }
    world.client(Seat(1)).finish(MARK).unwrap();
    world.finish();
    let ticket = world.client(Seat(0)).ticket().unwrap();
    let signature = ticket.as_str().rsplit('.').next().unwrap().as_bytes();
    let datagrams = datagrams.lock().unwrap();
    let largest = datagrams.iter().map(|(.., bytes)| bytes.len()).max();
    assert!((1150..=1200).contains(&largest.unwrap()), "{largest:?}");
    for secret in [MARK, signature, &ticket.credentials().1] {
        let holds = |bytes: &[u8]| bytes.windows(8).any(|window| window == &secret[..8]);
        assert!(!datagrams.iter().any(|(.., bytes)| holds(bytes)));
    }
}

/// Sends a datagram that was seen again: as it was, cut, altered or padded; or sends noise.
fn inject(world: &mut World, datagrams: &Capture, rng: &mut Rng) {
    let (mut from, to, mut bytes) = {
        let datagrams = datagrams.lock().unwrap();
        // The first ones are the handshakes.
        let among = if rng.chance(0.2) { 12 } else { datagrams.len() };
        datagrams[rng.below(among as u64) as usize].clone()
    };
    let spot = rng.below(bytes.len() as u64) as usize;
    match rng.below(5) {
        0 => {}
        1 => bytes.truncate(spot),
        2 => bytes[spot] ^= 1 << rng.below(8),
        3 => bytes.resize(1201 + rng.below(8000) as usize, 0),
        _ => bytes = (0..rng.below(1300)).map(|_| rng.next_u64() as u8).collect(),
    }
    if rng.chance(0.5) {
        from = ([198, 51, 100, rng.below(256) as u8], 4000).into();
    }
    world.network().inject(from, to, &bytes);
}

#[test]
fn random_truncated_replayed_and_oversized_datagrams_change_nothing() {
    let play = |junk_per_step: usize| {
        let mut world = World::with_players(3).lobby();
        let (datagrams, mut rng) = (capture(&mut world), Rng::new(1));
        world.play(&Script::random(3, secs(20), 1));
        world.run(secs(1));
        for _ in 0..2000 {
            (0..junk_per_step).for_each(|_| inject(&mut world, &datagrams, &mut rng));
            world.run(ms(10));
        }
        world.finish();
        let only_the_usual =
            |event: &Event| matches!(event, Event::Connected { .. } | Event::Ended { .. });
        assert!(
            world
                .bots()
                .flat_map(|bot| bot.events())
                .all(|(_, event)| only_the_usual(event))
        );
        let outcomes = world
            .bots()
            .map(|bot| (bot.game.state_hash(), bot.delays().as_slice().to_vec()));
        outcomes.collect::<Vec<_>>()
    };
    assert!(play(10) == play(0));
}

#[test]
fn an_unknown_transport_version_is_named_within_3_s() {
    const VERSION_BYTE: usize = 3;
    let mut world = waiting(1);
    let (datagrams, id) = (capture(&mut world), world.join(PLAYER));
    let host = world.host(id);
    let client = world.network().address(host);
    // Each side hears the other only through this, and so takes it for a later version.
    world.partition(id, 0, secs(10));
    for turn in 0..300 {
        let datagrams = Arc::clone(&datagrams);
        world.after(ms(10 * turn), move |world| {
            for (from, to, mut bytes) in std::mem::take(&mut *datagrams.lock().unwrap()) {
                if from == client || to == client {
                    bytes[VERSION_BYTE] += 1;
                    world.network().inject(from, to, &bytes);
                }
            }
        });
    }
    assert_refused(&mut world, id, RefusalKind::Version, &["version"]);
}

#[test]
fn an_unknown_lockstep_version_is_named() {
    let mut world = waiting(1);
    let ticket = world
        .claims(world.params().clone(), PLAYER)
        .sign(&test_kit::secret())
        .unwrap();
    let (identity, key) = ticket.credentials();
    let credentials = fsp::Credentials::new(identity, key.into()).route(route("match"));
    let (now, relay) = (world.network().now(), world.relay_address(0));
    let mut stranger = fsp::Endpoint::client(fsp::Config::default(), [1; 32]).unwrap();
    let id = stranger.connect(now, &[relay], &credentials).unwrap();
    let mut hello = Vec::new();
    hello.put(&Request::Hello {
        version: VERSION + 1,
    });
    stranger
        .send(now, id, fsp::Channel::URGENT, &hello)
        .unwrap();

    let (datagrams, own) = (
        capture(&mut world),
        SocketAddr::from(([198, 51, 100, 1], 4000)),
    );
    let mut buffer = [0; fsp::MAX_DATAGRAM];
    for _ in 0..100 {
        let now = world.network().now();
        for (from, _, bytes) in datagrams
            .lock()
            .unwrap()
            .iter_mut()
            .filter(|(_, to, _)| *to == own)
        {
            stranger.receive(now, (*from).into(), bytes);
        }
        datagrams.lock().unwrap().clear();
        while let Some(transmit) = stranger.poll_transmit(now, &mut buffer) {
            world.network().inject(own, relay, &buffer[..transmit.len]);
        }
        world.run(ms(10));
    }
    let closed = std::iter::from_fn(|| stranger.poll_event()).find_map(|event| match event {
        fsp::Event::Closed(_, disconnect) => Some(disconnect.to_string()),
        _ => None,
    });
    assert!(closed.unwrap().contains("unknown protocol version"));
}
