//! The urgent lane: acks, echoes, the governor, overflow and silence.

use fsp::sim::{Direction, Link};
use fsp::{AckProfile, Cause, Channel};

use crate::world::*;

/// The packets that the server sends for each frame, once the link has been measured.
fn packets_per_frame(world: &mut World) -> f64 {
    world.play(600);
    let before = world.server.stats().packets_sent;
    world.play(300);
    (world.server.stats().packets_sent - before) as f64 / 300.0
}

fn is_live(world: &mut World, frames: usize) -> bool {
    world.client().received(Channel::URGENT).len() >= frames
}

#[test]
fn loss_buys_echoes_and_a_clean_link_none() {
    for (loss, copies) in [(0.0, 1.0), (0.03, 2.0), (0.11, 3.0), (0.21, 4.0)] {
        let mut world = World::connected(Link::perfect().delay(ms(20)).loss(loss));
        let packets = packets_per_frame(&mut world);
        assert!(
            (copies..copies + 0.2).contains(&packets),
            "{packets} packets at {loss} loss"
        );
        let (sender, receiver) = (world.server.stats(), world.client().stats());
        assert!(
            (f64::from(sender.loss_out) - loss).abs() < 0.04,
            "{sender:?}"
        );
        assert!(
            (f64::from(receiver.loss_in) - loss).abs() < 0.04,
            "{receiver:?}"
        );
        assert!(
            sender.rtt.abs_diff(ms(40)) < ms(1) && sender.jitter < ms(1),
            "{sender:?}"
        );
    }
}

#[test]
fn an_overloaded_server_sheds_its_echoes() {
    let mut world = World::connected(Link::lte());
    world.server.endpoint.shed_echoes(true);
    assert!(packets_per_frame(&mut world) < 1.1);
    world.server.endpoint.shed_echoes(false);
    assert!(packets_per_frame(&mut world) >= 2.0);
}

#[test]
fn the_governor_keeps_copies_from_choking_a_thin_lossy_link() {
    // The three echoes that this loss calls for would need twice the link's rate.
    let mut world = World::connected(Link::perfect().delay(ms(40)).loss(0.2).rate(32_000, 20));
    let mut late = 0;
    for second in 1..=120 {
        world.play(15);
        late += usize::from(!is_live(&mut world, 15 * second - 8));
    }
    assert!(late <= 12, "half a second behind in {late} seconds of 120");
}

#[test]
fn frames_take_the_links_own_delay_whatever_else_is_wrong_with_it() {
    let shaped = Link::lte().rate(48_000, 20).bucket(3_000);
    for (link, floor) in [
        (Link::spells(), 50),
        (Link::bloated(), 250),
        (Link::shuffled(), 100),
        (Link::policed(), 50),
        (Link::perfect().delay(ms(20)).reorder(0.05), 22),
        // A frame takes 20 ms at this rate, and one that carried others would take longer.
        (Link::perfect().delay(ms(20)).rate(48_000, 20), 42),
        (shaped, 90),
    ] {
        let mut world = World::connected(link.clone());
        world.frame_delays(450);
        let p99 = world.frame_delays(3000)[2970];
        assert!(p99 <= ms(floor + 2), "{p99:?} on {link}");
    }
}

#[test]
fn a_shaper_that_jitter_hides_is_learnt_from_its_queue() {
    let link = Link::perfect()
        .delay(ms(60))
        .jitter(ms(45))
        .overtaking()
        .loss(0.25);
    let mut world = World::connected(link.rate(50_000, 100).bucket(4_000));
    world.frame_delays(600);
    let p90 = world.frame_delays(3000)[2700];
    assert!(p90 <= ms(450), "{p90:?}");
}

#[test]
fn echoes_that_a_policer_drops_buy_no_more() {
    assert!(packets_per_frame(&mut World::connected(Link::policed())) < 2.2);
}

#[test]
fn a_transfer_leaves_the_frames_their_copies() {
    let mut world = World::connected(Link::bad().rate(10_000_000, 50));
    world.play(150);
    world.down(Channel::BULK, &pattern(10 << 20, 0));
    let delays = world.frame_delays(200);
    assert!(delays[197] <= ms(200), "{delays:?}");
}

#[test]
fn acks_return_when_only_one_side_sends_and_wait_as_the_profile_says() {
    for (profile, delay) in [(AckProfile::Cellular, 100), (AckProfile::WiFi, 200)] {
        let mut world = World::configured(Link::lan(), config(), config().ack_profile(profile));
        world.run(ms(300));
        world.down(Channel::URGENT, b"frame");
        let took = world.run_until(secs(1), |world| world.server.queued(Channel::URGENT) == 0);
        assert_eq!(took, ms(delay + 5));
    }
}

#[test]
fn an_ack_rides_on_data_that_leaves_in_time() {
    let mut world = World::connected(Link::lan());
    world.run(ms(300));
    let before = world.client().stats().bare_acks_sent;
    for _ in 0..50 {
        world.down(Channel::URGENT, b"frame");
        world.run(ms(40));
        world.up(Channel::URGENT, b"command");
        world.run(ms(40));
    }
    assert_eq!(world.client().stats().bare_acks_sent, before);
    assert_eq!(world.server.stats().bare_acks_received, before);
}

