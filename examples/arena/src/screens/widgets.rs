//! A column of buttons for keys and mouse, and the bots that fight behind the menus.

use macroquad::prelude::*;

use crate::draw::palette::{ACCENT, EDGE, MUTED, NIGHT, PANEL, Tint, WHITE};
use crate::draw::{Align, Painter, Scene};
use crate::logic::{Rules, SECOND, Skill, World, advance};

pub(super) fn confirmed() -> bool {
    is_key_pressed(KeyCode::Enter) || is_key_pressed(KeyCode::KpEnter)
}

/// 1, -1 or 0, by which of two keys was pressed.
pub(super) fn nudge(less: KeyCode, more: KeyCode) -> i32 {
    i32::from(is_key_pressed(more)) - i32::from(is_key_pressed(less))
}

#[derive(Default)]
pub(super) struct Buttons {
    pub(super) selected: usize,
}

impl Buttons {
    /// Shows buttons, each with a label and a note, from `top` down, and says which was chosen.
    pub(super) fn show(
        &mut self,
        painter: &mut Painter,
        top: Vec2,
        width: f32,
        rows: &[(&str, &str)],
    ) -> Option<usize> {
        let moved = self.selected.min(rows.len() - 1) as i32 + nudge(KeyCode::Up, KeyCode::Down);
        self.selected = moved.rem_euclid(rows.len() as i32) as usize;
        let area =
            |row: usize| Rect::new(top.x - width / 2.0, top.y + 74.0 * row as f32, width, 60.0);
        let pointed = (0..rows.len()).find(|row| area(*row).contains(painter.pointer()));
        if let Some(row) = pointed.filter(|_| mouse_delta_position() != Vec2::ZERO) {
            self.selected = row;
        }
        for (row, (label, note)) in rows.iter().enumerate() {
            let (area, lit) = (area(row), row == self.selected);
            let (fill, edge) = if lit {
                (NIGHT.mixed(ACCENT, 0.2), ACCENT)
            } else {
                (PANEL.faded(0.9), EDGE.faded(0.5))
            };
            painter.plate(area, fill, edge);
            let y = area.center().y;
            painter.text(
                label,
                vec2(area.x + 30.0, y),
                22.0,
                Align::Left,
                WHITE.faded(if lit { 1.0 } else { 0.75 }),
            );
            painter.text(
                note,
                vec2(area.right() - 28.0, y),
                14.0,
                Align::Right,
                if lit { ACCENT } else { MUTED },
            );
        }
        let clicked = pointed.filter(|_| is_mouse_button_pressed(MouseButton::Left));
        clicked.or(confirmed().then_some(self.selected))
    }
}

/// A match of bots that needs no client, since nobody has to agree with it.
#[derive(Default)]
pub(super) struct Backdrop {
    world: World,
    scene: Scene,
    due: f32,
}

impl Backdrop {
    pub(super) fn show(&mut self, painter: &mut Painter, veil: f32) {
        if self.world.over || self.world.step == 0 {
            self.world = World::new(miniquad::date::now() as u64);
            self.world.adopt(Rules {
                bots: 6,
                skill: Skill::Hard,
                seconds: 600,
                drill: true,
            });
            self.due = 1.0;
        }
        self.due += get_frame_time().min(0.1) * f32::from(SECOND);
        while self.due >= 1.0 {
            self.due -= 1.0;
            advance(&mut self.world, |_| None);
        }
        let cues = std::mem::take(&mut self.world.cues);
        self.scene.advance(&self.world, &cues, self.due);
        self.scene.draw(painter, &self.world);
        painter.veil(veil);
    }
}
