//! The client with its own socket and thread, in real time.

use std::thread;
use std::time::{Duration, Instant, SystemTime};

use frame_sync_client::{Claims, Client, Config, Error, Event, Params, State};
use frame_sync_proto::Secret;
use fsp::{Driver, Handle, MAX_DATAGRAM, Node, Path, Transmit};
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
pub(crate) fn play_until(bots: &mut [Bot], done: impl Fn(&[Bot]) -> bool) {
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

/// A relay that hears nothing until a given time.
struct Fading(Relay, Instant);

impl Node for Fading {
    fn receive(&mut self, now: Instant, path: Path, datagram: &mut [u8]) {
        if now >= self.1 {
            self.0.receive(now, path, datagram);
        }
    }

    fn poll_transmit(&mut self, now: Instant, buffer: &mut [u8; MAX_DATAGRAM]) -> Option<Transmit> {
        self.0.poll_transmit(now, buffer)
    }

    fn next_deadline(&self) -> Option<Instant> {
        self.0.next_deadline()
    }
}

/// A relay on loopback, for one duel.
pub(crate) struct Loopback {
    name: String,
    relay: Handle<Fading>,
}

impl Loopback {
    pub(crate) fn new() -> Self {
        let driver = Driver::bind(([127, 0, 0, 1], 0).into()).unwrap();
        let name = format!("localhost:{}", driver.local_addr().unwrap().port());
        let config = relay_server::Config::new(Secret::from_text(SECRET).unwrap());
        let relay = Relay::new(config, Instant::now(), SystemTime::now(), [1; 32]).unwrap();
        let relay = Handle::spawn(driver, Fading(relay, Instant::now())).unwrap();
        Self { name, relay }
    }

    fn join(&self, seat: u8) -> Bot {
        let config = Config::default().connect_timeout(secs(60));
        let client = Client::join(&ticket(&self.name, seat), config).unwrap();
        Bot::new(client, Game::default())
    }

    /// Both players, once the match has begun.
    pub(crate) fn playing(&self) -> Vec<Bot> {
        let mut bots = vec![self.join(0), self.join(1)];
        play_until(&mut bots, |bots| bots.iter().all(Bot::is_live));
        bots
    }

    pub(crate) fn fade(&self, time: Duration) {
        self.relay.with(|relay| relay.1 = Instant::now() + time);
    }
}

#[test]
fn a_dropped_client_keeps_its_seat_and_one_that_leaves_does_not() {
    let relay = Loopback::new();
    let join = |seat| relay.join(seat);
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

#[test]
fn on_an_open_relay_a_name_gives_no_seat_and_a_ticket_does() {
    let address = ([127, 0, 0, 1], 0).into();
    let server = relay_server::Server::bind(address, relay_server::Config::open()).unwrap();
    let join = || {
        let (relay, params) = (server.local_addr().to_string(), Params::new("room", 2));
        let client = Client::join_open(&relay, params, "Player", Config::default());
        Bot::new(client.unwrap(), Game::default())
    };
    let mut bots = vec![join(), join()];
    play_until(&mut bots, |bots| bots.iter().all(Bot::is_live));

    let ticket = bots.pop().unwrap().client.ticket().unwrap();
    bots.push(join());
    play_until(&mut bots, |bots| bots[1].failure().is_some());
    assert!(
        bots[1]
            .failure()
            .unwrap()
            .to_string()
            .contains("seats are taken")
    );

    let client = Client::join(ticket.as_str(), Config::default()).unwrap();
    bots[1] = Bot::new(client, Game::default());
    play_until(&mut bots, |bots| bots.iter().all(Bot::is_live));
}