#[test]
fn quiet_messages_ask_for_no_ack() {
    let mut world = World::connected(Link::lan());
    world.run(ms(300));
    let before = world.client().stats().packets_sent;
    for _ in 0..150 {
        let (now, id) = (world.network.now(), world.server.id());
        world
            .server
            .endpoint
            .send_quiet(now, id, Channel::URGENT, b"empty")
            .unwrap();
        world.run(ms(66));
        assert_eq!(world.server.stats().unanswered_since, None);
    }
    assert!(
        world.client().stats().packets_sent - before <= 10,
        "only keep-alives"
    );
    assert_eq!(world.client().received(Channel::URGENT).len(), 150);
}

#[test]
fn a_last_quiet_message_arrives_though_all_its_copies_were_lost() {
    let mut world = World::connected(Link::lan());
    world.cut(true);
    let (now, id) = (world.network.now(), world.server.id());
    world
        .server
        .endpoint
        .send_quiet(now, id, Channel::URGENT, b"empty")
        .unwrap();
    world.run(ms(500));
    world.cut(false);
    world.run_until(secs(1), |world| is_live(world, 1));
}

#[test]
fn an_outage_is_cheap_ends_at_once_and_does_not_count_as_loss() {
    let mut world = World::connected(Link::perfect().delay(ms(40)));
    world.play(50);
    world.cut(true);
    let before = world.server.stats().bytes_sent;
    world.play(150);
    assert!(world.server.stats().bytes_sent - before < 35_000);
    assert!(world.server.stats().unanswered_since.is_some());
    world.cut(false);
    world.run_until(ms(250), |world| is_live(world, 200));
    world.play(20);
    assert_eq!(world.client().stats().loss_in, 0.0);
}

#[test]
fn any_outage_shorter_than_the_timeout_is_only_loss() {
    for directions in [
        &[Direction::Up][..],
        &[Direction::Down],
        &[Direction::Up, Direction::Down],
    ] {
        for idle in [0, 400, 990] {
            let mut world = World::connected(Link::perfect().delay(ms(20)));
            world.run(ms(2_000 + idle));
            directions
                .iter()
                .for_each(|&direction| world.cut_one_way(direction, true));
            world.up(Channel::URGENT, b"attack");
            world.run(ms(14_700));
            world.cut(false);
            world.run(secs(5));
            assert_eq!(world.server.received(Channel::URGENT), [b"attack"]);
            assert!(world.client().is_connected() && world.server.cause().is_none());
        }
    }
}

#[test]
fn a_peer_that_is_heard_but_does_not_hear_times_out() {
    let mut world = World::configured(Link::lan(), config().timeout(secs(60)), config());
    world.cut_one_way(Direction::Up, true);
    world.up(Channel::URGENT, b"anyone?");
    world.run(secs(17));
    assert_eq!(world.client().cause(), Some(&Cause::TimedOut));
}

#[test]
fn an_idle_connection_stays_up_under_the_shorter_timeout() {
    let mut world = World::configured(
        Link::lte(),
        config().timeout(secs(2)),
        config().keep_alive(secs(30)),
    );
    world.run(secs(600));
    assert!(world.client().is_connected());
}

#[test]
fn a_queue_that_outgrows_a_datagram_on_a_long_link_drains_without_delay() {
    let mut world = World::connected(Link::perfect().delay(ms(400)));
    let sent: Vec<_> = (0..100).map(|salt| pattern(500, salt)).collect();
    for message in &sent {
        world.down(Channel::URGENT, message);
        world.run(ms(33));
    }
    world.run(ms(400 - 33));
    assert_eq!(world.client().received(Channel::URGENT), sent);
}

#[test]
fn order_holds_past_65536_packets_and_messages() {
    let mut world = World::connected(Link::lan().loss(0.01).reorder(0.01));
    for number in 0..70_000_u32 {
        world.up(Channel::URGENT, &number.to_be_bytes());
        world.run(ms(1));
    }
    world.run(secs(1));
    assert!(world.client().stats().packets_sent > 70_000);
    let received = world
        .server
        .received(Channel::URGENT)
        .iter()
        .map(Vec::as_slice);
    assert!(
        received
            .map(|bytes| u32::from_be_bytes(bytes.try_into().unwrap()))
            .eq(0..70_000)
    );
}

#[test]
fn a_process_that_was_suspended_for_five_seconds_catches_up() {
    let mut world = World::connected(Link::lte());
    world.suspended = Some(world.client().host);
    world.play(76);
    world.suspended = None;
    world.run_until(ms(400), |world| is_live(world, 76));
}

#[test]
fn a_process_that_was_suspended_for_five_minutes_is_told_and_can_connect_again() {
    let mut world = World::connected(Link::lte());
    world.suspended = Some(world.client().host);
    world.run(secs(300));
    world.suspended = None;
    world.run(ms(1));
    assert_eq!(world.client().cause(), Some(&Cause::TimedOut));

    let now = world.network.now();
    let client = world.client();
    let old = client.id();
    client.events.clear();
    client.connections.push(
        client
            .endpoint
            .connect(now, &[server_address()], &credentials())
            .unwrap(),
    );
    assert_ne!(client.id(), old);
    world.run_until(secs(1), |world| world.client().is_connected());
}
