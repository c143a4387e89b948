//! Asks many addresses at once whether a relay is there, without blocking.

use std::io::ErrorKind;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};

/// FSP's smallest probe, and the first byte of its reply. Every version of the protocol keeps both.
const PROBE: [u8; 16] = [0xF0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0];
const REPLY: u8 = 0xF1;
/// The most datagrams that one call reads from a socket.
const BATCH: usize = 64;

#[derive(Default)]
pub(super) struct Prober {
    /// For IPv4 and IPv6. Each is opened when it is first needed.
    sockets: [Option<UdpSocket>; 2],
}

impl Prober {
    /// Sends one probe. A probe that cannot be sent is as good as lost.
    pub(super) fn ask(&mut self, address: SocketAddr) {
        let socket = &mut self.sockets[usize::from(address.is_ipv6())];
        if socket.is_none() {
            *socket = open_for(address);
        }
        if let Some(socket) = socket {
            let _ = socket.send_to(&PROBE, address);
        }
    }

    /// The addresses that have replied since the last call.
    pub(super) fn answers(&self) -> Vec<SocketAddr> {
        let (mut answers, mut packet) = (Vec::new(), [0; PROBE.len()]);
        for socket in self.sockets.iter().flatten() {
            for _ in 0..BATCH {
                match socket.recv_from(&mut packet) {
                    Ok((len, from)) if len == PROBE.len() && packet[0] == REPLY => {
                        answers.push(from);
                    }
                    Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                    // Windows reports each closed port here.
                    _ => {}
                }
            }
        }
        answers
    }
}

fn open_for(address: SocketAddr) -> Option<UdpSocket> {
    let any: IpAddr = match address {
        SocketAddr::V4(_) => Ipv4Addr::UNSPECIFIED.into(),
        SocketAddr::V6(_) => Ipv6Addr::UNSPECIFIED.into(),
    };
    let socket = UdpSocket::bind((any, 0)).ok()?;
    socket.set_nonblocking(true).ok()?;
    Some(socket)
}

#[cfg(test)]
mod tests {
    use std::thread;
    use std::time::Duration;

    use fsp::{Config, Keyless, Listener};

    use super::*;

    #[test]
    fn a_server_answers_and_an_echo_does_not_count() {
        let server = Listener::bind("127.0.0.1:0", Keyless, Config::default()).unwrap();
        let echo = UdpSocket::bind("127.0.0.1:0").unwrap();

        let mut prober = Prober::default();
        prober.ask(echo.local_addr().unwrap());
        let mut packet = [0; 16];
        let (len, from) = echo.recv_from(&mut packet).unwrap();
        echo.send_to(&packet[..len], from).unwrap();
        assert_eq!(prober.answers(), []);

        prober.ask(server.local_addr());
        let answers = (0..6000).find_map(|_| {
            thread::sleep(Duration::from_millis(10));
            Some(prober.answers()).filter(|answers| !answers.is_empty())
        });
        assert_eq!(answers, Some(vec![server.local_addr()]));
    }
}
