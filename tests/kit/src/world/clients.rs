//! The clients of a [`World`]: joining, playing, and what they saw.

use std::time::{Duration, Instant};

use frame_sync_client::{Client, CommandId, Error, SendError};
use frame_sync_proto::{Claims, Params, Role, Seat};
use fsp::sim::HostId;

use super::World;
use super::device::{ClientId, Device, address};
use super::host::Host;
use crate::{Bot, Game, Script, check_promise, secs};

/// Names a client: a [`ClientId`], or a [`Seat`] of the world's own match.
#[derive(Clone, Copy, Debug)]
pub enum Who {
    /// This one.
    Client(ClientId),
    /// The last one that was started for this seat.
    Seat(Seat),
}

impl From<ClientId> for Who {
    fn from(id: ClientId) -> Self {
        Self::Client(id)
    }
}

impl From<Seat> for Who {
    fn from(seat: Seat) -> Self {
        Self::Seat(seat)
    }
}

impl World {
    /// The claims of a ticket to these relays for any match.
    pub fn claims(&self, params: Params, role: Role) -> Claims {
        let relays = (0..self.machines.len()).map(|relay| self.relay_address(relay).to_string());
        let expires = self.wall_clock() - self.elapsed() + self.scenario.ticket_life;
        Claims::new(params, role, relays, expires)
    }

    /// Starts a client for the world's own match: a late joiner, a spectator or a referee.
    pub fn join(&mut self, role: Role) -> ClientId {
        self.join_as(&self.claims(self.params().clone(), role))
    }

    /// Starts a client with these claims, signed with the relays' secret.
    #[track_caller]
    pub fn join_as(&mut self, claims: &Claims) -> ClientId {
        let ticket = claims
            .sign(&super::secret())
            .expect("the claims are in range");
        self.join_with(ticket.as_str())
            .expect("the client takes the ticket")
    }

    /// Starts a client with any ticket.
    pub fn join_with(&mut self, ticket: &str) -> Result<ClientId, Error> {
        let (config, now) = (self.scenario.client_config.clone(), self.network.now());
        let (client, node) = Client::without_socket(ticket, config, now, self.rng.seed())?;
        let (id, link) = (ClientId(self.devices.len()), self.scenario.link.clone());
        let device = Device {
            id,
            host: Host::new(
                self.network.add_host(address(id, 0), link.clone()),
                Some(node),
            ),
            bot: Bot::new(client, self.scenario.game.clone()),
            ticket: ticket.parse().expect("the client has read it"),
            link,
            cuts: [0; 2],
            moves: 0,
            hidden_until: Duration::ZERO,
        };
        self.note(format!("* {device} starts"));
        self.devices.push(device);
        Ok(id)
    }

    /// Sets the configuration of the clients that start from now on.
    pub fn set_client_config(&mut self, config: frame_sync_client::Config) {
        self.scenario.client_config = config;
    }

    /// The client that `who` names now.
    #[track_caller]
    pub fn id(&self, who: impl Into<Who>) -> ClientId {
        match who.into() {
            Who::Client(id) => id,
            Who::Seat(seat) => {
                let mut devices = self.devices_of(self.params().match_id());
                let last =
                    devices.rfind(|device| device.ticket.claims().role().seat() == Some(seat));
                last.expect("no client was started for the seat").id
            }
        }
    }

    /// A client's host on the [`network`](Self::network).
    pub fn host(&self, who: impl Into<Who>) -> HostId {
        self.devices[self.id(who).0].host.id
    }

    /// The time on a client's clock; `None` while its process is dead or suspended.
    pub fn clock_of(&self, who: impl Into<Who>) -> Option<Instant> {
        let host = &self.devices[self.id(who).0].host;
        host.is_running().then(|| host.now(&self.network))
    }

    /// Leaves a client's updates to the caller, who has a game of its own.
    pub fn retire_bot(&mut self, id: ClientId) {
        self.devices[id.0].hidden_until = Duration::MAX;
    }

    /// A client with its game and records, dead or alive.
    #[track_caller]
    pub fn bot(&self, who: impl Into<Who>) -> &Bot {
        &self.devices[self.id(who).0].bot
    }

    /// The same, to change.
    #[track_caller]
    pub fn bot_mut(&mut self, who: impl Into<Who>) -> &mut Bot {
        let id = self.id(who);
        &mut self.devices[id.0].bot
    }

    /// A client, to call on.
    #[track_caller]
    pub fn client(&mut self, who: impl Into<Who>) -> &mut Client {
        &mut self.bot_mut(who).client
    }

