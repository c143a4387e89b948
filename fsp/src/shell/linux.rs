//! Linux's batched socket calls and its precise sleep. This is the crate's only `unsafe` code.
//!
//! The safe wrappers on offer either allocate for each call, or cannot give each message of a
//! batch its own source address.
#![allow(unsafe_code)]

use std::io;
use std::mem::zeroed;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, SocketAddrV6, UdpSocket};
use std::os::fd::AsRawFd;
use std::ptr::{self, null_mut};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use libc::{c_int, cmsghdr, in_pktinfo, in6_pktinfo, mmsghdr, msghdr, sockaddr_in, sockaddr_in6};

use super::socket::{self, Datagram, Received, Socket};
use crate::{MAX_DATAGRAM, Path};

struct Batched {
    socket: mio::net::UdpSocket,
    ipv6: bool,
    headers: Vec<mmsghdr>,
    parts: Vec<Parts>,
}

// SAFETY: the pointers in `headers` and `parts` are written anew for each call, and are not
// followed once it has returned.
unsafe impl Send for Batched {}

/// What one header points to.
struct Parts {
    name: Name,
    payload: libc::iovec,
    /// Aligned for `cmsghdr`, with room for the address dialled and the drop counter.
    control: [u64; 8],
}

#[repr(C)]
union Name {
    v4: sockaddr_in,
    v6: sockaddr_in6,
}

/// Wraps a non-blocking socket. With `learn_local`, each path carries the address dialled.
pub(super) fn wrap(socket: UdpSocket, learn_local: bool) -> io::Result<Box<dyn Socket>> {
    let ipv6 = socket.local_addr()?.is_ipv6();
    let set = |level, option, value: c_int| {
        let (pointer, len) = ((&raw const value).cast(), size_of::<c_int>() as _);
        // SAFETY: the pointer and the length describe `value`.
        check(unsafe { libc::setsockopt(socket.as_raw_fd(), level, option, pointer, len) })
    };
    match (learn_local, ipv6) {
        (false, _) => 0,
        (true, false) => set(libc::IPPROTO_IP, libc::IP_PKTINFO, 1)?,
        (true, true) => set(libc::IPPROTO_IPV6, libc::IPV6_RECVPKTINFO, 1)?,
    };
    // No datagram needs fragments. Saying so spares the kernel an IPv4 id for each.
    let never_fragment = libc::IP_PMTUDISC_PROBE;
    if let Err(error) = set(libc::IPPROTO_IP, libc::IP_MTU_DISCOVER, never_fragment) {
        log::debug!("the kernel may fragment datagrams: {error}");
    }
    if let Err(error) = set(libc::SOL_SOCKET, libc::SO_RXQ_OVFL, 1) {
        log::debug!("the kernel will not count its drops: {error}");
    }
    Ok(Box::new(Batched {
        socket: mio::net::UdpSocket::from_std(socket),
        ipv6,
        headers: Vec::new(),
        parts: Vec::new(),
    }))
}

impl Batched {
    fn reserve(&mut self, count: usize) {
        if self.headers.len() < count {
            // SAFETY: both types hold only integers and raw pointers, for which zero is valid.
            unsafe {
                self.headers.resize_with(count, || zeroed());
                self.parts.resize_with(count, || zeroed());
            }
        }
    }
}

impl Socket for Batched {
    fn source(&mut self) -> &mut mio::net::UdpSocket {
        &mut self.socket
    }

    fn send(&mut self, batch: &[Datagram]) -> io::Result<usize> {
        self.reserve(batch.len());
        for ((datagram, parts), header) in batch.iter().zip(&mut self.parts).zip(&mut self.headers)
        {
            let Datagram { path, len, bytes } = datagram;
            let name_len = parts
                .name
                .write(socket::destination(path.remote, self.ipv6));
            let control_len = path.local.map_or(0, |ip| parts.write_source(ip, self.ipv6));
            let payload = ptr::from_ref(&bytes[..*len]).cast_mut();
            parts.attach(&mut header.msg_hdr, payload, name_len, control_len);
        }
        let (fd, headers) = (self.socket.as_raw_fd(), self.headers.as_mut_ptr());
        // SAFETY: that many headers have just been pointed at live buffers of the stated lengths,
        // which the kernel only reads.
        check(unsafe { libc::sendmmsg(fd, headers, batch.len() as _, libc::MSG_NOSIGNAL as _) })
    }

