//! Colours. They are premultiplied: one with no alpha adds light to what lies under it.

use macroquad::color::Color;

use crate::logic::{Item, SHIPS, Weapon};

pub(crate) const NIGHT: Color = Color::from_hex(0x070a16);
pub(crate) const FLOOR: Color = Color::from_hex(0x0c1226);
pub(crate) const PANEL: Color = Color::from_hex(0x141c3a);
pub(crate) const EDGE: Color = Color::from_hex(0x4f6cf0);
pub(crate) const MUTED: Color = Color::from_hex(0x8593c4);
pub(crate) const WHITE: Color = Color::from_hex(0xf2f6ff);
pub(crate) const ACCENT: Color = Color::from_hex(0x2ee6ff);
pub(crate) const GOLD: Color = Color::from_hex(0xffd84a);
pub(crate) const FIRE: Color = Color::from_hex(0xff7a2f);
pub(crate) const DANGER: Color = Color::from_hex(0xff4560);
pub(crate) const GOOD: Color = Color::from_hex(0x52f59b);

pub(crate) const SEATS: [Color; SHIPS] = [
    ACCENT,
    Color::from_hex(0xff4fc3),
    Color::from_hex(0xf4f4ff),
    Color::from_hex(0x6f9bff),
    Color::from_hex(0xff5a4f),
    Color::from_hex(0xb98aff),
    Color::from_hex(0xffc233),
    Color::from_hex(0x8dff4a),
];

pub(crate) fn of_item(item: Item) -> Color {
    match item {
        Item::Weapon(Weapon::Scatter) => Color::from_hex(0xffb35c),
        Item::Weapon(Weapon::Rail) => Color::from_hex(0x8ad4ff),
        Item::Weapon(Weapon::Rockets) => Color::from_hex(0xff7d9b),
        Item::Weapon(_) => Color::from_hex(0xd0a8ff),
        Item::Repair => GOOD,
        Item::Overdrive => GOLD,
    }
}

pub(crate) trait Tint {
    /// The colour, covering only `share` of what lies under it.
    fn faded(self, share: f32) -> Color;
    /// The colour as light.
    fn light(self, strength: f32) -> Color;
    fn mixed(self, other: Color, share: f32) -> Color;
}

impl Tint for Color {
    fn faded(self, share: f32) -> Color {
        Color::from_vec(self.to_vec() * share.clamp(0.0, 1.0))
    }

    fn light(self, strength: f32) -> Color {
        Color {
            a: 0.0,
            ..self.faded(strength)
        }
    }

    fn mixed(self, other: Color, share: f32) -> Color {
        Color::from_vec(self.to_vec().lerp(other.to_vec(), share.clamp(0.0, 1.0)))
    }
}
