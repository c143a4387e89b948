//! Where a client's frames come from: a relay, a sequencer of its own, or a replay.

mod node;
mod offline;
mod online;
mod playback;

use std::any::Any;

use frame_sync_proto::internal::{Chain, Log, Order, Setup, Voucher};
use frame_sync_proto::{Frame, Params, Role, SeatSet};

use crate::engine::Intake;
use crate::{CommandId, Event, SendError, State};
pub use node::ClientNode;
pub(crate) use offline::Offline;
pub(crate) use online::Online;
pub(crate) use playback::Playback;

/// What a player can ask of a match, besides sending commands.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Wish<'a> {
    Ready(&'a [u8]),
    Begin,
    Pause(bool),
    Side(Option<SeatSet>, &'a [u8]),
    Finish(&'a [u8]),
    Leave,
}

pub(crate) trait Source: Any + Send {
    /// The match's setup, if there is one and it is not `known`.
    fn new_setup(&self, known: Option<&Setup>) -> Option<Setup>;

    /// Tops up `intake`, at the start of an update.
    fn fill(&mut self, intake: &mut Intake);

    /// A step is due and the queue is empty.
    fn refill(&mut self, intake: &mut Intake) {
        self.fill(intake);
    }

    fn set_snapshots(&mut self, _supported: bool) {}

    /// Answers the offer of the state after `frame`.
    fn snapshot_loaded(&mut self, _frame: Frame, _good: bool) {}

    /// The game's state is lost, so the frames must come again from frame 0.
    fn rerun(&mut self, intake: &mut Intake);

    /// Answers a save order.
    fn donate(&mut self, _frame: Frame, _snapshot: Vec<u8>) {}

    /// What the game says of its confirmed state after `frame`.
    fn checked(&mut self, frame: Frame, chain: Chain, report: Voucher);

    /// An update is over, and the frames before `next` have been run.
    fn executed(&mut self, next: Frame);

    /// Shows the log to a recorder, if there is one to record.
    fn with_log(&mut self, _reader: &mut dyn FnMut(&Setup, &Log)) {}

    fn send(&mut self, order: Order<'_>) -> Result<CommandId, SendError>;

    fn wish(&mut self, wish: Wish<'_>) -> Result<(), SendError>;

    fn poll_event(&mut self) -> Option<Event>;

    fn state(&self) -> State;

    fn role(&self) -> Option<Role>;

    fn params(&self) -> Option<Params>;
}
