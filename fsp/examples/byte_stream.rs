//! The core over a byte stream: TCP here, and a Bluetooth serial link is the same case. Each
//! datagram is sent after its length, and the address that the core sees is only a label.
//!
//! `cargo run --example byte_stream`

use std::error::Error;
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, SocketAddrV4, TcpListener, TcpStream};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use fsp::{Channel, Config, Credentials, Endpoint, Event, Key, MAX_DATAGRAM, Node, random_seed};

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

/// A stream has one peer, so any address will do for it.
const PEER: SocketAddr = SocketAddr::V4(SocketAddrV4::new(Ipv4Addr::LOCALHOST, 1));

struct Stream<W> {
    writer: W,
    arrivals: Receiver<Vec<u8>>,
}

impl<W: Write> Stream<W> {
    /// Reads on a thread, since not every stream can time a read out.
    fn new(mut reader: impl Read + Send + 'static, writer: W) -> Self {
        let (sender, arrivals) = mpsc::sync_channel(256);
        thread::spawn(move || -> io::Result<()> {
            loop {
                let mut len = [0; 2];
                reader.read_exact(&mut len)?;
                let mut datagram = vec![0; u16::from_be_bytes(len).into()];
                reader.read_exact(&mut datagram)?;
                // Dropped if the endpoint is behind, as by a socket, so that the stream never jams.
                let _ = sender.try_send(datagram);
            }
        });
        Self { writer, arrivals }
    }

    /// Runs the endpoint until its next event.
    fn next_event(&mut self, endpoint: &mut Endpoint) -> Result<Event> {
        let mut buffer = [0; MAX_DATAGRAM];
        loop {
            while let Some(transmit) = endpoint.poll_transmit(Instant::now(), &mut buffer) {
                let len = (transmit.len as u16).to_be_bytes();
                self.writer
                    .write_all(&[&len, &buffer[..transmit.len]].concat())?;
            }
            if let Some(event) = endpoint.poll_event() {
                return Ok(event);
            }
            let until = |deadline: Instant| deadline.saturating_duration_since(Instant::now());
            match self
                .arrivals
                .recv_timeout(endpoint.next_deadline().map_or(Duration::MAX, until))
            {
                Ok(mut datagram) => endpoint.receive(Instant::now(), PEER.into(), &mut datagram),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Err("the stream has ended".into()),
            }
        }
    }
}

fn over(tcp: TcpStream) -> Result<Stream<TcpStream>> {
    tcp.set_nodelay(true)?;
    Ok(Stream::new(tcp.try_clone()?, tcp))
}

fn serve(mut stream: Stream<impl Write>, key: Key) -> Result<()> {
    let mut server = Endpoint::server(Config::default(), random_seed()?, key)?;
    let mut message = Vec::new();
    loop {
        match stream.next_event(&mut server)? {
            Event::Incoming(id) => server.accept(id),
            Event::Readable(id) => {
                while server.recv(id, Channel::URGENT, &mut message) {
                    server.send(Instant::now(), id, Channel::URGENT, &message)?;
                }
            }
            Event::Closed(..) => return Ok(()),
            _ => {}
        }
    }
}

fn main() -> Result<()> {
    let key = Key::from(random_seed()?);
    let credentials = Credentials::new(b"phone", key.clone());
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let mut stream = over(TcpStream::connect(listener.local_addr()?)?)?;
    thread::spawn(move || serve(over(listener.accept()?.0)?, key));

    let mut client = Endpoint::client(Config::default(), random_seed()?)?;
    let id = client.connect(Instant::now(), &[PEER], &credentials)?;
    client.send(Instant::now(), id, Channel::URGENT, b"hello")?;
    let mut message = Vec::new();
    loop {
        match stream.next_event(&mut client)? {
            Event::Readable(id) if client.recv(id, Channel::URGENT, &mut message) => {
                println!("{}", String::from_utf8_lossy(&message));
                client.close(id, 0, "done");
            }
            Event::Closed(_, end) if end.delivered() => return Ok(()),
            Event::Closed(_, end) => return Err(end.to_string().into()),
            _ => {}
        }
    }
}
