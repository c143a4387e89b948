//! One WebSocket, on a thread of its own, so that no lookup or handshake holds up UDP.

use std::io::{self, ErrorKind};
use std::sync::mpsc::{Receiver, SyncSender, TryRecvError, sync_channel};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use mio::{Poll, Token};
use tungstenite::{Error, Message};

use super::dial::{WebSocket, dial, wait};

/// The datagrams that may wait in each direction. More are lost, and FSP sends their data again.
const QUEUE: usize = 256;
/// Of those that waited for the handshake, only the newest are still of use.
const KEPT_WHILE_OPENING: usize = 2;
/// A socket that gets no answer for this long is given up, since a new one may find a new network.
const DEAF: Duration = Duration::from_secs(3);
const IDLE: Duration = Duration::from_secs(5);

/// The owner's end. The thread closes the socket when this is dropped.
pub(super) struct Socket {
    outgoing: Option<SyncSender<Vec<u8>>>,
    incoming: Receiver<Vec<u8>>,
    shared: Arc<Shared>,
}

struct Shared {
    /// It lives as long as the thread, since a wake is lost if its waker is dropped.
    waker: mio::Waker,
    end: OnceLock<Option<String>>,
}

impl Socket {
    /// `owner` is woken by what arrives, and by the socket's end.
    pub(super) fn open(url: String, owner: fsp::Waker) -> io::Result<Self> {
        let poll = Poll::new()?;
        let shared = Arc::new(Shared {
            waker: mio::Waker::new(poll.registry(), Token(0))?,
            end: OnceLock::new(),
        });
        let (outward, inward) = (sync_channel(QUEUE), sync_channel(QUEUE));
        let mut pump = Pump {
            poll,
            outgoing: outward.1,
            incoming: inward.0,
            owner,
            last_sent: Instant::now(),
            unanswered_since: None,
        };
        let own = Arc::clone(&shared);
        let thread = std::thread::Builder::new().name("frame-sync-ws".into());
        thread.spawn(move || {
            own.end
                .get_or_init(|| pump.run(&url).err().map(|error| error.to_string()));
            pump.owner.wake();
        })?;
        Ok(Self {
            outgoing: Some(outward.0),
            incoming: inward.1,
            shared,
        })
    }

    pub(super) fn send(&self, datagram: &[u8]) {
        if (self.outgoing.as_ref()).is_some_and(|it| it.try_send(datagram.to_vec()).is_ok()) {
            let _ = self.shared.waker.wake();
        }
    }

    pub(super) fn received(&self) -> impl Iterator<Item = Vec<u8>> {
        self.incoming.try_iter().take(QUEUE)
    }

    /// Set once it has ended, with the fault if there was one.
    pub(super) fn end(&self) -> Option<Option<String>> {
        self.shared.end.get().cloned()
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        self.outgoing = None;
        let _ = self.shared.waker.wake();
    }
}

/// The thread's end.
struct Pump {
    poll: Poll,
    outgoing: Receiver<Vec<u8>>,
    incoming: SyncSender<Vec<u8>>,
    owner: fsp::Waker,
    last_sent: Instant,
    unanswered_since: Option<Instant>,
}

impl Pump {
    fn run(&mut self, url: &str) -> io::Result<()> {
        let mut socket = dial(url, &mut self.poll)?;
        let waiting: Vec<_> = self.outgoing.try_iter().collect();
        let stale = waiting.len().saturating_sub(KEPT_WHILE_OPENING);
        for datagram in waiting.into_iter().skip(stale) {
            self.write(&mut socket, datagram)?;
        }
        loop {
            let is_owned = self.write_all(&mut socket)?;
            let is_drained = self.read_some(&mut socket)?;
            let (now, idle_at) = (Instant::now(), self.last_sent + IDLE);
            let deaf_at = self.unanswered_since.map_or(idle_at, |since| since + DEAF);
            if !is_owned || idle_at <= now {
                return unless_blocked(socket.close(None));
            } else if deaf_at <= now {
                return Err(io::Error::other("it was opened, but gets no answer"));
            } else if is_drained {
                wait(&mut self.poll, idle_at.min(deaf_at))?;
            }
        }
    }

    /// Says whether the owner is still there.
    fn write_all(&mut self, socket: &mut WebSocket) -> io::Result<bool> {
        loop {
            match self.outgoing.try_recv() {
                Ok(datagram) => self.write(socket, datagram)?,
                Err(why) => {
                    return unless_blocked(socket.flush()).map(|()| why == TryRecvError::Empty);
                }
            }
        }
    }

    fn write(&mut self, socket: &mut WebSocket, datagram: Vec<u8>) -> io::Result<()> {
        self.last_sent = Instant::now();
        self.unanswered_since.get_or_insert(self.last_sent);
        unless_blocked(socket.write(Message::binary(datagram)))
    }

    /// Says whether nothing is left to read.
    fn read_some(&mut self, socket: &mut WebSocket) -> io::Result<bool> {
        for _ in 0..QUEUE {
            match socket.read() {
                Ok(Message::Binary(datagram)) => {
                    self.unanswered_since = None;
                    let _ = self.incoming.try_send(datagram.to_vec());
                    self.owner.wake();
                }
                Ok(_) => {}
                Err(error) => return unless_blocked(Err(error)).map(|()| true),
            }
        }
        Ok(false)
    }
}

/// A socket that takes nothing at present is no fault. Past its buffer, a datagram is lost.
fn unless_blocked(result: tungstenite::Result<()>) -> io::Result<()> {
    match result {
        Ok(()) | Err(Error::WriteBufferFull(_)) => Ok(()),
        Err(Error::Io(error)) if error.kind() == ErrorKind::WouldBlock => Ok(()),
        Err(error) => Err(io::Error::other(error)),
    }
}
