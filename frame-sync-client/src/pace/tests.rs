//! The FrameBuffer against made-up arrival times.

use std::time::{Duration, Instant};

use fsp::sim::Rng;

use super::{Buffer, FrameBuffer};

const TICK: f64 = 0.066;

/// A display of `hertz` that plays frames arriving at `arrivals`.
struct Screen {
    origin: Instant,
    buffer: FrameBuffer,
    arrivals: Vec<f64>,
    hertz: f64,
    updates: u32,
    arrived: usize,
    next: u64,
    last_step: f64,
}

#[derive(Debug, Default)]
struct Seen {
    wait_ms: f64,
    stall_percent: f64,
    slowest: f32,
    fastest: f32,
}

impl Screen {
    /// `arrival` gives the time at which a frame sent at some time arrives, if none is in its way.
    fn new(buffer: Buffer, hertz: f64, mut arrival: impl FnMut(f64) -> f64) -> Self {
        let origin = Instant::now();
        let in_order = |latest: &mut f64, frame| {
            *latest = latest.max(arrival(f64::from(frame) * TICK));
            Some(*latest)
        };
        Self {
            origin,
            buffer: FrameBuffer::new(buffer, Duration::from_secs_f64(TICK), 2, origin),
            arrivals: (0..5000).scan(0.0, in_order).collect(),
            hertz,
            updates: 0,
            arrived: 0,
            next: 0,
            last_step: 0.0,
        }
    }

    fn now(&self) -> f64 {
        f64::from(self.updates) / self.hertz
    }

    fn at(&self, seconds: f64) -> Instant {
        self.origin + Duration::from_secs_f64(seconds)
    }

    fn update(&mut self) -> std::ops::Range<u64> {
        self.updates += 1;
        while self.arrivals[self.arrived] <= self.now() {
            self.buffer
                .arrived(self.arrived as u32, self.at(self.arrivals[self.arrived]));
            self.arrived += 1;
        }
        let ready = self.arrived as u64 * 2 - self.next;
        let elapsed = Duration::from_secs_f64(1.0 / self.hertz);
        let steps = self
            .buffer
            .speed_up_times(self.at(self.now()), elapsed, self.next, ready);
        assert!(steps <= ready, "ran past the lock");
        assert!((0.0..=1.0).contains(&self.buffer.alpha()));
        self.next += steps;
        self.next - steps..self.next
    }

    fn run_until(&mut self, end: f64) -> Seen {
        let mut seen = Seen {
            slowest: f32::MAX,
            ..Seen::default()
        };
        let (first, mut frames) = (self.updates, 0.0);
        while self.now() < end {
            for step in self.update() {
                self.last_step = self.now();
                if step % 2 == 0 {
                    seen.wait_ms += (self.now() - self.arrivals[step as usize / 2]) * 1e3;
                    frames += 1.0;
                }
            }
            if self.now() - self.last_step > 0.055 {
                seen.stall_percent += 100.0;
            }
            seen.slowest = seen.slowest.min(self.buffer.pace());
            seen.fastest = seen.fastest.max(self.buffer.pace());
        }
        seen.wait_ms /= frames;
        seen.stall_percent /= f64::from(self.updates - first);
        seen
    }

    /// How far the step on show lies behind the relay.
    fn lag(&self) -> f64 {
        self.now() - (self.next as f64 - 1.0) * TICK / 2.0
    }
}

/// 75 ± 25 ms, and one frame in 25 up to 40 ms later still.
fn rough(rng: &mut Rng) -> f64 {
    let resent = if rng.chance(0.04) {
        0.04 * rng.unit()
    } else {
        0.0
    };
    0.05 + 0.05 * rng.unit() + resent
}

#[test]
fn a_clean_link_waits_only_for_the_display_at_any_rate() {
    for hertz in [24.0, 30.0, 60.0, 144.0, 1000.0] {
        let mut screen = Screen::new(Buffer::Adaptive, hertz, |sent| sent + 0.001);
        screen.run_until(2.0);
        let seen = screen.run_until(60.0);
        assert!(seen.wait_ms < 500.0 / hertz + 2.0, "{hertz} Hz: {seen:?}");
        assert_eq!(seen.stall_percent, 0.0, "{hertz} Hz");
    }
}

