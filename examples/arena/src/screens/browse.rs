//! The games on the LAN and a field for an address, or only a field for a room's code.

use std::io;

use frame_sync_client::lan::{Browser, Game};
use macroquad::prelude::*;

use super::app::{App, Next};
use super::widgets::Buttons;
use crate::draw::palette::{DANGER, MUTED, WHITE};
use crate::draw::{Align, MIDDLE, hud};
use crate::options::Options;
use crate::session::{GAME, Session};

const ROWS: usize = 7;

pub(super) struct Browse {
    /// `None` where games are joined by their codes.
    browser: Option<io::Result<Browser>>,
    games: Vec<Game>,
    buttons: Buttons,
    address: String,
}

impl Browse {
    /// `address` is what the field holds at first.
    pub(super) fn new(address: String, options: &Options) -> Self {
        let browser = options.relay.is_empty().then(|| Browser::new(GAME));
        Self {
            browser,
            games: Vec::new(),
            buttons: Buttons::default(),
            address,
        }
    }

    pub(super) fn show(&mut self, app: &mut App) -> Next {
        self.refresh();
        self.edit_address();
        let painter = &mut app.painter;
        app.backdrop.show(painter, 0.8);
        painter.text(
            "Join a game",
            vec2(MIDDLE, 160.0),
            60.0,
            Align::Centre,
            WHITE,
        );
        let (status, colour) = match &self.browser {
            None => ("Ask the host for the code of the room".into(), MUTED),
            Some(Ok(_)) if self.games.is_empty() => {
                ("Looking for games on your network...".into(), MUTED)
            }
            Some(Ok(_)) => ("Games on your network".into(), MUTED),
            Some(Err(error)) => (error.to_string(), DANGER),
        };
        painter.paragraph(&status, vec2(MIDDLE, 240.0), 16.0, 1400.0, colour);
        hud::draw_keys(
            painter,
            &[("Up/Down", "choose"), ("Enter", "join"), ("Esc", "back")],
        );

        let clip = |text: &str, length| text.chars().take(length).collect::<String>();
        let row = |game: &Game| {
            (
                clip(game.name(), 18),
                format!("{}   {}", clip(game.info(), 14), game.address().ip()),
            )
        };
        let mut texts: Vec<(String, String)> = self.games.iter().map(row).collect();
        texts.push(match self.address.as_str() {
            "" if self.browser.is_none() => ("_".into(), "Type the code".into()),
            "" => ("_".into(), "Or type an address".into()),
            typed => (format!("{typed}_"), String::new()),
        });
        let rows: Vec<(&str, &str)> = texts
            .iter()
            .map(|(label, note)| (&**label, &**note))
            .collect();
        let chosen = self
            .buttons
            .show(painter, vec2(MIDDLE, 310.0), 1100.0, &rows);
        let address = |row: usize| {
            self.games
                .get(row)
                .map_or(self.address.clone(), |game| game.address().to_string())
        };
        match chosen.map(address).filter(|address| !address.is_empty()) {
            Some(address) => {
                app.typed_address.clone_from(&self.address);
                Next::enter(Ok(Session::join(&address, &app.options)))
            }
            None if is_key_pressed(KeyCode::Escape) => Next::Menu,
            None => Next::Stay,
        }
    }

    /// Takes the latest list, and keeps the selection on the row that it was on.
    fn refresh(&mut self) {
        let browser = self.browser.iter().flatten();
        let mut games: Vec<_> = browser.flat_map(Browser::games).collect();
        games.truncate(ROWS);
        for game in games
            .iter()
            .filter(|new| self.games.iter().all(|old| old.id() != new.id()))
        {
            log::info!("found {:?} at {}", game.name(), game.address());
        }
        self.buttons.selected = match self.games.get(self.buttons.selected) {
            Some(selected) => games
                .iter()
                .position(|game| game.id() == selected.id())
                .unwrap_or(0),
            None if self.games.is_empty() && self.address.is_empty() => 0,
            None => games.len(),
        };
        self.games = games;
    }

    fn edit_address(&mut self) {
        let typed: Vec<char> = std::iter::from_fn(get_char_pressed)
            .filter(char::is_ascii_graphic)
            .collect();
        if !typed.is_empty() {
            self.address.extend(typed);
            self.address.truncate(50);
            self.buttons.selected = self.games.len();
        }
        if is_key_pressed(KeyCode::Backspace) {
            self.address.pop();
        }
    }
}
