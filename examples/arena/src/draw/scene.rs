//! The field, drawn between two logic steps.

use std::collections::VecDeque;

use macroquad::prelude::*;

use super::effects::Effects;
use super::palette::{
    self, DANGER, EDGE, FIRE, FLOOR, GOLD, MUTED, NIGHT, PANEL, SEATS, Tint, WHITE,
};
use super::shapes::{arc, polygon};
use super::{Align, Painter, facing, pixels, place};
use crate::logic::map::{COLUMNS, Map, ROWS, TILE};
use crate::logic::{
    Angle, Barrel, Cue, Item, Pad, Pilot, Point, SECOND, SHIPS, Ship, Shot, Weapon, World,
};

const TRAIL_SECONDS: f64 = 0.3;

/// Where a ship is shown, and where it has been.
#[derive(Default)]
struct Track {
    exact: Vec2,
    /// What is left to glide of a jump that a wrong prediction caused.
    lag: Vec2,
    trail: VecDeque<(f64, Vec2)>,
}

impl Track {
    fn follow(&mut self, ship: &Ship, alpha: f32, seconds: f32) {
        let exact = place(ship.previous).lerp(place(ship.at), alpha);
        let travel = pixels(ship.at - ship.previous) * f32::from(SECOND) * seconds;
        let surprise = exact - self.exact - travel;
        if !ship.is_alive() || self.trail.is_empty() || surprise.length() > 260.0 {
            *self = Self::default();
        } else if surprise.length() > 6.0 + travel.length() {
            self.lag -= surprise;
        }
        self.lag *= (-14.0 * seconds).exp();
        self.exact = exact;
        let now = get_time();
        self.trail.retain(|(time, _)| now - time < TRAIL_SECONDS);
        if ship.is_alive() && self.trail.back().is_none_or(|(time, _)| now - time > 0.015) {
            self.trail.push_back((now, self.at()));
        }
    }

    fn at(&self) -> Vec2 {
        self.exact + self.lag
    }
}

#[derive(Default)]
pub(crate) struct Scene {
    effects: Effects,
    tracks: [Track; SHIPS],
    alpha: f32,
    /// The player's own ship.
    pub(crate) me: Option<usize>,
    /// Its aim as it is now, ahead of the logic.
    pub(crate) aim: Option<Angle>,
}

impl Scene {
    pub(crate) fn advance(&mut self, world: &World, cues: &[Cue], alpha: f32) {
        let seconds = get_frame_time();
        self.alpha = alpha;
        self.effects.advance(seconds);
        for cue in cues
            .iter()
            .filter(|cue| cue.step + u32::from(SECOND) > world.step)
        {
            self.effects.play_once(*cue, self.me);
        }
        for (track, ship) in self.tracks.iter_mut().zip(&world.ships) {
            track.follow(ship, alpha, seconds);
        }
        for rocket in world
            .shots
            .iter()
            .filter(|shot| shot.weapon == Weapon::Rockets)
        {
            self.effects.sparks(place(rocket.previous), 1, 140.0, FIRE);
        }
    }

    /// Where a ship is on the canvas.
    pub(crate) fn ship_at(&self, index: usize) -> Vec2 {
        self.tracks[index].at()
    }

    pub(crate) fn draw(&self, painter: &mut Painter, world: &World) {
        let time = (get_time() % 3600.0) as f32;
        let living = || {
            world
                .ships
                .iter()
                .enumerate()
                .filter(|(_, ship)| ship.is_alive())
        };
        painter.shake = self.effects.shake();
        self.draw_floor(painter);
        for (index, _) in living() {
            painter.glow(self.ship_at(index), 130.0, SEATS[index].light(0.2));
        }
        draw_walls(painter, world.map());
        world
            .pads
            .iter()
            .for_each(|pad| draw_pad(painter, pad, time));
        world
            .barrels
            .iter()
            .for_each(|barrel| draw_barrel(painter, barrel, time));
        world
            .shots
            .iter()
            .for_each(|shot| draw_shot(painter, shot, self.alpha));
        living().for_each(|(index, ship)| self.draw_ship(painter, index, ship, time));
        self.effects.draw(painter);
        living().for_each(|(index, _)| self.draw_label(painter, world, index));
        painter.shake = Vec2::ZERO;
    }

