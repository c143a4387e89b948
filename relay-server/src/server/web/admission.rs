//! Which sockets the web listener takes, and how many.
//!
//! A socket is a *stranger* until its client has finished FSP's handshake. Strangers have a limit of
//! their own, at which the oldest gives way, so that idle sockets keep no player out.

use std::collections::{BTreeMap, HashMap};
use std::net::{IpAddr, Ipv6Addr};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::sync::Notify;

use super::rate::{Bucket, Rate};
use crate::server::shared::lock;

const MAX_STRANGERS: usize = 1024;
/// A TLS handshake takes up to a millisecond of CPU, with an RSA key.
const HANDSHAKES: Rate = Rate {
    per_second: 1000,
    burst: 2000,
};
/// An address may open all its sockets at once, and as many again in this many seconds.
const REFILL_SECONDS: u32 = 10;
const SWEEP_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(super) struct Admission(Arc<Mutex<State>>);

struct State {
    max_sockets: usize,
    max_per_source: usize,
    sockets: usize,
    /// By age, each with the way to close it.
    strangers: BTreeMap<u64, Arc<Notify>>,
    serial: u64,
    handshakes: Bucket,
    sources: HashMap<IpAddr, Source>,
    sweep_at: Instant,
}

struct Source {
    sockets: usize,
    handshakes: Bucket,
}

/// An IPv6 host has a whole /64 to connect from.
fn source_of(ip: IpAddr) -> IpAddr {
    match ip.to_canonical() {
        IpAddr::V6(ip) => Ipv6Addr::from_bits(ip.to_bits() >> 64 << 64).into(),
        v4 => v4,
    }
}

impl Admission {
    pub(super) fn new(max_sockets: usize, max_per_source: usize) -> Self {
        let now = Instant::now();
        Self(Arc::new(Mutex::new(State {
            max_sockets,
            max_per_source,
            sockets: 0,
            strangers: BTreeMap::new(),
            serial: 0,
            handshakes: Bucket::full(now),
            sources: HashMap::new(),
            sweep_at: now,
        })))
    }

    /// A place for a new socket. A proxy's has no `client` until its request names one.
    pub(super) fn admit(&self, now: Instant, client: Option<IpAddr>) -> Option<Permit> {
        let mut state = lock(&self.0);
        let source = client.map(source_of);
        if source.is_some_and(|source| !state.enter(now, source)) {
            return None;
        }
        if state.handshakes.take(now, HANDSHAKES).is_err() || !state.make_room() {
            state.leave(source);
            return None;
        }
        (state.sockets, state.serial) = (state.sockets + 1, state.serial + 1);
        let (serial, evicted) = (state.serial, Arc::<Notify>::default());
        state.strangers.insert(serial, Arc::clone(&evicted));
        Some(Permit {
            admission: self.clone(),
            serial,
            source: Mutex::new(source),
            evicted,
            settled: Arc::default(),
        })
    }
}

impl State {
    fn enter(&mut self, now: Instant, source: IpAddr) -> bool {
        if self.sweep_at <= now {
            self.sweep_at = now + SWEEP_INTERVAL;
            (self.sources).retain(|_, it| it.sockets > 0 || !it.handshakes.is_full(now));
        }
        let burst = self.max_per_source.try_into().unwrap_or(u32::MAX);
        let per_second = burst.div_ceil(REFILL_SECONDS).max(2);
        let source = self.sources.entry(source).or_insert(Source {
            sockets: 0,
            handshakes: Bucket::full(now),
        });
        let has_room = source.sockets < self.max_per_source
            && (source.handshakes.take(now, Rate { per_second, burst })).is_ok();
        source.sockets += usize::from(has_room);
        has_room
    }

    fn leave(&mut self, source: Option<IpAddr>) {
        if let Some(source) = source.and_then(|source| self.sources.get_mut(&source)) {
            source.sockets -= 1;
        }
    }

    fn make_room(&mut self) -> bool {
        if self.sockets < self.max_sockets && self.strangers.len() < MAX_STRANGERS {
            return true;
        }
        let oldest = self.strangers.pop_first();
        oldest.map(|(_, evicted)| evicted.notify_one()).is_some()
    }
}

/// One socket's place, until it is dropped.
pub(super) struct Permit {
    admission: Admission,
    serial: u64,
    source: Mutex<Option<IpAddr>>,
    evicted: Arc<Notify>,
    settled: Arc<Notify>,
}

impl Permit {
    /// Counts a proxy's socket against its client. Says whether that has room.
    pub(super) fn assign(&self, now: Instant, client: IpAddr) -> bool {
        let (mut own, source) = (lock(&self.source), source_of(client));
        if own.is_none() && lock(&self.admission.0).enter(now, source) {
            *own = Some(source);
        }
        own.is_some()
    }

    /// The socket is a stranger no more.
    pub(super) fn settle(&self) {
        lock(&self.admission.0).strangers.remove(&self.serial);
        self.settled.notify_one();
    }

    /// Returns after that.
    pub(super) fn settled(&self) -> impl Future<Output = ()> + use<> {
        Arc::clone(&self.settled).notified_owned()
    }

    /// Returns when the socket must give way.
    pub(super) async fn evicted(&self) {
        self.evicted.notified().await;
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let source = *lock(&self.source);
        let mut state = lock(&self.admission.0);
        state.sockets -= 1;
        state.strangers.remove(&self.serial);
        state.leave(source);
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    fn ip(text: &str) -> Option<IpAddr> {
        Some(text.parse().unwrap())
    }

    #[test]
    fn an_address_or_an_ipv6_network_has_its_share_and_no_more() {
        let (admission, now) = (Admission::new(100, 2), Instant::now());
        let admit = |text| admission.admit(now, ip(text));
        let held = ["::ffff:10.0.0.1", "10.0.0.1", "2001:db8::1", "2001:db8::2"].map(admit);
        assert!(held.iter().all(Option::is_some));
        assert!(admit("10.0.0.1").is_none() && admit("2001:db8::3").is_none());
        assert!(admit("10.0.0.2").is_some() && admit("2001:db8:0:1::1").is_some());
        let proxied = admission.admit(now, None).unwrap();
        assert!(!proxied.assign(now, ip("10.0.0.1").unwrap()));
        assert!(proxied.assign(now, ip("10.0.0.3").unwrap()));
    }

    #[test]
    fn an_address_that_keeps_reconnecting_waits_and_is_then_forgotten() {
        let (admission, now) = (Admission::new(100, 20), Instant::now());
        let admitted = |now| {
            (0..50)
                .filter_map(|_| admission.admit(now, ip("10.0.0.1")))
                .count()
        };
        assert_eq!(admitted(now), 20);
        assert_eq!(admitted(now + Duration::from_secs(1)), 2);
        drop(admission.admit(now + Duration::from_secs(60), ip("10.0.0.2")));
        assert_eq!(lock(&admission.0).sources.len(), 1);
    }

    #[test]
    fn at_the_limit_the_oldest_stranger_gives_way_and_a_player_never() {
        let (admission, now) = (Admission::new(3, 3), Instant::now());
        let admit = || admission.admit(now, None);
        let [player, old, young] = [(); 3].map(|()| admit().unwrap());
        player.settle();
        let newcomer = admit().unwrap();
        let is_evicted = |permit: &Permit| permit.evicted().now_or_never().is_some();
        assert_eq!(
            [&player, &old, &young].map(is_evicted),
            [false, true, false]
        );
        drop(old);
        young.settle();
        newcomer.settle();
        assert!(admit().is_none());
    }
}
