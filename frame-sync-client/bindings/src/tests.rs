//! The boundary's own rules. `check` plays whole matches through it, from C and C#.

use std::ffi::CStr;
use std::mem::MaybeUninit;
use std::ptr;

use frame_sync_client::{Client, Config, Params, Seat, SeatSet};

use crate::client::{FscClient, fsc_client_free, fsc_client_switch_seat, open, with};
use crate::memory::{FscSeats, bytes};
use crate::send::{fsc_client_hold, fsc_client_pause, fsc_client_ready, fsc_client_send};
use crate::status::{EMPTY, FscStatus, fsc_last_error, guard};
use crate::task::*;
use crate::update::*;
use crate::{client, send};

fn offline() -> Box<FscClient> {
    let mut made = MaybeUninit::uninit();
    let make = || {
        Ok(Client::offline(
            Params::new("test", 128),
            Config::default(),
        )?)
    };
    assert_eq!(open(Some(&mut made), make), FscStatus::Ok);
    // SAFETY: `open` has put a boxed client there.
    unsafe { Box::from_raw(made.assume_init()) }
}

fn last_error() -> String {
    // SAFETY: it is never null, and is copied before the next error.
    let message = unsafe { CStr::from_ptr(fsc_last_error()) };
    message.to_str().unwrap().into()
}

fn next_task(client: &mut FscClient) -> Option<FscTask> {
    let mut task = FscTask::default();
    // SAFETY: the struct has that size.
    let status = unsafe { fsc_client_next_task(Some(client), &mut task, size_of::<FscTask>()) };
    (status == FscStatus::Ok).then_some(task)
}

/// Runs the match in virtual time, up to the first step that is `wanted`.
fn step_where(client: &mut FscClient, wanted: impl Fn(&FscTask) -> bool) -> FscTask {
    let start = std::time::Instant::now();
    for update in 0..100 {
        let now = start + std::time::Duration::from_millis(16 * update);
        client.inner.begin_update_at(now, false);
        while let Some(task) = next_task(client) {
            if task.kind == FscTaskKind::Step && wanted(&task) {
                return task;
            }
        }
    }
    panic!("no such step came");
}

#[test]
fn what_a_client_accepted_is_delivered_although_it_is_freed_at_once() {
    use relay_server::{Claims, Event, Role, Secret, Server};
    use std::time::{Duration, SystemTime};

    let secret = Secret::from_text(&"s".repeat(32)).unwrap();
    let config = relay_server::Config::new(secret.clone());
    let server = Server::bind(([127, 0, 0, 1], 0).into(), config).unwrap();
    let (patience, relays) = (Duration::from_secs(60), [server.local_addr().to_string()]);
    let (params, expires) = (Params::new("m", 1), SystemTime::now() + patience);
    let ticket = Claims::new(params, Role::Player(Seat(0)), relays, expires).sign(&secret);
    let ticket = std::ffi::CString::new(ticket.unwrap().as_str()).unwrap();
    let mut made = MaybeUninit::uninit();
    // SAFETY: the ticket ends with a zero, the bytes have those lengths, and the join has put a
    // boxed client into `made`.
    unsafe {
        let joined = client::fsc_client_join(ticket.as_ptr(), None, Some(&mut made));
        assert_eq!(joined, FscStatus::Ok);
        let mut client = Box::from_raw(made.assume_init());
        for _ in 0..300 {
            let sent = fsc_client_send(Some(&mut client), b"go".as_ptr(), 2, None);
            assert_eq!(sent, FscStatus::Ok);
        }
        let finished = send::fsc_client_finish(Some(&mut client), b"won".as_ptr(), 3);
        assert_eq!(finished, FscStatus::Ok);
        fsc_client_free(Some(client));
    }
    loop {
        if let Event::Result(result) = server.wait_event(patience).expect("no result came") {
            return assert_eq!(result.outcome.result.as_deref(), Some(&b"won"[..]));
        }
    }
}

#[test]
fn a_panic_becomes_an_error_and_retires_its_client() {
    let mut client = offline();
    let status = with(Some(&mut client), |_| panic!("out of {}", "range"));
    assert_eq!(status, FscStatus::Panic);
    assert!(last_error().ends_with("out of range"));
    assert_eq!(fsc_client_pause(Some(&mut client)), FscStatus::Panic);
    assert!(last_error().contains("free it"));
    fsc_client_free(Some(client));
}

