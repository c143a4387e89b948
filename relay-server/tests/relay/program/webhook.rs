//! The webhook's signatures, credentials, patience and proxies.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use relay_server::Secret;

use super::backend::{Request, WEBHOOK_SECRET, backend};
use crate::players::{Players, wait_for};

#[test]
fn each_secret_signs_and_one_of_standard_webhooks_is_decoded_and_so_is_a_password() {
    let (backend, home, words) = backend();
    let key = [0xfb; 25];
    let home = home.with("new", format!("whsec_{}\r\n", BASE64_STANDARD.encode(key)));
    let words = words.replace("http://", "http://u%3D:p%40ss@");
    let relay = home.serve(&format!("{words} --webhook-secret-file new"));
    Players::duel(relay.address, "m").finish();

    let Request { headers, body, .. } = Request::accept(&backend);
    let signed = format!(
        "{}.{}.{body}",
        headers["webhook-id"], headers["webhook-timestamp"]
    );
    let signatures = [WEBHOOK_SECRET.as_bytes(), &key].map(|key| {
        let signature = Secret::from_key(key).sign(signed.as_bytes());
        format!("v1,{}", BASE64_STANDARD.encode(signature))
    });
    assert_eq!(headers["webhook-signature"], signatures.join(" "));
    assert_eq!(
        headers["authorization"],
        format!("Basic {}", BASE64_STANDARD.encode("u=:p@ss"))
    );

    let ran = relay
        .kill()
        .with("hook", "whsec_not base64, though it is long enough")
        .run(&words);
    assert!(
        ran.code == 2 && ran.err.contains("must come the base64") && !ran.err.contains("though")
    );
}

#[test]
fn retry_after_is_heeded_and_an_answer_after_11_seconds_counts() {
    let (backend, home, words) = backend();
    let relay = home.serve(&words);
    Players::duel(relay.address, "m").finish();
    let (first, asked) = (Request::accept(&backend), Instant::now());
    first.answer_with(429, "Retry-After: 2\r\n");
    let second = Request::accept(&backend);
    assert!(asked.elapsed() >= Duration::from_secs(2));
    std::thread::sleep(Duration::from_secs(11));
    second.answer(200);
    relay.await_metric("relay_webhook_delivered_total", |count| count == 1.0);
    assert_eq!(relay.metric("relay_webhook_failures_total"), 1.0);
}

#[test]
fn a_proxy_that_cannot_be_used_stops_the_start() {
    for (variable, scheme, cure) in [
        (
            "HTTP_PROXY=http://u:hidden@127.0.0.1:9",
            "http",
            "use https",
        ),
        ("all_proxy=127.0.0.1:9", "http", "use https"),
        ("ALL_PROXY=socks5://127.0.0.1:9", "https", "name one"),
        ("https_proxy=http://[", "https", "name one"),
    ] {
        let (_backend, home, words) = backend();
        let words = words.replace("http:", &format!("{scheme}:"));
        let ran = home.run(&format!(
            "{variable} NO_PROXY=10.0.0.0/8,127.0.0.1:9 {words}"
        ));
        let name = variable.split('=').next().unwrap();
        assert!(
            ran.code == 2 && ran.err.contains(name) && ran.err.contains(cure),
            "{}",
            ran.err
        );
        assert!(!ran.err.contains("hidden"));
    }
}

#[test]
fn no_proxy_is_read_as_people_write_it() {
    for list in [
        "a.example, 127.0.0.0/8",
        "a.example 127.0.0.1",
        "*",
        "127.0.0.1:PORT",
    ] {
        let (backend, home, words) = backend();
        let list = list.replace("PORT", &backend.local_addr().unwrap().port().to_string());
        let variables = [("ALL_PROXY", "socks5://127.0.0.1:9"), ("NO_PROXY", &list)];
        let relay = home.serve_with(&words, |command| command.envs(variables));
        Players::duel(relay.address, "direct").finish();
        Request::accept(&backend).answer(200);
    }
}

#[test]
fn an_https_webhook_goes_through_its_proxy() {
    let (backend, home, words) = backend();
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    proxy.set_nonblocking(true).unwrap();
    let variable = format!("HTTPS_PROXY=http://{}", proxy.local_addr().unwrap());
    let relay = home.serve(&format!("{variable} {}", words.replace("http:", "https:")));
    Players::duel(relay.address, "m").finish();
    let (stream, _) = wait_for(|| proxy.accept().ok());
    stream.set_nonblocking(false).unwrap();
    let line = BufReader::new(stream).lines().next().unwrap().unwrap();
    assert_eq!(
        line,
        format!("CONNECT {} HTTP/1.1", backend.local_addr().unwrap())
    );
}
