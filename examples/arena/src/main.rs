//! A top-down action game for one to eight players, in lockstep.
//!
//! `logic` is the simulation, `draw` shows it, and `screens` ties both to a client.

// A page has no command line, and plays nothing headless.
#![cfg_attr(target_family = "wasm", allow(dead_code, unused_imports))]

#[cfg(not(target_family = "wasm"))]
mod command;
mod draw;
mod error;
#[cfg(not(target_family = "wasm"))]
mod headless;
mod logic;
mod options;
#[cfg(target_family = "wasm")]
mod page;
mod party;
mod records;
mod screens;
#[cfg(not(target_family = "wasm"))]
mod seat_file;
#[cfg(target_family = "wasm")]
mod seat_storage;
mod session;

#[cfg(not(target_family = "wasm"))]
fn main() -> std::process::ExitCode {
    command::run()
}

/// The page calls `run` once it has tied the program to its canvas.
#[cfg(target_family = "wasm")]
fn main() {}

/// Starts the game with the page's options, and the code that it was invited with.
#[cfg(target_family = "wasm")]
#[wasm_bindgen::prelude::wasm_bindgen]
pub fn run(options: Vec<String>, code: String) -> Result<(), wasm_bindgen::JsError> {
    page::show_panics();
    screens::open_window(page::options(options, code)?, None);
    Ok(())
}
