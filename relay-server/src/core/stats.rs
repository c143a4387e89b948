//! What a relay shows of itself.

use std::collections::BTreeMap;
use std::time::Duration;

use frame_sync_proto::{Instance, RefusalKind, Seat, SeatState};
use serde::{Serialize, Serializer};

/// How much of the limits for a whole relay is in use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[doc(hidden)]
pub struct Load {
    /// Matches in any phase.
    pub matches: usize,
    /// Connections of any kind.
    pub connections: usize,
    /// Histories, snapshots and queues, as of the last second.
    pub memory_bytes: u64,
    /// The owner has no room for more results.
    pub is_backed_up: bool,
}

/// A relay's gauges, and its counters since it started.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Stats {
    /// Matches in any phase.
    pub matches: usize,
    /// Rooms.
    pub rooms: usize,
    /// Their connected members.
    pub room_members: usize,
    /// Rooms that were made here, or brought back.
    pub rooms_opened: u64,
    /// Connected players.
    pub players: usize,
    /// Connected spectators and referees.
    pub spectators: usize,
    /// Connections of any kind.
    pub connections: usize,
    /// Histories, snapshots and queues.
    pub memory_bytes: u64,
    /// Whether it is refusing new matches because it is short of CPU.
    pub overloaded: bool,
    /// Whether it is draining.
    pub draining: bool,
    /// Matches that started here.
    pub started: u64,
    /// Matches taken over from their clients' log.
    pub failovers: u64,
    /// Verdicts of any kind.
    pub desyncs: u64,
    /// Clients turned away, by cause.
    pub refusals: BTreeMap<RefusalKind, u64>,
    /// First packets that no secret fits. Anyone can send them, and one client sends several.
    pub wrong_keys: u64,
    /// Datagrams sent on connections.
    pub packets_sent: u64,
    /// Authentic datagrams received.
    pub packets_received: u64,
    /// Those of them that carried no message.
    pub bare_acks_received: u64,
    /// UDP payload sent on connections.
    pub bytes_sent: u64,
    /// Authentic UDP payload received.
    pub bytes_received: u64,
    /// Ticks by how late they ran: one count for each of [`Self::LATENESS_BOUNDS`], not cumulative,
    /// and a last one for the rest. Empty before the first tick.
    pub tick_lateness: Vec<u64>,
    /// The lateness of all ticks, summed.
    pub tick_lateness_sum: Duration,
    /// The share of the time, from 0 to 1, that the busiest worker has lately been at work. This
    /// and what follows are a [`Server`](crate::Server)'s alone.
    pub utilisation: f32,
    /// Datagrams that the kernel dropped because they were not read in time. Linux only.
    pub kernel_drops: u64,
    /// Datagrams that the system would not send.
    pub send_errors: u64,
    /// Datagrams that one worker read and passed to another. None where the kernel steers them.
    pub handed_on: u64,
    /// Datagrams that were dropped because that other worker had no room.
    pub hand_on_drops: u64,
    /// Events that were dropped because too many were unread.
    pub events_dropped: u64,
    /// Replays that could not be written to their end.
    pub record_failures: u64,
}

impl Stats {
    /// The upper bounds of the buckets of [`tick_lateness`](Self::tick_lateness).
    pub const LATENESS_BOUNDS: &[Duration] = &[
        Duration::from_micros(100),
        Duration::from_micros(250),
        Duration::from_micros(500),
        Duration::from_millis(1),
        Duration::from_millis(2),
        Duration::from_millis(3),
        Duration::from_millis(5),
        Duration::from_millis(10),
        Duration::from_millis(20),
        Duration::from_millis(33),
        Duration::from_millis(66),
        Duration::from_millis(250),
    ];

