//! The largest datagram that a path carries. One that is too large is dropped without a word, so it
//! shows as large packets that keep being lost while acks get through (RFC 8899, section 4.3).

use crate::MAX_DATAGRAM;
use crate::time::{NEVER, Nanos, SECOND};

/// It fits the 576 bytes that every IPv4 host takes.
pub(crate) const SMALLEST: usize = 548;
/// The second fits an MTU of 1,000 over IPv6.
const SIZES: [usize; 3] = [MAX_DATAGRAM, 952, SMALLEST];
/// A size is given up after this many round trips in a row that lost it.
const STRIKES: u8 = 3;
/// Then it gets one more chance this often.
const RETRY: Nanos = 60 * SECOND;

/// The smallest of the sizes that holds a packet. A greater class is a smaller size.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SizeClass(u8);

impl SizeClass {
    pub(crate) fn of(len: usize) -> Self {
        Self(SIZES[1..].iter().filter(|size| len <= **size).count() as u8)
    }
}

#[derive(Debug)]
pub(crate) struct Mtu {
    class: SizeClass,
    strikes: [u8; SIZES.len() - 1],
    next_strike: Nanos,
    retry_at: Nanos,
}

impl Default for Mtu {
    fn default() -> Self {
        Self {
            class: SizeClass::default(),
            strikes: Default::default(),
            next_strike: 0,
            retry_at: NEVER,
        }
    }
}

impl Mtu {
    pub(crate) fn get(&self) -> usize {
        SIZES[usize::from(self.class.0)]
    }

    pub(crate) fn retry(&mut self, now: Nanos) {
        if self.retry_at <= now {
            (self.class, self.retry_at) = (SizeClass::default(), NEVER);
        }
    }

    pub(crate) fn on_delivered(&mut self, class: SizeClass) {
        (self.strikes.iter_mut().skip(class.0.into())).for_each(|strikes| *strikes = 0);
    }

    pub(crate) fn on_lost(&mut self, now: Nanos, class: SizeClass, rtt: Nanos) {
        let counts = class >= self.class && self.next_strike <= now;
        if let Some(strikes) = (self.strikes.get_mut(usize::from(class.0))).filter(|_| counts) {
            (*strikes, self.next_strike) = (STRIKES.min(*strikes + 1), now + rtt / 2 + 1);
            if *strikes == STRIKES {
                (self.class, self.retry_at) = (SizeClass(class.0 + 1), now + RETRY);
            }
        }
    }
}
