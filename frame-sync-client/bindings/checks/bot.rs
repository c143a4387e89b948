//! Seat 2 of the match: `tally-bot TICKET`; or a guest in the room of `room.c`: `tally-bot CODE RELAY...`.
//! `tally.h` describes the game.

use std::error::Error;
use std::time::Duration;
use std::{env, thread};

use frame_sync_client::{
    Client, Config, Event, OperationExecutor, Room, RoomConfig, RoomEvent, Seat, Snapshots, Start,
    Step, StepEvent,
};

const LAST_STEP: u64 = 600;

#[derive(Default)]
struct Tally {
    mix: u64,
    scores: [u64; 3],
}

fn fold(mix: u64, value: u64) -> u64 {
    (mix ^ value).wrapping_mul(0x100_0000_01b3)
}

fn fold_bytes(mix: u64, (seat, bytes): (Seat, &[u8])) -> u64 {
    let values = bytes.iter().copied().map(u64::from);
    values.fold(fold(mix, seat.0.into()), fold)
}

impl Tally {
    fn sum(&self) -> u64 {
        self.scores.into_iter().fold(self.mix, fold)
    }
}

impl OperationExecutor for Tally {
    fn start(&mut self, start: &Start) {
        let mix = fold(start.seed(), start.params().tick().as_millis() as u64);
        self.mix = start.players().fold(mix, fold_bytes);
        self.scores = [0; 3];
    }

    fn execute(&mut self, step: &Step<'_>) {
        if step.number() >= LAST_STEP {
            return;
        }
        for event in step.events() {
            if let StepEvent::Paused { seat, .. } = event {
                self.scores[seat.index()] += 1000;
            }
        }
        let commands = step.commands().map(|order| (order.seat(), order.payload()));
        self.mix = commands.fold(fold(self.mix, step.number()), fold_bytes);
        for seat in step.present().iter() {
            if let &[held] = step.held(seat) {
                self.scores[seat.index()] += u64::from(held);
            }
        }
    }

    fn checksum(&self) -> Option<u64> {
        Some(self.sum())
    }

    fn snapshots(&mut self) -> Option<&mut dyn Snapshots> {
        Some(self)
    }
}

impl Snapshots for Tally {
    fn save(&self, out: &mut Vec<u8>) {
        out.extend(self.mix.to_le_bytes());
        out.extend(self.scores.map(u64::to_le_bytes).as_flattened());
    }

    fn load(&mut self, bytes: &[u8]) -> bool {
        let (&[mix, first, second, third], []) = bytes.as_chunks() else {
            return false;
        };
        self.mix = u64::from_le_bytes(mix);
        self.scores = [first, second, third].map(u64::from_le_bytes);
        true
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    match &arguments[..] {
        [] => return Err("usage: tally-bot TICKET | CODE RELAY...".into()),
        [ticket] => println!("{:016x}", play(ticket)?.1),
        [code, relays @ ..] => {
            let config = RoomConfig::new("tally", "1").label("Player");
            let mut room = Room::join(code, relays.iter().fold(config, RoomConfig::relay))?;
            for _ in 0..3 {
                let (seat, sum) = play(&await_start(&mut room)?)?;
                println!("seat {seat} {sum:016x}");
            }
        }
    }
    Ok(())
}

fn await_start(room: &mut Room) -> Result<String, Box<dyn Error>> {
    room.set_ready(true)?;
    loop {
        match room.poll_event() {
            Some(RoomEvent::Started(ticket)) => return Ok(ticket.as_str().into()),
            Some(RoomEvent::Failed(error)) => return Err(error.into()),
            _ => thread::sleep(Duration::from_millis(16)),
        }
    }
}

/// Gives the seat, and the checksum at the end.
fn play(ticket: &str) -> Result<(Seat, u64), Box<dyn Error>> {
    let mut client = Client::join(ticket, Config::default().start_data("Rust"))?;
    let (mut game, mut finished) = (Tally::default(), false);
    while !client.state().is_final() {
        let progress = client.update(&mut game);
        match progress.frame().filter(|_| !finished) {
            Some(frame) if 2 * u64::from(frame.0) >= LAST_STEP => {
                client.finish(&game.sum().to_le_bytes())?;
                finished = true;
            }
            Some(frame) if progress.steps() > 0 => {
                client.send(&frame.0.to_le_bytes())?;
                client.hold(&[(frame.0 / 10) as u8])?;
            }
            _ => {}
        }
        thread::sleep(Duration::from_millis(16));
    }
    while let Some(event) = client.poll_event() {
        if let Event::Failed(error) = event {
            return Err(error.into());
        }
    }
    Ok((client.seat().ok_or("the ticket has no seat")?, game.sum()))
}
