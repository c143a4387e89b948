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
    let well_formed = address.rsplit_once(':').is_some_and(|(host, port)| {
        let bracketed = host.starts_with('[') && address.parse::<SocketAddr>().is_ok();
        let plain = !host.is_empty() && !host.contains([':', '/', '[', ' ', '\0']);
        (bracketed || plain) && matches!(port.parse::<u16>(), Ok(1..))
    });
    if !well_formed {
        return Err(ResolveError::Malformed(address.into()));
    }
    let not_found = |error| ResolveError::NotFound {
        address: address.into(),
        error,
    };
    let found = interleave(address.to_socket_addrs().map_err(not_found)?.map(dialable));
    if found.is_empty() {
        return Err(not_found(io::Error::other("it has no address")));
    }
    Ok(found)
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
    fn malformed_addresses_are_not_looked_up() {
        for text in [
            "",
            "localhost",
            ":7",
            "::1",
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
