//! The entries that make up a frame.

use std::fmt;

use crate::codec::{Malformed, Put, Reader, Wire, wire_enum, wire_struct};
use crate::digest::Digest;
use crate::ids::{Epoch, Frame, Seat};
use crate::speed::Speed;

/// Why a match ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EndReason {
    /// The players reported their results.
    Finished,
    /// Every player left, or none was connected for too long.
    Abandoned,
    /// Too few seats were ready when the load timeout passed, or too few were left to start.
    LoadTimeout,
    /// The match reached the relay's longest duration.
    TooLong,
    /// An operator ended it, or the relay shut down.
    Stopped,
    /// A replay stops before the end of its match, and so does not have the reason.
    Other,
}

wire_enum!(EndReason { 0 => Finished, 1 => Abandoned, 2 => LoadTimeout, 3 => TooLong, 4 => Stopped, 5 => Other });

impl fmt::Display for EndReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Finished => "the players finished it",
            Self::Abandoned => "no player was left",
            Self::LoadTimeout => "too few players finished loading in time",
            Self::TooLong => "it reached the longest duration",
            Self::Stopped => "the relay's operator stopped it",
            Self::Other => "the replay stops before the end of the match",
        })
    }
}

/// Why the relay took a seat out of a match.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RemovalReason {
    /// Its state diverged again after every repair.
    KeptDiverging,
    /// An operator kicked it.
    Kicked,
}

wire_enum!(RemovalReason { 0 => KeptDiverging, 1 => Kicked });

impl fmt::Display for RemovalReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::KeptDiverging => "its state kept diverging from the others'",
            Self::Kicked => "the relay's operator kicked it",
        })
    }
}

/// The run of a client that holds a seat. A seat's commands are numbered from 0 for each holder,
/// so that a restarted app never takes its predecessor's commands for its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Holder {
    /// Random, chosen by the client.
    pub id: u64,
    /// Counts the seat's holders from 1. It is 0 for a client that has had no welcome yet.
    pub generation: u32,
}

wire_struct!(Holder { id, generation });

/// One thing that happened in a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Entry<'a> {
    Start {
        seed: u64,
    },
    Joined {
        seat: Seat,
        holder: Holder,
        data: &'a [u8],
    },
    Command {
        seat: Seat,
        payload: &'a [u8],
    },
    /// A command that sets the seat's held input.
    Held {
        seat: Seat,
        payload: &'a [u8],
    },
    /// A command that came too late for its frame. It uses up its number.
    Discarded {
        seat: Seat,
    },
    Dropped {
        seat: Seat,
    },
    Returned {
        seat: Seat,
        holder: Holder,
    },
    Left {
        seat: Seat,
    },
    Removed {
        seat: Seat,
        reason: RemovalReason,
    },
    /// The seat has gained or lost its vote; the record that began that is committed.
    Settled {
        seat: Seat,
    },
    Paused {
        seat: Seat,
    },
    Resumed,
    Epoch {
        epoch: Epoch,
    },
    End {
        reason: EndReason,
        majority: bool,
    },
    /// The seat has reported its result. So that counts on any relay, even after it has left.
    Reported {
        seat: Seat,
        digest: Digest,
    },
    RefereeReported {
        digest: Digest,
    },
    /// The bytes of a report.
    Result {
        result: &'a [u8],
    },
    /// No more reports count, so the outcome follows from the log.
    Concluded,
    /// A seat that never joined has been given up.
    Withdrawn {
        seat: Seat,
    },
    /// A verdict on `frame` has named the seat, for the `strikes`th time in a row.
    Diverged {
        seat: Seat,
        frame: Frame,
        strikes: u32,
    },
    /// The checksums of `frame` had no majority.
    Disputed {
        frame: Frame,
    },
    /// Another second of a pause has passed.
    Heartbeat,
    /// A draining relay's last word: only the relay that gave this token may go on without a vote.
    Handover {
        successor: u64,
    },
    /// That relay's first word.
    TakenOver,
    /// The seat has asked to leave, and will once a pause has ended and its commands have run.
    Leaving {
        seat: Seat,
    },
    /// The seat's request for a speed has been taken. `number` rises with each of its requests.
    SpeedAsked {
        seat: Seat,
        number: u32,
    },
    /// The speed from this frame on. One that is not normal is said again wherever a game may go on
    /// from a snapshot: after a checksum frame, and after a pause.
    Speed(Speed),
    /// The pause that this frame ends has had its longest time.
    PauseExpired,
}

impl Entry<'_> {
    /// The seat that the entry is about.
    pub fn seat(&self) -> Option<Seat> {
        match *self {
            Self::Joined { seat, .. }
            | Self::Command { seat, .. }
            | Self::Held { seat, .. }
            | Self::Discarded { seat }
            | Self::Dropped { seat }
            | Self::Returned { seat, .. }
            | Self::Left { seat }
            | Self::Removed { seat, .. }
            | Self::Settled { seat }
            | Self::Reported { seat, .. }
            | Self::Withdrawn { seat }
            | Self::Leaving { seat }
            | Self::SpeedAsked { seat, .. }
            | Self::Diverged { seat, .. }
            | Self::Paused { seat } => Some(seat),
            _ => None,
        }
    }

    /// Whether it takes up one of its seat's command numbers. All others are rare.
    pub fn is_command(&self) -> bool {
        matches!(
            self,
            Self::Command { .. } | Self::Held { .. } | Self::Discarded { .. }
        )
    }
}

