//! From client to relay.

use super::transfer::{Fetch, SnapshotPiece, Voucher};
use crate::codec::{Malformed, Put, Reader, Wire, wire_enum, wire_struct};
use crate::description::Undescribed;
use crate::digest::Digest;
use crate::entry::Holder;
use crate::ids::{Epoch, Frame, Instance, SeatSet};
use crate::log::{Index, Position, Segment};
use crate::order::Order;
use crate::seal::{Ballot, Head, Withdrawals};

/// Asks a relay what it knows of the match, and offers it the client's log. It binds no one, takes
/// no seat, and lapses unless it is renewed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Offer {
    /// Where this relay stands among those that could take the match, from 0.
    pub rank: u8,
    /// The client would promise a new epoch now.
    pub willing: bool,
    /// Its relay asked it to move, and is still ticking.
    pub planned: bool,
    pub promised: Option<Ballot>,
    pub head: Option<Head>,
    /// From an earlier welcome. It shows that an expired ticket has been in the match.
    pub pass: Option<Digest>,
}

wire_struct!(Offer {
    rank,
    willing,
    planned,
    promised,
    head,
    pass
});

/// Takes the client's place in the match.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attach {
    /// The run of the match that `holder` and `position` belong to.
    pub instance: Option<Instance>,
    pub holder: Holder,
    /// The end of the client's log.
    pub position: Option<Position>,
}

wire_struct!(Attach {
    instance,
    holder,
    position
});

/// The client takes no more frames of a lower epoch from any other connection.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Promise<'a> {
    pub epoch: Epoch,
    pub attach: Attach,
    pub head: Option<Head>,
    /// The frames just before the head's seal, for the clients that lack them.
    pub tail: Option<Segment<'a>>,
}

wire_struct!(Promise<'a> { epoch, attach, head, tail });

/// What a client says of its state after a checksum frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ChecksumReport {
    pub frame: Frame,
    /// The start of the frame's hash.
    pub chain: [u8; 4],
    pub voucher: Voucher,
    pub can_donate: bool,
}

wire_struct!(ChecksumReport {
    frame,
    chain,
    voucher,
    can_donate
});

/// Everything that a client sends but commands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Request<'a> {
    /// The first message of a connection.
    Hello {
        version: u32,
    },
    Offer(Offer),
    Attach(Attach),
    Promise(Promise<'a>),
    /// Answers a welcome of `epoch`. The commands after it are numbered as that welcome said.
    Seated {
        epoch: Epoch,
    },
    Ready {
        data: &'a [u8],
    },
    Begin,
    /// Asks for this one of the match's pauses and resumes, which are counted together from 1. So a
    /// request that is repeated to another relay is still done once.
    Pause {
        change: u32,
    },
    Leave,
    Finish {
        result: &'a [u8],
    },
    /// How much of the log the client would vote with, and the next frame that the game has yet to execute.
    Progress {
        acked: Index,
        executed: Frame,
    },
    Checksum(ChecksumReport),
    /// The client has replaced the state that diverged; its checksums count again.
    Repaired,
    Side {
        to: Option<SeatSet>,
        bytes: &'a [u8],
    },
    Fetch(Fetch),
    History {
        segment: Option<Segment<'a>>,
    },
    NeedSnapshot {
        /// Of the state that the client has, for a donor to leave out; or empty.
        signature: Vec<u8>,
    },
    /// Answers a snapshot. After a bad one the relay asks another donor.
    SnapshotLoaded {
        good: bool,
    },
    Snapshot(SnapshotPiece<'a>),
    /// To a draining relay: the client can reach the relay that invites with this token.
    Successor {
        token: u64,
    },
    Withdrawals(Withdrawals),
    /// Follows the hello, from a game that knows its own build.
    Build {
        build: &'a str,
    },
    /// Asks for a speed. It is done unless the log has a request of this seat with as high a `number`.
    Speed {
        number: u32,
        percent: u32,
    },
    /// The speed that the client's machine can keep, while that is less than the chosen one. It
    /// lapses unless it is renewed.
    Sustains {
        percent: Option<u32>,
    },
    /// Whether the client has the saved game that the match starts from.
    HasSave {
        has: bool,
    },
    /// Part of that saved game. Its frame means nothing.
    SavePiece(SnapshotPiece<'a>),
    /// Part of the DEFLATE stream of a description, which was `asked` for as in `Notice::Describe`.
    Description {
        asked: Option<Frame>,
        piece: SnapshotPiece<'a>,
    },
    NoDescription {
        asked: Option<Frame>,
        why: Undescribed,
    },
}

wire_enum!(Request<'a> {
    8 => Hello { version },
    9 => Offer(offer),
    10 => Attach(attach),
    11 => Promise(promise),
    12 => Seated { epoch },
    13 => Ready { data },
    14 => Begin,
    15 => Pause { change },
    16 => Leave,
    17 => Finish { result },
    18 => Progress { acked, executed },
    19 => Checksum(report),
    20 => Repaired,
    21 => Side { to, bytes },
    22 => Fetch(fetch),
    23 => History { segment },
    24 => NeedSnapshot { signature },
    25 => SnapshotLoaded { good },
    26 => Snapshot(piece),
    28 => Successor { token },
    29 => Withdrawals(withdrawals),
    40 => Build { build },
    41 => Speed { number, percent },
    42 => Sustains { percent },
    43 => HasSave { has },
    44 => SavePiece(piece),
    60 => Description { asked, piece },
    61 => NoDescription { asked, why },
});

/// A message from a client. Tags 0 to 7 are a command's flags.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(clippy::large_enum_variant)] // Lives on the stack for one call; a box would allocate.
pub enum Up<'a> {
    Order(Order<'a>),
    Request(Request<'a>),
}

impl<'a> Wire<'a> for Up<'a> {
    fn write(&self, out: &mut Vec<u8>) {
        match self {
            Self::Order(order) => out.put(order),
            Self::Request(request) => out.put(request),
        };
    }

    fn read(reader: &mut Reader<'a>) -> Result<Self, Malformed> {
        match reader.clone().get::<u8>()? {
            ..8 => reader.get().map(Self::Order),
            _ => reader.get().map(Self::Request),
        }
    }
}
