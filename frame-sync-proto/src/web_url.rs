//! The base URL of a relay's web listener, as the claim `web` gives it.

use std::net::Ipv6Addr;

/// The parts of `http://host[:port][/path]` or `https://…`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WebUrl<'a> {
    /// Whether it is `https`.
    pub is_secure: bool,
    /// The host and the port, as they were written.
    pub authority: &'a str,
    /// A name or an IP address, without brackets.
    pub host: &'a str,
    /// The port, or else the scheme's.
    pub port: u16,
    /// Empty, or with its first slash.
    pub path: &'a str,
}

impl<'a> WebUrl<'a> {
    /// `None` for any other form, such as one with a user, a query or a space.
    pub fn parse(text: &'a str) -> Option<Self> {
        let (is_secure, rest) = match text.split_once("://")? {
            ("https", rest) => (true, rest),
            ("http", rest) => (false, rest),
            _ => return None,
        };
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let has_only = |text: &str, marks: &str| {
            (text.chars()).all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
        };
        let (host, port) = match authority.strip_prefix('[') {
            Some(rest) => {
                (rest.split_once(']')).filter(|(ip, _)| ip.parse::<Ipv6Addr>().is_ok())?
            }
            None => Some(authority.split_at(authority.find(':').unwrap_or(authority.len())))
                .filter(|(name, _)| !name.is_empty() && has_only(name, "-._"))?,
        };
        let port = match port {
            "" if is_secure => 443,
            "" => 80,
            _ => Some(port.strip_prefix(':')?)
                .filter(|it| has_only(it, ""))?
                .parse()
                .ok()?,
        };
        (port > 0 && has_only(path, "/-._~%")).then_some(Self {
            is_secure,
            authority,
            host,
            port,
            path,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_is_split_into_its_parts() {
        let parts = |text| WebUrl::parse(text).map(|it| (it.is_secure, it.host, it.port, it.path));
        assert_eq!(
            parts("https://a.example"),
            Some((true, "a.example", 443, ""))
        );
        assert_eq!(
            parts("http://10.0.0.1/"),
            Some((false, "10.0.0.1", 80, "/"))
        );
        assert_eq!(
            parts("http://[::1]:81/eu/1"),
            Some((false, "::1", 81, "/eu/1"))
        );
    }

    #[test]
    fn other_forms_are_refused() {
        let hosts = [
            "", ":1", "a:", "a:0", "a:+1", "a:65536", "u@a", "[a]", "[::1]1", "::1",
        ];
        let paths = ["a?b", "a/b?c", "a/#b", "a/b c", "a/\r\nX: y", "ä"];
        for rest in hosts.iter().chain(&paths) {
            assert_eq!(WebUrl::parse(&format!("https://{rest}")), None, "{rest}");
        }
        for text in ["a:443", "wss://a", "//a"] {
            assert_eq!(WebUrl::parse(text), None, "{text}");
        }
    }
}
