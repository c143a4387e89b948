//! What carries a session's datagrams outside a browser: sockets, and a thread that serves them.

use std::sync::Arc;

use fsp::{Driver, Handle, Via};

#[cfg(feature = "websocket")]
use super::fallback::Fallback;
use super::node::{ClientNode, GOODBYE_WAIT, PATIENCE, Shared, Waker};
use crate::{Config, Error};

#[cfg(feature = "websocket")]
type Outermost = Fallback<ClientNode>;
#[cfg(not(feature = "websocket"))]
type Outermost = ClientNode;

/// The sockets, before they have a node.
pub(super) struct Sockets(Driver);

impl Sockets {
    pub(super) fn open(config: &Config) -> Result<Self, Error> {
        let mut driver = Driver::client().map_err(Error::system("open a UDP socket"))?;
        (config.vias.iter().zip(0..)).for_each(|(via, index)| driver.set_path(index, via.clone()));
        Ok(Self(driver))
    }

    pub(super) fn waker(&self) -> Waker {
        let waker = self.0.waker();
        Arc::new(move || waker.wake())
    }

    pub(super) fn start(self, node: ClientNode) -> Result<Network, Error> {
        let shared = node.shared().clone();
        #[cfg(feature = "websocket")]
        let node = {
            let shared = shared.clone();
            let url_of = move |remote| shared.lock().web_url(remote).map(str::to_owned);
            Fallback::new(node, url_of, self.0.waker())
        };
        let thread = Handle::spawn(self.0, node).map_err(Error::system("start a thread"))?;
        Ok(Network { thread, shared })
    }
}

pub(super) struct Network {
    thread: Handle<Outermost>,
    shared: Shared,
}

impl Network {
    pub(super) fn set_path(&self, index: u8, via: Via) {
        self.thread.set_path(index, via);
    }

    #[cfg(feature = "sim")]
    pub(super) fn with_node(&self, change: impl FnOnce(&mut ClientNode)) {
        #[cfg(feature = "websocket")]
        let change = |fallback: &mut Outermost| change(&mut fallback.node);
        self.thread.with(change);
        self.thread.wake();
    }

    /// What the sockets know of why no relay answers.
    pub(super) fn trouble(&self) -> Option<String> {
        let troubles = [
            self.thread.stats().no_route.map(|it| it.to_string()),
            #[cfg(feature = "websocket")]
            self.thread.with(|it| it.trouble()),
        ];
        (troubles.into_iter().flatten()).reduce(|udp, web| format!("{udp}; {web}"))
    }

    /// Why nothing is carried any more.
    pub(super) fn failure(&self) -> Option<String> {
        (!self.thread.is_running())
            .then(|| "the network thread has stopped; the log says why".into())
    }
}

impl Drop for Network {
    /// Waits for what the game has given to be delivered, as long as that makes progress.
    fn drop(&mut self) {
        let (thread, shared) = (&self.thread, &self.shared);
        let mut undelivered = shared.lock().undelivered();
        while undelivered > 0 {
            let fewer =
                |_: &mut _| Some(shared.lock().undelivered()).filter(|now| *now < undelivered);
            let Some(rest) = thread.wait(Some(PATIENCE), fewer) else {
                log::warn!(
                    "the client ends with {undelivered} commands or requests that the relay has not confirmed"
                );
                // Its seat stays until the relay misses it, so a lobby that starts by then has them.
                return;
            };
            undelivered = rest;
        }
        shared.lock().close();
        shared.wake();
        thread.wait(Some(GOODBYE_WAIT), |_| {
            (!shared.lock().is_closing()).then_some(())
        });
    }
}
