//! When each frame closes, in seconds from frame 0, through the match's changes of speed.

use std::collections::VecDeque;

/// From `frame` on, which closes at `time`, frames are `tick` apart.
#[derive(Clone, Copy, Debug)]
struct Stretch {
    frame: f64,
    time: f64,
    tick: f64,
}

#[derive(Debug)]
pub(super) struct Schedule {
    /// The stretch that the game is in. It also stands for all earlier frames.
    current: Stretch,
    coming: VecDeque<Stretch>,
}

impl Schedule {
    pub(super) fn new(tick: f64) -> Self {
        Self {
            current: Stretch {
                frame: 0.0,
                time: 0.0,
                tick,
            },
            coming: VecDeque::new(),
        }
    }

    /// Sets the time between frames from `frame` on, which is not before an earlier change.
    pub(super) fn change(&mut self, frame: f64, tick: f64) {
        let time = self.time_of(frame);
        self.coming.push_back(Stretch { frame, time, tick });
    }

    /// The game has got to `frame`. Gives the time between frames there.
    pub(super) fn reach(&mut self, frame: f64) -> f64 {
        while let Some(next) = self.coming.pop_front_if(|next| next.frame <= frame) {
            self.current = next;
        }
        self.current.tick
    }

    /// Whether no change lies ahead of the game.
    pub(super) fn is_steady(&self) -> bool {
        self.coming.is_empty()
    }

    pub(super) fn time_of(&self, frame: f64) -> f64 {
        let stretch = self.last_where(|stretch| stretch.frame <= frame);
        stretch.time + (frame - stretch.frame) * stretch.tick
    }

    pub(super) fn frame_at(&self, time: f64) -> f64 {
        let stretch = self.last_where(|stretch| stretch.time <= time);
        stretch.frame + (time - stretch.time) / stretch.tick
    }

    fn last_where(&self, test: impl Fn(&&Stretch) -> bool) -> Stretch {
        *self.coming.iter().rfind(test).unwrap_or(&self.current)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_and_frames_agree_across_changes_before_and_after_the_game_gets_there() {
        let mut schedule = Schedule::new(1.0);
        schedule.change(10.0, 0.25);
        schedule.change(18.0, 4.0);
        for (frame, time, tick) in [(5.0, 5.0, 1.0), (14.0, 11.0, 0.25), (19.0, 16.0, 4.0)] {
            assert_eq!(
                (schedule.time_of(frame), schedule.frame_at(time)),
                (time, frame)
            );
            assert_eq!(
                (schedule.reach(frame), schedule.time_of(20.0)),
                (tick, 20.0)
            );
        }
    }
}
