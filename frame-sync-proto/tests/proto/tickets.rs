use std::time::{Duration, UNIX_EPOCH};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use frame_sync_proto::internal::Identity;
use frame_sync_proto::{Claims, Params, Role, Seat, Secret, Ticket};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::{SECRET, secret, seeded};

/// Signed by PyJWT with [`SECRET`].
const FROM_PYJWT: &str = "eyJhbGciOiJIUzI1NiIsImtpZCI6ImsxIiwidHlwIjoiSldUIn0.eyJtYXRjaCI6ImZpbmFsL1x1MDBlOSIsInNlYXRzIjo0LCJzZWF0IjozLCJyZWxheXMiOlsiYS5leGFtcGxlOjc3NzciLCJbOjoxXTo3Il0sImV4cCI6MTgwMDAwMDAwMC41LCJuYmYiOjE3MDAwMDAwMDAsImJ1aWxkIjo3LCJ0aWNrX21zIjo1MCwiaXNzIjoiYmFja2VuZCJ9.X530RKzM9pjeSQJN4W28flLAuFTEUqlII6st-DOSreU";

fn unsigned(header: &Value, claims: &Value) -> String {
    let [header, claims] = [header, claims].map(|part| URL_SAFE_NO_PAD.encode(part.to_string()));
    format!("{header}.{claims}.{}", URL_SAFE_NO_PAD.encode([0; 32]))
}

fn good_claims() -> Value {
    json!({ "match": "m", "seats": 2, "seat": 1, "relays": ["r:1"], "exp": 1 })
}

#[test]
fn a_ticket_from_another_library_reads_and_gives_its_key() {
    let ticket: Ticket = FROM_PYJWT.parse().unwrap();
    let params = Params::new("final/é", 4)
        .with_build("7")
        .with_tick(Duration::from_millis(50));
    let at = |seconds| UNIX_EPOCH + Duration::from_secs(seconds);
    let expected = Claims::new(
        params,
        Role::Player(Seat(3)),
        ["a.example:7777", "[::1]:7"],
        at(1_800_000_000),
    );
    assert_eq!(
        *ticket.claims(),
        expected.with_not_before(at(1_700_000_000))
    );
    let (identity, key) = ticket.credentials();
    assert_eq!(Identity::split(identity).unwrap().key(&secret()), key);
}

#[test]
fn every_parameter_survives_signing() {
    let params = Params::new("m", 8)
        .with_tick(Duration::from_millis(33))
        .with_multiple(1)
        .with_build("b")
        .with_checksum_interval(Duration::from_millis(500))
        .with_spectator_delay(Duration::from_secs(90))
        .with_max_pause(Duration::from_secs(30))
        .with_pauses(2)
        .with_load_timeout(Duration::from_secs(5))
        .with_min_seats(3)
        .with_host_starts(true)
        .with_data("map=\"x\"\n");
    for role in [Role::Player(Seat(7)), Role::Spectator, Role::Referee] {
        let claims = Claims::new(params.clone(), role, ["r:1"], UNIX_EPOCH);
        assert_eq!(*claims.sign(&secret()).unwrap().claims(), claims);
    }
}

#[test]
fn web_has_a_url_or_nothing_for_each_relay() {
    let read = |web: Value| {
        let mut claims = good_claims();
        (claims["relays"], claims["web"]) = (json!(["a:1", "b:1"]), web);
        let ticket = unsigned(&json!({ "alg": "HS256" }), &claims).parse::<Ticket>();
        ticket.map_err(|error| error.to_string())
    };
    let ticket = read(json!(["https://a/eu", ""])).unwrap();
    assert_eq!(ticket.claims().web(), ["https://a/eu", ""]);
    assert_eq!(
        ticket.claims().sign(&secret()).unwrap().claims(),
        ticket.claims()
    );
    assert!(read(Value::Null).unwrap().claims().web().is_empty());
    for (web, cause) in [
        (json!("https://a"), "has 1 for 2"),
        (json!(["https://a", "wss://b"]), "\"wss://b\" in `web`"),
        (json!(true), "`web` is true"),
    ] {
        assert!(read(web).unwrap_err().contains(cause), "{cause}");
    }
}

#[test]
fn a_ticket_reads_as_people_paste_it() {
    let (front, back) = FROM_PYJWT.split_at(76);
    for pasted in [
        format!("\u{feff}{FROM_PYJWT}\r\n\r\n"),
        format!("  \"{FROM_PYJWT}\" "),
        format!("{front}\r\n  {back}"),
        format!("{FROM_PYJWT}="),
    ] {
        let (ticket, original): (Ticket, Ticket) =
            (pasted.parse().unwrap(), FROM_PYJWT.parse().unwrap());
        assert_eq!(ticket.credentials(), original.credentials());
    }
}

