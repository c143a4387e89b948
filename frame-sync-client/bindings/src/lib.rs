//! The lockstep client as a C library. `include/frame_sync.h` and the declarations of the Unity
//! package are generated from this crate, doc comments included, by `generate/`.
//!
//! # Safety
//!
//! Every function relies on the rules at the top of the header: a pointer is null or valid for the
//! size passed with it, text ends with a NUL, and a handle is used by one thread at a time and not
//! after it was freed. Pointers without a size are taken as `Option<&mut T>`, and all others go
//! through `memory`, which is the only module that dereferences one.
//!
//! # Changing the interface
//!
//! Programs are compiled against the header of the library that they use, so keep their source
//! working, and raise [`FSC_ABI_VERSION`] in each release that changes the header. Enums come in as
//! plain integers, since C may pass any value.

#![allow(unsafe_code, reason = "this crate is the C boundary")]
#![allow(
    clippy::missing_safety_doc,
    reason = "the rules are the same for every function, and stand above"
)]

pub mod client;
pub mod config;
pub mod event;
pub mod finding;
mod fork;
pub mod kinds;
pub mod lan;
pub mod logs;
pub mod memory;
pub mod params;
pub mod paths;
pub mod replay;
pub mod rerun;
pub mod rollback;
pub mod room;
pub mod room_config;
pub mod room_view;
pub mod saved_game;
pub mod send;
pub mod stats;
pub mod status;
pub mod task;
pub mod tempo;
#[cfg(test)]
mod tests;
pub mod update;

/// The version of the ABI that this header describes.
pub const FSC_ABI_VERSION: u32 = 2;

/// The version of the library's ABI. It must equal the `FSC_ABI_VERSION` that the program was
/// compiled with.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_abi_version() -> u32 {
    FSC_ABI_VERSION
}
