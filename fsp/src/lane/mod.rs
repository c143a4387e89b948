//! A connection's channels, and how they share its packets.
//!
//! A reliable channel is a stream of bytes in which each message follows its length. Both reliable
//! lanes acknowledge and repair it alike; they differ in when data may leave, and in copies.

mod channel_set;
mod datagrams;
mod fifo;
mod receive_queue;
mod send_queue;
mod stream;

pub use datagrams::MAX_DATAGRAM_MESSAGE;
pub(crate) use receive_queue::AckUrgency;
pub(crate) use send_queue::{PacketBuilder, REPEAT};

use self::channel_set::ChannelSet;
use self::datagrams::Datagrams;
use self::receive_queue::ReceiveQueue;
use self::send_queue::SendQueue;
use crate::channel::Lane;
use crate::config::DEFAULT_MAX_MESSAGE;
use crate::link::{Link, Spacing};
use crate::prefetch::Purpose;
use crate::time::{NEVER, Nanos};
use crate::wire::Violation;
use crate::wire::frame::{Ack, Data};
use crate::wire::handshake::Settings;
use crate::wire::payload::Payload;
use crate::{Channel, SendError};

const NO_SUCH_CHANNEL: Violation = Violation("a frame names a channel that was not agreed");

#[derive(Debug)]
struct Reliable {
    sender: SendQueue,
    receiver: ReceiveQueue,
}

#[derive(Debug)]
pub(crate) struct Lanes {
    /// The urgent channels, and then the bulk ones.
    channels: Vec<Reliable>,
    urgent_count: usize,
    /// The channels that have unacknowledged data, a message to read, an ack to send, and a writer
    /// waiting for room.
    sending: ChannelSet,
    readable: ChannelSet,
    acking: ChannelSet,
    blocked: ChannelSet,
    /// The channel of each reliable lane that last went first. They take turns.
    served: [u8; 2],
    datagrams: Datagrams,
    send_buffer: usize,
    receive_buffer: usize,
    max_incoming: usize,
    max_outgoing: usize,
    largest_sent: usize,
}

impl Lanes {
    pub(crate) fn new(ours: &Settings, send_buffer: usize) -> Self {
        let urgent = (0..ours.urgent_channels).map(Channel::urgent);
        let channels = urgent.chain((0..ours.bulk_channels).map(Channel::bulk));
        let open = |channel| Reliable {
            sender: SendQueue::new(channel),
            receiver: ReceiveQueue::new(channel, ours.window),
        };
        Self {
            channels: channels.map(open).collect(),
            urgent_count: ours.urgent_channels.into(),
            datagrams: Datagrams::default(),
            sending: ChannelSet::default(),
            readable: ChannelSet::default(),
            acking: ChannelSet::default(),
            blocked: ChannelSet::default(),
            served: [0; 2],
            send_buffer,
            receive_buffer: ours.window,
            max_incoming: ours.max_message,
            // A guess, until the peer has said.
            max_outgoing: ours.max_message.max(DEFAULT_MAX_MESSAGE),
            largest_sent: 0,
        }
    }

    /// Adopts the peer's limits. Fails if what was sent before they were known breaks them.
    pub(crate) fn agree(&mut self, theirs: &Settings) -> Result<(), SendError> {
        let is_shared = |Channel { lane, index }| match lane {
            Lane::Bulk => index < theirs.bulk_channels,
            _ => index < theirs.urgent_channels,
        };
        if let Some(stranded) = self.senders().find(|s| !is_shared(s.channel())) {
            return Err(SendError::NoSuchChannel {
                channel: stranded.channel(),
            });
        }
        if self.largest_sent > theirs.max_message {
            return Err(SendError::TooLarge {
                len: self.largest_sent,
                max: theirs.max_message,
            });
        }
        self.channels
            .retain(|channel| is_shared(channel.sender.channel()));
        self.channels.shrink_to_fit();
        self.urgent_count = self.urgent_count.min(theirs.urgent_channels.into());
        self.max_outgoing = theirs.max_message;
        (self.sending, self.blocked) = Default::default();
        for (position, Reliable { sender, .. }) in self.channels.iter_mut().enumerate() {
            sender.set_first_credit(theirs.window);
            self.sending.set(position, sender.len() > 0);
            self.blocked.set(position, sender.is_blocked());
        }
        Ok(())
    }

    /// Only the first channel is fetched, as the one that is likely to be busy.
    pub(crate) fn prefetch_channel(&self) {
        self.channels
            .first()
            .into_iter()
            .for_each(crate::prefetch::value);
    }

