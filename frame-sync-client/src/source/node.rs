//! The session behind a lock, as an [`fsp::Node`] that a socket or a simulated network drives.

use std::fmt;
use std::panic::RefUnwindSafe;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

#[cfg(feature = "sim")]
use fsp::sim::{Impaired, Link};
use fsp::{MAX_DATAGRAM, Node, Path, Transmit};
use web_time::Instant;

use crate::Config;
use crate::session::Core;

/// How long dropping a client waits for the next thing to be delivered. It spans a change of relay.
pub(super) const PATIENCE: Duration = Duration::from_secs(3);

/// How long it then waits for the relay to hear that it has gone.
pub(super) const GOODBYE_WAIT: Duration = Duration::from_millis(300);

/// Has the network's side send what the session has to send.
pub(crate) type Waker = Arc<dyn Fn() + Send + Sync + RefUnwindSafe>;

/// The session, shared by the game's side and the network's.
#[derive(Clone)]
pub(crate) struct Shared {
    session: Arc<Mutex<dyn Core>>,
    waker: Option<Waker>,
}

impl Shared {
    pub(super) fn new(session: Arc<Mutex<dyn Core>>, waker: Option<Waker>) -> Self {
        Self { session, waker }
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, dyn Core> {
        self.session.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn wake(&self) {
        if let Some(waker) = &self.waker {
            waker();
        }
    }

    /// Looks up a relay's host name.
    /// The system's resolver blocks and cannot be cancelled, so each lookup gets a thread, which
    /// nobody waits for and which does not keep the session alive.
    #[cfg(not(target_family = "wasm"))]
    fn look_up(&self, index: usize, name: String) {
        let (session, waker) = (Arc::downgrade(&self.session), self.waker.clone());
        let lookup = move || {
            let addresses = fsp::resolve(&name).map_err(std::io::Error::other);
            if let Some(session) = session.upgrade() {
                let shared = Self { session, waker };
                shared.lock().resolved(index, addresses);
                shared.wake();
            }
        };
        let thread = std::thread::Builder::new().name("frame-sync-dns".into());
        if let Err(error) = thread.spawn(lookup) {
            self.lock().resolved(index, Err(error));
        }
    }

    /// A browser dials URLs, so a relay only needs an address that tells it from the others.
    #[cfg(target_family = "wasm")]
    fn look_up(&self, index: usize, _name: String) {
        let address = ([192, 0, 2, index as u8], 1).into();
        self.lock().resolved(index, Ok(vec![address]));
    }
}

impl Node for Shared {
    fn receive(&mut self, now: Instant, path: Path, datagram: &mut [u8]) {
        self.lock().receive(now, path, datagram);
    }

    fn poll_transmit(&mut self, now: Instant, buffer: &mut [u8; MAX_DATAGRAM]) -> Option<Transmit> {
        loop {
            let mut session = self.lock();
            if let Some(transmit) = session.poll_transmit(now, buffer) {
                return Some(transmit);
            }
            let (index, name) = session.unresolved()?;
            drop(session);
            self.look_up(index, name);
        }
    }

    fn next_deadline(&self) -> Option<Instant> {
        self.lock().next_deadline()
    }
}

/// The network's side of a client made by [`Client::without_socket`](crate::Client::without_socket).
///
/// Drive it as any [`Node`], and poll it for datagrams after each call of the client that sends or
/// updates. It starts a thread only to look up a relay that the ticket names by a host name.
pub struct ClientNode {
    shared: Shared,
    #[cfg(feature = "sim")]
    impaired: Option<Impaired<Shared>>,
}

impl ClientNode {
    #[cfg_attr(not(feature = "sim"), expect(unused_variables))]
    pub(super) fn new(shared: Shared, config: &Config, now: Instant) -> Self {
        Self {
            #[cfg(feature = "sim")]
            impaired: (config.link.clone())
                .map(|(link, seed)| Impaired::new(shared.clone(), link, seed, now))
                .map(|first| {
                    config
                        .second_link
                        .iter()
                        .cloned()
                        .fold(first, Impaired::with_path)
                }),
            shared,
        }
    }

    pub(super) fn shared(&self) -> &Shared {
        &self.shared
    }

    /// Puts the node behind a perfect link, unless it is behind one already.
    #[cfg(feature = "sim")]
    pub(super) fn impair(&mut self) -> &mut Impaired<Shared> {
        let perfect = || Impaired::new(self.shared.clone(), Link::perfect(), 0, Instant::now());
        self.impaired.get_or_insert_with(perfect)
    }

    fn inner(&mut self) -> &mut dyn Node {
        #[cfg(feature = "sim")]
        if let Some(impaired) = &mut self.impaired {
            return impaired;
        }
        &mut self.shared
    }
}

impl Node for ClientNode {
    fn receive(&mut self, now: Instant, path: Path, datagram: &mut [u8]) {
        self.inner().receive(now, path, datagram);
    }

    fn poll_transmit(&mut self, now: Instant, buffer: &mut [u8; MAX_DATAGRAM]) -> Option<Transmit> {
        self.inner().poll_transmit(now, buffer)
    }

    fn next_deadline(&self) -> Option<Instant> {
        #[cfg(feature = "sim")]
        if let Some(impaired) = &self.impaired {
            return impaired.next_deadline();
        }
        self.shared.next_deadline()
    }
}

impl fmt::Debug for ClientNode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientNode").finish_non_exhaustive()
    }
}
