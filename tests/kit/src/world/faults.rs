//! What can befall a client of a [`World`].

use std::time::Duration;

use fsp::sim::{Direction, Link};

use super::clients::Who;
use super::device::address;
use super::{ClientId, Clock, World};

impl World {
    /// Loses all that a client sends and is sent, for `time` from now.
    pub fn cut(&mut self, who: impl Into<Who>, time: Duration) {
        let id = self.id(who);
        self.cut_one_way(id, Direction::Up, time);
        self.cut_one_way(id, Direction::Down, time);
    }

    /// The same in one direction. Cuts may overlap.
    pub fn cut_one_way(&mut self, who: impl Into<Who>, direction: Direction, time: Duration) {
        let id = self.fault(who, format_args!("is cut {direction:?} for {time:?}"));
        let count = move |world: &mut Self, change: i32| {
            let device = &mut world.devices[id.0];
            let cuts = &mut device.cuts[direction as usize];
            *cuts += change;
            world.network.set_cut(device.host.id, direction, *cuts > 0);
        };
        count(self, 1);
        self.after(time, move |world| count(world, -1));
    }

    /// Keeps a client and one relay from hearing each other, for `time` from now.
    pub fn partition(&mut self, who: impl Into<Who>, relay: usize, time: Duration) {
        let id = self.id(who);
        self.partition_one_way(id, relay, Direction::Up, time);
        self.partition_one_way(id, relay, Direction::Down, time);
    }

    /// The same in one direction. Of two that overlap, the first to end heals both.
    pub fn partition_one_way(
        &mut self,
        who: impl Into<Who>,
        relay: usize,
        direction: Direction,
        time: Duration,
    ) {
        let id = self.fault(
            who,
            format_args!("loses relay {relay} {direction:?} for {time:?}"),
        );
        let (client, relay) = (self.host(id), self.machines[relay].host.id);
        let (from, to) = match direction {
            Direction::Up => (client, relay),
            Direction::Down => (relay, client),
        };
        self.network.set_blocked(from, to, true);
        self.after(time, move |world| {
            world.network.set_blocked(from, to, false)
        });
    }

    /// Gives a client another link.
    pub fn set_link(&mut self, who: impl Into<Who>, link: Link) {
        let id = self.fault(who, format_args!("is on the link {link}"));
        self.network.set_link(self.host(id), link.clone());
        self.devices[id.0].link = link;
    }

    /// Gives a client another IP address, as when a phone leaves Wi-Fi.
    pub fn change_address(&mut self, who: impl Into<Who>) {
        let id = self.fault(who, format_args!("changes its address"));
        let device = &mut self.devices[id.0];
        device.moves += 1;
        self.network
            .set_address(device.host.id, address(id, device.moves));
    }

    /// Kills a client's process without warning. Its [`Bot`](crate::Bot) stays, to be read.
    pub fn kill(&mut self, who: impl Into<Who>) {
        let id = self.fault(who, format_args!("is killed"));
        self.devices[id.0].host.node = None;
    }

    /// Kills a client if it lives, and starts a new one with its ticket, link and script. The new
    /// one has another address, and none of the old one's faults.
    pub fn restart(&mut self, who: impl Into<Who>) -> ClientId {
        let old = self.id(who);
        self.kill(old);
        let device = &self.devices[old.0];
        let (ticket, link) = (device.ticket.clone(), device.link.clone());
        let script = device.bot.script().to_vec();
        let new = self
            .join_with(ticket.as_str())
            .expect("the ticket was good before");
        self.network.set_link(self.host(new), link.clone());
        self.devices[new.0].link = link;
        self.devices[new.0].bot.set_script(script);
        new
    }

    /// Stops a game's updates for `time` from now, as when its window is hidden. Its network
    /// thread goes on.
    pub fn stop_updating(&mut self, who: impl Into<Who>, time: Duration) {
        let id = self.fault(who, format_args!("stops updating for {time:?}"));
        self.devices[id.0].hidden_until = self.elapsed() + time;
    }

    /// Stops a client's whole process for `time` from now.
    pub fn suspend(&mut self, who: impl Into<Who>, time: Duration, clock: Clock) {
        let id = self.fault(
            who,
            format_args!("is suspended for {time:?}; its clock {clock:?}"),
        );
        self.devices[id.0].host.suspend(&self.network, clock);
        self.after(time, move |world| {
            world.devices[id.0].host.resume(&mut world.network)
        });
    }

    /// Has a client's clock run at `rate` times the true one. Call it before the world has run.
    pub fn set_clock_rate(&mut self, who: impl Into<Who>, rate: f64) {
        let id = self.fault(who, format_args!("has a clock of rate {rate}"));
        self.devices[id.0].host.set_clock_rate(&self.network, rate);
    }

    /// Corrupts a game's state in its next step, in a way of its own.
    pub fn desync(&mut self, who: impl Into<Who>) {
        let id = self.fault(who, format_args!("is corrupted"));
        self.game(id).corrupt_at(crate::Frame(0), id.0 as u64);
    }

    fn fault(&mut self, who: impl Into<Who>, what: std::fmt::Arguments<'_>) -> ClientId {
        let id = self.id(who);
        self.note(format!("* {} {what}", self.devices[id.0]));
        id
    }
}
