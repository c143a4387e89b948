//! Members who do not follow the protocol, or who do anything at any time.

use frame_sync_proto::internal::{
    Ask, Enter, List, Profile, Put, RelayName, RoomRequest, RoomSettings, Text, VERSION, Way,
    transport,
};
use fsp::{ConnectionId, Credentials, Endpoint};
use test_kit::{Link, Rng, Seat, ms};

use super::*;

/// A connection that has greeted the relay, and speaks by hand.
struct Raw(HostId, ConnectionId);

impl Raw {
    fn new(world: &mut World, seed: u8) -> Self {
        let endpoint = Endpoint::client(transport::config(), [seed; 32]).unwrap();
        let (host, relay) = (
            world.add_endpoint(endpoint, Link::lan()),
            world.relay_address(0),
        );
        let connect = |it: &mut Endpoint, now| it.connect(now, &[relay], &Credentials::keyless());
        let raw = Self(host, world.on_endpoint(host, connect).unwrap());
        raw.send(world, &encode(&RoomRequest::Hello { version: VERSION }));
        raw
    }

    fn send(&self, world: &mut World, bytes: &[u8]) {
        let _ = world.on_endpoint(self.0, |it, now| {
            it.send(now, self.1, transport::MAIN, bytes)
        });
    }
}

fn encode(request: &RoomRequest) -> Vec<u8> {
    Vec::new().put(request).clone()
}

fn entry(token: u8, way: Way) -> Vec<u8> {
    encode(&RoomRequest::Enter(Enter {
        token: [token; 16],
        game: "game".into(),
        build: "1".into(),
        profile: Profile::default(),
        watches: false,
        relays: List(vec![RelayName::parse("r:1").unwrap()]),
        way,
    }))
}

fn creation(token: u8) -> Vec<u8> {
    let (params, drop_in, locked) = (Params::new("any", 4), true, false);
    entry(
        token,
        Way::Create(RoomSettings {
            params,
            drop_in,
            locked,
        }),
    )
}

#[test]
fn altered_messages_harm_no_other_room_and_leave_nothing_behind() {
    let mut world = scenario().limits(|it| it.empty_timeout = secs(5)).empty();
    let all = gather(&mut world, 2, 2);
    let mut rng = Rng::new(1);
    for token in 0..120 {
        let asks = [
            Ask::Params(Params::new("any", 128)),
            Ask::Seat(Some(Seat(127))),
            Ask::Start { round: 0 },
            Ask::Ready {
                round: 1,
                is_ready: true,
            },
            Ask::Seat(None),
            Ask::Start { round: 1 },
        ];
        let asks = (1..)
            .zip(asks)
            .map(|(number, ask)| encode(&RoomRequest::Ask { number, ask }));
        let mut messages: Vec<_> = [creation(token)].into_iter().chain(asks).collect();
        let victim = &mut messages[rng.next_u64() as usize % 10 % 7];
        let place = rng.next_u64() as usize % victim.len();
        victim[place] = [0, 1, 127, 128, 255][rng.next_u64() as usize % 5];
        let raw = Raw::new(&mut world, token);
        messages
            .iter()
            .for_each(|message| raw.send(&mut world, message));
        world.run(ms(100));
        world.on_endpoint(raw.0, |it, _| it.abort(raw.1, 0, ""));
    }
    world.run(secs(8));
    let stats = world.relay(0).stats();
    assert!(
        stats.rooms_opened > 60 && stats.refusals[&RefusalKind::Protocol] > 10,
        "{stats:?}"
    );
    assert_eq!((stats.rooms, stats.connections), (1, 2));
    start(&mut world, &all);
}

#[test]
fn a_member_who_floods_the_chat_is_put_out() {
    let mut world = scenario().empty();
    let host = gather(&mut world, 2, 1)[0];
    let (code, ticket, memory) = (world.room(host).code(), None, None);
    let raw = Raw::new(&mut world, 1);
    raw.send(
        &mut world,
        &entry(
            1,
            Way::Join {
                code,
                ticket,
                memory,
            },
        ),
    );
    for number in 1..1000 {
        let ask = Ask::Chat(Text::new("spam").unwrap());
        raw.send(&mut world, &encode(&RoomRequest::Ask { number, ask }));
    }
    world.run(secs(2));
    assert!((100..=200).contains(&chat_of(&world, host).len()));
    assert_eq!(world.room(host).members().len(), 1);
}

#[test]
fn a_member_who_begins_anew_with_their_token_has_their_place_and_is_heard() {
    let mut world = scenario().empty();
    let host = gather(&mut world, 2, 1)[0];
    for (seed, line) in [(1, "before the reload"), (2, "after it")] {
        let (code, ticket, memory) = (world.room(host).code(), None, None);
        let way = Way::Join {
            code,
            ticket,
            memory,
        };
        let raw = Raw::new(&mut world, seed);
        raw.send(&mut world, &entry(7, way));
        world.run(secs(1));
        assert_eq!(world.room(host).members().len(), 2);
        assert!(!world.room(host).can_start());
        let (round, is_ready) = (0, true);
        let chat = Ask::Chat(Text::new(line).unwrap());
        for (number, ask) in [(1, chat), (2, Ask::Ready { round, is_ready })] {
            raw.send(&mut world, &encode(&RoomRequest::Ask { number, ask }));
        }
        world.run(secs(1));
        assert!(world.room(host).can_start());
    }
    assert_eq!(chat_of(&world, host), ["before the reload", "after it"]);
    assert_eq!(world.relay(0).stats().refusals[&RefusalKind::Replaced], 1);
}