    pub(crate) fn prefetch_queues(&self, purpose: Purpose) {
        if let Some(Reliable { sender, receiver }) = self.channels.first() {
            sender.prefetch_segments();
            match purpose {
                Purpose::Send => sender.prefetch_bytes(),
                Purpose::Receive => receiver.prefetch(),
            }
        }
    }

    /// Those that have data.
    fn senders(&self) -> impl Iterator<Item = &SendQueue> {
        self.sending.map(|position| &self.channels[position].sender)
    }

    fn position(&self, channel: Channel) -> Option<usize> {
        let mut lane = match channel.lane {
            Lane::Urgent => 0..self.urgent_count,
            Lane::Bulk => self.urgent_count..self.channels.len(),
            Lane::Datagram => return None,
        };
        lane.nth(channel.index.into())
    }

    pub(crate) fn has(&self, channel: Channel) -> bool {
        channel == Channel::DATAGRAM || self.position(channel).is_some()
    }

    pub(crate) fn push(
        &mut self,
        now: Nanos,
        channel: Channel,
        message: &[u8],
        asks: bool,
    ) -> Result<(), SendError> {
        let (len, capacity) = (message.len(), self.send_buffer);
        let max = match channel {
            Channel::DATAGRAM => self.max_outgoing.min(MAX_DATAGRAM_MESSAGE),
            _ => self.max_outgoing,
        };
        if len > max {
            return Err(SendError::TooLarge { len, max });
        }
        if channel == Channel::DATAGRAM {
            self.datagrams.push(message, capacity)?;
        } else {
            let position = self
                .position(channel)
                .ok_or(SendError::NoSuchChannel { channel })?;
            let pushed = self.channels[position]
                .sender
                .push(now, message, asks, capacity);
            pushed.inspect_err(|_| self.blocked.set(position, true))?;
            self.sending.set(position, true);
        }
        self.largest_sent = self.largest_sent.max(len);
        Ok(())
    }

    /// Takes the next message, if there is one, and says whether that freed credit worth telling.
    pub(crate) fn pop(&mut self, channel: Channel, message: &mut Vec<u8>) -> Option<bool> {
        if channel == Channel::DATAGRAM {
            return self.datagrams.pop(message).then_some(false);
        }
        let position = self
            .position(channel)
            .filter(|at| self.readable.contains(*at))?;
        let receiver = &mut self.channels[position].receiver;
        let has_credit = receiver.pop(message).then(|| receiver.offer_credit())?;
        self.readable.set(position, receiver.has_message());
        self.acking.set(position, receiver.has_ack());
        Some(has_credit)
    }

    pub(crate) fn queued(&self, channel: Channel) -> usize {
        if channel == Channel::DATAGRAM {
            return self.datagrams.outgoing.len();
        }
        self.position(channel)
            .filter(|at| self.sending.contains(*at))
            .map_or(0, |position| self.channels[position].sender.len())
    }

    pub(crate) fn has_message(&self) -> bool {
        self.datagrams.incoming.len() > 0 || !self.readable.is_empty()
    }

    /// Whether every reliable message has been acknowledged.
    pub(crate) fn is_delivered(&self) -> bool {
        self.sending.is_empty()
    }

    /// Whether everything that may leave has left once.
    pub(crate) fn is_sent(&self) -> bool {
        self.datagrams.outgoing.len() == 0 && !self.senders().any(SendQueue::has_backlog)
    }

    pub(crate) fn is_flushed(&self) -> bool {
        self.is_delivered() && self.is_sent()
    }

    /// What [`queued`](Self::queued) gives for all channels together.
    pub(crate) fn queued_in_all(&self) -> usize {
        self.datagrams.outgoing.len() + self.senders().map(SendQueue::len).sum::<usize>()
    }

    pub(crate) fn unread(&self) -> usize {
        self.channels.iter().map(|it| it.receiver.len()).sum()
    }

    pub(crate) fn acked_bytes(&self) -> u64 {
        self.channels
            .iter()
            .map(|channel| channel.sender.acked())
            .sum()
    }

    pub(crate) fn take_writable(&mut self) -> bool {
        let mut is_writable = self.datagrams.take_writable();
        for position in self.blocked {
            let has_room = self.channels[position]
                .sender
                .take_writable(self.send_buffer);
            self.blocked.set(position, !has_room);
            is_writable |= has_room;
        }
        is_writable
    }

    /// Returns how soon to answer, and whether a message has become whole.
    pub(crate) fn on_data(
        &mut self,
        data: Data<'_>,
        lateness: u64,
    ) -> Result<(AckUrgency, bool), Violation> {
        let position = self.position(data.channel).ok_or(NO_SUCH_CHANNEL)?;
        self.acking.set(position, true);
        let receiver = &mut self.channels[position].receiver;
        let answer = receiver.receive(data, lateness)?;
        let scanned = receiver.scan(self.max_incoming);
        self.readable.set(position, receiver.has_message());
        let (has_message, has_credit) = (scanned?, receiver.offer_credit());
        let answer = if has_credit {
            AckUrgency::AtOnce
        } else {
            answer
        };
        Ok((answer, has_message))
    }

