//! One player's place in a room, and on the network.

use std::time::Duration;

use frame_sync_client::{ClientNode, Room, RoomEvent};

use super::host::Host;

/// One player's [`Room`], on a host of its own.
pub(super) struct Visitor {
    pub(super) host: Host<ClientNode>,
    pub(super) room: Room,
    pub(super) events: Vec<(Duration, RoomEvent)>,
}

impl Visitor {
    pub(super) fn update(&mut self, at: Duration) {
        let events = std::iter::from_fn(|| self.room.poll_event());
        self.events.extend(events.map(|event| (at, event)));
    }
}
