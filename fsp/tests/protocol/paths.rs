//! A client with two paths, such as Wi-Fi and cellular.

use fsp::sim::{Direction, HostId, Link};
use fsp::{Cause, Channel, PathMode, PathState, PathStats};
use proptest::prelude::*;

use crate::world::*;

struct Phone {
    world: World,
    paths: [HostId; 2],
}

impl Phone {
    fn dial(seed: u64, first: Link, second: Link, mode: PathMode) -> Self {
        let mut world = World::new(seed, config());
        let config = config().paths(2).path_mode(mode);
        world.dial(first, config, &credentials(), &[server_address()]);
        let host = world.client().host;
        let paths = [host, world.network.add_path(host, address(100), second)];
        Self { world, paths }
    }

    fn connected(first: Link, second: Link, mode: PathMode) -> Self {
        let mut phone = Self::dial(1, first, second, mode);
        phone.world.run(secs(3));
        phone
    }

    fn cut(&mut self, index: usize, cut: bool) {
        for direction in [Direction::Up, Direction::Down] {
            self.world
                .network
                .set_cut(self.paths[index], direction, cut);
        }
    }

    fn stats(&mut self, index: u8) -> PathStats {
        let client = self.world.client();
        client.endpoint.path_stats(client.id(), index).unwrap()
    }

    fn states(&mut self) -> [PathState; 2] {
        [0, 1].map(|index| self.stats(index).state)
    }

    fn longest_delay(&mut self, frames: usize) -> std::time::Duration {
        self.world.frame_delays(frames)[frames - 1]
    }
}

#[test]
fn the_second_path_stands_by_while_the_first_is_sound() {
    let mut phone = Phone::connected(Link::wifi(), Link::lte(), PathMode::Standby);
    phone.world.play(900);
    assert_eq!(phone.states(), [PathState::Active, PathState::Standby]);
    let [first, second] = [0, 1].map(|index| phone.stats(index));
    let bytes = |stats: PathStats| stats.bytes_sent + stats.bytes_received;
    assert!(bytes(second) < bytes(first) / 10, "{first:?} {second:?}");
    assert!(first.rtt < ms(30) && second.rtt > ms(60));
    let all = phone.world.client().stats();
    assert_eq!(all.bytes_sent, first.bytes_sent + second.bytes_sent);
}

#[test]
fn the_first_path_may_go_and_come_back_at_another_address() {
    let mut phone = Phone::connected(Link::wifi(), Link::lte().loss(0.0), PathMode::Standby);
    phone.world.play(30);
    phone.cut(0, true);
    assert!(phone.longest_delay(450) < ms(250));
    assert_eq!(phone.states(), [PathState::Down, PathState::Active]);

    phone.world.network.set_address(phone.paths[0], address(50));
    phone.cut(0, false);
    assert!(phone.longest_delay(300) < ms(150));
    assert_eq!(phone.states(), [PathState::Active, PathState::Standby]);
}

#[test]
fn a_path_that_fails_one_way_is_left_too() {
    for direction in [Direction::Up, Direction::Down] {
        let mut phone = Phone::connected(Link::lan(), Link::lan(), PathMode::Standby);
        phone.world.cut_one_way(direction, true);
        phone.world.up(Channel::URGENT, b"attack");
        phone.world.run(ms(150));
        assert_eq!(phone.world.server.received(Channel::URGENT), [b"attack"]);
        assert!(phone.longest_delay(450) < ms(150));
    }
}

#[test]
fn always_hides_even_the_first_stall() {
    let mut phone = Phone::connected(Link::lan(), Link::perfect().delay(ms(30)), PathMode::Always);
    phone.world.play(30);
    assert_eq!(phone.states(), [PathState::Active; 2]);
    phone.cut(0, true);
    assert!(phone.longest_delay(60) <= ms(32));
}

#[test]
fn a_path_that_stalls_often_keeps_its_mirror() {
    let stalling = Link::perfect().delay(ms(20)).stalls(0.15, ms(400));
    let mut phone = Phone::connected(stalling, Link::perfect().delay(ms(30)), PathMode::Standby);
    phone.world.play(300);
    assert!(phone.world.frame_delays(2000)[1980] <= ms(32));
}

