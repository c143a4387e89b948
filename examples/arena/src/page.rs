//! The web page round the game, in a browser. `web/page.js` is the other side.

use clap::Parser;
use log::{LevelFilter, Log, Metadata, Record};
use wasm_bindgen::prelude::*;

use crate::options::{Mode, Options};

#[wasm_bindgen(js_namespace = arenaPage)]
extern "C" {
    /// Says what the screen shows, and the code of the room that the player is in.
    pub(crate) fn show(text: &str, is_trouble: bool, is_menu: bool, code: Option<String>);
    #[wasm_bindgen(js_name = offerReplay)]
    pub(crate) fn offer_replay(bytes: Vec<u8>);
    pub(crate) fn download(name: &str, bytes: Vec<u8>);
    #[wasm_bindgen(js_name = keepTicket)]
    pub(crate) fn keep_ticket(ticket: Option<&str>);
    #[wasm_bindgen(js_name = keptTicket)]
    pub(crate) fn kept_ticket() -> Option<String>;
    #[wasm_bindgen(js_name = hasTouchScreen)]
    pub(crate) fn has_touch_screen() -> bool;
    fn log(line: &str);
    fn fail(why: &str);
}

/// The name under which a client keeps its recording.
pub(crate) const RECORDING: &str = "arena.replay";

struct Console;

impl Log for Console {
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &Record<'_>) {
        log(&record.args().to_string());
    }

    fn flush(&self) {}
}

/// The page's options, and the code of the room that it was invited to, or none.
pub(crate) fn options(given: Vec<String>, code: String) -> Result<Options, JsError> {
    log::set_logger(&Console).ok();
    log::set_max_level(LevelFilter::Info);
    // Links gather parameters on their way, so those that name no option of a page are let pass.
    let names = [
        "relay", "name", "bots", "seconds", "link", "rollback", "two",
    ];
    let is_known = |it: &String| {
        names
            .iter()
            .any(|name| it[2..].split('=').next() == Some(name))
    };
    let words = std::iter::once("arena".into()).chain(given.into_iter().filter(is_known));
    let mut options = Options::try_parse_from(words)
        .map_err(|error| JsError::new(error.to_string().lines().next().unwrap_or_default()))?;
    options.mode = (!code.is_empty()).then_some(Mode::Join {
        address: Some(code),
    });
    options.seat_file = Some(Default::default());
    options.record = Some(RECORDING.into());
    Ok(options)
}

/// Shows a panic on the page, which would otherwise only freeze.
pub(crate) fn show_panics() {
    std::panic::set_hook(Box::new(|panic| {
        fail(&format!("Arena has crashed: {panic}"))
    }));
}
