//! When a relay bids for a match, and when it offers to succeed another, as its clients see it.

use std::time::Duration;

use frame_sync_proto::Frame;
use frame_sync_proto::internal::{
    Ballot, Head, Notice, Offer, Order, OrderKind, Promise, Put, Request, Status,
};
use test_kit::{Link, Role, Seat, World, ms, secs};

use crate::puppet::{MAIN, Puppet, offer};

fn player(seat: usize) -> Role {
    Role::Player(Seat(seat as u8))
}

/// Puppets that have played on `relay` for a second, and sent 2 kB each.
fn play(world: &mut World, seats: usize, relay: usize) -> Vec<Puppet> {
    let mut puppets: Vec<_> = (0..seats)
        .map(|seat| Puppet::join(world, player(seat), relay))
        .collect();
    let (kind, payload) = (OrderKind::default(), &[7; 2000][..]);
    for puppet in &mut puppets {
        puppet.run(world, ms(200));
        puppet.send(world, MAIN, Vec::new().put(&Order { kind, payload }));
    }
    world.run(ms(500));
    puppets
        .iter_mut()
        .for_each(|puppet| puppet.run(world, ms(5)));
    puppets
}

fn redial(world: &mut World, puppets: &[Puppet], relay: usize) -> Vec<Puppet> {
    let numbered = puppets.iter().enumerate();
    numbered
        .map(|(seat, puppet)| puppet.redial(world, player(seat), relay))
        .collect()
}

/// Puppets that have lost relay 0, and have dialled relay 1.
fn orphans(seats: usize) -> (World, Vec<Puppet>) {
    let mut world = World::with_players(seats).relays(2).empty();
    let puppets = play(&mut world, seats, 0);
    world.kill_relay(0);
    let puppets = redial(&mut world, &puppets, 1);
    (world, puppets)
}

fn offer_all(world: &mut World, puppets: &[Puppet]) {
    puppets
        .iter()
        .for_each(|it| it.say(world, &Request::Offer(offer(Some(it.head())))));
}

/// The proposals that come within `time`, and when.
fn proposals(world: &mut World, puppet: &mut Puppet, time: Duration) -> Vec<(Duration, Ballot)> {
    let mut found = Vec::new();
    puppet.react(world, time, |_, world, notice| {
        if let Notice::Propose { ballot, .. } = notice {
            found.push((world.elapsed(), *ballot));
        }
    });
    found
}

/// Has the first `count` puppets promise, with all of their frames.
fn vote(world: &mut World, puppets: &mut [Puppet], count: usize) {
    offer_all(world, puppets);
    let (_, ballot) = proposals(world, &mut puppets[0], ms(30))[0];
    for puppet in &puppets[..count] {
        let (head, mut bodies) = (puppet.head(), Vec::new());
        let log = &puppet.replica.as_ref().unwrap().log;
        let promise = Promise {
            epoch: ballot.epoch,
            attach: puppet.attachment(),
            tail: log.segment(head.sealed.position, Frame(0), 1 << 14, &mut bodies),
            head: Some(head),
        };
        puppet.say(world, &Request::Promise(promise));
    }
}

fn planned(head: Head) -> Request<'static> {
    Request::Offer(Offer {
        planned: true,
        willing: false,
        ..offer(Some(head))
    })
}

/// The token with which `relay` answers a planned offer of the puppet's log, and that connection.
fn invitation(world: &mut World, puppet: &Puppet, relay: usize) -> (Option<u64>, Puppet) {
    let (mut asker, mut found) = (puppet.redial(world, player(0), relay), None);
    asker.say(world, &planned(asker.head()));
    asker.react(world, ms(10), |_, _, notice| {
        if let Notice::Status(Status::Inviting { token }) = notice {
            found = Some(*token);
        }
    });
    (found, asker)
}

