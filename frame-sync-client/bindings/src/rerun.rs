//! The determinism checker and `verify`. Each is a client whose one update holds all of its tasks.

use std::mem::MaybeUninit;

use frame_sync_client::{Checker, Client, Config, Verifier};

use crate::client::{FscClient, with, wrap};
use crate::finding::{Check, FscFinding, FscFindingKind};
use crate::memory::{Out, create};
use crate::replay::FscReplay;
use crate::status::{FscStatus, guard, required};

/// How many instances of the game the determinism checker uses at a time.
pub const FSC_CHECK_GAMES: u32 = 3;

fn open_check(
    replay: Option<&FscReplay>,
    out: Option<&mut MaybeUninit<*mut FscClient>>,
    check: impl FnOnce(&frame_sync_client::Replay) -> Check,
) -> FscStatus {
    guard(|| {
        create(out, || {
            let replay = &required(replay, "replay")?.replay;
            // It only answers the calls that are not about tasks, so it never starts.
            let params = replay.params().clone().with_host_starts(true);
            let config = replay
                .saved_game()
                .cloned()
                .into_iter()
                .fold(Config::default(), Config::saved_game);
            let mut client = wrap(Client::offline(params, config)?);
            client.check = Some(check(replay));
            Ok(client)
        })
    })
}

/// Makes a client whose update plays `replay` on several instances of the game, and compares their
/// checksums after every step. Do each task on the instance that `FscTask.game` names, and then ask
/// `fsc_client_finding`. It waits for a second in between, so that a game that reads a clock is found.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_client_check_determinism(
    replay: Option<&FscReplay>,
    snapshots: bool,
    rollback: bool,
    out: Option<&mut MaybeUninit<*mut FscClient>>,
) -> FscStatus {
    open_check(replay, out, |replay| {
        Check::Determinism(Checker::new(replay, snapshots, rollback))
    })
}

/// Makes a client whose update runs all of `replay` on one game, and compares the recorded checksums.
/// Then ask `fsc_client_finding`, and compare the game's result with the one in `fsc_replay_info`.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_client_verify(
    replay: Option<&FscReplay>,
    rollback: bool,
    out: Option<&mut MaybeUninit<*mut FscClient>>,
) -> FscStatus {
    open_check(replay, out, |replay| {
        Check::Verify(Verifier::new(replay, rollback))
    })
}

/// Tells what a check has found, once all its tasks are done. The text lasts until the next call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_client_finding(
    client: Option<&mut FscClient>,
    out: *mut FscFinding,
    size: usize,
) -> FscStatus {
    with(client, |client| {
        // SAFETY: the header's rules.
        let out = unsafe { Out::new(out, size) }?;
        let check = client
            .check
            .as_ref()
            .filter(|_| client.is_checked)
            .ok_or_else(|| {
                FscStatus::WrongState
                    .because("the client is no check of a replay, or has tasks left")
            })?;
        let passed = (FscFindingKind::Passed, 0, 0, String::new());
        let (kind, frame, step, text) = check.fault().unwrap_or(passed);
        let text = client.event_loans.recall().text(&text);
        out.put(FscFinding {
            step,
            text,
            kind,
            frame,
        })
    })
}
