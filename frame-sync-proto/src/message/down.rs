//! From relay to client.

use super::transfer::{Fetch, SnapshotPiece, Voucher};
use crate::codec::{Malformed, Put, Reader, Wire, wire_enum, wire_struct};
use crate::digest::Digest;
use crate::entry::Holder;
use crate::ids::{Epoch, Frame, Instance, Seat, SeatSet};
use crate::log::{Chain, Position, Segment};
use crate::params::Setup;
use crate::refusal::Refusal;
use crate::report::{Outcome, SeatLink, Verdict};
use crate::seal::{Ballot, Seal, Sealed, Withdrawals};
use crate::sequencer::Rates;

/// What a relay knows of the match: its answer to every offer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Status {
    /// Nothing; a player's attach would create it.
    Unknown,
    /// It has yet to start. This many seats are waiting in it, or have been offering for a while.
    Lobby { reach: u8 },
    /// The relay carries it. `joined` lets a client judge whether rightfully.
    Running {
        instance: Instance,
        epoch: Epoch,
        joined: SeatSet,
        /// As in [`Roster`].
        majority: bool,
    },
    /// Other clients are offering its log.
    Recovering,
    /// The relay would take the match from its draining relay, if that one names this token.
    Inviting { token: u64 },
    /// The relay would not let this client in now.
    Declined(Refusal),
    /// This run of it ended here.
    Ended {
        instance: Instance,
        /// False if the match may have gone on elsewhere.
        is_final: bool,
        /// Where its log ends.
        end: Position,
        refusal: Refusal,
        outcome: Option<Outcome>,
    },
}

wire_enum!(Status {
    0 => Unknown,
    1 => Lobby { reach },
    2 => Running { instance, epoch, joined, majority },
    3 => Recovering,
    4 => Declined(refusal),
    5 => Ended { instance, is_final, end, refusal, outcome },
    6 => Inviting { token },
});

/// Where the frames that follow a welcome begin.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(clippy::large_enum_variant)] // There is one for each welcome.
pub enum Entrance {
    /// At the end of the client's log, or at frame 0 for a client without one.
    Continue(Position),
    /// After a recent seal. The client fetches what lies before.
    Sealed(Sealed),
    /// The same for a spectator, which needs no seal.
    Unsealed(Position),
}

wire_enum!(Entrance { 0 => Continue(position), 1 => Sealed(sealed), 2 => Unsealed(position) });

/// How the client's log relates to the relay's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resume {
    /// The client's log is known to differ from the relay's.
    pub forked: bool,
    pub entrance: Entrance,
}

wire_struct!(Resume { forked, entrance });

/// The client is in the match.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Welcome {
    pub setup: Setup,
    pub epoch: Epoch,
    pub rates: Rates,
    pub holder: Holder,
    pub next_command: u32,
    pub resume: Resume,
    /// For a spectator or referee, whom the log does not name, to show in its offers.
    pub pass: Option<Digest>,
    /// The body of frame 0, for a player with no log. The state that it makes is like a snapshot's.
    pub first_frame: Option<Vec<u8>>,
}

wire_struct!(Welcome {
    setup,
    epoch,
    rates,
    holder,
    next_command,
    resume,
    pass,
    first_frame
});

/// Every seat's link. It is sent unreliably, and again a second later.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Roster<'a> {
    /// The relay hears a majority of the voters. If not, the match may have moved.
    pub majority: bool,
    /// As in [`Status::Lobby`].
    pub reach: u8,
    /// Encoded [`SeatLink`]s.
    pub links: &'a [u8],
}

wire_struct!(Roster<'a> { majority, reach, links });

impl Roster<'_> {
    pub fn links(&self) -> impl Iterator<Item = SeatLink> {
        let mut reader = Reader::new(self.links);
        std::iter::from_fn(move || reader.get().ok()).take(Seat::LIMIT)
    }
}

/// What a client is to save its state for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SavePurpose {
    /// To send it to the relay, as a snapshot.
    Donate,
    /// To give its digest with the checksum, if the game has no checksum of its own. A donor does so too.
    Vouch,
    /// To write it to a file, for comparison with the snapshot that is coming.
    Dump,
}

wire_enum!(SavePurpose { 0 => Donate, 1 => Vouch, 2 => Dump });

/// Asks a client to save its state after `frame`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SaveOrder {
    pub frame: Frame,
    pub purpose: SavePurpose,
}

wire_struct!(SaveOrder { frame, purpose });

/// How a command that named a frame stood to that frame's close. It is sent unreliably.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timing {
    /// The command's number.
    pub command: u32,
    pub late: bool,
    /// By how much it was early or late, in tenths of a millisecond.
    pub by: u32,
}

