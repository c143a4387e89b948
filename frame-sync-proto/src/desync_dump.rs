//! The file in which one client keeps its side of a desync.
#![allow(missing_docs)]

use crate::codec::{Malformed, Put, Reader, Wire};
use crate::description::Undescribed;
use crate::digest::Digest;
use crate::ids::{Frame, Instance, Seat};
use crate::log::Chain;

const MAGIC: &[u8] = b"frame-sync desync\n";
const VERSION: u8 = 1;

/// A client's state after the first checksum frame on which the players differed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DesyncDump<'a> {
    pub match_id: &'a str,
    pub instance: Instance,
    /// `None` is the referee.
    pub seat: Option<Seat>,
    pub frame: Frame,
    /// The log's hash after `frame`.
    pub chain: Chain,
    pub checksum: u64,
    /// The bodies of the frames since the checksum before, the last being `frame`'s.
    pub bodies: Vec<&'a [u8]>,
    /// What the game saved, if it has snapshots.
    pub state: Option<&'a [u8]>,
    pub description: Result<&'a str, Undescribed>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DumpError {
    #[error("it is not a dump of a desync")]
    Foreign,
    #[error("it has format version {0}, and this program reads version {VERSION}; use a newer one")]
    Version(u8),
    #[error("it is damaged or cut short; copy it again, as a binary file")]
    Damaged,
}

impl<'a> DesyncDump<'a> {
    pub const EXTENSION: &'static str = "desync";

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut out = [MAGIC, &[VERSION]].concat();
        out.put(&self.match_id).put(&self.instance).put(&self.seat);
        out.put(&self.frame).put(&self.chain).put(&self.checksum);
        out.put(&(self.bodies.len() as u32));
        self.bodies.iter().for_each(|body| body.write(&mut out));
        out.put(&self.state).put(&self.description.ok());
        self.description.err().inspect(|why| why.write(&mut out));
        let digest = Digest::of(&out);
        out.put(&digest);
        out
    }

    pub fn from_bytes(file: &'a [u8]) -> Result<Self, DumpError> {
        match file.strip_prefix(MAGIC) {
            // A copy as text changes the line break.
            None if MAGIC.starts_with(file) || file.starts_with(MAGIC.trim_ascii_end()) => {
                return Err(DumpError::Damaged);
            }
            None => return Err(DumpError::Foreign),
            Some([version, ..]) if *version != VERSION => return Err(DumpError::Version(*version)),
            Some(_) => {}
        }
        let signed = file.split_last_chunk();
        let (signed, _) = signed
            .filter(|(signed, digest)| Digest::of(signed) == Digest(**digest))
            .ok_or(DumpError::Damaged)?;
        let fields = signed.get(MAGIC.len() + 1..).unwrap_or_default();
        Self::read(&mut Reader::new(fields)).map_err(|_| DumpError::Damaged)
    }

    fn read(reader: &mut Reader<'a>) -> Result<Self, Malformed> {
        Ok(Self {
            match_id: reader.get()?,
            instance: reader.get()?,
            seat: reader.get()?,
            frame: reader.get()?,
            chain: reader.get()?,
            checksum: reader.get()?,
            bodies: (0..reader.get::<u32>()?)
                .map(|_| reader.get())
                .collect::<Result<_, _>>()?,
            state: reader.get()?,
            description: match reader.get()? {
                Some(text) => Ok(text),
                None => Err(reader.get()?),
            },
        })
    }

    /// Each of its frames, with its body.
    pub fn frames(&self) -> impl Iterator<Item = (Frame, &'a [u8])> {
        let first = self.frame.next().0.saturating_sub(self.bodies.len() as u32);
        (first..=self.frame.0)
            .map(Frame)
            .zip(self.bodies.iter().copied())
    }
}
