//! The core in your own event loop: here a game's, with one thread and plain non-blocking sockets.
//!
//! `cargo run --example event_loop`

use std::error::Error;
use std::net::UdpSocket;
use std::time::{Duration, Instant};
use std::{io, thread};

use fsp::{Channel, Config, Credentials, Endpoint, Event, Key, MAX_DATAGRAM, Node, random_seed};

const FRAME: Duration = Duration::from_millis(16);

fn open() -> io::Result<UdpSocket> {
    let socket = UdpSocket::bind("127.0.0.1:0")?;
    socket.set_nonblocking(true)?;
    Ok(socket)
}

/// All the I/O that an endpoint needs: what has arrived goes in, and what it wants sent goes out.
fn pump(endpoint: &mut Endpoint, socket: &UdpSocket) {
    let mut buffer = [0; MAX_DATAGRAM];
    // Bounded, so that a flood cannot hold up the frame.
    for _ in 0..256 {
        match socket.recv_from(&mut buffer) {
            Ok((len, from)) => endpoint.receive(Instant::now(), from.into(), &mut buffer[..len]),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => break,
            // Windows reports an earlier send's failure here. It says nothing of the next receive.
            Err(_) => {}
        }
    }
    while let Some(transmit) = endpoint.poll_transmit(Instant::now(), &mut buffer) {
        // A send that fails is loss, which the endpoint repairs.
        let _ = socket.send_to(&buffer[..transmit.len], transmit.path.remote);
    }
}

/// The server's part of a frame: accept everyone, and echo.
fn serve(server: &mut Endpoint, message: &mut Vec<u8>) -> Result<(), Box<dyn Error>> {
    while let Some(event) = server.poll_event() {
        match event {
            Event::Incoming(id) => server.accept(id),
            Event::Readable(id) => {
                while server.recv(id, Channel::URGENT, message) {
                    server.send(Instant::now(), id, Channel::URGENT, message)?;
                }
            }
            _ => {}
        }
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let key = Key::from(random_seed()?);
    let (server_socket, client_socket) = (open()?, open()?);
    let mut server = Endpoint::server(Config::default(), random_seed()?, key.clone())?;
    let mut client = Endpoint::client(Config::default(), random_seed()?)?;

    let credentials = Credentials::new(b"player 1", key);
    let id = client.connect(Instant::now(), &[server_socket.local_addr()?], &credentials)?;
    client.send(Instant::now(), id, Channel::URGENT, b"hello")?;

    let mut message = Vec::new();
    loop {
        serve(&mut server, &mut message)?;
        while let Some(event) = client.poll_event() {
            match event {
                Event::Readable(id) if client.recv(id, Channel::URGENT, &mut message) => {
                    println!("{}", String::from_utf8_lossy(&message));
                    client.close(id, 0, "done");
                }
                Event::Closed(_, end) if end.delivered() => return Ok(()),
                Event::Closed(_, end) => return Err(end.to_string().into()),
                _ => {}
            }
        }
        pump(&mut client, &client_socket);
        pump(&mut server, &server_socket);

        // A loop that can wait on its socket does so here, until the same deadline.
        let deadline = client
            .next_deadline()
            .into_iter()
            .chain(server.next_deadline())
            .min();
        let sleep = deadline.map_or(FRAME, |at| at.saturating_duration_since(Instant::now()));
        thread::sleep(sleep.min(FRAME));
    }
}
