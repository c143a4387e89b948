//! The frames inside an encrypted packet: how they are read, and how they read in a log.

use std::fmt;
use std::ops::Range;

use super::Violation;
use super::cursor::Reader;
use crate::Channel;
use crate::time::{MS, Nanos};

/// The first byte of each frame, and the flags in it.
pub(super) mod kind {
    pub(crate) const PADDING: u8 = 0x00;
    pub(crate) const PING: u8 = 0x01;
    pub(crate) const REPORT: u8 = 0x02;
    pub(crate) const REPORT_WITH_ECHO: u8 = 0x03;
    pub(crate) const HEARD_WHOLE: u8 = 0x04;
    pub(crate) const DATAGRAM: u8 = 0x05;
    pub(crate) const CHALLENGE: u8 = 0x06;
    pub(crate) const RESPONSE: u8 = 0x07;
    pub(crate) const ACCEPT: u8 = 0x08;
    pub(crate) const CLOSE: u8 = 0x09;
    pub(crate) const CLOSED: u8 = 0x0a;
    pub(crate) const PATH: u8 = 0x10;
    pub(crate) const PATH_ALWAYS: u8 = 0x04;
    pub(crate) const PATH_ID: u8 = 0x03;
    pub(crate) const HEARD: u8 = 0x20;
    pub(crate) const ACK: u8 = 0x40;
    pub(crate) const ACK_WHOLE: u8 = 0x50;
    pub(crate) const RESERVED: u8 = 0x60;
    pub(crate) const DATA: u8 = 0x80;
    pub(crate) const DATA_ASKS: u8 = 0x40;
    pub(crate) const DATA_WHOLE: u8 = 0x20;
    pub(crate) const DATA_COUNTED: u8 = 0x10;
    pub(crate) const CHANNEL: u8 = 0x0f;
}

/// The unit of a report's clock, which wraps after 16.8 s.
pub(crate) const STAMP_UNIT: Nanos = 256_000;
pub(crate) const HEARD_BITS: u32 = 13;
pub(crate) const OFFSET_BITS: u32 = 16;

/// A number that travels whole, or as its low bits where the reader can tell the rest.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Number {
    Low(u64),
    Whole(u64),
}

impl Number {
    pub(crate) fn new(value: u64, whole: bool) -> Self {
        if whole {
            Self::Whole(value)
        } else {
            Self::Low(value)
        }
    }
}

/// Bytes of a reliable channel. None at all ask for an ack, with credit, at once.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Data<'a> {
    pub(crate) channel: Channel,
    pub(crate) offset: Number,
    pub(crate) asks: bool,
    pub(crate) bytes: &'a [u8],
}

/// What the receiver of a reliable channel holds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ack<'a> {
    pub(crate) channel: Channel,
    /// It holds every byte before this offset.
    pub(crate) through: Number,
    /// The offset up to which it lets the sender go; 0 if that is not stated.
    pub(crate) credit: u64,
    pub(crate) ranges: AckRanges<'a>,
}

/// The ranges that a receiver holds beyond a gap, in rising order.
#[derive(Clone, Copy, Debug)]
pub(crate) struct AckRanges<'a> {
    input: Reader<'a>,
    end: u64,
}

impl Iterator for AckRanges<'_> {
    type Item = Range<u64>;

    fn next(&mut self) -> Option<Range<u64>> {
        let start = self.end.checked_add(self.input.varint()? + 1)?;
        self.end = start.checked_add(self.input.varint()? + 1)?;
        Some(start..self.end)
    }
}

/// What became of 16 packets in a row on one path.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Receipt {
    /// The low bits of the last one's sequence number.
    pub(crate) last: u8,
    /// A bit for each that has not arrived, with the last in the lowest place.
    pub(crate) missing: u16,
    /// Whether packets have lately overtaken each other.
    pub(crate) reorders: bool,
}

impl Receipt {
    /// Only the remainder of `last` by this travels.
    pub(crate) const SPAN: u8 = 128;
}

/// What a side has measured of the packets that come to it on one path.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Report {
    /// The sender's clock.
    pub(crate) stamp: u16,
    /// The last stamp that the sender received, plus the time since.
    pub(crate) echo: Option<u16>,
    pub(crate) receipt: Receipt,
    /// How long they stand in a queue.
    pub(crate) queue: Nanos,
    /// How long a byte takes at the narrowest point; 0 if too little to tell.
    pub(crate) byte_time: Nanos,
}

impl Report {
    pub(super) const QUEUE_UNIT: Nanos = 8 * MS;
    pub(crate) const BYTE_TIME_UNIT: Nanos = 2_000;

