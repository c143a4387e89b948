//! The time between frames, as an exact fraction.

use std::time::Duration;

use crate::codec::{Malformed, Put, Reader, Wire};

const MILLISECONDS: std::ops::RangeInclusive<u32> = 10..=1000;
const MAX_HERTZ: u32 = 240;
/// More than a tick can be off for having been worked out in floating point.
const ROUNDING: Duration = Duration::from_micros(1);

/// A period has one form, however it was given: 50 Hz is 20 ms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Period {
    Milliseconds(u32),
    Hertz(u32),
    /// Neither, and so refused by [`check`](Self::check).
    Uneven(Duration),
}

impl Period {
    pub(crate) fn from_hertz(hertz: u32) -> Self {
        match 1000_u32.checked_div(hertz) {
            Some(ms) if ms * hertz == 1000 && MILLISECONDS.contains(&ms) => Self::Milliseconds(ms),
            _ => Self::Hertz(hertz),
        }
    }

    pub(crate) fn from_duration(tick: Duration) -> Self {
        let ms = tick.saturating_add(ROUNDING).as_millis();
        let by_ms = Self::Milliseconds(ms.try_into().unwrap_or(u32::MAX));
        let by_hertz = Self::from_hertz((1.0 / tick.as_secs_f64()).round() as u32);
        let fits = |period: &Self| period.duration().abs_diff(tick) <= ROUNDING;
        let valid = Some(by_hertz).filter(|period| period.check().is_ok());
        (valid.into_iter().chain([by_ms]).find(fits)).unwrap_or(Self::Uneven(tick))
    }

    /// It is `nanoseconds / frames`.
    fn fraction(self) -> (u128, u128) {
        match self {
            Self::Milliseconds(ms) => (u128::from(ms) * 1_000_000, 1),
            Self::Hertz(hertz) => (1_000_000_000, hertz.max(1).into()),
            Self::Uneven(tick) => (tick.as_nanos(), 1),
        }
    }

    /// The time that `frames` frames take, to the nearest nanosecond.
    pub(crate) fn times(self, frames: u32) -> Duration {
        let (nanos, per) = self.fraction();
        let nanos = (nanos * u128::from(frames) + per / 2) / per;
        Duration::from_nanos(nanos.try_into().unwrap_or(u64::MAX))
    }

    pub(crate) fn duration(self) -> Duration {
        self.times(1)
    }

    /// The whole frames that fit into `time`.
    pub(crate) fn frames_in(self, time: Duration) -> u32 {
        let (nanos, per) = self.fraction();
        let frames = time.as_nanos() * per / nanos.max(1);
        frames.try_into().unwrap_or(u32::MAX)
    }

    /// The frames in a second, if that is a whole number.
    pub(crate) fn hertz(self) -> Option<u32> {
        let frames = self.frames_in(Duration::from_secs(1));
        (Self::from_hertz(frames) == self).then_some(frames)
    }

    /// The claims `tick_ms` and `tick_hz`, of which it has one.
    pub(crate) fn claims(self) -> (Option<u32>, Option<u32>) {
        match self {
            Self::Milliseconds(ms) => (Some(ms), None),
            Self::Hertz(hertz) => (None, Some(hertz)),
            Self::Uneven(_) => (None, None),
        }
    }

    pub(crate) fn check(self) -> Result<(), String> {
        let (low, high) = MILLISECONDS.into_inner();
        match self {
            Self::Milliseconds(ms) if !MILLISECONDS.contains(&ms) => Err(format!(
                "`tick_ms` is {ms}, but must be from {low} to {high}"
            )),
            Self::Hertz(hertz) if !(1..=MAX_HERTZ).contains(&hertz) => Err(format!(
                "`tick_hz` is {hertz}, but must be from 1 to {MAX_HERTZ}"
            )),
            Self::Uneven(tick) => Err(format!(
                "the tick is {tick:?}, but must be whole milliseconds, such as {} or {}, or a whole \
                 number of ticks a second, up to {MAX_HERTZ}",
                tick.as_millis(),
                tick.as_millis() + 1
            )),
            _ => Ok(()),
        }
    }
}

/// The milliseconds; or else 0, which no tick is, and the hertz.
impl Wire<'_> for Period {
    fn write(&self, out: &mut Vec<u8>) {
        match self.claims() {
            (Some(ms @ 1..), _) => out.put(&ms),
            (_, hertz) => out.put(&0_u32).put(&hertz.unwrap_or(0)),
        };
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, Malformed> {
        Ok(match reader.get()? {
            0 => Self::from_hertz(reader.get()?),
            ms => Self::Milliseconds(ms),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_period_is_the_same_by_rate_by_duration_and_on_the_wire() {
        let rates = (1..=MAX_HERTZ).map(Period::from_hertz);
        for period in rates.chain(MILLISECONDS.map(Period::Milliseconds)) {
            assert_eq!(period.check(), Ok(()));
            assert_eq!(Period::from_duration(period.duration()), period);
            assert_eq!(Reader::new(Vec::new().put(&period)).get(), Ok(period));
        }
        assert_eq!(Period::from_hertz(50), Period::Milliseconds(20));
        assert_eq!(Period::Milliseconds(20).hertz(), Some(50));
        assert_eq!(Period::Milliseconds(66).hertz(), None);
    }

    #[test]
    fn an_hour_at_any_rate_is_a_whole_number_of_frames() {
        let hour = Duration::from_secs(3600);
        for hertz in 1..=MAX_HERTZ {
            let period = Period::from_hertz(hertz);
            assert_eq!(period.frames_in(hour), 3600 * hertz);
            assert_eq!(
                (period.times(3600 * hertz), period.hertz()),
                (hour, Some(hertz))
            );
        }
    }

    #[test]
    fn what_is_no_period_is_refused_by_name() {
        let of = Period::from_duration;
        for (period, words) in [
            (Period::from_hertz(0), "`tick_hz` is 0"),
            (Period::from_hertz(250), "`tick_hz` is 250"),
            (of(Duration::ZERO), "`tick_ms` is 0"),
            (of(Duration::from_millis(9)), "`tick_ms` is 9"),
            (of(Duration::from_micros(16_500)), "16 or 17"),
            (of(Duration::MAX), "whole milliseconds"),
        ] {
            let error = period.check().unwrap_err();
            assert!(error.contains(words), "{error}");
        }
    }
}
