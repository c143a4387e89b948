//! An update, as a series of tasks that the game polls for and answers.

use std::mem::MaybeUninit;

use frame_sync_client::Task;

use crate::client::{FscClient, with};
use crate::memory::{FscBytes, Out, bytes};
use crate::params::FscMatch;
use crate::status::{EMPTY, FscStatus, required};
use crate::task::{
    CurrentTask, FscCommand, FscInput, FscPlayer, FscStepEvent, FscTask, FscTaskKind, not_current,
};

/// Gives the part that `pick` chooses of the current task, which must be of `kind`.
///
/// # Safety
///
/// `out` is null or writable for `size` bytes.
unsafe fn part<T: Copy>(
    client: Option<&mut FscClient>,
    kind: FscTaskKind,
    (out, size): (*mut T, usize),
    pick: impl FnOnce(&CurrentTask) -> Option<&T>,
) -> FscStatus {
    with(client, |client| {
        // SAFETY: the caller vouches for it.
        let out = unsafe { Out::new(out, size) }?;
        out.put(*pick(client.task.of_kind(kind)?).ok_or(EMPTY)?)
    })
}

/// Begins an update; call it once for each frame of the display. `snapshots` says whether the game
/// can save and load its state. If the last update still has tasks, that one goes on instead.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_client_begin_update(
    client: Option<&mut FscClient>,
    snapshots: bool,
) -> FscStatus {
    with(client, |client| {
        if client.check.is_none() {
            client.inner.begin_update(snapshots);
        }
        Ok(())
    })
}

/// Takes the last task as done, and gives the next; `FSC_STATUS_EMPTY` ends the update. All that a
/// task lends, here and through the `fsc_task_` functions, lasts until the next call of this.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_client_next_task(
    client: Option<&mut FscClient>,
    out: *mut FscTask,
    size: usize,
) -> FscStatus {
    with(client, |client| {
        // SAFETY: the header's rules.
        let out = unsafe { Out::new(out, size) }?;
        if let Some(check) = &mut client.check {
            let rerun = check.rerun();
            client.is_checked = !rerun.advance();
            let next = rerun.task();
            client.task.replace(next.as_ref().map(|(task, ..)| task));
            let (_, game, new_game) = next.ok_or(EMPTY)?;
            return out.put(FscTask {
                game: game as u32,
                new_game,
                ..client.task.task
            });
        }
        let task = client.inner.next_task();
        client.task.replace(task.as_ref());
        match (task.ok_or(EMPTY)?, &mut client.effects) {
            (Task::Undo(step), Some(effects)) => effects.undo(step),
            (Task::Confirm(step), Some(effects)) => effects.confirm(step),
            _ => {}
        }
        out.put(client.task.task)
    })
}

/// Start: gives the parameters of the match.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_task_match(
    client: Option<&mut FscClient>,
    out: *mut FscMatch,
    size: usize,
) -> FscStatus {
    // SAFETY: the header's rules.
    unsafe {
        part(client, FscTaskKind::Start, (out, size), |task| {
            Some(&task.params)
        })
    }
}

/// Start: gives one of the players, lowest seat first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_task_player(
    client: Option<&mut FscClient>,
    index: usize,
    out: *mut FscPlayer,
    size: usize,
) -> FscStatus {
    // SAFETY: the header's rules.
    unsafe {
        part(client, FscTaskKind::Start, (out, size), |task| {
            task.players.get(index)
        })
    }
}

/// Step: gives one of its events. Handle them before the commands.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_task_event(
    client: Option<&mut FscClient>,
    index: usize,
    out: *mut FscStepEvent,
    size: usize,
) -> FscStatus {
    // SAFETY: the header's rules.
    unsafe {
        part(client, FscTaskKind::Step, (out, size), |task| {
            task.events.get(index)
        })
    }
}

/// Step: gives one of its commands, which have the same order on every machine.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_task_command(
    client: Option<&mut FscClient>,
    index: usize,
    out: *mut FscCommand,
    size: usize,
) -> FscStatus {
    // SAFETY: the header's rules.
    unsafe {
        part(client, FscTaskKind::Step, (out, size), |task| {
            task.commands.get(index)
        })
    }
}

/// Step: gives one player's input, by seat and then by player. A player has none, which a game
/// should read as neutral, before its first and while its seat is dropped.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_task_input(
    client: Option<&mut FscClient>,
    index: usize,
    out: *mut FscInput,
    size: usize,
) -> FscStatus {
    // SAFETY: the header's rules.
    unsafe {
        part(client, FscTaskKind::Step, (out, size), |task| {
            task.inputs.get(index)
        })
    }
}

/// Step: gives the input that `seat` is holding. It has no bytes, which a game should read as
/// neutral, until the seat sets one and after it drops.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_task_held(
    client: Option<&mut FscClient>,
    seat: u32,
    out: Option<&mut MaybeUninit<FscBytes>>,
) -> FscStatus {
    with(client, |client| {
        let out = required(out, "out")?;
        let held = &client.task.of_kind(FscTaskKind::Step)?.held;
        out.write(held.get(seat as usize).copied().unwrap_or_default());
        Ok(())
    })
}

/// Checksum: gives the hash of the state. Only what it covers is protected from desyncs.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_task_set_checksum(
    client: Option<&mut FscClient>,
    checksum: u64,
) -> FscStatus {
    with(client, |client| {
        let Some(Task::Checksum(answer)) = client.current_task() else {
            return Err(not_current(FscTaskKind::Checksum));
        };
        *answer = Some(checksum);
        Ok(())
    })
}

/// Describe: gives the state as `len` bytes of JSON in UTF-8, up to 8 MiB. With it, a desync is shown
/// as the fields that differ.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_task_set_description(
    client: Option<&mut FscClient>,
    json: *const u8,
    len: usize,
) -> FscStatus {
    with(client, |client| {
        let Some(Task::Describe(answer)) = client.current_task() else {
            return Err(not_current(FscTaskKind::Describe));
        };
        // SAFETY: the header's rules.
        *answer = Some(String::from_utf8_lossy(unsafe { bytes(json, len, "json") }?).into());
        Ok(())
    })
}

/// Save: appends to the saved state. Call it as often as it takes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_task_save(
    client: Option<&mut FscClient>,
    data: *const u8,
    len: usize,
) -> FscStatus {
    with(client, |client| {
        let Some(Task::Save(saved)) = client.current_task() else {
            return Err(not_current(FscTaskKind::Save));
        };
        // SAFETY: the header's rules.
        saved.extend_from_slice(unsafe { bytes(data, len, "data") }?);
        Ok(())
    })
}

/// Load: says whether the state was well-formed and is now loaded. No answer counts as false; the
/// game's state may then be in any condition, since later tasks restore it.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_task_set_loaded(client: Option<&mut FscClient>, loaded: bool) -> FscStatus {
    with(client, |client| {
        let Some(Task::Load { loaded: answer, .. }) = client.current_task() else {
            return Err(not_current(FscTaskKind::Load));
        };
        *answer = loaded;
        Ok(())
    })
}

/// Turns prediction on or off, for a player whose game has snapshots or rollback. With it, an update
/// leaves the game ahead by the link's delay, with the player's unconfirmed commands and input applied.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_client_set_prediction(client: Option<&mut FscClient>, on: bool) -> FscStatus {
    with(client, |client| {
        client.inner.set_prediction(on);
        Ok(())
    })
}