    fn draw_floor(&self, painter: &mut Painter) {
        painter.rect(tiles((0, 0), (COLUMNS, ROWS)), FLOOR);
        let warp = self.effects.warp();
        let crossing = |column, row| warp(corner((column, row)));
        let colour = EDGE.light(0.16);
        for row in 1..ROWS {
            painter.line(
                &Vec::from_iter((0..=COLUMNS).map(|column| crossing(column, row))),
                1.3,
                colour,
            );
        }
        for column in 1..COLUMNS {
            painter.line(
                &Vec::from_iter((0..=ROWS).map(|row| crossing(column, row))),
                1.3,
                colour,
            );
        }
    }

    fn draw_ship(&self, painter: &mut Painter, index: usize, ship: &Ship, time: f32) {
        let (at, colour, mine) = (self.ship_at(index), SEATS[index], self.me == Some(index));
        let mut trail: Vec<Vec2> = self.tracks[index].trail.iter().map(|(_, at)| *at).collect();
        trail.dedup_by(|a, b| a.distance(*b) < 4.0);
        let (width, strength) = if ship.dash > 0 {
            (26.0, 0.8)
        } else {
            (9.0, 0.45)
        };
        painter.trail(&trail, width, colour.light(strength));
        let axis = facing(
            self.aim
                .filter(|_| mine && ship.pilot == Pilot::Player)
                .unwrap_or(ship.aim),
        );
        if mine {
            painter.trail(
                &[at + axis * 190.0, at + axis * 36.0],
                1.6,
                colour.light(0.5),
            );
            let charge = 1.0 - f32::from(ship.dash_wait) / f32::from(Ship::DASH_WAIT);
            painter.line(
                &arc(at, 32.0, charge),
                2.0,
                colour.faded(if charge < 1.0 { 0.35 } else { 0.8 }),
            );
        }
        if ship.overdrive > 0 {
            painter.glow(at, 80.0, GOLD.light(0.5));
            painter.neon(&polygon(at, 40.0, 3, time * 7.0), 2.0, GOLD);
        }
        if ship.shield > 0 {
            let strength = f32::from(ship.shield) / 40.0;
            painter.neon(
                &polygon(at, 38.0, 6, time * 2.0),
                2.0,
                colour.mixed(WHITE, 0.6).light(strength),
            );
        }
        let flash = self.effects.flashes[index].max(0.6 * f32::from(ship.dash > 0));
        painter.hull(at, axis * (1.0 + 0.15 * flash), colour, flash);
        if ship.weapon != Weapon::Blaster {
            let colour = palette::of_item(Item::Weapon(ship.weapon));
            for side in [axis.perp() * 14.0, axis.perp() * -14.0] {
                painter.neon(&[at + side, at + side + axis * 15.0], 3.5, colour);
            }
        }
    }

    fn draw_label(&self, painter: &mut Painter, world: &World, index: usize) {
        let (ship, at) = (&world.ships[index], self.ship_at(index));
        let health = f32::from(ship.health) / f32::from(Ship::HEALTH);
        let bar = |y: f32, share: f32| [at + vec2(-22.0, y), at + vec2(44.0 * share - 22.0, y)];
        painter.line(&bar(41.0, 1.0), 4.0, MUTED.faded(0.3));
        painter.line(
            &bar(41.0, health),
            4.0,
            if health < 0.35 { DANGER } else { SEATS[index] },
        );
        if ship.ammo > 0 && self.me == Some(index) {
            let ammo = f32::from(ship.ammo) / f32::from(ship.weapon.spec().ammo.max(ship.ammo));
            painter.line(
                &bar(49.0, ammo),
                3.0,
                palette::of_item(Item::Weapon(ship.weapon)),
            );
        }
        let label = match ship.pilot {
            Pilot::StandIn => format!("{} (bot)", ship.name),
            _ if self.me == Some(index) => "You".into(),
            _ => ship.name.clone(),
        };
        painter.text(
            &label,
            at - vec2(0.0, 45.0),
            11.0,
            Align::Centre,
            SEATS[index].mixed(WHITE, 0.3),
        );
        if world.leader() == Some(index) {
            painter.crown(at - vec2(0.0, 65.0), 1.0);
        }
    }
}

