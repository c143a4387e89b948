//! From relay to client.

use super::{Fetch, SnapshotPiece};
use crate::codec::{Malformed, Put, Reader, Wire, wire_enum, wire_struct};
use crate::entry::Holder;
use crate::ids::{Epoch, Frame, Instance, Seat, SeatSet};
use crate::log::{Chain, Position, Segment};
use crate::params::Setup;
use crate::refusal::Refusal;
use crate::report::{Outcome, SeatLink, Verdict};
use crate::seal::{Ballot, Seal, Sealed};
use crate::sequencer::Rates;

/// What a relay knows of the match: its answer to every offer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Status {
    /// Nothing; a player's attach would create it.
    Unknown,
    /// It has yet to start, and this many seats are waiting.
    Lobby { waiting: u8 },
    /// The relay carries it. `joined` lets a client judge whether rightfully.
    Running {
        instance: Instance,
        epoch: Epoch,
        joined: SeatSet,
    },
    /// Other clients are offering its log.
    Recovering,
    /// The relay would not let this client in now.
    Declined(Refusal),
    /// This run of it ended here.
    Ended {
        instance: Instance,
        /// False if the match may have gone on elsewhere.
        is_final: bool,
        refusal: Refusal,
        outcome: Option<Outcome>,
    },
}

wire_enum!(Status {
    0 => Unknown,
    1 => Lobby { waiting },
    2 => Running { instance, epoch, joined },
    3 => Recovering,
    4 => Declined(refusal),
    5 => Ended { instance, is_final, refusal, outcome },
});

/// Where the frames that follow a welcome begin.
#[derive(Clone, Debug, PartialEq, Eq)]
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
}

wire_struct!(Welcome {
    setup,
    epoch,
    rates,
    holder,
    next_command,
    resume
});

/// Every seat's link. It is sent unreliably, and again a second later.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Roster<'a> {
    /// The relay hears a majority of the voters. If not, the match may have moved.
    pub majority: bool,
    /// Encoded [`SeatLink`]s.
    pub links: &'a [u8],
}

wire_struct!(Roster<'a> { majority, links });

impl Roster<'_> {
    pub fn links(&self) -> impl Iterator<Item = SeatLink> {
        let mut reader = Reader::new(self.links);
        std::iter::from_fn(move || reader.get().ok()).take(Seat::LIMIT)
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
    /// Save the state after `frame`: to donate it, or to compare with the snapshot that is coming.
    Save {
        frame: Frame,
        donate: bool,
    },
    Snapshot {
        chain: Chain,
        checksum: u64,
        piece: SnapshotPiece<'a>,
    },
    NoSnapshot,
    Ticket {
        ticket: &'a str,
    },
    Unknown,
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
    19 => Save { frame, donate },
    20 => Snapshot { chain, checksum, piece },
    21 => NoSnapshot,
    22 => Ticket { ticket },
} else Unknown);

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