#[test]
fn a_slow_path_is_not_given_more_than_it_carries_while_the_other_delivers() {
    const BYTES_A_SECOND: u64 = 4_000;
    for (mode, slow) in [(PathMode::Standby, 0), (PathMode::Always, 1)] {
        let mut links = [Link::wifi(), Link::wifi()];
        links[slow] = Link::lan().rate(8 * BYTES_A_SECOND, 1_000);
        let [first, second] = links;
        let mut phone = Phone::connected(first, second, mode);
        for step in 0..60 {
            // Its answers stop now and then, so that it loses the lead.
            (phone.world.network).set_cut(phone.paths[slow], Direction::Up, step % 4 >= 2);
            phone.world.down(Channel::URGENT, &pattern(10_000, 0));
            phone.world.run(ms(500));
        }
        let given = (phone.world.network).stats(phone.paths[slow], Direction::Down);
        let queued = given.bytes.saturating_sub(30 * BYTES_A_SECOND);
        // A lead may add the urgent allowance and a first window to what does not count as a clog.
        assert!(queued < 80_000, "{mode:?}: {queued} B");
        phone.world.run(secs(10));
        assert_eq!(phone.world.client().received(Channel::URGENT).len(), 60);
    }
}

#[test]
fn a_third_path_is_the_mirror_while_the_second_is_clogged() {
    let mut world = World::new(1, config());
    let config = config().paths(3).path_mode(PathMode::Always);
    world.dial(Link::lan(), config, &credentials(), &[server_address()]);
    let host = world.client().host;
    let slow = Link::lan().rate(200_000, 1_000);
    world.network.add_path(host, address(100), slow);
    let third = world.network.add_path(host, address(101), Link::lan());
    world.run(secs(3));
    for _ in 0..200 {
        world.down(Channel::URGENT, &pattern(5_000, 0));
        world.run(ms(50));
    }
    let mirrored = world.network.stats(third, Direction::Down).bytes;
    assert!(mirrored > 500_000, "{mirrored} B of 1 MB");
}

#[test]
fn a_path_that_dies_behind_a_long_queue_is_left_before_the_timeout() {
    for waited in 10..18 {
        let slow = Link::lan().uplink(Link::lan().rate(30_000, 30));
        let mut phone = Phone::connected(slow, Link::lte(), PathMode::Standby);
        phone.world.up(Channel::URGENT, &pattern(200_000, 0));
        phone.world.play(15 * waited);
        phone.cut(0, true);
        phone.world.down(Channel::BULK, b"after");
        // The queue goes on delivering for ten seconds.
        phone.world.run(secs(16));
        let received = phone.world.client().received(Channel::BULK);
        assert_eq!(received, [b"after"], "cut after {waited} s");
    }
}

#[test]
fn a_client_connects_and_closes_by_whichever_path_works() {
    let mut phone = Phone::dial(1, Link::lan(), Link::lte(), PathMode::Standby);
    phone.cut(0, true);
    phone
        .world
        .run_until(secs(2), |world| world.client().is_connected());
    phone.cut(0, false);
    phone.world.play(200);
    assert_eq!(phone.states(), [PathState::Active, PathState::Standby]);
    phone.cut(0, true);
    let client = phone.world.client();
    client.endpoint.abort(client.id(), 7, "");
    phone.world.run(secs(1));
    assert!(matches!(
        phone.world.server.cause(),
        Some(Cause::Peer { code: 7, .. })
    ));
}

/// The ticks that a download of 300 kB takes, beside a message each way in every tick.
fn ticks_of_download(mut world: World) -> usize {
    world.run(secs(5));
    world.play(30);
    world.down(Channel::BULK, &pattern(300_000, 0));
    let is_done = |_: &usize| {
        world.up(Channel::URGENT, b"move");
        world.play(1);
        !world.client().received(Channel::BULK).is_empty()
    };
    (1..1_000).find(is_done).expect("the download's end")
}

