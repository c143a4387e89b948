//! What one of a client's paths is: where its sockets are bound.

use std::convert::Infallible;
use std::io;
use std::net::{IpAddr, Ipv6Addr, UdpSocket};
use std::str::FromStr;
use std::sync::Arc;

use super::socket;

/// How one of a client's [paths](crate::Config::paths) leaves the device.
///
/// An address or an interface need not be there yet. Until it is, the path is down.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum Via {
    /// Whichever way the system's routes choose.
    #[default]
    Any,
    /// From this address of the device. On Linux the routes must then choose by source.
    Address(IpAddr),
    /// By the interface of this name, whatever its address. Not on Windows.
    Interface(String),
    /// By a bound UDP socket that the program has tied to a network, as Android requires. It is
    /// made non-blocking, and nothing else may read it.
    Socket(Arc<UdpSocket>),
    /// No way at present.
    Nothing,
}

impl Via {
    /// Whether each call of [`open`](Self::open) gives a new port.
    pub(super) fn has_many_ports(&self) -> bool {
        !matches!(self, Self::Socket(_))
    }

    pub(super) fn open(&self) -> io::Result<UdpSocket> {
        let any = || socket::bind((Ipv6Addr::UNSPECIFIED, 0).into());
        match self {
            Self::Any => any(),
            Self::Address(ip) => socket::bind((*ip, 0).into()),
            Self::Interface(name) => {
                let socket = any()?;
                bind_to_interface(&socket, name).map_err(|error| {
                    let message = format!("cannot use the interface {name:?}: {error}");
                    io::Error::new(error.kind(), message)
                })?;
                Ok(socket)
            }
            Self::Socket(socket) => socket.try_clone(),
            Self::Nothing => Err(io::ErrorKind::NotConnected.into()),
        }
    }
}

#[cfg(any(target_os = "linux", target_os = "android"))]
fn bind_to_interface(socket: &UdpSocket, name: &str) -> io::Result<()> {
    // The kernel would cut such a name short, or take it for any interface.
    if name.is_empty() || name.len() >= libc::IFNAMSIZ || name.contains('\0') {
        return Err(io::Error::other("no interface can have that name"));
    }
    socket2::SockRef::from(socket).bind_device(Some(name.as_bytes()))
}

#[cfg(target_vendor = "apple")]
fn bind_to_interface(socket: &UdpSocket, name: &str) -> io::Result<()> {
    // The resolver turns the zone of an address into the interface's index.
    let zoned = super::resolve(&format!("[fe80::1%{name}]:1")).map_err(io::Error::other)?;
    let index = match zoned[0] {
        std::net::SocketAddr::V6(address) => std::num::NonZero::new(address.scope_id()),
        std::net::SocketAddr::V4(_) => None,
    };
    let index = Some(index.ok_or(io::ErrorKind::NotFound)?);
    match socket.local_addr()?.is_ipv6() {
        true => socket2::SockRef::from(socket).bind_device_by_index_v6(index),
        false => socket2::SockRef::from(socket).bind_device_by_index_v4(index),
    }
}

#[cfg(not(any(target_os = "linux", target_os = "android", target_vendor = "apple")))]
fn bind_to_interface(_: &UdpSocket, _: &str) -> io::Result<()> {
    Err(io::Error::other(
        "on this system, name a path by its address",
    ))
}

/// `any`, `none`, an IP address, or else the name of an interface.
impl FromStr for Via {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(match (text, text.parse()) {
            ("any", _) => Self::Any,
            ("none", _) => Self::Nothing,
            (_, Ok(ip)) => Self::Address(ip),
            (name, _) => Self::Interface(name.into()),
        })
    }
}

impl From<UdpSocket> for Via {
    fn from(socket: UdpSocket) -> Self {
        Self::Socket(Arc::new(socket))
    }
}
