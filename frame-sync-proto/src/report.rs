//! What a relay reports about a match, outside its frames. None of it may steer a simulation.

use std::fmt;
use std::time::Duration;

use crate::codec::{Malformed, Put, Reader, Wire, wire_enum, wire_struct};
use crate::entry::EndReason;
use crate::ids::{Frame, Seat, SeatSet};

/// What the relay made of checksums that differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum VerdictKind {
    /// The seats named differ from the majority, or from the referee. They repair themselves.
    Diverged,
    /// Every connected player reported, and no checksum has a majority. The match plays on.
    Disputed,
    /// The checksums that came in time differ, and too few came to tell who is right.
    Inconclusive,
}

wire_enum!(VerdictKind { 0 => Diverged, 1 => Disputed, 2 => Inconclusive });

/// The relay's finding about a frame after which the players' states differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Verdict {
    /// The checksum frame. The fault lies between the one before and this one.
    pub frame: Frame,
    /// The finding.
    pub kind: VerdictKind,
    /// The seats that diverged; without a majority, all that reported.
    pub seats: SeatSet,
}

wire_struct!(Verdict { frame, kind, seats });

impl Verdict {
    #[doc(hidden)]
    pub fn new(frame: Frame, kind: VerdictKind, seats: SeatSet) -> Self {
        Self { frame, kind, seats }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list: Vec<String> = self.seats.iter().map(|seat| seat.to_string()).collect();
        let noun = if list.len() == 1 { "seat" } else { "seats" };
        let (frame, list) = (self.frame, list.join(", "));
        match self.kind {
            VerdictKind::Diverged => write!(f, "{noun} {list} diverged at frame {frame}"),
            VerdictKind::Disputed => write!(f, "frame {frame} is disputed between {noun} {list}"),
            VerdictKind::Inconclusive => {
                write!(
                    f,
                    "frame {frame} is inconclusive: {noun} {list} differ, the rest are silent"
                )
            }
        }
    }
}

/// How far the players agree about a match's result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OutcomeKind {
    /// The referee, or a majority of the players, reported one result.
    Agreed,
    /// The reports differ, and none has a majority.
    Disputed,
    /// Too few players reported.
    Abandoned,
    /// The relay cannot know whether the match went on elsewhere, so this says nothing of how it
    /// came out.
    Unknown,
    /// Those who stayed reported one result, and the others, too many for a majority, were gone.
    Forfeit,
}

wire_enum!(OutcomeKind { 0 => Agreed, 1 => Disputed, 2 => Abandoned, 3 => Unknown, 4 => Forfeit });

impl OutcomeKind {
    /// `agreed`, `forfeit`, `disputed`, `abandoned` or `unknown`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Agreed => "agreed",
            Self::Disputed => "disputed",
            Self::Abandoned => "abandoned",
            Self::Unknown => "unknown",
            Self::Forfeit => "forfeit",
        }
    }
}

/// How a match came out.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Outcome {
    /// How far the players agree.
    pub kind: OutcomeKind,
    /// Why the match ended.
    pub reason: EndReason,
    /// The agreed result.
    pub result: Option<Vec<u8>>,
    /// The seats that reported another result than the agreed one.
    pub dissenters: SeatSet,
    /// Whether checksums were disputed during the match.
    pub flagged: bool,
}

wire_struct!(Outcome {
    kind,
    reason,
    result,
    dissenters,
    flagged
});

impl Outcome {
    #[doc(hidden)]
    pub fn new(kind: OutcomeKind, reason: EndReason, result: Option<Vec<u8>>) -> Self {
        Self {
            kind,
            reason,
            result,
            dissenters: SeatSet::EMPTY,
            flagged: false,
        }
    }
}

/// What a seat is doing, as the relay sees it now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SeatState {
    /// Nobody has it.
    Free,
    /// Connected, and not ready yet.
    Loading,
    /// Waiting for the start.
    Ready,
    /// In the match.
    Playing,
    /// In the match, but not heard from for over two seconds.
    Silent,
    /// Waiting for a snapshot, or replaying the match after it diverged.
    Repairing,
    /// Without a connection; it may return.
    Dropped,
    /// It has left, or was removed.
    Gone,
}

wire_enum!(SeatState {
    0 => Free, 1 => Loading, 2 => Ready, 3 => Playing, 4 => Silent, 5 => Repairing, 6 => Dropped,
    7 => Gone
});

/// One seat's connection, as every client is told once a second.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SeatLink {
    /// The seat.
    pub seat: Seat,
    /// What it is doing.
    pub state: SeatState,
    /// Its round trip to the relay, in whole milliseconds up to 16 s.
    pub ping: Duration,
    /// The share of its packets that are lost, in the worse direction, from 0 to 100.
    pub loss_percent: u8,
    /// How many frames its game is behind the relay, up to 16,383.
    pub lag: u32,
    /// Whether its machine cannot run the game at the speed that was chosen.
    pub slow: bool,
}

impl SeatLink {
    /// What two bytes hold, so that 128 seats fit into one datagram.
    const MOST: u32 = 0x3fff;

    #[doc(hidden)]
    pub fn new(seat: Seat, state: SeatState) -> Self {
        Self {
            seat,
            state,
            ping: Duration::ZERO,
            loss_percent: 0,
            lag: 0,
            slow: false,
        }
    }
}

impl Wire<'_> for SeatLink {
    fn write(&self, out: &mut Vec<u8>) {
        let ping = self.ping.as_millis().min(Self::MOST.into()) as u32;
        out.put(&self.seat)
            .put(&self.state)
            .put(&ping)
            .put(&(self.loss_percent.min(100) | u8::from(self.slow) << 7));
        out.put(&self.lag.min(Self::MOST));
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, Malformed> {
        let (seat, state, ping) = (reader.get()?, reader.get()?, reader.get::<u32>()?);
        let loss_and_slow: u8 = reader.get()?;
        Ok(Self {
            seat,
            state,
            ping: Duration::from_millis(ping.into()),
            loss_percent: loss_and_slow & 0x7f,
            lag: reader.get()?,
            slow: loss_and_slow >> 7 == 1,
        })
    }
}
