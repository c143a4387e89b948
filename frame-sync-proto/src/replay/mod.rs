//! Replays: the frames of a match in a file that is written as the match goes on.

mod encoder;
mod record;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fmt;
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

pub use encoder::ReplayEncoder;
use record::{Fault, Framing, SIGNATURE, VERSION, kind};

use crate::checkpoint::Checkpoint;
use crate::codec::{Malformed, Reader};
use crate::digest::SaveId;
use crate::entry::{EndReason, Entry, entries};
use crate::ids::{Frame, Instance, Seat};
use crate::params::{Params, Setup};
use crate::saved_game::SavedGame;

/// Twelve hours of ten players who each give five commands a second take about 40 MB.
const LARGEST_FILE: u64 = 512 << 20;

/// A recorded match. Clones share its bytes.
///
/// A file that is cut or damaged still reads up to its last good frame, and
/// [`flaw`](Self::flaw) says what stopped it. The file's checks catch accidents, not forgery.
///
/// ```no_run
/// let replay = frame_sync_proto::Replay::read("duel.replay")?;
/// for command in replay.commands() {
///     println!("seat {} sent {:?} in frame {}", command.seat, command.payload, command.frame);
/// }
/// if let Some(flaw) = replay.flaw() {
///     eprintln!("{flaw}");
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Replay {
    bytes: Arc<Vec<u8>>,
    index: Arc<Index>,
    saved_game: Option<SavedGame>,
    flaw: Option<ReplayFlaw>,
}

/// Bytes of which not even the header can be read as a replay.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ReplayError {
    /// They do not begin as a replay does.
    #[error("it is not a replay: it does not begin with a replay's signature")]
    NotAReplay,
    /// The format has this version, which is not known here.
    #[error("the replay has format version {0}, but this program reads {VERSION}; update it")]
    Version(u8),
    /// The header is cut or damaged.
    #[error(transparent)]
    Header(ReplayFlaw),
}

/// The place where a replay stops being readable. All that comes before it is good.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReplayFlaw {
    fault: Fault,
    offset: usize,
    frame: Frame,
}

/// One command of a [`Replay`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ReplayCommand<'a> {
    /// The frame that holds it.
    pub frame: Frame,
    /// Who sent it.
    pub seat: Seat,
    /// What was sent.
    pub payload: &'a [u8],
    /// Whether it sets the seat's held input, as opposed to being executed once.
    pub held: bool,
}

impl ReplayFlaw {
    /// Whether the file just ends early, as when its writer was killed or is still at work.
    /// Otherwise it is damaged.
    pub fn is_cut(&self) -> bool {
        self.fault == Fault::Cut
    }

    /// Where the first record that cannot be read begins, in bytes.
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// The first frame that the replay lacks.
    pub fn frame(&self) -> Frame {
        self.frame
    }
}

impl fmt::Display for ReplayFlaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = format_args!("at byte {}, before frame {}", self.offset, self.frame);
        match self.fault {
            Fault::Cut => write!(f, "the replay is cut {place}"),
            Fault::Damaged(cause) => write!(f, "the replay is damaged {place}: {cause}"),
        }
    }
}

impl std::error::Error for ReplayFlaw {}

impl Replay {
    /// Reads a replay file of up to 512 MiB. Any other file is refused without being read whole;
    /// where its header is at fault, the error wraps a [`ReplayError`].
    pub fn read(path: impl AsRef<Path>) -> io::Result<Self> {
        let invalid = |error: ReplayError| io::Error::new(ErrorKind::InvalidData, error);
        let too_large = || {
            let cause = "it is larger than 512 MiB, the limit for a replay; is it the right file?";
            io::Error::new(ErrorKind::FileTooLarge, cause)
        };
        let (file, mut bytes) = (File::open(path)?, Vec::new());
        let head = SIGNATURE.len() as u64 + 1;
        (&file).take(head).read_to_end(&mut bytes)?;
        Records::open(&bytes).map_err(invalid)?;
        let len = file.metadata()?.len();
        if len > LARGEST_FILE {
            return Err(too_large());
        }
        bytes.reserve_exact(len as usize);
        // A pipe has no length.
        file.take(LARGEST_FILE).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > LARGEST_FILE {
            return Err(too_large());
        }
        Self::from_bytes(bytes).map_err(invalid)
    }

