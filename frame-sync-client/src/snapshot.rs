//! A snapshot's bytes: a version, then one DEFLATE stream of frame 0, the seats and the game's state.
//! A [delta] has the same in parts.

use frame_sync_proto::internal::{Checkpoint, DELTA_SNAPSHOT, Digest, Malformed, Put, Reader};
use frame_sync_proto::{Params, Seat};
use miniz_oxide::deflate::compress_to_vec;
use miniz_oxide::inflate::{TINFLStatus, decompress_to_vec_with_limit};

use crate::Start;
use crate::delta::{self, Base};
use crate::event_order::EventOrder;
use crate::seats::Seats;

const VERSION: u8 = 1;
/// The fastest, since a donor compresses between two steps.
pub(crate) const LEVEL: u8 = 1;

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
    deflate(VERSION, contents)
}

/// Leaves out what the receiver that gave `signature` has, where that is worth it.
pub(crate) fn compress_for(contents: &[u8], signature: &[u8]) -> Vec<u8> {
    match delta::encode(contents, signature) {
        Some(delta) => deflate(DELTA_SNAPSHOT, &delta),
        None => compress(contents),
    }
}

fn deflate(version: u8, plain: &[u8]) -> Vec<u8> {
    let mut bytes = compress_to_vec(plain, LEVEL);
    bytes.insert(0, version);
    bytes
}

/// Why a snapshot is not shown to the game.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Unusable {
    #[error("it decompresses to more than the limit of {0} bytes; raise Config::max_state")]
    TooLarge(usize),
    #[error("it is not the state that was vouched for")]
    Unvouched,
    #[error(transparent)]
    Malformed(#[from] Malformed),
}

impl Snapshot {
    /// Reads one whose contents have at most `limit` bytes, and this `digest` if one is given. A
    /// delta needs the `base` that it was made for.
    pub(crate) fn read(
        bytes: &[u8],
        params: &Params,
        limit: usize,
        (digest, base): (Option<Digest>, &Base),
    ) -> Result<Self, Unusable> {
        let [version @ (VERSION | DELTA_SNAPSHOT), stream @ ..] = bytes else {
            return Err(Malformed("a snapshot of an unknown version").into());
        };
        let mut contents = match decompress_to_vec_with_limit(stream, limit) {
            Ok(contents) => contents,
            Err(error) if error.status == TINFLStatus::HasMoreOutput => {
                return Err(Unusable::TooLarge(limit));
            }
            Err(_) => return Err(Malformed("a snapshot that does not decompress").into()),
        };
        if *version == DELTA_SNAPSHOT {
            contents = base
                .apply(&contents, limit)?
                .ok_or(Unusable::TooLarge(limit))?;
        }
        if digest.is_some_and(|digest| digest != Digest::of(&contents)) {
            return Err(Unusable::Unvouched);
        }
        Ok(Self::parse(contents, params)?)
    }

    /// Reads one from a file, which is never a delta.
    pub(crate) fn read_stored(
        bytes: &[u8],
        params: &Params,
        limit: usize,
    ) -> Result<Self, Unusable> {
        Self::read(bytes, params, limit, (None, &Base::default()))
    }

