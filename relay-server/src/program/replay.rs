//! `relay-server replay`.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use frame_sync_proto::internal::{Entry, Speed, entries, params_to_json};
use frame_sync_proto::{Frame, Replay};
use hex::encode as hex;
use serde_json::{Map, Value, json};

use crate::failure::{Failure, Result};
use crate::text::one_line;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Sum up a replay: its parameters, its events, its result and its condition
    Inspect {
        file: PathBuf,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Print every command as CSV: frame,player,payload_hex
    Export {
        file: PathBuf,
        /// Print the changes of held input instead
        #[arg(long)]
        held: bool,
    },
    /// Find where two replays first differ. Exits with 1 if they do
    Diff { first: PathBuf, second: PathBuf },
}

pub(crate) fn run(command: &Command) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    let outcome = match command {
        Command::Inspect { file, json } => with_replay(file, |replay| {
            let print = if *json { print_json } else { print_summary };
            Ok(print(replay, &mut out)?)
        }),
        Command::Export { file, held } => {
            with_replay(file, |replay| Ok(export(replay, *held, &mut out)?))
        }
        Command::Diff { first, second } => with_replay(first, |first| {
            with_replay(second, |second| diff([first, second], &mut out))
        }),
    };
    let flushed = out.flush();
    outcome?;
    Ok(flushed?)
}

/// Acts on what can be read of a file. One that is cut gets a warning; a damaged one then fails.
fn with_replay(path: &Path, act: impl FnOnce(&Replay) -> Result<()>) -> Result<()> {
    let about =
        |cause: &dyn ToString| one_line(&format!("{}: {}", path.display(), cause.to_string()));
    let replay = Replay::read(path).map_err(|error| Failure::Other(about(&error)))?;
    let acted = act(&replay);
    match replay.flaw() {
        Some(flaw) if !flaw.is_cut() && acted.is_ok() => return Err(Failure::Other(about(&flaw))),
        Some(flaw) => drop(writeln!(io::stderr(), "warning: {}", about(&flaw))),
        None => {}
    }
    acted
}

fn export(replay: &Replay, held: bool, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "frame,player,payload_hex")?;
    let mut commands = replay.commands().filter(|command| command.held == held);
    commands.try_for_each(|command| {
        let (frame, seat) = (command.frame, command.seat);
        writeln!(out, "{frame},{seat},{}", hex(command.payload))
    })
}

pub(crate) fn describe(entry: &Entry<'_>) -> String {
    match entry {
        Entry::Start { seed } => format!("the match starts with seed {seed:016x}"),
        Entry::Joined { seat, data: [], .. } => format!("seat {seat} joins"),
        Entry::Joined { seat, data, .. } => format!("seat {seat} joins with {}", hex(data)),
        Entry::Command { seat, payload } => format!("seat {seat} sends {}", hex(payload)),
        Entry::Held { seat, payload } => format!("seat {seat} holds {}", hex(payload)),
        Entry::Discarded { seat } => format!("a command of seat {seat} is discarded"),
        Entry::Dropped { seat } => format!("seat {seat} drops"),
        Entry::Returned { seat, .. } => format!("seat {seat} returns"),
        Entry::Leaving { seat } => format!("seat {seat} asks to leave"),
        Entry::Left { seat } => format!("seat {seat} leaves"),
        Entry::Removed { seat, reason } => format!("seat {seat} is removed: {reason}"),
        Entry::Settled { seat } => format!("seat {seat} gains or loses its vote"),
        Entry::Paused { seat } => format!("seat {seat} pauses"),
        Entry::RefereeReported { .. } => "the referee reports its result".into(),
        Entry::Result { result } => format!("a reported result is {}", hex::encode(result)),
        Entry::Concluded => "no more reports count".into(),
        Entry::Withdrawn { seat } => format!("seat {seat} is given up"),
        Entry::Diverged { seat, frame, .. } => format!("seat {seat} has diverged at frame {frame}"),
        Entry::Disputed { frame } => format!("frame {frame} is disputed"),
        Entry::Heartbeat => "a second of the pause passes".into(),
        Entry::Handover { .. } => "a draining relay hands the match over".into(),
        Entry::TakenOver => "its successor takes the match over".into(),
        Entry::SpeedAsked { seat, .. } => format!("seat {seat} sets the speed"),
        Entry::Speed(speed) => format!(
            "the speed is {}% ({}% was chosen)",
            speed.actual, speed.chosen
        ),
        Entry::PauseExpired => "the pause has had its longest time".into(),
        Entry::Resumed => "the match resumes".into(),
        Entry::Reported { seat, .. } => format!("seat {seat} reports its result"),
        Entry::Epoch { epoch } => format!("a relay takes the match over in epoch {epoch}"),
        Entry::End { reason, .. } => format!("the match ends: {reason}"),
    }
}

fn events(replay: &Replay) -> impl Iterator<Item = (Frame, String)> {
    let all = replay
        .bodies()
        .flat_map(|(frame, body)| entries(body).flatten().map(move |entry| (frame, entry)));
    let mut last_speed = Speed::NORMAL;
    let notable = all.filter(move |(_, entry)| match entry {
        Entry::Speed(speed) => std::mem::replace(&mut last_speed, *speed) != *speed,
        Entry::Settled { .. } | Entry::Heartbeat => false,
        other => !other.is_command(),
    });
    notable.map(|(frame, entry)| (frame, describe(&entry)))
}

