//! Waiting in the room for the start.

use frame_sync_client::{Client, Event, RoomState};
use macroquad::prelude::*;

use super::app::{App, Next};
use super::play::Play;
use super::touch::has_touch_screen;
use super::widgets::{Buttons, nudge};
use crate::draw::palette::{self, ACCENT, DANGER, EDGE, MUTED, PANEL, SEATS, Tint, WHITE};
use crate::draw::{Align, MIDDLE, Painter, hud, shapes};
use crate::error::Result;
use crate::logic::{Command, Game, Item, SHIPS, Skill, Weapon, clean_name, encode};
use crate::party::Party;
use crate::session::{Session, explain};

const LEGEND: [Item; 6] = [
    Item::Weapon(Weapon::Scatter),
    Item::Weapon(Weapon::Rail),
    Item::Weapon(Weapon::Rockets),
    Item::Weapon(Weapon::Ricochet),
    Item::Repair,
    Item::Overdrive,
];

pub(super) struct Lobby {
    /// The match, from the room's start until its first frame.
    client: Option<Client>,
    party: Party,
    session: Session,
    game: Game,
    /// How many players were last seen waiting.
    ready: usize,
    buttons: Buttons,
}

impl Lobby {
    pub(super) fn new(mut session: Session) -> Result<Self> {
        Ok(Self {
            client: None,
            party: session.meet()?,
            session,
            game: Game::default(),
            ready: 0,
            buttons: Buttons::default(),
        })
    }

    pub(super) fn show(&mut self, app: &mut App) -> Next {
        match self.update() {
            Ok(true) => return Next::Play,
            Ok(false) if is_key_pressed(KeyCode::Escape) => return Next::Menu,
            Ok(false) => {}
            Err(error) => return Next::trouble(error),
        }
        app.backdrop.show(&mut app.painter, 0.86);
        let text = match self.party.room.state() {
            _ if self.client.is_some() => "Starting...".into(),
            RoomState::Waiting | RoomState::Playing => {
                self.draw(&mut app.painter);
                self.show_settings(&mut app.painter);
                return Next::Stay;
            }
            _ => format!("Connecting to {}...", self.session.address),
        };
        app.painter
            .text(&text, vec2(MIDDLE, 480.0), 24.0, Align::Centre, WHITE);
        hud::draw_keys(&mut app.painter, &[("Esc", "cancel")]);
        Next::Stay
    }

    #[cfg(target_family = "wasm")]
    pub(super) fn summary(&self) -> String {
        match self.party.room.state() {
            RoomState::Waiting | RoomState::Playing => {
                format!("Lobby: {} ready", self.party.ready())
            }
            _ => "Connecting".into(),
        }
    }

    #[cfg(target_family = "wasm")]
    pub(super) fn code(&self) -> Option<frame_sync_client::RoomCode> {
        self.party.room.code()
    }

    /// Tells whether the match has begun.
    fn update(&mut self) -> Result<bool> {
        let Some(client) = &mut self.client else {
            match self.party.wait(&self.session.params())? {
                Some(ticket) => self.client = Some(self.session.connect(&ticket)?),
                None => self.count_players(),
            }
            return Ok(false);
        };
        let started = client.update(&mut self.game).frame().is_some();
        while let Some(event) = client.poll_event() {
            if let Event::Failed(error) = event {
                return Err(explain(error));
            }
        }
        match client.state().is_final() && !started {
            true => Err("the match ended before it began".into()),
            false => Ok(started),
        }
    }

    fn count_players(&mut self) {
        let ready = self.party.ready();
        if ready == 0 || std::mem::replace(&mut self.ready, ready) == ready {
            return;
        }
        match self.session.invitation(&self.party) {
            Some(code) => log::info!("{ready} in the lobby of room {code}"),
            None => log::info!("{ready} in the lobby"),
        }
        let seats = self.party.room.params().map_or(SHIPS, |it| it.seats());
        self.session.announce(&format!("{ready} of {seats}"));
    }

    pub(super) fn start(mut self) -> Result<Play> {
        let mut client = self.client.take().ok_or("the match has not begun")?;
        let is_new = client.params().is_some_and(|it| it.save().is_none());
        if let Some(rules) = self.party.take_rules().filter(|_| is_new)
            && client.send(&encode(&Command::Rules(rules))).is_err()
        {
            return Err("the match ended as it began".into());
        }
        log::info!("playing on {}", self.game.world.map().name);
        self.session.keep_seat(&client);
        self.session.announce("playing");
        self.session.party = Some(self.party);
        Ok(Play::new(client, self.game, Some(self.session)))
    }

