//! Waiting for the start. Names and settings travel as side messages, since no frames run yet.

use frame_sync_client::{Client, Event, SeatState, State};
use macroquad::prelude::*;

use super::app::{App, Next};
use super::play::Play;
use super::widgets::{Buttons, nudge};
use crate::draw::palette::{self, EDGE, MUTED, PANEL, SEATS, Tint, WHITE};
use crate::draw::{Align, MIDDLE, Painter, hud, shapes};
use crate::error::Result;
use crate::logic::{Command, Game, Item, Rules, SHIPS, Skill, Weapon, clean_name, decode, encode};
use crate::session::{Session, explain};

const GREETING_SECONDS: f64 = 0.5;
const LEGEND: [Item; 6] = [
    Item::Weapon(Weapon::Scatter),
    Item::Weapon(Weapon::Rail),
    Item::Weapon(Weapon::Rockets),
    Item::Weapon(Weapon::Ricochet),
    Item::Repair,
    Item::Overdrive,
];

pub(super) struct Lobby {
    client: Client,
    session: Session,
    game: Game,
    names: [String; SHIPS],
    /// The seats that are taken, each with its ping in milliseconds.
    players: Vec<(usize, u128)>,
    greeted: f64,
    /// Whether this player started the match, and so owes it the rules.
    began: bool,
    buttons: Buttons,
}

impl Lobby {
    pub(super) fn new(mut session: Session) -> Result<Self> {
        Ok(Self {
            client: session.connect()?,
            session,
            game: Game::default(),
            names: Default::default(),
            players: Vec::new(),
            greeted: f64::MIN,
            began: false,
            buttons: Buttons::default(),
        })
    }

    /// The seat that sets the rules and starts the match.
    fn captain(&self) -> Option<usize> {
        self.players.first().map(|(seat, _)| *seat)
    }

    fn seat(&self) -> Option<usize> {
        self.client.seat().map(|seat| seat.index())
    }

    pub(super) fn show(&mut self, app: &mut App) -> Next {
        let started = self.client.update(&mut self.game).frame().is_some();
        if let Err(error) = self.listen() {
            return Next::trouble(error);
        }
        if started {
            return Next::Play;
        }
        if self.client.state().is_final() {
            return Next::trouble("the host has closed the game");
        }
        if is_key_pressed(KeyCode::Escape) {
            return Next::Menu;
        }
        app.backdrop.show(&mut app.painter, 0.86);
        if self.client.state() == State::Lobby && !self.players.is_empty() {
            self.greet();
            self.draw(&mut app.painter);
            self.show_settings(&mut app.painter);
        } else {
            let text = format!("Connecting to {}...", self.session.address);
            app.painter
                .text(&text, vec2(MIDDLE, 480.0), 24.0, Align::Centre, WHITE);
            hud::draw_keys(&mut app.painter, &[("Esc", "cancel")]);
        }
        Next::Stay
    }

    pub(super) fn start(mut self) -> Result<Play> {
        let is_new = self
            .client
            .params()
            .is_some_and(|params| params.save().is_none());
        if self.began
            && is_new
            && self
                .client
                .send(&encode(&Command::Rules(self.session.rules)))
                .is_err()
        {
            return Err("the match ended as it began".into());
        }
        log::info!("playing on {}", self.game.world.map().name);
        self.session.keep_seat(&self.client);
        self.session.announce("playing");
        Ok(Play::new(self.client, self.game, Some(self.session)))
    }

    fn listen(&mut self) -> Result<()> {
        let roster = self.client.roster();
        let ready = roster
            .iter()
            .filter(|link| link.state == SeatState::Ready && link.seat.index() < SHIPS);
        let players: Vec<_> = ready
            .map(|link| (link.seat.index(), link.ping.as_millis()))
            .collect();
        if players.len() != self.players.len() && !players.is_empty() {
            log::info!("{} in the lobby", players.len());
            let seats = self.client.params().map_or(SHIPS, |params| params.seats());
            self.session
                .announce(&format!("{} of {seats}", players.len()));
        }
        if !players.is_empty() {
            self.players = players;
        }
        while let Some(event) = self.client.poll_event() {
            match event {
                Event::Side {
                    from: Some(seat),
                    bytes,
                    ..
                } => self.hear(seat.index(), &bytes),
                Event::Failed(error) => return Err(explain(error)),
                _ => {}
            }
        }
        Ok(())
    }

