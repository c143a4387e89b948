//! What the relay says of stamped input before its frame closes: to its sender how early it came,
//! and to the other predicting players what it is. Both are hints, and safe to lose.

use std::time::Duration;

use frame_sync_proto::internal::{Order, Timing};
use frame_sync_proto::{Frame, Params, Seat, SeatSet};

/// Each preview is a packet to every other player, so larger matches go without.
const MAX_PREVIEWING: usize = 8;
/// Room for a few gamepads.
const MAX_PREVIEW_BYTES: usize = 128;
/// Bounds what one seat can have the relay send to the others.
const PREVIEWS_A_TICK: usize = 4;

/// With a tick this short, a lost frame comes with the next soon enough for one who has previews.
const RAPID: Duration = Duration::from_millis(20);

#[derive(Debug, Default)]
pub(super) struct Inputs {
    /// The least early of each seat's commands since the last tick.
    timings: Vec<(Seat, Timing)>,
    /// The seats that have sent stamped input, and so predict.
    predicting: SeatSet,
    /// A seat for each preview since the last tick.
    previewed: Vec<Seat>,
}

impl Inputs {
    pub(super) fn note_timing(&mut self, seat: Seat, timing: Timing) {
        match self.timings.iter_mut().find(|(of, _)| *of == seat) {
            Some((_, worst)) if timing.early() < worst.early() => *worst = timing,
            Some(_) => {}
            None => self.timings.push((seat, timing)),
        }
    }

    /// Begins a tick, and gives the reports that go out with its frame.
    pub(super) fn take_timings(&mut self) -> impl Iterator<Item = (Seat, Timing)> {
        self.previewed.clear();
        self.timings.drain(..)
    }

    /// The seats whose frames only confirm what they know, and so need no acks and fewer echoes.
    pub(super) fn forewarned(&self, params: &Params) -> SeatSet {
        let may = !self.predicting.is_empty() && params.seats() <= MAX_PREVIEWING;
        match may && params.tick() <= RAPID {
            true => self.predicting,
            false => SeatSet::EMPTY,
        }
    }

    /// The frame to announce an order for, and to whom. `next` is the next frame to close.
    pub(super) fn preview(
        &mut self,
        (seat, order): (Seat, Order<'_>),
        next: Frame,
        present: SeatSet,
    ) -> Option<(Frame, SeatSet)> {
        let frame = order.kind.stamp()?;
        self.predicting.insert(seat);
        let mut others = self.predicting.intersection(present);
        others.remove(seat);
        let is_small = present.len() <= MAX_PREVIEWING && order.payload.len() <= MAX_PREVIEW_BYTES;
        let sent = self.previewed.iter().filter(|of| **of == seat).count();
        (is_small && frame >= next && present.contains(seat) && sent < PREVIEWS_A_TICK).then(|| {
            self.previewed.push(seat);
            (frame, others)
        })
    }
}

#[cfg(test)]
mod tests {
    use frame_sync_proto::internal::OrderKind;

    use super::*;

    #[test]
    fn a_tick_reports_each_seats_least_early_command() {
        let mut inputs = Inputs::default();
        for (seat, command, early) in [(0, 1, 0.02), (1, 1, 0.01), (0, 2, -0.01), (0, 3, 0.0)] {
            inputs.note_timing(Seat(seat), Timing::new(command, early));
        }
        let reports = inputs
            .take_timings()
            .map(|(seat, it)| (seat.0, it.command, it.late));
        assert!(reports.eq([(0, 2, true), (1, 1, false)]));
        assert_eq!(inputs.take_timings().count(), 0);
    }

    #[test]
    fn only_small_timely_input_of_a_small_match_is_previewed_and_only_to_those_who_predict() {
        let mut inputs = Inputs::default();
        let mut preview = |seat, frame, len, seats| {
            let (held, target) = (true, Some(Frame(frame)));
            let kind = OrderKind {
                held,
                target,
                discard_late: false,
            };
            let order = Order {
                kind,
                payload: &vec![0; len],
            };
            let preview = inputs.preview(
                (Seat(seat), order),
                Frame(5),
                (0..seats).map(Seat).collect(),
            );
            preview.map(|(_, to)| Vec::from_iter(to.iter().map(|seat| seat.0)))
        };
        assert_eq!(preview(2, 5, 8, 3), Some(vec![]));
        assert_eq!(preview(0, 5, 128, 8), Some(vec![2]));
        assert_eq!(
            [
                preview(0, 4, 8, 3),
                preview(0, 5, 129, 3),
                preview(0, 5, 8, 9)
            ],
            [None, None, None]
        );
        assert_eq!(
            (0..100).filter_map(|_| preview(1, 6, 8, 3)).count(),
            PREVIEWS_A_TICK
        );
    }
}
