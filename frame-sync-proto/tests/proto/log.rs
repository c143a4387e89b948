use frame_sync_proto::internal::{
    Down, Entry, Head, Log, Position, Put, Reader, Replica, SealKey, Segment, Setup, Up, entries,
};
use frame_sync_proto::{Frame, Instance, Params, Seat, Secret};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::{secret, seeded};

fn setup() -> Setup {
    Setup::new(Params::new("m", 2), Instance(9))
}

fn log_of(bodies: &[Vec<u8>]) -> Log {
    let mut log = Log::new(Position::genesis(&setup()));
    bodies.iter().for_each(|body| log.push(body));
    log
}

fn sealed_head() -> Head {
    let mut replica = Replica::at(setup(), Position::genesis(&setup()));
    replica
        .push(Vec::new().put(&Entry::Command {
            seat: Seat(1),
            payload: b"x",
        }))
        .unwrap();
    let seal =
        SealKey::new(&secret()).seal(&replica.setup, replica.log.end(), &replica.checkpoint, &[]);
    replica.set_seal(seal);
    replica.push(b"").unwrap();
    replica.head().unwrap()
}

#[test]
fn a_head_is_accepted_only_whole_and_under_its_own_secret() {
    let (head, mut key) = (sealed_head(), SealKey::new(&secret()));
    assert!(key.accepts_head(&head));
    assert!(!SealKey::new(&Secret::from_text(&"z".repeat(32)).unwrap()).accepts_head(&head));
    let encoded = Vec::new().put(&head).clone();
    // The last byte counts the empty frames since the seal, which a client need only claim.
    for bit in 0..(encoded.len() - 1) * 8 {
        let mut altered = encoded.clone();
        altered[bit / 8] ^= 1 << (bit % 8);
        assert!(
            !Reader::new(&altered)
                .get()
                .is_ok_and(|head| key.accepts_head(&head)),
            "bit {bit}"
        );
    }
    assert!(key.accepts_head(&Head {
        empties: 14,
        ..head.clone()
    }));
    assert!(!key.accepts_head(&Head {
        empties: 15,
        ..head
    }));
}

#[test]
fn a_seal_does_not_depend_on_what_its_key_sealed_before() {
    let (seat, mut key) = (Seat(1), SealKey::new(&secret()));
    let command = Entry::Command {
        seat,
        payload: b"x",
    };
    let mut replica = Replica::at(setup(), Position::genesis(&setup()));
    for entry in [
        command,
        command,
        Entry::Dropped { seat },
        command,
        Entry::Paused { seat },
        Entry::Resumed,
    ] {
        replica.push(Vec::new().put(&entry)).unwrap();
        let seal = |key: &mut SealKey| {
            key.seal(&replica.setup, replica.log.end(), &replica.checkpoint, &[])
        };
        assert_eq!(seal(&mut key), seal(&mut SealKey::new(&secret())));
    }
}

#[test]
fn a_head_claims_no_frame_after_an_unsealed_command() {
    let head = sealed_head();
    let mut replica = Replica::from_sealed(head.setup, head.sealed);
    let command = Vec::new()
        .put(&Entry::Command {
            seat: Seat(0),
            payload: b"",
        })
        .clone();
    for body in [&b""[..], &command, b"", b""] {
        replica.push(body).unwrap();
    }
    assert_eq!(replica.head().unwrap().empties, 1);
}

#[test]
fn a_frame_that_names_a_missing_seat_changes_nothing() {
    let mut replica = Replica::at(setup(), Position::genesis(&setup()));
    let mut body = Vec::new();
    body.put(&Entry::Left { seat: Seat(0) })
        .put(&Entry::Left { seat: Seat(2) });
    assert!(replica.push(&body).is_err());
    assert!(replica.checkpoint.joined().is_empty() && replica.log.end().next == Frame(0));
}

#[test]
fn trimming_keeps_the_newest_frames() {
    let mut log = log_of(&vec![vec![7; 100]; 70_000]);
    assert!(log.trim(200_000) && log.size() <= 200_000 && !log.is_whole());
    assert_eq!(log.get(Frame(69_999)).unwrap().0, [7; 100]);
    assert_eq!(
        log.frames(Frame(0)).count() as u32,
        70_000 - log.base().next.0
    );
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn history_fetched_backwards_is_the_same_log(bodies in vec(vec(any::<u8>(), 0..8), 1..600), budget in 0..900_usize) {
        let whole = log_of(&bodies);
        let (mut copy, mut scratch) = (Log::new(whole.end()), Vec::new());
        while let Some(segment) = whole.segment(copy.base(), Frame(0), budget, &mut scratch) {
            copy.prepend(segment).unwrap();
        }
        prop_assert!(copy.frames(Frame(0)).eq(whole.frames(Frame(0))));
        prop_assert_eq!((copy.base(), copy.size()), (whole.base(), whole.size()));
    }

    #[test]
    fn altered_history_is_refused(bodies in vec(vec(any::<u8>(), 0..8), 1..20), at: prop::sample::Index, flip in 1..=255_u8) {
        let (whole, mut scratch) = (log_of(&bodies), Vec::new());
        let from = whole.segment(whole.end(), Frame(0), 1000, &mut scratch).unwrap().from;
        *at.get_mut(&mut scratch) ^= flip;
        let mut copy = Log::new(whole.end());
        let altered = Segment { from, bodies: &scratch };
        prop_assert!(copy.prepend(altered).is_err());
        prop_assert_eq!(copy.base(), whole.end());
    }

    #[test]
    fn whatever_decodes_encodes_to_the_same_message(tag in 0..32_u8, rest in vec(prop_oneof![0..3_u8, any::<u8>()], 0..80)) {
        let bytes = [&[tag], &rest[..]].concat();
        if let Ok(up) = Reader::new(&bytes).get::<Up>() {
            let again = Vec::new().put(&up).clone();
            prop_assert_eq!(Reader::new(&again).get(), Ok(up));
        }
        if let Ok(down) = Reader::new(&bytes).get::<Down>() {
            let again = Vec::new().put(&down).clone();
            prop_assert_eq!(Reader::new(&again).get(), Ok(down));
        }
        prop_assert!(entries(&rest).count() <= rest.len());
    }
}
