//! What a relay tells its owner.

use std::net::SocketAddr;
use std::path::PathBuf;

use frame_sync_proto::internal::{Digest, MatchName};
use frame_sync_proto::{EndReason, Epoch, Instance, Outcome, Refusal, Seat, SeatSet, Verdict};
use serde::{Serialize, Serializer};

use super::tombstones::Tombstone;

/// Something that happened on a relay. Match ids are the backend's text: escape them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Event {
    /// The first player has come.
    #[non_exhaustive]
    Opened {
        /// The match.
        match_id: String,
    },
    /// Frame 0 has closed.
    #[non_exhaustive]
    Started {
        /// The match.
        match_id: String,
        /// This run of it.
        instance: Instance,
    },
    /// The relay has taken over a match from its clients' log.
    #[non_exhaustive]
    Recovered {
        /// The match.
        match_id: String,
        /// This run of it.
        instance: Instance,
        /// The epoch that it goes on in.
        epoch: Epoch,
    },
    /// Checksums differed.
    #[non_exhaustive]
    Verdict {
        /// The match.
        match_id: String,
        /// What the relay made of it.
        verdict: Verdict,
    },
    /// The removal of a seat that [`Relay::kick`](crate::Relay::kick) asked for is committed: no
    /// change of relay undoes it.
    #[non_exhaustive]
    Kicked {
        /// The match.
        match_id: String,
        /// The seat.
        seat: Seat,
    },
    /// The end that [`Relay::end`](crate::Relay::end) asked for is committed.
    #[non_exhaustive]
    Stopped {
        /// The match.
        match_id: String,
    },
    /// A match has come out.
    Result(MatchResult),
    /// The relay no longer carries the match: it is over, or has moved.
    #[non_exhaustive]
    Closed {
        /// The match.
        match_id: String,
    },
    /// The next bytes of a match's replay file. A server with a directory for them writes them itself.
    #[non_exhaustive]
    Replay {
        /// The match.
        match_id: String,
        /// This run of it.
        instance: Instance,
        /// The epoch in which the relay began the file.
        epoch: Epoch,
        /// What to append.
        bytes: Vec<u8>,
        /// Whether the file ends with these.
        last: bool,
    },
    /// A [`Server`](crate::Server) has written the last of a replay.
    #[non_exhaustive]
    Recorded {
        /// The match.
        match_id: String,
        /// The file.
        path: PathBuf,
    },
    /// A [`Server`](crate::Server) could not write a replay, which stops there. The match goes on.
    #[non_exhaustive]
    RecordFailed {
        /// The match.
        match_id: String,
        /// The file.
        path: PathBuf,
        /// What went wrong.
        cause: String,
    },
    /// A client was turned away.
    #[non_exhaustive]
    Refused {
        /// Where it came from.
        address: SocketAddr,
        /// Why.
        refusal: Refusal,
    },
}

/// The result that one seat reported.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SeatReport {
    /// The seat.
    pub seat: Seat,
    /// What it reported.
    pub result: Vec<u8>,
}

/// How a match came out. It serialises as the JSON that the program prints and posts.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MatchResult {
    /// The match.
    pub match_id: String,
    /// This run of it.
    pub instance: Instance,
    /// The epoch that it ended in.
    pub epoch: Epoch,
    /// Whether a majority of the players was present at the end.
    pub majority: bool,
    /// The number of frames.
    pub frames: u32,
    /// What the players agreed on.
    pub outcome: Outcome,
    /// What each seat reported; empty if the outcome is unknown.
    pub reports: Vec<SeatReport>,
    /// The seats that diverged.
    pub diverged: SeatSet,
    /// The seats that left.
    pub left: SeatSet,
    /// The seats that were removed.
    pub removed: SeatSet,
    /// The seats that were without a connection at the end.
    pub dropped: SeatSet,
    /// The seats that were still in the match and reported nothing. In a forfeit, they have lost.
    pub absent: SeatSet,
    pub(super) tombstone: Box<Tombstone>,
}

impl Event {
    /// The id of a room's match, if this is its final result.
    pub(crate) fn ended_room_match(&self) -> Option<&str> {
        match self {
            Self::Result(result) if result.tombstone.is_final => {
                MatchName::parse(&result.match_id).map(|_| &*result.match_id)
            }
            _ => None,
        }
    }
}

impl MatchResult {
    /// Act once on each id. It has hexadecimal digits and `-`.
    ///
    /// Every final result of a match has the same one, on any relay and in any run: it is a hash of
    /// the match's id. A result whose outcome is [`Unknown`](crate::OutcomeKind::Unknown) is not
    /// final, and has another.
    pub fn id(&self) -> String {
        if self.tombstone.is_final {
            Digest::of(self.match_id.as_bytes()).to_string()
        } else {
            format!("{}-{}", self.instance, self.epoch)
        }
    }

    /// What a later run of the relay needs to know that the match has ended.
    pub fn tombstone(&self) -> Tombstone {
        (*self.tombstone).clone()
    }
}

/// A result's bytes as text where they are UTF-8, and always as hexadecimal.
#[derive(Serialize)]
struct ResultJson<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    seat: Option<u8>,
    result: Option<&'a str>,
    result_hex: Option<String>,
}

impl<'a> ResultJson<'a> {
    fn new(seat: Option<Seat>, bytes: Option<&'a [u8]>) -> Self {
        Self {
            seat: seat.map(|seat| seat.0),
            result: bytes.and_then(|bytes| std::str::from_utf8(bytes).ok()),
            result_hex: bytes.map(hex::encode),
        }
    }
}

#[derive(Serialize)]
struct MatchResultJson<'a> {
    id: String,
    r#match: &'a str,
    instance: String,
    epoch: u32,
    majority: bool,
    status: &'static str,
    reason: &'static str,
    #[serde(flatten)]
    result: ResultJson<'a>,
    frames: u32,
    flagged: bool,
    reports: Vec<ResultJson<'a>>,
    dissenters: Vec<u8>,
    diverged: Vec<u8>,
    left: Vec<u8>,
    removed: Vec<u8>,
    dropped: Vec<u8>,
    absent: Vec<u8>,
}

impl Serialize for MatchResult {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let numbers = |seats: SeatSet| seats.iter().map(|seat| seat.0).collect();
        let reports = self.reports.iter();
        MatchResultJson {
            id: self.id(),
            r#match: &self.match_id,
            instance: self.instance.to_string(),
            epoch: self.epoch.round(),
            majority: self.majority,
            status: self.outcome.kind.name(),
            reason: match self.outcome.reason {
                EndReason::Finished => "finished",
                EndReason::Abandoned => "abandoned",
                EndReason::LoadTimeout => "load_timeout",
                EndReason::TooLong => "too_long",
                EndReason::Stopped => "stopped",
                _ => "other",
            },
            result: ResultJson::new(None, self.outcome.result.as_deref()),
            frames: self.frames,
            flagged: self.outcome.flagged,
            reports: reports
                .map(|r| ResultJson::new(Some(r.seat), Some(&r.result)))
                .collect(),
            dissenters: numbers(self.outcome.dissenters),
            diverged: numbers(self.diverged),
            left: numbers(self.left),
            removed: numbers(self.removed),
            dropped: numbers(self.dropped),
            absent: numbers(self.absent),
        }
        .serialize(serializer)
    }
}
