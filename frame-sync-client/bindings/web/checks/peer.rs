//! The native player of the browser's checks: `web-peer TICKET REPLAY`. `page/ledger.ts` describes
//! the game. It prints its checksum, and when each frame arrived, as JSON.

use std::error::Error;
use std::time::{Duration, UNIX_EPOCH};
use std::{env, thread};

use frame_sync_client::{
    Carrier, Client, Config, Event, OperationExecutor, Snapshots, Start, Step, StepEvent,
};

const SEATS: usize = 3;
const MIX: usize = 0;
const OVER: usize = 1;
const OUT_OF_ORDER: usize = 2;
const COUNTS: usize = 3;
const DROPS: usize = COUNTS + SEATS;

#[derive(Default)]
struct Ledger([u32; DROPS + SEATS]);

impl Ledger {
    fn fold(&mut self, value: u32) {
        self.0[MIX] = (self.0[MIX] ^ value).wrapping_mul(0x0100_0193);
    }

    fn sum(&self) -> u32 {
        (self.0.iter()).fold(0, |sum, value| sum.wrapping_mul(31).wrapping_add(*value))
    }
}

impl OperationExecutor for Ledger {
    fn start(&mut self, start: &Start) {
        *self = Self::default();
        self.fold(start.seed() as u32);
    }

    fn execute(&mut self, step: &Step<'_>) {
        if self.0[OVER] != 0 {
            return;
        }
        self.fold(step.number() as u32);
        for event in step.events() {
            if let StepEvent::Dropped { seat, .. } = event {
                self.0[DROPS + seat.index()] += 1;
            }
        }
        for command in step.commands() {
            let count = COUNTS + command.seat().index();
            match command.payload().try_into().map(u32::from_le_bytes) {
                Ok(number) => {
                    self.0[OUT_OF_ORDER] += u32::from(number != self.0[count]);
                    self.0[count] += 1;
                    self.fold(number ^ u32::from(command.seat().0));
                }
                Err(_) => self.0[OVER] = 1,
            }
        }
    }

    fn checksum(&self) -> Option<u64> {
        Some(self.sum().into())
    }

    fn snapshots(&mut self) -> Option<&mut dyn Snapshots> {
        Some(self)
    }
}

impl Snapshots for Ledger {
    fn save(&self, out: &mut Vec<u8>) {
        out.extend(self.0.map(u32::to_le_bytes).as_flattened());
    }

    fn load(&mut self, bytes: &[u8]) -> bool {
        let (words, rest) = bytes.as_chunks();
        let words = words.try_into().ok().filter(|_| rest.is_empty());
        words
            .map(|words: [_; _]| self.0 = words.map(u32::from_le_bytes))
            .is_some()
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let [_, ticket, replay] = &env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: web-peer TICKET REPLAY".into());
    };
    let mut client = Client::join(ticket, Config::default().record(replay))?;
    let (mut game, mut sent, mut arrivals) = (Ledger::default(), 0_u32, Vec::new());
    while !client.state().is_final() {
        let progress = client.update(&mut game);
        if let Some(frame) = progress.frame() {
            let arrived = (frame.0 + client.stats().queued_frames + 1) as usize;
            let now = UNIX_EPOCH.elapsed()?.as_secs_f64() * 1e3;
            arrivals.resize(arrived.max(arrivals.len()), now);
        }
        if game.0[OVER] != 0 {
            client.finish(&game.sum().to_le_bytes()).ok();
        } else if progress.steps() > 0 && client.unconfirmed().count() < 8 {
            client.send(&sent.to_le_bytes())?;
            sent += 1;
        }
        thread::sleep(Duration::from_millis(1));
    }
    while let Some(event) = client.poll_event() {
        if let Event::Failed(error) = event {
            return Err(error.into());
        }
    }
    let (sum, udp) = (game.sum(), client.carrier() == Some(Carrier::Udp));
    println!(r#"{{"checksum":{sum},"udp":{udp},"arrivals":{arrivals:?}}}"#);
    Ok(())
}