    fn hear(&mut self, seat: usize, bytes: &[u8]) {
        let Some((name, rules)) = decode::<(&[u8], Rules)>(bytes).filter(|_| seat < SHIPS) else {
            return;
        };
        self.names[seat] = clean_name(name);
        if Some(seat) == self.captain() && Some(seat) != self.seat() {
            self.session.rules = rules;
        }
    }

    /// Repeated, for those who come later.
    fn greet(&mut self) {
        if get_time() - self.greeted >= GREETING_SECONDS {
            self.greeted = get_time();
            let greeting = encode(&(self.session.name.as_bytes(), self.session.rules));
            // One that does not fit in the queue is made up for by the next.
            let _ = self.client.send_side(None, &greeting);
        }
    }

    fn show_settings(&mut self, painter: &mut Painter) {
        let (rules, room) = (self.session.rules, SHIPS - self.players.len());
        let bots = usize::from(rules.bots).min(room);
        let escape = (
            "Esc",
            if self.session.is_hosted() {
                "stop hosting"
            } else {
                "leave"
            },
        );
        if self.seat() != self.captain() {
            let text = format!(
                "Waiting for {} to start",
                self.names[self.captain().unwrap_or(0)]
            );
            painter.paragraph(&text, vec2(1170.0, 330.0), 20.0, 500.0, MUTED);
            return hud::draw_keys(painter, &[escape]);
        }
        hud::draw_keys(
            painter,
            &[("Enter", "start"), ("Arrows", "choose and change"), escape],
        );
        let (count, skill) = (format!("< {bots} >"), format!("< {:?} >", rules.skill));
        let rows = [("Start", ""), ("Bots", &*count), ("Bot skill", &*skill)];
        let chosen = self
            .buttons
            .show(painter, vec2(1170.0, 230.0), 460.0, &rows);
        let change = nudge(KeyCode::Left, KeyCode::Right) + i32::from(chosen.is_some());
        let cycle =
            |value: usize, count: usize| (value as i32 + change).rem_euclid(count as i32) as usize;
        match chosen.unwrap_or(self.buttons.selected) {
            0 if chosen.is_some() => self.began = self.client.begin().is_ok(),
            1 => self.session.rules.bots = cycle(bots, room + 1) as u8,
            2 => {
                self.session.rules.skill = Skill::ALL[cycle(rules.skill as usize, Skill::ALL.len())]
            }
            _ => {}
        }
    }

    fn draw(&self, painter: &mut Painter) {
        painter.text("Lobby", vec2(MIDDLE, 110.0), 60.0, Align::Centre, WHITE);
        painter.text(
            &self.session.describe(),
            vec2(MIDDLE, 180.0),
            15.0,
            Align::Centre,
            MUTED,
        );
        let ping = |seat| {
            self.players
                .iter()
                .find(|player| player.0 == seat)
                .map(|player| player.1)
        };
        let mut bots = self.session.rules.bots;
        for seat in (0..SHIPS).rev() {
            let (area, colour) = (
                Rect::new(200.0, 230.0 + 62.0 * seat as f32, 680.0, 52.0),
                SEATS[seat],
            );
            let (name, note) = match ping(seat) {
                Some(ping) if self.seat() == Some(seat) => {
                    (&*self.session.name, format!("You, {ping} ms"))
                }
                Some(ping) => (&*self.names[seat], format!("{ping} ms")),
                None if bots > 0 => {
                    bots -= 1;
                    ("Bot", format!("{:?}", self.session.rules.skill))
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
                colour.faded(if ping(seat).is_some() { 0.9 } else { 0.3 }),
            );
            painter.hull(vec2(area.x + 42.0, y), Vec2::X * 0.75, colour, 0.0);
            painter.text(name, vec2(area.x + 86.0, y), 20.0, Align::Left, colour);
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
    for (row, (key, action)) in keys.into_iter().enumerate() {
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
