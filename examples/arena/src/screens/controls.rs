//! From keys, mouse and thumbs to a gamepad.

use macroquad::prelude::*;

use super::touch::Thumbs;
use crate::logic::{Angle, Gamepad, Point, Stick};

/// For two players on one keyboard: left, right, up, down, fire and dash.
const HALVES: [[KeyCode; 6]; 2] = {
    use KeyCode::*;
    [[A, D, W, S, F, G], [Left, Right, Up, Down, N, M]]
};

#[derive(Default)]
pub(super) struct Controls {
    aim: Angle,
    pulse: bool,
    pulsed_at: f64,
    /// The mouse aims from when it moves until an arrow key is pressed.
    pub(super) by_mouse: bool,
    pub(super) thumbs: Thumbs,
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
    /// The whole keyboard and the mouse. `to_pointer` leads from the player's ship to that.
    pub(super) fn read(&mut self, to_pointer: Vec2) -> Gamepad {
        self.thumbs.read();
        if self.thumbs.is_used {
            return self.read_thumbs();
        }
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
        let stick = Stick {
            thrust: (axis(KeyCode::A, KeyCode::D), axis(KeyCode::W, KeyCode::S)),
            aim: self.aim,
            firing: clicking || arrows != (0, 0),
            pulse: self.pulse(),
        };
        let arrows = [KeyCode::Left, KeyCode::Right, KeyCode::Up, KeyCode::Down];
        Gamepad {
            stick,
            dash: is_key_pressed(KeyCode::Space) || is_mouse_button_pressed(MouseButton::Right),
            tap: is_mouse_button_pressed(MouseButton::Left)
                || arrows.into_iter().any(is_key_pressed),
        }
    }

    fn read_thumbs(&mut self) -> Gamepad {
        let [fly, fire] = self.thumbs.directions();
        self.aim = fire.or(fly).map_or(self.aim, angle);
        self.by_mouse = false;
        // The nearest of the eight ways that keys give.
        let part = |part: f32| i8::from(part > 0.38) - i8::from(part < -0.38);
        let stick = Stick {
            thrust: fly.map_or((0, 0), |way| (part(way.x), part(way.y))),
            aim: self.aim,
            firing: fire.is_some(),
            pulse: self.pulse(),
        };
        Gamepad {
            stick,
            dash: self.thumbs.dashes,
            tap: false,
        }
    }

    /// One player's half of the keyboard. The ship aims where it flies.
    pub(super) fn read_half(&mut self, player: usize) -> Gamepad {
        let [left, right, up, down, fire, dash] = HALVES[player];
        let thrust = (axis(left, right), axis(up, down));
        if thrust != (0, 0) {
            self.aim = angle(vec2(thrust.0.into(), thrust.1.into()));
        }
        let stick = Stick {
            thrust,
            aim: self.aim,
            firing: is_key_down(fire),
            pulse: self.pulse(),
        };
        Gamepad {
            stick,
            dash: is_key_pressed(dash),
            tap: is_key_pressed(fire),
        }
    }

    fn pulse(&mut self) -> bool {
        if get_time() - self.pulsed_at >= 0.25 {
            (self.pulse, self.pulsed_at) = (!self.pulse, get_time());
        }
        self.pulse
    }
}