    /// Takes in another worker's numbers.
    pub(crate) fn add(&mut self, other: &Self) {
        macro_rules! combine {
            (sum: $($sum:ident),*; rest: $($rest:ident),*) => {
                let Self { $($sum,)* $($rest: _,)* } = other;
                $(self.$sum += *$sum;)*
            };
        }
        combine! {
            sum: matches, players, spectators, connections, memory_bytes, started, failovers, desyncs,
                packets_sent, packets_received, bare_acks_received, bytes_sent, bytes_received,
                tick_lateness_sum, kernel_drops, send_errors, handed_on, hand_on_drops,
                events_dropped, record_failures, wrong_keys, rooms, room_members, rooms_opened;
            rest: overloaded, draining, utilisation, refusals, tick_lateness
        }
        self.overloaded |= other.overloaded;
        self.draining &= other.draining;
        self.utilisation = self.utilisation.max(other.utilisation);
        for (kind, count) in &other.refusals {
            *self.refusals.entry(*kind).or_default() += count;
        }
        let buckets = self.tick_lateness.len().max(other.tick_lateness.len());
        self.tick_lateness.resize(buckets, 0);
        for (sum, count) in self.tick_lateness.iter_mut().zip(&other.tick_lateness) {
            *sum += count;
        }
    }

    pub(super) fn count_tick(&mut self, lateness: Duration) {
        self.tick_lateness
            .resize(Self::LATENESS_BOUNDS.len() + 1, 0);
        self.tick_lateness[Self::LATENESS_BOUNDS.partition_point(|bound| *bound < lateness)] += 1;
        self.tick_lateness_sum += lateness;
    }

    pub(super) fn count_traffic(&mut self, link: &fsp::Stats) {
        self.packets_sent += link.packets_sent;
        self.packets_received += link.packets_received;
        self.bare_acks_received += link.bare_acks_received;
        self.bytes_sent += link.bytes_sent;
        self.bytes_received += link.bytes_received;
    }
}

/// How far a match has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Phase {
    /// Waiting for its players.
    Lobby,
    /// Ticking.
    Running,
    /// Paused by a player.
    Paused,
    /// Over, and kept until its clients have the last of it.
    Ended,
}

/// One match, as an operator sees it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct MatchInfo {
    /// The match's id.
    pub id: String,
    /// This run of it.
    #[serde(serialize_with = "as_text")]
    pub instance: Instance,
    /// The round of its epoch: 0 where it began, and higher after each move.
    pub epoch: u32,
    /// How far it has come.
    pub phase: Phase,
    /// The number of frames so far.
    pub frames: u32,
    /// How fast frames come: 100 is normal.
    pub speed_percent: u32,
    /// The size of the history held.
    pub history_bytes: usize,
    /// Connected spectators and referees.
    pub spectators: usize,
    /// Every seat.
    pub seats: Vec<SeatInfo>,
}

/// One seat's link.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SeatInfo {
    /// The seat.
    #[serde(serialize_with = "as_number")]
    pub seat: Seat,
    /// What it is doing.
    #[serde(serialize_with = "as_name")]
    pub state: SeatState,
    /// Its address, if it is connected.
    pub address: Option<std::net::SocketAddr>,
    /// What carries its datagrams, if it is connected.
    #[serde(serialize_with = "as_carrier_name")]
    pub carrier: Option<fsp::Carrier>,
    /// Its round trip.
    pub rtt_ms: f64,
    /// The share of packets lost in the worse direction, from 0 to 1.
    pub loss: f64,
    /// How many frames its game is behind.
    pub lag_frames: u32,
    /// Whether its machine cannot run the game at the speed that was chosen.
    pub slow: bool,
}

fn as_text<S: Serializer>(instance: &Instance, out: S) -> Result<S::Ok, S::Error> {
    out.collect_str(instance)
}

fn as_carrier_name<S: Serializer>(
    carrier: &Option<fsp::Carrier>,
    out: S,
) -> Result<S::Ok, S::Error> {
    carrier.map(fsp::Carrier::name).serialize(out)
}

fn as_number<S: Serializer>(seat: &Seat, out: S) -> Result<S::Ok, S::Error> {
    out.serialize_u8(seat.0)
}

fn as_name<S: Serializer>(state: &SeatState, out: S) -> Result<S::Ok, S::Error> {
    out.serialize_str(match state {
        SeatState::Free => "free",
        SeatState::Loading => "loading",
        SeatState::Ready => "ready",
        SeatState::Silent => "silent",
        SeatState::Repairing => "repairing",
        SeatState::Dropped => "dropped",
        SeatState::Gone => "gone",
        _ => "playing",
    })
}