#[test]
fn a_connection_that_lingers_or_leaves_a_large_message_unfinished_is_closed() {
    let mut world = scenario().empty();
    let [_lingering, hoarder] = [1, 2].map(|seed| Raw::new(&mut world, seed));
    hoarder.send(&mut world, &creation(2));
    world.run(ms(1100));
    assert_eq!(world.relay(0).stats().connections, 2);
    hoarder.send(&mut world, &[0; 1_000_000]);
    for _ in 0..1000 {
        world.run(ms(1));
        if world.relay(0).stats().bytes_received > 100_000 {
            break;
        }
    }
    world
        .network()
        .set_cut(hoarder.0, fsp::sim::Direction::Up, true);
    world.wait_for("no member", secs(4), |it| {
        it.relay(0).stats().room_members == 0
    });
    world.wait_for("no connection", secs(7), |it| {
        it.relay(0).stats().connections == 0
    });
}

#[test]
fn a_removed_player_cannot_take_the_room_over_by_a_copy_on_another_relay() {
    let mut world = scenario().relays(2).empty();
    let all = gather(&mut world, 2, 2);
    let ticket = start(&mut world, &all).remove(1);
    let removed = world.room(all[1]).me();
    world.room_mut(all[0]).remove(removed).unwrap();
    world.room_mut(all[0]).set_locked(true).unwrap();
    let config = world.room_config("Mallory");
    let copy = world
        .visit(RoomEntry::Rejoin(ticket.as_str()), config.clone())
        .unwrap();
    world.set_visitor_blocked(copy, 0, true);
    world.run(secs(30));
    let later = start(&mut world, &[copy]).remove(0);
    let back = world
        .visit(RoomEntry::Rejoin(later.as_str()), config)
        .unwrap();
    world.kill_relay(1);
    assert_refused(&mut world, back, RefusalKind::Denied, "locked");
    assert!(world.room(all[0]).is_host() && world.relay(0).stats().room_members == 1);
}

#[test]
fn whatever_members_do_all_end_up_seeing_one_room_with_one_player_a_seat() {
    for seed in crate::seeds(0..12) {
        let mut world = scenario().seed(seed).link(Link::lte()).empty();
        let mut rng = Rng::new(seed);
        let mut all = gather(&mut world, 4, 3);
        let code = world.room(all[0]).code().unwrap().to_string();
        for _ in 0..150 {
            let mut pick = |count: usize| rng.next_u64() as usize % count;
            all.retain(|id| world.room(*id).state() != RoomState::Closed);
            let (id, other) = (all[pick(all.len())], all[pick(all.len())]);
            let (is_in, other) = (
                |id: &&HostId| world.room(**id).code().is_some(),
                world.room(other).me(),
            );
            let is_crowd = all.iter().filter(is_in).count() > 3;
            let room = world.room_mut(id);
            let _ = match pick(12) {
                0..=2 => room.set_ready(pick(4) > 0),
                3 | 4 => room.start(),
                5 => room.take_seat(Some(Seat(pick(7) as u8)).filter(|_| pick(4) > 0)),
                6 => room.set_params(Params::new("any", 1 + pick(6))),
                7 if is_crowd => room.remove(other),
                8 if is_crowd => {
                    room.leave();
                    Ok(())
                }
                9 => {
                    world.set_visitor_blocked(id, 0, true);
                    world.after(ms(pick(6000) as u64), move |it| {
                        it.set_visitor_blocked(id, 0, false)
                    });
                    Ok(())
                }
                _ if all.len() < 7 => {
                    let config = world.room_config("").watch(pick(3) == 0);
                    world
                        .visit(RoomEntry::Join(&code), config)
                        .map(|id| all.push(id))
                        .or(Ok(()))
                }
                _ => Ok(()),
            };
            world.run(ms(pick(400) as u64));
        }
        // A host whose goodbye was lost is replaced only when the relay has missed them.
        world.run(secs(25));
        all.retain(|id| world.room(*id).state() != RoomState::Closed);
        let view = |id: &HostId| {
            let room = world.room(*id);
            (room.members(), room.host(), room.params(), room.state())
        };
        assert!(all.iter().all(|id| view(id) == view(&all[0])));
        assert_eq!(
            all.iter().filter(|id| world.room(**id).is_host()).count(),
            1
        );
        let claims = all.iter().flat_map(|id| tickets(&world, *id));
        let mut given: Vec<_> = claims
            .filter_map(|it| {
                Some((
                    it.claims().params().match_id().to_owned(),
                    it.claims().role().seat()?,
                ))
            })
            .collect();
        let count = given.len();
        given.sort();
        given.dedup();
        assert_eq!(given.len(), count, "two members had one seat of a match");
    }
}
