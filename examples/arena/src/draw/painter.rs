//! Smooth, glowing lines and shapes on a canvas that is scaled to fit the window.

use std::f32::consts::TAU;

use macroquad::miniquad::{BlendFactor, BlendState, BlendValue, Equation};
use macroquad::prelude::*;

use super::palette::{NIGHT, Tint};

pub(crate) const CANVAS: Vec2 = vec2(1600.0, 1060.0);
/// The vertices and the indices that one draw call holds.
pub(crate) const CAPACITY: usize = 24_000;
/// No single shape has more indices.
const LARGEST_SHAPE: usize = 4000;

const VERTEX_SHADER: &str = "#version 100
attribute vec3 position;
attribute vec4 color0;
varying lowp vec4 color;
uniform mat4 Model;
uniform mat4 Projection;
void main() {
    gl_Position = Projection * Model * vec4(position, 1);
    color = color0 / 255.0;
}";

const FRAGMENT_SHADER: &str = "#version 100
varying lowp vec4 color;
void main() { gl_FragColor = color; }";

pub(crate) struct Painter {
    material: Material,
    mesh: Mesh,
    scale: f32,
    corner: Vec2,
    /// Moves all that is drawn from now on.
    pub(crate) shake: Vec2,
}

impl Painter {
    pub(crate) fn new() -> Result<Self, macroquad::Error> {
        let remainder = BlendFactor::OneMinusValue(BlendValue::SourceAlpha);
        let color_blend = Some(BlendState::new(Equation::Add, BlendFactor::One, remainder));
        let pipeline_params = PipelineParams {
            color_blend,
            ..Default::default()
        };
        let material = load_material(
            ShaderSource::Glsl {
                vertex: VERTEX_SHADER,
                fragment: FRAGMENT_SHADER,
            },
            MaterialParams {
                pipeline_params,
                ..Default::default()
            },
        )?;
        let mesh = Mesh {
            vertices: Vec::new(),
            indices: Vec::new(),
            texture: None,
        };
        Ok(Self {
            material,
            mesh,
            scale: 1.0,
            corner: Vec2::ZERO,
            shake: Vec2::ZERO,
        })
    }

    pub(crate) fn begin(&mut self) {
        let window = vec2(screen_width(), screen_height());
        self.scale = (window / CANVAS).min_element().max(0.01);
        self.corner = (window - CANVAS * self.scale) / 2.0;
        clear_background(NIGHT);
        gl_use_material(&self.material);
    }

    pub(crate) fn flush(&mut self) {
        draw_mesh(&self.mesh);
        self.mesh.vertices.clear();
        self.mesh.indices.clear();
    }

    /// The mouse on the canvas.
    pub(crate) fn pointer(&self) -> Vec2 {
        self.on_canvas(mouse_position().into())
    }

    /// Where a point of the window is on the canvas.
    pub(crate) fn on_canvas(&self, point: Vec2) -> Vec2 {
        (point - self.corner) / self.scale
    }

    /// Joins rows of `N` vertices into a strip of quads.
    fn strip<const N: usize>(&mut self, rows: impl Iterator<Item = [(Vec2, Color); N]>) {
        if self.mesh.indices.len() > CAPACITY - LARGEST_SHAPE {
            self.flush();
        }
        for (number, row) in rows.enumerate() {
            let (first, width) = (self.mesh.vertices.len() as u16, N as u16);
            for (at, colour) in row {
                let at = self.corner + (at + self.shake) * self.scale;
                self.mesh
                    .vertices
                    .push(Vertex::new(at.x, at.y, 0.0, 0.0, 0.0, colour));
            }
            for near in (first..first + width - 1).filter(|_| number > 0) {
                let far = near - width;
                self.mesh
                    .indices
                    .extend([far, far + 1, near, near, far + 1, near + 1]);
            }
        }
    }

