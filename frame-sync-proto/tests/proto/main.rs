//! Tickets, the log, the sequencer and the messages, without a network.

mod desync_dump;
mod golden;
mod log;
mod sequencer;
mod tickets;
mod view;

use frame_sync_proto::Secret;

const SECRET: &str = "0123456789abcdef0123456789abcdef";

fn secret() -> Secret {
    Secret::from_text(SECRET).unwrap()
}

/// The same cases on every run.
fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}
