//! What a room's member and the relay say to each other, on a connection without a ticket.
#![allow(missing_docs)]

use super::code::RoomCode;
use super::member::{Member, MemberId, Profile, Text};
use super::relay_name::RelayName;
use crate::codec::{Malformed, Put, Reader, Wire, wire_enum, wire_struct};
use crate::ids::{Seat, SeatSet};
use crate::params::Params;
use crate::refusal::Refusal;

/// The longest line of chat, in bytes.
pub const MAX_CHAT: usize = 500;

/// A count, and up to `MAX` items.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct List<T, const MAX: u32 = 1024>(pub Vec<T>);

impl<'a, T: Wire<'a>, const MAX: u32> Wire<'a> for List<T, MAX> {
    fn write(&self, out: &mut Vec<u8>) {
        out.put(&(self.0.len() as u32));
        self.0.iter().for_each(|item| item.write(out));
    }

    fn read(reader: &mut Reader<'a>) -> Result<Self, Malformed> {
        let count = Some(reader.get()?).filter(|count| *count <= MAX);
        let items = 0..count.ok_or(Malformed("a list is too long"))?;
        items
            .map(|_| reader.get())
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

/// What the host decides.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RoomSettings {
    /// Those of the next match, but for its id and build.
    pub params: Params,
    /// A latecomer gets a free seat of a running match.
    pub drop_in: bool,
    /// Nobody new may enter.
    pub locked: bool,
}

impl Wire<'_> for RoomSettings {
    fn write(&self, out: &mut Vec<u8>) {
        // Parameters end where their bytes do, so they need a length.
        let mut params = Vec::new();
        params.put(&self.params);
        out.put(&params).put(&self.drop_in).put(&self.locked);
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, Malformed> {
        let params: Params = Reader::new(reader.get()?).get()?;
        // This is the host's choice and no default, so it stands if they hand the parameters back.
        let fewest = params.min_seats();
        Ok(Self {
            params: params.with_min_seats(fewest),
            drop_in: reader.get()?,
            locked: reader.get()?,
        })
    }
}

/// What a returning member remembers, for a relay that does not.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Memory {
    pub settings: RoomSettings,
    pub was_host: bool,
    pub was_ready: bool,
    /// It is back from the match of its ticket.
    pub is_back: bool,
}

wire_struct!(Memory {
    settings,
    was_host,
    was_ready,
    is_back
});

/// Which room a client wants.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Way {
    Create(RoomSettings),
    /// The game's room on an open relay, which is made if there is none.
    Open(RoomSettings),
    /// The same, for one who wants only a ticket. That room's match begins with the room.
    Seat(RoomSettings),
    /// The room of the ticket, which is brought back if it is not there, or else that of the code.
    Join {
        code: Option<RoomCode>,
        ticket: Option<String>,
        memory: Option<Memory>,
    },
}

wire_enum!(Way {
    0 => Create(settings),
    1 => Open(settings),
    2 => Seat(settings),
    3 => Join { code, ticket, memory },
});

/// Asks for a place in a room.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Enter {
    /// Random and secret. Whoever comes again with it is the same member.
    pub token: [u8; 16],
    pub game: String,
    pub build: String,
    pub profile: Profile,
    pub watches: bool,
    /// The relays for this client's tickets, as it reaches them: this one first.
    pub relays: List<RelayName, 8>,
    pub way: Way,
}

wire_struct!(Enter {
    token,
    game,
    build,
    profile,
    watches,
    relays,
    way
});

/// What a member may ask for. `round` is the number of matches that it knows the room to have started.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ask {
    Profile(Profile),
    Ready { round: u32, is_ready: bool },
    Seat(Option<Seat>),
    Chat(Text<MAX_CHAT>),
    Params(Params),
    Lock(bool),
    Remove(MemberId),
    Start { round: u32 },
}

wire_enum!(Ask {
    0 => Profile(profile),
    1 => Ready { round, is_ready },
    2 => Seat(seat),
    3 => Chat(text),
    4 => Params(params),
    5 => Remove(member),
    6 => Start { round },
    7 => Lock(locked),
});

/// From a client. The hello is that of every connection.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(clippy::large_enum_variant)] // Lives on the stack for one call.
pub enum RoomRequest {
    Hello {
        version: u32,
    },
    Enter(Enter),
    /// It is done unless one with as high a `number` has been.
    Ask {
        number: u32,
        ask: Ask,
    },
    /// Asks whether this relay has a copy of the ticket's room.
    Look {
        ticket: String,
    },
}

wire_enum!(RoomRequest {
    8 => Hello { version },
    64 => Enter(enter),
    65 => Ask { number, ask },
    66 => Look { ticket },
});

/// Of two copies of a room in one round, members move to that of the higher rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    /// How many matches the room has started.
    pub round: u32,
    /// How many of those who began the last one are connected.
    pub present: u32,
    /// Random.
    pub tiebreak: u32,
}

wire_struct!(Rank {
    round,
    present,
    tiebreak
});

/// How the room stands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RoomView {
    pub code: RoomCode,
    pub rank: Rank,
    pub is_playing: bool,
    pub host: Option<MemberId>,
    /// The seats whose players have yet to come to a room that was brought back.
    pub awaited: SeatSet,
    /// Every member, in the order in which they came.
    pub members: List<MemberId>,
    /// These, and what follows, are sent only if they are new to the connection.
    pub changed: List<Member>,
    pub settings: Option<RoomSettings>,
    pub ticket: Option<String>,
}

wire_struct!(RoomView {
    code,
    rank,
    is_playing,
    host,
    awaited,
    members,
    changed,
    settings,
    ticket
});

/// From the relay. A refusal to let in, or to keep, closes the connection.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(clippy::large_enum_variant)] // As above.
pub enum RoomNotice {
    View(RoomView),
    /// Answers each ask.
    Done {
        number: u32,
        denial: Option<Refusal>,
    },
    Chat {
        from: MemberId,
        text: Text<MAX_CHAT>,
    },
    /// Answers a look.
    Found(Option<Rank>),
}

wire_enum!(RoomNotice {
    64 => View(view),
    65 => Done { number, denial },
    66 => Chat { from, text },
    67 => Found(rank),
});
