//! A driver's sockets: one for each path and flow that its node uses, opened as they are needed.

use std::io::{self, ErrorKind};
use std::net::{SocketAddr, UdpSocket};
use std::time::{Duration, Instant};

use mio::{Interest, Registry, Token};

use super::socket::{self, Socket};
use super::{Via, native};
use crate::{MAX_PATHS, Path};

/// All sockets share it. They are few, and all are read when one is signalled.
pub(super) const SOCKET: Token = Token(0);
/// The least time between two new sockets of a path.
const REOPEN_INTERVAL: Duration = Duration::from_millis(250);
/// The flow in use, one on trial, and one that another connection may have.
const FLOWS_PER_PATH: usize = 3;

/// Makes a socket.
pub(super) type Opener = Box<dyn FnMut() -> io::Result<Box<dyn Socket>> + Send>;

/// Where a path's sockets come from.
pub(super) struct Source {
    opener: Opener,
    /// If not, one socket serves all flows.
    has_many_ports: bool,
    open_at: Option<Instant>,
    /// Whether the last attempt failed, so that the log says it once.
    is_failing: bool,
}

impl Source {
    pub(super) fn fixed(opener: Opener) -> Self {
        Self {
            opener,
            has_many_ports: false,
            open_at: None,
            is_failing: false,
        }
    }

    pub(super) fn via(via: Via) -> Self {
        Self {
            has_many_ports: via.has_many_ports(),
            is_failing: matches!(via, Via::Nothing),
            ..Self::fixed(Box::new(move || wrap(via.open()?, false)))
        }
    }
}

pub(super) struct Open {
    pub(super) socket: Box<dyn Socket>,
    pub(super) index: u8,
    pub(super) flow: u8,
    /// Readiness is signalled on its edge, so it is remembered until the socket is empty.
    pub(super) readable: bool,
    /// The kernel's count of drops, as last read.
    pub(super) drops: u32,
    last_used: u64,
}

pub(super) struct Sockets {
    pub(super) open: Vec<Open>,
    /// That of the first path's socket.
    pub(super) address: SocketAddr,
    /// How many have been opened in place of a dead one.
    pub(super) replaced: u64,
    sources: [Option<Source>; MAX_PATHS],
    /// The path and flow of each socket that has died and is yet to be replaced.
    dead: Vec<(u8, u8)>,
    uses: u64,
}

impl Sockets {
    /// Without a `source`, the first socket cannot be replaced.
    pub(super) fn new(
        registry: &Registry,
        mut first: Box<dyn Socket>,
        source: Option<Source>,
    ) -> io::Result<Self> {
        let mut sockets = Self {
            open: Vec::new(),
            address: first.source().local_addr()?,
            replaced: 0,
            sources: Default::default(),
            dead: Vec::new(),
            uses: 0,
        };
        sockets.sources[0] = source;
        sockets.add(registry, first, 0, 0)?;
        Ok(sockets)
    }

    /// Closes the path's sockets. The next datagram opens one from `source`.
    pub(super) fn set_source(&mut self, registry: &Registry, index: u8, source: Source) {
        if let Some(slot) = self.sources.get_mut(usize::from(index)) {
            *slot = Some(source);
            self.dead.retain(|dead| dead.0 != index);
            while let Some(place) = self.open.iter().position(|open| open.index == index) {
                self.close(registry, place);
            }
        }
    }

    /// The place in [`open`](Self::open) of the socket for `path`, if one can be had.
    pub(super) fn find(
        &mut self,
        registry: &Registry,
        Path { index, flow, .. }: Path,
    ) -> Option<usize> {
        let source = self.sources.get(usize::from(index))?;
        let flow = if source.as_ref().is_some_and(|it| it.has_many_ports) {
            flow
        } else {
            0
        };
        let known = self
            .open
            .iter()
            .position(|open| (open.index, open.flow) == (index, flow));
        let place = known.or_else(|| self.open_new(registry, index, flow))?;
        self.uses += 1;
        self.open[place].last_used = self.uses;
        Some(place)
    }

    pub(super) fn on_death(&mut self, registry: &Registry, place: usize, error: &io::Error) {
        let Open { index, flow, .. } = self.open[place];
        log::warn!("a socket of path {index} has died: {error}");
        self.close(registry, place);
        self.dead.push((index, flow));
    }

    /// Replaces what has died. Gives when to try again, if that must be.
    pub(super) fn revive(&mut self, registry: &Registry) -> io::Result<Option<Instant>> {
        let Some(&(index, flow)) = self.dead.first() else {
            return Ok(None);
        };
        if self.sources[usize::from(index)].is_none() {
            let message = format!("the socket on {} has died; bind a new one", self.address);
            return Err(io::Error::new(ErrorKind::NotConnected, message));
        }
        self.dead.rotate_left(1);
        self.open_new(registry, index, flow);
        Ok((!self.dead.is_empty()).then(|| Instant::now() + REOPEN_INTERVAL))
    }

    fn open_new(&mut self, registry: &Registry, index: u8, flow: u8) -> Option<usize> {
        let (source, now) = (self.sources[usize::from(index)].as_mut()?, Instant::now());
        if source.open_at > Some(now) {
            return None;
        }
        source.open_at = Some(now + REOPEN_INTERVAL);
        let opened = (source.opener)();
        let was_failing = std::mem::replace(&mut source.is_failing, opened.is_err());
        let added = opened.and_then(|socket| self.add(registry, socket, index, flow));
        let level = if was_failing {
            log::Level::Debug
        } else {
            log::Level::Warn
        };
        added
            .inspect_err(|error| log::log!(level, "path {index} has no socket: {error}"))
            .ok()
    }

    fn add(
        &mut self,
        registry: &Registry,
        mut socket: Box<dyn Socket>,
        index: u8,
        flow: u8,
    ) -> io::Result<usize> {
        registry.register(socket.source(), SOCKET, Interest::READABLE)?;
        let siblings = self
            .open
            .iter()
            .enumerate()
            .filter(|(_, open)| open.index == index);
        let count = siblings.clone().count();
        if index == 0 && count == 0 {
            self.address = socket.source().local_addr()?;
        }
        let stalest = siblings.min_by_key(|(_, open)| open.last_used);
        if let Some((place, _)) = stalest.filter(|_| count >= FLOWS_PER_PATH) {
            self.close(registry, place);
        }
        self.replaced += self
            .dead
            .extract_if(.., |dead| *dead == (index, flow))
            .count() as u64;
        let (readable, drops, last_used) = (false, 0, self.uses);
        self.open.push(Open {
            socket,
            index,
            flow,
            readable,
            drops,
            last_used,
        });
        Ok(self.open.len() - 1)
    }

    /// A socket that the program gave lives on in its hands, and must not be signalled any more.
    fn close(&mut self, registry: &Registry, place: usize) {
        let _ = registry.deregister(self.open.remove(place).socket.source());
    }
}

pub(super) fn wrap(socket: UdpSocket, server: bool) -> io::Result<Box<dyn Socket>> {
    socket.set_nonblocking(true)?;
    socket::enlarge_buffers(&socket);
    let wildcard = socket.local_addr()?.ip().is_unspecified();
    native::wrap(socket, server && wildcard)
}
