//! Thousands of players who say what a real client says, and keep neither a log nor a game.
//!
//! A real client costs more than the relay spends on it, so one core of them could not fill a relay.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::time::Instant;

use frame_sync_proto::internal::transport::{self, MAIN};
use frame_sync_proto::internal::{
    Attach, ChecksumReport, Down, Entrance, Holder, Index, Malformed, Notice, Order, OrderKind,
    Position, Reader, Request, Status, VERSION, Voucher, Welcome, Wire,
};
use frame_sync_proto::{Frame, Params, RefusalKind};
use fsp::sim::Rng;
use fsp::{Channel, ConnectionId, Endpoint, Event, MAX_DATAGRAM, Node, Path, Transmit};

use super::ours;
use super::players::{MAX_PLAYERS, SEATS};
use super::swarm::address_of;
use crate::error::Result;
use crate::workload::{COMMAND_BYTES, COMMANDS_PER_SECOND, poisson_gap};

/// What the players of one match work out once between them.
struct Table {
    params: Params,
    end: Position,
    /// The last checksum frame, and the tag of its chain.
    checked: (Frame, [u8; 4]),
}

pub(super) struct Crowd {
    endpoint: Endpoint,
    relay: SocketAddr,
    /// Each player's connection and next frame. A connection's index is its player's.
    players: Vec<(ConnectionId, Frame)>,
    tables: Vec<Option<Table>>,
    /// The matches that the relay had no room for.
    refused: BTreeSet<usize>,
    rng: Rng,
    /// The next command of anyone.
    due: Instant,
    incoming: Vec<u8>,
    outgoing: Vec<u8>,
    pub(super) fault: Option<String>,
}

impl Crowd {
    pub(super) fn new(now: Instant, relay: SocketAddr) -> Result<Self> {
        let mut rng = Rng::new(0);
        let config = transport::config().max_connections(MAX_PLAYERS);
        Ok(Self {
            endpoint: Endpoint::client(config, rng.seed())?,
            relay,
            players: Vec::new(),
            tables: Vec::new(),
            refused: BTreeSet::new(),
            rng,
            due: now,
            incoming: Vec::new(),
            outgoing: Vec::new(),
            fault: None,
        })
    }

    pub(super) fn add_player(&mut self, now: Instant) -> Result<()> {
        let index = self.players.len();
        let ticket = ours::ticket(self.relay, index / SEATS, index % SEATS)?;
        // The endpoint takes the player's own address for its peer's, and so names it in each path.
        let alias = SocketAddr::from((address_of(index), self.relay.port()));
        let id = self
            .endpoint
            .connect(now, &[alias], &transport::credentials(&ticket))?;
        if id.index() != index {
            return Err(
                "players began to lose their connections while others were still joining".into(),
            );
        }
        self.players.push((id, Frame(0)));
        self.tables.resize_with(index / SEATS + 1, || None);
        let attach = Attach {
            instance: None,
            holder: Holder {
                id: self.rng.next_u64(),
                generation: 0,
            },
            position: None,
        };
        self.say(now, id, &Request::Hello { version: VERSION });
        self.say(now, id, &Request::Attach(attach));
        Ok(())
    }

    /// How many frames each player of the matches that were let in has got.
    pub(super) fn frames(&self) -> impl Iterator<Item = u64> {
        self.players
            .iter()
            .filter(|(id, _)| !self.is_refused(*id))
            .map(|(_, next)| next.0.into())
    }

    fn is_refused(&self, id: ConnectionId) -> bool {
        self.refused.contains(&(id.index() / SEATS))
    }

