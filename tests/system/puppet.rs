//! A ticket holder that says whatever its test tells it to.

use std::net::SocketAddr;
use std::time::Duration;

pub(crate) use frame_sync_proto::internal::transport::{HISTORY, MAIN, SNAPSHOTS};
use frame_sync_proto::internal::{
    Attach, Down, Entrance, Fetch, Head, Holder, Notice, Offer, Position, Promise, Put, Reader,
    Replica, Request, VERSION, Welcome, transport,
};
use frame_sync_proto::{RefusalKind, Secret};
use fsp::sim::HostId;
use fsp::{Cause, Channel, ConnectionId, Endpoint, Event};
use test_kit::{Link, Role, SECRET, World, ms, secs};

/// One connection to one relay.
pub(crate) struct Puppet {
    pub(crate) host: HostId,
    id: ConnectionId,
    pub(crate) welcome: Option<Welcome>,
    pub(crate) replica: Option<Replica>,
    /// The history that the relay last asked for.
    pub(crate) fetch: Option<Fetch>,
    /// The code and reason that the relay hung up with.
    pub(crate) closed: Option<(u16, String)>,
}

pub(crate) fn offer(head: Option<Head>) -> Offer {
    Offer {
        rank: 0,
        willing: true,
        planned: false,
        promised: None,
        head,
        pass: None,
    }
}

impl Puppet {
    /// Dials a relay with a ticket to the world's match, and says nothing.
    pub(crate) fn silent(world: &mut World, role: Role, relay: usize) -> Self {
        let claims = world.claims(world.params().clone(), role);
        let ticket = claims.sign(&Secret::from_text(SECRET).unwrap()).unwrap();
        let (credentials, config) = (transport::credentials(&ticket), transport::config());
        let seed = fsp::sim::Rng::new(world.elapsed().as_nanos() as u64).seed();
        let host = world.add_endpoint(Endpoint::client(config, seed).unwrap(), Link::lan());
        let addresses: [SocketAddr; 1] = [world.relay_address(relay)];
        let id = world.on_endpoint(host, |endpoint, now| {
            endpoint.connect(now, &addresses, &credentials).unwrap()
        });
        world.run(ms(20));
        Self {
            host,
            id,
            welcome: None,
            replica: None,
            fetch: None,
            closed: None,
        }
    }

    /// Dials a relay and says hello.
    pub(crate) fn dial(world: &mut World, role: Role, relay: usize) -> Self {
        let puppet = Self::silent(world, role, relay);
        puppet.say(world, &Request::Hello { version: VERSION });
        puppet
    }

    /// Takes its place in the match without a log, and is ready.
    pub(crate) fn join(world: &mut World, role: Role, relay: usize) -> Self {
        let mut puppet = Self::dial(world, role, relay);
        puppet.say(world, &Request::Attach(puppet.attachment()));
        puppet.run(world, ms(20));
        puppet.say(world, &Request::Ready { data: &[] });
        puppet
    }

    /// A new connection that has this one's log.
    pub(crate) fn redial(&self, world: &mut World, role: Role, relay: usize) -> Self {
        Self {
            replica: self.replica.clone(),
            ..Self::dial(world, role, relay)
        }
    }

    pub(crate) fn head(&self) -> Head {
        self.replica.as_ref().and_then(Replica::head).unwrap()
    }

    pub(crate) fn end(&self) -> Position {
        self.replica.as_ref().unwrap().log.end()
    }

    pub(crate) fn attachment(&self) -> Attach {
        Attach {
            instance: self.replica.as_ref().map(|r| r.setup.instance()),
            holder: Holder {
                id: 1,
                generation: 0,
            },
            position: self.replica.as_ref().map(|r| r.log.end()),
        }
    }

    pub(crate) fn refusal(&self) -> Option<RefusalKind> {
        RefusalKind::from_code(self.closed.as_ref()?.0)
    }

    pub(crate) fn say(&self, world: &mut World, request: &Request<'_>) {
        self.say_on(world, MAIN, request);
    }

