//! Sparks, shock waves, shake and words that float: what cues turn into.

use std::collections::VecDeque;
use std::f32::consts::{PI, TAU};
use std::mem::discriminant;

use macroquad::prelude::*;
use macroquad::rand::gen_range;

use super::palette::{self, FIRE, GOLD, SEATS, Tint, WHITE};
use super::shapes::{arc, item_name};
use super::{Align, Painter, facing, place};
use crate::logic::{BLAST_RADIUS, Cue, CueKind, Item, PIXEL, SHIPS, Weapon};

const MOST_MOTES: usize = 900;

enum Look {
    Spark,
    Ring { radius: f32 },
    Flare { radius: f32 },
    Word(String),
}

struct Mote {
    look: Look,
    at: Vec2,
    velocity: Vec2,
    colour: Color,
    life: f32,
    /// From 0 to 1.
    age: f32,
}

#[derive(Default)]
pub(crate) struct Effects {
    motes: Vec<Mote>,
    played: VecDeque<Cue>,
    trauma: f32,
    /// How brightly each ship still flashes from a hit.
    pub(super) flashes: [f32; SHIPS],
}

impl Effects {
    /// Shows a cue, unless it was shown before: prediction runs a step many times.
    pub(super) fn play_once(&mut self, cue: Cue, me: Option<usize>) {
        // A spark that was guessed wrongly goes unnoticed; an explosion does not.
        let must_be_sure = match cue.kind {
            CueKind::Fired(..) | CueKind::Dashed | CueKind::Sparked | CueKind::Hit => false,
            CueKind::Destroyed { .. } | CueKind::Spawned => true,
            _ => me != Some(cue.ship),
        };
        if cue.predicted && must_be_sure {
            return;
        }
        let slack = match cue.kind {
            CueKind::Sparked | CueKind::Hit => 2,
            CueKind::Fired(..) => 3,
            CueKind::Parried | CueKind::Blast => 8,
            _ => 30,
        };
        let repeats = |old: &Cue| {
            discriminant(&old.kind) == discriminant(&cue.kind)
                && old.ship == cue.ship
                && old.step.abs_diff(cue.step) <= slack
                && old.at.is_within(96 * PIXEL, cue.at)
        };
        if !self.played.iter().any(repeats) {
            self.played.truncate(400);
            self.played.push_front(cue);
            self.play(cue, me);
        }
    }

    fn play(&mut self, cue: Cue, me: Option<usize>) {
        let (at, colour) = (place(cue.at), SEATS[cue.ship]);
        let mine = me == Some(cue.ship);
        let felt = f32::from(mine);
        match cue.kind {
            CueKind::Spawned => self.add(
                Look::Ring {
                    radius: 70.0 + 110.0 * felt,
                },
                at,
                colour,
                0.7,
            ),
            CueKind::Fired(weapon, aim) => {
                let heavy = f32::from(!matches!(weapon, Weapon::Blaster | Weapon::Ricochet));
                self.add(
                    Look::Flare {
                        radius: 30.0 + 35.0 * heavy,
                    },
                    at + facing(aim) * 28.0,
                    colour,
                    0.1,
                );
                self.trauma += 0.3 * heavy * felt;
            }
            CueKind::Dashed => self.add(Look::Ring { radius: 50.0 }, at, colour, 0.3),
            CueKind::Parried => {
                self.sparks(at, 12, 520.0, WHITE);
                if mine {
                    self.word("Parry", at, colour);
                }
            }
            CueKind::Sparked => self.sparks(at, 5, 260.0, colour),
            CueKind::Hit => {
                self.flashes[cue.ship] = 1.0;
                self.sparks(at, 9, 420.0, colour);
                self.trauma += 0.28 * felt;
            }
            CueKind::Blast => self.explosion(at, (BLAST_RADIUS / PIXEL) as f32, FIRE, 0.35),
            CueKind::Destroyed { by, points, .. } => {
                let involved = felt.max(f32::from(me == Some(by)));
                self.explosion(at, 150.0, colour, 0.2 + 0.4 * involved);
                match points {
                    0 => {}
                    1 => self.word("+1", at, SEATS[by]),
                    _ => self.word("+2 Bounty", at, GOLD),
                }
            }
            CueKind::PickedUp(item) => self.pickup(item, at, mine),
        }
    }

