//! The ways in which a setting's value is written. No error repeats a value that may be secret.

use std::net::{Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::str::FromStr;
use std::time::Duration;

use bytesize::ByteSize;
use ureq::http::Uri;

/// A value, or what is wrong with its text.
pub(crate) type Parsed<T> = Result<T, String>;

/// Long enough for any setting, and short enough to add to any time.
const LONGEST: Duration = Duration::from_secs(10 * 365 * 24 * 3600);

pub(crate) fn count<T: FromStr>(text: &str) -> Parsed<T> {
    let number = text.parse();
    number.map_err(|_| format!("{text:?} is not a whole number in range"))
}

pub(crate) fn switch(text: &str) -> Parsed<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "1" | "yes" | "on" => Ok(true),
        "false" | "0" | "no" | "off" => Ok(false),
        _ => Err(format!("{text:?} is neither true nor false")),
    }
}

pub(crate) fn duration(text: &str) -> Parsed<Duration> {
    match humantime::parse_duration(text) {
        Ok(duration) if duration <= LONGEST => Ok(duration),
        Ok(_) => Err(format!("{text:?} is longer than ten years")),
        Err(_) => Err(format!(
            "{text:?} is not a duration with a unit, such as 500ms, 15s, 10m or 12h"
        )),
    }
}

/// A fraction is refused, since `4.096` may mean 4,096.
pub(crate) fn bytes<T: TryFrom<u64>>(text: &str) -> Parsed<T> {
    let size = text
        .parse::<ByteSize>()
        .ok()
        .filter(|_| !text.contains('.'));
    size.and_then(|size| size.as_u64().try_into().ok())
        .ok_or_else(|| format!("{text:?} is not a size such as 4096, 16KiB, 64MiB or 2GiB"))
}

/// `host:port`, or `:port` for every address of this machine.
pub(crate) fn address(text: &str) -> Parsed<SocketAddr> {
    if let Some(port) = text.strip_prefix(':').and_then(|port| port.parse().ok()) {
        return Ok((Ipv6Addr::UNSPECIFIED, port).into());
    }
    let addresses = text.to_socket_addrs().map_err(|error| {
        format!("{text:?} is not an address such as :7777, 192.0.2.1:7777 or [::]:7777: {error}")
    })?;
    // Most who listen on `localhost` go on to dial 127.0.0.1.
    let preferred = addresses.min_by_key(SocketAddr::is_ipv6);
    preferred.ok_or_else(|| format!("{text:?} has no address"))
}

pub(crate) fn url(text: &str) -> Parsed<Uri> {
    let is_web = |url: &Uri| matches!(url.scheme_str(), Some("http" | "https"));
    let url = text.parse::<Uri>().ok().filter(is_web);
    let url = url.filter(|url| url.host().is_some_and(|host| !host.is_empty()));
    let url = url.ok_or("it is not a URL that begins with http:// or https://")?;
    // The parser takes a port that it cannot read for none, and results would go to port 80.
    let authority = url.authority().map_or("", |authority| authority.as_str());
    let place = authority.rsplit(['@', ']']).next().unwrap_or_default();
    if place.contains(':') && url.port_u16().is_none_or(|port| port == 0) {
        return Err("its port is not a number from 1 to 65535".into());
    }
    Ok(url)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_size_is_a_whole_number_with_or_without_a_unit() {
        let sizes = [
            ("4096", 4096),
            ("16 kib", 16 << 10),
            ("64Mi", 64 << 20),
            ("2GB", 2_000_000_000),
        ];
        for (text, size) in sizes {
            assert_eq!(super::bytes::<u32>(text), Ok(size));
        }
        for text in [
            "", "-1", "4.096", "4,096", "1 024", "1.5MiB", "16 KiBs", "4GiB", "KiB",
        ] {
            assert!(super::bytes::<u32>(text).is_err(), "{text}");
        }
    }
}
