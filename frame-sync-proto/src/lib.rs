#![doc = include_str!("../README.md")]

mod checkpoint;
mod claims;
mod codec;
mod crc;
mod description;
mod desync_dump;
mod digest;
mod entry;
mod ids;
#[doc(hidden)]
pub mod lan;
mod log;
mod message;
mod order;
mod params;
mod period;
mod quorum;
mod refusal;
mod replay;
mod replica;
mod report;
mod room;
mod run;
mod saved_game;
mod seal;
mod secret;
mod sequencer;
mod speed;
mod ticket;
#[cfg(feature = "transport")]
#[doc(hidden)]
pub mod transport;
mod view;
mod web_url;

pub use claims::Claims;
pub use digest::SaveId;
pub use entry::{EndReason, RemovalReason};
pub use ids::{Epoch, Frame, Instance, Role, Seat, SeatSet};
pub use params::Params;
pub use refusal::{Refusal, RefusalKind};
pub use replay::{Replay, ReplayCommand, ReplayError, ReplayFlaw};
pub use report::{Outcome, OutcomeKind, SeatLink, SeatState, Verdict, VerdictKind};
pub use room::{Member, MemberId, RoomCode, RoomCodeError};
pub use saved_game::{SaveError, SavedGame};
pub use secret::{Secret, SecretError};
pub use speed::SpeedBy;
pub use ticket::{Ticket, TicketError};

/// For the relay and client crates of the same version. The bytes that these items read and write
/// are stable; the items are not.
#[doc(hidden)]
pub mod internal {
    pub use crate::checkpoint::{Checkpoint, SeatRecord, Standing};
    pub use crate::claims::{params_from_json, params_to_json};
    pub use crate::codec::{Malformed, Put, Reader, Wire};
    pub use crate::description::*;
    pub use crate::desync_dump::{DesyncDump, DumpError};
    pub use crate::digest::Digest;
    pub use crate::entry::{Entry, Holder, entries};
    pub use crate::log::{Chain, Index, Log, Position, Segment};
    pub use crate::message::*;
    pub use crate::order::{Order, OrderKind};
    pub use crate::params::Setup;
    pub use crate::quorum::Voters;
    pub use crate::refusal::close_code;
    pub use crate::replay::ReplayEncoder;
    pub use crate::replica::Replica;
    pub use crate::room::{
        Ask, Enter, List, MAX_CHAT, MatchName, Memory, Profile, Rank, RelayName, RoomNotice,
        RoomRequest, RoomSettings, RoomView, Text, Way,
    };
    pub use crate::run::Run;
    pub use crate::saved_game::SaveHeader;
    pub use crate::seal::{Ballot, Head, Seal, SealKey, Sealed, Tip, Withdrawals};
    pub use crate::sequencer::{Overrun, Rates, Replaced, Sequencer};
    pub use crate::speed::Speed;
    pub use crate::ticket::{Identity, route};
    #[cfg(feature = "transport")]
    pub use crate::transport;
    pub use crate::view::{Proposer, Term, Voter, best_tip};
    pub use crate::web_url::WebUrl;
}
