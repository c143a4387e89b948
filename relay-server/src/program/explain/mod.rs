//! `relay-server explain`.

mod dumps;

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use frame_sync_proto::internal::{DesyncDump, Entry, entries};
use frame_sync_proto::{Frame, Seat};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::difference::{self, Difference};
use crate::failure::{Failure, Result};
use crate::text::one_line;
use dumps::{Side, names};

const COMMANDS_SHOWN: usize = 30;
const LONGEST_VALUE_SHOWN: usize = 200;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The folder with each player's .desync file, in it or in its subfolders
    dir: PathBuf,
    /// The match's id, or the instance that its files' names begin with [default: the only one]
    #[arg(long = "match", value_name = "ID")]
    match_id: Option<String>,
    /// The frame of the desync [default: the first]
    #[arg(long, value_name = "N")]
    frame: Option<u32>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

struct Explanation<'a> {
    /// Any side's, for what they have in common.
    dump: &'a DesyncDump<'a>,
    sides: &'a [Side],
    difference: Difference,
    /// Why bytes are compared in place of fields, if they are.
    note: Option<String>,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let wanted = (options.match_id.as_deref(), options.frame.map(Frame));
    let sides =
        dumps::find(&options.dir, wanted).map_err(|cause| Failure::Other(one_line(&cause)))?;
    let dumps = sides.iter().map(|side| DesyncDump::from_bytes(&side.file));
    let dumps: Vec<_> = dumps
        .collect::<std::result::Result<_, _>>()
        .map_err(Failure::other)?;
    let (difference, note) = compare(&sides, &dumps);
    let explanation = Explanation {
        dump: &dumps[0],
        sides: &sides,
        difference,
        note,
    };
    let mut out = BufWriter::new(io::stdout().lock());
    match options.json {
        true => explanation.print_json(&mut out)?,
        false => explanation.print(&mut out)?,
    }
    Ok(out.flush()?)
}

fn compare(sides: &[Side], dumps: &[DesyncDump<'_>]) -> (Difference, Option<String>) {
    let described = dumps.iter().zip(sides).map(|(dump, side)| {
        let parsed = dump
            .description
            .and_then(|text| difference::parse(text.as_bytes()));
        parsed.map_err(|why| format!("for {}, {why}", names(&side.seats)))
    });
    let why = match described.collect::<std::result::Result<Vec<_>, _>>() {
        Ok(descriptions) => match Difference::of_descriptions(&descriptions) {
            same if same.fields.is_empty() => "the descriptions leave out what differs".into(),
            difference => return (difference, None),
        },
        Err(why) => why,
    };
    let states: Option<Vec<_>> = dumps.iter().map(|dump| dump.state).collect();
    let difference = states.as_deref().map(Difference::of_bytes);
    let rest = match &difference {
        None => "and the game saves no state to compare",
        Some(it) if it.fields.is_empty() => {
            "and so does `save`: the checksum covers something more"
        }
        Some(_) => "so the saved bytes are compared",
    };
    (
        difference.unwrap_or_default(),
        Some(format!("{why}, {rest}")),
    )
}

impl Explanation<'_> {
    fn first_frame(&self) -> Frame {
        self.dump
            .frames()
            .next()
            .map_or(self.dump.frame, |(frame, _)| frame)
    }

    /// The frame, the seat, whether it is held input, and the payload.
    fn commands(&self) -> impl Iterator<Item = (Frame, Seat, bool, &[u8])> {
        self.dump.frames().flat_map(|(frame, body)| {
            entries(body)
                .flatten()
                .filter_map(move |entry| match entry {
                    Entry::Command { seat, payload } => Some((frame, seat, false, payload)),
                    Entry::Held { seat, payload } => Some((frame, seat, true, payload)),
                    _ => None,
                })
        })
    }

    fn print(&self, out: &mut impl Write) -> io::Result<()> {
        let (id, first, frame) = (
            one_line(self.dump.match_id),
            self.first_frame(),
            self.dump.frame,
        );
        writeln!(
            out,
            "match \"{id}\" differs after frame {frame}; the fault lies in frames {first} to {frame}"
        )?;
        if let Some(note) = &self.note {
            writeln!(out, "{note}")?;
        }
        let labels: Vec<_> = self.sides.iter().map(|side| names(&side.seats)).collect();
        let width = labels.iter().map(String::len).max().unwrap_or(0);
        for field in &self.difference.fields {
            let path = Some(field.path.as_str()).filter(|path| !path.is_empty());
            writeln!(out, "\n{}", one_line(path.unwrap_or("the whole state")))?;
            for (label, value) in labels.iter().zip(&field.values) {
                let value = value.as_deref().unwrap_or("(absent)");
                let (shown, cut) = value.split_at(value.floor_char_boundary(LONGEST_VALUE_SHOWN));
                let dots = if cut.is_empty() { "" } else { "..." };
                writeln!(out, "  {label:width$}  {}{dots}", one_line(shown))?;
            }
        }
        if self.difference.has_more {
            writeln!(
                out,
                "\nmore fields differ than these {}",
                self.difference.fields.len()
            )?;
        }
        let skipped = self.commands().count().saturating_sub(COMMANDS_SHOWN);
        match (self.commands().next(), skipped) {
            (None, _) => writeln!(out, "\nthose frames have no commands")?,
            (_, 0) => writeln!(out, "\nthe commands of those frames:")?,
            _ => writeln!(
                out,
                "\nthe last commands of those frames (--json has {skipped} more):"
            )?,
        }
        for (frame, seat, held, payload) in self.commands().skip(skipped) {
            let verb = if held { "holds" } else { "sends" };
            writeln!(
                out,
                "  frame {frame}: seat {seat} {verb} {}",
                hex::encode(payload)
            )?;
        }
        Ok(())
    }

    fn print_json(&self, out: &mut impl Write) -> io::Result<()> {
        #[derive(serde::Serialize)]
        struct Field<'a> {
            path: &'a str,
            values: BTreeMap<String, &'a RawValue>,
        }
        #[derive(serde::Serialize)]
        struct Object<'a> {
            frame: u32,
            fields: Vec<Field<'a>>,
            #[serde(flatten)]
            rest: Value,
        }

        let key = |seat: &Option<Seat>| seat.map_or("referee".into(), |seat| seat.to_string());
        let fields = self.difference.fields.iter().map(|field| {
            let mut values = BTreeMap::new();
            for (side, value) in self.sides.iter().zip(&field.values) {
                let value = value
                    .as_deref()
                    .and_then(|text| serde_json::from_str(text).ok());
                values.extend(
                    side.seats
                        .iter()
                        .filter_map(|seat| Some((key(seat), value?))),
                );
            }
            let path = &field.path;
            Field { path, values }
        });
        let commands = self.commands().map(|(frame, seat, held, payload)| {
            json!({ "frame": frame.0, "seat": seat.0, "held": held, "payload_hex": hex::encode(payload) })
        });
        let sides = self
            .sides
            .iter()
            .map(|side| side.seats.iter().map(key).collect());
        let object = Object {
            frame: self.dump.frame.0,
            fields: fields.collect(),
            rest: json!({
                "match": self.dump.match_id,
                "instance": self.dump.instance.to_string(),
                "first_frame": self.first_frame().0,
                "sides": sides.collect::<Vec<Vec<_>>>(),
                "has_more_fields": self.difference.has_more,
                "note": self.note,
                "commands": commands.collect::<Vec<_>>(),
            }),
        };
        writeln!(out, "{}", one_line(&serde_json::to_string(&object)?))
    }
}
