//! The frames after which the game must save its state, and what for.

use std::ops::RangeInclusive;

use frame_sync_proto::Frame;
use frame_sync_proto::internal::{Chain, SaveOrder, SavePurpose};

#[derive(Debug)]
pub(super) struct Saves {
    orders: Vec<SaveOrder>,
    /// Whether the states of a desync are wanted.
    dumps: bool,
    /// The last frame that has been confirmed, with the log's hash after it.
    last: Option<(Frame, Chain)>,
    /// An order for that frame came after it, as happens in a pause.
    is_late: bool,
    /// The player wants a saved game.
    is_game_wanted: bool,
}

impl Saves {
    pub(super) fn new(dumps: bool) -> Self {
        Self {
            orders: Vec::new(),
            dumps,
            last: None,
            is_late: false,
            is_game_wanted: false,
        }
    }

    /// Takes an order in place of any earlier one of its purpose.
    pub(super) fn order(&mut self, order: SaveOrder) {
        self.is_late |= self.last.is_some_and(|(frame, _)| frame == order.frame);
        self.orders.retain(|old| old.purpose != order.purpose);
        if self.dumps || order.purpose != SavePurpose::Dump {
            self.orders.push(order);
        }
    }

    /// The confirmed state is now that after this frame, or none.
    pub(super) fn set_last(&mut self, last: Option<(Frame, Chain)>) {
        (self.last, self.is_late) = (last, false);
    }

    /// The last frame, if an order for it has come since it was confirmed.
    pub(super) fn take_late(&mut self) -> Option<(Frame, Chain)> {
        self.last.filter(|_| std::mem::take(&mut self.is_late))
    }

    pub(super) fn want_game(&mut self) {
        self.is_game_wanted = true;
    }

    /// The last frame, if the player wants a saved game.
    pub(super) fn take_game(&mut self) -> Option<Frame> {
        let (frame, _) = self.last?;
        std::mem::take(&mut self.is_game_wanted).then_some(frame)
    }

    pub(super) fn clear(&mut self) {
        self.orders.clear();
    }

    /// Whether the state after `frame` is wanted for one of `purposes`.
    pub(super) fn wants(&self, frame: Frame, purposes: &[SavePurpose]) -> bool {
        let mut orders = self.orders.iter();
        orders.any(|order| order.frame == frame && purposes.contains(&order.purpose))
    }

    /// Drops the orders for frames before `frame`.
    pub(super) fn expire(&mut self, frame: Frame) {
        self.orders.retain(|order| order.frame >= frame);
    }

    /// The frame of the next dump, if it is among `frames`.
    pub(super) fn dump_within(&self, frames: RangeInclusive<Frame>) -> Option<Frame> {
        let mut orders = self.orders.iter();
        let dump = orders.find(|order| order.purpose == SavePurpose::Dump)?;
        frames.contains(&dump.frame).then_some(dump.frame)
    }
}

#[cfg(test)]
mod tests {
    use SavePurpose::{Donate, Dump};

    use super::*;

    fn order(saves: &mut Saves, frame: u32, purpose: SavePurpose) {
        let frame = Frame(frame);
        saves.order(SaveOrder { frame, purpose });
    }

    #[test]
    fn an_order_replaces_that_of_its_purpose_and_expires() {
        let mut saves = Saves::new(true);
        for (frame, purpose) in [(5, Donate), (6, Dump), (7, Donate)] {
            order(&mut saves, frame, purpose);
        }
        let wanted =
            |saves: &Saves| [5, 6, 7].map(|frame| saves.wants(Frame(frame), &[Donate, Dump]));
        assert_eq!(wanted(&saves), [false, true, true]);
        saves.expire(Frame(7));
        assert_eq!(wanted(&saves), [false, false, true]);
    }

    #[test]
    fn a_dump_is_made_only_if_dumps_are_wanted() {
        for dumps in [false, true] {
            let mut saves = Saves::new(dumps);
            order(&mut saves, 12, Dump);
            assert_eq!(saves.dump_within(Frame(0)..=Frame(12)).is_some(), dumps);
        }
    }
}
