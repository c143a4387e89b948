//! A session whose relays have names, and a resolver that is slow or changes its mind.

use std::net::SocketAddr;
use std::time::{Duration, Instant, SystemTime};

use frame_sync_proto::{Claims, Params, Role, Seat, Secret};
use fsp::{MAX_DATAGRAM, Node};

use super::Core;
use super::{Entrance, Options, Session};
use crate::Event;

struct Caller {
    session: Session,
    now: Instant,
    /// The relays whose names are being looked up.
    lookups: Vec<usize>,
}

fn address(port: u16) -> SocketAddr {
    ([127, 0, 0, 1], port).into()
}

impl Caller {
    fn new(relays: &[&str]) -> Self {
        let (params, relays) = (Params::new("m", 1), relays.iter().copied());
        let claims = Claims::new(params, Role::Player(Seat(0)), relays, SystemTime::now());
        let entrance = Entrance::Ticket(claims.sign(&Secret::from_key(b"key")).unwrap());
        let (now, lookups) = (Instant::now(), Vec::new());
        let session = Session::new(now, entrance, Options::default(), [0; 32]).unwrap();
        Self {
            session,
            now,
            lookups,
        }
    }

    /// Gives the addresses that it sent to. Nothing answers.
    fn run(&mut self, ms: u64) -> Vec<SocketAddr> {
        let (mut dialled, mut buffer) = (Vec::new(), [0; MAX_DATAGRAM]);
        for _ in 0..ms / 50 {
            self.now += Duration::from_millis(50);
            while let Some(transmit) = self.session.poll_transmit(self.now, &mut buffer) {
                dialled.push(transmit.path.remote);
            }
            self.lookups
                .extend(self.session.unresolved().map(|(relay, _)| relay));
        }
        dialled.dedup();
        dialled
    }

    fn answer_lookup(&mut self, port: u16) {
        let relay = self.lookups.pop().expect("a lookup");
        self.session.resolved(relay, Ok(vec![address(port)]));
    }

    fn failure(&mut self) -> Option<String> {
        std::iter::from_fn(|| self.session.poll_event()).find_map(|event| match event {
            Event::Failed(error) => Some(error.to_string()),
            _ => None,
        })
    }
}

#[test]
fn a_slow_lookup_leaves_the_relay_its_whole_time_to_answer() {
    let mut caller = Caller::new(&["slow.test:1"]);
    caller.run(12_000);
    caller.answer_lookup(1);
    assert_eq!(
        (caller.run(9_500), caller.failure()),
        (vec![address(1)], None)
    );
    caller.run(1_000);
    assert!(caller.failure().unwrap().contains("UDP"));
}

#[test]
fn a_lookup_that_hangs_is_named_and_holds_up_no_other_relay() {
    let mut caller = Caller::new(&["hung.test:1", "127.0.0.1:2"]);
    assert_eq!(caller.run(100), [address(2)]);
    caller.run(31_000);
    assert!(
        caller
            .failure()
            .unwrap()
            .contains("hung.test:1: the lookup of its name hangs")
    );
}

#[test]
fn a_new_address_is_dialled_as_soon_as_it_is_known() {
    let mut caller = Caller::new(&["moving.test:1"]);
    caller.run(50);
    caller.answer_lookup(1);
    assert_eq!(caller.run(2_500), [address(1)]);
    caller.answer_lookup(2);
    assert_eq!(caller.run(100), [address(2)]);
}

#[test]
fn a_suspension_does_not_count_towards_giving_up() {
    let mut caller = Caller::new(&["127.0.0.1:1"]);
    caller.run(1_000);
    caller.now += Duration::from_secs(60);
    caller.run(8_000);
    assert_eq!(caller.failure(), None);
    caller.run(2_000);
    assert!(caller.failure().is_some());
}