/// Commands are most of a log, so a first byte below 0x80 is both their tag and their seat.
impl<'a> Wire<'a> for Entry<'a> {
    fn write(&self, out: &mut Vec<u8>) {
        match self {
            Self::Command { seat, payload } => out.put(seat).put(payload),
            Self::Start { seed } => out.put(&0x80_u8).put(seed),
            Self::Joined { seat, holder, data } => {
                out.put(&0x81_u8).put(seat).put(holder).put(data)
            }
            Self::Held { seat, payload } => out.put(&0x82_u8).put(seat).put(payload),
            Self::Discarded { seat } => out.put(&0x83_u8).put(seat),
            Self::Dropped { seat } => out.put(&0x84_u8).put(seat),
            Self::Returned { seat, holder } => out.put(&0x85_u8).put(seat).put(holder),
            Self::Left { seat } => out.put(&0x86_u8).put(seat),
            Self::Removed { seat, reason } => out.put(&0x87_u8).put(seat).put(reason),
            Self::Settled { seat } => out.put(&0x88_u8).put(seat),
            Self::Paused { seat } => out.put(&0x89_u8).put(seat),
            Self::Resumed => out.put(&0x8a_u8),
            Self::Epoch { epoch } => out.put(&0x8b_u8).put(&epoch.round).put(&epoch.tiebreak),
            Self::End { reason, majority } => out.put(&0x8c_u8).put(reason).put(majority),
            Self::Reported { seat, digest } => out.put(&0x8d_u8).put(seat).put(digest),
            Self::RefereeReported { digest } => out.put(&0x8e_u8).put(digest),
            Self::Result { result } => out.put(&0x8f_u8).put(result),
            Self::Concluded => out.put(&0x90_u8),
            Self::Withdrawn { seat } => out.put(&0x91_u8).put(seat),
            Self::Diverged {
                seat,
                frame,
                strikes,
            } => out.put(&0x92_u8).put(seat).put(frame).put(strikes),
            Self::Disputed { frame } => out.put(&0x93_u8).put(frame),
            Self::Heartbeat => out.put(&0x94_u8),
            Self::Handover { successor } => out.put(&0x95_u8).put(successor),
            Self::TakenOver => out.put(&0x96_u8),
            Self::Leaving { seat } => out.put(&0x97_u8).put(seat),
            Self::SpeedAsked { seat, number } => out.put(&0xa0_u8).put(seat).put(number),
            Self::Speed(speed) => out.put(&0xa1_u8).put(speed),
            Self::PauseExpired => out.put(&0xa2_u8),
        };
    }

    fn read(r: &mut Reader<'a>) -> Result<Self, Malformed> {
        Ok(match r.get::<u8>()? {
            seat @ ..0x80 => Self::Command {
                seat: Seat(seat),
                payload: r.get()?,
            },
            0x80 => Self::Start { seed: r.get()? },
            0x81 => Self::Joined {
                seat: r.get()?,
                holder: r.get()?,
                data: r.get()?,
            },
            0x82 => Self::Held {
                seat: r.get()?,
                payload: r.get()?,
            },
            0x83 => Self::Discarded { seat: r.get()? },
            0x84 => Self::Dropped { seat: r.get()? },
            0x85 => Self::Returned {
                seat: r.get()?,
                holder: r.get()?,
            },
            0x86 => Self::Left { seat: r.get()? },
            0x87 => Self::Removed {
                seat: r.get()?,
                reason: r.get()?,
            },
            0x88 => Self::Settled { seat: r.get()? },
            0x89 => Self::Paused { seat: r.get()? },
            0x8a => Self::Resumed,
            0x8b => Self::Epoch {
                epoch: Epoch {
                    round: r.get()?,
                    tiebreak: r.get()?,
                    handovers: 0,
                },
            },
            0x8c => Self::End {
                reason: r.get()?,
                majority: r.get()?,
            },
            0x8d => Self::Reported {
                seat: r.get()?,
                digest: r.get()?,
            },
            0x8e => Self::RefereeReported { digest: r.get()? },
            0x8f => Self::Result { result: r.get()? },
            0x90 => Self::Concluded,
            0x91 => Self::Withdrawn { seat: r.get()? },
            0x92 => Self::Diverged {
                seat: r.get()?,
                frame: r.get()?,
                strikes: r.get()?,
            },
            0x93 => Self::Disputed { frame: r.get()? },
            0x94 => Self::Heartbeat,
            0x95 => Self::Handover {
                successor: r.get()?,
            },
            0x96 => Self::TakenOver,
            0x97 => Self::Leaving { seat: r.get()? },
            0xa0 => Self::SpeedAsked {
                seat: r.get()?,
                number: r.get()?,
            },
            0xa1 => Self::Speed(r.get()?),
            0xa2 => Self::PauseExpired,
            _ => return Err(Malformed("a frame holds an unknown kind of entry")),
        })
    }
}

/// The entries of a frame's body. An error is the last item.
pub fn entries(body: &[u8]) -> impl Iterator<Item = Result<Entry<'_>, Malformed>> + Clone {
    let mut reader = Reader::new(body);
    std::iter::from_fn(move || {
        let entry = (!reader.is_empty()).then(|| reader.get())?;
        if entry.is_err() {
            reader.rest();
        }
        Some(entry)
    })
}
