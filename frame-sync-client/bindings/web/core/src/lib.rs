//! The lockstep client as WebAssembly. The TypeScript in `../src` gives it its types, and is the
//! only caller: it has checked that numbers are whole and in range.
#![cfg(target_family = "wasm")]
#![allow(missing_docs, unreachable_pub)]

mod client;
mod console;
mod error;
mod event;
mod options;
mod replay;
mod room;
mod stats;
mod task;
mod value;
