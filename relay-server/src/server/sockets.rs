//! One port for several workers.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};

use fsp::Driver;
use socket2::{Domain, Socket, Type};

/// How a datagram reaches the worker that has its match.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Steering {
    /// Each worker has a socket of its own, and the kernel picks it. Linux only.
    Kernel,
    /// The workers read one socket, and hand on what is not theirs.
    Channel,
}

/// A driver for each worker, and the steering that could be had.
pub(super) fn drivers(
    address: SocketAddr,
    workers: usize,
    wanted: Steering,
) -> io::Result<(Vec<Driver>, Steering)> {
    if workers == 1 {
        return Ok((vec![Driver::bind(address)?], Steering::Kernel));
    }
    let drive = |sockets: Vec<Socket>| -> io::Result<_> {
        sockets
            .into_iter()
            .map(UdpSocket::from)
            .map(Driver::from_socket)
            .collect()
    };
    #[cfg(target_os = "linux")]
    if wanted == Steering::Kernel {
        match reuseport::group(bind(address, Type::DGRAM)?, workers) {
            Ok(sockets) => return Ok((drive(sockets)?, wanted)),
            Err(error) => log::warn!("the kernel will not steer datagrams to workers: {error}"),
        }
    }
    log::debug!("steering by channel; asked for {wanted:?}");
    let socket = bind(address, Type::DGRAM)?;
    let clones = (0..workers).map(|_| socket.try_clone());
    Ok((
        drive(clones.collect::<io::Result<_>>()?)?,
        Steering::Channel,
    ))
}

/// Binds as [`Driver::bind`] does: exclusively, and with `[::]` standing for every address.
pub(super) fn bind(address: SocketAddr, kind: Type) -> io::Result<Socket> {
    let socket = match open(address, kind) {
        Err(_) if address.ip() == Ipv6Addr::UNSPECIFIED => {
            return bind((Ipv4Addr::UNSPECIFIED, address.port()).into(), kind);
        }
        socket => socket?,
    };
    // Or else the closed connections of the last run would keep the port for a minute.
    if cfg!(unix) && kind == Type::STREAM {
        socket.set_reuse_address(true)?;
    }
    let named =
        |error: io::Error| io::Error::new(error.kind(), format!("cannot bind {address}: {error}"));
    socket.bind(&address.into()).map_err(named)?;
    Ok(socket)
}

fn open(address: SocketAddr, kind: Type) -> io::Result<Socket> {
    let socket = Socket::new(Domain::for_address(address), kind, None)?;
    if address.ip() == Ipv6Addr::UNSPECIFIED {
        socket.set_only_v6(false)?;
    }
    Ok(socket)
}

#[cfg(target_os = "linux")]
mod reuseport {
    use std::io;

    use nix::libc::{BPF_A, BPF_ABS, BPF_ALU, BPF_H, BPF_K, BPF_LD, BPF_MOD, BPF_RET};
    use nix::libc::{sock_filter, sock_fprog};
    use nix::sys::socket::{setsockopt, sockopt};
    use socket2::Socket;

    /// Shares the port of `first` among `size` sockets, of which socket `route % size` gets a
    /// datagram.
    ///
    /// `first` was bound without `SO_REUSEPORT`. So is the first socket of any other relay, which
    /// therefore fails to bind, where it would otherwise join this group and hear nothing.
    pub(super) fn group(first: Socket, size: usize) -> io::Result<Vec<Socket>> {
        let address = first.local_addr()?;
        let ip_address = address.as_socket().ok_or(io::ErrorKind::Unsupported)?;
        first.set_reuse_port(true)?;
        let mut sockets = vec![first];
        for _ in 1..size {
            let socket = super::open(ip_address, socket2::Type::DGRAM)?;
            socket.set_reuse_port(true)?;
            socket.bind(&address)?;
            sockets.push(socket);
        }
        let instruction = |code: u32, k: usize| sock_filter {
            code: code as u16,
            jt: 0,
            jf: 0,
            k: k as u32,
        };
        let mut filter = [
            instruction(BPF_LD | BPF_H | BPF_ABS, fsp::ROUTE_OFFSET),
            instruction(BPF_ALU | BPF_MOD | BPF_K, size),
            instruction(BPF_RET | BPF_A, 0),
        ];
        let program = sock_fprog {
            len: filter.len() as u16,
            filter: filter.as_mut_ptr(),
        };
        setsockopt(&sockets[0], sockopt::AttachReusePortCbpf, &program)?;
        Ok(sockets)
    }
}
