//! Reads a script from a CSV file, as editors and spreadsheets save it.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;
use std::time::Duration;

use csv::{ReaderBuilder, StringRecord, Trim};
use frame_sync_proto::Seat;

use crate::{Cue, Script};

const COLUMNS: [&str; 3] = ["time_ms", "player", "payload_hex"];
/// Twelve hours of ten players who each give five commands a second take 60 MB.
const LARGEST_MIB: u64 = 128;
/// A title or notes may stand above the header.
const HEADER_ROWS: usize = 50;

/// Why a script could not be read.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ScriptError(String);

/// The bytes of a file of up to `mebibytes`. A larger one is not read whole.
pub fn read_file(path: &Path, mebibytes: u64) -> io::Result<Vec<u8>> {
    let (file, limit, mut bytes) = (File::open(path)?, mebibytes << 20, Vec::new());
    // A pipe or a device has no length.
    if file.metadata()?.len() > limit
        || file.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit
    {
        let cause = format!("it is larger than {mebibytes} MiB; is it the right file?");
        return Err(io::Error::new(ErrorKind::FileTooLarge, cause));
    }
    Ok(bytes)
}

impl Script {
    /// Reads a CSV file with the columns `time_ms`, `player` and `payload_hex`.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, ScriptError> {
        let path = path.as_ref();
        let bytes = read_file(path, LARGEST_MIB).map_err(|error| ScriptError(error.to_string()));
        bytes
            .and_then(|bytes| Self::parse(&bytes))
            .map_err(|error| ScriptError(format!("cannot read the script {path:?}: {error}")))
    }

    /// Parses such a file. Its columns are found by name, between commas, semicolons or tabs.
    pub fn parse(bytes: &[u8]) -> Result<Self, ScriptError> {
        // So that lines are counted as an editor does.
        let text = (encoding_rs::UTF_8.decode(bytes).0)
            .replace("\r\n", "\n")
            .replace('\r', "\n");
        let header = Header::find(&text).map_err(ScriptError)?;
        let body = || rows(&text, header.separator).skip_while(|(line, _)| *line <= header.line);
        let times =
            &mut body().map(|(_, row)| header.fields(&row).map(|[time, ..]| is_decimal(time)));
        let has_decimals = times.any(|decimal| decimal == Ok(true));
        let cues = body().map(|(line, row)| {
            let cue = header.fields(&row).and_then(|row| cue(row, has_decimals));
            cue.map_err(|why| ScriptError(format!("line {line}: {why}")))
        });
        cues.collect()
    }
}

/// The rows that hold anything, each with the number of its line.
fn rows(text: &str, separator: u8) -> impl Iterator<Item = (u64, StringRecord)> {
    let reader = ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .trim(Trim::All)
        .from_reader(text.as_bytes());
    // Text in memory, in rows of any length, cannot fail.
    reader.into_records().flatten().filter_map(|row| {
        let at = row.position()?;
        let rest = &text.as_bytes()[at.byte() as usize..];
        let blank_lines = rest.iter().take_while(|byte| **byte == b'\n').count();
        let line = at.line() + blank_lines as u64;
        (!row.as_slice().is_empty()).then_some((line, row))
    })
}

struct Header {
    line: u64,
    separator: u8,
    names: Vec<String>,
    /// Where each of [`COLUMNS`] stands.
    places: [usize; 3],
}

impl Header {
    fn find(text: &str) -> Result<Self, String> {
        let named = |separator| {
            let mut first = rows(text, separator).take(HEADER_ROWS);
            first.find_map(|(line, row)| Self::new(line, separator, &row))
        };
        let Some(header) = [b',', b';', b'\t'].into_iter().find_map(named) else {
            let wanted = COLUMNS.join(",");
            let mut lines = (1..).zip(text.lines());
            return Err(match lines.find(|(_, line)| !line.trim().is_empty()) {
                None => format!("it is empty; begin it with `{wanted}`"),
                Some((number, line)) => format!(
                    "no line names the columns `{wanted}`; line {number} holds {:?}",
                    shorten(line)
                ),
            });
        };
        let count = |column: &str| header.names.iter().filter(|name| *name == column).count();
        match COLUMNS.into_iter().find(|column| count(column) > 1) {
            Some(column) => Err(format!(
                "line {}: two columns are named {column}",
                header.line
            )),
            None => Ok(header),
        }
    }

