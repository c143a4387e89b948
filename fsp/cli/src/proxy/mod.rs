//! `fsp proxy`: a simulated link in front of any UDP program.

mod front;
mod session;

use std::collections::HashMap;
use std::io::{ErrorKind, Write};
use std::net::SocketAddr;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use fsp::Path;
use fsp::sim::{Link, LinkError};
use mio::{Events, Poll};

use crate::error::Result;
use front::Front;
use session::{BURST, Session};

/// Each client takes a socket, and many systems allow a process 1,024.
const MAX_CLIENTS: usize = 1000;
/// How often the loop looks for an interruption.
const POLL_INTERVAL: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
pub(crate) struct Options {
    /// HOST:PORT that clients send to
    #[arg(long, value_name = "ADDR", value_parser = crate::values::local_address)]
    listen: SocketAddr,
    /// HOST:PORT of the server
    #[arg(long, value_name = "ADDR", value_parser = crate::values::remote_address)]
    to: String,
    /// lan, wifi, lte, bad, far, burst, narrow, spells, bloated, shuffled, policed, perfect,
    /// random:SEED, or trace:PATH for PATH.up and PATH.down
    #[arg(long, value_parser = link_name)]
    link: String,
    /// Seeds the link's losses and delays
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Stop after this many seconds, instead of at Ctrl-C
    #[arg(long, value_name = "S", value_parser = crate::values::seconds)]
    seconds: Option<Duration>,
}

/// An unknown name is wrong usage. A trace that cannot be read is not, and is reported later.
fn link_name(text: &str) -> std::result::Result<String, LinkError> {
    if !text.starts_with("trace:") {
        text.parse::<Link>()?;
    }
    Ok(text.into())
}

struct Proxy {
    poll: Poll,
    front: Front,
    servers: Vec<SocketAddr>,
    link: Link,
    seed: u64,
    sessions: HashMap<Path, Session>,
    /// Whether the last new client was turned away, so that it is logged once.
    full: bool,
}

pub(crate) fn run(options: &Options) -> Result {
    let (link, servers) = (options.link.parse()?, fsp::resolve(&options.to)?);
    let poll = Poll::new()?;
    let front = Front::bind(options.listen, poll.registry())
        .map_err(|error| format!("cannot bind {}: {error}", options.listen))?;
    let address = front.local_addr()?;
    if servers.iter().any(|&server| front.is_at(server)) {
        return Err(format!(
            "--to {} is the proxy itself; give the server's address",
            options.to
        )
        .into());
    }
    let interrupted = crate::signals::interruption()?;
    log::info!(
        "listening on {address} and forwarding to {} over {link}",
        options.to
    );
    let mut proxy = Proxy {
        poll,
        front,
        servers,
        link,
        seed: options.seed,
        sessions: HashMap::new(),
        full: false,
    };

    let end = options.seconds.map(|seconds| Instant::now() + seconds);
    let (mut events, mut buffer) = (Events::with_capacity(256), vec![0; 1 << 16]);
    while !interrupted.load(Ordering::Relaxed) && end.is_none_or(|end| Instant::now() < end) {
        let sleep = proxy.pump(&mut buffer)?;
        match proxy.poll.poll(&mut events, Some(sleep)) {
            Err(error) if error.kind() != ErrorKind::Interrupted => return Err(error.into()),
            _ => {}
        }
        for session in proxy.sessions.values_mut() {
            session.notice(&events);
        }
    }
    for session in proxy.sessions.values() {
        writeln!(std::io::stdout(), "{session}")?;
    }
    Ok(())
}

impl Proxy {
    /// Moves what can be moved, and says how long to sleep.
    fn pump(&mut self, buffer: &mut [u8]) -> Result<Duration> {
        let drained = self.read_clients(buffer);
        let now = Instant::now();
        let mut wake_at = if drained { now + POLL_INTERVAL } else { now };
        for session in self.sessions.values_mut() {
            session.pump(&self.front, &self.servers, self.poll.registry(), buffer);
            wake_at = session
                .next_deadline()
                .map_or(wake_at, |at| at.min(wake_at));
        }
        for (_, session) in self.sessions.extract_if(|_, session| session.is_idle(now)) {
            writeln!(std::io::stdout(), "{session}")?;
        }
        Ok(wake_at.saturating_duration_since(Instant::now()))
    }

    /// Says whether the socket is now empty.
    fn read_clients(&mut self, buffer: &mut [u8]) -> bool {
        for _ in 0..BURST {
            match self.front.receive(buffer) {
                Ok((client, datagrams)) => {
                    if let Some(session) = self.session(client) {
                        datagrams.for_each(|datagram| session.push_up(datagram));
                    }
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => return true,
                Err(error) => log::debug!("a receive failed: {error}"),
            }
        }
        false
    }

    fn session(&mut self, client: Path) -> Option<&mut Session> {
        if !self.sessions.contains_key(&client) {
            let opened = match self.sessions.len() {
                MAX_CLIENTS.. => Err(format!("the limit is {MAX_CLIENTS} clients").into()),
                _ => Session::open(
                    client,
                    &self.link,
                    self.seed,
                    &self.servers,
                    self.poll.registry(),
                ),
            };
            let was_full = std::mem::replace(&mut self.full, opened.is_err());
            match opened {
                Ok(session) => {
                    log::info!("new client {}", client.remote);
                    self.seed = self.seed.wrapping_add(1);
                    self.sessions.insert(client, session);
                }
                Err(_) if was_full => {}
                Err(error) => log::warn!("ignoring new clients such as {}: {error}", client.remote),
            }
        }
        self.sessions.get_mut(&client)
    }
}
