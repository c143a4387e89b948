//! The state machine behind the encryption, under any order of calls, network faults and forged
//! plaintext. Nothing may panic or spin; and while both ends are honest, every reliable message
//! arrives once and in order.

#![no_main]

use std::collections::VecDeque;
use std::time::Duration;

use arbitrary::{Result, Unstructured};
use frame_sync_fuzz::{End, Pair, address, format_logs};
use fsp::{Cause, Channel, Config, Endpoint, MAX_DATAGRAM};

/// The reliable ones first.
const CHANNELS: [Channel; 4] = [
    Channel::URGENT,
    Channel::urgent(1),
    Channel::BULK,
    Channel::DATAGRAM,
];
const RELIABLE: usize = 3;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = run(&mut Unstructured::new(bytes));
});

fn run(input: &mut Unstructured<'_>) -> Result<()> {
    format_logs(input.ratio(1, 16)?);
    let buffer = *input.choose(&[1 << 20, 3_000, 500])?;
    let config = Config::default().urgent_channels(2).max_message(40_000);
    let mut run = Run {
        pair: Pair::new(config.receive_buffer(buffer).send_buffer(40_000)),
        unread: Default::default(),
        serial: 0,
        is_honest: true,
        is_closing: false,
    };
    for _ in 0..input.int_in_range(0..=4)? {
        run.pair.exchange(Duration::from_millis(5));
    }
    while !input.is_empty() {
        run.step(input)?;
    }
    run.heal();
    Ok(())
}

struct Run {
    pair: Pair,
    /// By sender and channel, the messages that were accepted and have not been read.
    unread: [[VecDeque<Vec<u8>>; RELIABLE]; 2],
    serial: u8,
    is_honest: bool,
    is_closing: bool,
}

impl Run {
    fn step(&mut self, input: &mut Unstructured<'_>) -> Result<()> {
        let choice: u8 = input.arbitrary()?;
        let side = usize::from(choice & 1);
        match choice >> 1 & 15 {
            0..=2 => return self.send(side, input),
            3 => self.read(side),
            4..=7 => self.carry(side, input)?,
            8 => self.pair.ends[side].in_flight.clear(),
            9 | 10 => self
                .pair
                .exchange(Duration::from_millis(input.int_in_range(0..=120)?)),
            11 => self.pair.now += Duration::from_millis(input.int_in_range(0..=3_000)?),
            12 | 13 => self.forge(side, input.arbitrary()?),
            14 => self.pair.ends[side]
                .endpoint
                .shed_echoes(input.arbitrary()?),
            _ => self.close(side, input)?,
        }
        self.pair.poll();
        Ok(())
    }

    fn send(&mut self, side: usize, input: &mut Unstructured<'_>) -> Result<()> {
        let channel = input.choose_index(CHANNELS.len())?;
        let len = if input.ratio(1, 4)? {
            input.int_in_range(0..=40_000)?
        } else {
            input.int_in_range(0..=1_300)?
        };
        let send = if input.arbitrary()? {
            Endpoint::send
        } else {
            Endpoint::send_quiet
        };
        self.serial = self.serial.wrapping_add(1);
        let mut message = [self.serial, 1, 2, 3, 4, 5, 6].repeat(len / 7 + 1);
        message.truncate(len);
        let end = &mut self.pair.ends[side];
        if let Some(id) = end.id
            && send(
                &mut end.endpoint,
                self.pair.now,
                id,
                CHANNELS[channel],
                &message,
            )
            .is_ok()
            && channel < RELIABLE
        {
            self.unread[side][channel].push_back(message);
        }
        Ok(())
    }

    fn read(&mut self, side: usize) {
        let (end, mut message) = (&mut self.pair.ends[side], Vec::new());
        let Some(id) = end.id else { return };
        for (index, channel) in CHANNELS.into_iter().enumerate() {
            while end.endpoint.recv(id, channel, &mut message) {
                if self.is_honest && index < RELIABLE {
                    assert!(self.unread[1 - side][index].pop_front().as_ref() == Some(&message));
                }
            }
        }
    }

    /// Delivers any one datagram, perhaps leaving a duplicate behind, perhaps from a new address.
    fn carry(&mut self, side: usize, input: &mut Unstructured<'_>) -> Result<()> {
        let in_flight = &mut self.pair.ends[side].in_flight;
        let Ok(index) = input.choose_index(in_flight.len()) else {
            return Ok(());
        };
        let mut datagram = if input.ratio(1, 4)? {
            in_flight[index].clone()
        } else {
            in_flight.remove(index)
        };
        let from = if input.ratio(1, 8)? {
            address(2)
        } else {
            address(side)
        };
        self.pair.deliver(side, from, &mut datagram);
        Ok(())
    }

    fn forge(&mut self, side: usize, plaintext: &[u8]) {
        let (end, mut buffer) = (&mut self.pair.ends[side], [0; MAX_DATAGRAM]);
        if let Some(transmit) = end
            .id
            .and_then(|id| end.endpoint.forge(id, plaintext, &mut buffer))
        {
            self.is_honest = false;
            self.pair
                .deliver(side, address(side), &mut buffer[..transmit.len]);
        }
    }

    fn close(&mut self, side: usize, input: &mut Unstructured<'_>) -> Result<()> {
        let close = if input.arbitrary()? {
            Endpoint::close
        } else {
            Endpoint::abort
        };
        let end = &mut self.pair.ends[side];
        if let Some(id) = end.id {
            close(
                &mut end.endpoint,
                id,
                0,
                &"x".repeat(input.int_in_range(0..=1_000)?),
            );
            self.is_closing = true;
        }
        Ok(())
    }

    /// On a perfect network, all that is left must arrive, unless the connection has ended.
    fn heal(&mut self) {
        let has_ended = |pair: &Pair| pair.ends.iter().any(|end| end.cause.is_some());
        let is_done =
            |run: &Self| run.unread.iter().flatten().all(VecDeque::is_empty) && !run.is_closing;
        for _ in 0..if self.is_honest { 5_000 } else { 10 } {
            if is_done(self) || has_ended(&self.pair) {
                break;
            }
            self.pair.exchange(Duration::from_millis(20));
            (0..2).for_each(|side| self.read(side));
        }
        if self.is_honest {
            assert!(
                is_done(self) || has_ended(&self.pair),
                "the connection is stuck"
            );
            for End { cause, .. } in &self.pair.ends {
                assert!(!matches!(cause, Some(Cause::Protocol { .. })), "{cause:?}");
            }
        }
    }
}
