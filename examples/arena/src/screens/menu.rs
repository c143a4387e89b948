//! The first screen.

use macroquad::prelude::*;

use super::app::{App, Next};
use super::widgets::Buttons;
use crate::draw::palette::{ACCENT, DANGER, MUTED};
use crate::draw::{Align, MIDDLE, hud};
use crate::options::Options;
use crate::session::Session;

type Action = fn(&Options) -> Next;

#[derive(Default)]
pub(super) struct Menu {
    buttons: Buttons,
    /// Why the player is back here.
    pub(super) message: String,
}

impl Menu {
    pub(super) fn with_message(message: String) -> Self {
        Self {
            message,
            ..Self::default()
        }
    }

    pub(super) fn show(&mut self, app: &mut App) -> Next {
        let painter = &mut app.painter;
        app.backdrop.show(painter, 0.62);
        painter.text("Arena", vec2(MIDDLE, 250.0), 150.0, Align::Centre, ACCENT);
        painter.text(
            "Eight ships in lockstep",
            vec2(MIDDLE, 380.0),
            20.0,
            Align::Centre,
            MUTED,
        );
        // A page shows it in its own letters, which a phone can read.
        if !cfg!(target_family = "wasm") {
            painter.paragraph(&self.message, vec2(MIDDLE, 850.0), 15.0, 1300.0, DANGER);
        }
        hud::draw_keys(painter, &[("Up/Down", "choose"), ("Enter", "go")]);
        let place = if cfg!(target_family = "wasm") {
            "By link"
        } else if app.options.relay.is_empty() {
            "LAN"
        } else {
            "By code"
        };
        let rows: [(_, Action); _] = [
            (("Play against bots", ""), |it| {
                Next::enter(Session::solo(it))
            }),
            (("Host a game", place), |it| Next::enter(Session::host(it))),
            #[cfg(not(target_family = "wasm"))]
            (("Join a game", place), |_| Next::Browse),
            (("Two on one keyboard", "60 Hz"), |it| {
                Next::enter(Session::solo(it).map(Session::for_two))
            }),
            #[cfg(not(target_family = "wasm"))]
            (("Quit", ""), |_| Next::Quit),
        ];
        let labels = rows.map(|(label, _)| label);
        let chosen = self
            .buttons
            .show(painter, vec2(MIDDLE, 460.0), 560.0, &labels);
        chosen.map_or(Next::Stay, |row| rows[row].1(&app.options))
    }
}
