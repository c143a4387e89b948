//! Results, the webhook, the log and the names of replays.

use base64::prelude::{BASE64_STANDARD, Engine};
use relay_server::Secret;

use super::backend::{Request, WEBHOOK_SECRET, backend};
use super::{Home, json};
use crate::players::{Players, wait_for};

#[test]
fn a_dead_webhook_is_reported_disturbs_no_match_and_gets_the_result_when_it_is_back() {
    let (backend, home, words) = backend();
    let mut relay = home.serve(&words);
    let mut other = Players::duel(relay.address, "other");
    Players::duel(relay.address, "first").finish();

    let hanging = Request::accept(&backend);
    other.exchange();
    let (id, body) = (hanging.headers["webhook-id"].clone(), hanging.body.clone());
    drop(hanging);
    relay
        .home
        .logged("the webhook failed and will be tried again");
    assert_eq!(relay.metric("relay_webhook_pending"), 1.0);
    wait_for(|| (relay.metric("relay_output_pending") == 0.0).then_some(()));
    assert_eq!(relay.home.read("out").trim_end(), body);
    assert_eq!(json(&body)["id"], *id);

    let again = Request::accept(&backend);
    assert_eq!((&again.headers["webhook-id"], &again.body), (&id, &body));
    let signed = format!("{id}.{}.{body}", again.headers["webhook-timestamp"]);
    let signature = Secret::from_text(WEBHOOK_SECRET)
        .unwrap()
        .sign(signed.as_bytes());
    assert_eq!(
        again.headers["webhook-signature"],
        format!("v1,{}", BASE64_STANDARD.encode(signature))
    );
    again.answer(204);

    other.finish();
    drop(other);
    Request::accept(&backend).answer(503);
    relay.signal("TERM");
    let last = Request::accept(&backend);
    assert_eq!(json(&last.body)["match"], "other");
    last.answer(200);
    let log = relay.exited().err;
    assert!(log.contains("it answered 503") && !log.contains("hidden") && !log.contains("ERROR"));
    assert!(
        backend.accept().is_err(),
        "a delivered result was sent again"
    );
}

#[test]
#[cfg(target_os = "linux")]
fn a_line_that_a_crash_has_cut_swallows_no_result() {
    for earlier in ["{}\n", "{\"id\":\"cu"] {
        let home = Home::new().with("results", earlier);
        let mut relay = home.serve_after("exec >>results", "serve --secret-file secret");
        Players::duel(relay.address, "m").finish();
        relay.stop();
        let results = relay.home.read("results");
        let (first, second) = results.split_once('\n').unwrap();
        assert_eq!(first, earlier.trim_end());
        assert_eq!(super::spool::matches_in(second), ["m"]);
    }
}

#[test]
fn not_even_a_trace_shows_the_webhooks_url() {
    let (backend, home, words) = backend();
    let mut relay = home.serve(&format!("{words} --log-level trace,ureq::run=trace"));
    Players::duel(relay.address, "traced").finish();
    Request::accept(&backend).answer(200);
    let log = relay.stop().err;
    assert!(!log.contains("hidden") && !log.contains("/results"));
}

#[test]
fn a_match_id_chooses_no_path_and_forges_no_line() {
    let id = "../x\"\n2026-01-01T00:00:00.000Z ERROR forged\r\u{1b}[2J\u{2028}";
    for format in ["text", "json"] {
        let flags = format!("--record deep/replays --log-format {format}");
        let mut relay = Home::new().serve(&format!("serve --secret-file secret {flags}"));
        Players::duel(relay.address, id).finish();
        let ran = relay.stop();

        assert_eq!(ran.out.lines().count(), 1);
        assert_eq!(json(&ran.out)["match"], id);
        assert!(
            ran.err
                .chars()
                .all(|c| c == '\n' || c == ' ' || c.is_ascii_graphic())
        );
        assert!(ran.err.contains("forged") && !ran.err.contains("\n2026-01-01T00:00:00"));
        if format == "json" {
            let lines: Vec<_> = ran.err.lines().map(json).collect();
            assert!(
                lines
                    .iter()
                    .any(|line| line["message"] == "match started" && line["match"] == id)
            );
        }
        let count = |directory| relay.home.path(directory).read_dir().unwrap().count();
        assert_eq!((count("deep"), count("deep/replays")), (1, 1));
    }
}
