//! Graphs of how the connection and the frame buffer are doing, under the field.

use std::collections::VecDeque;

use frame_sync_client::Stats;
use macroquad::prelude::*;

use super::palette::{ACCENT, DANGER, GOLD, GOOD, MUTED, PANEL, Tint, WHITE};
use super::{Align, Painter};

const SAMPLES: usize = 100;
const SAMPLE_SECONDS: f64 = 0.1;
const FIRST: Rect = Rect {
    x: 32.0,
    y: 966.0,
    w: 322.0,
    h: 54.0,
};
const PITCH: f32 = 334.0;

/// Each graph's name, unit, decimals, colour, and the least that its top stands for.
const GRAPHS: [(&str, &str, usize, Color, f32); 4] = [
    ("Ping", " ms", 0, ACCENT, 50.0),
    ("Loss", "%", 0, DANGER, 10.0),
    ("Buffer", " ms", 0, GOOD, 50.0),
    ("Speed-up", "x", 2, GOLD, 2.0),
];

#[derive(Default)]
pub(crate) struct Overlay {
    history: VecDeque<[f32; 4]>,
    /// The highest values since the last sample, so that no spike is missed.
    peaks: [f32; 4],
    sampled: f64,
}

impl Overlay {
    pub(crate) fn record(&mut self, stats: &Stats) {
        let values = [
            stats
                .link
                .map_or(0.0, |link| link.rtt.as_secs_f32() * 1000.0),
            stats
                .link
                .map_or(0.0, |link| link.loss_in.max(link.loss_out) * 100.0),
            stats.depth.as_secs_f32() * 1000.0,
            stats.speed_up,
        ];
        self.peaks = std::array::from_fn(|graph| self.peaks[graph].max(values[graph]));
        if get_time() - self.sampled >= SAMPLE_SECONDS {
            self.sampled = get_time();
            self.history.truncate(SAMPLES - 1);
            self.history.push_front(std::mem::take(&mut self.peaks));
        }
    }

    /// `switches` are each a key, with its state and the colour of that.
    pub(crate) fn draw(&self, painter: &mut Painter, switches: &[(&str, (String, Color))]) {
        for (graph, (name, unit, decimals, colour, least)) in GRAPHS.into_iter().enumerate() {
            let area = FIRST.offset(vec2(PITCH * graph as f32, 0.0));
            let values = || self.history.iter().map(|sample| sample[graph]);
            let top = values().fold(least, f32::max);
            let point = |(age, value): (usize, f32)| {
                vec2(
                    area.right() - 8.0 - 2.0 * age as f32,
                    area.bottom() - 7.0 - 40.0 * value / top,
                )
            };
            let latest = format!("{:.decimals$}{unit}", values().next().unwrap_or(0.0));
            painter.rect(area, PANEL.faded(0.6));
            painter.line(
                &Vec::from_iter(values().enumerate().map(point)),
                1.8,
                colour,
            );
            painter.text(
                name,
                area.point() + vec2(12.0, 15.0),
                11.0,
                Align::Left,
                MUTED,
            );
            painter.text(
                &latest,
                area.point() + vec2(12.0, 37.0),
                15.0,
                Align::Left,
                colour,
            );
        }
        for (row, (key, (state, colour))) in switches.iter().enumerate() {
            let at = FIRST.point() + vec2(4.0 * PITCH + 10.0, 8.0 + 19.0 * row as f32);
            painter.text(key, at, 12.0, Align::Left, WHITE);
            painter.text(state, at + vec2(24.0, 0.0), 12.0, Align::Left, *colour);
        }
    }
}
