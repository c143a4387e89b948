//! A connection's statistics.

use web_time::Instant;

use std::time::Duration;

use crate::Carrier;

/// A snapshot of how a connection is doing.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Stats {
    /// The smoothed round trip, without the time that acks waited.
    pub rtt: Duration,
    /// The mean deviation of the round trip.
    pub jitter: Duration,
    /// The share of the peer's recent packets that were lost, from 0 to 1. Outages do not count.
    pub loss_in: f32,
    /// The same for this side's packets, as the peer reports it.
    pub loss_out: f32,
    /// UDP payload sent.
    pub bytes_sent: u64,
    /// UDP payload received and found authentic.
    pub bytes_received: u64,
    /// Datagrams sent.
    pub packets_sent: u64,
    /// Datagrams received and found authentic.
    pub packets_received: u64,
    /// Datagrams sent that carried no message: acks and keep-alives.
    pub bare_acks_sent: u64,
    /// Datagrams received that carried no message.
    pub bare_acks_received: u64,
    /// When the peer was last heard.
    pub last_heard: Instant,
    /// Since when an ack that was asked for has been awaited with no sign that the peer hears us.
    pub unanswered_since: Option<Instant>,
    /// The carrier of the path that is in use.
    pub carrier: Carrier,
}

/// What one of a connection's paths is doing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum PathState {
    /// It has not answered yet, or has stopped.
    #[default]
    Down,
    /// It works, and carries only what shows that.
    Standby,
    /// It carries messages.
    Active,
}

/// A snapshot of how one of a connection's paths is doing.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct PathStats {
    /// What it is doing.
    pub state: PathState,
    /// What carries it.
    pub carrier: Carrier,
    /// The smoothed round trip.
    pub rtt: Duration,
    /// The share of the peer's recent packets that were lost, from 0 to 1.
    pub loss_in: f32,
    /// The same for this side's packets.
    pub loss_out: f32,
    /// UDP payload sent. IP and UDP add 28 bytes to each packet, or 48 with IPv6.
    pub bytes_sent: u64,
    /// UDP payload received and found authentic.
    pub bytes_received: u64,
    /// Datagrams sent.
    pub packets_sent: u64,
    /// Datagrams received and found authentic.
    pub packets_received: u64,
}
