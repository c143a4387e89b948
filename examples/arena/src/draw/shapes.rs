//! Outlines and icons that the field and the menus share.

use std::f32::consts::{FRAC_PI_2, TAU};

use macroquad::prelude::*;

use super::Painter;
use super::palette::{self, EDGE, GOLD, NIGHT, Tint, WHITE};
use crate::logic::{Item, Weapon};

/// A closed regular polygon.
pub(crate) fn polygon(at: Vec2, radius: f32, sides: u32, turn: f32) -> Vec<Vec2> {
    let corner = |corner| at + Vec2::from_angle(turn + TAU * corner as f32 / sides as f32) * radius;
    (0..=sides).map(corner).collect()
}

/// `share` of a circle, clockwise from the top.
pub(crate) fn arc(at: Vec2, radius: f32, share: f32) -> Vec<Vec2> {
    let parts = ((radius / 2.0).clamp(24.0, 56.0) * share).ceil().max(1.0);
    let point =
        |part| at + Vec2::from_angle(TAU * share * part as f32 / parts - FRAC_PI_2) * radius;
    (0..=parts as u32).map(point).collect()
}

/// Points moved to `at`, turned and scaled by `axis`.
fn placed(points: &[(f32, f32)], at: Vec2, axis: Vec2) -> Vec<Vec2> {
    points
        .iter()
        .map(|point| at + axis.rotate(Vec2::from(*point)))
        .collect()
}

pub(crate) fn item_name(item: Item) -> &'static str {
    match item {
        Item::Weapon(Weapon::Blaster) => "Blaster",
        Item::Weapon(Weapon::Scatter) => "Scatter",
        Item::Weapon(Weapon::Rail) => "Railgun",
        Item::Weapon(Weapon::Rockets) => "Rockets",
        Item::Weapon(Weapon::Ricochet) => "Ricochet",
        Item::Repair => "Repair",
        Item::Overdrive => "Overdrive",
    }
}

impl Painter {
    /// A ship that points along `axis`, whose length is its scale.
    pub(crate) fn hull(&mut self, at: Vec2, axis: Vec2, colour: Color, flash: f32) {
        let hull = [
            (25., 0.),
            (2., 10.),
            (-12., 19.),
            (-18., 15.),
            (-10., 0.),
            (-18., -15.),
            (-12., -19.),
            (2., -10.),
            (25., 0.),
        ];
        let outline = placed(&hull, at, axis);
        self.fill(at, &outline, NIGHT.mixed(colour, 0.35).mixed(WHITE, flash));
        self.neon(
            &outline,
            2.8 * axis.length().max(0.7),
            colour.mixed(WHITE, flash),
        );
        self.line(
            &placed(&[(1., 0.), (9., 0.)], at, axis),
            4.0 * axis.length(),
            WHITE,
        );
    }

    pub(crate) fn crown(&mut self, at: Vec2, scale: f32) {
        let crown = [
            (-8., 5.),
            (-10., -5.),
            (-4., -1.),
            (0., -7.),
            (4., -1.),
            (10., -5.),
            (8., 5.),
            (-8., 5.),
        ];
        let outline = placed(&crown, at, Vec2::X * scale);
        self.glow(at, 24.0 * scale, GOLD.light(0.4));
        self.fill(at + vec2(0.0, 3.0 * scale), &outline, GOLD);
        self.line(&outline, 1.5, GOLD);
    }

    /// An item's icon in a ring.
    pub(crate) fn token(&mut self, item: Item, at: Vec2, scale: f32) {
        let (ring, colour) = (arc(at, 20.0 * scale, 1.0), palette::of_item(item));
        self.glow(at, 62.0 * scale, colour.light(0.4));
        self.fill(at, &ring, NIGHT.faded(0.7));
        self.line(&ring, 2.0, colour);
        let strokes: &[&[(f32, f32)]] = match item {
            Item::Weapon(Weapon::Scatter) => &[
                &[(-7., -3.), (7., -8.)],
                &[(-7., 0.), (10., 0.)],
                &[(-7., 3.), (7., 8.)],
            ],
            Item::Weapon(Weapon::Rail) => &[
                &[(-9., 9.), (9., -9.)],
                &[(-6., -1.), (1., 6.)],
                &[(-1., -6.), (6., 1.)],
            ],
            Item::Weapon(Weapon::Rockets) => &[&[
                (0., -10.),
                (4., -4.),
                (4., 3.),
                (8., 8.),
                (-8., 8.),
                (-4., 3.),
                (-4., -4.),
                (0., -10.),
            ]],
            Item::Weapon(_) => &[&[(-10., 5.), (-4., -6.), (3., 6.), (10., -5.)]],
            Item::Repair => &[&[(-8., 0.), (8., 0.)], &[(0., -8.), (0., 8.)]],
            Item::Overdrive => &[&[(3., -11.), (-6., 1.), (6., -1.), (-3., 11.)]],
        };
        for stroke in strokes {
            self.line(
                &placed(stroke, at, Vec2::X * scale),
                2.6 * scale,
                colour.mixed(WHITE, 0.4),
            );
        }
    }

    /// A box with two cut corners.
    pub(crate) fn plate(&mut self, rect: Rect, fill: Color, edge: Color) {
        let (cut, Rect { w, h, .. }) = ((rect.h / 4.0).min(18.0), rect);
        let corners = [
            (cut, 0.),
            (w, 0.),
            (w, h - cut),
            (w - cut, h),
            (0., h),
            (0., cut),
            (cut, 0.),
        ];
        let outline = placed(&corners, rect.point(), Vec2::X);
        self.fill(rect.center(), &outline, fill);
        self.line(&outline, 2.0, edge);
    }

    pub(crate) fn panel(&mut self, rect: Rect) {
        self.plate(rect, NIGHT.faded(0.88), EDGE.faded(0.6));
    }
}
