//! The client's half of the handshake: racing a hello to the server's addresses.
//!
//! A welcome is no promise, since the server may restart before the client's next packet. So if
//! nothing follows it, the hello is repeated. A server that remembers it gives the same welcome or
//! none, and another welcome proves that it has forgotten.

use std::net::SocketAddr;

use crate::crypto::{Entropy, Handshake, Session, Side};
use crate::time::{MS, NEVER, Nanos, SECOND};
use crate::wire::cursor::Writer;
use crate::wire::handshake::{Cookie, EPHEMERAL_LEN, Greeting, Hello, Hint, Settings, prologue};
use crate::{Cause, Credentials, PROTOCOL_VERSION, Transmit};

/// The head start of each address over the next.
const STAGGER: Nanos = 100 * MS;
/// A hello is repeated after this long and up to as long again, at random, so that a crowd which a
/// busy server dropped does not return as one.
const FIRST_RETRY: Nanos = 100 * MS;
/// Each repeat waits a step longer, up to a limit that keeps a restarted server from waiting long.
const RETRY_STEP: Nanos = 50 * MS;
const LAST_RETRY: Nanos = 300 * MS;
/// Anyone on the path can forge a hint, so the real server gets this long to answer after one.
const HINT_GRACE: Nanos = 2 * SECOND;
/// How long after a welcome the server may stay silent before the hello is repeated.
const DOUBT: Nanos = SECOND;

struct Target {
    address: SocketAddr,
    cookie: Cookie,
    hello_at: Nanos,
    retry: Nanos,
    last_sent: Option<Nanos>,
}

/// What a welcome settled.
pub(super) struct Answered {
    pub(super) session: Session,
    pub(super) theirs: Settings,
    pub(super) rtt: Nanos,
}

/// All that a hello is made from. `snow` reads only one reply, so a second needs it made again.
struct Recipe {
    credentials: Credentials,
    ours: Settings,
    seed: [u8; 32],
}

impl Recipe {
    /// The handshake, and its first message.
    fn begin(&self) -> (Handshake, Vec<u8>) {
        let Credentials { key, route, .. } = &self.credentials;
        let prologue = prologue(*route, self.ours.id, self.credentials.identity());
        let mut handshake = Handshake::new(Side::Client, key.as_ref(), &prologue, self.seed);
        let message = handshake.write(self.ours);
        (handshake, message)
    }
}

/// The welcome that the connection's keys came from.
struct Welcome {
    from: SocketAddr,
    noise: Vec<u8>,
    doubted_from: Nanos,
}

pub(super) struct Dialer {
    recipe: Recipe,
    handshake: Handshake,
    welcome: Option<Welcome>,
    greeting: Greeting,
    sealed: Vec<u8>,
    targets: Vec<Target>,
    /// What the hints said, and when to believe it.
    verdict: Option<(Cause, Nanos)>,
}

impl Dialer {
    pub(super) fn new(
        now: Nanos,
        addresses: &[SocketAddr],
        credentials: &Credentials,
        ours: Settings,
        entropy: &mut Entropy,
    ) -> Self {
        let recipe = Recipe {
            credentials: credentials.clone(),
            ours,
            seed: entropy.bytes(),
        };
        let (handshake, message) = recipe.begin();
        let ephemeral = std::array::from_fn(|index| message[index]);
        let target = |(&address, rank): (&SocketAddr, Nanos)| Target {
            address,
            cookie: Cookie::default(),
            hello_at: now + rank * STAGGER,
            retry: FIRST_RETRY,
            last_sent: None,
        };
        Self {
            recipe,
            handshake,
            welcome: None,
            greeting: Greeting {
                route: credentials.route,
                version: PROTOCOL_VERSION,
                client: ours.id,
                ephemeral,
            },
            sealed: message[EPHEMERAL_LEN..].to_vec(),
            targets: addresses.iter().zip(0..).map(target).collect(),
            verdict: None,
        }
    }

    pub(super) fn hello_at(&self) -> Nanos {
        self.targets
            .iter()
            .map(|target| target.hello_at)
            .min()
            .unwrap_or(NEVER)
    }

