//! Saved games: one state of a match, from which a later match can start.
//!
//! The file is a signature, a version, the fields of [`SaveHeader`], a snapshot, and a CRC-32 of all that.

use std::fmt;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;
use std::sync::Arc;

use crate::codec::{Malformed, Put, Reader, wire_struct};
use crate::crc::crc32;
use crate::digest::SaveId;
use crate::ids::{Seat, SeatSet};
use crate::message::MAX_SNAPSHOT;
use crate::params::{Params, Setup};

/// As a replay's, it shows up a transfer that took the file for text.
const SIGNATURE: &[u8; 8] = b"\x89FSS\r\n\x1a\n";
const VERSION: u8 = 1;
/// Over a million years of steps, and far from where counting on would overflow.
const MAX_STEPS: u64 = 1 << 60;

/// Why a saved game cannot be used. The `Display` form can be shown to the player.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SaveError {
    /// The bytes do not begin as a saved game does.
    #[error("it is not a saved game: it does not begin with the signature of one")]
    NotASave,
    /// The format has this version, which is not known here.
    #[error("the saved game has format version {0}, but this program reads {VERSION}; update it")]
    Version(u8),
    /// It is cut or altered.
    #[error("the saved game is cut or damaged; use another player's copy, or an earlier save")]
    Damaged,
    /// It is larger than a relay carries.
    #[error("the saved game is larger than {} MiB, the limit", MAX_SNAPSHOT >> 20)]
    TooLarge,
    /// It is whole, but not for this match or this game, as the text says.
    #[error("the saved game cannot be used: {0}")]
    Unfit(String),
}

/// What a saved game holds besides its snapshot.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct SaveHeader {
    pub setup: Setup,
    /// The steps that have been run, in this match and those that it goes on from.
    pub steps: u64,
    /// The seats that have joined and not gone for good, and those of them that have not dropped.
    pub playing: SeatSet,
    pub present: SeatSet,
    /// The game's own.
    pub checksum: Option<u64>,
}

wire_struct!(SaveHeader {
    setup,
    steps,
    playing,
    present,
    checksum
});

/// A saved game. Clones share its bytes.
///
/// A match starts from it if its parameters [name it](Params::with_save) and one player has it.
#[derive(Clone, PartialEq, Eq)]
pub struct SavedGame(Arc<Parsed>);

#[derive(PartialEq, Eq)]
struct Parsed {
    id: SaveId,
    header: SaveHeader,
    bytes: Vec<u8>,
    snapshot_len: usize,
}

impl SavedGame {
    #[doc(hidden)]
    pub fn new(header: &SaveHeader, snapshot: &[u8]) -> Result<Self, SaveError> {
        let mut bytes = Vec::new();
        bytes.put(SIGNATURE).put(&VERSION).put(header);
        bytes.extend_from_slice(snapshot);
        let crc = crc32(0, &bytes);
        bytes.put(&crc.to_be_bytes());
        Self::from_bytes(bytes)
    }

    /// Reads the contents of a saved game's file.
    pub fn from_bytes(bytes: impl Into<Vec<u8>>) -> Result<Self, SaveError> {
        let bytes = bytes.into();
        if bytes.is_empty() || bytes.iter().zip(SIGNATURE).any(|(has, wants)| has != wants) {
            return Err(SaveError::NotASave);
        }
        match bytes.get(SIGNATURE.len()) {
            Some(&version) if version != VERSION => return Err(SaveError::Version(version)),
            _ if bytes.len() > MAX_SNAPSHOT => return Err(SaveError::TooLarge),
            _ => {}
        }
        let (header, snapshot_len) = parse(&bytes).map_err(|_| SaveError::Damaged)?;
        Ok(Self(Arc::new(Parsed {
            id: SaveId::of(&bytes),
            header,
            bytes,
            snapshot_len,
        })))
    }

    /// Reads a file. Where its contents are at fault, the error wraps a [`SaveError`].
    pub fn read(path: impl AsRef<Path>) -> io::Result<Self> {
        let mut bytes = Vec::new();
        let file = File::open(path)?;
        file.take(MAX_SNAPSHOT as u64 + 1).read_to_end(&mut bytes)?;
        Self::from_bytes(bytes).map_err(|error| io::Error::new(ErrorKind::InvalidData, error))
    }

    /// Writes a file. An earlier one of that name is replaced only once the new one is on the disk.
    pub fn write(&self, path: impl AsRef<Path>) -> io::Result<()> {
        let mut partial = path.as_ref().as_os_str().to_owned();
        partial.push(format!(".{}.part", std::process::id()));
        let written = {
            let mut file = File::create(&partial)?;
            (file.write_all(self.as_bytes())).and_then(|()| file.sync_all())
        };
        (written.and_then(|()| fs::rename(&partial, path)))
            .inspect_err(|_| _ = fs::remove_file(&partial))
    }

