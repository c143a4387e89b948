//! What a measurement asks of any relay.

use std::net::SocketAddr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::error::Result;

/// Totals since the relay started, and how late its ticks were since the last sample.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Sample {
    pub(super) elapsed: Duration,
    pub(super) cpu: Duration,
    pub(super) resident_kib: u64,
    pub(super) datagrams_sent: u64,
    pub(super) datagrams_received: u64,
    pub(super) bytes_sent: u64,
    pub(super) bytes_received: u64,
    pub(super) lateness: Lateness,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Lateness {
    pub(super) p99_ms: Option<f64>,
    pub(super) max_ms: Option<f64>,
}

pub(super) trait Server {
    fn address(&self) -> Result<SocketAddr>;
    /// Waits briefly for work, and does it.
    fn turn(&mut self) -> Result<()>;
    /// All but the times and the memory.
    fn sample(&mut self) -> Sample;
}