    fn new(line: u64, separator: u8, row: &StringRecord) -> Option<Self> {
        let plain = |name| unquoted(name).to_lowercase().replace([' ', '-'], "_");
        let names: Vec<_> = row.iter().map(plain).collect();
        let [time, player, payload] =
            COLUMNS.map(|column| names.iter().position(|name| name == column));
        Some(Self {
            line,
            separator,
            places: [time?, player?, payload?],
            names,
        })
    }

    /// A row's values, in the order of [`COLUMNS`].
    fn fields<'a>(&self, row: &'a StringRecord) -> Result<[&'a str; 3], String> {
        let (len, columns) = (row.len(), self.names.len());
        let spills = row.iter().skip(columns).any(|field| !field.is_empty());
        match self.places.map(|place| row.get(place).map(unquoted)) {
            [Some(time), Some(player), Some(payload)] if !spills => Ok([time, player, payload]),
            _ => Err(format!("it has {len} fields, but the header has {columns}")),
        }
    }
}

/// Quotes that follow padding are part of a CSV field.
fn unquoted(field: &str) -> &str {
    field.trim_matches('"').trim()
}

fn shorten(text: &str) -> String {
    text.chars().take(60).collect()
}

/// Whether a number reads like `1.250`, which much of the world writes for 1250.
fn may_be_grouped(number: &str) -> bool {
    number.split_once('.').is_some_and(|(whole, rest)| {
        (1..=3).contains(&whole.len()) && !whole.starts_with('0') && rest.len() == 3
    })
}

/// Whether a number's point can only be a decimal one, which then holds for its whole column.
fn is_decimal(number: &str) -> bool {
    number.contains('.') && !may_be_grouped(number) && number.parse::<f64>().is_ok()
}

fn cue([time, player, payload]: [&str; 3], has_decimals: bool) -> Result<Cue, String> {
    let ms = time.parse::<f64>().ok();
    let ms = ms.filter(|ms| (0.0..=f64::from(u32::MAX)).contains(ms));
    let ms = ms.ok_or_else(|| {
        let (time, last) = (shorten(time), u32::MAX);
        format!("time_ms is {time:?}, but must be 0 to {last}, with no separator of thousands")
    })?;
    if may_be_grouped(time) && !has_decimals {
        let whole = time.replace('.', "");
        return Err(format!(
            "time_ms is {time:?}, which may mean {whole}; write {whole}, or {time}0 for a fraction"
        ));
    }
    let seat = player.parse().ok().map(Seat);
    let seat = seat.filter(|seat| seat.index() < Seat::LIMIT);
    let last = Seat::LIMIT - 1;
    Ok(Cue {
        at: Duration::from_micros((ms * 1000.0).round() as u64),
        seat: seat
            .ok_or_else(|| format!("player is {:?}, but must be 0 to {last}", shorten(player)))?,
        payload: hex::decode(payload).map_err(|_| not_hex(payload))?,
    })
}

fn not_hex(payload: &str) -> String {
    match payload.chars().find(|c| !c.is_ascii_hexdigit()) {
        Some(c) => format!("payload_hex holds {c:?}, which is not a hex digit"),
        None => "payload_hex has an odd number of digits; was a leading 0 dropped?".into(),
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
        let saved: [Vec<u8>; 12] = [
            format!("Duel, \"final\"\n\n{PLAIN}").into(),
            format!("sep=;\n{}", PLAIN.replace(',', ";")).into(),
            "Payload Hex,note,player,time_ms\naabb,\"a,\nb\",1,70\n0c,,0,10\n,c,1,70".into(),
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
    fn a_column_with_one_plain_fraction_has_decimal_points() {
        let script = Script::parse(b"time_ms,player,payload_hex\n16.667,0,aa\n1016.667,0,bb");
        assert_eq!(script.unwrap().cues()[0].at.as_micros(), 16_667);
    }

    #[test]
    fn an_error_names_the_line_and_the_cause() {
        for (row, cause) in [
            ("1,0", "2 fields"),
            ("1,0,aa,bb", "4 fields"),
            ("-1,0,aa", "time_ms is \"-1\""),
            ("NaN,0,aa", "time_ms is \"NaN\""),
            ("1.250,0,aa", "may mean 1250"),
            ("\"1,250\",0,aa", "separator of thousands"),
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
        assert!(error("\n1,0,aa").ends_with("line 2 holds \"1,0,aa\""));
        assert!(error("time_ms,player,player,payload_hex").contains("two columns"));
        assert!(error(" \n").starts_with("it is empty"));
    }
}
