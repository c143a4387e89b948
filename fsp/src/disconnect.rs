//! Why a connection ended, and what its last seconds looked like.

use std::fmt;
use std::time::Duration;

use crate::Stats;

/// What ended a connection.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    /// This side closed, aborted or refused it.
    #[error("closed by this side")]
    Local,
    /// The peer closed or aborted it.
    #[error("closed by the peer with code {code}: {reason:?}")]
    #[non_exhaustive]
    Peer {
        /// The peer application's code.
        code: u16,
        /// The peer application's words.
        reason: String,
    },
    /// The server refused it.
    #[error("refused by the server with code {code}: {reason:?}")]
    #[non_exhaustive]
    Refused {
        /// The server application's code.
        code: u16,
        /// The server application's words.
        reason: String,
    },
    /// The peer was silent, or did not hear us, for the whole timeout.
    #[error("timed out: the peer stopped answering; it has gone, or the network is down")]
    TimedOut,
    /// No server answered the handshake.
    #[error("no answer from the server; check the address, and that UDP is not blocked")]
    NoAnswer,
    /// The server answered the handshake and then lost track of it, as when it restarts. Messages
    /// that were sent before [`Event::Connected`](crate::Event::Connected) may have been read.
    #[error("the server forgot the handshake, perhaps because it restarted; connect again")]
    Reset,
    /// The server says, unauthenticated, that it has another key for this identity, or none.
    #[error("wrong key: the server does not accept it; check that both sides use the same secret")]
    WrongKey,
    /// The server says, unauthenticated, that it speaks another version of the protocol.
    #[error("wrong protocol version: ours is {ours}, the server's {theirs}; update the older side")]
    #[non_exhaustive]
    WrongVersion {
        /// This side's version.
        ours: u8,
        /// The server's version.
        theirs: u8,
    },
    /// The server holds as many connections as it is configured to.
    #[error("the server is full; try again later, or another server")]
    Full,
    /// One side broke the protocol, or the two sides' settings do not fit what was sent.
    #[error("protocol violation: {reason:?}")]
    #[non_exhaustive]
    Protocol {
        /// Which rule was broken.
        reason: String,
    },
}

/// The traffic of one second of a connection.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Second {
    /// Seconds since the connection began.
    pub(crate) number: u32,
    pub(crate) sent: u32,
    pub(crate) received: u32,
    pub(crate) rtt_ms: u32,
}

/// The last seconds of a connection.
#[derive(Clone, Debug, Default)]
pub(crate) struct History {
    latest: Second,
    /// A ring, kept apart from the connection since it is written only once a second.
    earlier: Box<[Second; Self::SECONDS]>,
}

impl History {
    /// Longer than the default timeout, so that the time before an outage is still there.
    const SECONDS: usize = 20;

    pub(crate) fn second(&mut self, number: u32) -> &mut Second {
        if self.latest.number != number {
            self.earlier[self.latest.number as usize % Self::SECONDS] = self.latest;
            self.latest = Second {
                number,
                ..Second::default()
            };
        }
        &mut self.latest
    }

    fn get(&self, number: u32) -> Second {
        let kept = [self.latest, self.earlier[number as usize % Self::SECONDS]];
        kept.into_iter()
            .find(|second| second.number == number)
            .unwrap_or_default()
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Record {
    pub(crate) cause: Cause,
    pub(crate) delivered: bool,
    pub(crate) stats: Stats,
    pub(crate) age: Duration,
    pub(crate) silence: Duration,
    pub(crate) history: History,
}

/// The record of a connection that has ended.
///
/// It displays as its cause; the alternate form, `{:#}`, adds the traffic of the last seconds.
#[derive(Clone, Debug)]
pub struct Disconnect(pub(crate) Box<Record>);

impl Disconnect {
    /// What ended the connection.
    pub fn cause(&self) -> &Cause {
        &self.0.cause
    }

    /// Whether the peer acknowledged every reliable message that this side accepted for sending.
    pub fn delivered(&self) -> bool {
        self.0.delivered
    }

    /// The connection's final statistics.
    pub fn stats(&self) -> Stats {
        self.0.stats
    }
}

impl fmt::Display for Disconnect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.0.cause)?;
        if !self.0.delivered {
            f.write_str(" (some messages may not have been delivered)")?;
        }
        if !f.alternate() {
            return Ok(());
        }
        let (age, silence, stats) = (self.0.age, self.0.silence, self.0.stats);
        write!(
            f,
            "\nafter {age:.1?}, peer last heard {silence:.1?} before; round trip {:.1?} ± {:.1?}, \
             loss {:.1}% in and {:.1}% out\nsecond  packets sent  received  round trip (ms)",
            stats.rtt,
            stats.jitter,
            stats.loss_in * 100.0,
            stats.loss_out * 100.0,
        )?;
        let last = age.as_secs() as u32;
        for number in last.saturating_sub(History::SECONDS as u32 - 1)..=last {
            let second = self.0.history.get(number);
            let (sent, received, rtt_ms) = (second.sent, second.received, second.rtt_ms);
            write!(f, "\n{number:>6}  {sent:>12}  {received:>8}  {rtt_ms:>15}")?;
        }
        Ok(())
    }
}

impl std::error::Error for Disconnect {}
