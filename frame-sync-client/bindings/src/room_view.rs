//! Reading a room: how it stands, who is in it, and what has happened.

use frame_sync_client::{Error, RoomEvent, RoomState};

use crate::kinds::FscRefusalKind;
use crate::memory::{FscBytes, FscText, Loans, Out};
use crate::params::FscMatch;
use crate::room::{FscRoom, with};
use crate::status::{EMPTY, FscStatus};

/// How a room stands.
#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FscRoomState {
    /// None, or one that has no value of its own.
    Other = 0,
    /// No relay has let the player in yet.
    Connecting = 1,
    /// No match is running.
    Waiting = 2,
    /// Its match is running.
    Playing = 3,
    /// The relay is out of reach. What is asked for meanwhile is done afterwards.
    Reconnecting = 4,
    /// The player is out of it for good; an event says why.
    Closed = 5,
}

/// Where a player stands with a room.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct FscRoomStanding {
    /// The code by which others join; empty until the player is in.
    pub code: FscText,
    /// Its state.
    pub state: FscRoomState,
    /// The player's own id.
    pub me: u32,
    /// Whether the player is the host.
    pub is_host: bool,
    /// Whether, besides, all other players are there, ready and enough.
    pub can_start: bool,
    /// Whether the host keeps newcomers out.
    pub is_locked: bool,
}

/// One member of a room.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct FscMember {
    /// The name that they chose. Others may have the same. Show it as plain text.
    pub label: FscText,
    /// Their own bytes, which may be anything.
    pub data: FscBytes,
    /// Who it is.
    pub id: u32,
    /// Their seat, or -1 for one who watches.
    pub seat: i32,
    /// Whether they are the host.
    pub is_host: bool,
    /// Whether they are ready for the next match.
    pub is_ready: bool,
    /// Whether they have lost their link. Their place is kept for a while.
    pub is_away: bool,
}

/// What a room's event is about. Skip one whose kind you do not know.
#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FscRoomEventKind {
    /// Nothing.
    Other = 0,
    /// The player is in the room, whose code and members can now be read.
    Entered = 1,
    /// Someone else has come.
    Joined = 2,
    /// Someone has left, was removed, or was away for too long.
    Left = 3,
    /// The state, a member, the host or the parameters have changed.
    Changed = 4,
    /// A line of chat, the player's own included.
    Chat = 5,
    /// A match has started, and the text is the ticket to join it with.
    Started = 6,
    /// Something that the player asked for was not done.
    Denied = 7,
    /// The player was not let in, or is out of the room. A match that is running goes on.
    Failed = 8,
}

/// Something that happened in a room. Fields that are not for its kind are zero or empty.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct FscRoomEvent {
    /// Chat: the line. Started: the ticket. Denied, Failed: a sentence in English.
    pub text: FscText,
    /// Joined, Left, Chat: that member's label.
    pub label: FscText,
    /// What it is about.
    pub kind: FscRoomEventKind,
    /// Joined, Left, Chat: that member's id.
    pub member: u32,
    /// Failed: why.
    pub error: FscStatus,
    /// Denied, Failed: why the relay refused, if it did.
    pub refusal: FscRefusalKind,
}

