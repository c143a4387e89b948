//! Capital letters made of lines, which stay sharp at any size and need no file.

use macroquad::prelude::*;

use super::Painter;
use super::palette::Tint;

#[derive(Clone, Copy)]
pub(crate) enum Align {
    Left,
    Centre,
    Right,
}

/// Strokes, as pairs of digits on a grid 4 wide and 6 high.
#[rustfmt::skip]
fn strokes(letter: char) -> &'static str {
    match letter.to_ascii_uppercase() {
        'A' => "060110304146 0343",         'B' => "33424130000636454433 0333",
        'C' => "401001051646",              'D' => "00304145360600",
        'E' => "40000646 0333",             'F' => "400006 0333",
        'G' => "4010010516464323",          'H' => "0006 4046 0343",
        'I' => "1030 2026 1636",            'J' => "204045361605",
        'K' => "0006 402346 0323",          'L' => "000646",
        'M' => "0600 002340 4046",          'N' => "0600 0046 4640",
        'O' => "103041453616050110",        'P' => "060030414233 0333",
        'Q' => "103041453616050110 2447",   'R' => "060030414233 0333 2346",
        'S' => "401001021333444536 3606",   'T' => "0040 2026",
        'U' => "000516364540",              'V' => "0026 2640",
        'W' => "0006 062346 4640",          'X' => "0046 4006",
        'Y' => "002340 2326",               'Z' => "0040 4006 0646",
        '0' => "103041453616050110 1432",   '1' => "1120 2026 1636",
        '2' => "01103041423313040646",      '3' => "0030414233 1333 3344453606",
        '4' => "00031444 4046",             '5' => "4000033344453606",
        '6' => "301001051636454433 3303",   '7' => "004041 4116",
        '8' => "103041423313020110 1304051636454433",
        '9' => "1636454130100102 021343",   ' ' => "",
        '.' => "2626",                      ',' => "2517",
        ':' => "2222 2525",                 '!' => "2024 2626",
        '?' => "01103041422324 2626",       '\'' | '`' => "2021",
        '-' => "1333",                      '+' => "0343 2125",
        '/' => "0640",                      '%' => "0640 0001 4546",
        '(' => "30212536",                  ')' => "10212516",
        '[' => "30101636",                  ']' => "10303616",
        '<' => "311335",                    '>' => "113315",
        '_' => "0646",                      '=' => "0242 0444",
        ';' => "2222 2517",                 '"' => "1011 3031",
        _ => "0141450501",
    }
}

/// From one letter to the next, in letter heights.
pub(crate) const PITCH: f32 = 0.92;
const LETTER_WIDTH: f32 = 0.62;

impl Painter {
    /// Writes letters `size` high, with their middles level with `at`.
    pub(crate) fn text(&mut self, text: &str, at: Vec2, size: f32, align: Align, colour: Color) {
        let width = (text.chars().count() as f32 - 1.0) * PITCH + LETTER_WIDTH;
        let left = match align {
            Align::Left => 0.0,
            Align::Centre => -width / 2.0,
            Align::Right => -width,
        };
        let weight = 0.7 + size * 0.085;
        let mut points = Vec::new();
        for (column, letter) in text.chars().enumerate() {
            let corner = at + vec2(left + column as f32 * PITCH, -0.5) * size;
            let point = |pair: &[u8]| {
                let grid = vec2((pair[0] - b'0').into(), (pair[1] - b'0').into());
                corner + grid * vec2(LETTER_WIDTH / 4.0, 1.0 / 6.0) * size
            };
            for stroke in strokes(letter).split_whitespace() {
                points.clear();
                points.extend(stroke.as_bytes().chunks_exact(2).map(point));
                if size >= 40.0 {
                    self.halo(&points, weight * 1.7, colour.light(0.22));
                }
                self.line(&points, weight, colour);
            }
        }
    }

    /// Writes centred lines of at most `width`, from `at` downwards.
    pub(crate) fn paragraph(
        &mut self,
        text: &str,
        mut at: Vec2,
        size: f32,
        width: f32,
        colour: Color,
    ) {
        let columns = (width / (size * PITCH)) as usize;
        let mut lines: Vec<String> = Vec::new();
        for word in text.split_whitespace() {
            match lines.last_mut() {
                Some(line) if line.len() + word.len() < columns => line.extend([" ", word]),
                _ => lines.push(word.into()),
            }
        }
        for line in lines {
            self.text(&line, at, size, Align::Centre, colour);
            at.y += size * 1.8;
        }
    }
}