    pub(crate) fn on_datagram(&mut self, message: &[u8]) -> Result<(), Violation> {
        if message.len() > self.max_incoming {
            return Err(Violation(
                "a datagram is larger than its receiver's max_message",
            ));
        }
        self.datagrams.receive(message, self.receive_buffer);
        Ok(())
    }

    pub(crate) fn on_ack(
        &mut self,
        now: Nanos,
        ack: Ack<'_>,
        link: &mut Link,
    ) -> Result<(), Violation> {
        let position = self.position(ack.channel).ok_or(NO_SUCH_CHANNEL)?;
        let sender = &mut self.channels[position].sender;
        sender.on_ack(now, ack, link)?;
        self.sending.set(position, sender.len() > 0);
        Ok(())
    }

    /// After an outage, resends urgent data that is older than a round trip without waiting to be
    /// told that it was lost.
    pub(crate) fn catch_up(&mut self, now: Nanos, link: &mut Link) {
        for channel in &mut self.channels[..self.urgent_count] {
            channel
                .sender
                .declare_lost(now, u64::MAX, link.rtt.smoothed(), link);
        }
    }

    pub(crate) fn ask_for_all(&mut self, now: Nanos, link: &Link) {
        self.channels
            .iter_mut()
            .for_each(|channel| channel.sender.ask_for_all(now, link));
    }

    pub(crate) fn write_last_acks(&self, payload: &mut Payload<'_>) {
        self.channels
            .iter()
            .for_each(|channel| channel.receiver.write_last_ack(payload));
    }

    /// When a channel next wants a packet to leave.
    pub(crate) fn send_at(&self, link: &Link, spacing: Spacing) -> Nanos {
        let datagrams = if self.datagrams.outgoing.len() > 0 {
            link.pacer.ready_at()
        } else {
            NEVER
        };
        self.senders().fold(datagrams, |at, sender| {
            at.min(sender.send_at(link, spacing))
        })
    }

    /// Returns false if some must wait for the next packet.
    pub(crate) fn write_acks(&mut self, payload: &mut Payload<'_>, with_bulk: bool) -> bool {
        let (urgent, _) = self.acking.split_at(self.urgent_count);
        let mut has_written_all = true;
        for position in if with_bulk { self.acking } else { urgent } {
            let receiver = &mut self.channels[position].receiver;
            has_written_all &= receiver.write_ack(payload);
            self.acking.set(position, receiver.has_ack());
        }
        has_written_all
    }

    /// Fills the packet from the urgent lane, then from datagrams, then from the bulk lane.
    pub(crate) fn write_data(&mut self, out: &mut PacketBuilder<'_, '_>) {
        let (urgent, bulk) = self.sending.split_at(self.urgent_count);
        let has_datagrams =
            self.datagrams.outgoing.len() > 0 && out.link.pacer.ready_at() <= out.now;
        self.write_in_turn(0, urgent, out);
        if has_datagrams {
            let len = self.datagrams.write(out.payload, out.link.max_datagram());
            out.link.pace(out.now, len);
        }
        self.write_in_turn(1, bulk, out);
    }

    /// When a second path next has urgent data to copy.
    pub(crate) fn mirror_at(&self, link: &Link) -> Nanos {
        let (mut urgent, _) = self.sending.split_at(self.urgent_count);
        match urgent.any(|position| self.channels[position].sender.has_unmirrored()) {
            true => link.pacer.ready_at(),
            false => NEVER,
        }
    }

    pub(crate) fn write_mirror(&mut self, out: &mut PacketBuilder<'_, '_>) {
        for position in self.sending.split_at(self.urgent_count).0 {
            self.channels[position].sender.write_mirror(out);
        }
    }

    fn write_in_turn(
        &mut self,
        lane: usize,
        channels: ChannelSet,
        out: &mut PacketBuilder<'_, '_>,
    ) {
        let mut first_served = None;
        for position in channels.after(self.served[lane].into()) {
            if self.channels[position].sender.write(out) {
                first_served.get_or_insert(position as u8);
            }
        }
        self.served[lane] = first_served.unwrap_or(self.served[lane]);
    }

    /// Gives back memory that has been idle since the last call.
    pub(crate) fn trim(&mut self) {
        self.datagrams.outgoing.trim();
        self.datagrams.incoming.trim();
        for channel in &mut self.channels {
            channel.sender.trim();
            channel.receiver.trim();
        }
    }
}
