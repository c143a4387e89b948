//! A snapshot's bytes: a version, then one DEFLATE stream of frame 0, the seats and the game's state.

use frame_sync_proto::internal::{Checkpoint, Malformed, Put, Reader};
use frame_sync_proto::{Params, Seat};
use miniz_oxide::deflate::compress_to_vec;
use miniz_oxide::inflate::{TINFLStatus, decompress_to_vec_with_limit};

use super::Seats;
use crate::Start;

const VERSION: u8 = 1;
/// The fastest, since a donor compresses between two steps.
const LEVEL: u8 = 1;

#[derive(Debug)]
pub(crate) struct Snapshot {
    pub(crate) start: Start,
    pub(crate) seats: Seats,
    pub(crate) game: Vec<u8>,
}

/// The contents of a snapshot, before they are compressed.
pub(crate) fn contents(start: &Start, seats: &Seats, game: &[u8]) -> Vec<u8> {
    let mut contents = Vec::new();
    seats.write(contents.put(&start.body));
    contents.extend_from_slice(game);
    contents
}

pub(crate) fn compress(contents: &[u8]) -> Vec<u8> {
    let mut bytes = compress_to_vec(contents, LEVEL);
    bytes.insert(0, VERSION);
    bytes
}

impl Snapshot {
    pub(crate) fn read(bytes: &[u8], params: &Params, limit: usize) -> Result<Self, Malformed> {
        let [VERSION, stream @ ..] = bytes else {
            return Err(Malformed("a snapshot of an unknown version"));
        };
        let mut contents =
            decompress_to_vec_with_limit(stream, limit).map_err(|error| match error.status {
                TINFLStatus::HasMoreOutput => Malformed("a snapshot larger than Config::max_state"),
                _ => Malformed("a snapshot that does not decompress"),
            })?;
        let mut reader = Reader::new(&contents);
        let start = Start {
            params: params.clone(),
            body: reader.get()?,
        };
        // The game sees these before the checksum can vouch for them, and will index by seat.
        Checkpoint::new(params.seats()).apply(&start.body)?;
        let seats = Seats::read(&mut reader, params.seats())?;
        if seats
            .present()
            .iter()
            .map(Seat::index)
            .any(|seat| seat >= params.seats())
        {
            return Err(Malformed(
                "a snapshot with a seat that the match does not have",
            ));
        }
        let header = contents.len() - reader.rest().len();
        contents.drain(..header);
        Ok(Self {
            start,
            seats,
            game: contents,
        })
    }
}
