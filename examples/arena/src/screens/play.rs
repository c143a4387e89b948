//! A match or a replay, from the countdown to the final table.

use std::time::Duration;

use frame_sync_client::{Client, Event, Frame, Link, Progress, SavedGame, SendError, State};
use macroquad::prelude::*;

use super::app::{App, Next};
use super::controls::Controls;
use super::widgets::{confirmed, nudge};
use crate::draw::hud::{self, Hud};
use crate::draw::overlay::Overlay;
use crate::draw::palette::{DANGER, GOLD, GOOD, MUTED, SEATS, Tint, WHITE};
use crate::draw::{Align, MIDDLE, Painter, Scene, shapes};
use crate::error::Result;
use crate::logic::{Game, SHIPS, encode};
use crate::session::{Session, explain};

/// How long the last explosion has the screen to itself.
const AFTERGLOW_SECONDS: f64 = 0.8;
/// A shorter stall is not worth a notice.
const STALL_SECONDS: f64 = 0.3;
const SEEK: Duration = Duration::from_secs(10);
/// In percent.
const SPEEDS: [u32; 7] = [25, 50, 75, 100, 150, 200, 400];

pub(crate) struct Play {
    client: Client,
    /// A replay has none.
    session: Option<Session>,
    game: Game,
    scene: Scene,
    hud: Hud,
    overlay: Overlay,
    controls: [Controls; 2],
    cut: bool,
    speed: f64,
    paused: bool,
    ended_at: Option<f64>,
    /// When Esc was last pressed.
    escaped_at: f64,
    /// When the match last ran on time.
    flowed_at: f64,
}

impl Play {
    pub(super) fn new(client: Client, game: Game, session: Option<Session>) -> Self {
        Self {
            client,
            session,
            game,
            scene: Scene::default(),
            hud: Hud::default(),
            overlay: Overlay::default(),
            controls: Default::default(),
            cut: false,
            speed: 1.0,
            paused: false,
            ended_at: None,
            escaped_at: f64::MIN,
            flowed_at: f64::MAX,
        }
    }

    #[cfg(not(target_family = "wasm"))]
    pub(super) fn replay(replay: frame_sync_client::Replay) -> Result<Self> {
        Ok(Self::new(
            Client::replay(replay, Default::default())?,
            Game::default(),
            None,
        ))
    }

    pub(super) fn show(&mut self, app: &mut App) -> Next {
        self.scene.me = self
            .client
            .seat()
            .map(|seat| seat.index())
            .filter(|seat| *seat < SHIPS);
        // A full queue or a finished match turns input down, and then it is too late for it anyway.
        let _ = self.send_input(app.painter.pointer());
        let progress = self.client.update(&mut self.game);
        if let Err(error) = self.listen() {
            return Next::trouble(error);
        }
        self.note_end();
        if !progress.is_stalled() {
            self.flowed_at = get_time();
        }
        match self.session {
            Some(_) => self.work_switches(),
            None => self.steer_replay(progress),
        }
        self.draw(&mut app.painter, progress);

        if is_key_pressed(KeyCode::Escape) {
            if self.ended_at.is_some() || self.session.is_none() || self.is_leaving() {
                self.client.set_cut(false);
                // A seat that only drops would keep the others waiting at the end.
                if self.ended_at.is_none() {
                    self.client.leave();
                }
                return Next::Menu;
            }
            self.escaped_at = get_time();
        }
        let is_tapped =
            self.controls[0].thumbs.is_used && is_mouse_button_pressed(MouseButton::Left);
        let rematch = (confirmed() || is_tapped)
            && self.client.state() == State::Ended
            && self.game.result.is_some();
        match self.session.take_if(|_| rematch) {
            Some(session) => Next::enter(Ok(session)),
            None => Next::Stay,
        }
    }

    #[cfg(target_family = "wasm")]
    pub(super) fn summary(&self) -> String {
        match (self.game.result, self.client.state()) {
            (Some(checksum), State::Ended) => format!("Finished: checksum {checksum:016x}"),
            (None, state) if state.is_final() => "The match was cut short".into(),
            (_, State::Reconnecting) => "Reconnecting".into(),
            _ if self.is_stalled() => "Stalled".into(),
            _ => "Playing".into(),
        }
    }

    #[cfg(target_family = "wasm")]
    pub(super) fn code(&self) -> Option<frame_sync_client::RoomCode> {
        self.session.as_ref()?.party.as_ref()?.room.code()
    }

    fn is_stalled(&self) -> bool {
        get_time() - self.flowed_at > STALL_SECONDS
    }

    fn is_hosting(&self) -> bool {
        self.session.as_ref().is_some_and(Session::is_hosted)
    }

    fn is_leaving(&self) -> bool {
        get_time() - self.escaped_at < 2.0
    }

