//! The relays of a [`World`], and what can befall them.

use std::net::SocketAddr;
use std::time::{Duration, Instant, SystemTime};

use frame_sync_proto::{Epoch, Replay};
use relay_server::{Event, MatchResult, Relay};

use super::World;
use super::host::{Clock, Host};

impl World {
    /// Where a relay listens on the simulated network.
    pub fn relay_address(&self, relay: usize) -> SocketAddr {
        ([192, 0, 2, relay as u8 + 1], 7777).into()
    }

    /// A relay, which must not be dead.
    #[track_caller]
    pub fn relay(&self, relay: usize) -> &Relay {
        self.machines[relay]
            .host
            .node
            .as_ref()
            .expect("the relay is dead")
    }

    /// Calls on a relay, which must not be dead, with the time on its clock.
    #[track_caller]
    pub fn on_relay<R>(&mut self, relay: usize, call: impl FnOnce(&mut Relay, Instant) -> R) -> R {
        let machine = &mut self.machines[relay];
        let now = machine.host.now(&self.network);
        let answer = call(machine.host.node.as_mut().expect("the relay is dead"), now);
        machine.flush(&mut self.network);
        answer
    }

    /// Whether a relay is neither dead nor frozen.
    pub fn relay_is_running(&self, relay: usize) -> bool {
        self.machines[relay].host.is_running()
    }

    /// Kills a relay's process without warning.
    pub fn kill_relay(&mut self, relay: usize) {
        self.note(format!("* relay {relay} is killed"));
        let host = &mut self.machines[relay].host;
        *host = Host::new(host.id, None);
    }

    /// Starts a new process at a relay's address, in place of any that is there.
    pub fn restart_relay(&mut self, relay: usize) {
        self.note(format!("* relay {relay} starts"));
        let config = self.scenario.relay_config.clone();
        let core = Relay::new(
            config,
            self.network.now(),
            self.wall_clock(),
            self.rng.seed(),
        );
        let host = &mut self.machines[relay].host;
        *host = Host::new(
            host.id,
            Some(core.expect("the relay's configuration is valid")),
        );
    }

    /// Stops a relay's process until it is [woken](Self::wake_relay).
    pub fn freeze_relay(&mut self, relay: usize, clock: Clock) {
        self.note(format!("* relay {relay} freezes; its clock {clock:?}"));
        self.machines[relay].host.suspend(&self.network, clock);
    }

    /// Lets a frozen relay go on. As a server's worker does, it corrects its time of day.
    pub fn wake_relay(&mut self, relay: usize) {
        self.note(format!("* relay {relay} wakes"));
        self.machines[relay].host.resume(&mut self.network);
        if self.relay_is_running(relay) {
            self.set_relay_clock(relay, self.wall_clock());
        }
    }

    /// Has a relay move its matches away.
    pub fn drain_relay(&mut self, relay: usize) {
        self.note(format!("* relay {relay} drains"));
        self.on_relay(relay, Relay::drain);
    }

    /// Sets a relay's idea of the time of day, which runs on from there.
    pub fn set_relay_clock(&mut self, relay: usize, wall: SystemTime) {
        self.on_relay(relay, |relay, now| relay.set_wall_clock(now, wall));
    }

    /// Every event of a relay's processes, but for the pieces of replays.
    pub fn relay_events(&self, relay: usize) -> &[(Duration, Event)] {
        &self.machines[relay].events
    }

    /// The relay, dead or alive, that last started or took over the match.
    pub fn carrier(&self) -> Option<usize> {
        let match_of = self.params().match_id();
        let terms = self
            .machines
            .iter()
            .enumerate()
            .flat_map(|(index, machine)| {
                machine
                    .events
                    .iter()
                    .filter_map(move |(_, event)| match event {
                        Event::Started { match_id, .. } if match_id == match_of => {
                            Some((Epoch::default(), index))
                        }
                        Event::Recovered {
                            match_id, epoch, ..
                        } if match_id == match_of => Some((*epoch, index)),
                        _ => None,
                    })
            });
        terms.max().map(|(_, index)| index)
    }

    /// The results that the relays have given.
    pub fn results(&self) -> Vec<&MatchResult> {
        let events = self.machines.iter().flat_map(|machine| &machine.events);
        let results = events.filter_map(|(_, event)| match event {
            Event::Result(result) => Some(result),
            _ => None,
        });
        results.collect()
    }

    /// The match's replay file, as the last relay to carry it has written it so far. It takes
    /// [`Scenario::record`](super::Scenario::record).
    #[track_caller]
    pub fn replay_bytes(&self) -> &[u8] {
        let files = self.machines.iter().flat_map(|machine| &machine.replays);
        let files = files.filter(|((match_id, ..), _)| match_id == self.params().match_id());
        // A file is named for the epoch that it began in, and its relay may have won later ones.
        let ended =
            |bytes: &[u8]| Replay::from_bytes(bytes).is_ok_and(|r| r.end_reason().is_some());
        files
            .max_by_key(|(key, bytes)| (ended(bytes), key.1))
            .expect("no relay has recorded the match")
            .1
    }

    /// The same, read.
    #[track_caller]
    pub fn replay(&self) -> Replay {
        Replay::from_bytes(self.replay_bytes()).expect("the replay has a header")
    }
}
