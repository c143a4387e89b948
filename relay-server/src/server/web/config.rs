//! The web listener's settings.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;

use ipnet::IpNet;

use super::certificate::PemFiles;

/// The settings of a server's [web listener](crate::Builder::web).
#[derive(Clone, Debug)]
#[must_use]
pub struct Web {
    pub(super) address: SocketAddr,
    pub(super) pem_files: Option<PemFiles>,
    proxies: Vec<(IpAddr, u8)>,
    pub(super) sockets: usize,
    pub(super) sockets_per_address: usize,
}

impl Web {
    pub(in crate::server) fn has_certificate(&self) -> bool {
        self.pem_files.is_some()
    }

    /// The default of [`sockets`](Self::sockets).
    pub const DEFAULT_SOCKETS: usize = 16_384;

    /// Takes WebSocket on the TCP port of `address`, and WebTransport on its UDP port.
    ///
    /// Without a [certificate](Self::certificate), WebSocket has no TLS, and WebTransport has a
    /// certificate of the server's own making, whose hash `GET /certificate` tells.
    pub fn new(address: SocketAddr) -> Self {
        Self {
            address,
            pem_files: None,
            proxies: Vec::new(),
            sockets: Self::DEFAULT_SOCKETS,
            sockets_per_address: 256,
        }
    }

    /// Serves both with the certificate chain and the private key in these PEM files. They are read
    /// again when they change.
    pub fn certificate(mut self, chain: impl Into<PathBuf>, key: impl Into<PathBuf>) -> Self {
        self.pem_files = Some([chain.into(), key.into()]);
        self
    }

    /// Believes the `X-Forwarded-For` of proxies whose addresses begin with the first `prefix` bits
    /// of `network`. By default nobody's is believed.
    pub fn proxy(mut self, network: IpAddr, prefix: u8) -> Self {
        self.proxies.push((network, prefix));
        self
    }

    /// Sets the most sockets of both kinds together.
    pub fn sockets(self, sockets: usize) -> Self {
        Self { sockets, ..self }
    }

    /// Sets the most that one IPv4 address, or one IPv6 /64, may have: 256 by default.
    pub fn sockets_per_address(mut self, sockets: usize) -> Self {
        self.sockets_per_address = sockets;
        self
    }

    pub(super) fn is_proxy(&self, address: IpAddr) -> bool {
        let has = |&(ip, prefix): &_| IpNet::new(ip, prefix).is_ok_and(|it| it.contains(&address));
        self.proxies.iter().any(has)
    }

    pub(super) fn validate(&self) -> io::Result<()> {
        let is_bad = |(ip, prefix): &&(IpAddr, u8)| IpNet::new(*ip, *prefix).is_err();
        let fault = match self.proxies.iter().find(is_bad) {
            Some((ip, prefix)) => format!("the proxy {ip}/{prefix} has too long a prefix"),
            None if self.sockets.min(self.sockets_per_address) == 0 => {
                "the limits on web sockets must be at least 1".into()
            }
            None => return Ok(()),
        };
        Err(io::Error::new(io::ErrorKind::InvalidInput, fault))
    }
}