fn summary(replay: &Replay) -> Map<String, Value> {
    let mut commands = vec![0_u64; replay.params().seats()];
    for command in replay.commands() {
        commands[command.seat.index()] += 1;
    }
    let played = replay.params().time_of(replay.frame_count());
    let (condition, flaw) = match replay.flaw() {
        None => ("whole", None),
        Some(flaw) if flaw.is_cut() => ("cut", Some(flaw.offset())),
        Some(flaw) => ("damaged", Some(flaw.offset())),
    };
    let facts = [
        ("instance", json!(replay.instance().to_string())),
        ("frames", json!(replay.frame_count())),
        ("seconds", json!(played.as_millis() as f64 / 1e3)),
        ("commands", json!(commands)),
        ("checksums", json!(replay.checksums().count())),
        ("snapshots", json!(replay.snapshot_frames().count())),
        ("result_hex", json!(replay.result().map(hex))),
        ("condition", json!(condition)),
        ("flaw_offset", json!(flaw)),
    ];
    let mut summary = params_to_json(replay.params());
    summary.retain(|_, value| !value.is_null());
    summary.extend(facts.map(|(name, value)| (name.to_owned(), value)));
    summary
}

/// Values are printed as JSON, so that a match's own text cannot steer the terminal.
fn print_summary(replay: &Replay, out: &mut impl Write) -> io::Result<()> {
    const FIRST: [&str; 7] = [
        "match",
        "instance",
        "condition",
        "seats",
        "frames",
        "seconds",
        "commands",
    ];
    let summary = summary(replay);
    let others = summary.keys().map(String::as_str);
    let others = others.filter(|name| !FIRST.contains(name));
    for name in FIRST.into_iter().chain(others) {
        if !summary[name].is_null() {
            writeln!(out, "{name:<20}{}", one_line(&summary[name].to_string()))?;
        }
    }
    writeln!(out)?;
    events(replay).try_for_each(|(frame, event)| writeln!(out, "frame {:<14}{event}", frame.0))
}

/// The events are printed one by one, since a replay may hold millions.
fn print_json(replay: &Replay, out: &mut impl Write) -> io::Result<()> {
    write!(out, "{{")?;
    for (name, value) in summary(replay) {
        write!(out, "{}:{},", json!(name), one_line(&value.to_string()))?;
    }
    write!(out, "\"events\":[")?;
    for (index, (frame, event)) in events(replay).enumerate() {
        let comma = if index == 0 { "" } else { "," };
        write!(out, "{comma}{{\"event\":{},", json!(event))?;
        write!(out, "\"frame\":{}}}", frame.0)?;
    }
    writeln!(out, "]}}")
}

/// Something in which two replays differ, and what each has there.
type Difference = (String, [String; 2]);

fn diff(pair: [&Replay; 2], out: &mut impl Write) -> Result<()> {
    let mut found = setup_differences(pair);
    found.extend(frame_difference(pair));
    found.extend(checksum_difference(pair));
    if let [Some(first), Some(second)] = pair.map(Replay::result) {
        found.extend(differing("the result", [first, second].map(hex)));
    }
    for (what, [first, second]) in &found {
        writeln!(out, "{what} differs\n  first:  {first}\n  second: {second}")?;
    }
    if !found.is_empty() {
        return Err(Failure::other("the replays differ"));
    }
    Ok(writeln!(out, "the same {} frames", pair[0].frame_count())?)
}

fn differing(what: &str, sides: [String; 2]) -> Option<Difference> {
    (sides[0] != sides[1]).then(|| (what.to_owned(), sides))
}

fn setup_differences(pair: [&Replay; 2]) -> Vec<Difference> {
    let params = pair.map(|replay| params_to_json(replay.params()));
    let of_param = |name: &String| {
        let sides = params
            .each_ref()
            .map(|params| one_line(&params[name].to_string()));
        differing(&format!("`{name}`"), sides)
    };
    let instance = differing("the instance", pair.map(|r| r.instance().to_string()));
    let params = params[0].keys().filter_map(of_param);
    params.chain(instance).collect()
}

fn frame_difference(pair: [&Replay; 2]) -> Option<Difference> {
    let mut frames = (0..pair[0].frame_count().max(pair[1].frame_count())).map(Frame);
    let frame = frames.find(|frame| pair[0].body(*frame) != pair[1].body(*frame))?;
    let sides = pair.map(|replay| match replay.body(frame) {
        None => "(the recording stops before it)".into(),
        Some([]) => "(empty)".into(),
        Some(body) => {
            let entries = entries(body).flatten().map(|entry| describe(&entry));
            entries.collect::<Vec<_>>().join("; ")
        }
    });
    Some((format!("frame {frame}"), sides))
}

/// The same frames with other checksums are a desync.
fn checksum_difference(pair: [&Replay; 2]) -> Option<Difference> {
    pair[0].checksums().find_map(|(frame, first)| {
        let sides = [first, pair[1].checksum(frame)?].map(|sum| format!("{sum:016x}"));
        differing(&format!("the checksum after frame {frame}"), sides)
    })
}
