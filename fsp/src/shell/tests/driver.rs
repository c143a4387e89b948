use std::io::ErrorKind;
use std::time::Instant;

use super::*;
use crate::shell::socket::code;
use crate::{Handle, MAX_DATAGRAM, Node, Path, Transmit};

/// Sends back what it receives.
#[derive(Default)]
struct Mirror {
    queue: VecDeque<(Path, Vec<u8>)>,
    alarm: Option<Instant>,
}

impl Node for Mirror {
    fn receive(&mut self, _: Instant, path: Path, datagram: &mut [u8]) {
        assert_ne!(datagram, b"panic");
        self.queue.push_back((path, datagram.to_vec()));
    }

    fn poll_transmit(&mut self, now: Instant, buffer: &mut [u8; MAX_DATAGRAM]) -> Option<Transmit> {
        self.alarm.take_if(|alarm| *alarm <= now);
        let (path, datagram) = self.queue.pop_front()?;
        buffer[..datagram.len()].copy_from_slice(&datagram);
        Some(Transmit::new(path, datagram.len()))
    }

    fn next_deadline(&self) -> Option<Instant> {
        self.alarm
    }
}

/// A socket that hears only from `server`.
fn caller(server: SocketAddr) -> UdpSocket {
    let socket = UdpSocket::bind(if server.is_ipv4() {
        "127.0.0.1:0"
    } else {
        "[::1]:0"
    })
    .unwrap();
    socket.connect(server).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    socket
}

fn reply(socket: &UdpSocket) -> Vec<u8> {
    let mut buffer = [0; 2000];
    let len = socket.recv(&mut buffer).unwrap();
    buffer[..len].to_vec()
}

fn mirror(driver: Driver) -> (UdpSocket, Handle<Mirror>) {
    let caller = caller(driver.local_addr().unwrap());
    (caller, Handle::spawn(driver, Mirror::default()).unwrap())
}

#[test]
#[cfg(any(target_os = "linux", windows))] // Other systems have no 127.0.0.2.
fn a_wildcard_socket_replies_from_the_address_dialled() {
    let ipv6 = UdpSocket::bind("[::1]:0").is_ok();
    let cases = [
        ("0.0.0.0:0", "127.0.0.2"),
        ("[::]:0", "127.0.0.2"),
        ("[::]:0", "::1"),
    ];
    for wrap in BOTH_SOCKETS {
        for (listen, dial) in cases.into_iter().filter(|case| ipv6 || case.1 != "::1") {
            let (driver, _) = faulty_driver(wrap, listen);
            let port = driver.local_addr().unwrap().port();
            let _mirror = Handle::spawn(driver, Mirror::default()).unwrap();
            let caller = caller(SocketAddr::new(dial.parse().unwrap(), port));
            caller.send(b"hello").unwrap();
            assert_eq!(reply(&caller), b"hello");
        }
    }
}

#[test]
fn a_backlog_from_many_peers_is_answered_in_order() {
    for wrap in BOTH_SOCKETS {
        let (driver, _) = faulty_driver(wrap, "127.0.0.1:0");
        let callers = [(); 8].map(|()| caller(driver.local_addr().unwrap()));
        for number in 0..96 {
            callers[number % 8].send(&vec![7; number]).unwrap();
        }
        let _mirror = Handle::spawn(driver, Mirror::default()).unwrap();
        for number in 0..96 {
            assert_eq!(reply(&callers[number % 8]), vec![7; number]);
        }
    }
}

#[test]
fn what_gathers_in_a_read_interval_is_read_by_the_nodes_deadline() {
    for wrap in BOTH_SOCKETS {
        let (mut driver, _) = faulty_driver(wrap, "127.0.0.1:0");
        driver.set_read_interval(PATIENCE * 100);
        let (caller, mut node) = (caller(driver.local_addr().unwrap()), Mirror::default());
        for message in [b"first", b"later"] {
            caller.send(message).unwrap();
            node.alarm = Some(Instant::now() + Duration::from_millis(200));
            let received = driver.stats().datagrams_received;
            while driver.stats().datagrams_received == received {
                driver
                    .turn(&mut node, Some(Instant::now() + PATIENCE))
                    .unwrap();
            }
            assert_eq!(reply(&caller), message);
        }
        assert_eq!(node.alarm, None, "the second read did not wait");
    }
}

