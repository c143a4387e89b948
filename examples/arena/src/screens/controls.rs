//! From keys and mouse to a stick and commands.

use macroquad::prelude::*;

use crate::logic::{Angle, Command, Point, Stick};

#[derive(Default)]
pub(super) struct Controls {
    aim: Angle,
    pulse: bool,
    pulsed_at: f64,
    /// The mouse aims from when it moves until an arrow key is pressed.
    pub(super) by_mouse: bool,
}

/// A key that went down and up within one display frame counts too.
fn axis(less: KeyCode, more: KeyCode) -> i8 {
    let held = |key| i8::from(is_key_down(key) || is_key_pressed(key));
    held(more) - held(less)
}

fn angle(direction: Vec2) -> Angle {
    Point::new((direction.x * 256.0) as i32, (direction.y * 256.0) as i32).angle()
}

impl Controls {
    /// `to_pointer` leads from the player's ship to the mouse.
    pub(super) fn stick(&mut self, to_pointer: Vec2) -> Stick {
        let arrows = (
            axis(KeyCode::Left, KeyCode::Right),
            axis(KeyCode::Up, KeyCode::Down),
        );
        let clicking = is_mouse_button_down(MouseButton::Left);
        if arrows != (0, 0) {
            (self.aim, self.by_mouse) = (angle(vec2(arrows.0.into(), arrows.1.into())), false);
        } else if self.by_mouse || clicking || mouse_delta_position() != Vec2::ZERO {
            (self.aim, self.by_mouse) = (angle(to_pointer), true);
        }
        if get_time() - self.pulsed_at >= 0.25 {
            (self.pulse, self.pulsed_at) = (!self.pulse, get_time());
        }
        Stick {
            thrust: (axis(KeyCode::A, KeyCode::D), axis(KeyCode::W, KeyCode::S)),
            aim: self.aim,
            firing: clicking || arrows != (0, 0),
            pulse: self.pulse,
        }
    }

    pub(super) fn commands(&self) -> impl Iterator<Item = Command> {
        let dashed = is_key_pressed(KeyCode::Space) || is_mouse_button_pressed(MouseButton::Right);
        let arrows = [KeyCode::Left, KeyCode::Right, KeyCode::Up, KeyCode::Down];
        let tapped =
            is_mouse_button_pressed(MouseButton::Left) || arrows.into_iter().any(is_key_pressed);
        [
            dashed.then_some(Command::Dash),
            tapped.then_some(Command::Tap),
        ]
        .into_iter()
        .flatten()
    }
}
