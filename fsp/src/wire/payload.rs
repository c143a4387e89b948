//! Filling a packet with frames.

use std::ops::Range;

use super::cursor::{Writer, varint_len};
use super::frame::{Close, HEARD_BITS, Number, PathTag, Receipt, Report, kind};
use crate::Channel;

/// A length within a packet takes two bytes at most.
const MAX_COUNT_LEN: usize = 2;

/// The plaintext of a packet in the making.
///
/// The frames of a fixed size are written first and always fit. The others say whether they did,
/// or have a method that says how much will.
pub(crate) struct Payload<'a> {
    out: Writer<'a>,
    /// Where the last frame and its bytes begin, if it is data. Data runs to the end of the
    /// packet, and is given a length only if another frame follows.
    open_data: Option<(usize, usize)>,
    pub(crate) has_message: bool,
    /// Whether the peer owes an answer to this packet.
    pub(crate) asks: bool,
    /// Whether it is sent only as an early copy of the packet before it.
    pub(crate) is_echo: bool,
}

impl<'a> Payload<'a> {
    /// Room for all the frames of a fixed size at once.
    pub(crate) const MIN_LEN: usize = 44;

    pub(crate) fn new(buffer: &'a mut [u8]) -> Self {
        Self {
            out: Writer::new(buffer),
            open_data: None,
            has_message: false,
            asks: false,
            is_echo: false,
        }
    }

    pub(crate) fn written(&self) -> &[u8] {
        self.out.written()
    }

    fn room(&self) -> usize {
        let reserved = self.open_data.map_or(0, |_| MAX_COUNT_LEN);
        (self.out.buffer.len() - self.out.len).saturating_sub(reserved)
    }

    fn begin(&mut self, first: u8) -> &mut Writer<'a> {
        if let Some((frame, bytes)) = self.open_data.take() {
            let Writer { buffer, len } = &mut self.out;
            let count = (*len - bytes) as u64;
            buffer.copy_within(bytes..*len, bytes + varint_len(count));
            buffer[frame] |= kind::DATA_COUNTED;
            *len += Writer::new(&mut buffer[bytes..]).varint(count).len;
        }
        self.out.u8(first)
    }

    pub(crate) fn path(&mut self, tag: PathTag) {
        let always = if tag.always { kind::PATH_ALWAYS } else { 0 };
        self.begin(kind::PATH | always | tag.id).u16(tag.sequence);
    }

    pub(crate) fn heard(&mut self, number: Number) {
        match number {
            Number::Low(number) => {
                let [high, low] = ((number % (1 << HEARD_BITS)) as u16).to_be_bytes();
                self.begin(kind::HEARD | high).u8(low)
            }
            Number::Whole(number) => self.begin(kind::HEARD_WHOLE).varint(number),
        };
    }

    pub(crate) fn ping(&mut self) {
        if self.room() > 0 {
            self.begin(kind::PING);
            self.asks = true;
        }
    }

    pub(crate) fn accept(&mut self) {
        self.begin(kind::ACCEPT);
    }

    pub(crate) fn closed(&mut self) {
        self.begin(kind::CLOSED);
    }

    pub(crate) fn challenge(&mut self, token: [u8; 8]) {
        self.begin(kind::CHALLENGE).bytes(&token);
    }

    pub(crate) fn response(&mut self, token: [u8; 8]) {
        self.begin(kind::RESPONSE).bytes(&token);
    }

    pub(crate) fn report(&mut self, report: Report) {
        match report.echo {
            Some(echo) => self
                .begin(kind::REPORT_WITH_ECHO)
                .u16(report.stamp)
                .u16(echo),
            None => self.begin(kind::REPORT).u16(report.stamp),
        }
        .u8(report.receipt.last % Receipt::SPAN + Receipt::SPAN * u8::from(report.receipt.reorders))
        .u16(report.receipt.missing)
        .u8((report.queue / Report::QUEUE_UNIT).min(255) as u8)
        .u8((report.byte_time / Report::BYTE_TIME_UNIT) as u8);
    }

    pub(crate) fn close(&mut self, Close { kind, code, reason }: Close<'_>) {
        if let Some(room) = self.room().checked_sub(4 + MAX_COUNT_LEN) {
            let reason = &reason[..reason.len().min(room)];
            let out = self.begin(kind::CLOSE);
            out.u8(kind as u8).u16(code).counted(reason);
        }
    }

    pub(crate) fn short_ack(&mut self, channel: Channel, through: u64) -> bool {
        let fits = 3 <= self.room();
        if fits {
            self.begin(kind::ACK | channel.to_wire())
                .u16(through as u16);
        }
        fits
    }

    pub(crate) fn whole_ack(
        &mut self,
        channel: Channel,
        through: u64,
        credit: u64,
        ranges: &[Range<u64>],
    ) -> bool {
        // A range takes ten bytes at most. A packet of the full size can list them all.
        let ranges = &ranges[..ranges.len().min(self.out.buffer.len() / 11)];
        let ends = std::iter::once(through).chain(ranges.iter().map(|range| range.end));
        let steps = ranges.iter().zip(ends).flat_map(|(range, previous_end)| {
            [range.start - previous_end - 1, range.end - range.start - 1]
        });
        let count: usize = steps.clone().map(varint_len).sum();
        let head = [through, credit - through, count as u64];
        let fits = 1 + head.map(varint_len).iter().sum::<usize>() + count <= self.room();
        if fits {
            let out = self.begin(kind::ACK_WHOLE | channel.to_wire());
            for value in head.into_iter().chain(steps) {
                out.varint(value);
            }
        }
        fits
    }

    /// How many bytes a data frame can hold if its offset is at most `offset`; `None` if not even
    /// an empty one fits.
    pub(crate) fn data_room(&self, offset: Number) -> Option<usize> {
        self.room().checked_sub(match offset {
            Number::Low(_) => 3,
            Number::Whole(offset) => 1 + varint_len(offset),
        })
    }

    pub(crate) fn data(&mut self, channel: Channel, offset: Number, asks: bool, bytes: &[u8]) {
        let first = kind::DATA | channel.to_wire() | if asks { kind::DATA_ASKS } else { 0 };
        let frame = self.begin(first).len - 1;
        match offset {
            Number::Low(offset) => self.out.u16(offset as u16),
            Number::Whole(offset) => {
                self.out.buffer[frame] |= kind::DATA_WHOLE;
                self.out.varint(offset)
            }
        };
        self.open_data = Some((frame, self.out.len));
        self.out.bytes(bytes);
        self.has_message |= !bytes.is_empty();
    }

    pub(crate) fn datagram(&mut self, bytes: &[u8]) -> bool {
        let fits = 1 + MAX_COUNT_LEN + bytes.len() <= self.room();
        if fits {
            self.begin(kind::DATAGRAM).counted(bytes);
            self.has_message = true;
        }
        fits
    }
}
