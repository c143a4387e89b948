//! The client's half of the handshake: racing a hello to the server's addresses.
//!
//! A welcome is no promise, since the server may restart before the client's next packet. So if
//! nothing follows it, the hello is repeated. A server that remembers it gives the same welcome or
//! none, and another welcome proves that it has forgotten.

use std::net::SocketAddr;

use super::fallback::is_fallback;
use super::initiator::{Agreement, Initiator};
use crate::crypto::Entropy;
use crate::time::{MS, NEVER, Nanos, SECOND};
use crate::wire::cursor::Writer;
use crate::wire::handshake::{Cookie, Greeting, Hint, PublicKey};
use crate::{Carrier, Cause, Config, PROTOCOL_VERSION, Path, Transmit};

/// The head start of each address over the next.
const STAGGER: Nanos = 100 * MS;
/// The same for each path. A second one is only dialled if the first is slow to answer.
const PATH_STAGGER: Nanos = 300 * MS;
/// A fallback is dialled when the path before it has had no answer for this long.
const FALLBACK_STAGGER: Nanos = 500 * MS;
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
/// How many new static keys an address gets a hello for at once. Later ones wait for the next
/// repeat, so that hints cannot drive a flood.
const PROMPT_KEYS: u8 = 3;
/// A target that has not answered this many hellos in a row gets a new flow.
const HELLOS_PER_FLOW: u8 = 7;

/// One address of the server, by one path.
struct Target {
    path: Path,
    unanswered: u8,
    cookie: Cookie,
    static_key: Option<PublicKey>,
    prompt_keys_left: u8,
    /// How many hints have offered a static key since the last hello.
    offers: u64,
    hello_at: Nanos,
    retry: Nanos,
    last_sent: Option<Nanos>,
}

impl Target {
    /// Any offer may be forged. Each has the same chance to be tried next, so that a forger gains
    /// nothing by being first or last.
    fn on_offer(&mut self, now: Nanos, cookie: Cookie, key: PublicKey, entropy: &mut Entropy) {
        self.offers += 1;
        if self.static_key != Some(key) && self.prompt_keys_left > 0 {
            self.prompt_keys_left -= 1;
            (self.hello_at, self.retry) = (now, FIRST_RETRY);
        } else if entropy.below(self.offers) > 0 {
            return;
        }
        (self.cookie, self.static_key) = (cookie, Some(key));
    }
}

/// The welcome that the connection's keys came from.
struct Welcome {
    from: SocketAddr,
    noise: Vec<u8>,
    doubted_from: Nanos,
}

pub(crate) struct Dialer {
    initiator: Initiator,
    welcome: Option<Welcome>,
    addresses: Vec<SocketAddr>,
    targets: Vec<Target>,
    /// What the hints said, and when to believe it.
    verdict: Option<(Cause, Nanos)>,
}

impl Dialer {
    /// A path that cannot carry the hello is not dialled; the connection can move to it afterwards.
    /// There is at least one that can.
    pub(super) fn new(
        now: Nanos,
        addresses: &[SocketAddr],
        config: &Config,
        initiator: Initiator,
        static_key: Option<PublicKey>,
    ) -> Self {
        let target = |path, hello_at| Target {
            path,
            unanswered: 0,
            cookie: Cookie::default(),
            static_key,
            prompt_keys_left: PROMPT_KEYS,
            offers: 0,
            hello_at,
            retry: FIRST_RETRY,
            last_sent: None,
        };
        let (mut targets, mut start) = (Vec::new(), now);
        for path in (config.paths_to(addresses[0])).filter(|path| initiator.fits(path.carrier)) {
            start += match targets.is_empty() {
                true => 0,
                false if is_fallback(path) => FALLBACK_STAGGER,
                false => PATH_STAGGER,
            };
            // Any other carrier finds its own way to the server.
            let is_udp = path.carrier == Carrier::Udp;
            let dialled = if is_udp { addresses } else { &addresses[..1] };
            for (&remote, rank) in dialled.iter().zip(0..) {
                targets.push(target(Path { remote, ..path }, start + rank * STAGGER));
            }
        }
        Self {
            initiator,
            welcome: None,
            addresses: addresses.to_vec(),
            targets,
            verdict: None,
        }
    }

