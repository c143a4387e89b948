//! A match's parameters: setting them where there is no ticket, and reading them.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use frame_sync_client::{Params, SpeedBy};

use crate::config::millis;
use crate::memory::{FscText, Loans, create, text};
use crate::status::{FscStatus, Result, free, guard, required};

/// The parameters of an offline match, or of a room's. Other matches have theirs in
/// the ticket. A client copies them when it is made, and checks them then.
#[derive(Debug)]
pub struct FscParams(pub(crate) Params);

/// Who may set a match's speed.
#[repr(i32)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FscSpeedBy {
    /// No player.
    #[default]
    Nobody = 0,
    /// The lowest seat that has joined and not gone for good.
    Host = 1,
    /// Every player.
    Anyone = 2,
}

/// What every client of a match agrees on.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct FscMatch {
    /// The match's id.
    pub id: FscText,
    /// The game's version; empty if none was given.
    pub build: FscText,
    /// Text that only the game reads, such as the map.
    pub data: FscText,
    /// How many seats it has.
    pub seats: u32,
    /// The time between server frames, rounded down if `tick_hz` gives it.
    pub tick_ms: u32,
    /// The steps that one frame makes.
    pub multiple: u32,
    /// The frames from one checksum to the next.
    pub checksum_frames: u32,
    /// How long frames are held back from spectators.
    pub spectator_delay_ms: u32,
    /// The longest pause; 0 if there are none.
    pub max_pause_ms: u32,
    /// How often each seat may pause.
    pub pauses: u32,
    /// How long the start waits for seats that are not ready.
    pub load_timeout_ms: u32,
    /// The fewest ready seats with which it may start.
    pub min_seats: u32,
    /// Whether it starts only on `fsc_client_begin`.
    pub host_starts: bool,
    /// The server frames in a second, or 0 if that is no whole number.
    pub tick_hz: u32,
    /// Who may change its speed.
    pub speed_by: FscSpeedBy,
    /// The percent of normal speed down to which it follows its slowest machine; 0 if it does not.
    pub slow_down_to: u32,
    /// The id of the saved game that it goes on from; empty if there is none.
    pub save: FscText,
}

impl FscMatch {
    pub(crate) fn of(params: &Params, loans: &mut Loans) -> Self {
        Self {
            id: loans.text(params.match_id()),
            build: loans.text(params.build()),
            data: loans.text(params.data()),
            seats: params.seats() as u32,
            tick_ms: params.tick().as_millis() as u32,
            multiple: params.multiple(),
            checksum_frames: params.checksum_frames(),
            spectator_delay_ms: params.spectator_delay().as_millis() as u32,
            max_pause_ms: params.max_pause().as_millis() as u32,
            pauses: params.pauses(),
            load_timeout_ms: params.load_timeout().as_millis() as u32,
            min_seats: params.min_seats() as u32,
            host_starts: params.host_starts(),
            tick_hz: params.tick_hz().unwrap_or(0),
            speed_by: match params.speed_by() {
                SpeedBy::Host => FscSpeedBy::Host,
                SpeedBy::Anyone => FscSpeedBy::Anyone,
                _ => FscSpeedBy::Nobody,
            },
            slow_down_to: params.slow_down_to().unwrap_or(0),
            save: loans.text(&params.save().map(|id| id.to_string()).unwrap_or_default()),
        }
    }
}

fn change(params: Option<&mut FscParams>, set: impl FnOnce(Params) -> Result<Params>) -> FscStatus {
    guard(|| {
        let params = required(params, "params")?;
        params.0 = set(params.0.clone())?;
        Ok(())
    })
}

/// Makes the parameters of a match of 1 to 128 seats. Free them with `fsc_params_free`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_params_new(
    id: *const c_char,
    seats: u32,
    out: Option<&mut MaybeUninit<*mut FscParams>>,
) -> FscStatus {
    guard(|| {
        create(out, || {
            // SAFETY: the header's rules.
            let id = unsafe { text(id, "id") }?;
            Ok(FscParams(Params::new(id, seats as usize)))
        })
    })
}

/// Frees parameters. Null is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_params_free(params: Option<Box<FscParams>>) {
    free(params);
}

