//! What is sent when: a synthetic match, or the commands of a recorded one.

use std::path::Path;
use std::time::Duration;

use fsp::sim::Rng;
use test_kit::Script;

use crate::error::Result;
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

/// The commands of a recorded match. There is at least one, and each fits into a message.
pub(crate) struct Recording(Script);

impl Recording {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        Self::new(Script::read(path)?)
            .map_err(|error| format!("cannot play the script {path:?}: {error}").into())
    }

    fn new(script: Script) -> Result<Self> {
        match script.cues().iter().map(|cue| cue.payload.len()).max() {
            None => Err("it holds no commands".into()),
            Some(len) if len > MAX_MESSAGE => {
                Err(format!("a command has {len} bytes, and the limit is {MAX_MESSAGE}").into())
            }
            Some(_) => Ok(Self(script)),
        }
    }

    pub(crate) fn length(&self) -> Duration {
        self.0.length() + 2 * TICK
    }

    /// The match from `start` on, as the player whom `seed` picks sends and receives it.
    pub(crate) fn workload(&self, start: Duration, seed: u64) -> Workload {
        let own = seed % self.0.players() as u64;
        let mut frames = ticks(start + self.length(), FRAME_HEADER);
        let mut commands = Vec::new();
        for cue in self.0.cues() {
            let (at, len) = (start + cue.at, cue.payload.len());
            let frame = &mut frames[at.div_duration_f64(TICK) as usize + 1];
            frame.len = (frame.len + COMMAND_HEADER + len).min(MAX_MESSAGE);
            if u64::from(cue.seat.0) == own {
                commands.push(Message { at, len });
            }
        }
        Workload { frames, commands }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn recording(rows: &str) -> Result<Recording> {
        Recording::new(Script::parse(
            format!("time_ms,player,payload_hex\n{rows}").as_bytes(),
        )?)
    }

    #[test]
    fn a_recorded_command_is_in_the_next_frame() {
        let workload = recording("70,1,aabb\n10,0,cc\n")
            .unwrap()
            .workload(Duration::ZERO, 1);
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
    fn a_script_that_cannot_be_played_is_refused() {
        let error = |rows: &str| recording(rows).err().unwrap().to_string();
        assert_eq!(error(""), "it holds no commands");
        let long = format!("1,0,{}", "aa".repeat(MAX_MESSAGE + 1));
        assert_eq!(
            error(&long),
            "a command has 16385 bytes, and the limit is 16384"
        );
    }
}