wire_struct!(Timing { command, late, by });

impl Timing {
    const UNITS_A_SECOND: f64 = 10_000.0;

    /// For a command that was `early` by so many seconds; late, if that is negative.
    pub fn new(command: u32, early: f64) -> Self {
        let (late, by) = (
            early < 0.0,
            (early * Self::UNITS_A_SECOND).floor().abs() as u32,
        );
        Self { command, late, by }
    }

    pub fn early(self) -> f64 {
        f64::from(self.by) / Self::UNITS_A_SECOND * if self.late { -1.0 } else { 1.0 }
    }
}

/// Everything that a relay sends but frames.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(clippy::large_enum_variant)] // As for `Down`.
pub enum Notice<'a> {
    Status(Status),
    /// Asks for a promise, with the frames from `tail_from` on.
    Propose {
        ballot: Ballot,
        tail_from: Frame,
    },
    Welcome(Welcome),
    Roster(Roster<'a>),
    Verdict(Verdict),
    Outcome(Outcome),
    /// The relay is draining: offer the match to the others.
    Move,
    /// The match allows no pause, or the seat has used up its own.
    PauseDenied,
    /// From a player, or from the referee.
    Side {
        from: Option<Seat>,
        bytes: &'a [u8],
    },
    Fetch(Fetch),
    /// Answers the fetch of the frames before `before`.
    History {
        before: Position,
        segment: Option<Segment<'a>>,
    },
    Save(SaveOrder),
    Snapshot {
        chain: Chain,
        voucher: Voucher,
        piece: SnapshotPiece<'a>,
    },
    NoSnapshot {
        /// Why asking again would be in vain, if it would.
        for_good: Option<Refusal>,
    },
    Ticket {
        ticket: &'a str,
    },
    /// The records since the last frame, from `offset` bytes on.
    Records {
        offset: u32,
        entries: Vec<u8>,
        seal: Seal,
    },
    /// The client's seat is out of the match, and the relay needs its vote no more.
    Dismissed(Refusal),
    Withdrawals(Withdrawals),
    Timing(Timing),
    /// Another seat's stamped input, ahead of its frame. It is sent unreliably, and binds no one.
    Preview {
        seat: Seat,
        frame: Frame,
        input: &'a [u8],
    },
    /// Asks for the saved game that the match starts from.
    SendSave,
    /// Part of that saved game. Its frame means nothing.
    SavePiece(SnapshotPiece<'a>),
    /// Comes before the order to donate the state after `frame`, if its receiver has a state like it.
    Signature {
        frame: Frame,
        signature: Vec<u8>,
    },
    /// Asks for a description of the confirmed state after `frame`, or else of the present one.
    Describe {
        frame: Option<Frame>,
    },
    /// An operator is watching, so keep a description of each checksum frame before this one.
    Watched {
        until: Frame,
    },
}

wire_enum!(Notice<'a> {
    8 => Status(status),
    9 => Propose { ballot, tail_from },
    10 => Welcome(welcome),
    11 => Roster(roster),
    12 => Verdict(verdict),
    13 => Outcome(outcome),
    14 => Move,
    15 => PauseDenied,
    16 => Side { from, bytes },
    17 => Fetch(fetch),
    18 => History { before, segment },
    19 => Save(order),
    20 => Snapshot { chain, voucher, piece },
    21 => NoSnapshot { for_good },
    22 => Ticket { ticket },
    23 => Records { offset, entries, seal },
    24 => Dismissed(refusal),
    25 => Withdrawals(withdrawals),
    26 => Timing(timing),
    27 => Preview { seat, frame, input },
    40 => SendSave,
    41 => SavePiece(piece),
    60 => Signature { frame, signature },
    61 => Describe { frame },
    62 => Watched { until },
});

/// A message from a relay.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(clippy::large_enum_variant)] // Lives on the stack for one call; a box would allocate.
pub enum Down<'a> {
    /// The next frame. Frames come in order, so they carry no number: an empty one is one byte.
    Frame {
        seal: Option<Seal>,
        body: &'a [u8],
    },
    Notice(Notice<'a>),
}

impl<'a> Wire<'a> for Down<'a> {
    fn write(&self, out: &mut Vec<u8>) {
        match self {
            Self::Frame { seal, body } => out.put(seal).extend_from_slice(body),
            Self::Notice(notice) => notice.write(out),
        }
    }

    fn read(reader: &mut Reader<'a>) -> Result<Self, Malformed> {
        match reader.clone().get::<u8>()? {
            0 | 1 => Ok(Self::Frame {
                seal: reader.get()?,
                body: reader.rest(),
            }),
            _ => reader.get().map(Self::Notice),
        }
    }
}
