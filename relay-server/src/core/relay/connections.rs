//! Letting connections in, and leading what each says to its venue or to the desk.

use std::time::Duration;

use frame_sync_proto::internal::{Notice, Reader, Request};
use frame_sync_proto::{Refusal, RefusalKind};
use fsp::{ConnectionId, Disconnect};

use super::{Relay, game_of};
use crate::core::admission::{check_ticket, check_version, full, protocol};
use crate::core::context::MAIN;
use crate::core::guest::Guest;

/// How long a connection without a ticket has to ask for one.
const DESK_WAIT: Duration = Duration::from_secs(5);

impl Relay {
    /// Handles the endpoint's events, and tells whether there were any.
    pub(super) fn take_events(&mut self) -> bool {
        let mut any = false;
        while let Some(event) = self.cx.endpoint.poll_event() {
            any = true;
            match event {
                fsp::Event::Incoming(id) => self.on_incoming(id),
                fsp::Event::Readable(id) => self.on_readable(id),
                fsp::Event::Closed(id, disconnect) => self.on_closed(id, &disconnect),
                _ => {}
            }
        }
        any
    }

    fn on_incoming(&mut self, id: ConnectionId) {
        match self.admit(id) {
            Ok(slot) => {
                if self.connections.len() <= id.index() {
                    self.connections.resize(id.index() + 1, None);
                }
                self.connections[id.index()] = Some((id, slot));
                self.cx.load.connections += 1;
                self.cx.endpoint.accept(id);
            }
            Err(refusal) => {
                self.cx
                    .endpoint
                    .refuse(id, refusal.kind().code(), refusal.message());
                self.cx.count_refusal(id, refusal);
            }
        }
    }

    /// Gives the slot of the connection's venue, or `None` if it has come for a ticket.
    fn admit(&mut self, id: ConnectionId) -> Result<Option<usize>, Refusal> {
        let limit = self.cx.limits.connections;
        if self.shut {
            return Err(Refusal::new(
                RefusalKind::Draining,
                "the relay is shutting down",
            ));
        } else if self.cx.total_load().connections >= limit {
            return Err(full(&format!(
                "it has reached its limit of {limit} connections"
            )));
        }
        let peer = self
            .cx
            .endpoint
            .peer(id)
            .ok_or_else(|| protocol("the connection has gone"))?;
        let Some(identity) = peer.identity() else {
            if self.desk.is_none() {
                return Err(Refusal::new(
                    RefusalKind::BadTicket,
                    "this relay is not open: it needs a ticket",
                ));
            }
            self.at_desk.push_back((self.cx.now + DESK_WAIT, id));
            return Ok(None);
        };
        let (claims, secret) = check_ticket(&self.cx, identity, peer.route())?;
        let guest = Guest::new(id, identity, claims, secret, self.cx.now);
        let index = self.slot_for(guest.claims.params().match_id());
        self.visit(index, |venue, cx| venue.admit(cx, guest))
            .transpose()?;
        Ok(Some(index))
    }

    fn on_readable(&mut self, id: ConnectionId) {
        let mut message = std::mem::take(&mut self.incoming);
        match self.connections.get(id.index()) {
            Some(&Some((_, Some(index)))) => self.read_for_venue(id, index, &mut message),
            Some(Some((_, None))) => {
                while self.cx.endpoint.recv(id, MAIN, &mut message) {
                    if let Err(refusal) = self.serve_at_desk(id, &message) {
                        self.cx.refuse(id, refusal);
                    }
                }
            }
            _ => {}
        }
        self.incoming = message;
    }

    fn read_for_venue(&mut self, id: ConnectionId, index: usize, message: &mut Vec<u8>) {
        while self.cx.endpoint.recv(id, MAIN, message) {
            if !self.mailboxes[index].keep(id, message) {
                self.visit(index, |venue, cx| venue.take(cx, id, message));
            }
        }
        if self.cx.endpoint.is_readable(id) {
            self.visit(index, |venue, cx| {
                venue.read_other_channels(cx, id, message)
            });
        }
    }

    fn serve_at_desk(&mut self, id: ConnectionId, message: &[u8]) -> Result<(), Refusal> {
        match (
            Reader::new(message).get().map_err(protocol)?,
            &mut self.desk,
        ) {
            (Request::Hello { version }, _) => check_version(version)?,
            (
                Request::Ticket {
                    params,
                    player,
                    token,
                    relay,
                },
                Some(desk),
            ) => {
                let game_of = |id: &str| game_of(&self.by_match, &self.slots, id);
                let ticket = desk.issue(&mut self.cx, game_of, &params, (player, token), relay)?;
                self.cx.notify(
                    id,
                    &Notice::Ticket {
                        ticket: ticket.as_str(),
                    },
                );
            }
            _ => {}
        }
        Ok(())
    }

    fn on_closed(&mut self, id: ConnectionId, disconnect: &Disconnect) {
        let Some((_, slot)) = self.connections.get_mut(id.index()).and_then(Option::take) else {
            return;
        };

        self.cx.load.connections -= 1;
        self.cx.stats.count_traffic(&disconnect.stats());
        if let Some(index) = slot {
            self.visit(index, |venue, cx| {
                venue.on_closed(cx, id, disconnect.cause())
            });
        }
    }
}
