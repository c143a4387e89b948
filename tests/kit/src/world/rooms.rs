//! The members of rooms in a [`World`].

use frame_sync_client::{Error, Room, RoomConfig, RoomEntry, RoomEvent};
use fsp::sim::HostId;

use super::World;
use super::host::Host;
use super::visitor::Visitor;

impl World {
    /// The settings of a member of the test game's rooms, with all the relays.
    pub fn room_config(&self, label: &str) -> RoomConfig {
        let relays = (0..self.machines.len()).map(|relay| self.relay_address(relay).to_string());
        relays.fold(RoomConfig::new("game", "1").label(label), RoomConfig::relay)
    }

    /// Has a player come to a room, from an address of their own.
    pub fn visit(&mut self, entry: RoomEntry<'_>, config: RoomConfig) -> Result<HostId, Error> {
        self.visit_from(self.visitors.len() as u16, entry, config)
    }

    /// The same from the address of that number, which others may share.
    pub fn visit_from(
        &mut self,
        address: u16,
        entry: RoomEntry<'_>,
        config: RoomConfig,
    ) -> Result<HostId, Error> {
        let (room, node) =
            Room::without_socket(entry, config, self.network.now(), self.rng.seed())?;
        let ([high, low], port) = (address.to_be_bytes(), 1024 + self.visitors.len() as u16);
        let link = self.scenario.link.clone();
        let id = self
            .network
            .add_host(([172, 16, high, low], port).into(), link);
        let (mut host, events) = (Host::new(id, Some(node)), Vec::new());
        host.flush(&mut self.network);
        self.visitors
            .insert(id.index(), Visitor { host, room, events });
        Ok(id)
    }

    /// A visitor's room, to read.
    pub fn room(&self, visitor: HostId) -> &Room {
        &self.visitors[&visitor.index()].room
    }

    /// The same, to call on.
    #[track_caller]
    pub fn room_mut(&mut self, visitor: HostId) -> &mut Room {
        &mut self.visitor_mut(visitor).room
    }

    /// Every event of a visitor's room.
    pub fn room_events(&self, visitor: HostId) -> impl DoubleEndedIterator<Item = &RoomEvent> {
        let events = self.visitors[&visitor.index()].events.iter();
        events.map(|(_, event)| event)
    }

    /// Kills a visitor's process without warning.
    pub fn kill_visitor(&mut self, visitor: HostId) {
        self.note(format!("* visitor {} is killed", visitor.index()));
        self.visitor_mut(visitor).host.node = None;
    }

    /// Keeps a visitor and one relay from hearing each other, or lets them again.
    pub fn set_visitor_blocked(&mut self, visitor: HostId, relay: usize, blocked: bool) {
        let relay = self.machines[relay].host.id;
        self.network.set_blocked(visitor, relay, blocked);
        self.network.set_blocked(relay, visitor, blocked);
    }

    #[track_caller]
    fn visitor_mut(&mut self, visitor: HostId) -> &mut Visitor {
        let visitor = self.visitors.get_mut(&visitor.index());
        visitor.expect("the host has no visitor")
    }
}