    fn send_input(&mut self, pointer: Vec2) -> std::result::Result<(), SendError> {
        let Some(me) = self.scene.me.filter(|_| self.ended_at.is_none()) else {
            return Ok(());
        };
        if self.is_shared() {
            for (player, controls) in self.controls.iter_mut().enumerate() {
                self.game.set_gamepad(player, controls.read_half(player));
            }
            return Ok(());
        }
        let gamepad = self.controls[0].read(pointer - self.scene.ship_at(me));
        self.scene.aim = Some(gamepad.stick.aim);
        if self.game.has_rollback() {
            self.game.set_gamepad(0, gamepad);
            return Ok(());
        }
        self.client.hold(&encode(&gamepad.stick))?;
        // Presses that pile up in an outage would all come true at its end.
        if self.client.state() == State::Playing {
            for command in gamepad.presses() {
                self.client.send(&encode(&command))?;
            }
        }
        Ok(())
    }

    /// Whether two players share the keyboard.
    fn is_shared(&self) -> bool {
        self.game.has_rollback() && self.session.as_ref().is_some_and(|session| session.two)
    }

    fn listen(&mut self) -> Result<()> {
        while let Some(event) = self.client.poll_event() {
            match event {
                Event::Failed(error) => return Err(explain(error)),
                Event::Restored => self.hud.tell("Back in the match".into(), GOOD),
                Event::SpeedDenied => self
                    .hud
                    .tell("Only the first player sets the speed".into(), GOLD),
                Event::Saved(save) => self.keep(&save),
                #[cfg(target_family = "wasm")]
                Event::Ended { .. } => {
                    let recording = self.client.file(crate::page::RECORDING);
                    if let Some(bytes) = recording {
                        crate::page::offer_replay(bytes.to_vec());
                    }
                }
                Event::Verdict(verdict) => {
                    log::warn!("{verdict}");
                    self.hud.tell(verdict.to_string(), DANGER);
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn keep(&mut self, save: &SavedGame) {
        let Some(Session { save_file, .. }) = &self.session else {
            return;
        };
        #[cfg(target_family = "wasm")]
        let written = {
            crate::page::download("arena.save", save.as_bytes().to_vec());
            std::io::Result::Ok(())
        };
        #[cfg(not(target_family = "wasm"))]
        let written = save.write(save_file);
        match written {
            Ok(()) => {
                log::info!("saved step {} in {save_file:?}", save.steps());
                self.hud.tell("Saved".into(), GOOD);
            }
            Err(error) => {
                log::warn!("cannot write {save_file:?}: {error}");
                self.hud
                    .tell(format!("Not saved: {}", error.kind()), DANGER);
            }
        }
    }

    fn note_end(&mut self) {
        if self.game.result.is_none() && !self.client.state().is_final() {
            // A replay can be wound back from its end.
            self.ended_at = self.ended_at.filter(|_| self.session.is_some());
        } else if self.ended_at.is_none() {
            self.ended_at = Some(get_time());
            if let Some(result) = self.game.result {
                crate::records::report(&self.game.world);
                // This fails only if the match has ended without us.
                let _ = self.client.finish(&result.to_be_bytes());
            }
        }
    }

    fn work_switches(&mut self) {
        let Some(session) = &mut self.session else {
            return;
        };
        if is_key_pressed(KeyCode::L) {
            let current = session.link.as_ref().map(Link::to_string);
            let place = Link::NAMES
                .iter()
                .position(|name| Some(*name) == current.as_deref());
            let next = Link::NAMES.get(place.map_or(0, |place| place + 1));
            session.link = next.and_then(|name| name.parse().ok());
            self.client
                .set_link(session.link.clone().unwrap_or_else(Link::perfect));
        }
        if is_key_pressed(KeyCode::C) {
            self.cut = !self.cut;
            self.client.set_cut(self.cut);
        }
        // These fail only once the match is over.
        if is_key_pressed(KeyCode::F5) {
            let _ = self.client.save();
        }
        if let change @ (-1 | 1) = nudge(KeyCode::Minus, KeyCode::Equal) {
            let place = SPEEDS.partition_point(|speed| *speed < self.client.tempo().chosen_speed);
            if let Some(speed) = SPEEDS.get(place.saturating_add_signed(change as isize)) {
                let _ = self.client.request_speed(*speed);
            }
        }
        if is_key_pressed(KeyCode::P) {
            session.prediction = !session.prediction;
            self.client.set_prediction(session.prediction);
        }
    }

    fn steer_replay(&mut self, progress: Progress) {
        let (faster, jump) = (
            nudge(KeyCode::Down, KeyCode::Up),
            nudge(KeyCode::Left, KeyCode::Right),
        );
        if faster != 0 || is_key_pressed(KeyCode::Space) {
            self.paused ^= is_key_pressed(KeyCode::Space);
            self.speed = (self.speed * 2f64.powi(faster)).clamp(0.125, 16.0);
            self.client
                .set_speed(if self.paused { 0.0 } else { self.speed });
        }
        if let Some(frame) = progress.frame().filter(|_| jump != 0) {
            let tick = self.client.params().map_or(SEEK, |params| params.tick());
            let frames = jump * SEEK.div_duration_f32(tick) as i32;
            self.client
                .seek(Frame(frame.0.saturating_add_signed(frames)));
            (self.scene, self.hud) = Default::default();
        }
    }

    fn draw(&mut self, painter: &mut Painter, progress: Progress) {
        let (cues, me) = (self.game.take_cues(), self.scene.me);
        let world = &self.game.world;
        self.scene.advance(world, &cues, progress.alpha());
        self.hud.read(world, &cues);
        self.scene.draw(painter, world);
        self.hud.draw(painter, world, me);
        self.draw_instruments(painter);
        if let Some(ended_at) = self.ended_at {
            return self.draw_end(painter, get_time() - ended_at - AFTERGLOW_SECONDS);
        }
        if self.controls[0].thumbs.is_used {
            self.controls[0].thumbs.draw(painter);
        }
        if let Some(me) = me.filter(|_| self.controls[0].by_mouse) {
            painter.neon(
                &shapes::polygon(painter.pointer(), 13.0, 4, 0.0),
                2.0,
                SEATS[me],
            );
        }
        let notice = match progress.catch_up() {
            _ if self.is_leaving() && self.is_hosting() => "Esc again ends it for everyone".into(),
            _ if self.is_leaving() && self.controls[0].thumbs.is_used => "Tap Leave again".into(),
            _ if self.is_leaving() => "Esc again to leave".into(),
            _ if self.cut => "Link cut: a bot flies for you. C mends it".into(),
            _ if self.client.state() == State::Reconnecting => "Reconnecting...".into(),
            _ if progress.is_too_slow() => "This machine cannot keep up".into(),
            Some(share) => format!("Catching up {:.0}%", share * 100.0),
            None if self.is_stalled() => "Waiting for the relay...".into(),
            None => return,
        };
        painter.panel(Rect::new(MIDDLE - 460.0, 200.0, 920.0, 64.0));
        painter.text(&notice, vec2(MIDDLE, 232.0), 22.0, Align::Centre, GOLD);
    }

    fn draw_instruments(&mut self, painter: &mut Painter) {
        self.overlay.record(&self.client.stats());
        let Some(session) = &self.session else {
            let speed = format!("speed {}x", self.speed);
            let pause = if self.paused { "play" } else { "pause" };
            let keys = [
                ("Space", pause),
                ("Left/Right", "10 s"),
                ("Up/Down", &speed),
                ("Esc", "menu"),
            ];
            return hud::draw_keys(painter, &keys);
        };
        let state = |on: bool, yes: &str, no: &str, colour| {
            if on {
                (yes.into(), colour)
            } else {
                (no.into(), MUTED)
            }
        };
        let link = session
            .link
            .as_ref()
            .map(|link| format!("Link: {link:.8}"))
            .unwrap_or_default();
        let switches = [
            (
                "L",
                state(session.link.is_some(), &link, "Link: real", GOLD),
            ),
            (
                "C",
                state(self.cut, "Mend the link", "Cut the link", DANGER),
            ),
            (
                "P",
                state(session.prediction, "Prediction on", "Prediction off", GOOD),
            ),
        ];
        if self.controls[0].thumbs.is_used {
            return self.overlay.draw(painter, &[]);
        }
        self.overlay.draw(painter, &switches);
        let speed = format!("speed {}%", self.client.tempo().speed);
        let keys = [
            ("WASD", "fly"),
            ("Mouse or arrows", "fire"),
            ("Space", "dash"),
            ("-/+", &speed),
            ("F5", "save"),
            ("Esc", "leave"),
        ];
        let halves = [
            ("WASD F G", "fly, fire, dash"),
            ("Arrows N M", "the same"),
            ("-/+", &speed),
            ("F5", "save"),
            ("Esc", "leave"),
        ];
        hud::draw_keys(painter, if self.is_shared() { &halves } else { &keys });
    }

    fn draw_end(&self, painter: &mut Painter, seconds: f64) {
        painter.veil((seconds as f32 * 4.0).min(0.88));
        if seconds < 0.2 {
            return;
        }
        let y = hud::draw_results(painter, &self.game.world, self.scene.me) + 30.0;
        let prompt = match (&self.session, self.client.state()) {
            (None, _) => "Left: wind back     Esc: menu",
            _ if self.game.result.is_none() => "Esc: menu",
            (_, State::Ended) if self.controls[0].thumbs.is_used => "Tap for a rematch",
            (_, State::Ended) if self.is_hosting() => "Enter: rematch     Esc: stop hosting",
            (_, State::Ended) => "Enter: rematch     Esc: menu",
            _ => "Waiting for the others...     Esc: menu",
        };
        let note = match self.game.result {
            Some(checksum) => format!("Checksum {checksum:016x}"),
            None => "The match was cut short".into(),
        };
        painter.text(prompt, vec2(MIDDLE, y), 22.0, Align::Centre, WHITE);
        painter.text(
            &note,
            vec2(MIDDLE, y + 50.0),
            13.0,
            Align::Centre,
            MUTED.faded(0.8),
        );
    }
}
