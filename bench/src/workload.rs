//! What is sent when: a synthetic match, or the commands of a recorded one.

use std::path::Path;
use std::time::Duration;

use fsp::sim::Rng;

use crate::Result;
use crate::flow::{MAX_MESSAGE, Message};

pub(crate) const TICK: Duration = Duration::from_millis(66);
pub(crate) const FRAME_BYTES: usize = 60;
pub(crate) const COMMAND_BYTES: usize = 8;
pub(crate) const COMMANDS_PER_SECOND: f64 = 5.0;

/// What a frame of a recorded match is taken to spend on itself, and on each command.
const FRAME_HEADER: usize = 4;
const COMMAND_HEADER: usize = 2;

/// The traffic of one player's connection.
pub(crate) struct Workload {
    pub(crate) frames: Vec<Message>,
    pub(crate) commands: Vec<Message>,
}

impl Workload {
    /// A frame each tick, and commands at random times.
    pub(crate) fn synthetic(length: Duration, seed: u64) -> Self {
        let mut rng = Rng::new(!seed);
        let mut at = Duration::ZERO;
        let commands = std::iter::repeat_with(|| {
            at += poisson_gap(&mut rng, COMMANDS_PER_SECOND);
            Message {
                at,
                len: COMMAND_BYTES,
            }
        });
        Self {
            frames: ticks(length, FRAME_BYTES),
            commands: commands.take_while(|command| command.at < length).collect(),
        }
    }
}

/// The wait for the next event of a Poisson process.
pub(crate) fn poisson_gap(rng: &mut Rng, per_second: f64) -> Duration {
    Duration::from_secs_f64(-(1.0 - rng.unit()).ln() / per_second)
}

fn ticks(length: Duration, len: usize) -> Vec<Message> {
    let times = (0..).map(|tick| TICK * tick).take_while(|at| *at < length);
    times.map(|at| Message { at, len }).collect()
}

/// A file with the header `time_ms,player,payload_hex` and a row for each command.
pub(crate) struct Recording {
    /// Each command with its player, in order of time. Never empty.
    commands: Vec<(u8, Message)>,
}

impl Recording {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let parsed = std::fs::read_to_string(path)
            .map_err(Into::into)
            .and_then(|text| Self::parse(&text));
        parsed.map_err(|error| format!("cannot read the match {}: {error}", path.display()).into())
    }

    fn parse(text: &str) -> Result<Self> {
        const HEADER: &str = "time_ms,player,payload_hex";
        let mut lines = text.lines().zip(1..).filter(|(line, _)| !line.is_empty());
        if lines.next().is_none_or(|(line, _)| line != HEADER) {
            return Err(format!("its first line must be `{HEADER}`").into());
        }
        let row = |(line, number)| {
            parse_row(line).ok_or(format!("line {number} is not a row of `{HEADER}`"))
        };
        let mut commands = lines.map(row).collect::<std::result::Result<Vec<_>, _>>()?;
        if commands.is_empty() {
            return Err("it holds no commands".into());
        }
        commands.sort_by_key(|(_, command)| command.at);
        Ok(Self { commands })
    }

    pub(crate) fn length(&self) -> Duration {
        self.commands
            .last()
            .map_or(Duration::ZERO, |(_, last)| last.at)
            + 2 * TICK
    }

    /// The match from `start` on, as the player whom `seed` picks sends and receives it.
    pub(crate) fn workload(&self, start: Duration, seed: u64) -> Workload {
        let players = self
            .commands
            .iter()
            .map(|(player, _)| u64::from(*player) + 1)
            .max();
        let own = seed % players.unwrap_or(1);
        let mut frames = ticks(start + self.length(), FRAME_HEADER);
        let mut commands = Vec::new();
        for &(player, Message { at, len }) in &self.commands {
            let at = start + at;
            let frame = &mut frames[at.div_duration_f64(TICK) as usize + 1];
            frame.len = (frame.len + COMMAND_HEADER + len).min(MAX_MESSAGE);
            if u64::from(player) == own {
                commands.push(Message { at, len });
            }
        }
        Workload { frames, commands }
    }
}

fn parse_row(line: &str) -> Option<(u8, Message)> {
    let (time, rest) = line.split_once(',')?;
    let (player, payload) = rest.split_once(',')?;
    let at = Duration::from_millis(time.parse::<u32>().ok()?.into());
    let len = payload.len() / 2;
    let valid = payload.len() % 2 == 0
        && len <= MAX_MESSAGE
        && payload.bytes().all(|digit| digit.is_ascii_hexdigit());
    valid.then_some((player.parse().ok()?, Message { at, len }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_recorded_command_is_in_the_next_frame() {
        let recording =
            Recording::parse("time_ms,player,payload_hex\n70,1,aabb\n10,0,cc\n").unwrap();
        let workload = recording.workload(Duration::ZERO, 1);
        let lengths = |messages: &[Message]| {
            messages
                .iter()
                .map(|message| message.len)
                .collect::<Vec<_>>()
        };
        assert_eq!(lengths(&workload.frames), [4, 7, 8, 4]);
        assert_eq!(lengths(&workload.commands), [2]);
    }

    #[test]
    fn a_bad_row_is_named() {
        let error = Recording::parse("time_ms,player,payload_hex\n1,0,aa\n2,0,xyz\n")
            .err()
            .unwrap();
        assert!(error.to_string().starts_with("line 3 "), "{error}");
    }
}