    fn read(has_echo: bool, input: &mut Reader<'_>) -> Option<Self> {
        let stamp = input.u16()?;
        let echo = if has_echo { Some(input.u16()?) } else { None };
        let (last, missing, [queue, byte_time]) = (input.u8()?, input.u16()?, input.array()?);
        Some(Self {
            stamp,
            echo,
            receipt: Receipt {
                last: last % Receipt::SPAN,
                missing,
                reorders: last >= Receipt::SPAN,
            },
            queue: Nanos::from(queue) * Self::QUEUE_UNIT,
            byte_time: Nanos::from(byte_time) * Self::BYTE_TIME_UNIT,
        })
    }
}

/// The first frame of every packet of a connection that has several paths.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PathTag {
    /// The client's number for the path.
    pub(crate) id: u8,
    /// Whether the client wants urgent data on two paths at all times.
    pub(crate) always: bool,
    /// The low bits of the packet's place among those sent on this path.
    pub(crate) sequence: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CloseKind {
    Closed = 0,
    Refused = 1,
    Full = 2,
    Violation = 3,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Close<'a> {
    pub(crate) kind: CloseKind,
    pub(crate) code: u16,
    pub(crate) reason: &'a [u8],
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Frame<'a> {
    Padding,
    Ping,
    /// The highest packet number that the sender has received on this path.
    Heard(Number),
    Report(Report),
    Ack(Ack<'a>),
    Data(Data<'a>),
    Datagram(&'a [u8]),
    Challenge([u8; 8]),
    Response([u8; 8]),
    Accept,
    Close(Close<'a>),
    Closed,
}

impl<'a> Frame<'a> {
    /// Whether it holds a message, or part of one.
    pub(crate) fn has_message(&self) -> bool {
        match self {
            Self::Data(data) => !data.bytes.is_empty(),
            other => matches!(other, Self::Datagram(_)),
        }
    }

    fn read(first: u8, input: &mut Reader<'a>) -> Option<Self> {
        use kind::*;
        Some(match first {
            DATA.. => Self::Data(read_data(first, input)?),
            RESERVED.. => return None,
            ACK.. => Self::Ack(read_ack(first, input)?),
            HEARD.. => Self::Heard(Number::Low(
                u16::from_be_bytes([first - HEARD, input.u8()?]).into(),
            )),
            PADDING => Self::Padding,
            PING => Self::Ping,
            REPORT | REPORT_WITH_ECHO => Self::Report(Report::read(first != REPORT, input)?),
            HEARD_WHOLE => Self::Heard(Number::Whole(input.varint()?)),
            DATAGRAM => Self::Datagram(input.counted()?),
            CHALLENGE => Self::Challenge(input.array()?),
            RESPONSE => Self::Response(input.array()?),
            ACCEPT => Self::Accept,
            CLOSE => Self::Close(read_close(input)?),
            CLOSED => Self::Closed,
            _ => return None,
        })
    }
}

fn read_offset(whole: bool, input: &mut Reader<'_>) -> Option<Number> {
    match whole {
        true => input.varint().map(Number::Whole),
        false => input.u16().map(|low| Number::Low(low.into())),
    }
}

fn read_data<'a>(first: u8, input: &mut Reader<'a>) -> Option<Data<'a>> {
    Some(Data {
        channel: Channel::from_wire(first & kind::CHANNEL),
        offset: read_offset(first & kind::DATA_WHOLE != 0, input)?,
        asks: first & kind::DATA_ASKS != 0,
        bytes: if first & kind::DATA_COUNTED != 0 {
            input.counted()?
        } else {
            input.rest()
        },
    })
}

fn read_ack<'a>(first: u8, input: &mut Reader<'a>) -> Option<Ack<'a>> {
    let through = read_offset(first >= kind::ACK_WHOLE, input)?;
    let (end, credit, input) = match through {
        Number::Low(_) => (0, 0, Reader(&[])),
        Number::Whole(end) => (end, end + input.varint()?, Reader(input.counted()?)),
    };
    Some(Ack {
        channel: Channel::from_wire(first & kind::CHANNEL),
        through,
        credit,
        ranges: AckRanges { input, end },
    })
}

fn read_close<'a>(input: &mut Reader<'a>) -> Option<Close<'a>> {
    let kind = match input.u8()? {
        0 => CloseKind::Closed,
        1 => CloseKind::Refused,
        2 => CloseKind::Full,
        3 => CloseKind::Violation,
        _ => return None,
    };
    Some(Close {
        kind,
        code: input.u16()?,
        reason: input.counted()?,
    })
}

