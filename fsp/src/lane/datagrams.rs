//! The unreliable lane.

use super::stream::Stream;
use crate::wire::cursor::varint_len;
use crate::wire::payload::Payload;
use crate::{MAX_DATAGRAM, SendError};

/// The largest message of [`Channel::DATAGRAM`](crate::Channel::DATAGRAM), in bytes.
pub const MAX_DATAGRAM_MESSAGE: usize = 1150;

#[derive(Debug, Default)]
pub(super) struct Datagrams {
    pub(super) outgoing: Stream,
    pub(super) incoming: Stream,
    /// Whether a send has failed for want of room.
    blocked: bool,
}

fn has_room(stream: &Stream, message: &[u8], capacity: usize) -> bool {
    stream.len() == 0 || stream.len() + varint_len(message.len() as u64) + message.len() <= capacity
}

impl Datagrams {
    pub(super) fn push(&mut self, message: &[u8], capacity: usize) -> Result<(), SendError> {
        if !has_room(&self.outgoing, message, capacity) {
            self.blocked = true;
            return Err(SendError::Full);
        }
        self.outgoing.push_message(message);
        Ok(())
    }

    pub(super) fn take_writable(&mut self) -> bool {
        self.outgoing.len() == 0 && std::mem::take(&mut self.blocked)
    }

    /// Writes as many messages as fit, and returns the bytes that they took. One that is too
    /// large for the path's `mtu` is lost, as it would have been on the way.
    pub(super) fn write(&mut self, payload: &mut Payload<'_>, mtu: usize) -> usize {
        let largest = (mtu - (MAX_DATAGRAM - MAX_DATAGRAM_MESSAGE)) as u64;
        let stream = &mut self.outgoing;
        let before = stream.len();
        while let Some(message) = stream.message_at(stream.start(), stream.end())
            && (message.end - message.start > largest
                || payload.datagram(stream.get(message.clone())))
        {
            stream.discard_to(message.end);
        }
        before - stream.len()
    }

    /// A reader that falls behind loses the oldest messages, which are worth the least.
    pub(super) fn receive(&mut self, message: &[u8], capacity: usize) {
        let stream = &mut self.incoming;
        while !has_room(stream, message, capacity)
            && let Some(oldest) = stream.message_at(stream.start(), stream.end())
        {
            stream.discard_to(oldest.end);
        }
        stream.push_message(message);
    }

    pub(super) fn pop(&mut self, message: &mut Vec<u8>) -> bool {
        self.incoming.pop_message(self.incoming.end(), message)
    }
}
