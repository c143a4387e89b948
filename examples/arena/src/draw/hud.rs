//! Scores, the clock, who got whom, and the final table.

use std::collections::VecDeque;

use macroquad::prelude::*;

use super::palette::{DANGER, GOLD, MUTED, PANEL, SEATS, Tint, WHITE};
use super::{Align, CANVAS, MIDDLE, Painter};
use crate::logic::{Cue, CueKind, Pilot, SECOND, WINNING_SCORE, World};

const NEWS_SECONDS: f64 = 4.0;

struct News {
    time: f64,
    text: String,
    colour: Color,
}

#[derive(Default)]
pub(crate) struct Hud {
    news: VecDeque<News>,
}

impl Hud {
    pub(crate) fn tell(&mut self, text: String, colour: Color) {
        self.news.truncate(3);
        self.news.push_front(News {
            time: get_time(),
            text,
            colour,
        });
    }

    /// Words are hard to take back, so only confirmed steps make news.
    pub(crate) fn read(&mut self, world: &World, cues: &[Cue]) {
        for cue in cues.iter().filter(|cue| !cue.predicted) {
            if let CueKind::Destroyed { by, streak, .. } = cue.kind {
                let (killer, victim) = (&world.ships[by].name, &world.ships[cue.ship].name);
                let text = match streak {
                    _ if by == cue.ship => format!("{victim} blew up"),
                    3.. => format!("{killer} > {victim}, {streak} in a row"),
                    _ => format!("{killer} > {victim}"),
                };
                self.tell(text, SEATS[by]);
            }
        }
    }

    pub(crate) fn draw(&self, painter: &mut Painter, world: &World, me: Option<usize>) {
        draw_clock(painter, world);
        draw_scores(painter, world, me);
        for (row, news) in self.news.iter().enumerate() {
            let left = (NEWS_SECONDS - (get_time() - news.time)) as f32;
            let at = vec2(CANVAS.x - 52.0, 114.0 + 24.0 * row as f32);
            painter.text(
                &news.text,
                at,
                13.0,
                Align::Right,
                news.colour.faded(left.min(0.85)),
            );
        }
        if !world.over {
            draw_call(painter, world, me);
        }
    }
}

fn draw_clock(painter: &mut Painter, world: &World) {
    let seconds = world.time_left().unsigned_abs().div_ceil(SECOND.into());
    let (sign, goal) = match world.time_left() {
        ..0 => ("+", "Next lead wins".into()),
        _ => ("", format!("First to {WINNING_SCORE}")),
    };
    let colour = if world.time_left() < 10 * i64::from(SECOND) {
        DANGER
    } else {
        WHITE
    };
    let clock = format!("{sign}{}:{:02}", seconds / 60, seconds % 60);
    painter.text(&clock, vec2(MIDDLE, 34.0), 30.0, Align::Centre, colour);
    painter.text(&goal, vec2(MIDDLE, 67.0), 11.0, Align::Centre, MUTED);
}

/// A plate for each ship, to both sides of the clock.
fn draw_scores(painter: &mut Painter, world: &World, me: Option<usize>) {
    let ships: Vec<_> = world
        .ships
        .iter()
        .enumerate()
        .filter(|(_, ship)| ship.is_taken())
        .collect();
    let on_the_left = ships.len().div_ceil(2) as f32;
    for (slot, (index, ship)) in ships.into_iter().enumerate() {
        let slot = slot as f32 - on_the_left;
        let x = MIDDLE + slot * 172.0 + if slot < 0.0 { -80.0 } else { 88.0 };
        let (plate, colour) = (Rect::new(x, 18.0, 164.0, 54.0), SEATS[index]);
        let edge = colour.faded(if me == Some(index) { 1.0 } else { 0.25 });
        painter.plate(plate, PANEL.faded(0.7), edge);
        painter.text(&ship.name, vec2(x + 14.0, 37.0), 11.0, Align::Left, colour);
        let score_colour = if world.leader() == Some(index) {
            GOLD
        } else {
            WHITE
        };
        painter.text(
            &ship.score.to_string(),
            vec2(x + 153.0, 44.0),
            22.0,
            Align::Right,
            score_colour,
        );
        let share = f32::from(ship.score.min(WINNING_SCORE)) / f32::from(WINNING_SCORE);
        painter.rect(Rect::new(x + 13.0, 54.0, 96.0, 5.0), colour.faded(0.18));
        painter.rect(Rect::new(x + 13.0, 54.0, 96.0 * share, 5.0), colour);
    }
}

