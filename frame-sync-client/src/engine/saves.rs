//! The frames after which the game must save its state, and what for.

use std::ops::RangeInclusive;

use frame_sync_proto::Frame;
use frame_sync_proto::internal::{SaveOrder, SavePurpose};

#[derive(Debug)]
pub(super) struct Saves {
    orders: Vec<SaveOrder>,
    /// Whether the states of a desync are wanted.
    dumps: bool,
    dispute_seen: bool,
}

impl Saves {
    pub(super) fn new(dumps: bool) -> Self {
        Self {
            orders: Vec::new(),
            dumps,
            dispute_seen: false,
        }
    }

    /// Takes an order in place of any earlier one of its purpose.
    pub(super) fn order(&mut self, order: SaveOrder) {
        self.orders.retain(|old| old.purpose != order.purpose);
        if self.dumps || order.purpose != SavePurpose::Dump {
            self.orders.push(order);
        }
    }

    /// Orders a dump for the first dispute, and none for later ones.
    pub(super) fn order_dispute_dump(&mut self, frame: Frame) {
        if !std::mem::replace(&mut self.dispute_seen, true) && self.dumps {
            self.orders.push(SaveOrder {
                frame,
                purpose: SavePurpose::Dump,
            });
        }
    }

    pub(super) fn clear(&mut self) {
        self.orders.clear();
    }

    /// Whether the state after `frame` is wanted for `purpose`.
    pub(super) fn wants(&self, frame: Frame, purpose: SavePurpose) -> bool {
        self.orders
            .iter()
            .any(|order| order.frame == frame && order.purpose == purpose)
    }

    /// Drops the orders for frames before `frame`.
    pub(super) fn expire(&mut self, frame: Frame) {
        self.orders.retain(|order| order.frame >= frame);
    }

    /// The frame of the next dump, if it is among `frames`.
    pub(super) fn dump_within(&self, frames: RangeInclusive<Frame>) -> Option<Frame> {
        let dump = self
            .orders
            .iter()
            .find(|order| order.purpose == SavePurpose::Dump)?;
        frames.contains(&dump.frame).then_some(dump.frame)
    }
}