    /// Reads the contents of a replay file. Fails only if its header is unreadable.
    pub fn from_bytes(bytes: impl Into<Vec<u8>>) -> Result<Self, ReplayError> {
        let bytes = bytes.into();
        let mut records = Records::open(&bytes)?;
        let setup = records.setup();
        let setup = setup.map_err(|fault| ReplayError::Header(records.flaw(fault, 0)))?;
        let saved_game = setup
            .params()
            .save()
            .map(|id| records.saved_game(id))
            .transpose();
        let saved_game = saved_game.map_err(|fault| ReplayError::Header(records.flaw(fault, 0)))?;
        let mut index = Index::new(setup);
        let fault = index.fill(&mut records).err();
        Ok(Self {
            flaw: fault.map(|fault| records.flaw(fault, index.frames.len())),
            saved_game,
            index: Arc::new(index),
            bytes: Arc::new(bytes),
        })
    }

    /// The match's parameters.
    pub fn params(&self) -> &Params {
        self.index.setup.params()
    }

    /// The saved game that the match went on from.
    pub fn saved_game(&self) -> Option<&SavedGame> {
        self.saved_game.as_ref()
    }

    /// Which run of the match this was.
    pub fn instance(&self) -> Instance {
        self.index.setup.instance()
    }

    /// How many frames there are. They are numbered from 0.
    pub fn frame_count(&self) -> u32 {
        self.index.frames.len() as u32
    }

    /// Every command, in the order in which it was executed.
    pub fn commands(&self) -> impl Iterator<Item = ReplayCommand<'_>> {
        self.bodies().flat_map(|(frame, body)| {
            entries(body).flatten().filter_map(move |entry| {
                let (Entry::Command { seat, payload } | Entry::Held { seat, payload }) = entry
                else {
                    return None;
                };
                Some(ReplayCommand {
                    frame,
                    seat,
                    payload,
                    held: matches!(entry, Entry::Held { .. }),
                })
            })
        })
    }

    /// The recorded checksums, each of the state after its frame, oldest first.
    pub fn checksums(&self) -> impl Iterator<Item = (Frame, u64)> {
        self.index.checksums.iter().map(|(at, sum)| (*at, *sum))
    }

    /// The checksum of the state after `frame`, if one was recorded.
    pub fn checksum(&self, frame: Frame) -> Option<u64> {
        self.index.checksums.get(&frame).copied()
    }

    /// The frames after which there is a snapshot to seek to, oldest first.
    pub fn snapshot_frames(&self) -> impl DoubleEndedIterator<Item = Frame> {
        self.index.snapshots.keys().copied()
    }

    /// The recorded result: the agreed one in a relay's replay.
    pub fn result(&self) -> Option<&[u8]> {
        Some(&self.bytes[self.index.result.clone()?])
    }

    /// Why the match ended; `None` if the recording stops before its end.
    pub fn end_reason(&self) -> Option<EndReason> {
        self.index.checkpoint.ended
    }

    /// Where the file is cut or damaged; `None` if it is whole.
    pub fn flaw(&self) -> Option<ReplayFlaw> {
        self.flaw
    }

    #[doc(hidden)]
    pub fn setup(&self) -> &Setup {
        &self.index.setup
    }

    /// The entries of `frame`, which are known to be well formed.
    #[doc(hidden)]
    pub fn body(&self, frame: Frame) -> Option<&[u8]> {
        Some(&self.bytes[self.index.frames.get(frame.0 as usize)?.clone()])
    }

    #[doc(hidden)]
    pub fn bodies(&self) -> impl Iterator<Item = (Frame, &[u8])> {
        let bodies = self.index.frames.iter().map(|at| &self.bytes[at.clone()]);
        (0..).map(Frame).zip(bodies)
    }

    #[doc(hidden)]
    pub fn snapshot(&self, frame: Frame) -> Option<&[u8]> {
        Some(&self.bytes[self.index.snapshots.get(&frame)?.clone()])
    }
}

impl fmt::Debug for Replay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Replay")
            .field("params", self.params())
            .field("instance", &self.instance())
            .field("frames", &self.frame_count())
            .field("flaw", &self.flaw)
            .finish_non_exhaustive()
    }
}

