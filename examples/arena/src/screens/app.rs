//! What every screen is given, and what it answers.

use super::widgets::Backdrop;
use crate::draw::Painter;
use crate::error::Result;
use crate::options::Options;
use crate::session::Session;

/// What outlives the screens.
pub(super) struct App {
    pub(super) options: Options,
    pub(super) painter: Painter,
    pub(super) backdrop: Backdrop,
    /// Kept so that a slip in it can be mended.
    pub(super) typed_address: String,
}

/// What a screen asks for after a display frame.
pub(super) enum Next {
    Stay,
    Menu,
    /// The menu, with this message.
    Trouble(String),
    #[cfg(not(target_family = "wasm"))]
    Browse,
    Lobby(Result<Box<Session>>),
    /// The lobby's match has begun.
    Play,
    Quit,
}

impl Next {
    pub(super) fn trouble(error: impl ToString) -> Self {
        Self::Trouble(error.to_string())
    }

    pub(super) fn enter(session: Result<Session>) -> Self {
        Self::Lobby(session.map(Box::new))
    }
}
