//! Paths and machines that are not what the protocol would like.

use fsp::sim::{Link, Rng};
use fsp::{Cause, Channel, Node};

use crate::world::*;

#[test]
fn a_path_that_drops_large_datagrams_gets_smaller_ones() {
    for largest in [1_072, 1_000, 548] {
        let mut world = World::connected(Link::lte().largest(largest));
        world.up(Channel::URGENT, &pattern(1_500, 0));
        world.run_until(secs(3), |world| {
            world.server.received(Channel::URGENT).len() == 1
        });

        world.cut(true);
        world.play(45);
        world.cut(false);
        world.run_until(secs(4), |world| {
            world.client().received(Channel::URGENT).len() == 45
        });

        // Also when the larger size is tried again.
        world.run(secs(61));
        world.down(Channel::DATAGRAM, &pattern(1_150, 0));
        world.down(Channel::BULK, &pattern(300_000, 0));
        world.run_until(secs(8), |world| {
            world.client().received(Channel::BULK).len() == 1
        });
        world.down(Channel::DATAGRAM, &pattern(1_150, 0));
        world.server.close(3, &"x".repeat(800));
        world.run(secs(2));
        assert!(
            matches!(world.client().cause(), Some(Cause::Peer { code: 3, .. })),
            "{largest}"
        );
    }
}

#[test]
fn the_full_size_is_used_again_when_the_path_carries_it() {
    let mut world = World::connected(Link::lan().largest(1_000));
    world.down(Channel::BULK, &pattern(50_000, 0));
    world.run(secs(2));
    let host = world.client().host;
    world.network.set_link(host, Link::lan());
    world.run(secs(61));
    let capture = world.capture();
    world.down(Channel::BULK, &pattern(50_000, 0));
    world.run(secs(1));
    assert!(
        capture
            .all()
            .iter()
            .any(|datagram| datagram.bytes.len() > 1_150)
    );
}

/// The median time of a download on `lte`, where timers fire only every `step` microseconds.
fn download_time(bytes: usize, step: Option<u64>) -> std::time::Duration {
    let mut times = Vec::from_iter((0..9).map(|seed| {
        let mut world = World::new(Rng::new(seed).next_u64(), config());
        world.join(Link::lte());
        world.run_until(secs(10), |world| world.client().is_connected());
        let step = step.map(|step| (std::time::Duration::from_micros(step), world.network.now()));
        (world.server.timer_step, world.client().timer_step) = (step, step);
        world.down(Channel::BULK, &pattern(bytes, 0));
        world.run_until(secs(30), |world| {
            world.client().received(Channel::BULK).len() == 1
        })
    }));
    times.sort();
    times[4]
}

#[test]
fn coarse_timers_do_not_slow_a_transfer_much() {
    let (fine, coarse) = (
        download_time(1 << 20, None),
        download_time(1 << 20, Some(15_600)),
    );
    assert!(coarse <= fine * 3 / 2, "{coarse:?} against {fine:?}");
}

#[test]
fn a_snapshot_takes_a_few_round_trips() {
    let time = download_time(100_000, None);
    assert!(time <= ms(350), "{time:?}");
}

#[test]
fn a_client_that_goes_unheard_tries_a_new_flow_within_three_seconds() {
    let mut world = World::connected(Link::lte());
    world.run(secs(5));
    let (start, mut buffer) = (world.network.now(), [0; fsp::MAX_DATAGRAM]);
    let endpoint = &mut world.client().endpoint;
    let tried_at = std::iter::from_fn(|| {
        let now = endpoint.next_deadline()?;
        Some((now, endpoint.poll_transmit(now, &mut buffer)))
    })
    .find(|(_, transmit)| transmit.is_some_and(|transmit| transmit.path.flow != 0));
    assert!(tried_at.unwrap().0 <= start + secs(3));
}

#[test]
fn a_suspension_does_not_count_towards_giving_up_on_connecting() {
    let mut world = World::new(1, config());
    world.join(Link::lte());
    world.cut(true);
    world.run(secs(1));
    world.suspended = Some(world.client().host);
    world.run(secs(60));
    world.suspended = None;
    world.run(secs(10));
    world.cut(false);
    world.run_until(secs(2), |world| world.client().is_connected());
}
