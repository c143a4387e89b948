//! What the driver needs of a UDP socket, how one is opened, and what its errors mean.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};

use socket2::{Domain, SockRef, Type};

use crate::{MAX_DATAGRAM, Path};

/// Asked of the kernel for each direction. It is a limit, and costs nothing until it is used.
const BUFFER_BYTES: usize = 8 << 20;

/// One place in a batch.
#[derive(Clone)]
pub(super) struct Datagram {
    pub(super) path: Path,
    /// Above [`MAX_DATAGRAM`] if what arrived was too large, and is to be ignored.
    pub(super) len: usize,
    pub(super) bytes: [u8; MAX_DATAGRAM],
}

impl Datagram {
    pub(super) fn batch(size: usize) -> Box<[Self]> {
        let empty = Self {
            path: SocketAddr::from((Ipv4Addr::UNSPECIFIED, 0)).into(),
            len: 0,
            bytes: [0; MAX_DATAGRAM],
        };
        vec![empty; size].into()
    }
}

/// The outcome of reading a batch.
#[derive(Clone, Copy, Default)]
pub(super) struct Received {
    pub(super) count: usize,
    /// Whether the socket is known to be empty, so that the next arrival will be signalled.
    pub(super) drained: bool,
    /// The kernel's running count of datagrams that it had no room for, if it told.
    pub(super) kernel_drops: Option<u32>,
}

/// A non-blocking UDP socket. IPv4 addresses go in and come out as such, even if it is dual-stack.
pub(super) trait Socket: Send {
    fn source(&mut self) -> &mut mio::net::UdpSocket;

    /// Sends from the front of `batch` and says how many went. An error belongs to the first.
    fn send(&mut self, batch: &[Datagram]) -> io::Result<usize>;

    /// Fills the front of `batch`.
    fn receive(&mut self, batch: &mut [Datagram]) -> io::Result<Received>;
}

/// Binds a socket. The IPv6 wildcard takes IPv4 too, and only that on a machine without IPv6.
pub(super) fn bind(address: SocketAddr) -> io::Result<UdpSocket> {
    let dual_stack = address.ip() == Ipv6Addr::UNSPECIFIED;
    let socket = match socket2::Socket::new(Domain::for_address(address), Type::DGRAM, None) {
        Err(_) if dual_stack => return bind((Ipv4Addr::UNSPECIFIED, address.port()).into()),
        socket => socket?,
    };
    if dual_stack && socket.set_only_v6(false).is_err() {
        return bind((Ipv4Addr::UNSPECIFIED, address.port()).into());
    }
    socket
        .bind(&address.into())
        .map_err(|error| io::Error::new(error.kind(), format!("cannot bind {address}: {error}")))?;
    Ok(socket.into())
}

/// Raises both buffers as far as the system allows. Linux caps a request; others refuse it.
pub(super) fn enlarge_buffers(socket: &UdpSocket) {
    let socket = SockRef::from(socket);
    let sizes = |present: io::Result<usize>| {
        let present = present.unwrap_or(0);
        (0..6)
            .map(|halvings| BUFFER_BYTES >> halvings)
            .filter(move |&size| size > present)
    };
    sizes(socket.recv_buffer_size()).find(|&size| socket.set_recv_buffer_size(size).is_ok());
    sizes(socket.send_buffer_size()).find(|&size| socket.set_send_buffer_size(size).is_ok());
}

/// Turns an IPv4-mapped address into the IPv4 address that it stands for.
pub(super) fn unmapped(address: SocketAddr) -> SocketAddr {
    match address.ip().to_canonical() {
        IpAddr::V4(ip) => (ip, address.port()).into(),
        IpAddr::V6(_) => address,
    }
}

/// The form of `ip` that an IPv6 socket takes.
pub(super) fn mapped(ip: IpAddr) -> Ipv6Addr {
    match ip {
        IpAddr::V4(ip) => ip.to_ipv6_mapped(),
        IpAddr::V6(ip) => ip,
    }
}

/// The form of `address` that a socket of the given family takes.
pub(super) fn destination(address: SocketAddr, ipv6_socket: bool) -> SocketAddr {
    match address {
        SocketAddr::V4(_) if ipv6_socket => (mapped(address.ip()), address.port()).into(),
        SocketAddr::V6(_) if !ipv6_socket => unmapped(address),
        _ => address,
    }
}

/// The system's numbers for the errors that `std` gives no kind.
#[cfg(unix)]
pub(super) use libc as code;
#[cfg(windows)]
pub(super) mod code {
    pub(crate) const EBADF: i32 = 10009;
    pub(crate) const ENOTSOCK: i32 = 10038;
    pub(crate) const EMSGSIZE: i32 = 10040;
    pub(crate) const EAFNOSUPPORT: i32 = 10047;
    pub(crate) const ENETRESET: i32 = 10052;
    pub(crate) const ENOBUFS: i32 = 10055;
}

/// Whether a send failed because this machine has no way to the address.
pub(super) fn is_no_route(error: &io::Error) -> bool {
    use ErrorKind::*;
    matches!(
        error.kind(),
        NetworkUnreachable | HostUnreachable | NetworkDown | AddrNotAvailable
    ) || error.raw_os_error() == Some(code::EAFNOSUPPORT)
}

/// Whether a send's error condemns the socket, as when iOS has reclaimed it from a sleeping app.
/// Any other error may be one peer's doing, and costs one datagram.
pub(super) fn is_fatal_to_send(error: &io::Error) -> bool {
    use ErrorKind::*;
    matches!(error.kind(), BrokenPipe | NotConnected | ConnectionAborted)
        || matches!(error.raw_os_error(), Some(code::EBADF | code::ENOTSOCK))
}

/// Whether a receive's error says nothing of the next datagram. Windows reports an earlier send's
/// ICMP error, and a datagram that is too long, in this way.
pub(super) fn is_passing(error: &io::Error) -> bool {
    use ErrorKind::*;
    matches!(
        error.kind(),
        ConnectionReset | ConnectionRefused | Interrupted | TimedOut | OutOfMemory
    ) || matches!(
        error.raw_os_error(),
        Some(code::ENETRESET | code::EMSGSIZE | code::ENOBUFS)
    ) || is_no_route(error)
}