    fn pickup(&mut self, item: Item, at: Vec2, mine: bool) {
        self.add(Look::Ring { radius: 70.0 }, at, palette::of_item(item), 0.4);
        if mine || item == Item::Overdrive {
            self.word(item_name(item), at, palette::of_item(item));
        }
    }

    fn explosion(&mut self, at: Vec2, radius: f32, colour: Color, trauma: f32) {
        self.add(
            Look::Flare {
                radius: radius * 1.6,
            },
            at,
            colour,
            0.6,
        );
        self.add(
            Look::Flare {
                radius: radius * 0.7,
            },
            at,
            WHITE,
            0.25,
        );
        self.add(Look::Ring { radius }, at, colour, 0.55);
        self.sparks(at, 50, 900.0, colour);
        self.sparks(at, 14, 500.0, WHITE);
        self.trauma += trauma;
    }

    fn add(&mut self, look: Look, at: Vec2, colour: Color, life: f32) {
        self.launch(look, at, Vec2::ZERO, colour, life);
    }

    fn launch(&mut self, look: Look, at: Vec2, velocity: Vec2, colour: Color, life: f32) {
        if self.motes.len() < MOST_MOTES {
            self.motes.push(Mote {
                look,
                at,
                velocity,
                colour,
                life,
                age: 0.0,
            });
        }
    }

    fn word(&mut self, word: &str, at: Vec2, colour: Color) {
        self.launch(
            Look::Word(word.into()),
            at - vec2(0.0, 30.0),
            vec2(0.0, -200.0),
            colour,
            1.1,
        );
    }

    pub(super) fn sparks(&mut self, at: Vec2, count: u32, speed: f32, colour: Color) {
        for _ in 0..count {
            let velocity = Vec2::from_angle(gen_range(0.0, TAU)) * speed * gen_range(0.2, 1.0);
            self.launch(
                Look::Spark,
                at,
                velocity,
                colour,
                gen_range(0.5, 1.0) * (0.15 + speed / 1100.0),
            );
        }
    }

    pub(super) fn advance(&mut self, seconds: f32) {
        self.motes.retain_mut(|mote| {
            mote.at += mote.velocity * seconds;
            mote.velocity *= (-4.0 * seconds).exp();
            mote.age += seconds / mote.life;
            mote.age < 1.0
        });
        self.trauma = (self.trauma.min(1.0) - 1.8 * seconds).max(0.0);
        self.flashes = self.flashes.map(|flash| (flash - 7.0 * seconds).max(0.0));
    }

    pub(super) fn shake(&self) -> Vec2 {
        let time = (get_time() % 1000.0) as f32;
        vec2((time * 71.0).sin(), (time * 59.0).cos()) * 16.0 * self.trauma.min(1.0).powi(2)
    }

    /// Where shock waves have pushed a point of the floor.
    pub(super) fn warp(&self) -> impl Fn(Vec2) -> Vec2 {
        let wave = |mote: &Mote| match mote.look {
            Look::Ring { radius } if radius > 100.0 => Some((mote.at, mote.age)),
            _ => None,
        };
        let waves: Vec<(Vec2, f32)> = self.motes.iter().filter_map(wave).collect();
        move |point| {
            let push = |(at, age): &(Vec2, f32)| {
                let phase = ((point.distance(*at) - age * 330.0) / 90.0).clamp(-1.0, 1.0);
                (point - *at).normalize_or_zero() * (1.0 + (phase * PI).cos()) * 13.0 * (1.0 - age)
            };
            point + waves.iter().map(push).sum::<Vec2>()
        }
    }

    pub(super) fn draw(&self, painter: &mut Painter) {
        for Mote {
            look,
            at,
            velocity,
            colour,
            age,
            ..
        } in &self.motes
        {
            let left = 1.0 - age;
            match look {
                Look::Spark => painter.trail(
                    &[*at - *velocity * 0.09, *at],
                    3.5,
                    colour.light(left * 2.0),
                ),
                Look::Flare { radius } => painter.glow(*at, *radius, colour.light(left)),
                Look::Ring { radius } => {
                    let ring = arc(*at, radius * (1.0 - left.powi(3)), 1.0);
                    painter.neon(&ring, 1.0 + 5.0 * left, colour.light(left));
                }
                Look::Word(word) => {
                    painter.text(word, *at, 18.0, Align::Centre, colour.faded(left * 3.0))
                }
            }
        }
    }
}
