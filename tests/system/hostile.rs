//! What a ticket holder gains by speaking the protocol badly.

use frame_sync_client::Event;
use frame_sync_proto::internal::{
    Ballot, ChecksumReport, Entrance, Fetch, HISTORY_PIECE, Head, Notice, Request, SavePurpose,
    Seal, SnapshotPiece, VERSION, Voucher,
};
use frame_sync_proto::{EndReason, Epoch, RefusalKind, SpeedBy};
use test_kit::{Direction, Frame, Game, Link, Rng, Role, Scenario, Script, Seat, World, ms, secs};

use crate::puppet::{HISTORY, MAIN, Puppet, SNAPSHOTS, offer};

const CHEAT: Role = Role::Player(Seat(0));

/// A match that has run for two seconds, with a puppet in seat 0.
fn with_cheat(scenario: Scenario) -> (World, Puppet) {
    let mut world = scenario.empty();
    let mut cheat = Puppet::join(&mut world, CHEAT, 0);
    for seat in 1..world.params().seats() {
        world.join(Role::Player(Seat(seat as u8)));
    }
    cheat.run(&mut world, secs(3));
    assert!(world.bots().all(|bot| bot.is_live()));
    (world, cheat)
}

#[test]
fn no_speed_that_a_player_names_takes_the_match_out_of_its_range() {
    let scenario = World::with_players(3)
        .params(|params| params.with_speed_by(SpeedBy::Anyone).with_slow_down_to(50));
    let (mut world, mut cheat) = with_cheat(scenario);
    let mut speed_after = |request| {
        cheat.say(&mut world, &request);
        cheat.run(&mut world, secs(2));
        world.client(Seat(1)).tempo().speed
    };
    let sustains = [u32::MAX, 0, 1 << 31].map(|percent| Request::Sustains {
        percent: Some(percent),
    });
    assert_eq!(sustains.map(&mut speed_after), [100, 50, 100]);
    let asks = [(1, 0), (u32::MAX, u32::MAX)];
    let asks = asks.map(|(number, percent)| Request::Speed { number, percent });
    assert_eq!(asks.map(speed_after), [25, 400]);
}

#[test]
fn an_unknown_protocol_version_is_refused_by_name() {
    let mut world = World::with_players(2).empty();
    let mut puppet = Puppet::silent(&mut world, CHEAT, 0);
    let version = VERSION + 1;
    puppet.say(&mut world, &Request::Hello { version });
    puppet.run(&mut world, secs(1));
    assert_eq!(puppet.refusal(), Some(RefusalKind::Version));
    let (_, reason) = puppet.closed.unwrap();
    assert!(reason.contains(&format!("speaks {version}")), "{reason}");
}

#[test]
fn an_altered_head_or_an_invented_ballot_is_refused() {
    let (mut world, cheat) = with_cheat(World::with_players(2).relays(2));
    let altered = |alter: fn(&mut Head)| {
        let mut head = cheat.head();
        alter(&mut head);
        offer(Some(head))
    };
    let mut invented = offer(None);
    invented.promised = Some(Ballot {
        instance: cheat.head().setup.instance(),
        epoch: Epoch::default().successor(7),
        seal: cheat.head().sealed.seal,
    });
    let forged = Some(RefusalKind::Forged);
    for (offer, refusal) in [
        (altered(|_| {}), None),
        (altered(|head| head.sealed.position.next.0 += 1), forged),
        (altered(|head| head.sealed.position.chain.0[0] ^= 1), forged),
        (altered(|head| head.sealed.seal = Seal([0; 12])), forged),
        (altered(|head| head.empties = 1000), forged),
        // Seat 1 leaves, which would make seat 0 a majority.
        (
            altered(|head| head.sealed.checkpoint.apply(&[0x86, 1]).unwrap()),
            forged,
        ),
        (invented, forged),
    ] {
        for relay in 0..2 {
            let mut puppet = Puppet::dial(&mut world, CHEAT, relay);
            puppet.say(&mut world, &Request::Offer(offer.clone()));
            puppet.run(&mut world, ms(300));
            assert_eq!(puppet.refusal(), refusal, "{offer:?}");
        }
    }
    assert_eq!(world.carrier(), Some(0));
}

#[test]
fn one_seat_of_a_duel_cannot_rewind_it_when_the_other_restarts() {
    let (mut world, mut cheat) = with_cheat(World::with_players(2).relays(3));
    // A restarted app waits a moment for the answer of this relay.
    world.kill_relay(2);
    let mut plotter = cheat.redial(&mut world, CHEAT, 1);
    cheat.run(&mut world, secs(5));
    plotter.campaign(&mut world, secs(1));
    world.restart(Seat(1));
    plotter.campaign(&mut world, secs(5));
    assert_eq!(world.carrier(), Some(0));
    assert!(world.bot(Seat(1)).is_live());
}

