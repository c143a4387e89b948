//! Integer geometry and random numbers, which come out the same on every machine.

use std::ops::{Add, AddAssign, Neg, Sub};

use rand_xoshiro::SplitMix64;
use rand_xoshiro::rand_core::{Rng as _, SeedableRng};
use serde::{Deserialize, Serialize};

/// Lengths are in 256ths of a pixel.
pub(crate) const PIXEL: i32 = 256;
/// Steps in a second of the match's clock.
pub(crate) const SECOND: u16 = 60;

/// A position or a velocity.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Point {
    pub(crate) x: i32,
    pub(crate) y: i32,
}

impl Point {
    pub(crate) const ZERO: Self = Self::new(0, 0);

    pub(crate) const fn new(x: i32, y: i32) -> Self {
        Self { x, y }
    }

    pub(crate) fn dot(self, other: Self) -> i64 {
        i64::from(self.x) * i64::from(other.x) + i64::from(self.y) * i64::from(other.y)
    }

    /// Positive if `other` lies clockwise of `self` on the screen.
    pub(crate) fn cross(self, other: Self) -> i64 {
        i64::from(self.x) * i64::from(other.y) - i64::from(self.y) * i64::from(other.x)
    }

    pub(crate) fn length(self) -> i32 {
        self.dot(self).isqrt() as i32
    }

    pub(crate) fn is_within(self, distance: i32, of: Self) -> bool {
        (self - of).dot(self - of) <= i64::from(distance).pow(2)
    }

    pub(crate) fn scaled(self, numerator: i32, denominator: i32) -> Self {
        let scale = |v| (i64::from(v) * i64::from(numerator) / i64::from(denominator)) as i32;
        Self::new(scale(self.x), scale(self.y))
    }

    /// The same direction at another length. Zero stays zero.
    pub(crate) fn with_length(self, length: i32) -> Self {
        self.scaled(length, self.length().max(1))
    }

    /// The direction, found by halving the interval.
    pub(crate) fn angle(self) -> Angle {
        let mut angle = Angle::new(if self.y < 0 { 768 } else { 256 });
        for shift in (0..8).rev() {
            let side = angle.vector(SINE_ONE).cross(self).signum() as i32;
            angle = angle.turned(side << shift);
        }
        angle
    }

    pub(crate) fn is_bounded_by(self, bound: i32) -> bool {
        (-bound..=bound).contains(&self.x) && (-bound..=bound).contains(&self.y)
    }
}

impl Add for Point {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::new(self.x + other.x, self.y + other.y)
    }
}

impl AddAssign for Point {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Point {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Neg for Point {
    type Output = Self;

    fn neg(self) -> Self {
        Self::new(-self.x, -self.y)
    }
}

/// A direction in 1,024ths of a turn, clockwise from the right.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Angle(u16);

const SINE_ONE: i32 = 1 << 14;

impl Angle {
    pub(crate) const TURN: i32 = 1024;

    pub(crate) fn new(parts: i32) -> Self {
        Self(parts.rem_euclid(Self::TURN) as u16)
    }

    pub(crate) fn parts(self) -> i32 {
        i32::from(self.0) % Self::TURN
    }

    pub(crate) fn turned(self, parts: i32) -> Self {
        Self::new(self.parts() + parts)
    }

    /// The shorter way round to `other`, with its sign.
    pub(crate) fn to(self, other: Self) -> i32 {
        (other.parts() - self.parts() + Self::TURN / 2).rem_euclid(Self::TURN) - Self::TURN / 2
    }

    pub(crate) fn towards(self, other: Self, most: i32) -> Self {
        self.turned(self.to(other).clamp(-most, most))
    }

    pub(crate) fn vector(self, length: i32) -> Point {
        Point::new(self.turned(Self::TURN / 4).sine(), self.sine()).scaled(length, SINE_ONE)
    }

    /// Bhaskara's approximation, which is off by less than 0.2%.
    fn sine(self) -> i32 {
        let half = Self::TURN / 2;
        let within = self.parts() % half;
        let product = i64::from(within * (half - within));
        let sine = i64::from(SINE_ONE) * 16 * product / (i64::from(5 * half * half) - 4 * product);
        if self.parts() < half {
            sine as i32
        } else {
            -sine as i32
        }
    }
}

/// The game's seeded random numbers, which are part of its state.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Rng(SplitMix64);

impl Default for Rng {
    fn default() -> Self {
        Self::new(0)
    }
}

impl Rng {
    pub(crate) fn new(seed: u64) -> Self {
        Self(SplitMix64::seed_from_u64(seed))
    }

    /// From 0 to `bound - 1`.
    pub(crate) fn below(&mut self, bound: i32) -> i32 {
        (self.0.next_u64() % bound as u64) as i32
    }

    /// From `-most` to `most`.
    pub(crate) fn spread(&mut self, most: i32) -> i32 {
        self.below(2 * most + 1) - most
    }

    pub(crate) fn percent(&mut self, chance: i32) -> bool {
        self.below(100) < chance
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_angle_survives_the_trip_through_its_vector() {
        for angle in (0..Angle::TURN).map(Angle::new) {
            let vector = angle.vector(100_000);
            assert!(angle.to(vector.angle()).abs() <= 1, "{angle:?}");
            assert!((vector.length() - 100_000).abs() < 300, "{angle:?}");
        }
    }
}