    fn receive(&mut self, batch: &mut [Datagram]) -> io::Result<Received> {
        self.reserve(batch.len());
        for ((datagram, parts), header) in
            batch.iter_mut().zip(&mut self.parts).zip(&mut self.headers)
        {
            let control_len = size_of_val(&parts.control);
            parts.attach(
                &mut header.msg_hdr,
                &raw mut datagram.bytes,
                size_of::<Name>(),
                control_len,
            );
        }
        let (fd, headers) = (self.socket.as_raw_fd(), self.headers.as_mut_ptr());
        // SAFETY: that many headers have just been pointed at live, writable and separate buffers
        // of the stated lengths.
        let count = check(unsafe { libc::recvmmsg(fd, headers, batch.len() as _, 0, null_mut()) })?;
        let mut kernel_drops = None;
        for ((datagram, parts), header) in batch[..count]
            .iter_mut()
            .zip(&self.parts)
            .zip(&self.headers)
        {
            // SAFETY: the kernel has just filled this header and its control buffer.
            let local = unsafe { read_control(&header.msg_hdr, &mut kernel_drops) };
            datagram.path = Path::new(parts.name.read(self.ipv6), local);
            datagram.len = match header.msg_hdr.msg_flags & libc::MSG_TRUNC {
                0 => header.msg_len as usize,
                _ => MAX_DATAGRAM + 1,
            };
        }
        Ok(Received {
            count,
            drained: count < batch.len(),
            kernel_drops,
        })
    }
}

impl Parts {
    fn attach(
        &mut self,
        header: &mut msghdr,
        payload: *mut [u8],
        name_len: usize,
        control_len: usize,
    ) {
        self.payload.iov_base = payload.cast();
        self.payload.iov_len = payload.len();
        header.msg_iov = &raw mut self.payload;
        header.msg_iovlen = 1;
        header.msg_name = (&raw mut self.name).cast();
        header.msg_namelen = name_len as _;
        header.msg_control = (&raw mut self.control).cast();
        header.msg_controllen = control_len as _;
    }

    /// Writes the control message that picks a source address, and gives its length.
    fn write_source(&mut self, ip: IpAddr, ipv6_socket: bool) -> usize {
        match ip {
            IpAddr::V4(ip) if !ipv6_socket => {
                let info = in_pktinfo {
                    ipi_ifindex: 0,
                    ipi_spec_dst: in_addr(ip),
                    ipi_addr: in_addr(Ipv4Addr::UNSPECIFIED),
                };
                self.write_control(libc::IPPROTO_IP, libc::IP_PKTINFO, info)
            }
            _ => {
                let s6_addr = socket::mapped(ip).octets();
                let info = in6_pktinfo {
                    ipi6_addr: libc::in6_addr { s6_addr },
                    ipi6_ifindex: 0,
                };
                self.write_control(libc::IPPROTO_IPV6, libc::IPV6_PKTINFO, info)
            }
        }
    }

    fn write_control<T>(&mut self, level: c_int, kind: c_int, value: T) -> usize {
        const { assert!(size_of::<cmsghdr>() + size_of::<T>() <= size_of::<[u64; 8]>()) };
        let message = (&raw mut self.control).cast::<cmsghdr>();
        // SAFETY: the buffer is aligned for the header, and holds it and the value, as asserted.
        unsafe {
            let len = libc::CMSG_LEN(size_of::<T>() as _);
            (*message).cmsg_len = len as _;
            (*message).cmsg_level = level;
            (*message).cmsg_type = kind;
            libc::CMSG_DATA(message).cast::<T>().write_unaligned(value);
            // Without its final padding, even the IPv6 message spares the kernel an allocation.
            len as usize
        }
    }
}

impl Name {
    /// Stores `address`, and gives its length.
    fn write(&mut self, address: SocketAddr) -> usize {
        match address {
            SocketAddr::V4(address) => {
                self.v4 = sockaddr_in {
                    sin_family: libc::AF_INET as _,
                    sin_port: address.port().to_be(),
                    sin_addr: in_addr(*address.ip()),
                    sin_zero: [0; 8],
                };
                size_of::<sockaddr_in>()
            }
            SocketAddr::V6(address) => {
                self.v6 = sockaddr_in6 {
                    sin6_family: libc::AF_INET6 as _,
                    sin6_port: address.port().to_be(),
                    sin6_flowinfo: 0,
                    sin6_addr: libc::in6_addr {
                        s6_addr: address.ip().octets(),
                    },
                    sin6_scope_id: address.scope_id(),
                };
                size_of::<sockaddr_in6>()
            }
        }
    }

