//! The protocol, as real endpoints play it over the simulated network in virtual time.

mod carriers;
mod closing;
mod devices;
mod flow_control;
mod handshake;
mod hostile;
mod memory;
mod migration;
mod paths;
mod privacy;
mod properties;
mod raw_client;
mod urgent;
mod wire;
mod world;

use proptest::prelude::ProptestConfig;
use proptest::test_runner::RngSeed;

fn seeded(cases: u32) -> ProptestConfig {
    let defaults = ProptestConfig::default();
    // PROPTEST_CASES asks for a longer search.
    let cases = if std::env::var_os("PROPTEST_CASES").is_some() {
        defaults.cases
    } else {
        cases
    };
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..defaults
    }
}