    pub(crate) fn say_on(&self, world: &mut World, channel: Channel, request: &Request<'_>) {
        self.send(world, channel, Vec::new().put(request));
    }

    pub(crate) fn send(&self, world: &mut World, channel: Channel, bytes: &[u8]) {
        let _ = world.on_endpoint(self.host, |endpoint, now| {
            endpoint.send(now, self.id, channel, bytes)
        });
    }

    pub(crate) fn hang_up(&self, world: &mut World, code: u16) {
        world.on_endpoint(self.host, |endpoint, _| endpoint.close(self.id, code, ""));
    }

    /// Lets `time` pass, keeping its log and ignoring all else.
    pub(crate) fn run(&mut self, world: &mut World, time: Duration) {
        self.react(world, time, |_, _, _| {});
    }

    /// Lets `time` pass, and has `on_notice` answer what the relay says.
    pub(crate) fn react(
        &mut self,
        world: &mut World,
        time: Duration,
        mut on_notice: impl FnMut(&Self, &mut World, &Notice<'_>),
    ) {
        let (end, mut message) = (world.elapsed() + time, Vec::new());
        while world.elapsed() < end {
            world.run(ms(5));
            for channel in [MAIN, HISTORY, SNAPSHOTS] {
                while world.on_endpoint(self.host, |e, _| e.recv(self.id, channel, &mut message)) {
                    let down = Reader::new(&message).get().unwrap();
                    self.take(world, &down);
                    if let Down::Notice(notice) = &down {
                        on_notice(self, world, notice);
                    }
                }
            }
            while let Some(event) = world.on_endpoint(self.host, |e, _| e.poll_event()) {
                if let Event::Closed(_, disconnect) = event
                    && let Cause::Peer { code, reason, .. } = disconnect.cause()
                {
                    self.closed = Some((*code, reason.clone()));
                }
            }
        }
    }

    /// Offers its head and promises every epoch, until it is welcomed or `time` has passed.
    pub(crate) fn campaign(&mut self, world: &mut World, time: Duration) {
        let end = world.elapsed() + time;
        while self.welcome.is_none() && world.elapsed() < end {
            self.say(world, &Request::Offer(offer(Some(self.head()))));
            self.react(world, secs(1) / 20, |puppet, world, notice| {
                if let Notice::Propose { ballot, .. } = notice {
                    let promise = Promise {
                        epoch: ballot.epoch,
                        attach: puppet.attachment(),
                        head: Some(puppet.head()),
                        tail: None,
                    };
                    puppet.say(world, &Request::Promise(promise));
                }
            });
        }
    }

    fn take(&mut self, world: &mut World, down: &Down<'_>) {
        match down {
            Down::Frame { seal, body } => {
                let replica = self.replica.as_mut().unwrap();
                replica.push(body).unwrap();
                seal.iter().for_each(|seal| replica.set_seal(*seal));
            }
            Down::Notice(Notice::Welcome(welcome)) => {
                let (setup, epoch) = (welcome.setup.clone(), welcome.epoch);
                let old = self.replica.take();
                self.replica = Some(match welcome.resume.entrance.clone() {
                    Entrance::Continue(at) => old.unwrap_or(Replica::at(setup, at)),
                    Entrance::Unsealed(at) => Replica::at(setup, at),
                    Entrance::Sealed(sealed) => Replica::from_sealed(setup, sealed),
                });
                self.welcome = Some(welcome.clone());
                self.say(world, &Request::Seated { epoch });
            }
            Down::Notice(Notice::Records {
                offset,
                entries,
                seal,
            }) => {
                let replica = self.replica.as_mut().unwrap();
                replica.push_records(*offset as usize, entries).unwrap();
                replica.set_seal(*seal);
            }
            Down::Notice(Notice::Dismissed(refusal)) => {
                self.closed = Some((refusal.kind().code(), refusal.message().into()))
            }
            Down::Notice(Notice::Fetch(fetch)) => self.fetch = Some(*fetch),
            Down::Notice(_) => {}
        }
    }
}