    /// The contents of its file.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0.bytes
    }

    /// What the tickets of a later match name it by.
    pub fn id(&self) -> SaveId {
        self.0.id
    }

    /// The parameters of the match that was saved.
    pub fn params(&self) -> &Params {
        self.0.header.setup.params()
    }

    /// The same for a match `match_id` that goes on from this save.
    pub fn params_for(&self, match_id: impl Into<String>) -> Params {
        let params = self.params().clone();
        params.with_match_id(match_id).with_save(self.id())
    }

    /// The steps that had been run. The first step of a later match has this number.
    pub fn steps(&self) -> u64 {
        self.0.header.steps
    }

    /// The seats that had joined and not gone for good.
    pub fn seats(&self) -> SeatSet {
        self.0.header.playing
    }

    /// Checks that a match of these parameters can start from it.
    #[doc(hidden)]
    pub fn check_fit(&self, params: &Params) -> Result<(), SaveError> {
        let shape = |it: &Params| {
            let (seats, tick, multiple) = (it.seats(), it.tick(), it.multiple());
            format!("{seats} seats and {multiple} steps in a tick of {tick:?}")
        };
        let (id, own) = (self.id(), self.params());
        Err(SaveError::Unfit(match params.save() {
            _ if own.build() != params.build() => {
                let (theirs, ours) = (own.build(), params.build());
                format!("it was made by build {theirs:?} of the game, and this is build {ours:?}")
            }
            None => format!("the ticket names no save; it needs the claim `save` to be \"{id}\""),
            Some(named) if named != id => format!("it is {id}, and the match starts from {named}"),
            _ if shape(own) != shape(params) => {
                format!("it has {}, and the match {}", shape(own), shape(params))
            }
            _ => return Ok(()),
        }))
    }

    #[doc(hidden)]
    pub fn header(&self) -> &SaveHeader {
        &self.0.header
    }

    #[doc(hidden)]
    pub fn snapshot(&self) -> &[u8] {
        let end = self.0.bytes.len() - size_of::<u32>();
        &self.0.bytes[end - self.0.snapshot_len..end]
    }
}

/// The header, and the length of the snapshot.
fn parse(bytes: &[u8]) -> Result<(SaveHeader, usize), Malformed> {
    let (checked, crc) = bytes.split_last_chunk().ok_or(Malformed("cut short"))?;
    let mut reader = Reader::new(checked);
    reader.take(SIGNATURE.len() + 1)?;
    let header: SaveHeader = reader.get()?;
    let is_seat = |seat: Seat| seat.index() < header.setup.params().seats();
    let is_sound = crc32(0, checked) == u32::from_be_bytes(*crc)
        && (1..MAX_STEPS).contains(&header.steps)
        && header
            .steps
            .is_multiple_of(header.setup.params().multiple().into())
        && header.present.difference(header.playing).is_empty()
        && header.playing.iter().all(is_seat);
    is_sound
        .then(|| (header, reader.rest().len()))
        .ok_or(Malformed("it fails its checks"))
}

impl fmt::Debug for SavedGame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SavedGame")
            .field("id", &self.id())
            .field("steps", &self.steps())
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ids::Instance;

    fn sample() -> SavedGame {
        let header = SaveHeader {
            setup: Setup::new(Params::new("m", 2).with_build("1.2"), Instance(7)),
            steps: 40,
            playing: [Seat(0), Seat(1)].into_iter().collect(),
            present: [Seat(1)].into_iter().collect(),
            checksum: Some(9),
        };
        SavedGame::new(&header, b"state").unwrap()
    }

    #[test]
    fn every_cut_and_every_flipped_bit_is_refused() {
        let (save, bytes) = (sample(), sample().as_bytes().to_vec());
        assert_eq!((save.steps(), save.snapshot()), (40, &b"state"[..]));
        for len in 1..bytes.len() {
            assert_eq!(
                SavedGame::from_bytes(&bytes[..len]),
                Err(SaveError::Damaged)
            );
        }
        for bit in 0..bytes.len() * 8 {
            let mut bytes = bytes.clone();
            bytes[bit / 8] ^= 1 << (bit % 8);
            let expected = match bit / 8 {
                ..8 => SaveError::NotASave,
                8 => SaveError::Version(bytes[8]),
                _ => SaveError::Damaged,
            };
            assert_eq!(SavedGame::from_bytes(bytes), Err(expected));
        }
    }

    #[test]
    fn a_match_that_it_does_not_fit_is_told_why() {
        let save = sample();
        let later = save.params_for("later");
        assert_eq!(save.check_fit(&later.clone().with_data("names")), Ok(()));
        for (params, words) in [
            (later.clone().with_build("1.3"), "by build \"1.2\""),
            (
                later.clone().with_multiple(3),
                "the match 2 seats and 3 steps",
            ),
            (later.with_save(SaveId::of(b"")), "starts from e3b0c442"),
            (save.params().clone(), "names no save"),
        ] {
            let error = save.check_fit(&params).unwrap_err().to_string();
            assert!(error.contains(words), "{error}");
        }
    }
}
