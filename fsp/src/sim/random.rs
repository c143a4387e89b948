//! Links with a random mix of faults, to judge a transport on shapes that it was not made for.

use std::time::Duration;

use super::{Link, Rng};

/// A link with a mix of faults that is drawn from `seed`. Its `Display` lists them.
pub fn random_link(seed: u64) -> Link {
    let mut draw = Draw(Rng::new(seed));
    let down = draw.one_way();
    match draw.0.chance(0.25) {
        true => down.uplink(draw.one_way()),
        false => down,
    }
}

struct Draw(Rng);

impl Draw {
    /// A value of which every order of magnitude is as likely.
    fn between(&mut self, low: f64, high: f64) -> f64 {
        low * (high / low).powf(self.0.unit())
    }

    fn ms(&mut self, low: f64, high: f64) -> Duration {
        Duration::from_millis(self.between(low, high) as u64)
    }

    fn one_way(&mut self) -> Link {
        let delay = self.ms(5.0, 150.0);
        let jitter = (delay.as_millis() as f64 * 0.6 * self.0.unit()).min(50.0);
        let jitter = Duration::from_millis(jitter as u64);
        let mut link = Link::perfect().delay(delay).jitter(jitter);
        if self.0.chance(0.7) {
            link = link.loss(self.between(0.002, 0.25));
        }
        if self.0.chance(0.25) {
            link = link.bursts(self.between(0.005, 0.08), self.ms(10.0, 300.0));
        }
        if self.0.chance(0.2) {
            let (loss, share) = (self.between(0.1, 0.5), self.between(0.03, 0.3));
            link = link.lossy_spells(loss, share, self.ms(500.0, 5_000.0));
        }
        if self.0.chance(0.15) {
            link = link.overtaking();
        }
        if self.0.chance(0.1) {
            link = link.reorder(self.between(0.005, 0.1));
        }
        if self.0.chance(0.2) {
            link = link.stalls(self.between(0.005, 0.05), self.ms(50.0, 1_000.0));
        }
        if self.0.chance(0.25) {
            let (peak, rise) = (self.ms(30.0, 500.0), self.ms(1_000.0, 20_000.0));
            link = link.cross_traffic(peak, rise, self.between(0.2, 2.0));
        }
        if self.0.chance(0.35) {
            let (kbit, queue) = (self.between(40.0, 5_000.0), self.between(10.0, 200.0));
            link = link.rate(kbit as u64 * 1_000, queue as usize);
            if self.0.chance(0.25) {
                link = link.bucket(self.between(1_500.0, 10_000.0) as u64);
            }
        }
        if self.0.chance(0.12) {
            let (rate, bucket) = (self.between(25.0, 150.0), self.between(5.0, 30.0));
            link = link.policer(rate as u32, bucket as u32);
        }
        link
    }
}