    fn parse(mut contents: Vec<u8>, params: &Params) -> Result<Self, Malformed> {
        let mut reader = Reader::new(&contents);
        let start = Start {
            params: params.clone(),
            body: reader.get()?,
        };
        // The game sees these before the checksum can vouch for them, and will index by seat.
        Checkpoint::new(params.seats()).apply(&start.body)?;
        if !EventOrder::default().admits(&start.body) {
            return Err(Malformed("a snapshot with a start that no match can have"));
        }
        let seats = Seats::read(&mut reader, params.seats())?;
        let is_foreign = |seat: Seat| seat.index() >= params.seats();
        if seats.present().iter().any(is_foreign) {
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

#[cfg(test)]
mod tests {
    use frame_sync_proto::internal::{Entry, Holder};
    use fsp::sim::Rng;

    use super::*;

    fn sample(seat: Seat) -> (Start, Seats) {
        let mut body = Vec::new();
        body.put(&Entry::Start { seed: 7 });
        body.put(&Entry::Joined {
            seat,
            holder: Holder::default(),
            data: b"d",
        });
        let mut seats = Seats::new(2);
        seats.apply(&body);
        seats.apply(Vec::new().put(&Entry::Held {
            seat,
            payload: b"up",
        }));
        (
            Start {
                params: Params::new("m", 2),
                body,
            },
            seats,
        )
    }

    /// Recordings hold these bytes and this checksum, so neither may change.
    #[test]
    fn golden_snapshot_and_checksum() {
        let (start, seats) = sample(Seat(1));
        let golden =
            b"\x16\x80\0\0\0\0\0\0\0\x07\x81\x01\0\0\0\0\0\0\0\0\0\x01d\x01\x02\0\x02upgame";
        assert_eq!(contents(&start, &seats, b"game"), golden);
        let stored = [&[VERSION, 1, 33, 0, !33, !0], &golden[..]].concat();
        let read = Snapshot::read_stored(&stored, &start.params, 100).unwrap();
        assert_eq!(
            (read.seats.held(Seat(1)), &read.game[..]),
            (&b"up"[..], &b"game"[..])
        );
        assert_eq!(
            read.seats.checksum(&read.start.body, Some(1)),
            0x71e0_da45_898b_26f7
        );
    }

    #[test]
    fn decompression_is_bounded() {
        let (start, seats) = sample(Seat(0));
        let bomb = compress(&contents(&start, &seats, &vec![0; 1 << 20]));
        assert!(bomb.len() < 10_000);
        let error = Snapshot::read_stored(&bomb, &start.params, 1 << 19).unwrap_err();
        assert!(
            error
                .to_string()
                .contains("524288 bytes; raise Config::max_state")
        );
        assert_eq!(
            Snapshot::read_stored(&bomb, &start.params, 1 << 21)
                .unwrap()
                .game
                .len(),
            1 << 20
        );
    }

    #[test]
    fn the_game_is_never_shown_a_seat_out_of_range() {
        let ((start, seats), (bad_start, bad_seats)) = (sample(Seat(0)), sample(Seat(2)));
        for (start, seats) in [(&bad_start, &seats), (&start, &bad_seats)] {
            assert!(
                Snapshot::read_stored(&compress(&contents(start, seats, b"")), &start.params, 100)
                    .is_err()
            );
        }
    }

    #[test]
    fn the_game_is_never_started_with_no_player_or_with_one_twice() {
        for copies in [0, 2] {
            let (mut start, seats) = sample(Seat(0));
            start.body = start.body.repeat(copies);
            let bytes = compress(&contents(&start, &seats, b""));
            let error = Snapshot::read_stored(&bytes, &start.params, 100).unwrap_err();
            assert!(error.to_string().contains("no match can have"));
        }
    }

    #[test]
    fn a_damaged_snapshot_is_refused_or_changes_the_checksum() {
        let (start, seats) = sample(Seat(1));
        let mut rng = Rng::new(1);
        for _ in 0..2000 {
            let mut bytes = contents(&start, &seats, b"");
            let index = rng.below(bytes.len() as u64) as usize;
            bytes[index] ^= 1 + rng.below(255) as u8;
            let mut stream = compress(&bytes);
            if let Ok(read) = Snapshot::read_stored(&stream, &start.params, 100) {
                assert_ne!(
                    read.seats.checksum(&read.start.body, None),
                    seats.checksum(&start.body, None)
                );
            }
            stream.truncate(index);
            assert!(
                Snapshot::read_stored(&stream, &start.params, 100).is_err()
                    || index >= compress(&bytes).len()
            );
        }
    }
}
