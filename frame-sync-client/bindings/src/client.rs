//! The client's handle: making one, asking how it stands, and freeing it.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use frame_sync_client::{Client, Effects, Role, Seat, SeatLink, Task};

use crate::config::{FscConfig, or_default};
use crate::finding::Check;
use crate::fork::{Process, free_own};
use crate::kinds::{FscRole, FscState};
use crate::memory::{Loans, Out, copy_out, create, text};
use crate::params::{FscMatch, FscParams};
use crate::status::{EMPTY, FscStatus, Result, guard, required};
use crate::task::CurrentTask;

/// One participant in one match: a player, a spectator, a referee, or the viewer of a replay.
#[derive(Debug)]
pub struct FscClient {
    pub(crate) inner: Client,
    /// The check of a replay that gives the tasks in its stead, and whether all of those are done.
    pub(crate) check: Option<Check>,
    pub(crate) is_checked: bool,
    pub(crate) task: CurrentTask,
    /// Only a game with rollback has them.
    pub(crate) effects: Option<Effects<u64>>,
    pub(crate) event_loans: Loans,
    pub(crate) unconfirmed_loans: Loans,
    match_loans: Loans,
    pub(crate) roster: Vec<SeatLink>,
    /// Set during each call, so that it stays set after one that panicked.
    broken: bool,
    process: Process,
}

impl FscClient {
    /// The task that the game is doing, to write its answer into.
    pub(crate) fn current_task(&mut self) -> Option<Task<'_>> {
        match &mut self.check {
            Some(check) => Some(check.rerun().task()?.0),
            None => self.inner.current_task(),
        }
    }
}

/// Where a client stands.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct FscStanding {
    /// Its state.
    pub state: FscState,
    /// What it may do.
    pub role: FscRole,
    /// Its seat, if it is a player.
    pub seat: u32,
    /// An estimate of the frame that the relay had closed last, at the last update.
    pub relay_frame: u32,
    /// An estimate of the frame in which a command sent just after the last update runs.
    pub landing_frame: u32,
    /// Whether those two estimates exist; they do not before the start.
    pub has_frames: bool,
    /// Whether it has ended, left or failed, so that the game can stop updating.
    pub over: bool,
}

pub(crate) fn wrap(inner: Client) -> FscClient {
    FscClient {
        inner,
        check: None,
        is_checked: false,
        task: CurrentTask::default(),
        effects: None,
        event_loans: Loans::default(),
        unconfirmed_loans: Loans::default(),
        match_loans: Loans::default(),
        roster: Vec::new(),
        broken: false,
        process: Process::current(),
    }
}

pub(crate) fn open(
    out: Option<&mut MaybeUninit<*mut FscClient>>,
    make: impl FnOnce() -> Result<Client>,
) -> FscStatus {
    guard(|| create(out, || make().map(wrap)))
}

/// Runs the body of a function on a client.
pub(crate) fn with(
    client: Option<&mut FscClient>,
    body: impl FnOnce(&mut FscClient) -> Result,
) -> FscStatus {
    guard(|| {
        let client = required(client, "client")?;
        client.process.check()?;
        if std::mem::replace(&mut client.broken, true) {
            let message = "an earlier call on this client met a bug; free it, and join again";
            return Err(FscStatus::Panic.because(message));
        }
        let result = body(client);
        client.broken = false;
        result
    })
}

/// Joins the match that `ticket` names, or rejoins it. This returns at once, and a thread keeps
/// the connection going. `config` may be null. Free the client with `fsc_client_free`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_client_join(
    ticket: *const c_char,
    config: Option<&FscConfig>,
    out: Option<&mut MaybeUninit<*mut FscClient>>,
) -> FscStatus {
    open(out, || {
        // SAFETY: the header's rules.
        let ticket = unsafe { text(ticket, "ticket") }?;
        Ok(Client::join(ticket, or_default(config))?)
    })
}

