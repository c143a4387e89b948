//! A client's settings.

use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::time::Duration;

use frame_sync_client::{AckProfile, Buffer, Config};

use crate::memory::{bytes, create, text};
use crate::status::{FscStatus, Result, free, guard, required};

/// A client's settings. A client copies them when it is made, and checks them then.
#[derive(Debug, Default)]
pub struct FscConfig(Config);

/// The settings behind an argument that may be null, for the defaults.
pub(crate) fn or_default(config: Option<&FscConfig>) -> Config {
    config.map(|config| config.0.clone()).unwrap_or_default()
}

pub(crate) fn change(
    config: Option<&mut FscConfig>,
    set: impl FnOnce(Config) -> Result<Config>,
) -> FscStatus {
    guard(|| {
        let config = required(config, "config")?;
        config.0 = set(config.0.clone())?;
        Ok(())
    })
}

pub(crate) fn millis(ms: u32) -> Duration {
    Duration::from_millis(ms.into())
}

/// Makes the default settings, which suit most games. Free them with `fsc_config_free`.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_config_new(out: Option<&mut MaybeUninit<*mut FscConfig>>) -> FscStatus {
    guard(|| create(out, || Ok(FscConfig::default())))
}

/// Frees settings. Null is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_config_free(config: Option<Box<FscConfig>>) {
    free(config);
}

/// Makes the client ready at once with this start data, such as a loadout, of up to 4 KiB. By
/// default it is ready at once with none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_config_set_start_data(
    config: Option<&mut FscConfig>,
    data: *const u8,
    len: usize,
) -> FscStatus {
    change(config, |config| {
        // SAFETY: the header's rules.
        let data = unsafe { bytes(data, len, "data") }?;
        Ok(config.start_data(data))
    })
}

/// States the game's own version. The client is refused if its ticket names another. Where tickets
/// name none, the build of more than half of the seats is the match's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_config_set_build(
    config: Option<&mut FscConfig>,
    build: *const c_char,
) -> FscStatus {
    change(config, |config| {
        // SAFETY: the header's rules.
        let build = unsafe { text(build, "build") }?;
        Ok(config.build(build))
    })
}

/// Keeps the client loading until `fsc_client_ready`, which then gives the start data.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_config_set_manual_ready(config: Option<&mut FscConfig>) -> FscStatus {
    change(config, |config| Ok(config.manual_ready()))
}

/// Sets the input delay; see `fsc_client_set_input_delay`. It is 0 by default.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_config_set_input_delay(
    config: Option<&mut FscConfig>,
    frames: u8,
) -> FscStatus {
    change(config, |config| Ok(config.input_delay(frames)))
}

/// Sets the most steps that may be guesses, past which the game waits. The default is what fits
/// into 600 ms and two ticks.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_config_set_max_rollback(
    config: Option<&mut FscConfig>,
    steps: u8,
) -> FscStatus {
    change(config, |config| Ok(config.max_rollback(steps)))
}

/// Turns prediction on or off; see `fsc_client_set_prediction`. By default only a game with rollback
/// has it.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_config_set_prediction(config: Option<&mut FscConfig>, on: bool) -> FscStatus {
    change(config, |config| Ok(config.prediction(on)))
}

/// Holds back this many server frames to hide jitter. By default the buffer adapts to the link.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_config_set_fixed_buffer(
    config: Option<&mut FscConfig>,
    frames: u8,
) -> FscStatus {
    change(config, |config| Ok(config.buffer(Buffer::Fixed(frames))))
}

/// Sets how long one update may spend on catching up: 8,000 microseconds by default.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_config_set_time_budget(config: Option<&mut FscConfig>, us: u32) -> FscStatus {
    change(config, |config| {
        Ok(config.time_budget(Duration::from_micros(us.into())))
    })
}

/// Lets acks wait about 200 ms for data to ride on, which suits Wi-Fi, instead of about 100 ms.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_config_set_wifi_acks(config: Option<&mut FscConfig>, on: bool) -> FscStatus {
    change(config, |config| {
        Ok(config.ack_profile(if on {
            AckProfile::WiFi
        } else {
            AckProfile::Cellular
        }))
    })
}

/// Sets how long the first attempt waits for a relay: 10 s by default.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_config_set_connect_timeout(
    config: Option<&mut FscConfig>,
    ms: u32,
) -> FscStatus {
    change(config, |config| Ok(config.connect_timeout(millis(ms))))
}

/// Sets how long the client looks for a match that it has lost: 10 minutes by default.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_config_set_rejoin_timeout(
    config: Option<&mut FscConfig>,
    ms: u32,
) -> FscStatus {
    change(config, |config| Ok(config.rejoin_timeout(millis(ms))))
}

/// Sets the most bytes of frames that the client keeps: 72 MiB by default.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_config_set_max_history(
    config: Option<&mut FscConfig>,
    len: usize,
) -> FscStatus {
    change(config, |config| Ok(config.max_history(len)))
}

/// Sets the most bytes that a snapshot may decompress to: 64 MiB by default.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_config_set_max_state(
    config: Option<&mut FscConfig>,
    len: usize,
) -> FscStatus {
    change(config, |config| Ok(config.max_state(len)))
}

/// Records the match in this replay file, which is complete once the client has been freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_config_set_record(
    config: Option<&mut FscConfig>,
    path: *const c_char,
) -> FscStatus {
    change(config, |config| {
        // SAFETY: the header's rules.
        let path = unsafe { text(path, "path") }?;
        Ok(config.record(path))
    })
}

/// Puts a snapshot into the recording about this often, so that its viewers can seek at once.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_config_set_record_snapshots(
    config: Option<&mut FscConfig>,
    ms: u32,
) -> FscStatus {
    change(config, |config| Ok(config.record_snapshots(millis(ms))))
}

/// After a desync, writes the client's state into this directory, for `relay-server explain`. For that
/// the game is saved and described at every checksum frame.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_config_set_dump_dir(
    config: Option<&mut FscConfig>,
    path: *const c_char,
) -> FscStatus {
    change(config, |config| {
        // SAFETY: the header's rules.
        let path = unsafe { text(path, "path") }?;
        Ok(config.dump_dir(path))
    })
}

/// Sets the seed of an offline match, which is random by default.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_config_set_offline_seed(
    config: Option<&mut FscConfig>,
    seed: u64,
) -> FscStatus {
    change(config, |config| Ok(config.offline_seed(seed)))
}

/// Puts the client behind a simulated link, to try a game on a bad network: "lan", "wifi", "lte",
/// "bad", "far", "burst", "narrow", "spells", "bloated", "shuffled", "policed" or "trace:PATH".
/// "A+B" gives it two paths. It needs the feature `sim`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_config_set_link(
    config: Option<&mut FscConfig>,
    link: *const c_char,
    seed: u64,
) -> FscStatus {
    change(config, |config| {
        // SAFETY: the header's rules.
        behind_link(config, unsafe { text(link, "link") }?, seed)
    })
}

#[cfg(feature = "sim")]
fn behind_link(config: Config, link: &str, seed: u64) -> Result<Config> {
    match frame_sync_client::Link::parse_paths(link) {
        Ok(mut links) => {
            let config = config.link(links.remove(0), seed);
            Ok(links.into_iter().fold(config, Config::second_link))
        }
        Err(error) => Err(FscStatus::InvalidArgument.because(error)),
    }
}

#[cfg(not(feature = "sim"))]
fn behind_link(_: Config, _: &str, _: u64) -> Result<Config> {
    crate::status::built_without("sim")
}