    fn show_settings(&mut self, painter: &mut Painter) {
        let players = self.party.players().len();
        let (rules, room) = (self.party.rules, SHIPS - players);
        let bots = usize::from(rules.bots).min(room);
        let escape = (
            "Esc",
            if self.session.is_hosted() {
                "stop hosting"
            } else {
                "leave"
            },
        );
        if !self.party.room.is_host() {
            let host = self.party.host();
            let host = clean_name(host.as_ref().map_or("", |it| it.label()).as_bytes());
            let text = format!("Waiting for {host} to start");
            painter.paragraph(&text, vec2(1170.0, 330.0), 20.0, 500.0, MUTED);
            return hud::draw_keys(painter, &[escape]);
        }
        let is_held_up = self.party.ready() < players;
        let first = match is_held_up {
            true => ("Del", "go on without the absent"),
            false => ("Enter", "start"),
        };
        hud::draw_keys(painter, &[first, ("Arrows", "choose and change"), escape]);
        painter.paragraph(
            &self.party.denial,
            vec2(MIDDLE, 745.0),
            14.0,
            1200.0,
            DANGER,
        );
        if is_held_up && is_key_pressed(KeyCode::Delete) {
            self.party.remove_absent();
        }
        let (count, skill) = (format!("< {bots} >"), format!("< {:?} >", rules.skill));
        let go = if is_held_up && has_touch_screen() {
            "Remove the absent"
        } else {
            "Start"
        };
        let rows = [(go, ""), ("Bots", &*count), ("Bot skill", &*skill)];
        let chosen = self
            .buttons
            .show(painter, vec2(1170.0, 230.0), 460.0, &rows);
        let change = nudge(KeyCode::Left, KeyCode::Right) + i32::from(chosen.is_some());
        let cycle =
            |value: usize, count: usize| (value as i32 + change).rem_euclid(count as i32) as usize;
        match chosen.unwrap_or(self.buttons.selected) {
            0 if chosen.is_some() && is_held_up && has_touch_screen() => self.party.remove_absent(),
            0 if chosen.is_some() => self.party.start(),
            1 => self.party.rules.bots = cycle(bots, room + 1) as u8,
            2 => self.party.rules.skill = Skill::ALL[cycle(rules.skill as usize, Skill::ALL.len())],
            _ => {}
        }
    }

    fn draw(&self, painter: &mut Painter) {
        painter.text("Lobby", vec2(MIDDLE, 110.0), 60.0, Align::Centre, WHITE);
        let (place, size, colour) = match self.session.invitation(&self.party) {
            Some(code) => (format!("Room {code}"), 28.0, ACCENT),
            None => (self.session.describe(), 15.0, MUTED),
        };
        painter.text(&place, vec2(MIDDLE, 185.0), size, Align::Centre, colour);
        let players = self.party.players();
        let player = |seat| players.iter().find(|it| it.0 == seat).map(|it| &it.1);
        let mut bots = self.party.rules.bots;
        for seat in (0..SHIPS).rev() {
            let (area, colour) = (
                Rect::new(200.0, 230.0 + 62.0 * seat as f32, 680.0, 52.0),
                SEATS[seat],
            );
            let (name, note) = match player(seat) {
                Some(member) => {
                    let note = match member {
                        _ if member.id == self.party.room.me() => "You",
                        _ if member.is_away => "Away",
                        _ if member.is_ready => "Ready",
                        _ => "Not back yet",
                    };
                    (clean_name(member.label().as_bytes()), note.into())
                }
                None if bots > 0 => {
                    bots -= 1;
                    ("Bot".into(), format!("{:?}", self.party.rules.skill))
                }
                None => {
                    painter.plate(area, PANEL.faded(0.4), EDGE.faded(0.2));
                    continue;
                }
            };
            let y = area.center().y;
            painter.plate(
                area,
                PANEL.faded(0.9),
                colour.faded(if player(seat).is_some() { 0.9 } else { 0.3 }),
            );
            painter.hull(vec2(area.x + 42.0, y), Vec2::X * 0.75, colour, 0.0);
            painter.text(&name, vec2(area.x + 86.0, y), 20.0, Align::Left, colour);
            painter.text(
                &note,
                vec2(area.right() - 24.0, y),
                14.0,
                Align::Right,
                MUTED,
            );
        }
        draw_help(painter);
    }
}

fn draw_help(painter: &mut Painter) {
    painter.panel(Rect::new(940.0, 478.0, 460.0, 238.0));
    let keys = [
        ("WASD", "Fly"),
        ("Mouse", "Aim, click to fire"),
        ("Arrows", "Aim and fire"),
        ("Space", "Dash"),
    ];
    let thumbs = [
        ("Left thumb", "Fly"),
        ("Right thumb", "Aim and fire"),
        ("Button", "Dash"),
    ];
    let keys = if has_touch_screen() {
        &thumbs[..]
    } else {
        &keys
    };
    for (row, (key, action)) in keys.iter().enumerate() {
        let y = 522.0 + 50.0 * row as f32;
        painter.text(key, vec2(972.0, y), 18.0, Align::Left, WHITE);
        painter.text(action, vec2(1372.0, y), 15.0, Align::Right, MUTED);
    }
    for (column, item) in LEGEND.into_iter().enumerate() {
        let at = vec2(MIDDLE + 200.0 * (column as f32 - 2.5), 785.0);
        painter.token(item, at, 1.1);
        painter.text(
            shapes::item_name(item),
            at + vec2(0.0, 46.0),
            13.0,
            Align::Centre,
            palette::of_item(item),
        );
    }
    let tip =
        "A dash rams ships and sends shots back. The crown is worth two points. Barrels explode.";
    painter.text(
        tip,
        vec2(MIDDLE, 895.0),
        15.0,
        Align::Centre,
        WHITE.faded(0.8),
    );
}
