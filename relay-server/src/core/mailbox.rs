//! Messages that matter only at a match's next tick wait for it here.
//!
//! Among hundreds of matches, each has left the processor's cache by its next command. Fetching it
//! once for all of a period's messages costs far less than fetching it for each.

use frame_sync_proto::internal::{Reader, Request, Up};
use fsp::ConnectionId;

const MAX_BYTES: usize = 2048;
const MAX_MESSAGES: usize = 64;

#[derive(Debug, Default)]
pub(super) struct Mailbox {
    /// Each message's sender, and where it ends in `bytes`.
    senders: Vec<(ConnectionId, usize)>,
    bytes: Vec<u8>,
}

impl Mailbox {
    /// Keeps the message if it can wait and there is room, and says whether it did.
    pub(super) fn keep(&mut self, sender: ConnectionId, message: &[u8]) -> bool {
        let can_wait = match Reader::new(message).get() {
            // One that names its frame is timed, and may be passed on at once.
            Ok(Up::Order(order)) => order.kind.target.is_none(),
            Ok(Up::Request(Request::Checksum { .. } | Request::Progress { .. })) => true,
            _ => false,
        };
        let end = self.bytes.len() + message.len();
        let is_kept = can_wait && end <= MAX_BYTES && self.senders.len() < MAX_MESSAGES;
        if is_kept {
            self.senders.push((sender, end));
            self.bytes.extend_from_slice(message);
        }
        is_kept
    }

    /// Hands over every message, oldest first.
    pub(super) fn empty(&mut self, mut take: impl FnMut(ConnectionId, &[u8])) {
        let mut start = 0;
        for (sender, end) in self.senders.drain(..) {
            take(sender, &self.bytes[start..end]);
            start = end;
        }
        self.bytes.clear();
    }
}