/// Sets the time between server frames: 10 to 1,000 ms, 66 by default.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_params_set_tick(params: Option<&mut FscParams>, ms: u32) -> FscStatus {
    change(params, |params| Ok(params.with_tick(millis(ms))))
}

/// Sets the time between server frames by their exact rate: 1 to 240 a second.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_params_set_tick_hz(params: Option<&mut FscParams>, hertz: u32) -> FscStatus {
    change(params, |params| Ok(params.with_tick_hz(hertz)))
}

/// Sets the steps that one frame makes: 1 to 64, 2 by default.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_params_set_multiple(
    params: Option<&mut FscParams>,
    multiple: u32,
) -> FscStatus {
    change(params, |params| Ok(params.with_multiple(multiple)))
}

/// Sets the game's version. Players with different ones cannot meet.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_params_set_build(
    params: Option<&mut FscParams>,
    build: *const c_char,
) -> FscStatus {
    change(params, |params| {
        // SAFETY: the header's rules.
        let build = unsafe { text(build, "build") }?;
        Ok(params.with_build(build))
    })
}

/// Sets text that only the game reads, such as the map.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_params_set_data(
    params: Option<&mut FscParams>,
    data: *const c_char,
) -> FscStatus {
    change(params, |params| {
        // SAFETY: the header's rules.
        let data = unsafe { text(data, "data") }?;
        Ok(params.with_data(data))
    })
}

/// Sets the time between checksums: 10 ms to a minute, 1 s by default.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_params_set_checksum_interval(
    params: Option<&mut FscParams>,
    ms: u32,
) -> FscStatus {
    change(params, |params| {
        Ok(params.with_checksum_interval(millis(ms)))
    })
}

/// Sets how long frames are held back from spectators: up to an hour, 0 by default.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_params_set_spectator_delay(
    params: Option<&mut FscParams>,
    ms: u32,
) -> FscStatus {
    change(params, |params| Ok(params.with_spectator_delay(millis(ms))))
}

/// Allows pauses of up to this long, an hour at most. By default there are none.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_params_set_max_pause(params: Option<&mut FscParams>, ms: u32) -> FscStatus {
    change(params, |params| Ok(params.with_max_pause(millis(ms))))
}

/// Sets how often each seat may pause: 10 times by default.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_params_set_pauses(params: Option<&mut FscParams>, pauses: u32) -> FscStatus {
    change(params, |params| Ok(params.with_pauses(pauses)))
}

/// Sets how long the start waits for seats that are not ready: up to an hour, 60 s by default.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_params_set_load_timeout(
    params: Option<&mut FscParams>,
    ms: u32,
) -> FscStatus {
    change(params, |params| Ok(params.with_load_timeout(millis(ms))))
}

/// Sets the fewest ready seats with which the match may start. The default is more than half of
/// them, or 1 in a room.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_params_set_min_seats(
    params: Option<&mut FscParams>,
    seats: u32,
) -> FscStatus {
    change(params, |params| Ok(params.with_min_seats(seats as usize)))
}

/// Makes the match wait until its lowest ready seat calls `fsc_client_begin`.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_params_set_host_starts(
    params: Option<&mut FscParams>,
    on: bool,
) -> FscStatus {
    change(params, |params| Ok(params.with_host_starts(on)))
}

/// Sets who may change the match's speed, to an `FscSpeedBy`: nobody by default.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_params_set_speed_by(params: Option<&mut FscParams>, who: i32) -> FscStatus {
    change(params, |params| {
        let known = [SpeedBy::Nobody, SpeedBy::Host, SpeedBy::Anyone].get(who as usize);
        let unknown = || FscStatus::InvalidArgument.because(format_args!("{who} is no FscSpeedBy"));
        Ok(params.with_speed_by(*known.ok_or_else(unknown)?))
    })
}

/// Has the match follow its slowest machine, down to this percent of normal speed: 25 to 400. By
/// default it waits for no one.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_params_set_slow_down_to(
    params: Option<&mut FscParams>,
    percent: u32,
) -> FscStatus {
    change(params, |params| Ok(params.with_slow_down_to(percent)))
}
