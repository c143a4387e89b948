//! Raw datagrams at both ends, during and after a handshake, and every parser behind the
//! encryption. A stranger must not panic an endpoint, earn a larger reply, or end a connection.

#![no_main]

use std::time::Duration;

use arbitrary::{Result, Unstructured};
use frame_sync_fuzz::{CLIENT, Pair, address, format_logs};
use fsp::Config;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    format_logs(true);
    fsp::fuzzing::parse_plaintext(bytes);
    let _ = run(&mut Unstructured::new(bytes));
});

fn run(input: &mut Unstructured<'_>) -> Result<()> {
    let mut pair = Pair::new(Config::default());
    let mut genuine = pair.ends[CLIENT].in_flight.clone();
    // Two seconds would make a forged hint believed.
    for _ in 0..16 {
        if input.is_empty() {
            break;
        }
        if input.arbitrary()? {
            pair.exchange(Duration::from_millis(50));
            genuine.extend(pair.ends.iter().flat_map(|end| end.in_flight.clone()));
        }
        let mut datagram = splice(input.choose(&genuine)?, input)?;
        let sender = usize::from(input.arbitrary::<bool>()?);
        let before = pair.ends[1 - sender].in_flight.len();
        let is_genuine = genuine.contains(&datagram);
        pair.deliver(sender, address(input.int_in_range(0..=2)?), &mut datagram);
        pair.poll();
        if sender == CLIENT && !is_genuine {
            let replies = pair.ends[1 - sender].in_flight[before..].concat();
            assert!(replies.len() <= datagram.len());
        }
    }
    // After forged static keys, the true one takes up to two repeats of the hello.
    for _ in 0..20 {
        pair.exchange(Duration::from_millis(100));
    }
    assert!(
        pair.ends
            .iter()
            .all(|end| end.id.is_some() && end.cause.is_none())
    );
    Ok(())
}

/// A genuine datagram with any part of it, or all, replaced.
fn splice(genuine: &[u8], input: &mut Unstructured<'_>) -> Result<Vec<u8>> {
    let start = input.int_in_range(0..=genuine.len())?;
    let end = input.int_in_range(start..=genuine.len())?;
    Ok([&genuine[..start], input.arbitrary()?, &genuine[end..]].concat())
}
