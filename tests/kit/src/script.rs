//! Scripts: which player gives which command when.

use std::path::Path;
use std::time::Duration;

use frame_sync_proto::Seat;
use fsp::sim::Rng;

const HEADER: [&str; 3] = ["time_ms", "player", "payload_hex"];

/// One row of a [`Script`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cue {
    /// The time from the start of the match.
    pub at: Duration,
    /// Who gives the command.
    pub seat: Seat,
    /// The command.
    pub payload: Vec<u8>,
}

/// The commands of a match, in order of time.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Script(Vec<Cue>);

/// Why a script could not be read.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ScriptError(String);

impl Script {
    /// Reads a CSV file with the header `time_ms,player,payload_hex`.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, ScriptError> {
        let path = path.as_ref();
        let bytes = std::fs::read(path).map_err(|error| ScriptError(error.to_string()));
        bytes
            .and_then(|bytes| Self::parse(&bytes))
            .map_err(|error| ScriptError(format!("cannot read the script {path:?}: {error}")))
    }

    /// Parses such a file as editors and spreadsheets save it: UTF-8 or UTF-16 with a byte order
    /// mark, any line ending, blank lines, quoted or padded fields, and semicolons or tabs.
    pub fn parse(bytes: &[u8]) -> Result<Self, ScriptError> {
        let text = decode(bytes).replace("\r\n", "\n");
        let mut rows = (1..)
            .zip(text.split(['\n', '\r']).map(fields))
            .filter(|(_, fields)| fields.iter().any(|field| !field.is_empty()));
        let header = HEADER.join(",");
        let Some((line, names)) = rows.next() else {
            return Err(ScriptError(format!(
                "it is empty; begin it with `{header}`"
            )));
        };
        if !names
            .join(",")
            .trim_end_matches(',')
            .eq_ignore_ascii_case(&header)
        {
            return Err(ScriptError(format!(
                "line {line} must be the header `{header}`"
            )));
        }
        rows.map(|(line, row)| cue(&row).map_err(|why| ScriptError(format!("line {line}: {why}"))))
            .collect()
    }

    /// A match of `length` in which each player gives 8-byte commands at random times, five a
    /// second on average. A player's commands do not depend on how many others there are.
    pub fn random(players: usize, length: Duration, seed: u64) -> Self {
        let mut seeds = Rng::new(seed);
        let cues = (0..players).flat_map(|player| {
            let (mut rng, mut at) = (Rng::new(seeds.next_u64()), Duration::ZERO);
            std::iter::from_fn(move || {
                at += Duration::from_secs_f64(-(1.0 - rng.unit()).ln() / 5.0);
                let (seat, payload) = (Seat(player as u8), rng.next_u64().to_le_bytes().into());
                (at < length).then_some(Cue { at, seat, payload })
            })
        });
        cues.collect()
    }

    /// Only the commands that are given before `end`.
    pub fn before(mut self, end: Duration) -> Self {
        self.0.retain(|cue| cue.at < end);
        self
    }

    /// Every command.
    pub fn cues(&self) -> &[Cue] {
        &self.0
    }

    /// One player's commands.
    pub fn of(&self, seat: Seat) -> impl Iterator<Item = &Cue> {
        self.0.iter().filter(move |cue| cue.seat == seat)
    }

    /// How many seats it takes to play the script.
    pub fn players(&self) -> usize {
        self.0
            .iter()
            .map(|cue| cue.seat.index() + 1)
            .max()
            .unwrap_or(0)
    }

    /// The time of the last command.
    pub fn length(&self) -> Duration {
        self.0.last().map_or(Duration::ZERO, |cue| cue.at)
    }
}

/// Commands of the same time keep their order.
impl FromIterator<Cue> for Script {
    fn from_iter<I: IntoIterator<Item = Cue>>(cues: I) -> Self {
        let mut cues: Vec<Cue> = cues.into_iter().collect();
        cues.sort_by_key(|cue| cue.at);
        Self(cues)
    }
}

/// The text of a file in UTF-8, or in UTF-16 with a byte order mark.
pub fn decode(bytes: &[u8]) -> String {
    let utf16 = |units: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = units.as_chunks().0.iter().copied().map(unit).collect();
        String::from_utf16_lossy(&units)
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8_lossy(rest).into_owned(),
    }
}

