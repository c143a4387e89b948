//! What an update did, how the link is doing, and how the other seats are.

use std::time::Duration;

use frame_sync_client::{LinkStats, Stats};

use crate::client::{FscClient, with};
use crate::kinds::FscSeatState;
use crate::memory::Out;
use crate::paths::FscCarrier;
use crate::status::{EMPTY, FscStatus};

/// What an update did.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct FscProgress {
    /// The confirmed steps that it ran: 0 while buffering, 1 at normal speed, more to catch up.
    pub steps: u32,
    /// The predicted steps that it ran.
    pub predicted_steps: u32,
    /// The server frame of the last confirmed step.
    pub frame: u32,
    /// Where to draw between the state before the last step (0) and the state after it (1).
    pub alpha: f32,
    /// How far a rejoin, a repair, a seek or a long backlog has got, from 0 to 1.
    pub catch_up: f32,
    /// Whether `frame` is set. If not, the game has no state to draw.
    pub has_frame: bool,
    /// Whether `catch_up` is set.
    pub catching_up: bool,
    /// Whether the next step is overdue, other than in a pause.
    pub stalled: bool,
    /// The predicted steps that it undid: the depth of its rollback.
    pub undone_steps: u32,
    /// Whether this machine takes too long over its steps for the match's chosen speed.
    pub too_slow: bool,
}

/// How the match has run on this client. The link's figures are zero without a connection.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct FscStats {
    /// Confirmed steps run.
    pub steps: u64,
    /// Updates while the match was running.
    pub updates: u64,
    /// Those of them that were stalled.
    pub stalled_updates: u64,
    /// Runs of stalled updates.
    pub stalls: u64,
    /// Link: UDP payload sent.
    pub bytes_sent: u64,
    /// Link: UDP payload received.
    pub bytes_received: u64,
    /// Link: datagrams sent.
    pub packets_sent: u64,
    /// Link: datagrams received.
    pub packets_received: u64,
    /// Link: the smoothed round trip.
    pub rtt_ms: f32,
    /// Link: the mean deviation of the round trip.
    pub jitter_ms: f32,
    /// Link: the share of the relay's recent packets that were lost, from 0 to 1.
    pub loss_in: f32,
    /// Link: the same for this client's packets.
    pub loss_out: f32,
    /// Link: the time since the relay was last heard.
    pub silence_ms: f32,
    /// The time from the latest frame's arrival to its first step.
    pub wait_ms: f32,
    /// The mean of that time.
    pub mean_wait_ms: f32,
    /// How long the buffer means to hold a frame of typical delay.
    pub depth_ms: f32,
    /// How far the predicted state is ahead of the confirmed one.
    pub lead_ms: f32,
    /// The speed of play: 0 is waiting for a frame, 1 is normal, and more is catching up.
    pub speed_up: f32,
    /// Frames that have arrived and not begun.
    pub queued_frames: u32,
    /// Whether the link's figures are set.
    pub has_link: bool,
    /// How long before its frame closed the relay had the latest input; 0 if that was late.
    pub input_margin_ms: f32,
    /// How often the relay has reported an input as too late for its frame.
    pub late_inputs: u64,
    /// Updates that undid predicted steps.
    pub rollbacks: u64,
    /// The steps that they undid.
    pub undone_steps: u64,
    /// Link: what carries the match.
    pub carrier: FscCarrier,
}

/// One seat's connection, as the relay tells every client once a second.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct FscSeatLink {
    /// The seat.
    pub seat: u32,
    /// What it is doing.
    pub state: FscSeatState,
    /// Its round trip to the relay.
    pub ping_ms: u32,
    /// The share of its packets that are lost, in the worse direction, from 0 to 100.
    pub loss_percent: u32,
    /// How many frames its game is behind the relay.
    pub lag_frames: u32,
    /// Whether its machine cannot run the game at the speed that was chosen.
    pub slow: bool,
}

fn ms(duration: Duration) -> f32 {
    duration.as_secs_f32() * 1000.0
}

impl From<LinkStats> for FscStats {
    fn from(link: LinkStats) -> Self {
        Self {
            bytes_sent: link.bytes_sent,
            bytes_received: link.bytes_received,
            packets_sent: link.packets_sent,
            packets_received: link.packets_received,
            rtt_ms: ms(link.rtt),
            jitter_ms: ms(link.jitter),
            loss_in: link.loss_in,
            loss_out: link.loss_out,
            silence_ms: ms(link.last_heard.elapsed()),
            has_link: true,
            carrier: link.carrier.into(),
            ..Self::default()
        }
    }
}

impl From<Stats> for FscStats {
    fn from(stats: Stats) -> Self {
        Self {
            steps: stats.steps,
            updates: stats.updates,
            stalled_updates: stats.stalled_updates,
            stalls: stats.stalls,
            wait_ms: ms(stats.wait),
            mean_wait_ms: ms(stats.mean_wait()),
            depth_ms: ms(stats.depth),
            lead_ms: ms(stats.lead),
            speed_up: stats.speed_up,
            queued_frames: stats.queued_frames,
            input_margin_ms: ms(stats.input_margin),
            late_inputs: stats.late_inputs,
            rollbacks: stats.rollbacks,
            undone_steps: stats.undone_steps,
            ..stats.link.map(Self::from).unwrap_or_default()
        }
    }
}

/// Tells what the last finished update did.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_client_progress(
    client: Option<&mut FscClient>,
    out: *mut FscProgress,
    size: usize,
) -> FscStatus {
    with(client, |client| {
        let progress = client.inner.progress();
        // SAFETY: the header's rules.
        unsafe { Out::new(out, size) }?.put(FscProgress {
            steps: progress.steps(),
            predicted_steps: progress.predicted_steps(),
            frame: progress.frame().unwrap_or_default().0,
            alpha: progress.alpha(),
            catch_up: progress.catch_up().unwrap_or_default(),
            has_frame: progress.frame().is_some(),
            catching_up: progress.catch_up().is_some(),
            too_slow: progress.is_too_slow(),
            stalled: progress.is_stalled(),
            undone_steps: progress.undone_steps(),
        })
    })
}

/// Gives the client's statistics.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_client_stats(
    client: Option<&mut FscClient>,
    out: *mut FscStats,
    size: usize,
) -> FscStatus {
    with(client, |client| {
        // SAFETY: the header's rules.
        unsafe { Out::new(out, size) }?.put(client.inner.stats().into())
    })
}

/// Gives one seat of the roster, as it stood when index 0 was last asked for. There are none
/// without a relay.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_client_roster(
    client: Option<&mut FscClient>,
    index: usize,
    out: *mut FscSeatLink,
    size: usize,
) -> FscStatus {
    with(client, |client| {
        // SAFETY: the header's rules.
        let out = unsafe { Out::new(out, size) }?;
        if index == 0 {
            client.roster = client.inner.roster();
        }
        let link = client.roster.get(index).ok_or(EMPTY)?;
        out.put(FscSeatLink {
            seat: link.seat.0.into(),
            state: link.state.into(),
            ping_ms: link.ping.as_millis() as u32,
            loss_percent: link.loss_percent.into(),
            lag_frames: link.lag,
            slow: link.slow,
        })
    })
}
