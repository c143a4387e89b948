//! Results, the webhook, the log and the names of replays.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

use base64::prelude::{BASE64_STANDARD, Engine};
use relay_server::Secret;

use super::{Home, Serving, json};
use crate::players::{Players, wait_for};

const WEBHOOK_SECRET: &str = "the secret that signs the webhook's requests";

struct Request {
    stream: TcpStream,
    headers: HashMap<String, String>,
    body: String,
}

impl Request {
    fn accept(backend: &TcpListener) -> Self {
        let (stream, _) = wait_for(|| backend.accept().ok());
        stream.set_nonblocking(false).unwrap();
        let mut reader = BufReader::new(&stream);
        let lines = reader.by_ref().lines().skip(1).map(Result::unwrap);
        let headers =
            lines.map_while(|line| line.split_once(": ").map(|(a, b)| (a.into(), b.into())));
        let headers: HashMap<String, String> = headers.collect();
        let (len, mut body) = (headers["content-length"].parse().unwrap(), String::new());
        reader.take(len).read_to_string(&mut body).unwrap();
        Self {
            stream,
            headers,
            body,
        }
    }

    fn answer(mut self, status: u16) {
        let response =
            format!("HTTP/1.1 {status} \r\ncontent-length: 0\r\nconnection: close\r\n\r\n");
        self.stream.write_all(response.as_bytes()).unwrap();
    }
}

fn serve_with_webhook() -> (Serving, TcpListener) {
    let backend = TcpListener::bind("127.0.0.1:0").unwrap();
    backend.set_nonblocking(true).unwrap();
    let relay = Home::new().with("hook", WEBHOOK_SECRET).serve(&format!(
        "serve --secret-file secret --admin 127.0.0.1:0 --webhook-secret-file hook \
         --webhook http://{}/results?key=hidden",
        backend.local_addr().unwrap()
    ));
    (relay, backend)
}

#[test]
fn a_dead_webhook_is_reported_disturbs_no_match_and_gets_the_result_when_it_is_back() {
    let (mut relay, backend) = serve_with_webhook();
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
