//! One client's place on the network, and its game.

use std::fmt;
use std::net::SocketAddr;
use std::time::Duration;

use frame_sync_client::ClientNode;
use frame_sync_proto::{Role, Ticket};
use fsp::sim::{Link, Network, Wake};

use super::host::Host;
use crate::Bot;

/// One run of a client in a [`World`](super::World).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ClientId(pub(super) usize);

pub(super) struct Device {
    pub(super) id: ClientId,
    pub(super) host: Host<ClientNode>,
    pub(super) bot: Bot,
    pub(super) ticket: Ticket,
    pub(super) link: Link,
    /// How many cuts are in force in each direction.
    pub(super) cuts: [i32; 2],
    pub(super) moves: u8,
    pub(super) hidden_until: Duration,
}

impl Device {
    pub(super) fn deliver(&mut self, network: &mut Network, wake: Wake) {
        self.host.deliver(network, wake);
    }

    pub(super) fn update(&mut self, network: &mut Network) {
        if self.host.is_running() && network.elapsed() >= self.hidden_until {
            self.bot.update(self.host.now(network), network.elapsed());
            self.hidden_until = network.elapsed() + self.bot.update_took;
            self.host.flush(network);
        }
    }

    pub(super) fn standing(&self) -> String {
        let Bot { client, game, .. } = &self.bot;
        let life = if self.host.node.is_some() {
            "alive"
        } else {
            "dead"
        };
        let open = self
            .bot
            .sent()
            .iter()
            .filter(|sent| sent.outcome.is_none())
            .count();
        let (state, frame, corrupt) = (client.state(), game.frame(), game.is_corrupt());
        let (live, settled) = (self.bot.is_live(), self.bot.is_settled());
        format!(
            "{life}, {state:?}, at {frame:?}, {open} commands open, corrupt: {corrupt}, live: {live}, settled: {settled}"
        )
    }

    pub(super) fn match_id(&self) -> &str {
        self.ticket.claims().params().match_id()
    }

    /// Alive, and neither turned away nor gone of its own will.
    pub(super) fn is_in(&self) -> bool {
        // Without a final outcome, the end that a client saw may have been of a fork.
        let is_final = self
            .bot
            .outcome()
            .is_some_and(|told| told.kind != frame_sync_proto::OutcomeKind::Unknown);
        let is_confirmed = is_final && self.bot.client.state() == frame_sync_client::State::Ended;
        self.host.node.is_some() && (is_confirmed || !self.bot.is_over())
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.ticket.claims().role() {
            Role::Player(seat) => write!(f, "#{} seat {seat}", self.id.0),
            role => write!(f, "#{} {role:?}", self.id.0),
        }
    }
}

pub(super) fn address(id: ClientId, moves: u8) -> SocketAddr {
    let [high, low] = (id.0 as u16).to_be_bytes();
    ([10, moves, high, low], 50_000).into()
}
