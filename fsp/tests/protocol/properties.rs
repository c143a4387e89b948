//! What holds for every link and every input, checked on seeded random ones.

use fsp::sim::Link;
use fsp::{Channel, Node, SendError};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::raw_client::RawClient;
use crate::world::*;

#[derive(Clone, Debug)]
enum Step {
    Send {
        up: bool,
        channel: usize,
        len: usize,
        quiet: bool,
    },
    Wait(u64),
    Outage(u64),
    Move,
}

fn step() -> impl Strategy<Value = Step> {
    let len = prop_oneof![8 => 0..100_usize, 3 => 1_000..1_300_usize, 1 => 0..60_000_usize];
    prop_oneof![
        30 => (any::<bool>(), 0..4_usize, len, any::<bool>())
            .prop_map(|(up, channel, len, quiet)| Step::Send { up, channel, len, quiet }),
        15 => (0..120_u64).prop_map(Step::Wait),
        1 => (0..1_500_u64).prop_map(Step::Outage),
        1 => Just(Step::Move),
    ]
}

fn link() -> impl Strategy<Value = Link> {
    let faults = (0.0..0.5, 0.0..0.5, 0.0..0.5, 0.0..0.1, 0.0..0.2);
    let shape = (
        0..200_u64,
        0..=100_u32,
        200_000..50_000_000_u64,
        3..100_usize,
    );
    (faults, shape).prop_map(
        |((loss, reorder, duplicate, corrupt, fades), (delay, jitter, rate, queue))| {
            let link = Link::perfect()
                .delay(ms(delay))
                .jitter(ms(delay) * jitter / 100)
                .rate(rate, queue);
            link.loss(loss)
                .reorder(reorder)
                .duplicate(duplicate)
                .corrupt(corrupt)
                .bursts(fades, ms(50))
        },
    )
}

/// Plays the steps, and returns the messages that were accepted, by direction and channel.
fn play(world: &mut World, steps: Vec<Step>) -> [[Vec<Vec<u8>>; 4]; 2] {
    let mut accepted: [[Vec<Vec<u8>>; 4]; 2] = Default::default();
    for (number, step) in steps.into_iter().enumerate() {
        match step {
            Step::Send {
                up,
                channel,
                len,
                quiet,
            } => {
                let (now, message) = (world.network.now(), pattern(len, number));
                let host = if up {
                    world.client()
                } else {
                    &mut world.server
                };
                let (id, endpoint) = (host.id(), &mut host.endpoint);
                let send = if quiet {
                    fsp::Endpoint::send_quiet
                } else {
                    fsp::Endpoint::send
                };
                match send(endpoint, now, id, CHANNELS[channel], &message) {
                    Ok(()) => accepted[usize::from(up)][channel].push(message),
                    Err(error) => assert_eq!(error, SendError::Full),
                }
            }
            Step::Wait(time) => world.run(ms(time)),
            Step::Outage(time) => {
                world.cut(true);
                world.run(ms(time));
                world.cut(false);
            }
            Step::Move => {
                let host = world.client().host;
                world.network.set_address(host, address(10 + number as u8));
            }
        }
    }
    accepted
}

proptest! {
    #![proptest_config(crate::seeded(200))]

    #[test]
    fn once_the_link_heals_delivery_is_complete_in_order_and_once(
        link in link(),
        steps in vec(step(), 1..200),
        buffer in prop_oneof![2_000..20_000_usize, Just(1 << 20)],
    ) {
        let config = config().receive_buffer(buffer).send_buffer(4 * buffer);
        let mut world = World::configured(Link::lan(), config.clone(), config);
        let host = world.client().host;
        world.network.set_link(host, link);
        let [down, up] = play(&mut world, steps);
        world.network.set_link(host, Link::lan());
        world.run_until(secs(60), |world| {
            let hosts = [&world.server, &world.clients[0]];
            hosts.iter().all(|host| CHANNELS.iter().all(|&channel| host.queued(channel) == 0))
        });
        for (index, &channel) in CHANNELS[..4].iter().enumerate() {
            prop_assert!(world.server.received(channel) == up[index], "up {}", channel);
            prop_assert!(world.client().received(channel) == down[index], "down {}", channel);
        }
        prop_assert!(world.client().is_connected());
    }

    #[test]
    fn no_datagram_panics_an_endpoint_or_earns_a_larger_reply(
        first in prop_oneof![0x80..0x83_u8, Just(0xf0), any::<u8>()],
        version in 0..3_u8,
        rest in vec(prop_oneof![0..3_u8, any::<u8>()], 0..200),
    ) {
        let mut world = World::new(1, config());
        world.dial(Link::lan(), config(), &credentials(), &[address(99)]);
        let (now, capture) = (world.network.now(), world.capture());
        let datagram = [&[first, 0, 0, version], &rest[..]].concat();
        world.server.receive(now, address(9).into(), &mut datagram.clone());
        world.client().receive(now, address(99).into(), &mut datagram.clone());
        world.run(ms(1));
        prop_assert!(capture.to(address(9)).concat().len() <= datagram.len());
        prop_assert!(world.server.events.is_empty() && world.client().events.is_empty());
    }

    #[test]
    fn no_plaintext_panics_a_connection(
        payloads in vec(vec(prop_oneof![3 => 0..11_u8, 1 => (0..16_u8).prop_map(|n| n << 4), 1 => any::<u8>()], 0..24), 1..8),
    ) {
        let mut client = RawClient::connect(config());
        client.server_sends(Channel::URGENT, &pattern(3_000, 0));
        for payload in payloads {
            client.wait(ms(30));
            client.send(&payload);
        }
        client.wait(secs(20));
        prop_assert!(client.cause().is_some(), "a silent peer is dropped");
    }
}