impl From<Malformed> for Fault {
    fn from(Malformed(cause): Malformed) -> Self {
        Self::Damaged(cause)
    }
}

/// A walk over the records of a file.
struct Records<'a> {
    framing: Framing,
    file_len: usize,
    rest: &'a [u8],
    /// Where the record that was tried last begins.
    offset: usize,
}

impl<'a> Records<'a> {
    fn open(file: &'a [u8]) -> Result<Self, ReplayError> {
        if file.iter().zip(SIGNATURE).any(|(has, wants)| has != wants) {
            return Err(ReplayError::NotAReplay);
        }
        let rest = match file.get(SIGNATURE.len()..).unwrap_or_default() {
            [] => &[],
            [VERSION, rest @ ..] => rest,
            [other, ..] => return Err(ReplayError::Version(*other)),
        };
        Ok(Self {
            framing: Framing::default(),
            file_len: file.len(),
            rest,
            offset: 0,
        })
    }

    fn position(&self) -> usize {
        self.file_len - self.rest.len()
    }

    fn next(&mut self) -> Result<(u8, &'a [u8]), Fault> {
        self.offset = self.position();
        self.framing.read(&mut self.rest)
    }

    /// Where in the file the last `tail` of the latest payload lies.
    fn locate(&self, tail: &[u8]) -> Range<usize> {
        let end = self.position() - size_of::<u32>();
        end - tail.len()..end
    }

    fn setup(&mut self) -> Result<Setup, Fault> {
        match self.next()? {
            (kind::SETUP, payload) => Ok(Reader::new(payload).get()?),
            _ => Err(Fault::Damaged("the match's parameters are missing")),
        }
    }

    fn saved_game(&mut self, id: SaveId) -> Result<SavedGame, Fault> {
        let (kind, file) = self.next()?;
        let save = SavedGame::from_bytes(file).ok();
        save.filter(|save| kind == kind::SAVED_GAME && save.id() == id)
            .ok_or(Fault::Damaged(
                "the saved game that it starts from is missing",
            ))
    }

    fn expect_end(&mut self) -> Result<(), Fault> {
        self.offset = self.position();
        match self.rest {
            [] => Ok(()),
            _ => Err(Fault::Damaged("there are bytes after its end")),
        }
    }

    fn flaw(&self, fault: Fault, frames: usize) -> ReplayFlaw {
        ReplayFlaw {
            fault,
            offset: self.offset,
            frame: Frame(frames as u32),
        }
    }
}

/// Where things lie in a file.
struct Index {
    setup: Setup,
    checkpoint: Checkpoint,
    frames: Vec<Range<usize>>,
    snapshots: BTreeMap<Frame, Range<usize>>,
    checksums: BTreeMap<Frame, u64>,
    result: Option<Range<usize>>,
}

impl Index {
    fn new(setup: Setup) -> Self {
        Self {
            checkpoint: Checkpoint::new(setup.params().seats()),
            setup,
            frames: Vec::new(),
            snapshots: BTreeMap::new(),
            checksums: BTreeMap::new(),
            result: None,
        }
    }

    fn fill(&mut self, records: &mut Records<'_>) -> Result<(), Fault> {
        let filled = self.read_to_end(records);
        // Nothing is offered for a frame that is not there.
        let missing = Frame(self.frames.len() as u32);
        self.snapshots.split_off(&missing);
        self.checksums.split_off(&missing);
        filled
    }

    fn read_to_end(&mut self, records: &mut Records<'_>) -> Result<(), Fault> {
        loop {
            let (kind, payload) = records.next()?;
            let mut fields = Reader::new(payload);
            let mut frame = || fields.get().map(u32::from_be_bytes).map(Frame);
            match kind {
                kind::FRAME => {
                    self.checkpoint.apply(payload)?;
                    self.frames.push(records.locate(payload));
                }
                kind::SNAPSHOT => {
                    self.snapshots
                        .insert(frame()?, records.locate(fields.rest()));
                }
                kind::CHECKSUM => {
                    self.checksums.insert(frame()?, fields.get()?);
                }
                kind::RESULT => self.result = Some(records.locate(payload)),
                kind::END => return records.expect_end(),
                kind::OPTIONAL.. => {}
                _ => return Err(Fault::Damaged("a record is of an unknown kind")),
            }
        }
    }
}