/// Joins a room on an open relay ("host:port"), such as a LAN host. The id in `params` names the
/// room, and the first player's `params` are the match's. The name `player` gives no seat: to come
/// back, keep `fsc_client_ticket` and give it to `fsc_client_join`. `config` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_client_join_open(
    relay: *const c_char,
    params: Option<&FscParams>,
    player: *const c_char,
    config: Option<&FscConfig>,
    out: Option<&mut MaybeUninit<*mut FscClient>>,
) -> FscStatus {
    open(out, || {
        // SAFETY: the header's rules.
        let (relay, player) = unsafe { (text(relay, "relay")?, text(player, "player")?) };
        let params = required(params, "params")?.0.clone();
        Ok(Client::join_open(
            relay,
            params,
            player,
            or_default(config),
        )?)
    })
}

/// Plays a match with no relay, in seat 0. `config` may be null.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_client_offline(
    params: Option<&FscParams>,
    config: Option<&FscConfig>,
    out: Option<&mut MaybeUninit<*mut FscClient>>,
) -> FscStatus {
    open(out, || {
        let params = required(params, "params")?.0.clone();
        Ok(Client::offline(params, or_default(config))?)
    })
}

/// Ends the client's threads and frees it. Its seat is kept for a rejoin, unless
/// `fsc_client_leave` came first. What was sent, reported or left is delivered first: this waits
/// while that makes progress, and gives up after 3 s without any.
/// Null is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_client_free(client: Option<Box<FscClient>>) {
    free_own(client, |client| client.process);
}

/// Tells where the client stands.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_client_standing(
    client: Option<&mut FscClient>,
    out: *mut FscStanding,
    size: usize,
) -> FscStatus {
    with(client, |FscClient { inner, .. }| {
        // SAFETY: the header's rules.
        let out = unsafe { Out::new(out, size) }?;
        let (state, role) = (inner.state(), inner.role());
        let frames = inner.relay_frame().zip(inner.landing_frame());
        let (relay, landing) = frames.unwrap_or_default();
        out.put(FscStanding {
            state: state.into(),
            role: match role {
                Some(Role::Player(_)) => FscRole::Player,
                Some(Role::Spectator) => FscRole::Spectator,
                Some(Role::Referee) => FscRole::Referee,
                _ => FscRole::Other,
            },
            seat: role.and_then(Role::seat).map_or(0, |seat| seat.0.into()),
            relay_frame: relay.0,
            landing_frame: landing.0,
            has_frames: frames.is_some(),
            over: state.is_final(),
        })
    })
}

/// Gives the match's parameters, whose texts last until the next call of this function. It returns
/// `FSC_STATUS_EMPTY` until an open relay has let the client in.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_client_match(
    client: Option<&mut FscClient>,
    out: *mut FscMatch,
    size: usize,
) -> FscStatus {
    with(client, |client| {
        // SAFETY: the header's rules.
        let out = unsafe { Out::new(out, size) }?;
        let params = client.inner.params().ok_or(EMPTY)?;
        out.put(FscMatch::of(&params, client.match_loans.recall()))
    })
}

/// Copies the ticket with which a restarted app can rejoin, and a NUL. `len` gets the bytes needed,
/// the NUL included, even if they do not fit. It returns `FSC_STATUS_EMPTY` if there is no ticket.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_client_ticket(
    client: Option<&mut FscClient>,
    buffer: *mut c_char,
    capacity: usize,
    len: Option<&mut MaybeUninit<usize>>,
) -> FscStatus {
    with(client, |client| {
        let ticket = || Ok(format!("{}\0", client.inner.ticket().ok_or(EMPTY)?.as_str()).into());
        // SAFETY: the header's rules.
        unsafe { copy_out(buffer.cast(), capacity, len, ticket) }
    })
}

/// Makes an offline client act for another seat, for players who share a screen. The seat joins
/// with `fsc_client_ready`.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_client_switch_seat(client: Option<&mut FscClient>, seat: u32) -> FscStatus {
    with(client, |client| {
        if u8::try_from(seat).is_ok_and(|seat| client.inner.switch_seat(Seat(seat))) {
            return Ok(());
        }
        let message = format_args!("the match is not offline, or has no seat {seat}");
        Err(FscStatus::WrongState.because(message))
    })
}
