//! What is recorded, and how that becomes the bytes of a replay file.

use frame_sync_proto::Frame;
use frame_sync_proto::internal::{Malformed, Put, Reader, ReplayEncoder, Setup, Wire};

use crate::snapshot;

/// Why a recording stops at a [`Record::Incomplete`].
pub(super) const INCOMPLETE: &str =
    "the client no longer has, or never got, all of the match's frames";

pub(super) enum Record<'a> {
    /// Begins the file, or begins it again, with the saved game that the match starts from.
    Header(Setup, Option<&'a [u8]>),
    Frame(&'a [u8]),
    Checksum(Frame, u64),
    Snapshot(Frame, &'a [u8]),
    End(Option<&'a [u8]>),
    /// The recording cannot be completed.
    Incomplete,
    Dump(Frame, &'a str, &'a [u8]),
}

impl Record<'_> {
    /// Appends the record to `out` as a replay file has it. A header first empties `out`.
    pub(super) fn encode(self, encoder: &mut Option<ReplayEncoder>, out: &mut Vec<u8>) {
        match (self, &mut *encoder) {
            (Self::Header(setup, save), _) => {
                out.clear();
                let encoder = encoder.insert(ReplayEncoder::new(&setup, out));
                if let Some(file) = save {
                    encoder.saved_game(file, out);
                }
            }
            (Self::Frame(body), Some(encoder)) => encoder.frame(body, out),
            (Self::Checksum(frame, checksum), Some(encoder)) => {
                encoder.checksum(frame, checksum, out)
            }
            (Self::Snapshot(frame, contents), Some(encoder)) => {
                encoder.snapshot(frame, &snapshot::compress(contents), out);
            }
            (Self::End(result), Some(encoder)) => {
                if let Some(result) = result {
                    encoder.result(result, out);
                }
                encoder.finish(out);
            }
            (Self::Dump(..) | Self::Incomplete, _) | (_, None) => {}
        }
    }
}

impl<'a> Wire<'a> for Record<'a> {
    fn write(&self, out: &mut Vec<u8>) {
        match self {
            Self::Header(setup, save) => out.put(&0_u8).put(setup).put(save),
            Self::Frame(body) => out.put(&1_u8).put(body),
            Self::Checksum(frame, checksum) => out.put(&2_u8).put(frame).put(checksum),
            Self::Snapshot(frame, contents) => out.put(&3_u8).put(frame).put(contents),
            Self::End(result) => out.put(&4_u8).put(result),
            Self::Dump(frame, name, state) => out.put(&5_u8).put(frame).put(name).put(state),
            Self::Incomplete => out.put(&6_u8),
        };
    }

    fn read(reader: &mut Reader<'a>) -> Result<Self, Malformed> {
        Ok(match reader.get::<u8>()? {
            0 => Self::Header(reader.get()?, reader.get()?),
            1 => Self::Frame(reader.get()?),
            2 => Self::Checksum(reader.get()?, reader.get()?),
            3 => Self::Snapshot(reader.get()?, reader.get()?),
            4 => Self::End(reader.get()?),
            5 => Self::Dump(reader.get()?, reader.get()?, reader.get()?),
            _ => Self::Incomplete,
        })
    }
}
