//! The window, and the way from one screen to the next.

mod app;
#[cfg(not(target_family = "wasm"))]
mod browse;
mod controls;
mod lobby;
mod menu;
mod play;
mod touch;
mod widgets;

#[cfg(not(target_family = "wasm"))]
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering};

use macroquad::prelude::*;

use crate::draw::{CAPACITY, Painter};
use crate::error::Result;
use crate::options::{Mode, Options};
use crate::session::Session;
use app::{App, Next};
#[cfg(not(target_family = "wasm"))]
use browse::Browse;
use lobby::Lobby;
use menu::Menu;
use play::Play;
use widgets::Backdrop;

static OPENED: AtomicBool = AtomicBool::new(false);

enum Screen {
    Menu(Menu),
    #[cfg(not(target_family = "wasm"))]
    Browse(Browse),
    Lobby(Box<Lobby>),
    Play(Box<Play>),
    Quit,
}

impl Screen {
    fn first(options: &Options, replay: Option<Play>) -> Self {
        match (&options.mode, replay) {
            (_, Some(replay)) => Self::Play(Box::new(replay)),
            (Some(Mode::Host), _) => Self::enter(Session::host(options)),
            (
                Some(Mode::Join {
                    address: Some(address),
                }),
                _,
            ) => Self::enter(Ok(Session::join(address, options))),
            #[cfg(not(target_family = "wasm"))]
            (Some(Mode::Join { address: None }), _) => {
                Self::Browse(Browse::new(String::new(), options))
            }
            _ => Self::home(),
        }
    }

    fn home() -> Self {
        Self::Menu(Menu::default())
    }

    fn trouble(error: impl ToString) -> Self {
        let message = error.to_string();
        log::error!("{message}");
        Self::Menu(Menu::with_message(message))
    }

    fn enter(session: Result<Session>) -> Self {
        session
            .and_then(Lobby::new)
            .map_or_else(Self::trouble, |lobby| Self::Lobby(Box::new(lobby)))
    }

    /// What it shows in words, whether that is a failure, whether it is the menu, and its room's code.
    #[cfg(target_family = "wasm")]
    fn summary(&self) -> (String, bool, bool, Option<frame_sync_client::RoomCode>) {
        match self {
            Self::Menu(menu) if !menu.message.is_empty() => {
                (menu.message.clone(), true, true, None)
            }
            Self::Menu(_) | Self::Quit => ("Menu".into(), false, true, None),
            Self::Lobby(lobby) => (lobby.summary(), false, false, lobby.code()),
            Self::Play(play) => (play.summary(), false, false, play.code()),
        }
    }

    /// Runs one display frame, and gives the screen for the next.
    fn show(mut self, app: &mut App) -> Self {
        let next = match &mut self {
            Self::Menu(menu) => menu.show(app),
            #[cfg(not(target_family = "wasm"))]
            Self::Browse(browse) => browse.show(app),
            Self::Lobby(lobby) => lobby.show(app),
            Self::Play(play) => play.show(app),
            Self::Quit => Next::Quit,
        };
        match (next, self) {
            (Next::Play, Self::Lobby(lobby)) => match lobby.start() {
                Ok(play) => Self::Play(Box::new(play)),
                Err(error) => Self::trouble(error),
            },
            (Next::Stay | Next::Play, screen) => screen,
            (Next::Menu, _) => Self::home(),
            (Next::Trouble(message), _) => Self::trouble(message),
            #[cfg(not(target_family = "wasm"))]
            (Next::Browse, _) => Self::Browse(Browse::new(app.typed_address.clone(), &app.options)),
            (Next::Lobby(session), _) => Self::enter(session.map(|session| *session)),
            (Next::Quit, _) => Self::Quit,
        }
    }
}

async fn show_screens(options: Options, replay: Option<Play>) {
    let painter = Painter::new().expect("the shaders need only OpenGL 2");
    OPENED.store(true, Ordering::Relaxed);
    // Closing the window must close the connection and withdraw the announcement.
    prevent_quit();
    let mut screen = Screen::first(&options, replay);
    let mut app = App {
        options,
        painter,
        backdrop: Backdrop::default(),
        typed_address: String::new(),
    };
    #[cfg(target_family = "wasm")]
    let mut told = None;
    while !is_quit_requested() && !matches!(screen, Screen::Quit) {
        app.painter.begin();
        screen = screen.show(&mut app);
        app.painter.flush();
        #[cfg(target_family = "wasm")]
        if told.replace(screen.summary()) != told
            && let Some((text, is_trouble, is_menu, code)) = &told
        {
            crate::page::show(text, *is_trouble, *is_menu, code.map(|it| it.to_string()));
        }
        clear_input_queue();
        next_frame().await;
    }
}

pub(crate) fn open_window(options: Options, replay: Option<Play>) {
    let miniquad_conf = Conf {
        window_title: "Arena".into(),
        window_width: 1132,
        window_height: 750,
        high_dpi: true,
        ..Default::default()
    };
    let conf = macroquad::conf::Conf {
        miniquad_conf,
        draw_call_vertex_capacity: CAPACITY,
        draw_call_index_capacity: CAPACITY,
        ..Default::default()
    };
    macroquad::Window::from_config(conf, show_screens(options, replay));
}

#[cfg(not(target_family = "wasm"))]
pub(crate) fn run(options: Options) -> Result<()> {
    let replay = match &options.mode {
        Some(Mode::Replay { file }) => Some(Play::replay(crate::records::read_replay(file)?)?),
        _ => None,
    };
    // A panic is the only way in which macroquad says that it has no window.
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |info| match OPENED.load(Ordering::Relaxed) {
        true => report(info),
        false => log::debug!("{info}"),
    }));
    let window = || open_window(options, replay);
    match panic::catch_unwind(AssertUnwindSafe(window)) {
        Err(bug) if OPENED.load(Ordering::Relaxed) => panic::resume_unwind(bug),
        Err(_) => Err(
            "there is no display with OpenGL to open a window on; `arena --headless` needs none"
                .into(),
        ),
        Ok(()) => Ok(()),
    }
}
