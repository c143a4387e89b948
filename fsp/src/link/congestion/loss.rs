//! Tells the loss that a path always has from loss that the window causes: a shallow buffer or a
//! policer drops packets without ever showing a queue.

/// Fewer packets than this say nothing.
const MIN_PACKETS: f64 = 16.0;
/// Until it is measured, the path gets the benefit of the doubt: one in five, weakly held.
const PRIOR: Tally = Tally {
    lost: 2.0,
    packets: 10.0,
};
/// How many packets the path's own loss is averaged over.
const MEMORY: f64 = 300.0;
/// More than this is never put down to the path, so that many flows cannot talk each other into it.
const MAX_OWN: f64 = 0.3;
/// How far above the path's own loss, beyond what chance explains, a round must be.
const MARGIN: f64 = 0.02;

#[derive(Clone, Copy, Debug, Default)]
struct Tally {
    lost: f64,
    packets: f64,
}

impl Tally {
    fn share(self) -> f64 {
        self.lost / self.packets
    }
}

#[derive(Debug)]
pub(super) struct Loss {
    own: Tally,
    recent: Tally,
    /// The share that the last round lost, if that was too much.
    suspect: Option<f64>,
}

impl Default for Loss {
    fn default() -> Self {
        Self {
            own: PRIOR,
            recent: Tally::default(),
            suspect: None,
        }
    }
}

impl Loss {
    pub(super) fn count(&mut self, is_lost: bool) {
        self.recent.lost += f64::from(u8::from(is_lost));
        self.recent.packets += 1.0;
    }

    pub(super) fn restart(&mut self) {
        (self.recent, self.suspect) = (Tally::default(), None);
    }

    /// Puts what was counted since the restart down to the path.
    pub(super) fn learn(&mut self) {
        let kept = (MEMORY / self.own.packets).min(1.0);
        self.own.lost = kept * self.own.lost + self.recent.lost;
        self.own.packets = kept * self.own.packets + self.recent.packets;
        self.restart();
    }

    pub(super) fn is_suspect(&self) -> bool {
        self.suspect.is_some()
    }

    /// Ends a round. Gives the share being lost if two in a row lost too much; one may be a fade.
    pub(super) fn judge(&mut self) -> Option<f64> {
        if self.recent.packets < MIN_PACKETS {
            return None;
        }
        let (round, own) = (std::mem::take(&mut self.recent), self.own_share());
        let chance =
            2.0 * (own * (1.0 - own) * (1.0 / round.packets + 1.0 / self.own.packets)).sqrt();
        let share = Some(round.share()).filter(|share| *share > own + chance + MARGIN);
        Some(std::mem::replace(&mut self.suspect, share)?.min(share?))
    }

    /// The part of a window that the path had room for, if `share` of it was lost.
    pub(super) fn carried_at(&self, share: f64) -> f64 {
        ((1.0 - share) / (1.0 - self.own_share())).min(1.0)
    }

    fn own_share(&self) -> f64 {
        self.own.share().min(MAX_OWN)
    }
}
