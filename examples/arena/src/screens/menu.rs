//! The first screen.

use macroquad::prelude::*;

use super::app::{App, Next};
use super::widgets::Buttons;
use crate::draw::palette::{ACCENT, DANGER, MUTED};
use crate::draw::{Align, MIDDLE, hud};
use crate::session::Session;

#[derive(Default)]
pub(super) struct Menu {
    buttons: Buttons,
    /// Why the player is back here.
    message: String,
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
        painter.paragraph(&self.message, vec2(MIDDLE, 850.0), 15.0, 1300.0, DANGER);
        hud::draw_keys(painter, &[("Up/Down", "choose"), ("Enter", "go")]);
        let place = if app.options.relay.is_empty() {
            "LAN"
        } else {
            "By code"
        };
        let rows = [
            ("Play against bots", ""),
            ("Host a game", place),
            ("Join a game", place),
            ("Two on one keyboard", "60 Hz"),
            ("Quit", ""),
        ];
        match self
            .buttons
            .show(painter, vec2(MIDDLE, 460.0), 560.0, &rows)
        {
            Some(0) => Next::enter(Session::solo(&app.options)),
            Some(1) => Next::enter(Session::host(&app.options)),
            Some(2) => Next::Browse,
            Some(3) => Next::enter(Session::solo(&app.options).map(Session::for_two)),
            Some(_) => Next::Quit,
            None => Next::Stay,
        }
    }
}
