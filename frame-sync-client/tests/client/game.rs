//! A game that counts what it is given, and never allocates.

use frame_sync_client::{OperationExecutor, Seat, Snapshots, Start, Step, StepEvent};

#[derive(Debug, Default)]
pub(crate) struct Tally {
    pub(crate) hash: u64,
    pub(crate) steps: u64,
    pub(crate) commands: u64,
    /// The sum, over the steps, of seat 0's held byte.
    pub(crate) walked: u64,
    /// The rest is not part of the state.
    pub(crate) no_snapshots: bool,
    /// So many of the next loads fail, and spoil the state.
    pub(crate) refuses_loads: u32,
    pub(crate) salt: u64,
    pub(crate) executed: u64,
    pub(crate) joined: u64,
    pub(crate) ended_at: Option<u64>,
}

impl Tally {
    fn absorb(&mut self, bytes: &[u8]) {
        for byte in bytes {
            self.hash = (self.hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
        }
    }
}

impl OperationExecutor for Tally {
    fn start(&mut self, start: &Start) {
        (self.hash, self.steps, self.commands, self.walked) = (start.seed(), 0, 0, 0);
        start.players().for_each(|(_, data)| self.absorb(data));
    }

    fn execute(&mut self, step: &Step<'_>) {
        assert_eq!(step.number(), self.steps, "steps come in order");
        self.steps += 1;
        self.executed += 1;
        for event in step.events() {
            match event {
                StepEvent::Joined { .. } => self.joined += 1,
                StepEvent::Ended { .. } => self.ended_at = Some(step.number()),
                _ => {}
            }
        }
        for command in step.commands() {
            self.commands += 1;
            self.absorb(command.payload());
            self.hash ^= step.number() + self.salt;
        }
        step.present()
            .iter()
            .for_each(|seat| self.absorb(step.held(seat)));
        self.walked += step
            .held(Seat(0))
            .first()
            .map_or(0, |byte| u64::from(*byte));
    }

    fn checksum(&self) -> Option<u64> {
        Some(self.hash)
    }

    fn snapshots(&mut self) -> Option<&mut dyn Snapshots> {
        if self.no_snapshots { None } else { Some(self) }
    }
}

impl Snapshots for Tally {
    fn save(&self, out: &mut Vec<u8>) {
        let words = [self.hash, self.steps, self.commands, self.walked];
        out.extend(words.map(u64::to_be_bytes).as_flattened());
    }

    fn load(&mut self, bytes: &[u8]) -> bool {
        let (&[hash, steps, commands, walked], []) = bytes.as_chunks() else {
            return false;
        };
        [self.hash, self.steps, self.commands, self.walked] =
            [hash, steps, commands, walked].map(u64::from_be_bytes);
        let refused = self.refuses_loads > 0;
        self.refuses_loads -= u32::from(refused);
        self.hash ^= u64::from(refused);
        !refused
    }
}
