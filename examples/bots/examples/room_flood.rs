//! `room_flood PORT SECONDS`: makes rooms and guesses codes on a relay on loopback as fast as it
//! answers, from 700 loopback addresses. `.ci/checks/room-flood` runs it. Linux only.

use std::collections::BTreeMap;
use std::error::Error;
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::time::{Duration, Instant};

use frame_sync_proto::internal::{
    Enter, List, Profile, Put, RelayName, RoomRequest, RoomSettings, VERSION, Way, close_code,
    transport,
};
use frame_sync_proto::{Params, RefusalKind, RoomCode, Secret};
use fsp::{Cause, Credentials, Endpoint, Entropy, Event, MAX_DATAGRAM, Node};

const ADDRESSES: u32 = 700;
/// How many tries are under way at once.
const WINDOW: usize = 64;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// One connection that asks for one room, and then walks away from it.
struct Try {
    socket: UdpSocket,
    endpoint: Endpoint,
    what: &'static str,
}

impl Try {
    fn new(number: u32, relay: SocketAddr, random: &mut Entropy) -> Result<Self> {
        let address = Ipv4Addr::from_bits(0x7f01_0001 + number / 2 % ADDRESSES);
        let socket = UdpSocket::bind((address, 0))?;
        socket.set_nonblocking(true)?;
        let (mut endpoint, now) = (
            Endpoint::client(transport::config(), random.bytes())?,
            Instant::now(),
        );
        let id = endpoint.connect(now, &[relay], &Credentials::keyless())?;
        let (what, way) = if number.is_multiple_of(2) {
            let params = Params::new("flood", 128).with_data("x".repeat(400));
            let (drop_in, locked) = (false, false);
            (
                "make",
                Way::Create(RoomSettings {
                    params,
                    drop_in,
                    locked,
                }),
            )
        } else {
            let code = Some(RoomCode::derive(
                &Secret::from_key(b"guess"),
                random.number(),
            ));
            let (ticket, memory) = (None, None);
            (
                "guess",
                Way::Join {
                    code,
                    ticket,
                    memory,
                },
            )
        };
        let enter = RoomRequest::Enter(Enter {
            token: random.bytes(),
            game: "flood".into(),
            build: String::new(),
            profile: Profile::default(),
            watches: false,
            relays: List(RelayName::parse(&relay.to_string()).into_iter().collect()),
            way,
        });
        for request in [RoomRequest::Hello { version: VERSION }, enter] {
            endpoint.send(now, id, transport::MAIN, Vec::new().put(&request))?;
        }
        Ok(Self {
            socket,
            endpoint,
            what,
        })
    }

    /// Gives the relay's answer, once there is one.
    fn turn(&mut self) -> Option<&'static str> {
        let (mut buffer, now) = ([0; MAX_DATAGRAM], Instant::now());
        while let Ok((len, from)) = self.socket.recv_from(&mut buffer) {
            self.endpoint.receive(now, from.into(), &mut buffer[..len]);
        }
        let mut answer = None;
        while let Some(event) = self.endpoint.poll_event() {
            answer = answer.or(match event {
                Event::Readable(id) => {
                    self.endpoint.abort(id, close_code::SWITCHING, "");
                    Some("entered")
                }
                Event::Closed(_, end) => Some(match end.cause() {
                    Cause::Peer { code, .. } | Cause::Refused { code, .. } => {
                        RefusalKind::from_code(*code).map_or("closed", RefusalKind::name)
                    }
                    _ => "unanswered",
                }),
                _ => None,
            });
        }
        while let Some(transmit) = self.endpoint.poll_transmit(now, &mut buffer) {
            let _ = self
                .socket
                .send_to(&buffer[..transmit.len], transmit.path.remote);
        }
        answer
    }
}

fn main() -> Result<()> {
    let argument = |index| {
        std::env::args()
            .nth(index)
            .ok_or("usage: room_flood PORT SECONDS")
    };
    let relay = SocketAddr::from((Ipv4Addr::LOCALHOST, argument(1)?.parse()?));
    let end = Instant::now() + Duration::from_secs(argument(2)?.parse::<u8>()?.into());
    let (mut random, mut number) = (Entropy::new(&fsp::random_seed()?), 0);
    let (mut tries, mut answers) = (Vec::new(), BTreeMap::new());
    while Instant::now() < end {
        while tries.len() < WINDOW {
            tries.push(Try::new(number, relay, &mut random)?);
            number += 1;
        }
        tries.retain_mut(|it| {
            let answer = it.turn();
            answer
                .inspect(|answer| *answers.entry((it.what, *answer)).or_insert(0) += 1)
                .is_none()
        });
        std::thread::sleep(Duration::from_millis(2));
    }
    for ((what, answer), count) in answers {
        println!("{what} {answer} {count}");
    }
    Ok(())
}