#[test]
fn a_message_outlasts_calls_that_do_not_fail_and_may_hold_a_nul() {
    guard(|| Err(FscStatus::Other.because("a\0b")));
    assert_eq!(guard(|| Err(EMPTY)), FscStatus::Empty);
    assert_eq!(guard(|| Ok(())), FscStatus::Ok);
    assert_eq!(last_error(), r"a\0b");
}

#[test]
fn a_struct_of_another_size_is_refused_and_loses_no_task() {
    let mut client = offline();
    fsc_client_begin_update(Some(&mut client), false);
    let (mut tasks, size) = ([FscTask::default(); 2], size_of::<FscTask>());
    for (size, expected) in [
        (size - 8, FscStatus::ShortBuffer),
        (size + 8, FscStatus::InvalidArgument),
    ] {
        // SAFETY: the array is larger than either size.
        let status = unsafe { fsc_client_next_task(Some(&mut client), tasks.as_mut_ptr(), size) };
        assert_eq!(status, expected);
        assert!(last_error().contains("this library's header"));
    }
    assert_eq!(next_task(&mut client).unwrap().kind, FscTaskKind::Start);
}

#[test]
fn what_a_step_lends_outlasts_other_calls() {
    let mut client = offline();
    let (mut command, mut held) = (FscCommand::default(), MaybeUninit::uninit());
    // SAFETY: every length is that of its bytes or struct, and the task is still the current one.
    unsafe {
        fsc_client_switch_seat(Some(&mut client), 127);
        fsc_client_ready(Some(&mut client), ptr::null(), 0);
        fsc_client_hold(Some(&mut client), b"left".as_ptr(), 4);
        fsc_client_send(Some(&mut client), b"fire".as_ptr(), 4, None);
        let step = step_where(&mut client, |step| step.command_count == 1);
        assert_eq!((step.present.low, step.present.high), (1, 1 << 63));
        fsc_task_command(Some(&mut client), 0, &mut command, size_of::<FscCommand>());
        assert_eq!(
            fsc_task_held(Some(&mut client), 127, Some(&mut held)),
            FscStatus::Ok
        );
        for _ in 0..20 {
            fsc_client_send(Some(&mut client), [0; 500].as_ptr(), 500, None);
            fsc_client_begin_update(Some(&mut client), true);
        }
        let (payload, held) = (command.payload, held.assume_init());
        assert_eq!(bytes(payload.data, payload.len, "").unwrap(), b"fire");
        assert_eq!(bytes(held.data, held.len, "").unwrap(), b"left");
        assert_eq!(command.seat, 127);
    }
}

#[test]
fn seats_keep_their_bits() {
    let seats: SeatSet = [0, 63, 64, 127].map(Seat).into_iter().collect();
    let (low, high) = (1 | 1 << 63, 1 | 1 << 63);
    assert_eq!(FscSeats::from(seats), FscSeats { low, high });
    assert_eq!(SeatSet::from(FscSeats { low, high }), seats);
}

#[test]
#[cfg(unix)]
fn a_games_own_socket_becomes_a_path() {
    use std::os::fd::AsRawFd;

    use crate::paths::*;

    let [relay, own] = [(); 2].map(|()| std::net::UdpSocket::bind("127.0.0.1:0").unwrap());
    let (address, mut made) = (
        relay.local_addr().unwrap().to_string(),
        MaybeUninit::uninit(),
    );
    let config = Config::default().path(frame_sync_client::Via::Nothing);
    let join = || {
        Ok(Client::join_open(
            &address,
            Params::new("m", 1),
            "Ada",
            config,
        )?)
    };
    assert_eq!(open(Some(&mut made), join), FscStatus::Ok);
    let (mut stats, descriptor) = (FscPathStats::default(), own.as_raw_fd() as usize);
    // SAFETY: `open` has put a boxed client there, the socket is open, and the struct has that size.
    unsafe {
        let mut client = Box::from_raw(made.assume_init());
        for (index, socket) in [(0, usize::MAX), (1, descriptor)] {
            let status = fsc_client_set_path_socket(Some(&mut client), index, socket);
            assert_eq!(status, FscStatus::InvalidArgument);
        }
        assert_eq!(
            fsc_client_set_path_socket(Some(&mut client), 0, descriptor),
            FscStatus::Ok
        );
        relay
            .set_read_timeout(Some(std::time::Duration::from_secs(20)))
            .unwrap();
        assert_eq!(
            relay.recv_from(&mut [0; 1200]).unwrap().1,
            own.local_addr().unwrap()
        );
        fsc_client_path_stats(Some(&mut client), 0, &mut stats, size_of::<FscPathStats>());
    }
    assert!(stats.bytes_sent > 0 && stats.state == FscPathState::Down);
}
