//! What an action game adds: input for each frame, and effects that are reported once.

use frame_sync_client::{Effect, Task};

use crate::client::{FscClient, with};
use crate::memory::{Out, bytes};
use crate::status::{EMPTY, FscStatus};
use crate::task::{FscTaskKind, not_current};

/// Every slot of a Keep task is below this, and at most `fsc_config_set_max_rollback`.
pub const FSC_SLOT_LIMIT: u32 = 128;

/// What to do about an effect. Each Play is followed by one Confirm or one Cancel.
#[repr(i32)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FscEffectKind {
    /// Nothing.
    #[default]
    Other = 0,
    /// It has happened, as far as is known: play it now.
    Play = 1,
    /// It did not happen after all: stop it, if it is still playing.
    Cancel = 2,
    /// It has happened for every player.
    Confirm = 3,
}

/// News of something that a step emitted.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct FscEffect {
    /// What `fsc_task_emit` was given.
    pub id: u64,
    /// What to do.
    pub kind: FscEffectKind,
}

/// Says that the game does the tasks Input, Keep and Restore. It is then predicted by default, and a
/// step that was guessed right is not run again; a Confirm task says that it is final.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_client_set_rollback(client: Option<&mut FscClient>, on: bool) -> FscStatus {
    with(client, |client| {
        client.inner.set_rollback(on);
        client.effects = on.then(|| client.effects.take().unwrap_or_default());
        Ok(())
    })
}

/// Has a predicted player's input count this many frames after the one that is shown, which makes
/// rollbacks that much shorter.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_client_set_input_delay(
    client: Option<&mut FscClient>,
    frames: u8,
) -> FscStatus {
    with(client, |client| {
        client.inner.set_input_delay(frames);
        Ok(())
    })
}

/// Input: gives the input of the next player on this machine, of up to 255 bytes. There may be 8.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_task_push_input(
    client: Option<&mut FscClient>,
    data: *const u8,
    len: usize,
) -> FscStatus {
    with(client, |client| {
        let Some(Task::Input { inputs, .. }) = client.inner.current_task() else {
            return Err(not_current(FscTaskKind::Input));
        };
        // SAFETY: the header's rules.
        let input = unsafe { bytes(data, len, "data") }?;
        (inputs.try_push(input)).map_err(|why| FscStatus::TooLarge.because(why))
    })
}

/// Step: says that an effect, such as a sound, happens in this step, for a game with rollback. The
/// same `id` counts as the same effect when the step is run again, even if it moves to another.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_task_emit(client: Option<&mut FscClient>, id: u64) -> FscStatus {
    with(client, |client| {
        if client.check.is_some() {
            return client.task.of_kind(FscTaskKind::Step).map(drop);
        }
        let Some(Task::Step(step)) = client.inner.current_task() else {
            return Err(not_current(FscTaskKind::Step));
        };
        let effects = client.effects.as_mut().ok_or_else(|| {
            FscStatus::WrongState
                .because("effects need a game with rollback; see fsc_client_set_rollback")
        })?;
        effects.emit(&step, id);
        Ok(())
    })
}

/// Gives the next thing to do about an effect. Call it after each update, until `FSC_STATUS_EMPTY`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_client_poll_effect(
    client: Option<&mut FscClient>,
    out: *mut FscEffect,
    size: usize,
) -> FscStatus {
    with(client, |client| {
        // SAFETY: the header's rules.
        let out = unsafe { Out::new(out, size) }?;
        let (id, kind) = match client
            .effects
            .as_mut()
            .and_then(|it| it.poll())
            .ok_or(EMPTY)?
        {
            Effect::Play(id) => (id, FscEffectKind::Play),
            Effect::Cancel(id) => (id, FscEffectKind::Cancel),
            Effect::Confirm(id) => (id, FscEffectKind::Confirm),
        };
        out.put(FscEffect { id, kind })
    })
}
