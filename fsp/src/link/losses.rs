//! What became of our packets on a path: how many are lost, and how often an echo makes up for one.

use super::arrivals::Share;
use crate::wire::frame::Receipt;

pub(super) const MAX_ECHOES: usize = 4;
/// What is kept of the echoes' record at each lost packet. So one that was given up as useless is
/// tried again now and then.
const KEPT: f32 = 1.0 - 1.0 / 256.0;
/// How many samples it takes to outweigh the guess that an echo fares like the copy before it.
const GUESS_WEIGHT: f32 = 2.0;
/// Recent loss counts in place of the long mean where it is this much higher, as a share of itself
/// and outright. Less is chance.
const RISE: (f32, f32) = (0.75, 0.04);
/// This many packets lost in a row are a long fade, which is remembered for this many packets.
pub(super) const LONG_FADE: u32 = 9;
const FADE_MEMORY: u16 = 16_384;
/// Chance takes a packet as often as its echo, and a policer takes the echo. These are the leans
/// towards the echo from which a path counts as policed, and below which it no longer does.
const POLICED_FROM: f32 = 0.24;
const POLICED_UNTIL: f32 = 0.04;

/// The record of the nth echo, where all the copies before it were lost.
#[derive(Clone, Copy, Debug, Default)]
struct Record {
    needed: f32,
    lost: f32,
}

#[derive(Debug, Default)]
pub(super) struct Losses {
    /// The sequence number of the last packet sent. The first is 1.
    last_sent: u64,
    /// A bit for each of the latest packets that was an echo, with `last_sent` in the lowest place.
    were_echoes: u128,
    /// The last packet that has been counted.
    judged: u64,
    /// If it was lost, as were all copies before it, how many echoes were among them.
    lost_echoes: Option<u8>,
    /// Counts down from the last long fade.
    fades_for: u16,
    all: Share<512>,
    /// Of the packets that are not echoes. A policer drops the echoes first, and that harms nobody.
    firsts: Share<1024>,
    recent_firsts: Share<64>,
    /// Whether the last packet counted was lost, if it was no echo.
    first_was_lost: Option<bool>,
    /// Where only one of a packet and its echo is lost: 1 if it is always the echo, -1 if never.
    lean: f32,
    is_policed: bool,
    records: [Record; MAX_ECHOES],
}

impl Losses {
    pub(super) fn last_sent(&self) -> u64 {
        self.last_sent
    }

    pub(super) fn on_sent(&mut self, is_echo: bool) {
        self.last_sent += 1;
        self.were_echoes = self.were_echoes << 1 | u128::from(is_echo);
    }

    pub(super) fn on_receipt(&mut self, receipt: Receipt) {
        let behind = (self.last_sent as u8).wrapping_sub(receipt.last) % Receipt::SPAN;
        let last = self.last_sent.saturating_sub(behind.into());
        let news = last.saturating_sub(self.judged);
        self.fades_for = self
            .fades_for
            .saturating_sub(news.min(u16::MAX.into()) as u16);
        let mut runs = (0..=u16::BITS - LONG_FADE).map(|back| receipt.missing >> back);
        if receipt.missing != 0 && runs.any(|run| run.trailing_ones() >= LONG_FADE) {
            self.fades_for = FADE_MEMORY;
        }
        if news > u16::BITS.into() {
            (self.lost_echoes, self.first_was_lost) = (None, None);
        }
        for back in (0..news.min(u16::BITS.into()) as u32).rev() {
            let is_echo = self.were_echoes.unbounded_shr(u32::from(behind) + back) & 1 == 1;
            self.count(is_echo, receipt.missing >> back & 1 == 1);
        }
        self.judged = self.judged.max(last);
    }

    fn count(&mut self, is_echo: bool, is_lost: bool) {
        self.all.add(is_lost);
        let first = std::mem::replace(&mut self.first_was_lost, (!is_echo).then_some(is_lost));
        if is_echo && first == Some(!is_lost) {
            self.lean += (if is_lost { 1.0 } else { -1.0 } - self.lean) / 128.0;
            self.is_policed = self.lean
                >= if self.is_policed {
                    POLICED_UNTIL
                } else {
                    POLICED_FROM
                };
        }
        if !is_echo {
            self.firsts.add(is_lost);
            self.recent_firsts.add(is_lost);
            self.lost_echoes = is_lost.then_some(0);
            for record in self.records.iter_mut().filter(|_| is_lost) {
                // The floor keeps clear of subnormal numbers.
                record.needed = (KEPT * record.needed).max(1e-5);
                record.lost = (KEPT * record.lost).max(1e-5);
            }
        } else if let Some(before) = self.lost_echoes.take()
            && let Some(record) = self.records.get_mut(usize::from(before))
        {
            record.needed += 1.0;
            record.lost += f32::from(is_lost);
            self.lost_echoes = is_lost.then_some(before + 1);
        }
    }

    /// The share of all packets that are lost.
    pub(super) fn rate(&self) -> f32 {
        self.all.get()
    }

    /// The chance that the first copy of a message is lost.
    pub(super) fn of_first(&self) -> f32 {
        (self.firsts.get()).max(RISE.0 * self.recent_firsts.get() - RISE.1)
    }

    /// Whether there has lately been a fade that receipts are too short to give its due weight.
    pub(super) fn has_long_fades(&self) -> bool {
        self.fades_for > 0
    }

    /// Whether echoes are lost so much more often than first copies that their number is the cause.
    pub(super) fn is_policed(&self) -> bool {
        self.is_policed
    }

    /// The chance that each echo is lost, if the copies before it were.
    pub(super) fn of_echoes(&self) -> [f32; MAX_ECHOES] {
        let mut guess = self.of_first();
        self.records.map(|Record { needed, lost }| {
            let expected = guess * needed;
            let beyond_chance = lost - expected - (expected * (1.0 - guess)).sqrt();
            guess += beyond_chance.max(0.0) / (needed + GUESS_WEIGHT);
            guess
        })
    }
}