/// The large words in the middle of the field.
fn draw_call(painter: &mut Painter, world: &World, me: Option<usize>) {
    let (second, at) = (i64::from(SECOND), vec2(MIDDLE, 400.0));
    let since_open = i64::from(world.step) - i64::from(world.opens);
    let fading = 1.0 - since_open.rem_euclid(second) as f32 / second as f32;
    if since_open < 0 {
        let count = (-since_open.div_euclid(second)).to_string();
        painter.text(
            &count,
            at,
            90.0 + 50.0 * fading.powi(4),
            Align::Centre,
            WHITE,
        );
        painter.text(
            world.map().name,
            at - vec2(0.0, 120.0),
            28.0,
            Align::Centre,
            MUTED,
        );
    } else if since_open < second {
        painter.text("Fight!", at, 90.0, Align::Centre, GOLD.faded(fading * 2.0));
    } else if (-second..0).contains(&world.time_left()) {
        painter.text(
            "Sudden death",
            at,
            64.0,
            Align::Centre,
            DANGER.faded(fading * 2.0),
        );
    } else if let Some(ship) = me
        .map(|me| &world.ships[me])
        .filter(|ship| ship.respawn > 0)
    {
        let left = f32::from(ship.respawn) / f32::from(SECOND);
        painter.text(
            &format!("Back in {left:.1}"),
            at,
            28.0,
            Align::Centre,
            WHITE.faded(0.7),
        );
    }
}

/// The winner and the table. Gives the height at which it ends.
pub(crate) fn draw_results(painter: &mut Painter, world: &World, me: Option<usize>) -> f32 {
    let standings = world.standings();
    let top = 370.0 - 28.0 * standings.len() as f32;
    let (title, colour) = match world.leader() {
        _ if !world.over => ("Game over".into(), WHITE),
        Some(winner) if me == Some(winner) => ("You win!".into(), GOLD),
        Some(winner) => (format!("{} wins", world.ships[winner].name), SEATS[winner]),
        None => ("Draw".into(), WHITE),
    };
    painter.text(&title, vec2(MIDDLE, top), 72.0, Align::Centre, colour);
    let column = |number: usize, y| vec2(MIDDLE + 20.0 + 120.0 * number as f32, y);
    for (number, heading) in ["Points", "Kills", "Deaths", "Streak"]
        .into_iter()
        .enumerate()
    {
        painter.text(
            heading,
            column(number, top + 96.0),
            13.0,
            Align::Centre,
            MUTED,
        );
    }
    let mut y = top + 144.0;
    for index in standings {
        let (ship, colour) = (&world.ships[index], SEATS[index]);
        let edge = colour.faded(if me == Some(index) { 1.0 } else { 0.25 });
        painter.plate(
            Rect::new(MIDDLE - 450.0, y - 24.0, 900.0, 48.0),
            PANEL.faded(0.9),
            edge,
        );
        painter.hull(vec2(MIDDLE - 410.0, y), Vec2::X * 0.7, colour, 0.0);
        painter.text(
            &ship.name,
            vec2(MIDDLE - 370.0, y),
            20.0,
            Align::Left,
            colour,
        );
        if ship.pilot == Pilot::Bot {
            painter.text("Bot", vec2(MIDDLE - 150.0, y), 12.0, Align::Left, MUTED);
        }
        if world.leader() == Some(index) {
            painter.crown(vec2(MIDDLE - 485.0, y), 1.6);
        }
        for (number, value) in [ship.score, ship.kills, ship.deaths, ship.best_streak]
            .into_iter()
            .enumerate()
        {
            let colour = if number == 0 { WHITE } else { MUTED };
            painter.text(
                &value.to_string(),
                column(number, y),
                20.0,
                Align::Centre,
                colour,
            );
        }
        y += 56.0;
    }
    y
}

/// The line of keys at the bottom, each with what it does.
pub(crate) fn draw_keys(painter: &mut Painter, keys: &[(&str, &str)]) {
    #[cfg(target_family = "wasm")]
    if crate::page::has_touch_screen() {
        return;
    }
    let pitch = 12.0 * super::font::PITCH;
    let letters: usize = keys
        .iter()
        .map(|(key, action)| key.len() + action.len() + 4)
        .sum();
    let mut at = vec2(MIDDLE - (letters as f32 - 3.0) * pitch / 2.0, 1041.0);
    for (key, action) in keys {
        for (text, colour, gap) in [(key, WHITE, 1), (action, MUTED, 3)] {
            painter.text(text, at, 12.0, Align::Left, colour);
            at.x += (text.len() + gap) as f32 * pitch;
        }
    }
}
