//! The socket that faces a proxy's clients.

use std::io::{self, IoSliceMut};
use std::net::{Ipv6Addr, SocketAddr};

use fsp::Path;
use mio::net::UdpSocket;
use mio::{Interest, Registry, Token};
use quinn_udp::{RecvMeta, Transmit, UdpSocketState};
use socket2::{Domain, Socket, Type};

pub(super) struct Front {
    socket: UdpSocket,
    /// Makes a wildcard socket reply from the address dialled. It also forbids IP fragments, which
    /// some programs need, so other sockets do without.
    wildcard: Option<UdpSocketState>,
}

/// A non-blocking socket with buffers large enough that only the simulated link loses anything.
pub(super) fn open(address: SocketAddr) -> io::Result<Socket> {
    let socket = Socket::new(Domain::for_address(address), Type::DGRAM, None)?;
    socket.set_nonblocking(true)?;
    if let Err(error) = socket.set_recv_buffer_size(4 << 20) {
        log::debug!("cannot enlarge a socket's buffer: {error}");
    }
    Ok(socket)
}

impl Front {
    pub(super) fn bind(address: SocketAddr, registry: &Registry) -> io::Result<Self> {
        let socket = open(address)?;
        if address.ip() == Ipv6Addr::UNSPECIFIED {
            socket.set_only_v6(false)?;
        }
        socket.bind(&address.into())?;
        let mut socket = UdpSocket::from_std(socket.into());
        registry.register(&mut socket, Token(0), Interest::READABLE)?;
        let wildcard = address
            .ip()
            .is_unspecified()
            .then(|| UdpSocketState::new((&socket).into()));
        Ok(Self {
            wildcard: wildcard.transpose()?,
            socket,
        })
    }

    pub(super) fn local_addr(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()
    }

    /// Whether what is sent to `address` would come to this socket.
    pub(super) fn is_at(&self, address: SocketAddr) -> bool {
        self.local_addr().is_ok_and(|own| {
            let covered = self.wildcard.is_some() && (own.is_ipv6() || address.is_ipv4());
            let is_local = || std::net::UdpSocket::bind((address.ip(), 0)).is_ok();
            own == address || (own.port() == address.port() && covered && is_local())
        })
    }

    /// One datagram, or a run of them from one client.
    pub(super) fn receive<'a>(
        &self,
        buffer: &'a mut [u8],
    ) -> io::Result<(Path, impl Iterator<Item = &'a [u8]> + use<'a>)> {
        let mut meta = [RecvMeta::default()];
        if let Some(state) = &self.wildcard {
            let buffers = &mut [IoSliceMut::new(buffer)];
            self.socket
                .try_io(|| state.recv((&self.socket).into(), buffers, &mut meta))?;
        } else {
            (meta[0].len, meta[0].addr) = self.socket.recv_from(buffer)?;
            meta[0].stride = meta[0].len;
        }
        let [
            RecvMeta {
                addr,
                len,
                stride,
                dst_ip,
                ..
            },
        ] = meta;
        let empty = (len == 0).then_some(&[][..]);
        Ok((
            Path::new(addr, dst_ip),
            buffer[..len].chunks(stride.max(1)).chain(empty),
        ))
    }

    pub(super) fn send(&self, client: Path, contents: &[u8]) -> io::Result<()> {
        let Some(state) = &self.wildcard else {
            return self.socket.send_to(contents, client.remote).map(drop);
        };
        let transmit = Transmit {
            destination: client.remote,
            ecn: None,
            contents,
            segment_size: None,
            src_ip: client.local,
        };
        state.try_send((&self.socket).into(), &transmit)
    }
}
