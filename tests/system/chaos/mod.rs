//! Random faults of every kind, in the lobby, in play and at the end; and then the promise.
//!
//! `SEEDS=0..10000` runs other seeds than the default 200, and `SEEDS=17` one. A failure prints its
//! seed and what happened.

mod game;
mod oracle;
mod phases;
mod storm;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use game::{Chaos, Fault};

#[test]
fn the_promise_holds_through_any_faults() {
    let (mut counts, seeds) = (BTreeMap::<Fault, u64>::new(), crate::seeds(0..200));
    let mut play = |seed| {
        let mut chaos = Chaos::new(seed);
        phases::gather(&mut chaos);
        storm::blow(&mut chaos);
        phases::require_progress_of_a_majority(&mut chaos);
        phases::end(&mut chaos);
        oracle::check(&chaos);
        chaos
            .faults
            .iter()
            .for_each(|fault| *counts.entry(*fault).or_default() += 1);
    };
    let failed = seeds
        .clone()
        .filter(|seed| catch_unwind(AssertUnwindSafe(|| play(*seed))).is_err());
    let failed: Vec<u64> = failed.take(12).collect();
    println!("seeds {seeds:?} had {counts:?}");
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
    let missing: Vec<_> = Fault::ALL
        .iter()
        .filter(|fault| !counts.contains_key(fault))
        .collect();
    assert!(
        missing.is_empty() || seeds.count() < 200,
        "never happened: {missing:?}"
    );
}
