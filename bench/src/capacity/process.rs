//! A relay in a process of its own, so that its CPU time and memory are its alone.
//!
//! The process prints its address, answers each line of input with a sample, and ends with its input.

use std::io::{self, BufRead, BufReader, Write};
use std::net::SocketAddr;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::thread;
use std::time::{Duration, Instant};

use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::time::{ClockId, clock_gettime};
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};

use super::floor::{Floor, Traffic};
#[cfg(feature = "peers")]
use super::minimal::{self, EnetRoom, KcpRoom};
use super::ours;
use super::sample::{Sample, Server};
use crate::error::Result;

#[derive(Serialize, Deserialize)]
pub(super) enum Kind {
    Fsp,
    Floor {
        players: usize,
        players_port: u16,
        traffic: Traffic,
    },
    #[cfg(feature = "peers")]
    Kcp {
        players: usize,
    },
    #[cfg(feature = "peers")]
    Enet {
        players: usize,
    },
}

pub(super) struct RelayProcess {
    child: Child,
    pub(super) address: SocketAddr,
    lines: Receiver<String>,
}

impl RelayProcess {
    pub(super) fn spawn(kind: &Kind) -> Result<Self> {
        // Left to itself, the kernel often moves a process to the core of the one that woke it.
        let [own, relays] = cores()?;
        pin(relays)?;
        let mut child = Command::new(std::env::current_exe()?)
            .args(["relay", &serde_json::to_string(kind)?])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        pin(own)?;
        let lines = read_lines(child.stdout.take().ok_or("the relay has no output")?);
        let address = lines
            .recv()
            .map_err(|_| "the relay did not start")?
            .parse()?;
        Ok(Self {
            child,
            address,
            lines,
        })
    }

    /// Takes a sample, and calls `meanwhile` until it has come.
    pub(super) fn sample(
        &mut self,
        mut meanwhile: impl FnMut() -> io::Result<()>,
    ) -> Result<Sample> {
        const DIED: &str = "the relay's process has died";
        writeln!(self.child.stdin.as_ref().ok_or(DIED)?).map_err(|_| DIED)?;
        loop {
            match self.lines.try_recv() {
                Ok(line) => return Ok(serde_json::from_str(&line)?),
                Err(TryRecvError::Empty) => meanwhile()?,
                Err(TryRecvError::Disconnected) => return Err(DIED.into()),
            }
        }
    }
}

impl Drop for RelayProcess {
    fn drop(&mut self) {
        // Waiting closes its input first.
        let _ = self.child.wait();
    }
}

/// The first and the last of the cores that this process was given.
fn cores() -> Result<[usize; 2]> {
    static CORES: LazyLock<nix::Result<CpuSet>> =
        LazyLock::new(|| sched_getaffinity(Pid::from_raw(0)));
    let given = (*CORES)?;
    let mut cores = (0..CpuSet::count()).filter(|core| given.is_set(*core) == Ok(true));
    let first = cores.next().ok_or("this process has no core")?;
    Ok([first, cores.next_back().unwrap_or(first)])
}

/// Keeps this thread, and what it starts from now on, on one core.
fn pin(core: usize) -> nix::Result<()> {
    let mut only = CpuSet::new();
    only.set(core)?;
    sched_setaffinity(Pid::from_raw(0), &only)
}

fn read_lines(source: impl io::Read + Send + 'static) -> Receiver<String> {
    let (sender, lines) = mpsc::channel();
    thread::spawn(move || {
        BufReader::new(source)
            .lines()
            .map_while(io::Result::ok)
            .try_for_each(|line| sender.send(line))
    });
    lines
}

/// The relay's side of a [`RelayProcess`].
pub(crate) fn serve(kind: &str) -> Result<()> {
    match serde_json::from_str(kind)? {
        Kind::Fsp => run(ours::Relay::new()?),
        Kind::Floor {
            players,
            players_port,
            traffic,
        } => run(Floor::new(players, players_port, traffic)?),
        #[cfg(feature = "peers")]
        Kind::Kcp { players } => run(minimal::serve::<KcpRoom>(players)?),
        #[cfg(feature = "peers")]
        Kind::Enet { players } => run(minimal::serve::<EnetRoom>(players)?),
    }
}

fn run(mut server: impl Server) -> Result<()> {
    let (start, requests) = (Instant::now(), read_lines(io::stdin()));
    writeln!(io::stdout(), "{}", server.address()?)?;
    loop {
        server.turn()?;
        match requests.try_recv() {
            Ok(_) => {
                let (elapsed, cpu) = (start.elapsed(), cpu_time()?);
                let sample = Sample {
                    elapsed,
                    cpu,
                    resident_kib: resident_kib()?,
                    ..server.sample()
                };
                writeln!(io::stdout(), "{}", serde_json::to_string(&sample)?)?;
            }
            Err(TryRecvError::Empty) => {}
            Err(TryRecvError::Disconnected) => return Ok(()),
        }
    }
}

/// This process's time on a core, in the kernel too.
pub(super) fn cpu_time() -> Result<Duration> {
    Ok(clock_gettime(ClockId::CLOCK_PROCESS_CPUTIME_ID)?.into())
}

fn resident_kib() -> Result<u64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let field = status
        .lines()
        .find_map(|line| line.strip_prefix("VmRSS:")?.strip_suffix("kB"));
    Ok(field
        .ok_or("/proc/self/status does not give VmRSS")?
        .trim()
        .parse()?)
}
