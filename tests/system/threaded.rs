//! The client with its own socket and thread, in real time.

use std::thread;
use std::time::{Instant, SystemTime};

use frame_sync_client::{Claims, Client, Config, Error, Event, Params, State};
use frame_sync_proto::Secret;
use fsp::{Driver, Handle};
use relay_server::Relay;
use test_kit::{Bot, Game, Link, Role, SECRET, Seat, ms, secs};

fn ticket(relay: &str, seat: u8) -> String {
    let params = Params::new("threaded", 2).with_checksum_interval(ms(200));
    let claims = Claims::new(
        params,
        Role::Player(Seat(seat)),
        [relay],
        SystemTime::now() + secs(600),
    );
    claims
        .sign(&Secret::from_text(SECRET).unwrap())
        .unwrap()
        .as_str()
        .into()
}

#[track_caller]
fn play_until(bots: &mut [Bot], done: impl Fn(&[Bot]) -> bool) {
    let began = Instant::now();
    while !done(bots) {
        assert!(
            began.elapsed() < secs(90),
            "{:?}",
            bots.iter().map(Bot::events).collect::<Vec<_>>()
        );
        bots.iter_mut()
            .for_each(|bot| bot.update(Instant::now(), began.elapsed()));
        thread::sleep(ms(4));
    }
}

#[test]
fn a_dropped_client_keeps_its_seat_and_one_that_leaves_does_not() {
    let driver = Driver::bind(([127, 0, 0, 1], 0).into()).unwrap();
    let name = format!("localhost:{}", driver.local_addr().unwrap().port());
    let config = relay_server::Config::new(Secret::from_text(SECRET).unwrap());
    let relay = Relay::new(config, Instant::now(), SystemTime::now(), [1; 32]).unwrap();
    let _relay = Handle::spawn(driver, relay).unwrap();
    let join = |seat| {
        let config = Config::default().connect_timeout(secs(60));
        Bot::new(
            Client::join(&ticket(&name, seat), config).unwrap(),
            Game::default(),
        )
    };
    let mut bots = vec![join(0), join(1)];
    bots[0].client.set_link(Link::wifi());
    bots[1].client.send(b"before").unwrap();
    play_until(&mut bots, |bots| {
        bots.iter().all(|bot| bot.executed().len() == 1)
    });

    bots.pop();
    bots.push(join(1));
    bots[1].client.send(b"after").unwrap();
    play_until(&mut bots, |bots| {
        bots.iter().all(|bot| bot.executed().len() == 2)
    });

    bots.pop().unwrap().client.leave();
    play_until(&mut bots, |bots| {
        bots[0].game.frame_of("Left { seat: Seat(1) }").is_some()
    });
    bots[0].client.finish(b"won").unwrap();
    play_until(&mut bots, |bots| bots[0].client.state() == State::Ended);
}

#[test]
fn a_relay_that_never_answers_is_named() {
    let silent = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    let name = silent.local_addr().unwrap().to_string();
    let client = Client::join(
        &ticket(&name, 0),
        Config::default().connect_timeout(ms(200)),
    )
    .unwrap();
    let mut bots = [Bot::new(client, Game::default())];
    play_until(&mut bots, |bots| bots[0].failure().is_some());
    assert!(matches!(
        bots[0].events(),
        [(_, Event::Failed(Error::Unreachable { .. }))]
    ));
    assert!(bots[0].failure().unwrap().to_string().contains(&name));
}
