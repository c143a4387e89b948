//! A room's handle: entering one, asking things of it, and leaving.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use frame_sync_client::{Member, MemberId, Room, RoomConfig, Seat};

use crate::fork::{Process, free_own};
use crate::memory::{Loans, bytes, create, text};
use crate::params::FscParams;
use crate::room_config::FscRoomConfig;
use crate::saved_game::FscSavedGame;
use crate::status::{FscStatus, Result, guard, required};

/// One player's place in a room, where friends meet by a code and are given their tickets. What is
/// asked of it is done once and in order, or is denied by an event. Keep it while its match is played.
#[derive(Debug)]
pub struct FscRoom {
    pub(crate) inner: Room,
    pub(crate) members: Vec<Member>,
    pub(crate) standing_loans: Loans,
    pub(crate) member_loans: Loans,
    pub(crate) match_loans: Loans,
    pub(crate) event_loans: Loans,
    process: Process,
}

fn enter(
    config: Option<&FscRoomConfig>,
    out: Option<&mut MaybeUninit<*mut FscRoom>>,
    make: impl FnOnce(RoomConfig) -> Result<Room>,
) -> FscStatus {
    guard(|| {
        create(out, || {
            Ok(FscRoom {
                inner: make(required(config, "config")?.0.clone())?,
                members: Vec::new(),
                standing_loans: Loans::default(),
                member_loans: Loans::default(),
                match_loans: Loans::default(),
                event_loans: Loans::default(),
                process: Process::current(),
            })
        })
    })
}

/// Runs the body of a function on a room.
pub(crate) fn with(
    room: Option<&mut FscRoom>,
    body: impl FnOnce(&mut FscRoom) -> Result,
) -> FscStatus {
    guard(|| {
        let room = required(room, "room")?;
        room.process.check()?;
        body(room)
    })
}

/// Makes a room with this player as its host. `params` are those of its matches, but for their id and
/// build. This returns at once. Free the room with `fsc_room_free`.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_room_create(
    params: Option<&FscParams>,
    config: Option<&FscRoomConfig>,
    out: Option<&mut MaybeUninit<*mut FscRoom>>,
) -> FscStatus {
    enter(config, out, |config| {
        Ok(Room::create(required(params, "params")?.0.clone(), config)?)
    })
}

/// Enters the room of this code, as the player typed it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_room_join(
    code: *const c_char,
    config: Option<&FscRoomConfig>,
    out: Option<&mut MaybeUninit<*mut FscRoom>>,
) -> FscStatus {
    enter(config, out, |config| {
        // SAFETY: the header's rules.
        Ok(Room::join(unsafe { text(code, "code") }?, config)?)
    })
}

/// On an open relay, as on a LAN: enters this game's room with no code, or makes it.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_room_open(
    params: Option<&FscParams>,
    config: Option<&FscRoomConfig>,
    out: Option<&mut MaybeUninit<*mut FscRoom>>,
) -> FscStatus {
    enter(config, out, |config| {
        Ok(Room::open(required(params, "params")?.0.clone(), config)?)
    })
}

/// After a restart of the game: goes back to the room and the seat of a ticket, by its relays.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_room_rejoin(
    ticket: *const c_char,
    config: Option<&FscRoomConfig>,
    out: Option<&mut MaybeUninit<*mut FscRoom>>,
) -> FscStatus {
    enter(config, out, |config| {
        // SAFETY: the header's rules.
        Ok(Room::rejoin(unsafe { text(ticket, "ticket") }?, config)?)
    })
}

/// Leaves the room, ends its thread and frees it. Null is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_room_free(room: Option<Box<FscRoom>>) {
    free_own(room, |room| room.process);
}

/// Changes the name that the others see: up to 100 bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_room_set_label(
    room: Option<&mut FscRoom>,
    label: *const c_char,
) -> FscStatus {
    with(room, |room| {
        // SAFETY: the header's rules.
        Ok(room.inner.set_label(unsafe { text(label, "label") }?)?)
    })
}

/// Changes the player's own data: up to 256 bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_room_set_data(
    room: Option<&mut FscRoom>,
    data: *const u8,
    len: usize,
) -> FscStatus {
    with(room, |room| {
        // SAFETY: the header's rules.
        Ok(room.inner.set_data(unsafe { bytes(data, len, "data") }?)?)
    })
}

/// Says whether the player is ready for the next match. Each start clears that. Call it after a match
/// with either value, to tell the room that the player is back.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_room_set_ready(room: Option<&mut FscRoom>, ready: bool) -> FscStatus {
    with(room, |room| Ok(room.inner.set_ready(ready)?))
}

/// Between matches, moves to a free seat, or with -1 to those who watch.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_room_take_seat(room: Option<&mut FscRoom>, seat: i32) -> FscStatus {
    with(room, |room| {
        if !(-1..Seat::LIMIT as i32).contains(&seat) {
            return Err(FscStatus::InvalidArgument.because(format_args!("there is no seat {seat}")));
        }
        Ok(room.inner.take_seat(u8::try_from(seat).ok().map(Seat))?)
    })
}

/// Sends everybody a line of up to 500 bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_room_chat(
    room: Option<&mut FscRoom>,
    line: *const c_char,
) -> FscStatus {
    with(room, |room| {
        // SAFETY: the header's rules.
        Ok(room.inner.chat(unsafe { text(line, "line") }?)?)
    })
}

/// For the host: sets the parameters of the next match.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_room_set_params(
    room: Option<&mut FscRoom>,
    params: Option<&FscParams>,
) -> FscStatus {
    with(room, |room| {
        Ok(room
            .inner
            .set_params(required(params, "params")?.0.clone())?)
    })
}

/// For the host: has the next match go on from a saved game, with its parameters. Give the same to
/// the client, with `fsc_config_set_saved_game`.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_room_set_saved_game(
    room: Option<&mut FscRoom>,
    save: Option<&FscSavedGame>,
) -> FscStatus {
    with(room, |room| {
        Ok(room
            .inner
            .set_params(required(save, "save")?.save.params_for("room"))?)
    })
}

/// For the host: keeps newcomers out, or lets them in again.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_room_set_locked(room: Option<&mut FscRoom>, locked: bool) -> FscStatus {
    with(room, |room| Ok(room.inner.set_locked(locked)?))
}

/// For the host: removes the member of this id from the room, though not from a running match.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_room_remove(room: Option<&mut FscRoom>, member: u32) -> FscStatus {
    with(room, |room| Ok(room.inner.remove(MemberId(member))?))
}

/// For the host: starts a match, or a rematch, if all other players are there and ready.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_room_start(room: Option<&mut FscRoom>) -> FscStatus {
    with(room, |room| Ok(room.inner.start()?))
}
