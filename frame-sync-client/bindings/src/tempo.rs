//! A match's speed and its pauses.

use crate::client::{FscClient, with};
use crate::memory::Out;
use crate::status::FscStatus;

/// A match's speed and pause, for the game's UI. It must not steer the simulation.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct FscTempo {
    /// How fast frames come, in percent of normal speed.
    pub speed: u32,
    /// What the players have set. It is more while the match follows a slow machine.
    pub chosen_speed: u32,
    /// Who paused the match.
    pub paused_by: u32,
    /// When the pause ends by itself, to the second.
    pub pause_left_ms: u32,
    /// How often this seat may still pause.
    pub pauses_left: u32,
    /// Whether the match is paused.
    pub paused: bool,
    /// Whether `paused_by` is set.
    pub has_paused_by: bool,
    /// Whether `pause_left_ms` is set, as it is in a pause for a player or a referee on a relay.
    pub has_pause_left: bool,
    /// Whether `pauses_left` is set, as it is for a player on a relay.
    pub has_pauses_left: bool,
}

/// Asks for frames to come at this percent of normal speed, from 25 to 400. The simulation does not
/// change. `FSC_EVENT_KIND_SPEED_DENIED` follows if this seat may not set it.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_client_request_speed(
    client: Option<&mut FscClient>,
    percent: u32,
) -> FscStatus {
    with(client, |client| Ok(client.inner.request_speed(percent)?))
}

/// Tells the match's speed and pause, as far as the client has heard.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_client_tempo(
    client: Option<&mut FscClient>,
    out: *mut FscTempo,
    size: usize,
) -> FscStatus {
    with(client, |client| {
        let tempo = client.inner.tempo();
        // SAFETY: the header's rules.
        unsafe { Out::new(out, size) }?.put(FscTempo {
            speed: tempo.speed,
            chosen_speed: tempo.chosen_speed,
            paused_by: tempo.paused_by.map_or(0, |seat| seat.0.into()),
            pause_left_ms: tempo.pause_left.unwrap_or_default().as_millis() as u32,
            pauses_left: tempo.pauses_left.unwrap_or(0),
            paused: tempo.paused,
            has_paused_by: tempo.paused_by.is_some(),
            has_pause_left: tempo.pause_left.is_some(),
            has_pauses_left: tempo.pauses_left.is_some(),
        })
    })
}
