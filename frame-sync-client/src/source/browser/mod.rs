//! What carries a session's datagrams in a browser: WebTransport and WebSocket, in a worker.
//!
//! The session itself runs on the game's thread, whenever the worker reports a datagram or an alarm.

mod driver;
mod worker;

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use fsp::Carrier;

use super::node::{ClientNode, Waker};
use crate::{Config, Error};
use driver::Driver;
use worker::Worker;

const NO_WORKER: &str =
    "cannot run a worker; a Content-Security-Policy must allow `worker-src blob:`";

const NO_WEB_CLAIM: &str =
    "a browser needs a relay's URL: the ticket has no `web` claim, or the room was given none";

thread_local! {
    /// JavaScript's objects are kept here, so that a client is `Send` as on any other platform, and
    /// so that one which was dropped can finish delivering.
    static DRIVERS: RefCell<Vec<(u32, Driver)>> = const { RefCell::new(Vec::new()) };
}

/// Does `act` to a driver, and gives it a turn.
fn turn(id: u32, act: impl FnOnce(&mut Driver)) {
    DRIVERS.with_borrow_mut(|drivers| {
        if let Some(place) = drivers.iter().position(|(its, _)| *its == id) {
            let (_, driver) = &mut drivers[place];
            act(driver);
            if !driver.turn() {
                drivers.swap_remove(place);
            }
        }
    });
}

/// Gives the session a path for each carrier that this browser has, the better one first.
pub(super) fn add_paths(config: &Config, has_url: bool) -> Result<Config, Error> {
    if !has_url {
        return Err(Error::Config(NO_WEB_CLAIM.into()));
    }
    // Browsers offer WebTransport only to pages from HTTPS or localhost.
    let has_both = js_sys::Reflect::has(&js_sys::global(), &"WebTransport".into()) == Ok(true);
    let carriers: &[Carrier] = match (config.only_carrier, has_both) {
        (None, true) => &[Carrier::WebTransport, Carrier::WebSocket],
        (None, false) | (Some(Carrier::WebSocket), _) => &[Carrier::WebSocket],
        (Some(Carrier::WebTransport), true) => &[Carrier::WebTransport],
        (Some(other), _) => return Err(Error::Config(format!("this page cannot use {other}"))),
    };
    let mut config = config.clone();
    config.session.paths = carriers.len() as u8;
    config.session.carriers[..carriers.len()].copy_from_slice(carriers);
    Ok(config)
}

/// The worker, before it has a node.
pub(super) struct Sockets {
    id: u32,
    worker: Worker,
}

impl Sockets {
    pub(super) fn open(_: &Config) -> Result<Self, Error> {
        static NEXT: AtomicU32 = AtomicU32::new(0);
        let id = NEXT.fetch_add(1, Ordering::Relaxed);
        let worker = Worker::start(move |report| turn(id, |driver| driver.take(report)));
        let worker = worker.map_err(|_| Error::System(NO_WORKER.into()))?;
        Ok(Self { id, worker })
    }

    pub(super) fn waker(&self) -> Waker {
        let id = self.id;
        Arc::new(move || turn(id, |_| {}))
    }

    pub(super) fn start(self, node: ClientNode) -> Result<Network, Error> {
        DRIVERS.with_borrow_mut(|drivers| drivers.push((self.id, Driver::new(node, self.worker))));
        turn(self.id, |_| {});
        Ok(Network(self.id))
    }
}

pub(super) struct Network(u32);

impl Network {
    fn read<R>(&self, read: impl FnOnce(&Driver) -> Option<R>) -> Option<R> {
        DRIVERS.with_borrow(|drivers| read(&drivers.iter().find(|(id, _)| *id == self.0)?.1))
    }

    #[cfg(feature = "sim")]
    pub(super) fn with_node(&self, change: impl FnOnce(&mut ClientNode)) {
        turn(self.0, |driver| change(&mut driver.node));
    }

    /// What the sockets know of why no relay answers.
    pub(super) fn trouble(&self) -> Option<String> {
        let troubles = self.read(|driver| Some(driver.troubles().collect::<Vec<_>>().join("; ")));
        troubles.filter(|text| !text.is_empty())
    }

    /// Why nothing is carried any more.
    pub(super) fn failure(&self) -> Option<String> {
        self.read(|driver| driver.has_failed.then(|| NO_WORKER.into()))
    }
}

impl Drop for Network {
    /// A page cannot wait, so what the game has given is delivered after this returns.
    fn drop(&mut self) {
        turn(self.0, Driver::part);
    }
}