    /// A client's game, to break or replace.
    #[track_caller]
    pub fn game(&mut self, who: impl Into<Who>) -> &mut Game {
        &mut self.bot_mut(who).game
    }

    /// The clients that have not been killed.
    pub fn ids(&self) -> Vec<ClientId> {
        self.living().map(|device| device.id).collect()
    }

    /// Their bots.
    pub fn bots(&self) -> impl Iterator<Item = &Bot> + Clone {
        self.living().map(|device| &device.bot)
    }

    /// Every client that has been started.
    #[cfg(test)]
    pub(crate) fn bots_mut(&mut self) -> impl Iterator<Item = &mut Bot> {
        self.devices.iter_mut().map(|device| &mut device.bot)
    }

    /// Sends a command, which the client must take.
    #[track_caller]
    pub fn send(&mut self, who: impl Into<Who>, payload: &[u8]) -> CommandId {
        self.try_send(who, payload)
            .expect("the client takes the command")
    }

    /// Sends a command.
    pub fn try_send(
        &mut self,
        who: impl Into<Who>,
        payload: &[u8],
    ) -> Result<CommandId, SendError> {
        let at = self.elapsed();
        self.bot_mut(who).send(payload, at)
    }

    /// Gives each player that has been started its part of `script`.
    pub fn play(&mut self, script: &Script) {
        for device in &mut self.devices {
            if let Some(seat) = device.ticket.claims().role().seat() {
                device.bot.set_script(script.of(seat).cloned().collect());
            }
        }
    }

    /// Every command that a client's game has executed.
    pub fn executed_by(&self, who: impl Into<Who>) -> Vec<(Seat, &[u8])> {
        self.bot(who).executed()
    }

    /// The longest that any living client's game went without a new frame, after `since`.
    pub fn worst_gap(&self, since: Duration) -> Duration {
        self.bots()
            .map(|bot| bot.gaps(since).max())
            .max()
            .unwrap_or_default()
    }

    /// Runs until every client in a match has caught up, is through its script, has seen its
    /// commands run, and is free of corruption. Panics a minute after the scripts' end.
    #[track_caller]
    pub fn settle(&mut self) {
        let ends = self
            .bots()
            .filter_map(|bot| bot.script().last())
            .map(|cue| cue.at);
        let limit = ends.max().unwrap_or_default() + secs(60);
        self.wait_for("every command to run", limit, |world| {
            let mut bots = world.bots().filter(|bot| !bot.is_over());
            bots.all(|bot| bot.is_settled() && bot.is_live() && !bot.game.is_corrupt())
        });
    }

    /// [Settles](Self::settle), has all report one result, runs to the end of every match, and
    /// [checks the promise](Self::assert_promise) and that all ended in one state.
    #[track_caller]
    pub fn finish(&mut self) {
        self.settle();
        let staying: Vec<_> = self
            .living()
            .filter(|device| !device.bot.is_over())
            .map(|device| device.id)
            .collect();
        for &id in &staying {
            let _ = self.client(id).finish(b"done");
        }
        let limit = self.params().spectator_delay() + secs(60);
        self.wait_for("the end", limit, |world| {
            staying
                .iter()
                .all(|&id| world.bot(id).game.has_ended() && world.bot(id).is_over())
        });
        self.assert_promise();
        for &id in &staying {
            assert!(
                !self.bot(id).game.is_corrupt(),
                "{id:?} ended in another state"
            );
        }
    }

    /// Panics unless [`check_promise`] holds in every match that still has a client. No command
    /// may be on its way.
    #[track_caller]
    pub fn assert_promise(&self) {
        let living = self.devices.iter().filter(|device| device.is_in());
        let matches: std::collections::BTreeSet<_> = living.map(Device::match_id).collect();
        assert!(!matches.is_empty(), "no client is left in any match");
        for match_id in matches {
            let clients = self
                .devices_of(match_id)
                .map(|device| (&device.bot, device.is_in()));
            if let Err(why) = check_promise(&clients.collect::<Vec<_>>()) {
                panic!("the promise is broken in {match_id:?}: {why}");
            }
        }
    }

    fn living(&self) -> impl Iterator<Item = &Device> + Clone {
        self.devices
            .iter()
            .filter(|device| device.host.node.is_some())
    }

    fn devices_of<'a>(&'a self, match_id: &'a str) -> impl DoubleEndedIterator<Item = &'a Device> {
        self.devices
            .iter()
            .filter(move |device| device.match_id() == match_id)
    }
}
