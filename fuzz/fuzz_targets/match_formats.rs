//! Tickets, messages, replays, saved games and snapshots from any bytes. Nothing may panic, a message that decodes
//! must encode to itself, and a game must never be shown a seat that its match does not have.
#![no_main]

use std::time::{Duration, Instant};

use arbitrary::{Result, Unstructured};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use frame_sync_client::{Client, Config, OperationExecutor, Snapshots, Start, Step, verify};
use frame_sync_proto::internal::{
    Down, Entry, Holder, Put, Reader, ReplayEncoder, SaveHeader, Setup, Up,
};
use frame_sync_proto::{Frame, Instance, Params, Replay, SavedGame, Seat, Ticket};

const SEATS: usize = 3;

#[derive(Default)]
struct Tally([u64; SEATS]);

impl OperationExecutor for Tally {
    fn start(&mut self, start: &Start) {
        self.0 = [0; SEATS];
        for (seat, data) in start.players() {
            self.0[seat.index()] += data.len() as u64;
        }
    }

    fn execute(&mut self, step: &Step<'_>) {
        for command in step.commands() {
            self.0[command.seat().index()] += step.held(command.seat()).len() as u64;
        }
        std::hint::black_box(step.events().count());
    }

    fn checksum(&self) -> Option<u64> {
        Some(self.0.iter().sum())
    }

    fn snapshots(&mut self) -> Option<&mut dyn Snapshots> {
        Some(self)
    }
}

impl Snapshots for Tally {
    fn save(&self, _: &mut Vec<u8>) {}

    fn load(&mut self, bytes: &[u8]) -> bool {
        bytes.len() < 4
    }
}

fn tickets(bytes: &[u8]) {
    let _ = String::from_utf8_lossy(bytes).parse::<Ticket>();
    // A later claim replaces an earlier one, so the input can change any of these.
    let known = br#"{"match":"m","seats":2,"seat":0,"relays":["r:1"],"exp":1"#;
    let parts = [
        &br#"{"alg":"HS256"}"#[..],
        &[known, bytes].concat(),
        &[0; 32],
    ];
    if let Ok(ticket) = parts
        .map(|part| URL_SAFE_NO_PAD.encode(part))
        .join(".")
        .parse::<Ticket>()
    {
        let claims = ticket.claims();
        assert!(
            claims
                .role()
                .seat()
                .is_none_or(|seat| seat.index() < claims.params().seats())
        );
        std::hint::black_box((claims.expires(), claims.not_before()));
    }
}

fn messages(bytes: &[u8]) {
    if let Ok(up) = Reader::new(bytes).get::<Up>() {
        let mut again = Vec::new();
        assert_eq!(Reader::new(again.put(&up)).get(), Ok(up));
    }
    if let Ok(down) = Reader::new(bytes).get::<Down>() {
        let mut again = Vec::new();
        assert_eq!(Reader::new(again.put(&down)).get(), Ok(down));
    }
    let _ = Reader::new(bytes).get::<frame_sync_proto::internal::RoomRequest>();
    let _ = Reader::new(bytes).get::<frame_sync_proto::internal::RoomNotice>();
}

/// A file whose records have good checksums, so that their contents are reached.
fn replay_file(input: &mut Unstructured<'_>) -> Result<Vec<u8>> {
    let (mut file, mut start) = (Vec::new(), Vec::new());
    let setup = Setup::new(Params::new("m", SEATS), Instance(1));
    let mut encoder = ReplayEncoder::new(&setup, &mut file);
    let joined = Entry::Joined {
        seat: Seat(0),
        holder: Holder::default(),
        data: b"",
    };
    if input.ratio(7, 8)? {
        encoder.frame(start.put(&Entry::Start { seed: 1 }).put(&joined), &mut file);
    }
    while !input.is_empty() {
        let (kind, len): (u8, u8) = input.arbitrary()?;
        let bytes = input.bytes(usize::from(len).min(input.len()))?;
        let frame = Frame(encoder.next_frame().0.saturating_sub(u32::from(kind >> 3)));
        match kind & 7 {
            0 => encoder.snapshot(frame, bytes, &mut file),
            1 => encoder.snapshot(frame, &uncompressed_snapshot(bytes), &mut file),
            2 => encoder.checksum(frame, len.into(), &mut file),
            3 => encoder.result(bytes, &mut file),
            4 => encoder.finish(&mut file),
            5 => file.extend_from_slice(bytes),
            _ => encoder.frame(bytes, &mut file),
        }
    }
    Ok(file)
}

/// Version 1, then one stored DEFLATE block.
fn uncompressed_snapshot(contents: &[u8]) -> Vec<u8> {
    let len = contents.len() as u16;
    [&[1, 1], &len.to_le_bytes(), &(!len).to_le_bytes(), contents].concat()
}

/// A saved game with a good check, so that its header and its snapshot are reached.
fn saved_game(bytes: &[u8]) {
    let _ = SavedGame::from_bytes(bytes);
    let mut reader = Reader::new(bytes);
    let (Ok(steps), Ok(playing), Ok(present)) = (reader.get(), reader.get(), reader.get()) else {
        return;
    };
    let header = SaveHeader {
        setup: Setup::new(Params::new("m", SEATS), Instance(1)),
        steps,
        playing,
        present,
        checksum: None,
    };
    if let Ok(save) = SavedGame::new(&header, &uncompressed_snapshot(reader.rest()))
        && let Ok(mut client) =
            Client::offline(save.params_for("m"), Config::default().saved_game(save))
    {
        client.update_at(Instant::now(), &mut Tally::default());
    }
}

fn play(file: Vec<u8>) {
    let Ok(replay) = Replay::from_bytes(file) else {
        return;
    };
    assert!(
        replay
            .commands()
            .all(|command| command.seat.index() < replay.params().seats())
    );
    if replay.params().seats() != SEATS {
        return;
    }
    let mut game = Tally::default();
    let _ = verify(&replay, &mut game);
    let targets = [replay.frame_count(), 0, replay.frame_count() / 2].map(Frame);
    let Ok(mut client) = Client::replay(replay, Config::default()) else {
        return;
    };
    let mut now = Instant::now();
    for target in targets {
        client.seek(target);
        for _ in 0..3 {
            now += Duration::from_millis(100);
            client.update_at(now, &mut game);
        }
    }
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((kind, bytes)) = data.split_first() else {
        return;
    };
    match kind % 5 {
        0 => tickets(bytes),
        1 => messages(bytes),
        2 => play(bytes.to_vec()),
        3 => saved_game(bytes),
        _ => replay_file(&mut Unstructured::new(bytes)).map_or((), play),
    }
});
