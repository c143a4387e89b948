use std::net::UdpSocket;
use std::time::{Duration, Instant};

use super::*;

fn socket() -> (UdpSocket, String) {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket
        .set_read_timeout(Some(Duration::from_secs(20)))
        .unwrap();
    let address = socket.local_addr().unwrap().to_string();
    (socket, address)
}

#[test]
fn any_datagram_of_any_client_crosses_the_link() {
    let (server, address) = socket();
    let mut proxy = Tool::start(&[
        "proxy",
        "--listen",
        "127.0.0.1:0",
        "--to",
        &address,
        "--link",
        "lan",
    ]);
    let front = proxy.logged("listening on");
    let mut buffer = [0; 9000];
    for len in [0, 1, 8000] {
        let (client, start) = (socket().0, Instant::now());
        client.send_to(&vec![7; len], &front).unwrap();
        let (received, from) = server.recv_from(&mut buffer).unwrap();
        server.send_to(&buffer[..received], from).unwrap();
        assert_eq!(client.recv(&mut buffer).unwrap(), len);
        assert!(start.elapsed() >= Duration::from_millis(2));
    }
}

#[test]
#[cfg(any(target_os = "linux", windows))] // Other systems have no 127.0.0.2.
fn a_wildcard_proxy_replies_from_the_address_dialled() {
    let ((server, address), (client, _)) = (socket(), socket());
    let mut proxy = Tool::start(&[
        "proxy",
        "--listen",
        "0.0.0.0:0",
        "--to",
        &address,
        "--link",
        "lan",
    ]);
    client
        .connect(proxy.logged("listening on").replace("0.0.0.0", "127.0.0.2"))
        .unwrap();
    client.send(b"?").unwrap();
    server
        .send_to(b"!!", server.recv_from(&mut [0]).unwrap().1)
        .unwrap();
    assert_eq!(client.recv(&mut [0; 9]).unwrap(), 2);
}

#[test]
fn a_missing_trace_is_named() {
    let (_server, address) = socket();
    let arguments = [
        "proxy",
        "--listen",
        "127.0.0.1:0",
        "--to",
        &address,
        "--link",
        "trace:nowhere",
    ];
    Tool::start(&arguments).wait().says(1, "nowhere.up");
}
