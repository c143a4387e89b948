//! Two sticks for thumbs, each of which begins where its thumb comes down, and a button to dash.

use macroquad::prelude::*;

use crate::draw::palette::{Tint, WHITE};
use crate::draw::{Align, Painter, shapes};

/// Sizes as shares of the screen's shorter side, since a thumb does not scale with the field.
const REACH: f32 = 0.13;
const DEAD_ZONE: f32 = 0.025;
const DASH_RADIUS: f32 = 0.1;

/// Positions are in the window's points.
#[derive(Clone, Copy)]
struct Thumb {
    id: u64,
    origin: Vec2,
    at: Vec2,
}

pub(super) struct Thumbs {
    /// The left half of the screen flies, and the right half aims and fires.
    sticks: [Option<Thumb>; 2],
    /// The fingers that were down in the last display frame.
    known: Vec<u64>,
    pub(super) dashes: bool,
    /// From a touch until a key is pressed.
    pub(super) is_used: bool,
}

fn unit() -> f32 {
    screen_width().min(screen_height())
}

fn dash_button() -> Vec2 {
    vec2(
        screen_width() - 0.14 * unit(),
        screen_height() - 0.62 * unit(),
    )
}

impl Default for Thumbs {
    fn default() -> Self {
        Self {
            sticks: [None; 2],
            known: Vec::new(),
            dashes: false,
            is_used: has_touch_screen(),
        }
    }
}

/// Whether a finger is the main way to point.
pub(super) fn has_touch_screen() -> bool {
    #[cfg(target_family = "wasm")]
    return crate::page::has_touch_screen();
    #[cfg(not(target_family = "wasm"))]
    false
}

impl Thumbs {
    pub(super) fn read(&mut self) {
        self.dashes = false;
        self.is_used &= get_keys_pressed().is_empty();
        let known = std::mem::take(&mut self.known);
        for Touch {
            id,
            phase,
            position,
        } in touches()
        {
            let at = position / screen_dpi_scale();
            // A finger may come down and move within one display frame, so its phase does not tell.
            if !known.contains(&id) {
                self.is_used = true;
                if at.distance(dash_button()) < 1.3 * DASH_RADIUS * unit() {
                    self.dashes = true;
                } else {
                    let side = usize::from(at.x > screen_width() / 2.0);
                    self.sticks[side].get_or_insert(Thumb { id, origin: at, at });
                }
            }
            for thumb in self.sticks.iter_mut().flatten().filter(|it| it.id == id) {
                // The stick follows a thumb that goes beyond its reach.
                thumb.origin = at - (at - thumb.origin).clamp_length_max(REACH * unit());
                thumb.at = at;
            }
            if !matches!(phase, TouchPhase::Ended | TouchPhase::Cancelled) {
                self.known.push(id);
            }
        }
        for stick in &mut self.sticks {
            stick.take_if(|thumb| !self.known.contains(&thumb.id));
        }
    }

    /// Where the left and the right stick point.
    pub(super) fn directions(&self) -> [Option<Vec2>; 2] {
        self.sticks.map(|stick| {
            let push = stick.map(|thumb| thumb.at - thumb.origin)?;
            (push.length() > DEAD_ZONE * unit()).then(|| push.normalize())
        })
    }

    pub(super) fn draw(&self, painter: &mut Painter) {
        let size = painter.on_canvas(vec2(unit(), 0.0)).x - painter.on_canvas(Vec2::ZERO).x;
        let ring = |painter: &mut Painter, at: Vec2, radius: f32, label: &str| {
            let at = painter.on_canvas(at);
            painter.line(
                &shapes::arc(at, radius * size, 1.0),
                0.005 * size,
                WHITE.faded(0.35),
            );
            painter.text(label, at, 0.03 * size, Align::Centre, WHITE.faded(0.6));
        };
        ring(painter, dash_button(), DASH_RADIUS, "Dash");
        let (inset, y) = (0.17 * unit(), screen_height() - 0.24 * unit());
        let rests = [(inset, "Fly"), (screen_width() - inset, "Fire")];
        for (stick, (x, label)) in self.sticks.iter().zip(rests) {
            match stick {
                Some(thumb) => {
                    ring(painter, thumb.origin, REACH, "");
                    ring(painter, thumb.at, REACH / 2.5, "");
                }
                None => ring(painter, vec2(x, y), REACH, label),
            }
        }
    }
}
