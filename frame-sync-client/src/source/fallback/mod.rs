//! The fallback for networks that block UDP: a WebSocket to each relay, as one more path.
//!
//! FSP decides when that path is used. A socket is opened when it has something to carry, and closes
//! itself when it has long had nothing.

mod dial;
mod socket;
mod tls;

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use fsp::{Carrier, MAX_DATAGRAM, Node, Path, Transmit, Waker};

use self::socket::Socket;
use crate::Config;

/// The least time between two sockets to one relay.
const REOPEN_INTERVAL: Duration = Duration::from_millis(400);

/// `config` with the fallback as its last path, if a relay has a URL and a path is free.
pub(super) fn add_path(config: &Config, has_url: bool) -> Config {
    let mut config = config.clone();
    let options = &mut config.session;
    if has_url && let Some(carrier) = options.carriers.get_mut(usize::from(options.paths)) {
        (*carrier, options.paths) = (Carrier::WebSocket, options.paths + 1);
    }
    config
}

/// The way to one relay.
struct Route {
    url: String,
    /// That of the last datagram sent, by which answers count as having come.
    path: Path,
    socket: Option<Socket>,
    open_at: Instant,
    /// Why the last socket failed, until one is answered.
    trouble: Option<String>,
}

/// A node whose WebSocket datagrams are taken across here, so that a UDP driver can run it.
pub(super) struct Fallback<N> {
    pub(super) node: N,
    url_of: Box<dyn Fn(SocketAddr) -> Option<String> + Send>,
    waker: Waker,
    routes: Vec<Route>,
}

impl<N: Node> Fallback<N> {
    /// `url_of` gives the base URL of the relay that the node dials by an address.
    pub(super) fn new(
        node: N,
        url_of: impl Fn(SocketAddr) -> Option<String> + Send + 'static,
        waker: Waker,
    ) -> Self {
        Self {
            node,
            url_of: Box::new(url_of),
            waker,
            routes: Vec::new(),
        }
    }

    /// Why WebSockets failed, if any did.
    pub(super) fn trouble(&self) -> Option<String> {
        let describe =
            |it: &Route| Some(format!("WebSocket to {}: {}", it.url, it.trouble.as_ref()?));
        let troubles: Vec<_> = self.routes.iter().filter_map(describe).collect();
        (!troubles.is_empty()).then(|| troubles.join("; "))
    }

    fn route(&mut self, now: Instant, path: Path) -> Option<&mut Route> {
        let known = self
            .routes
            .iter()
            .position(|it| it.path.remote == path.remote);
        let place = known.or_else(|| {
            let url = (self.url_of)(path.remote)?;
            self.routes.iter().position(|it| it.url == url).or_else(|| {
                self.routes.push(Route {
                    url,
                    path,
                    socket: None,
                    open_at: now,
                    trouble: None,
                });
                Some(self.routes.len() - 1)
            })
        })?;
        Some(&mut self.routes[place])
    }
}

impl Route {
    fn send(&mut self, now: Instant, path: Path, datagram: &[u8], waker: &Waker) {
        self.path = path;
        if self.socket.is_none() && self.open_at <= now {
            self.open_at = now + REOPEN_INTERVAL;
            match Socket::open(self.url.clone(), waker.clone()) {
                Ok(socket) => self.socket = Some(socket),
                Err(error) => self.on_end(Some(error.to_string())),
            }
        }
        if let Some(socket) = &self.socket {
            socket.send(datagram);
        }
    }

    fn hand_over(&mut self, now: Instant, node: &mut impl Node) {
        let Some(socket) = &self.socket else { return };
        // Asked first, so that its last datagrams are not left behind.
        let end = socket.end();
        for mut datagram in socket.received() {
            self.trouble = None;
            node.receive(now, self.path, &mut datagram);
        }
        if let Some(fault) = end {
            self.on_end(fault);
        }
    }

    fn on_end(&mut self, fault: Option<String>) {
        self.socket = None;
        if let Some(fault) = fault.filter(|fault| self.trouble.as_ref() != Some(fault)) {
            log::info!("WebSocket to {}: {fault}", self.url);
            self.trouble = Some(fault);
        }
    }
}

impl<N: Node> Node for Fallback<N> {
    fn receive(&mut self, now: Instant, path: Path, datagram: &mut [u8]) {
        self.node.receive(now, path, datagram);
    }

    fn poll_transmit(&mut self, now: Instant, buffer: &mut [u8; MAX_DATAGRAM]) -> Option<Transmit> {
        for route in &mut self.routes {
            route.hand_over(now, &mut self.node);
        }
        loop {
            let transmit = self.node.poll_transmit(now, buffer)?;
            if transmit.path.carrier == Carrier::Udp {
                return Some(transmit);
            }
            let waker = self.waker.clone();
            if let Some(route) = self.route(now, transmit.path) {
                route.send(now, transmit.path, &buffer[..transmit.len], &waker);
            }
        }
    }

    fn next_deadline(&self) -> Option<Instant> {
        self.node.next_deadline()
    }

    fn undelivered(&self) -> usize {
        self.node.undelivered()
    }
}
