use std::net::SocketAddr;
use std::time::Instant;

use fsp::{Driver, Endpoint, Event, MAX_DATAGRAM, Node, Path, Transmit};

use super::*;

/// What a server holds after a client has begun a 16 MiB message on each of eight channels, and
/// has fallen silent after `datagrams`.
fn held_after(datagrams: usize) -> i64 {
    let config = Config::default().bulk_channels(8);
    let mut client = Endpoint::client(config.clone(), [1; 32]).unwrap();
    let mut server = Endpoint::server(config, [2; 32], Keyless).unwrap();
    let (mut now, address) = (Instant::now(), SocketAddr::from(([192, 0, 2, 1], 7000)));
    let id = client
        .connect(now, &[address], &Credentials::keyless())
        .unwrap();
    let huge = vec![1; 16 << 20];
    (0..8).for_each(|n| client.send(now, id, Channel::bulk(n), &huge).unwrap());

    let (mut buffer, mut carried, mut held) = ([0; MAX_DATAGRAM], 0, 0);
    while carried < datagrams {
        now += Duration::from_millis(1);
        while carried < datagrams
            && let Some(sent) = client.poll_transmit(now, &mut buffer)
        {
            let receive = || server.receive(now, address.into(), &mut buffer[..sent.len]);
            held += allocation_counter::measure(receive).bytes_current;
            carried += 1;
        }
        match server.poll_event() {
            Some(Event::Incoming(id)) => server.accept(id),
            Some(event) => panic!("no message is whole, and yet: {event:?}"),
            None => {}
        }
        while let Some(sent) = server.poll_transmit(now, &mut buffer) {
            client.receive(now, address.into(), &mut buffer[..sent.len]);
        }
    }
    held
}

#[test]
fn unfinished_messages_cost_what_arrived_and_not_what_was_announced() {
    for datagrams in [50, 2000] {
        let (held, arrived) = (held_after(datagrams), (datagrams * MAX_DATAGRAM) as i64);
        println!("{held} bytes held for {arrived} received");
        assert!(held < 2 * arrived + (256 << 10));
    }
}

/// Sends itself a datagram for each that it receives.
struct Juggler {
    address: SocketAddr,
    in_hand: usize,
}

impl Node for Juggler {
    fn receive(&mut self, _: Instant, _: Path, _: &mut [u8]) {
        self.in_hand += 1;
    }

    fn poll_transmit(&mut self, _: Instant, _: &mut [u8; MAX_DATAGRAM]) -> Option<Transmit> {
        self.in_hand = self.in_hand.checked_sub(1)?;
        Some(Transmit::new(self.address.into(), 100))
    }

    fn next_deadline(&self) -> Option<Instant> {
        None
    }
}

#[test]
fn a_running_driver_does_not_allocate() {
    let mut driver = Driver::bind("0.0.0.0:0".parse().unwrap()).unwrap();
    let address = ([127, 0, 0, 1], driver.local_addr().unwrap().port()).into();
    let mut node = Juggler {
        address,
        in_hand: 80,
    };
    let mut run_to = |datagrams| {
        while driver.stats().datagrams_received < datagrams {
            driver
                .turn(&mut node, Some(Instant::now() + PATIENCE))
                .unwrap();
        }
    };
    run_to(80);
    assert_eq!(allocation_counter::measure(|| run_to(5000)).count_total, 0);
}