#[test]
fn a_bad_claim_is_named() {
    for (claim, value, words) in [
        ("seat", json!(2), "seat 2 is out of range"),
        ("seat", json!(-1), "`seat` is -1"),
        ("seat", json!("one"), "`seat` is \"one\""),
        ("load_timeout_ms", json!("60.000"), "a whole number"),
        ("host_starts", json!("yes"), "true or false"),
        ("seat", Value::Null, "`seat` is missing"),
        (
            "seats",
            json!(129),
            "`seats` is 129, but must be from 1 to 128",
        ),
        ("match", json!(""), "`match`"),
        ("match", json!(5), "must be a string"),
        (
            "tick_ms",
            json!(9),
            "`tick_ms` is 9, but must be from 10 to 1000",
        ),
        ("tick_hz", json!(241), "`tick_hz` is 241"),
        ("tick_hz", json!(59.94), "a whole number"),
        ("role", json!("admin"), "`role` is \"admin\""),
        ("relays", json!([1]), "a list of strings"),
        ("relays", json!("a:1,b:2"), "not host:port"),
        ("relays", json!([]), "0 entries"),
        ("relays", json!(["relay.example"]), "not host:port"),
        ("relays", json!(["::1:7777"]), "[IPv6]:port"),
        ("exp", json!(1_800_000_000_000_u64), "not milliseconds"),
        ("padding", json!("x".repeat(900)), "the limit is 1127"),
    ] {
        let mut claims = good_claims();
        claims[claim] = value;
        let error = unsigned(&json!({ "alg": "HS256" }), &claims)
            .parse::<Ticket>()
            .unwrap_err();
        assert!(error.to_string().contains(words), "{claim}: {error}");
    }
}

#[test]
fn numbers_and_booleans_may_be_strings_and_a_list_of_one_that_one() {
    let read = |claims| {
        let ticket: Ticket = unsigned(&json!({ "alg": "HS256" }), &claims)
            .parse()
            .unwrap();
        ticket.claims().clone()
    };
    assert_eq!(
        read(
            json!({ "match": "m", "seats": "2", "seat": "1", "relays": "r:1", "exp": "9", "host_starts": "True", "aud": "a" })
        ),
        read(
            json!({ "match": "m", "seats": 2, "seat": 1, "relays": ["r:1"], "exp": 9, "host_starts": true, "aud": ["a"] })
        ),
    );
}

#[test]
fn a_critical_extension_is_refused() {
    for crit in [json!(["b64"]), json!([]), Value::Null] {
        let ticket = unsigned(&json!({ "alg": "HS256", "crit": crit }), &good_claims());
        let error = ticket.parse::<Ticket>().unwrap_err().to_string();
        assert!(error.contains("`crit`"), "{error}");
    }
}

#[test]
fn only_hmacs_are_accepted() {
    for algorithm in ["none", "HS1", "RS256", "hs256"] {
        let error = unsigned(&json!({ "alg": algorithm }), &good_claims())
            .parse::<Ticket>()
            .unwrap_err();
        assert!(
            error
                .to_string()
                .contains(&format!("`alg` is \"{algorithm}\"")),
            "{error}"
        );
    }
}

#[test]
fn kid_picks_among_secrets() {
    let (old, new, plain) = (secret().with_id("k0"), secret().with_id("k1"), secret());
    let picked = |ticket: &str, secrets: &[Secret]| {
        let ticket: Ticket = ticket.parse().unwrap();
        let identity = Identity::split(ticket.credentials().0).unwrap();
        identity
            .secret(secrets)
            .map(|secret| secret.id().unwrap_or("unnamed").to_owned())
    };
    let without_kid = unsigned(&json!({ "alg": "HS256" }), &good_claims());
    assert_eq!(
        picked(FROM_PYJWT, &[plain.clone(), old.clone(), new.clone()]).unwrap(),
        "k1"
    );
    assert_eq!(
        picked(FROM_PYJWT, &[old.clone(), plain.clone()]).unwrap(),
        "unnamed"
    );
    assert_eq!(picked(FROM_PYJWT, std::slice::from_ref(&old)), None);
    assert_eq!(
        picked(&without_kid, &[old.clone(), plain]).unwrap(),
        "unnamed"
    );
    assert_eq!(picked(&without_kid, &[old, new]).unwrap(), "k0");
}

#[test]
fn no_two_spectators_get_the_same_key() {
    let claims = Claims::new(Params::new("m", 1), Role::Spectator, ["r:1"], UNIX_EPOCH);
    let key = |_| claims.sign(&secret()).unwrap().credentials().1;
    let keys: std::collections::BTreeSet<_> = (0..256).map(key).collect();
    assert_eq!(keys.len(), 256);
}

#[test]
fn a_secret_is_its_text_without_what_surrounds_it() {
    let saved = Secret::from_text(&format!("\u{feff} {SECRET}\r\n\r\n")).unwrap();
    let claims = Claims::new(Params::new("m", 1), Role::Referee, ["r:1"], UNIX_EPOCH);
    assert_eq!(claims.sign(&saved), claims.sign(&secret()));
    assert!(
        Secret::from_text(&SECRET[1..])
            .unwrap_err()
            .to_string()
            .contains("31 bytes")
    );
}

#[test]
fn debug_forms_show_no_key() {
    let ticket: Ticket = FROM_PYJWT.parse().unwrap();
    let shown = format!("{ticket:?} {:?}", secret());
    assert!(!shown.contains(FROM_PYJWT.rsplit('.').next().unwrap()) && !shown.contains(SECRET));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn an_altered_ticket_is_an_error_or_has_the_wrong_key(at in 0..FROM_PYJWT.len(), with: char) {
        let mut text = FROM_PYJWT.to_owned();
        text.replace_range(at..=at, &with.to_string());
        if let Some(ticket) = text.parse::<Ticket>().ok().filter(|_| text != FROM_PYJWT) {
            let (identity, key) = ticket.credentials();
            prop_assert_ne!(Identity::split(identity).unwrap().key(&secret()), key);
        }
    }
}