fn fields(line: &str) -> Vec<&str> {
    // A tab beside a real separator is padding.
    let separator = [',', ';'].into_iter().find(|&c| line.contains(c));
    line.split(separator.unwrap_or('\t'))
        .map(|field| field.trim().trim_matches('"').trim())
        .collect()
}

fn cue(row: &[&str]) -> Result<Cue, String> {
    let (time, player, payload) = match row {
        [time, player, payload, rest @ ..] if rest.concat().is_empty() => (time, player, payload),
        _ => return Err(format!("it has {} fields, but needs 3", row.len())),
    };
    let ms = time.parse::<f64>().ok();
    let ms = ms.filter(|ms| (0.0..=f64::from(u32::MAX)).contains(ms));
    let ms = ms.ok_or_else(|| format!("time_ms is {time:.20?}, but must be 0 to {}", u32::MAX))?;
    let seat = player.parse().ok().map(Seat);
    let seat = seat.filter(|seat| seat.index() < Seat::LIMIT);
    let last = Seat::LIMIT - 1;
    Ok(Cue {
        at: Duration::from_micros((ms * 1000.0).round() as u64),
        seat: seat.ok_or_else(|| format!("player is {player:.20?}, but must be 0 to {last}"))?,
        payload: from_hex(payload)?,
    })
}

fn from_hex(text: &str) -> Result<Vec<u8>, String> {
    let digit = |c: char| {
        c.to_digit(16)
            .ok_or_else(|| format!("payload_hex holds {c:?}, which is not a hex digit"))
    };
    let digits = text.chars().map(digit).collect::<Result<Vec<_>, _>>()?;
    match digits.as_chunks() {
        (pairs, []) => Ok(pairs
            .iter()
            .map(|[high, low]| (high << 4 | low) as u8)
            .collect()),
        _ => Err("payload_hex has an odd number of digits; was a leading 0 dropped?".into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PLAIN: &str = "time_ms,player,payload_hex\n70,1,aabb\n10,0,0c\n70,1,\n";

    #[test]
    fn rows_are_sorted_by_time_and_otherwise_keep_their_order() {
        let script = Script::parse(PLAIN.as_bytes()).unwrap();
        let payloads: Vec<_> = script.cues().iter().map(|cue| &cue.payload[..]).collect();
        assert_eq!(payloads, [&[0x0c][..], &[0xaa, 0xbb], &[]]);
        assert_eq!((script.players(), script.length().as_millis()), (2, 70));
    }

    #[test]
    fn a_script_reads_the_same_however_it_was_saved() {
        let marked = format!("\u{feff}{PLAIN}");
        let saved: [Vec<u8>; 9] = [
            marked.replace('\n', "\r\n").into(),
            PLAIN.replace('\n', "\r").into(),
            PLAIN.replace(',', " ,\t").replace('\n', " \n\n ").into(),
            PLAIN.replace(',', ";").to_uppercase().into(),
            PLAIN.replace(',', "\t").into(),
            PLAIN.replace('\n', ",\n,,,\n").into(),
            PLAIN
                .replace("aabb", "\"aabb\"")
                .replace("10", "10.0")
                .trim()
                .into(),
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        ];
        let plain = Script::parse(PLAIN.as_bytes()).unwrap();
        for (index, bytes) in saved.iter().enumerate() {
            assert_eq!(Script::parse(bytes).unwrap(), plain, "variant {index}");
        }
    }

    #[test]
    fn an_error_names_the_line_and_the_cause() {
        for (row, cause) in [
            ("1,0", "2 fields"),
            ("1,0,aa,bb", "4 fields"),
            ("-1,0,aa", "time_ms is \"-1\""),
            ("NaN,0,aa", "time_ms is \"NaN\""),
            ("1,128,aa", "player is \"128\""),
            ("1,0,aé", "'é'"),
            ("1,0,abc", "odd number"),
        ] {
            let text = format!("time_ms,player,payload_hex\r\n\r\n{row}\r\n");
            let error = Script::parse(text.as_bytes()).unwrap_err().to_string();
            assert!(
                error.starts_with("line 3: ") && error.contains(cause),
                "{error}"
            );
        }
        let error = |text: &str| Script::parse(text.as_bytes()).unwrap_err().to_string();
        assert!(error("\n1,0,aa").starts_with("line 2 must be the header"));
        assert!(error(" \n").starts_with("it is empty"));
    }
}
