//! Reading a saved game, and starting a later match from it.

use std::mem::MaybeUninit;

use frame_sync_client::SavedGame;

use crate::config::{FscConfig, change};
use crate::memory::{FscSeats, FscText, Loans, Out, bytes, create};
use crate::params::FscMatch;
use crate::status::{FscStatus, free, guard, required};

/// A saved game.
#[derive(Debug)]
pub struct FscSavedGame {
    pub(crate) save: SavedGame,
    info: FscSavedGameInfo,
    _loans: Loans,
}

/// What a saved game holds.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct FscSavedGameInfo {
    /// The steps that had been run. The first step of a later match has this number.
    pub steps: u64,
    /// The seats that had joined and not gone for good.
    pub seats: FscSeats,
    /// What the tickets of a later match name it by, in their claim `save`.
    pub id: FscText,
    /// The parameters of the match that was saved.
    pub saved_match: FscMatch,
}

/// Reads a saved game from the contents of its file. Free it with `fsc_saved_game_free`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_saved_game_read(
    data: *const u8,
    len: usize,
    out: Option<&mut MaybeUninit<*mut FscSavedGame>>,
) -> FscStatus {
    guard(|| {
        create(out, || {
            // SAFETY: the header's rules.
            let save = SavedGame::from_bytes(unsafe { bytes(data, len, "data") }?);
            let save = save.map_err(|error| FscStatus::BadSave.because(error))?;
            let mut loans = Loans::default();
            let info = FscSavedGameInfo {
                steps: save.steps(),
                seats: save.seats().into(),
                id: loans.text(&save.id().to_string()),
                saved_match: FscMatch::of(save.params(), &mut loans),
            };
            Ok(FscSavedGame {
                save,
                info,
                _loans: loans,
            })
        })
    })
}

/// Frees a saved game. Settings and clients that were given it keep it. Null is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_saved_game_free(save: Option<Box<FscSavedGame>>) {
    free(save);
}

/// Tells what the saved game holds. Its texts last as long as the saved game.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_saved_game_info(
    save: Option<&FscSavedGame>,
    out: *mut FscSavedGameInfo,
    size: usize,
) -> FscStatus {
    // SAFETY: the header's rules.
    guard(|| unsafe { Out::new(out, size) }?.put(required(save, "save")?.info))
}

/// Brings the saved game that the match goes on from; players who lack it get it from one who has it.
/// A ticket must name it. An offline match or `fsc_client_join_open` needs only this.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_config_set_saved_game(
    config: Option<&mut FscConfig>,
    save: Option<&FscSavedGame>,
) -> FscStatus {
    change(config, |config| {
        Ok(config.saved_game(required(save, "save")?.save.clone()))
    })
}