fn corner((column, row): (i32, i32)) -> Vec2 {
    place(Point::new(column * TILE, row * TILE))
}

fn tiles(from: (i32, i32), to: (i32, i32)) -> Rect {
    let (corner, size) = (corner(from), corner(to) - corner(from));
    Rect::new(corner.x, corner.y, size.x, size.y)
}

fn draw_walls(painter: &mut Painter, map: &Map) {
    for (column, row) in Map::grid().filter(|tile| map.is_wall(*tile)) {
        painter.rect(
            tiles((column, row), (column + 1, row + 1)),
            PANEL.mixed(EDGE, 0.12),
        );
    }
    // Each edge between wall and floor, as the tile corners from and to, with the wall on its right.
    let mut edges = Vec::new();
    for (x, y) in Map::grid().filter(|tile| !map.is_wall(*tile)) {
        let sides = [
            ((x, y - 1), (x + 1, y), (x, y)),
            ((x - 1, y), (x, y), (x, y + 1)),
            ((x, y + 1), (x, y + 1), (x + 1, y + 1)),
            ((x + 1, y), (x + 1, y + 1), (x + 1, y)),
        ];
        edges.extend(
            sides
                .iter()
                .filter(|side| map.is_wall(side.0))
                .map(|side| (side.1, side.2)),
        );
    }
    while let Some((first, mut next)) = edges.pop() {
        let mut outline = vec![corner(first), corner(next)];
        while let Some(found) = edges.iter().position(|edge| edge.0 == next) {
            next = edges.swap_remove(found).1;
            outline.push(corner(next));
        }
        painter.neon(&outline, 2.6, EDGE);
    }
}

fn draw_pad(painter: &mut Painter, pad: &Pad, time: f32) {
    let (at, colour) = (place(pad.at), palette::of_item(pad.item));
    let scale = if pad.item == Item::Overdrive {
        1.4
    } else {
        1.0
    };
    if pad.wait > 0 {
        let share = 1.0 - f32::from(pad.wait) / f32::from(pad.item.absence().max(pad.wait));
        painter.line(&arc(at, 15.0 * scale, 1.0), 2.0, colour.faded(0.12));
        painter.line(&arc(at, 15.0 * scale, share), 2.0, colour.faded(0.45));
        return;
    }
    painter.token(
        pad.item,
        at + vec2(0.0, (time * 3.0 + at.x).sin() * 2.5),
        scale,
    );
}

fn draw_barrel(painter: &mut Painter, barrel: &Barrel, time: f32) {
    let (at, lit) = (place(barrel.at), f32::from(barrel.fuse > 0));
    let outline = polygon(at, 20.0 + 4.0 * lit, 6, 0.0);
    if !barrel.is_standing() {
        painter.line(&outline, 1.5, FIRE.faded(0.16));
        return;
    }
    let colour = FIRE.mixed(WHITE, lit * (time * 50.0).sin().abs());
    painter.fill(at, &outline, NIGHT.mixed(colour, 0.3 + 0.5 * lit));
    painter.neon(&outline, 2.6, colour);
    painter.glow(
        at,
        26.0 + 90.0 * lit,
        FIRE.light(0.5 + 0.2 * (time * 4.0).sin()),
    );
    painter.text("!", at, 17.0, Align::Centre, GOLD);
}

fn draw_shot(painter: &mut Painter, shot: &Shot, alpha: f32) {
    let (at, colour) = (
        place(shot.previous).lerp(place(shot.at), alpha),
        SEATS[shot.owner],
    );
    let (steps, width) = match shot.weapon {
        Weapon::Blaster => (2.6, 5.0),
        Weapon::Scatter | Weapon::Ricochet => (1.8, 4.0),
        Weapon::Rail => (5.0, 6.0),
        Weapon::Rockets => (3.0, 11.0),
    };
    let flown = (f32::from(shot.straight) + alpha - 1.0).max(0.0);
    let tail = at - pixels(shot.velocity) * flown.min(steps);
    painter.glow(at, 14.0 + width * 3.0, colour.light(0.6));
    painter.trail(&[tail, at], width * 1.5, colour.light(1.0));
    painter.trail(&[tail.lerp(at, 0.4), at], width * 0.7, WHITE);
}
