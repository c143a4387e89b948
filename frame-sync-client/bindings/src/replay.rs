//! Reading a replay, and playing it.

use std::mem::MaybeUninit;

use frame_sync_client::{Client, Frame, Replay};

use crate::client::{FscClient, open, with};
use crate::config::{FscConfig, or_default};
use crate::kinds::FscEndReason;
use crate::memory::{FscBytes, FscText, Loans, Out, bytes, copy_out, create};
use crate::params::FscMatch;
use crate::status::{FscStatus, Result, free, guard, required};

/// A recorded match.
#[derive(Debug)]
pub struct FscReplay {
    pub(crate) replay: Replay,
    params: FscMatch,
    info: FscReplayInfo,
    _loans: Loans,
}

/// What a replay holds.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct FscReplayInfo {
    /// The recorded result.
    pub result: FscBytes,
    /// Where and how the file is cut or damaged; empty if it is whole. It plays up to there.
    pub flaw: FscText,
    /// How many frames it has.
    pub frame_count: u32,
    /// Why the match ended.
    pub end_reason: FscEndReason,
    /// Whether the recording reaches the end of the match.
    pub ended: bool,
    /// Whether `result` is set.
    pub has_result: bool,
}

impl From<Replay> for FscReplay {
    fn from(replay: Replay) -> Self {
        let mut loans = Loans::default();
        let flaw = replay.flaw().map(|flaw| flaw.to_string());
        let info = FscReplayInfo {
            result: loans.bytes(replay.result().unwrap_or_default()),
            flaw: loans.text(&flaw.unwrap_or_default()),
            frame_count: replay.frame_count(),
            end_reason: replay.end_reason().map(Into::into).unwrap_or_default(),
            ended: replay.end_reason().is_some(),
            has_result: replay.result().is_some(),
        };
        Self {
            params: FscMatch::of(replay.params(), &mut loans),
            info,
            replay,
            _loans: loans,
        }
    }
}

fn playing_a_replay(is: bool) -> Result {
    is.then_some(())
        .ok_or_else(|| FscStatus::WrongState.because("the client is not playing a replay"))
}

/// Reads a replay from the contents of its file. Free it with `fsc_replay_free`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_replay_read(
    data: *const u8,
    len: usize,
    out: Option<&mut MaybeUninit<*mut FscReplay>>,
) -> FscStatus {
    guard(|| {
        create(out, || {
            // SAFETY: the header's rules.
            let replay = Replay::from_bytes(unsafe { bytes(data, len, "data") }?);
            replay
                .map(FscReplay::from)
                .map_err(|error| FscStatus::BadReplay.because(error))
        })
    })
}

/// Frees a replay. Clients that are playing it go on. Null is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_replay_free(replay: Option<Box<FscReplay>>) {
    free(replay);
}

/// Tells what the replay holds. What it lends lasts as long as the replay.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_replay_info(
    replay: Option<&FscReplay>,
    out: *mut FscReplayInfo,
    size: usize,
) -> FscStatus {
    // SAFETY: the header's rules.
    guard(|| unsafe { Out::new(out, size) }?.put(required(replay, "replay")?.info))
}

/// Gives the parameters of the recorded match. Their texts last as long as the replay.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_replay_match(
    replay: Option<&FscReplay>,
    out: *mut FscMatch,
    size: usize,
) -> FscStatus {
    // SAFETY: the header's rules.
    guard(|| unsafe { Out::new(out, size) }?.put(required(replay, "replay")?.params))
}

/// Makes a client that plays a replay. `config` may be null.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_client_replay(
    replay: Option<&FscReplay>,
    config: Option<&FscConfig>,
    out: Option<&mut MaybeUninit<*mut FscClient>>,
) -> FscStatus {
    open(out, || {
        let replay = required(replay, "replay")?.replay.clone();
        Ok(Client::replay(replay, or_default(config))?)
    })
}

/// Sets the speed of a replay: 1 is that of the match, and 0 stands still.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_client_set_speed(client: Option<&mut FscClient>, speed: f64) -> FscStatus {
    with(client, |client| {
        if speed.is_nan() || speed < 0.0 {
            let message = format_args!("the speed is {speed}, and must be 0 or more");
            return Err(FscStatus::InvalidArgument.because(message));
        }
        playing_a_replay(client.inner.set_speed(speed))
    })
}

/// Has the next updates bring a replay, even one that has ended, to the state after `frame`.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_client_seek(client: Option<&mut FscClient>, frame: u32) -> FscStatus {
    with(client, |client| {
        playing_a_replay(client.inner.seek(Frame(frame)))
    })
}

/// Copies the replay of an offline match so far. `len` gets its length even if it does not fit, so
/// a first call with a capacity of 0 tells how much room it needs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_client_replay_bytes(
    client: Option<&mut FscClient>,
    buffer: *mut u8,
    capacity: usize,
    len: Option<&mut MaybeUninit<usize>>,
) -> FscStatus {
    with(client, |client| {
        let replay = || {
            client.inner.replay_bytes().ok_or_else(|| {
                FscStatus::WrongState
                    .because("the match is not offline; record it in a file instead")
            })
        };
        // SAFETY: the header's rules.
        unsafe { copy_out(buffer, capacity, len, replay) }
    })
}