impl FscRoomEvent {
    fn of(event: &RoomEvent, loans: &mut Loans) -> Self {
        use FscRoomEventKind as Kind;
        let (kind, who, text) = match event {
            RoomEvent::Entered => (Kind::Entered, None, String::new()),
            RoomEvent::Joined(it) => (Kind::Joined, Some((it.id, it.label())), String::new()),
            RoomEvent::Left(it) => (Kind::Left, Some((it.id, it.label())), String::new()),
            RoomEvent::Changed => (Kind::Changed, None, String::new()),
            RoomEvent::Chat {
                from, label, text, ..
            } => (Kind::Chat, Some((*from, &**label)), text.clone()),
            RoomEvent::Started(ticket) => (Kind::Started, None, ticket.as_str().into()),
            RoomEvent::Denied(refusal) => (Kind::Denied, None, refusal.to_string()),
            RoomEvent::Failed(error) => (Kind::Failed, None, error.to_string()),
            _ => (Kind::Other, None, String::new()),
        };
        Self {
            text: loans.text(&text),
            label: loans.text(who.map_or("", |(_, label)| label)),
            kind,
            member: who.map_or(0, |(id, _)| id.0),
            error: match event {
                RoomEvent::Failed(error) => FscStatus::of(error),
                _ => FscStatus::Ok,
            },
            refusal: match event {
                RoomEvent::Denied(it) | RoomEvent::Failed(Error::Refused(it)) => it.kind().into(),
                _ => FscRefusalKind::Other,
            },
        }
    }
}

/// Gives the room's next event, or returns `FSC_STATUS_EMPTY`. What it lends lasts until the next
/// call of this function.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_room_poll_event(
    room: Option<&mut FscRoom>,
    out: *mut FscRoomEvent,
    size: usize,
) -> FscStatus {
    with(room, |room| {
        // SAFETY: the header's rules.
        let out = unsafe { Out::new(out, size) }?;
        let event = room.inner.poll_event().ok_or(EMPTY)?;
        out.put(FscRoomEvent::of(&event, room.event_loans.recall()))
    })
}

/// Tells where the player stands. The code lasts until the next call of this function.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_room_standing(
    room: Option<&mut FscRoom>,
    out: *mut FscRoomStanding,
    size: usize,
) -> FscStatus {
    with(room, |room| {
        // SAFETY: the header's rules.
        let (out, inner) = (unsafe { Out::new(out, size) }?, &room.inner);
        let state = match inner.state() {
            RoomState::Connecting => FscRoomState::Connecting,
            RoomState::Waiting => FscRoomState::Waiting,
            RoomState::Playing => FscRoomState::Playing,
            RoomState::Reconnecting => FscRoomState::Reconnecting,
            RoomState::Closed => FscRoomState::Closed,
            _ => FscRoomState::Other,
        };
        let code = inner
            .code()
            .map(|code| code.to_string())
            .unwrap_or_default();
        out.put(FscRoomStanding {
            code: room.standing_loans.recall().text(&code),
            state,
            me: inner.me().0,
            is_host: inner.is_host(),
            can_start: inner.can_start(),
            is_locked: inner.is_locked(),
        })
    })
}

/// Gives a member, in the order in which they came, or returns `FSC_STATUS_EMPTY` past the last. Index
/// 0 takes the list anew, and what was lent lasts until then.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_room_member(
    room: Option<&mut FscRoom>,
    index: usize,
    out: *mut FscMember,
    size: usize,
) -> FscStatus {
    with(room, |room| {
        // SAFETY: the header's rules.
        let out = unsafe { Out::new(out, size) }?;
        if index == 0 {
            room.members = room.inner.members();
            room.member_loans.recall();
        }
        let member = room.members.get(index).ok_or(EMPTY)?;
        out.put(FscMember {
            label: room.member_loans.text(member.label()),
            data: room.member_loans.bytes(member.data()),
            id: member.id.0,
            seat: member.seat.map_or(-1, |seat| seat.0.into()),
            is_host: room.inner.host() == Some(member.id),
            is_ready: member.is_ready,
            is_away: member.is_away,
        })
    })
}

/// Gives the parameters of the next match, or returns `FSC_STATUS_EMPTY` until the player is in. What
/// it lends lasts until the next call of this function.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_room_match(
    room: Option<&mut FscRoom>,
    out: *mut FscMatch,
    size: usize,
) -> FscStatus {
    with(room, |room| {
        // SAFETY: the header's rules.
        let out = unsafe { Out::new(out, size) }?;
        let params = room.inner.params().ok_or(EMPTY)?;
        out.put(FscMatch::of(&params, room.match_loans.recall()))
    })
}
