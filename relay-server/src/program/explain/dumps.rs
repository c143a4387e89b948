//! Finds the dumps of one desync in a folder.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use frame_sync_proto::internal::{Chain, DesyncDump};
use frame_sync_proto::{Frame, Instance, Seat};

use crate::text::one_line;

const DEEPEST_FOLDER: usize = 4;
/// Twice the largest state that a client takes by default.
const LARGEST_FILE: u64 = 128 << 20;

/// The clients that had one state, `None` being the referee, and the file of one of them.
pub(super) struct Side {
    pub(super) seats: BTreeSet<Option<Seat>>,
    pub(super) file: Vec<u8>,
}

/// What is remembered of each file, since all of them together may be large.
struct Label {
    path: PathBuf,
    match_id: String,
    instance: Instance,
    frame: Frame,
    seat: Option<Seat>,
    chain: Chain,
    checksum: u64,
}

/// Such as "seats 0, 2 and the referee".
pub(super) fn names(seats: &BTreeSet<Option<Seat>>) -> String {
    let numbers: Vec<_> = seats.iter().flatten().map(Seat::to_string).collect();
    let noun = if numbers.len() == 1 { "seat" } else { "seats" };
    let players = (!numbers.is_empty()).then(|| format!("{noun} {}", numbers.join(", ")));
    let referee = seats.contains(&None).then(|| "the referee".to_owned());
    players
        .into_iter()
        .chain(referee)
        .collect::<Vec<_>>()
        .join(" and ")
}

/// The two or more sides of the first desync in `folder` that is of the wanted match and frame.
pub(super) fn find(
    folder: &Path,
    (id, frame): (Option<&str>, Option<Frame>),
) -> Result<Vec<Side>, String> {
    if folder.is_file() {
        let cure = "name the folder that holds every player's .desync file";
        return Err(format!("{} is one file; {cure}", folder.display()));
    }
    let (mut paths, mut labels) = (Vec::new(), Vec::new());
    walk(folder, DEEPEST_FOLDER, &mut paths)?;
    paths.sort();
    for path in &paths {
        match label(path) {
            Ok(label) => labels.push(label),
            Err(cause) => warn(&cause),
        }
    }
    if paths.is_empty() {
        return Err(format!(
            "{} has no .desync file; after a desync, each client with a dump directory writes one",
            folder.display()
        ));
    } else if labels.is_empty() {
        return Err("none of the .desync files can be read".into());
    }
    let all = list(labels.iter());
    labels.retain(|it| {
        id.is_none_or(|id| id == it.match_id || id == it.instance.to_string())
            && frame.is_none_or(|frame| frame == it.frame)
    });
    if labels.is_empty() {
        return Err(format!(
            "no dump is of that match and frame; there are: {all}"
        ));
    }
    let chosen = choose(&labels)?;
    let mut sides: Vec<(u64, Side)> = Vec::new();
    for label in chosen {
        match sides
            .iter_mut()
            .find(|(checksum, _)| *checksum == label.checksum)
        {
            Some((_, side)) => _ = side.seats.insert(label.seat),
            None => {
                let (seats, file) = ([label.seat].into(), read(&label.path)?);
                sides.push((label.checksum, Side { seats, file }));
            }
        }
    }
    Ok(sides.into_iter().map(|(_, side)| side).collect())
}

/// The dumps of the first frame for which there are states that differ.
fn choose(labels: &[Label]) -> Result<Vec<&Label>, String> {
    let mut desyncs = by_desync(labels.iter());
    desyncs.retain(|_, dumps| dumps.iter().any(|it| it.checksum != dumps[0].checksum));
    let Some(((instance, frame), first)) = desyncs.first_key_value() else {
        let cure = "add the .desync files that the other players wrote";
        let all = list(labels.iter());
        return Err(format!(
            "no two dumps are differing states of one frame of one match; {cure}. There are: {all}"
        ));
    };
    if desyncs.keys().any(|(other, _)| other != instance) {
        let all = list(desyncs.values().flatten().copied());
        return Err(format!(
            "there are desyncs of several matches; choose one with --match: {all}"
        ));
    } else if first.iter().any(|it| it.chain != first[0].chain) {
        return Err(format!(
            "the clients had been sent different commands up to frame {frame}, as can happen at a change of relay, so their states cannot be compared"
        ));
    }
    Ok(first.clone())
}

fn by_desync<'a>(
    labels: impl Iterator<Item = &'a Label>,
) -> BTreeMap<(Instance, Frame), Vec<&'a Label>> {
    let mut desyncs = BTreeMap::<_, Vec<&Label>>::new();
    for label in labels {
        desyncs
            .entry((label.instance, label.frame))
            .or_default()
            .push(label);
    }
    desyncs
        .values_mut()
        .for_each(|dumps| dumps.sort_by_key(|it| it.seat));
    desyncs
}

fn list<'a>(labels: impl Iterator<Item = &'a Label>) -> String {
    let describe = |((instance, frame), dumps): (_, Vec<&Label>)| {
        let (id, seats) = (
            &dumps[0].match_id,
            names(&dumps.iter().map(|it| it.seat).collect()),
        );
        format!("frame {frame} of match \"{id}\" ({instance}) from {seats}")
    };
    let desyncs: Vec<_> = by_desync(labels).into_iter().map(describe).collect();
    desyncs.join("; ")
}

fn warn(cause: &str) {
    writeln!(io::stderr(), "warning: {}", one_line(cause)).ok();
}

/// A subfolder that cannot be read, such as `lost+found`, is passed over.
fn walk(folder: &Path, depth: usize, paths: &mut Vec<PathBuf>) -> Result<(), String> {
    let cause = |error| format!("{}: {error}", folder.display());
    for entry in fs::read_dir(folder).map_err(cause)? {
        let path = entry.map_err(cause)?.path();
        let is_dump = path
            .extension()
            .is_some_and(|it| it.eq_ignore_ascii_case(DesyncDump::EXTENSION));
        if path.is_dir() && depth > 0 {
            walk(&path, depth - 1, paths).unwrap_or_else(|cause| warn(&cause));
        } else if is_dump && path.is_file() {
            paths.push(path);
        }
    }
    Ok(())
}

fn read(path: &Path) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| match file.metadata()?.len() {
        ..=LARGEST_FILE => file.take(LARGEST_FILE).read_to_end(&mut bytes),
        _ => Err(io::Error::other("it is over the limit of 128 MiB")),
    });
    read.map(|_| bytes)
        .map_err(|error| format!("{}: {error}", path.display()))
}

fn label(path: &Path) -> Result<Label, String> {
    let file = read(path)?;
    let dump =
        DesyncDump::from_bytes(&file).map_err(|error| format!("{}: {error}", path.display()))?;
    Ok(Label {
        path: path.to_owned(),
        match_id: dump.match_id.to_owned(),
        instance: dump.instance,
        frame: dump.frame,
        seat: dump.seat,
        chain: dump.chain,
        checksum: dump.checksum,
    })
}
