//! KCP in turbo mode, from the `kcp` crate.

use std::cell::RefCell;
use std::io::{self, Write};
use std::net::SocketAddr;
use std::rc::Rc;
use std::time::{Duration, Instant};

use super::{End, Ends, Lane, Peer};

pub(super) const TURBO: Peer = Peer {
    name: "kcp",
    settings,
    ends: |lane, now, _| ends(lane, now, 1),
};
pub(super) const TWICE: Peer = Peer {
    name: "kcp-twice",
    settings: |_| "as kcp, and each datagram is sent twice".into(),
    ends: |lane, now, _| ends(lane, now, 2),
};

pub(crate) const INTERVAL: Duration = Duration::from_millis(10);

/// The window in packets, and the shortest resend timeout in ms.
fn tuning(lane: Lane) -> (u16, u32) {
    match lane {
        Lane::Urgent => (256, 30),
        // A larger window overflows the link's queue; a shorter timeout resends what waits in it.
        Lane::Bulk => (64, 80),
    }
}

fn settings(lane: Lane) -> String {
    let (window, timeout) = tuning(lane);
    format!(
        "turbo (1, 10, 2, 1), window {window}, RTO from {timeout} ms, flushed at each send, not encrypted"
    )
}

pub(crate) fn turbo<W: Write>(lane: Lane, output: W) -> kcp::Kcp<W> {
    let (window, timeout) = tuning(lane);
    let mut kcp = kcp::Kcp::new(1, output);
    kcp.set_nodelay(true, INTERVAL.as_millis() as i32, 2, true);
    kcp.set_wndsize(window, window);
    kcp.set_rx_minrto(timeout);
    kcp
}

/// Replaces `message` with the next one, if one has arrived.
pub(crate) fn recv<W>(kcp: &mut kcp::Kcp<W>, message: &mut Vec<u8>) -> bool {
    kcp.peeksize().is_ok_and(|len| {
        message.resize(len, 0);
        kcp.recv(message).is_ok()
    })
}

fn ends(lane: Lane, now: Instant, copies: usize) -> Ends {
    [(); 2].map(|()| Box::new(Kcp::new(lane, now, copies)) as _)
}

/// A player of the minimal relay.
pub(crate) fn client() -> Box<dyn End> {
    Box::new(Kcp {
        acks_at_once: true,
        ..Kcp::new(Lane::Urgent, Instant::now(), 1)
    })
}

/// Where KCP writes its datagrams.
#[derive(Clone, Default)]
pub(crate) struct Outbox(Rc<RefCell<Vec<Vec<u8>>>>);

impl Outbox {
    pub(crate) fn drain(&self, mut out: impl FnMut(&[u8])) {
        self.0
            .borrow_mut()
            .drain(..)
            .for_each(|datagram| out(&datagram));
    }
}

impl Write for Outbox {
    fn write(&mut self, datagram: &[u8]) -> io::Result<usize> {
        self.0.borrow_mut().push(datagram.to_vec());
        Ok(datagram.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Kcp {
    kcp: kcp::Kcp<Outbox>,
    outbox: Outbox,
    copies: usize,
    start: Instant,
    tick: Instant,
    unflushed: bool,
    acks_at_once: bool,
}

impl Kcp {
    fn new(lane: Lane, now: Instant, copies: usize) -> Self {
        let outbox = Outbox::default();
        let kcp = turbo(lane, outbox.clone());
        Self {
            kcp,
            outbox,
            copies,
            start: now,
            tick: now,
            unflushed: false,
            acks_at_once: false,
        }
    }

    fn update(&mut self, now: Instant) {
        self.kcp
            .update((now - self.start).as_millis() as u32)
            .expect("the outbox takes all");
    }
}

impl End for Kcp {
    fn receive(&mut self, now: Instant, _: SocketAddr, datagram: &mut [u8]) {
        self.update(now);
        self.kcp.input(datagram).expect("the link does not corrupt");
        self.unflushed |= self.acks_at_once;
    }

    fn transmit(&mut self, now: Instant, out: &mut dyn FnMut(&[u8])) {
        self.update(now);
        while self.tick <= now {
            self.tick += INTERVAL;
        }
        if std::mem::take(&mut self.unflushed) {
            self.kcp.flush().expect("the outbox takes all");
        }
        self.outbox
            .drain(|datagram| (0..self.copies).for_each(|_| out(datagram)));
    }

    fn next_deadline(&mut self) -> Option<Instant> {
        Some(self.tick)
    }

    fn is_open(&self) -> bool {
        true
    }

    fn send(&mut self, _: Instant, _: Lane, message: &[u8]) -> bool {
        self.unflushed = true;
        self.kcp.send(message).is_ok()
    }

    fn recv(&mut self, _: Lane, message: &mut Vec<u8>) -> bool {
        recv(&mut self.kcp, message)
    }
}
