//! The admin listener, and draining.

use std::net::TcpStream;

use relay_server::RefusalKind;

use super::{Home, json};
use crate::players::{Players, SECRET, wait_for};

const TOKEN: &str = "a-token-for-the-admin-of-this-relay";
const SERVE: &str = "serve --secret-file secret --admin 127.0.0.1:0 --workers 2";

#[test]
fn anyone_may_see_health_and_only_the_token_shows_matches_or_gives_orders() {
    let home = Home::new().with("token", TOKEN);
    let mut relay = home.serve(&format!("{SERVE} --admin-token-file token"));
    let mut duel = Players::duel(relay.address, "a b&c");
    assert_eq!(relay.ask("GET /readyz", None).0, 200);
    assert_eq!(relay.metric("relay_players"), 2.0);
    assert!(relay.metric("relay_tick_lateness_seconds_count") > 0.0);
    assert!(relay.metric("relay_round_trip_seconds{percentile=\"99\"}") > 0.0);
    let listed = json(&relay.ask("GET /matches", Some(TOKEN)).1);
    assert_eq!(listed[0]["id"], "a b&c");
    assert!(listed[0]["seats"][1]["rtt_ms"].is_number());

    let (kick, end) = ("POST /kick?match=a+b%26c&seat=1", "POST /end?match=a+b%26c");
    for order in [kick, end, "POST /drain", "GET /matches"] {
        for wrong in [None, Some(""), Some(SECRET), Some(&TOKEN[1..])] {
            assert_eq!(relay.ask(order, wrong).0, 401);
        }
    }
    for (request, status) in [
        ("GET /drain", 405),
        ("GET /", 404),
        ("POST /end", 400),
        ("POST /end?match=other", 404),
        ("POST /kick?match=a+b%26c&seat=-1", 400),
        ("POST /kick?match=a+b%26c&seat=1&seat=0", 400),
        ("POST /end?match=a+b%26c&%6datch=other", 400),
        ("POST /drain?timeout=1s&timeout=2s", 400),
        ("POST /drain?timeout=5", 400),
        ("POST /drain?timout=5s", 400),
        ("POST /end?match=a+b%26c&seat=1", 400),
    ] {
        let (given, body) = relay.ask(request, Some(TOKEN));
        assert_eq!(
            (given, json(&body)["error"].is_string()),
            (status, true),
            "{request}"
        );
    }
    let head = format!("POST /drain HTTP/1.1\r\nAuthorization: Bearer {TOKEN}");
    let (status, body) = relay.send(&format!("{head}\r\nContent-Length: 10\r\n\r\ntimeout=5s"));
    assert!(status == 400 && body.contains("in the query"));
    assert_eq!(relay.ask("GET /readyz", None).0, 200);
    duel.exchange();

    assert_eq!(relay.ask(kick, Some(TOKEN)).0, 200);
    assert_eq!(duel.refusal(1), RefusalKind::Removed);
    assert_eq!(
        relay.metric("relay_refusals_total{reason=\"removed\"}"),
        1.0
    );
    assert_eq!(relay.ask(end, Some(TOKEN)).0, 200);
    assert_eq!(relay.ask("POST /drain?timeout=300ms", Some(TOKEN)).0, 200);
    let ran = relay.exited();
    assert_eq!(json(&ran.out)["reason"], "stopped");
    assert!(!ran.err.contains(&TOKEN[1..]) && !ran.err.contains(SECRET));
}

#[test]
fn idle_connections_keep_no_health_check_out_and_without_a_token_there_are_no_orders() {
    let relay = Home::new().serve(SERVE);
    let admin = relay.home.listener("admin");
    let _idle: Vec<_> = (0..130)
        .map(|_| TcpStream::connect(admin).unwrap())
        .collect();
    assert_eq!(relay.ask("GET /healthz", None).0, 200);
    assert_eq!(relay.ask("POST /drain", Some(SECRET)).0, 403);
    assert_eq!(relay.ask("GET /matches", None).0, 403);
}

#[test]
fn idle_connections_leave_files_for_replays_and_results() {
    for limit in ["ulimit -S -n 64", "ulimit -n 64"] {
        let mut relay = Home::new().serve_after(limit, &format!("{SERVE} --record replays"));
        let admin = relay.home.listener("admin");
        let _idle: Vec<_> = (0..100)
            .map(|_| TcpStream::connect(admin).unwrap())
            .collect();
        assert_eq!(relay.ask("GET /healthz", None).0, 200);
        Players::duel(relay.address, "recorded").finish();
        let log = relay.stop().err;
        assert!(
            log.contains("replay written") && !log.contains("ERROR") && !log.contains("cannot")
        );
    }
}

#[test]
fn no_answer_holds_a_character_that_steers_a_terminal() {
    let id = "a\u{9b}2J\u{202e}b\u{7f}\u{200f}";
    let relay = Home::new().serve(&format!("{SERVE} --admin-token-file secret"));
    let _duel = Players::duel(relay.address, id);
    let listed = relay.ask("GET /matches", Some(SECRET)).1;
    assert_eq!(json(&listed)[0]["id"], id);
    let error = relay.ask("POST /drain?%C2%9B%E2%80%AE=1", Some(SECRET)).1;
    assert!(listed.is_ascii() && error.is_ascii() && error.contains("\\u009b\\u202e"));
}

#[test]
fn sigterm_refuses_new_matches_and_lets_the_rest_finish() {
    let mut relay = Home::new().serve(SERVE);
    let mut duel = Players::duel(relay.address, "running");
    relay.signal("TERM");
    wait_for(|| (relay.ask("GET /readyz", None).0 == 503).then_some(()));
    assert_eq!(relay.ask("GET /healthz", None).0, 200);
    assert_eq!(
        Players::join(&[relay.address], "new", 1).refusal(0),
        RefusalKind::Draining
    );
    duel.exchange();
    duel.finish();
    drop(duel);
    assert_eq!(json(&relay.exited().out)["status"], "agreed");
}

#[test]
fn a_match_that_outlasts_the_drain_still_gets_its_result_and_replay() {
    let mut relay = Home::new().serve(&format!("{SERVE} --drain-timeout 100ms --record replays"));
    let _duel = Players::duel(relay.address, "endless");
    let result = json(&relay.stop().out);
    assert_eq!(
        [&result["status"], &result["reason"]],
        ["abandoned", "stopped"]
    );
    let file = format!(
        "replays/endless-{}.replay",
        result["instance"].as_str().unwrap()
    );
    let summary = json(&relay.home.run(&format!("replay inspect --json {file}")).out);
    assert_eq!(summary["condition"], "whole");
}