    fn read(&self, ipv6_socket: bool) -> SocketAddr {
        // SAFETY: both variants are plain integers, and the union began zeroed.
        let (v4, v6) = unsafe { (self.v4, self.v6) };
        if !ipv6_socket {
            return (v4.sin_addr.s_addr.to_ne_bytes(), u16::from_be(v4.sin_port)).into();
        }
        let (ip, port) = (v6.sin6_addr.s6_addr.into(), u16::from_be(v6.sin6_port));
        socket::unmapped(SocketAddrV6::new(ip, port, 0, v6.sin6_scope_id).into())
    }
}

/// The address dialled, if the header has it; notes the drop counter if it has that.
///
/// # Safety
///
/// The kernel must have filled `header`, and its control buffer must still be live.
unsafe fn read_control(header: &msghdr, kernel_drops: &mut Option<u32>) -> Option<IpAddr> {
    /// The message's value, unless it was cut short. The message must lie in a live buffer.
    unsafe fn value<T>(message: *const cmsghdr) -> Option<T> {
        // SAFETY: the length that the kernel wrote shows that the value is all there.
        unsafe {
            let whole = (*message).cmsg_len >= libc::CMSG_LEN(size_of::<T>() as _) as _;
            whole.then(|| libc::CMSG_DATA(message).cast::<T>().read_unaligned())
        }
    }

    let mut local = None;
    // SAFETY: the `CMSG` functions keep within the buffer, which the caller vouches for.
    unsafe {
        let mut message = libc::CMSG_FIRSTHDR(header);
        while !message.is_null() {
            match ((*message).cmsg_level, (*message).cmsg_type) {
                (libc::IPPROTO_IP, libc::IP_PKTINFO) => {
                    let info = value::<in_pktinfo>(message);
                    local = info.map(|info| IpAddr::from(info.ipi_spec_dst.s_addr.to_ne_bytes()));
                }
                (libc::IPPROTO_IPV6, libc::IPV6_PKTINFO) => {
                    let info = value::<in6_pktinfo>(message);
                    local = info.map(|info| IpAddr::from(info.ipi6_addr.s6_addr).to_canonical());
                }
                (libc::SOL_SOCKET, libc::SO_RXQ_OVFL) => *kernel_drops = value(message),
                _ => {}
            }
            message = libc::CMSG_NXTHDR(header, message);
        }
    }
    local
}

/// Waits on `poll` to the nanosecond, where mio rounds up to a millisecond, and says whether
/// `token` was signalled. `None` if the kernel is older than 5.11, or a sandbox forbids the call.
pub(super) fn wait_precisely(
    poll: &mio::Poll,
    token: mio::Token,
    timeout: Duration,
) -> Option<io::Result<bool>> {
    static MISSING: AtomicBool = AtomicBool::new(false);
    if MISSING.load(Ordering::Relaxed) {
        return None;
    }
    // The kernel's `timespec` has two 64-bit fields on every architecture.
    let timeout = [
        timeout.as_secs().min(86_400) as i64,
        timeout.subsec_nanos().into(),
    ];
    let mut events = [libc::epoll_event { events: 0, u64: 0 }; 2];
    let (fd, no_signals) = (poll.as_raw_fd(), ptr::null::<libc::sigset_t>());
    // SAFETY: `events` has room for the two that are asked for, and `timeout` outlives the call.
    let count = unsafe {
        libc::syscall(
            libc::SYS_epoll_pwait2,
            fd,
            events.as_mut_ptr(),
            2,
            timeout.as_ptr(),
            no_signals,
            0usize,
        )
    };
    match check(count as c_int) {
        Ok(count) => Some(Ok(events[..count]
            .iter()
            .any(|event| event.u64 == token.0 as u64))),
        Err(error) if matches!(error.raw_os_error(), Some(libc::ENOSYS | libc::EPERM)) => {
            MISSING.store(true, Ordering::Relaxed);
            None
        }
        Err(error) => Some(Err(error)),
    }
}

fn in_addr(ip: Ipv4Addr) -> libc::in_addr {
    libc::in_addr {
        s_addr: u32::from_ne_bytes(ip.octets()),
    }
}

fn check(result: c_int) -> io::Result<usize> {
    usize::try_from(result).map_err(|_| io::Error::last_os_error())
}
