//! Everything on the screen. It reads the world and never changes it, so floats are welcome.

mod effects;
mod font;
pub(crate) mod hud;
pub(crate) mod overlay;
mod painter;
pub(crate) mod palette;
mod scene;
pub(crate) mod shapes;

use std::f32::consts::TAU;

use macroquad::math::{Vec2, vec2};

pub(crate) use font::Align;
pub(crate) use painter::{CANVAS, CAPACITY, Painter};
pub(crate) use scene::Scene;

use crate::logic::{Angle, PIXEL, Point};

pub(crate) const MIDDLE: f32 = CANVAS.x / 2.0;
/// The map's top left corner on the canvas.
const FIELD: Vec2 = vec2(32.0, 88.0);

fn pixels(point: Point) -> Vec2 {
    vec2(point.x as f32, point.y as f32) / PIXEL as f32
}

/// Where a place in the world is on the canvas.
fn place(point: Point) -> Vec2 {
    FIELD + pixels(point)
}

fn facing(angle: Angle) -> Vec2 {
    Vec2::from_angle(angle.parts() as f32 * TAU / Angle::TURN as f32)
}