#[test]
fn one_who_has_joined_a_second_run_cannot_bring_back_the_first() {
    let mut world = World::with_players(3).seats(5).relays(2).empty();
    let mut first = Puppet::join(&mut world, CHEAT, 0);
    let vanishing = world.join(Role::Player(Seat(1)));
    world.join(Role::Player(Seat(2)));
    let loading = world.params().load_timeout() + secs(2);
    first.run(&mut world, loading);
    world.restart_relay(0);
    world.kill(vanishing);
    let mut second = Puppet::join(&mut world, CHEAT, 0);
    let honest = [world.restart(Seat(2)), world.join(Role::Player(Seat(3)))];
    second.run(&mut world, loading);
    assert!(first.head().run().displaces(second.head().run()));

    let mut plotter = first.redial(&mut world, CHEAT, 0);
    plotter.say(&mut world, &Request::Offer(offer(Some(plotter.head()))));
    plotter.react(&mut world, secs(1), |_, _, notice| {
        assert!(!matches!(notice, Notice::Propose { .. }));
    });
    plotter.campaign(&mut world, secs(3));
    // Nor when the second run has to move.
    let mut plotter = first.redial(&mut world, CHEAT, 1);
    world.kill_relay(0);
    plotter.campaign(&mut world, secs(5));
    for id in honest {
        assert!(world.bot(id).is_live());
        assert_eq!(
            world.bot(id).time_of(|event| *event == Event::Rewound),
            None
        );
    }
}

#[test]
fn history_that_is_altered_or_trickled_is_fetched_from_another() {
    for altered in [true, false] {
        let (mut world, mut cheat) = with_cheat(World::with_players(3).relays(2).record());
        world.send(Seat(1), b"attack");
        cheat.run(&mut world, secs(20));
        world.kill_relay(0);
        // It promises first, and so is the first to be asked.
        world.set_link(Seat(1), Link::lte());
        world.set_link(Seat(2), Link::lte());
        let mut cheat = cheat.redial(&mut world, CHEAT, 1);
        let mut asked = 0;
        cheat.campaign(&mut world, secs(5));

        for _ in 0..10 {
            if let Some(Fetch { before, down_to }) = cheat.fetch.take() {
                let (log, mut bodies) = (&cheat.replica.as_ref().unwrap().log, Vec::new());
                let budget = if altered { HISTORY_PIECE } else { 1 };
                let mut segment = log.segment(before, down_to, budget, &mut bodies).unwrap();
                let text = segment.bodies.iter();
                let text: Vec<u8> = text.map(|b| if *b == b'k' { b'h' } else { *b }).collect();
                if altered {
                    segment.bodies = &text;
                }
                let segment = Some(segment);
                cheat.say_on(&mut world, HISTORY, &Request::History { segment });
                asked += 1;
            }
            cheat.run(&mut world, ms(400));
        }
        assert!(asked > 0);
        let replay = world.replay();
        let commands: Vec<_> = replay.commands().map(|command| command.payload).collect();
        assert_eq!(commands, [b"attack"]);
    }
}

#[test]
fn a_spectator_cannot_test_guesses_at_the_withheld_frames() {
    let scenario = World::with_players(2).params(|params| params.with_spectator_delay(secs(5)));
    let mut world = scenario.start();
    world.run(secs(8));
    let mut answers = Vec::new();
    for (guess, right) in [(&[][..], true), (&[0, 1, b'a'][..], false)] {
        let spectator = Puppet::join(&mut world, Role::Spectator, 0);
        let mut guesser = spectator.redial(&mut world, Role::Spectator, 0);
        let replica = guesser.replica.as_mut().unwrap();
        (0..45).for_each(|_| replica.push(&[]).unwrap());
        replica.push(guess).unwrap();
        let at = guesser.end();
        guesser.say(&mut world, &Request::Attach(guesser.attachment()));
        guesser.run(&mut world, secs(1));
        let resume = guesser.welcome.clone().unwrap().resume;
        let goes_on = resume.entrance == Entrance::Continue(at);
        answers.push((resume.forked, goes_on, guesser.closed.clone()));

        // Once the frames are due, a spectator that is on a fork is told so.
        guesser.run(&mut world, secs(3));
        assert!(guesser.end().next > at.next);
        assert_eq!(guesser.welcome.unwrap().resume.forked, !right);
    }
    assert_eq!(answers[0], answers[1]);
}

#[test]
fn a_donor_that_never_finishes_is_passed_over() {
    // The other witness has no snapshots, so the cheat is the only donor.
    let scenario = World::with_players(3).game(Game::default().without_snapshots());
    let (mut world, mut cheat) = with_cheat(scenario.display_rate(15));
    cheat.run(&mut world, secs(12));
    world.restart(Seat(1));
    *world.game(Seat(1)) = Game::default();
    let (mut ordered, mut offset) = (None, 0);
    for _ in 0..140 {
        cheat.react(&mut world, ms(500), |_, _, notice| {
            if let Notice::Save(order) = notice
                && order.purpose == SavePurpose::Donate
            {
                ordered = Some(order.frame);
            }
        });
        let checksum = Request::Checksum(ChecksumReport {
            frame: cheat.end().next,
            chain: [0; 4],
            voucher: Voucher {
                checksum: 0,
                state: None,
            },
            can_donate: true,
        });
        cheat.say(&mut world, &checksum);
        if let Some(frame) = ordered {
            let (total, bytes) = (16 << 20, &[0; 8192]);
            let piece = SnapshotPiece {
                frame,
                total,
                offset,
                bytes,
            };
            cheat.say_on(&mut world, SNAPSHOTS, &Request::Snapshot(piece));
            offset += bytes.len() as u32;
        }
    }
    assert!(ordered.is_some());
    assert!(world.bot(Seat(1)).is_live());
}