#[test]
fn drifting_clocks_are_followed_by_bending_alone() {
    for drift in [0.998, 0.9999, 1.0001, 1.002] {
        let mut screen = Screen::new(Buffer::Adaptive, 60.0, |sent| sent * drift + 0.001);
        screen.run_until(2.0);
        let seen = screen.run_until(300.0);
        assert!(
            seen.wait_ms < 22.0 && seen.fastest < 1.09,
            "{drift}: {seen:?}"
        );
        assert_eq!(seen.stall_percent, 0.0, "{drift}");
    }
}

#[test]
fn the_wait_stays_level_on_a_clock_that_is_far_off() {
    let play = |rate: f64| {
        let mut rng = Rng::new(1);
        let mut screen = Screen::new(Buffer::Adaptive, 60.0, |sent| {
            (sent + rough(&mut rng)) * rate
        });
        screen.run_until(30.0);
        screen.run_until(280.0)
    };
    let even = play(1.0);
    for rate in [0.92, 0.95, 0.99, 1.01, 1.05] {
        let seen = play(rate);
        assert!(
            seen.wait_ms < even.wait_ms + 15.0,
            "{rate}: {seen:?} against {even:?}"
        );
        assert!(
            seen.stall_percent < even.stall_percent + 1.0,
            "{rate}: {seen:?} against {even:?}"
        );
    }
}

#[test]
fn jitter_is_hidden_with_less_wait_than_a_fixed_frame() {
    let play = |buffer| {
        let mut rng = Rng::new(1);
        Screen::new(buffer, 60.0, |sent| sent + rough(&mut rng)).run_until(300.0)
    };
    let [adaptive, none, one] = [Buffer::Adaptive, Buffer::Fixed(0), Buffer::Fixed(1)].map(play);
    assert!(
        adaptive.wait_ms < 45.0 && adaptive.wait_ms < one.wait_ms,
        "{adaptive:?} {one:?}"
    );
    assert!(
        adaptive.stall_percent < 0.3 && adaptive.stall_percent < none.stall_percent,
        "{adaptive:?} {none:?}"
    );
}

#[test]
fn a_fixed_buffer_holds_its_frames() {
    for frames in 0..4 {
        let mut screen = Screen::new(Buffer::Fixed(frames), 60.0, |sent| sent + 0.02);
        screen.run_until(5.0);
        let extra = screen.run_until(30.0).wait_ms - f64::from(frames) * 66.0;
        assert!((7.0..12.0).contains(&extra), "{frames} frames: {extra}");
    }
}

#[test]
fn the_buffer_shrinks_when_the_link_calms() {
    let mut rng = Rng::new(2);
    let mut screen = Screen::new(Buffer::Adaptive, 60.0, |sent| {
        sent + if sent < 30.0 { rough(&mut rng) } else { 0.001 }
    });
    screen.run_until(38.0);
    let seen = screen.run_until(39.0);
    assert!(seen.wait_ms < 15.0, "{seen:?}");
}

#[test]
fn a_longer_route_is_taken_up() {
    for longer in [0.1, 0.6] {
        let mut screen = Screen::new(Buffer::Adaptive, 60.0, |sent| {
            sent + if sent < 30.0 { 0.02 } else { longer }
        });
        screen.run_until(32.0);
        let seen = screen.run_until(45.0);
        assert!(
            seen.wait_ms < 15.0 && seen.slowest > 0.9,
            "{longer}: {seen:?}"
        );
    }
}

#[test]
fn an_outage_is_caught_up_and_leaves_no_depth_behind() {
    // The backlog drains at 30 times the pace of play.
    let mut screen = Screen::new(Buffer::Adaptive, 60.0, |sent| match sent {
        20.0..30.4 => 30.1 + (sent - 20.0) / 30.0,
        _ => sent + 0.04,
    });
    screen.run_until(31.5);
    assert!(screen.lag() < 0.15, "{}", screen.lag());
    screen.run_until(33.0);
    assert!(screen.run_until(35.0).wait_ms < 15.0);
}

#[test]
fn history_with_no_arrival_times_is_played_through() {
    let now = Instant::now();
    let mut buffer = FrameBuffer::new(Buffer::Adaptive, Duration::from_millis(66), 2, now);
    let mut next = 0;
    for _ in 0..90 {
        next += buffer.speed_up_times(now, Duration::from_millis(16), next, 20_000 - next);
    }
    assert_eq!(next, 20_000);
}
