//! What a measurement asks of the players, whichever relay they play on.

use std::io;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use fsp::Driver;
use fsp::sim::Link;

use super::crowd::Crowd;
use super::last_mile::LastMile;
use super::swarm::{self, Player, Swarm};
use crate::error::Result;
use crate::workload::TICK;

pub(super) const MOMENT: Duration = Duration::from_millis(1);
const JOIN_TIMEOUT: Duration = Duration::from_secs(60);

pub(super) trait Load {
    fn run_for(&mut self, time: Duration) -> io::Result<()>;
    /// How many the relay has let in, and how many of those are not playing yet.
    fn admitted(&self) -> usize;
    fn waiting(&self) -> usize;
    /// How many frames all have got, if they read them.
    fn frames(&self) -> Option<u64>;
    fn fault(&self) -> Option<&str>;

    fn check(&self) -> Result<()> {
        self.fault().map_or(Ok(()), |fault| {
            Err(format!("a player failed: {fault}").into())
        })
    }

    fn await_start(&mut self) -> Result<()> {
        let start = Instant::now();
        while start.elapsed() < JOIN_TIMEOUT {
            self.run_for(TICK)?;
            self.check()?;
            if self.waiting() == 0 {
                return Ok(());
            }
        }
        let waiting = self.waiting();
        Err(format!("{waiting} players were not playing after {JOIN_TIMEOUT:?}; try fewer, or an idle machine").into())
    }
}

impl<P: Player> Load for Swarm<P> {
    fn run_for(&mut self, time: Duration) -> io::Result<()> {
        Swarm::run_for(self, time)
    }

    fn admitted(&self) -> usize {
        self.players().len()
    }

    fn waiting(&self) -> usize {
        self.players().filter(|player| !player.is_playing()).count()
    }

    fn frames(&self) -> Option<u64> {
        self.players().map(P::frames).sum()
    }

    fn fault(&self) -> Option<&str> {
        self.players().find_map(P::fault)
    }
}

/// A [`Crowd`] on its socket.
pub(super) struct CrowdLoad {
    driver: Driver,
    node: LastMile<Crowd>,
}

impl CrowdLoad {
    pub(super) fn new(relay: SocketAddr, link: Option<&Link>) -> Result<Self> {
        Ok(Self {
            driver: swarm::bind()?,
            node: LastMile::new(Crowd::new(Instant::now(), relay)?, link),
        })
    }

    pub(super) fn add_player(&mut self) -> Result<()> {
        self.node.players.add_player(Instant::now())
    }
}

impl Load for CrowdLoad {
    fn run_for(&mut self, time: Duration) -> io::Result<()> {
        swarm::run(&mut self.driver, &mut self.node, time)
    }

    fn admitted(&self) -> usize {
        self.node.players.frames().count()
    }

    fn waiting(&self) -> usize {
        self.node.players.frames().filter(|got| *got == 0).count()
    }

    fn frames(&self) -> Option<u64> {
        Some(self.node.players.frames().sum())
    }

    fn fault(&self) -> Option<&str> {
        self.node.players.fault.as_deref()
    }
}
