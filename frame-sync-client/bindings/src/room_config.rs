//! What a room is entered with.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use frame_sync_client::RoomConfig;

use crate::config::{FscConfig, or_default};
use crate::memory::{bytes, create, text};
use crate::status::{FscStatus, Result, free, guard, required};

/// Where a game's rooms are, and who the player is. A room copies it when it is entered, and checks
/// it then.
#[derive(Debug)]
pub struct FscRoomConfig(pub(crate) RoomConfig);

fn change(
    config: Option<&mut FscRoomConfig>,
    set: impl FnOnce(RoomConfig) -> Result<RoomConfig>,
) -> FscStatus {
    guard(|| {
        let config = required(config, "config")?;
        config.0 = set(config.0.clone())?;
        Ok(())
    })
}

/// Makes the settings for the game of this name and version. A room lets in only those who give the
/// same two. Free them with `fsc_room_config_free`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_room_config_new(
    game: *const c_char,
    build: *const c_char,
    out: Option<&mut MaybeUninit<*mut FscRoomConfig>>,
) -> FscStatus {
    guard(|| {
        create(out, || {
            // SAFETY: the header's rules.
            let (game, build) = unsafe { (text(game, "game")?, text(build, "build")?) };
            Ok(FscRoomConfig(RoomConfig::new(game, build)))
        })
    })
}

/// Frees a room's settings. Null is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_room_config_free(config: Option<Box<FscRoomConfig>>) {
    free(config);
}

/// Adds a relay: "host:port", the URL of its web port, or the two with a space between them. Rooms
/// and matches move among up to eight that have one secret. The first is preferred.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_room_config_add_relay(
    config: Option<&mut FscRoomConfig>,
    relay: *const c_char,
) -> FscStatus {
    // SAFETY: the header's rules.
    change(config, |it| Ok(it.relay(unsafe { text(relay, "relay") }?)))
}

/// Sets the name that the others see: up to 100 bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_room_config_set_label(
    config: Option<&mut FscRoomConfig>,
    label: *const c_char,
) -> FscStatus {
    // SAFETY: the header's rules.
    change(config, |it| Ok(it.label(unsafe { text(label, "label") }?)))
}

/// Sets the player's own data, which the others see: up to 256 bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_room_config_set_data(
    config: Option<&mut FscRoomConfig>,
    data: *const u8,
    len: usize,
) -> FscStatus {
    change(config, |it| {
        // SAFETY: the header's rules.
        Ok(it.data(unsafe { bytes(data, len, "data") }?))
    })
}

/// Enters to watch, and takes no seat. That works when the room is full or playing too.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_room_config_set_watch(
    config: Option<&mut FscRoomConfig>,
    on: bool,
) -> FscStatus {
    change(config, |it| Ok(it.watch(on)))
}

/// For a new room: gives a latecomer a seat that the running match has never used.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_room_config_set_drop_in(
    config: Option<&mut FscRoomConfig>,
    on: bool,
) -> FscStatus {
    change(config, |it| Ok(it.drop_in(on)))
}

/// Takes the paths, the timeouts and any simulated link from a client's settings, which may be null.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_room_config_set_network(
    config: Option<&mut FscRoomConfig>,
    network: Option<&FscConfig>,
) -> FscStatus {
    change(config, |it| Ok(it.network(or_default(network))))
}