#[test]
fn failed_and_oversized_receives_are_skipped() {
    for wrap in BOTH_SOCKETS {
        let (driver, faults) = faulty_driver(wrap, "127.0.0.1:0");
        faults.lock().unwrap().receives.extend([
            ErrorKind::ConnectionReset.into(),
            io::Error::from_raw_os_error(code::ENETRESET),
            io::Error::from_raw_os_error(code::EMSGSIZE),
        ]);
        let (caller, mirror) = mirror(driver);
        caller.send(&[1; MAX_DATAGRAM + 1]).unwrap();
        caller.send(&[2; MAX_DATAGRAM]).unwrap();
        assert_eq!(reply(&caller), [2; MAX_DATAGRAM]);
        caller.send(b"again").unwrap();
        assert_eq!(reply(&caller), b"again");
        let stats = mirror.stats();
        assert_eq!((stats.receive_errors, stats.sockets_replaced), (4, 0));
    }
}

#[test]
fn one_bad_destination_costs_a_batch_one_datagram() {
    for wrap in BOTH_SOCKETS {
        let (mut driver, _) = faulty_driver(wrap, "127.0.0.1:0");
        let caller = caller(driver.local_addr().unwrap());
        let good = caller.local_addr().unwrap();
        let wrong_family = (std::net::Ipv6Addr::LOCALHOST, good.port()).into();
        let mut node = Mirror::default();
        node.queue
            .extend([(good, 1), (wrong_family, 2), (good, 3)].map(|(to, n)| (to.into(), vec![n])));
        driver.turn(&mut node, Some(Instant::now())).unwrap();
        assert_eq!([reply(&caller), reply(&caller)], [[1], [3]]);
        assert_eq!(
            (driver.stats().datagrams_sent, driver.stats().send_errors),
            (2, 1)
        );
    }
}

#[test]
#[cfg(target_os = "linux")]
fn the_kernels_drops_are_counted() {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    let mut driver = Driver::from_socket(socket.try_clone().unwrap()).unwrap();
    socket2::SockRef::from(&socket)
        .set_recv_buffer_size(4096)
        .unwrap();
    let caller = caller(driver.local_addr().unwrap());
    // The count rides on the first datagram after the drops.
    for burst in [100, 1] {
        (0..burst).for_each(|_| assert!(caller.send(&[0; 500]).is_ok()));
        driver.turn(&mut Mirror::default(), None).unwrap();
    }
    let stats = driver.stats();
    assert!(stats.kernel_drops > 50 && stats.kernel_drops + stats.datagrams_received == 101);
}

#[test]
fn a_turn_ends_at_a_wake_or_a_deadline() {
    let (mut driver, mut node) = (Driver::client().unwrap(), Mirror::default());
    for _ in 0..2 {
        driver.waker().wake();
        driver.turn(&mut node, None).unwrap();
    }
    for delay in [Duration::ZERO, Duration::from_millis(3)] {
        node.alarm = Some(Instant::now() + delay);
        driver.turn(&mut node, None).unwrap();
        assert_eq!(node.alarm, None);
    }
}

#[test]
fn a_socket_that_cannot_be_replaced_fails_the_turn() {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    let own_address = socket.local_addr().unwrap();
    let faults = Faults {
        sends: Some(ErrorKind::BrokenPipe),
        ..Faults::default()
    };
    let socket = Faulty(
        native::wrap(socket, false).unwrap(),
        Arc::new(Mutex::new(faults)),
    );
    let mut node = Mirror::default();
    node.queue.push_back((own_address.into(), vec![1]));
    let error = Driver::new(Box::new(socket), None, 1)
        .unwrap()
        .turn(&mut node, None);
    assert!(error.unwrap_err().to_string().contains("has died"));
}

#[test]
fn a_wait_ends_at_its_timeout_or_with_the_thread() {
    let (caller, mirror) = mirror(Driver::bind("127.0.0.1:0".parse().unwrap()).unwrap());
    assert_eq!(
        mirror.wait(Some(Duration::from_millis(5)), |_| None::<()>),
        None
    );
    assert!(mirror.is_running());
    caller.send(b"panic").unwrap();
    assert_eq!(mirror.wait(None, |_| None::<()>), None);
    assert!(!mirror.is_running());
}

#[test]
fn dropping_a_handle_sends_what_is_ready() {
    let (caller, mirror) = mirror(Driver::bind("127.0.0.1:0".parse().unwrap()).unwrap());
    let path = caller.local_addr().unwrap().into();
    mirror.with(|node| node.queue.push_back((path, b"bye".to_vec())));
    drop(mirror);
    assert_eq!(reply(&caller), b"bye");
}