#[test]
fn a_faster_second_path_does_not_slow_a_transfer_on_the_first() {
    for first in [Link::lte, Link::far] {
        let total = |world: &dyn Fn(u64) -> World| -> usize {
            (1..=9).map(world).map(ticks_of_download).sum()
        };
        let alone = total(&|seed| {
            let mut world = World::new(seed, config());
            world.join(first());
            world
        });
        for mode in [PathMode::Standby, PathMode::Always] {
            let both = total(&|seed| Phone::dial(seed, first(), Link::wifi(), mode).world);
            assert!(both <= alone * 5 / 4, "{mode:?}: {both} against {alone}");
        }
    }
}

#[test]
fn acks_of_a_transfer_may_come_while_the_close_takes_the_other_path() {
    let mut phone = Phone::connected(Link::lte(), Link::lte(), PathMode::Standby);
    phone.world.up(Channel::BULK, &pattern(1 << 20, 0));
    phone.world.run(ms(300));
    let client = phone.world.client();
    client.endpoint.abort(client.id(), 7, "");
    phone.world.run(secs(2));
    assert_eq!(phone.world.client().cause(), Some(&Cause::Local));
}

#[test]
fn a_connection_whose_paths_are_both_dead_times_out() {
    let mut phone = Phone::connected(Link::lan(), Link::lan(), PathMode::Standby);
    (0..2).for_each(|index| phone.cut(index, true));
    phone.world.run(secs(17));
    assert_eq!(phone.world.client().cause(), Some(&Cause::TimedOut));
    assert_eq!(phone.world.server.cause(), Some(&Cause::TimedOut));
}

#[test]
fn a_second_path_that_is_not_proven_gets_three_times_what_came_from_it() {
    let mut phone = Phone::dial(1, Link::lan(), Link::lan(), PathMode::Always);
    phone
        .world
        .network
        .set_cut(phone.paths[1], Direction::Down, true);
    phone.world.run(secs(1));
    phone.cut(0, true);
    phone.world.down(Channel::URGENT, &pattern(100_000, 0));
    phone.world.run(secs(10));
    let [up, down] = [Direction::Up, Direction::Down].map(|direction| {
        let stats = phone.world.network.stats(phone.paths[1], direction);
        stats.bytes - 28 * stats.packets
    });
    assert!((1..=3 * up).contains(&down), "{down} B for {up} B");
}

proptest! {
    #![proptest_config(crate::seeded(24))]

    #[test]
    fn every_message_arrives_once_and_in_order_while_paths_come_and_go(
        seed: u64,
        always: bool,
        steps in prop::collection::vec((0..2_usize, 0..3_u8, 0..20_000_usize, 1..900_u64), 1..16),
    ) {
        let mode = if always { PathMode::Always } else { PathMode::Standby };
        let mut phone = Phone::dial(seed, fsp::sim::random_link(seed), fsp::sim::random_link(!seed), mode);
        phone.world.run_until(secs(15), |world| world.client().is_connected());
        let mut sent = Vec::new();
        for (step, (index, change, len, wait)) in steps.into_iter().enumerate() {
            match change {
                2 => phone.world.network.set_address(phone.paths[index], address(110 + step as u8)),
                cut => phone.cut(index, cut == 1),
            }
            sent.push(pattern(len, step));
            for channel in [Channel::URGENT, Channel::BULK] {
                phone.world.up(channel, &sent[step]);
                phone.world.down(channel, &sent[step]);
            }
            phone.world.run(ms(wait));
        }
        phone.cut(seed as usize % 2, false);
        for channel in [Channel::URGENT, Channel::BULK] {
            phone.world.run_until(secs(900), |world| {
                world.server.received(channel).len() >= sent.len()
                    && world.client().received(channel).len() >= sent.len()
            });
            prop_assert!(phone.world.server.received(channel) == sent);
            prop_assert!(phone.world.client().received(channel) == sent);
        }
    }
}
