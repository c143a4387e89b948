//! Why a datagram could not even leave the device.

use std::fmt;
use std::net::{IpAddr, SocketAddr};

/// This machine has no way to send to an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NoRoute(pub(super) SocketAddr);

/// Whether phones and Macs let an app reach the address only with the user's permission.
pub(super) fn is_local_network(ip: IpAddr) -> bool {
    match ip {
        IpAddr::V4(ip) => ip.is_private() || ip.is_link_local(),
        IpAddr::V6(ip) => ip.is_unique_local() || ip.is_unicast_link_local(),
    }
}

impl fmt::Display for NoRoute {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (lacks, has) = if self.0.is_ipv4() { (4, 6) } else { (6, 4) };
        write!(
            f,
            "this device has no route to the IPv{lacks} address {}: ",
            self.0
        )?;
        if is_local_network(self.0.ip()) {
            return f.write_str(
                "it is not on that network, or the app lacks the permission for the local network \
                 (Local Network on iOS and macOS, ACCESS_LOCAL_NETWORK on Android)",
            );
        }
        write!(
            f,
            "it is offline, or its network has only IPv{has}, for which tickets and settings should \
             carry host names"
        )
    }
}

impl std::error::Error for NoRoute {}

#[cfg(test)]
mod tests {
    use super::NoRoute;

    #[test]
    fn only_a_local_address_names_the_permission() {
        let names_it = |address: &str| {
            NoRoute(address.parse().unwrap())
                .to_string()
                .contains("permission")
        };
        assert!(
            [
                "192.168.1.5:7",
                "169.254.0.9:7",
                "[fe80::1%2]:7",
                "[fd00::1]:7"
            ]
            .into_iter()
            .all(names_it)
        );
        assert!(!["192.0.2.1:7", "[2001:db8::1]:7"].into_iter().any(names_it));
    }
}