/// The frames of a decrypted packet.
#[derive(Clone, Copy)]
pub(crate) struct Frames<'a> {
    pub(crate) tag: Option<PathTag>,
    input: Reader<'a>,
    /// A bit for each channel that has had its ack.
    acked: u16,
}

impl<'a> Frames<'a> {
    pub(crate) fn new(payload: &'a [u8]) -> Self {
        use kind::{PATH, PATH_ALWAYS, PATH_ID};
        let (tag, rest) = match *payload {
            [first, high, low, ref rest @ ..] if first & !(PATH_ALWAYS | PATH_ID) == PATH => {
                let tag = PathTag {
                    id: first & PATH_ID,
                    always: first & PATH_ALWAYS != 0,
                    sequence: u16::from_be_bytes([high, low]),
                };
                (Some(tag), rest)
            }
            _ => (None, payload),
        };
        let input = Reader(rest);
        Self {
            tag,
            input,
            acked: 0,
        }
    }

    fn check(&mut self, frame: Option<Frame<'a>>) -> Result<Frame<'a>, Violation> {
        // An ack costs a walk over the send queue, so a packet may not be packed with them.
        if let Some(Frame::Ack(ack)) = frame {
            let before = self.acked;
            self.acked |= 1 << ack.channel.to_wire();
            if self.acked == before {
                return Err(Violation("a packet has two acks for one channel"));
            }
        }
        frame.ok_or(Violation("a frame is unknown or cut short"))
    }
}

impl<'a> Iterator for Frames<'a> {
    type Item = Result<Frame<'a>, Violation>;

    fn next(&mut self) -> Option<Self::Item> {
        let frame = Frame::read(self.input.u8()?, &mut self.input);
        Some(self.check(frame).inspect_err(|_| self.input.0 = &[]))
    }
}

impl fmt::Display for Frames<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(PathTag { id, sequence, .. }) = self.tag {
            write!(f, "path {id} ~{sequence}; ")?;
        }
        for (index, frame) in self.enumerate() {
            f.write_str(if index == 0 { "" } else { "; " })?;
            match frame {
                Ok(frame) => write!(f, "{frame}")?,
                Err(Violation(reason)) => f.write_str(reason)?,
            }
        }
        Ok(())
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Low(low) => write!(f, "~{low}"),
            Self::Whole(whole) => write!(f, "{whole}"),
        }
    }
}

/// Messages show only by their length: a log is no place for what was encrypted.
impl fmt::Display for Frame<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Padding => f.write_str("padding"),
            Self::Ping => f.write_str("ping"),
            Self::Heard(number) => write!(f, "heard {number}"),
            Self::Report(report) => {
                let (lost, queue) = (report.receipt.missing.count_ones(), report.queue / MS);
                let micros = report.byte_time / 1_000;
                write!(f, "report lost {lost}/16 queue {queue} ms {micros} us/B")
            }
            Self::Ack(mut ack) => {
                write!(f, "ack {} through {}", ack.channel, ack.through)?;
                (ack.ranges).try_for_each(|range| write!(f, " and {range:?}"))?;
                match ack.credit {
                    0 => Ok(()),
                    credit => write!(f, " credit {credit}"),
                }
            }
            Self::Data(data) => {
                let (len, quiet) = (data.bytes.len(), if data.asks { "" } else { " quiet" });
                write!(f, "data {} at {} {len} B{quiet}", data.channel, data.offset)
            }
            Self::Datagram(bytes) => write!(f, "datagram {} B", bytes.len()),
            Self::Challenge(_) => f.write_str("path challenge"),
            Self::Response(_) => f.write_str("path response"),
            Self::Accept => f.write_str("accept"),
            Self::Close(Close { kind, code, reason }) => {
                let reason = String::from_utf8_lossy(reason);
                write!(f, "close {kind:?} code {code} {reason:?}")
            }
            Self::Closed => f.write_str("closed"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Frames;

    #[test]
    fn a_packet_reads_as_text_without_its_messages() {
        let frames: [&[u8]; 7] = [
            &[0x11, 0, 9],
            &[0x21, 0x02],
            &[0x02, 0, 0, 57, 0, 5, 3, 4],
            &[0x58, 10, 90, 2, 4, 9],
            &[0x09, 1, 0, 7, 2, b'a', b'\n'],
            &[0x91, 0, 6, 3, 2, b'g', b'o'],
            &[0x60],
        ];
        assert_eq!(
            Frames::new(&frames.concat()).to_string(),
            "path 1 ~9; heard ~258; report lost 2/16 queue 24 ms 8 us/B; \
             ack bulk 0 through 10 and 15..25 credit 100; close Refused code 7 \"a\\n\"; \
             data urgent 1 at ~6 3 B quiet; a frame is unknown or cut short"
        );
    }
}
