use std::net::UdpSocket;

use fsp::{MAX_DATAGRAM, PROTOCOL_VERSION, ProbeError, ProbeReport};

use super::*;

const TWENTY_PINGS: Duration = Duration::from_millis(400);

/// Probes a mock server, which sends a reply as many times as `copies` says, after it has had the
/// chance to change it.
fn probe_mock(
    mut copies: impl FnMut(&mut [u8]) -> usize + Send,
) -> Result<ProbeReport, ProbeError> {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    let address = socket.local_addr().unwrap();
    thread::scope(|scope| {
        scope.spawn(|| {
            let mut packet = [0; MAX_DATAGRAM];
            while let Ok((len @ 1.., from)) = socket.recv_from(&mut packet) {
                (packet[0], packet[3]) = (0xF1, PROTOCOL_VERSION);
                for _ in 0..copies(&mut packet[..len]) {
                    socket.send_to(&packet[..len], from).unwrap();
                }
            }
        });
        let outcome = fsp::probe(&address.to_string(), TWENTY_PINGS);
        socket.send_to(&[], address).unwrap();
        outcome
    })
}

#[test]
fn a_server_answers_without_a_key() {
    let listener =
        Listener::bind("127.0.0.1:0", fsp::Key::from([1; 32]), Config::default()).unwrap();
    let report = fsp::probe(&listener.local_addr().to_string(), TWENTY_PINGS).unwrap();
    assert_eq!((report.loss, report.largest_datagram), (0.0, MAX_DATAGRAM));
    assert_eq!(report.obstacle(), None);
}

#[test]
fn loss_is_counted_and_duplicates_do_not_hide_it() {
    let report = probe_mock(|packet| if packet[15] % 4 == 1 { 0 } else { 2 }).unwrap();
    assert_eq!((report.loss, report.pings), (0.25, 20));
    assert_eq!(
        report.warning().unwrap(),
        "the link is poor: it loses 25% of round trips"
    );
}

#[test]
fn a_small_mtu_is_an_obstacle_only_where_no_connection_would_fit() {
    let probe = |largest| probe_mock(|packet| usize::from(packet.len() <= largest)).unwrap();
    let report = probe(1190);
    assert_eq!((report.largest_datagram, report.obstacle()), (1190, None));
    assert!(report.warning().unwrap().contains("of over 883 bytes"));
    let obstacle = probe(547).obstacle().unwrap();
    assert!(obstacle.contains("over 547 bytes do not pass"));
}

#[test]
fn another_version_is_an_obstacle() {
    let report = probe_mock(|packet| {
        packet[3] = 200;
        1
    });
    assert!(
        report
            .unwrap()
            .obstacle()
            .unwrap()
            .contains("protocol version 200")
    );
}

#[test]
fn a_stranger_is_told_from_silence() {
    let stranger = probe_mock(|packet| {
        packet.fill(b'?');
        1
    });
    assert!(matches!(stranger, Err(ProbeError::NotFsp(_))));
    assert!(matches!(probe_mock(|_| 0), Err(ProbeError::NoAnswer(_))));
}

#[test]
#[cfg(target_os = "linux")]
fn a_closed_port_is_told_from_silence() {
    // Connected to itself, the socket keeps the port ours, and yet it is closed to others.
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.connect(socket.local_addr().unwrap()).unwrap();
    let outcome = fsp::probe(&socket.local_addr().unwrap().to_string(), TWENTY_PINGS);
    assert!(matches!(outcome, Err(ProbeError::PortClosed(_))));
}