#[test]
fn a_snapshot_may_take_longer_than_its_checksum_is_remembered() {
    let scenario = World::with_players(3)
        .params(|params| params.with_checksum_interval(ms(100)))
        .game(Game::default().with_unique_ballast(400_000))
        .display_rate(15);
    let mut world = scenario.start();
    for seat in [0, 2] {
        world.set_link(Seat(seat), Link::lan().rate(200_000, 50));
    }
    world.desync(Seat(1));
    world.run(secs(30));
    let repaired = |event: &Event| {
        matches!(
            event,
            Event::Repaired {
                snapshot: Some(_),
                ..
            }
        )
    };
    assert!(world.bot(Seat(1)).time_of(repaired).is_some());
}

#[test]
fn refused_connections_count_against_their_ticket() {
    let mut world = World::with_players(2).empty();
    for _ in 0..30 {
        let puppet = Puppet::dial(&mut world, CHEAT, 0);
        // The answer to its offer is never acknowledged, so the relay's goodbye has to wait.
        world.network().set_cut(puppet.host, Direction::Down, true);
        puppet.say(&mut world, &Request::Offer(offer(None)));
        puppet.send(&mut world, MAIN, &[]);
    }
    world.run(secs(2));
    assert!(world.relay(0).load().connections <= 4);
    world.run(secs(30));
    assert_eq!(world.relay(0).load(), relay_server::Load::default());
}

#[test]
fn history_is_served_at_a_bounded_rate() {
    let (mut world, mut cheat) = with_cheat(World::with_players(2));
    let fetch = Request::Fetch(Fetch {
        before: cheat.end(),
        down_to: Frame(0),
    });
    let mut answers = 0;
    for _ in 0..200 {
        (0..10).for_each(|_| cheat.say(&mut world, &fetch));
        cheat.react(&mut world, ms(10), |_, _, notice| {
            answers += usize::from(matches!(notice, Notice::History { .. }));
        });
    }
    assert!((100..=160).contains(&answers), "{answers}");
}

#[test]
fn a_host_cannot_keep_a_lobby_for_longer_than_the_longest_match() {
    let mut world = World::with_players(2)
        .params(|params| params.with_host_starts(true))
        .limits(|limits| limits.longest_match = secs(10))
        .lobby();
    world.run(secs(12));
    assert_eq!(world.results()[0].outcome.reason, EndReason::TooLong);
    assert_eq!(crate::refusal(&world, Seat(0)).kind(), RefusalKind::Ended);
    assert_eq!(world.relay(0).load().matches, 0);
}

#[test]
fn random_messages_disturb_nobody_and_leak_nothing() {
    let scenario = World::with_players(4).params(|params| params.with_max_pause(ms(100)));
    let (mut world, _) = with_cheat(scenario);
    world.play(&Script::random(4, secs(10), 1));
    let mut rng = Rng::new(1);
    for role in [CHEAT, Role::Spectator].repeat(60) {
        let puppet = Puppet::join(&mut world, role, 0);
        for _ in 0..20 {
            // Small numbers make most messages well-formed. Seat 0 never leaves or plays.
            let mut message = rng.seed().map(|byte| if byte < 200 { byte % 2 } else { 3 });
            let [tag, channel, ..] = rng.seed();
            message[0] = Some(9 + tag % 20).filter(|tag| *tag != 16).unwrap_or(12);
            let channel = [MAIN, MAIN, HISTORY, SNAPSHOTS][usize::from(channel % 4)];
            puppet.send(&mut world, channel, &message);
        }
        world.run(ms(30));
    }
    world.finish();
    world.run(secs(130));
    assert_eq!(world.relay(0).load(), relay_server::Load::default());
}

#[test]
fn epochs_cannot_pile_up_records_until_they_fit_into_no_message() {
    use frame_sync_proto::internal::{Entry, Put, SealKey};

    let secret = frame_sync_proto::Secret::from_text(test_kit::SECRET).unwrap();
    for (records, moves) in [(4000, true), (300_000, false)] {
        let (mut world, role) = (
            World::with_players(1).relays(2).empty(),
            Role::Player(Seat(0)),
        );
        let mut here = Puppet::join(&mut world, role, 0);
        here.run(&mut world, secs(1));
        // The log that very many elections in one pause would leave.
        let replica = here.replica.as_mut().unwrap();
        let record = Vec::new().put(&Entry::Heartbeat).repeat(records);
        replica.push_records(0, &record).unwrap();
        replica.seal_with(&mut SealKey::new(&secret));
        let mut there = here.redial(&mut world, role, 1);
        there.campaign(&mut world, secs(1));
        assert_eq!(there.welcome.is_some(), moves);
    }
}