#[test]
fn a_relay_waits_150_ms_for_each_that_ranks_before_it() {
    let (mut world, mut puppets) = orphans(2);
    let began = world.elapsed();
    for (puppet, rank) in puppets.iter().zip([0, 2]) {
        let offer = Offer {
            rank,
            ..offer(Some(puppet.head()))
        };
        puppet.say(&mut world, &Request::Offer(offer));
    }
    let (at, _) = proposals(&mut world, &mut puppets[0], secs(1))[0];
    assert!(
        (ms(300)..ms(330)).contains(&(at - began)),
        "{:?}",
        at - began
    );
}

/// The times between proposals that nobody answers.
fn gaps_between_vain_proposals(link: Link) -> Vec<Duration> {
    let (mut world, mut puppets) = orphans(2);
    puppets
        .iter()
        .for_each(|it| world.network().set_link(it.host, link.clone()));
    let mut times = Vec::new();
    while times.len() < 16 {
        offer_all(&mut world, &puppets);
        times.extend(
            proposals(&mut world, &mut puppets[0], ms(200))
                .iter()
                .map(|(at, _)| *at),
        );
    }
    times.windows(2).map(|pair| pair[1] - pair[0]).collect()
}

#[test]
fn a_proposal_waits_some_round_trips_and_vain_ones_draw_lots_over_a_growing_span() {
    let gaps = gaps_between_vain_proposals(Link::lan());
    assert!(
        gaps.iter().all(|gap| (ms(1200)..ms(2300)).contains(gap)),
        "{gaps:?}"
    );
    assert!(
        gaps[0] < ms(1550) && gaps.iter().any(|gap| *gap > ms(1700)),
        "{gaps:?}"
    );
    let gaps = gaps_between_vain_proposals(Link::perfect().delay(ms(200)));
    assert!(gaps[8..].iter().all(|gap| *gap > ms(2100)), "{gaps:?}");
}

#[test]
fn a_majority_waits_a_moment_for_the_rest_and_brings_its_frames() {
    for (voters, waits) in [(3, false), (2, true)] {
        let (mut world, mut puppets) = orphans(3);
        vote(&mut world, &mut puppets, voters);
        puppets[0].run(&mut world, ms(350));
        assert_eq!(puppets[0].welcome.is_none(), waits);
        puppets[0].run(&mut world, ms(100));
        assert!(puppets[0].welcome.is_some());
        for puppet in &mut puppets {
            puppet.run(&mut world, ms(300));
            assert_eq!(puppet.fetch, None, "the relay lacks history");
        }
    }
}

#[test]
fn a_relay_that_has_the_match_invites_only_a_later_epoch_of_that_run() {
    let mut world = World::with_players(2).relays(3).empty();
    let old = play(&mut world, 2, 0);
    play(&mut world, 2, 2);
    let mut moved = redial(&mut world, &old, 1);
    vote(&mut world, &mut moved, 2);
    moved[0].run(&mut world, ms(200));
    let cases = [(&moved, 0), (&old, 0), (&old, 1), (&moved, 2)];
    let invites = cases.map(|(log, relay)| invitation(&mut world, &log[0], relay).0.is_some());
    assert_eq!(invites, [true, false, false, false]);
}

#[test]
fn only_a_handover_is_heeded_right_after_another_offer() {
    let mut world = World::with_players(1).relays(2).empty();
    let mut puppet = play(&mut world, 1, 0).remove(0);
    world.drain_relay(0);
    let (token, mut asker) = invitation(&mut world, &puppet, 1);
    let token = token.unwrap();
    puppet.say(&mut world, &Request::Successor { token });
    puppet.run(&mut world, ms(100));
    assert_eq!(puppet.head().tip().successor, Some(token));

    let mut answers = 0;
    for head in [asker.head(), asker.head(), puppet.head()] {
        asker.say(&mut world, &planned(head));
    }
    asker.react(&mut world, ms(10), |_, _, notice| {
        answers += usize::from(matches!(notice, Notice::Status(Status::Inviting { .. })));
    });
    assert_eq!((answers, world.relay(1).stats().failovers), (1, 1));
}