    /// A band along `points`, solid for `half` to each side and then fading over `feather`. It is
    /// closed if its ends meet.
    fn band(&mut self, points: &[Vec2], half: f32, feather: f32, colour: impl Fn(usize) -> Color) {
        let Some(last) = points.len().checked_sub(1).filter(|last| *last > 0) else {
            return;
        };
        let closed = last > 1 && points[0].distance(points[last]) < 0.01;
        let along = |index: usize| {
            (points[index + 1] - points[index])
                .try_normalize()
                .unwrap_or(Vec2::X)
        };
        let row = |at: Vec2, side: Vec2, colour: Color| {
            let (inner, outer) = (side * half, side * (half + feather));
            [
                (at - outer, BLANK),
                (at - inner, colour),
                (at + inner, colour),
                (at + outer, BLANK),
            ]
        };
        let joint = |index: usize| {
            let before = along(
                index
                    .checked_sub(1)
                    .unwrap_or(if closed { last - 1 } else { 0 }),
            );
            let after = along(if index < last {
                index
            } else if closed {
                0
            } else {
                last - 1
            });
            let mitre = (before + after).perp() / (1.0 + before.dot(after)).max(0.5);
            let overhang = f32::from(!closed) * (f32::from(index == last) - f32::from(index == 0));
            row(
                points[index] + after * half * overhang,
                mitre,
                colour(index),
            )
        };
        let cap = |at: Vec2, along: Vec2, sign: f32| {
            (!closed).then(|| row(at + along * sign * (half + feather), along.perp(), BLANK))
        };
        let (head, tail) = (
            cap(points[0], along(0), -1.0),
            cap(points[last], along(last - 1), 1.0),
        );
        self.strip(head.into_iter().chain((0..=last).map(joint)).chain(tail));
    }

    fn smooth(&mut self, points: &[Vec2], width: f32, colour: impl Fn(usize) -> Color) {
        let pixel = 1.0 / (self.scale * screen_dpi_scale());
        let half = (width - pixel).max(0.0) / 2.0;
        self.band(points, half, pixel, |index| {
            colour(index).faded(width / pixel)
        });
    }

    pub(crate) fn line(&mut self, points: &[Vec2], width: f32, colour: Color) {
        self.smooth(points, width, |_| colour);
    }

    /// A line that fades in from its first point to its last.
    pub(crate) fn trail(&mut self, points: &[Vec2], width: f32, colour: Color) {
        let last = points.len().max(2) - 1;
        self.smooth(points, width, |index| {
            colour.faded(index as f32 / last as f32)
        });
    }

    pub(crate) fn halo(&mut self, points: &[Vec2], reach: f32, colour: Color) {
        self.band(points, 0.0, reach, |_| colour);
    }

    pub(crate) fn neon(&mut self, points: &[Vec2], width: f32, colour: Color) {
        self.halo(points, width * 3.5, colour.light(0.25));
        self.line(points, width, colour);
    }

    /// Fills an outline all of which can be seen from `middle`.
    pub(crate) fn fill(&mut self, middle: Vec2, outline: &[Vec2], colour: Color) {
        self.strip(outline.iter().map(|at| [(middle, colour), (*at, colour)]));
    }

    pub(crate) fn rect(&mut self, rect: Rect, colour: Color) {
        let row = |y| {
            [
                (vec2(rect.left(), y), colour),
                (vec2(rect.right(), y), colour),
            ]
        };
        self.strip([row(rect.top()), row(rect.bottom())].into_iter());
    }

    /// Darkens the whole window.
    pub(crate) fn veil(&mut self, share: f32) {
        let corner = -self.corner / self.scale;
        let size = CANVAS - 2.0 * corner;
        self.rect(
            Rect::new(corner.x, corner.y, size.x, size.y),
            NIGHT.faded(share),
        );
    }

    /// A soft spot of colour.
    pub(crate) fn glow(&mut self, at: Vec2, radius: f32, colour: Color) {
        let spokes = if radius > 40.0 { 24 } else { 10 };
        self.strip((0..=spokes).map(|spoke| {
            let out = Vec2::from_angle(TAU * spoke as f32 / spokes as f32) * radius;
            [
                (at, colour),
                (at + out * 0.3, colour.faded(0.45)),
                (at + out * 0.6, colour.faded(0.14)),
                (at + out, BLANK),
            ]
        }));
    }
}
