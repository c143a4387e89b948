//! Which hellos a server spends a handshake on.
//!
//! The budget has three parts. The first half is for anyone. The next quarter takes a cookie, which
//! forged addresses cannot get. The last is only for addresses that have asked little of late. So a
//! crowd behind one address gets the whole rate, and still keeps nobody else out.

use std::net::{IpAddr, SocketAddr};

use crate::Config;
use crate::crypto::{Entropy, Mac};
use crate::time::{Bucket, Nanos, SECOND};
use crate::wire::cursor::Writer;
use crate::wire::handshake::{Cookie, Hello};

/// How many handshakes are computed back to back, which bounds how long they hold up other work.
const BURST: u64 = 20;
/// A cookie is good for one or two of these.
const COOKIE_PERIOD: Nanos = 10 * SECOND;
/// An address asks little while it takes no more than one in this many handshakes of the rate.
const MODEST_SHARE: u64 = 16;

pub(super) enum Verdict {
    Admit,
    AskFor(Cookie),
    /// The client will try again.
    Ignore,
}

pub(super) struct Admission {
    mac: Mac,
    cost: Nanos,
    budget: Bucket,
    /// What each source has had from the last quarter, by a secret hash that changes with the
    /// period. A client that shares its place with a greedy one is only left to compete with it.
    /// Empty until the server is first that busy.
    sources: Vec<Bucket>,
}

impl Admission {
    pub(super) fn new(config: &Config, entropy: &mut Entropy) -> Self {
        let cost = SECOND / u64::from(config.handshake_rate);
        Self {
            mac: Mac::new(entropy.bytes()),
            cost,
            budget: Bucket::new(BURST * cost),
            sources: Vec::new(),
        }
    }

    pub(super) fn cookie(&mut self, now: Nanos, from: SocketAddr) -> Cookie {
        self.mac.sign(&cookie_subject(now / COOKIE_PERIOD, from))
    }

    pub(super) fn judge(&mut self, now: Nanos, from: SocketAddr, hello: &Hello<'_>) -> Verdict {
        let (spent, period) = (self.budget.spent(now), now / COOKIE_PERIOD);
        if spent > BURST / 2 * self.cost {
            let subject = |period| cookie_subject(period, from);
            let is_valid = hello.cookie != Cookie::default()
                && [period, period.wrapping_sub(1)]
                    .into_iter()
                    .any(|period| self.mac.verify(&subject(period), hello.cookie));
            if !is_valid {
                return Verdict::AskFor(self.cookie(now, from));
            }
        }
        let is_admitted = spent <= BURST * 3 / 4 * self.cost
            || (self.budget.ready_at() <= now && self.try_share(now, period, from.ip()));
        if !is_admitted {
            return Verdict::Ignore;
        }
        self.budget.spend(now, self.cost);
        Verdict::Admit
    }

    /// An IPv6 host has a whole /64 to send from.
    fn try_share(&mut self, now: Nanos, period: u64, ip: IpAddr) -> bool {
        let source = match ip.to_canonical() {
            IpAddr::V4(ip) => u64::from(ip.to_bits()),
            IpAddr::V6(ip) => (ip.to_bits() >> 64) as u64,
        };
        let [hash] = self
            .mac
            .sign([period, source].map(u64::to_be_bytes).as_flattened());
        let cost = MODEST_SHARE * self.cost;
        self.sources.resize(1 << u8::BITS, Bucket::new(cost));
        self.sources[usize::from(hash)].try_spend(now, cost)
    }
}

fn cookie_subject(period: u64, address: SocketAddr) -> [u8; 26] {
    let ip = match address.ip() {
        IpAddr::V4(ip) => ip.to_ipv6_mapped(),
        IpAddr::V6(ip) => ip,
    };
    let mut subject = [0; 26];
    let mut out = Writer::new(&mut subject);
    out.bytes(&period.to_be_bytes())
        .bytes(&ip.octets())
        .u16(address.port());
    subject
}
