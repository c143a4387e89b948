//! The socket of every system but Linux: one datagram for each call.

use std::io::{self, IoSliceMut};
use std::net::UdpSocket;

use quinn_udp::{RecvMeta, Transmit, UdpSocketState};

use super::socket::{self, Datagram, Received, Socket};
use crate::{MAX_DATAGRAM, Path};

struct Portable {
    socket: mio::net::UdpSocket,
    /// `None` for a plain socket.
    state: Option<UdpSocketState>,
    ipv6: bool,
    learn_local: bool,
    /// Holds any datagram, or the run of equal ones that Android hands over as one.
    run: Box<[u8]>,
    meta: RecvMeta,
    taken: usize,
}

/// Wraps a non-blocking socket. With `learn_local`, each path carries the address dialled.
pub(super) fn wrap(socket: UdpSocket, learn_local: bool) -> io::Result<Box<dyn Socket>> {
    let ipv6 = socket.local_addr()?.is_ipv6();
    // `quinn-udp` asks an IPv4 socket for an IPv6 option. Windows answers, but Wine and Proton fail.
    let is_plain = cfg!(windows) && !ipv6 && !learn_local;
    let state = (!is_plain).then(|| UdpSocketState::new((&socket).into()));
    Ok(Box::new(Portable {
        state: state.transpose()?,
        ipv6,
        socket: mio::net::UdpSocket::from_std(socket),
        learn_local,
        run: vec![0; 1 << 16].into(),
        meta: RecvMeta::default(),
        taken: 0,
    }))
}

impl Socket for Portable {
    fn source(&mut self) -> &mut mio::net::UdpSocket {
        &mut self.socket
    }

    fn send(&mut self, batch: &[Datagram]) -> io::Result<usize> {
        let Datagram { path, len, bytes } = &batch[0];
        // Windows names an IPv4 source as such, even on a dual-stack socket.
        let map_source = self.ipv6 && !cfg!(windows);
        let transmit = Transmit {
            destination: socket::destination(path.remote, self.ipv6),
            ecn: None,
            contents: &bytes[..*len],
            segment_size: None,
            src_ip: path.local.map(|ip| {
                if map_source {
                    socket::mapped(ip).into()
                } else {
                    ip
                }
            }),
        };
        match &self.state {
            Some(state) => state.try_send((&self.socket).into(), &transmit)?,
            None => {
                _ = self
                    .socket
                    .send_to(transmit.contents, transmit.destination)?
            }
        }
        Ok(1)
    }

    fn receive(&mut self, batch: &mut [Datagram]) -> io::Result<Received> {
        if self.taken >= self.meta.len {
            if let Some(state) = &self.state {
                let buffers = &mut [IoSliceMut::new(&mut self.run)];
                let metas = std::slice::from_mut(&mut self.meta);
                // On Windows mio signals again only after it has seen a call that would block.
                self.socket
                    .try_io(|| state.recv((&self.socket).into(), buffers, metas))?;
            } else {
                (self.meta.len, self.meta.addr) = self.socket.recv_from(&mut self.run)?;
                self.meta.stride = self.meta.len;
            }
            self.taken = 0;
        }
        let len = self.meta.stride.max(1).min(self.meta.len - self.taken);
        let local = self.meta.dst_ip.filter(|_| self.learn_local);
        let datagram = &mut batch[0];
        datagram.path = Path::new(
            socket::unmapped(self.meta.addr),
            local.map(|ip| ip.to_canonical()),
        );
        datagram.len = len;
        if len <= MAX_DATAGRAM {
            datagram.bytes[..len].copy_from_slice(&self.run[self.taken..][..len]);
        }
        self.taken += len;
        Ok(Received {
            count: 1,
            ..Received::default()
        })
    }
}
