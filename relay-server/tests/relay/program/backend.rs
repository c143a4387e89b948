//! The other end of the webhook.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

use super::Home;
use crate::players::wait_for;

pub(super) const WEBHOOK_SECRET: &str = "the secret that signs the webhook's requests";

pub(super) struct Request {
    stream: TcpStream,
    pub(super) headers: HashMap<String, String>,
    pub(super) body: String,
}

impl Request {
    pub(super) fn accept(backend: &TcpListener) -> Self {
        let (stream, _) = wait_for(|| backend.accept().ok());
        Self::read(stream).expect("the request is cut")
    }

    pub(super) fn read(stream: TcpStream) -> Option<Self> {
        stream.set_nonblocking(false).unwrap();
        let mut reader = BufReader::new(&stream);
        let lines = reader.by_ref().lines().skip(1).map_while(Result::ok);
        let headers =
            lines.map_while(|line| line.split_once(": ").map(|(a, b)| (a.into(), b.into())));
        let headers: HashMap<String, String> = headers.collect();
        let (len, mut body) = (
            headers.get("content-length")?.parse().unwrap(),
            String::new(),
        );
        reader.take(len).read_to_string(&mut body).ok()?;
        (body.len() as u64 == len).then_some(Self {
            stream,
            headers,
            body,
        })
    }

    pub(super) fn answer(self, status: u16) {
        self.answer_with(status, "");
    }

    /// Each of `headers` ends with its line break.
    pub(super) fn answer_with(mut self, status: u16, headers: &str) {
        let response = format!(
            "HTTP/1.1 {status} \r\n{headers}content-length: 0\r\nconnection: close\r\n\r\n"
        );
        self.stream.write_all(response.as_bytes()).unwrap();
    }
}

/// A backend, and the home and the words of a relay that posts to it.
pub(super) fn backend() -> (TcpListener, Home, String) {
    let backend = TcpListener::bind("127.0.0.1:0").unwrap();
    backend.set_nonblocking(true).unwrap();
    let words = format!(
        "serve --secret-file secret --admin 127.0.0.1:0 --webhook-secret-file hook \
         --webhook http://{}/results?key=hidden",
        backend.local_addr().unwrap()
    );
    (backend, Home::new().with("hook", WEBHOOK_SECRET), words)
}
