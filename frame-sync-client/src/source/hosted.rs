//! A match's session or a room's, with whatever carries its datagrams.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use web_time::Instant;

#[cfg(target_family = "wasm")]
use super::browser::{Network, Sockets};
use super::node::{ClientNode, Shared, Waker};
#[cfg(not(target_family = "wasm"))]
use super::thread::{Network, Sockets};
use crate::session::Core;
use crate::{Config, Error};

pub(crate) struct Hosted<C> {
    session: Arc<Mutex<C>>,
    shared: Shared,
    /// `None` if the caller drives the node.
    pub(super) network: Option<Network>,
}

impl<C: Core> Hosted<C> {
    /// A session whose node the caller drives. `waker` is that of the thread which will.
    pub(crate) fn new(
        session: C,
        config: &Config,
        now: Instant,
        waker: Option<Waker>,
    ) -> (Self, ClientNode) {
        let session = Arc::new(Mutex::new(session));
        let shared = Shared::new(Arc::clone(&session) as _, waker);
        let node = ClientNode::new(shared.clone(), config, now);
        let network = None;
        let hosted = Self {
            session,
            shared,
            network,
        };
        (hosted, node)
    }

    /// A session with its own sockets and thread. `has_url` says whether any of its relays has a web
    /// port. `make` is given the settings with the paths that follow from that, the time and a seed.
    #[cfg_attr(
        not(any(feature = "websocket", target_family = "wasm")),
        expect(unused_variables)
    )]
    pub(crate) fn threaded(
        config: &Config,
        has_url: bool,
        make: impl FnOnce(&Config, Instant, [u8; 32]) -> Result<C, Error>,
    ) -> Result<Self, Error> {
        let seed = fsp::random_seed().map_err(Error::system("get random bytes"))?;
        #[cfg(target_family = "wasm")]
        let config = &super::browser::add_paths(config, has_url)?;
        let sockets = Sockets::open(config)?;
        #[cfg(all(feature = "websocket", not(target_family = "wasm")))]
        let config = &super::fallback::add_path(config, has_url);
        let (now, waker) = (Instant::now(), Some(sockets.waker()));
        let (mut hosted, node) = Self::new(make(config, now, seed)?, config, now, waker);
        hosted.network = Some(sockets.start(node)?);
        Ok(hosted)
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, C> {
        self.session.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn wake(&self) {
        self.shared.wake();
    }

    /// Runs `act`, and has the network's side send what comes of it.
    pub(crate) fn tell<R>(&self, act: impl FnOnce(&mut C) -> R) -> R {
        let result = act(&mut self.lock());
        self.wake();
        result
    }

    /// Adds what the sockets know of why no relay answers.
    pub(crate) fn explain(&self, error: &mut Error) {
        if let Error::Unreachable { detail, .. } = error
            && let Some(trouble) = self.network.as_ref().and_then(Network::trouble)
        {
            *detail = format!("{detail}; {trouble}");
        }
    }

    /// Why nothing is carried any more.
    pub(crate) fn failure(&self) -> Option<String> {
        self.network.as_ref()?.failure()
    }
}
