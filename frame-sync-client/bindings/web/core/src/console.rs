//! The library's log and its panics, on the browser's console.

use log::{Level, LevelFilter, Log, Metadata, Record};
use wasm_bindgen::prelude::*;

#[wasm_bindgen(js_namespace = console)]
extern "C" {
    fn error(format: &str, text: &str);
    fn warn(format: &str, text: &str);
    fn info(format: &str, text: &str);
}

/// The text is never the format, since a relay or a player may have written some of it.
const FORMAT: &str = "frame-sync: %s";

struct Console;

impl Log for Console {
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &Record<'_>) {
        let print = match record.level() {
            Level::Error => error,
            Level::Warn => warn,
            _ => info,
        };
        print(FORMAT, &record.args().to_string());
    }

    fn flush(&self) {}
}

#[wasm_bindgen(start)]
fn start() {
    std::panic::set_hook(Box::new(|panic| error(FORMAT, &panic.to_string())));
    log::set_logger(&Console).ok();
    log::set_max_level(LevelFilter::Warn);
}

#[wasm_bindgen]
pub fn set_log_level(level: &str) -> bool {
    level.parse().map(log::set_max_level).is_ok()
}
