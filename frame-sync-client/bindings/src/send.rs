//! What a player sends.

use std::mem::MaybeUninit;

use frame_sync_client::{Client, Frame, Late, SendError};

use crate::client::{FscClient, with};
use crate::memory::{FscBytes, FscSeats, Out, bytes};
use crate::status::{EMPTY, FscStatus};

/// A command of this client that no confirmed step has run yet.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct FscUnconfirmed {
    /// The id that sending it gave.
    pub id: u64,
    /// What was sent.
    pub payload: FscBytes,
}

/// Once the match is over every send fails, even one that would have had nothing to do.
fn in_match(client: &mut FscClient) -> Result<&mut Client, SendError> {
    if client.inner.state().is_final() {
        return Err(SendError::Closed);
    }
    Ok(&mut client.inner)
}

/// # Safety
///
/// `data` is null or readable for `len` bytes.
unsafe fn send(
    client: Option<&mut FscClient>,
    data: *const u8,
    len: usize,
    how: impl FnOnce(&mut Client, &[u8]) -> Result<(), SendError>,
) -> FscStatus {
    with(client, |client| {
        // SAFETY: the caller vouches for it.
        let data = unsafe { bytes(data, len, "data") }?;
        Ok(how(in_match(client)?, data)?)
    })
}

/// Sends a command of up to 4 KiB. Every client executes it once, after this seat's earlier ones.
/// `id`, which may be null, gets the id by which `FSC_EVENT_KIND_COMMAND` reports its outcome.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_client_send(
    client: Option<&mut FscClient>,
    data: *const u8,
    len: usize,
    id: Option<&mut MaybeUninit<u64>>,
) -> FscStatus {
    let how = |client: &mut Client, data: &[u8]| {
        let sent = client.send(data)?;
        id.map(|id| id.write(sent.0));
        Ok(())
    };
    // SAFETY: the header's rules.
    unsafe { send(client, data, len, how) }
}

/// Like `fsc_client_send`, for a command that runs in `frame` and not before. If it comes too late,
/// it runs in the next frame, or with `discard_late` not at all.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_client_send_at(
    client: Option<&mut FscClient>,
    frame: u32,
    discard_late: bool,
    data: *const u8,
    len: usize,
    id: Option<&mut MaybeUninit<u64>>,
) -> FscStatus {
    let late = if discard_late {
        Late::Discard
    } else {
        Late::Run
    };
    let how = |client: &mut Client, data: &[u8]| {
        let sent = client.send_at(Frame(frame), late, data)?;
        id.map(|id| id.write(sent.0));
        Ok(())
    };
    // SAFETY: the header's rules.
    unsafe { send(client, data, len, how) }
}

/// Sets the input that the player is holding, such as a stick, which `fsc_task_held` repeats in
/// every step. Only changes are sent, and a frame keeps only its last change.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_client_hold(
    client: Option<&mut FscClient>,
    data: *const u8,
    len: usize,
) -> FscStatus {
    // SAFETY: the header's rules.
    unsafe { send(client, data, len, Client::hold) }
}

/// Says that the player has loaded, with its start data. See `fsc_config_set_manual_ready`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_client_ready(
    client: Option<&mut FscClient>,
    data: *const u8,
    len: usize,
) -> FscStatus {
    // SAFETY: the header's rules.
    unsafe { send(client, data, len, Client::ready) }
}

/// Sends a message outside the frames, such as chat, to the seats `to`, or to all if that is null.
/// It arrives as `FSC_EVENT_KIND_SIDE`, and must not steer the simulation.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_client_send_side(
    client: Option<&mut FscClient>,
    to: Option<&FscSeats>,
    data: *const u8,
    len: usize,
) -> FscStatus {
    let to = to.map(|&seats| seats.into());
    // SAFETY: the header's rules.
    unsafe { send(client, data, len, |client, data| client.send_side(to, data)) }
}

/// Reports the match's result, worked out from confirmed steps alone. Keep updating until the
/// match has ended.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_client_finish(
    client: Option<&mut FscClient>,
    data: *const u8,
    len: usize,
) -> FscStatus {
    // SAFETY: the header's rules.
    unsafe { send(client, data, len, Client::finish) }
}

/// Starts a match whose host starts it, if this is its lowest ready seat.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_client_begin(client: Option<&mut FscClient>) -> FscStatus {
    with(client, |client| Ok(in_match(client)?.begin()?))
}

/// Asks for a pause, or pauses a replay. `FSC_EVENT_KIND_PAUSE_DENIED` follows if none is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_client_pause(client: Option<&mut FscClient>) -> FscStatus {
    with(client, |client| Ok(client.inner.pause()?))
}

/// Ends a pause.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_client_resume(client: Option<&mut FscClient>) -> FscStatus {
    with(client, |client| Ok(client.inner.resume()?))
}

/// Gives up the seat for good, after the commands already sent. Once the match is over it does
/// nothing.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_client_leave(client: Option<&mut FscClient>) -> FscStatus {
    with(client, |client| {
        client.inner.leave();
        Ok(())
    })
}

/// Gives one of this client's commands that no confirmed step has run yet, oldest first, from which
/// a game can answer a click at once. The payload lasts until the next call of this function.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_client_unconfirmed(
    client: Option<&mut FscClient>,
    index: usize,
    out: *mut FscUnconfirmed,
    size: usize,
) -> FscStatus {
    with(client, |client| {
        // SAFETY: the header's rules.
        let out = unsafe { Out::new(out, size) }?;
        let (id, payload) = client.inner.unconfirmed().nth(index).ok_or(EMPTY)?;
        let payload = client.unconfirmed_loans.recall().bytes(payload);
        out.put(FscUnconfirmed { id: id.0, payload })
    })
}

/// Saves the game, running or paused. An update then gives `FSC_EVENT_KIND_SAVED`, with the contents
/// of the file. The game must have snapshots, and must have started.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_client_save(client: Option<&mut FscClient>) -> FscStatus {
    with(client, |client| Ok(client.inner.save()?))
}
