//! A client's paths, such as Wi-Fi and cellular.

use std::ffi::c_char;
use std::net::UdpSocket;

use frame_sync_client::{Carrier, PathMode, PathState, Via};

use crate::client::{FscClient, with};
use crate::config::{FscConfig, change};
use crate::memory::{Out, text};
use crate::status::{EMPTY, FscStatus, Result};

/// What a path is doing.
#[repr(i32)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FscPathState {
    /// It has not answered yet, or has stopped.
    #[default]
    Down = 0,
    /// It works, and carries only what shows that.
    Standby = 1,
    /// It carries the match.
    Active = 2,
}

/// What takes a path's datagrams across the network.
#[repr(i32)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FscCarrier {
    /// There is no link.
    #[default]
    None = 0,
    /// UDP itself.
    Udp = 1,
    /// A WebSocket, since UDP gets no answer. Each lost packet holds up the frames behind it.
    WebSocket = 2,
}

impl From<Carrier> for FscCarrier {
    fn from(carrier: Carrier) -> Self {
        match carrier {
            Carrier::WebSocket => Self::WebSocket,
            _ => Self::Udp,
        }
    }
}

/// How a path is doing, and all that it has carried since the client was made.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct FscPathStats {
    /// UDP payload sent. IP and UDP add 28 bytes to each packet, or 48 with IPv6.
    pub bytes_sent: u64,
    /// UDP payload received.
    pub bytes_received: u64,
    /// Datagrams sent.
    pub packets_sent: u64,
    /// Datagrams received.
    pub packets_received: u64,
    /// What it is doing.
    pub state: FscPathState,
    /// The smoothed round trip.
    pub rtt_ms: f32,
    /// The share of the relay's recent packets that were lost, from 0 to 1.
    pub loss_in: f32,
    /// The same for this client's packets.
    pub loss_out: f32,
    /// What carries it.
    pub carrier: FscCarrier,
}

/// Adds a way to the relay: up to four, the preferred one first. `via` is the name of an interface,
/// an IP address of this device, "any" for the system's choice, or "none" for a path that
/// `fsc_client_set_path` or `fsc_client_set_path_socket` names later. By default there is one, "any".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_config_add_path(
    config: Option<&mut FscConfig>,
    via: *const c_char,
) -> FscStatus {
    change(config, |config| {
        // SAFETY: the header's rules.
        let Ok(via) = unsafe { text(via, "via") }?.parse();
        Ok(config.path(via))
    })
}

/// Has a second path carry frames and commands at all times. By default it does so only while the
/// first is in doubt.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_config_set_always_both_paths(
    config: Option<&mut FscConfig>,
    on: bool,
) -> FscStatus {
    let mode = if on {
        PathMode::Always
    } else {
        PathMode::Standby
    };
    change(config, |config| Ok(config.path_mode(mode)))
}

fn set_path(client: &mut FscClient, index: u32, via: Via) -> Result {
    match u8::try_from(index).is_ok_and(|index| client.inner.set_path(index, via)) {
        true => Ok(()),
        false => Err(FscStatus::InvalidArgument.because(format!(
            "the client has no path {index}; they count from 0, as they were added to its settings"
        ))),
    }
}

/// Changes what the path of that index is; see `fsc_config_add_path`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_client_set_path(
    client: Option<&mut FscClient>,
    index: u32,
    via: *const c_char,
) -> FscStatus {
    with(client, |client| {
        // SAFETY: the header's rules.
        let Ok(via) = unsafe { text(via, "via") }?.parse();
        set_path(client, index, via)
    })
}

/// Has that path use a bound UDP socket that the game has tied to a network, as Android requires:
/// a file descriptor, or a `SOCKET` on Windows. The client takes a duplicate and makes it
/// non-blocking. The game closes its own, and does not read it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_client_set_path_socket(
    client: Option<&mut FscClient>,
    index: u32,
    socket: usize,
) -> FscStatus {
    with(client, |client| {
        // SAFETY: the caller keeps the socket open during the call.
        let own = unsafe { duplicate(socket) }.and_then(|own| own.local_addr().map(|_| own));
        let fault =
            |error| FscStatus::InvalidArgument.because(format!("{socket} is no socket: {error}"));
        set_path(client, index, own.map_err(fault)?.into())
    })
}

#[cfg(unix)]
unsafe fn duplicate(socket: usize) -> std::io::Result<UdpSocket> {
    let descriptor = socket.try_into().map_err(std::io::Error::other)?;
    // SAFETY: it is not -1, and the caller vouches for the rest.
    let borrowed = unsafe { std::os::fd::BorrowedFd::borrow_raw(descriptor) };
    Ok(borrowed.try_clone_to_owned()?.into())
}

#[cfg(windows)]
unsafe fn duplicate(socket: usize) -> std::io::Result<UdpSocket> {
    if socket == usize::MAX {
        return Err(std::io::ErrorKind::InvalidInput.into());
    }
    // SAFETY: it is not `INVALID_SOCKET`, and the caller vouches for the rest.
    let borrowed = unsafe { std::os::windows::io::BorrowedSocket::borrow_raw(socket as _) };
    Ok(borrowed.try_clone_to_owned()?.into())
}

/// Tells how the path of that index is doing. There are none without a relay.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_client_path_stats(
    client: Option<&mut FscClient>,
    index: u32,
    out: *mut FscPathStats,
    size: usize,
) -> FscStatus {
    with(client, |client| {
        // SAFETY: the header's rules.
        let out = unsafe { Out::new(out, size) }?;
        let stats = u8::try_from(index)
            .ok()
            .and_then(|it| client.inner.path_stats(it))
            .ok_or(EMPTY)?;
        out.put(FscPathStats {
            bytes_sent: stats.bytes_sent,
            bytes_received: stats.bytes_received,
            packets_sent: stats.packets_sent,
            packets_received: stats.packets_received,
            state: match stats.state {
                PathState::Active => FscPathState::Active,
                PathState::Standby => FscPathState::Standby,
                _ => FscPathState::Down,
            },
            rtt_ms: stats.rtt.as_secs_f32() * 1000.0,
            loss_in: stats.loss_in,
            loss_out: stats.loss_out,
            carrier: stats.carrier.into(),
        })
    })
}