    pub(super) fn first_path(&self) -> Path {
        self.targets[0].path
    }

    pub(super) fn addresses(&self) -> &[SocketAddr] {
        &self.addresses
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
        target.offers = 0;
        if target.unanswered == HELLOS_PER_FLOW && self.welcome.is_none() {
            (target.unanswered, target.path.flow) = (0, target.path.flow.wrapping_add(1));
        }
        target.unanswered = target.unanswered.saturating_add(1);
        let mut out = Writer::new(buffer);
        self.initiator
            .write_hello(target.static_key, target.cookie, &mut out);
        Some(Transmit::new(target.path, out.len))
    }

    /// The address that a packet from `from` answers for. A dual-stack socket may give an IPv4
    /// address in its IPv6 form, and a server on a wildcard address may answer from another than
    /// was dialled: that counts for the one dialled last.
    fn target(&mut self, from: Path) -> Option<&mut Target> {
        let plain = |path: Path| (path.remote.ip().to_canonical(), path.remote.port());
        let target = self.targets.iter_mut().rev().max_by_key(|target| {
            let is_same = plain(target.path) == plain(from);
            (target.path.index == from.index, is_same, target.last_sent)
        })?;
        (target.unanswered, target.path.flow) = (0, from.flow);
        Some(target)
    }

    pub(crate) fn on_hint(
        &mut self,
        now: Nanos,
        from: Path,
        greeting: Greeting,
        hint: Hint,
        entropy: &mut Entropy,
    ) {
        let is_settled = (self.welcome.as_ref()).is_some_and(|first| now < first.doubted_from);
        if is_settled || !self.initiator.is_echoed_by(&greeting) {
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
            Hint::StaticKey(cookie, key) => {
                if self.initiator.is_keyed()
                    && let Some(target) = self.target(from)
                {
                    let is_new = target.static_key != Some(key);
                    let is_first = target.static_key.is_none();
                    target.on_offer(now, cookie, key, entropy);
                    if is_first {
                        self.put_off_fallback(now);
                    }
                    // A server that could not read the hello has not judged its key.
                    self.verdict
                        .take_if(|(cause, _)| is_new && *cause == Cause::WrongKey);
                }
                return;
            }
        };
        if self.welcome.is_none() {
            self.verdict.get_or_insert((cause, now + HINT_GRACE));
        }
    }

    /// Gives a path that has answered the time for its second round trip.
    fn put_off_fallback(&mut self, now: Nanos) {
        let is_waiting = |it: &&mut Target| is_fallback(it.path) && it.last_sent.is_none();
        for target in self.targets.iter_mut().filter(is_waiting) {
            target.hello_at = target.hello_at.max(now + FALLBACK_STAGGER);
        }
    }

    /// Whether this is a second, authentic welcome from the server that gave the first.
    pub(super) fn shows_reset(&mut self, now: Nanos, from: SocketAddr, noise: &[u8]) -> bool {
        self.welcome.as_ref().is_some_and(|first| {
            first.doubted_from <= now && first.from == from && first.noise != noise
        }) && self.initiator.read_welcome(noise).is_some()
    }

    /// Returns the address to go on with, and the round trip. It is always one that was dialled: a
    /// welcome that could have been copied from anywhere does not choose it.
    pub(super) fn on_welcome(
        &mut self,
        now: Nanos,
        from: Path,
        noise: &[u8],
    ) -> Option<(Path, Nanos, Agreement)> {
        if self.welcome.is_some() {
            return None;
        }
        let agreement = self.initiator.read_welcome(noise)?;
        let target = self.target(from)?;
        let (path, rtt) = (target.path, now - target.last_sent.unwrap_or(now));
        self.targets.retain(|target| target.path == path);
        self.targets.truncate(1);
        self.targets[0].hello_at = now + DOUBT;
        self.targets[0].static_key = agreement.used_key;
        self.verdict = None;
        self.welcome = Some(Welcome {
            from: from.remote,
            noise: noise.to_vec(),
            doubted_from: now + DOUBT,
        });
        Some((path, rtt, agreement))
    }
}