    pub(super) fn give_up_at(&self) -> Nanos {
        self.verdict.as_ref().map_or(NEVER, |(_, at)| *at)
    }

    pub(super) fn failure(&self) -> Cause {
        match &self.verdict {
            Some((cause, _)) => cause.clone(),
            None if self.welcome.is_some() => Cause::TimedOut,
            None => Cause::NoAnswer,
        }
    }

    pub(super) fn write_hello(
        &mut self,
        now: Nanos,
        entropy: &mut Entropy,
        buffer: &mut [u8],
    ) -> Option<Transmit> {
        let target = self
            .targets
            .iter_mut()
            .find(|target| target.hello_at <= now)?;
        target.hello_at = now + target.retry + entropy.below(target.retry);
        target.retry = LAST_RETRY.min(target.retry + RETRY_STEP);
        target.last_sent = Some(now);
        let mut out = Writer::new(buffer);
        Hello {
            greeting: self.greeting,
            cookie: target.cookie,
            identity: self.recipe.credentials.identity(),
            sealed: &self.sealed,
        }
        .write(&mut out);
        Some(Transmit::new(target.address.into(), out.len))
    }

    /// A dual-stack socket may give an IPv4 address in its IPv6 form.
    fn target(&mut self, from: SocketAddr) -> Option<&mut Target> {
        let plain = |address: SocketAddr| (address.ip().to_canonical(), address.port());
        self.targets
            .iter_mut()
            .find(|target| plain(target.address) == plain(from))
    }

    pub(super) fn on_hint(&mut self, now: Nanos, from: SocketAddr, greeting: Greeting, hint: Hint) {
        if greeting.ephemeral != self.greeting.ephemeral {
            return;
        }
        let cause = match hint {
            Hint::WrongKey => Cause::WrongKey,
            Hint::WrongVersion => Cause::WrongVersion {
                ours: PROTOCOL_VERSION,
                theirs: greeting.version,
            },
            Hint::Cookie(cookie) => {
                // Only the first cookie is answered at once, so hints cannot drive a flood.
                if let Some(target) = self.target(from)
                    && std::mem::replace(&mut target.cookie, cookie) == Cookie::default()
                    && cookie != Cookie::default()
                {
                    target.hello_at = now;
                }
                return;
            }
        };
        if self.welcome.is_none() {
            self.verdict.get_or_insert((cause, now + HINT_GRACE));
        }
    }

    /// Whether this is a second, authentic welcome from the server that gave the first.
    pub(super) fn shows_reset(&self, now: Nanos, from: SocketAddr, noise: &[u8]) -> bool {
        self.welcome.as_ref().is_some_and(|first| {
            first.doubted_from <= now && first.from == from && first.noise != noise
        }) && self.recipe.begin().0.read(noise).is_some()
    }

    /// Returns the address to go on with. A server on a wildcard address may answer from another
    /// than was dialled; a welcome that could have been copied from anywhere does not choose ours.
    pub(super) fn on_welcome(
        &mut self,
        now: Nanos,
        from: SocketAddr,
        noise: &[u8],
    ) -> Option<(SocketAddr, Answered)> {
        if self.welcome.is_some() {
            return None;
        }
        let theirs = self.handshake.read(noise)?;
        let (address, last_sent) = match self.target(from) {
            Some(target) => (target.address, target.last_sent),
            None => {
                let latest = self.targets.iter().max_by_key(|target| target.last_sent)?;
                (latest.address, latest.last_sent)
            }
        };
        let rtt = now - last_sent.unwrap_or(now);
        self.targets.retain(|target| target.address == address);
        self.targets.truncate(1);
        self.targets[0].hello_at = now + DOUBT;
        self.verdict = None;
        self.welcome = Some(Welcome {
            from,
            noise: noise.to_vec(),
            doubted_from: now + DOUBT,
        });
        Some((
            address,
            Answered {
                session: self.handshake.session(),
                theirs,
                rtt,
            },
        ))
    }
}