    fn say<'a>(&mut self, now: Instant, id: ConnectionId, message: &impl Wire<'a>) {
        self.outgoing.clear();
        message.write(&mut self.outgoing);
        if let Err(error) = self.endpoint.send(now, id, MAIN, &self.outgoing) {
            self.fault.get_or_insert_with(|| error.to_string());
        }
    }

    fn take_events(&mut self, now: Instant) {
        while let Some(event) = self.endpoint.poll_event() {
            match event {
                Event::Readable(id) => self.read(now, id),
                Event::Closed(id, why) if !self.is_refused(id) => {
                    self.fault = Some(why.to_string())
                }
                _ => {}
            }
        }
    }

    fn read(&mut self, now: Instant, id: ConnectionId) {
        let mut message = std::mem::take(&mut self.incoming);
        while self.endpoint.recv(id, MAIN, &mut message) {
            match Reader::new(&message).get() {
                Ok(Down::Frame { body, .. }) => self.on_frame(now, id, body),
                Ok(Down::Notice(notice)) => self.on_notice(now, id, notice),
                Err(Malformed(why)) => self.fault = Some(why.into()),
            }
        }
        while self.endpoint.recv(id, Channel::DATAGRAM, &mut message) {}
        self.incoming = message;
    }

    fn on_notice(&mut self, now: Instant, id: ConnectionId, notice: Notice<'_>) {
        match notice {
            Notice::Welcome(welcome) => self.on_welcome(now, id, &welcome),
            Notice::Status(Status::Declined(why)) if why.kind() == RefusalKind::Full => {
                self.refused.insert(id.index() / SEATS);
            }
            other => self.fault = Some(format!("{other:?}")),
        }
    }

    fn on_welcome(&mut self, now: Instant, id: ConnectionId, welcome: &Welcome) {
        if let Entrance::Continue(end) = welcome.resume.entrance {
            self.tables[id.index() / SEATS].get_or_insert_with(|| Table {
                params: welcome.setup.params().clone(),
                end,
                checked: Default::default(),
            });
        }
        let epoch = welcome.epoch;
        self.say(now, id, &Request::Seated { epoch });
        self.say(now, id, &Request::Ready { data: &[] });
    }

    fn on_frame(&mut self, now: Instant, id: ConnectionId, body: &[u8]) {
        let Some(table) = &mut self.tables[id.index() / SEATS] else {
            return;
        };
        let next = &mut self.players[id.index()].1;
        let frame = std::mem::replace(next, next.next());
        if frame == table.end.next {
            table.end = table.end.after(body);
            if table.params.is_checksum_frame(frame) {
                table.checked = (frame, table.end.chain.tag());
            }
        }
        // Games reach a checksum frame at different moments, so the seats take turns.
        let (checked, chain) = table.checked;
        if frame.0 == checked.0 + (id.index() % SEATS) as u32 {
            let checksum = Request::Checksum(ChecksumReport {
                frame: checked,
                chain,
                voucher: Voucher {
                    checksum: u64::from(u32::from_be_bytes(chain)) << 32,
                    state: None,
                },
                can_donate: false,
            });
            let progress = Request::Progress {
                acked: Index {
                    next: frame,
                    records: 0,
                },
                executed: frame,
            };
            self.say(now, id, &checksum);
            self.say(now, id, &progress);
        }
    }

    fn give_commands(&mut self, now: Instant) {
        while self.due <= now && !self.players.is_empty() {
            let count = self.players.len();
            self.due += poisson_gap(&mut self.rng, COMMANDS_PER_SECOND * count as f64);
            let (id, next) = self.players[self.rng.below(count as u64) as usize];
            let order = Order {
                kind: OrderKind::default(),
                payload: &[0; COMMAND_BYTES],
            };
            if next > Frame(0) {
                self.say(now, id, &order);
            }
        }
    }
}

impl Node for Crowd {
    fn receive(&mut self, now: Instant, path: Path, datagram: &mut [u8]) {
        if let Some(player) = path.local {
            let alias = SocketAddr::from((player, self.relay.port()));
            self.endpoint.receive(now, alias.into(), datagram);
            self.take_events(now);
        }
    }

    fn poll_transmit(&mut self, now: Instant, buffer: &mut [u8; MAX_DATAGRAM]) -> Option<Transmit> {
        self.give_commands(now);
        let Some(Transmit { path, len, .. }) = self.endpoint.poll_transmit(now, buffer) else {
            self.take_events(now);
            return None;
        };
        let player = path.remote.ip();
        Some(Transmit::new(Path::new(self.relay, Some(player)), len))
    }

    fn prefetch(&self, datagrams: &[&[u8]]) {
        self.endpoint.prefetch(datagrams);
    }

    fn next_deadline(&self) -> Option<Instant> {
        let command = (!self.players.is_empty()).then_some(self.due);
        command
            .into_iter()
            .chain(self.endpoint.next_deadline())
            .min()
    }
}
