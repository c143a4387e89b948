//! A relay as a game names it to a room.
#![allow(missing_docs)]

use crate::claims::is_host_and_port;
use crate::codec::{Malformed, Put, Reader, Wire};
use crate::web_url::WebUrl;

/// One entry of a ticket's `relays`, and the same of `web`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RelayName {
    pub address: String,
    pub url: Option<String>,
}

impl RelayName {
    const MAX_LEN: usize = 400;

    /// Reads `host:port`, a base URL, or the two with a space between them.
    pub fn parse(text: &str) -> Option<Self> {
        let parts: Vec<&str> = text.split_whitespace().take(3).collect();
        let (address, url) = match parts[..] {
            [address, url] => (address.to_owned(), WebUrl::parse(url).map(|_| Some(url))?),
            [only] => match WebUrl::parse(only) {
                Some(WebUrl { host, port, .. }) if host.contains(':') => {
                    (format!("[{host}]:{port}"), Some(only))
                }
                Some(WebUrl { host, port, .. }) => (format!("{host}:{port}"), Some(only)),
                None => (only.to_owned(), None),
            },
            _ => return None,
        };
        let url = url.map(str::to_owned);
        (text.len() <= Self::MAX_LEN && is_host_and_port(&address)).then_some(Self { address, url })
    }
}

impl Wire<'_> for RelayName {
    fn write(&self, out: &mut Vec<u8>) {
        let url = self.url.as_deref().unwrap_or_default();
        out.put(&format!("{} {url}", self.address).trim_end());
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, Malformed> {
        Self::parse(reader.get()?).ok_or(Malformed("a relay is neither host:port nor a URL"))
    }
}
