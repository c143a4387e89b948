//! What one address may do with rooms.

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};
use std::time::{Duration, Instant};

use frame_sync_proto::internal::Digest;
use frame_sync_proto::{Refusal, RefusalKind};

use crate::core::config::Limits;

const MINUTE: Duration = Duration::from_secs(60);
/// Addresses share this many allowances, by a secret hash, so that any number of them takes no more
/// memory. Those that share one only get less.
const ALLOWANCES: usize = 1 << 14;
/// What an address may have for each room that it may make.
const CONNECTIONS_PER_ROOM: usize = 16;
const STARTS_PER_ROOM: usize = 2;

/// An IPv4 address, or the /56 of an IPv6 one, which is what a home is commonly given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Source(u64);

impl From<SocketAddr> for Source {
    fn from(address: SocketAddr) -> Self {
        Self(match address.ip().to_canonical() {
            IpAddr::V4(ip) => 1 << 56 | u64::from(ip.to_bits()),
            IpAddr::V6(ip) => (ip.to_bits() >> 72) as u64,
        })
    }
}

/// A token bucket, as the time at which it is full again.
#[derive(Clone, Copy, Debug)]
pub(super) struct Bucket(pub(super) Instant);

impl Bucket {
    /// Whether a bucket that holds `depth`, and fills in `period`, has a token.
    fn has(self, now: Instant, depth: u32, period: Duration) -> bool {
        self.0 + period / depth <= now + period
    }

    pub(super) fn take(&mut self, now: Instant, depth: u32, period: Duration) -> bool {
        let has = self.has(now, depth, period);
        if has {
            self.0 = self.0.max(now) + period / depth;
        }
        has
    }
}

#[derive(Clone, Copy, Debug)]
struct Allowance {
    guesses: Bucket,
    starts: Bucket,
}

/// How many of something each address holds.
#[derive(Debug, Default)]
struct Holdings(BTreeMap<Source, usize>);

impl Holdings {
    fn take(&mut self, source: Source, limit: usize, what: &str) -> Result<(), Refusal> {
        let held = self.0.entry(source).or_default();
        if *held >= limit {
            return Err(over(&format!("it has {limit} {what} already")));
        }
        *held += 1;
        Ok(())
    }

    fn release(&mut self, source: Source) {
        if let Some(held @ 2..) = self.0.remove(&source) {
            self.0.insert(source, held - 1);
        }
    }
}

#[derive(Debug)]
pub(super) struct Gate {
    rooms_each: usize,
    guesses_each: u32,
    salt: u64,
    /// Empty until it is needed.
    allowances: Vec<Allowance>,
    rooms: Holdings,
    connections: Holdings,
}

impl Gate {
    /// An open relay is for a LAN, so there an address may have all the rooms.
    pub(super) fn new(limits: &Limits, is_open: bool, salt: u64) -> Self {
        Self {
            rooms_each: match is_open {
                true => limits.rooms,
                false => limits.rooms_per_address,
            },
            guesses_each: limits.guesses_per_minute,
            salt,
            allowances: Vec::new(),
            rooms: Holdings::default(),
            connections: Holdings::default(),
        }
    }

    pub(super) fn open_connection(&mut self, source: Source) -> Result<(), Refusal> {
        let limit = self.rooms_each * CONNECTIONS_PER_ROOM;
        self.connections.take(source, limit, "connections")
    }

    pub(super) fn close_connection(&mut self, source: Source) {
        self.connections.release(source);
    }

    pub(super) fn open_room(&mut self, source: Source) -> Result<(), Refusal> {
        self.rooms.take(source, self.rooms_each, "rooms")
    }

    pub(super) fn close_room(&mut self, source: Source) {
        self.rooms.release(source);
    }

    /// Refuses a right code too, or the answers would still tell right from wrong.
    pub(super) fn check_guess(&mut self, now: Instant, source: Source) -> Result<(), Refusal> {
        let depth = self.guesses_each;
        let has = self.allowance(now, source).guesses.has(now, depth, MINUTE);
        has.then_some(())
            .ok_or_else(|| over("it has tried too many wrong codes; wait a minute"))
    }

    pub(super) fn count_wrong_guess(&mut self, now: Instant, source: Source) {
        let depth = self.guesses_each;
        self.allowance(now, source).guesses.take(now, depth, MINUTE);
    }

    pub(super) fn start_match(&mut self, now: Instant, source: Source) -> Result<(), Refusal> {
        let depth = (self.rooms_each * STARTS_PER_ROOM) as u32;
        let has = self.allowance(now, source).starts.take(now, depth, MINUTE);
        has.then_some(())
            .ok_or_else(|| over("it has started too many matches; wait a minute"))
    }

    fn allowance(&mut self, now: Instant, source: Source) -> &mut Allowance {
        let (guesses, starts) = (Bucket(now), Bucket(now));
        self.allowances
            .resize(ALLOWANCES, Allowance { guesses, starts });
        let hashed = [self.salt, source.0].map(u64::to_be_bytes);
        let Digest([high, low, ..]) = Digest::of(hashed.as_flattened());
        &mut self.allowances[usize::from(u16::from_be_bytes([high, low])) % ALLOWANCES]
    }
}

fn over(why: &str) -> Refusal {
    let message = format!("your address has reached a limit of the relay: {why}");
    Refusal::new(RefusalKind::Limit, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn source(text: &str) -> Source {
        SocketAddr::new(text.parse().unwrap(), 1).into()
    }

    #[test]
    fn a_home_is_one_source_however_it_is_written() {
        assert_eq!(source("192.0.2.1"), source("::ffff:192.0.2.1"));
        assert_ne!(source("192.0.2.1"), source("192.0.2.2"));
        assert_eq!(source("2001:db8:0:1::1"), source("2001:db8:0:ff::2"));
        assert_ne!(source("2001:db8:0:1::1"), source("2001:db8:0:100::1"));
    }

    #[test]
    fn an_address_gets_ten_wrong_guesses_and_ten_more_a_minute() {
        let (mut gate, start) = (Gate::new(&Limits::default(), false, 1), Instant::now());
        let (guesser, mut guesses) = (source("192.0.2.1"), 0);
        for now in (0..=6000).map(|step| start + Duration::from_millis(100) * step) {
            if gate.check_guess(now, guesser).is_ok() {
                gate.count_wrong_guess(now, guesser);
                guesses += 1;
            }
            assert!(gate.check_guess(now, source("192.0.2.2")).is_ok());
        }
        assert_eq!(guesses, 110);
    }
}
