//! From `host:port` to the addresses that a connection races.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};

use super::socket::unmapped;

/// Why text does not lead to an address.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ResolveError {
    /// The text is not a host and a port.
    #[error("{0:?} is not an address; write host:port, 192.0.2.1:7000 or [2001:db8::1]:7000")]
    Malformed(String),
    /// The system could not look the name up.
    #[error("cannot find the host of {address:?}: {error}; check its name, and the network")]
    #[non_exhaustive]
    NotFound {
        /// The text.
        address: String,
        /// What the system said.
        error: io::Error,
    },
}

/// Looks up the server at `host:port`, which may block, and orders its addresses for
/// [`Endpoint::connect`](crate::Endpoint::connect).
///
/// The system's first choice stays first, and from there IPv6 and IPv4 alternate, so that a family
/// that does not work costs one step of the race. A wildcard address means this machine.
pub fn resolve(address: &str) -> Result<Vec<SocketAddr>, ResolveError> {
    let (host, port) = split(address).ok_or_else(|| ResolveError::Malformed(address.into()))?;
    let not_found = |error| ResolveError::NotFound {
        address: address.into(),
        error,
    };
    let found = interleave(look_up(host, port).map_err(not_found)?.map(dialable));
    if found.is_empty() {
        return Err(not_found(io::Error::other("it has no address")));
    }
    Ok(found)
}

/// The host, without brackets, and the port. An IPv6 address may have a zone, by name or number.
fn split(address: &str) -> Option<(&str, u16)> {
    let (host, port) = address.rsplit_once(':')?;
    let is_name = |text: &str| !text.is_empty() && !text.contains([':', '/', '[', ' ', '\0']);
    let host = match host
        .strip_prefix('[')
        .and_then(|host| host.strip_suffix(']'))
    {
        None => Some(host).filter(|host| is_name(host)),
        Some(host) => {
            let (ip, zone) = host.split_once('%').unwrap_or((host, "0"));
            (ip.parse::<Ipv6Addr>().is_ok() && is_name(zone)).then_some(host)
        }
    };
    host.zip(port.parse().ok().filter(|port| *port > 0))
}

fn look_up(host: &str, port: u16) -> io::Result<impl Iterator<Item = SocketAddr>> {
    // Not every system's resolver takes a zone by number.
    let found: Vec<SocketAddr> = match format!("[{host}]:{port}").parse() {
        Ok(literal) => vec![literal],
        Err(_) => (host, port).to_socket_addrs()?.collect(),
    };
    Ok(translated(host, port).into_iter().chain(found))
}

/// On an IPv6-only network, Apple's `getaddrinfo` gives the NAT64 address of an IPv4 literal. The
/// standard library never asks it about one.
#[cfg(target_vendor = "apple")]
fn translated(host: &str, port: u16) -> Vec<SocketAddr> {
    let hints = dns_lookup::AddrInfoHints {
        flags: libc::AI_DEFAULT,
        socktype: libc::SOCK_DGRAM,
        ..Default::default()
    };
    let ask = |_| dns_lookup::getaddrinfo(Some(host), None, Some(hints)).ok();
    let found = host
        .parse::<Ipv4Addr>()
        .ok()
        .and_then(ask)
        .into_iter()
        .flatten()
        .flatten();
    found
        .map(|info| SocketAddr::new(info.sockaddr.ip(), port))
        .collect()
}

#[cfg(not(target_vendor = "apple"))]
fn translated(_: &str, _: u16) -> Vec<SocketAddr> {
    Vec::new()
}

/// The address that replies will come from.
fn dialable(address: SocketAddr) -> SocketAddr {
    match unmapped(address) {
        address if !address.ip().is_unspecified() => address,
        SocketAddr::V4(address) => (Ipv4Addr::LOCALHOST, address.port()).into(),
        SocketAddr::V6(address) => (Ipv6Addr::LOCALHOST, address.port()).into(),
    }
}

fn interleave(addresses: impl Iterator<Item = SocketAddr>) -> Vec<SocketAddr> {
    let mut ranked: Vec<(usize, SocketAddr)> = Vec::new();
    for address in addresses {
        if ranked.iter().all(|&(_, known)| known != address) {
            let family = ranked
                .iter()
                .filter(|(_, known)| known.is_ipv4() == address.is_ipv4());
            ranked.push((family.count(), address));
        }
    }
    ranked.sort_by_key(|&(rank, _)| rank);
    ranked.into_iter().map(|(_, address)| address).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse<const N: usize>(texts: [&str; N]) -> [SocketAddr; N] {
        texts.map(|text| text.parse().unwrap())
    }

    #[test]
    fn families_alternate_without_repeats() {
        let found = parse(["[::1]:1", "[::1]:2", "[::1]:1", "[::1]:3", "127.0.0.1:4"]);
        let raced = parse(["[::1]:1", "127.0.0.1:4", "[::1]:2", "[::1]:3"]);
        assert_eq!(interleave(found.into_iter()), raced);
    }

    #[test]
    fn literals_become_the_address_that_will_reply() {
        assert_eq!(resolve("0.0.0.0:7").unwrap(), parse(["127.0.0.1:7"]));
        assert_eq!(
            resolve("[::ffff:127.0.0.1]:7").unwrap(),
            parse(["127.0.0.1:7"])
        );
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_zone_may_be_a_name_or_a_number() {
        for text in ["[fe80::1%lo]:7777", "[fe80::1%1]:7777"] {
            assert_eq!(resolve(text).unwrap(), parse(["[fe80::1%1]:7777"]));
        }
    }

    #[test]
    fn malformed_addresses_are_not_looked_up() {
        for text in [
            "",
            "localhost",
            ":7",
            "::1",
            "[::1%]:7",
            "[localhost]:7",
            "localhost:0",
            "localhost:70000",
            "udp://localhost:7",
        ] {
            assert!(
                matches!(resolve(text), Err(ResolveError::Malformed(_))),
                "{text}"
            );
        }
    }
}
